#include "causal/dag.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/graph.h"

bool dag_add_arc(Job *job, Dag *dag, size_t from, size_t to) {
    return PUSH(job, &dag->items[from].children, to) && PUSH(job, &dag->items[to].parents, from);
}

static bool add_vertex(Job *job, Dag *dag, Vertex vertex, const Indices *parents) {
    bool added = vertex.name && PUSH(job, dag, vertex);
    for (size_t i = 0; added && i < parents->count; i++)
        added = dag_add_arc(job, dag, parents->items[i], dag->count - 1);
    return added;
}

static bool add_quantities(Job *job, const Model *model, Dag *dag) {
    Indices parents = {0};
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        Vertex vertex = {quantity->name, .is_latent = quantity->is_hidden};
        if (!model_informants(job, model, i, &parents) ||
            !model_add_named(job, model, i, &parents) || !add_vertex(job, dag, vertex, &parents))
            return false;
    }
    return true;
}

static bool add_correlations(Job *job, const Model *model, Dag *dag) {
    for (size_t i = 0; i < model->correlations.count; i++) {
        const Correlation *pair = &model->correlations.items[i];
        Vertex cause = {"(their correlation)", .is_latent = true};
        if (pair->rho != 0 &&
            !(PUSH(job, dag, cause) && dag_add_arc(job, dag, dag->count - 1, pair->first) &&
              dag_add_arc(job, dag, dag->count - 1, pair->second)))
            return false;
    }
    return true;
}

static bool add_finding(Job *job, Dag *dag, const char *name, const Indices *parents) {
    return add_vertex(job, dag, (Vertex){name, .is_latent = true, .is_observed = true}, parents);
}

static bool add_evidence(Job *job, const Model *model, Dag *dag) {
    Indices parents = {0};
    bool added = true;
    for (size_t i = 0; added && i < model->observations.count; i++) {
        Observation seen = model->observations.items[i];
        if (seen.kind == OBSERVED_VALUE)
            dag->items[seen.quantity].is_observed = true;
        else if (seen.kind == OBSERVED_LIKELIHOOD)
            added = add_finding(job, dag, "(soft evidence)", &(Indices){&seen.quantity, 1});
        else
            added = expression_uses(job, model, seen.condition, &parents) &&
                    add_finding(job, dag, "(an observed condition)", &parents);
    }
    for (size_t i = 0; added && i < model->plates.count; i++) {
        const Plate *plate = &model->plates.items[i];
        added = expression_uses(job, model, plate->law, &parents) &&
                add_finding(job, dag, text_format(job, "(the data on %s)", plate->name), &parents);
    }
    return added;
}

bool dag_of_model(Job *job, const Model *model, Dag *dag) {
    *dag = (Dag){0};
    return add_quantities(job, model, dag) && add_correlations(job, model, dag) &&
           add_evidence(job, model, dag);
}

bool *dag_select(Job *job, const Dag *dag, const Model *model, wald_strings names) {
    Indices selected = {0};
    for (size_t i = 0; i < names.count; i++)
        if (!model_select(job, model, names.items[i], &selected))
            return NULL;
    bool *set = NEW(job, bool, dag->count);
    for (size_t i = 0; set && i < selected.count; i++)
        set[selected.items[i]] = true;
    return set;
}

bool dag_check_disjoint(Job *job, const Dag *dag, const bool *a, const bool *b, const char *roles) {
    for (size_t i = 0; i < dag->count; i++)
        if (a[i] && b[i])
            return fail(job, WALD_BAD_INPUT, "'%s' cannot be both %s", dag->items[i].name, roles);
    return true;
}

bool dag_members(Job *job, const Dag *dag, const bool *set, Indices *members) {
    for (size_t i = 0; i < dag->count; i++)
        if (set[i] && !PUSH(job, members, i))
            return false;
    return true;
}

static int alphabetically(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

wald_strings dag_names(Job *job, const Dag *dag, const Indices *vertices) {
    const char **names = NEW(job, const char *, vertices->count);
    for (size_t i = 0; names && i < vertices->count; i++)
        names[i] = text_duplicate(job, dag->items[vertices->items[i]].name);
    if (!names || job_failed(job))
        return (wald_strings){0};
    qsort(names, vertices->count, sizeof *names, alphabetically);
    return (wald_strings){vertices->count, names};
}

size_t *dag_reach(Job *job, const Dag *dag, const bool *from, Direction direction,
                  const bool *avoided) {
    size_t *origin = NEW(job, size_t, dag->count);
    Indices queue = {0};
    if (!origin || !dag_members(job, dag, from, &queue))
        return NULL;
    for (size_t i = 0; i < dag->count; i++)
        origin[i] = from[i] ? i : NO_INDEX;
    for (size_t at = 0; at < queue.count; at++) {
        const Vertex *vertex = &dag->items[queue.items[at]];
        const Indices *next = direction == TO_ANCESTORS ? &vertex->parents : &vertex->children;
        for (size_t i = 0; i < next->count; i++) {
            size_t found = next->items[i];
            if (origin[found] != NO_INDEX || (avoided && avoided[found]))
                continue;
            origin[found] = origin[queue.items[at]];
            if (!PUSH(job, &queue, found))
                return NULL;
        }
    }
    return origin;
}
