/* A model's decisions: what each needs to know, and which can be settled before anything is seen.
 */
#ifndef WALD_SIMULATION_STRATEGY_OUTLINE_H
#define WALD_SIMULATION_STRATEGY_OUTLINE_H

#include "model/model.h"

typedef struct Outline {
    const Model *model;
    Indices decisions;
    /* For each, the part of what it knows that can bear on its choice: the requisite observations
     * of Lauritzen and Nilsson, and what its guards read. */
    Indices *requisite;
    /* The first so many decisions need nothing uncertain, and are searched over directly: the first
     * of all, and any up to the last such `between`. The rest are fitted backwards. */
    size_t opening;
} Outline;

bool outline_new(Job *job, const Model *model, Outline *outline);

static inline const Quantity *outline_decision(const Outline *outline, size_t position) {
    return model_quantity(outline->model, outline->decisions.items[position]);
}

static inline bool is_between(const Quantity *decision) {
    return decision->state_count == 0;
}

#endif
