/* wald_sprt_create: chooses the rule, and reports what it really does. */
#include "base/digits.h"
#include "base/parallel.h"
#include "quality/sequential/design.h"
#include "quality/sequential/exits.h"

static bool wald_bounds(Job *job, double alpha, double beta, double *lower, double *upper) {
    if (!check_rates(job, alpha, beta))
        return false;
    *lower = log(beta) - log1p(-alpha);
    *upper = log1p(-beta) - log(alpha);
    return true;
}

bool wald_sprt_bounds(double alpha, double beta, double *lower, double *upper, wald_error *error) {
    Job job = job_begin(NULL, error);
    return job_end(&job, wald_bounds(&job, alpha, beta, lower, upper));
}

static bool given_rule(Job *job, const wald_sprt_request *request, Rule *rule) {
    wald_lines lines = request->lines;
    wald_observation family = request->hypotheses.family;
    bool rises = is_rising(&request->hypotheses);
    *rule = (Rule){lines.slope, rises ? lines.accept : lines.reject,
                   rises ? lines.reject : lines.accept, request->max_n};
    if (!(rule->low < 0 && rule->high > 0 && isfinite(rule->high - rule->low)))
        return fail(job, WALD_BAD_INPUT,
                    "the intercepts of the lines are signed, and the sum starts between them: here "
                    "ACCEPT must be %s 0 and REJECT %s it",
                    rises ? "below" : "above", rises ? "above" : "below");
    if (!isfinite(lines.slope) || (family != WALD_NORMAL && lines.slope <= 0) ||
        (family == WALD_BERNOULLI && lines.slope >= 1))
        return fail(job, WALD_BAD_INPUT,
                    "the slope of the lines is %s, but it must be a mean that an observation can "
                    "have, usually between the two hypotheses",
                    digits_of(lines.slope).text);
    rule->cut = rule->slope * (double)rule->end;
    rule->cut = is_counted(family) ? floor(rule->cut + 1e-9) + 1 : rule->cut;
    return true;
}

static bool rule_by_rates(Assessor *assessor, const wald_sprt_request *request, Rule *rule,
                          wald_sprt *test) {
    Limits bounds;
    if (!wald_bounds(assessor->job, request->alpha, request->beta, &bounds.low, &bounds.high))
        return false;
    Risks risks = risks_of(&request->hypotheses, request->alpha, request->beta);
    assessor->least_rate = fmin(request->alpha, request->beta) / 100;
    assessor->is_searching = request->design == WALD_SPRT_CALIBRATED;
    if (request->design == WALD_SPRT_MINIMAX)
        return minimax_rule(assessor, &risks, request->max_n, rule);
    *rule = rule_of_bounds(&request->hypotheses, bounds.low, bounds.high);
    if (request->design == WALD_SPRT_CALIBRATED
            ? !calibrate_bounds(assessor, &risks, request->max_n, &bounds, rule)
            : request->max_n && !widen_bounds(assessor, &risks, request->max_n, &bounds, rule))
        return false;
    test->lower = bounds.low;
    test->upper = bounds.high;
    return true;
}

static bool choose_rule(Assessor *assessor, const wald_sprt_request *request, Rule *rule,
                        wald_sprt *test) {
    if (request->design == WALD_SPRT_LINES)
        return given_rule(assessor->job, request, rule);
    if (request->design != WALD_SPRT_BAYES)
        return rule_by_rates(assessor, request, rule, test);
    if (!check_error_costs(assessor->job, &request->costs) ||
        !bayes_rule(assessor, &request->costs, request->max_n, rule, &test->without_sampling))
        return false;
    if (!rule->curved && test->without_sampling == WALD_CONTINUE) {
        double per_sum = log_ratio_of(&request->hypotheses).per_sum;
        test->lower = fmin(rule->low * per_sum, rule->high * per_sum);
        test->upper = fmax(rule->low * per_sum, rule->high * per_sum);
    }
    return true;
}

wald_boundary wald_sprt_boundary(const wald_sprt *test, uint64_t n) {
    if (test->max_n && n > 0)
        return test->boundary[(n < test->max_n ? n : test->max_n) - 1];
    wald_lines lines = test->lines;
    Rule rule = {lines.slope, fmin(lines.accept, lines.reject), fmax(lines.accept, lines.reject)};
    wald_boundary row =
        boundary_of(&test->hypotheses, rule_limits(&rule, test->hypotheses.family, n), n);
    if (test->max_n && test->on_time) {
        wald_boundary first = test->boundary[0];
        row.accept = fmin(row.accept, is_rising(&test->hypotheses) ? NAN : first.accept);
        row.reject = fmin(row.reject, is_rising(&test->hypotheses) ? first.reject : NAN);
    }
    return row;
}

