/* The data files that a model names, and their columns. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "formats/language/expander.h"

enum { LARGEST_DATA_FILE = 2000000000 };

static const char *expand_text(Expander *expander, const Node *node, const char *what) {
    double value;
    if (!expand_constant(expander, node, what, &value))
        return NULL;
    if (!is_label(value))
        job_record_at(expander->job, node->place, "%s goes in quotes", what);
    return is_label(value) ? show(expander, value) : NULL;
}

static wald_file *files_find(const Files *files, const char *name) {
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i].name, name) == 0)
            return &files->items[i];
    return NULL;
}

wald_file *files_open(Job *job, Files *files, const char *name, size_t limit) {
    if (files_find(files, name))
        return files_find(files, name);
    const SourceText *source = file_read(job, name, limit);
    if (!source ||
        !PUSH(job, files, (wald_file){text_duplicate(job, name), source->bytes, source->length}))
        return NULL;
    return job_failed(job) ? NULL : &files->items[files->count - 1];
}

/* A table in memory goes by the name that the model uses, and a file by its path. */
static wald_file *open_data_file(Expander *expander, const char *name) {
    ModelText *text = expander->text;
    wald_file *given = files_find(&text->files, name);
    if (given && !given->bytes)
        return given;
    if (name[0] != '/' && strcmp(name, "-") != 0)
        name = text_format(expander->job, "%s%s", text->folder, name);
    return name ? files_open(expander->job, &text->files, name, LARGEST_DATA_FILE) : NULL;
}

/* The file keeps its first sheet from one expansion to the next; the expander keeps the others. */
static const Sheet *read_sheet(Expander *expander, wald_file *file, const char *sheet) {
    Job *job = expander->job;
    if (!file->bytes || (!sheet && file->table))
        return file->table;
    for (size_t i = 0; sheet && i < expander->sheets.count; i++) {
        const NamedSheet *known = &expander->sheets.items[i];
        if (known->bytes == file->bytes && strcmp(known->name, sheet) == 0)
            return known->table;
    }
    const Sheet *table =
        sheet_parse(job, source_from_bytes(job, file->name, file->bytes, file->length),
                    &(wald_table_format){expander->text->encoding, sheet});
    if (!sheet)
        return file->table = table;
    return PUSH(job, &expander->sheets, (NamedSheet){file->bytes, sheet, table}) ? table : NULL;
}

static bool names_sheet(const Node *call) {
    const Node *key = call->items.count > 1 ? call->items.items[call->items.count - 1].key : NULL;
    return key && strcmp(key->text, "sheet") == 0;
}

size_t count_before_sheet(const Node *call) {
    return call->items.count - names_sheet(call);
}

const Sheet *read_data_file(Expander *expander, const Node *call) {
    const Node *path = node_item(call, 0), *last = node_item(call, call->items.count - 1);
    const char *sheet = names_sheet(call) ? expand_text(expander, last, "a sheet's name") : NULL;
    if (names_sheet(call) && !sheet)
        return NULL;
    const char *name = expand_text(expander, path, "the name of a file");
    wald_file *file = name ? open_data_file(expander, name) : NULL;
    const Sheet *table = file ? read_sheet(expander, file, sheet) : NULL;
    if (table && sheet_require_rows(expander->job, table))
        return table;
    job_locate(expander->job, path->place);
    return NULL;
}

static bool is_empty(const Column *column, size_t row, bool among_numbers) {
    char spare[CELL_SPARE];
    Cell cell = sheet_cell(column->sheet, row, column->column, spare);
    return !cell.length || (among_numbers && cell.length == 2 && memcmp(cell.text, "NA", 2) == 0);
}

static double cell_label(Expander *expander, const Column *column, size_t row) {
    char spare[CELL_SPARE];
    Cell cell = sheet_cell(column->sheet, row, column->column, spare);
    size_t known = map_get(&expander->model->label_names, cell.text, cell.length);
    if (known != NO_INDEX)
        return label_code(known);
    const char *label = text_copy(expander->job, cell.text, cell.length);
    return label ? model_label(expander->job, expander->model, label) : NAN;
}

static double cell_truth(const Column *column, size_t row) {
    size_t found = sheet_word(column->sheet, row, column->column, WORDS("false", "true"));
    return found == NO_INDEX ? NAN : (double)found;
}

static bool holds_truths(const Column *column) {
    for (size_t row = 0; row < column->sheet->row_count; row++)
        if (isnan(cell_truth(column, row)) && !is_empty(column, row, true))
            return false;
    return true;
}

/* A column holds numbers or truth values, unless any cell that is not empty is other text. */
static bool read_cells(Expander *expander, Column *column) {
    const Sheet *sheet = column->sheet;
    bool is_full = true;
    for (size_t row = 0; row < sheet->row_count && column->first_text == NO_INDEX; row++) {
        bool is_number = sheet_is_number(sheet, row, column->column);
        is_full &= is_number;
        if (!is_number && !is_empty(column, row, true))
            column->first_text = row;
    }
    if (is_full) {
        column->cells = sheet_numbers(expander->job, sheet, column->column);
        return column->cells;
    }
    bool is_logical = holds_truths(column);
    if (is_logical)
        column->first_text = NO_INDEX;
    bool is_numeric = column->first_text == NO_INDEX;
    double *cells = NEW(expander->job, double, sheet->row_count);
    for (size_t row = 0; cells && row < sheet->row_count; row++) {
        if (is_empty(column, row, is_numeric))
            cells[row] = NAN;
        else if (is_logical)
            cells[row] = cell_truth(column, row);
        else if (is_numeric)
            sheet_number(expander->job, sheet, row, column->column, &cells[row]);
        else
            cells[row] = cell_label(expander, column, row);
    }
    column->cells = cells;
    return !job_failed(expander->job);
}

