/* query --cases. Text and CSV read and write the file a batch at a time, in constant memory. */
#include <string.h>

#include "commands/beliefs/query.h"
#include "commands/call.h"
#include "decision/scoring.h"
#include "report/stream.h"

/* How many rows to plan for when they arrive through a pipe, whose first batch says nothing. */
enum { PIPED_CASES = 1000 };

typedef struct CaseSource {
    const Scorer *scorer;
    const Sheet *batch; /* The rows at hand; NULL once a stream has been read to its end. */
    SheetStream *stream;
    Job reader; /* The stream's owner, since it is read after the command's job has finished. */
    wald_error reader_error;
    ScoreBlock *blocks;
} CaseSource;

static void close_reader(void *reader) {
    job_end(reader, true);
}

static bool open_cases(Job *job, const Call *call, CaseSource *source) {
    const Argument *argument = call_argument(call, "cases");
    if (argument->table || call_format(call) == WALD_AS_JSON)
        return (source->batch = arg_table_as(job, call, "cases", true));
    source->reader = job_begin(&job->settings, &source->reader_error);
    source->reader.error = job->error;
    if (!job_defer(job, close_reader, &source->reader))
        return false;
    wald_table_format format = {arg_text(call, "encoding"), arg_text(call, "sheet"), true};
    source->stream = sheet_open(&source->reader, argument->text, &format);
    source->batch = source->stream ? sheet_next(job, source->stream) : NULL;
    return source->batch;
}

static bool fill_block(Job *worker, void *context, size_t index, RowBlock *rows) {
    const CaseSource *source = context;
    ScoreBlock *block = &source->blocks[worker->worker];
    if (!score_block(worker, source->scorer, source->batch, index, block))
        return false;
    *rows = (RowBlock){block->count, block->rows, source->scorer->row_length, 1, block->errors};
    return true;
}

static bool write_batches(Job *job, CaseSource *source, RowWriter *writer) {
    do {
        if (!write_blocks(job, writer, "scoring cases",
                          score_block_count(source->scorer, source->batch), fill_block, source))
            return false;
        if (source->stream && !(source->batch = sheet_next(job, source->stream)))
            return false;
    } while (source->stream && source->batch->row_count > 0);
    return true;
}

static bool produce(Job *job, void *context, RowWriter *writer) {
    CaseSource *shared = context;
    CaseSource source = *shared;
    if (!source.batch)
        return fail(job, WALD_BAD_USAGE,
                    "streamed cases can be written only once; ask for JSON to keep them");
    if (source.stream) {
        shared->batch = NULL;
        shared->reader.error = job->error;
    }
    Job scratch = job_fork(job);
    source.blocks = score_blocks_new(&scratch, source.scorer);
    return job_end(&scratch, source.blocks && write_batches(&scratch, &source, writer));
}

/* CSV has a summary only where there are no probabilities to give. */
static RowColumn *list_summary(Document *doc, const wald_variable *variable, const char *suffix,
                               RowColumn *column) {
    static const char *const figures[SUMMARY_FIGURES] = {"mean", "sd",   "median", "0.025",
                                                         "0.25", "0.75", "0.975"};
    for (size_t i = 0; i < SUMMARY_FIGURES; i++) {
        const char *level = figures[i][0] == '0' ? figures[i] : NULL;
        const char *name = phrase(doc, "%s.%s%s", variable->name, figures[i], suffix);
        const char *key = phrase(doc, "%s%s", level ? "quantiles" : figures[i], suffix);
        *column++ = (RowColumn){variable->state_count ? NULL : name,
                                {"results", variable->name, key, level}};
    }
    return column;
}

/* `suffix` is "" for the figures and "_se" for their errors. */
static RowColumn *list_figures(Document *doc, const wald_variable *variable, const char *suffix,
                               RowColumn *column) {
    const char *key =
        phrase(doc, "%s%s", variable->is_condition ? "probability" : "probabilities", suffix);
    for (size_t i = 0; i < variable->state_count; i++) {
        const char *state = variable->is_condition ? NULL : show_value(doc, variable->states[i]);
        const char *name =
            phrase(doc, "%s%s%s%s", variable->name, state ? "=" : "", state ? state : "", suffix);
        *column++ = (RowColumn){name, {"results", variable->name, key, state}};
    }
    return variable->is_number ? list_summary(doc, variable, suffix, column) : column;
}

static const RowColumn *list_columns(Job *job, Document *doc, const Scorer *scorer) {
    RowColumn *columns = NEW(job, RowColumn, scorer->row_length);
    if (!columns)
        return NULL;
    RowColumn *next = columns;
    for (size_t i = 0; i < scorer->variable_count; i++) {
        next = list_figures(doc, &scorer->variables[i], "", next);
        if (scorer->one_by_one)
            next = list_figures(doc, &scorer->variables[i], "_se", next);
    }
    next[0] = (RowColumn){"log_evidence"};
    if (scorer->one_by_one) {
        next[1] = (RowColumn){"log_evidence_se"};
        next[2] = (RowColumn){"method", .labels = {COUNT_OF(method_names), method_names}};
    }
    return columns;
}

bool query_cases(Job *job, const Call *call, Document *doc) {
    const wald_model *model = arg_model(job, call);
    CaseSource *source = NEW(job, CaseSource, 1);
    if (!model || !source || !open_cases(job, call, source))
        return false;
    const char *path = arg_text(call, "cases");
    size_t cases = path && strcmp(path, "-") == 0 ? PIPED_CASES : source->batch->row_count;
    const Scorer *scorer =
        scorer_new(job, model, arg_strings(call, "expression"),
                   (wald_cases){source->batch, arg_strings(call, "ignore")}, cases);
    const RowColumn *columns = scorer ? list_columns(job, doc, scorer) : NULL;
    if (!columns)
        return false;
    source->scorer = scorer;
    if (scorer->one_by_one)
        say_each(doc, (wald_strings){1, &scorer->one_by_one});
    else
        put_method(doc, WALD_EXACT, 0);
    put_stream(doc->root, "cases", (RowStream){scorer->row_length, columns, true, produce, source});
    return true;
}
