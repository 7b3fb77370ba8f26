#include "model/outline.h"

#include "base/text.h"
#include "model/graph.h"

enum { MOST_REMEMBERED = 16 };

typedef struct Outline {
    const Model *model;
    bool *is_utility;
    size_t *node_of;
    size_t *seen_by; /* One more than the last quantity whose arcs reached this one. */
    /* For a quantity that is not shown, the shown ones behind it if they are few; or else NULL. */
    const Indices **behind;
    Indices parents, pending;
} Outline;

static bool is_shown(const Outline *outline, size_t index) {
    const Quantity *quantity = model_quantity(outline->model, index);
    if (index == outline->model->objective || quantity->is_hidden)
        return outline->is_utility[index];
    return quantity->is_fixed || model_is_vertex(outline->model, index);
}

/* A table with a text is a long `case`. */
static bool is_utility_table(const Model *model, size_t index) {
    const Quantity *quantity = model_quantity(model, index);
    return quantity->kind == QUANTITY_FORMULA && !quantity->named_count &&
           model_expr(model, quantity->definition)->op == OP_TABLE;
}

/* The objective is shown unless it only adds up a network's utility nodes. */
static bool find_utilities(Job *job, Outline *outline) {
    const Model *model = outline->model;
    for (size_t i = 0; i < model->quantities.count; i++)
        outline->is_utility[i] = is_utility_table(model, i);
    if (model->objective == NO_INDEX)
        return true;
    if (!model_parents(job, model, model->objective, &outline->parents))
        return false;
    for (size_t i = 0; i < outline->parents.count; i++)
        outline->is_utility[model->objective] |= !outline->is_utility[outline->parents.items[i]];
    return true;
}

static bool list_parents(Job *job, Outline *outline, size_t index) {
    return model_parents(job, outline->model, index, &outline->parents) &&
           model_add_named(job, outline->model, index, &outline->parents);
}

/* Arcs pass through the quantities that are not shown. */
static bool find_arcs(Job *job, Outline *outline, size_t index, Indices *sources) {
    if (!PUSH(job, &outline->pending, index))
        return false;
    while (outline->pending.count) {
        size_t at = outline->pending.items[--outline->pending.count];
        const Indices *parents = outline->behind[at] ? outline->behind[at] : &outline->parents;
        if (!outline->behind[at] && !list_parents(job, outline, at))
            return false;
        for (size_t i = 0; i < parents->count; i++) {
            size_t parent = parents->items[i];
            if (outline->seen_by[parent] == index + 1)
                continue;
            outline->seen_by[parent] = index + 1;
            Indices *list = is_shown(outline, parent) ? sources : &outline->pending;
            if (!PUSH(job, list, parent))
                return false;
        }
    }
    return true;
}

/* So that a hidden chain, as a Dirichlet draw has, is not walked again for each of its users. */
static bool remember_arcs(Job *job, Outline *outline, size_t index) {
    if (!list_parents(job, outline, index))
        return false;
    for (size_t i = 0; i < outline->parents.count; i++)
        if (!is_shown(outline, outline->parents.items[i]) &&
            !outline->behind[outline->parents.items[i]])
            return true;
    Indices *sources = NEW(job, Indices, 1);
    if (!sources || !find_arcs(job, outline, index, sources))
        return false;
    outline->behind[index] = sources->count <= MOST_REMEMBERED ? sources : NULL;
    return true;
}

static wald_role role_of(const Outline *outline, size_t index) {
    const Quantity *quantity = model_quantity(outline->model, index);
    return quantity->kind == QUANTITY_DECISION  ? WALD_DECISION
           : outline->is_utility[index]         ? WALD_UTILITY
           : quantity->kind == QUANTITY_FORMULA ? WALD_FORMULA
                                                : WALD_CHANCE;
}

bool model_outline(Job *job, const Model *model, wald_diagram *diagram) {
    size_t count = model->quantities.count;
    Outline outline = {model, NEW(job, bool, count), NEW(job, size_t, count),
                       NEW(job, size_t, count), NEW(job, const Indices *, count)};
    *diagram = (wald_diagram){0, NEW(job, wald_diagram_node, count)};
    if (!outline.is_utility || !outline.node_of || !outline.seen_by || !outline.behind ||
        !diagram->nodes || !find_utilities(job, &outline))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!is_shown(&outline, i)) {
            if (!remember_arcs(job, &outline, i))
                return false;
            continue;
        }
        Indices sources = {0};
        const char *name = text_duplicate(job, model_quantity(model, i)->name);
        if (!name || !find_arcs(job, &outline, i, &sources))
            return false;
        for (size_t k = 0; k < sources.count; k++)
            sources.items[k] = outline.node_of[sources.items[k]];
        outline.node_of[i] = diagram->count;
        diagram->nodes[diagram->count++] =
            (wald_diagram_node){name, role_of(&outline, i), sources.count, sources.items};
    }
    return true;
}
