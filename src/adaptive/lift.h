/* Credible intervals for how far one arm's mean lies above another's. */
#ifndef WALD_ADAPTIVE_LIFT_H
#define WALD_ADAPTIVE_LIFT_H

#include "probability/family.h"
#include "wald/comparison.h"

/* Of arm - base, and of arm / base - 1, for which both must be positive. */
wald_credible lift_between(const Distribution *base, const Distribution *arm, double level);
wald_credible relative_lift_between(const Distribution *base, const Distribution *arm,
                                    double level);

#endif
