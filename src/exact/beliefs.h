/* Exact answers to the questions of a discrete model. */
#ifndef WALD_EXACT_BELIEFS_H
#define WALD_EXACT_BELIEFS_H

#include "model/model.h"
#include "wald/beliefs.h"

/* Fills in beliefs[i] for each question that is not yet answered. Decisions follow the best
 * strategy. Fails with WALD_UNSUPPORTED or WALD_TOO_LARGE where only simulation can answer. */
bool exact_beliefs(Job *job, const Model *model, const bool *answered, wald_belief *beliefs,
                   double *log_evidence);

#endif
