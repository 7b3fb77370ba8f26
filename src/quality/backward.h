/* The one backward induction: after n observations with a given sum, is it cheaper to stop on the
 * low side, to stop on the high side, or to go on? With a monotone likelihood ratio the sums that
 * go on form one band, so only that band and its edges are ever worked out. */
#ifndef WALD_QUALITY_BACKWARD_H
#define WALD_QUALITY_BACKWARD_H

#include "quality/forward.h"
#include "quality/sums.h"

typedef struct StopCosts {
    double low, high;
} StopCosts;

/* The cost of going on at neighbouring sums, of which those strictly inside `limits` do go on. */
typedef struct CostRow {
    int64_t first;
    size_t count;
    double *costs;
    int64_t low, high;
} CostRow;

typedef struct Backward Backward;

struct Backward {
    Job *job;
    void *context;
    /* An observation adds from `least_step` to `greatest_step` to the sum. */
    int64_t least_step, greatest_step;
    int64_t drift;    /* About how far the limits move in a step. */
    bool is_density;  /* Limits are wanted between the lattice's sums, where the costs cross. */
    bool is_positive; /* Sums are never below 0, */
    bool is_binary;   /* nor above n. */
    StopCosts (*stop)(void *context, size_t n, int64_t sum);
    /* Fills the row with the cost of one more observation and all that follows. `later` holds the
     * least costs at n + 1, from the sum row->first + least_step. Both have LANES spare. */
    void (*go_on)(void *context, size_t n, CostRow *row, const double *later);
    void (*visit)(void *context, size_t n, const CostRow *row); /* Each finished row; optional. */

    double work, budget; /* In products of two costs. */
    LIST(double) buffers[2];
};

/* Works back from `horizon`, where all must stop, to n = 0. `limits`, if not NULL, gets those of
 * each n; a limit that no sum can reach lies outside the possible sums. `cut` is near the sum at
 * which the two stopping costs are equal at the horizon. Gives the least cost at the start, or NaN
 * on failure. */
double backward_run(Backward *backward, size_t horizon, int64_t cut, Limits *limits);

/* The n, at least 1, at which the last path from a sum of 0 stops. */
size_t backward_last_stage(wald_observation family, const Limits *limits, size_t horizon);

#endif
