/* Local unknowns that each share terms only with the few before and after them, as the states of a
 * time series do. Given the top, their precision matrix is a band, so the normal distribution at
 * their joint mode costs time in proportion to their number. It is exact for a linear model with
 * normal rows, and otherwise importance sampling corrects it. */
#ifndef WALD_SIMULATION_POSTERIOR_BANDED_H
#define WALD_SIMULATION_POSTERIOR_BANDED_H

#include "simulation/posterior/population.h"

Site *sites_new(Job *job, const Target *target);

/* Points `inputs` at their mode, or at a draw around it, and adds minus the log density of that
 * normal distribution there to `correction`. */
void banded_place(Population *population, bool draws, double *correction);

/* Where the standard scores come from that place the locals in that distribution. */
typedef enum Noise {
    NOISE_NONE,
    NOISE_FRESH,
    NOISE_OWN, /* From where the particles are, so that they stay there. */
    NOISE_KEPT /* Those of the latest NOISE_OWN. */
} Noise;

/* As banded_place, for the block that starts with this particle. The search takes a set number of
 * steps and leaves Population.modes alone. So the distribution depends on the particle's own top
 * and on no other particle, as Metropolis-Hastings needs. */
void banded_propose(Population *population, size_t first, Noise noise, double *correction);

#endif
