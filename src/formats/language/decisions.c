/* Decisions: their order, their options, what they know, and their guards. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/language/expander.h"
#include "model/graph.h"

typedef struct Known {
    size_t quantity;
    ExprId guard;
    Place place;
} Known;

/* A decision as it is written, before its guards are restated in terms of what it knows. */
typedef struct Draft {
    Quantity quantity;
    const Statement *statement;
    ExprId guard;
    Values options;
    ExprId *option_guards;
    LIST(Known) written;
    Indices known;
    Map restated;
    size_t depth;
} Draft;

/* Decisions go in the order written. Neighbours that share their first index take turns, period by
 * period: test[1], treat[1], test[2], treat[2]. */
typedef struct Turn {
    size_t run, period, written;
    Element *element;
} Turn;

static int by_turn(const void *a, const void *b) {
    const Turn *first = a;
    const Turn *second = b;
    if (first->run != second->run)
        return first->run < second->run ? -1 : 1;
    if (first->period != second->period)
        return first->period < second->period ? -1 : 1;
    return COMPARE(first->written, second->written);
}

static size_t period_of(const Element *element) {
    const Symbols *indices = &element->definition->indices;
    size_t period = element->ordinal;
    for (size_t i = 1; i < indices->count; i++)
        period /= indices->items[i]->count;
    return period;
}

static int by_statement(const void *statement, const void *definition) {
    const Statement *wanted = statement, *found = ((const Definition *)definition)->statement;
    return COMPARE(wanted, found);
}

bool order_decisions(Expander *expander, Elements *decisions) {
    const Statements *statements = &expander->text->statements;
    LIST(Turn) turns = {0};
    const Symbol *periods = NULL;
    for (size_t i = 0, run = 0; i < statements->count; i++) {
        const Statement *statement = &statements->items[i];
        if (statement->kind != STATEMENT_DECIDE)
            continue;
        Symbol *symbol = find_symbol(expander, statement->targets.items[0].value->text);
        if (!list_elements(expander, symbol))
            return false;
        const Definition *definition =
            bsearch(statement, symbol->definitions.items, symbol->definitions.count,
                    sizeof(Definition), by_statement);
        const Symbols *indices = &definition->indices;
        for (size_t k = 0; k < definition->element_count; k++) {
            Element *element = &definition->elements[k];
            run += !indices->count || indices->items[0] != periods;
            periods = indices->count ? indices->items[0] : NULL;
            if (!PUSH(expander->job, &turns, (Turn){run, period_of(element), turns.count, element}))
                return false;
        }
    }
    if (turns.count)
        qsort(turns.items, turns.count, sizeof(Turn), by_turn);
    for (size_t i = 0; i < turns.count; i++) {
        turns.items[i].element->previous = i ? turns.items[i - 1].element : NULL;
        if (!PUSH(expander->job, decisions, turns.items[i].element))
            return false;
    }
    return true;
}

static ExprId expand_guard(Expander *expander, const Node *guard) {
    ExprId condition = guard ? expand_condition(expander, guard) : number_expr(expander, 1);
    return check_fault(expander, condition, NULL) ? condition : 0;
}

static bool is_always(const Expander *expander, ExprId condition, bool truth) {
    return model_constant_is(expander->model, condition, truth);
}

static bool expand_interval(Expander *expander, const Node *call, Decision *decision) {
    static const char *const names[] = {"min", "max"};
    const Node *given[2] = {0};
    double *ends[] = {&decision->low, &decision->high};
    if (!match_arguments(expander, call, names, 2, given))
        return false;
    for (size_t i = 0; i < 2; i++)
        if (!require_argument(expander, call, names[i], given[i]) ||
            !expand_constant(expander, given[i], "an end of between", ends[i]))
            return false;
    return (decision->low < decision->high && isfinite(decision->high - decision->low) &&
            !is_label(decision->low)) ||
           fail_at(expander->job, call->place,
                   "between needs two finite numbers, the lesser first, but has %s and %s",
                   show(expander, decision->low), show(expander, decision->high));
}

static bool expand_options(Expander *expander, Draft *draft) {
    const Node *set = draft->statement->value;
    if (set->kind == NODE_CALL && strcmp(set->text, "between") == 0)
        return expand_interval(expander, set, &draft->quantity.decision);
    if (!expand_set(expander, set, true, &draft->options))
        return false;
    draft->option_guards = NEW(expander->job, ExprId, draft->options.count + 1);
    bool is_made = !is_always(expander, draft->guard, false);
    for (size_t i = 0; draft->option_guards && i < draft->options.count; i++) {
        const Node *guard = set->kind == NODE_BRACES && is_made ? set->items.items[i].guard : NULL;
        draft->option_guards[i] = expand_guard(expander, guard);
        if (!draft->option_guards[i])
            return false;
    }
    return draft->option_guards;
}

