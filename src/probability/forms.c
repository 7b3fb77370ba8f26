/* The other ways of writing a family's parameters. */
#include "probability/descriptors.h"

#define BY_MOMENTS(convert)                                                                        \
    { 2, {"mean", "sd"}, convert }
#define BY_QUANTILES(convert)                                                                      \
    { 4, {NULL}, convert, true }

/* Two quantiles, the lower first. */
typedef struct Quantiles {
    double p1, x1, p2, x2;
    double shape; /* The one being tried. */
} Quantiles;

/* All NaN unless the values rise with their levels, strictly between the limits. */
static Quantiles quantiles_within(const double *given, double least, double greatest) {
    const double *low = given[0] < given[2] ? given : given + 2;
    const double *high = low == given ? given + 2 : given;
    bool valid = 0 < low[0] && low[0] < high[0] && high[0] < 1 && least < low[1] &&
                 low[1] < high[1] && high[1] < greatest;
    return valid ? (Quantiles){low[0], low[1], high[0], high[1]} : (Quantiles){NAN, NAN, NAN, NAN};
}

/* The line x = location + scale z through two points. */
static void fit_line(double z1, double x1, double z2, double x2, double *location, double *scale) {
    *scale = (x2 - x1) / (z2 - z1);
    *location = (x1 + x2) / 2 - *scale * (z1 + z2) / 2;
}

/* So that p10 and p90 give scores that are exactly opposite. */
static double upper_score(Quantiles q) {
    return q.p1 + q.p2 == 1 ? normal_quantile(q.p1, UPPER_TAIL) : normal_quantile(q.p2, LOWER_TAIL);
}

static void normal_by_quantiles(const double *given, double *parameters) {
    Quantiles q = quantiles_within(given, -INFINITY, INFINITY);
    fit_line(normal_quantile(q.p1, LOWER_TAIL), q.x1, upper_score(q), q.x2, &parameters[0],
             &parameters[1]);
}

static void lognormal_by_quantiles(const double *given, double *parameters) {
    normal_by_quantiles((double[]){given[0], log(given[1]), given[2], log(given[3])}, parameters);
}

/* sd / mean, or NaN unless both are positive. */
static double variation(const double *given) {
    return is_positive(given[0]) && is_positive(given[1]) ? given[1] / given[0] : NAN;
}

static void lognormal_by_moments(const double *given, double *parameters) {
    double variance = log1p(pow(variation(given), 2));
    parameters[0] = log(given[0]) - variance / 2;
    parameters[1] = sqrt(variance);
}

static void beta_by_moments(const double *given, double *parameters) {
    double mean = given[0], total = mean * (1 - mean) / (given[1] * given[1]) - 1;
    if (!(given[1] > 0 && total > 0))
        total = NAN;
    parameters[0] = mean * total;
    parameters[1] = (1 - mean) * total;
}

static double beta_lower_miss(double log_b, void *context) {
    const Quantiles *q = context;
    return beta_tail(q->x1, 1 - q->x1, q->shape, exp(log_b), LOWER_TAIL, false) - q->p1;
}

/* The b that meets the lower quantile, for this a. */
static double beta_partner(Quantiles *q, double a) {
    q->shape = a;
    double centre = log(a) + log1p(-q->x1) - log(q->x1);
    for (int doubling = 0; doubling < 10; doubling++) {
        double reach = ldexp(1, doubling) / sqrt(1 + a * (1 - q->x1));
        double log_b = find_root(beta_lower_miss, q, centre - reach, centre + reach);
        if (!isnan(log_b))
            return exp(log_b);
    }
    return NAN;
}

static double beta_upper_miss(double log_a, void *context) {
    Quantiles *q = context;
    double a = exp(log_a);
    return beta_tail(q->x2, 1 - q->x2, a, beta_partner(q, a), LOWER_TAIL, false) - q->p2;
}

