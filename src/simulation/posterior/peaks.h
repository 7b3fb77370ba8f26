/* The search for all the peaks of the posterior. */
#ifndef WALD_SIMULATION_POSTERIOR_PEAKS_H
#define WALD_SIMULATION_POSTERIOR_PEAKS_H

#include "simulation/posterior/peak.h"

/* A peak whose log evidence is this much lower than another's does not count. */
#define NEGLIGIBLE 15

/* The particles that serve for a rough mean. */
enum { TRIALS = 64 };

typedef struct Peaks {
    Peak items[MOST_PEAKS];
    size_t count;
} Peaks;

/* For a target that can be climbed; it leaves room for two more. The population holds draws from
 * the prior. */
bool peaks_climb(Job *job, Population *population, Peaks *peaks);

/* Adds the one about which the population lies. */
bool peaks_add_population(Job *job, Population *population, Peaks *peaks);

/* Those that are distinct and not negligible, the highest first. */
Peaks peaks_that_count(Peaks found, size_t dimensions);

/* The population's. Those of a discrete unknown are of its values spread over a unit each. */
bool top_moments(Job *job, const Population *population, double **mean, double **covariance);

#endif
