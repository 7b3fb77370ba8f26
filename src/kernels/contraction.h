/* The loops of exact inference. An array holds `lanes` numbers an entry, one for each case, where
 * `lanes` is 1 or LANES. A "slope" is the derivative of the log evidence with respect to an entry.
 */
#ifndef WALD_KERNELS_CONTRACTION_H
#define WALD_KERNELS_CONTRACTION_H

#include "kernels/dispatch.h"

/* A batch of matrix products, written to scattered places:
 *     product[batch_at[b] + row_at[i] + column_at[j]] = sum of left[b][i][k] * right[b][k][j] */
typedef struct Contraction {
    size_t batches, rows, terms, columns;
    const uint32_t *batch_at, *row_at, *column_at;
    /* If not NULL, `left` is a table that all cases share, and has no slopes. Its entries that are
     * not 0 stand here: those of row b * rows + i from row_start[that] to before the next row's. */
    const uint32_t *row_start;
    const uint32_t *term_of;
    const double *weights;
} Contraction;

typedef struct Operands {
    const double *left, *right;
    double *product; /* On the way back, its slopes. */
    /* Where `left` is 0 its slope may be given as 0, since no posterior depends on it. */
    double *left_slopes, *right_slopes;
    uint32_t *terms; /* Room for one index for each term. */
} Operands;

/* An array seen as [before][states][after]. A state's own number, such as its finding or its
 * posterior, is entry slots[state] of another array. */
typedef struct Axis {
    size_t before, states, after;
    const uint32_t *slots;
} Axis;

typedef struct ContractionLoops {
    void (*forward)(const Contraction *shape, const Operands *operands);
    void (*backward)(const Contraction *shape, const Operands *operands);
    /* Multiplies each entry by its state's weight. */
    void (*weigh)(const Axis *axis, const double *weights, double *entries);
    /* Sets each state's sum of entry times slope. */
    void (*collect)(const Axis *axis, const double *entries, const double *slopes, double *sums);
    /* Each lane's largest entry. */
    void (*largest)(const double *entries, size_t count, double *largest);
    /* Copies each cell to every lane of an entry. */
    void (*spread)(const double *cells, size_t count, double *entries);
} ContractionLoops;

typedef ContractionLoops OneCaseKernels;   /* Vectors run along the columns. */
typedef ContractionLoops ManyCasesKernels; /* Vectors run across LANES cases. */
DECLARE_KERNELS(OneCaseKernels);
DECLARE_KERNELS(ManyCasesKernels);

/* How many columns to work on at once, so that about `entries` of `right` stay in the cache. */
static inline size_t contraction_tile(const Contraction *shape, size_t entries) {
    size_t columns = entries / shape->terms / LANES * LANES;
    return columns > LANES ? columns : LANES;
}

#endif
