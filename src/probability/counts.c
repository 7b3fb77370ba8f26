/* The families of counts. `v` holds a family's own parameters, in the order of FamilyId. */
#include "probability/descriptors.h"

/* The tails of the two beta mixtures are sums of up to this many terms. */
#define LONGEST_SUM 1e6

static bool is_count(double x) {
    return x >= 0 && is_whole(x);
}

static const char *probability_fault(double p) {
    return p >= 0 && p <= 1 ? NULL : "p must lie from 0 to 1";
}

/* Binomial */

static const char *binomial_fault(const double *v) {
    return is_count(v[0]) ? probability_fault(v[1]) : "n must be a whole number, 0 or more";
}

static Profile binomial_profile(const double *v) {
    double mean = v[0] * v[1];
    return (Profile){v[1] == 1 ? v[0] : 0, v[1] == 0 ? 0 : v[0], mean, sqrt(mean * (1 - v[1]))};
}

static double binomial_log_at(const double *v, double x) {
    return binomial_log_density(x, v[0] - x, v[1], 1 - v[1]);
}

static double binomial_beyond(const double *v, double x, Tail tail, bool as_log) {
    return beta_tail(v[1], 1 - v[1], x + 1, v[0] - x, other_tail(tail), as_log);
}

const Family binomial_family = {.id = FAMILY_BINOMIAL,
                                .name = "binomial",
                                ONE_FORM(2, "n", "p"),
                                .is_discrete = true,
                                .fault = binomial_fault,
                                .profile = binomial_profile,
                                .log_density = binomial_log_at,
                                .tail = binomial_beyond};

/* Bernoulli */

static const char *bernoulli_fault(const double *v) {
    return probability_fault(v[0]);
}

static Profile bernoulli_profile(const double *v) {
    return binomial_profile((double[]){1, v[0]});
}

static double bernoulli_log_at(const double *v, double x) {
    return x == 1 ? log(v[0]) : log1p(-v[0]);
}

static double bernoulli_beyond(const double *v, double x, Tail tail, bool as_log) {
    (void)x;
    if (as_log)
        return bernoulli_log_at(v, tail == UPPER_TAIL);
    return tail == UPPER_TAIL ? v[0] : 1 - v[0];
}

const Family bernoulli_family = {.id = FAMILY_BERNOULLI,
                                 .name = "bernoulli",
                                 ONE_FORM(1, "p"),
                                 .is_discrete = true,
                                 .fault = bernoulli_fault,
                                 .profile = bernoulli_profile,
                                 .log_density = bernoulli_log_at,
                                 .tail = bernoulli_beyond};

/* Poisson */

static const char *poisson_fault(const double *v) {
    return v[0] == 0 || is_positive(v[0]) ? NULL : "rate must be 0 or more, and finite";
}

static Profile poisson_profile(const double *v) {
    return (Profile){0, v[0] == 0 ? 0 : INFINITY, v[0], sqrt(v[0])};
}

static double poisson_log_at(const double *v, double x) {
    return poisson_log_density(x, v[0]);
}

static double poisson_beyond(const double *v, double x, Tail tail, bool as_log) {
    return gamma_tail(v[0], x + 1, other_tail(tail), as_log);
}

const Family poisson_family = {.id = FAMILY_POISSON,
                               .name = "poisson",
                               ONE_FORM(1, "rate"),
                               .is_discrete = true,
                               .fault = poisson_fault,
                               .profile = poisson_profile,
                               .log_density = poisson_log_at,
                               .tail = poisson_beyond};

/* Negative binomial */

static Profile failures_profile(double size, double p, double q) {
    return (Profile){0, size * q == 0 ? 0 : INFINITY, size * q / p, sqrt(size * q) / p};
}

static double failures_log_at(double size, double p, double q, double x) {
    return x == 0 && size == 0 ? 0 : binomial_log_density(size, x, p, q) - log1p(x / size);
}

static const char *negative_binomial_fault(const double *v) {
    if (v[0] != 0 && !is_positive(v[0]))
        return "size must be 0 or more, and finite";
    return v[1] > 0 && v[1] <= 1 ? NULL : "p must be above 0 and at most 1";
}

static Profile negative_binomial_profile(const double *v) {
    return failures_profile(v[0], v[1], 1 - v[1]);
}

static double negative_binomial_log_at(const double *v, double x) {
    return failures_log_at(v[0], v[1], 1 - v[1], x);
}

