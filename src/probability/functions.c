#include "probability/functions.h"

#include <string.h>

#include "probability/descriptors.h"

/* Which of R's three functions of a distribution. */
typedef enum Aspect { ASPECT_DENSITY, ASPECT_TAIL, ASPECT_QUANTILE } Aspect;

typedef struct Request {
    Aspect aspect;
    double x;
    Tail tail;
    bool as_log;
} Request;

static bool is_absent(double argument) {
    return argument == ABSENT;
}

/* R takes 0.07 * 100 for the count 7. */
static double near_whole(double x) {
    return fabs(x - round(x)) <= 1e-7 ? round(x) : x;
}

static double answer(Request r, const Family *family, double first, double second, double third) {
    Distribution d = {family, {first, second, third}, -INFINITY, INFINITY};
    if (distribution_fault(&d))
        return NAN;
    if (r.aspect == ASPECT_QUANTILE)
        return (r.as_log ? distribution_log_quantile : distribution_quantile)(&d, r.x, r.tail);
    double x = family->is_discrete ? near_whole(r.x) : r.x;
    if (r.aspect == ASPECT_TAIL)
        return (r.as_log ? distribution_log_tail : distribution_tail)(&d, x, r.tail);
    double log_density = distribution_log_density(&d, x);
    return r.as_log ? log_density : exp(log_density);
}

/* R lets a distribution shrink to a point. */
static double answer_at_point(Request r, double point) {
    if (r.aspect == ASPECT_QUANTILE)
        return point + answer(r, &poisson_family, 0, 0, 0);
    if (isnan(point))
        return NAN;
    if (r.aspect == ASPECT_DENSITY && r.x == point)
        return INFINITY;
    r.x = r.x < point ? -1 : 1;
    return answer(r, &poisson_family, 0, 0, 0);
}

static double r_norm(Request r, const double *v) {
    return v[1] == 0 ? answer_at_point(r, v[0]) : answer(r, &normal_family, v[0], v[1], 0);
}

static double r_lnorm(Request r, const double *v) {
    return v[1] == 0 ? answer_at_point(r, exp(v[0])) : answer(r, &lognormal_family, v[0], v[1], 0);
}

static double r_unif(Request r, const double *v) {
    if (v[0] == v[1] && r.aspect != ASPECT_DENSITY)
        return answer_at_point(r, v[0]);
    return answer(r, &uniform_family, v[0], v[1], 0);
}

static double r_exp(Request r, const double *v) {
    return answer(r, &exponential_family, v[0], 0, 0);
}

static double r_gamma(Request r, const double *v) {
    bool has_rate = !is_absent(v[1]), has_scale = !is_absent(v[2]);
    if (has_rate && has_scale && !(fabs(v[1] * v[2] - 1) < 1e-15))
        return NAN;
    double rate = has_rate ? v[1] : has_scale ? 1 / v[2] : 1;
    if (v[0] == 0 && rate > 0)
        return answer_at_point(r, 0);
    return answer(r, &gamma_family, v[0], rate, 0);
}

static double r_beta(Request r, const double *v) {
    return answer(r, v[2] != 0 ? &noncentral_beta_family : &beta_family, v[0], v[1], v[2]);
}

static double r_weibull(Request r, const double *v) {
    return answer(r, &weibull_family, v[0], v[1], 0);
}

static double r_t(Request r, const double *v) {
    if (v[1] == 0 || v[0] == INFINITY)
        return answer(r, &student_t_family, v[0], v[1], 1);
    return answer(r, &noncentral_student_family, v[0], v[1], 0);
}

static double r_chisq(Request r, const double *v) {
    return v[1] != 0 ? answer(r, &noncentral_gamma_family, v[0] / 2, 0.5, v[1])
                     : r_gamma(r, (double[]){v[0] / 2, 0.5, ABSENT});
}

static double r_f(Request r, const double *v) {
    bool is_central = v[2] == 0;
    if (v[1] == INFINITY)
        return answer(r, is_central ? &gamma_family : &noncentral_gamma_family, v[0] / 2, v[0] / 2,
                      v[2]);
    return answer(r, is_central ? &fisher_family : &noncentral_fisher_family, v[0], v[1], v[2]);
}

static double r_binom(Request r, const double *v) {
    return answer(r, &binomial_family, near_whole(v[0]), v[1], 0);
}

static double r_pois(Request r, const double *v) {
    return answer(r, &poisson_family, v[0], 0, 0);
}

static double r_geom(Request r, const double *v) {
    return answer(r, &geometric_family, v[0], 0, 0);
}

static double r_nbinom(Request r, const double *v) {
    if (is_absent(v[2]))
        return answer(r, &negative_binomial_family, v[0], v[1], 0);
    if (!is_absent(v[1]))
        return NAN;
    if (v[0] == INFINITY)
        return r_pois(r, v + 2);
    return answer(r, &negative_binomial_by_mean_family, v[0], v[2], 0);
}

