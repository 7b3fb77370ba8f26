#include "report/output.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/digits.h"
#include "base/parallel.h"

/* Padded so that no two threads write to one cache line. */
typedef struct Lane {
    _Alignas(64) Text buffer;
} Lane;

void output_string(Output *out, const char *string) {
    text_append(out->job, &out->pending, string, strlen(string));
}

void output_repeat(Output *out, const char *string, size_t times) {
    for (size_t i = 0; i < times; i++)
        output_string(out, string);
}

/* Writes the bytes after the first `skip`, and empties the buffer. */
static bool drain(Job *job, const wald_sink *sink, Text *buffer, size_t skip) {
    size_t length = buffer->count - skip;
    buffer->count = 0;
    int code = length ? sink->write(sink->context, buffer->items + skip, length) : 0;
    char reason[128];
    return code == 0 || fail(job, WALD_IO, "the output could not be written: %s",
                             strerror_r(code, reason, sizeof reason));
}

bool output_flush(Output *out) {
    return !job_failed(out->job) && drain(out->job, out->sink, &out->pending, 0);
}

typedef struct Queue {
    Output *out;
    const char *activity;
    size_t count;
    FormatBlock *format;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t moved;
    size_t turn;
    bool has_failed;
} Queue;

static bool write_block(Job *job, Output *out, Text *buffer) {
    if (!buffer->count)
        return true;
    size_t skip = out->skip;
    out->skip = 0;
    return drain(job, out->sink, &out->pending, 0) && drain(job, out->sink, buffer, skip);
}

/* A block takes its turn even if it has failed, or those behind it would wait for ever. */
static bool format_and_write(Job *worker, void *context, size_t index) {
    Queue *queue = context;
    Text *buffer = &queue->out->lanes[worker->worker].buffer;
    buffer->count = 0;
    double done = (double)index / (double)queue->count;
    bool ok = (!queue->activity || job_progress(worker, queue->activity, done)) &&
              queue->format(worker, queue->context, index, buffer);
    pthread_mutex_lock(&queue->lock);
    while (queue->turn != index)
        pthread_cond_wait(&queue->moved, &queue->lock);
    if (ok && !queue->has_failed)
        ok = write_block(worker, queue->out, buffer);
    queue->has_failed |= !ok;
    queue->turn++;
    pthread_cond_broadcast(&queue->moved);
    pthread_mutex_unlock(&queue->lock);
    return ok;
}

bool output_blocks(Job *job, Output *out, const char *activity, size_t count, FormatBlock *format,
                   void *context) {
    if (!out->lanes)
        out->lanes = NEW(out->job, Lane, out->job->settings.threads);
    if (job_failed(out->job))
        return false;
    Queue queue = {
        out, activity, count, format, context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    Job lasting = job_fork(out->job); /* The buffers must outlive `job`, which may be scratch. */
    lasting.settings = job->settings;
    lasting.error = job->error;
    bool ok = parallel_for(&lasting, NULL, count, format_and_write, &queue);
    job_merge(&lasting);
    return ok;
}

bool write_cell(Job *job, Text *to, const Syntax *syntax, Cell cell) {
    if (cell.kind == CELL_STRING)
        return syntax->quote(job, to, cell.string);
    if (!RESERVE(job, to, to->count + DIGITS_ROOM) || !to->items)
        return false;
    char *at = to->items + to->count;
    if (cell.kind == CELL_EMPTY || !isfinite(cell.number))
        at = stpcpy(at, syntax->missing);
    else if (cell.kind == CELL_BOOL)
        at = stpcpy(at, cell.number != 0 ? "true" : "false");
    else if (cell.kind == CELL_INTEGER && cell.number >= 0 && cell.number < 0x1p63)
        at = digits_whole(at, (uint64_t)(int64_t)cell.number);
    else
        at = digits_shortest(at, cell.number);
    to->count = (size_t)(at - to->items);
    return true;
}

typedef struct Layout {
    const Syntax *syntax;
    const Slots *slots;
    const char *ending;
    size_t rows;
} Layout;

static bool format_rows(Job *job, void *context, size_t block, Text *to) {
    const Layout *layout = context;
    size_t step = rows_in_block(layout->slots->count);
    size_t ending_length = strlen(layout->ending);
    for (size_t row = block * step; row < layout->rows && row < (block + 1) * step; row++) {
        for (size_t i = 0; i < layout->slots->count; i++) {
            const Slot *slot = &layout->slots->items[i];
            Cell cell = column_cell(&slot->reader, row);
            if (slot->is_error)
                cell = error_cell(cell);
            if (!text_append(job, to, slot->prefix.items, slot->prefix.count) ||
                !write_cell(job, to, layout->syntax, cell))
                return false;
        }
        if (!text_append(job, to, layout->ending, ending_length))
            return false;
    }
    return true;
}

bool output_rows(Output *out, const Syntax *syntax, const Slots *slots, const char *ending) {
    if (!slots->count)
        return true;
    Layout layout = {syntax, slots, ending, row_count(slots->items[0].reader.rows)};
    size_t step = rows_in_block(slots->count);
    return output_blocks(out->job, out, "Writing", (layout.rows + step - 1) / step, format_rows,
                         &layout);
}

bool wald_document_render(const wald_document *document, wald_format format, const wald_sink *sink,
                          wald_error *error) {
    Job job = job_begin(&document->settings, error);
    Output out = {&job, sink};
    bool ok = format == WALD_AS_JSON  ? render_json(&out, document)
              : format == WALD_AS_CSV ? render_csv(&out, document)
                                      : render_text(&out, document);
    return job_end(&job, ok && output_flush(&out));
}