static double negative_binomial_beyond(const double *v, double x, Tail tail, bool as_log) {
    return beta_tail(v[1], 1 - v[1], v[0], x + 1, tail, as_log);
}

const Family negative_binomial_family = {.id = FAMILY_NEGATIVE_BINOMIAL,
                                         .name = "negative_binomial",
                                         ONE_FORM(2, "size", "p"),
                                         .is_discrete = true,
                                         .fault = negative_binomial_fault,
                                         .profile = negative_binomial_profile,
                                         .log_density = negative_binomial_log_at,
                                         .tail = negative_binomial_beyond};

/* Negative binomial by mean */

static const char *negative_binomial_by_mean_fault(const double *v) {
    return is_positive(v[0]) ? poisson_fault(v + 1) : "size must be positive and finite";
}

static Profile negative_binomial_by_mean_profile(const double *v) {
    return failures_profile(v[0], v[0] / (v[0] + v[1]), v[1] / (v[0] + v[1]));
}

static double negative_binomial_by_mean_log_at(const double *v, double x) {
    return failures_log_at(v[0], v[0] / (v[0] + v[1]), v[1] / (v[0] + v[1]), x);
}

static double negative_binomial_by_mean_beyond(const double *v, double x, Tail tail, bool as_log) {
    return beta_tail(v[0] / (v[0] + v[1]), v[1] / (v[0] + v[1]), v[0], x + 1, tail, as_log);
}

const Family negative_binomial_by_mean_family = {.id = FAMILY_COUNT,
                                                 .name = "negative_binomial",
                                                 ONE_FORM(2, "size", "mu"),
                                                 .is_discrete = true,
                                                 .fault = negative_binomial_by_mean_fault,
                                                 .profile = negative_binomial_by_mean_profile,
                                                 .log_density = negative_binomial_by_mean_log_at,
                                                 .tail = negative_binomial_by_mean_beyond};

/* Geometric */

static const char *geometric_fault(const double *v) {
    return negative_binomial_fault((double[]){1, v[0]});
}

static Profile geometric_profile(const double *v) {
    return failures_profile(1, v[0], 1 - v[0]);
}

static double geometric_log_at(const double *v, double x) {
    return log(v[0]) + (x == 0 ? 0 : x * log1p(-v[0]));
}

static double geometric_beyond(const double *v, double x, Tail tail, bool as_log) {
    return tail_from_log_upper((x + 1) * log1p(-v[0]), tail, as_log);
}

const Family geometric_family = {.id = FAMILY_GEOMETRIC,
                                 .name = "geometric",
                                 ONE_FORM(1, "p"),
                                 .is_discrete = true,
                                 .fault = geometric_fault,
                                 .profile = geometric_profile,
                                 .log_density = geometric_log_at,
                                 .tail = geometric_beyond};

/* Hypergeometric */

static const char *hypergeometric_fault(const double *v) {
    if (!is_count(v[0]) || !is_count(v[1]) || !is_count(v[2]))
        return "marked, unmarked and drawn must be whole numbers, 0 or more";
    return v[2] <= v[0] + v[1] ? NULL : "drawn must be at most marked + unmarked";
}

static Profile hypergeometric_profile(const double *v) {
    double total = v[0] + v[1], mean = total > 0 ? v[2] * v[0] / total : 0;
    double variance = total > 1 ? mean * (v[1] / total) * (total - v[2]) / (total - 1) : 0;
    return (Profile){fmax(0, v[2] - v[1]), fmin(v[0], v[2]), mean, sqrt(variance)};
}

static double hypergeometric_log_at(const double *v, double x) {
    return hypergeometric_log_density(x, v[0], v[1], v[2]);
}

static double hypergeometric_beyond(const double *v, double x, Tail tail, bool as_log) {
    return hypergeometric_tail(x, v[0], v[1], v[2], tail, as_log);
}

const Family hypergeometric_family = {.id = FAMILY_HYPERGEOMETRIC,
                                      .name = "hypergeometric",
                                      ONE_FORM(3, "marked", "unmarked", "drawn"),
                                      .is_discrete = true,
                                      .fault = hypergeometric_fault,
                                      .profile = hypergeometric_profile,
                                      .log_density = hypergeometric_log_at,
                                      .tail = hypergeometric_beyond};

/* Beta binomial */

