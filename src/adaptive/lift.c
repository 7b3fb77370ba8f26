/* The distribution of a difference is the mean, over the narrower belief, of the wider one's tail.
 * The mean is taken by the trapezoid rule on normal scores, which converges geometrically for a
 * smooth integrand. A ratio is a difference of logs. */
#include "adaptive/lift.h"

#include "probability/numeric.h"
#include "probability/special.h"

enum { WIDEST_SCORE = 6, SMOOTH_STEPS = 3, ROUGH_STEPS = 64 };
enum { MOST_POINTS = 2 * WIDEST_SCORE * ROUGH_STEPS + 1 };

/* An end of an interval is found to this many standard deviations. */
#define CLOSE_ENOUGH 1e-7

/* Of the wider belief less the narrower. */
typedef struct Difference {
    const Distribution *wider;
    bool in_logs;
    int count;
    double points[MOST_POINTS], weights[MOST_POINTS];
    Tail tail;
    double chance;
} Difference;

static double quantile_on_scale(const Distribution *d, double p, Tail tail, bool in_logs) {
    double x = distribution_quantile(d, p, tail);
    return in_logs ? log(x) : x;
}

static double spread_of(const Distribution *d, bool in_logs) {
    return quantile_on_scale(d, 0.1, UPPER_TAIL, in_logs) -
           quantile_on_scale(d, 0.1, LOWER_TAIL, in_logs);
}

/* Few observations leave a corner at the edge of a beta, or heavy tails on a Student. Logs
 * smooth the corner at 0, unless the density is infinite there. */
static int steps_for(const Distribution *d, bool in_logs) {
    const double *p = d->parameters;
    if (d->family->id == FAMILY_NORMAL)
        return SMOOTH_STEPS;
    double least = d->family->id == FAMILY_BETA ? fmin(p[0], p[1]) : p[0];
    if (in_logs && p[0] >= 1)
        least = p[1];
    return (int)fmax(SMOOTH_STEPS, ROUGH_STEPS / pow(fmax(least, 1), 1.5));
}

/* As a normal score, which is nearly straight in the gap, so that a root takes few steps. */
static double tail_surplus(double gap, void *context) {
    const Difference *d = context;
    double sum = 0;
    for (int i = 0; i < d->count; i++) {
        double x = d->points[i] + gap;
        sum += d->weights[i] * distribution_tail(d->wider, d->in_logs ? exp(x) : x, d->tail);
    }
    double surplus = normal_quantile(fmin(fmax(sum, 1e-12), 1 - 1e-12), LOWER_TAIL) -
                     normal_quantile(d->chance, LOWER_TAIL);
    return fabs(surplus) < CLOSE_ENOUGH ? 0 : surplus;
}

static void lay_points(Difference *d, const Distribution *narrower) {
    int steps = (int)fmax(steps_for(narrower, d->in_logs), steps_for(d->wider, d->in_logs));
    d->count = 2 * WIDEST_SCORE * steps + 1;
    for (int i = 0; i < d->count; i++) {
        double z = (double)i / steps - WIDEST_SCORE, x = distribution_at_score(narrower, z);
        d->points[i] = d->in_logs ? log(x) : x;
        d->weights[i] = exp(-z * z / 2) / sqrt(2 * M_PI) / steps;
    }
}

static wald_credible interval_of(const Distribution *base, const Distribution *arm, double level,
                                 bool in_logs) {
    bool is_swapped = spread_of(base, in_logs) > spread_of(arm, in_logs);
    const Distribution *narrower = is_swapped ? arm : base;
    Difference d = {
        .wider = is_swapped ? base : arm, .in_logs = in_logs, .chance = (1 - level) / 2};
    lay_points(&d, narrower);
    double least = quantile_on_scale(d.wider, d.chance / 2, LOWER_TAIL, in_logs) -
                   quantile_on_scale(narrower, d.chance / 2, UPPER_TAIL, in_logs);
    double most = quantile_on_scale(d.wider, d.chance / 2, UPPER_TAIL, in_logs) -
                  quantile_on_scale(narrower, d.chance / 2, LOWER_TAIL, in_logs);
    if (!isfinite(least) || !isfinite(most))
        return (wald_credible){NAN, NAN, NAN};
    d.tail = LOWER_TAIL;
    double low = find_root(tail_surplus, &d, least, most);
    d.tail = UPPER_TAIL;
    double high = find_root(tail_surplus, &d, least, most);
    return (wald_credible){NAN, is_swapped ? -high : low, is_swapped ? -low : high};
}

wald_credible lift_between(const Distribution *base, const Distribution *arm, double level) {
    wald_credible lift = interval_of(base, arm, level, false);
    lift.value = distribution_mean(arm) - distribution_mean(base);
    return lift;
}

wald_credible relative_lift_between(const Distribution *base, const Distribution *arm,
                                    double level) {
    wald_credible logs = interval_of(base, arm, level, true);
    return (wald_credible){distribution_mean(arm) / distribution_mean(base) - 1, expm1(logs.low),
                           expm1(logs.high)};
}
