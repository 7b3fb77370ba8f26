/* Which arm has the highest mean, given independent beliefs about each. */
#ifndef WALD_ADAPTIVE_BEST_ARM_H
#define WALD_ADAPTIVE_BEST_ARM_H

#include "probability/family.h"

/* Fills in the probability that each arm is best and, unless `losses` is NULL, E[max] - E[arm].
 * Both are good to about 1e-10, the losses in units of the widest belief. It takes some five
 * microseconds an arm, and leaves nothing in the job's memory.
 *
 * The beliefs are not truncated, and are either all beta or all normal or Student with at least one
 * degree of freedom. A scale may be 0. The losses are NaN if a belief has no mean. */
bool best_arm(Job *job, const Distribution *beliefs, size_t count, double *probabilities,
              double *losses);

#endif
