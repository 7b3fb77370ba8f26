#include "simulation/posterior/pilot.h"

#include <string.h>

enum { MOST_STEPS = 2000, MOST_CONDITION_STEPS = 400, MOST_SWEEPS = 40, MOST_RISES = 40 };
enum { MOST_RENEWALS = 12, SWEEPS_A_RENEWAL = 20 };

/* Each rise in power keeps this share of the effective sample size. */
#define SHARE_KEPT 0.55

/* Importance sampling serves if weighting keeps this share of its draws. */
#define SHARE_COVERED 0.1

/* Particles move until no unknown is more correlated than this with where it was. The first is for
 * the dearer moves on the way to the posterior. */
#define SOME_MEMORY 0.6
#define LITTLE_MEMORY 0.3

/* A step may cost this much, in the units of Score.costs, however many sweeps that takes. */
#define CHEAP_STEP 1e4
#define CHEAP_SWEEP 100

typedef struct Pilot {
    Job *job;
    const Target *target;
    Population *population;
    double **origins; /* For each unknown, where the particles were. */
    double *sds;      /* Of each unknown. */
    double *weights;  /* Those that the origins would get from another rise like the last. */
    double rise;
    double *tuned;     /* Each move's latest size. */
    double *tuned_sds; /* And the sd of its first unknown at the time. */
} Pilot;

/* The effective sample size after a rise, as a share of the particles that are possible at all. */
static double share_kept(Population *population, double rise) {
    if (population_weigh(population, rise) == -INFINITY)
        return 0;
    double sum = 0, squares = 0, possible = 0;
    for (size_t i = 0; i < population->size; i++) {
        sum += population->spare[i];
        squares += population->spare[i] * population->spare[i];
        possible += isfinite(population->scores.settled[i] + population->scores.entering[i]) != 0;
    }
    return sum * sum / (squares * possible);
}

/* The rise is bisected on a log scale, since it may be of any order. */
static double next_power(Population *population, Level level) {
    double full = full_power(level.stage);
    if (share_kept(population, full - level.power) >= SHARE_KEPT * 0.8)
        return full;
    double low = log(fmax(level.power * 1e-6, 1e-320)), high = log(full - level.power);
    while (high - low > 0.05) {
        double middle = (low + high) / 2;
        *(share_kept(population, exp(middle)) >= SHARE_KEPT ? &low : &high) = middle;
    }
    double power = level.power + exp(low);
    return power > 0.95 * full || (level.stage == 0 && power > full / 4) ? full : power;
}

static bool fit_population(Pilot *pilot, const Indices *together, Fit *fit) {
    Population *population = pilot->population;
    size_t count = together->count, spacing = population->size / BLOCK / 2;
    double *mean = NEW(pilot->job, double, count), *factor = NEW(pilot->job, double, count *count);
    double *samples = NEW(pilot->job, double, count * 2 * BLOCK);
    const double **columns = NEW(pilot->job, const double *, count);
    if (job_failed(pilot->job))
        return false;
    for (size_t i = 0; i < count; i++) {
        const double *column = population->coordinates[together->items[i]];
        columns[i] = samples;
        for (size_t k = 0; k < (size_t)2 * BLOCK; k++)
            *samples++ = column[k * spacing];
    }
    population_moments(population, together, mean, factor);
    fit->samples = columns;
    return fit_moments(pilot->job, mean, factor, count, fit);
}

static bool survey(Pilot *pilot, Step *step) {
    Population *population = pilot->population;
    const Target *target = pilot->target;
    for (size_t i = 0; i < target->unknowns.count; i++) {
        const double *column = population->coordinates[i];
        double mean = population_mean(population, column);
        pilot->sds[i] = sqrt(population_covariance(population, column, mean, column, mean));
    }
    const Move *last = &target->moves.items[target->moves.count - 1];
    return last->kind != MOVE_FITTED || fit_population(pilot, &last->moved, &step->fit);
}

static bool is_moved(const Target *target, size_t unknown) {
    return !target->has_labels || !target->unknowns.items[unknown].is_local;
}

static const double *next_weights(Pilot *pilot, const Step *step) {
    population_score(pilot->population, pilot->target->whole, step->level.stage);
    population_weigh(pilot->population, pilot->rise);
    return pilot->population->spare;
}

