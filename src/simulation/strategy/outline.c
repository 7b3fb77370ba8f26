#include "simulation/strategy/outline.h"

#include <string.h>

#include "model/graph.h"

typedef struct Graph {
    const Model *model;
    Indices *parents;    /* Of a decision: what its guards read and, once known, its requisites. */
    LIST(Indices) terms; /* What each of the objective's terms names. */
    Indices entangled;
    bool *is_split; /* For each expression. */
} Graph;

/* Terms of the objective that a decision does not affect cannot bear on it. */
static bool split_terms(Job *job, Graph *graph) {
    const Model *model = graph->model;
    LIST(ExprId) pending = {0};
    bool ok = PUSH(job, &pending, model_quantity(model, model->objective)->definition);
    while (ok && pending.count) {
        ExprId id = pending.items[--pending.count];
        const Expr *expr = model_expr(model, id);
        if (graph->is_split[id])
            continue;
        graph->is_split[id] = true;
        bool is_linear =
            expr->op == OP_ADD || expr->op == OP_SUBTRACT || expr->op == OP_NEGATE ||
            ((expr->op == OP_MULTIPLY || expr->op == OP_DIVIDE) &&
             model_constant(model, expr->arguments[1], NULL)) ||
            (expr->op == OP_MULTIPLY && model_constant(model, expr->arguments[0], NULL));
        Indices used = {0};
        if (expr->op == OP_QUANTITY &&
            model_quantity(model, expr->quantity)->kind == QUANTITY_FORMULA)
            ok = PUSH(job, &pending, model_quantity(model, expr->quantity)->definition);
        else if (is_linear && !model->risk_tolerance)
            ok = PUSH(job, &pending, expr->arguments[0]) &&
                 PUSH(job, &pending, expr->arguments[expr->count - 1]);
        else
            ok = expression_uses(job, model, id, &used) && PUSH(job, &graph->terms, used);
    }
    return ok;
}

static bool add_uses(Job *job, const Model *model, ExprId id, Indices *list) {
    Indices used = {0};
    if (id && !expression_uses(job, model, id, &used))
        return false;
    for (size_t i = 0; i < used.count; i++)
        if (!indices_hold(list, used.items[i]) && !PUSH(job, list, used.items[i]))
            return false;
    return true;
}

static bool add_guard_uses(Job *job, const Model *model, const Quantity *decision, Indices *list) {
    for (size_t s = 0; decision->decision.allowed && s < decision->state_count; s++)
        if (!add_uses(job, model, decision->decision.allowed[s], list))
            return false;
    return add_uses(job, model, decision->decision.skipped, list);
}

/* Evidence and copulas can tie together whatever they name. */
static bool list_entangled(Job *job, const Model *model, Indices *entangled) {
    bool *marked = NEW(job, bool, model->quantities.count);
    if (!marked || !model_mark_observed(job, model, marked))
        return false;
    for (size_t i = 0; i < model->correlations.count; i++)
        marked[model->correlations.items[i].first] = marked[model->correlations.items[i].second] =
            true;
    for (size_t q = 0; q < model->quantities.count; q++)
        if (marked[q] && !PUSH(job, entangled, q))
            return false;
    return true;
}

static bool graph_new(Job *job, const Model *model, Graph *graph) {
    *graph = (Graph){model, NEW(job, Indices, model->quantities.count),
                     .is_split = NEW(job, bool, model->expressions.count)};
    if (!graph->parents || !graph->is_split)
        return false;
    for (size_t q = 0; q < model->quantities.count; q++) {
        const Quantity *quantity = model_quantity(model, q);
        if (quantity->kind != QUANTITY_DECISION &&
            !model_parents(job, model, q, &graph->parents[q]))
            return false;
    }
    return split_terms(job, graph) && list_entangled(job, model, &graph->entangled);
}

static void mark_all(const Indices *list, bool *marked) {
    for (size_t i = 0; i < list->count; i++)
        marked[list->items[i]] = true;
}

/* Separation in the moral graph, by union and find. Element `target` stands for the objective's
 * terms that the decision affects. */
typedef struct Separation {
    bool *is_known, *is_ancestor, *is_requisite;
    size_t *leaders, target;
} Separation;

static size_t leader_of(Separation *separation, size_t element) {
    size_t *leaders = separation->leaders;
    while (leaders[element] != element)
        element = leaders[element] = leaders[leaders[element]];
    return element;
}

