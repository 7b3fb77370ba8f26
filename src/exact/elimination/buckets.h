/* Bucket elimination: sums over a network in which every decision has a policy. The steps form a
 * tree, so a second pass back down it gives any number of marginals. */
#ifndef WALD_EXACT_ELIMINATION_BUCKETS_H
#define WALD_EXACT_ELIMINATION_BUCKETS_H

#include "exact/elimination/schedule.h"

typedef struct Buckets {
    /* To be set by the caller. */
    const Network *network;
    /* For each variable, what stands in for its own table. NULL here or there means that table,
     * and for a decision an even chance of each option that is allowed. */
    Potential *const *policies;
    const Factors *terms; /* May be NULL. */
    double risk_tolerance;
    /* Scopes whose marginals will be asked for. A potential that neither weighs nor pays. */
    Potentials wanted;
    Indices kept; /* The variables that are left in the root. */
    /* If not NULL, an order to keep to, as pool_new takes it, unless that is over `most_work`. */
    const size_t *stages;
    double most_work;

    Schedule schedule;
    Contraction *root;
    Potential **rest; /* For each step, what all those outside its subtree come to, once known. */
} Buckets;

bool buckets_want(Job *job, Buckets *buckets, const size_t *scope, size_t count);

/* Plans the sum over all that the terms, the evidence and the wanted or kept variables depend on.
 */
bool buckets_plan(Job *job, Buckets *buckets);

/* Plans and runs it. Fails with WALD_IMPOSSIBLE if it comes to nothing. */
bool buckets_collect(Job *job, Buckets *buckets);

/* The rest need a collected tree with nothing kept. */

double buckets_log_evidence(const Buckets *buckets);

/* The probabilities of a wanted scope, and if there are terms their average in each cell. */
const Contraction *buckets_marginal(Job *job, Buckets *buckets, size_t wanted);

/* A state for each variable: an outcome that can happen in which the terms' total is at least their
 * mean. Variables that were not needed are in their first state. */
size_t *buckets_witness(Job *job, const Buckets *buckets);

#endif