static const char *beta_binomial_fault(const double *v) {
    if (!is_count(v[0]) || v[0] > LONGEST_SUM)
        return "n must be a whole number from 0 to 1,000,000";
    return beta_family.fault(v + 1);
}

static Profile beta_binomial_profile(const double *v) {
    double total = v[1] + v[2], mean = v[0] * v[1] / total;
    return (Profile){0, v[0], mean, sqrt(mean * (v[2] / total) * (total + v[0]) / (total + 1))};
}

static double beta_binomial_log_at(const double *v, double x) {
    /* Bayes' rule holds at any p, and at the posterior mean no term is large. */
    double a = v[1] + x, b = v[2] + (v[0] - x), p = a / (a + b), q = b / (a + b);
    return binomial_log_density(x, v[0] - x, p, q) + beta_log_density(p, q, v[1], v[2]) -
           beta_log_density(p, q, a, b);
}

/* log P(X <= x), summed downwards by the ratio of neighbouring terms. */
static double beta_binomial_log_below(double n, double a, double b, double x) {
    double term = 1, sum = 1, log_scale = beta_binomial_log_at((double[]){n, a, b}, x);
    for (int64_t i = (int64_t)x; i > 0 && (term > 1e-22 * sum || a < 1); i--) {
        double k = (double)i;
        term *= k / (k - 1 + a) * (n - k + b) / (n - k + 1);
        sum += term;
        if (sum < 1e100)
            continue;
        log_scale += log(sum);
        term /= sum;
        sum = 1;
    }
    return fmin(0, log_scale + log(sum));
}

/* The shorter sum serves for both tails, unless it is so near 1 that the other would lose digits.
 */
static double beta_binomial_beyond(const double *v, double x, Tail tail, bool as_log) {
    if (x >= v[0] / 2)
        return beta_binomial_beyond((double[]){v[0], v[2], v[1]}, v[0] - x - 1, other_tail(tail),
                                    as_log);
    double lower = beta_binomial_log_below(v[0], v[1], v[2], x);
    if (lower < -0.01 || v[0] > 4 * LONGEST_SUM)
        return tail_from_log_upper(lower, other_tail(tail), as_log);
    return tail_from_log_upper(beta_binomial_log_below(v[0], v[2], v[1], v[0] - x - 1), tail,
                               as_log);
}

const Family beta_binomial_family = {.id = FAMILY_BETA_BINOMIAL,
                                     .name = "beta_binomial",
                                     ONE_FORM(3, "n", "a", "b"),
                                     .is_discrete = true,
                                     .fault = beta_binomial_fault,
                                     .profile = beta_binomial_profile,
                                     .log_density = beta_binomial_log_at,
                                     .tail = beta_binomial_beyond};

/* Beta negative binomial */

static const char *beta_negative_binomial_fault(const double *v) {
    if (!is_count(v[0]) || v[0] < 1 || v[0] > LONGEST_SUM)
        return "size must be a whole number from 1 to 1,000,000";
    return beta_family.fault(v + 1);
}

static Profile beta_negative_binomial_profile(const double *v) {
    double a = v[1], mean = a > 1 ? v[0] * v[2] / (a - 1) : INFINITY;
    double variance = mean * (v[0] + a - 1) * (v[2] + a - 1) / ((a - 1) * (a - 2));
    return (Profile){0, INFINITY, mean, a > 2 ? sqrt(variance) : INFINITY, a};
}

static double beta_negative_binomial_log_at(const double *v, double x) {
    return beta_binomial_log_at((double[]){v[0] + x, v[2], v[1]}, x) - log1p(x / v[0]);
}

static double beta_negative_binomial_beyond(const double *v, double x, Tail tail, bool as_log) {
    /* At most x failures come first if size + x trials hold at least `size` successes. */
    return beta_binomial_beyond((double[]){v[0] + x, v[1], v[2]}, v[0] - 1, other_tail(tail),
                                as_log);
}

const Family beta_negative_binomial_family = {.id = FAMILY_BETA_NEGATIVE_BINOMIAL,
                                              .name = "beta_negative_binomial",
                                              ONE_FORM(3, "size", "a", "b"),
                                              .is_discrete = true,
                                              .fault = beta_negative_binomial_fault,
                                              .profile = beta_negative_binomial_profile,
                                              .log_density = beta_negative_binomial_log_at,
                                              .tail = beta_negative_binomial_beyond};
