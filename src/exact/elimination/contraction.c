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

/* The steps of the walk that add to one cell and come together; all of them, if they do not. */
static size_t cell_steps(const Contraction *step) {
    return (size_t)step->walk.steps / (step->walk.is_in_order ? step->size : 1);
}

static double longest_stretch(const Contraction *step) {
    return cell_steps(step) >= LONG_CELL ? (double)cell_steps(step) : INFINITY;
}

Stretch *contraction_stretch(Job *job, const Contraction *step) {
    return stretch_new(job, &step->walk, longest_stretch(step));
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
        s->kernels->total_averse(s->weights, s->utilities, s->length, totals.weight, average->least,
                                 tolerance, &average->exponential, &average->excess);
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

typedef struct Summing {
    Contraction *step;
    double tolerance;
} Summing;

static void sum_part(void *context, Stretch *stretch, size_t start, size_t count) {
    Contraction *step = ((Summing *)context)->step;
    double tolerance = ((Summing *)context)->tolerance;
    bool is_scattered = step->result.pays && !step->walk.is_in_order;
    if (is_scattered)
        memset(step->averages, 0, step->size * sizeof *step->averages);
    Average open = {0};
    size_t last = start ? start / cell_steps(step) : 0;
    for (; count > 0; count--, walk_next(&stretch->outer))
        if (stretch_weigh(stretch))
            add_stretch(step, stretch, tolerance, &open, &last);
    if (step->result.pays && !is_scattered)
        store(step, last, &open, tolerance);
    for (size_t cell = 0; is_scattered && cell < step->size; cell++)
        store(step, cell, &step->averages[cell], tolerance);
}

bool contraction_run(Job *job, Contraction *step, Stretch *stretch, double risk_tolerance) {
    Summing summing = {step, risk_tolerance};
    memset(step->weights, 0, step->size * sizeof *step->weights);
    if (stretch)
        sum_part(&summing, stretch, 0, (size_t)step->walk.steps / stretch->length);
    else if (!stretch_share(job, &step->walk, longest_stretch(step), cell_steps(step), sum_part,
                            &summing))
        return false;
    rescale(step);
    return true;
}
