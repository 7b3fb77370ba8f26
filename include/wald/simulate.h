/* The draws themselves, for use elsewhere. */
#ifndef WALD_SIMULATE_H
#define WALD_SIMULATE_H

#include "wald/model.h"

/* Some consecutive draws. All of it lasts only for the call that receives it. */
typedef struct wald_draws {
    wald_strings names;
    uint64_t first, total; /* How many draws came before these, and how many there will be. */
    size_t count;
    const wald_value *values; /* Draw after draw, each with a value for every name. */
} wald_draws;

/* Called on the calling thread, in order. Return false to cancel. */
typedef bool wald_draws_receiver(void *context, const wald_draws *draws);

/* Draws each expression, or every quantity that is not constant if there are none, in memory that
 * does not grow with their number unless a posterior is sampled. Decisions that are not fixed
 * follow the best strategy. The default is 1,000 draws. */
WALD_API bool wald_simulate(const wald_model *model, wald_strings expressions,
                            wald_draws_receiver *receive, void *context,
                            const wald_settings *settings, wald_error *error);

#endif
