/* The loops of least squares on products of splines.
 *
 * A matrix is columns of `rows` values, one after another, and `rows` is a multiple of LANES. Sums
 * are kept lane by lane, so that each lane can serve as a fold of a cross-validation. */
#ifndef WALD_KERNELS_LEAST_SQUARES_H
#define WALD_KERNELS_LEAST_SQUARES_H

#include "kernels/lanes.h"

typedef enum CurveKind {
    CURVE_LINE,      /* (x - a) * b */
    CURVE_HELD_LINE, /* The same, of x held within the basis's bounds. */
    CURVE_LEVEL,     /* 1 where x is a, and 0 elsewhere. */
    /* A natural cubic spline of direction * x: 0 up to a, and straight from c on. Its second
     * derivative is a hat on a < b < c. */
    CURVE_RAMP
} CurveKind;

typedef struct Curve {
    CurveKind kind;
    double a, b, c, direction;
} Curve;

/* Functions of one input. Function i is weights[i][0] plus weights[i][1 + j] times curve j, for j
 * up to i. */
typedef struct Basis {
    size_t count;
    const Curve *curves;
    const double *weights; /* Rows of count + 1. */
    double labels_to;      /* Values up to this are labels, for which lines and ramps */
    double typical;        /* see this value. */
    double low, high;      /* Ramps see x held within these. */
} Basis;

enum { PRODUCT_TILE = 4 };

typedef struct LeastSquaresKernels {
    /* The first `count` curves, or functions, as a matrix. */
    void (*curves)(const Basis *basis, size_t count, const double *x, size_t rows, double *out);
    void (*functions)(const Basis *basis, size_t count, const double *x, size_t rows, double *out);

    void (*multiply)(const double *a, const double *b, size_t rows, double *out);

    /* Copies the values to `out` in the rows where from <= x < to. */
    void (*take_between)(const double *x, double from, double to, const double *values, size_t rows,
                         double *out);

    /* Adds the product of columns i and j to sums[(i - first) * end + j], for first <= i < end and
     * at least all j <= i. `first` and `end` are multiples of PRODUCT_TILE. */
    void (*products)(const double *matrix, size_t rows, size_t first, size_t end, Lanes *sums);

    /* out = the sum of each column times its weight in that lane. */
    void (*combine)(const double *matrix, size_t rows, const Lanes *weights, size_t count,
                    double *out);

    /* Adds the sum of a * b to sums[0], and that of its square to sums[1]. */
    void (*score)(const double *a, const double *b, size_t rows, Lanes sums[2]);
} LeastSquaresKernels;

DECLARE_KERNELS(LeastSquaresKernels);

static inline double lanes_total(const Lanes *sums) {
    double total = 0;
    for (size_t i = 0; i < LANES; i++)
        total += sums->at[i];
    return total;
}

#endif
