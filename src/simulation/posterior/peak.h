/* Climbing to a peak of the posterior, over the unknowns at the top, with the local ones integrated
 * out. */
#ifndef WALD_SIMULATION_POSTERIOR_PEAK_H
#define WALD_SIMULATION_POSTERIOR_PEAK_H

#include "simulation/posterior/population.h"

typedef struct Peak {
    const double *place; /* NULL if none was reached. */
    double *covariance;  /* Laplace's approximation, by rows. */
    double log_evidence; /* Likewise; minus infinity if none was reached. */
    bool is_relabelled;  /* Its other orders have been sought; see peaks.c. */
} Peak;

/* If `follows_data`, the prior hardly counts at first, so a peak in its far tail can be reached.
 * The population lends its machines, and its particles stay as they are. */
bool peak_climb(Job *job, Population *population, const double *start, bool follows_data,
                Peak *peak);

#endif
