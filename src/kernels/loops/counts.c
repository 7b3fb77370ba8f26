/* Counts: by inversion where the mean is small, and by Hörmann's transformed rejection (PTRS and
 * BTRS) where it is large. */
#include "kernels/rejection.h"
#include "kernels/vector_math.h"

#define RANDOM OWN_KERNELS(RandomKernels)

/* Rejection is the quicker above the first mean. Above the second, P(0) nears underflow. */
#define REJECTION_MEAN 50.0
#define LARGEST_INVERTED_MEAN 480.0
/* No count that is searched for has a chance of 2^-53 of being this large. */
enum { MOST_STEPS = 4096 };

/* Probabilities that follow P(k) = P(k - 1) (a + b / k). `first` starts as log P(0), which search
 * turns into P(0). Where it is NaN, so is the draw. */
typedef struct Recurrence {
    _Alignas(64) double first[BLOCK], a[BLOCK], b[BLOCK];
} Recurrence;

/* Several vectors step together, to hide each one's latency. Rounding can leave a uniform above the
 * sum of all the probabilities; it stops where they vanish. */
static inline __attribute__((always_inline)) void search_group(const Recurrence *law, double *out,
                                                               size_t start, size_t vectors) {
    vreal mass[4], left[4], found[4];
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++) {
        mass[v] = vload(law->first + start + v * WIDTH);
        left[v] = vload(out + start + v * WIDTH) - mass[v];
        found[v] = mass[v] * 0;
    }
    for (unsigned k = 1, searching = 1; searching && k < MOST_STEPS; k++) {
        double inverse = 1.0 / k;
        searching = 0;
#pragma GCC unroll 4
        for (size_t v = 0; v < vectors; v++) {
            size_t i = start + v * WIDTH;
            mass[v] *= vload(law->a + i) + vload(law->b + i) * inverse;
            vmask beyond = vmin(left[v], mass[v] - 0x1p-1000) > 0;
            mass[v] = (vreal)((vmask)mass[v] & beyond);
            found[v] += vindicator(beyond);
            left[v] -= mass[v];
            searching |= vmask_bits(beyond);
        }
    }
#pragma GCC unroll 4
    for (size_t v = 0; v < vectors; v++)
        vstore(out + start + v * WIDTH, found[v]);
}

/* Turns the uniforms in `out` into counts. */
static void search(Recurrence *law, double *out, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        vstore(law->first + i, vexp(vload(law->first + i)));
    size_t i = 0, group = 4 * (size_t)WIDTH;
    for (; i + group <= count; i += group)
        search_group(law, out, i, 4);
    for (; i < count; i += WIDTH)
        search_group(law, out, i, 1);
}

/* log of the Poisson probability of k, by Stirling's series about k + 1. Large terms cancel before
 * they are rounded, so it holds for any mean. */
static inline vreal log_poisson(vreal k, vreal mean) {
    vreal next = k + 1, inverse = 1 / next, squared = inverse * inverse;
    vreal correction = inverse * (1.0 / 12 - squared * (1.0 / 360 - squared * (1.0 / 1260)));
    return (next - mean) - k * vlog1p((next - mean) / mean) - 0.5 * vlog(2 * M_PI * next) -
           correction;
}

/* The hat of transformed rejection: the proposal is floor((2 a / (1/2 - |u|) + b) u + middle), and
 * `height` scales the hat to lie above the probabilities. */
typedef struct Hat {
    vreal a, b, middle, height;
} Hat;

static inline vreal hat_proposal(Hat hat, vreal u, vreal v, vreal *log_level) {
    vreal centred = u - 0.5, margin = 0.5 - vabs(centred);
    *log_level = vlog(v * hat.height / (hat.a / (margin * margin) + hat.b));
    return vfloor((2 * hat.a / margin + hat.b) * centred + hat.middle);
}

static void propose_poisson(RandomStream *stream, Operand rates, Operand unused, double *out,
                            size_t count) {
    (void)unused;
    _Alignas(64) double v[BLOCK];
    RANDOM->uniform(stream, out, count);
    RANDOM->uniform(stream, v, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal rate = vread(rates, i), b = 0.931 + 2.53 * vsqrt(rate), level;
        Hat hat = {-0.059 + 0.02483 * b, b, rate + 0.43, 1.1239 + 1.1328 / (b - 3.4)};
        vreal k = hat_proposal(hat, vload(out + i), vload(v + i), &level);
        vmask accepted = (k >= 0) & (level <= log_poisson(k, rate));
        vstore(out + i, vselect(accepted, k, vsplat(REJECTED)));
    }
}

/* A binomial is a Poisson count given its sum with another, so its probabilities are proportional
 * to the product of theirs. The chance is at most a half. */
