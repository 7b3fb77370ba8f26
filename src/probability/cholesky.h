/* Cholesky's method, for columns that may depend on each other: a correlation of 1, shares that sum
 * to 1, or a combination of levels that never occurs. GSL's refuses those. */
#ifndef WALD_PROBABILITY_CHOLESKY_H
#define WALD_PROBABILITY_CHOLESKY_H

#include "base/job.h"

/* Turns the lower triangle of a square matrix of products or correlations into its factor. A column
 * that the earlier ones already span gets 0 on the diagonal. Gives the first row that no real
 * columns could have, or NO_INDEX. */
size_t factor_products(double *matrix, size_t size);

/* Solves the normal equations in place, with a weight of 0 for each such column. */
void solve_factored(const double *factor, size_t size, double *vector);

#endif
