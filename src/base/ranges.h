/* The one way to add up tallies over ranges of simulated work: in order, in constant memory, and on
 * a cluster if the settings have one (wald/cluster.h). */
#ifndef WALD_BASE_RANGES_H
#define WALD_BASE_RANGES_H

#include "base/job.h"

/* Fills in the tallies, which start at zero, of ranges `first` to `end` - 1, on all the job's
 * threads. It must leave nothing else behind that the answer needs: it may run on another machine.
 */
typedef bool RangeTally(Job *job, void *context, size_t first, size_t end, double *tallies);

typedef struct Ranges {
    size_t count;
    size_t length; /* The doubles in one range's tally. */
    RangeTally *tally;
    void *context;
    bool keeps_each; /* As is needed of the islands of a posterior. */
} Ranges;

/* The sum of the tallies, in the job's memory, followed if `keeps_each` by each range's own. */
double *ranges_sum(Job *job, const Ranges *ranges);

#endif
