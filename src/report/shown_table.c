#include "report/shown_table.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "report/figures.h"

enum { MOST_ROWS = 200, PERCENT_PLACES = 2, MOST_PLACES = 9 };

static size_t width_of(const char *text) {
    return utf8_width(text, strlen(text));
}

static bool is_exact_figure(Cell cell) {
    bool is_figure = cell.kind == CELL_NUMBER || cell.kind == CELL_ESTIMATE;
    return is_figure && cell.se == 0 && isfinite(cell.number);
}

/* The decimal places that give the largest figure its digits, less those that none needs. */
static int shared_places(const Cell *cells, size_t count, bool is_percent) {
    double largest = 0;
    for (size_t row = 0; row < count; row++)
        if (is_exact_figure(cells[row]))
            largest = fmax(largest, fabs(cells[row].number));
    int most = is_percent ? PERCENT_PLACES : SHOWN_DIGITS - 1 - leading_power(largest);
    most = MIN(most, MOST_PLACES);
    int places = 0;
    for (size_t row = 0; row < count && places < most; row++) {
        int needed =
            is_exact_figure(cells[row]) ? places_needed(cells[row].number, most, is_percent) : 0;
        places = MAX(needed, places);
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

/* `cells` is room for the column's. */
static bool add_column(Job *job, ShownTable *table, const Node *rows, ReportColumn described,
                       Cell *cells) {
    ShownColumn column = {column_reader(rows, described), NEW(job, ShownCell, table->rows)};
    if (!column.cells)
        return false;
    column.is_percent = described.style == AS_PERCENT || described.style == AS_PROBABILITY;
    column.has_bar = described.style == AS_PROBABILITY && table->has_bars;
    for (size_t row = 0; row < table->rows; row++)
        cells[row] =
            column_cell(&column.reader, row < ROWS_AT_EACH_END ? row : row + table->left_out);
    column.places = shared_places(cells, table->rows, column.is_percent);
    size_t words = 0;
    size_t filled = 0;
    for (size_t row = 0; row < table->rows; row++) {
        Cell cell = cells[row];
        ShownCell *shown = &column.cells[row];
        *shown = show_cell(job, &column, cell);
        words += is_word(cell);
        filled += cell.kind != CELL_EMPTY;
        column.width = MAX(column.width, width_of(shown->text));
        column.error_width = MAX(column.error_width, width_of(shown->error));
    }
    column.is_words = 2 * words > filled;
    column.width =
        MAX(column.width + column.error_width, width_of(described.title)) - column.error_width;
    return !filled || PUSH(job, &table->columns, column);
}

bool show_table(Job *job, const Block *block, bool has_bars, ShownTable *table) {
    *table = (ShownTable){row_count(block->rows), .has_bars = has_bars};
    if (table->rows > MOST_ROWS && block->kind != BLOCK_WHOLE_TABLE) {
        table->left_out = table->rows - 2 * (size_t)ROWS_AT_EACH_END;
        table->rows -= table->left_out;
    }
    Cell *cells = NEW(job, Cell, table->rows);
    for (size_t i = 0; cells && i < block->column_count; i++) {
        const char *title = block->columns[i].title;
        if (title && !add_column(job, table, block->rows, block->columns[i], cells))
            return false;
        table->has_titles |= title && *title;
    }
    return cells;
}
