/* The discrete form of a model: variables with finitely many values, and tables over them.
 * In every table the last variable of the scope runs fastest. */
#ifndef WALD_EXACT_NETWORK_H
#define WALD_EXACT_NETWORK_H

#include "model/model.h"

/* A number for each combination of the states of distinct variables. The scope may be empty. */
typedef struct Factor {
    size_t count;
    const size_t *scope;
    size_t size;
    const double *cells;
} Factor;

typedef LIST(Factor) Factors;

typedef struct Variable {
    const char *name;
    size_t quantity; /* NO_INDEX for a part of a formula, such as a partial sum. */
    /* Its quantity's states, in order, if that has any; otherwise rising. A last NaN stands for an
     * invalid outcome, which a wanted quantity has been shown not to reach. */
    size_t count;
    const double *values;
    bool is_cut;     /* Values of negligible probability are left out, here or in an ancestor. */
    size_t observed; /* The state that was seen, or NO_INDEX. It is among the likelihoods too. */

    size_t parent_count;
    const size_t *parents;
    size_t rows; /* The combinations of its parents' states. */
    /* One of these is NULL. `table` has rows * count probabilities, and each row sums to 1; that of
     * a network file is shared, not copied. `function` has the one state that each row leads to. */
    const double *table;
    const uint32_t *function;

    /* A decision's parents are what its guards name, and its table is 1 where a state is allowed
     * and 0 elsewhere. `known` is its own list, without what is observed or constant. */
    bool is_decision;
    size_t known_count;
    const size_t *known;
} Variable;

typedef struct Network {
    const Model *model;
    LIST(Variable) variables;  /* Each after its parents. */
    const size_t *variable_of; /* For each quantity, or NO_INDEX. A wanted one has one. */
    /* The evidence: the probability of all that was seen is exp(log_scale) times the mean of the
     * product of these. No cell is above 1. A scope of several variables arises from a condition,
     * a plate, or an observed quantity that has no states. */
    Factors likelihoods;
    double log_scale;
    bool has_floor;  /* A likelihood was too small to hold, and was raised: network_check_floor. */
    Factors utility; /* Terms that add up to the objective, negated if it is minimized. */
    Factors *totals; /* Likewise for each of Tabulation.totals. */
    double terms_size; /* No sum of those terms is larger than this. */
    bool is_cut;       /* Some variable is. */
} Network;

/* How far an unbounded count is followed: to a probability of exp(-depth) times its median's. */
#define USUAL_DEPTH 46.0

typedef struct Tabulation {
    size_t wanted_count;
    const size_t *wanted; /* Quantities that must become variables. */
    bool with_objective;  /* Also the objective and every decision. */
    size_t total_count;
    const size_t *totals; /* Quantities of which only the mean is wanted. */
    double depth;         /* 0 means USUAL_DEPTH. */
} Tabulation;

/* Takes in only what the request and the evidence depend on. Fails with WALD_UNSUPPORTED if some of
 * that is continuous or correlated, with WALD_TOO_LARGE before making a table that would not fit,
 * and as model_blame does if something asked for is invalid in an outcome that can happen. */
Network *tabulate(Job *job, const Model *model, const Tabulation *request);

/* Fails with WALD_IMPOSSIBLE. */
bool network_refuse_evidence(Job *job);

/* Fails with WALD_UNSUPPORTED if the evidence is so unlikely that raised likelihoods could matter.
 */
bool network_check_floor(Job *job, const Network *network, double log_evidence);

static inline const Variable *network_variable(const Network *network, size_t index) {
    return &network->variables.items[index];
}

/* The number of combinations of these variables' states; a double, so that it cannot overflow. */
static inline double network_size(const Network *network, const size_t *scope, size_t count) {
    double size = 1;
    for (size_t i = 0; i < count; i++)
        size *= (double)network_variable(network, scope[i])->count;
    return size;
}

#endif
