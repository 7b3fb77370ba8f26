/* A quantile from counts. Pilot draws show where it must lie, to six standard errors, and become
 * the edges of a fine histogram there. A value that repeats gets a bin of its own, so the quantile
 * of a count, or at a point mass, is that very value. */
#ifndef WALD_SIMULATION_SUMMARY_QUANTILE_H
#define WALD_SIMULATION_SUMMARY_QUANTILE_H

#include "base/job.h"

enum { WINDOW_EDGES = 64 };

typedef struct QuantileWindow {
    double level;
    bool is_whole;     /* Every value is a whole number. */
    size_t edge_count; /* A power of two. */
    double edges[WINDOW_EDGES];
} QuantileWindow;

void window_fit(const double *sorted, size_t count, double level, bool is_discrete,
                QuantileWindow *window);

/* `counts` are those of TallyKernels.histogram, from `total` draws. */
wald_estimate window_quantile(const QuantileWindow *window, const double *counts, double total);

#endif
