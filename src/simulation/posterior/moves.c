/* Metropolis-Hastings moves, a block of particles at a time. A proposal is written to
 * Population.proposals, and `inputs` is pointed at it. */
#include <string.h>

#include "probability/special.h"
#include "simulation/posterior/locals.h"

typedef struct Attempt {
    Population *population;
    const Move *move;
    const Fit *fit;
    double size;
    size_t first;
    double *correction; /* The log of the ratio of the proposal's densities, or of its Jacobian. */
} Attempt;

static void combine(const Attempt *attempt, double *out, double offset, double first_weight,
                    const double *first, double second_weight, const double *second) {
    attempt->population->kernels->combine(offset, (double[]){first_weight, second_weight},
                                          (const double *[]){first, second}, second ? 2 : 1, out,
                                          BLOCK);
}

static const double *current(const Attempt *attempt, size_t unknown) {
    return attempt->population->coordinates[unknown] + attempt->first;
}

static double *proposal(const Attempt *attempt, size_t unknown) {
    attempt->population->inputs[unknown] = attempt->population->proposals[unknown];
    return attempt->population->proposals[unknown];
}

/* Student's t, whose tails are heavier than the target's usually are. */
static double freedom(size_t dimensions) {
    return 8 + (double)dimensions;
}

/* Sets `scores` to the standardized particles, and `spread` to the freedom plus their squares. */
static void standardize(const Attempt *attempt, double *const *scores, double *spread) {
    Population *population = attempt->population;
    const Indices *moved = &attempt->move->moved;
    size_t count = moved->count;
    for (size_t i = 0; i < count; i++)
        combine(attempt, scores[i], -attempt->fit->mean[i], 1, current(attempt, moved->items[i]), 0,
                NULL);
    population->kernels->combine(freedom(count), NULL, NULL, 0, spread, BLOCK);
    for (size_t i = count; i-- > 0;) {
        population->kernels->combine(0, attempt->fit->inverse + i * count,
                                     (const double *const *)scores, i + 1, scores[i], BLOCK);
        block_apply(population, VECTOR_PRODUCT_PLUS, spread, scores[i], scores[i], spread);
    }
}

/* A preconditioned Crank-Nicolson step that keeps the fitted t distribution; with a size of 1 it
 * all but forgets where it started. The t is a normal whose variance is drawn given the particle.
 */
static void propose_fitted(const Attempt *attempt) {
    Population *population = attempt->population;
    size_t count = attempt->move->moved.count;
    double half_power = (freedom(count) + (double)count) / 2, lanes[LANES];
    _Alignas(64) double before[BLOCK], after[BLOCK], scale[BLOCK], noise[BLOCK];
    double *scores[MOST_TOGETHER] = {0};
    for (size_t i = 0; i < count; i++)
        scores[i] = proposal(attempt, attempt->move->moved.items[i]);
    standardize(attempt, scores, before);
    population->random->gamma(&population->stream, operand_uniform(lanes, half_power), scale,
                              BLOCK);
    block_apply(population, VECTOR_DIVIDE, scale, before, scale, NULL);
    block_apply(population, VECTOR_SQRT, scale, scale, NULL, NULL);
    population->kernels->combine(freedom(count), NULL, NULL, 0, after, BLOCK);
    for (size_t i = 0; i < count; i++) {
        population->random->normal(&population->stream, noise, BLOCK);
        block_apply(population, VECTOR_MULTIPLY, noise, noise, scale, NULL);
        combine(attempt, scores[i], 0, sqrt(1 - attempt->size * attempt->size), scores[i],
                attempt->size * M_SQRT1_2, noise);
        block_apply(population, VECTOR_PRODUCT_PLUS, after, scores[i], scores[i], after);
    }
    for (size_t i = count; i-- > 0;)
        population->kernels->combine(attempt->fit->mean[i], attempt->fit->factor + i * count,
                                     (const double *const *)scores, i + 1, scores[i], BLOCK);
    block_apply(population, VECTOR_DIVIDE, after, after, before, NULL);
    block_apply(population, VECTOR_LOG, after, after, NULL, NULL);
    combine(attempt, attempt->correction, 0, half_power, after, 0, NULL);
}

/* Differential evolution. The two are as likely to be taken either way round, so it is symmetric.
 */
static void propose_leap(const Attempt *attempt) {
    Population *population = attempt->population;
    double offsets[LANES];
    population->random->uniform(&population->stream, offsets, LANES);
    for (size_t i = 0; i < attempt->move->moved.count; i++) {
        size_t unknown = attempt->move->moved.items[i];
        const double *samples = attempt->fit->samples[i];
        const double *columns[] = {current(attempt, unknown),
                                   samples + (size_t)(offsets[0] * BLOCK),
                                   samples + (size_t)(offsets[1] * BLOCK)};
        population->kernels->combine(0, (double[]){1, 1, -1}, columns, 3,
                                     proposal(attempt, unknown), BLOCK);
    }
}

