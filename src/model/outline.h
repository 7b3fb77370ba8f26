/* A model as it is drawn: its named quantities and the arcs between them. */
#ifndef WALD_MODEL_OUTLINE_H
#define WALD_MODEL_OUTLINE_H

#include "model/model.h"
#include "wald/check.h"

/* The names are copied into the job's memory. */
bool model_outline(Job *job, const Model *model, wald_diagram *diagram);

#endif
