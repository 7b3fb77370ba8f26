#include "simulation/posterior/population.h"

#include <fenv.h>
#include <float.h>
#include <string.h>

#include "model/build.h"
#include "model/evaluate.h"
#include "simulation/posterior/locals.h"

/* How many particles that score NaN are looked into. The rest overflowed too, or are ruled out. */
enum { MOST_INQUIRIES = 8 };

Population *population_new(Job *job, const Target *target, size_t size) {
    size_t room = size + (target->band ? BLOCK : 0);
    size_t count = target->unknowns.count + target->shared.count;
    Population made = {job,
                       target,
                       size,
                       NEW(job, double *, count),
                       .scores = {NEW(job, double, room), NEW(job, double, room)},
                       .kernels = KERNELS(job->isa, ParticleKernels),
                       .random = KERNELS(job->isa, RandomKernels),
                       .arithmetic = KERNELS(job->isa, ArithmeticKernels),
                       .machines = NEW(job, Machine *, target->programs.count),
                       .inputs = NEW(job, const double *, count + MOST_PICKS),
                       .proposals = NEW(job, double *, count),
                       .spare = NEW(job, double, room),
                       .ancestors = NEW(job, size_t, size),
                       .prior_weight = 1,
                       .width = BLOCK,
                       .modes = NEW(job, Mode, target->unknowns.count),
                       .sites = target->band ? sites_new(job, target) : NULL};
    for (size_t i = 0; i < count && !job_failed(job); i++) {
        made.coordinates[i] = NEW(job, double, room);
        made.proposals[i] = NEW(job, double, BLOCK);
    }
    for (size_t i = 0; i < target->programs.count && !job_failed(job); i++)
        made.machines[i] = machine_new(job, target->programs.items[i]);
    return job_failed(job) ? NULL : COPY(job, Population, &made, 1);
}

void block_apply(const Population *population, VectorOp op, double *out, const double *a,
                 const double *b, const double *c) {
    Operand arguments[] = {operand_varying(a), operand_varying(b), operand_varying(c)};
    population->arithmetic->apply[op](arguments, out, population->width);
}

void population_select(Population *population, size_t first) {
    size_t count = population->target->unknowns.count + population->target->shared.count;
    for (size_t i = 0; i < count; i++)
        population->inputs[i] = population->coordinates[i] + first;
}

void population_gather(Population *population, const double *place) {
    const Indices *top = &population->target->top.moved;
    for (size_t i = 0; i < top->count; i++) {
        double *block = population->proposals[top->items[i]];
        population->kernels->combine(place[i], NULL, NULL, 0, block, population->width);
        population->inputs[top->items[i]] = block;
    }
}

const Machine *population_run(Population *population, size_t program, size_t first) {
    machine_run(population->machines[program],
                (Run){population->width, population->seed, first / BLOCK, population->inputs});
    return population->machines[program];
}

/* As log G(shape + 1) + log(U) / shape, which does not underflow for a small shape. */
static void draw_log_gamma(Population *population, const double *shape, double *out) {
    _Alignas(64) double work[BLOCK];
    population->kernels->combine(1, (double[]){1}, &shape, 1, work, BLOCK);
    population->random->gamma(&population->stream, operand_varying(work), out, BLOCK);
    block_apply(population, VECTOR_LOG, out, out, NULL, NULL);
    population->random->uniform(&population->stream, work, BLOCK);
    block_apply(population, VECTOR_LOG, work, work, NULL, NULL);
    block_apply(population, VECTOR_DIVIDE, work, work, shape, NULL);
    block_apply(population, VECTOR_ADD, out, out, work, NULL);
}

static void draw_unknown(Population *population, size_t index, size_t first) {
    const Unknown *unknown = &population->target->unknowns.items[index];
    const Machine *machine = population_run(population, unknown->start, first);
    const double *a = machine_output(machine, 0);
    double *out = population->coordinates[index] + first, *work = population->proposals[index];
    if (unknown->how == START_DRAWN) {
        memcpy(out, a, BLOCK * sizeof *out);
        return;
    }
    const double *b = machine_output(machine, 1);
    if (unknown->how == START_NORMAL) {
        population->random->normal(&population->stream, work, BLOCK);
        block_apply(population, VECTOR_PRODUCT_PLUS, out, work, b, a);
        return;
    }
    draw_log_gamma(population, a, out);
    if (unknown->how == START_BETA)
        draw_log_gamma(population, b, work);
    block_apply(population, VECTOR_SUBTRACT, out, out, unknown->how == START_BETA ? work : b, NULL);
}

void population_draw(Population *population, uint64_t seed) {
    population->seed = seed;
    population->scored = NULL;
    population->has_shared = false;
    population->log_evidence = 0;
    for (size_t i = 0; i < population->target->unknowns.count; i++)
        population->modes[i] = (Mode){0, 1};
    population->random->seed(&population->stream, seed, hash_bytes("moves", 5), 0);
    for (size_t first = 0; first < population->size; first += BLOCK) {
        population_select(population, first);
        for (size_t i = 0; i < population->target->unknowns.count; i++)
            draw_unknown(population, i, first);
    }
}

