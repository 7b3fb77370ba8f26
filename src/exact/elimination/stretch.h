/* A walk taken many steps at a time: those over its fastest variables, which make a stretch. */
#ifndef WALD_EXACT_ELIMINATION_STRETCH_H
#define WALD_EXACT_ELIMINATION_STRETCH_H

#include "exact/elimination/walk.h"
#include "kernels/mixture.h"

/* Where a table's cells lie in the current stretch: at first + cells[k]. */
typedef struct Trace {
    size_t first;
    const size_t *cells;
    const size_t *offsets; /* The share of the free variables, the same in every stretch. */
    size_t *room, *states; /* For `cells`, and for what a function gives. */
    bool is_fixed;         /* It has one cell in each stretch, which is that of the outer walk. */
} Trace;

typedef struct Stretch {
    size_t length;
    Walk outer;    /* Over the other free variables: walk_next(&outer) is the next stretch. */
    Trace *traces; /* For each input, and then for the output. */
    double *weights, *utilities;

    const MixtureKernels *kernels;
    size_t derived_count;
    const size_t *derived_strides;
    size_t *zeros, *rising, *falling; /* The `cells` of each Pattern. */
    Strand *strands;
} Stretch;

/* It takes the last variable, and others while it is short, up to `longest` steps. It has a place
 * of its own, so the walk is not disturbed. */
Stretch *stretch_new(Job *job, const Walk *walk, double longest);

/* Goes to the stretch with this number. */
void stretch_seek(Stretch *stretch, size_t number);

/* Takes `count` stretches, from the current one, whose first step has the number `start`. */
typedef void StretchTask(void *context, Stretch *stretch, size_t start, size_t count);

/* Goes through a walk, on several threads if it is long. Each task gets whole blocks of `together`
 * steps, which is the size of some of the fastest variables. */
bool stretch_share(Job *job, const Walk *walk, double longest, size_t together, StretchTask *task,
                   void *context);

/* Sets the traces and the product of the inputs' weights. If every weight is 0, as most are under a
 * strategy, it is false and may have set nothing. */
bool stretch_weigh(Stretch *stretch);

/* Then sets the sum of the inputs' utilities, or of those that no step has made. */
void stretch_pay(Stretch *stretch, bool only_terms);

static inline size_t stretch_cell(const Stretch *stretch, size_t table, size_t k) {
    return stretch->traces[table].first + stretch->traces[table].cells[k];
}

#endif