static void remember_origins(Pilot *pilot, const Step *step) {
    memcpy(pilot->weights, next_weights(pilot, step), pilot->population->size * sizeof(double));
    for (size_t i = 0; i < pilot->target->unknowns.count; i++)
        memcpy(pilot->origins[i], pilot->population->coordinates[i],
               pilot->population->size * sizeof(double));
}

/* NaN if neither varies. */
static double correlation(const Population *population, const double *a, const double *b) {
    double a_mean = population_mean(population, a), b_mean = population_mean(population, b);
    return 2 * population_covariance(population, a, a_mean, b, b_mean) /
           (population_covariance(population, a, a_mean, a, a_mean) +
            population_covariance(population, b, b_mean, b, b_mean));
}

/* The largest correlation of an unknown with its origin. The weights count as one too, since a few
 * particles that are stuck where the next level lies hardly show in the unknowns. */
static double memory_left(Pilot *pilot, const Step *step) {
    Population *population = pilot->population;
    double largest = fmax(0, correlation(population, next_weights(pilot, step), pilot->weights));
    for (size_t i = 0; i < pilot->target->unknowns.count; i++)
        if (is_moved(pilot->target, i))
            largest = fmax(largest,
                           correlation(population, population->coordinates[i], pilot->origins[i]));
    return fmin(largest, 0.999);
}

/* Sizes follow their unknown's spread from level to level. */
static double first_size(Pilot *pilot, size_t index) {
    const Move *move = &pilot->target->moves.items[index];
    if (move->kind < MOVE_SINGLE)
        return move->kind == MOVE_FITTED && pilot->tuned[index] > 0 ? pilot->tuned[index] : 1;
    double sd = pilot->sds[move->moved.items[0]], earlier = pilot->tuned_sds[index];
    double size = earlier > 0 ? pilot->tuned[index] * sd / earlier : 2 * sd;
    pilot->tuned_sds[index] = sd;
    return size > 0 && isfinite(size) ? size
           : pilot->tuned[index] > 0  ? pilot->tuned[index] / 2
                                      : 1;
}

/* On a normal target, a random walk of s sds is accepted with chance (2 / pi) atan(2 / s), and is
 * best at 2.4. */
static double better_size(const Pilot *pilot, const Move *move, double size, double accepted) {
    if (move->kind == MOVE_LEAP)
        return accepted > 0.01;
    if (move->kind == MOVE_FITTED)
        return fmin(1, size * fmin(fmax(sqrt(accepted / 0.2), 0.3), 2));
    double better = size * 1.2 * tan(M_PI_2 * fmin(fmax(accepted, 0.02), 0.9));
    bool is_real =
        pilot->target->unknowns.items[move->moved.items[0]].coordinate == COORDINATE_REAL;
    double sd = pilot->sds[move->moved.items[0]];
    if (!is_real)
        return fmin(fmax(better, 1), 1 + 3 * sd);
    return sd > 0 ? fmin(better, 10 * sd) : better;
}

static void tune_move(Pilot *pilot, Step *step, size_t index) {
    const Move *move = &pilot->target->moves.items[index];
    if (move->kind == MOVE_FITTED && !step->fit.factor)
        return;
    double size = first_size(pilot, index), change;
    int round = 0;
    do {
        step->sizes[index] = size;
        size = better_size(pilot, move, size, population_move(pilot->population, step, index));
        change = size / step->sizes[index];
    } while (size > 0 && (change < 0.6 || change > 1.6) && ++round < 8);
    step->sizes[index] = pilot->tuned[index] = size;
}

double sweep_cost(const Target *target, const Step *step) {
    double cost = 0;
    for (size_t i = 0; i < target->moves.count; i++) {
        const Move *move = &target->moves.items[i];
        double moved = (double)move->moved.count, terms = move->score->costs[step->level.stage];
        if (step->sizes[i] == 0)
            continue;
        if (move->kind < MOVE_SINGLE)
            cost += terms + 3 + moved * (move->kind == MOVE_FITTED ? 1 + moved / 40 : 0.3);
        else
            cost += 2 * (terms + moved) + 1;
    }
    return cost;
}

/* Sweeps until the particles have forgotten their origins, stop forgetting, or have cost `budget`.
 * Gives the memory left. */
