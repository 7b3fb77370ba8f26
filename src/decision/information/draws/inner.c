#include "decision/information/draws/inner.h"

#include <string.h>

#include "kernels/particles.h"
#include "model/graph.h"

enum { INNER_DRAWS = 32, MOST_HELD = 256, GRID_STEPS = 16, HALVINGS = 14, LEVEL_BLOCKS = 5 };

static const uint64_t INNER_STREAM =
    0x9E3779B97F4A7C15; /* Keeps inner draws apart from outer ones. */

typedef struct Workspace {
    Machine *machine;
    const double **inputs; /* The known quantities, and then the held ones or the decisions. */
    double *blocks;        /* One for each held quantity, or LEVEL_BLOCKS for each decision. */
} Workspace;

struct Inner {
    const Model *model;
    uint64_t seed;
    size_t known_count, output_count;
    Indices decisions;
    size_t held_count;
    double *held;      /* INNER_DRAWS values of each. */
    Workspace *spaces; /* For each thread. */
    const ParticleKernels *kernels;
};

World *world_with_plan(Compiler *compiler, World *world, const Plans *plans, size_t plan) {
    for (size_t i = 0; i < plans->decisions.count; i++)
        world_bind(world, plans->decisions.items[i],
                   node_number(compiler, plans->choices[plan * plans->decisions.count + i]));
    return world;
}

static World *world_knowing(Compiler *compiler, const Indices *known) {
    World *world = world_new(compiler);
    for (size_t i = 0; i < known->count; i++)
        world_bind(world, known->items[i], node_input(compiler, i));
    return world;
}

static Inner *inner_new(Job *job, Inner draft, const Compiler *compiler, const Node *outputs) {
    const Program *program = program_new(job, compiler, outputs, draft.output_count);
    draft.seed = job->settings.seed ^ INNER_STREAM;
    draft.kernels = KERNELS(job->isa, ParticleKernels);
    draft.spaces = NEW(job, Workspace, job->settings.threads);
    for (size_t i = 0; !job_failed(job) && i < job->settings.threads; i++)
        draft.spaces[i] = (Workspace){
            machine_new(job, program),
            NEW(job, const double *, draft.known_count + draft.held_count + draft.decisions.count),
            NEW(job, double, (draft.held_count + LEVEL_BLOCKS * draft.decisions.count) * BLOCK)};
    return job_failed(job) ? NULL : COPY(job, Inner, &draft, 1);
}

bool inner_list_held(Job *job, const Model *model, const Indices *known, Indices *held) {
    bool *needed = NEW(job, bool, model->quantities.count),
         *follows = NEW(job, bool, model->quantities.count);
    if (!needed || !follows)
        return false;
    needed[model->objective] = true;
    for (size_t i = 0; i < known->count; i++)
        follows[known->items[i]] = true;
    Indices parents = {0};
    model_mark_ancestors(job, model, needed);
    for (size_t i = 0; i < model->quantities.count && held->count < MOST_HELD; i++) {
        if (job_failed(job) || !model_parents(job, model, i, &parents))
            return false;
        follows[i] |= model_quantity(model, i)->kind == QUANTITY_DECISION;
        for (size_t j = 0; j < parents.count; j++)
            follows[i] |= follows[parents.items[j]];
        if (needed[i] && !follows[i] && model_quantity(model, i)->kind == QUANTITY_CHANCE &&
            !PUSH(job, held, i))
            return false;
    }
    return true;
}

static Node plan_value(Compiler *compiler, const Model *model, const Indices *inputs,
                       const Plans *plans, size_t plan) {
    return world_quantity(world_with_plan(compiler, world_knowing(compiler, inputs), plans, plan),
                          model->objective);
}

