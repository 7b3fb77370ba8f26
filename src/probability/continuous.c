/* The continuous families. `v` holds a family's own parameters, in the order of FamilyId. */
#include "probability/descriptors.h"

static const double LOG_ROOT_TWO_PI = 0.918938533204672741780329736406;

/* Minus the log of the upper tail, given either tail. */
static double hazard_at(double p, Tail tail) {
    return tail == LOWER_TAIL ? -log1p(-p) : -log(p);
}

/* One of two tails that are each known to full precision. */
static double pick_tail(double lower, double upper, Tail tail, bool as_log) {
    double p = tail == LOWER_TAIL ? lower : upper, q = tail == LOWER_TAIL ? upper : lower;
    return !as_log ? p : p > q ? log1p(-q) : log(p);
}

/* Normal */

static const char *normal_fault(const double *v) {
    if (!isfinite(v[0]))
        return "mean must be finite";
    if (!is_positive(v[1]))
        return "sd must be positive and finite";
    return NULL;
}

static Profile normal_profile(const double *v) {
    return (Profile){-INFINITY, INFINITY, v[0], v[1]};
}

static double normal_log_at(const double *v, double x) {
    double z = (x - v[0]) / v[1];
    return -0.5 * z * z - log(v[1]) - LOG_ROOT_TWO_PI;
}

static double normal_beyond(const double *v, double x, Tail tail, bool as_log) {
    return normal_tail((x - v[0]) / v[1], tail, as_log);
}

static double normal_inverse(const double *v, double p, Tail tail) {
    return v[0] + v[1] * normal_quantile(p, tail);
}

const Family normal_family = {.id = FAMILY_NORMAL,
                              .name = "normal",
                              FORMS(normal_forms),
                              .fault = normal_fault,
                              .profile = normal_profile,
                              .log_density = normal_log_at,
                              .tail = normal_beyond,
                              .quantile = normal_inverse};

/* Lognormal */

static const char *lognormal_fault(const double *v) {
    if (!isfinite(v[0]))
        return "meanlog must be finite";
    if (!is_positive(v[1]))
        return "sdlog must be positive and finite";
    return NULL;
}

static Profile lognormal_profile(const double *v) {
    double mean = exp(v[0] + v[1] * v[1] / 2);
    return (Profile){0, INFINITY, mean, mean * sqrt(expm1(v[1] * v[1]))};
}

static double lognormal_log_at(const double *v, double x) {
    return x > 0 ? normal_log_at(v, log(x)) - log(x) : -INFINITY;
}

static double lognormal_beyond(const double *v, double x, Tail tail, bool as_log) {
    return normal_beyond(v, log(x), tail, as_log);
}

static double lognormal_inverse(const double *v, double p, Tail tail) {
    return exp(normal_inverse(v, p, tail));
}

const Family lognormal_family = {.id = FAMILY_LOGNORMAL,
                                 .name = "lognormal",
                                 FORMS(lognormal_forms),
                                 .needs_names = true,
                                 .fault = lognormal_fault,
                                 .profile = lognormal_profile,
                                 .log_density = lognormal_log_at,
                                 .tail = lognormal_beyond,
                                 .quantile = lognormal_inverse};

/* Beta */

static const char *beta_fault(const double *v) {
    if (!is_positive(v[0]))
        return "a must be positive and finite";
    if (!is_positive(v[1]))
        return "b must be positive and finite";
    return NULL;
}

static Profile beta_profile(const double *v) {
    double total = v[0] + v[1], mean = v[0] / total;
    return (Profile){0, 1, mean, sqrt(mean * (v[1] / total) / (total + 1))};
}

static double beta_log_at(const double *v, double x) {
    return beta_log_density(x, 1 - x, v[0], v[1]);
}

static double beta_beyond(const double *v, double x, Tail tail, bool as_log) {
    return beta_tail(x, 1 - x, v[0], v[1], tail, as_log);
}

static double beta_inverse(const double *v, double p, Tail tail) {
    return beta_quantile(p, v[0], v[1], tail);
}

const Family beta_family = {.id = FAMILY_BETA,
                            .name = "beta",
                            FORMS(beta_forms),
                            .quantile_is_guess = true,
                            .fault = beta_fault,
                            .profile = beta_profile,
                            .log_density = beta_log_at,
                            .tail = beta_beyond,
                            .quantile = beta_inverse};

/* Gamma */

static const char *gamma_fault(const double *v) {
    if (!is_positive(v[0]))
        return "shape must be positive and finite";
    if (!is_positive(v[1]))
        return "rate must be positive and finite";
    return NULL;
}