static double r_hyper(Request r, const double *v) {
    return answer(r, &hypergeometric_family, near_whole(v[0]), near_whole(v[1]), near_whole(v[2]));
}

static bool is_flag(double argument) {
    return argument == 0 || argument == 1;
}

/* The arguments are x, `count` parameters, lower.tail unless it is a density, and log. */
static double call(double (*family)(Request, const double *), size_t count, Aspect aspect,
                   const double *arguments) {
    const double *flags = arguments + 1 + count;
    double lower = aspect == ASPECT_DENSITY ? 1 : *flags++;
    if (isnan(arguments[0]) || !is_flag(lower) || !is_flag(*flags))
        return NAN;
    Request request = {aspect, arguments[0], lower == 1 ? LOWER_TAIL : UPPER_TAIL, *flags == 1};
    return family(request, arguments + 1);
}

/* R's name; how many parameters, and how many it needs; their names; their defaults. */
#define R_FAMILIES(X)                                                                              \
    X(norm, 2, 0, ("mean", "sd"), (0, 1))                                                          \
    X(lnorm, 2, 0, ("meanlog", "sdlog"), (0, 1))                                                   \
    X(unif, 2, 0, ("min", "max"), (0, 1))                                                          \
    X(exp, 1, 0, ("rate"), (1))                                                                    \
    X(gamma, 3, 1, ("shape", "rate", "scale"), (0, ABSENT, ABSENT))                                \
    X(beta, 3, 2, ("shape1", "shape2", "ncp"), (0, 0, 0))                                          \
    X(weibull, 2, 1, ("shape", "scale"), (0, 1))                                                   \
    X(t, 2, 1, ("df", "ncp"), (0, 0))                                                              \
    X(chisq, 2, 1, ("df", "ncp"), (0, 0))                                                          \
    X(f, 3, 2, ("df1", "df2", "ncp"), (0, 0, 0))                                                   \
    X(binom, 2, 2, ("size", "prob"), (0, 0))                                                       \
    X(pois, 1, 1, ("lambda"), (0))                                                                 \
    X(geom, 1, 1, ("prob"), (0))                                                                   \
    X(nbinom, 3, 1, ("size", "prob", "mu"), (0, ABSENT, ABSENT))                                   \
    X(hyper, 3, 3, ("m", "n", "k"), (0, 0, 0))

#define DEFINE_CALL(letter, aspect, name, count)                                                   \
    static double call_##letter##name(const double *arguments) {                                   \
        return call(r_##name, count, aspect, arguments);                                           \
    }
#define DEFINE_CALLS(name, count, ...)                                                             \
    DEFINE_CALL(d, ASPECT_DENSITY, name, count)                                                    \
    DEFINE_CALL(p, ASPECT_TAIL, name, count)                                                       \
    DEFINE_CALL(q, ASPECT_QUANTILE, name, count)
R_FAMILIES(DEFINE_CALLS)

static double call_choose(const double *arguments) {
    double k = near_whole(arguments[1]);
    return is_whole(k) ? binomial_coefficient(near_whole(arguments[0]), k) : NAN;
}

static double call_lgamma(const double *arguments) {
    return log_gamma(arguments[0]);
}

#define SPREAD(...) __VA_ARGS__
#define NAMES(...) ((const char *const[]){__VA_ARGS__})
#define DEFAULTS(...) ((const double[]){__VA_ARGS__})
#define TAIL_ENTRY(letter, first, name, count, required, names, defaults)                          \
    {#letter #name,                                                                                \
     (count) + 3,                                                                                  \
     (required) + 1,                                                                               \
     NAMES(first, SPREAD names, "lower.tail", "log.p"),                                            \
     DEFAULTS(0, SPREAD defaults, 1, 0),                                                           \
     call_##letter##name},
#define ENTRIES(name, count, required, names, defaults)                                            \
    {"d" #name,                                                                                    \
     (count) + 2,                                                                                  \
     (required) + 1,                                                                               \
     NAMES("x", SPREAD names, "log"),                                                              \
     DEFAULTS(0, SPREAD defaults, 0),                                                              \
     call_d##name},                                                                                \
        TAIL_ENTRY(p, "q", name, count, required, names, defaults)                                 \
            TAIL_ENTRY(q, "p", name, count, required, names, defaults)

static const Function functions[] = {{"choose", 2, 2, NAMES("n", "k"), DEFAULTS(0, 0), call_choose},
                                     {"lgamma", 1, 1, NAMES("x"), DEFAULTS(0), call_lgamma},
                                     R_FAMILIES(ENTRIES)};

const Function *function_at(size_t index) {
    return index < COUNT_OF(functions) ? &functions[index] : NULL;
}

const Function *function_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}
