/* A pilot population chooses the levels and tunes the moves. The islands then follow its plan
 * without adapting, so they are independent, and their estimates of the evidence unbiased. */
#ifndef WALD_SIMULATION_POSTERIOR_PILOT_H
#define WALD_SIMULATION_POSTERIOR_PILOT_H

#include "simulation/posterior/population.h"

typedef struct Plan {
    LIST(Step) steps; /* The last is at the posterior. */
    Fit starts[2];    /* If there are any, the islands start from these and do not temper. */
    size_t start_count;
    wald_estimate peak_log_evidence; /* What the peaks that were climbed hold, or minus infinity. */
} Plan;

/* Draws from a fit are as good as independent if weighting them keeps this share. */
#define SHARE_AMPLE 0.8

/* `effort` is 1, or more for a pilot that many times as large. */
bool pilot_plan(Job *job, const Target *target, uint64_t seed, size_t effort, Plan *plan);

/* What one sweep costs, in the units of Score.costs. */
double sweep_cost(const Target *target, const Step *step);

#endif
