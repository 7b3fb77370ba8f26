/* A junction tree laid out in memory: all that a propagation has to look up. */
#ifndef WALD_EXACT_JUNCTION_PLAN_H
#define WALD_EXACT_JUNCTION_PLAN_H

#include "exact/junction/junction.h"
#include "kernels/contraction.h"

/* Where a variable's finding enters and its posterior is read: the smallest message that has it. */
typedef struct Tap {
    size_t variable;
    bool is_wanted;
    Axis axis;
    const struct Tap *next;
} Tap;

/* Makes one message. Places are counted in entries, so they hold for any number of lanes. */
typedef struct Step {
    size_t size;
    size_t message_at, slopes_at;
    /* A step with no `right` copies a table: its cells, or if learning the caller's cell_of them.
     */
    const double *cells;
    const uint32_t *cell_of;
    const struct Step *left, *right; /* `left` is NULL if the contraction holds that table. */
    Contraction contraction;
    const Tap *taps;
    bool rescales;     /* By a power of two, which is kept in one more entry after the message. */
    bool needs_slopes; /* Something is read here or below. */
} Step;

typedef struct Plan {
    size_t step_count;
    const Step *steps;  /* The root first, and each before its operands. */
    const size_t *host; /* For each variable, the step that has its tap. */
    size_t message_entries, slope_entries, most_terms;
    double log_scale;
    bool has_evidence; /* The network has some of its own. */
} Plan;

enum { LONG_STEP = 1 << 16 };

/* False once the watcher has cancelled. It is asked before each large step. */
static inline bool may_take_step(const Propagation *run, const Step *step, bool is_backward) {
    if (!run->watcher || step->size < LONG_STEP)
        return true;
    double made = (double)step->message_at / (double)run->junction->plan->message_entries;
    return job_progress(run->watcher, "propagating", is_backward ? 1 - made / 2 : made / 2);
}

/* Propagates one lane in logarithms: slow, but nothing underflows. If `maximizing`, each sum is
 * replaced by its largest term. Leaves posteriors that still have to be normalised. */
void propagate_logarithms(Propagation *run, size_t lane, bool maximizing);

#endif
