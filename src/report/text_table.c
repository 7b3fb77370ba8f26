/* A table as aligned text. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "report/figures.h"
#include "report/output.h"

enum {
    MOST_ROWS = 200,
    ROWS_AT_EACH_END = 25,
    BAR_WIDTH = 20,
    PERCENT_PLACES = 2,
    MOST_PLACES = 9
};

typedef struct ShownCell {
    const char *text, *error;
    double bar; /* From 0 to 1. */
} ShownCell;

typedef struct ShownColumn {
    ColumnReader reader;
    ShownCell *cells;
    int places;
    bool is_percent, is_words, has_bar;
    size_t width, error_width;
} ShownColumn;

typedef struct ShownTable {
    Output *out;
    size_t rows, left_out;
    LIST(ShownColumn) columns;
} ShownTable;

static Cell cell_at(const ShownTable *table, const ShownColumn *column, size_t row) {
    return column_cell(&column->reader, row < ROWS_AT_EACH_END ? row : row + table->left_out);
}

static size_t width_of(const char *text) {
    return utf8_length(text, strlen(text));
}

static size_t wider(size_t a, size_t b) {
    return a > b ? a : b;
}

static bool is_exact_figure(Cell cell) {
    bool is_figure = cell.kind == CELL_NUMBER || cell.kind == CELL_ESTIMATE;
    return is_figure && cell.se == 0 && isfinite(cell.number);
}

/* The decimal places that give the largest figure its digits, less those that none needs. */
static int shared_places(const ShownTable *table, const ShownColumn *column) {
    double largest = 0;
    for (size_t row = 0; row < table->rows; row++) {
        Cell cell = cell_at(table, column, row);
        if (is_exact_figure(cell))
            largest = fmax(largest, fabs(cell.number));
    }
    int most = column->is_percent ? PERCENT_PLACES : SHOWN_DIGITS - 1 - leading_power(largest);
    most = most < MOST_PLACES ? most : MOST_PLACES;
    int places = 0;
    for (size_t row = 0; row < table->rows; row++) {
        Cell cell = cell_at(table, column, row);
        int needed =
            is_exact_figure(cell) ? places_needed(cell.number, most, column->is_percent) : 0;
        places = needed > places ? needed : places;
    }
    return places;
}

/* A figure that the shared places would all but round away keeps digits of its own. */
static Figure exact_figure(const ShownColumn *column, double number) {
    double near_edge =
        column->is_percent ? 100 * fmin(fabs(number), fabs(1 - number)) : fabs(number);
    bool is_lost = near_edge < (column->is_percent ? 10 : 100) * pow(10, -column->places) &&
                   places_needed(number, column->places + 12, column->is_percent) > column->places;
    bool is_tiny = number != 0 && fabs(number) < 1e-12;
    if (is_lost || is_tiny)
        return column->is_percent ? figure_percent(number) : figure_rounded(number, 3);
    if (fabs(number) >= 1e15)
        return figure_rounded(number, SHOWN_DIGITS);
    return figure_fixed(number, column->places, column->is_percent);
}

static ShownCell show_cell(Job *job, const ShownColumn *column, Cell cell) {
    if (cell.kind == CELL_STRING)
        return (ShownCell){cell.string, ""};
    if (cell.kind == CELL_EMPTY || isnan(cell.number))
        return (ShownCell){cell.kind == CELL_EMPTY ? "" : "-", ""};
    if (cell.kind == CELL_BOOL)
        return (ShownCell){cell.number != 0 ? "yes" : "no", ""};
    EstimateFigure figure = {{{0}}};
    if (is_exact_figure(cell))
        figure.value = exact_figure(column, cell.number);
    else if (cell.kind == CELL_STATE)
        figure.value = figure_rounded(cell.number, 10);
    else
        figure = figure_estimate((wald_estimate){cell.number, cell.se}, column->is_percent);
    const char *text = text_duplicate(job, figure.value.text);
    const char *error = figure.error.text[0] ? text_format(job, " ± %s", figure.error.text) : "";
    return (ShownCell){text ? text : "", error ? error : "", fmin(fmax(cell.number, 0), 1)};
}