/* `head` and `others` are all neighbours. Those not known are joined, and if that leaves them
 * joined to the target, those that are known are requisite. */
static void visit_clique(Separation *separation, size_t head, const Indices *others) {
    size_t joined = NO_INDEX;
    for (size_t i = 0; i <= others->count; i++) {
        size_t member = i < others->count ? others->items[i] : head;
        if (separation->is_known[member])
            continue;
        if (joined == NO_INDEX)
            joined = leader_of(separation, member);
        separation->leaders[leader_of(separation, member)] = joined;
    }
    if (joined == NO_INDEX || joined != leader_of(separation, separation->target))
        return;
    separation->is_requisite[head] = true;
    mark_all(others, separation->is_requisite);
}

static void visit_cliques(const Graph *graph, const bool *is_affected, Separation *separation) {
    const Model *model = graph->model;
    for (size_t q = 0; q < model->quantities.count; q++)
        if (separation->is_ancestor[q])
            visit_clique(separation, q, &graph->parents[q]);
    for (size_t t = 0; t < graph->terms.count; t++)
        if (any_marked(&graph->terms.items[t], is_affected))
            visit_clique(separation, separation->target, &graph->terms.items[t]);
    if (graph->entangled.count)
        visit_clique(separation, graph->entangled.items[0], &graph->entangled);
}

/* `is_fixed` is scratch. With `derived`, a named formula of what is known is known too. */
static void mark_known(const Graph *graph, const Outline *outline, size_t position, bool derived,
                       bool *is_fixed, bool *is_known) {
    const Model *model = graph->model;
    for (size_t k = model->limited_memory ? position : 0; k <= position; k++) {
        const Decision *decision = &outline_decision(outline, k)->decision;
        is_known[outline->decisions.items[k]] = k < position;
        for (size_t i = 0; i < decision->known_count; i++)
            is_known[decision->known[i]] = true;
    }
    for (size_t q = 0; derived && q < model->quantities.count; q++) {
        const Quantity *quantity = model_quantity(model, q);
        is_fixed[q] = is_known[q] || (quantity->kind == QUANTITY_FORMULA &&
                                      all_marked(&graph->parents[q], is_fixed));
        is_known[q] |= is_fixed[q] && !quantity->is_hidden;
    }
    is_known[outline->decisions.items[position]] = true;
}

/* These two repeat, since a decision may read a formula that stands after it. */
static void mark_descendants(const Graph *graph, bool *marked) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t q = 0; q < graph->model->quantities.count; q++)
            if (!marked[q] && any_marked(&graph->parents[q], marked))
                has_grown = marked[q] = true;
    }
}

static void mark_ancestors(const Graph *graph, bool *marked) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t q = graph->model->quantities.count; q-- > 0;) {
            if (marked[q] && !all_marked(&graph->parents[q], marked)) {
                mark_all(&graph->parents[q], marked);
                has_grown = true;
            }
        }
    }
}

static bool separate(Job *job, const Graph *graph, const Outline *outline, size_t position,
                     bool derived, Separation *separation) {
    size_t count = graph->model->quantities.count;
    *separation = (Separation){.is_known = NEW(job, bool, count + 1),
                               .is_ancestor = NEW(job, bool, count),
                               .is_requisite = NEW(job, bool, count + 1),
                               .leaders = NEW(job, size_t, count + 1),
                               .target = count};
    bool *is_affected = NEW(job, bool, count), *is_fixed = NEW(job, bool, count);
    if (job_failed(job))
        return false;
    mark_known(graph, outline, position, derived, is_fixed, separation->is_known);
    memcpy(separation->is_ancestor, separation->is_known, count * sizeof(bool));
    mark_all(&graph->entangled, separation->is_ancestor);
    is_affected[outline->decisions.items[position]] = true;
    mark_descendants(graph, is_affected);
    for (size_t t = 0; t < graph->terms.count; t++)
        if (any_marked(&graph->terms.items[t], is_affected))
            mark_all(&graph->terms.items[t], separation->is_ancestor);
    mark_ancestors(graph, separation->is_ancestor);
    for (size_t q = 0; q <= count; q++)
        separation->leaders[q] = q;
    for (int pass = 0; pass < 2; pass++) /* The second sees every join that the first made. */
        visit_cliques(graph, is_affected, separation);
    return true;
}

