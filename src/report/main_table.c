#include "report/main_table.h"

#include <math.h>
#include <string.h>

#include "base/digits.h"
#include "base/parallel.h"
#include "report/walk.h"
#include "wald/table.h"

const RowStream *main_stream(const Document *doc) {
    const Node *rows = doc->main_block == NO_INDEX ? NULL : doc->blocks.items[doc->main_block].rows;
    return rows && rows->kind == NODE_STREAM ? rows->stream : NULL;
}

static bool add_column(Job *job, const Node *rows, ReportColumn column, MainColumns *columns) {
    ColumnReader reader = column_reader(rows, column);
    if (!reader.column.key)
        reader.column.key = column.title ? column.title : "";
    const char *name = text_format(job, "%s%s%s", column.within ? column.within : "",
                                   column.within ? "." : "", reader.column.key);
    if (!name || !PUSH(job, columns, (MainColumn){name, reader}))
        return false;
    if (!column_states_error(&reader))
        return true;
    name = text_format(job, "%s_se", name);
    return name && PUSH(job, columns, (MainColumn){name, reader, true});
}

/* The figures at the top of the tree, and in the objects there. */
static bool add_top_figures(Job *job, const Document *doc, MainColumns *columns) {
    Node *rows = COPY(job, Node, (&(Node){doc->root->doc, .kind = NODE_LIST}), 1);
    if (!rows || !PUSH(job, &rows->members, doc->root))
        return false;
    for (size_t i = 0; i < doc->root->members.count; i++) {
        const Node *node = doc->root->members.items[i];
        if (node->kind == NODE_CELL && !add_column(job, rows, (ReportColumn){node->key}, columns))
            return false;
        for (size_t j = 0; has_members(node) && j < node->members.count; j++) {
            const Node *inner = node->members.items[j];
            if (inner->key && inner->kind == NODE_CELL &&
                !add_column(job, rows, (ReportColumn){inner->key, .within = node->key}, columns))
                return false;
        }
    }
    return true;
}

bool main_columns(Job *job, const Document *doc, MainColumns *columns) {
    if (doc->main_block == NO_INDEX)
        return add_top_figures(job, doc, columns);
    const Block *table = &doc->blocks.items[doc->main_block];
    for (size_t i = 0; i < table->column_count; i++)
        if (!add_column(job, table->rows, table->columns[i], columns))
            return false;
    return true;
}

/* A column of a frame as it is filled. It holds numbers until it meets text. */
typedef struct Filling {
    size_t rows;
    double *numbers;
    const char **text;
    bool has_fraction, has_count; /* Cells that are not whole, and that are not true or false. */
} Filling;

static bool fill_cell(Job *job, Filling *column, size_t row, Cell cell) {
    column->numbers[row] = cell.kind == CELL_EMPTY || cell.kind == CELL_STRING ? NAN : cell.number;
    column->has_count |= cell.kind != CELL_BOOL;
    column->has_fraction |= cell.kind != CELL_BOOL && cell.kind != CELL_INTEGER;
    if (cell.kind != CELL_STRING)
        return true;
    if (!column->text && !(column->text = NEW(job, const char *, column->rows)))
        return false;
    column->text[row] = cell.string;
    return true;
}

typedef struct Framing {
    wald_frame *frame;
    wald_column *columns;
    wald_item_type *types;
    double *numbers; /* For all the columns: one large piece faults in far faster than many. */
    MainColumns main;
    RowStream stream;
    const RowBlocks *blocks;
    LIST(size_t) named; /* The stream's columns that CSV has; NO_INDEX for its errors. */
} Framing;

static bool fill_from_tree(Job *job, const MainColumn *main, Filling *column) {
    for (size_t row = 0; row < column->rows; row++) {
        Cell cell = column_cell(&main->reader, row);
        if (!fill_cell(job, column, row, main->is_error ? error_cell(cell) : cell))
            return false;
    }
    return true;
}