Inner *inner_for_means(Job *job, const Model *model, const Indices *known, const Plans *plans,
                       size_t best, const Held *held) {
    size_t count = held->quantities.count;
    Inner draft = {model, .known_count = known->count, .output_count = plans->count - 1,
                   .held_count = count, .held = NEW(job, double, count *INNER_DRAWS)};
    Indices inputs = {NEW(job, size_t, known->count + count), known->count + count};
    Compiler *compiler = compiler_new(job, model);
    Node *advantages = NEW(job, Node, plans->count);
    if (job_failed(job))
        return NULL;
    for (size_t i = 0; i < inputs.count; i++)
        inputs.items[i] =
            i < known->count ? known->items[i] : held->quantities.items[i - known->count];
    for (size_t i = 0; i < count * INNER_DRAWS; i++)
        draft.held[i] = held->columns[i / INNER_DRAWS][i % INNER_DRAWS * held->rows / INNER_DRAWS];
    Node now = plan_value(compiler, model, &inputs, plans, best);
    for (size_t plan = 0, rival = 0; plan < plans->count; plan++)
        if (plan != best)
            advantages[rival++] = node_binary(
                compiler, OP_SUBTRACT, plan_value(compiler, model, &inputs, plans, plan), now);
    return inner_new(job, draft, compiler, advantages);
}

static void hold(const Inner *inner, const Workspace *space, size_t draw) {
    for (size_t i = 0; i < inner->held_count; i++) {
        double *block = space->blocks + i * BLOCK;
        inner->kernels->combine(inner->held[i * INNER_DRAWS + draw], NULL, NULL, 0, block, BLOCK);
        space->inputs[inner->known_count + i] = block;
    }
}

/* The means only feed a regression, so they may be rough. Draws that ignore how the rest depends on
 * the known quantities can even be invalid, and then count as 0. */
void inner_means(const Inner *inner, size_t worker, const double *const *known, uint64_t first,
                 size_t count, double *const *means) {
    const Workspace *space = &inner->spaces[worker];
    Machine *machine = space->machine;
    for (size_t i = 0; i < inner->known_count; i++)
        space->inputs[i] = known[i];
    for (size_t rival = 0; rival < inner->output_count; rival++)
        memset(means[rival], 0, count * sizeof(double));
    for (uint64_t draw = 0; draw < INNER_DRAWS; draw++) {
        hold(inner, space, draw);
        machine_run(machine, (Run){whole_lanes(count), inner->seed, first * INNER_DRAWS + draw,
                                   space->inputs});
        for (size_t rival = 0; rival < inner->output_count; rival++) {
            const double *advantage = machine_output(machine, rival);
            for (size_t i = 0; i < count; i++)
                means[rival][i] += isfinite(advantage[i]) ? advantage[i] / INNER_DRAWS : 0;
        }
    }
}

Inner *inner_for_search(Job *job, const Model *model, const Indices *known,
                        const Indices *decisions) {
    Compiler *compiler = compiler_new(job, model);
    if (!compiler)
        return NULL;
    World *world = world_knowing(compiler, known);
    for (size_t i = 0; i < decisions->count; i++)
        world_bind(world, decisions->items[i], node_input(compiler, known->count + i));
    Node value = world_quantity(world, model->objective);
    if (model->minimizing)
        value = node_unary(compiler, OP_NEGATE, value);
    return inner_new(job, (Inner){model, 0, known->count, 1, *decisions}, compiler, &value);
}

double search_effort(const Model *model, const Indices *decisions) {
    double runs = 1;
    for (size_t i = 0; i < decisions->count; i++) {
        size_t states = model_quantity(model, decisions->items[i])->state_count;
        runs *= (double)(states ? states : GRID_STEPS + 1 + 2 * HALVINGS);
    }
    return runs;
}

typedef struct Search {
    const Inner *inner;
    const Workspace *space;
    size_t count;
    size_t end;     /* Decisions from this one on are given. */
    uint64_t block; /* Of random numbers. */
} Search;

/* One decision's part in a search. */
typedef struct Level {
    const Search *search;
    size_t index;
    double *tried, *best, *value;
    double *at_low, *at_high; /* The values at the ends of a range. */
} Level;

static const double *search_from(const Search *search, size_t index);

/* A gain can hide between two points of the grid, just past a stretch where nothing happens, as for
 * bids too low to win. So a tie is taken if it leads away from the end where the stretch starts.
 * `heading` is the sign of the step, or 0 to take no ties. */
static const double *try_choices(const Level *level, double heading) {
    const double *value = search_from(level->search, level->index + 1),
                 *flat = heading > 0 ? level->at_low : level->at_high;
    bool takes_ties = heading != 0;
    for (size_t i = 0; i < level->search->count; i++) {
        bool better = (value[i] > level->value[i]) |
                      (takes_ties & (value[i] == level->value[i]) & (value[i] == flat[i]));
        level->best[i] = better ? level->tried[i] : level->best[i];
        level->value[i] = better ? value[i] : level->value[i];
    }
    return value;
}

