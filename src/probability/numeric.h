/* Ties, arithmetic on logs of probabilities, roots and integrals. */
#ifndef WALD_PROBABILITY_NUMERIC_H
#define WALD_PROBABILITY_NUMERIC_H

#include <math.h>

#include "base/job.h"

static inline bool is_whole(double x) {
    return isfinite(x) && x == floor(x);
}

#define TIE 1e-12

/* Whether they differ only by rounding. `scale` is the size of the terms that were added to make
 * them, if that is larger. */
static inline bool values_tie(double a, double b, double scale) {
    double gap = fabs(a - b);
    return a == b ||
           (gap < INFINITY && (gap <= TIE * fabs(a) || gap <= TIE * fabs(b) || gap <= TIE * scale));
}

/* Whether `a` is the greater by more than rounding. */
static inline bool value_exceeds(double a, double b) {
    return a > b && !values_tie(a, b, 0);
}

static inline double clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

/* log(1 - e^a), for a <= 0. */
static inline double log_complement(double a) {
    return a > -M_LN2 ? log(-expm1(a)) : log1p(-exp(a));
}

/* log(e^a + e^b) */
static inline double log_add(double a, double b) {
    double larger = a > b ? a : b;
    return larger == -INFINITY ? larger : larger + log1p(exp(-fabs(a - b)));
}

/* log(e^a - e^b), and -infinity where b is the larger. */
static inline double log_subtract(double a, double b) {
    return b >= a ? -INFINITY : a + log_complement(b - a);
}

typedef double RealFunction(double x, void *context);

/* Brent's method, to nearly full precision. NaN unless f changes sign from low to high. */
double find_root(RealFunction *f, void *context, double low, double high);

/* Adaptive Gauss-Kronrod quadrature over a finite range, to about 12 digits of the integral of |f|
 * or to `negligible`, whichever is the larger. The first 21 points must not miss a peak. */
double integrate(RealFunction *f, void *context, double low, double high, double negligible);

#endif
