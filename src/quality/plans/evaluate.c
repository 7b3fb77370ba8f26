/* wald_plan_evaluate: checks a plan, and gives its curve and its worst outgoing quality. */
#include <inttypes.h>

#include "base/digits.h"
#include "quality/plans/curve.h"

enum { DEFAULT_STEPS = 20, SURVEY_POINTS = 128, ZOOM_POINTS = 16 };

static bool check_stage(Job *job, wald_stage stage, size_t number) {
    if (stage.n == 0)
        return fail(job, WALD_BAD_INPUT, "stage %zu samples no items; n must be 1 or more", number);
    if (stage.accept < -1)
        return fail(job, WALD_BAD_INPUT,
                    "stage %zu accepts at %" PRId64 "; use -1 for a stage that cannot accept",
                    number, stage.accept);
    if (stage.reject <= stage.accept || stage.reject < 1)
        return fail(job, WALD_BAD_INPUT,
                    "stage %zu accepts at %" PRId64 " and rejects at %" PRId64
                    ", but the rejection number must be above the acceptance number and above 0",
                    number, stage.accept, stage.reject);
    return true;
}

static bool check_curve_request(Job *job, const wald_curve_request *request) {
    double total = 0;
    if (request->plan.stage_count == 0)
        return fail(job, WALD_BAD_INPUT, "a plan needs at least one stage");
    for (size_t i = 0; i < request->plan.stage_count; i++) {
        if (!check_stage(job, request->plan.stages[i], i + 1))
            return false;
        total += (double)request->plan.stages[i].n;
    }
    if (request->lot && total > (double)request->lot)
        return fail(job, WALD_BAD_INPUT,
                    "the plan samples %.0f items, more than the lot of %" PRIu64
                    "; each n is a stage's own size, not the total so far",
                    total, request->lot);
    if (total > LARGEST_LOT)
        return fail(job, WALD_TOO_LARGE, "a plan is limited to 1e12 items");
    for (size_t i = 0; i < request->at_count; i++) {
        double at = request->at[i];
        if (!(at >= 0 && at <= (request->sampling == WALD_SAMPLING_POISSON ? 1e6 : 1)))
            return fail(job, WALD_BAD_INPUT,
                        "--at has %s, but a quality is a fraction defective, such as 0.02 or 2%%",
                        digits_of(at).text);
    }
    return true;
}

/* Beyond this the plan all but never accepts. */
static double worst_quality(const PlanCurve *curve, wald_plan plan) {
    double most = 0;
    for (size_t i = 0; i < plan.stage_count; i++)
        most = fmax(most, (double)plan.stages[i].reject);
    return curve->sampling == WALD_SAMPLING_POISSON ? (2 * most + 20) / (double)plan.stages[0].n
                                                    : 1;
}

/* Round steps from 0 to where the curve has fallen below 1%. */
static bool default_grid(Job *job, const PlanCurve *curve, wald_plan_point *points) {
    static const double digits[] = {1, 2, 5};
    for (int i = 0;; i++) {
        int power = i / 3 - 14;
        double top = digits[i % 3] * pow(10, fmax(power, 0)), bottom = pow(10, fmax(-power, 0));
        for (size_t k = 0; k <= DEFAULT_STEPS; k++)
            points[k].at = (double)k * top / bottom;
        wald_plan_point *last = &points[DEFAULT_STEPS];
        if (!curve_fill(job, curve, last, 1))
            return false;
        bool is_whole_range = curve->sampling != WALD_SAMPLING_POISSON && last->at >= 1;
        if (last->accept < 0.01 || is_whole_range)
            return true;
    }
}

static size_t greatest_aoq(const wald_plan_point *points, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = points[i].aoq > points[best].aoq ? i : best;
    return best;
}

/* A survey on a log scale, and then ever closer looks between the best point's neighbours. */
static bool find_aoql(Job *job, const PlanCurve *curve, wald_plan plan, wald_plan_curve *result) {
    wald_plan_point points[SURVEY_POINTS];
    bool is_drawn = curve->sampling == WALD_SAMPLING_HYPERGEOMETRIC;
    double low = 0.1 / curve->lot, high = worst_quality(curve, plan);
    for (size_t count = SURVEY_POINTS;; count = ZOOM_POINTS) {
        for (size_t i = 0; i < count; i++)
            points[i].at = fmin(low * pow(high / low, (double)i / (double)(count - 1)), high);
        if (!curve_fill(job, curve, points, count))
            return false;
        size_t best = greatest_aoq(points, count);
        result->aoql = points[best].aoq;
        result->aoql_at = sampled_population(curve->sampling, curve->lot, points[best].at).mean;
        if (high - low <= (is_drawn ? 4 / curve->lot : 1e-7 * high))
            return true;
        /* Several points may be one number of defectives, so the next number is kept in view. */
        double margin = is_drawn ? 1 / curve->lot : 0;
        low = fmax(points[best - (best > 0)].at - margin, low);
        high = fmin(points[best + (best + 1 < count)].at + margin, high);
    }
}

static bool evaluate(Job *job, Job *scratch, const wald_curve_request *request,
                     wald_plan_curve *result) {
    size_t count = request->at_count ? request->at_count : DEFAULT_STEPS + 1;
    *result =
        (wald_plan_curve){request->sampling, count, NEW(job, wald_plan_point, count), NAN, NAN};
    PlanCurve curve;
    if (!result->points || !choose_sampling(job, &result->sampling, request->lot) ||
        !check_curve_request(job, request) ||
        !curve_prepare(scratch, request->plan, result->sampling, request->lot, &curve))
        return false;
    for (size_t i = 0; i < request->at_count; i++)
        result->points[i].at = request->at[i];
    return (request->at_count > 0 || default_grid(scratch, &curve, result->points)) &&
           curve_fill(scratch, &curve, result->points, count) &&
           (request->lot == 0 || find_aoql(scratch, &curve, request->plan, result));
}

wald_plan_curve *wald_plan_evaluate(const wald_curve_request *request,
                                    const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error), scratch = job_fork(&job);
    wald_plan_curve *result = NEW_RESULT(&job, wald_plan_curve);
    bool done = job_end(&scratch, result && evaluate(&job, &scratch, request, result));
    return job_finish(&job, done ? result : NULL);
}
