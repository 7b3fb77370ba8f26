/* The best strategy of an influence diagram, and what follows from it. Utilities are maximized. */
#ifndef WALD_EXACT_DIAGRAM_STRATEGY_H
#define WALD_EXACT_DIAGRAM_STRATEGY_H

#include "exact/elimination/buckets.h"
#include "wald/decisions.h"

typedef struct Policy {
    size_t decision;
    Indices scope; /* What it looks at: things known, or formulas of those. */
    size_t rows;
    uint32_t *choices;
    /* Through each row and state, with the terms that it affects: see read_worths. They are too
     * many to keep. NULL under limited memory. */
    const Walk *worths;
    const double *open; /* In their place: more than 0 where a state can arise and is allowed. */
    /* Once the strategy is followed: the row for each cell of what it then looks at. */
    size_t *followed_rows;
} Policy;

typedef struct Strategy {
    const Network *network;
    size_t count;
    Policy *policies;   /* In the order of the decisions. */
    Potential **tables; /* For Buckets.policies. */
    double value;
    /* If the first decision knows nothing, the value of each of its states; otherwise NULL. */
    double *options;
    bool is_proven;
    double log_evidence;
    const size_t *stages; /* The order of backward induction, if that found it, */
    double work;          /* and its steps. */
} Strategy;

/* By one of the two methods below. */
bool strategy_find(Job *job, const Network *network, Strategy *strategy);

/* These start from a strategy that has only its network, count and decisions. The first lets every
 * decision remember all that the earlier ones knew and chose. */
bool induct_backward(Job *job, Strategy *strategy);
bool search_limited_memory(Job *job, Strategy *strategy);

/* Gives each policy its place in `tables`, which then follows later changes to its choices. */
bool strategy_link(Job *job, Strategy *strategy);

/* The first that ties with `best`, which is the greatest; and the same where that is not known. */
size_t first_tying(const double *values, size_t count, double best);
size_t first_best(const double *values, size_t count);

/* The worths in the current stretch of a policy's walk, and minus infinity where a state is not
 * allowed. They last until the stretch is read again. */
const double *read_worths(Stretch *stretch);

/* Whether the choice is ahead of each other option by the same amount in two lists of worths. */
bool leads_agree(const double *first, const double *second, size_t choice, size_t states);

/* Fills in the rules and the risk profile, by the next two. `depth` is that of the tabulation.
 * Results go into `job`, and working tables into `scratch`. */
bool strategy_consequences(Job *job, Job *scratch, const Strategy *strategy, double depth,
                           wald_solution *solution);

/* From the objective collected under the strategy, with what each policy looks at wanted. */
bool strategy_rules(Job *job, Job *scratch, const Strategy *strategy, Buckets *buckets,
                    wald_solution *solution);

/* From a sum that is neutral to risk. Sets
 * `is_grouped` if there were too many outcomes to keep them apart, so that the quantiles have a
 * standard error. */
bool strategy_risk_profile(Job *job, Job *scratch, const Buckets *buckets, double depth,
                           wald_risk_profile *profile, bool *is_grouped);

/* The name that the user knows a variable by. */
const char *variable_title(const Network *network, size_t index);

/* Whether this is the state of a decision that is not made. If "none" is also an option, no other
 * may be open. */
bool is_not_made(const Network *network, size_t index, size_t state);

/* A utility in the objective's own sign. */
static inline double objective_value(const Model *model, double utility) {
    return model->minimizing ? 0 - utility : utility;
}

#endif