/* The shape whose log is the root of a rising function, bracketed outwards from 1. */
static double solve_shape(RealFunction *miss, void *context) {
    double step = miss(0, context) < 0 ? 2 : -0.5;
    for (int i = 1; i <= 24; i++) {
        double far = step * i, near = far - step, missed = miss(far, context);
        if (isnan(missed))
            break;
        if ((missed < 0) == (step < 0))
            return exp(find_root(miss, context, fmin(near, far), fmax(near, far)));
    }
    return NAN;
}

static void beta_by_quantiles(const double *given, double *parameters) {
    Quantiles q = quantiles_within(given, 0, 1);
    parameters[0] = isnan(q.x1) ? NAN : solve_shape(beta_upper_miss, &q);
    parameters[1] = isnan(parameters[0]) ? NAN : beta_partner(&q, parameters[0]);
}

static void gamma_by_scale(const double *given, double *parameters) {
    parameters[0] = given[0];
    parameters[1] = is_positive(given[1]) ? 1 / given[1] : NAN;
}

static void gamma_by_moments(const double *given, double *parameters) {
    double ratio = isnan(variation(given)) ? NAN : given[0] / given[1];
    parameters[0] = ratio * ratio;
    parameters[1] = ratio / given[1];
}

/* The rate that meets the upper quantile, for this shape. */
static double gamma_partner(const Quantiles *q, double shape) {
    Distribution standard = distribution_of(FAMILY_GAMMA, (double[]){shape, 1});
    return distribution_quantile(&standard, q->p2, LOWER_TAIL) / q->x2;
}

static double gamma_miss(double log_shape, void *context) {
    const Quantiles *q = context;
    double shape = exp(log_shape), x = q->x1 * gamma_partner(q, shape);
    return x > 0 ? q->p1 - gamma_tail(x, shape, LOWER_TAIL, false) : NAN;
}

static void gamma_by_quantiles(const double *given, double *parameters) {
    Quantiles q = quantiles_within(given, 0, INFINITY);
    parameters[0] = isnan(q.x1) ? NAN : solve_shape(gamma_miss, &q);
    parameters[1] = isnan(parameters[0]) ? NAN : gamma_partner(&q, parameters[0]);
}

static double weibull_miss(double log_shape, void *context) {
    return log(*(const double *)context / weibull_log_spread(exp(log_shape)));
}

static void weibull_by_moments(const double *given, double *parameters) {
    double spread = log1p(pow(variation(given), 2));
    parameters[0] = solve_shape(weibull_miss, &spread);
    parameters[1] = given[0] / exp(log_gamma(1 + 1 / parameters[0]));
}

static void weibull_by_quantiles(const double *given, double *parameters) {
    Quantiles q = quantiles_within(given, 0, INFINITY);
    double location, scale;
    fit_line(log(-log1p(-q.p1)), log(q.x1), log(-log1p(-q.p2)), log(q.x2), &location, &scale);
    parameters[0] = 1 / scale;
    parameters[1] = exp(location);
}

static void exponential_by_mean(const double *given, double *parameters) {
    parameters[0] = is_positive(given[0]) ? 1 / given[0] : NAN;
}

const FamilyForm normal_forms[] = {{2, {"mean", "sd"}}, BY_QUANTILES(normal_by_quantiles)};
const FamilyForm lognormal_forms[] = {{2, {"meanlog", "sdlog"}},
                                      BY_MOMENTS(lognormal_by_moments),
                                      BY_QUANTILES(lognormal_by_quantiles)};
const FamilyForm beta_forms[] = {
    {2, {"a", "b"}}, BY_MOMENTS(beta_by_moments), BY_QUANTILES(beta_by_quantiles)};
const FamilyForm gamma_forms[] = {{2, {"shape", "rate"}},
                                  {2, {"shape", "scale"}, gamma_by_scale},
                                  BY_MOMENTS(gamma_by_moments),
                                  BY_QUANTILES(gamma_by_quantiles)};
const FamilyForm weibull_forms[] = {
    {2, {"shape", "scale"}}, BY_MOMENTS(weibull_by_moments), BY_QUANTILES(weibull_by_quantiles)};
const FamilyForm exponential_forms[] = {{1, {"rate"}}, {1, {"mean"}, exponential_by_mean}};
