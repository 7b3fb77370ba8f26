/* Tables over a network's variables, and a walk through the cells of several at once. */
#ifndef WALD_EXACT_ELIMINATION_WALK_H
#define WALD_EXACT_ELIMINATION_WALK_H

#include "exact/network.h"

/* A weight and a utility for each cell of a scope. Where potentials combine, weights multiply and
 * utilities add. The flags are known once a schedule is planned, and the cells once it has run. */
typedef struct Potential {
    size_t count;
    const size_t *scope;
    bool weighs, pays; /* If not, every weight is 1, or every utility 0. */
    const double *weights, *utilities;
    /* If not NULL, the last variable of the scope has this state in each row of the others. */
    const uint32_t *function;
    /* The variables whose own tables have gone into it and have not been summed out. With none and
     * no evidence, its weights are all 1. */
    size_t heads;
    bool has_evidence;
    size_t horizon; /* Of a term in backward induction: no decision of a later stage affects it. */
    bool is_guard;  /* A decision's own table, which says only what is allowed. */
    bool is_taken;  /* From its pool. */
    size_t source;  /* The step of the schedule that makes it, or NO_INDEX; */
    size_t taker;   /* and in a tree of buckets, the step that takes it. */
} Potential;

typedef LIST(Potential *) Potentials;

/* A copy of `draft` that no step makes. NULL on failure. */
Potential *potential_new(Job *job, Potential draft);

/* A variable's own table or function. */
Potential *potential_of(Job *job, const Network *network, size_t variable);

Potential *potential_of_evidence(Job *job, const Factor *likelihood);
Potential *potential_of_utility(Job *job, const Factor *term);

static inline size_t potential_last(const Potential *potential) {
    return potential->scope[potential->count - 1];
}

/* Appends those of the variables that the scope lacks, other than `except`. */
bool scope_extend(Job *job, Indices *scope, const size_t *variables, size_t count, size_t except);

/* The position of a variable, or NO_INDEX. */
size_t scope_find(const size_t *scope, size_t count, size_t variable);

/* Whether a scope holds all the arguments of a function, which may be NULL. */
bool scope_settles(const Indices *scope, const Potential *function);

/* The cell of a table over `scope`, given a state for every variable of the network. */
size_t scope_cell(const Network *network, const size_t *scope, size_t count, const size_t *states);

/* Visits every combination of the states of the inputs' variables and the output's. A variable that
 * an input gives as a function is not varied but looked up, so a sum of two counts costs as many
 * steps as they have pairs. With no other variables, the output's cells come in order. */
typedef struct Walk {
    double steps;
    bool is_in_order; /* All the steps of an output cell come together. */
    size_t *at;       /* The current cell of each input, and then of the output. */

    size_t width, free_count, derived_count;
    size_t *extents, *states, *base;
    size_t *strides; /* `width` for each free variable, then for each derived one. */
    size_t *derived; /* The inputs that are functions, each after those that it needs. */
    Potential *const *inputs;
} Walk;

/* `inputs` must outlive the walk. */
bool walk_plan(Job *job, const Network *network, Potential *const *inputs, size_t count,
               const Indices *output, Walk *walk);

static inline void walk_derive(Walk *walk) {
    size_t width = walk->width;
    const size_t *strides = walk->strides + walk->free_count * width;
    for (size_t i = 0; i < width; i++)
        walk->at[i] = walk->base[i];
    for (size_t k = 0; k < walk->derived_count; k++, strides += width) {
        size_t input = walk->derived[k];
        size_t state = walk->inputs[input]->function[walk->at[input]];
        for (size_t i = 0; i < width; i++)
            walk->at[i] += state * strides[i];
    }
}

/* Use as `walk_start(w); do { ... } while (walk_next(w));`. A finished walk can start again. */
static inline void walk_start(Walk *walk) {
    if (walk->derived_count)
        walk_derive(walk);
}

static inline bool walk_next(Walk *walk) {
    size_t width = walk->width;
    for (size_t k = walk->free_count; k-- > 0;) {
        const size_t *strides = walk->strides + k * width;
        if (++walk->states[k] < walk->extents[k]) {
            for (size_t i = 0; i < width; i++)
                walk->base[i] += strides[i];
            walk_start(walk);
            return true;
        }
        walk->states[k] = 0;
        for (size_t i = 0; i < width; i++)
            walk->base[i] -= (walk->extents[k] - 1) * strides[i];
    }
    walk_start(walk);
    return false;
}

#endif
