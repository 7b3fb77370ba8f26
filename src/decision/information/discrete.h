/* The value of information by solving a model with and without it. */
#ifndef WALD_DECISION_INFORMATION_DISCRETE_H
#define WALD_DECISION_INFORMATION_DISCRETE_H

#include "model/model.h"

/* For a discrete model whose best strategy is worth `value`. Fails as diagram_value does. */
bool gain_exactly(Job *job, const Model *model, double value, const Indices *known, double *gain);

/* The gain, or 0 if it is only rounding beside the value. */
double gain_beyond_rounding(double gain, double value);

#endif