static Profile gamma_profile(const double *v) {
    return (Profile){0, INFINITY, v[0] / v[1], sqrt(v[0]) / v[1]};
}

static double gamma_log_at(const double *v, double x) {
    return gamma_log_density(x * v[1], v[0]) + log(v[1]);
}

static double gamma_beyond(const double *v, double x, Tail tail, bool as_log) {
    return gamma_tail(x * v[1], v[0], tail, as_log);
}

static double gamma_inverse(const double *v, double p, Tail tail) {
    return gamma_quantile(p, v[0], tail) / v[1];
}

const Family gamma_family = {.id = FAMILY_GAMMA,
                             .name = "gamma",
                             FORMS(gamma_forms),
                             .needs_names = true,
                             .quantile_is_guess = true,
                             .fault = gamma_fault,
                             .profile = gamma_profile,
                             .log_density = gamma_log_at,
                             .tail = gamma_beyond,
                             .quantile = gamma_inverse};

/* Weibull */

/* For a large shape the two logs cancel, so their series in zeta(2), zeta(3)... takes over. */
double weibull_log_spread(double shape) {
    double u = 1 / shape;
    if (u > 1e-4)
        return log_gamma(1 + 2 * u) - 2 * log_gamma(1 + u);
    return u * u *
           (1.6449340668482264 - u * (2 * 1.2020569031595943 - u * 3.5 * 1.0823232337111382));
}

static const char *weibull_fault(const double *v) {
    if (!is_positive(v[0]))
        return "shape must be positive and finite";
    if (!is_positive(v[1]))
        return "scale must be positive and finite";
    return NULL;
}

static Profile weibull_profile(const double *v) {
    double mean = v[1] * exp(log_gamma(1 + 1 / v[0]));
    return (Profile){0, INFINITY, mean, mean * sqrt(expm1(weibull_log_spread(v[0])))};
}

static double weibull_log_at(const double *v, double x) {
    double z = x / v[1];
    return log(v[0] / v[1]) + (v[0] == 1 ? 0 : (v[0] - 1) * log(z)) - pow(z, v[0]);
}

static double weibull_beyond(const double *v, double x, Tail tail, bool as_log) {
    double hazard = pow(x / v[1], v[0]);
    if (tail == LOWER_TAIL && as_log && hazard < 1e-300)
        return v[0] * log(x / v[1]);
    return tail_from_log_upper(-hazard, tail, as_log);
}

static double weibull_inverse(const double *v, double p, Tail tail) {
    return v[1] * pow(hazard_at(p, tail), 1 / v[0]);
}

const Family weibull_family = {.id = FAMILY_WEIBULL,
                               .name = "weibull",
                               FORMS(weibull_forms),
                               .needs_names = true,
                               .fault = weibull_fault,
                               .profile = weibull_profile,
                               .log_density = weibull_log_at,
                               .tail = weibull_beyond,
                               .quantile = weibull_inverse};

/* Exponential */

static const char *exponential_fault(const double *v) {
    if (!is_positive(v[0]))
        return "rate must be positive and finite";
    return NULL;
}

static Profile exponential_profile(const double *v) {
    return (Profile){0, INFINITY, 1 / v[0], 1 / v[0]};
}

static double exponential_log_at(const double *v, double x) {
    return log(v[0]) - v[0] * x;
}

static double exponential_beyond(const double *v, double x, Tail tail, bool as_log) {
    return tail_from_log_upper(-v[0] * x, tail, as_log);
}

static double exponential_inverse(const double *v, double p, Tail tail) {
    return hazard_at(p, tail) / v[0];
}

const Family exponential_family = {.id = FAMILY_EXPONENTIAL,
                                   .name = "exponential",
                                   FORMS(exponential_forms),
                                   .needs_names = true,
                                   .fault = exponential_fault,
                                   .profile = exponential_profile,
                                   .log_density = exponential_log_at,
                                   .tail = exponential_beyond,
                                   .quantile = exponential_inverse};

/* Uniform */

static const char *uniform_fault(const double *v) {
    return is_positive(v[1] - v[0]) ? NULL : "min must be less than max, and both finite";
}

static Profile uniform_profile(const double *v) {
    return (Profile){v[0], v[1], v[0] / 2 + v[1] / 2, (v[1] - v[0]) / sqrt(12)};
}

static double uniform_log_at(const double *v, double x) {
    (void)x;
    return -log(v[1] - v[0]);
}

