/* The noncentral distributions of R's functions. Rmath's own have an absolute error of up to 1e-9,
 * and so nothing right in a far tail. Here each is a sum or an integral of positive terms, taken in
 * logs outwards from its peak. */
#include "probability/descriptors.h"

/* Terms this far below the peak, in logs, are left out. */
#define NEGLIGIBLE 40.0

enum { MOST_TERMS = 1000 };

/* Chi-squared, beta and F: central ones whose first shape is raised by a Poisson count. */

typedef struct Mixture Mixture;
struct Mixture {
    double (*central)(const Mixture *m, double shape);
    double shape, other_shape, rate;
    double x, y; /* For a beta, y is 1 - x. */
    bool is_density;
    Tail tail;
};

static double central_gamma(const Mixture *m, double shape) {
    return m->is_density ? gamma_log_density(m->x, shape) : gamma_tail(m->x, shape, m->tail, true);
}

static double central_beta(const Mixture *m, double shape) {
    return m->is_density ? beta_log_density(m->x, m->y, shape, m->other_shape)
                         : beta_tail(m->x, m->y, shape, m->other_shape, m->tail, true);
}

static double log_term(const Mixture *m, double count) {
    return poisson_log_density(count, m->rate) + m->central(m, m->shape + count);
}

/* The peak is at least sqrt(count / 2) wide, so every term of this stride stands for its
 * neighbours to full precision, as in the trapezoid rule. */
static double stride_at(double count) {
    return count < 200 ? 1 : floor(sqrt(count) / 4);
}

static bool is_rising(const Mixture *m, double count) {
    return log_term(m, count + stride_at(count)) > log_term(m, count);
}

static double peak_count(const Mixture *m) {
    double low = -1, high = floor(m->rate);
    while (high < 0x1p60 && is_rising(m, high)) {
        low = high;
        high = 2 * high + 1;
    }
    while (high - low > stride_at(high)) {
        double middle = floor((low + high) / 2);
        *(is_rising(m, middle) ? &low : &high) = middle;
    }
    return high;
}

static double log_mixture(const Mixture *m) {
    double peak = peak_count(m), stride = stride_at(peak), top = log_term(m, peak), sum = 1;
    if (!isfinite(top))
        return top;
    for (int side = -1; side <= 1; side += 2) {
        double drop = 0;
        for (int k = 1; drop > -NEGLIGIBLE && k < MOST_TERMS && peak + side * k * stride >= 0;
             k++) {
            drop = log_term(m, peak + side * k * stride) - top;
            sum += exp(drop);
        }
    }
    return top + log(sum * stride);
}

/* The upper tail to about 1e-15 absolutely, or NaN. Each central tail is the last plus a step that
 * follows from the last step, which is many times quicker than taking them one by one. */
static double rough_upper_tail(Mixture m) {
    bool is_beta = m.central == central_beta;
    m.is_density = true;
    double step = exp(m.central(&m, m.shape)) * m.x * (is_beta ? m.y : 1) / m.shape;
    if (m.rate > 200 || !(step > 1e-50))
        return NAN;
    m.is_density = false;
    m.tail = UPPER_TAIL;
    double upper = exp(m.central(&m, m.shape)), weight = exp(-m.rate), sum = 0;
    for (int count = 0; count < m.rate || weight > 1e-18; count++) {
        sum += weight * upper;
        upper += step;
        step *= m.x * (is_beta ? m.shape + count + m.other_shape : 1) / (m.shape + count + 1);
        weight *= m.rate / (count + 1);
    }
    return fmin(sum, 1);
}

/* A tail near 1 has more digits as the complement of the other. */
static double mixture_tail(Mixture m, Tail tail, bool as_log) {
    double p = tail == UPPER_TAIL ? rough_upper_tail(m) : 1 - rough_upper_tail(m);
    if (p > 1e-3 && (!as_log || p < 0.999))
        return as_log ? log(p) : p;
    m.tail = tail;
    double log_p = log_mixture(&m);
    if (log_p > -0.01) {
        m.tail = other_tail(tail);
        log_p = log_complement(log_mixture(&m));
    }
    return as_log ? log_p : exp(log_p);
}

static double mixture_log_density(Mixture m) {
    m.is_density = true;
    return log_mixture(&m);
}

static Mixture gamma_mixture(const double *v, double x) {
    return (Mixture){central_gamma, v[0], 0, v[2] / 2, x * v[1]};
}

static Mixture beta_mixture(const double *v, double x) {
    return (Mixture){central_beta, v[0], v[1], v[2] / 2, x, 1 - x};
}

static Mixture fisher_mixture(const double *v, double x) {
    double odds = x * (v[0] / v[1]);
    return (Mixture){
        central_beta,  v[0] / 2, v[1] / 2, v[2] / 2, isinf(odds) ? 1 : odds / (1 + odds),
        1 / (1 + odds)};
}

static const char *shapes_fault(const double *v) {
    return is_positive(v[0]) && is_positive(v[1]) && v[2] >= 0 && v[2] <= 1e15
               ? NULL
               : "the shapes must be positive, and ncp from 0 to 1e15";
}

