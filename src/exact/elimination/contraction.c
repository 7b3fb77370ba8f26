#include "exact/elimination/contraction.h"

#include <string.h>

/* A cell with this many steps or more is averaged by vectors. */
enum { LONG_CELL = 20 };

double contraction_cell_width(const Contraction *step) {
    return step->result.pays ? 2 : 1;
}

bool contraction_allocate(Job *job, Contraction *step, Averages *room) {
    step->result.weights = step->weights = NEW(job, double, step->size);
    if (step->result.pays)
        step->result.utilities = step->utilities = NEW(job, double, step->size);
    if (step->result.pays && !step->walk.is_in_order && step->size > room->count)
        *room =
            (Averages){NEW(job, Average, step->size + step->size / 4), step->size + step->size / 4};
    step->averages = room->items;
    return !job_failed(job);
}

Stretch *contraction_stretch(Job *job, const Contraction *step) {
    double cell_steps = step->walk.is_in_order ? step->walk.steps / (double)step->size : 0;
    return stretch_new(job, &step->walk, cell_steps >= LONG_CELL ? cell_steps : INFINITY);
}

static inline void store(Contraction *step, size_t cell, const Average *average, double tolerance) {
    step->weights[cell] = average->weight;
    step->utilities[cell] = average_value(average, tolerance);
}

/* As average_add, for a whole stretch. */
static void average_stretch(Average *average, const Stretch *s, double tolerance) {
    Totals totals = s->kernels->total(s->weights, s->utilities, s->length);
    if (average->weight == 0)
        average->least = average->greatest = totals.least;
    if (tolerance > 0 && totals.least < average->least)
        average_add_averse(average, 0, totals.least, tolerance);
    average->least = MIN(totals.least, average->least);
    average->weight += totals.weight;
    if (tolerance > 0) {
        s->kernels->total_averse(s->weights, s->utilities, s->length, average->least, tolerance,
                                 &average->exponential, &average->excess);
    } else {
        average->sum += totals.sum;
        average->magnitude += totals.magnitude;
        average->greatest = MAX(totals.greatest, average->greatest);
    }
}

/* Where cells come in order, `open` is the average of `*cell`, the one being summed. */
static void add_stretch(Contraction *step, Stretch *stretch, double tolerance, Average *open,
                        size_t *cell) {
    const Trace *output = &stretch->traces[step->count];
    if (!step->result.pays) {
        for (size_t k = 0; k < stretch->length; k++)
            step->weights[output->first + output->cells[k]] += stretch->weights[k];
        return;
    }
    stretch_pay(stretch, false);
    if (!step->walk.is_in_order) {
        for (size_t k = 0; k < stretch->length; k++)
            average_add(&step->averages[output->first + output->cells[k]], stretch->weights[k],
                        stretch->utilities[k], tolerance);
        return;
    }
    Average average = *open;
    for (size_t k = 0; k < stretch->length; k++) {
        if (output->first + output->cells[k] != *cell) {
            store(step, *cell, &average, tolerance);
            *cell = output->first + output->cells[k];
            average = (Average){0};
        }
        if (output->is_fixed && stretch->length >= LONG_CELL) {
            *open = average;
            average_stretch(open, stretch, tolerance);
            return;
        }
        average_add(&average, stretch->weights[k], stretch->utilities[k], tolerance);
    }
    *open = average;
}

/* By a power of two, which changes no digit. */
static void rescale(Contraction *step) {
    double greatest = 0;
    for (size_t cell = 0; cell < step->size; cell++)
        greatest = MAX(step->weights[cell], greatest);
    step->log_scale = 0;
    if (greatest == 0 || (greatest > 1e-6 && greatest < 1e6))
        return;
    int exponent = ilogb(greatest);
    for (size_t cell = 0; cell < step->size; cell++)
        step->weights[cell] = ldexp(step->weights[cell], -exponent);
    step->log_scale = exponent * M_LN2;
}

void contraction_run(Contraction *step, Stretch *stretch, double risk_tolerance) {
    bool is_scattered = step->result.pays && !step->walk.is_in_order;
    if (is_scattered)
        memset(step->averages, 0, step->size * sizeof *step->averages);
    memset(step->weights, 0, step->size * sizeof *step->weights);
    Average open = {0};
    size_t last = 0;
    do {
        if (stretch_weigh(stretch))
            add_stretch(step, stretch, risk_tolerance, &open, &last);
    } while (walk_next(&stretch->outer));
    if (step->result.pays && !is_scattered)
        store(step, last, &open, risk_tolerance);
    for (size_t cell = 0; is_scattered && cell < step->size; cell++)
        store(step, cell, &step->averages[cell], risk_tolerance);
    rescale(step);
}

bool contraction_run_once(Job *job, Contraction *step, double risk_tolerance) {
    Job scratch = job_fork(job);
    Stretch *stretch = contraction_stretch(&scratch, step);
    if (stretch)
        contraction_run(step, stretch, risk_tolerance);
    return job_end(&scratch, stretch);
}
