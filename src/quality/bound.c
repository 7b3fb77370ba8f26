/* Clopper-Pearson bounds on a failure rate. */
#include <inttypes.h>

#include "quality/hypotheses.h"

static double beta_point(double a, double b, double p, Tail tail) {
    Distribution d = distribution_of(FAMILY_BETA, (double[]){a, b});
    return distribution_quantile(&d, p, tail);
}

static bool bound_rate(Job *job, uint64_t failures, uint64_t trials, double confidence,
                       wald_bound *bound) {
    double k = (double)failures, n = (double)trials;
    if (!check_rate(job, "the confidence", confidence))
        return false;
    if (trials == 0 || n > LARGEST_SAMPLE)
        return fail(job, WALD_BAD_INPUT, "the trials must number from 1 to 1e15");
    if (failures > trials)
        return fail(job, WALD_BAD_INPUT,
                    "%" PRIu64 " failures are more than the %" PRIu64 " trials", failures, trials);
    bound->lower = k == 0 ? 0 : beta_point(k, n - k + 1, confidence, UPPER_TAIL);
    bound->upper = k == n ? 1 : beta_point(k + 1, n - k, confidence, LOWER_TAIL);
    bound->rule_of_three = k == 0 && confidence == 0.95 ? fmin(1, 3 / n) : NAN;
    return true;
}

bool wald_bound_rate(uint64_t failures, uint64_t trials, double confidence, wald_bound *bound,
                     wald_error *error) {
    Job job = job_begin(NULL, error);
    return job_end(&job, bound_rate(&job, failures, trials, confidence, bound));
}

typedef struct Demonstration {
    Population at_bound;
    double failures, risk;
} Demonstration;

static bool is_shown(const void *context, double n) {
    const Demonstration *wanted = context;
    return meets(sum_at_most(&wanted->at_bound, n, wanted->failures), wanted->risk);
}

static bool bound_trials(Job *job, double failures, double upper, double confidence,
                         uint64_t *trials) {
    if (!check_rate(job, "the confidence", confidence) ||
        !check_rate(job, "the upper bound", upper))
        return false;
    Demonstration wanted = {{WALD_BERNOULLI, upper}, failures, 1 - confidence};
    double n = least_whole(is_shown, &wanted, 1, LARGEST_SAMPLE, (failures + 1) / upper);
    if (n > LARGEST_SAMPLE)
        return fail(job, WALD_TOO_LARGE, "that bound needs more than 1e15 trials; raise it");
    *trials = (uint64_t)n;
    return true;
}

bool wald_bound_trials(uint64_t failures, double upper, double confidence, uint64_t *trials,
                       wald_error *error) {
    Job job = job_begin(NULL, error);
    return job_end(&job, bound_trials(&job, (double)failures, upper, confidence, trials));
}
