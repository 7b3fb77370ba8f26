/* What the files that describe the families share. */
#ifndef WALD_PROBABILITY_DESCRIPTORS_H
#define WALD_PROBABILITY_DESCRIPTORS_H

#include "probability/numeric.h"
#include "probability/special.h"

extern const Family normal_family, lognormal_family, beta_family, gamma_family, weibull_family,
    exponential_family, uniform_family, triangular_family, pert_family, student_t_family,
    lomax_family, bernoulli_family, binomial_family, poisson_family, geometric_family,
    negative_binomial_family, hypergeometric_family, beta_binomial_family,
    beta_negative_binomial_family;

/* Only R's functions use these: F (df1, df2), and the negative binomial by size and mean. */
extern const Family fisher_family, negative_binomial_by_mean_family;

/* And these, whose parameters are those of gamma, beta and F, or t's df, followed by ncp. */
extern const Family noncentral_gamma_family, noncentral_beta_family, noncentral_fisher_family,
    noncentral_student_family;

extern const FamilyForm normal_forms[2], lognormal_forms[3], beta_forms[3], gamma_forms[4],
    weibull_forms[3], exponential_forms[2];

#define FORMS(list) .form_count = COUNT_OF(list), .forms = (list)
#define ONE_FORM(count, ...)                                                                       \
    .form_count = 1, .forms = &(const FamilyForm) {                                                \
        count, {                                                                                   \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static inline bool is_positive(double x) {
    return x > 0 && x < INFINITY;
}

/* Either tail, from the log of the upper one. */
static inline double tail_from_log_upper(double log_upper, Tail tail, bool as_log) {
    if (tail == UPPER_TAIL)
        return as_log ? log_upper : exp(log_upper);
    return as_log ? log_complement(log_upper) : -expm1(log_upper);
}

/* log(gamma(1 + 2 / shape) / gamma(1 + 1 / shape)^2), which is log(1 + (sd / mean)^2). */
double weibull_log_spread(double shape);

#endif
