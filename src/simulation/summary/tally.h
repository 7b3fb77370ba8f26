/* One measure's part of a tally: how it is laid out, added to and read. */
#ifndef WALD_SIMULATION_SUMMARY_TALLY_H
#define WALD_SIMULATION_SUMMARY_TALLY_H

#include "simulation/summary/quantile.h"
#include "simulation/summary/survey.h"
#include "simulation/summary/tail.h"

typedef struct Layout {
    const Measure *measure;
    double centre, scale; /* Powers are summed of (x - centre) * scale, to keep their digits. */
    double tail_scale;    /* 0 if the tail is not watched. */
    QuantileWindow windows[WALD_QUANTILE_COUNT];
    size_t outcome_edge_count;
    double *outcome_edges;
    size_t *outcome_bins; /* For each outcome in the measure's order. */
    /* Where each part starts. The count and the four sums of powers come first. */
    size_t tail_at, windows_at, outcomes_at, groups_at, size;
} Layout;

/* From pilot draws, which it reorders, out of `draws` in all. */
bool layout_fit(Job *job, const Measure *measure, bool watch_tail, double *pilot, size_t count,
                uint64_t draws, Layout *layout);

/* `groups` is NULL if the measure has none. */
void tally_add(InstructionSet isa, const Layout *layout, const double *values, const double *groups,
               size_t count, double *tally);

/* Makes room for the figures. */
bool figures_new(Job *job, const Layout *layout, Figures *figures);

/* With standard errors as for independent draws. */
void tally_read(const Layout *layout, const double *tally, Figures *figures);

#endif
