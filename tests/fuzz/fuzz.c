/* A libFuzzer harness for each parser, chosen by --parser=NAME. run.py builds, seeds and runs them.
 * Beyond what the sanitizers see, every refusal must have a message and no success may have one. */
#include <math.h>
#include <minizip/zip.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "commands/call.h"
#include "formats/source.h"
#include "table/cell.h"
#include "table/table.h"
#include "wald/payoffs.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

/* Small, so that a text which asks for much is soon refused. */
enum { MEMORY = 2000000, MOST_PARTS = 32 };

/* The input, and the same cut at its NUL bytes. */
typedef struct Input {
    const char *name, *bytes;
    size_t length;
    wald_strings parts;
} Input;

static void check_outcome(const wald_error *error, bool succeeded) {
    REQUIRE(succeeded == (error->status == WALD_OK));
    REQUIRE(succeeded || error->message[0]);
    char message[2048];
    if (!succeeded)
        wald_error_format(error, message, sizeof message);
}

static bool settle(Job *job, bool succeeded) {
    check_outcome(job->error, succeeded);
    *job->error = (wald_error){0};
    return succeeded;
}

static bool stop_long_work(void *context, const char *activity, double done) {
    (void)context, (void)activity, (void)done;
    return false;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names. */
const SourceText *__real_file_read(Job *job, const char *path, size_t limit);

/* A model may name data files, and can open only those in the working folder. */
const SourceText *__wrap_file_read(Job *job, const char *path, size_t limit) {
    if (!strchr(path, '/') && strcmp(path, "-") != 0)
        return __real_file_read(job, path, limit);
    job_record(job, WALD_IO, "that file is outside the working folder");
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* A later part is an option or a question, as its first letter says. */
static void vary(Job *job, const wald_model *model, const char *part) {
    Variation variation = {.scenario.limited_memory = part[0] == 'm'};
    wald_scenario *scenario = &variation.scenario;
    const char *text = part + 1;
    *(part[0] == 's'   ? &scenario->set
      : part[0] == 'g' ? &scenario->given
      : part[0] == 'l' ? &scenario->likelihood
      : part[0] == 'd' ? &scenario->fix
                       : &variation.questions) = (wald_strings){1, &text};
    Job scratch = job_fork(job);
    job_end(&scratch, settle(job, source_vary(&scratch, model, &variation)));
}

static void fuzz_model(Job *job, const Input *input) {
    bool is_varied = input->parts.count > 1 && strspn(input->parts.items[1], "sgldmq");
    size_t length = is_varied ? strlen(input->bytes) : input->length;
    wald_reading reading = {.normalize = length % 2,
                            .file_count = 1,
                            .files = &(wald_file){input->name, input->bytes, length}};
    const wald_model *model = source_load(job, input->name, &reading);
    if (!settle(job, model))
        return;
    for (size_t i = 1; i < input->parts.count && input->parts.items[i][0]; i++)
        vary(job, model, input->parts.items[i]);
}

static void read_sheet(Job *job, const Input *input, const wald_table_format *format) {
    const Sheet *sheet =
        sheet_parse(job, source_from_bytes(job, input->name, input->bytes, input->length), format);
    if (!settle(job, sheet))
        return;
    for (size_t column = 0; column < sheet->column_count; column++) {
        settle(job, sheet_texts(job, sheet, column));
        settle(job, sheet_numbers(job, sheet, column));
        settle(job, sheet_column(job, sheet, sheet->names[column]) != NO_INDEX);
    }
    wald_payoffs *payoffs = wald_payoffs_read(sheet, NULL, job->error);
    settle(job, payoffs);
    wald_free(payoffs);
}

/* A pipe is read in batches, by other code than a small file is. */
static void stream_sheet(Job *job, const Input *input) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    REQUIRE(write(ends[1], input->bytes, input->length) == (ssize_t)input->length);
    REQUIRE(close(ends[1]) == 0 && dup2(ends[0], STDIN_FILENO) == 0 && close(ends[0]) == 0);
    job->settings.memory *= 10; /* For the stream's buffer. */
    SheetStream *stream = sheet_open(job, "-", NULL);
    if (!settle(job, stream))
        return;
    for (const Sheet *batch = sheet_next(job, stream); settle(job, batch) && batch->row_count;
         batch = sheet_next(job, stream))
        for (size_t column = 0; column < batch->column_count; column++)
            settle(job, sheet_numbers(job, batch, column));
}

static void fuzz_csv(Job *job, const Input *input) {
    static const wald_table_format formats[] = {
        {0}, {.keep_empty_rows = true}, {.encoding = "windows-1252"}};
    size_t way = input->length % (COUNT_OF(formats) + 1);
    if (way < COUNT_OF(formats))
        read_sheet(job, input, &formats[way]);
    else
        stream_sheet(job, input);
}

/* Packs pairs of parts, a name and a text, so that mutations reach past the archive's checksums. */
static Input pack(Job *job, const Input *input) {
    int file = memfd_create("workbook", 0);
    zipFile archive = zipOpen(text_format(job, "/proc/self/fd/%d", file), APPEND_STATUS_CREATE);
    REQUIRE(archive);
    for (size_t i = 0; i + 1 < input->parts.count; i += 2) {
        const char *name = input->parts.items[i], *text = input->parts.items[i + 1];
        zipOpenNewFileInZip(archive, name, NULL, NULL, 0, NULL, 0, NULL, 0, 0);
        zipWriteInFileInZip(archive, text, (unsigned)strlen(text));
    }
    zipClose(archive, NULL);
    size_t length = (size_t)lseek(file, 0, SEEK_END);
    char *bytes = NEW(job, char, length);
    REQUIRE(pread(file, bytes, length, 0) == (ssize_t)length && close(file) == 0);
    return (Input){input->name, bytes, length};
}

static void fuzz_xlsx(Job *job, const Input *input) {
    Input archive = input->bytes[0] == 'P' ? *input : pack(job, input);
    read_sheet(job, &archive, &(wald_table_format){.sheet = input->length % 4 ? "second" : NULL});
}

static void fuzz_number(Job *job, const Input *input) {
    double value;
    const char *bytes = COPY(job, char, input->bytes, input->length); /* With no NUL to stop at. */
    const char *end = number_scan(bytes, bytes + input->length, 0, &value);
    REQUIRE(!end || value == strtod(text_copy(job, bytes, (size_t)(end - bytes)), NULL));
    for (DecimalMark mark = DECIMAL_UNKNOWN; mark <= DECIMAL_COMMA; mark++)
        cell_read((Cell){bytes, input->length}, mark, &value);
    settle(job, source_number(job, input->name, input->bytes, &value));
    settle(job, source_distribution(job, input->name, input->bytes, &(Distribution){0}));
}

static bool do_nothing(Job *job, const Call *call, Document *doc) {
    (void)job, (void)call, (void)doc;
    return true;
}

/* Every argument is read by its type, but the command is not run. */
static void fuzz_options(Job *job, const Input *input) {
    wald_request *request = wald_request_parse(input->parts, job->error);
    if (settle(job, request) && !request->help) {
        Operation idle = *(const Operation *)request->operation;
        idle.run = do_nothing;
        request->operation = &idle.about;
        wald_document *document = wald_run(request, &job->settings, job->error);
        settle(job, document);
        wald_free(document);
    }
    wald_free(request);
}

/* A parser goes by the extension of its files, where it has one. */
static const struct Harness {
    const char *name;
    void (*run)(Job *job, const Input *input);
} HARNESSES[] = {
    {"wald", fuzz_model},    {"bif", fuzz_model},       {"bifxml", fuzz_model}, {"net", fuzz_model},
    {"xdsl", fuzz_model},    {"dne", fuzz_model},       {"csv", fuzz_csv},      {"xlsx", fuzz_xlsx},
    {"number", fuzz_number}, {"options", fuzz_options},
};

static const struct Harness *chosen;

int LLVMFuzzerInitialize(const int *count, char ***words) {
    const char option[] = "--parser=";
    for (int i = 1; i < *count; i++)
        for (size_t k = 0; k < COUNT_OF(HARNESSES); k++)
            if (strncmp((*words)[i], option, strlen(option)) == 0 &&
                strcmp((*words)[i] + strlen(option), HARNESSES[k].name) == 0)
                chosen = &HARNESSES[k];
    REQUIRE(chosen);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    wald_error error;
    Job job = job_begin(
        &(wald_settings){.threads = 1, .memory = MEMORY, .progress = stop_long_work}, &error);
    const char *bytes = text_copy(&job, (const char *)data, length), *parts[MOST_PARTS];
    size_t count = 0;
    for (const char *at = bytes; at <= bytes + length && count < MOST_PARTS; at += strlen(at) + 1)
        parts[count++] = at;
    chosen->run(
        &job, &(Input){text_format(&job, "input.%s", chosen->name), bytes, length, {count, parts}});
    job_end(&job, true);
    return 0;
}
