/* The count is sufficient: given d defectives by the end of a stage, the chance that the plan got
 * that far is the same for every quality and lot. The forward recursion finds those chances once,
 * and each point of the curve is then a weighted sum of one sample's probabilities. */
#include "quality/plans/curve.h"

#include "base/parallel.h"

enum { POINTS_PER_TASK = 1024, FURTHEST_STEP = 24 };

/* Below this a probability may have lost digits, or soon will. */
#define FAINT 1e-250

struct StageReach {
    double size, n; /* Its own items, and all so far. */
    CountSeries series;
};

bool choose_sampling(Job *job, wald_sampling *sampling, uint64_t lot) {
    if (*sampling == WALD_SAMPLING_DEFAULT)
        *sampling = lot ? WALD_SAMPLING_HYPERGEOMETRIC : WALD_SAMPLING_BINOMIAL;
    if (*sampling == WALD_SAMPLING_HYPERGEOMETRIC && lot == 0)
        return fail(job, WALD_BAD_USAGE, "the hypergeometric distribution needs --lot");
    return (double)lot <= LARGEST_LOT ||
           fail(job, WALD_TOO_LARGE, "a lot is limited to 1e12 items; leave --lot out");
}

Population sampled_population(wald_sampling sampling, double lot, double at) {
    if (sampling != WALD_SAMPLING_HYPERGEOMETRIC)
        return (Population){sampling == WALD_SAMPLING_POISSON ? WALD_POISSON : WALD_BERNOULLI, at};
    /* The factor lifts a product that is a half in decimal, but just short of it in binary. */
    double defectives = (double)(int64_t)(at * lot * (1 + 0x1p-51) + 0.5);
    return (Population){WALD_BERNOULLI, defectives / lot, 0, lot, defectives};
}

typedef struct Preparation {
    wald_plan plan;
    PlanCurve *curve;
} Preparation;

static double *log_masses(Job *job, const Population *population, double n, int64_t first,
                          size_t count) {
    double *logs = NEW(job, double, count);
    for (size_t k = 0; logs && k < count; k++)
        logs[k] = sum_log_density(population, n, (double)(first + (int64_t)k));
    return logs;
}

/* Averages the earlier stage's weights over how each count splits between it and this one. */
static bool split_weights(Job *job, const StageReach *stage, bool is_poisson, const Band *before,
                          Band *after) {
    Population any = {is_poisson ? WALD_POISSON : WALD_BERNOULLI,
                      ((double)after->first + (double)after->count / 2) / (stage->n + 1)};
    const double *earlier =
        log_masses(job, &any, stage->n - stage->size, before->first, before->count);
    const double *added = log_masses(job, &any, stage->size, 0, after->count);
    const double *total = log_masses(job, &any, stage->n, after->first, after->count);
    if (!earlier || !added || !total)
        return false;
    for (size_t k = 0; k < after->count; k++) {
        double weight = 0;
        for (size_t j = 0; j < before->count && j <= k; j++)
            weight += before->cells[j].at[0] * exp(earlier[j] + added[k - j] - total[k]);
        after->cells[k].at[0] = weight;
    }
    return true;
}

static bool record_series(Job *job, const Band *band, double accept, bool is_poisson,
                          StageReach *stage) {
    double *weight = NEW(job, double, band->count), *factor = NEW(job, double, band->count);
    if (!weight || !factor)
        return false;
    double first = (double)band->first;
    for (size_t k = 0; k < band->count; k++) {
        double d = first + (double)k;
        weight[k] = band->cells[k].at[0];
        factor[k] = (is_poisson ? stage->n : stage->n - d) / (d + 1);
    }
    stage->series =
        (CountSeries){.count = band->count,
                      .first = first,
                      .factor = factor,
                      .weight = weight,
                      .accepting = (size_t)clamp(accept - first + 1, 0, (double)band->count)};
    return true;
}

