/* Running the islands. */
#include "simulation/posterior/posterior.h"

#include "base/parallel.h"
#include "model/graph.h"
#include "simulation/posterior/agreement.h"
#include "simulation/posterior/pilot.h"

enum { MOST_EFFORT = 16, MOST_THINNING = 8, FEWEST_EFFECTIVE_DRAWS = 100 };

/* In the units of Score.costs, about a nanosecond each: what is spent on further draws when no
 * number was asked for, and the most that a further attempt may cost. */
#define DEFAULT_WORK 2e9
#define MOST_WORK 1e11

typedef struct Archipelago {
    const Target *target;
    Plan plan;
    uint64_t seed;
    size_t population_size, island_size;
    size_t thinning;          /* How many times the last step's sweeps are made between draws. */
    Population **populations; /* For each thread. */
    double **values;
    Moments *tallies; /* For each island, for each unknown. */
    double log_evidence[ISLANDS];
} Archipelago;

static void sweep_repeatedly(Population *population, const Step *step) {
    for (size_t i = 0; i < step->sweeps; i++)
        population_sweep(population, step);
}

/* Leaves the log evidence at minus infinity if the island dies out. */
static bool temper(Population *population, const Plan *plan) {
    Level level = {NO_INDEX};
    for (const Step *step = plan->steps.items; step < plan->steps.items + plan->steps.count;
         level = step++->level) {
        if (step->level.stage != level.stage) {
            level = (Level){step->level.stage, 0};
            if (!population_enter(population, level.stage))
                return false;
        }
        population_score(population, population->target->whole, level.stage);
        if (!population_raise(population, step->level.power - level.power)) {
            population->log_evidence = -INFINITY;
            return true;
        }
        sweep_repeatedly(population, step);
    }
    return true;
}

/* The draws from the prior serve only to show whether the model is valid. */
static bool jump(Population *population, const Plan *plan) {
    if (!population_enter(population, 1))
        return false;
    if (!population_restart(population, plan->starts, plan->start_count))
        population->log_evidence = -INFINITY;
    return true;
}

/* Takes `count` particles, evenly spaced since neighbours are kin, as the island's next draws. */
static void record(Archipelago *all, Population *population, size_t island, size_t done,
                   size_t count) {
    size_t unknowns = all->target->unknowns.count, size = population->size;
    for (size_t i = 0; i < count; i++)
        population->ancestors[i] = i * size / count;
    for (size_t first = 0, from = 0, to = 0; first < size; first += BLOCK, from = to) {
        while (to < count && population->ancestors[to] < first + BLOCK)
            to++;
        population_select(population, first);
        const Machine *machine = population_run(population, all->target->values, first);
        for (size_t k = 0; k < unknowns; k++) {
            const double *values = machine_output(machine, k),
                         *coordinates = population->coordinates[k];
            double *out = all->values[k] + island * all->island_size + done;
            Moments tally = all->tallies[island * unknowns + k];
            if (done + first == 0)
                tally = (Moments){coordinates[0]};
            for (size_t i = from; i < to; i++) {
                double deviation = coordinates[population->ancestors[i]] - tally.origin;
                out[i] = values[population->ancestors[i] - first];
                tally.sum += deviation;
                tally.squares += deviation * deviation;
            }
            all->tallies[island * unknowns + k] = tally;
        }
    }
}

/* Once at the posterior, the particles go on moving, and give further draws each time they have
 * forgotten where they were. */
static bool run_island(Job *worker, void *context, size_t island) {
    Archipelago *all = context;
    Population **own = &all->populations[worker->worker];
    if (!*own && !(*own = population_new(worker, all->target, all->population_size)))
        return false;
    Population *population = *own;
    population->job = worker;
    population_draw(population, random_mix(all->seed, island));
    bool (*reach)(Population *, const Plan *) = all->plan.start_count ? jump : temper;
    if (!reach(population, &all->plan))
        return false;
    all->log_evidence[island] = population->log_evidence;
    for (size_t done = 0; done < all->island_size && isfinite(population->log_evidence);
         done += population->size) {
        bool is_fresh = done == 0 && all->plan.start_count && population->share_kept >= SHARE_AMPLE;
        for (size_t i = 0; i < all->thinning && !is_fresh; i++)
            sweep_repeatedly(population, &all->plan.steps.items[all->plan.steps.count - 1]);
        size_t left = all->island_size - done;
        record(all, population, island, done, left < population->size ? left : population->size);
    }
    return true;
}

static double step_cost(const Target *target, const Step *step) {
    return step->sweeps ? (double)step->sweeps * sweep_cost(target, step) : 0;
}

