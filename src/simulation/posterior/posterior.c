/* Running the islands. */
#include "simulation/posterior/posterior.h"

#include "base/parallel.h"
#include "model/graph.h"
#include "probability/numeric.h"
#include "simulation/posterior/agreement.h"
#include "simulation/posterior/locals.h"
#include "simulation/posterior/pilot.h"

enum { MOST_EFFORT = 16, MOST_THINNING = 8, MOST_PATIENCE = 16, FEWEST_EFFECTIVE_DRAWS = 100 };

/* The most draws of an island that are weighted together. */
enum { LARGEST_BATCH = 16 * BLOCK };

/* In the units of Score.costs, about a nanosecond each: what is spent on further draws when no
 * number was asked for, and the most that a further attempt may cost. */
#define DEFAULT_WORK 2e9
#define MOST_WORK 1e11

/* In the same units: tempering that is worth doing without, where the fits are good. */
#define DEAR_TEMPERING 3e9

/* Draws from fits that keep this share hardly need moves. */
#define SHARE_NEEDING_NO_MOVES 0.3

typedef struct Archipelago {
    const Target *target;
    Plan plan;
    uint64_t seed;
    size_t population_size, island_size;
    size_t batch_size;        /* The draws that a population gives at a time. */
    size_t thinning;          /* The rounds of the last step's moves between draws, */
    size_t settling;          /* and half of those before the first. */
    size_t patience;          /* 1, or so many times as much settling after a run that drifted. */
    Population **populations; /* For each thread. */
    double **values;
    Moments *tallies; /* For each island, for each unknown. */
    double log_evidence[ISLANDS];
    Bridge bridges[ISLANDS];
    double tempering_work; /* Of the latest attempt; 0 if it only weighted. */
} Archipelago;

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
        population_sweep_repeatedly(population, step);
    }
    return true;
}

/* Takes `count` particles, evenly spaced since neighbours are kin, as the island's next draws.
 * They start at random, since a rare peak's particles may all lie at one end. */
