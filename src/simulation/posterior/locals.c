#include "simulation/posterior/locals.h"

#include <string.h>

/* A climb can do without far-off trials whose search is slow. It needs the first particle, from
 * whose mode the next search starts. */
enum { TRIAL_STEPS = 8, MOST_STEPS = 60 };

/* How near the mode a search must end, in sds. */
#define NEAR_TO_CLIMB 1e-5
#define NEAR_TO_DRAW 0.7

/* One group at a time. Of a pair, the first unknown's mode lies near a line in the partner's value,
 * so the two are searched and summed along that line and across it. */
typedef struct Summing {
    ModeSearch first, second;
    Quadrature inner, outer;
    double intercept[BLOCK], slope[BLOCK], on_line[BLOCK];
    Population *population;
    const Local *local;
} Summing;

static void fill(const Population *population, double *block, double value) {
    population->kernels->combine(value, NULL, NULL, 0, block, population->width);
}

static void add(const Population *population, double *out, const double *a, double weight,
                const double *b) {
    block_mix(population, out, 1, a, weight, b);
}

static void keep(Population *population, size_t unknown, const double *values) {
    population->inputs[unknown] =
        memcpy(population->proposals[unknown], values, population->width * sizeof *values);
}

/* The partner takes the first unknown with it, along the line. */
static void score_at(Summing *summing, size_t unknown, const double *at, double *out) {
    Population *population = summing->population;
    population->inputs[unknown] = at;
    if (unknown == summing->local->partner) {
        block_apply(population, VECTOR_PRODUCT_PLUS, summing->on_line, summing->slope, at,
                    summing->intercept);
        population->inputs[summing->local->unknown] = summing->on_line;
    }
    population_height(population, summing->local->score, out);
}

static void start_search(const Population *population, size_t unknown, ModeSearch *search) {
    fill(population, search->next, population->modes[unknown].place);
    fill(population, search->sd, population->modes[unknown].sd);
}

/* Goes on from `next` and `sd`. */
static void find_mode(Summing *summing, size_t unknown, double tolerance, ModeSearch *search) {
    Population *population = summing->population;
    _Alignas(64) double at[BLOCK];
    memcpy(search->best, search->next, population->width * sizeof *at);
    fill(population, search->height, -INFINITY);
    for (size_t step = 1;; step++) {
        for (int side = -1; side <= 1; side++) {
            add(population, at, search->next, side * PROBE_WIDTH, search->sd);
            score_at(summing, unknown, at, search->probes[side + 1]);
        }
        size_t first_going = population->kernels->newton_step(search, tolerance, population->width);
        bool is_trial = first_going > 0 && tolerance == NEAR_TO_CLIMB;
        if (first_going == population->width || step >= (is_trial ? TRIAL_STEPS : MOST_STEPS)) {
            if (first_going > 0 && isfinite(search->sd[0]))
                population->modes[unknown] = (Mode){search->next[0], search->sd[0]};
            return;
        }
    }
}

/* Leaves the partner at `second.next`, and the line through the first's mode there. */
static void follow_line(Summing *summing, double tolerance) {
    Population *population = summing->population;
    const Local *local = summing->local;
    ModeSearch *first = &summing->first, *second = &summing->second;
    _Alignas(64) double beside[BLOCK];
    memcpy(summing->intercept, first->next, population->width * sizeof *beside);
    add(population, beside, second->next, PROBE_WIDTH, second->sd);
    population->inputs[local->partner] = beside;
    find_mode(summing, local->unknown, tolerance, first);
    add(population, summing->slope, first->next, -1, summing->intercept);
    add(population, beside, beside, -1, second->next);
    block_apply(population, VECTOR_DIVIDE, summing->slope, summing->slope, beside, NULL);
    block_apply(population, VECTOR_MINUS_PRODUCT, summing->intercept, summing->slope, second->next,
                summing->intercept);
    find_mode(summing, local->partner, tolerance, second);
    block_apply(population, VECTOR_PRODUCT_PLUS, first->next, summing->slope, second->next,
                summing->intercept);
    population->inputs[local->partner] = second->next;
    find_mode(summing, local->unknown, tolerance, first);
    block_apply(population, VECTOR_MINUS_PRODUCT, summing->intercept, summing->slope, second->next,
                first->next);
}