void population_share(Population *population) {
    const Target *target = population->target;
    population->has_shared |= target->shared.count == 0;
    for (size_t first = 0; first < population->size && !population->has_shared; first += BLOCK) {
        population_select(population, first);
        const Machine *machine = population_run(population, target->shared_program, 0);
        for (size_t i = 0; i < target->shared.count; i++)
            memcpy(population->coordinates[target->unknowns.count + i] + first,
                   machine_output(machine, i), BLOCK * sizeof(double));
    }
    population->has_shared = true;
}

static void add_groups(Population *population, size_t program, const Groups *groups, size_t stage,
                       Scores out) {
    if (!groups->count || groups->items[0].stage > stage)
        return;
    Machine *machine = population->machines[program];
    population_run(population, program, 0);
    for (const Group *group = groups->items;
         group < groups->items + groups->count && group->stage <= stage; group++) {
        machine_run_row(machine, group->row);
        double *sum = group->stage == stage ? out.entering : out.settled;
        population->kernels->combine(0, (double[]){1, group->size},
                                     (const double *[]){sum, machine_output(machine, 0)}, 2, sum,
                                     population->width);
    }
}

void population_score_block(Population *population, const Score *score, size_t stage, Scores out) {
    const Target *target = population->target;
    if (score->sums_labels) {
        locals_score(population, stage, out);
        return;
    }
    const Machine *machine = population_run(population, score->program, 0);
    const double *sums[ROLE_COUNT];
    for (Role role = 0; role < ROLE_COUNT; role++)
        sums[role] = machine_output(machine, role);
    bool is_parted = out.entering != out.settled;
    size_t settled = is_parted && stage < ROLE_COUNT ? stage + 1 : ROLE_COUNT;
    population->kernels->combine(0, (double[]){population->prior_weight, -FORBIDDING, 1}, sums,
                                 settled, out.settled, population->width);
    if (is_parted)
        population->kernels->combine(0, (double[]){stage == 0 ? -1 : 1}, sums + settled,
                                     settled < ROLE_COUNT, out.entering, population->width);
    for (size_t i = 0; i < target->batches.count; i++) {
        const Batch *batch = &target->batches.items[i];
        size_t program = score->is_local ? batch->local_program : batch->program;
        for (size_t k = 0; score->picks[i] && k < batch->pick_count; k++) {
            population->inputs[target->unknowns.count + target->shared.count + k] =
                machine_output(machine, score->picks[i] + k);
            program = batch->picked_program;
        }
        add_groups(population, program, &score->groups[i], stage, out);
    }
}

void population_height(Population *population, const Score *score, double *out) {
    population_score_block(population, score, population->target->stage_count - 1,
                           (Scores){out, out});
}

void population_score(Population *population, const Score *score, size_t stage) {
    if (population->scored == score && population->scored_stage == stage)
        return;
    for (size_t first = 0; first < population->size; first += BLOCK) {
        population_select(population, first);
        population_score_block(
            population, score, stage,
            (Scores){population->scores.settled + first, population->scores.entering + first});
    }
    population->scored = score;
    population->scored_stage = stage;
}

#define OUT_OF_RANGE (FE_OVERFLOW | FE_UNDERFLOW)

/* The values of one particle's quantities. */
static void fill_outcome(Population *population, size_t particle, double *values) {
    const Target *target = population->target;
    const Model *model = target->builder.model;
    population_select(population, particle / BLOCK * BLOCK);
    const Machine *machine = population_run(population, target->values, 0);
    feclearexcept(OUT_OF_RANGE);
    for (size_t i = 0; i < model->observations.count; i++)
        if (model->observations.items[i].kind == OBSERVED_VALUE)
            values[model->observations.items[i].quantity] = model->observations.items[i].value;
    for (size_t i = 0; i < target->unknowns.count; i++)
        values[target->unknowns.items[i].quantity] = machine_output(machine, i)[particle % BLOCK];
    for (size_t i = 0; i < model->quantities.count; i++)
        if (target->depends[i] && model_quantity(model, i)->kind == QUANTITY_FORMULA)
            values[i] =
                model_evaluate(model, model_quantity(model, i)->definition, (Outcome){values});
}

static bool is_ruled_out(const Model *model, const double *values) {
    for (size_t i = 0; i < model->observations.count; i++) {
        const Observation *seen = &model->observations.items[i];
        if (seen->kind == OBSERVED_CONDITION &&
            model_evaluate(model, seen->condition, (Outcome){values}) == 0)
            return true;
        if (seen->kind == OBSERVED_VALUE && !isnan(values[seen->quantity]) &&
            values[seen->quantity] != seen->value)
            return true;
    }
    return false;
}

/* A vague prior has draws so far out that a rate such as exp(a) overflows. They are no fault of the
 * model's, as a division by 0 would be, and the data rule them out. */
