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

/* The same for advantages over an option that gains 0, which is response 0; the others count from
 * 1. The curves are followed far beyond the data, where a rare draw may gain much. */
bool find_rival_stretches(Job *job, const Regression *regression, const RegressionData *data,
                          Stretches *stretches);

#endif
