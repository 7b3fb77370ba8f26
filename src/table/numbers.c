/* Columns as numbers. A cell such as 1,200 is settled by the rest of its column, then by the rest
 * of the sheet, then by the file's delimiter; if none of them tells, it is refused. */
#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "base/text.h"
#include "table/cell.h"

enum { ROWS_SHOWING_MARK = 200, CELLS_A_STEP = 1 << 15, STRIP = 16, LONGEST_SHOWN = 40 };

static inline Spelling read_at(const Sheet *sheet, size_t row, size_t column, DecimalMark mark,
                               double *value) {
    if (!sheet->given)
        return cell_read(sheet_field_text(sheet, row, sheet->fields[column]), mark, value);
    if (!sheet->given[column].numbers)
        return cell_read(sheet_cell(sheet, row, column, NULL), mark, value);
    *value = sheet->given[column].numbers[row];
    return isfinite(*value) ? SPELT_WHOLE : SPELT_AS_TEXT;
}

bool sheet_likely_number(const Sheet *sheet, size_t row, size_t column, double *value) {
    return read_at(sheet, row, column, sheet->mark, value) != SPELT_AS_TEXT;
}

bool sheet_is_number(const Sheet *sheet, size_t row, size_t column) {
    double value;
    return sheet_likely_number(sheet, row, column, &value);
}

static DecimalMark mark_shown(unsigned spellings) {
    spellings &= SPELT_POINT | SPELT_COMMA;
    return spellings == SPELT_POINT   ? DECIMAL_POINT
           : spellings == SPELT_COMMA ? DECIMAL_COMMA
                                      : DECIMAL_UNKNOWN;
}

bool sheet_find_mark(Job *job, Sheet *sheet) {
    unsigned *spellings = NEW(job, unsigned, sheet->column_count), seen = 0;
    for (size_t column = 0; spellings && column < sheet->column_count; column++) {
        for (size_t row = 0; row < ROWS_SHOWING_MARK && row < sheet->row_count; row++)
            spellings[column] |= read_at(sheet, row, column, DECIMAL_UNKNOWN, &(double){0});
        seen |= spellings[column];
    }
    if (sheet->mark == DECIMAL_UNKNOWN)
        sheet->mark = mark_shown(seen);
    sheet->spellings = spellings;
    return spellings;
}

/* Spreadsheets that separate cells by commas write decimal points, with few exceptions. So there
 * 1.200 is what it seems, and so is "1,200" unless its whole column could be to three decimals. */
static bool delimiter_settles(const Sheet *sheet, Cell cell, unsigned spellings) {
    if (sheet->delimiter == ';' || sheet->delimiter == '\t')
        return false;
    if (!memchr(cell.text, ',', cell.length))
        return true;
    return sheet->delimiter == ',' &&
           (spellings & SPELT_WHOLE || memmem(cell.text, cell.length, ",000", 4));
}

static bool refuse_text(Job *job, const Sheet *sheet, size_t row, size_t column) {
    char spare[CELL_SPARE];
    Cell cell = sheet_cell(sheet, row, column, spare);
    if (cell.length == 0)
        return fail_in_cell(job, sheet, row, column, "the cell is empty, where a number is needed");
    if (cell.length == strlen(UNCALCULATED_CELL) &&
        memcmp(cell.text, UNCALCULATED_CELL, cell.length) == 0)
        return fail_in_cell(job, sheet, row, column,
                            "this is a " UNCALCULATED_CELL
                            "; have a spreadsheet recalculate the workbook, and save it");
    size_t shown = MIN(cell.length, LONGEST_SHOWN);
    while (shown < cell.length && utf8_continues(cell.text[shown]))
        shown++;
    return fail_in_cell(job, sheet, row, column, "'%.*s%s' is not a number", (int)shown, cell.text,
                        shown < cell.length ? "..." : "");
}

/* The decimal mark for an ambiguous cell, given the spellings in its column. */
static bool settle(Job *job, const Sheet *sheet, size_t row, size_t column, unsigned spellings,
                   DecimalMark *mark) {
    Cell cell = sheet_cell(sheet, row, column, NULL);
    bool column_shows = spellings & (SPELT_POINT | SPELT_COMMA);
    *mark = column_shows ? mark_shown(spellings) : sheet->mark;
    if (*mark == DECIMAL_UNKNOWN && !column_shows && delimiter_settles(sheet, cell, spellings))
        *mark = DECIMAL_POINT;
    if (*mark != DECIMAL_UNKNOWN)
        return true;
    double with_point, with_comma;
    cell_read(cell, DECIMAL_POINT, &with_point);
    cell_read(cell, DECIMAL_COMMA, &with_comma);
    return fail_in_cell(
        job, sheet, row, column,
        "'%.*s' could be %g or %g, and the other cells do not settle which; save the "
        "numbers without thousands separators, or with one more decimal place",
        (int)cell.length, cell.text, with_point, with_comma);
}

