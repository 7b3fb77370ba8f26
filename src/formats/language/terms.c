/* Expressions: their names, operations and types. */
#include <math.h>

#include "formats/language/expander.h"
#include "model/graph.h"

enum { STEPS_BETWEEN_REPORTS = 1 << 17 };

static Term term_of(const Expander *expander, ExprId id) {
    return (Term){id, model_expr(expander->model, id)->type};
}

Term term_of_quantity(Expander *expander, size_t quantity) {
    if (quantity == NO_INDEX)
        return NO_TERM;
    if (expander->named && model_is_vertex(expander->model, quantity) &&
        !PUSH(expander->job, expander->named, quantity))
        return NO_TERM;
    return (Term){expr_quantity(expander->job, expander->model, quantity),
                  model_quantity(expander->model, quantity)->type};
}

ExprId apply(Expander *expander, Expr shape, Place place) {
    ExprId id = expr_make(expander->job, expander->model, shape);
    double values[MOST_ARGUMENTS];
    if (!model_constant(expander->model, id, values) || !isnan(values[0]) || expander->fault)
        return precompute_rows(expander, id);
    for (size_t i = 0; i < shape.count; i++)
        if (!model_constant(expander->model, shape.arguments[i], &values[i]) || isnan(values[i]))
            return id;
    expander->fault = operation_text(expander->job, expander->model, &shape, values);
    expander->fault_place = place;
    return id;
}

bool check_fault(Expander *expander, ExprId id, const char *name) {
    double value;
    if (!expander->fault || !model_constant(expander->model, id, &value) || !isnan(value))
        return true;
    if (!name)
        return fail_at(expander->job, expander->fault_place, "%s is not a number", expander->fault);
    return fail_at(expander->job, expander->fault_place, "'%s' is not a number: it computes %s",
                   name, expander->fault);
}

/* A decision among numbers is "none" where it is not made, and arithmetic on that is not a number.
 */
static ExprId without_none(Expander *expander, ExprId id) {
    const Model *model = expander->model;
    const Expr *expr = model_expr(model, id);
    if (expr->op == OP_NUMBER && expr->number == LABEL_NONE)
        return number_expr(expander, NAN);
    if (expr->op != OP_QUANTITY || !model_quantity(model, expr->quantity)->decision.skipped)
        return id;
    ExprId is_none = binary_expr(expander, OP_EQUAL, id, number_expr(expander, LABEL_NONE));
    return if_expr(expander, is_none, number_expr(expander, NAN), id);
}

Term as_number(Expander *expander, Term term, Place place) {
    if (!term.id)
        return NO_TERM;
    if (term.type != TYPE_LABEL)
        return (Term){without_none(expander, term.id), term.type, term.column};
    if (term.column && !refuse_text_column(expander, term.column))
        return NO_TERM;
    return refuse_term(expander, place,
                       "this is a label, where a number is needed; turn it into one with case, or "
                       "compare it with ==");
}

ExprId expand_numeric(Expander *expander, const Node *node) {
    return as_number(expander, expand_term(expander, node), node->place).id;
}

static bool is_zero_or_one(Expander *expander, ExprId id) {
    Values values = {0};
    const double *cells = model_expr(expander->model, id)->op == OP_COLUMN
                              ? model_expr(expander->model, id)->cells
                              : NULL;
    double constant;
    if (model_constant(expander->model, id, &constant))
        return constant == 0 || constant == 1 || isnan(constant);
    if (!cells && !model_values_again(expander->job, expander->model, id, MOST_OPTIONS,
                                      &expander->condition_values, &values))
        return false;
    size_t count = cells ? expander->rows.count : values.count;
    cells = cells ? cells : values.items;
    for (size_t i = 0; i < count; i++)
        if (cells[i] != 0 && cells[i] != 1 && cells[i] != LABEL_NONE)
            return false;
    return count;
}

ExprId expand_condition(Expander *expander, const Node *node) {
    Term term = expand_term(expander, node);
    if (!term.id || term.type == TYPE_CONDITION)
        return term.id;
    if (term.type == TYPE_LABEL)
        return refuse_term(expander, node->place,
                           "this is a label, where a condition is needed; compare it with ==")
            .id;
    if (is_zero_or_one(expander, term.id))
        return without_none(expander, term.id);
    return refuse_term(expander, node->place,
                       "this number can be other than 0 or 1, so it is not a condition; compare "
                       "it, as in x > 0")
        .id;
}

bool expand_constant(Expander *expander, const Node *node, const char *what, double *value) {
    Term term = expand_term(expander, node);
    if (!term.id || !check_fault(expander, term.id, NULL))
        return false;
    if (!model_constant(expander->model, term.id, value))
        return fail_at(expander->job, node->place,
                       "%s must be a constant, but this is uncertain or depends on a decision",
                       what);
    return !isnan(*value) || fail_at(expander->job, node->place, "%s is not a number", what);
}

static Term expand_label(Expander *expander, const char *text) {
    double code = model_label(expander->job, expander->model, text);
    return (Term){isnan(code) ? 0 : number_expr(expander, code), TYPE_LABEL};
}

