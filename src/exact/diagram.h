/* The exact solution of an influence diagram: a discrete model that has an objective.
 * These fail with WALD_UNSUPPORTED or WALD_TOO_LARGE where only simulation can answer. */
#ifndef WALD_EXACT_DIAGRAM_H
#define WALD_EXACT_DIAGRAM_H

#include "model/model.h"
#include "wald/decisions.h"
#include "wald/tree.h"

/* Fills in a zeroed solution, in the job's memory. The model's questions are what to report. */
bool diagram_solve(Job *job, const Model *model, wald_solution *solution);

/* The same without the strategy's rules and the risk profile. */
bool diagram_options(Job *job, const Model *model, wald_solution *solution);

/* The same for what is left after each state of the first decision, which knows nothing, at once.
 * `each` has room for them. It is quicker than a solution for each only while tables are small, and
 * fails with WALD_TOO_LARGE if they are not. */
bool diagram_options_after(Job *job, const Model *model, wald_solution *each);

/* Only the value of the best strategy. Keeps no memory. */
bool diagram_value(Job *job, const Model *model, double *value);

/* Fills in a zeroed tree. Every decision remembers. */
bool diagram_tree(Job *job, const Model *model, wald_tree *tree);

#endif
