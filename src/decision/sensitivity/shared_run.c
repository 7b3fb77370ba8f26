/* A curve from one run. Most of a simulated point's time goes on drawing, and the points all have
 * the same draws. Most of a small exact one's goes on setting up its tables. */
#include <math.h>

#include "base/text.h"
#include "decision/sensitivity/sweep.h"
#include "exact/diagram.h"
#include "formats/source.h"
#include "model/build.h"
#include "simulation/simulation.h"

/* What is left between two ways of rounding. */
#define AGREEMENT 1e-9
#define EXACT_AGREEMENT 1e-11

/* Each point is then left to be solved on its own, which reports any fault in its place. */
static bool give_up(Job *job) {
    return job_recover_from_method(job) || job_recover(job, WALD_BAD_INPUT) ||
           job_recover(job, WALD_NO_ANSWER) || job_recover(job, WALD_IMPOSSIBLE);
}

static bool run_grid(Job *job, const wald_model *handle, const Input *input, const Values *grid,
                     Variants *variants) {
    const char *name = input->name;
    const Model *model = input->is_uncertain
                             ? source_model(handle)
                             : source_loosen(job, handle, (Loosening){{1, &name}, 1});
    size_t each = input->is_uncertain ? 1 : 2;
    Intervention *fixed = NEW(job, Intervention, each * grid->count);
    if (!model || !fixed)
        return false;
    /* A loose constant moves where quantity 0 is 0, as a zeroed intervention says, to quantity 1.
     */
    size_t moved = input->is_uncertain ? model_find(model, name) : 1;
    for (size_t i = 0; i < grid->count; i++)
        fixed[each * i + each - 1] = (Intervention){moved, grid->items[i]};
    *variants = (Variants){grid->count, each, fixed};
    return simulate_variants(job, model, variants);
}

static bool agrees(const Variants *variants, size_t i, const Probe *end) {
    return end->method == WALD_SIMULATION && values_equal(variants->bests[i], end->best) &&
           fabs(variants->values[i].value - end->value.value) <=
               AGREEMENT * (fabs(end->value.value) + end->value.se);
}

/* The ends have been solved in full, with a test of their tails, and are a check on the run. A
 * point next to a switch is left to be solved in full too, for the error of its lead. */
bool share_run(Job *job, const wald_model *model, const Input *input, const Values *grid,
               const Probe ends[2]) {
    Job scratch = job_fork(job);
    Variants run;
    if (!run_grid(&scratch, model, input, grid, &run))
        return job_end(&scratch, give_up(job));
    bool is_sound = agrees(&run, 0, &ends[0]) && agrees(&run, grid->count - 1, &ends[1]);
    for (size_t i = 1; is_sound && !job_failed(job) && i + 1 < grid->count; i++)
        if (values_equal(run.bests[i], run.bests[i - 1]) &&
            values_equal(run.bests[i], run.bests[i + 1]))
            (void)PUSH(job, input->answered,
                       (Probe){grid->items[i], WALD_SIMULATION, run.values[i],
                               value_copy(job, run.bests[i])});
    return job_end(&scratch, !job_failed(job));
}

/* A model in which the constant is a decision among the points, made before all others. */
static const Model *decide_constant(Job *job, const wald_model *handle, const char *name,
                                    const Values *xs) {
    const Model *loose = source_loosen(job, handle, (Loosening){{1, &name}, 1});
    Model *model = loose ? model_copy(job, loose) : NULL;
    if (!model)
        return NULL;
    Quantity *mover = &model->quantities.items[1];
    mover->kind = QUANTITY_DECISION;
    mover->definition = 0;
    mover->is_discrete = true;
    mover->states = xs->items;
    mover->state_count = xs->count;
    return model_fix(job, model, &(Intervention){0, 0}, 1);
}

static bool solution_agrees(const wald_solution *solution, const Probe *end) {
    bool agrees = solution->option_count == end->option_count;
    double gap = fabs(solution->value.value - end->value.value), size = fabs(end->value.value);
    for (size_t i = 0; agrees && i < end->option_count; i++) {
        gap += fabs(solution->options[i].shortfall.value - end->options[i].shortfall.value);
        size += fabs(end->options[i].shortfall.value);
    }
    return agrees && values_equal(solution->best, end->best) && gap <= EXACT_AGREEMENT * size;
}

bool share_tables(Job *job, const wald_model *model, const Input *input, const Values *xs,
                  const Probe ends[2]) {
    const Model *base = source_model(model);
    if (input->is_uncertain || input->situation || base->limited_memory || model_has_evidence(base))
        return true;
    Job scratch = job_fork(job);
    wald_solution *each = NEW(&scratch, wald_solution, xs->count);
    const Model *joint = decide_constant(&scratch, model, input->name, xs);
    if (!each || !joint || !diagram_options_after(&scratch, joint, each))
        return job_end(&scratch, give_up(job));
    bool is_sound =
        solution_agrees(&each[0], &ends[0]) && solution_agrees(&each[xs->count - 1], &ends[1]);
    for (size_t i = 1; is_sound && !job_failed(job) && i + 1 < xs->count; i++) {
        Probe probe = {xs->items[i]};
        (void)(keep_answer(job, &each[i], &probe) && PUSH(job, input->answered, probe));
    }
    return job_end(&scratch, !job_failed(job));
}