static double mix(Pilot *pilot, Step *step, double allowed, double budget) {
    double memory[MOST_SWEEPS + 1] = {1}, cost = sweep_cost(pilot->target, step);
    size_t repeats = 1, rounds = 0;
    remember_origins(pilot, step);
    for (step->sweeps = 0; rounds < MOST_SWEEPS; repeats += repeats * (rounds % 10 == 0)) {
        for (size_t i = 0; i < repeats; i++)
            population_sweep(pilot->population, step);
        step->sweeps += repeats;
        rounds++;
        memory[rounds] = memory_left(pilot, step);
        bool has_stalled = rounds >= 6 && memory[rounds] > memory[rounds / 2] - 0.02;
        if (memory[rounds] < allowed || has_stalled || cost * (double)step->sweeps >= budget)
            break;
    }
    return memory[rounds];
}

static bool has_funnels(const Target *target) {
    for (size_t i = 0; i < target->moves.count; i++)
        if (target->moves.items[i].kind == MOVE_CARRY)
            return true;
    return false;
}

/* The fitted move alone serves if it mixes for less than the others could, in three sweeps. But no
 * fit reaches into a funnel, and the few particles stuck there do not show in correlations. */
static bool fitted_move_serves(Pilot *pilot, Step *step) {
    const Target *target = pilot->target;
    size_t last = target->moves.count - 1;
    const Move *fitted = &target->moves.items[last];
    if (fitted->kind != MOVE_FITTED ||
        fitted->moved.count <
            (target->has_labels ? target->top.moved.count : target->unknowns.count) ||
        !step->fit.factor || has_funnels(target))
        return false;
    for (size_t i = 0; i <= last; i++)
        step->sizes[i] = 1;
    double budget = 3 * sweep_cost(target, step);
    memset(step->sizes, 0, target->moves.count * sizeof *step->sizes);
    tune_move(pilot, step, last);
    return step->sizes[last] > 0.5 && mix(pilot, step, LITTLE_MEMORY, budget) < LITTLE_MEMORY;
}

static bool tune(Pilot *pilot, Step *step) {
    const Target *target = pilot->target;
    if (!(step->sizes = NEW(pilot->job, double, target->moves.count)))
        return false;
    if (!target->moves.count)
        return true;
    bool is_last = step->level.stage + 1 == target->stage_count && step->level.power == 1;
    if (!survey(pilot, step))
        return false;
    if (!fitted_move_serves(pilot, step)) {
        for (size_t i = 0; i < target->moves.count; i++)
            tune_move(pilot, step, i);
        double cost = sweep_cost(target, step);
        if (is_last || cost < CHEAP_SWEEP)
            mix(pilot, step, LITTLE_MEMORY, 30 * cost);
        else
            mix(pilot, step, SOME_MEMORY, fmin(30 * cost, fmax(8 * cost, CHEAP_STEP)));
        /* A random walk lags in the tails for longer than correlations show, which would bias a
         * posterior that lies far out in the prior. */
        step->sweeps *= !is_last && cost < CHEAP_SWEEP ? 3 : 1;
    }
    return true;
}

static bool refuse_as_unreached(Job *job) {
    return fail(
        job, WALD_IMPOSSIBLE,
        "the evidence is impossible, or else too rare to reach by simulation: no draw met it; "
        "check the observations against the priors");
}

/* A stage that changes nothing needs no moves. */
static bool is_flat(const Population *population) {
    for (size_t i = 0; i < population->size; i++)
        if (population->scores.entering[i] != 0 || !isfinite(population->scores.settled[i]))
            return false;
    return true;
}

