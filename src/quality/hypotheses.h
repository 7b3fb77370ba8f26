/* Checks on hypotheses, rates, costs and observations, and the likelihood ratio. */
#ifndef WALD_QUALITY_HYPOTHESES_H
#define WALD_QUALITY_HYPOTHESES_H

#include "quality/sums.h"

/* The log-likelihood ratio of n observations is per_sum * sum + per_item * n. */
typedef struct LogRatio {
    double per_sum, per_item;
} LogRatio;

/* Of the mean `over` to the mean `under`. */
LogRatio log_ratio_between(const wald_hypotheses *hypotheses, double over, double under);

static inline LogRatio log_ratio_of(const wald_hypotheses *hypotheses) {
    return log_ratio_between(hypotheses, hypotheses->alternative, hypotheses->null);
}

static inline double log_ratio_at(LogRatio ratio, double n, double sum) {
    return ratio.per_sum * sum + ratio.per_item * n;
}

/* The sum at which the ratio has this value. */
static inline double log_ratio_sum(LogRatio ratio, double n, double value) {
    return (value - ratio.per_item * n) / ratio.per_sum;
}

/* Large sums speak for the alternative. */
static inline bool is_rising(const wald_hypotheses *hypotheses) {
    return hypotheses->alternative > hypotheses->null;
}

/* The log-likelihood ratio above which rejecting costs less than accepting. */
double break_even_ratio(const wald_error_costs *costs);

/* `name` is what the message calls the value. */
bool check_rate(Job *job, const char *name, double rate);
bool check_cost(Job *job, const char *name, double cost);

bool check_rates(Job *job, double alpha, double beta);
bool check_error_costs(Job *job, const wald_error_costs *costs);
bool check_null(Job *job, const wald_hypotheses *hypotheses);
bool check_hypotheses(Job *job, const wald_hypotheses *hypotheses);

/* NULL if the family can give this value, or else what it can give: "0 or 1". */
const char *observation_fault(wald_observation family, double value);

/* `row` becomes the error's line. */
bool check_observation(Job *job, wald_observation family, double value, size_t row);

#endif
