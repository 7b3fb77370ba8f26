/* The inner loops of exact decisions: combining the cells of tables, and mixing what they give. */
#ifndef WALD_KERNELS_MIXTURE_H
#define WALD_KERNELS_MIXTURE_H

#include "kernels/block.h"

/* A sum this small beside the size of its terms is rounding, as in a fair gamble, and counts as 0.
 */
#define CANCELLATION 1e-15

/* Cell k of a strand is 0, or k, or length - 1 - k, or anything. */
typedef enum Pattern { CONSTANT_CELLS, RISING_CELLS, FALLING_CELLS, SCATTERED_CELLS } Pattern;

/* The values from[cells[k]]. Like every array of a strand's length, `cells` is padded to whole
 * lanes with 0. */
typedef struct Strand {
    const double *from;
    const size_t *cells;
    Pattern pattern;
} Strand;

/* Of the utilities that have weight. The sums are weighted. */
typedef struct Totals {
    double weight, sum, magnitude, least, greatest;
} Totals;

typedef struct MixtureKernels {
    /* to[i] += weight * from[i], for any count. */
    void (*add_scaled)(double *to, const double *from, size_t count, double weight);
    /* Whether each state is `step` more than the last. */
    bool (*counts_by)(const uint32_t *states, size_t count, int step);
    /* False if every product is 0. */
    bool (*multiply)(const Strand *strands, size_t count, size_t length, double *products);
    void (*add)(const Strand *strands, size_t count, size_t length, double *sums);
    void (*divide)(double *weights, size_t length, double by);
    /* Sets the utilities that have no weight to minus infinity. */
    void (*exclude)(const double *weights, size_t length, double *utilities);
    double (*greatest)(const double *values, size_t count); /* For any count. */
    Totals (*total)(const double *weights, const double *utilities, size_t length);
    /* Adds the weighted sums of exp(x) and expm1(x), for x = (least - utility) / tolerance. The
     * weights come to `weight`. */
    void (*total_averse)(const double *weights, const double *utilities, size_t length,
                         double weight, double least, double tolerance, double *exponential,
                         double *excess);
} MixtureKernels;

DECLARE_KERNELS(MixtureKernels);

#endif