static bool is_invalid(Law law) {
    if (law.kind != LAW_INVALID || !law.distribution.family || !fetestexcept(OUT_OF_RANGE))
        return law.kind == LAW_INVALID;
    for (size_t i = 0; i < MOST_PARAMETERS; i++) {
        double *value = &law.distribution.parameters[i];
        *value = *value == 0 ? DBL_MIN : isnan(*value) ? 1 : fmax(fmin(*value, DBL_MAX), -DBL_MAX);
    }
    return distribution_fault(&law.distribution) != NULL;
}

static bool check_quantity(Job *job, const Model *model, size_t quantity, double *values) {
    Law law = model_law(model, model_quantity(model, quantity)->definition, (Outcome){values});
    return !is_invalid(law) || model_blame(job, model, quantity, values);
}

static bool check_outcome(Job *job, const Target *target, double *values) {
    const Model *model = target->builder.model;
    for (size_t i = 0; i < target->unknowns.count; i++)
        if (!check_quantity(job, model, target->unknowns.items[i].quantity, values))
            return false;
    for (size_t i = 0; i < model->observations.count; i++) {
        const Observation *seen = &model->observations.items[i];
        if (seen->kind != OBSERVED_CONDITION) {
            if (!check_quantity(job, model, seen->quantity, values))
                return false;
        } else if (isnan(model_evaluate(model, seen->condition, (Outcome){values}))) {
            Model *named = model_copy(job, model);
            size_t formula = named ? model_add_hidden(job, named, "the observation", seen->place,
                                                      seen->condition)
                                   : NO_INDEX;
            return formula != NO_INDEX && model_blame(job, named, formula, values);
        }
    }
    for (const Plate *plate = model->plates.items;
         plate && plate < model->plates.items + model->plates.count; plate++)
        for (size_t row = 0; row < plate->rows; row++)
            if (is_invalid(model_law(model, plate->law, (Outcome){values, row})))
                return model_blame_plate(job, model, plate, row, values);
    return true;
}

bool population_enter(Population *population, size_t stage) {
    const Model *model = population->target->builder.model;
    population_score(population, population->target->whole, stage);
    Job scratch = job_fork(population->job);
    double *values = NEW(&scratch, double, model->quantities.count + 1);
    for (size_t i = 0, inquiries = 0; values && i < population->size && inquiries < MOST_INQUIRIES;
         i++) {
        if (!isnan(population->scores.settled[i] + population->scores.entering[i]))
            continue;
        fill_outcome(population, i, values);
        if (is_ruled_out(model, values))
            continue;
        if (!check_outcome(&scratch, population->target, values))
            break;
        inquiries++;
    }
    return job_end(&scratch, !job_failed(&scratch));
}

double population_exponentiate(Population *population) {
    double *weights = population->spare, largest = -INFINITY;
    for (size_t i = 0; i < population->size; i++) {
        bool is_possible = isfinite(population->scores.settled[i] + population->scores.entering[i]);
        weights[i] = is_possible ? weights[i] : -INFINITY;
        largest = weights[i] > largest ? weights[i] : largest;
    }
    for (size_t first = 0; first < population->size; first += BLOCK) {
        population->kernels->combine(-largest, (double[]){1}, (const double *[]){weights + first},
                                     1, weights + first, BLOCK);
        block_apply(population, VECTOR_EXP, weights + first, weights + first, NULL, NULL);
    }
    return largest;
}

double population_weigh(Population *population, double rise) {
    for (size_t i = 0; i < population->size; i++)
        population->spare[i] = rise * population->scores.entering[i];
    return population_exponentiate(population);
}

static void reorder(Population *population, double **column) {
    double *reordered = population->spare;
    for (size_t i = 0; i < population->size; i++)
        reordered[i] = (*column)[population->ancestors[i]];
    population->spare = *column;
    *column = reordered;
}

/* Systematic resampling. */
bool population_resample(Population *population, double largest) {
    double total = 0, offset[LANES];
    if (largest == -INFINITY)
        return false;
    const double *weights = population->spare;
    size_t size = population->size, last = 0;
    for (size_t i = 0; i < size; i++) {
        total += weights[i];
        last = weights[i] > 0 ? i : last;
    }
    population->log_evidence += largest + log(total / (double)size);
    population->share_kept = total * total / (double)size /
                             population->kernels->product_sum(weights, 0, weights, 0, size);
    population->random->uniform(&population->stream, offset, LANES);
    double passed = weights[0], spacing = total / (double)size;
    for (size_t i = 0, ancestor = 0; i < size; i++) {
        while (passed < ((double)i + offset[0]) * spacing && ancestor < last)
            passed += weights[++ancestor];
        population->ancestors[i] = ancestor;
    }
    for (size_t i = 0; i < population->target->unknowns.count; i++)
        reorder(population, &population->coordinates[i]);
    population->has_shared = false;
    reorder(population, &population->scores.settled);
    reorder(population, &population->scores.entering);
    return true;
}

bool population_raise(Population *population, double rise) {
    double largest = population_weigh(population, rise);
    bool meets_none = population->scored_stage == 0 && rise > FORBIDDING / 2 && largest < 0;
    return !meets_none && population_resample(population, largest);
}