static double uniform_beyond(const double *v, double x, Tail tail, bool as_log) {
    return pick_tail((x - v[0]) / (v[1] - v[0]), (v[1] - x) / (v[1] - v[0]), tail, as_log);
}

static double uniform_inverse(const double *v, double p, Tail tail) {
    return tail == LOWER_TAIL ? v[0] + p * (v[1] - v[0]) : v[1] - p * (v[1] - v[0]);
}

const Family uniform_family = {.id = FAMILY_UNIFORM,
                               .name = "uniform",
                               ONE_FORM(2, "min", "max"),
                               .fault = uniform_fault,
                               .profile = uniform_profile,
                               .log_density = uniform_log_at,
                               .tail = uniform_beyond,
                               .quantile = uniform_inverse};

/* Triangular */

/* Written without subtracting from 1, so that it keeps its digits when the mode is at an end. */
static double triangle_below(double min, double mode, double max, double x) {
    if (x < mode)
        return (x - min) / (mode - min) * (x - min) / (max - min);
    return (mode - min + (x - mode) * (1 + (max - x) / (max - mode))) / (max - min);
}

static double triangle_reach(double min, double mode, double max, double p) {
    double past = p * (max - min) - (mode - min);
    if (past <= 0)
        return min + sqrt(p * (max - min) * (mode - min));
    return mode + past / (1 + sqrt(1 - past / (max - mode)));
}

static const char *triangular_fault(const double *v) {
    const char *fault = uniform_fault((double[]){v[0], v[2]});
    if (fault)
        return fault;
    return v[0] <= v[1] && v[1] <= v[2] ? NULL : "mode must lie from min to max";
}

static Profile triangular_profile(const double *v) {
    double rise = v[1] - v[0], fall = v[2] - v[1];
    return (Profile){v[0], v[2], (v[0] + v[1] + v[2]) / 3,
                     sqrt((rise * rise + rise * fall + fall * fall) / 18)};
}

static double triangular_log_at(const double *v, double x) {
    double height = x < v[1]   ? (x - v[0]) / (v[1] - v[0])
                    : x > v[1] ? (v[2] - x) / (v[2] - v[1])
                               : 1;
    return log(2 * height / (v[2] - v[0]));
}

static double triangular_beyond(const double *v, double x, Tail tail, bool as_log) {
    return pick_tail(triangle_below(v[0], v[1], v[2], x), triangle_below(-v[2], -v[1], -v[0], -x),
                     tail, as_log);
}

static double triangular_inverse(const double *v, double p, Tail tail) {
    return tail == LOWER_TAIL ? triangle_reach(v[0], v[1], v[2], p)
                              : -triangle_reach(-v[2], -v[1], -v[0], p);
}

const Family triangular_family = {.id = FAMILY_TRIANGULAR,
                                  .name = "triangular",
                                  ONE_FORM(3, "min", "mode", "max"),
                                  .fault = triangular_fault,
                                  .profile = triangular_profile,
                                  .log_density = triangular_log_at,
                                  .tail = triangular_beyond,
                                  .quantile = triangular_inverse};

/* Pert */

static double pert_a(const double *v) {
    return 1 + 4 * (v[1] - v[0]) / (v[2] - v[0]);
}

static double pert_b(const double *v) {
    return 1 + 4 * (v[2] - v[1]) / (v[2] - v[0]);
}

static Profile pert_profile(const double *v) {
    double mean = (v[0] + 4 * v[1] + v[2]) / 6;
    return (Profile){v[0], v[2], mean, (v[2] - v[0]) * sqrt(pert_a(v) * pert_b(v) / 252)};
}

static double pert_log_at(const double *v, double x) {
    double width = v[2] - v[0];
    return beta_log_density((x - v[0]) / width, (v[2] - x) / width, pert_a(v), pert_b(v)) -
           log(width);
}

static double pert_beyond(const double *v, double x, Tail tail, bool as_log) {
    double width = v[2] - v[0];
    return beta_tail((x - v[0]) / width, (v[2] - x) / width, pert_a(v), pert_b(v), tail, as_log);
}

static double pert_inverse(const double *v, double p, Tail tail) {
    return v[0] + (v[2] - v[0]) * beta_quantile(p, pert_a(v), pert_b(v), tail);
}

const Family pert_family = {.id = FAMILY_PERT,
                            .name = "pert",
                            ONE_FORM(3, "min", "mode", "max"),
                            .quantile_is_guess = true,
                            .fault = triangular_fault,
                            .profile = pert_profile,
                            .log_density = pert_log_at,
                            .tail = pert_beyond,
                            .quantile = pert_inverse};

