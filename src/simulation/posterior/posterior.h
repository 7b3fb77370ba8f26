/* Draws from a model's posterior, by tempered sequential Monte Carlo: see docs/posteriors.md. */
#ifndef WALD_SIMULATION_POSTERIOR_POSTERIOR_H
#define WALD_SIMULATION_POSTERIOR_POSTERIOR_H

#include "simulation/stream.h"

/* At least `draws` particles; but if the job's settings name no number, then fewer where the data
 * are so many that they would be slow. Quantities that were observed by value are left out. Refuses
 * a run that collapses. */
const Particles *posterior_sample(Job *job, const Model *model, uint64_t seed, uint64_t draws);

#endif
