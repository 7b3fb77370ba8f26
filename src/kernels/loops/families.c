/* Each family as a transformation of uniform, normal, gamma or beta draws. */
#include "kernels/random.h"
#include "kernels/vector_math.h"

#define RANDOM OWN_KERNELS(RandomKernels)

static void shift_and_scale(Operand location, Operand scale, double *out, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal middle = vread(location, i), width = vread(scale, i);
        vmask valid = vis_finite(middle) & vis_positive(width);
        vstore(out + i, vonly(valid, middle + width * vload(out + i)));
    }
}

static void stretch_between(Operand least, Operand greatest, double *out, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal low = vread(least, i), high = vread(greatest, i);
        vreal x = vmin(high, low + (high - low) * vload(out + i));
        vstore(out + i, vonly(vis_positive(high - low), x));
    }
}

static void divide_by_rate(Operand rate, double *out, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        vstore(out + i, vonly(vis_positive(vread(rate, i)), vload(out + i) / vread(rate, i)));
}

static void standard_exponential(RandomStream *stream, double *out, size_t count) {
    RANDOM->uniform(stream, out, count);
    for (size_t i = 0; i < count; i += WIDTH)
        vstore(out + i, -vlog(1 - vload(out + i)));
}

static void normal(RandomStream *stream, const Operand *p, double *out, size_t count) {
    RANDOM->normal(stream, out, count);
    shift_and_scale(p[0], p[1], out, count);
}

static void lognormal(RandomStream *stream, const Operand *p, double *out, size_t count) {
    normal(stream, p, out, count);
    for (size_t i = 0; i < count; i += WIDTH)
        vstore(out + i, vexp(vload(out + i)));
}

static void beta(RandomStream *stream, const Operand *p, double *out, size_t count) {
    RANDOM->beta(stream, p[0], p[1], out, count);
}

static void scaled_gamma(RandomStream *stream, const Operand *p, double *out, size_t count) {
    RANDOM->gamma(stream, p[0], out, count);
    divide_by_rate(p[1], out, count);
}

static void weibull(RandomStream *stream, const Operand *p, double *out, size_t count) {
    standard_exponential(stream, out, count);
    for (size_t i = 0; i < count; i += WIDTH)
        vstore(out + i, vlog(vload(out + i)) / vread(p[0], i));
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal x = vexp(vload(out + i)) * vread(p[1], i);
        vstore(out + i, vonly(vis_positive(vread(p[0], i)) & vis_positive(vread(p[1], i)), x));
    }
}

static void exponential(RandomStream *stream, const Operand *p, double *out, size_t count) {
    standard_exponential(stream, out, count);
    divide_by_rate(p[0], out, count);
}

static void uniform(RandomStream *stream, const Operand *p, double *out, size_t count) {
    RANDOM->uniform(stream, out, count);
    stretch_between(p[0], p[1], out, count);
}

/* Where the mode lies between min and max, from 0 to 1; NaN if outside. */
static inline vreal mode_share(const Operand *p, size_t i) {
    vreal low = vread(p[0], i), mode = vread(p[1], i), high = vread(p[2], i);
    return vonly((low <= mode) & (mode <= high), (mode - low) / (high - low));
}

static void triangular(RandomStream *stream, const Operand *p, double *out, size_t count) {
    RANDOM->uniform(stream, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal u = vload(out + i), mode = mode_share(p, i);
        vreal from_end = vsqrt(vselect(u < mode, u * mode, (1 - u) * (1 - mode)));
        vstore(out + i, vselect(u < mode, from_end, 1 - from_end));
    }
    stretch_between(p[0], p[2], out, count);
}

static void pert(RandomStream *stream, const Operand *p, double *out, size_t count) {
    _Alignas(64) double a[BLOCK], b[BLOCK];
    size_t mask = p[0].mask | p[1].mask | p[2].mask;
    for (size_t i = 0; i < (mask ? count : LANES); i += WIDTH) {
        vreal mode = mode_share(p, i);
        vstore(a + i, 1 + 4 * mode);
        vstore(b + i, 5 - 4 * mode);
    }
    RANDOM->beta(stream, (Operand){a, mask}, (Operand){b, mask}, out, count);
    stretch_between(p[0], p[2], out, count);
}

static void student_t(RandomStream *stream, const Operand *p, double *out, size_t count) {
    _Alignas(64) double half_df[BLOCK], gammas[BLOCK];
    Operand shape = {half_df, p[0].mask};
    for (size_t i = 0; i < (shape.mask ? count : LANES); i += WIDTH)
        vstore(half_df + i, 0.5 * vread(p[0], i));
    RANDOM->normal(stream, out, count);
    RANDOM->gamma(stream, shape, gammas, count);
    for (size_t i = 0; i < count; i += WIDTH)
        vstore(out + i, vload(out + i) * vsqrt(vread(shape, i) / vload(gammas + i)));
    shift_and_scale(p[1], p[2], out, count);
}

static void bernoulli(RandomStream *stream, const Operand *p, double *out, size_t count) {
    RANDOM->uniform(stream, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal chance = vread(p[0], i);
        vreal hit = vindicator(1 - vload(out + i) < chance);
        vstore(out + i, vonly((chance >= 0) & (chance <= 1), hit));
    }
}

static void geometric(RandomStream *stream, const Operand *p, double *out, size_t count) {
    standard_exponential(stream, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal chance = vread(p[0], i);
        vreal failures = vfloor(vload(out + i) / -vlog1p(-chance));
        vstore(out + i, vonly((chance > 0) & (chance <= 1), failures));
    }
}

/* A count whose first parameter is p[0] and whose chance is a beta. */
static void with_beta_chance(FamilySampler *counted, RandomStream *stream, const Operand *p,
                             double *out, size_t count) {
    _Alignas(64) double chances[BLOCK];
    RANDOM->beta(stream, p[1], p[2], chances, count);
    counted(stream, (Operand[]){p[0], operand_varying(chances)}, out, count);
}

static void beta_binomial(RandomStream *stream, const Operand *p, double *out, size_t count) {
    with_beta_chance(OWN_KERNELS(CountKernels)->binomial[0], stream, p, out, count);
}

static void beta_negative_binomial(RandomStream *stream, const Operand *p, double *out,
                                   size_t count) {
    with_beta_chance(OWN_KERNELS(CountKernels)->negative_binomial[0], stream, p, out, count);
}

static void lomax(RandomStream *stream, const Operand *p, double *out, size_t count) {
    exponential(stream, p, out, count);
    for (size_t i = 0; i < count; i += WIDTH)
        vstore(out + i,
               vonly(vis_positive(vread(p[1], i)), vread(p[1], i) * vexpm1(vload(out + i))));
}

DEFINE_KERNELS(FamilyKernels) = {.normal = normal,
                                 .lognormal = lognormal,
                                 .beta = beta,
                                 .gamma = scaled_gamma,
                                 .weibull = weibull,
                                 .exponential = exponential,
                                 .uniform = uniform,
                                 .triangular = triangular,
                                 .pert = pert,
                                 .student_t = student_t,
                                 .bernoulli = bernoulli,
                                 .geometric = geometric,

                                 .beta_binomial = beta_binomial,
                                 .beta_negative_binomial = beta_negative_binomial,
                                 .lomax = lomax};