static bool plan_stage(Pilot *pilot, size_t stage, Plan *plan) {
    Population *population = pilot->population;
    if (!population_enter(population, stage))
        return false;
    for (Level level = {stage, 0}; level.power < full_power(stage);) {
        if (!job_progress(pilot->job, "tuning the sampler", NAN))
            return false;
        if (stage == 0 && plan->steps.count == MOST_CONDITION_STEPS)
            return refuse_as_unreached(pilot->job);
        if (plan->steps.count == MOST_STEPS)
            return fail(pilot->job, WALD_NO_ANSWER,
                        "the posterior could not be reached in %d steps; check that the priors "
                        "allow the data",
                        MOST_STEPS);
        population_score(population, pilot->target->whole, stage);
        bool is_idle = is_flat(population) && stage + 1 < pilot->target->stage_count;
        Step step = {{stage, next_power(population, level)}};
        pilot->rise = step.level.power - level.power;
        if (!population_raise(population, pilot->rise))
            return refuse_as_unreached(pilot->job);
        if ((!is_idle && !tune(pilot, &step)) || !PUSH(pilot->job, &plan->steps, step))
            return false;
        level = step.level;
    }
    return true;
}

/* Keeps the particles that score above the mean, and gives that. */
static double keep_the_better(Population *population, size_t stage) {
    population_score(population, population->target->whole, stage);
    double *scores = population->spare;
    for (size_t i = 0; i < population->size; i++)
        scores[i] = population->scores.settled[i] + population->scores.entering[i];
    double mean = population_mean(population, scores);
    for (size_t i = 0; i < population->size; i++)
        scores[i] = scores[i] >= mean - 1e-9 * fabs(mean);
    if (isfinite(mean))
        population_resample(population, 0);
    return mean;
}

/* Moves the population to where the data point if the prior is all but ignored, and then lets it
 * settle there. This finds a peak far out in the prior where there is no slope to climb. */
static bool follow_data(Pilot *pilot) {
    static const double prior_weights[] = {1e-3, 1};
    Population *population = pilot->population;
    Step step = {{pilot->target->stage_count - 1, 1}};
    for (size_t i = 0; i < COUNT_OF(prior_weights); i++) {
        population->prior_weight = prior_weights[i];
        population->scored = NULL;
        double before = -INFINITY, now;
        for (size_t round = 0; round < MOST_RISES; round++, before = now) {
            now = keep_the_better(population, step.level.stage);
            if (!job_progress(pilot->job, "tuning the sampler", NAN) || !tune(pilot, &step))
                return false;
            if (!(now > before + 0.3))
                break;
        }
    }
    return true;
}

/* Tempering can lag behind a posterior that changes abruptly on the way, or pass a peak by. Either
 * loses evidence, so what the peaks hold is measured directly, for the islands to match. */
static bool scout_again(Pilot *pilot, Peaks *peaks, Plan *plan) {
    const Target *target = pilot->target;
    bool was_climbed = plan->scouting.share_kept >= SHARE_COVERED;
    Scouting again;
    plan->log_evidence = pilot->population->log_evidence;
    if (!peaks_add_population(pilot->job, pilot->population, peaks) ||
        (!was_climbed && (!target->locals.count || target->has_labels) &&
         !(follow_data(pilot) && peaks_add_population(pilot->job, pilot->population, peaks))) ||
        !scout(pilot->job, pilot->population, peaks, &again))
        return false;
    wald_estimate before = plan->scouting.log_evidence, now = again.log_evidence;
    if (now.value > before.value - 4 * hypot(before.se, now.se)) {
        plan->scouting = again;
        plan->may_weigh = again.share_kept >= SHARE_COVERED / 2;
    }
    return true;
}

/* Where a spread sinks below the rounding error of its mean, what it governs equals that mean
 * exactly, and the moves lose the posterior. Gives an unknown for which that is so, or NULL. */
static const Unknown *find_collapsed(Population *population) {
    const Target *target = population->target;
    for (const Unknown *unknown = target->unknowns.items;
         unknown < target->unknowns.items + target->unknowns.count; unknown++) {
        if (unknown->frame == NO_INDEX)
            continue;
        double lost = INFINITY, greatest = 0;
        for (size_t first = 0; first < population->size; first += BLOCK) {
            population_select(population, first);
            const Machine *frame = population_run(population, unknown->frame, 0);
            const double *location = machine_output(frame, 0), *scale = machine_output(frame, 1);
            for (size_t i = 0; i < BLOCK; i++) {
                lost = scale[i] < 1e-15 * fabs(location[i]) + 1e-290 ? fmin(lost, scale[i]) : lost;
                greatest = fmax(greatest, scale[i]);
            }
        }
        if (lost < 1e-3 * greatest || lost < 1e-100)
            return unknown;
    }
    return NULL;
}

