/* A square-root information filter. Givens rotations update the Cholesky factor itself, so rounding
 * cannot make it indefinite, as it can an inverse that is updated by Sherman and Morrison's rule.
 */
#include "kernels/policies.h"
#include "kernels/vector.h"

/* Calls a SPECIALISED function whose first argument is the count of features. If that is a small
 * constant, a row stays in registers. */
/* clang-format off */
#define WITH_FEATURES(features, function, ...)                                                     \
    switch (features) {                                                                            \
    case 2: function(2, __VA_ARGS__); break;                                                       \
    case 3: function(3, __VA_ARGS__); break;                                                       \
    case 4: function(4, __VA_ARGS__); break;                                                       \
    case 5: function(5, __VA_ARGS__); break;                                                       \
    case 6: function(6, __VA_ARGS__); break;                                                       \
    default: function(features, __VA_ARGS__);                                                      \
    }
/* clang-format on */

/* The ridge keeps the diagonal at least this large. Applying it as a floor lets a fresh arm be all
 * zeros, and stops a half-life from wearing the ridge away. */
static inline vreal diagonal_at(const PolicyRule *rule, const double *entry) {
    return vmax(vload(entry), vsplat(rule->root_ridge));
}

static inline double *factor_of(const Cells *cells, size_t cell) {
    return cells->state + ARM_FACTOR * cells->stride + cell;
}

/* Solves R'v = context, and gives v'z, the prediction. */
SPECIALISED vreal whiten(size_t features, const PolicyRule *rule, const Cells *cells, size_t cell,
                         const double *context, vreal *v) {
    size_t stride = cells->stride;
    const double *entry = factor_of(cells, cell);
    vreal prediction = {0};
    UNROLLED
    for (size_t i = 0; i < features; i++)
        v[i] = vsplat(context[i]);
    UNROLLED
    for (size_t i = 0; i < features; i++, entry += stride) {
        vreal solved = v[i] *= 1 / diagonal_at(rule, entry);
        entry += stride;
        UNROLLED
        for (size_t j = i + 1; j < features; j++, entry += stride)
            v[j] -= vload(entry) * solved;
        prediction += vload(entry) * solved;
    }
    return prediction;
}

SPECIALISED void predict_with(size_t features, const PolicyRule *rule, const Cells *cells,
                              const double *context) {
    vreal v[MOST_FEATURES];
    for (size_t cell = 0; cell < cells->stride; cell += WIDTH) {
        vreal mean = whiten(features, rule, cells, cell, context, v), variance = {0};
        UNROLLED
        for (size_t i = 0; i < features; i++)
            variance += v[i] * v[i];
        if (rule->policy.kind == WALD_LINUCB) {
            vreal count = vload(cells->state + ARM_COUNT * cells->stride + cell);
            vreal pending = vload(cells->state + ARM_PENDING * cells->stride + cell);
            variance *= (1 + count) / (1 + count + pending);
            variance = vselect(count + pending > 0, variance, vsplat(0));
            mean = vselect(count + pending > 0, mean, vsplat(UNTRIED));
        }
        vstore(cells->terms + TERM_MEAN * cells->stride + cell, mean);
        vstore(cells->terms + TERM_WIDTH * cells->stride + cell, vsqrt(variance));
    }
}

static void predict(const PolicyRule *rule, const Cells *cells, const double *context){
    WITH_FEATURES(rule->policy.features, predict_with, rule, cells, context)}

/* Rotates a row, of the context and then the reward, into the factor. Zeros change nothing. As in
 * Gentleman's form of the rotations, the row is left sqrt(`excess`) times too large, so that no
 * step waits for the square root of the one before. The next choice waits for the last, so the
 * division runs beside it and only one product follows. */
SPECIALISED void rotate_in(size_t features, const PolicyRule *rule, double *entry, size_t stride,
                           const double *context, vreal taken, vreal rewards) {
    vreal row[MOST_FEATURES + 1], excess = vsplat(1);
    UNROLLED
    for (size_t i = 0; i < features; i++)
        row[i] = taken * context[i];
    row[features] = taken * rewards;
    UNROLLED
    for (size_t i = 0; i < features; i++) {
        vreal diagonal = diagonal_at(rule, entry), multiple = row[i] * (1 / diagonal);
        vreal next_excess = excess + multiple * multiple;
        vreal product = excess * next_excess, scale = vsqrt(product) * (1 / product);
        vstore(entry, vselect(row[i] == 0, vload(entry), diagonal) * next_excess * scale);
        entry += stride;
        UNROLLED
        for (size_t j = i + 1; j <= features; j++, entry += stride) {
            vreal above = vload(entry);
            vstore(entry, (excess * above + multiple * row[j]) * scale);
            row[j] -= multiple * above;
        }
        excess = next_excess;
        vmask may_overflow = excess > 1e30;
        if (vmask_bits(may_overflow)) {
            UNROLLED
            for (size_t j = i + 1; j <= features; j++)
                row[j] = vselect(may_overflow, row[j] / vsqrt(excess), row[j]);
            excess = vselect(may_overflow, vsplat(1), excess);
        }
    }
}

static void observe_some(const PolicyRule *rule, const Cells *cells, size_t first,
                         const double *context, vreal taken, vreal rewards) {
    WITH_FEATURES(rule->policy.features, rotate_in, rule, factor_of(cells, first), cells->stride,
                  context, taken, rewards)
}

static void observe_all(const PolicyRule *rule, const Cells *cells, const double *context,
                        const double *rewards) {
    for (size_t cell = 0; cell < cells->stride; cell += WIDTH)
        observe_some(rule, cells, cell, context, vsplat(1), vload(rewards + cell));
}

/* 1 in this cell's element of the vector that holds it, and else 0. */
static inline vreal only(size_t cell) {
    static const double window[2 * WIDTH] = {[WIDTH] = 1};
    return vload(window + WIDTH - cell % WIDTH);
}

static void observe(const PolicyRule *rule, const Cells *cells, size_t cell, const double *context,
                    double reward) {
    observe_some(rule, cells, cell - cell % WIDTH, context, only(cell), vsplat(reward));
}

static void revise(const PolicyRule *rule, const Cells *cells, size_t cell, const double *context,
                   double change) {
    size_t features = rule->policy.features;
    vreal v[MOST_FEATURES];
    whiten(features, rule, cells, cell - cell % WIDTH, context, v);
    double *row = factor_of(cells, cell);
    for (size_t i = 0; i < features; i++) {
        double *z = row + (features - i) * cells->stride;
        *z += change * v[i][cell % WIDTH];
        row = z + cells->stride;
    }
}

DEFINE_KERNELS(RidgeKernels) = {
    .predict = predict, .observe = observe, .observe_all = observe_all, .revise = revise};
