/* A staged plan is worked back an item at a time, like a sequential one. Within a stage, "to stop"
 * is to finish the stage and then give a verdict that is already certain. */
#include "quality/plans/costs.h"

/* For one pass back: a few seconds. */
#define SWEEP_BUDGET 1e10

StopCosts verdict_costs(Costing *costing, size_t n, double fraction) {
    double rest = (double)(int64_t)(costing->lot - n);
    return (StopCosts){rest * costing->costs.defect * fraction,
                       costing->costs.reject + rest * costing->costs.screen};
}

static StopCosts costs_after(Costing *costing, size_t n, int64_t defectives) {
    return verdict_costs(costing, n, prior_mean(&costing->prior, (double)n, (double)defectives));
}

static bool accepts(Costing *costing, size_t n, int64_t defectives) {
    StopCosts costs = costs_after(costing, n, defectives);
    return costs.low <= costs.high;
}

static void keep_if_best(Costing *costing, const Schedule *schedule) {
    if (schedule->cost < costing->best.cost * (1 - 1e-11))
        costing->best = *schedule;
}

/* A single plan as its size grows: its chance of accepting, and the expected fraction over the lots
 * that it accepts, counting 0 for the others. */
typedef struct Acceptance {
    int64_t number;
    double chance, fraction;
    double at_number; /* The chance of just that count. */
} Acceptance;

static void count_in(Costing *costing, size_t n, double sign, Acceptance *acceptance) {
    double defectives = (double)acceptance->number;
    double chance = sign * prior_predictive(&costing->prior, (double)n, defectives);
    acceptance->chance += chance;
    acceptance->fraction += chance * prior_mean(&costing->prior, (double)n, defectives);
}

static void add_item(Costing *costing, size_t n, Acceptance *acceptance) {
    if (acceptance->number >= 0) {
        double edge = (double)acceptance->number, before = (double)n - 1;
        double lost = acceptance->at_number * prior_mean(&costing->prior, before, edge);
        acceptance->chance -= lost;
        acceptance->fraction -= lost * prior_mean(&costing->prior, (double)n, edge + 1);
    }
    while (acceptance->number < (int64_t)n && accepts(costing, n, acceptance->number + 1)) {
        acceptance->number++;
        count_in(costing, n, 1, acceptance);
    }
    for (; acceptance->number >= 0 && !accepts(costing, n, acceptance->number);
         acceptance->number--)
        count_in(costing, n, -1, acceptance);
    acceptance->at_number = acceptance->number < 0 ? 0
                                                   : prior_predictive(&costing->prior, (double)n,
                                                                      (double)acceptance->number);
}

/* What a first stage would cost if it revealed the fraction itself; a later one could still sample
 * all the rest. This is concave in n, and exact for
 * the whole lot: so once it passes the best cost, it stays above. */
static double informed_cost(Costing *costing, size_t n) {
    StopCosts costs = verdict_costs(costing, n, 1);
    if (costing->stages > 1)
        costs.high = fmin(costs.high, costing->costs.stage +
                                          costing->costs.sample * (double)(costing->lot - n));
    double verdict =
        costs.low > 0 ? costs.low * prior_capped_mean(&costing->prior, costs.high / costs.low) : 0;
    return costing->costs.stage + costing->costs.sample * (double)n + verdict;
}

bool cost_single_plans(Costing *costing) {
    const wald_lot_costs *costs = &costing->costs;
    StopCosts blind = costs_after(costing, 0, 0);
    costing->best = (Schedule){.cost = fmin(blind.low, blind.high)};
    keep_if_best(costing, &(Schedule){1, {costing->lot}, informed_cost(costing, costing->lot)});
    Acceptance acceptance = {0, 1, prior_mean(&costing->prior, 0, 0), 1};
    if (!PUSH(costing->job, &costing->singles, (SinglePlan){costing->best.cost}))
        return false;
    for (size_t n = 1; n < costing->lot; n++) {
        if ((n & (n >> 4 ? 15 : 0)) == 0 && informed_cost(costing, n) >= costing->best.cost)
            break;
        add_item(costing, n, &acceptance);
        StopCosts verdicts = verdict_costs(costing, n, acceptance.fraction);
        double cost = costs->stage + costs->sample * (double)n + verdicts.low +
                      verdicts.high * (1 - acceptance.chance);
        keep_if_best(costing, &(Schedule){1, {n}, cost});
        if (!PUSH(costing->job, &costing->singles,
                  (SinglePlan){cost, acceptance.number, acceptance.at_number,
                               1 - acceptance.chance}) ||
            (n % 4096 == 0 && !job_progress(costing->job, "Costing single plans", NAN)))
            return false;
    }
    return true;
}

typedef struct Pass {
    Costing *costing;
    const Schedule *schedule; /* NULL if every item is a stage. */
    size_t first_end;         /* The first of its ends that counts. */
    double rebate, bound;
    Schedule chosen;
} Pass;

static size_t next_end(const Pass *pass, size_t n) {
    if (!pass->schedule || (n == 0 && pass->first_end == 0))
        return n;
    size_t stage = pass->first_end;
    while (pass->schedule->ends[stage] < n)
        stage++;
    return pass->schedule->ends[stage];
}

static StopCosts finishing_costs(Costing *costing, size_t n, size_t end, double fraction) {
    double sampling = costing->costs.sample * (double)(int64_t)(end - n);
    StopCosts costs = verdict_costs(costing, end, fraction);
    return (StopCosts){sampling + costs.low, sampling + costs.high};
}

