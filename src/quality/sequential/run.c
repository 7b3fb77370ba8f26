/* A sequential test on data, an observation at a time. */
#include "base/digits.h"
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

/* A row's log-likelihood ratio is observed * log(ratio) less this. */
static double allowance(const wald_monitor *monitor, double expected) {
    double excess = (monitor->ratio - 1) * expected;
    return monitor->family == WALD_BERNOULLI ? log1p(excess) : excess;
}

static bool is_valid_monitor(const wald_monitor *monitor) {
    return is_counted(monitor->family) && monitor->ratio > 0 && monitor->ratio != 1 &&
           isfinite(monitor->ratio) && monitor->lower <= 0 && monitor->upper > 0 &&
           isfinite(monitor->upper - monitor->lower);
}

static bool check_monitor(Job *job, const wald_monitor *monitor) {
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

static bool check_expected(Job *job, wald_observation family, double expected, size_t row) {
    return is_possible_mean(family, expected) ||
           fail_in(job, "", row, 0, "the %s of observation %zu is %s, but it must be from 0 to %s",
                   family == WALD_BERNOULLI ? "risk" : "expected count", row,
                   digits_of(expected).text, family == WALD_BERNOULLI ? "1" : "1e9");
}

/* A sum touches a bound that it equals but for rounding. */
#define TOUCH 1e-11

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
    ratio += observed * log(monitor->ratio) - allowance(monitor, expected);
    run->rows++;
    run->n++;
    run->sum += observed;
    run->log_likelihood_ratio = monitor->lower == 0 ? fmax(ratio, 0) : ratio;
    run->decision = ratio >= monitor->upper - TOUCH   ? WALD_REJECT
                    : ratio <= monitor->lower + TOUCH ? WALD_ACCEPT
                                                      : WALD_CONTINUE;
    return true;
}

/* From each start at 0 until the next crossing, the ratio depends only on the count since. So each
 * start is one forward recursion on counts, which passes probability on to later starts. */
typedef struct Renewal {
    const wald_monitor *monitor;
    double log_ratio;
    const double *expected, *allowances;
    double *starts; /* The chance of starting from 0 at each row, with no alarm before. */
    size_t first;
    double allowed, restarted; /* Since the start at `first`. */
    LIST(Lanes) taps;
} Renewal;

static bool row_step(Renewal *renewal, Job *job, double mean, Band *step) {
    bool is_binary = renewal->monitor->family == WALD_BERNOULLI;
    double reach = 9 * sqrt(mean) + 12, first = is_binary ? 0 : fmax(floor(mean - reach), 0);
    size_t count = is_binary ? 2 : (size_t)(mean + reach - first) + 1;
    if (!RESERVE(job, &renewal->taps, count))
        return false;
    *step = (Band){(int64_t)first, count, renewal->taps.items};
    if (is_binary) {
        step->cells[0].at[0] = 1 - mean;
        step->cells[1].at[0] = mean;
    } else {
        sum_masses(&(Population){WALD_POISSON, mean}, 1, first, count, step->cells->at, LANES);
    }
    return true;
}

/* Credits what has crossed the lower bound since the last call to a start at `row`. */
static void pass_on(Renewal *renewal, const Forward *forward, size_t row) {
    double restarted = (renewal->log_ratio > 0 ? forward->low : forward->high).at[0];
    if (renewal->monitor->restarts && row > renewal->first)
        renewal->starts[row] += renewal->starts[renewal->first] * (restarted - renewal->restarted);
    renewal->restarted = restarted;
}

static bool add_row(void *context, Forward *forward, size_t stage, StageEnd *end) {
    Renewal *renewal = context;
    size_t row = renewal->first + stage;
    pass_on(renewal, forward, row);
    renewal->allowed += renewal->allowances[row];
    double lower = (renewal->monitor->lower + TOUCH + renewal->allowed) / renewal->log_ratio;
    double upper = (renewal->monitor->upper - TOUCH + renewal->allowed) / renewal->log_ratio;
    *end = (StageEnd){renewal->log_ratio > 0 ? (Limits){floor(lower), ceil(upper)}
                                             : (Limits){floor(upper), ceil(lower)}};
    Band step;
    return row_step(renewal, forward->job, renewal->expected[row], &step) &&
           forward_spread(forward, &step);
}

static bool false_alarm(Job *job, const wald_monitor *monitor, const double *expected, size_t count,
                        double *probability) {
    double *allowances = NEW(job, double, count), *starts = NEW(job, double, count + 1);
    if (!allowances || !starts || !check_monitor(job, monitor))
        return false;
    for (size_t row = 0; row < count; row++) {
        if (!check_expected(job, monitor->family, expected[row], row + 1))
            return false;
        allowances[row] = allowance(monitor, expected[row]);
    }
    Renewal renewal = {monitor, log(monitor->ratio), expected, allowances, starts};
    Forward forward = {job, .least_rate = 100 * exp(-monitor->upper), .budget = 2 * PASS_BUDGET};
    starts[0] = 1;
    *probability = 0;
    for (size_t first = 0; first < count && *probability < 1 - 1e-12; first++) {
        if (starts[first] == 0)
            continue;
        renewal.first = first;
        renewal.allowed = renewal.restarted = 0;
        double work = forward.work;
        size_t rows = forward_run(&forward, count - first, add_row, &renewal);
        if (rows == 0)
            return false;
        if (monitor->restarts && rows < count - first &&
            (forward.work - work) * (double)(count - first) > 2 * forward.budget)
            return fail(
                job, WALD_TOO_LARGE,
                "the exact chance of a false alarm over %zu rows would take too long to find",
                count);
        pass_on(&renewal, &forward, first + rows);
        *probability += starts[first] * (renewal.log_ratio > 0 ? forward.high : forward.low).at[0];
    }
    *probability = fmin(*probability, 1);
    return true;
}

bool wald_monitor_false_alarm(const wald_monitor *monitor, const double *expected, size_t count,
                              double *probability, const wald_settings *settings,
                              wald_error *error) {
    Job job = job_begin(settings, error);
    return job_end(&job, false_alarm(&job, monitor, expected, count, probability));
}