static void propose_binomial(RandomStream *stream, Operand trials, Operand chances, double *out,
                             size_t count) {
    _Alignas(64) double v[BLOCK];
    RANDOM->uniform(stream, out, count);
    RANDOM->uniform(stream, v, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal n = vread(trials, i), p = vread(chances, i), hits = n * p, misses = n - hits;
        vreal sd = vsqrt(hits * (1 - p)), b = 1.15 + 2.53 * sd, mode = vfloor(hits + p), level;
        Hat hat = {-0.0873 + 0.0248 * b + 0.01 * p, b, hits + 0.5, (2.83 + 5.1 / b) * sd};
        vreal k = hat_proposal(hat, vload(out + i), vload(v + i), &level);
        vreal ratio = log_poisson(k, hits) + log_poisson(n - k, misses) - log_poisson(mode, hits) -
                      log_poisson(n - mode, misses);
        vstore(out + i, vselect((k >= 0) & (k <= n) & (level <= ratio), k, vsplat(REJECTED)));
    }
}

static void search_poisson(RandomStream *stream, Operand rates, double largest, double *out,
                           size_t count) {
    Recurrence law;
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal rate = vread(rates, i);
        vstore(law.first + i, vonly((rate >= 0) & (rate <= largest), -rate));
        vstore(law.a + i, vsplat(0));
        vstore(law.b + i, rate);
    }
    RANDOM->uniform(stream, out, count);
    search(&law, out, count);
}

/* Beyond this, doubles cannot hold every count. */
#define LARGEST_COUNT 0x1p52

static void poisson(RandomStream *stream, const Operand *p, double *out, size_t count) {
    search_poisson(stream, p[0], REJECTION_MEAN, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vmask large = (vread(p[0], i) > REJECTION_MEAN) & (vread(p[0], i) < LARGEST_COUNT);
        vstore(out + i, vselect(large, vsplat(REJECTED), vload(out + i)));
    }
    redraw_rejected(propose_poisson, stream, p[0], p[0], out, count);
}

static void poisson_inverted(RandomStream *stream, const Operand *p, double *out, size_t count) {
    search_poisson(stream, p[0], LARGEST_INVERTED_MEAN, out, count);
}

/* The chance of the rarer outcome, or NaN for invalid parameters. */
static inline vreal rarer_chance(vreal n, vreal p) {
    vmask valid = (n >= 0) & (n < LARGEST_COUNT) & (vround(n) == n) & (p >= 0) & (p <= 1);
    return vonly(valid, vmin(p, 1 - p));
}

/* Counts the rarer outcome. Its uniform is mirrored, so that successes rise with the uniform. */
static void search_binomial(RandomStream *stream, const Operand *p, double largest, double *rarer,
                            double *out, size_t count) {
    Recurrence law;
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal n = vread(p[0], i), chance = rarer_chance(n, vread(p[1], i));
        vreal odds = chance / (1 - chance);
        vstore(rarer + i, chance);
        vstore(law.first + i, vonly(n * chance <= largest, n * vlog1p(-chance)));
        vstore(law.a + i, -odds);
        vstore(law.b + i, (n + 1) * odds);
    }
    RANDOM->uniform(stream, out, count);
    for (size_t i = 0; i < count; i += WIDTH)
        vstore(out + i, vselect(vread(p[1], i) > 0.5, 1 - vload(out + i), vload(out + i)));
    search(&law, out, count);
}

static void count_successes(const Operand *p, double *out, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal n = vread(p[0], i), rarer = vmin(n, vload(out + i));
        vstore(out + i, vselect(vread(p[1], i) > 0.5, n - rarer, rarer));
    }
}

static void binomial(RandomStream *stream, const Operand *p, double *out, size_t count) {
    _Alignas(64) double rarer[BLOCK];
    search_binomial(stream, p, REJECTION_MEAN, rarer, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vmask large = vread(p[0], i) * vload(rarer + i) > REJECTION_MEAN;
        vstore(out + i, vselect(large, vsplat(REJECTED), vload(out + i)));
    }
    redraw_rejected(propose_binomial, stream, p[0], operand_varying(rarer), out, count);
    count_successes(p, out, count);
}

static void binomial_inverted(RandomStream *stream, const Operand *p, double *out, size_t count) {
    _Alignas(64) double rarer[BLOCK];
    search_binomial(stream, p, LARGEST_INVERTED_MEAN, rarer, out, count);
    count_successes(p, out, count);
}

static void negative_binomial_inverted(RandomStream *stream, const Operand *p, double *out,
                                       size_t count) {
    Recurrence law;
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal size = vread(p[0], i), chance = vread(p[1], i), failure = 1 - chance;
        vmask quick = (size > 0) & (chance >= 0.02) & (chance <= 1) &
                      (size * failure <= LARGEST_INVERTED_MEAN * chance);
        vstore(law.first + i, vonly(quick, size * vlog(chance)));
        vstore(law.a + i, failure);
        vstore(law.b + i, (size - 1) * failure);
    }
    RANDOM->uniform(stream, out, count);
    search(&law, out, count);
}

DEFINE_KERNELS(CountKernels) = {.poisson = poisson,
                                .binomial = binomial,
                                .poisson_inverted = poisson_inverted,
                                .binomial_inverted = binomial_inverted,
                                .negative_binomial_inverted = negative_binomial_inverted};