static bool reach_stage(void *context, Forward *forward, size_t index, StageEnd *end) {
    const Preparation *preparation = context;
    wald_stage given = preparation->plan.stages[index];
    StageReach *stage = &preparation->curve->stages[index];
    bool is_poisson = preparation->curve->sampling == WALD_SAMPLING_POISSON;
    Band before = forward->band;
    double last = (double)given.reject - 1, first = (double)before.first;
    double accept = index + 1 == preparation->plan.stage_count ? last : (double)given.accept;
    *end = (StageEnd){{accept, (double)given.reject}};
    if (!is_poisson)
        last = fmin(last, first + (double)before.count - 1 + stage->size);
    double count = fmax(last - first + 1, 0);
    forward->work += 10 * count * (double)before.count;
    if (count > 2e6 || forward->work > 1e10)
        return fail(forward->job, WALD_TOO_LARGE,
                    "stage %zu spans %.0f counts of defectives, too many to evaluate; the limit is "
                    "2,000,000, and less for many wide stages",
                    index + 1, count);
    if (!forward_replace(forward, before.first, (size_t)count))
        return false;
    for (size_t k = 0; k < forward->band.count; k++)
        forward->band.cells[k] = (Lanes){{1}};
    Job scratch = job_fork(forward->job);
    return job_end(&scratch, index == 0 || split_weights(&scratch, stage, is_poisson, &before,
                                                         &forward->band)) &&
           record_series(forward->job, &forward->band, accept, is_poisson, stage);
}

bool curve_prepare(Job *job, wald_plan plan, wald_sampling sampling, uint64_t lot,
                   PlanCurve *curve) {
    *curve = (PlanCurve){KERNELS(job->isa, BandKernels), sampling, (double)lot, 0,
                         NEW(job, StageReach, plan.stage_count)};
    if (!curve->stages)
        return false;
    double n = 0;
    for (size_t i = 0; i < plan.stage_count; i++) {
        n += (double)plan.stages[i].n;
        curve->stages[i] = (StageReach){(double)plan.stages[i].n, n};
    }
    Forward forward = {job};
    curve->stage_count =
        forward_run(&forward, plan.stage_count, reach_stage, &(Preparation){plan, curve});
    return curve->stage_count > 0;
}

/* The last hypergeometric probability worked out for a stage. Along a fine grid the next is a few
 * multiplications away. */
typedef struct Anchor {
    double defectives, d, mass;
} Anchor;

static double anchor_mass(Anchor *anchor, const Population *population, double n, double d) {
    double steps = population->defectives - anchor->defectives, lot = population->lot, mass = 0;
    if (lot > 0 && anchor->mass > FAINT && steps >= 0 &&
        steps + fabs(d - anchor->d) <= FURTHEST_STEP) {
        double top = 1, bottom = 1, from = anchor->d;
        for (int step = 0; step < (int)steps; step++) {
            double marked = anchor->defectives + step;
            top *= (marked + 1) * (lot - marked - n + from);
            bottom *= (marked + 1 - from) * (lot - marked);
        }
        mass = anchor->mass * (top / bottom);
        for (int step = 0; step < (int)(d - from) && mass > 0; step++)
            mass *= sum_next_ratio(population, n, from + step);
        for (int step = 1; step <= (int)(from - d) && mass > 0; step++)
            mass /= sum_next_ratio(population, n, from - step);
    }
    if (!(mass > FAINT && mass <= 1))
        mass = exp(sum_log_density(population, n, d));
    *anchor = (Anchor){population->defectives, d, mass};
    return mass;
}

static size_t peak_index(const StageReach *stage, const Population *population) {
    const CountSeries *series = &stage->series;
    return (size_t)clamp(stage->n * population->mean + 0.5 - series->first, 0,
                         (double)series->count - 1);
}

static void set_lane(CountSeries *series, size_t lane, const Population *population, double n,
                     double mass) {
    bool is_drawn = population->lot > 0;
    series->at_anchor.at[lane] = mass;
    series->top.at[lane] = mass == 0 ? 1e18 : is_drawn ? population->defectives : population->mean;
    series->bottom.at[lane] = mass == 0 || population->family == WALD_POISSON ? 1
                              : is_drawn ? population->lot - population->defectives - n + 1
                                         : 1 - population->mean;
}

