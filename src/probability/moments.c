/* Means and standard deviations. Those of a truncated distribution are sums or integrals about its
 * median, which keep their digits far into a tail, where the textbook formulas cancel. */
#include "probability/descriptors.h"

/* A count with more likely values than this is integrated like a continuous quantity. */
#define MOST_TERMS 2e6

/* Minus the log of the tail at which integration stops. */
#define DEEPEST_TAIL (800 * M_LN2)

/* The mean of (X - centre)^order. */
typedef struct Moment {
    const Distribution *d;
    double centre;
    int order;
    Tail tail;
} Moment;

static double power(double x, int order) {
    return order == 1 ? x : x * x;
}

/* The moment is an integral over the tail p, here with p = exp(-depth). */
static double moment_integrand(double depth, void *context) {
    const Moment *m = context;
    double x = distribution_log_quantile(m->d, -depth, m->tail);
    return power((x - m->centre) * exp(-depth / m->order), m->order);
}

/* `index` is that of a power tail which is not cut off on this side, or 0. */
static double half_moment(Moment m, double index) {
    double sum = 0, from = M_LN2;
    while (from < DEEPEST_TAIL) {
        double to = fmin(2 * from, DEEPEST_TAIL);
        double part = integrate(moment_integrand, &m, from, to, 1e-14 * fabs(sum));
        sum += part;
        if (from > 20 && fabs(part) <= 1e-15 * fabs(sum))
            return sum;
        from = to;
    }
    return index > 0 ? sum + moment_integrand(from, &m) / (1 - m.order / index) : sum;
}

static double summed_moment(Moment m, double first, double last) {
    const Family *family = m.d->family;
    double peak = family->log_density(m.d->parameters, round(m.centre)), mass = 0, sum = 0;
    for (int step = 0; step <= (int)(last - first); step++) {
        double weight = exp(family->log_density(m.d->parameters, first + step) - peak);
        mass += weight;
        sum += weight * power(first + step - m.centre, m.order);
    }
    return sum / mass;
}

static double truncated_moment(const Distribution *d, double centre, int order) {
    double least, greatest, index = d->family->profile(d->parameters).tail_index;
    distribution_support(d, &least, &greatest);
    double below = isinf(least) ? index : 0, above = isinf(greatest) ? index : 0;
    if (below + above > 0 && index <= order)
        return above > 0 ? INFINITY : power(-INFINITY, order);
    Moment lower = {d, centre, order, LOWER_TAIL}, upper = {d, centre, order, UPPER_TAIL};
    if (d->family->is_discrete) {
        double first = distribution_quantile(d, 1e-30, LOWER_TAIL);
        double last = distribution_quantile(d, 1e-30, UPPER_TAIL);
        if (last - first <= MOST_TERMS)
            return summed_moment(lower, first, last);
    }
    return half_moment(lower, below) + half_moment(upper, above);
}

static bool loses_mass(const Distribution *d) {
    Profile profile = d->family->profile(d->parameters);
    return d->low > profile.least || d->high < profile.greatest;
}

double distribution_mean(const Distribution *d) {
    if (!loses_mass(d))
        return d->family->profile(d->parameters).mean;
    double median = distribution_quantile(d, 0.5, LOWER_TAIL);
    return median + truncated_moment(d, median, 1);
}

double distribution_sd(const Distribution *d) {
    if (!loses_mass(d))
        return d->family->profile(d->parameters).sd;
    double mean = distribution_mean(d);
    return isfinite(mean) ? sqrt(truncated_moment(d, mean, 2)) : INFINITY;
}
