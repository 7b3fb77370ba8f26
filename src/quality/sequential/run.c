/* A sequential test on data, an observation at a time. */
#include "base/digits.h"
#include "quality/sequential/monitor.h"
#include "quality/sequential/rule.h"

/* Decimal data can touch a line exactly, though their doubles do not. */
static wald_verdict verdict_on(const wald_sprt *test, wald_boundary limits, double sum) {
    double towards = is_rising(&test->hypotheses) ? 1 : -1;
    double slack = is_counted(test->hypotheses.family) ? 0 : 1e-13 * fabs(sum);
    if (towards * (sum - limits.reject) >= -slack)
        return WALD_REJECT;
    return towards * (limits.accept - sum) >= -slack ? WALD_ACCEPT : WALD_CONTINUE;
}

static void judge(const wald_sprt *test, wald_sprt_run *run) {
    run->decision = verdict_on(test, wald_sprt_boundary(test, run->n), run->sum);
    run->log_likelihood_ratio =
        log_ratio_at(log_ratio_of(&test->hypotheses), (double)run->n, run->sum);
}

static bool refuse_observation(wald_observation family, double value, const wald_sprt_run *run,
                               wald_error *error) {
    Job job = job_begin(NULL, error);
    return job_end(&job, check_observation(&job, family, value, run->rows + 1));
}

bool wald_sprt_observe(const wald_sprt *test, wald_sprt_run *run, double value, wald_error *error) {
    if (test->on_time)
        return wald_sprt_observe_life(test, run, value, true, error);
    if (run->decision == WALD_CONTINUE)
        run->decision = test->without_sampling;
    if (run->decision != WALD_CONTINUE)
        return true;
    if (observation_fault(test->hypotheses.family, value))
        return refuse_observation(test->hypotheses.family, value, run, error);
    run->rows++;
    run->n++;
    run->sum += value;
    judge(test, run);
    return true;
}

bool wald_sprt_observe_life(const wald_sprt *test, wald_sprt_run *run, double duration, bool failed,
                            wald_error *error) {
    if (!test->on_time) {
        Job job = job_begin(NULL, error);
        return job_end(&job, fail(&job, WALD_BAD_USAGE, "this test was not created `on_time`"));
    }
    if (run->decision != WALD_CONTINUE)
        return true;
    if (observation_fault(WALD_EXPONENTIAL, duration))
        return refuse_observation(WALD_EXPONENTIAL, duration, run, error);
    wald_boundary limits = wald_sprt_boundary(test, run->n);
    double deadline = is_rising(&test->hypotheses) ? limits.reject : limits.accept;
    run->rows++;
    run->sum += duration;
    if (run->sum >= deadline)
        run->sum = deadline;
    else
        run->n += failed;
    judge(test, run);
    return true;
}

/* ---- Risk-adjusted tests ---- */

double monitor_allowance(const wald_monitor *monitor, double expected) {
    double excess = (monitor->ratio - 1) * expected;
    return monitor->family == WALD_BERNOULLI ? log1p(excess) : excess;
}

static bool is_valid_monitor(const wald_monitor *monitor) {
    return is_counted(monitor->family) && monitor->ratio > 0 && monitor->ratio != 1 &&
           isfinite(monitor->ratio) && monitor->lower <= 0 && monitor->upper > 0 &&
           isfinite(monitor->upper - monitor->lower);
}

bool check_monitor(Job *job, const wald_monitor *monitor) {
    if (is_valid_monitor(monitor))
        return true;
    if (!is_counted(monitor->family))
        return fail(job, WALD_BAD_USAGE, "a monitor needs Bernoulli or Poisson observations");
    if (!(monitor->ratio > 0 && monitor->ratio != 1 && isfinite(monitor->ratio)))
        return fail(job, WALD_BAD_INPUT,
                    "the ratio is %s, but it must be above 0, and not 1, which makes the "
                    "alternative equal to the null",
                    digits_of(monitor->ratio).text);
    return fail(job, WALD_BAD_INPUT, "the upper bound must be above 0, and the lower at most 0");
}

static bool is_possible_mean(wald_observation family, double expected) {
    return expected >= 0 && (family == WALD_BERNOULLI ? expected <= 1 : expected <= 1e9);
}

bool check_expected(Job *job, wald_observation family, double expected, size_t row) {
    return is_possible_mean(family, expected) ||
           fail_in(job, "", row, 0, "the %s of observation %zu is %s, but it must be from 0 to %s",
                   family == WALD_BERNOULLI ? "risk" : "expected count", row,
                   digits_of(expected).text, family == WALD_BERNOULLI ? "1" : "1e9");
}

bool wald_monitor_observe(const wald_monitor *monitor, wald_sprt_run *run, double expected,
                          double observed, wald_error *error) {
    if (run->decision != WALD_CONTINUE && !monitor->restarts)
        return true;
    if (!is_valid_monitor(monitor) || !is_possible_mean(monitor->family, expected) ||
        observation_fault(monitor->family, observed)) {
        Job job = job_begin(NULL, error);
        return job_end(&job, check_monitor(&job, monitor) &&
                                 check_expected(&job, monitor->family, expected, run->rows + 1) &&
                                 check_observation(&job, monitor->family, observed, run->rows + 1));
    }
    double ratio = run->decision == WALD_CONTINUE ? run->log_likelihood_ratio : 0;
    ratio += observed * log(monitor->ratio) - monitor_allowance(monitor, expected);
    run->rows++;
    run->n++;
    run->sum += observed;
    run->log_likelihood_ratio = monitor->lower == 0 ? fmax(ratio, 0) : ratio;
    run->decision = ratio >= monitor->upper - TOUCH   ? WALD_REJECT
                    : ratio <= monitor->lower + TOUCH ? WALD_ACCEPT
                                                      : WALD_CONTINUE;
    return true;
}
