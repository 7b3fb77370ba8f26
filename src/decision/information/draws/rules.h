/* The rules for choosing that one stream of draws will value: one for each of some inquiries. */
#ifndef WALD_DECISION_INFORMATION_DRAWS_RULES_H
#define WALD_DECISION_INFORMATION_DRAWS_RULES_H

#include "decision/information/draws/edges.h"
#include "simulation/regression/regression.h"
#include "simulation/strategy/thresholds.h"

enum { RULES_A_STREAM = 256 };

typedef struct Rule {
    Inquiry *inquiry;
    size_t column;                /* Where its known quantities start, after the plans. */
    Inner *nested;                /* Gives one more input for each rival. */
    const Regression *regression; /* NULL where nothing is left uncertain. */
    Leads leads;                  /* If there are any, they stand for the regression. */
    size_t checked_rows;          /* On which nested simulation is to check the regression. */
    const Edges *edges;           /* Or NULL. */
} Rule;

/* One thread's blocks. */
typedef struct Workspace {
    double **advantages, **predictions, **means, **choices;
    const double **inputs;
    double *gains, *weights, *now;
} Workspace;

typedef struct Valuation {
    const Rivalry *rivalry;
    size_t rivals, rule_count;
    Rule rules[RULES_A_STREAM];
    Indices quantities;
    Workspace *spaces;
    Stream *stream;
    /* A range's tally has two sums for each rule, on the grid and between its points, and then how
     * often each plan is best. */
    size_t tally_size, first_range;
    double *tallies;
    bool counts_wins;
} Valuation;

static inline bool needs_regression(const Valuation *work, const Rule *rule) {
    return !rule->inquiry->is_perfect || work->rivalry->appraisal->has_excluded;
}

/* Fits them on draws of their own, as closely as `valued` draws could tell. */
bool rules_fit(Job *job, Valuation *work, uint64_t valued);

#endif
