#include "quality/plans/design.h"

#include "base/digits.h"

/* With more than one stage, the best single plan may accept no more defectives than this. */
enum { MOST_ACCEPTED = 2000 };

static bool protects_consumer(const void *context, double n) {
    const Risks *risks = context;
    return meets(sum_at_most(&risks->alternative, n, 0), risks->beta);
}

static bool check_qualities(Job *job, const wald_design_request *request) {
    double most = request->sampling == WALD_SAMPLING_POISSON ? 1e6 : 1;
    if (!(request->ltpd > 0 && request->ltpd <= most))
        return fail(job, WALD_BAD_INPUT,
                    "the LTPD is %s, but it must be a fraction defective above 0, such as 5%%",
                    digits_of(request->ltpd).text);
    if (request->zero && request->stages > 1)
        return fail(job, WALD_BAD_USAGE, "a plan that accepts on none has one stage");
    if (request->zero && isnan(request->aql))
        return check_rate(job, "beta", request->beta);
    if (!(request->aql >= 0 && request->aql < request->ltpd))
        return fail(job, WALD_BAD_INPUT,
                    "the AQL (%s) must be 0 or more and below the LTPD (%s): the AQL is the good "
                    "quality, to accept, and the LTPD the bad one, to reject",
                    digits_of(request->aql).text, digits_of(request->ltpd).text);
    return request->zero ? check_rate(job, "beta", request->beta)
                         : check_rates(job, request->alpha, request->beta);
}

static bool find_single_plan(Job *job, const wald_design_request *request, PlanSearch *search) {
    const Risks *risks = &search->risks;
    double lot = risks->null.lot, bad = risks->alternative.defectives;
    if (lot > 0 && bad == 0)
        return fail(job, WALD_NO_ANSWER,
                    "in a lot of %.0f the LTPD rounds to no defectives, which no plan can reject; "
                    "raise the LTPD, or inspect every item",
                    lot);
    if (lot > 0 && !request->zero && bad == risks->null.defectives)
        return fail(
            job, WALD_NO_ANSWER,
            "in a lot of %.0f the AQL and the LTPD both round to %.0f defective%s, so no plan "
            "can tell them apart; move them apart",
            lot, bad, bad == 1 ? "" : "s");
    double n = request->zero ? least_whole(protects_consumer, risks, 1, search->largest, 1)
                             : fixed_size(risks);
    if (n > search->largest)
        return fail(job, request->lot ? WALD_NO_ANSWER : WALD_TOO_LARGE,
                    "the plan needs more than %.0f items, which is %s; raise the LTPD or the risks",
                    search->largest, request->lot ? "the whole lot" : "the limit");
    int64_t reject = request->zero ? 1 : (int64_t)fixed_test_of_size(risks, n).threshold;
    search->single = (wald_stage){(uint64_t)n, reject - 1, reject};
    search->best = (Candidate){1, {search->single}, n};
    return true;
}

static bool add_stages(Job *job, size_t stages, PlanSearch *search) {
    if (stages > MOST_STAGES)
        return fail(job, WALD_TOO_LARGE,
                    "a plan is limited to %d stages; to decide after each item, use `wald sprt`",
                    MOST_STAGES);
    if (search->single.accept > MOST_ACCEPTED)
        return fail(
            job, WALD_TOO_LARGE,
            "the single plan accepts %.0f defectives, and the search over stages is limited "
            "to 2,000; use one stage, or `wald sprt`",
            (double)search->single.accept);
    if (fmin(search->risks.alpha, search->risks.beta) < 1e-9)
        return fail(job, WALD_TOO_LARGE,
                    "with several stages, alpha and beta must be at least 1e-9; use one stage");
    /* A double plan seldom beats one of more stages, which then prunes nearly all of them. */
    if ((stages > 2 && !anneal_plans(job, search, stages)) || !search_double_plans(job, search) ||
        (!search->exhaustive && !anneal_plans(job, search, 2)))
        return false;
    search->exhaustive &= stages == 2;
    return true;
}

static bool report_risks(Job *job, const wald_design_request *request, const PlanSearch *search,
                         wald_designed_plan *result) {
    const Risks *risks = &search->risks;
    if (result->plan.stage_count == 1) {
        double n = (double)search->single.n, accept = (double)search->single.accept;
        result->alpha = isnan(request->aql) ? NAN : sum_at_least(&risks->null, n, accept + 1);
        result->beta = sum_at_most(&risks->alternative, n, accept);
        result->expected_n = n;
        return true;
    }
    PlanCurve curve;
    wald_plan_point points[] = {{request->aql}, {request->ltpd}};
    if (!curve_prepare(job, result->plan, result->sampling, request->lot, &curve) ||
        !curve_fill(job, &curve, points, COUNT_OF(points)))
        return false;
    result->alpha = 1 - points[0].accept;
    result->beta = points[1].accept;
    result->expected_n = points[0].expected_n;
    return true;
}

static bool design(Job *job, Job *scratch, const wald_design_request *request,
                   wald_designed_plan *result) {
    result->sampling = request->sampling;
    if (!choose_sampling(job, &result->sampling, request->lot) || !check_qualities(job, request))
        return false;
    double lot = (double)request->lot, aql = isnan(request->aql) ? 0 : request->aql;
    PlanSearch search = {{sampled_population(result->sampling, lot, aql),
                          sampled_population(result->sampling, lot, request->ltpd), request->alpha,
                          request->beta},
                         lot > 0 ? lot : LARGEST_LOT,
                         .exhaustive = true};
    if (!find_single_plan(job, request, &search) ||
        (request->stages > 1 && !add_stages(scratch, request->stages, &search)))
        return false;
    result->plan = (wald_plan){search.best.stage_count,
                               COPY(job, wald_stage, search.best.stages, search.best.stage_count)};
    result->exhaustive = search.exhaustive;
    if (!result->plan.stages || !report_risks(scratch, request, &search, result))
        return false;
    result->alpha = as_reported(result->alpha, request->alpha);
    result->beta = as_reported(result->beta, request->beta);
    return true;
}

wald_designed_plan *wald_plan_design(const wald_design_request *request,
                                     const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error), scratch = job_fork(&job);
    wald_designed_plan *result = NEW_RESULT(&job, wald_designed_plan);
    bool done = job_end(&scratch, result && design(&job, &scratch, request, result));
    return job_finish(&job, done ? result : NULL);
}
