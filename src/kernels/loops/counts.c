/* Counts: by inversion where the mean is small, and by Hörmann's transformed rejection (PTRS and
 * BTRS) or a ratio of uniforms where it is large. */
#include "kernels/rejection.h"
#include "kernels/vector_math.h"

#define RANDOM OWN_KERNELS(RandomKernels)

/* Rejection is the quicker above the first mean. Coupled draws are inverted up to the second. */
#define REJECTION_MEAN 50.0
#define COUPLED_REJECTION_MEAN 200.0
/* Beyond this, doubles cannot hold every count. */
#define LARGEST_COUNT 0x1p52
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

static inline vmask is_whole_count(vreal x) {
    return (x >= 0) & (x < LARGEST_COUNT) & (vround(x) == x);
}

/* The chance of the rarer outcome, or NaN for invalid parameters. */
static inline vreal rarer_chance(vreal n, vreal p) {
    vmask valid = is_whole_count(n) & (p >= 0) & (p <= 1);
    return vonly(valid, vmin(p, 1 - p));
}

/* The rarer outcome is counted, from a uniform mirrored so that successes rise with it. */
static inline vreal mirrored(vreal p, vreal u) {
    return vselect(p > 0.5, 1 - u, u);
}

/* A binomial is a Poisson count given its sum with another, so its probabilities are proportional
 * to the product of theirs. */
static void propose_binomial(RandomStream *stream, Operand trials, Operand chances, double *out,
                             size_t count) {
    _Alignas(64) double v[BLOCK];
    RANDOM->uniform(stream, out, count);
    RANDOM->uniform(stream, v, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal n = vread(trials, i), p = rarer_chance(n, vread(chances, i));
        vreal hits = n * p, misses = n - hits, level;
        vreal sd = vsqrt(hits * (1 - p)), b = 1.15 + 2.53 * sd, mode = vfloor(hits + p);
        Hat hat = {-0.0873 + 0.0248 * b + 0.01 * p, b, hits + 0.5, (2.83 + 5.1 / b) * sd};
        vreal k =
            hat_proposal(hat, mirrored(vread(chances, i), vload(out + i)), vload(v + i), &level);
        vreal ratio = log_poisson(k, hits) + log_poisson(n - k, misses) - log_poisson(mode, hits) -
                      log_poisson(n - mode, misses);
        vstore(out + i, vselect((k >= 0) & (k <= n) & (level <= ratio), k, vsplat(REJECTED)));
    }
}

/* As redraw_rejected, but each element keeps its place in the stream whatever becomes of the
 * others, so two blocks drawn with similar parameters nearly always accept the same proposal. */
static void redraw_in_place(Proposal *propose, RandomStream *stream, Operand a, Operand b,
                            double *out, size_t count) {
    _Alignas(64) double drawn[BLOCK];
    for (size_t first = 0; first < count;) {
        if (!vmask_bits(vload(out + first) < 0)) {
            first += WIDTH;
            continue;
        }
        propose(stream, a, b, drawn, count);
        for (size_t i = first; i < count; i += WIDTH)
            vstore(out + i, vselect(vload(out + i) < 0, vload(drawn + i), vload(out + i)));
    }
}

/* Given the stream as it was at the `start`, the first proposal comes from the uniform that
 * inversion would have used. */
static void finish_by_rejection(Proposal *propose, RandomStream *stream, RandomStream *start,
                                Operand a, Operand b, double *out, size_t count) {
    if (!start) {
        redraw_rejected(propose, stream, a, b, out, count);
        return;
    }
    RandomStream unused = *start;
    redraw_in_place(propose, start, a, b, out, count);
    if (memcmp(start, &unused, sizeof unused) != 0)
        *stream = *start;
}

static void draw_poisson(RandomStream *stream, Operand rates, bool coupled, double *out,
                         size_t count) {
    double largest = coupled ? COUPLED_REJECTION_MEAN : REJECTION_MEAN;
    RandomStream start = *stream;
    Recurrence law;
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal rate = vread(rates, i);
        vstore(law.first + i, vonly((rate >= 0) & (rate <= largest), -rate));
        vstore(law.a + i, vsplat(0));
        vstore(law.b + i, rate);
    }
    RANDOM->uniform(stream, out, count);
    search(&law, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vmask large = (vread(rates, i) > largest) & (vread(rates, i) < LARGEST_COUNT);
        vstore(out + i, vselect(large, vsplat(REJECTED), vload(out + i)));
    }
    finish_by_rejection(propose_poisson, stream, coupled ? &start : NULL, rates, rates, out, count);
}