/* A state may also stay as it is: two states that always swapped would never forget their start. */
static void propose_single(const Attempt *attempt) {
    Population *population = attempt->population;
    size_t index = attempt->move->moved.items[0];
    const Unknown *unknown = &population->target->unknowns.items[index];
    double *out = proposal(attempt, index);
    if (unknown->coordinate == COORDINATE_STATE) {
        population->random->uniform(&population->stream, out, BLOCK);
        combine(attempt, out, 0, (double)unknown->state_count, out, 0, NULL);
        block_apply(population, VECTOR_FLOOR, out, out, NULL, NULL);
        return;
    }
    population->random->normal(&population->stream, out, BLOCK);
    if (unknown->frame != NO_INDEX) {
        const double *scale = machine_output(population_run(population, unknown->scale, 0), 1);
        population->kernels->narrow_steps(out, attempt->size, scale, BLOCK);
    }
    combine(attempt, out, 0, 1, current(attempt, index), attempt->size, out);
    if (unknown->coordinate == COORDINATE_COUNT)
        block_apply(population, VECTOR_ROUND, out, out, NULL, NULL);
}

static bool frames_agree(const Unknown *first, const Unknown *second) {
    return first->frame_nodes[0] == second->frame_nodes[0] &&
           first->frame_nodes[1] == second->frame_nodes[1];
}

/* Each carried unknown keeps its standard score: a step in the non-centred form of the model. */
static void propose_carry(const Attempt *attempt) {
    Population *population = attempt->population;
    const Indices *moved = &attempt->move->moved;
    const Unknown *unknowns = population->target->unknowns.items;
    _Alignas(64) double log_scale[BLOCK];
    for (int is_proposed = 0; is_proposed < 2; is_proposed++) {
        if (is_proposed)
            propose_single(attempt);
        const Machine *frame = NULL;
        for (size_t i = 1; i < moved->count; i++) {
            size_t unknown = moved->items[i];
            if (!frame || !frames_agree(&unknowns[unknown], &unknowns[moved->items[i - 1]])) {
                frame = population_run(population, unknowns[unknown].frame, 0);
                block_apply(population, VECTOR_LOG, log_scale, machine_output(frame, 1), NULL,
                            NULL);
            }
            const double *location = machine_output(frame, 0), *scale = machine_output(frame, 1);
            double *out = population->proposals[unknown];
            if (is_proposed) {
                block_apply(population, VECTOR_PRODUCT_PLUS, proposal(attempt, unknown), out, scale,
                            location);
            } else {
                block_apply(population, VECTOR_SUBTRACT, out, current(attempt, unknown), location,
                            NULL);
                block_apply(population, VECTOR_DIVIDE, out, out, scale, NULL);
            }
            block_apply(population, is_proposed ? VECTOR_ADD : VECTOR_SUBTRACT, attempt->correction,
                        attempt->correction, log_scale, NULL);
        }
    }
}

static size_t move_block(Attempt attempt, Level level) {
    static void (*const propose[])(const Attempt *) = {[MOVE_FITTED] = propose_fitted,
                                                       [MOVE_LEAP] = propose_leap,
                                                       [MOVE_SINGLE] = propose_single,
                                                       [MOVE_CARRY] = propose_carry};
    Population *population = attempt.population;
    const ParticleKernels *kernels = population->kernels;
    _Alignas(64) double correction[BLOCK], settled[BLOCK], entering[BLOCK], now[BLOCK], then[BLOCK],
        accepted[BLOCK];
    kernels->combine(0, NULL, NULL, 0, attempt.correction = correction, BLOCK);
    population_select(population, attempt.first);
    propose[attempt.move->kind](&attempt);
    population_score_block(population, attempt.move->score, level.stage,
                           (Scores){settled, entering});
    Scores held = {population->scores.settled + attempt.first,
                   population->scores.entering + attempt.first};
    combine(&attempt, now, 0, 1, held.settled, level.power, held.entering);
    combine(&attempt, then, 0, 1, settled, level.power, entering);
    population->random->uniform(&population->stream, accepted, BLOCK);
    size_t count = kernels->accept(accepted, then, now, correction, BLOCK);
    kernels->take(held.settled, settled, accepted, BLOCK);
    kernels->take(held.entering, entering, accepted, BLOCK);
    for (size_t i = 0; i < attempt.move->moved.count; i++) {
        size_t unknown = attempt.move->moved.items[i];
        kernels->take(population->coordinates[unknown] + attempt.first,
                      population->proposals[unknown], accepted, BLOCK);
    }
    return count;
}

