/* The distribution of a sum of terms on evenly spaced points. A lottery is then a run of
 * probabilities, and mixing two needs no comparisons. */
#ifndef WALD_EXACT_DIAGRAM_LATTICE_H
#define WALD_EXACT_DIAGRAM_LATTICE_H

#include "exact/diagram/flow.h"
#include "exact/outcomes.h"

/* Appends the rising outcomes, if the terms are all multiples of one unit, as whole payoffs are,
 * and do not span too many of it. Leaves out what is no likelier than `negligible`; or, if that
 * is not 0, it may set `lacks_tails` and leave out more, but too little to move a quantile. */
bool lattice_outcomes(Job *job, const Flow *flow, const Factors *terms, double negligible,
                      Outcomes *outcomes, bool *lacks_tails);

/* Estimates the utility's quantiles at these levels, by rounding sums to a fraction of its standard
 * deviation. False, with no error, where that is too coarse, as it is if rare outcomes are huge. */
bool lattice_quantiles(Job *job, const Flow *flow, const double *levels, wald_estimate *quantiles);

#endif
