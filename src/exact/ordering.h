/* Orders in which to eliminate variables, so that the tables on the way stay small. */
#ifndef WALD_EXACT_ORDERING_H
#define WALD_EXACT_ORDERING_H

#include "base/job.h"

/* The variables of one table. */
typedef struct Scope {
    size_t count;
    const size_t *variables;
} Scope;

typedef struct OrderingProblem {
    size_t variable_count;
    const size_t *state_counts; /* Of each variable. One with a single state links nothing. */
    size_t scope_count;
    const Scope *scopes;
    /* About how many times each entry will be visited, which says how long a search is worth it.
     * 0 means 1. */
    double uses;
} OrderingProblem;

typedef struct Ordering {
    size_t *order; /* Every variable, the first to be eliminated first. */
    /* Entries of all the maximal cliques and of the largest. Both are infinite if some clique has
     * more than WIDEST_CLIQUE variables, and the order is then of no use. */
    double table_size, largest_clique;
} Ordering;

enum { WIDEST_CLIQUE = 256 };

/* The best of several greedy eliminations. It depends on the problem alone. */
bool ordering_find(Job *job, const OrderingProblem *problem, Ordering *found);

#endif
