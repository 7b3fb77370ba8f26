/* Contexts in a table, for a log or a scenario. */
#ifndef WALD_ADAPTIVE_CONTEXTS_H
#define WALD_ADAPTIVE_CONTEXTS_H

#include "table/table.h"

/* The columns x1, x2..., up to the first that is missing. */
const size_t *context_columns(Job *job, const Sheet *sheet, size_t *count);

/* These columns' numbers, a row at a time. */
const double *numbers_by_row(Job *job, const Sheet *sheet, const size_t *columns, size_t count);

#endif
