/* wald_plan_optimize: the search for the stage sizes of least expected cost. */
#include "probability/special.h"
#include "quality/plans/costs.h"
#include "quality/sequential/rule.h"

#define LARGEST_COSTED_LOT 1e7
#define LARGEST_SEQUENTIAL_LOT 1e6
#define LARGEST_WIDE_LOT 5e4

/* In the units of costing_work: a second or two for each kind of search. */
#define SEARCH_BUDGET 1.5e9

static bool is_ordered(const Schedule *schedule, size_t lot) {
    size_t before = 1;
    for (size_t i = 1; i < schedule->count; before = schedule->ends[i++])
        if (schedule->ends[i] <= before || schedule->ends[i] > lot)
            return false;
    return true;
}

/* Moves each later end both ways, alone and with those after it. */
static bool try_moves(Costing *costing, Schedule *schedule, size_t step, double budget) {
    for (size_t move = 4; move < 4 * schedule->count && costing_work(costing) < budget; move++) {
        Schedule trial = *schedule;
        size_t first = move / 4, end = move & 2 ? trial.count : first + 1;
        if (move & 2 && first + 1 == trial.count)
            continue;
        for (size_t i = first; i < end; i++)
            trial.ends[i] = move & 1 ? trial.ends[i] - step : trial.ends[i] + step;
        if (!is_ordered(&trial, costing->lot))
            continue;
        if (!cost_schedule(costing, &trial, 0, NULL))
            return false;
        if (trial.cost < schedule->cost * (1 - 1e-11))
            *schedule = trial;
    }
    return true;
}

/* A pattern search, from equal stages about a single plan of `size` items. Plans whose last stage
 * takes all the rest of the lot lie far from the others, so they need a start of their own. */
static bool descend(Costing *costing, size_t count, double size, bool takes_rest, double budget) {
    Schedule schedule = {count};
    double last = fmin(fmax(size * (1 + log((double)count)), (double)count), (double)costing->lot);
    for (size_t i = 0; i < count; i++)
        schedule.ends[i] = (size_t)(last * (double)(i + 1) / (double)count);
    if (takes_rest)
        schedule.ends[count - 1] = costing->lot;
    if (!cost_schedule(costing, &schedule, 0, NULL))
        return false;
    for (size_t step = (size_t)(last / (double)count / 2) + 1; step > 0;) {
        double before = schedule.cost;
        if (!try_moves(costing, &schedule, step, budget))
            return false;
        step = schedule.cost < before ? step : step * 3 / 4;
    }
    return true;
}

/* Then no high count ever rejects early, and the band of undecided counts is as wide as the sample.
 */
static bool sampling_beats_rejecting(const wald_lot_costs *costs, size_t lot) {
    return costs->sample < costs->screen + costs->reject / (double)lot;
}

/* About what it takes to work back from a second end. */
static double sweep_work(double end) {
    return 4 * pow(end, 1.5);
}

/* No second end from `low` to `high` costs less than the information of the last at the price of
 * the first. Clears *exhaustive if the budget runs out. */
static bool search_second_ends(Costing *costing, size_t low, size_t high, double budget,
                               bool *exhaustive) {
    if (low > high)
        return true;
    if (costing_work(costing) + sweep_work((double)high) > budget) {
        *exhaustive = false;
        return true;
    }
    double bound;
    Schedule schedule = {2, {0, high}};
    if (!cost_schedule(costing, &schedule, costing->costs.sample * (double)(high - low), &bound))
        return false;
    size_t middle = (low + high) / 2;
    return low == high || bound >= costing->best.cost * (1 - 1e-11) ||
           (search_second_ends(costing, low, middle, budget, exhaustive) &&
            search_second_ends(costing, middle + 1, high - 1, budget, exhaustive));
}

/* Every way to place the ends from `stage` on. */
static bool enumerate(Costing *costing, Schedule *schedule, size_t stage) {
    if (stage == schedule->count)
        return cost_schedule(costing, schedule, 0, NULL);
    for (size_t end = stage == 1 ? 2 : schedule->ends[stage - 1] + 1; end <= costing->lot; end++) {
        schedule->ends[stage] = end;
        if (!enumerate(costing, schedule, stage + 1))
            return false;
    }
    return true;
}

static double best_single_size(const Costing *costing) {
    size_t best = 1;
    for (size_t n = 2; n < costing->singles.count; n++)
        best = costing->singles.items[n].cost < costing->singles.items[best].cost ? n : best;
    return fmax((double)best, sqrt((double)costing->singles.count));
}

