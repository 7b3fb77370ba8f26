/* Answers by simulation. Results are in the job's memory, and the settings are the job's. */
#ifndef WALD_SIMULATION_SIMULATION_H
#define WALD_SIMULATION_SIMULATION_H

#include "model/model.h"
#include "wald/decisions.h"
#include "wald/simulate.h"

/* Fills in `beliefs`, one for each of Model.questions, in place of any there. Notes that it already
 * holds are kept. Decisions follow the best strategy. */
bool simulate_query(Job *job, const Model *model, wald_beliefs *beliefs);

/* Fills in `solution`, keeping its notes. Model.questions are what is reported for each option. */
bool simulate_solve(Job *job, const Model *model, wald_solution *solution);

/* Hands the draws of Model.questions to `receive`, as wald_simulate does. */
bool simulate_draws(Job *job, const Model *model, wald_draws_receiver *receive, void *context);

#endif
