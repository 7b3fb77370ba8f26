/* Decisions that know nothing uncertain come down to one choice among whole plans. */
#include "decision/information/appraisal.h"
#include "model/evaluate.h"
#include "model/graph.h"

enum { MOST_PLANS = 2048, MOST_DECISIONS = 256 };

/* A flag for each quantity: it follows from the decisions alone. */
static bool *mark_certain(Job *job, const Model *model) {
    bool *certain = NEW(job, bool, model->quantities.count);
    Indices parents = {0};
    for (size_t i = 0; certain && i < model->quantities.count; i++) {
        if (!model_parents(job, model, i, &parents))
            return NULL;
        certain[i] = model_quantity(model, i)->kind != QUANTITY_CHANCE;
        for (size_t j = 0; j < parents.count; j++)
            certain[i] &= certain[parents.items[j]];
    }
    return certain;
}

bool decisions_are_blind(Job *job, const Model *model) {
    Job scratch = job_fork(job);
    const bool *certain = mark_certain(&scratch, model);
    bool blind = certain;
    for (size_t i = 0; blind && i < model->quantities.count; i++)
        blind = certain[i] || model_quantity(model, i)->kind != QUANTITY_DECISION;
    return job_end(&scratch, blind);
}

typedef struct Listing {
    Job *job;
    const Model *model;
    const Grids *grids;
    const bool *certain;
    Plans *plans;
    double *values; /* Of the certain quantities, under the plan so far. */
    Values choices;
} Listing;

/* False if the plans cannot be listed, or on failure. */
static bool extend(Listing *listing, size_t level, size_t from) {
    const Model *model = listing->model;
    Plans *plans = listing->plans;
    if (level == plans->decisions.count) {
        for (size_t i = 0; i < level; i++)
            if (!PUSH(listing->job, &listing->choices, listing->values[plans->decisions.items[i]]))
                return false;
        return ++plans->count <= MOST_PLANS;
    }
    size_t index = plans->decisions.items[level];
    Outcome outcome = {listing->values};
    for (size_t i = from; i < index; i++)
        if (listing->certain[i])
            listing->values[i] =
                model_evaluate(model, model_quantity(model, i)->definition, outcome);
    const Quantity *decision = model_quantity(model, index);
    const Grids *grids = listing->grids;
    if (!decision->state_count && !grids)
        return false;
    for (size_t i = 0; i < (decision->state_count ? decision->state_count : grids->size); i++) {
        const ExprId *allowed = decision->decision.allowed;
        if (allowed && model_evaluate(model, allowed[i], outcome) != 1)
            continue;
        listing->values[index] =
            decision->state_count ? decision->states[i] : grids->values[level * grids->size + i];
        if (!extend(listing, level + 1, index + 1))
            return false;
    }
    return true;
}

bool plans_list(Job *job, const Model *model, const Grids *grids, Plans *plans) {
    *plans = (Plans){0};
    Listing listing = {job,   model,
                       grids, mark_certain(job, model),
                       plans, NEW(job, double, model->quantities.count)};
    if (!listing.certain || !listing.values || !model_decisions(job, model, &plans->decisions))
        return false;
    if (!decisions_are_blind(job, model) || plans->decisions.count > MOST_DECISIONS ||
        !extend(&listing, 0, 0))
        plans->count = 0;
    plans->choices = listing.choices.items;
    return !job_failed(job);
}

size_t option_of_plan(Job *job, const Appraisal *appraisal, const Plans *plans, size_t plan) {
    return option_of(appraisal, model_export(job, appraisal->model,
                                             plans->choices[plan * plans->decisions.count]));
}
