/* Sums and counts over a block. Each adds to what is already there. */
#ifndef WALD_KERNELS_TALLY_H
#define WALD_KERNELS_TALLY_H

#include "kernels/block.h"

enum { TAIL_BINS = 256, TAIL_BINS_PER_OCTAVE = 2 };

typedef struct TallyKernels {
    /* sums[k] gains the sum of ((x - centre) * scale)^(k + 1), for k from 0 to 3. */
    void (*powers)(const double *values, size_t count, double centre, double scale, double *sums);
    /* counts[0] gains the values below edges[0], and counts[i] those from edges[i - 1] to below
     * edges[i]. The number of edges is a power of two. NaN is not counted. */
    void (*histogram)(const double *values, size_t count, const double *edges, size_t edge_count,
                      double *counts);
    /* Counts |x - centre| * scale, from 1 up, in TAIL_BINS bins whose edges are 1, 1.5, 2, 3, 4...
     * The last is open. */
    void (*tail)(const double *values, size_t count, double centre, double scale, double *counts);
} TallyKernels;

DECLARE_KERNELS(TallyKernels);

#endif