/* A family's name stands for all its elements. */
static bool expand_known_item(Expander *expander, Draft *draft, const Node *name, ExprId guard) {
    Symbol *symbol = find_symbol(expander, name->text);
    if (!symbol || !symbol->arity || name->items.count) {
        Known known = {expand_quantity(expander, name), guard, name->place};
        return known.quantity != NO_INDEX && PUSH(expander->job, &draft->written, known);
    }
    if (!list_elements(expander, symbol))
        return false;
    for (size_t i = 0; i < symbol->elements.count; i++) {
        Element *element = symbol->elements.items[i];
        if (!require_element(expander, element, name->place) ||
            !PUSH(expander->job, &draft->written, (Known){element->quantity, guard, name->place}))
            return false;
    }
    return true;
}

static bool expand_known(Expander *expander, Draft *draft) {
    const Items *known = &draft->statement->known;
    for (size_t i = 0; i < known->count && !is_always(expander, draft->guard, false); i++) {
        ExprId guard = expand_guard(expander, known->items[i].guard);
        if (!guard || (!is_always(expander, guard, false) &&
                       !expand_known_item(expander, draft, known->items[i].value, guard)))
            return false;
    }
    return true;
}

static ExprId view_of(const Expander *expander, size_t quantity) {
    return quantity < expander->views.count ? expander->views.items[quantity] : 0;
}

static bool set_view(Expander *expander, size_t quantity, ExprId view) {
    while (expander->views.count <= quantity)
        if (!PUSH(expander->job, &expander->views, 0))
            return false;
    expander->views.items[quantity] = view;
    return view;
}

static ExprId restate(Expander *expander, Draft *draft, ExprId id, Place place);

static ExprId restate_quantity(Expander *expander, Draft *draft, ExprId id, Place place) {
    size_t index = model_expr(expander->model, id)->quantity;
    Quantity quantity = *model_quantity(expander->model, index);
    if (view_of(expander, index))
        return view_of(expander, index);
    if (quantity.kind != QUANTITY_FORMULA)
        return refuse_term(expander, place,
                           "this guard uses '%s', which is not known when it applies; an option's "
                           "guard may use the decision's own knowing list, and any guard what "
                           "earlier decisions knew",
                           quantity.name)
            .id;
    ExprId definition = restate(expander, draft, quantity.definition, place);
    if (definition != quantity.definition)
        return definition;
    return set_view(expander, index, id) ? id : 0; /* It follows from what is known. */
}

static ExprId restate_operation(Expander *expander, Draft *draft, Expr expr, Place place) {
    ExprId *arguments = NEW(expander->job, ExprId, expr.count);
    for (size_t i = 0; arguments && i < expr.count; i++)
        arguments[i] = restate(expander, draft, expr.arguments[i], place);
    expr.arguments = arguments;
    return arguments ? expr_make(expander->job, expander->model, expr) : 0;
}

/* A guard in terms of what is known. It is NaN where it needs something that was not seen. */
static ExprId restate(Expander *expander, Draft *draft, ExprId id, Place place) {
    size_t known = map_get(&draft->restated, &id, sizeof id);
    Expr expr = *model_expr(expander->model, id);
    if (known != NO_INDEX || expr.op == OP_NUMBER || job_failed(expander->job))
        return known != NO_INDEX ? (ExprId)known : id;
    if (++draft->depth > DEEPEST_EXPRESSION)
        return refuse_term(expander, place, "this guard rests on too long a chain of formulas").id;
    ExprId restated = expr.op == OP_QUANTITY ? restate_quantity(expander, draft, id, place)
                                             : restate_operation(expander, draft, expr, place);
    draft->depth--;
    const ExprId *key = COPY(expander->job, ExprId, &id, 1);
    return key && map_put(expander->job, &draft->restated, key, sizeof id, restated) ? restated : 0;
}

/* A quantity seen only under a condition is known through a hidden formula that reveals it. */
static bool learn(Expander *expander, Draft *draft, size_t quantity, ExprId seen) {
    ExprId value = term_of_quantity(expander, quantity).id;
    if (model_constant(expander->model, value, NULL) || is_always(expander, seen, false))
        return true;
    size_t known = quantity;
    ExprId view = value;
    if (!is_always(expander, seen, true)) {
        const Quantity *source = model_quantity(expander->model, quantity);
        ExprId earlier = view_of(expander, quantity);
        known =
            model_add_hidden(expander->job, expander->model, source->name, source->place,
                             if_expr(expander, seen, value, number_expr(expander, LABEL_UNSEEN)));
        if (known == NO_INDEX)
            return false;
        expander->model->quantities.items[known].reveals = quantity;
        ExprId revealed = term_of_quantity(expander, known).id;
        if (!set_view(expander, known, revealed))
            return false;
        if (earlier != value)
            view =
                if_expr(expander, seen, revealed, earlier ? earlier : number_expr(expander, NAN));
    }
    bool is_listed = view_of(expander, quantity) && indices_hold(&draft->known, known);
    return set_view(expander, quantity, view) &&
           (is_listed || PUSH(expander->job, &draft->known, known));
}

