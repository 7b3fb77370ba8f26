/* Formulas that share their parents can have more combinations than those parents do. A table over
 * them is then smaller over the parents. */
#ifndef WALD_EXACT_ELIMINATION_LOOK_THROUGH_H
#define WALD_EXACT_ELIMINATION_LOOK_THROUGH_H

#include "exact/elimination/walk.h"

/* A table with no more cells than this is not worth making smaller. */
enum { SMALL_TABLE = 64 };

/* Sorts the scope, and replaces formulas in it by their parents as far as makes it smallest.
 * Appends copies of their functions to `inputs`, for a walk to look them up by. `functions` has
 * each variable's; one that is NULL or taken is not looked through. */
bool look_through(Job *job, const Network *network, Potential *const *functions, Indices *scope,
                  Potentials *inputs);

/* The same for each decision whose policy looks at nothing outside the scope. Other policies stay
 * closed: many situations tend to share one choice, which sums them up. */
bool look_up_choices(Job *job, Potential *const *policies, Indices *scope, Potentials *inputs);

#endif