static void find_modes(Summing *summing, double tolerance) {
    Population *population = summing->population;
    const Local *local = summing->local;
    bool is_pair = local->partner != NO_INDEX;
    if (is_pair) {
        start_search(population, local->partner, &summing->second);
        population->inputs[local->partner] = summing->second.next;
    }
    start_search(population, local->unknown, &summing->first);
    find_mode(summing, local->unknown, is_pair ? fmin(tolerance, 0.1) : tolerance, &summing->first);
    for (int round = 0; is_pair && round < (tolerance < NEAR_TO_DRAW ? 2 : 1); round++)
        follow_line(summing, tolerance);
}

static void add_laplace(Population *population, size_t unknown, ModeSearch *search,
                        double *correction) {
    keep(population, unknown, search->next);
    block_apply(population, VECTOR_LOG, search->sd, search->sd, NULL, NULL);
    population->kernels->combine(log(2 * M_PI) / 2, (double[]){1, 1},
                                 (const double *[]){correction, search->sd}, 2, correction,
                                 population->width);
}

static void weigh(Summing *summing) {
    score_at(summing, summing->local->unknown, summing->inner.node, summing->inner.height);
    summing->population->kernels->weigh_node(&summing->inner, summing->population->width);
}

static void sum_over_states(Summing *summing, size_t states) {
    fill(summing->population, summing->inner.width, 1);
    for (size_t state = 0; state < states; state++) {
        fill(summing->population, summing->inner.node, (double)state);
        weigh(summing);
    }
}

static void sum_over_nodes(Summing *summing, size_t nodes) {
    Population *population = summing->population;
    for (size_t node = 0; node < nodes; node++) {
        population->kernels->place_node(&summing->inner, &summing->first, node, nodes,
                                        population->width);
        if (summing->local->partner != NO_INDEX)
            block_apply(population, VECTOR_MULTIPLY, summing->inner.width, summing->inner.width,
                        summing->outer.width, NULL);
        weigh(summing);
    }
}

/* The partner's node is chosen wherever the first's choice changes. */
static void sum_over_pairs(Summing *summing, size_t nodes) {
    Population *population = summing->population;
    Quadrature *outer = &summing->outer;
    _Alignas(64) double changed[BLOCK];
    population->random->uniform(&population->stream, outer->shift, population->width);
    fill(population, summing->inner.chosen, NAN);
    for (size_t node = 0; node < nodes; node++) {
        population->kernels->place_node(outer, &summing->second, node, nodes, population->width);
        block_apply(population, VECTOR_PRODUCT_PLUS, summing->first.next, summing->slope,
                    outer->node, summing->intercept);
        population->inputs[summing->local->partner] = outer->node;
        memcpy(changed, summing->inner.chosen, population->width * sizeof *changed);
        sum_over_nodes(summing, nodes);
        for (size_t i = 0; i < population->width; i++)
            if (changed[i] != summing->inner.chosen[i])
                outer->chosen[i] = outer->node[i];
    }
    keep(population, summing->local->partner, outer->chosen);
}

