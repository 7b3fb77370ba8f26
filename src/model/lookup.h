/* A network's tables, written out as nested cases, become tables again. */
#ifndef WALD_MODEL_LOOKUP_H
#define WALD_MODEL_LOOKUP_H

#include <float.h>
#include <math.h>

#include "model/evaluate.h"

/* But for rounding. Such a row is not rescaled, so that a file converts bit for bit. */
static inline bool sums_to_one(double sum, size_t terms) {
    return fabs(sum - 1) <= DBL_EPSILON * (double)terms;
}

/* If a chance quantity's law lists probabilities of labels for many combinations of other labels,
 * makes it an OP_TABLE, which every engine reads at once. `outcome` is scratch, kept between calls.
 */
bool model_make_lookup(Job *job, Model *model, size_t quantity, Values *outcome);

#endif
