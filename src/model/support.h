/* Observed values that their law can never give, whatever its parameters turn out to be. */
#ifndef WALD_MODEL_SUPPORT_H
#define WALD_MODEL_SUPPORT_H

#include "model/model.h"

/* Why not, to follow the value in a message: "but it is never below 0". NULL if it can. */
const char *law_misfit(Job *job, const Model *model, ExprId id, size_t row, double value);

/* Appends the plate, or refuses the first such row. */
bool model_add_plate(Job *job, Model *model, Plate plate);

#endif
