/* Judging a run by how well its islands agree. */
#ifndef WALD_SIMULATION_POSTERIOR_AGREEMENT_H
#define WALD_SIMULATION_POSTERIOR_AGREEMENT_H

#include "simulation/posterior/population.h"

/* With 32, an interval of two standard errors holds the truth 94.6% of the time. */
enum { ISLANDS = 32 };

/* Of one coordinate over one island's draws, about the first of them. */
typedef struct Moments {
    double origin, sum, squares;
    double earlier; /* Its mean halfway through the moves before them; or NaN. */
} Moments;

typedef struct Agreement {
    wald_estimate log_evidence;
    double effective_draws; /* Of the worst unknown; 0 if an island died out. */
    /* The islands that found more evidence are elsewhere than the rest, so that counting all alike
     * would shift some figure by a good part of its standard error. */
    bool is_lopsided;
    bool drifts; /* They all moved one way, so they had not yet reached the posterior. */
} Agreement;

/* `moments` has `unknowns` for each island, each over `size` draws. */
Agreement agreement_of(const double *log_evidence, const Moments *moments, size_t unknowns,
                       size_t size);

/* From one bridge for each island, all with the same guess. */
wald_estimate bridged_evidence(const Bridge *bridges);

#endif
