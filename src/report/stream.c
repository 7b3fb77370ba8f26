/* All the text between a stream's cells is worked out once, so a row is only copies and digits. */
#include <math.h>
#include <string.h>

#include "base/digits.h"
#include "report/output.h"
#include "report/walk.h"

/* A piece of text can be read, and copied, up to this many bytes past its end. */
enum { OVERRUN = 16 };

typedef struct StreamSlot {
    size_t column;
    Text prefix;
    Text *labels; /* Already quoted; NULL for numbers. */
} StreamSlot;

struct RowWriter {
    RowStream stream;
    Output *out; /* NULL if the rows go to `take`. */
    const Syntax *syntax;
    LIST(StreamSlot) slots;
    Text ending, before_error, after_error;
    size_t longest_row;
    TakeRows *take;
    void *context;
};

size_t path_depth(const StreamColumn *column) {
    size_t depth = 0;
    while (depth + 1 < DEEPEST_PATH && column->path[depth + 1])
        depth++;
    return depth;
}

const char *path_key(const StreamColumn *column, size_t depth) {
    return column->path[0] ? column->path[depth] : column->name;
}

size_t shared_depth(const RowStream *stream, size_t column) {
    const StreamColumn *own = &stream->columns[column];
    size_t depth = 0;
    while (column > 0 && depth < path_depth(own) && depth < path_depth(own - 1) &&
           strcmp(own->path[depth], own[-1].path[depth]) == 0)
        depth++;
    return depth;
}

static inline char *copy_piece(char *to, const Text *piece) {
    size_t length = piece->count;
    const char *from = piece->items;
    for (size_t i = 0; i < length; i += OVERRUN)
        memcpy(to + i, from + i, OVERRUN);
    return to + length;
}

static inline char *write_number(char *to, const Syntax *syntax, double number) {
    return isfinite(number) ? digits_shortest(to, number) : stpcpy(to, syntax->missing);
}

static bool format_cells(Job *job, const RowWriter *writer, const double *cells, size_t step,
                         Text *to) {
    if (!RESERVE(job, to, to->count + writer->longest_row))
        return false;
    char *at = to->items + to->count;
    const StreamSlot *end = writer->slots.items + writer->slots.count;
    for (const StreamSlot *slot = writer->slots.items; slot < end; slot++) {
        double number = cells[slot->column * step];
        at = copy_piece(at, &slot->prefix);
        if (slot->labels && isfinite(number))
            at = copy_piece(at, &slot->labels[(int64_t)number]);
        else
            at = write_number(at, writer->syntax, number);
    }
    to->count = (size_t)(copy_piece(at, &writer->ending) - to->items);
    return true;
}

static bool format_values(Job *job, const RowWriter *writer, const wald_value *values, size_t step,
                          Text *to) {
    for (size_t i = 0; i < writer->slots.count; i++) {
        const StreamSlot *slot = &writer->slots.items[i];
        wald_value value = values[slot->column * step];
        if (!RESERVE(job, to, to->count + writer->longest_row))
            return false;
        char *end = copy_piece(to->items + to->count, &slot->prefix);
        if (!value.label)
            end = write_number(end, writer->syntax, value.number);
        to->count = (size_t)(end - to->items);
        if (value.label && !writer->syntax->quote(job, to, value.label))
            return false;
    }
    return text_append(job, to, writer->ending.items, writer->ending.count);
}

static bool format_error(Job *job, const RowWriter *writer, const char *error, Text *to) {
    return text_append(job, to, writer->before_error.items, writer->before_error.count) &&
           writer->syntax->quote(job, to, error) &&
           text_append(job, to, writer->after_error.items, writer->after_error.count);
}

typedef struct Blocks {
    const RowWriter *writer;
    FillBlock *fill;
    void *context;
} Blocks;

static bool format_block(Job *job, void *context, size_t index, Text *to) {
    const Blocks *blocks = context;
    const RowWriter *writer = blocks->writer;
    RowBlock rows = {0};
    if (!blocks->fill(job, blocks->context, index, &rows))
        return false;
    bool ok = true;
    for (size_t row = 0; ok && row < rows.count; row++) {
        size_t first = row * rows.row_step;
        if (rows.errors && rows.errors[row])
            ok = format_error(job, writer, rows.errors[row], to);
        else if (rows.values)
            ok = format_values(job, writer, rows.values + first, rows.column_step, to);
        else
            ok = format_cells(job, writer, rows.cells + first, rows.column_step, to);
    }
    return ok;
}

bool write_blocks(Job *job, RowWriter *writer, const char *activity, size_t count, FillBlock *fill,
                  void *context) {
    if (writer->out)
        return output_blocks(job, writer->out, activity, count, format_block,
                             &(Blocks){writer, fill, context});
    for (size_t i = 0; i < count; i++) {
        RowBlock rows = {0};
        if ((activity && !job_progress(job, activity, (double)i / (double)count)) ||
            !fill(job, context, i, &rows) || !writer->take(writer->context, &writer->stream, &rows))
            return false;
    }
    return true;
}

