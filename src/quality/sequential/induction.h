/* The test of least cost, for given prices of the two errors and of an observation. */
#ifndef WALD_QUALITY_INDUCTION_H
#define WALD_QUALITY_INDUCTION_H

#include "quality/backward.h"
#include "quality/sequential/design.h"

/* Minimizes false_alarm * alpha + miss * beta + the expected size under each of `reference` and
 * the alternative, times its own price. */
typedef struct Prices {
    double log_false_alarm, log_miss;
    double reference;
    double under_reference, under_alternative;
} Prices;

/* Starts from its first two. */
typedef struct Induction {
    Job *job;
    wald_hypotheses hypotheses;
    Backward backward;
    LIST(double) taps;
    LIST(Limits) limits; /* From n = 0, on the sum. */
} Induction;

/* Fills induction->limits up to the horizon. */
bool induce(Induction *induction, const Prices *prices, size_t horizon);

/* The rule of those limits, which always takes one observation and ends once nothing goes on. It
 * lasts until the next call of `induce`. */
Rule induced_rule(Induction *induction);

#endif
