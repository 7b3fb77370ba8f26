/* One step of an elimination. */
#ifndef WALD_EXACT_ELIMINATION_CONTRACTION_H
#define WALD_EXACT_ELIMINATION_CONTRACTION_H

#include "exact/elimination/average.h"
#include "exact/elimination/stretch.h"

/* The product of some potentials, with all but the result's variables summed out. A utility in the
 * result is an average over what was summed out. */
typedef struct Contraction {
    size_t count;
    Potential **inputs;
    size_t variable; /* The one that it eliminates, or NO_INDEX. */
    Potential result;
    size_t size;
    double log_scale; /* The result's weights have been divided by the exponential of this. */
    Walk walk;
    double *weights, *utilities;
    Average *averages;
} Contraction;

/* Working room, which steps that run one at a time can share. */
typedef struct Averages {
    Average *items;
    size_t count;
} Averages;

/* The doubles that each cell of the result takes. */
double contraction_cell_width(const Contraction *step);

bool contraction_allocate(Job *job, Contraction *step, Averages *room);

/* The stretch that suits it. */
Stretch *contraction_stretch(Job *job, const Contraction *step);

/* It can run again after the cells of its inputs have changed. A utility of no weight means
 * nothing. It cannot fail if given its stretch, which saves time where it runs often; that may be
 * NULL. */
bool contraction_run(Job *job, Contraction *step, Stretch *stretch, double risk_tolerance);

#endif
