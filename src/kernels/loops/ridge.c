/* A square-root information filter. Givens rotations update the Cholesky factor itself, so rounding
 * cannot make it indefinite, as it can an inverse that is updated by Sherman and Morrison's rule.
 */
#include "kernels/policies.h"
#include "kernels/vector.h"

/* The ridge keeps the diagonal at least this large. Applying it as a floor lets a fresh arm be all
 * zeros, and stops a half-life from wearing the ridge away. */
static inline vreal diagonal_at(const PolicyRule *rule, const double *entry) {
    return vmax(vload(entry), vsplat(sqrt(rule->policy.ridge)));
}

static inline double *factor_of(const Cells *cells, size_t cell) {
    return cells->state + ARM_FACTOR * cells->stride + cell;
}

/* Solves R'v = context, and gives v'z, the prediction. */
static vreal whiten(const PolicyRule *rule, const Cells *cells, size_t cell, const double *context,
                    vreal *v) {
    size_t features = rule->policy.features, stride = cells->stride;
    const double *entry = factor_of(cells, cell);
    vreal prediction = {0};
    for (size_t i = 0; i < features; i++)
        v[i] = vsplat(context[i]);
    for (size_t i = 0; i < features; i++, entry += stride) {
        vreal solved = v[i] *= 1 / diagonal_at(rule, entry);
        entry += stride;
        for (size_t j = i + 1; j < features; j++, entry += stride)
            v[j] -= vload(entry) * solved;
        prediction += vload(entry) * solved;
    }
    return prediction;
}

static void predict(const PolicyRule *rule, const Cells *cells, const double *context) {
    vreal v[MOST_FEATURES];
    for (size_t cell = 0; cell < cells->stride; cell += WIDTH) {
        vreal mean = whiten(rule, cells, cell, context, v), variance = {0};
        for (size_t i = 0; i < rule->policy.features; i++)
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

/* Rotates a row, of the context and then the reward, into the factor. Zeros change nothing. */
static void rotate_in(const PolicyRule *rule, double *entry, size_t stride, vreal *row) {
    size_t features = rule->policy.features;
    for (size_t i = 0; i < features; i++) {
        vreal diagonal = diagonal_at(rule, entry);
        vreal length = vsqrt(diagonal * diagonal + row[i] * row[i]);
        vreal cosine = diagonal / length, sine = row[i] / length;
        vstore(entry, vselect(row[i] == 0, vload(entry), length));
        entry += stride;
        for (size_t j = i + 1; j <= features; j++, entry += stride) {
            vreal above = vload(entry);
            vstore(entry, cosine * above + sine * row[j]);
            row[j] = cosine * row[j] - sine * above;
        }
    }
}

static void observe(const PolicyRule *rule, const Cells *cells, size_t first, const double *context,
                    const double *taken, const double *rewards) {
    size_t features = rule->policy.features;
    vreal row[MOST_FEATURES + 1];
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        for (size_t i = 0; i < features; i++)
            row[i] = vload(taken + lane) * context[i];
        row[features] = vload(rewards + lane);
        rotate_in(rule, factor_of(cells, first + lane), cells->stride, row);
    }
}

static void revise(const PolicyRule *rule, const Cells *cells, size_t first, const double *context,
                   const double *changes) {
    size_t features = rule->policy.features;
    vreal v[MOST_FEATURES];
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        whiten(rule, cells, first + lane, context, v);
        double *row = factor_of(cells, first + lane);
        for (size_t i = 0; i < features; i++) {
            double *z = row + (features - i) * cells->stride;
            vstore(z, vload(z) + vload(changes + lane) * v[i]);
            row = z + cells->stride;
        }
    }
}

DEFINE_KERNELS(RidgeKernels) = {.predict = predict, .observe = observe, .revise = revise};