double population_move(Population *population, const Step *step, size_t move) {
    Attempt attempt = {population, &population->target->moves.items[move], &step->fit,
                       step->sizes[move]};
    if (attempt.move->score->is_local)
        population_share(population);
    population_score(population, attempt.move->score, step->level.stage);
    size_t accepted = 0;
    for (; attempt.first < population->size; attempt.first += BLOCK)
        accepted += move_block(attempt, step->level);
    population->has_shared &= attempt.move->score->is_local;
    return (double)accepted / (double)population->size;
}

/* Gives the log density of the fitted t at the block's particles. */
static void fitted_density(const Attempt *attempt, double *out) {
    size_t count = attempt->move->moved.count;
    double half_power = (freedom(count) + (double)count) / 2;
    double peak = log_gamma(half_power) - log_gamma(freedom(count) / 2) -
                  (double)count / 2 * log(M_PI) + freedom(count) / 2 * log(freedom(count));
    for (size_t i = 0; i < count; i++)
        peak -= log(attempt->fit->factor[i * count + i]);
    standardize(attempt, attempt->population->proposals, out);
    block_apply(attempt->population, VECTOR_LOG, out, out, NULL, NULL);
    combine(attempt, out, peak, -half_power, out, 0, NULL);
}

/* Replaces the first `particles` of the block. */
static void draw_fitted(const Attempt *attempt, size_t particles) {
    Population *population = attempt->population;
    size_t count = attempt->move->moved.count;
    double *const *scores = population->proposals, lanes[LANES];
    _Alignas(64) double divisor[BLOCK];
    population->random->gamma(&population->stream, operand_uniform(lanes, freedom(count) / 2),
                              divisor, BLOCK);
    combine(attempt, divisor, 0, 2 / freedom(count), divisor, 0, NULL);
    block_apply(population, VECTOR_SQRT, divisor, divisor, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        population->random->normal(&population->stream, scores[i], BLOCK);
        block_apply(population, VECTOR_DIVIDE, scores[i], scores[i], divisor, NULL);
        population->kernels->combine(
            attempt->fit->mean[i], attempt->fit->factor + i * count, (const double *const *)scores,
            i + 1, population->coordinates[attempt->move->moved.items[i]] + attempt->first,
            particles);
    }
}

static void mixture_density(Attempt attempt, const Proposal *proposal, double *out) {
    _Alignas(64) double part[BLOCK];
    for (size_t k = 0; k < proposal->count; k++) {
        attempt.fit = &proposal->fits[k];
        fitted_density(&attempt, k ? part : out);
        double share = log((double)proposal->draws[k] / BLOCK);
        if (k == 0) {
            combine(&attempt, out, share, 1, out, 0, NULL);
            continue;
        }
        combine(&attempt, part, share, 1, part, -1, out);
        attempt.population->kernels->softplus((Operand[]){operand_varying(part)}, part, BLOCK);
        combine(&attempt, out, 0, 1, out, 1, part);
    }
}

/* A discrete unknown is drawn as a real and rounded, which spreads each value's mass over a unit.
 */
static void round_discrete(const Attempt *attempt, double *density) {
    Population *population = attempt->population;
    for (size_t k = 0; k < attempt->move->moved.count; k++) {
        size_t index = attempt->move->moved.items[k];
        const Unknown *unknown = &population->target->unknowns.items[index];
        double *values = population->coordinates[index] + attempt->first;
        if (unknown->coordinate != COORDINATE_REAL)
            block_apply(population, VECTOR_ROUND, values, values, NULL, NULL);
        for (size_t i = 0; unknown->coordinate == COORDINATE_STATE && i < BLOCK; i++)
            if (!(values[i] >= 0 && values[i] < (double)unknown->state_count)) {
                values[i] = 0;
                density[i] = INFINITY;
            }
    }
}

static void draw_top(Attempt attempt, const Proposal *proposal) {
    for (size_t k = proposal->count, left = BLOCK; k-- > 0; left -= proposal->draws[k]) {
        attempt.fit = &proposal->fits[k];
        draw_fitted(&attempt, left);
    }
}

/* Gives the log weights of the new block, but for its scores. */
static void draw_block(Attempt attempt, const Proposal *proposal, double *weights) {
    Population *population = attempt.population;
    draw_top(attempt, proposal);
    _Alignas(64) double density[BLOCK];
    mixture_density(attempt, proposal, density);
    round_discrete(&attempt, density);
    locals_draw(population, attempt.first, proposal->nodes, weights);
    combine(&attempt, weights, 0, 1, weights, -1, density);
}

/* A search from afar is slow, and may end at a lesser mode. */
static void recall_modes(Population *population, const Proposal *proposal) {
    memcpy(population->modes, proposal->modes, population->target->unknowns.count * sizeof(Mode));
}

