/* Quantile functions of fixed distributions, tabulated so that they cost about a nanosecond. */
#ifndef WALD_PROGRAM_INVERSE_H
#define WALD_PROGRAM_INVERSE_H

#include "probability/family.h"
#include "program/program.h"

/* The inverse of a distribution on finitely many values. */
typedef struct StepTable StepTable;

/* The weights need not sum to 1. */
const StepTable *step_table_new(Job *job, const double *values, const double *weights,
                                size_t count);

/* For a count. Leaves *table NULL if more than `limit` values have a chance that a double shows. */
bool step_table_of_count(Job *job, const Distribution *count, size_t limit,
                         const StepTable **table);

/* Its context is a StepTable, and its argument a uniform. */
BlockFunction step_table_invert;

/* A distribution's quantile as a function of the normal score, which is smooth far into the tails.
 * A draw is as if its score had been moved by a millionth at most. */
typedef struct ScoreTable ScoreTable;
const ScoreTable *score_table_new(Job *job, const Distribution *distribution);

/* Its context is a ScoreTable, and its argument a standard normal. */
BlockFunction score_table_invert;

/* The standard normal distribution function. It needs no context. */
BlockFunction score_to_uniform;

#endif
