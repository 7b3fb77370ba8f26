/* The knowledge gradient of normal beliefs (Frazier, Powell and Dayanik).
 *
 * After one measurement every mean is a line in the same standard normal surprise. The gradient is
 * the expected height of the lines' upper envelope, less its height at 0. It is summed in logs, so
 * that alternatives can still be ranked when every gradient underflows. */
#include "wald/learning.h"

#include "base/digits.h"
#include "base/parallel.h"
#include "base/text.h"
#include "probability/cholesky.h"
#include "probability/envelope.h"
#include "probability/numeric.h"
#include "probability/special.h"

typedef struct Learning {
    const wald_alternatives *given;
    size_t best, second;
    double *log_gradients;
} Learning;

/* log E[max(Z - z, 0)], for z >= 0. Far out, an asymptotic series avoids the cancellation. */
static double log_normal_excess(double z) {
    double log_density = student_log_density(z, INFINITY), u = 1 / (z * z);
    if (z < 30)
        return log(exp(log_density) - z * normal_tail(z, UPPER_TAIL, false));
    return log_density + log(u) + log1p(u * (-3 + u * (15 + u * (-105 + u * 945))));
}

static double log_envelope_gain(Line *lines, size_t count) {
    size_t kept = upper_envelope(lines, count);
    double sum = -INFINITY;
    for (size_t i = 1; i < kept; i++)
        sum = log_add(sum, log(lines[i].slope - lines[i - 1].slope) +
                               log_normal_excess(fabs(lines[i].from)));
    return sum;
}

static double sd_of(const wald_alternatives *given, size_t i) {
    return given->covariance ? sqrt(given->covariance[i * given->count + i]) : given->sds[i];
}

/* Only the best of the others matters, since none of them moves. */
static double independent_log_gradient(const Learning *learning, size_t i) {
    const wald_alternatives *given = learning->given;
    double sd = given->sds[i];
    if (sd == 0)
        return -INFINITY;
    Line lines[] = {{0, given->means[i == learning->best ? learning->second : learning->best]},
                    {sd * (sd / hypot(sd, given->noise_sds[i])), given->means[i]}};
    return log_envelope_gain(lines, 2);
}

static bool find_correlated(Job *worker, void *context, size_t i) {
    const Learning *learning = context;
    const wald_alternatives *given = learning->given;
    Job scratch = job_fork(worker);
    Line *lines = NEW(&scratch, Line, given->count);
    if (!lines)
        return job_end(&scratch, false);
    double spread = hypot(sd_of(given, i), given->noise_sds[i]);
    for (size_t j = 0; j < given->count; j++)
        lines[j] = (Line){spread > 0 ? given->covariance[i * given->count + j] / spread : 0,
                          given->means[j]};
    learning->log_gradients[i] = log_envelope_gain(lines, given->count);
    return job_end(&scratch, true);
}

static const char *name_of(Job *job, const wald_alternatives *given, size_t i) {
    const char *name = given->names ? text_format(job, "'%s'", given->names[i])
                                    : text_format(job, "alternative %zu", i);
    return name ? name : "";
}

static bool check_belief(Job *job, const wald_alternatives *given, size_t i) {
    double sd = sd_of(given, i), noise = given->noise_sds[i];
    if (!isfinite(given->means[i]) || !(sd >= 0 && noise >= 0 && isfinite(sd + noise)))
        return fail(job, WALD_BAD_INPUT,
                    "%s needs a finite mean, and an sd, variance and noise_sd of 0 or more",
                    name_of(job, given, i));
    return !given->sds || fabs(given->sds[i] - sd) <= 0.01 * sd ||
           fail(job, WALD_BAD_INPUT,
                "%s has the sd %s, but the covariance gives it the variance %s; that should be "
                "the square of the sd",
                name_of(job, given, i), digits_of(given->sds[i]).text,
                digits_of(given->covariance[i * given->count + i]).text);
}

/* A smooth covariance is nearly singular, so room is left for entries rounded to four digits. */
static bool check_covariance(Job *job, const wald_alternatives *given) {
    size_t n = given->count;
    double *correlations = NEW(job, double, n *n);
    if (!correlations)
        return false;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < i; j++) {
            double lower = given->covariance[i * n + j], upper = given->covariance[j * n + i];
            double scale = sd_of(given, i) * sd_of(given, j);
            if (!(fabs(lower - upper) <= 1e-6 * scale))
                return fail(job, WALD_BAD_INPUT,
                            "the covariance of %s and %s is both %s and %s; it must be symmetric",
                            name_of(job, given, j), name_of(job, given, i), digits_of(upper).text,
                            digits_of(lower).text);
            correlations[i * n + j] = lower == 0 ? 0 : fmax(-2, fmin(lower / scale, 2));
        }
        correlations[i * n + i] = 1 + 1e-4 * sqrt((double)n);
    }
    size_t fault = factor_products(correlations, n);
    return fault == NO_INDEX ||
           fail(job, WALD_BAD_INPUT,
                "the covariances of %s with those before it cannot all hold: the matrix must be "
                "positive semidefinite",
                name_of(job, given, fault));
}

static bool check_alternatives(Job *job, const wald_alternatives *given) {
    if (given->count < 2)
        return fail(job, WALD_BAD_INPUT, "there must be at least two alternatives to choose among");
    if (!given->means || !given->noise_sds || (!given->sds && !given->covariance))
        return fail(job, WALD_BAD_USAGE, "give means, noise_sds, and sds or a covariance");
    for (size_t i = 0; i < given->count; i++)
        if (!check_belief(job, given, i))
            return false;
    Job scratch = job_fork(job);
    return job_end(&scratch, !given->covariance || check_covariance(&scratch, given));
}

static size_t greatest_but(const double *numbers, size_t count, size_t left_out) {
    size_t greatest = left_out == 0;
    for (size_t i = 0; i < count; i++)
        if (i != left_out && numbers[i] > numbers[greatest])
            greatest = i;
    return greatest;
}

static wald_gradients *find_gradients(Job *job, const wald_alternatives *given) {
    size_t count = given->count;
    wald_gradients *result = NEW_RESULT(job, wald_gradients);
    double *logs = NEW(job, double, count);
    if (!result || !logs || !check_alternatives(job, given))
        return NULL;
    size_t best = greatest_but(given->means, count, NO_INDEX);
    Learning learning = {given, best, greatest_but(given->means, count, best), logs};
    if (given->covariance &&
        !parallel_for(job, "finding gradients", count, find_correlated, &learning))
        return NULL;
    for (size_t i = 0; !given->covariance && i < count; i++)
        logs[i] = independent_log_gradient(&learning, i);
    *result = (wald_gradients){logs, greatest_but(logs, count, NO_INDEX), best};
    for (size_t i = 0; i < count; i++)
        logs[i] = exp(logs[i]);
    return result;
}

wald_gradients *wald_knowledge_gradient(const wald_alternatives *alternatives,
                                        const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    return job_finish(&job, find_gradients(&job, alternatives));
}