bool population_restart(Population *population, const Proposal *proposal) {
    const Target *target = population->target;
    Attempt attempt = {population, &target->top};
    recall_modes(population, proposal);
    for (; attempt.first < population->size; attempt.first += BLOCK)
        draw_block(attempt, proposal, population->spare + attempt.first);
    population->scored = NULL;
    population->log_evidence = 0;
    population_score(population, target->joint, target->stage_count - 1);
    for (size_t i = 0; i < population->size; i++) {
        double weight =
            population->spare[i] + population->scores.settled[i] + population->scores.entering[i];
        population->spare[i] = isfinite(weight) ? weight : -INFINITY;
    }
    return population_resample(population, population_exponentiate(population));
}

/* The reverse of round_discrete. */
static void spread_discrete(const Attempt *attempt) {
    Population *population = attempt->population;
    _Alignas(64) double part[BLOCK];
    for (size_t k = 0; k < attempt->move->moved.count; k++) {
        size_t index = attempt->move->moved.items[k];
        double *values = population->coordinates[index] + attempt->first;
        if (population->target->unknowns.items[index].coordinate == COORDINATE_REAL)
            continue;
        population->random->uniform(&population->stream, part, BLOCK);
        combine(attempt, values, -0.5, 1, values, 1, part);
    }
}

/* The log of the posterior's density over the proposal's. */
static void weigh_block(Attempt attempt, const Proposal *proposal, Noise noise, double *weights) {
    Population *population = attempt.population;
    _Alignas(64) double density[BLOCK], height[BLOCK];
    if (noise == NOISE_OWN)
        spread_discrete(&attempt);
    mixture_density(attempt, proposal, density);
    round_discrete(&attempt, density);
    locals_propose(population, attempt.first, noise, weights);
    population_select(population, attempt.first);
    population_height(population, population->target->joint, height);
    population->kernels->combine(0, (double[]){1, 1, -1},
                                 (const double *[]){weights, height, density}, 3, weights, BLOCK);
}

/* Each fit draws a part of the block, so that is turned by a random amount. */
static void rotate_top(const Attempt *attempt) {
    Population *population = attempt->population;
    double turn[LANES];
    population->random->uniform(&population->stream, turn, LANES);
    size_t by = (size_t)(turn[0] * BLOCK);
    for (size_t k = 0; k < attempt->move->moved.count; k++) {
        size_t unknown = attempt->move->moved.items[k];
        double *block = population->coordinates[unknown] + attempt->first;
        const double *copy = memcpy(population->proposals[unknown], block, BLOCK * sizeof *block);
        for (size_t i = 0; i < BLOCK; i++)
            block[i] = copy[(i + by) % BLOCK];
    }
}

static void offer_block(Attempt own, const Proposal *proposal, Noise noise, double *held,
                        double *offered) {
    Population *population = own.population;
    const ParticleKernels *kernels = population->kernels;
    _Alignas(64) double accepted[BLOCK], none[BLOCK] = {0};
    Attempt offer = {population, own.move, .first = population->size};
    draw_top(offer, proposal);
    rotate_top(&offer);
    weigh_block(offer, proposal, noise, offered);
    population->random->uniform(&population->stream, accepted, BLOCK);
    kernels->accept(accepted, offered, held, none, BLOCK);
    kernels->take(held, offered, accepted, BLOCK);
    for (size_t i = 0; i < population->target->unknowns.count; i++)
        kernels->take(population->coordinates[i] + own.first, current(&offer, i), accepted, BLOCK);
}

static void add_to_bridge(Bridge *bridge, const double *held, const double *offered) {
    for (size_t i = 0; i < BLOCK; i++) {
        bridge->held += isnan(held[i]) ? 0 : 1 / (1 + exp(held[i] - bridge->log_guess));
        bridge->offered += isnan(offered[i]) ? 0 : 1 / (1 + exp(bridge->log_guess - offered[i]));
    }
}

void population_renew(Population *population, const Proposal *proposal, Bridge *bridge) {
    _Alignas(64) double held[BLOCK], before[BLOCK], offered[BLOCK];
    recall_modes(population, proposal);
    for (Attempt own = {population, &population->target->top}; own.first < population->size;
         own.first += BLOCK) {
        weigh_block(own, proposal, NOISE_OWN, held);
        memcpy(before, held, sizeof before);
        for (size_t round = 1; round <= OFFERS; round++)
            offer_block(own, proposal, round < OFFERS ? NOISE_KEPT : NOISE_FRESH, held, offered);
        add_to_bridge(bridge, before, offered);
    }
    population->scored = NULL;
    population->has_shared = false;
}

void population_sweep(Population *population, const Step *step) {
    for (size_t move = 0; move < population->target->moves.count; move++)
        if (step->sizes[move] > 0)
            population_move(population, step, move);
}

void population_sweep_repeatedly(Population *population, const Step *step) {
    for (size_t i = 0; i < step->sweeps; i++)
        population_sweep(population, step);
}
