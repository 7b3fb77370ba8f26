/* A table's cells as a person reads them, for text and for HTML. */
#ifndef WALD_REPORT_SHOWN_TABLE_H
#define WALD_REPORT_SHOWN_TABLE_H

#include "report/node.h"

enum { ROWS_AT_EACH_END = 25 };

typedef struct ShownCell {
    const char *text, *error;
    double bar; /* From 0 to 1. */
} ShownCell;

typedef struct ShownColumn {
    ColumnReader reader;
    ShownCell *cells;
    int places;
    bool is_percent, is_words, has_bar;
    size_t width, error_width; /* In characters. */
} ShownColumn;

typedef struct ShownTable {
    size_t rows;
    size_t left_out; /* After the first ROWS_AT_EACH_END. */
    bool has_titles, has_bars;
    LIST(ShownColumn) columns;
} ShownTable;

bool show_table(Job *job, const Block *block, bool has_bars, ShownTable *table);

#endif