static Term expand_index(Expander *expander, const Node *node, const Symbol *index) {
    const Binding *binding = find_binding(expander, index);
    if (!binding)
        return refuse_term(expander, node->place,
                           "the index '%s' has no value here; make it a subscript on the left, or "
                           "reduce over it, as in sum(... for %s)",
                           index->name, index->name);
    if (binding->position == EVERY_ROW)
        return expand_index_rows(expander, index);
    return term_of(expander, number_expr(expander, index_value(index, binding->position)));
}

static bool is_in_plate(const Expander *expander) {
    for (const Binding *binding = expander->scope; binding; binding = binding->outer)
        if (binding->position == EVERY_ROW)
            return true;
    return false;
}

static Term expand_name(Expander *expander, const Node *node) {
    Symbol *symbol = find_symbol(expander, node->text);
    if (symbol && symbol->is_index && !node->items.count)
        return expand_index(expander, node, symbol);
    if (!symbol && model_find(expander->model, node->text) == NO_INDEX)
        return expand_label(expander, node->text); /* resolve_names let it pass as a subscript. */
    if (node->items.count && is_in_plate(expander))
        return check_arity(expander, symbol, node) ? expand_reference_rows(expander, node, symbol)
                                                   : NO_TERM;
    return term_of_quantity(expander, expand_quantity(expander, node));
}

/* The second side is not expanded where a constant first side settles the matter, so that
 * `t > 1 and x[t - 1] > 0` needs no x[0]. */
static Term expand_logic(Expander *expander, const Node *node) {
    ExprId sides[2] = {expand_condition(expander, node_item(node, 0))};
    if (node->op != OP_NOT && model_constant_is(expander->model, sides[0], node->op == OP_OR))
        return (Term){sides[0], TYPE_CONDITION};
    if (node->op != OP_NOT && sides[0])
        sides[1] = expand_condition(expander, node_item(node, 1));
    Expr shape = {.op = node->op, .count = (uint32_t)node->items.count, .arguments = sides};
    return (Term){apply(expander, shape, node->place), TYPE_CONDITION};
}

static Term expand_arithmetic(Expander *expander, const Node *node) {
    ExprId sides[2] = {expand_numeric(expander, node_item(node, 0))};
    if (node->items.count > 1 && sides[0])
        sides[1] = expand_numeric(expander, node_item(node, 1));
    Expr shape = {.op = node->op, .count = (uint32_t)node->items.count, .arguments = sides};
    return (Term){apply(expander, shape, node->place),
                  node->op >= OP_LESS ? TYPE_CONDITION : TYPE_NUMBER};
}

static Term expand_operation(Expander *expander, const Node *node, bool allows_law) {
    switch (node->op) {
    case OP_IF: return expand_if(expander, node, allows_law);
    case OP_EQUAL:
    case OP_UNEQUAL: return expand_equality(expander, node);
    case OP_NOT:
    case OP_AND:
    case OP_OR: return expand_logic(expander, node);
    default: return expand_arithmetic(expander, node);
    }
}

static Term expand_by_kind(Expander *expander, const Node *node, bool allows_law) {
    if (is_law_node(node))
        return allows_law ? expand_distribution_node(expander, node)
                          : refuse_term(expander, node->place,
                                        "a distribution stands only on the right of ~, whole or as "
                                        "a branch of if or case; give it a line of its own, as in "
                                        "x ~ normal(0, 1)");
    switch (node->kind) {
    case NODE_NUMBER: return (Term){number_expr(expander, node->number), TYPE_NUMBER};
    case NODE_TRUTH: return (Term){number_expr(expander, node->number), TYPE_CONDITION};
    case NODE_LABEL: return expand_label(expander, node->text);
    case NODE_NAME: return expand_name(expander, node);
    case NODE_OPERATION: return expand_operation(expander, node, allows_law);
    case NODE_CASE: return expand_case(expander, node, allows_law);
    case NODE_CALL: return expand_call(expander, node);
    default:
        return refuse_term(expander, node->place,
                           "a list gives a value for each value of an index, as in cash[t] = [100, "
                           "120], or stands after data x =");
    }
}

/* size.c has refused what the text shows to be too large. This stops what it cannot foresee. */
static bool take_step(Expander *expander, Place place) {
    if (++expander->steps > MOST_OPERATIONS) {
        job_record(expander->job, WALD_TOO_LARGE,
                   "the model expands to more than the limit of %d operations", MOST_OPERATIONS);
        job_locate(expander->job, place);
    }
    if (expander->steps % STEPS_BETWEEN_REPORTS == 0 && check_growth(expander))
        job_progress(expander->job, "Reading the model", NAN);
    return !job_failed(expander->job);
}

static Term expand(Expander *expander, const Node *node, bool allows_law) {
    if (!take_step(expander, node->place))
        return NO_TERM;
    expander->depth++;
    Term term = expand_by_kind(expander, node, allows_law);
    expander->depth--;
    return term;
}

Term expand_term(Expander *expander, const Node *node) {
    return expand(expander, node, false);
}

Term expand_law(Expander *expander, const Node *node) {
    Term term = expand(expander, node, true);
    return term.type == TYPE_NUMBER ? as_number(expander, term, node->place) : term;
}
