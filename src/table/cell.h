/* One cell of a spreadsheet: its text, and the number that it shows. */
#ifndef WALD_TABLE_CELL_H
#define WALD_TABLE_CELL_H

#include "table/table.h"

/* What stands for a workbook's formula that no spreadsheet has worked out. */
#define UNCALCULATED_CELL "formula without a saved value"

/* Which decimal mark a cell can be read with. These are bits, to be gathered over a column. */
typedef enum Spelling {
    SPELT_AS_TEXT = 1,   /* abc, or nothing */
    SPELT_WHOLE = 2,     /* 1200 */
    SPELT_POINT = 4,     /* 1,200.5 */
    SPELT_COMMA = 8,     /* 1.200,5 */
    SPELT_AMBIGUOUS = 16 /* 1,200 or 1.200 */
} Spelling;

/* An ambiguous cell is read with a decimal comma if `mark` says so, and otherwise with a point. */
Spelling cell_read(Cell cell, DecimalMark mark, double *value);

bool cell_is_number(Cell cell);

/* Without the spaces around it, no-break ones included. */
Cell cell_trim(Cell cell);

/* A field of a row that was read from a file. Every row holds its line before its offsets. */
static inline Cell sheet_field_text(const Sheet *sheet, size_t row, size_t field) {
    const uint32_t *bounds = sheet->bounds + row * (sheet->width + 2) + 1 + field;
    Cell cell = {sheet->bytes + bounds[0], bounds[1] > bounds[0] ? bounds[1] - bounds[0] - 1 : 0};
    bool bare = cell.length == 0 ||
                ((signed char)cell.text[0] > ' ' && (signed char)cell.text[cell.length - 1] > ' ');
    return bare ? cell : cell_trim(cell);
}

/* Sets the sheet's spellings and, if it has none yet and they agree, its decimal mark. */
bool sheet_find_mark(Job *job, Sheet *sheet);

#endif
