/* Adjustment sets by the constructive back-door criterion, which is complete. A set serves exactly
 * if it holds no descendant of a vertex on a causal path, and d-separates cause and outcome once
 * the first arcs of those paths are gone. The minimal ones are the minimal separators in the moral
 * graph of the ancestors of the two. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "causal/dag.h"
#include "causal/separators.h"
#include "formats/source.h"

typedef struct Effect {
    Dag dag, back_doors;
    const bool *cause, *outcome, *hidden;
    bool *on_causal_path; /* Not the cause itself. */
    bool *is_ancestor;    /* Of the cause or the outcome, among the back doors. */
    bool *adjustable;     /* With room for the families of the moral graph. */
} Effect;

static bool find_causal_paths(Job *job, Effect *effect) {
    const Dag *dag = &effect->dag;
    const size_t *after = dag_reach(job, dag, effect->cause, TO_DESCENDANTS, NULL);
    const size_t *before = dag_reach(job, dag, effect->outcome, TO_ANCESTORS, effect->cause);
    effect->on_causal_path = NEW(job, bool, dag->count);
    if (!after || !before || !effect->on_causal_path)
        return false;
    for (size_t i = 0; i < dag->count; i++)
        effect->on_causal_path[i] = after[i] != NO_INDEX && before[i] != NO_INDEX;
    return true;
}

static bool keep_back_doors(Job *job, Effect *effect) {
    const Dag *dag = &effect->dag;
    for (size_t i = 0; i < dag->count; i++)
        if (!PUSH(job, &effect->back_doors, (Vertex){dag->items[i].name}))
            return false;
    for (size_t i = 0; i < dag->count; i++)
        for (size_t j = 0; j < dag->items[i].parents.count; j++) {
            size_t parent = dag->items[i].parents.items[j];
            bool starts_causal_path = effect->cause[parent] && effect->on_causal_path[i];
            if (!starts_causal_path && !dag_add_arc(job, &effect->back_doors, parent, i))
                return false;
        }
    return true;
}

static bool find_adjustable(Job *job, Effect *effect) {
    const Dag *dag = &effect->dag;
    const size_t *spoilt = dag_reach(job, dag, effect->on_causal_path, TO_DESCENDANTS, NULL);
    const size_t *to_cause = dag_reach(job, &effect->back_doors, effect->cause, TO_ANCESTORS, NULL);
    const size_t *to_outcome =
        dag_reach(job, &effect->back_doors, effect->outcome, TO_ANCESTORS, NULL);
    effect->is_ancestor = NEW(job, bool, dag->count);
    effect->adjustable = NEW(job, bool, 2 * dag->count);
    if (!spoilt || !to_cause || !to_outcome || !effect->is_ancestor || !effect->adjustable)
        return false;
    for (size_t i = 0; i < dag->count; i++) {
        effect->is_ancestor[i] = to_cause[i] != NO_INDEX || to_outcome[i] != NO_INDEX;
        effect->adjustable[i] = effect->is_ancestor[i] && spoilt[i] == NO_INDEX &&
                                !effect->cause[i] && !effect->outcome[i] && !effect->hidden[i] &&
                                !dag->items[i].is_latent;
    }
    return true;
}

static bool join(Job *job, Indices *neighbours, size_t a, size_t b) {
    return PUSH(job, &neighbours[a], b) && PUSH(job, &neighbours[b], a);
}

/* A vertex and its parents are joined through one more vertex that cannot be removed, not pair by
 * pair, so the moral graph is no larger than the graph. */
static const Indices *moralize(Job *job, const Effect *effect) {
    const Dag *dag = &effect->back_doors;
    Indices *neighbours = NEW(job, Indices, 2 * dag->count);
    bool joined = neighbours != NULL;
    for (size_t i = 0; joined && i < dag->count; i++) {
        const Indices *parents = &dag->items[i].parents;
        if (!effect->is_ancestor[i])
            continue;
        size_t family = parents->count > 1 ? dag->count + i : i;
        joined = family == i || join(job, neighbours, family, i);
        for (size_t j = 0; joined && j < parents->count; j++)
            joined = join(job, neighbours, family, parents->items[j]);
    }
    return joined ? neighbours : NULL;
}