/* The guards of the statement and of its knowing list see only what was known before. */
static bool learn_all(Expander *expander, Draft *draft) {
    const Node *guard = draft->statement->guard;
    if (guard)
        draft->guard = restate(expander, draft, draft->guard, guard->place);
    for (size_t i = 0; i < draft->written.count; i++) {
        Known *known = &draft->written.items[i];
        known->guard = binary_expr(expander, OP_AND, draft->guard,
                                   restate(expander, draft, known->guard, known->place));
    }
    draft->restated = (Map){0};
    for (size_t i = 0; i < draft->written.count && !job_failed(expander->job); i++)
        if (!learn(expander, draft, draft->written.items[i].quantity,
                   draft->written.items[i].guard))
            return false;
    return !job_failed(expander->job);
}

/* A decision knows what settles its options, even where it remembers nothing. */
static bool know_uses(Expander *expander, Draft *draft, ExprId allowed) {
    Indices used = {0};
    if (!allowed || !expression_uses(expander->job, expander->model, allowed, &used))
        return false;
    for (size_t i = 0; i < used.count; i++) {
        const Quantity *quantity = model_quantity(expander->model, used.items[i]);
        bool is_derived = quantity->kind == QUANTITY_FORMULA && quantity->reveals == NO_INDEX;
        if ((is_derived || expander->model->limited_memory) &&
            !indices_hold(&draft->known, used.items[i]) &&
            !PUSH(expander->job, &draft->known, used.items[i]))
            return false;
    }
    return true;
}

/* Where it is not made a decision is "none", which may also be one of its options. */
static bool allow_skipping(Expander *expander, Draft *draft) {
    Decision *decision = &draft->quantity.decision;
    ExprId *allowed = draft->option_guards;
    decision->skipped = expr_unary(expander->job, expander->model, OP_NOT, draft->guard);
    if (!allowed)
        return know_uses(expander, draft, decision->skipped);
    size_t none = position_among(draft->options.items, draft->options.count, LABEL_NONE);
    decision->offers_none = none != NO_INDEX;
    none = MIN(none, draft->options.count);
    allowed[none] = decision->offers_none
                        ? binary_expr(expander, OP_OR, decision->skipped, allowed[none])
                        : decision->skipped;
    return allowed[none] &&
           (decision->offers_none || PUSH(expander->job, &draft->options, LABEL_NONE));
}

static bool settle_options(Expander *expander, Draft *draft) {
    Decision *decision = &draft->quantity.decision;
    ExprId *allowed = draft->option_guards;
    const Node *set = draft->statement->value;
    bool all_open = true;
    bool all_closed = true;
    for (size_t i = 0; i < draft->options.count; i++) {
        const Node *guard = set->kind == NODE_BRACES ? set->items.items[i].guard : NULL;
        ExprId own = guard ? restate(expander, draft, allowed[i], guard->place) : allowed[i];
        allowed[i] = binary_expr(expander, OP_AND, draft->guard, own);
        if (!know_uses(expander, draft, allowed[i]))
            return false;
        all_open &= is_always(expander, allowed[i], true);
        all_closed &= is_always(expander, own, false);
    }
    if (draft->options.count && all_closed)
        return fail_at(expander->job, set->place, "the guards leave '%s' no option",
                       draft->quantity.name);
    decision->allowed = all_open ? NULL : allowed;
    return is_always(expander, draft->guard, true) || allow_skipping(expander, draft);
}

bool define_decision(Expander *expander, Element *element) {
    Draft draft = {.statement = element->definition->statement};
    draft.quantity.name = element_name(expander, element->symbol, element->subscripts);
    draft.quantity.kind = QUANTITY_DECISION;
    if (element->previous && !require_element(expander, element->previous, draft.statement->place))
        return false;
    draft.guard = expand_guard(expander, draft.statement->guard);
    if (!draft.guard || !expand_options(expander, &draft) || !expand_known(expander, &draft) ||
        !learn_all(expander, &draft) || !settle_options(expander, &draft))
        return false;
    draft.quantity.states = draft.options.items;
    draft.quantity.state_count = draft.options.count;
    draft.quantity.decision.known = draft.known.items;
    draft.quantity.decision.known_count = draft.known.count;
    return add_element(expander, element, draft.quantity) &&
           set_view(expander, element->quantity, term_of_quantity(expander, element->quantity).id);
}
