#include "report/output.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/parallel.h"

/* Padded so that no two threads write to one cache line. */
typedef struct Lane {
    _Alignas(64) Text buffer;
} Lane;

void output_string(Output *out, const char *string) {
    text_append(out->job, &out->pending, string, strlen(string));
}

void output_repeat(Output *out, char byte, size_t times) {
    Text *to = &out->pending;
    if (times == 0 || !RESERVE(out->job, to, to->count + times + 1))
        return;
    memset(to->items + to->count, byte, times);
    to->items[to->count += times] = '\0';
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

static bool output_flush(Output *out) {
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

typedef struct Layout {
    const Syntax *syntax;
    const Slots *slots;
    size_t rows;
    Text ending;
} Layout;

static inline void print_slot(Printer *printer, const Slot *slot, size_t row) {
    const Field *field = slot->reader.field;
    if (field && field->type == FIELD_NUMBER) { /* Nearly every cell of a long table. */
        const double *number = record_field(&slot->reader.rows->records, row, field);
        print_number(printer, &slot->prefix, *number);
        return;
    }
    Cell cell = column_cell(&slot->reader, row);
    print_cell(printer, &slot->prefix, slot->is_error ? error_cell(cell) : cell);
}

static bool format_rows(Job *job, void *context, size_t block, Text *to) {
    const Layout *layout = context;
    size_t step = rows_in_block(layout->slots->count);
    size_t end = MIN((block + 1) * step, layout->rows);
    const Slot *slots = layout->slots->items;
    Printer printer = {job, to, layout->syntax};
    for (size_t row = block * step; row < end; row++) {
        for (const Slot *slot = slots; slot < slots + layout->slots->count; slot++)
            print_slot(&printer, slot, row);
        print_piece(&printer, &layout->ending);
    }
    return printer_flush(&printer);
}

bool output_rows(Output *out, const Syntax *syntax, const Slots *slots, const char *ending) {
    if (!slots->count)
        return true;
    Layout layout = {syntax, slots, row_count(slots->items[0].reader.rows)};
    if (!text_print(out->job, &layout.ending, "%s", ending) || !pad_piece(out->job, &layout.ending))
        return false;
    for (size_t i = 0; i < slots->count; i++)
        if (!pad_piece(out->job, &slots->items[i].prefix))
            return false;
    size_t step = rows_in_block(slots->count);
    return output_blocks(out->job, out, "Writing", (layout.rows + step - 1) / step, format_rows,
                         &layout);
}

bool wald_document_render(const wald_document *document, wald_format format, const wald_sink *sink,
                          wald_error *error) {
    Job job = job_begin(&document->settings, error);
    Output out = {&job, sink};
    bool ok = format == WALD_AS_JSON   ? render_json(&out, document)
              : format == WALD_AS_CSV  ? render_csv(&out, document)
              : format == WALD_AS_HTML ? render_html(&out, document)
              : format == WALD_AS_SVG  ? render_svg(&out, document)
                                       : render_text(&out, document);
    return job_end(&job, ok && output_flush(&out));
}

typedef struct TextSink {
    Job *job;
    Text *text;
} TextSink;

static int append_to_text(void *context, const char *bytes, size_t length) {
    const TextSink *sink = context;
    return text_append(sink->job, sink->text, bytes, length) ? 0 : ENOMEM;
}

bool document_render(Job *job, const Document *doc, wald_format format, Text *to) {
    return wald_document_render(doc, format, &(wald_sink){append_to_text, &(TextSink){job, to}},
                                job->error);
}