static bool fill_from_stream(Job *job, const Framing *framing, size_t at, Filling *column) {
    wald_strings labels = at == NO_INDEX ? (wald_strings){0} : framing->stream.columns[at].labels;
    for (size_t block = 0, row = 0; block < framing->blocks->count; block++) {
        const RowBlock *rows = &framing->blocks->items[block];
        bool is_plain = at != NO_INDEX && rows->cells && !labels.count;
        if (is_plain) {
            memcpy(column->numbers + row, rows->cells + at * rows->column_step,
                   rows->count * sizeof(double));
            column->has_fraction = true;
        }
        for (size_t i = 0; i < rows->count && (rows->errors || !is_plain); i++) {
            const char *error = rows->errors ? rows->errors[i] : NULL;
            if (is_plain && !error)
                continue;
            Cell cell = {error && at == NO_INDEX ? CELL_STRING : CELL_EMPTY, .string = error};
            if (!error && at != NO_INDEX)
                cell = stream_cell(rows, at * rows->column_step + i, labels);
            if (!fill_cell(job, column, row + i, cell))
                return false;
        }
        row += rows->count;
    }
    return true;
}

static bool fill_column(Job *job, void *context, size_t index) {
    const Framing *framing = context;
    size_t rows = framing->frame->row_count;
    Filling column = {rows, framing->numbers + index * rows};
    size_t at = framing->blocks ? framing->named.items[index] : index;
    if (at == NO_INDEX)
        column.text = NEW(job, const char *, rows);
    if (job_failed(job) ||
        !(framing->blocks ? fill_from_stream(job, framing, at, &column)
                          : fill_from_tree(job, &framing->main.items[at], &column)))
        return false;
    for (size_t row = 0; column.text && row < rows; row++)
        if (!isnan(column.numbers[row]))
            column.text[row] = text_duplicate(job, digits_of(column.numbers[row]).text);
    const char *name = !framing->blocks ? framing->main.items[at].name
                       : at == NO_INDEX ? "error"
                                        : framing->stream.columns[at].name;
    framing->columns[index] = (wald_column){name, column.text ? NULL : column.numbers, column.text};
    framing->types[index] = column.text           ? WALD_ITEM_STRING
                            : column.has_fraction ? WALD_ITEM_NUMBER
                            : column.has_count    ? WALD_ITEM_INTEGER
                                                  : WALD_ITEM_BOOLEAN;
    return !job_failed(job);
}

static bool measure_stream(Job *job, const RowStream *stream, Framing *framing) {
    framing->stream = *stream;
    if (!(framing->blocks = stream_settle(job, &framing->stream)))
        return false;
    for (size_t i = 0; i < framing->stream.column_count; i++)
        if (framing->stream.columns[i].name && !PUSH(job, &framing->named, i))
            return false;
    for (size_t i = 0; i < framing->blocks->count; i++)
        framing->frame->row_count += framing->blocks->items[i].count;
    return !stream->has_errors || PUSH(job, &framing->named, NO_INDEX);
}

static wald_frame *make_frame(Job *job, const Document *doc) {
    wald_frame *frame = NEW_RESULT(job, wald_frame);
    Framing framing = {frame};
    if (!frame || !(main_stream(doc) ? measure_stream(job, main_stream(doc), &framing)
                                     : main_columns(job, doc, &framing.main)))
        return NULL;
    if (framing.main.count)
        frame->row_count = row_count(framing.main.items[0].reader.rows);
    frame->column_count = framing.main.count + framing.named.count;
    frame->columns = framing.columns = NEW(job, wald_column, frame->column_count);
    framing.numbers = job_allocate(job, frame->column_count, frame->row_count * sizeof(double));
    frame->types = framing.types = NEW(job, wald_item_type, frame->column_count);
    return !job_failed(job) && parallel_for(job, NULL, frame->column_count, fill_column, &framing)
               ? frame
               : NULL;
}

wald_frame *wald_document_table(const wald_document *document, wald_error *error) {
    Job job = job_begin(&document->settings, error);
    return job_finish(&job, make_frame(&job, document));
}

bool wald_document_settle(wald_document *document, wald_error *error) {
    Job job = job_begin(&document->settings, error);
    job_resume(&job, document);
    bool settled =
        !main_stream(document) || stream_settle(&job, (RowStream *)main_stream(document));
    document->settings.progress = NULL;
    document->settings.distribute = NULL;
    job_finish(&job, document);
    return settled;
}