static const Column *find_column(Expander *expander, const Sheet *sheet, const Node *name) {
    const char *wanted = expand_text(expander, name, "the name of a column");
    Job *job = expander->job;
    const void *key[] = {sheet, wanted}; /* A label's text has one address. */
    size_t known = map_get(&expander->column_at, key, sizeof key);
    if (known != NO_INDEX)
        return expander->columns.items[known];
    size_t at = wanted ? sheet_column(job, sheet, wanted) : NO_INDEX;
    Column *column = at != NO_INDEX ? NEW(job, Column, 1) : NULL;
    if (!column)
        return NULL;
    *column = (Column){sheet, at, .first_text = NO_INDEX};
    const void *kept = job_copy(job, key, 1, sizeof key);
    bool added = kept && read_cells(expander, column) && PUSH(job, &expander->columns, column) &&
                 map_put(job, &expander->column_at, kept, sizeof key, expander->columns.count - 1);
    return added ? column : NULL;
}

bool refuse_text_column(Expander *expander, const Column *column) {
    double ignored;
    sheet_number(expander->job, column->sheet, column->first_text, column->column, &ignored);
    return false;
}

bool check_cell(Expander *expander, const Column *column, size_t row) {
    return !isnan(column->cells[row]) ||
           fail_in_cell(expander->job, column->sheet, row, column->column,
                        "the model needs a value here; fill it in, or remove the row");
}

static ValueType type_of(const Column *column) {
    return column->first_text == NO_INDEX ? TYPE_NUMBER : TYPE_LABEL;
}

Term term_of_cell(Expander *expander, const Column *column, size_t row) {
    if (!check_cell(expander, column, row))
        return NO_TERM;
    return (Term){number_expr(expander, column->cells[row]), type_of(column), column};
}

static bool is_row(const Sheet *sheet, double row) {
    return row >= 1 && row <= (double)sheet->row_count && row == floor(row);
}

/* A cell that is missing may stand in a branch that its row does not take, so look row by row. */
static Term term_of_rows(Expander *expander, const Column *column, const double *row_numbers) {
    double *cells = NEW(expander->job, double, expander->rows.count);
    for (size_t i = 0; cells && i < expander->rows.count; i++) {
        double row = row_numbers[i];
        cells[i] = is_row(column->sheet, row) ? column->cells[(size_t)row - 1] : NAN;
        if (isnan(cells[i]))
            return (Term){refuse_plate(expander)};
    }
    return (Term){rows_expr(expander, cells), type_of(column), column};
}

bool is_whole_column(const Node *node) {
    return node->kind == NODE_CALL && strcmp(node->text, "column") == 0 &&
           count_before_sheet(node) == 2 && node_item(node, 0)->kind == NODE_LABEL;
}

const Column *expand_whole_column(Expander *expander, const Node *call) {
    if (count_before_sheet(call) != 2) {
        job_record_at(expander->job, call->place,
                      "write column(\"file.csv\", \"name\"), or column(\"book.xlsx\", \"name\", "
                      "sheet = \"May\")");
        return NULL;
    }
    const Sheet *sheet = read_data_file(expander, call);
    return sheet ? find_column(expander, sheet, node_item(call, 1)) : NULL;
}

/* The first index in an expression that runs over the rows of a file. */
static const Symbol *rows_index_in(Expander *expander, const Node *node) {
    Symbol *symbol = node->kind == NODE_NAME ? find_symbol(expander, node->text) : NULL;
    const Symbol *found = symbol && symbol->is_index && symbol->sheet ? symbol : NULL;
    for (size_t i = 0; !found && i < node->items.count; i++)
        found = rows_index_in(expander, node_item(node, i));
    return found;
}

Term expand_cell(Expander *expander, const Node *call) {
    const Node *which = call->items.count == 2 ? node_item(call, 0) : NULL;
    ExprId row = which ? expand_term(expander, which).id : 0;
    if (which && !row)
        return NO_TERM;
    const Symbol *index = which ? rows_index_in(expander, which) : NULL;
    if (!index)
        return refuse_term(expander, call->place,
                           "write column(i, \"name\"), after index i = rows(\"file.csv\"); a whole "
                           "column stands only after data x = or x[i] =");
    const Column *column = find_column(expander, index->sheet, node_item(call, 1));
    Expr expr = *model_expr(expander->model, row);
    if (!column)
        return NO_TERM;
    if (expr.op == OP_COLUMN)
        return term_of_rows(expander, column, expr.cells);
    if (expr.op != OP_NUMBER)
        return refuse_term(expander, which->place, "the row of a cell must be a constant");
    if (!is_row(index->sheet, expr.number))
        return refuse_term(expander, which->place, "there is no row %s among the %zu of %s",
                           show(expander, expr.number), index->sheet->row_count,
                           index->sheet->name);
    return term_of_cell(expander, column, (size_t)expr.number - 1);
}