static const double *try_everywhere(const Level *level, double choice, double heading) {
    for (size_t i = 0; i < level->search->count; i++)
        level->tried[i] = choice;
    return try_choices(level, heading);
}

static void search_range(const Level *level, double low, double high) {
    size_t count = level->search->count;
    double step = (high - low) / GRID_STEPS;
    memcpy(level->at_low, try_everywhere(level, low, 0), count * sizeof(double));
    for (size_t point = 1; point < GRID_STEPS; point++)
        try_everywhere(level, low + step * (double)point, 1);
    memcpy(level->at_high, try_everywhere(level, high, 0), count * sizeof(double));
    for (size_t trial = 0; trial < 2 * (size_t)HALVINGS; trial++) {
        step = trial % 2 ? -step : fabs(step) / 2;
        for (size_t i = 0; i < count; i++) {
            double choice = level->best[i] + step;
            level->tried[i] = choice < low ? low : choice > high ? high : choice;
        }
        try_choices(level, step);
    }
    for (size_t i = 0; i < count; i++)
        level->best[i] = level->value[i] == level->at_low[i]    ? low
                         : level->value[i] == level->at_high[i] ? high
                                                                : level->best[i];
}

/* The best value from this decision on. Its input is left at its best choice. */
static const double *search_from(const Search *search, size_t index) {
    const Inner *inner = search->inner;
    const Workspace *space = search->space;
    if (index == search->end) {
        machine_run(space->machine,
                    (Run){search->count, inner->seed, search->block, space->inputs});
        return machine_output(space->machine, 0);
    }
    double(*blocks)[BLOCK] = (double(*)[BLOCK])space->blocks + LEVEL_BLOCKS * index;
    Level level = {search, index, blocks[0], blocks[1], blocks[2], blocks[3], blocks[4]};
    const Quantity *decision = model_quantity(inner->model, inner->decisions.items[index]);
    space->inputs[inner->known_count + index] = level.tried;
    for (size_t i = 0; i < search->count; i++) {
        level.value[i] = -INFINITY;
        level.best[i] = decision->decision.low;
    }
    for (size_t state = 0; state < decision->state_count; state++)
        try_everywhere(&level, decision->states[state], 0);
    if (!decision->state_count)
        search_range(&level, decision->decision.low, decision->decision.high);
    space->inputs[inner->known_count + index] = level.best;
    return level.value;
}

/* `choices` may be NULL. */
static Search search_begin(const Inner *inner, size_t worker, const double *const *known,
                           const double *const *choices, size_t count) {
    const Workspace *space = &inner->spaces[worker];
    for (size_t i = 0; i < inner->known_count + (choices ? inner->decisions.count : 0); i++)
        space->inputs[i] = i < inner->known_count ? known[i] : choices[i - inner->known_count];
    return (Search){inner, space, whole_lanes(count), inner->decisions.count};
}

const double *inner_search(const Inner *inner, size_t worker, const double *const *known,
                           size_t count) {
    Search search = search_begin(inner, worker, known, NULL, count);
    return search_from(&search, 0);
}

const double *const *inner_choices(const Inner *inner, size_t worker, const double *const *known,
                                   size_t count) {
    Search search = search_begin(inner, worker, known, NULL, count);
    for (size_t index = 0; index < inner->decisions.count; index++)
        search_from(&search, index);
    return search.space->inputs + inner->known_count;
}

const double *inner_search_one(const Inner *inner, size_t worker, const double *const *known,
                               const double *const *choices, size_t level, size_t count) {
    Search search = search_begin(inner, worker, known, choices, count);
    search.end = level + 1;
    search_from(&search, level);
    return search.space->inputs[inner->known_count + level];
}

void inner_try(const Inner *inner, size_t worker, const double *const *known,
               const double *const *choices, uint64_t first, size_t count, double *values) {
    Search search = search_begin(inner, worker, known, choices, count);
    search.block = first + 1;
    const double *found = search_from(&search, search.end);
    for (size_t i = 0; i < count; i++)
        values[i] = inner->model->minimizing ? -found[i] : found[i];
}