static int shortest_first(const void *a, const void *b) {
    const wald_strings *first = a, *second = b;
    int order = COMPARE(first->count, second->count);
    for (size_t i = 0; !order && i < first->count; i++)
        order = strcmp(first->items[i], second->items[i]);
    return order;
}

static bool refuse_too_many(Job *job, wald_strings example) {
    return fail(
        job, WALD_TOO_LARGE,
        "there are more minimal adjustment sets than the limit of %d; narrow them by naming "
        "what cannot be measured with --hidden. The set nearest the cause is %s",
        WALD_MOST_ADJUSTMENT_SETS, text_join(job, example, ", "));
}

static bool list_sets(Job *job, const Effect *effect, wald_adjustment *result) {
    const Dag *dag = &effect->dag;
    Separation problem = {2 * dag->count, moralize(job, effect), effect->adjustable,
                          .limit = WALD_MOST_ADJUSTMENT_SETS};
    Separators found = {0};
    bool is_too_many;
    if (!problem.neighbours || !dag_members(job, dag, effect->cause, &problem.sources) ||
        !dag_members(job, dag, effect->outcome, &problem.targets) ||
        !find_separators(job, &problem, &found, &is_too_many))
        return false;
    if (is_too_many)
        return refuse_too_many(job, dag_names(job, dag, &found.items[0].members));
    result->set_count = found.count;
    result->sets = NEW(job, wald_strings, found.count);
    if (!result->sets)
        return false;
    for (size_t i = 0; i < found.count; i++)
        result->sets[i] = dag_names(job, dag, &found.items[i].members);
    qsort(result->sets, found.count, sizeof *result->sets, shortest_first);
    return !job_failed(job);
}

/* If any set serves, that of all the adjustable ancestors does. */
static bool explain(Job *job, const Effect *effect, wald_adjustment *result) {
    const Dag *dag = &effect->dag;
    Indices mediators = {0};
    for (size_t i = 0; i < dag->count; i++) {
        result->has_effect |= effect->on_causal_path[i];
        if (effect->on_causal_path[i] && !effect->outcome[i] && !dag->items[i].is_latent &&
            !PUSH(job, &mediators, i))
            return false;
    }
    result->mediators = dag_names(job, dag, &mediators);
    PathQuestion question = {effect->cause, effect->outcome,
                             result->set_count ? NEW(job, bool, dag->count) : effect->adjustable};
    return !job_failed(job) &&
           dag_find_path(job, &effect->back_doors, question, &result->biasing_path);
}

static bool find_adjustment(Job *job, const Model *model, const char *cause, const char *outcome,
                            wald_strings hidden, wald_adjustment *result) {
    if (model_has_evidence(model) && !add_note(job, &result->notes,
                                               "The model's observations play no part: the sets "
                                               "are for data on the whole population."))
        return false;
    Effect effect = {0};
    const Dag *dag = &effect.dag;
    if (!dag_of_model(job, model, &effect.dag))
        return false;
    effect.cause = dag_select(job, dag, model, WALD_STRINGS(cause));
    effect.outcome = dag_select(job, dag, model, WALD_STRINGS(outcome));
    effect.hidden = dag_select(job, dag, model, hidden);
    return effect.cause && effect.outcome && effect.hidden &&
           dag_check_disjoint(job, dag, effect.cause, effect.outcome, "cause and outcome") &&
           dag_check_disjoint(job, dag, effect.cause, effect.hidden, "the cause and hidden") &&
           dag_check_disjoint(job, dag, effect.outcome, effect.hidden, "the outcome and hidden") &&
           find_causal_paths(job, &effect) && keep_back_doors(job, &effect) &&
           find_adjustable(job, &effect) && list_sets(job, &effect, result) &&
           explain(job, &effect, result);
}

wald_adjustment *wald_find_adjustment(const wald_model *model, const char *cause,
                                      const char *outcome, wald_strings hidden,
                                      const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    wald_adjustment *result = NEW_RESULT(&job, wald_adjustment);
    bool done =
        result && find_adjustment(&job, source_model(model), cause, outcome, hidden, result);
    return job_finish(&job, done ? result : NULL);
}
