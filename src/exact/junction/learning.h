/* A network's tables from cases, by counting and, where states are unknown, by EM. */
#ifndef WALD_EXACT_JUNCTION_LEARNING_H
#define WALD_EXACT_JUNCTION_LEARNING_H

#include "exact/junction/cases.h"

/* A case, and how often it occurs. */
typedef struct Pattern {
    const uint32_t *states; /* For each variable; STATE_UNKNOWN where it is not known. */
    double repeats;
} Pattern;

typedef struct Learning {
    const Network *network; /* Its functions are kept, and its tables ignored. */
    size_t pattern_count;
    const Pattern *patterns;
    double prior_count;

    /* The results. Cells are numbered through all tables, as network_first_cells does. */
    const size_t *first_cell;
    double *cells, *counts;
    double log_likelihood;
    size_t iterations;
    size_t impossible; /* On WALD_IMPOSSIBLE, a pattern that the functions rule out. */
} Learning;

bool learn_tables(Job *job, Learning *learning);

#endif