static void draw_binomial(RandomStream *stream, const Operand *p, bool coupled, double *out,
                          size_t count) {
    double largest = coupled ? COUPLED_REJECTION_MEAN : REJECTION_MEAN;
    RandomStream start = *stream;
    Recurrence law;
    RANDOM->uniform(stream, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal n = vread(p[0], i), chance = rarer_chance(n, vread(p[1], i));
        vreal odds = chance / (1 - chance);
        vstore(law.first + i, vonly(n * chance <= largest, n * vlog1p(-chance)));
        vstore(law.a + i, -odds);
        vstore(law.b + i, (n + 1) * odds);
        vstore(out + i, mirrored(vread(p[1], i), vload(out + i)));
    }
    search(&law, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vmask large = vread(p[0], i) * rarer_chance(vread(p[0], i), vread(p[1], i)) > largest;
        vstore(out + i, vselect(large, vsplat(REJECTED), vload(out + i)));
    }
    finish_by_rejection(propose_binomial, stream, coupled ? &start : NULL, p[0], p[1], out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal n = vread(p[0], i), rarer = vmin(n, vload(out + i));
        vstore(out + i, vselect(vread(p[1], i) > 0.5, n - rarer, rarer));
    }
}

/* A Poisson count whose rate is a gamma. */
static void draw_negative_binomial(RandomStream *stream, const Operand *p, bool coupled,
                                   double *out, size_t count) {
    _Alignas(64) double rates[BLOCK];
    RandomStream own = branch_off(stream);
    RANDOM->gamma(&own, p[0], rates, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal chance = vread(p[1], i);
        vreal rate = vload(rates + i) * (1 - chance) / chance;
        vstore(rates + i, vonly((chance > 0) & (chance <= 1), rate));
    }
    draw_poisson(stream, operand_varying(rates), coupled, out, count);
}

/* A hypergeometric count, turned so that `marked` and `drawn` are each at most half the total. */
typedef struct Urn {
    vreal total, marked, drawn, mean; /* The mean is NaN for invalid parameters. */
    vmask counts_unmarked, counts_left;
} Urn;

static inline Urn urn_at(const Operand *p, size_t i) {
    vreal marked = vread(p[0], i), unmarked = vread(p[1], i), drawn = vread(p[2], i);
    vreal total = marked + unmarked, left = total - drawn;
    vmask valid = is_whole_count(marked) & is_whole_count(unmarked) & is_whole_count(drawn) &
                  is_whole_count(left);
    Urn urn = {total, vmin(marked, unmarked), vmin(drawn, left),
               .counts_unmarked = unmarked < marked, .counts_left = left < drawn};
    urn.mean = vonly(valid, urn.marked * urn.drawn / vmax(total, vsplat(1)));
    return urn;
}

/* Mirrors a uniform where need be, so that the count that was asked for rises with it. */
static inline vreal urn_mirrored(const Urn *urn, vreal u) {
    return vselect(urn->counts_unmarked ^ urn->counts_left, 1 - u, u);
}

/* P(k + 1) / P(k). */
static inline vreal urn_ratio(const Urn *urn, double k) {
    return (urn->marked - k) * (urn->drawn - k) /
           ((k + 1) * (urn->total - urn->marked - urn->drawn + (k + 1)));
}

/* Sums the probabilities in units of P(0), which has no short formula, and then searches them. */
static inline vreal invert_urn(const Urn *urn, vmask wanted, vreal u) {
    vreal first = vindicator(wanted), mass = first, sum = first, found = vsplat(0);
    for (unsigned k = 0; vmask_bits(mass > 0x1p-60 * sum); k++) {
        mass = (vreal)((vmask)(mass * urn_ratio(urn, k)) & (mass > 0x1p-60 * sum));
        sum += mass;
    }
    mass = first;
    vreal left = u * sum - mass;
    for (unsigned k = 0;; k++) {
        mass *= urn_ratio(urn, k);
        vmask beyond = wanted & (left > 0) & (mass > 0x1p-60);
        if (!vmask_bits(beyond))
            return found;
        mass = (vreal)((vmask)mass & beyond);
        found += vindicator(beyond);
        left -= mass;
    }
}

