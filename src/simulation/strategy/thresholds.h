/* A regression on one quantity, as thresholds. */
#ifndef WALD_SIMULATION_STRATEGY_THRESHOLDS_H
#define WALD_SIMULATION_STRATEGY_THRESHOLDS_H

#include "simulation/regression/regression.h"

/* A range over which one response is the greatest. */
typedef struct Lead {
    size_t response;
    wald_estimate from, to; /* Infinite at the two ends. */
} Lead;

typedef LIST(Lead) Leads;

/* `regression` was fitted to `data`, which has one input. The leads rise, and neighbours
 * differ. */
bool find_leads(Job *job, const Regression *regression, const RegressionData *data, Leads *leads);

/* The same for advantages over an option that gains 0, which is response 0; the others count from
 * 1. The curves are followed far beyond the data, where a rare draw may gain much. */
bool find_rival_leads(Job *job, const Regression *regression, const RegressionData *data,
                      Leads *leads);

#endif
