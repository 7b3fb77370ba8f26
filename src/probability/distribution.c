/* Densities and tails of any distribution, truncated or not. */
#include <string.h>

#include "probability/descriptors.h"

const Family *const families[FAMILY_COUNT] = {
    [FAMILY_NORMAL] = &normal_family,
    [FAMILY_LOGNORMAL] = &lognormal_family,
    [FAMILY_BETA] = &beta_family,
    [FAMILY_GAMMA] = &gamma_family,
    [FAMILY_WEIBULL] = &weibull_family,
    [FAMILY_EXPONENTIAL] = &exponential_family,
    [FAMILY_UNIFORM] = &uniform_family,
    [FAMILY_TRIANGULAR] = &triangular_family,
    [FAMILY_PERT] = &pert_family,
    [FAMILY_STUDENT_T] = &student_t_family,
    [FAMILY_BERNOULLI] = &bernoulli_family,
    [FAMILY_BINOMIAL] = &binomial_family,
    [FAMILY_POISSON] = &poisson_family,
    [FAMILY_GEOMETRIC] = &geometric_family,
    [FAMILY_NEGATIVE_BINOMIAL] = &negative_binomial_family,
    [FAMILY_HYPERGEOMETRIC] = &hypergeometric_family,
    [FAMILY_BETA_BINOMIAL] = &beta_binomial_family,
    [FAMILY_BETA_NEGATIVE_BINOMIAL] = &beta_negative_binomial_family,
    [FAMILY_LOMAX] = &lomax_family,
};

const Family *family_named(const char *name) {
    for (size_t id = 0; id < FAMILY_COUNT; id++)
        if (strcmp(families[id]->name, name) == 0)
            return families[id];
    return NULL;
}

Distribution distribution_of(FamilyId family, const double *parameters) {
    Distribution d = {families[family], {0}, -INFINITY, INFINITY};
    memcpy(d.parameters, parameters, d.family->forms[0].count * sizeof(double));
    return d;
}

void distribution_support(const Distribution *d, double *least, double *greatest) {
    Profile profile = d->family->profile(d->parameters);
    *least = fmax(profile.least, d->family->is_discrete ? ceil(d->low) : d->low);
    *greatest = fmin(profile.greatest, d->family->is_discrete ? floor(d->high) : d->high);
}

static double certainty(bool holds, bool as_log) {
    return as_log ? log(holds) : holds;
}

/* The "parent" is the distribution before truncation. */
static double parent_tail(const Distribution *d, double x, Tail tail, bool as_log) {
    Profile profile = d->family->profile(d->parameters);
    bool is_discrete = d->family->is_discrete;
    if (x >= profile.greatest)
        return certainty(tail == LOWER_TAIL, as_log);
    if (is_discrete ? x < profile.least : x <= profile.least)
        return certainty(tail == UPPER_TAIL, as_log);
    return d->family->tail(d->parameters, is_discrete ? floor(x) : x, tail, as_log);
}

/* The parent's mass over a range that is so narrow that its tails would cancel: a sum for a count,
 * and otherwise three-point Gauss-Legendre. NaN if the range is too wide for that. */
static double narrow_log_mass(const Distribution *d, double low, double high) {
    const Family *family = d->family;
    if (family->is_discrete) {
        if (high - low > 10000)
            return NAN;
        double sum = -INFINITY;
        for (int step = 0; step <= (int)(high - low); step++)
            sum = log_add(sum, family->log_density(d->parameters, low + step));
        return sum;
    }
    Profile profile = family->profile(d->parameters);
    double half = (high - low) / 2, middle = low + half, node = half * sqrt(0.6);
    if (!(half < 0.01 * fmin(low - profile.least, profile.greatest - high)))
        return NAN;
    double centre = family->log_density(d->parameters, middle);
    double left = family->log_density(d->parameters, middle - node) - centre;
    double right = family->log_density(d->parameters, middle + node) - centre;
    if (!(fabs(left) + fabs(right) < 0.02))
        return NAN;
    return centre + log(half * (8 + 5 * (exp(left) + exp(right))) / 9);
}

/* The parent's mass on the part of a range that lies inside the truncation. */
static double parent_log_mass(const Distribution *d, double low, double high) {
    bool is_discrete = d->family->is_discrete;
    double least, greatest;
    distribution_support(d, &least, &greatest);
    low = fmax(least, is_discrete ? ceil(low) : low);
    high = fmin(greatest, is_discrete ? floor(high) : high);
    if (low > high || (low == high && (!is_discrete || isinf(low))))
        return -INFINITY;
    if (low == high)
        return d->family->log_density(d->parameters, low);

    double before = is_discrete ? low - 1 : low;
    double to_high = parent_tail(d, high, LOWER_TAIL, true);
    double from_low = parent_tail(d, before, UPPER_TAIL, true);
    double whole = fmin(to_high, from_low);
    double excess = to_high <= from_low ? parent_tail(d, before, LOWER_TAIL, true)
                                        : parent_tail(d, high, UPPER_TAIL, true);
    double narrow = whole - excess < 1e-3 ? narrow_log_mass(d, low, high) : NAN;
    return isnan(narrow) ? log_subtract(whole, excess) : narrow;
}

static double log_mass_kept(const Distribution *d) {
    return distribution_is_truncated(d) ? parent_log_mass(d, d->low, d->high) : 0;
}

const char *distribution_fault(const Distribution *d) {
    const char *fault = d->family->fault(d->parameters);
    if (fault || !distribution_is_truncated(d))
        return fault;
    if (!(d->low <= d->high))
        return "the lower limit must not be above the upper";
    return log_mass_kept(d) > -INFINITY ? NULL : "the limits must leave it some values";
}

double distribution_log_density(const Distribution *d, double x) {
    if (isnan(x))
        return x;
    double least, greatest;
    distribution_support(d, &least, &greatest);
    if (x < least || x > greatest || isinf(x) || (d->family->is_discrete && !is_whole(x)))
        return -INFINITY;
    return d->family->log_density(d->parameters, x) - log_mass_kept(d);
}

double distribution_log_between(const Distribution *d, double low, double high) {
    if (isnan(low) || isnan(high))
        return NAN;
    return fmin(0, parent_log_mass(d, low, high) - log_mass_kept(d));
}

double distribution_log_tail(const Distribution *d, double x, Tail tail) {
    if (isnan(x))
        return x;
    if (!distribution_is_truncated(d))
        return parent_tail(d, x, tail, true);
    double lower = parent_log_mass(d, -INFINITY, x);
    double upper = parent_log_mass(d, d->family->is_discrete ? floor(x) + 1 : x, INFINITY);
    double against = tail == LOWER_TAIL ? upper - lower : lower - upper;
    return -log_add(0, against);
}

double distribution_tail(const Distribution *d, double x, Tail tail) {
    if (isnan(x))
        return x;
    if (!distribution_is_truncated(d))
        return parent_tail(d, x, tail, false);
    return exp(distribution_log_tail(d, x, tail));
}
