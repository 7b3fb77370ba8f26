#include "exact/elimination/schedule.h"

#include <string.h>

#include "exact/elimination/look_through.h"

enum { MOST_INPUTS = 12 };

/* About ten seconds of work. --method exact lifts it. */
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

/* In doubles. */
static double cell_width(const Contraction *step) {
    return !step->result.pays       ? 1
           : step->walk.is_in_order ? 2
                                    : 2 + (double)sizeof(Average) / sizeof(double);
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
    }
    double size = network_size(schedule->network, scope->items, scope->count);
    if (!exact_affordable(job, size * sizeof(double), 0) ||
        !walk_plan(job, schedule->network, step->inputs, count, scope, &step->walk))
        return NULL;
    schedule->cells_pending += size * cell_width(step);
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
    return look_through(job, schedule->network, schedule->functions, scope, inputs);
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
            Contraction *product =
                schedule_sum_out(job, schedule, potentials->items + first,
                                 left < MOST_INPUTS ? left : MOST_INPUTS, NO_INDEX);
            if (!product)
                return false;
            potentials->items[kept++] = &product->result;
        }
        potentials->count = kept;
    }
    return true;
}

double contraction_weight(const Contraction *step) {
    double weight = 1;
    for (size_t i = 0; i < step->count; i++)
        if (step->inputs[i]->weighs)
            weight *= step->inputs[i]->weights[step->walk.at[i]];
    return weight;
}

static inline double cell_utility(const Contraction *step) {
    double utility = 0;
    double magnitude = 0;
    for (size_t i = 0; i < step->count; i++) {
        double term = step->inputs[i]->pays ? step->inputs[i]->utilities[step->walk.at[i]] : 0;
        utility += term;
        magnitude += fabs(term);
    }
    return fabs(utility) < CANCELLATION * magnitude ? 0 : utility;
}

static void sum_weights(Contraction *step) {
    memset(step->weights, 0, step->size * sizeof *step->weights);
    walk_start(&step->walk);
    do
        step->weights[step->walk.at[step->count]] += contraction_weight(step);
    while (walk_next(&step->walk));
}

static inline void add_step(const Contraction *step, Average *average, double risk_tolerance) {
    double weight = contraction_weight(step);
    if (weight > 0)
        average_add(average, weight, cell_utility(step), risk_tolerance);
}

static inline void store(Contraction *step, size_t cell, const Average *average,
                         double risk_tolerance) {
    step->weights[cell] = average->weight;
    step->utilities[cell] = average_value(average, risk_tolerance);
}

static void average_in_order(Contraction *step, double risk_tolerance) {
    size_t run = (size_t)step->walk.steps / step->size;
    walk_start(&step->walk);
    for (size_t cell = 0; cell < step->size; cell++) {
        Average average = {0};
        for (size_t k = 0; k < run; k++, walk_next(&step->walk))
            add_step(step, &average, risk_tolerance);
        store(step, cell, &average, risk_tolerance);
    }
}

static void average_scattered(Contraction *step, double risk_tolerance) {
    memset(step->averages, 0, step->size * sizeof *step->averages);
    walk_start(&step->walk);
    do
        add_step(step, &step->averages[step->walk.at[step->count]], risk_tolerance);
    while (walk_next(&step->walk));
    for (size_t cell = 0; cell < step->size; cell++)
        store(step, cell, &step->averages[cell], risk_tolerance);
}

/* By a power of two, which changes no digit. */
static void rescale(Contraction *step) {
    double greatest = 0;
    for (size_t cell = 0; cell < step->size; cell++)
        greatest = step->weights[cell] > greatest ? step->weights[cell] : greatest;
    step->log_scale = 0;
    if (greatest == 0 || (greatest > 1e-6 && greatest < 1e6))
        return;
    int exponent = ilogb(greatest);
    for (size_t cell = 0; cell < step->size; cell++)
        step->weights[cell] = ldexp(step->weights[cell], -exponent);
    step->log_scale = exponent * M_LN2;
}

void contraction_run(Contraction *step, double risk_tolerance) {
    if (!step->result.pays)
        sum_weights(step);
    else if (step->walk.is_in_order)
        average_in_order(step, risk_tolerance);
    else
        average_scattered(step, risk_tolerance);
    rescale(step);
}

static bool allocate(Job *job, Contraction *step) {
    step->result.weights = step->weights = NEW(job, double, step->size);
    if (!step->result.pays)
        return step->weights;
    step->result.utilities = step->utilities = NEW(job, double, step->size);
    step->averages = NEW(job, Average, step->walk.is_in_order ? 0 : step->size);
    return step->weights && step->utilities && step->averages;
}

bool schedule_run(Job *job, Schedule *schedule, size_t end) {
    for (; schedule->done < end; schedule->done++) {
        Contraction *step = schedule->steps.items[schedule->done];
        double done = (double)schedule->done / (double)schedule->steps.count;
        if ((step->walk.steps > 1e4 && !job_progress(job, "summing tables", done)) ||
            !allocate(job, step))
            return false;
        schedule->cells_pending -= (double)step->size * cell_width(step);
        contraction_run(step, schedule->risk_tolerance);
    }
    return true;
}