static bool search_stages(Costing *costing, size_t stages, bool *exhaustive) {
    double lot = (double)costing->lot, size = best_single_size(costing);
    for (size_t count = 2; count <= stages && count <= costing->lot; count++) {
        double share = SEARCH_BUDGET / (double)(stages - 1);
        double listing = binomial_coefficient(lot - 1, (double)count - 1) * lot * (150 + 2 * lot);
        if (count > 2 && listing <= share) {
            if (!enumerate(costing, &(Schedule){count}, 1))
                return false;
            continue;
        }
        *exhaustive &= count == 2;
        bool is_wide = sampling_beats_rejecting(&costing->costs, costing->lot);
        if (!descend(costing, count, size, false, costing_work(costing) + share / 2) ||
            (is_wide && !descend(costing, count, size, true, costing_work(costing) + share / 2)))
            return false;
        /* Where no proof is in reach, the search is only a check on the descent. */
        double budget = costing_work(costing) + (sweep_work(lot) > share ? share / 10 : share);
        for (size_t low = 2; count == 2 && low <= costing->lot; low *= 2)
            if (!search_second_ends(costing, low, (size_t)fmin(2 * (double)low - 1, lot), budget,
                                    exhaustive))
                return false;
    }
    return true;
}

/* Stages that no lot can reach are left out. */
static bool report_stages(Job *job, Costing *costing, wald_optimal_plan *result) {
    const Schedule *best = &costing->best;
    result->expected_cost = best->cost;
    if (best->count == 0)
        return true;
    wald_stage *stages = NEW(job, wald_stage, best->count);
    result->plan = (wald_plan){best->count, stages};
    size_t last = best->ends[best->count - 1];
    if (stages && best->count == 1) {
        int64_t accept = last == costing->lot ? (int64_t)last : costing->singles.items[last].accept;
        stages[0] = (wald_stage){last, accept, accept + 1};
        return true;
    }
    Limits *limits = NEW(costing->job, Limits, last + 1);
    if (!stages || !limits || isnan(cost_rule(costing, best, limits)))
        return false;
    for (size_t i = 0; i < result->plan.stage_count; i++) {
        Limits at_end = limits[best->ends[i]];
        stages[i] = (wald_stage){best->ends[i] - (i ? best->ends[i - 1] : 0), (int64_t)at_end.low,
                                 (int64_t)at_end.high};
        if (stages[i].reject == stages[i].accept + 1)
            result->plan.stage_count = i + 1;
    }
    return true;
}

static bool report_sequential(Job *job, Costing *costing, wald_optimal_plan *result) {
    Limits *limits = NEW(costing->job, Limits, costing->lot + 1);
    if (!limits || isnan(result->expected_cost = cost_rule(costing, NULL, limits)))
        return false;
    if (limits[0].low >= 0 || limits[0].high <= 0)
        return true;
    result->boundary_count = backward_last_stage(WALD_BERNOULLI, limits, costing->lot);
    if (!(result->boundary = NEW(job, wald_boundary, result->boundary_count)))
        return false;
    for (size_t n = 1; n <= result->boundary_count; n++)
        result->boundary[n - 1] =
            boundary_of(&(wald_hypotheses){WALD_BERNOULLI, 0, 1}, limits[n], n);
    return true;
}

static bool check_optimize_request(Job *job, const wald_optimize_request *request) {
    const wald_lot_costs *costs = &request->costs;
    if (request->lot == 0)
        return fail(job, WALD_BAD_INPUT, "the lot must hold at least one item");
    if ((double)request->lot > (request->sequential ? LARGEST_SEQUENTIAL_LOT : LARGEST_COSTED_LOT))
        return fail(job, WALD_TOO_LARGE,
                    "a plan of least cost is limited to a lot of 10,000,000, or 1,000,000 if it is "
                    "sequential; split the lot");
    if (request->stages > 1 && (double)request->lot > LARGEST_WIDE_LOT &&
        sampling_beats_rejecting(costs, request->lot))
        return fail(job, WALD_TOO_LARGE,
                    "sampling the whole lot costs less than rejecting it, and then a plan of "
                    "several stages is "
                    "limited to a lot of 50,000; use one stage, or split the lot");
    if (request->stages > MOST_STAGES)
        return fail(job, WALD_TOO_LARGE, "a plan is limited to %d stages; use --stages sequential",
                    MOST_STAGES);
    return check_cost(job, "sample", costs->sample) && check_cost(job, "stage", costs->stage) &&
           check_cost(job, "defect", costs->defect) && check_cost(job, "reject", costs->reject) &&
           check_cost(job, "screen", costs->screen);
}

static bool optimize(Job *job, Job *scratch, const wald_optimize_request *request,
                     wald_optimal_plan *result) {
    Costing costing = {scratch, request->lot, request->stages, request->costs};
    if (!check_optimize_request(job, request) || !prior_read(scratch, request, &costing.prior))
        return false;
    StopCosts blind = verdict_costs(&costing, 0, prior_mean(&costing.prior, 0, 0));
    result->without_sampling.accept = blind.low;
    result->without_sampling.reject = blind.high;
    result->exhaustive = true;
    if (request->sequential)
        return report_sequential(job, &costing, result);
    return cost_single_plans(&costing) &&
           (costing.singles.count < 2 ||
            search_stages(&costing, request->stages, &result->exhaustive)) &&
           report_stages(job, &costing, result);
}

wald_optimal_plan *wald_plan_optimize(const wald_optimize_request *request,
                                      const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error), scratch = job_fork(&job);
    wald_optimal_plan *result = NEW_RESULT(&job, wald_optimal_plan);
    bool done = job_end(&scratch, result && optimize(&job, &scratch, request, result));
    return job_finish(&job, done ? result : NULL);
}
