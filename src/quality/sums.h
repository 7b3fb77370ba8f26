/* The distribution of the sum of a sample, on which every test, plan and chart decides. Sizes and
 * counts are doubles, whole and exact up to LARGEST_SAMPLE. */
#ifndef WALD_QUALITY_SUMS_H
#define WALD_QUALITY_SUMS_H

#include "probability/family.h"
#include "probability/numeric.h"
#include "wald/hypotheses.h"

#define LARGEST_SAMPLE 1e15

/* Where observations come from. */
typedef struct Population {
    wald_observation family;
    double mean, sd;
    double lot, defectives; /* If `lot` is not 0, Bernoulli items are drawn without replacement. */
} Population;

static inline Population population_at(const wald_hypotheses *hypotheses, double mean) {
    return (Population){hypotheses->family, mean, hypotheses->sd};
}

static inline bool is_counted(wald_observation family) {
    return family == WALD_BERNOULLI || family == WALD_POISSON;
}

/* Of one observation. */
double population_sd(const Population *population);

/* What is left after n items, of which `found` were defective. */
Population population_after(const Population *population, double n, double found);

Distribution sum_distribution(const Population *population, double n);
double sum_log_density(const Population *population, double n, double sum);
double sum_at_most(const Population *population, double n, double sum);
double sum_at_least(const Population *population, double n, double sum);
double sum_on_side(const Population *population, double n, wald_side side, double sum);

/* The most generous threshold whose side has probability at most `rate`. For counts it may be one
 * that cannot be reached. */
double sum_threshold(const Population *population, double n, wald_side side, double rate);

/* For counts: P(sum + 1) / P(sum), where P(sum) is not 0. */
static inline double sum_next_ratio(const Population *population, double n, double sum) {
    if (population->family == WALD_POISSON)
        return n * population->mean / (sum + 1);
    if (population->lot == 0)
        return (n - sum) * population->mean / ((sum + 1) * (1 - population->mean));
    return (n - sum) * (population->defectives - sum) /
           ((sum + 1) * (population->lot - population->defectives - n + sum + 1));
}

/* For counts: the probabilities of `count` sums from `first`, written `stride` apart. */
void sum_masses(const Population *population, double n, double first, size_t count, double *masses,
                size_t stride);

/* The least whole number from `low` to `high` for which `holds`, which then holds for all above;
 * or high + 1. The search strides outwards from `guess`. */
typedef bool Condition(const void *context, double x);
double least_whole(Condition *holds, const void *context, double low, double high, double guess);

/* Rates that equal their limit but for rounding meet it. */
static inline bool meets(double rate, double limit) {
    return rate <= limit * (1 + 1e-12);
}

/* Such a rate is reported as the limit. */
static inline double as_reported(double rate, double limit) {
    return rate > limit && meets(rate, limit) ? limit : rate;
}

#endif
