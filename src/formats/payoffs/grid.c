#include "formats/payoffs/grid.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "formats/payoffs/names.h"
#include "formats/payoffs/probabilities.h"
#include "table/cell.h"

enum { MOST_NOTES = 20 };

size_t grid_line(const Grid *grid, size_t row) {
    return grid->is_turned ? grid->sheet->header_line
                           : sheet_line(grid->sheet, grid->rows.places[row]);
}

static const char *row_word(const Grid *grid) {
    return grid->is_turned ? "column" : "row";
}

void axis_remove(Axis *axis, size_t index) {
    size_t after = --axis->count - index;
    memmove(axis->names + index, axis->names + index + 1, after * sizeof *axis->names);
    memmove(axis->places + index, axis->places + index + 1, after * sizeof *axis->places);
}

bool grid_leave_out(Job *job, Grid *grid, size_t row, const char *reason) {
    const char *name = grid->rows.names[row];
    axis_remove(&grid->rows, row);
    return grid->notes->count >= MOST_NOTES ||
           add_note(job, grid->notes,
                    *name ? text_format(job, "The %s '%s' of %s is left out: %s.", row_word(grid),
                                        name, grid->sheet->name, reason)
                          : text_format(job, "An unnamed %s of %s is left out: %s.", row_word(grid),
                                        grid->sheet->name, reason));
}

bool grid_leave_out_column(Job *job, Grid *grid, size_t column, const char *reason) {
    Grid turned = grid_turned(grid);
    bool is_noted = grid_leave_out(job, &turned, column, reason);
    *grid = grid_turned(&turned);
    return is_noted;
}

bool grid_row(Job *job, const Grid *grid, size_t row, bool is_lenient, double *numbers) {
    for (size_t column = 0; column < grid->columns.count; column++) {
        size_t at[] = {grid->rows.places[row], grid->columns.places[column]};
        size_t down = at[grid->is_turned], across = at[!grid->is_turned];
        numbers[column] = NAN;
        if ((!is_lenient || sheet_is_number(grid->sheet, down, across)) &&
            !sheet_number(job, grid->sheet, down, across, &numbers[column]))
            return false;
    }
    return true;
}

static bool check_row_names(Job *job, const Grid *grid) {
    Map seen = {0};
    for (size_t row = 0; row < grid->rows.count; row++) {
        const char *name = grid->rows.names[row];
        if (!*name)
            return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                           "a %s of numbers has no name; give it one", row_word(grid));
        if (map_get_name(&seen, name) != NO_INDEX)
            return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                           "two %ss are named '%s'; rename one", row_word(grid), name);
        if (!map_put_name(job, &seen, name, row))
            return false;
    }
    return true;
}

bool grid_check_names(Job *job, const Grid *grid) {
    Grid turned = grid_turned(grid);
    return check_row_names(job, grid) && check_row_names(job, &turned);
}

static bool follows_gap(const Sheet *sheet, size_t row) {
    return row > 0 && sheet_line(sheet, row) > sheet_line(sheet, row - 1) + 1;
}

static bool is_bare_label(const Sheet *sheet, size_t row, size_t labels) {
    for (size_t column = 0; column < sheet->column_count; column++)
        if (column != labels && !sheet_is_empty(sheet, row, column))
            return false;
    return true;
}

/* A table of regrets, say: the header again, over a row that has been seen. */
static bool begins_second_table(Job *job, const Sheet *sheet, size_t labels, const Axis *seen,
                                size_t row) {
    size_t column = labels + 1;
    if (column == sheet->column_count || row + 1 == sheet->row_count ||
        sheet_is_number(sheet, row, column))
        return false;
    const char *cell = sheet_text(job, sheet, row, column);
    const char *next = sheet_text(job, sheet, row + 1, labels);
    bool is_header = cell && next && names_alike(cell, sheet->names[column]);
    for (size_t i = 0; is_header && i < seen->count; i++)
        if (names_alike(next, seen->names[i]))
            return true;
    return false;
}

static void axis_add(Axis *axis, const char *name, size_t place) {
    axis->names[axis->count] = name;
    axis->places[axis->count++] = place;
}

/* A name alone is a remark only below an empty row. Elsewhere its numbers were forgotten. */
static bool find_rows(Job *job, Grid *grid, size_t labels) {
    const Sheet *sheet = grid->sheet;
    bool is_remark = false;
    for (size_t row = 0; row < sheet->row_count; row++) {
        if (is_bare_label(sheet, row, NO_INDEX)) { /* A frame keeps its empty rows. */
            is_remark = true;
            continue;
        }
        if (begins_second_table(job, sheet, labels, &grid->rows, row))
            return add_note(job, grid->notes,
                            text_format(job, "The second table of %s, from row %zu, is left out.",
                                        sheet->name, sheet_line(sheet, row)));
        axis_add(&grid->rows, sheet_text(job, sheet, row, labels), row);
        is_remark = (is_remark || follows_gap(sheet, row)) && is_bare_label(sheet, row, labels);
        if (job_failed(job) ||
            (is_remark && !grid_leave_out(job, grid, grid->rows.count - 1, "it holds no numbers")))
            return false;
    }
    return true;
}

