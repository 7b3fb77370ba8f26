/* From a file to a sheet: whole, or as a stream of batches. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "table/case_file.h"
#include "table/workbook.h"

enum { BATCH_BYTES = 2 << 20, LONGEST_ROW = 64 << 20 };

static const size_t LARGEST_SHEET = 4000000000; /* Offsets have 32 bits. */
static const wald_table_format usual_format = {0};

static bool starts_with(const char *bytes, size_t length, const char *prefix) {
    return length >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static bool load_lines(Job *job, const SourceText *file, const wald_table_format *format,
                       Sheet *sheet, Lines *lines) {
    if (starts_with(file->bytes, file->length, "\xD0\xCF\x11\xE0"))
        return fail_in(
            job, file->name, 0, 0,
            "this is an xls workbook, or one with a password; save it as plain xlsx or CSV");
    if (starts_with(file->bytes, file->length, "PK\3\4")) {
        Text text = {0};
        bool read = workbook_to_text(job, file, format->sheet, &text, sheet);
        *lines = (Lines){text.items, text.count};
        return read;
    }
    if (format->encoding && !(file = source_decode(job, file, format->encoding)))
        return false;
    *lines = (Lines){(char *)file->bytes, file->length}; /* They are the job's own. */
    return true;
}

static bool refuse_open_quotation(Job *job, const char *name, const Lines *lines, size_t sound) {
    size_t row = lines->before + 1;
    for (Cell rest = {lines->bytes, sound}; rest.length > 0; row++)
        cut_at(&rest, '\n');
    return fail_in(job, name, row, 0, "row %zu opens a quotation mark that is never closed", row);
}

/* The length without the blank lines at the end, which are never rows. */
static size_t without_blank_end(const char *bytes, size_t length) {
    size_t kept = length;
    for (; length > 0 && (bytes[length - 1] == ' ' || bytes[length - 1] == '\n'); length--)
        if (bytes[length - 1] == '\n')
            kept = length;
    return length == 0 ? 0 : kept;
}

const Sheet *sheet_read(Job *job, const char *path, const wald_table_format *format) {
    return sheet_parse(job, file_read(job, path, LARGEST_SHEET), format);
}

const Sheet *sheet_parse(Job *job, const SourceText *file, const wald_table_format *format) {
    format = format ? format : &usual_format;
    Sheet *sheet = NEW(job, Sheet, 1);
    Lines lines;
    if (!file || !sheet || !load_lines(job, file, format, sheet, &lines) ||
        !lines_clean(job, file->name, &lines))
        return NULL;
    if (!sheet->name && case_file_recognises(file->name, &lines) &&
        !case_file_to_text(job, file->name, &lines))
        return NULL;
    if (!sheet->name)
        sheet->name = file->name;
    lines.length = without_blank_end(lines.bytes, lines.length);
    if (!sheet->delimiter)
        sheet->delimiter = layout_find_delimiter((Cell){lines.bytes, lines.length});
    size_t sound = lines_unquote(&lines, sheet->delimiter);
    bool read = (lines.length <= LARGEST_SHEET ||
                 fail(job, WALD_TOO_LARGE, "'%s' holds more than 4 GB of text", file->name)) &&
                (sound == lines.length || refuse_open_quotation(job, file->name, &lines, sound)) &&
                layout_read_header(job, &lines, sheet) &&
                lines_index(job, &lines, format->keep_empty_rows, sheet) && layout_tidy(job, sheet);
    return read ? sheet : NULL;
}

struct SheetStream {
    Job *owner;
    Job batch_memory; /* Not a fork: it may end with a result, after the owner has gone. */
    Sheet header, batch;
    const Sheet *whole; /* A file that cannot be streamed is one batch. */
    int descriptor;
    bool keep_empty_rows, at_end, after_return, has_header;
    Text buffer;
    size_t taken; /* The bytes of the buffer that `lines` or earlier batches came from. */
    Lines lines;  /* Unquoted, and not yet handed out. */
};

static void close_stream(void *resource) {
    SheetStream *stream = resource;
    job_end(&stream->batch_memory, true);
    if (stream->descriptor >= 0)
        close(stream->descriptor);
}

/* Drops what has been handed out, and adds what one read gives. */
static bool read_more(Job *job, SheetStream *stream) {
    Text *buffer = &stream->buffer;
    if (stream->taken > 0)
        memmove(buffer->items, buffer->items + stream->taken, buffer->count - stream->taken);
    buffer->count -= stream->taken;
    stream->taken = 0;
    if (buffer->count > LONGEST_ROW)
        return fail_in(job, stream->header.name, stream->lines.before + 1, 0,
                       "a row is longer than %d MB; is a quotation mark left open?",
                       LONGEST_ROW >> 20);
    if (!RESERVE(stream->owner, buffer, buffer->count + BATCH_BYTES))
        return false;
    char *fresh = buffer->items + buffer->count;
    ssize_t got;
    while ((got = read(stream->descriptor, fresh, BATCH_BYTES)) < 0)
        if (errno != EINTR || !job_progress(job, "reading", NAN))
            return fail_on_file(job, "read", stream->header.name);
    stream->at_end = got == 0;
    if (got > 0 && stream->after_return && *fresh == '\n') /* The rest of a line end. */
        memmove(fresh, fresh + 1, (size_t)--got);
    stream->after_return = got > 0 && fresh[got - 1] == '\r';
    buffer->count += (size_t)got;
    return true;
}

/* Whether the first lines are enough to tell the header: a row under it, or a bare number. */
static bool shows_layout(const Lines *lines) {
    Cell rest = {lines->bytes, lines->length};
    Cell first = cell_trim(cut_at(&rest, '\n'));
    return rest.length > 0 || cell_is_number(first);
}

/* Takes the whole rows that the buffer holds, which may be none. */
static bool take_lines(Job *job, SheetStream *stream) {
    Text *buffer = &stream->buffer;
    Lines *lines = &stream->lines;
    Sheet *header = &stream->header;
    size_t length = buffer->count;
    while (!stream->at_end && length > 0 && buffer->items[length - 1] != '\n' &&
           buffer->items[length - 1] != '\r')
        length--;
    size_t mark = stream->has_header ? 0 : byte_order_mark_length(buffer->items, length);
    *lines = (Lines){buffer->items + mark, length - mark, lines->before};
    if (!lines_clean(job, header->name, lines))
        return false;
    lines->length = without_blank_end(lines->bytes, lines->length);
    if (!stream->has_header) {
        if (!stream->at_end && !shows_layout(lines))
            lines->length = 0;
        header->delimiter = layout_find_delimiter((Cell){lines->bytes, lines->length});
    }
    size_t sound = lines_unquote(lines, header->delimiter);
    if (stream->at_end && sound < lines->length)
        return refuse_open_quotation(job, header->name, lines, sound);
    lines->length = sound;
    stream->taken = sound > 0 ? (size_t)(lines->bytes - buffer->items) + sound : 0;
    return true;
}

static bool await_lines(Job *job, SheetStream *stream) {
    while (stream->lines.length == 0 && !stream->at_end)
        if (!read_more(job, stream) || !take_lines(job, stream))
            return false;
    return true;
}

static bool is_packed(int descriptor) {
    char start[4];
    ssize_t got = pread(descriptor, start, sizeof start, 0);
    size_t length = got > 0 ? (size_t)got : 0;
    return starts_with(start, length, "PK\3\4") || starts_with(start, length, "\x1F\x8B") ||
           starts_with(start, length, "\xD0\xCF\x11\xE0");
}

static bool start_stream(Job *job, SheetStream *stream, const char *path,
                         const wald_table_format *format) {
    bool is_input = strcmp(path, "-") == 0;
    Sheet *header = &stream->header;
    header->name = text_duplicate(job, is_input ? "standard input" : path);
    if (!header->name)
        return false;
    stream->descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (stream->descriptor < 0)
        return fail_on_file(job, "read", header->name);
    struct stat status;
    bool is_small = fstat(stream->descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                    status.st_size <= BATCH_BYTES;
    if (is_small || format->encoding || case_file_has_name(path) || is_packed(stream->descriptor)) {
        stream->whole = sheet_read(job, path, format);
        if (stream->whole)
            *header = *stream->whole;
        header->row_count = 0;
        return stream->whole;
    }
    if (!await_lines(job, stream) || !layout_read_header(job, &stream->lines, header))
        return false;
    stream->has_header = true;
    while (header->column_count > 1 && !header->names[header->column_count - 1][0])
        header->column_count--;
    return true;
}

SheetStream *sheet_open(Job *job, const char *path, const wald_table_format *format) {
    format = format ? format : &usual_format;
    SheetStream *stream = NEW(job, SheetStream, 1);
    if (!stream || job_failed(job))
        return NULL;
    *stream = (SheetStream){job, job_begin(&job->settings, job->error), .descriptor = -1,
                            .keep_empty_rows = format->keep_empty_rows};
    return job_defer(job, close_stream, stream) && start_stream(job, stream, path, format) ? stream
                                                                                           : NULL;
}

const Sheet *sheet_header(const SheetStream *stream) {
    return &stream->header;
}

const Sheet *sheet_next(Job *job, SheetStream *stream) {
    if (!stream->has_header) {
        const Sheet *whole = stream->whole;
        stream->whole = &stream->header;
        return whole;
    }
    Sheet *batch = &stream->batch;
    stream->batch_memory.error = job->error;
    do {
        job_end(&stream->batch_memory, true);
        *batch = stream->header;
        if (!await_lines(job, stream) ||
            !lines_index(&stream->batch_memory, &stream->lines, stream->keep_empty_rows, batch))
            return NULL;
    } while (batch->row_count == 0 && !stream->at_end);
    if (!sheet_find_mark(&stream->batch_memory, batch))
        return NULL;
    stream->header.mark = batch->mark;
    return batch;
}
