/* The objective as something to make large on average, whichever way it points and whatever the
 * risk tolerance. Exponential utility is taken relative to an anchor, to keep it within range. */
#ifndef WALD_SIMULATION_STRATEGY_UTILITY_H
#define WALD_SIMULATION_STRATEGY_UTILITY_H

#include <math.h>

#include "program/program.h"

static inline double utility_of(const Model *model, double objective, double anchor) {
    double sign = objective_sign(model), tolerance = model->risk_tolerance;
    return tolerance ? -exp(sign * (anchor - objective) / tolerance) : sign * objective;
}

Node utility_node(Compiler *compiler, const Model *model, Node objective, double anchor);

/* The worst of some values of the objective. As an anchor it rules out overflow. */
double worst_outcome(const Model *model, const double *objectives, size_t count);

/* The sure amount that is as good as this mean utility. */
wald_estimate certain_equivalent(const Model *model, wald_estimate utility, double anchor);

#endif
