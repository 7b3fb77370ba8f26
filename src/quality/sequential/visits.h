/* A shortcut for a long test on a density between fixed limits. Its forward recursion is the same
 * at every stage, so the sum over all stages solves one banded linear system. */
#ifndef WALD_QUALITY_VISITS_H
#define WALD_QUALITY_VISITS_H

#include "quality/forward.h"

/* Makes the band the expected number of steps taken from each cell, starting from 0. One more
 * stage from there stops all that ever stops. */
bool expected_visits(Forward *forward, const Band *step, Limits limits);

#endif