static void record(Archipelago *all, Population *population, size_t island, size_t done,
                   size_t count) {
    size_t unknowns = all->target->unknowns.count, size = population->size;
    double offset[LANES];
    population->random->uniform(&population->stream, offset, LANES);
    for (size_t i = 0; i < count; i++)
        population->ancestors[i] = (i * size + (size_t)(offset[0] * (double)size)) / count;
    for (size_t first = 0, from = 0, to = 0; first < size; first += BLOCK, from = to) {
        while (to < count && population->ancestors[to] < first + BLOCK)
            to++;
        if (all->target->has_labels)
            locals_draw(population, first, 1, population->spare + first);
        population_select(population, first);
        const Machine *machine = population_run(population, all->target->values, first);
        for (size_t k = 0; k < unknowns; k++) {
            const double *values = machine_output(machine, k),
                         *coordinates = population->coordinates[k];
            double *out = all->values[k] + island * all->island_size + done;
            Moments tally = all->tallies[island * unknowns + k];
            if (done + first == 0)
                tally.origin = coordinates[0];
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

static size_t next_batch(const Archipelago *all, size_t done) {
    return all->island_size - done < all->batch_size ? all->island_size - done : all->batch_size;
}

/* Whether each batch of draws comes from the one before, and not from the fits. */
static bool is_chain(const Plan *plan) {
    return !plan->weighs || plan->renewals;
}

static void advance(const Plan *plan, Population *population, size_t rounds, Bridge *bridge) {
    for (size_t i = 0; i < rounds * (plan->renewals ? plan->renewals : 1); i++) {
        population_sweep_repeatedly(population, &plan->resting);
        if (plan->renewals)
            population_renew(population, &plan->scouting.proposal, bridge);
    }
}

/* A population reaches the posterior with its tails too thin, and every island has the same fault,
 * which their spread cannot show. So the particles settle first. Then they go on moving, and give
 * further draws each time they have forgotten where they were. */
static bool draw_by_moving(Archipelago *all, Population *population, size_t island) {
    const Plan *plan = &all->plan;
    size_t unknowns = all->target->unknowns.count;
    all->log_evidence[island] = -INFINITY;
    if (plan->weighs ? !population_enter(population, 1) : !temper(population, plan))
        return false;
    if (plan->weighs ? !population_restart(population, &plan->scouting.proposal)
                     : !isfinite(population->log_evidence))
        return true;
    all->log_evidence[island] = population->log_evidence;
    all->bridges[island] = (Bridge){plan->scouting.log_evidence.value};
    Bridge unsettled = {0};
    advance(plan, population, all->settling, &unsettled);
    for (size_t k = 0; k < unknowns; k++)
        if (!all->target->has_labels || !all->target->unknowns.items[k].is_local)
            all->tallies[island * unknowns + k].earlier =
                population_mean(population, population->coordinates[k]);
    advance(plan, population, all->settling - 1, &unsettled);
    for (size_t done = 0; done < all->island_size; done += all->batch_size) {
        advance(plan, population, all->thinning, &all->bridges[island]);
        record(all, population, island, done, next_batch(all, done));
    }
    if (plan->weighs)
        all->log_evidence[island] = log(all->bridges[island].offered / all->bridges[island].held);
    return true;
}

/* The draws from the prior serve only to show whether the model is valid, and a block will do.
 * Any moves that were tuned let the draws spread to where the fits are thin. */
static bool draw_by_weighting(Archipelago *all, Population *population, size_t island) {
    bool is_valid = population_enter(population, 1);
    double log_total = -INFINITY, batches = 0;
    population->size = all->population_size;
    all->log_evidence[island] = -INFINITY;
    for (size_t done = 0; is_valid && done < all->island_size; done += all->batch_size) {
        if (!population_restart(population, &all->plan.scouting.proposal))
            return true;
        log_total = log_add(log_total, population->log_evidence);
        batches++;
        population_sweep_repeatedly(population, &all->plan.resting);
        record(all, population, island, done, next_batch(all, done));
    }
    all->log_evidence[island] = log_total - log(batches);
    return is_valid;
}

static bool run_island(Job *worker, void *context, size_t island) {
    Archipelago *all = context;
    Population **own = &all->populations[worker->worker];
    if (!*own && !(*own = population_new(worker, all->target, all->population_size)))
        return false;
    Population *population = *own;
    size_t unknowns = all->target->unknowns.count;
    for (size_t k = 0; k < unknowns; k++)
        all->tallies[island * unknowns + k] = (Moments){.earlier = NAN};
    population->job = worker;
    population->size = is_chain(&all->plan) ? all->population_size : BLOCK;
    population_draw(population, random_mix(all->seed, island));
    return (is_chain(&all->plan) ? draw_by_moving : draw_by_weighting)(all, population, island);
}

static double step_cost(const Target *target, const Step *step) {
    return step->sweeps ? (double)step->sweeps * sweep_cost(target, step) : 0;
}

static double tempering_work(const Archipelago *all, size_t effort) {
    double cost = 0;
    for (size_t i = 0; i < all->plan.steps.count; i++)
        cost += step_cost(all->target, &all->plan.steps.items[i]);
    return cost * ISLANDS * (double)(effort * BLOCK);
}

/* The draws of an island, at this cost for each. */
static size_t island_size_for(const Job *job, uint64_t draws, double cost, size_t fewest) {
    double size = ceil((double)draws / ISLANDS);
    if (!job->settings.draws && !(job->settings.precision > 0))
        size =
            fmin(size, fmax(floor(DEFAULT_WORK / ISLANDS / cost / BLOCK) * BLOCK, (double)fewest));
    return whole_lanes((size_t)size);
}

/* Of one round of `advance`, for one particle. */
static double round_cost(const Archipelago *all) {
    double search = 50 * all->target->joint->costs[all->target->stage_count - 1];
    double sweeps = 1 + step_cost(all->target, &all->plan.resting);
    return all->plan.renewals ? (double)all->plan.renewals * (sweeps + (1 + OFFERS) * search)
                              : sweeps;
}

/* Where tempering is most of the work, further moves come almost free. */
static void plan_moving(const Job *job, Archipelago *all, size_t effort, uint64_t draws) {
    double cost = round_cost(all), spare = all->plan.weighs ? 0 : all->tempering_work / 3;
    all->population_size = all->batch_size = effort * BLOCK;
    all->island_size = island_size_for(job, draws, cost, all->population_size);
    all->thinning =
        (size_t)fmin(1 + spare / (ISLANDS * cost * (double)all->island_size), MOST_THINNING);
    /* A funnel fills by about two fifths in a round, or in a renewal, and more draws leave less
     * room for what it lacks. */
    bool has_funnels = all->target->locals.count && !all->target->has_labels;
    double rounds = fmin(4 + (double)all->island_size / (double)all->batch_size, 7);
    double fewest = has_funnels ? ceil(rounds / fmax((double)all->plan.renewals, 1)) : 1;
    double affordable = spare / 2 / (ISLANDS * cost * (double)all->population_size);
    all->settling = all->patience * (size_t)fmax(affordable, fewest);
}

/* Enough are proposed to be worth at least half as many as are kept. */
static void plan_weighting(const Job *job, Archipelago *all, size_t effort, uint64_t draws) {
    const Target *target = all->target;
    const Scouting *scouting = &all->plan.scouting;
    double excess = (double)effort * fmax(1, 0.5 / scouting->share_kept);
    double dimensions = 1 + target->has_pairs;
    double passes = target->locals.count
                        ? 5 * pow((double)scouting->proposal.nodes, dimensions) + 20 * dimensions
                        : 1 + (double)target->top.moved.count / 4;
    passes *= target->band ? 2 : 1;
    double cost = passes * target->joint->costs[target->stage_count - 1];
    cost += step_cost(target, &all->plan.resting);
    all->island_size = island_size_for(job, draws, 1 + excess * cost, BLOCK);
    size_t batches = (all->island_size - 1) / LARGEST_BATCH + 1;
    all->batch_size = (all->island_size - 1) / batches + 1;
    all->population_size = BLOCK * (size_t)ceil(excess * (double)all->batch_size / BLOCK);
}

static bool run_islands(Job *job, Archipelago *all, size_t effort, uint64_t draws,
                        Agreement *agreement) {
    size_t unknowns = all->target->unknowns.count;
    Job scratch = job_fork(job);
    (is_chain(&all->plan) ? plan_moving : plan_weighting)(job, all, effort, draws);
    for (size_t k = 0; k < unknowns && all->patience == 1; k++)
        all->values[k] = NEW(job, double, ISLANDS * all->island_size);
    all->populations = NEW(&scratch, Population *, job->settings.threads);
    if (!job_end(&scratch, !job_failed(job) && parallel_for(&scratch, "sampling the posterior",
                                                            ISLANDS, run_island, all)))
        return false;
    *agreement = agreement_of(all->log_evidence, all->tallies, unknowns, all->island_size);
    if (all->plan.renewals && agreement->effective_draws > 0) {
        wald_estimate bridged = bridged_evidence(all->bridges);
        if (all->plan.weighs || bridged.se < agreement->log_evidence.se)
            agreement->log_evidence = bridged;
    }
    return true;
}

/* A run that drifts is repeated with more settling. */
static bool run_until_settled(Job *job, Archipelago *all, size_t effort, uint64_t draws,
                              Agreement *agreement) {
    for (all->patience = 1; run_islands(job, all, effort, draws, agreement); all->patience *= 4) {
        if (!agreement->drifts || all->patience == MOST_PATIENCE ||
            8 * round_cost(all) * (double)(all->settling * ISLANDS * all->population_size) >
                MOST_WORK)
            return true;
        all->seed = random_mix(all->seed, ISLANDS + all->patience);
    }
    return false;
}

static bool misses_evidence(const Plan *plan, Agreement agreement) {
    wald_estimate scouted = plan->scouting.log_evidence, found = agreement.log_evidence;
    return !plan->weighs && scouted.value - found.value > 0.02 + 4 * hypot(scouted.se, found.se);
}

/* Where the pilot's tempering fell far short of the fits, the islands' would too. Where it is dear,
 * it is enough that the pilot found nothing beyond them. But its estimate is too rough to show a
 * second path for a whole series, such as the mirror image of one whose rows see only its square.
 */
static bool tempering_is_idle(const Archipelago *all) {
    const Plan *plan = &all->plan;
    double shortfall = plan->scouting.log_evidence.value - plan->log_evidence;
    return plan->may_weigh &&
           (shortfall > 5 ||
            (all->tempering_work > DEAR_TEMPERING && shortfall > -1 && !all->target->band &&
             plan->scouting.share_kept > SHARE_NEEDING_NO_MOVES));
}

/* A mixture's sweeps were counted until it forgot its order, which the fits now draw. */
static void turn_to_weighting(Archipelago *all) {
    Plan *plan = &all->plan;
    plan->weighs = true;
    if (all->target->has_labels && plan->scouting.share_kept > SHARE_NEEDING_NO_MOVES)
        plan->resting.sweeps = plan->resting.sweeps > 0;
}

/* If tempering finds less evidence than the fits hold, it is they that are drawn from. */
static bool attempt(Job *job, Archipelago *all, size_t effort, bool must_temper, uint64_t draws,
                    Agreement *agreement) {
    Plan *plan = &all->plan;
    all->seed = random_mix(all->seed, effort);
    if (!pilot_plan(job, all->target, random_mix(all->seed, ISLANDS), effort, must_temper, plan))
        return false;
    all->tempering_work = tempering_work(all, effort);
    if (!must_temper && tempering_is_idle(all))
        turn_to_weighting(all);
    if (!run_until_settled(job, all, effort, draws, agreement))
        return false;
    if (!plan->may_weigh || !misses_evidence(plan, *agreement))
        return true;
    turn_to_weighting(all);
    return run_until_settled(job, all, effort, draws, agreement);
}

/* Tempering's estimate is skewed: it is usually too low, and then so is its error. The fits can
 * only miss evidence too, so theirs is the better if it is both higher and more precise. */
static wald_estimate best_evidence(const Plan *plan, wald_estimate found) {
    wald_estimate scouted = plan->scouting.log_evidence;
    bool is_better = scouted.value > found.value && scouted.se < found.se;
    return !plan->weighs && plan->may_weigh && is_better ? scouted : found;
}

static bool is_sound(Agreement agreement, double effective_draws, double evidence_se) {
    return agreement.effective_draws >= effective_draws &&
           agreement.log_evidence.se <= evidence_se && !agreement.is_lopsided && !agreement.drifts;
}

/* A poor run is repeated with larger islands, and if weighting fails twice then by tempering. The
 * last one's values are left in `kept`. */
static bool sample(Job *kept, Archipelago *all, uint64_t draws, Particles *particles) {
    bool must_temper = false;
    for (size_t effort = 1, next;; effort = next) {
        job_end(kept, true);
        Agreement agreement;
        if (!attempt(kept, all, effort, must_temper, draws, &agreement))
            return false;
        particles->island_size = all->island_size;
        particles->effective_draws = agreement.effective_draws;
        particles->log_evidence = best_evidence(&all->plan, agreement.log_evidence);
        double count = (double)(ISLANDS * all->island_size);
        double next_work = 4 * all->tempering_work;
        bool wants_many = kept->settings.draws || (next_work < DEFAULT_WORK && !all->target->band);
        bool misses_peak = misses_evidence(&all->plan, agreement);
        if (!misses_peak && is_sound(agreement, fmin(count / 8, wants_many ? 6000 : 500), 0.2))
            return true;
        bool gives_up_weighting = all->plan.weighs && effort > 1 && !must_temper &&
                                  !(all->target->band && is_sound(agreement, 500, 0.2));
        must_temper |= gives_up_weighting || !all->plan.weighs;
        next = gives_up_weighting ? 1 : 4 * effort;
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
