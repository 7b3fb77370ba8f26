/* Sharing simulation among machines, with the same answer as on one, bit for bit.
 *
 * A simulation is a series of passes. A pass is cut into ranges of draws; each range gives a tally,
 * a plain array of doubles, and the tallies are added up in order. With `distribute` in the
 * settings, each pass is handed to it instead of being computed.
 *
 * The leader's `distribute` sends out ranges and merges what comes back. A worker makes the very
 * same call as the leader, with a `distribute` that restores the results of the earlier passes,
 * computes its ranges of the pass in hand, and returns false to stop. */
#ifndef WALD_CLUSTER_H
#define WALD_CLUSTER_H

#include "wald/core.h"

struct wald_pass {
    size_t range_count;
    size_t tally_length;
    /* Whole once every range is merged. Copying an earlier run's into it does the same. */
    double *result;
    size_t result_length;
};

/* Fills in the tallies of ranges `first` to `end` - 1, one after another, on this machine. After a
 * failure, `distribute` returns false and the call that it interrupted reports the error. */
WALD_API bool wald_pass_compute(wald_pass *pass, size_t first, size_t end, double *tallies);

/* Adds in the tallies of the next `count` ranges. */
WALD_API void wald_pass_merge(wald_pass *pass, size_t count, const double *tallies);

#endif
