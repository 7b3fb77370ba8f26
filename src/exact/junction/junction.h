/* Exact inference on a discrete network without decisions.
 *
 * The network's tables are multiplied in pairs along a binary junction tree, and each variable is
 * summed out where its last two tables meet. That pass gives the probability of the evidence. A
 * pass back down gives the derivative of its logarithm with respect to every message, and a message
 * times that derivative is a posterior. Only messages are stored, never a whole clique.
 *
 * A Junction never changes, so threads can share it; each needs its own Propagation. */
#ifndef WALD_EXACT_JUNCTION_JUNCTION_H
#define WALD_EXACT_JUNCTION_JUNCTION_H

#include "exact/network.h"
#include "kernels/dispatch.h"

/* The posterior of each of these variables, given the network's evidence. It fails with
 * WALD_IMPOSSIBLE, or with WALD_TOO_LARGE before it allocates any message. */
bool junction_marginals(Job *job, const Network *network, const size_t *variables, size_t count,
                        double **marginals, double *log_evidence);

/* The most probable state of every variable, and its probability jointly with the evidence. */
bool junction_most_probable(Job *job, const Network *network, size_t *states,
                            double *log_probability);

/* The entries of all maximal cliques, zeros included and evidence ignored, under the best order
 * that a search of up to about a second finds. Infinite where it finds none that could be used. */
bool junction_table_size(Job *job, const Network *network, double *table_size);

typedef struct JunctionRequest {
    /* A flag for each variable, or NULL for all. The rest are left out unless they are ancestors of
     * these or of the network's evidence. */
    const bool *wanted, *observable;
    double cases;     /* About how many will be propagated. */
    bool in_lanes;    /* LANES cases at a time, unless that takes too much memory. */
    bool is_learning; /* The tables will change, so their zeros say nothing. */
} JunctionRequest;

typedef struct Junction {
    size_t lanes;             /* The cases in one propagation: 1 or LANES. */
    size_t variable_count;    /* The states of all variables are numbered in one series of slots: */
    const size_t *first_slot; /* each variable's first, and then their number. */
    double cycles;            /* About how long one propagation takes. */
    size_t propagation_bytes;
    const struct Plan *plan;
} Junction;

const Junction *junction_compile(Job *job, const Network *network, const JunctionRequest *request);

/* For learning, the cells of all tables are numbered in one series too: this gives each variable's
 * first, and then their number. */
const size_t *network_first_cells(Job *job, const Network *network);

typedef struct Propagation {
    const Junction *junction;
    InstructionSet isa;
    /* If not NULL, it hears of progress. Once it has been cancelled, the results mean nothing. */
    Job *watcher;

    /* The results. The posterior of a wanted variable's state is at [slot * lanes + lane]. Where a
     * case is impossible its log_evidence is minus infinity, and its posteriors are 0. */
    double *posteriors;
    double log_evidence[LANES];

    /* If learning, the caller sets these: the cells to use, and how often each lane's case occurs.
     * Each propagation adds its expected counts to `counts`. */
    const double *cells;
    double repeats[LANES];
    double *counts;

    double *findings;    /* Laid out as the posteriors are. */
    uint8_t *lanes_seen; /* For each variable, a bit for each lane that has a finding on it. */
    double *messages, *slopes, *scratch;
    uint32_t *terms;

    bool *is_stale;        /* For each step: a finding at or below it has changed. */
    double *used_findings; /* What the messages were made from, if `has_messages`. */
    bool has_messages, has_all_posteriors;
    size_t asked; /* The variable whose posterior is ready, or NO_INDEX. */
} Propagation;

/* All the memory that propagating will need. It starts with no findings. */
Propagation *propagation_new(Job *job, const Junction *junction);

/* One for each of the job's threads, whose number is first lowered to `most` and to what fits. */
Propagation **propagations_new(Job *job, const Junction *junction, size_t most);

/* A finding on an observable variable replaces any earlier one in that lane. A likelihood has a
 * finite weight of 0 or more for each of the first `count` states; NULL takes the finding back. */
void propagation_observe(Propagation *run, size_t lane, size_t variable, size_t state);
void propagation_weigh(Propagation *run, size_t lane, size_t variable, const double *likelihood,
                       size_t count);
void propagation_clear(Propagation *run);

void propagate(Propagation *run);

/* The two halves of `propagate`, for one case that is asked many times. The first gives the log
 * evidence, and remakes only the messages that changed findings reach. The second gives one
 * variable's posterior, along the one path to it; asked again, it gives them all. */
void propagate_changes(Propagation *run);
void propagate_to(Propagation *run, size_t variable);

/* Makes each posterior 1 at the state of the most probable explanation, and log_evidence that
 * explanation's joint probability with the evidence. */
void propagate_most_probable(Propagation *run);

#endif
