/* wald_test_design: a fixed test by error rates or by costs, and its verdict on data. */
#include "quality/fixed.h"

typedef struct CostSearch {
    const wald_test_request *request;
    FixedTest best;
    double least;
} CostSearch;

static bool has_costs(const wald_test_request *request) {
    return request->costs.false_alarm != 0 || request->costs.miss != 0;
}

static double error_cost(const wald_error_costs *costs, FixedTest test) {
    return (1 - costs->prior) * costs->false_alarm * test.alpha +
           costs->prior * costs->miss * test.beta;
}

static FixedTest least_cost_test(const wald_test_request *request, double n) {
    if (n == 0) {
        bool rejects = break_even_ratio(&request->costs) < 0;
        return (FixedTest){0, NAN, rejects, !rejects};
    }
    Risks risks = risks_of(&request->hypotheses, 0, 0);
    return fixed_test_at(&risks, n, least_cost_threshold(&request->hypotheses, &request->costs, n));
}

/* Gives the cost of the errors alone. */
static double try_size(CostSearch *search, double n) {
    const wald_error_costs *costs = &search->request->costs;
    FixedTest test = least_cost_test(search->request, n);
    double errors = error_cost(costs, test), total = errors + costs->sample * n;
    if (total < search->least) {
        search->best = test;
        search->least = total;
    }
    return errors;
}

/* More observations never raise the cost of errors, so no size between `low` and `high` costs less
 * than the sampling of the one and the errors of the other. */
static void search_between(CostSearch *search, double low, double high, double errors_at_high) {
    if (high - low < 2 ||
        search->request->costs.sample * (low + 1) + errors_at_high >= search->least * (1 - 1e-13))
        return;
    double middle = floor((low + high) / 2);
    search_between(search, low, middle, try_size(search, middle));
    search_between(search, middle, high, errors_at_high);
}

static bool least_cost_size(Job *job, const wald_test_request *request, FixedTest *test) {
    double sample = request->costs.sample, n = 1;
    if (sample == 0)
        return fail(job, WALD_BAD_USAGE,
                    "free observations have no best number; give --sample-cost, or --n");
    CostSearch search = {request, .least = INFINITY};
    try_size(&search, 0);
    double errors = try_size(&search, n);
    while (sample * n < search.least) {
        if ((n *= 2) > 1e10)
            return fail(job, WALD_TOO_LARGE,
                        "the best sample may pass 1e10 observations; give --n, or a higher "
                        "--sample-cost");
        errors = try_size(&search, n);
    }
    search_between(&search, 0, n, errors);
    *test = search.best;
    return true;
}

static bool choose_test(Job *job, const wald_test_request *request, double n, FixedTest *test) {
    if (has_costs(request)) {
        if (!check_error_costs(job, &request->costs))
            return false;
        *test = least_cost_test(request, n);
        return n > 0 || least_cost_size(job, request, test);
    }
    Risks risks = risks_of(&request->hypotheses, request->alpha, request->beta);
    if (!(n > 0 ? check_rate(job, "alpha", risks.alpha)
                : check_rates(job, risks.alpha, risks.beta)))
        return false;
    if (n == 0 && isinf(n = fixed_size(&risks)))
        return fail(job, WALD_TOO_LARGE,
                    "the null and the alternative are so close that the test needs over 1e15 "
                    "observations; move them apart");
    *test = fixed_test_of_size(&risks, n);
    return true;
}

static bool test_alternative(Job *job, const wald_test_request *request, wald_test *result) {
    const wald_hypotheses *hypotheses = &request->hypotheses;
    FixedTest test;
    if (!choose_test(job, request, (double)result->n, &test))
        return false;
    result->n = (uint64_t)test.n;
    result->side = is_rising(hypotheses) ? WALD_AT_LEAST : WALD_AT_MOST;
    result->threshold = test.threshold;
    result->alpha = as_reported(test.alpha, request->alpha);
    result->beta = as_reported(test.beta, request->beta);
    if (has_costs(request))
        result->expected_cost = error_cost(&request->costs, test) + request->costs.sample * test.n;
    if (!request->data)
        return true;

    Population null = population_at(hypotheses, hypotheses->null);
    double sum = result->sum, prior = request->costs.prior;
    bool rejects = is_rising(hypotheses) ? sum >= test.threshold : sum <= test.threshold;
    result->decision = rejects ? WALD_REJECT : WALD_ACCEPT;
    result->p_value = sum_on_side(&null, test.n, result->side, sum);
    result->log_likelihood_ratio = log_ratio_at(log_ratio_of(hypotheses), test.n, sum);
    if (prior == 0)
        return true;
    result->posterior = 1 / (1 + exp(log((1 - prior) / prior) - result->log_likelihood_ratio));
    return check_rate(job, "the prior", prior);
}

static bool test_null_alone(Job *job, const wald_test_request *request, wald_test *result) {
    if (!request->data || has_costs(request))
        return fail(job, WALD_BAD_USAGE, "a test with no alternative needs data and alpha");
    if (!check_rate(job, "alpha", request->alpha))
        return false;
    Population null = population_at(&request->hypotheses, request->hypotheses.null);
    bool both = request->side == WALD_BOTH_SIDES;
    wald_side side = both ? WALD_AT_LEAST : request->side;
    double n = (double)result->n, rate = request->alpha / (both ? 2 : 1);
    result->side = request->side;
    result->threshold = sum_threshold(&null, n, side, rate);
    result->alpha = sum_on_side(&null, n, side, result->threshold);
    result->p_value = sum_on_side(&null, n, side, result->sum);
    if (both) {
        result->lower_threshold = sum_threshold(&null, n, WALD_AT_MOST, rate);
        result->alpha += sum_at_most(&null, n, result->lower_threshold);
        result->p_value = fmin(1, 2 * fmin(result->p_value, sum_at_most(&null, n, result->sum)));
    }
    if (!is_counted(null.family))
        result->alpha = request->alpha;
    result->decision = meets(result->p_value, request->alpha) ? WALD_REJECT : WALD_ACCEPT;
    return true;
}

static bool add_up(Job *job, const wald_test_request *request, wald_test *result) {
    long double sum = 0;
    for (size_t i = 0; i < request->data_count; i++) {
        if (!check_observation(job, request->hypotheses.family, request->data[i], i + 1))
            return false;
        sum += request->data[i];
    }
    result->sum = (double)sum;
    result->n = request->data_count;
    return result->n > 0 || fail(job, WALD_BAD_INPUT, "the data hold no observations");
}

static bool design(Job *job, const wald_test_request *request, wald_test *result) {
    bool is_alone = isnan(request->hypotheses.alternative);
    *result =
        (wald_test){request->n, 0, NAN, NAN, NAN, NAN, NAN, WALD_CONTINUE, NAN, NAN, NAN, NAN};
    if (!(is_alone ? check_null : check_hypotheses)(job, &request->hypotheses))
        return false;
    if ((double)request->n > LARGEST_SAMPLE)
        return fail(job, WALD_TOO_LARGE, "n must be at most 1e15");
    if (request->data && !add_up(job, request, result))
        return false;
    return (is_alone ? test_null_alone : test_alternative)(job, request, result);
}

wald_test *wald_test_design(const wald_test_request *request, const wald_settings *settings,
                            wald_error *error) {
    Job job = job_begin(settings, error);
    wald_test *result = NEW_RESULT(&job, wald_test);
    return job_finish(&job, result && design(&job, request, result) ? result : NULL);
}
