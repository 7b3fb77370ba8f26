/* The inner loops of exact decisions: combining the cells of tables, and mixing what they give. */
#ifndef WALD_KERNELS_MIXTURE_H
#define WALD_KERNELS_MIXTURE_H

#include "kernels/block.h"

/* A sum this small beside the size of its terms is rounding, as in a fair gamble, and counts as 0.
 */
#define CANCELLATION 1e-15

/* The values from[cells[k]]. Like every array of a strand's length, `cells` is padded to whole
 * lanes with 0. */
typedef struct Strand {
    const double *from;
    const size_t *cells;
    bool is_constant, is_consecutive; /* Each cell is 0, or is k. */
} Strand;

/* Of the utilities that have weight. The sums are weighted. */
typedef struct Totals {
    double weight, sum, magnitude, least, greatest;
} Totals;

typedef struct MixtureKernels {
    /* to[i] += weight * from[i], for any count. */
    void (*add_scaled)(double *to, const double *from, size_t count, double weight);
    /* Whether each state is one more than the last. */
    bool (*counts_on)(const uint32_t *states, size_t count);
    /* False if every product is 0. */
    bool (*multiply)(const Strand *strands, size_t count, size_t length, double *products);
    void (*add)(const Strand *strands, size_t count, size_t length, double *sums);
    /* Sets the utilities that have no weight to minus infinity. */
    void (*exclude)(const double *weights, size_t length, double *utilities);
    Totals (*total)(const double *weights, const double *utilities, size_t length);
    /* Adds the weighted sums of exp(x) and expm1(x), for x = (least - utility) / tolerance. The
     * weights come to `weight`. */
    void (*total_averse)(const double *weights, const double *utilities, size_t length,
                         double weight, double least, double tolerance, double *exponential,
                         double *excess);
} MixtureKernels;

DECLARE_KERNELS(MixtureKernels);

#endif
