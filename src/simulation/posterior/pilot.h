/* A pilot population chooses the levels and tunes the moves. The islands then follow its plan
 * without adapting, so they are independent, and their estimates of the evidence unbiased. */
#ifndef WALD_SIMULATION_POSTERIOR_PILOT_H
#define WALD_SIMULATION_POSTERIOR_PILOT_H

#include "simulation/posterior/scout.h"

typedef struct Plan {
    Scouting scouting;
    bool may_weigh;      /* Its fits serve, and include one to where tempering led. */
    double log_evidence; /* By the pilot's own tempering. */
    LIST(Step) steps;    /* The last is at the posterior. There are none if weighting will serve. */
    Step resting;        /* The moves at the posterior, if any. */
    size_t renewals;     /* If not 0, they alternate this often with population_renew. */
    bool weighs;         /* The islands draw from the fits, and do not temper. */
} Plan;

/* `effort` is 1, or more for a pilot that many times as large. */
bool pilot_plan(Job *job, const Target *target, uint64_t seed, size_t effort, bool must_temper,
                Plan *plan);

/* What one sweep costs, in the units of Score.costs. */
double sweep_cost(const Target *target, const Step *step);

#endif
