/* The value of information from a table of draws made elsewhere. */
#ifndef WALD_DECISION_INFORMATION_SAMPLE_H
#define WALD_DECISION_INFORMATION_SAMPLE_H

#include "decision/information/request.h"
#include "kernels/block.h"
#include "table/table.h"

/* With a study, each row is used `repeats` times, each time with a new result. The rows that fill
 * whole lanes come first, repeat after repeat, so that a row's repeats are all held out together;
 * the last few rows follow once. */
typedef struct Layout {
    size_t rows, repeats;
} Layout;

static inline size_t layout_repeated(Layout layout) {
    return layout.rows / LANES * LANES;
}

static inline size_t layout_size(Layout layout) {
    return layout.rows + (layout.repeats - 1) * layout_repeated(layout);
}

/* A column laid out so, with room up to whole lanes. */
double *layout_spread(Job *job, Layout layout, const double *column);

/* The gain from knowing the inputs, by regression of the rivals' advantages on them. Both are laid
 * out by `layout`. */
bool sample_gain(Job *job, Layout layout, size_t input_count, const double *const *inputs,
                 size_t rivals, const double *const *advantages, wald_estimate *gain);

/* A sample's columns, each read when it is first needed, and the study that is written over them.
 */
typedef struct Sample {
    const Sheet *sheet;
    const double **columns;
    Model *base;             /* A quantity for each column that the study names, and all labels. */
    Indices named;           /* Those columns, in the order of their quantities. */
    const wald_model *study; /* NULL if there is neither a study nor a cost. */
} Sample;

/* `over` is "NAME=VALUE" for a constant that will be varied, or NULL. */
bool sample_open(Job *job, const wald_samples *samples, const char *over, bool has_cost,
                 Sample *sample);

/* Reads these columns, as numbers or, if most of a column is text, as labels. */
bool sample_read(Job *job, Sample *sample, const Indices *columns);

/* Draws quantities of the study's model for each row. */
double **sample_run_study(Job *job, const Sample *sample, const Model *model, Layout layout,
                          const Indices *quantities);

#endif