static bool is_word(Cell cell) {
    double number;
    return cell.kind == CELL_BOOL ||
           (cell.kind == CELL_STRING && !number_parse(cell.string, strlen(cell.string), &number));
}

static bool add_column(ShownTable *table, const Node *rows, ReportColumn described) {
    Job *job = table->out->job;
    ShownColumn column = {column_reader(rows, described), NEW(job, ShownCell, table->rows)};
    if (!column.cells)
        return false;
    column.is_percent = described.style == AS_PERCENT || described.style == AS_PROBABILITY;
    column.has_bar = described.style == AS_PROBABILITY && table->out->sink->is_terminal;
    column.places = shared_places(table, &column);
    size_t words = 0;
    size_t filled = 0;
    for (size_t row = 0; row < table->rows; row++) {
        Cell cell = cell_at(table, &column, row);
        ShownCell *shown = &column.cells[row];
        *shown = show_cell(job, &column, cell);
        words += is_word(cell);
        filled += cell.kind != CELL_EMPTY;
        column.width = wider(column.width, width_of(shown->text));
        column.error_width = wider(column.error_width, width_of(shown->error));
    }
    column.is_words = 2 * words > filled;
    column.width =
        wider(column.width + column.error_width, width_of(described.title)) - column.error_width;
    return !filled || PUSH(job, &table->columns, column);
}

static void output_aligned(Output *out, const char *style, const char *text, size_t width,
                           bool is_left) {
    size_t padding = width - width_of(text);
    output_repeat(out, " ", is_left ? 0 : padding);
    output_styled(out, style, text);
    output_repeat(out, " ", is_left ? padding : 0);
}

static void output_bar(Output *out, double share) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t length = (size_t)lround(share * BAR_WIDTH * 8);
    char bar[3 * (BAR_WIDTH + 1) + 1];
    char *end = bar;
    for (size_t i = 0; i < length / 8; i++)
        end = stpcpy(end, "█");
    stpcpy(end, eighths[length % 8]);
    output_string(out, " ");
    output_aligned(out, STYLE_BAR, bar, BAR_WIDTH, true);
}

/* Row NO_INDEX is the titles. */
static void output_row(const ShownTable *table, size_t row) {
    Output *out = table->out;
    for (size_t i = 0; i < table->columns.count; i++) {
        const ShownColumn *column = &table->columns.items[i];
        output_string(out, "  ");
        if (row == NO_INDEX) {
            output_aligned(out, STYLE_FAINT, column->reader.column.title,
                           column->width + column->error_width, column->is_words);
        } else {
            const ShownCell *cell = &column->cells[row];
            output_aligned(out, STYLE_PLAIN, cell->text, column->width, column->is_words);
            output_aligned(out, STYLE_FAINT, cell->error, column->error_width, true);
        }
        if (column->has_bar)
            output_bar(out, row == NO_INDEX ? 0 : column->cells[row].bar);
    }
    while (out->pending.count && out->pending.items[out->pending.count - 1] == ' ')
        out->pending.count--;
    output_string(out, "\n");
}

void output_table(Output *out, const Block *block) {
    ShownTable table = {out, row_count(block->rows)};
    if (table.rows > MOST_ROWS && block->kind != BLOCK_WHOLE_TABLE) {
        table.left_out = table.rows - 2 * (size_t)ROWS_AT_EACH_END;
        table.rows -= table.left_out;
    }
    bool has_titles = false;
    for (size_t i = 0; i < block->column_count; i++) {
        const char *title = block->columns[i].title;
        if (title && !add_column(&table, block->rows, block->columns[i]))
            return;
        has_titles |= title && *title;
    }
    if (has_titles)
        output_row(&table, NO_INDEX);
    for (size_t row = 0; row < table.rows; row++) {
        if (table.left_out && row == ROWS_AT_EACH_END)
            text_print(out->job, &out->pending, "  ... %s more rows, which --json gives ...\n",
                       figure_rounded((double)table.left_out, SHOWN_DIGITS).text);
        output_row(&table, row);
    }
}
