/* What the farthest draws show about which moments exist. */
#ifndef WALD_SIMULATION_SUMMARY_TAIL_H
#define WALD_SIMULATION_SUMMARY_TAIL_H

#include "base/job.h"

/* The `scale` for TallyKernels.tail that takes in enough of `draws` draws, from sorted pilot ones.
 */
double tail_scale(const double *sorted, size_t count, double centre, uint64_t draws);

/* Whether the counts of TallyKernels.tail, from `total` draws, fall off no faster than
 * x^-order, so that the moment of that order does not exist. */
bool tail_denies_moment(const double *counts, double total, double order);

#endif