static double tempering_work(const Archipelago *all) {
    double cost = 0;
    for (const Step *step = all->plan.steps.items;
         step < all->plan.steps.items + all->plan.steps.count; step++)
        cost += step_cost(all->target, step);
    return cost * ISLANDS * (double)all->population_size;
}

/* Where tempering is most of the work, further moves between draws come almost free. */
static void plan_draws(const Job *job, Archipelago *all, uint64_t draws) {
    double cost =
        ISLANDS * (1 + step_cost(all->target, &all->plan.steps.items[all->plan.steps.count - 1]));
    double size = ceil((double)draws / ISLANDS);
    if (!job->settings.draws && !(job->settings.precision > 0))
        size = fmin(size,
                    fmax(floor(DEFAULT_WORK / cost / BLOCK) * BLOCK, (double)all->population_size));
    all->island_size = whole_lanes((size_t)size);
    all->thinning = (size_t)fmin(1 + tempering_work(all) / 3 / (cost * size), MOST_THINNING);
}

static bool attempt(Job *job, Archipelago *all, size_t effort, uint64_t draws) {
    size_t unknowns = all->target->unknowns.count;
    Job scratch = job_fork(job);
    all->seed = random_mix(all->seed, effort);
    all->population_size = effort * BLOCK;
    if (!pilot_plan(job, all->target, random_mix(all->seed, ISLANDS), effort, &all->plan))
        return false;
    plan_draws(job, all, draws);
    for (size_t k = 0; k < unknowns; k++)
        all->values[k] = NEW(job, double, ISLANDS * all->island_size);
    all->populations = NEW(&scratch, Population *, job->settings.threads);
    return job_end(&scratch, !job_failed(job) && parallel_for(&scratch, "sampling the posterior",
                                                              ISLANDS, run_island, all));
}

static bool is_sound(Agreement agreement, double effective_draws, double evidence_se) {
    return agreement.effective_draws >= effective_draws &&
           agreement.log_evidence.se <= evidence_se && !agreement.is_lopsided;
}

/* A poor run is repeated with larger islands. The last one's values are left in `kept`. */
static bool sample(Job *kept, Archipelago *all, uint64_t draws, Particles *particles) {
    for (size_t effort = 1;; effort *= 4) {
        job_end(kept, true);
        if (!attempt(kept, all, effort, draws))
            return false;
        Agreement agreement = agreement_of(all->log_evidence, all->tallies,
                                           particles->quantity_count, all->island_size);
        particles->island_size = all->island_size;
        particles->effective_draws = agreement.effective_draws;
        particles->log_evidence = agreement.log_evidence;
        double count = (double)(ISLANDS * all->island_size);
        double next_work = 4 * tempering_work(all);
        bool wants_many = kept->settings.draws || next_work < DEFAULT_WORK;
        wald_estimate climbed = all->plan.peak_log_evidence, found = agreement.log_evidence;
        bool misses_peak = climbed.value - found.value > 0.02 + 4 * hypot(climbed.se, found.se);
        if (!misses_peak && is_sound(agreement, fmin(count / 8, wants_many ? 6000 : 500), 0.2))
            return true;
        if (effort < MOST_EFFORT && next_work < MOST_WORK)
            continue;
        if (misses_peak)
            return fail(kept, WALD_NO_ANSWER,
                        "the posterior has a peak that the sampler could not reach from the "
                        "priors; check that the priors allow the values that the data point to");
        return is_sound(agreement, fmin(count / 4, FEWEST_EFFECTIVE_DRAWS), 0.4) ||
               fail(kept, WALD_NO_ANSWER,
                    "the posterior sampler collapsed: its %d independent runs disagree, so no "
                    "answer "
                    "can be trusted; narrower priors, or fewer unknowns that the data cannot tell "
                    "apart, may help",
                    ISLANDS);
    }
}

const Particles *posterior_sample(Job *job, const Model *model, uint64_t seed, uint64_t draws) {
    if (!model_check_evidence_precedes_decisions(job, model))
        return NULL;
    Job scratch = job_fork(job), kept = job_fork(job);
    const Target *target = target_new(&scratch, model);
    size_t count = target ? target->unknowns.count : 0;
    Archipelago all = {target, .seed = random_mix(seed, hash_bytes("posterior", 9)),
                       .values = NEW(job, double *, count),
                       .tallies = NEW(&scratch, Moments, ISLANDS * count)};
    size_t *quantities = NEW(job, size_t, count);
    Particles particles = {ISLANDS, 0, count, quantities, (const double *const *)all.values};
    for (size_t i = 0; quantities && i < count; i++)
        quantities[i] = target->unknowns.items[i].quantity;
    bool sampled = target && !job_failed(job) && sample(&kept, &all, draws, &particles);
    job_merge(&kept);
    job_end(&scratch, true);
    return sampled ? COPY(job, Particles, &particles, 1) : NULL;
}
