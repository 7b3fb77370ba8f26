/* A weighted mean of utilities or, under a risk tolerance, their certain equivalent. Exponentials
 * are taken of differences from the least utility, so none overflows. Start from `{0}`. */
#ifndef WALD_EXACT_ELIMINATION_AVERAGE_H
#define WALD_EXACT_ELIMINATION_AVERAGE_H

#include <math.h>
#include <stdbool.h>

#include "kernels/mixture.h"
#include "probability/numeric.h"

typedef struct Average {
    double weight, least;
    union {
        struct {
            double sum, magnitude, greatest;
        };
        /* Sums of weight * exp(x) and weight * expm1(x), for x = (least - utility) / tolerance. The
         * first is accurate where the tolerance is small, and the second where it is large. */
        struct {
            double exponential, excess;
        };
    };
} Average;

static inline void average_add_averse(Average *average, double weight, double utility,
                                      double tolerance) {
    double x = -fabs(utility - average->least) / tolerance;
    if (utility < average->least) {
        average->excess = average->excess * exp(x) + average->weight * expm1(x);
        average->exponential = average->exponential * exp(x) + weight;
    } else {
        average->excess += weight * expm1(x);
        average->exponential += weight * exp(x);
    }
}

/* A `tolerance` of 0 is neutral to risk. A utility of no weight does not count. */
static inline void average_add(Average *average, double weight, double utility, double tolerance) {
    if (weight == 0)
        return;
    if (average->weight == 0)
        average->least = average->greatest = utility;
    if (tolerance > 0) {
        average_add_averse(average, weight, utility, tolerance);
    } else {
        average->sum += weight * utility;
        average->magnitude += weight * fabs(utility);
        average->greatest = utility > average->greatest ? utility : average->greatest;
    }
    average->least = utility < average->least ? utility : average->least;
    average->weight += weight;
}

/* 0 if nothing had weight. */
static inline double average_value(const Average *average, double tolerance) {
    if (average->weight == 0)
        return 0;
    if (tolerance > 0) {
        double excess = average->excess / average->weight;
        double log_mean =
            excess > -0.5 ? log1p(excess) : log(average->exponential / average->weight);
        return average->least - tolerance * log_mean;
    }
    if (average->least == average->greatest)
        return average->least;
    bool cancels = fabs(average->sum) < CANCELLATION * average->magnitude;
    return cancels ? 0 : average->sum / average->weight;
}

#endif
