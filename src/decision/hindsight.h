/* Queries with evidence on what decisions affect. No strategy can be chosen in its light, so the
 * best one is found without it, and the evidence then conditions what follows from that. */
#ifndef WALD_DECISION_HINDSIGHT_H
#define WALD_DECISION_HINDSIGHT_H

#include "model/model.h"
#include "wald/beliefs.h"

/* Where the model has such evidence and its decisions know nothing, a copy in which they are fixed
 * at their best. Otherwise the model itself. */
const Model *settle_blind_decisions(Job *job, const Model *model);

/* For any decisions, but only in a discrete model. */
bool query_in_hindsight(Job *job, const Model *model, wald_beliefs *beliefs);

#endif
