/* Posteriors for each arm's mean, and what follows from them. */
#ifndef WALD_ADAPTIVE_COMPARISON_H
#define WALD_ADAPTIVE_COMPARISON_H

#include "probability/family.h"
#include "wald/comparison.h"

/* The job's result. The data must be valid; the names are copied. */
wald_comparison *compare_arms(Job *job, const wald_arm_data *arms, size_t count,
                              const wald_reward_model *model);

/* The posterior of an arm's mean, or NULL if there is too little to go on. */
const Distribution *comparison_belief(const wald_comparison *comparison, size_t arm);

#endif
