/* Costs are in units of the likelihood under the reference mean, which makes the step's
 * probabilities the same everywhere. Continuous observations are put on a lattice: that only moves
 * the limits slightly from their best, and the risks are found afterwards from the limits. */
#include "quality/sequential/induction.h"

/* A cost whose log is linear in n and in the lattice's sum. */
typedef struct LogCost {
    double start;
    LogRatio ratio;
} LogCost;

/* How many powers of each cost's growth along a row are kept. */
enum { POWERS = 256 };

/* Costs along the row of one n, for two rows at a time. */
typedef struct RowStart {
    size_t n;
    int64_t sum;
    StopCosts costs;
} RowStart;

typedef struct Lattice {
    const BandKernels *kernels;
    const Prices *prices;
    const double *taps;
    size_t tap_count;
    double origin, spacing; /* After n observations, cell k is the sum origin * n + spacing * k. */
    LogCost low, high;
    LogRatio alternative;
    int64_t reach; /* Powers are kept from -reach to reach, short of overflow. */
    StopCosts powers[2 * POWERS + 1];
    RowStart starts[2];
} Lattice;

static double cost_at(LogCost cost, size_t n, int64_t sum) {
    return exp(fmin(cost.start + log_ratio_at(cost.ratio, (double)n, (double)sum), 600));
}

static StopCosts stop(void *context, size_t n, int64_t sum) {
    Lattice *lattice = context;
    RowStart *start = &lattice->starts[n % 2];
    if (start->n != n || sum < start->sum - lattice->reach || sum > start->sum + lattice->reach) {
        StopCosts costs = {cost_at(lattice->low, n, sum), cost_at(lattice->high, n, sum)};
        if (costs.low + costs.high > 1e200 || fmin(costs.low, costs.high) < 1e-200)
            return costs;
        *start = (RowStart){n, sum, costs};
    }
    StopCosts power = lattice->powers[POWERS + sum - start->sum];
    return (StopCosts){start->costs.low * power.low, start->costs.high * power.high};
}

static void go_on(void *context, size_t n, CostRow *row, const double *later) {
    const Lattice *lattice = context;
    const Prices *prices = lattice->prices;
    lattice->kernels->look_ahead(row->costs, later, row->count, lattice->taps, lattice->tap_count,
                                 prices->under_reference);
    if (prices->under_alternative == 0)
        return;
    LogCost price = {log(prices->under_alternative), lattice->alternative};
    for (size_t k = 0; k < row->count; k++)
        row->costs[k] += cost_at(price, n, row->first + (int64_t)k);
}

/* An exponential's probability is shared between the two nearest cells, which keeps its mean. */
static double tap_at(const Population *population, const Lattice *lattice, double k) {
    if (population->family == WALD_EXPONENTIAL) {
        double rate = lattice->spacing / population->mean;
        return k == 0 ? 1 + expm1(-rate) / rate
                      : exp(-(k - 1) * rate) * pow(expm1(-rate), 2) / rate;
    }
    return exp(sum_log_density(population, 1, lattice->origin + k * lattice->spacing));
}

static Limits lay_out(const wald_hypotheses *hypotheses, double mean, Lattice *lattice) {
    lattice->origin = 0;
    lattice->spacing = 1;
    switch (hypotheses->family) {
    case WALD_BERNOULLI: return (Limits){0, 1};
    case WALD_POISSON: return (Limits){fmax(mean - 8 * sqrt(mean), 0), mean + 8 * sqrt(mean) + 8};
    case WALD_NORMAL: {
        double gap = fabs(hypotheses->alternative - hypotheses->null) / hypotheses->sd;
        double cells = 6 + 2 * fmin(gap, 20);
        lattice->origin = (hypotheses->null + hypotheses->alternative) / 2;
        lattice->spacing = hypotheses->sd / cells;
        double middle = (mean - lattice->origin) / lattice->spacing;
        return (Limits){middle - 6.5 * cells, middle + 6.5 * cells};
    }
    default:
        lattice->spacing = fmax(fmin(hypotheses->null, hypotheses->alternative) / 12, mean / 200);
        return (Limits){0, 20 * mean / lattice->spacing};
    }
}