/* LANES points in progress. */
typedef struct Block {
    Population populations[LANES];
    unsigned going; /* A bit for each lane that may reach the next stage. */
    Lanes accept, expected_n;
    Lanes spared, passed; /* Items that go uninspected, and the defectives among them. */
} Block;

static void add_sums(const PlanCurve *curve, size_t index, const SeriesSums *sums, size_t lane,
                     Block *block) {
    const Population *population = &block->populations[lane];
    double accepted = sums->accepted.at[lane], going_on = sums->going_on.at[lane];
    double spared = accepted * (curve->lot - curve->stages[index].n);
    block->accept.at[lane] += accepted;
    block->spared.at[lane] += spared;
    block->passed.at[lane] += population->lot > 0
                                  ? accepted * population->defectives - sums->found.at[lane]
                                  : spared * population->mean;
    if (index + 1 < curve->stage_count)
        block->expected_n.at[lane] += going_on * curve->stages[index + 1].size;
    if (going_on <= 1e-20 * block->accept.at[lane])
        block->going &= ~(1U << lane);
}

/* Lanes share a starting count where their probabilities allow, and otherwise take turns. */
static void add_stage(const PlanCurve *curve, size_t index, Anchor *anchor, Block *block) {
    const StageReach *stage = &curve->stages[index];
    CountSeries series = stage->series;
    series.step = curve->sampling == WALD_SAMPLING_HYPERGEOMETRIC;
    for (unsigned waiting = series.count ? block->going : 0; waiting;) {
        unsigned taken = 0;
        series.anchor = peak_index(stage, &block->populations[__builtin_ctz(waiting)]);
        for (size_t lane = 0; lane < LANES; lane++) {
            const Population *population = &block->populations[lane];
            double mass = 0;
            if (waiting >> lane & 1) {
                mass =
                    anchor_mass(anchor, population, stage->n, series.first + (double)series.anchor);
                if (mass > FAINT || peak_index(stage, population) == series.anchor)
                    taken |= 1U << lane;
            }
            set_lane(&series, lane, population, stage->n, taken >> lane & 1 ? mass : 0);
        }
        SeriesSums sums;
        curve->kernels->sum_series(&series, &sums);
        for (size_t lane = 0; lane < LANES; lane++)
            if (taken >> lane & 1)
                add_sums(curve, index, &sums, lane, block);
        waiting &= ~taken;
    }
}

static void fill_block(const PlanCurve *curve, Anchor *anchors, wald_plan_point *points,
                       size_t count) {
    Block block = {.going = (1U << count) - 1};
    for (size_t lane = 0; lane < count; lane++)
        block.populations[lane] = sampled_population(curve->sampling, curve->lot, points[lane].at);
    for (size_t index = 0; index < curve->stage_count && block.going; index++)
        add_stage(curve, index, &anchors[index], &block);
    double lot = curve->lot > 0 ? curve->lot : NAN;
    for (size_t lane = 0; lane < count; lane++)
        points[lane] = (wald_plan_point){points[lane].at, clamp(block.accept.at[lane], 0, 1),
                                         curve->stages[0].size + block.expected_n.at[lane],
                                         clamp(block.passed.at[lane], 0, INFINITY) / lot,
                                         lot - block.spared.at[lane]};
}

typedef struct Filling {
    const PlanCurve *curve;
    wald_plan_point *points;
    size_t count;
} Filling;

static bool fill_task(Job *worker, void *context, size_t task) {
    const Filling *filling = context;
    Job scratch = job_fork(worker);
    Anchor *anchors = NEW(&scratch, Anchor, filling->curve->stage_count);
    size_t first = task * POINTS_PER_TASK;
    for (size_t i = first; anchors && i < filling->count && i < first + POINTS_PER_TASK; i += LANES)
        fill_block(filling->curve, anchors, filling->points + i,
                   filling->count - i < LANES ? filling->count - i : LANES);
    return job_end(&scratch, anchors != NULL);
}

bool curve_fill(Job *job, const PlanCurve *curve, wald_plan_point *points, size_t count) {
    return parallel_for(job, "Evaluating the plan", (count + POINTS_PER_TASK - 1) / POINTS_PER_TASK,
                        fill_task, &(Filling){curve, points, count});
}
