/* Integrating conjugate priors out of a model, by the chain rule. */
#include <string.h>

#include "exact/closed_form.h"
#include "exact/closed_form/pairs.h"
#include "model/build.h"
#include "model/graph.h"

/* Each draw's law names all those before it, so longer chains are left to simulation. */
enum { LONGEST_CHAIN = 200 };

typedef struct Chain {
    bool is_open; /* The parent has a conjugate prior, and nothing is known to need it. */
    FamilyId family;
    double prior[2];
    size_t length;
    ExprId parameters[2]; /* Given the draws so far. */
} Chain;

static bool mark_needed(Job *job, const Model *model, bool *needed) {
    for (size_t i = 0; i < model->quantities.count; i++)
        needed[i] = i == model->objective || model_quantity(model, i)->kind == QUANTITY_DECISION;
    for (size_t i = 0; i < model->questions.count; i++)
        needed[model->questions.items[i].quantity] = true;
    return model_mark_observed(job, model, needed) && model_mark_ancestors(job, model, needed);
}

static Chain chain_from(Analysis *analysis, size_t parent) {
    Distribution d;
    if (analysis->is_correlated[parent] || analysis->dependence[parent].kind != DEPENDS_AFFINELY ||
        !known_distribution(analysis, model_quantity(analysis->model, parent)->definition, 0, &d))
        return (Chain){0};
    d = as_conjugate_prior(d);
    return (Chain){
        !distribution_is_truncated(&d), d.family->id, {d.parameters[0], d.parameters[1]}};
}

/* A second continuous draw would have no known distribution, so nothing would be gained. */
static void extend(Job *job, Model *model, Chain *chain, const Pair *pair, size_t draw) {
    if (!chain->is_open || chain->family != pair->prior || !pair_has_predictive(model, pair) ||
        chain->length >= LONGEST_CHAIN)
        return;
    for (size_t i = 0; i < 2 && !chain->length; i++)
        chain->parameters[i] = expr_number(job, model, chain->prior[i]);
    model->quantities.items[draw].definition = pair_predictive(job, model, pair, chain->parameters);
    chain->length = pair->law->is_discrete ? chain->length + 1 : LONGEST_CHAIN;
    if (pair->law->is_discrete)
        pair_update_expressions(job, model, pair, expr_quantity(job, model, draw),
                                chain->parameters);
}

/* Closes each chain whose parent is needed all the same, and says whether there was one. */
static bool close_needed(const Model *model, Chain *chains, const bool *needed) {
    bool has_closed = false;
    for (size_t i = 0; i < model->quantities.count; i++) {
        if (!chains[i].length || !needed[i])
            continue;
        chains[i].is_open = false;
        has_closed = true;
    }
    return has_closed;
}

static const Model *integrate_out(Job *job, Analysis *analysis) {
    const Model *old = analysis->model;
    size_t count = old->quantities.count, paired = 0;
    Job *scratch = analysis->job;
    Chain *chains = NEW(scratch, Chain, count);
    Pair *pairs = NEW(scratch, Pair, count);
    bool *needed = NEW(scratch, bool, count);
    if (job_failed(job) || !mark_needed(scratch, old, needed))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        chains[i] = chain_from(analysis, i);
        if (needed[i] && pair_in(analysis, model_quantity(old, i)->definition, 0, &pairs[i]) &&
            chains[pairs[i].parent].is_open)
            paired++;
        else
            pairs[i].law = NULL;
    }
    if (!paired)
        return old;
    Model *model = model_copy(job, old);
    if (!model)
        return NULL;
    do {
        memcpy(model->quantities.items, old->quantities.items, count * sizeof(Quantity));
        for (size_t i = 0; i < count; i++) {
            chains[i].length = 0;
            if (pairs[i].law)
                extend(job, model, &chains[pairs[i].parent], &pairs[i], i);
        }
        if (job_failed(job) || !mark_needed(scratch, model, needed))
            return NULL;
    } while (close_needed(model, chains, needed));
    return conjugate_update(job, model);
}

const Model *conjugate_predictives(Job *job, const Model *model) {
    Job scratch = job_fork(job);
    Analysis analysis;
    const Model *rewritten =
        analysis_begin(&scratch, model, &analysis) ? integrate_out(job, &analysis) : NULL;
    job_end(&scratch, true);
    return rewritten;
}