static bool list_boundary(Job *job, const Rule *rule, size_t rows, wald_sprt *test) {
    if (!(test->boundary = NEW(job, wald_boundary, rows)))
        return false;
    test->boundary_count = rows;
    for (size_t n = 1; n <= rows; n++)
        test->boundary[n - 1] =
            boundary_of(&test->hypotheses, rule_limits(rule, test->hypotheses.family, n), n);
    return true;
}

/* Only the expected size matters in the search for the worst case, so its passes can end early. */
#define WORST_CASE_RATE 100

/* What is to be found out about a rule: its rates, its worst case, and each LANES of its curve. */
typedef struct Survey {
    const Assessor *assessor;
    const Rule *rule;
    wald_sprt *test;
    size_t parts, tasks; /* A task takes every so many parts. */
    size_t length;
} Survey;

static bool survey_hypotheses(Assessor *assessor, Survey *survey) {
    wald_sprt *test = survey->test;
    Lanes means = both_hypotheses(&test->hypotheses);
    Performance found;
    if (!assess(assessor, survey->rule, &means, &found))
        return false;
    test->alpha = found.reject.at[0];
    test->beta = found.accept.at[1];
    test->expected_n.null = found.expected_n.at[0];
    test->expected_n.alternative = found.expected_n.at[1];
    survey->length = found.length;
    return true;
}

static bool survey_curve(Assessor *assessor, const Survey *survey, size_t first) {
    wald_sprt_point *points = survey->test->curve + first;
    size_t left = survey->test->curve_count - first;
    Lanes means;
    Performance found;
    for (size_t lane = 0; lane < LANES; lane++)
        means.at[lane] = points[lane < left ? lane : 0].at;
    if (!assess(assessor, survey->rule, &means, &found))
        return false;
    for (size_t lane = 0; lane < LANES && lane < left; lane++) {
        points[lane].accept = found.accept.at[lane];
        points[lane].expected_n = found.expected_n.at[lane];
    }
    return true;
}

static bool survey_part(Assessor *assessor, Survey *survey, size_t part) {
    wald_sprt *test = survey->test;
    assessor->least_rate = part == 0 ? WORST_CASE_RATE : survey->assessor->least_rate;
    if (part == 0)
        return worst_expected_n(assessor, survey->rule, &test->expected_n.worst, &test->worst_at);
    return part == 1 ? survey_hypotheses(assessor, survey)
                     : survey_curve(assessor, survey, (part - 2) * LANES);
}

static bool survey_task(Job *worker, void *context, size_t task) {
    Survey *survey = context;
    Job scratch = job_fork(worker);
    Assessor assessor = {&scratch, survey->test->hypotheses, survey->test->on_time,
                         .is_searching = survey->assessor->is_searching};
    bool ok = true;
    for (size_t part = task; ok && part < survey->parts; part += survey->tasks)
        ok = survey_part(&assessor, survey, part);
    return job_end(&scratch, ok);
}

/* Where a rule's exits are kept, finding them is most of the work, so one task does it all. */
static bool report_rule(Job *job, const Assessor *assessor, const wald_sprt_request *request,
                        const Rule *rule, wald_sprt *test) {
    size_t blocks = (test->curve_count + LANES - 1) / LANES;
    bool is_shared = exits_are_kept(&test->hypotheses, rule);
    Survey survey = {assessor, rule, test, 2 + blocks, is_shared ? 1 : 2 + blocks};
    if ((!rule->curved && !check_effort(assessor, rule, 5 + (is_shared ? 0 : (double)blocks))) ||
        !parallel_for(job, "Finding the risks", survey.tasks, survey_task, &survey))
        return false;
    test->relative_error = is_approximated(assessor, rule) ? APPROXIMATION : 0;
    test->expected_n.worst =
        fmax(test->expected_n.worst, fmax(test->expected_n.null, test->expected_n.alternative));
    if (!rule->curved)
        test->lines = is_rising(&test->hypotheses)
                          ? (wald_lines){rule->slope, rule->low, rule->high}
                          : (wald_lines){rule->slope, rule->high, rule->low};
    test->max_n = rule->end;
    size_t rows = rule->end;
    if (rows == 0 && request->design == WALD_SPRT_BAYES)
        rows = (size_t)fmin((double)survey.length, ceil(10 * test->expected_n.worst));
    return list_boundary(job, rule, rows < LONGEST_BOUNDARY ? rows : LONGEST_BOUNDARY, test);
}

