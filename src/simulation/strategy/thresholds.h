/* A regression on one quantity, as the ranges over which each response is the greatest. */
#ifndef WALD_SIMULATION_STRATEGY_THRESHOLDS_H
#define WALD_SIMULATION_STRATEGY_THRESHOLDS_H

#include "simulation/regression/regression.h"

typedef struct Stretch {
    size_t response;
    wald_estimate from, to; /* Infinite at the two ends. */
} Stretch;

typedef LIST(Stretch) Stretches;

/* `regression` was fitted to `data`, which has one input. The stretches rise, and neighbours
 * differ. */
bool find_stretches(Job *job, const Regression *regression, const RegressionData *data,
                    Stretches *stretches);

#endif