/* log P(k) but for a constant: the four cells of the table are Poisson counts given their sums. */
static inline vreal urn_log_weight(const Urn *urn, vreal k) {
    vreal others = urn->total - urn->marked - urn->drawn;
    return log_poisson(k, urn->mean) + log_poisson(urn->marked - k, urn->marked - urn->mean) +
           log_poisson(urn->drawn - k, urn->drawn - urn->mean) +
           log_poisson(others + k, others + urn->mean);
}

/* Stadlober's ratio of uniforms, whose hat has the width 2 sqrt(2 / e) sd + 3 - 2 sqrt(3 / e). */
static inline vreal propose_from_urn(const Urn *urn, vreal u, vreal v) {
    vreal variance =
        urn->mean * (1 - urn->marked / urn->total) * (urn->total - urn->drawn) / (urn->total - 1);
    vreal width = 1.7155277699214135 * vsqrt(variance + 0.5) + 0.8989161620588988;
    vreal mode = vfloor((urn->marked + 1) * (urn->drawn + 1) / (urn->total + 2));
    vreal k = vfloor(urn->mean + 0.5 + width * (urn_mirrored(urn, u) - 0.5) / v);
    vmask accepted = (k >= 0) & (k <= vmin(urn->marked, urn->drawn)) &
                     (2 * vlog(v) <= urn_log_weight(urn, k) - urn_log_weight(urn, mode));
    return vselect(accepted, k, vsplat(REJECTED));
}

static void redraw_from_urns(RandomStream *stream, const Operand *p, double *out, size_t count) {
    _Alignas(64) double u[BLOCK], v[BLOCK];
    for (bool is_pending = true; is_pending;) {
        is_pending = false;
        RANDOM->uniform(stream, u, count);
        RANDOM->uniform(stream, v, count);
        for (size_t i = 0; i < count; i += WIDTH) {
            vreal k = vload(out + i);
            if (!vmask_bits(k < 0))
                continue;
            Urn urn = urn_at(p, i);
            k = vselect(k < 0, propose_from_urn(&urn, vload(u + i), vload(v + i)), k);
            vstore(out + i, k);
            is_pending |= vmask_bits(k < 0) != 0;
        }
    }
}

static void draw_hypergeometric(RandomStream *stream, const Operand *p, bool coupled, double *out,
                                size_t count) {
    double largest = coupled ? COUPLED_REJECTION_MEAN : REJECTION_MEAN;
    RandomStream own = branch_off(stream);
    RANDOM->uniform(stream, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        Urn urn = urn_at(p, i);
        vreal k = invert_urn(&urn, urn.mean <= largest, urn_mirrored(&urn, vload(out + i)));
        vstore(out + i, vselect(urn.mean > largest, vsplat(REJECTED), vonly(urn.mean >= 0, k)));
    }
    redraw_from_urns(&own, p, out, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        Urn urn = urn_at(p, i);
        vreal k = vselect(urn.counts_unmarked, urn.drawn - vload(out + i), vload(out + i));
        vstore(out + i, vselect(urn.counts_left, vread(p[0], i) - k, k));
    }
}

#define BOTH_WAYS(name, parameters)                                                                \
    static void name(RandomStream *stream, const Operand *p, double *out, size_t count) {          \
        draw_##name(stream, parameters, false, out, count);                                        \
    }                                                                                              \
    static void name##_coupled(RandomStream *stream, const Operand *p, double *out,                \
                               size_t count) {                                                     \
        draw_##name(stream, parameters, true, out, count);                                         \
    }
BOTH_WAYS(poisson, p[0])
BOTH_WAYS(binomial, p)
BOTH_WAYS(negative_binomial, p)
BOTH_WAYS(hypergeometric, p)

DEFINE_KERNELS(CountKernels) = {.poisson = {poisson, poisson_coupled},
                                .binomial = {binomial, binomial_coupled},
                                .negative_binomial = {negative_binomial, negative_binomial_coupled},
                                .hypergeometric = {hypergeometric, hypergeometric_coupled}};