static void report_no_sampling(wald_sprt *test) {
    test->alpha = test->without_sampling == WALD_REJECT;
    test->beta = 1 - test->alpha;
    for (size_t i = 0; i < test->curve_count; i++)
        test->curve[i].accept = test->beta;
}

static void compare(const wald_sprt_request *request, wald_sprt *test) {
    const wald_error_costs *costs = &request->costs;
    bool by_rates = request->design != WALD_SPRT_BAYES && request->design != WALD_SPRT_LINES;
    Risks risks = risks_of(&request->hypotheses, by_rates ? request->alpha : test->alpha,
                           by_rates ? request->beta : test->beta);
    if (risks.alpha > 0 && risks.beta > 0 && risks.alpha + risks.beta < 1) {
        double n = fixed_size(&risks);
        test->fixed_n = isfinite(n) ? (uint64_t)n : 0;
    }
    if (costs->prior > 0)
        test->expected_cost =
            (1 - costs->prior) *
                (costs->false_alarm * test->alpha + costs->sample * test->expected_n.null) +
            costs->prior *
                (costs->miss * test->beta + costs->sample * test->expected_n.alternative);
}

static bool check_request(Job *job, const wald_sprt_request *request) {
    wald_observation family = request->hypotheses.family;
    if (!check_hypotheses(job, &request->hypotheses) ||
        (request->costs.prior != 0 && !check_error_costs(job, &request->costs)))
        return false;
    if (request->max_n > LONGEST_BOUNDARY)
        return fail(job, WALD_TOO_LARGE, "--max-n is limited to 2,000,000; leave it out");
    if (request->on_time && family != WALD_EXPONENTIAL)
        return fail(job, WALD_BAD_USAGE, "a test on accumulated time needs exponential hypotheses");
    if (request->on_time &&
        (request->design == WALD_SPRT_MINIMAX || request->design == WALD_SPRT_BAYES))
        return fail(job, WALD_BAD_USAGE,
                    "a test on accumulated time has straight lines; use the wald or the calibrated "
                    "design");
    for (size_t i = 0; i < request->at_count; i++) {
        double at = request->at[i];
        if (!isfinite(at) || (family != WALD_NORMAL && at < 0) ||
            (family == WALD_BERNOULLI && at > 1) || (family == WALD_EXPONENTIAL && at < 1e-300))
            return fail(job, WALD_BAD_INPUT, "--at has %s, which cannot be an observation's mean",
                        digits_of(at).text);
    }
    return true;
}

static bool create(Job *job, Job *scratch, const wald_sprt_request *request, wald_sprt *test) {
    *test = (wald_sprt){request->hypotheses,
                        request->on_time,
                        NAN,
                        NAN,
                        {NAN, NAN, NAN},
                        .worst_at = NAN,
                        .expected_cost = NAN,
                        .curve_count = request->at_count};
    if (!check_request(job, request) ||
        !(test->curve = NEW(job, wald_sprt_point, request->at_count)))
        return false;
    for (size_t i = 0; i < request->at_count; i++)
        test->curve[i].at = request->at[i];
    Assessor assessor = {scratch, request->hypotheses, request->on_time, 1e-12};
    Rule rule;
    if (!choose_rule(&assessor, request, &rule, test))
        return false;
    if (test->without_sampling != WALD_CONTINUE)
        report_no_sampling(test);
    else if (!report_rule(job, &assessor, request, &rule, test))
        return false;
    compare(request, test);
    return true;
}

wald_sprt *wald_sprt_create(const wald_sprt_request *request, const wald_settings *settings,
                            wald_error *error) {
    Job job = job_begin(settings, error), scratch = job_fork(&job);
    wald_sprt *test = NEW_RESULT(&job, wald_sprt);
    return job_finish(
        &job, job_end(&scratch, test && create(&job, &scratch, request, test)) ? test : NULL);
}