static bool make_taps(Induction *induction, double mean, Lattice *lattice) {
    Limits steps = lay_out(&induction->hypotheses, mean, lattice);
    double first = floor(steps.low), count = ceil(steps.high) - first + 1, total = 0;
    if (count > 1e5)
        return fail(induction->job, WALD_TOO_LARGE,
                    "one observation spans too many sums for the best test to be found; take "
                    "smaller observations");
    if (!RESERVE(induction->job, &induction->taps, (size_t)count))
        return false;
    Population population = population_at(&induction->hypotheses, mean);
    double *taps = induction->taps.items;
    for (size_t k = 0; k < (size_t)count; k++)
        total += taps[k] = tap_at(&population, lattice, first + (double)k);
    for (size_t k = 0; k < (size_t)count; k++)
        taps[k] /= total;
    lattice->taps = taps;
    lattice->tap_count = (size_t)count;
    induction->backward.least_step = (int64_t)first;
    induction->backward.greatest_step = (int64_t)(first + count) - 1;
    return true;
}

static LogRatio on_lattice(const Induction *induction, const Lattice *lattice, double mean) {
    LogRatio ratio = log_ratio_between(&induction->hypotheses, mean, lattice->prices->reference);
    return (LogRatio){ratio.per_sum * lattice->spacing, log_ratio_at(ratio, 1, lattice->origin)};
}

static void price_stops(const Induction *induction, Lattice *lattice) {
    const wald_hypotheses *hypotheses = &induction->hypotheses;
    lattice->alternative = on_lattice(induction, lattice, hypotheses->alternative);
    LogCost accept = {lattice->prices->log_miss, lattice->alternative};
    LogCost reject = {lattice->prices->log_false_alarm,
                      on_lattice(induction, lattice, hypotheses->null)};
    lattice->low = is_rising(hypotheses) ? accept : reject;
    lattice->high = is_rising(hypotheses) ? reject : accept;
    double low = lattice->low.ratio.per_sum, high = lattice->high.ratio.per_sum;
    lattice->reach = (int64_t)fmin(POWERS, 100 / (low - high));
    for (int64_t k = -lattice->reach; k <= lattice->reach; k++)
        lattice->powers[POWERS + k] = (StopCosts){exp(low * (double)k), exp(high * (double)k)};
    lattice->starts[0].n = lattice->starts[1].n = SIZE_MAX;
}

bool induce(Induction *induction, const Prices *prices, size_t horizon) {
    Job *job = induction->job;
    wald_observation family = induction->hypotheses.family;
    Lattice lattice = {KERNELS(job->isa, BandKernels), prices};
    if (!make_taps(induction, prices->reference, &lattice) ||
        !RESERVE(job, &induction->limits, horizon + 1))
        return false;
    price_stops(induction, &lattice);
    LogRatio gap = {lattice.low.ratio.per_sum - lattice.high.ratio.per_sum,
                    lattice.low.ratio.per_item - lattice.high.ratio.per_item};
    Backward *backward = &induction->backward;
    backward->job = job;
    backward->context = &lattice;
    backward->drift = family == WALD_BERNOULLI ? 0 : (int64_t)round(-gap.per_item / gap.per_sum);
    backward->is_density = !is_counted(family);
    backward->is_positive = family != WALD_NORMAL;
    backward->is_binary = family == WALD_BERNOULLI;
    backward->stop = stop;
    backward->go_on = go_on;
    backward->work = 0;
    backward->budget = 8 * PASS_BUDGET;
    double cut = log_ratio_sum(gap, (double)horizon, lattice.high.start - lattice.low.start);
    Limits *limits = induction->limits.items;
    induction->limits.count = horizon + 1;
    if (isnan(backward_run(backward, horizon, (int64_t)clamp(cut, -1e15, 1e15), limits)))
        return false;
    for (size_t n = 0; backward->is_density && n <= horizon; n++) {
        double start = lattice.origin * (double)n;
        limits[n] = (Limits){start + lattice.spacing * limits[n].low,
                             start + lattice.spacing * limits[n].high};
    }
    return true;
}

Rule induced_rule(Induction *induction) {
    wald_observation family = induction->hypotheses.family;
    Limits *limits = induction->limits.items;
    size_t end = backward_last_stage(family, limits, induction->limits.count - 1);
    /* Lives only add up, so a sum that is high for a later n is high already. */
    for (size_t n = end; family == WALD_EXPONENTIAL && n-- > 1;) {
        limits[n].high = fmin(limits[n].high, limits[n + 1].high);
        limits[n].low = fmin(limits[n].low, limits[n].high);
    }
    if (family == WALD_EXPONENTIAL)
        limits[end].low = limits[end].high;
    Rule rule = rule_of_bounds(&induction->hypotheses, 0, 0);
    rule.end = end;
    rule.curved = limits;
    return rule;
}
