#include "probability/special.h"

#define MATHLIB_STANDALONE
#include <Rmath.h>
#include <float.h>

#include "probability/numeric.h"

double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

double log_beta(double a, double b) {
    return lbeta(a, b);
}

double log_choose(double n, double k) {
    return lchoose(n, k);
}

/* Rmath goes through logs from k = 30, and so misses whole numbers that a double can hold. */
double binomial_coefficient(double n, double k) {
    double rough = choose(n, k);
    if (!is_whole(n) || n < k || k < 0 || !(rough < 0x1p54))
        return rough;
    uint64_t exact = 1, fewer = (uint64_t)fmin(k, n - k);
    for (uint64_t i = 1; i <= fewer; i++)
        exact = exact * ((uint64_t)n - fewer + i) / i;
    return (double)exact;
}

double normal_tail(double z, Tail tail, bool as_log) {
    return pnorm(z, 0, 1, tail == LOWER_TAIL, as_log);
}

double normal_quantile(double p, Tail tail) {
    return qnorm(p, 0, 1, tail == LOWER_TAIL, false);
}

double gamma_log_density(double x, double shape) {
    return dgamma(x, shape, 1, true);
}

double gamma_tail(double x, double shape, Tail tail, bool as_log) {
    return pgamma(x, shape, 1, tail == LOWER_TAIL, as_log);
}

double gamma_quantile(double p, double shape, Tail tail) {
    return qgamma(p, shape, 1, tail == LOWER_TAIL, false);
}

/* Rmath loses digits where nearly every trial is a success, so the fewer count goes first. */
double binomial_log_density(double successes, double failures, double p, double q) {
    if (successes > failures)
        return dbinom_raw(failures, successes + failures, q, p, true);
    return dbinom_raw(successes, successes + failures, p, q, true);
}

double poisson_log_density(double k, double rate) {
    return dpois_raw(k, rate, true);
}

double beta_log_density(double x, double y, double a, double b) {
    if (a > 2 && b > 2)
        return log(a + b - 1) + binomial_log_density(a - 1, b - 1, x, y);
    return x <= y ? dbeta(x, a, b, true) : dbeta(y, b, a, true);
}

/* The log of the incomplete beta ratio from its continued fraction, by Lentz's method. It takes
 * few terms where x lies far below the mean. */
static double far_beta_log_tail(double x, double y, double a, double b) {
    double c = 1, d = (a + 1) / (1 + a * y - b * x), fraction = d;
    for (int term = 2; term < 20000; term++) {
        double m = floor(term / 2.0);
        double numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        double coefficient = numerator * x / (a + term - 1) / (a + term);
        d = 1 / (1 + coefficient * d);
        c = 1 + coefficient / c;
        fraction *= c * d;
        if (term % 2 && !(fabs(c * d - 1) > DBL_EPSILON))
            break;
    }
    return binomial_log_density(a, b, x, y) + log(b / (a + b)) + log(fraction);
}

/* Rmath's pbeta, and so its pbinom, pnbinom, pt and pf, go wrong on the way to underflow. */
double beta_tail(double x, double y, double a, double b, Tail tail, bool as_log) {
    if (x > y)
        return beta_tail(y, x, b, a, other_tail(tail), as_log);
    double p = pbeta(x, a, b, tail == LOWER_TAIL, false);
    if (p < 1e-200 && x > 0 && (x < (a + 1) / (a + b + 2)) == (tail == LOWER_TAIL)) {
        double far =
            tail == LOWER_TAIL ? far_beta_log_tail(x, y, a, b) : far_beta_log_tail(y, x, b, a);
        return as_log ? far : exp(far);
    }
    if (!as_log)
        return p;
    return p > 0.9 ? log1p(-beta_tail(x, y, a, b, other_tail(tail), false)) : log(p);
}

double beta_quantile(double p, double a, double b, Tail tail) {
    return qbeta(p, a, b, tail == LOWER_TAIL, false);
}

double student_log_density(double t, double df) {
    return dt(t, df, true);
}

/* Rmath's own asymptotic forms serve where t^2 would overflow, and for the normal limit. */
double student_tail(double t, double df, Tail tail, bool as_log) {
    if (fabs(t) > 1e100 || isinf(df))
        return pt(t, df, tail == LOWER_TAIL, as_log);
    double x = df / (df + t * t), y = t * t / (df + t * t);
    bool is_outer = (t < 0) == (tail == LOWER_TAIL);
    if (is_outer && as_log)
        return beta_tail(x, y, df / 2, 0.5, LOWER_TAIL, true) - M_LN2;
    double outer = beta_tail(x, y, df / 2, 0.5, LOWER_TAIL, false) / 2;
    return is_outer ? outer : as_log ? log1p(-outer) : 1 - outer;
}

double student_quantile(double p, double df, Tail tail) {
    return p == 0.5 ? 0 : qt(p, df, tail == LOWER_TAIL, false);
}

double hypergeometric_log_density(double k, double marked, double unmarked, double drawn) {
    return dhyper(k, marked, unmarked, drawn, true);
}

/* R sums the tail that is away from the mean. If that has one term or none, it takes k steps. */
double hypergeometric_tail(double k, double marked, double unmarked, double drawn, Tail tail,
                           bool as_log) {
    bool sums_upper = k * (marked + unmarked) > drawn * marked;
    double first = sums_upper ? k + 1 : k;
    if (sums_upper ? first < fmin(drawn, marked) : first > fmax(0, drawn - unmarked))
        return phyper(k, marked, unmarked, drawn, tail == LOWER_TAIL, as_log);
    if (sums_upper != (tail == LOWER_TAIL))
        return dhyper(first, marked, unmarked, drawn, as_log);
    double log_term = dhyper(first, marked, unmarked, drawn, true);
    return as_log ? log1mexp(-log_term) : -expm1(log_term) + 0.0;
}

double rough_noncentral_student_tail(double t, double df, double ncp, Tail tail) {
    return pnt(t, df, ncp, tail == LOWER_TAIL, false);
}
