/* Answering a model's questions by the best method that it allows. */
#ifndef WALD_DECISION_QUERY_H
#define WALD_DECISION_QUERY_H

#include "model/model.h"
#include "wald/beliefs.h"

/* Fills in zeroed beliefs, in the job's memory: one for each of the model's questions. */
bool query_model(Job *job, const Model *model, wald_beliefs *beliefs);

#endif
