#include "quality/sums.h"

double population_sd(const Population *population) {
    double mean = population->mean;
    switch (population->family) {
    case WALD_BERNOULLI: return sqrt(mean * (1 - mean));
    case WALD_POISSON: return sqrt(mean);
    case WALD_NORMAL: return population->sd;
    default: return mean;
    }
}

Population population_after(const Population *population, double n, double found) {
    Population rest = *population;
    if (rest.lot > 0) {
        rest.lot -= n;
        rest.defectives = clamp(rest.defectives - found, 0, rest.lot);
        rest.mean = rest.lot > 0 ? rest.defectives / rest.lot : 0;
    }
    return rest;
}

Distribution sum_distribution(const Population *population, double n) {
    double mean = population->mean, marked = population->defectives;
    if (n == 0)
        return distribution_of(FAMILY_POISSON, (double[]){0});
    if (population->lot > 0)
        return distribution_of(FAMILY_HYPERGEOMETRIC,
                               (double[]){marked, population->lot - marked, n});
    switch (population->family) {
    case WALD_BERNOULLI: return distribution_of(FAMILY_BINOMIAL, (double[]){n, mean});
    case WALD_POISSON: return distribution_of(FAMILY_POISSON, (double[]){n * mean});
    case WALD_NORMAL:
        return distribution_of(FAMILY_NORMAL, (double[]){n * mean, sqrt(n) * population->sd});
    default: return distribution_of(FAMILY_GAMMA, (double[]){n, 1 / mean});
    }
}

double sum_log_density(const Population *population, double n, double sum) {
    Distribution d = sum_distribution(population, n);
    return distribution_log_density(&d, sum);
}

double sum_at_most(const Population *population, double n, double sum) {
    Distribution d = sum_distribution(population, n);
    return distribution_tail(&d, sum, LOWER_TAIL);
}

double sum_at_least(const Population *population, double n, double sum) {
    Distribution d = sum_distribution(population, n);
    return distribution_tail(&d, d.family->is_discrete ? ceil(sum) - 1 : sum, UPPER_TAIL);
}

double sum_on_side(const Population *population, double n, wald_side side, double sum) {
    return (side == WALD_AT_LEAST ? sum_at_least : sum_at_most)(population, n, sum);
}

double sum_threshold(const Population *population, double n, wald_side side, double rate) {
    Distribution d = sum_distribution(population, n);
    double quantile =
        distribution_quantile(&d, rate, side == WALD_AT_LEAST ? UPPER_TAIL : LOWER_TAIL);
    if (!d.family->is_discrete)
        return quantile;
    if (side == WALD_AT_LEAST)
        return quantile + 1;
    return meets(distribution_tail(&d, quantile, LOWER_TAIL), rate) ? quantile : quantile - 1;
}

void sum_masses(const Population *population, double n, double first, size_t count, double *masses,
                size_t stride) {
    if (count == 0)
        return;
    /* Outwards from the mean, so that only what is too small to hold underflows. */
    size_t anchor = (size_t)clamp(round(n * population->mean) - first, 0, (double)count - 1);
    double peak = exp(sum_log_density(population, n, first + (double)anchor)), mass = peak;
    masses[anchor * stride] = peak;
    for (size_t i = anchor; i + 1 < count; i++) {
        mass = mass > 0 && !(population->family == WALD_BERNOULLI && first + (double)i >= n)
                   ? mass * sum_next_ratio(population, n, first + (double)i)
                   : 0;
        masses[(i + 1) * stride] = mass;
    }
    mass = peak;
    for (size_t i = anchor; i-- > 0;) {
        mass = mass > 0 ? mass * (1 / sum_next_ratio(population, n, first + (double)i)) : 0;
        masses[i * stride] = mass;
    }
}

double least_whole(Condition *holds, const void *context, double low, double high, double guess) {
    double fails = low - 1, passes = high + 1, x = clamp(floor(guess), low, high), stride = 1;
    while (passes - fails > 1) {
        if (holds(context, x)) {
            passes = x;
            x -= stride;
        } else {
            fails = x;
            x += stride;
        }
        stride *= 2;
        if (x <= fails || x >= passes)
            x = floor(fails + (passes - fails) / 2);
    }
    return passes;
}
