/* The potentials that are left during an elimination, and the choice of the variable to go next.
 *
 * The choice is greedy, by the size of the tables that are really there. A triangulation of the
 * moral graph (ordering.h) would not do: it cannot see that a function costs nothing to vary, nor
 * that a table which sums to 1 has been dropped. */
#ifndef WALD_EXACT_ELIMINATION_POOL_H
#define WALD_EXACT_ELIMINATION_POOL_H

#include "exact/elimination/schedule.h"

typedef struct Pool Pool;

/* The stage of a variable that is not eliminated. */
#define KEPT_STAGE 0

/* The second keeps every table within about the size of the joint table of what its formulas are
 * computed from, which the first can pass where many formulas share their parents. The third sums
 * out nothing that a formula still depends on, which would turn its function into a table. */
typedef enum Heuristic { CHEAPEST_FIRST, FORMULAS_FIRST, OPERANDS_LAST } Heuristic;

/* Variables of a higher stage go first. `stages` has one for each variable, and is not copied. */
Pool *pool_new(Job *job, const Network *network, const size_t *stages, Heuristic heuristic);

/* Passes on the failure that a NULL potential stands for. */
bool pool_add(Job *job, Pool *pool, Potential *potential);

/* Sets `variable` to the next one, or NO_INDEX, and `bucket` to the potentials that have it, which
 * leave the pool. Those with the fewest variables come first. */
bool pool_take(Job *job, Pool *pool, size_t *variable, Potentials *bucket);

/* Moves all that are left to the end of `rest`. */
bool pool_drain(Job *job, Pool *pool, Potentials *rest);

/* Plans an elimination into `schedule`, from the start. */
typedef bool Planner(Job *job, void *context, Heuristic heuristic);

/* Plans by the first heuristic or, if that is much work, by the one that is least. */
bool plan_least_work(Job *job, Planner *plan, void *context, const Schedule *schedule);

#endif