static bool refuse_as_collapsed(Job *job, const Target *target, const Unknown *unknown) {
    return fail(
        job, WALD_NO_ANSWER,
        "the sd of '%s' cannot be told from 0: its prior puts much weight below 1e-15, and the "
        "data do not rule that out; give it a prior such as exponential or uniform, or put "
        "gamma(0.001, 0.001) on the precision, 1 / sd^2",
        model_quantity(target->builder.model, unknown->quantity)->name);
}

/* Renewal makes the long moves, so those of one unknown suffice beside it. The population holds
 * weighted draws from the fits. False if it cannot forget them. */
static bool plan_renewal(Pilot *pilot, Plan *plan) {
    const Target *target = pilot->target;
    Step *step = &plan->resting;
    *step = (Step){{target->stage_count - 1, 1}, .sweeps = SWEEPS_A_RENEWAL};
    population_renew(pilot->population, &plan->scouting.proposal, &(Bridge){0});
    if (!(step->sizes = NEW(pilot->job, double, target->moves.count)) || !survey(pilot, step))
        return false;
    for (size_t i = 0; i < target->moves.count; i++)
        if (target->moves.items[i].kind == MOVE_SINGLE)
            tune_move(pilot, step, i);
    remember_origins(pilot, step);
    for (plan->renewals = 1; plan->renewals <= MOST_RENEWALS; plan->renewals++) {
        population_sweep_repeatedly(pilot->population, step);
        population_renew(pilot->population, &plan->scouting.proposal, &(Bridge){0});
        if (memory_left(pilot, step) < LITTLE_MEMORY)
            return true;
    }
    plan->renewals = 0;
    return false;
}

/* A linear series whose weights are uneven, or that may have peaks beside its fits, starts from
 * their draws all the same, and then moves. */
static bool weighting_serves(Pilot *pilot, Plan *plan) {
    double share = plan->scouting.share_kept;
    return (pilot->target->is_regression && share >= SHARE_COVERED) ||
           (pilot->target->is_linear_series && share > 0 && plan_renewal(pilot, plan));
}

bool pilot_plan(Job *job, const Target *target, uint64_t seed, size_t effort, bool must_temper,
                Plan *plan) {
    size_t count = target->unknowns.count, moves = target->moves.count;
    size_t size = effort * BLOCK *
                  ((count > 8 && count <= MOST_TOGETHER) || target->top.moved.count > 8 ? 4 : 2);
    Job scratch = job_fork(job);
    Pilot pilot = {job,
                   target,
                   population_new(&scratch, target, size),
                   NEW(&scratch, double *, count),
                   NEW(&scratch, double, count),
                   NEW(&scratch, double, size),
                   0,
                   NEW(&scratch, double, moves),
                   NEW(&scratch, double, moves)};
    for (size_t i = 0; i < count && !job_failed(job); i++)
        pilot.origins[i] = NEW(&scratch, double, size);
    *plan = (Plan){.scouting.log_evidence = {-INFINITY}};
    Peaks peaks = {0};
    if (target->can_be_climbed && !job_failed(job)) {
        population_draw(pilot.population, ~seed);
        bool is_scouted = peaks_climb(job, pilot.population, &peaks) &&
                          scout(job, pilot.population, &peaks, &plan->scouting);
        plan->weighs = is_scouted && !must_temper && weighting_serves(&pilot, plan);
        if (plan->weighs || job_failed(job))
            return job_end(&scratch, !job_failed(job));
    }
    if (!job_failed(job))
        population_draw(pilot.population, seed);
    for (size_t stage = 0; stage < target->stage_count && !job_failed(job); stage++)
        plan_stage(&pilot, stage, plan);
    const Unknown *collapsed = job_failed(job) ? NULL : find_collapsed(pilot.population);
    if (target->can_be_fitted && !job_failed(job))
        scout_again(&pilot, &peaks, plan);
    if (collapsed && !plan->may_weigh && !job_failed(job))
        refuse_as_collapsed(job, target, collapsed);
    if (!job_failed(job) &&
        !(target->band && plan->scouting.proposal.count && plan_renewal(&pilot, plan)))
        plan->resting = plan->steps.items[plan->steps.count - 1];
    return job_end(&scratch, !job_failed(job));
}
