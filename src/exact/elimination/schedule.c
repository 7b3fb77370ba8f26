#include "exact/elimination/schedule.h"

#include "exact/elimination/look_through.h"

enum { MOST_INPUTS = 12 };

/* A few seconds of work. --method exact lifts it. */
#define MOST_STEPS 1e9

bool exact_affordable(Job *job, double bytes, double steps) {
    if (bytes > (double)job_memory_left(job))
        return fail(job, WALD_TOO_LARGE,
                    "the exact tables would need over %.3g MB of memory, and %.3g MB is allowed",
                    bytes / 1e6, (double)job_memory_left(job) / 1e6);
    if (steps > MOST_STEPS * (job->settings.method == WALD_EXACT ? 1e3 : 1))
        return fail(job, WALD_TOO_LARGE, "the exact tables would need over %.2g steps", steps);
    return true;
}

static bool is_in_any(Potential *const *inputs, size_t count, size_t variable) {
    for (size_t i = 0; i < count; i++)
        if (scope_find(inputs[i]->scope, inputs[i]->count, variable) != NO_INDEX)
            return true;
    return false;
}

static bool has_function(Potential *const *inputs, size_t count, const Potential *function) {
    for (size_t i = 0; i < count; i++)
        if (inputs[i]->function == function->function &&
            potential_last(inputs[i]) == potential_last(function))
            return true;
    return false;
}

/* Whether `earlier` only puts a formula in place of its variable, at a cost that matters to `step`.
 * A formula that it merely looks through must not meet its own variable there, unless that is
 * looked up in the same way. */
static bool can_fuse(const Contraction *earlier, const Contraction *step) {
    bool substitutes = false;
    for (size_t i = 0; i < earlier->count; i++) {
        size_t child = earlier->inputs[i]->function ? potential_last(earlier->inputs[i]) : NO_INDEX;
        substitutes |= child != NO_INDEX && child == earlier->variable;
        if (scope_find(earlier->result.scope, earlier->result.count, child) == NO_INDEX &&
            is_in_any(step->inputs, step->count, child) &&
            !has_function(step->inputs, step->count, earlier->inputs[i]))
            return false;
    }
    return substitutes && earlier->result.pays && earlier->size > SMALL_TABLE &&
           4 * (double)earlier->size >= step->walk.steps;
}

static bool take_inputs(Job *job, const Contraction *earlier, Potentials *inputs) {
    for (size_t i = 0; i < earlier->count; i++) {
        Potential *input = earlier->inputs[i];
        bool is_repeat = input->function && has_function(inputs->items, inputs->count, input);
        if (!is_repeat && !PUSH(job, inputs, input))
            return false;
    }
    return true;
}

void schedule_leave_out(Schedule *schedule, Contraction *step) {
    schedule->cells_pending -= (double)step->size * contraction_cell_width(step);
    schedule->work -= (double)step->size;
    step->size = 0;
}

/* The step looks up a formula itself, and the one that was to tabulate it is left empty. */
static bool fuse(Job *job, Schedule *schedule, Contraction *step, const Indices *scope) {
    Potentials inputs = {0};
    bool is_fused = false;
    for (size_t i = 0; i < step->count; i++) {
        size_t source = step->inputs[i]->source;
        Contraction *earlier =
            source != NO_INDEX && source >= schedule->done ? schedule->steps.items[source] : NULL;
        bool fuses = earlier && inputs.count < MOST_INPUTS && can_fuse(earlier, step);
        if (!(fuses ? take_inputs(job, earlier, &inputs) : PUSH(job, &inputs, step->inputs[i])))
            return false;
        if (fuses) {
            schedule->work -= earlier->walk.steps;
            schedule_leave_out(schedule, earlier);
        }
        is_fused |= fuses;
    }
    step->inputs = inputs.items;
    step->count = inputs.count;
    return !is_fused ||
           walk_plan(job, schedule->network, step->inputs, step->count, scope, &step->walk);
}

Contraction *schedule_add(Job *job, Schedule *schedule, Potential *const *inputs, size_t count,
                          const Indices *scope) {
    Contraction *step = NEW(job, Contraction, 1);
    if (!step || !(step->inputs = COPY(job, Potential *, inputs, count)))
        return NULL;
    step->count = count;
    step->variable = NO_INDEX;
    step->result =
        (Potential){scope->count, scope->items, .weighs = true, .source = schedule->steps.count};
    for (size_t i = 0; i < count; i++) {
        step->result.pays |= inputs[i]->pays;
        step->result.heads += inputs[i]->heads;
        step->result.has_evidence |= inputs[i]->has_evidence;
        if (inputs[i]->horizon > step->result.horizon)
            step->result.horizon = inputs[i]->horizon;
    }
    double size = network_size(schedule->network, scope->items, scope->count);
    if (!exact_affordable(job, size * sizeof(double), 0) ||
        !walk_plan(job, schedule->network, step->inputs, count, scope, &step->walk) ||
        (schedule->fuses && step->walk.steps > SMALL_TABLE && !fuse(job, schedule, step, scope)))
        return NULL;
    schedule->cells_pending += size * contraction_cell_width(step);
    step->size = (size_t)size;
    schedule->work += step->walk.steps + size;
    return exact_affordable(job, schedule->cells_pending * sizeof(double), schedule->work) &&
                   PUSH(job, &schedule->steps, step)
               ? step
               : NULL;
}

bool schedule_scope(Job *job, const Schedule *schedule, Potentials *inputs, size_t except,
                    Indices *scope) {
    for (size_t i = 0; i < inputs->count; i++)
        if (!scope_extend(job, scope, inputs->items[i]->scope, inputs->items[i]->count, except))
            return false;
    return look_through(job, schedule->network, schedule->functions, scope, inputs) &&
           (!schedule->policies || look_up_choices(job, schedule->policies, scope, inputs));
}

Contraction *schedule_sum_out(Job *job, Schedule *schedule, Potential *const *inputs, size_t count,
                              size_t variable) {
    Potentials all = {COPY(job, Potential *, inputs, count), count, count};
    Indices scope = {0};
    if (!all.items || !schedule_scope(job, schedule, &all, variable, &scope))
        return NULL;
    Contraction *step = schedule_add(job, schedule, all.items, all.count, &scope);
    if (step)
        step->variable = variable;
    return step;
}

bool schedule_gather(Job *job, Schedule *schedule, Potentials *potentials) {
    while (potentials->count > MOST_INPUTS) {
        size_t kept = 0;
        for (size_t first = 0; first < potentials->count; first += MOST_INPUTS) {
            size_t left = potentials->count - first;
            Contraction *product = schedule_sum_out(job, schedule, potentials->items + first,
                                                    MIN(left, MOST_INPUTS), NO_INDEX);
            if (!product)
                return false;
            potentials->items[kept++] = &product->result;
        }
        potentials->count = kept;
    }
    return true;
}

bool schedule_run(Job *job, Schedule *schedule, size_t end) {
    for (; schedule->done < end; schedule->done++) {
        Contraction *step = schedule->steps.items[schedule->done];
        if (step->size == 0)
            continue;
        double done = (double)schedule->done / (double)schedule->steps.count;
        if ((step->walk.steps > 1e4 && !job_progress(job, "summing tables", done)) ||
            !contraction_allocate(job, step, &schedule->averages) ||
            !contraction_run(job, step, NULL, schedule->risk_tolerance))
            return false;
        schedule->cells_pending -= (double)step->size * contraction_cell_width(step);
    }
    return true;
}
