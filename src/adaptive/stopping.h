/* What any stopping rule achieves, the best or not. */
#ifndef WALD_ADAPTIVE_STOPPING_H
#define WALD_ADAPTIVE_STOPPING_H

#include "wald/stopping.h"

/* The chance of picking the best candidate, if `skip` of them are let pass. */
double secretary_success(uint64_t candidates, uint64_t skip);

/* The chances of no success, and of exactly one, from some trial to the last. */
typedef struct Successes {
    double none, one;
} Successes;

static inline Successes successes_with(Successes later, double probability) {
    return (Successes){later.none * (1 - probability),
                       later.one * (1 - probability) + later.none * probability};
}

#endif