bool sheet_number(Job *job, const Sheet *sheet, size_t row, size_t column, double *value) {
    Spelling spelling = read_at(sheet, row, column, DECIMAL_UNKNOWN, value);
    if (spelling != SPELT_AMBIGUOUS)
        return spelling != SPELT_AS_TEXT || refuse_text(job, sheet, row, column);
    DecimalMark mark;
    return settle(job, sheet, row, column, sheet->spellings[column], &mark) &&
           read_at(sheet, row, column, mark, value);
}

typedef struct Conversion {
    const Sheet *sheet;
    size_t count, rows_a_step;
    const size_t *columns;
    double **numbers;
    atomic_uint *spellings;
} Conversion;

/* A few rows at a time, so that their text stays in the cache from one column to the next. */
static void convert_strip(const Conversion *work, size_t first, size_t end) {
    for (size_t i = 0; i < work->count; i++) {
        unsigned seen = 0;
        for (size_t row = first; row < end; row++)
            seen |=
                read_at(work->sheet, row, work->columns[i], DECIMAL_POINT, &work->numbers[i][row]);
        if (seen & ~atomic_load(&work->spellings[i]))
            atomic_fetch_or(&work->spellings[i], seen);
    }
}

static bool convert_rows(Job *worker, void *context, size_t step) {
    (void)worker;
    const Conversion *work = context;
    size_t first = step * work->rows_a_step, end = first + work->rows_a_step;
    if (end > work->sheet->row_count)
        end = work->sheet->row_count;
    for (; first < end; first += STRIP)
        convert_strip(work, first, end - first < STRIP ? end : first + STRIP);
    return true;
}

/* Goes over a column that was read with decimal points and held something doubtful. */
static bool review(Job *job, const Sheet *sheet, size_t column, unsigned spellings,
                   double *numbers) {
    if (!(spellings & (SPELT_AS_TEXT | SPELT_AMBIGUOUS)))
        return true;
    if (!(spellings & SPELT_AS_TEXT) && mark_shown(spellings) == DECIMAL_POINT)
        return true;
    DecimalMark mark = DECIMAL_UNKNOWN;
    for (size_t row = 0; row < sheet->row_count; row++) {
        Spelling spelling = read_at(sheet, row, column, mark, &numbers[row]);
        if (spelling == SPELT_AS_TEXT)
            return refuse_text(job, sheet, row, column);
        if (spelling != SPELT_AMBIGUOUS || mark != DECIMAL_UNKNOWN)
            continue;
        if (!settle(job, sheet, row, column, spellings, &mark))
            return false;
        read_at(sheet, row, column, mark, &numbers[row]);
    }
    return true;
}

bool sheet_number_columns(Job *job, const Sheet *sheet, size_t count, const size_t *columns,
                          const double **numbers) {
    Conversion work = {sheet,
                       count,
                       CELLS_A_STEP / (sheet->column_count + 1) + 1,
                       columns,
                       NEW(job, double *, count),
                       NEW(job, atomic_uint, count)};
    size_t stride = (sheet->row_count + 7) / 8 * 8; /* Keeps each column aligned. */
    double *all = NEW(job, double, count *stride);
    if (!work.numbers || !work.spellings || !all)
        return false;
    for (size_t i = 0; i < count; i++)
        numbers[i] = work.numbers[i] = all + i * stride;
    size_t steps = (sheet->row_count + work.rows_a_step - 1) / work.rows_a_step;
    if (!parallel_for(job, NULL, steps, convert_rows, &work))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!review(job, sheet, columns[i], work.spellings[i], work.numbers[i]))
            return false;
    return true;
}

const double *sheet_numbers(Job *job, const Sheet *sheet, size_t column) {
    const double *numbers;
    return sheet_number_columns(job, sheet, 1, &column, &numbers) ? numbers : NULL;
}

const double *sheet_numbers_named(Job *job, const Sheet *sheet, const char *name) {
    size_t column = sheet_column(job, sheet, name);
    return column == NO_INDEX ? NULL : sheet_numbers(job, sheet, column);
}
