/* A document's main table: what CSV prints, and what a host takes as a frame. */
#ifndef WALD_REPORT_MAIN_TABLE_H
#define WALD_REPORT_MAIN_TABLE_H

#include "report/node.h"

typedef struct MainColumn {
    const char *name;
    ColumnReader reader;
    bool is_error; /* It holds the cells' standard errors. */
} MainColumn;

typedef LIST(MainColumn) MainColumns;

/* NULL unless the main table is a stream. */
const RowStream *main_stream(const Document *doc);

/* For any other. With no table, it is one row of the figures at the top of the tree. */
bool main_columns(Job *job, const Document *doc, MainColumns *columns);

#endif
