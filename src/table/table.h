/* Rows and named columns, from CSV, TSV, xlsx or memory. Rows and columns count from 0 and leave
 * out the header, titles and whatever is empty; messages give the spreadsheet's own numbers. */
#ifndef WALD_TABLE_TABLE_H
#define WALD_TABLE_TABLE_H

#include "base/digits.h"
#include "base/job.h"
#include "base/text.h"
#include "wald/table.h"

/* What marks the decimals, as far as the cells show. */
typedef enum DecimalMark { DECIMAL_UNKNOWN, DECIMAL_POINT, DECIMAL_COMMA } DecimalMark;

typedef struct wald_table {
    const char *name; /* The file, for messages. */
    size_t row_count, column_count;
    const char *const *names; /* Trimmed; "" for a column that has none. */
    size_t header_line;
    wald_strings titles; /* A workbook's name for the sheet, and the cells above the header. */

    /* The rest is private to this folder. */
    const wald_column *given; /* The caller's columns, if it was not read from a file. */
    const char *bytes;
    size_t width;           /* Fields in a row of the file, empty columns included. */
    const size_t *fields;   /* Which field each column is. */
    const uint32_t *bounds; /* For each row: its line, then width + 1 offsets of fields. */
    size_t lines_before;
    char delimiter;
    DecimalMark mark;          /* As shown by the first rows, */
    const unsigned *spellings; /* and how each column is spelt in them. */
} Sheet;

/* Reads a whole file; "-" is standard input. `format` may be NULL. There may be no rows. */
const Sheet *sheet_read(Job *job, const char *path, const wald_table_format *format);

/* The same from a file's bytes, which it changes and goes on using. */
const Sheet *sheet_parse(Job *job, const SourceText *file, const wald_table_format *format);

/* Reads a file in batches, in constant memory. From a pipe, a batch is the rows that have arrived,
 * so that each can be answered at once. The stream lasts as long as the job. */
typedef struct SheetStream SheetStream;
SheetStream *sheet_open(Job *job, const char *path, const wald_table_format *format);

/* The names of the columns, as a sheet without rows. */
const Sheet *sheet_header(const SheetStream *stream);

/* The next rows, valid until the next call. At the end the sheet has no rows; NULL is a failure. */
const Sheet *sheet_next(Job *job, SheetStream *stream);

/* Whether two names differ only in letter case, and in spaces, '_' or '-' between words. */
bool names_alike(const char *a, const char *b);

/* The column with this name, or else one alike. NO_INDEX if there is none, or more than one. */
size_t sheet_find(const Sheet *sheet, const char *name);

/* The same, but NO_INDEX comes with an error. A NULL name stands for the only column. */
size_t sheet_column(Job *job, const Sheet *sheet, const char *name);

/* A cell's text, unquoted and trimmed. It does not end in a NUL. */
typedef struct Cell {
    const char *text;
    size_t length;
} Cell;

/* A number from memory is written out in `spare`. */
enum { CELL_SPARE = DIGITS_ROOM };
Cell sheet_cell(const Sheet *sheet, size_t row, size_t column, char spare[CELL_SPARE]);

static inline bool sheet_is_empty(const Sheet *sheet, size_t row, size_t column) {
    char spare[CELL_SPARE];
    return sheet_cell(sheet, row, column, spare).length == 0;
}

/* Which of these words a cell is, in any letter case; or NO_INDEX. */
size_t sheet_word(const Sheet *sheet, size_t row, size_t column, const char *const *words);

/* A cell, or a whole column, as strings in the job's memory. */
const char *sheet_text(Job *job, const Sheet *sheet, size_t row, size_t column);
const char **sheet_texts(Job *job, const Sheet *sheet, size_t column);

/* Whether a cell reads as a number, such as 12, $1,200, (70) or 5%. */
bool sheet_is_number(const Sheet *sheet, size_t row, size_t column);

/* The same with its number, in the likelier reading if it has two. For finding the layout. */
bool sheet_likely_number(const Sheet *sheet, size_t row, size_t column, double *value);

/* A cell's finite number. An empty, non-numeric or ambiguous cell is an error. */
bool sheet_number(Job *job, const Sheet *sheet, size_t row, size_t column, double *value);

/* The same for a whole column, and for several in one pass, on all threads. */
const double *sheet_numbers(Job *job, const Sheet *sheet, size_t column);
const double *sheet_numbers_named(Job *job, const Sheet *sheet, const char *name);
bool sheet_number_columns(Job *job, const Sheet *sheet, size_t count, const size_t *columns,
                          const double **numbers);

/* The row and column as a spreadsheet counts them, from 1. */
size_t sheet_line(const Sheet *sheet, size_t row);
size_t sheet_field(const Sheet *sheet, size_t column);

/* Fails with "row 4, column 'size': " and the message. The column may be NO_INDEX. */
#define fail_in_cell(job, ...) (sheet_record(job, __VA_ARGS__), false)
void sheet_record(Job *job, const Sheet *sheet, size_t row, size_t column, const char *format, ...)
    PRINTF_LIKE(5);

/* Fails if there are no rows. */
bool sheet_require_rows(Job *job, const Sheet *sheet);

#endif