static StopCosts stop(void *context, size_t n, int64_t defectives) {
    const Pass *pass = context;
    double fraction = prior_mean(&pass->costing->prior, (double)n, (double)defectives);
    return finishing_costs(pass->costing, n, next_end(pass, n), fraction);
}

static void go_on(void *context, size_t n, CostRow *row, const double *later) {
    const Pass *pass = context;
    Costing *costing = pass->costing;
    double cost = costing->costs.sample + (next_end(pass, n) == n ? costing->costs.stage : 0);
    double size = (double)n, work = costing->prior.work;
    for (int64_t k = 0; k < (int64_t)row->count; k++) {
        double fraction = prior_mean(&costing->prior, size, (double)(row->first + k));
        row->costs[k] = cost + later[k] + fraction * (later[k + 1] - later[k]);
    }
    costing->backward.work += costing->prior.work - work;
    costing->prior.work = work;
}

/* What the second stage saves, were the first to end here. */
static inline double saving_at(Costing *costing, size_t n, size_t end, const CostRow *row,
                               int64_t defectives) {
    double fraction = prior_mean(&costing->prior, (double)(int64_t)n, (double)defectives);
    StopCosts now = verdict_costs(costing, n, fraction),
              later = finishing_costs(costing, n, end, fraction);
    double going_on = defectives > row->low && defectives < row->high
                          ? row->costs[defectives - row->first]
                          : MIN(later.low, later.high);
    return MIN(now.low, now.high) - costing->costs.stage - going_on;
}

/* The chance of a count, from that of the one `step` before it. */
static inline double next_chance(FractionPrior *prior, double n, double defectives, int64_t step,
                                 double before) {
    double lower = step > 0 ? defectives - 1 : defectives;
    double fraction = before > 1e-200 ? prior_mean(prior, n - 1, lower) : 0;
    if (fraction < 1e-9 || fraction > 1 - 1e-6)
        return prior_predictive(prior, n, defectives);
    double up = (n - lower) * fraction, down = (lower + 1) * (1 - fraction);
    return before * (step > 0 ? up / down : down / up);
}

typedef struct Savings {
    double real, rebated;
} Savings;

/* The saving falls away on both sides of where the two verdicts cost the same. Among rejected lots
 * it is constant, once the second stage cannot change their verdict or leaves no items to judge. */
static Savings savings_on_side(Pass *pass, size_t n, const CostRow *row, int64_t step) {
    Costing *costing = pass->costing;
    SinglePlan single = costing->singles.items[n];
    size_t end = next_end(pass, n);
    int64_t constant = MAX(end == costing->lot ? 0 : row->high, single.accept + 1);
    int64_t from = single.accept + (step > 0), defectives = from;
    Savings savings = {0, 0};
    for (double chance = single.at_accept, left = single.above_accept;
         defectives >= 0 && defectives <= MIN(constant, (int64_t)n); defectives += step) {
        double saving = saving_at(costing, n, end, row, defectives);
        if (saving + pass->rebate <= 0)
            break;
        if (defectives != single.accept)
            chance = defectives == constant ? left
                                            : next_chance(&costing->prior, (double)(int64_t)n,
                                                          (double)defectives, step, chance);
        left -= chance;
        savings.real += chance * MAX(saving, 0);
        savings.rebated += chance * (saving + pass->rebate);
    }
    costing->backward.work += 10 * (double)((defectives - from) * step);
    return savings;
}

static void try_first_end(void *context, size_t n, const CostRow *row) {
    Pass *pass = context;
    if (n == 0 || n >= pass->schedule->ends[1] || n >= pass->costing->singles.count)
        return;
    Savings low = savings_on_side(pass, n, row, -1), high = savings_on_side(pass, n, row, 1);
    double single = pass->costing->singles.items[n].cost, cost = single - low.real - high.real;
    pass->bound = fmin(pass->bound, single - low.rebated - high.rebated);
    if (cost <= pass->chosen.cost) {
        pass->chosen.cost = cost;
        pass->chosen.ends[0] = n;
    }
}

static double work_back(Pass *pass, Limits *limits) {
    Costing *costing = pass->costing;
    Backward *backward = &costing->backward;
    backward->job = costing->job;
    backward->context = pass;
    backward->budget = backward->work + SWEEP_BUDGET;
    backward->greatest_step = 1;
    backward->is_positive = backward->is_binary = true;
    backward->stop = stop;
    backward->go_on = go_on;
    backward->visit = pass->first_end ? try_first_end : NULL;
    size_t horizon =
        pass->schedule ? pass->schedule->ends[pass->schedule->count - 1] : costing->lot;
    return backward_run(backward, horizon, 0, limits);
}

bool cost_schedule(Costing *costing, Schedule *schedule, double rebate, double *bound) {
    Pass pass = {costing, schedule, 1, rebate, INFINITY, *schedule};
    pass.chosen.cost = INFINITY;
    if (isnan(work_back(&pass, NULL)))
        return false;
    *schedule = pass.chosen;
    keep_if_best(costing, schedule);
    if (bound)
        *bound = pass.bound;
    return true;
}

double cost_rule(Costing *costing, const Schedule *schedule, Limits *limits) {
    return work_back(&(Pass){costing, schedule}, limits);
}
