#include "kernels/least_squares.h"

#include "kernels/vector.h"

enum { SIDE_BY_SIDE = 4 };

static inline vreal number_at(const Basis *basis, const double *x) {
    vreal value = vload(x);
    return vselect(value <= basis->labels_to, vsplat(basis->typical), value);
}

static inline vreal held_at(const Basis *basis, const double *x) {
    return vmin(vmax(number_at(basis, x), vsplat(basis->low)), vsplat(basis->high));
}

/* In units of the hat's width, so that no power of a large input overflows. */
static void ramp(const Basis *basis, Curve curve, const double *x, size_t rows, double *out) {
    double scale = 1 / (curve.c - curve.a), left = (curve.b - curve.a) * scale,
           right = (curve.c - curve.b) * scale;
    double rise = 1 / (3 * left), fall = 1 / (3 * right);
    for (size_t i = 0; i < rows; i += WIDTH) {
        vreal at = (held_at(basis, x + i) * curve.direction - curve.a) * scale;
        vreal t = vmin(vmax(at, vsplat(0)), vsplat(left));
        vreal s = vmin(vmax(at - left, vsplat(0)), vsplat(right));
        vstore(out + i,
               t * t * t * rise + s * (left + s * (1 - s * fall)) + vmax(at - 1, vsplat(0)));
    }
}

static void curves(const Basis *given, size_t count, const double *x, size_t rows, double *out) {
    const Basis copy = *given,
                *basis = &copy; /* No store can change it, so it stays in registers. */
    for (size_t j = 0; j < count; j++, out += rows) {
        Curve curve = basis->curves[j];
        if (curve.kind == CURVE_RAMP)
            ramp(basis, curve, x, rows, out);
        else if (curve.kind == CURVE_HELD_LINE)
            for (size_t i = 0; i < rows; i += WIDTH)
                vstore(out + i, (held_at(basis, x + i) - curve.a) * curve.b);
        else if (curve.kind == CURVE_LINE)
            for (size_t i = 0; i < rows; i += WIDTH)
                vstore(out + i, (number_at(basis, x + i) - curve.a) * curve.b);
        else
            for (size_t i = 0; i < rows; i += WIDTH)
                vstore(out + i, vindicator(vload(x + i) == curve.a));
    }
}

/* Function `f` in `vectors` vectors of rows, whose sums do not wait for each other. */
static inline void mix_curves(const double *weights, size_t f, size_t rows, size_t vectors,
                              double *out) {
    vreal sums[SIDE_BY_SIDE];
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++)
        sums[v] = vsplat(weights[0]);
    for (size_t j = 0; j <= f; j++) {
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++)
            sums[v] += vload(out + j * rows + v * WIDTH) * weights[1 + j];
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++)
        vstore(out + f * rows + v * WIDTH, sums[v]);
}

/* From the last function to the first, each overwriting the curve that no other still needs. */
static void functions(const Basis *basis, size_t count, const double *x, size_t rows, double *out) {
    curves(basis, count, x, rows, out);
    for (size_t f = count; f-- > 0;) {
        const double *weights = basis->weights + f * (basis->count + 1);
        size_t i = 0;
        for (size_t step = (size_t)SIDE_BY_SIDE * WIDTH; i + step <= rows; i += step)
            mix_curves(weights, f, rows, SIDE_BY_SIDE, out + i);
        for (; i < rows; i += WIDTH)
            mix_curves(weights, f, rows, 1, out + i);
    }
}

static void multiply(const double *a, const double *b, size_t rows, double *out) {
    for (size_t i = 0; i < rows; i += WIDTH)
        vstore(out + i, vload(a + i) * vload(b + i));
}

static void take_between(const double *x, double from, double to, const double *values, size_t rows,
                         double *out) {
    for (size_t i = 0; i < rows; i += WIDTH) {
        vreal at = vload(x + i), kept = vload(out + i);
        vstore(out + i, vselect(at >= from, vselect(at < to, vload(values + i), kept), kept));
    }
}

/* Two columns against four, whose sums stay in registers. */
static inline void product_tile(const double *a, const double *b, size_t rows, size_t lane,
                                Lanes *upper, Lanes *lower) {
    vreal first[PRODUCT_TILE] = {0}, second[PRODUCT_TILE] = {0};
    for (size_t i = lane; i < rows; i += LANES) {
        vreal one = vload(a + i), other = vload(a + rows + i);
#pragma GCC unroll 4
        for (size_t j = 0; j < PRODUCT_TILE; j++) {
            vreal column = vload(b + j * rows + i);
            first[j] += one * column;
            second[j] += other * column;
        }
    }
#pragma GCC unroll 4
    for (size_t j = 0; j < PRODUCT_TILE; j++) {
        vstore(upper[j].at + lane, vload(upper[j].at + lane) + first[j]);
        vstore(lower[j].at + lane, vload(lower[j].at + lane) + second[j]);
    }
}

static void products(const double *matrix, size_t rows, size_t first, size_t end, Lanes *sums) {
    for (size_t j = 0; j < end; j += PRODUCT_TILE) {
        for (size_t i = j > first ? j : first; i < end; i += 2) {
            Lanes *upper = sums + (i - first) * end + j;
            for (size_t lane = 0; lane < LANES; lane += WIDTH)
                product_tile(matrix + i * rows, matrix + j * rows, rows, lane, upper, upper + end);
        }
    }
}

static void combine(const double *matrix, size_t rows, const Lanes *weights, size_t count,
                    double *out) {
    for (size_t i = 0; i < rows; i += WIDTH) {
        vreal sum = {0};
        for (size_t j = 0; j < count; j++)
            sum += vload(matrix + j * rows + i) * vload(weights[j].at + i % LANES);
        vstore(out + i, sum);
    }
}

static void score(const double *a, const double *b, size_t rows, Lanes sums[2]) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal sum = vload(sums[0].at + lane), squares = vload(sums[1].at + lane);
        for (size_t i = lane; i < rows; i += LANES) {
            vreal product = vload(a + i) * vload(b + i);
            sum += product;
            squares += product * product;
        }
        vstore(sums[0].at + lane, sum);
        vstore(sums[1].at + lane, squares);
    }
}

DEFINE_KERNELS(LeastSquaresKernels) = {curves,   functions, multiply, take_between,
                                       products, combine,   score};