typedef struct Slices {
    const RowBlock *rows;
    size_t step;
} Slices;

static bool fill_slice(Job *worker, void *context, size_t index, RowBlock *slice) {
    (void)worker;
    const Slices *slices = context;
    size_t first = index * slices->step;
    *slice = *slices->rows;
    slice->count = slice->count - first < slices->step ? slice->count - first : slices->step;
    if (slice->values)
        slice->values += first * slice->row_step;
    else
        slice->cells += first * slice->row_step;
    if (slice->errors)
        slice->errors += first;
    return true;
}

bool write_rows(Job *job, RowWriter *writer, const RowBlock *rows) {
    Slices slices = {rows, rows_in_block(writer->slots.count)};
    return write_blocks(job, writer, NULL, (rows->count + slices.step - 1) / slices.step,
                        fill_slice, &slices);
}

bool stream_read(Job *job, const RowStream *stream, TakeRows *take, void *context) {
    return stream->produce(job, stream->context,
                           &(RowWriter){*stream, .take = take, .context = context});
}

/* Makes a piece safe for copy_piece, and leaves room for it in a row. */
static bool finish_piece(Job *job, RowWriter *writer, Text *piece) {
    writer->longest_row += piece->count;
    return RESERVE(job, piece, piece->count + OVERRUN);
}

static bool add_slot(Job *job, RowWriter *writer, StreamSlot slot, wald_strings labels) {
    writer->longest_row += DIGITS_ROOM;
    if (labels.count && !(slot.labels = NEW(job, Text, labels.count)))
        return false;
    for (size_t i = 0; i < labels.count; i++)
        if (!writer->syntax->quote(job, &slot.labels[i], labels.items[i]) ||
            !finish_piece(job, writer, &slot.labels[i]))
            return false;
    return finish_piece(job, writer, &slot.prefix) && PUSH(job, &writer->slots, slot);
}

static bool lay_out_json(Job *job, RowWriter *writer, const RowStream *stream) {
    static const char closers[DEEPEST_PATH + 1] = "}}}}";
    size_t depth = 0;
    for (size_t i = 0; i < stream->column_count; i++) {
        const StreamColumn *column = &stream->columns[i];
        StreamSlot slot = {i};
        size_t shared = shared_depth(stream, i);
        text_print(job, &slot.prefix, "%.*s%s", (int)(depth - shared), closers, i ? "," : ",{");
        depth = path_depth(column);
        for (size_t level = shared; level <= depth; level++)
            if (json_syntax.quote(job, &slot.prefix, path_key(column, level)))
                text_print(job, &slot.prefix, "%s", level < depth ? ":{" : ":");
        if (!add_slot(job, writer, slot, column->labels))
            return false;
    }
    return text_print(job, &writer->ending, "%s%.*s", stream->column_count ? "" : ",{",
                      (int)depth + 1, closers) &&
           text_print(job, &writer->before_error, ",{\"error\":") &&
           text_print(job, &writer->after_error, "}");
}

static bool lay_out_csv(Job *job, RowWriter *writer, const RowStream *stream) {
    Output *out = writer->out;
    for (size_t i = 0; i < stream->column_count; i++) {
        const StreamColumn *column = &stream->columns[i];
        if (!column->name)
            continue;
        StreamSlot slot = {i};
        text_append(job, &slot.prefix, ",", writer->slots.count > 0);
        output_string(out, text_string(&slot.prefix));
        if (!csv_syntax.quote(job, &out->pending, column->name) ||
            !text_print(job, &writer->before_error, ",") ||
            !add_slot(job, writer, slot, column->labels))
            return false;
    }
    output_string(out, stream->has_errors ? ",error\n" : "\n");
    return text_print(job, &writer->ending, "%s", stream->has_errors ? ",\n" : "\n") &&
           text_print(job, &writer->after_error, "\n");
}

bool write_columns(Job *job, RowWriter *writer, const StreamColumn *columns, size_t count) {
    writer->stream.columns = columns;
    writer->stream.column_count = count;
    if (!writer->out)
        return true;
    bool is_json = writer->syntax == &json_syntax;
    return (is_json ? lay_out_json : lay_out_csv)(job, writer, &writer->stream) &&
           finish_piece(job, writer, &writer->ending) && !job_failed(job);
}

bool output_stream(Output *out, const Syntax *syntax, const RowStream *stream) {
    RowWriter writer = {*stream, out, syntax, .longest_row = OVERRUN};
    return (!stream->columns ||
            write_columns(out->job, &writer, stream->columns, stream->column_count)) &&
           stream->produce(out->job, stream->context, &writer);
}
