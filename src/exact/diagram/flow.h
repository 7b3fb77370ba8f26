/* How probability flows through the steps that pay, in a collected tree of buckets. It shows which
 * cells can arise under a strategy, and gives the objective's variance without its distribution. */
#ifndef WALD_EXACT_DIAGRAM_FLOW_H
#define WALD_EXACT_DIAGRAM_FLOW_H

#include "exact/elimination/buckets.h"

typedef struct Passage {
    const Contraction *step;
    Indices carried;         /* Its inputs that are the results of other passages. */
    double *chances;         /* The probability of each of its cells. */
    double moves;            /* The steps of its walk that can arise. */
    double variance;         /* What it adds to the objective's, */
    double carried_variance; /* and what those that lead to it add. */
} Passage;

typedef struct Flow {
    Passage *passages; /* By the step's place in the schedule. */
    size_t step_count;
    Indices order; /* Each after those that it carries, and as late as can be; the root last. */
    double mean, variance, moves;
} Flow;

/* The buckets must be neutral to risk. */
bool flow_find(Job *job, const Buckets *buckets, Flow *flow);

/* One step of a walk, which adds its payoff to the sums that it carries. */
typedef struct Move {
    size_t cell;
    double chance; /* Given the cell. */
    double payoff;
    const Stretch *stretch; /* With `at`, for stretch_cell. */
    size_t at;
} Move;

typedef bool MoveVisitor(void *context, const Passage *passage, const Move *move);

/* Visits the moves whose probability is above `floor`, until the visitor is false. */
bool flow_visit(Job *job, const Passage *passage, double floor, MoveVisitor *visit, void *context);

#endif