/* With no nodes, the choice among a label's states is not random. */
static void add_sum(Summing *summing, size_t nodes, double *correction) {
    Population *population = summing->population;
    Quadrature *inner = &summing->inner;
    size_t states = population->target->unknowns.items[summing->local->unknown].state_count;
    fill(population, inner->greatest, -INFINITY);
    fill(population, inner->total, 0);
    if (nodes)
        population->random->uniform(&population->stream, inner->lot, population->width);
    else
        fill(population, inner->lot, 0.5);
    if (states) {
        sum_over_states(summing, states);
    } else {
        find_modes(summing, NEAR_TO_DRAW);
        population->random->uniform(&population->stream, inner->shift, population->width);
        (summing->local->partner == NO_INDEX ? sum_over_nodes : sum_over_pairs)(summing, nodes);
    }
    keep(population, summing->local->unknown, inner->chosen);
    block_apply(population, VECTOR_LOG, inner->total, inner->total, NULL, NULL);
    population->kernels->combine(
        0, (double[]){1, 1, 1, -1},
        (const double *[]){correction, inner->total, inner->greatest, inner->chosen_height}, 4,
        correction, population->width);
}

static void share_inputs(Population *population) {
    const Target *target = population->target;
    for (size_t i = 0; i < target->shared.count; i++)
        population->inputs[target->unknowns.count + i] =
            machine_output(i ? population->machines[target->shared_program]
                             : population_run(population, target->shared_program, 0),
                           i);
}

static void sum_all(Population *population, size_t nodes, double *correction) {
    const Target *target = population->target;
    Summing summing;
    summing.population = population;
    fill(population, correction, 0);
    share_inputs(population);
    if (target->band) {
        banded_place(population, nodes > 0, correction);
        return;
    }
    for (size_t i = 0; i < target->locals.count; i++) {
        const Local *local = summing.local = &target->locals.items[i];
        if (population->labels) {
            fill(population, population->proposals[local->unknown], (double)population->labels[i]);
            population->inputs[local->unknown] = population->proposals[local->unknown];
            continue;
        }
        if (nodes || target->has_labels) {
            add_sum(&summing, nodes, correction);
            continue;
        }
        find_modes(&summing, NEAR_TO_CLIMB);
        add_laplace(population, local->unknown, &summing.first, correction);
        if (local->partner != NO_INDEX)
            add_laplace(population, local->partner, &summing.second, correction);
    }
}

static void store(Population *population, size_t first) {
    for (size_t i = 0; i < population->target->unknowns.count; i++)
        if (population->target->unknowns.items[i].is_local)
            memcpy(population->coordinates[i] + first, population->proposals[i],
                   BLOCK * sizeof(double));
}

void locals_draw(Population *population, size_t first, size_t nodes, double *correction) {
    if (first == 0 && !population->target->has_labels) {
        /* A few particles find where the modes are, so that the rest start near theirs. */
        population->width = LANES;
        population_select(population, 0);
        sum_all(population, 0, correction);
        population->width = BLOCK;
    }
    population_select(population, first);
    sum_all(population, nodes, correction);
    store(population, first);
}

void locals_propose(Population *population, size_t first, Noise noise, double *correction) {
    population_select(population, first);
    fill(population, correction, 0);
    share_inputs(population);
    banded_propose(population, first, noise, correction);
    if (noise != NOISE_OWN)
        store(population, first);
}

void locals_integrate(Population *population, size_t nodes, size_t stage, double *density) {
    _Alignas(64) double settled[BLOCK], entering[BLOCK];
    sum_all(population, nodes, density);
    population_score_block(population, population->target->joint, stage,
                           (Scores){settled, entering});
    population->kernels->combine(0, (double[]){1, 1, 1},
                                 (const double *[]){density, settled, entering}, 3, density,
                                 population->width);
}

void locals_score(Population *population, size_t stage, Scores out) {
    const double *prior =
        machine_output(population_run(population, population->target->top_prior, 0), 0);
    population->kernels->combine(0, &population->prior_weight, &prior, 1, out.settled,
                                 population->width);
    if (stage == 0) {
        fill(population, out.entering, 0);
        return;
    }
    double weight = population->prior_weight;
    population->prior_weight = 1;
    locals_integrate(population, 0, stage, out.entering);
    population->prior_weight = weight;
    block_apply(population, VECTOR_SUBTRACT, out.entering, out.entering, prior, NULL);
}