/* R's functions need only the supports, and the search for a quantile needs no close guess. */
static Profile positive_profile(const double *v) {
    (void)v;
    return (Profile){0, INFINITY, NAN, NAN};
}

static Profile share_profile(const double *v) {
    (void)v;
    return (Profile){0, 1, NAN, NAN};
}

static Profile real_profile(const double *v) {
    (void)v;
    return (Profile){-INFINITY, INFINITY, NAN, NAN};
}

static double any_guess(const double *v, double p, Tail tail) {
    (void)v, (void)p, (void)tail;
    return 0.5;
}

static double gamma_log_at(const double *v, double x) {
    return mixture_log_density(gamma_mixture(v, x)) + log(v[1]);
}

static double gamma_beyond(const double *v, double x, Tail tail, bool as_log) {
    return mixture_tail(gamma_mixture(v, x), tail, as_log);
}

static double beta_log_at(const double *v, double x) {
    return mixture_log_density(beta_mixture(v, x));
}

static double beta_beyond(const double *v, double x, Tail tail, bool as_log) {
    return mixture_tail(beta_mixture(v, x), tail, as_log);
}

static double fisher_log_at(const double *v, double x) {
    return mixture_log_density(fisher_mixture(v, x)) + log(v[0] / v[1]) -
           2 * log1p(x * (v[0] / v[1]));
}

static double fisher_beyond(const double *v, double x, Tail tail, bool as_log) {
    return mixture_tail(fisher_mixture(v, x), tail, as_log);
}

/* Student's t is (Z + ncp) / S, and is averaged over u = log S. */

typedef struct Ratio {
    double t, df, ncp;
    bool is_density;
    Tail tail;
    double top;
} Ratio;

/* Without the constant factor of the density of u. */
static double ratio_log_term(const Ratio *r, double u) {
    double z = r->t * exp(u) - r->ncp;
    return r->df * (u - expm1(2 * u) / 2) +
           (r->is_density ? u - z * z / 2 - log(2 * M_PI) / 2 : normal_tail(z, r->tail, true));
}

static double ratio_term(double u, void *context) {
    const Ratio *r = context;
    return exp(ratio_log_term(r, u) - r->top);
}

static double ratio_peak(const Ratio *r) {
    double low = -750, high = 350;
    while (high - low > 1e-11) {
        double third = (high - low) / 3;
        if (ratio_log_term(r, low + third) < ratio_log_term(r, high - third))
            low += third;
        else
            high -= third;
    }
    return low;
}

/* The panels widen away from the peak, so that none misses a cliff beside it. */
static double log_ratio(Ratio r) {
    double peak = ratio_peak(&r), sum = 0;
    if (!isfinite(r.top = ratio_log_term(&r, peak)))
        return r.top;
    for (int side = -1; side <= 1; side += 2) {
        double near = peak, width = 0.1 / (1 + sqrt(r.df) + fabs(r.ncp));
        for (; ratio_log_term(&r, near) - r.top >= -NEGLIGIBLE && width < 1e15; width *= 4) {
            double far = near + side * width;
            sum += integrate(ratio_term, &r, fmin(near, far), fmax(near, far), 1e-15 * sum);
            near = far;
        }
    }
    return r.top + log(sum) + gamma_log_density(r.df / 2, r.df / 2) + log(r.df);
}

static const char *student_fault(const double *v) {
    return v[0] > 0 && v[0] <= 1e10 && fabs(v[1]) <= 1e5
               ? NULL
               : "df must be positive and at most 1e10, and ncp within 1e5 of 0";
}

static double student_log_at(const double *v, double t) {
    return log_ratio((Ratio){t, v[0], v[1], .is_density = true});
}

/* Rmath's series is much the quicker, and has ten digits in the body of the distribution. */
static double student_beyond(const double *v, double t, Tail tail, bool as_log) {
    double p = fabs(t) < 30 && fabs(v[1]) < 30 && v[0] < 1e4
                   ? rough_noncentral_student_tail(t, v[0], v[1], tail)
                   : NAN;
    if (p > 0.01 && (!as_log || p < 0.99))
        return as_log ? log(p) : p;
    double log_p = log_ratio((Ratio){t, v[0], v[1], .tail = tail});
    if (log_p > -0.01)
        log_p = log_complement(log_ratio((Ratio){t, v[0], v[1], .tail = other_tail(tail)}));
    return as_log ? log_p : exp(log_p);
}

#define NONCENTRAL(name, fault_of, profile_of)                                                     \
    const Family noncentral_##name##_family = {.id = FAMILY_COUNT,                                 \
                                               .quantile_is_guess = true,                          \
                                               .fault = (fault_of),                                \
                                               .profile = (profile_of),                            \
                                               .log_density = name##_log_at,                       \
                                               .tail = name##_beyond,                              \
                                               .quantile = any_guess}

NONCENTRAL(gamma, shapes_fault, positive_profile);
NONCENTRAL(beta, shapes_fault, share_profile);
NONCENTRAL(fisher, shapes_fault, positive_profile);
NONCENTRAL(student, student_fault, real_profile);