static bool list_requisites(Job *job, const Graph *graph, const Outline *outline, size_t position,
                            bool derived, Indices *listed) {
    const Model *model = graph->model;
    size_t decision = outline->decisions.items[position];
    Job scratch = job_fork(job);
    Separation separation;
    Indices guarded_by = {0};
    bool ok = separate(&scratch, graph, outline, position, derived, &separation) &&
              add_guard_uses(&scratch, model, model_quantity(model, decision), &guarded_by);
    *listed = (Indices){0};
    for (size_t q = 0; ok && q < model->quantities.count; q++)
        if (q != decision && !model_is_constant(model, q) &&
            ((separation.is_known[q] && separation.is_requisite[q]) ||
             indices_hold(&guarded_by, q)))
            ok = PUSH(job, listed, q);
    return job_end(&scratch, ok);
}

/* Roughly the number of situations, counting a number without states as many. */
static double breadth_of(const Outline *outline, const Indices *known) {
    double breadth = 1;
    for (size_t i = 0; i < known->count; i++) {
        const Quantity *quantity = model_quantity(outline->model, known->items[i]);
        bool is_opening = quantity->kind == QUANTITY_DECISION && outline->opening &&
                          known->items[i] <= outline->decisions.items[outline->opening - 1];
        if (!is_opening)
            breadth *= quantity->state_count   ? (double)quantity->state_count
                       : quantity->is_discrete ? 4
                                               : 32;
    }
    return breadth;
}

/* Rules name what the model says is known. Where that is too much, a formula that sums it up, such
 * as the stock in hand, may stand in. */
static bool find_requisites(Job *job, Graph *graph, Outline *outline, size_t position,
                            bool may_summarize) {
    enum { MANAGEABLE_BREADTH = 256 };
    Indices *requisite = &outline->requisite[position], summary;
    if (!list_requisites(job, graph, outline, position, false, requisite))
        return false;
    if (may_summarize && breadth_of(outline, requisite) > MANAGEABLE_BREADTH) {
        if (!list_requisites(job, graph, outline, position, true, &summary))
            return false;
        if (breadth_of(outline, &summary) < breadth_of(outline, requisite))
            *requisite = summary;
    }
    graph->parents[outline->decisions.items[position]] = *requisite;
    return true;
}

static bool find_opening(Job *job, const Graph *graph, Outline *outline) {
    const Model *model = graph->model;
    bool *is_settled = NEW(job, bool, model->quantities.count);
    bool *is_tuned = NEW(job, bool, model->quantities.count);
    if (!is_settled || !is_tuned)
        return false;
    for (size_t q = 0, position = 0; q < model->quantities.count; q++) {
        const Quantity *quantity = model_quantity(model, q);
        is_settled[q] =
            quantity->kind != QUANTITY_CHANCE && all_marked(&graph->parents[q], is_settled);
        is_tuned[q] = any_marked(&graph->parents[q], is_tuned);
        if (quantity->kind != QUANTITY_DECISION)
            continue;
        if (!is_settled[q] || (is_guarded(&quantity->decision) && is_tuned[q]))
            break;
        is_tuned[q] = is_between(quantity);
        if (position++ == 0 || is_between(quantity))
            outline->opening = position;
    }
    return true;
}

/* Leaves each decision only the parents that its guards read. */
static bool forget_requisites(Job *job, Graph *graph, const Outline *outline) {
    for (size_t position = 0; position < outline->decisions.count; position++) {
        Indices *parents = &graph->parents[outline->decisions.items[position]];
        *parents = (Indices){0};
        if (!add_guard_uses(job, graph->model, outline_decision(outline, position), parents))
            return false;
    }
    return true;
}

bool outline_new(Job *job, const Model *model, Outline *outline) {
    *outline = (Outline){model};
    Graph graph;
    if (!model_decisions(job, model, &outline->decisions) ||
        !(outline->requisite = NEW(job, Indices, outline->decisions.count)) ||
        !graph_new(job, model, &graph) || !forget_requisites(job, &graph, outline))
        return false;
    for (size_t position = outline->decisions.count; position-- > 0;)
        if (!find_requisites(job, &graph, outline, position, false))
            return false;
    if (!find_opening(job, &graph, outline) || !forget_requisites(job, &graph, outline))
        return false;
    for (size_t position = outline->decisions.count; position-- > outline->opening;)
        if (!find_requisites(job, &graph, outline, position, true))
            return false;
    return true;
}