static bool find_columns(Job *job, Grid *grid, size_t labels) {
    Grid turned = grid_turned(grid);
    for (size_t column = 0; column < grid->sheet->column_count; column++) {
        if (column == labels)
            continue;
        bool has_numbers = false;
        for (size_t row = 0; row < grid->rows.count && !has_numbers; row++)
            has_numbers = sheet_is_number(grid->sheet, grid->rows.places[row], column);
        axis_add(&turned.rows, text_duplicate(job, grid->sheet->names[column]), column);
        if (job_failed(job) || (!has_numbers && !grid_leave_out(job, &turned, turned.rows.count - 1,
                                                                "it holds no numbers")))
            return false;
    }
    *grid = grid_turned(&turned);
    return true;
}

/* A heading merged over several columns leaves their own names to the next row. */
static bool take_second_header(Job *job, Grid *grid) {
    const Sheet *sheet = grid->sheet;
    bool is_merged = false;
    if (grid->rows.count < 2 || grid->rows.places[0] > 0 || *grid->rows.names[0])
        return true;
    for (size_t i = 0; i < grid->columns.count; i++) {
        const char *name = grid->columns.names[i];
        size_t place = grid->columns.places[i];
        if (sheet_is_number(sheet, 0, place) || cell_is_number((Cell){name, strlen(name)}))
            return true;
        is_merged |= !*name && !sheet_is_empty(sheet, 0, place);
    }
    if (!is_merged)
        return true;
    for (size_t i = 0; i < grid->columns.count; i++)
        if (!sheet_is_empty(sheet, 0, grid->columns.places[i]))
            grid->columns.names[i] = sheet_text(job, sheet, 0, grid->columns.places[i]);
    axis_remove(&grid->rows, 0);
    return !job_failed(job);
}

static Axis axis_with_room(Job *job, size_t room) {
    return (Axis){0, NEW(job, const char *, room), NEW(job, size_t, room)};
}

static bool lay_out(Job *job, const Sheet *sheet, size_t labels, wald_strings *notes, Grid *grid) {
    *grid = (Grid){sheet, axis_with_room(job, sheet->row_count),
                   axis_with_room(job, sheet->column_count), false, notes};
    if (job_failed(job) || !find_rows(job, grid, labels) || !find_columns(job, grid, labels) ||
        !take_second_header(job, grid))
        return false;
    return grid->columns.count > 0 ||
           fail_in(job, sheet->name, sheet->header_line, 0,
                   "the table needs a column of names and then columns of numbers");
}

static size_t count_numbers(const Sheet *sheet, size_t column) {
    size_t count = 0;
    for (size_t row = 0; row < sheet->row_count; row++)
        count += sheet_is_number(sheet, row, column);
    return count;
}

/* The column that names a prior; or else the first, unless it is numbers and the last is text. */
static size_t find_label_column(Job *job, const Sheet *sheet) {
    for (size_t column = 0; column < sheet->column_count; column++) {
        for (size_t row = 0; row < sheet->row_count; row++) {
            const char *text =
                sheet_is_number(sheet, row, column) ? NULL : sheet_text(job, sheet, row, column);
            if (text && names_prior(text))
                return column;
        }
    }
    size_t last = sheet->column_count - 1;
    return count_numbers(sheet, 0) == sheet->row_count && count_numbers(sheet, last) == 0 ? last
                                                                                          : 0;
}

static bool leave_out_totals(Job *job, Grid *grid) {
    size_t last = grid->columns.count - 1;
    if (last < 2 || !may_name_total(grid->columns.names[last]))
        return true;
    double *numbers = NEW(job, double, grid->columns.count);
    for (size_t row = 0; row < grid->rows.count; row++) {
        if (!numbers || !grid_row(job, grid, row, true, numbers))
            return false;
        if (!(fabs(total_of(numbers, last) - numbers[last]) <= 1e-6 * fabs(numbers[last])))
            return true;
    }
    return grid_leave_out_column(job, grid, last, "it is the sum of the others");
}

/* They may be amounts to order. But a frame's unnamed index of whole numbers does not arrive. */
static bool note_numbers_as_names(Job *job, const Sheet *sheet, size_t labels,
                                  wald_strings *notes) {
    return count_numbers(sheet, labels) < sheet->row_count || !*sheet->names[labels] ||
           add_note(job, notes,
                    text_format(job, "The numbers in the column '%s' are read as the rows' names.",
                                sheet->names[labels]));
}

bool grid_read(Job *job, const Sheet *sheet, wald_strings *notes, Grid *grid) {
    if (!sheet_require_rows(job, sheet))
        return false;
    size_t labels = find_label_column(job, sheet);
    return note_numbers_as_names(job, sheet, labels, notes) &&
           lay_out(job, sheet, labels, notes, grid) && leave_out_totals(job, grid);
}