/* Student t */

static const char *student_t_fault(const double *v) {
    if (!(v[0] > 0))
        return "df must be positive";
    if (!isfinite(v[1]))
        return "location must be finite";
    if (!is_positive(v[2]))
        return "scale must be positive and finite";
    return NULL;
}

static Profile student_t_profile(const double *v) {
    double sd = v[0] > 2 ? v[2] * sqrt(1 + 2 / (v[0] - 2)) : v[0] > 1 ? INFINITY : NAN;
    return (Profile){-INFINITY, INFINITY, v[0] > 1 ? v[1] : NAN, sd, v[0]};
}

static double student_t_log_at(const double *v, double x) {
    return student_log_density((x - v[1]) / v[2], v[0]) - log(v[2]);
}

static double student_t_beyond(const double *v, double x, Tail tail, bool as_log) {
    return student_tail((x - v[1]) / v[2], v[0], tail, as_log);
}

static double student_t_inverse(const double *v, double p, Tail tail) {
    return v[1] + v[2] * student_quantile(p, v[0], tail);
}

const Family student_t_family = {.id = FAMILY_STUDENT_T,
                                 .name = "student_t",
                                 ONE_FORM(3, "df", "location", "scale"),
                                 .quantile_is_guess = true,
                                 .fault = student_t_fault,
                                 .profile = student_t_profile,
                                 .log_density = student_t_log_at,
                                 .tail = student_t_beyond,
                                 .quantile = student_t_inverse};

/* Lomax */

static Profile lomax_profile(const double *v) {
    double mean = v[0] > 1 ? v[1] / (v[0] - 1) : INFINITY;
    return (Profile){0, INFINITY, mean, v[0] > 2 ? mean * sqrt(v[0] / (v[0] - 2)) : INFINITY, v[0]};
}

static double lomax_log_at(const double *v, double x) {
    return log(v[0] / v[1]) - (v[0] + 1) * log1p(x / v[1]);
}

static double lomax_beyond(const double *v, double x, Tail tail, bool as_log) {
    return tail_from_log_upper(-v[0] * log1p(x / v[1]), tail, as_log);
}

static double lomax_inverse(const double *v, double p, Tail tail) {
    return v[1] * expm1(hazard_at(p, tail) / v[0]);
}

const Family lomax_family = {.id = FAMILY_LOMAX,
                             .name = "lomax",
                             ONE_FORM(2, "shape", "scale"),
                             .needs_names = true,
                             .fault = weibull_fault,
                             .profile = lomax_profile,
                             .log_density = lomax_log_at,
                             .tail = lomax_beyond,
                             .quantile = lomax_inverse};

/* Fisher */

static const char *fisher_fault(const double *v) {
    if (!is_positive(v[0]))
        return "df1 must be positive and finite";
    if (!is_positive(v[1]))
        return "df2 must be positive and finite";
    return NULL;
}

static Profile fisher_profile(const double *v) {
    double mean = v[1] > 2 ? v[1] / (v[1] - 2) : INFINITY;
    double sd = v[1] > 4 ? mean * sqrt(2 * (v[0] + v[1] - 2) / (v[0] * (v[1] - 4))) : INFINITY;
    return (Profile){0, INFINITY, mean, sd, v[1] / 2};
}

static double fisher_log_at(const double *v, double x) {
    double odds = x * (v[0] / v[1]);
    return beta_log_density(odds / (1 + odds), 1 / (1 + odds), v[0] / 2, v[1] / 2) +
           log(v[0] / v[1]) - 2 * log1p(odds);
}

static double fisher_beyond(const double *v, double x, Tail tail, bool as_log) {
    double odds = x * (v[0] / v[1]);
    if (isinf(odds))
        return pick_tail(1, 0, tail, as_log);
    return beta_tail(odds / (1 + odds), 1 / (1 + odds), v[0] / 2, v[1] / 2, tail, as_log);
}

static double fisher_inverse(const double *v, double p, Tail tail) {
    double share = beta_quantile(p, v[0] / 2, v[1] / 2, tail);
    return share / (1 - share) * v[1] / v[0];
}

const Family fisher_family = {.id = FAMILY_COUNT,
                              .name = "f",
                              ONE_FORM(2, "df1", "df2"),
                              .quantile_is_guess = true,
                              .fault = fisher_fault,
                              .profile = fisher_profile,
                              .log_density = fisher_log_at,
                              .tail = fisher_beyond,
                              .quantile = fisher_inverse};
