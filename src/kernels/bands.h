/* Loops over a band of possible sums, for the recursions of sequential tests and sampling plans. */
#ifndef WALD_KERNELS_BANDS_H
#define WALD_KERNELS_BANDS_H

#include "kernels/lanes.h"

/* Probabilities of neighbouring counts d, each from the one before by the factor
 * (top - step * d) * factor[d] / (bottom + step * d). */
typedef struct CountSeries {
    Lanes top, bottom;
    double step;
    size_t count;
    double first;                  /* The d of index 0. */
    const double *factor, *weight; /* `count` of each. A weight is at most 1. */
    size_t accepting;              /* How many of the first indices accept; the rest go on. */
    size_t anchor;
    Lanes at_anchor;
} CountSeries;

/* Sums of weight * probability. */
typedef struct SeriesSums {
    Lanes accepted, going_on;
    Lanes found; /* As `accepted`, with each term times its d. */
} SeriesSums;

/* The probabilities of moves by 0, `stride`, twice that and so on. */
typedef struct Taps {
    const double *masses;
    int64_t count, stride;
} Taps;

/* The cells on each side that spread_in_place may spoil. */
enum { SPREAD_MARGIN = 4 * LANES };

/* LANES of the fractions defective that a prior allows, with the logs of each and of 1 less it. */
typedef struct Atoms {
    Lanes fraction, log_weight, log_defective, log_good;
} Atoms;

typedef struct AtomPosterior {
    double mean, log_sequence; /* The second is of any one order of the results. */
} AtomPosterior;

typedef struct BandKernels {
    /* to[k] = sum of from[j] * taps[k - j], for all count + tap_count - 1 values of k. */
    void (*spread)(Lanes *to, const Lanes *from, size_t count, const Lanes *taps, size_t tap_count);
    /* Adds the cells to *total and, times `weight`, to *weighted. */
    void (*tally)(const Lanes *cells, size_t count, double weight, Lanes *total, Lanes *weighted);
    /* to[k] = cost + sum of taps[j] * later[k + j]. `to` and `later` have LANES spare at the end.
     */
    void (*look_ahead)(double *to, const double *later, size_t count, const double *taps,
                       size_t tap_count, double cost);
    void (*sum_series)(const CountSeries *series, SeriesSums *sums);
    /* These two are for one population, whose cells lie side by side. The first spreads `held`
     * cells, which zeros follow, and gives the results from `first` to before `end`. */
    void (*spread_in_place)(double *cells, int64_t held, int64_t first, int64_t end, Taps taps);
    double (*total)(const double *cells, size_t count);
    AtomPosterior (*weigh_atoms)(const Atoms *atoms, size_t count, double defective, double good);
} BandKernels;

DECLARE_KERNELS(BandKernels);

#endif
