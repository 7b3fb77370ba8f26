/* Solving a model by the best method that it allows. */
#ifndef WALD_DECISION_SOLVE_H
#define WALD_DECISION_SOLVE_H

#include "model/model.h"
#include "wald/decisions.h"

/* Fills in a zeroed solution, in the job's memory. The model's questions are what to report. */
bool solve_model(Job *job, const Model *model, wald_solution *solution);

/* The same, but an exact solution leaves out the rules and the risk profile. */
bool solve_options(Job *job, const Model *model, wald_solution *solution);

/* As solve_model, but the rules and the risk profile are left empty. */
bool solve_briefly(Job *job, const Model *model, wald_solution *solution);

/* Refuses a model that has no objective, or has evidence on what a decision affects. */
bool solve_check(Job *job, const Model *model);

#endif
