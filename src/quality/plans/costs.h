/* The expected cost of plans for one lot, each with its best acceptance and rejection numbers. */
#ifndef WALD_QUALITY_PLANS_COSTS_H
#define WALD_QUALITY_PLANS_COSTS_H

#include "quality/backward.h"
#include "quality/plans/design.h"
#include "quality/plans/prior.h"

/* The items sampled by the end of each stage. */
typedef struct Schedule {
    size_t count;
    size_t ends[MOST_STAGES];
    double cost;
} Schedule;

/* A plan of one stage. */
typedef struct SinglePlan {
    double cost;
    int64_t accept;
    double at_accept, above_accept; /* The chances of those counts. */
} SinglePlan;

typedef struct Costing {
    Job *job;
    size_t lot, stages;
    wald_lot_costs costs;
    FractionPrior prior;
    LIST(SinglePlan) singles; /* By size, from 0, while a first stage so large could pay. */
    Backward backward;
    Schedule best;
} Costing;

/* Of accepting (low) and of rejecting (high) after n items, without the cost of those. */
StopCosts verdict_costs(Costing *costing, size_t n, double fraction);

/* Fills in `singles`, and makes `best` the best of those and of not sampling. */
bool cost_single_plans(Costing *costing);

/* Chooses the first end of a schedule for the later ones, sets its cost, and keeps it if it is the
 * best. If `bound` is not NULL it gets the least cost with `rebate` off the second stage. */
bool cost_schedule(Costing *costing, Schedule *schedule, double rebate, double *bound);

/* The limits for each n up to the last end or, with no schedule, for a stop after any item of the
 * lot. Gives the cost, or NaN on failure. */
double cost_rule(Costing *costing, const Schedule *schedule, Limits *limits);

/* Rows and cells so far. */
static inline double costing_work(const Costing *costing) {
    return costing->backward.work + costing->prior.work;
}

#endif
