/* The summary of a number that has finitely many values. */
#ifndef WALD_EXACT_OUTCOMES_H
#define WALD_EXACT_OUTCOMES_H

#include "base/job.h"
#include "wald/beliefs.h"

typedef LIST(wald_outcome) Outcomes;

/* The values are rising, and the probabilities sum to 1. Quantiles are as R defines them. */
wald_summary summarize_outcomes(const wald_outcome *outcomes, size_t count);

#endif
