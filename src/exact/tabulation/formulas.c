/* Tabulating expressions, from their operands up. A long sum becomes a chain of partial sums. */
#include <stdlib.h>

#include "exact/tabulation/tabulator.h"

ExprId tabulator_resolve(const Tabulator *t, ExprId id) {
    for (;;) {
        const Expr *expr = model_expr(t->model, id);
        if (expr->op != OP_QUANTITY)
            return id;
        const Quantity *quantity = model_quantity(t->model, expr->quantity);
        if (quantity->kind != QUANTITY_FORMULA ||
            t->forms[t->model->expressions.count + expr->quantity].is_done)
            return id;
        id = quantity->definition;
    }
}

Form *tabulator_form(const Tabulator *t, ExprId id) {
    id = tabulator_resolve(t, id);
    const Expr *expr = model_expr(t->model, id);
    return &t->forms[expr->op == OP_QUANTITY ? t->model->expressions.count + expr->quantity : id];
}

static bool is_associative(Op op) {
    return op == OP_ADD || op == OP_MULTIPLY || op == OP_MIN || op == OP_MAX || op == OP_AND ||
           op == OP_OR;
}

static bool is_additive(const Expr *expr) {
    return expr->op == OP_ADD || expr->op == OP_SUBTRACT;
}

/* The variable of a chance quantity that is named here and nowhere else; or NULL. */
static const Variable *lone_chance(const Tabulator *t, ExprId id) {
    const Expr *expr = model_expr(t->model, id);
    size_t variable = expr->op == OP_QUANTITY ? t->variable_of[expr->quantity] : NO_INDEX;
    return variable != NO_INDEX && t->uses[id] == 1 &&
                   model_quantity(t->model, expr->quantity)->kind == QUANTITY_CHANCE
               ? network_variable(t->network, variable)
               : NULL;
}

/* In `queue + arrivals - served`, the arrivals depend on nothing and so are best added last: the
 * rest then sums up all that the decision did, as a post-decision state. Not if they came
 * before the decision, which may have seen them. */
static bool defers_noise(const Tabulator *t, const Expr *expr) {
    const Expr *inner = is_additive(expr) ? model_expr(t->model, expr->arguments[0]) : NULL;
    if (!inner || !is_additive(inner) || (inner->op == OP_ADD && expr->op == OP_ADD) ||
        t->uses[expr->arguments[0]] > 1 || t->forms[expr->arguments[0]].is_done)
        return false;
    const Variable *noise = lone_chance(t, inner->arguments[1]);
    const Variable *effect = lone_chance(t, expr->arguments[1]);
    return noise && effect && noise->parent_count == 0 && effect->parent_count > 0 &&
           network_variable(t->network, effect->parents[effect->parent_count - 1]) < noise &&
           noise->count * effect->count > SMALL_TABLE;
}

/* The operands of an operation. Those of a sum within a sum count as its own. */
static bool list_operands(Tabulator *t, const Expr *expr, ExprIds *operands) {
    if (defers_noise(t, expr))
        return PUSH(t->job, operands, model_expr(t->model, expr->arguments[0])->arguments[0]);
    for (size_t i = 0; i < expr->count; i++) {
        ExprId id = expr->arguments[i];
        const Expr *operand = model_expr(t->model, id);
        bool is_inner = operand->op == expr->op && is_associative(expr->op) &&
                        !t->forms[id].is_done && !defers_noise(t, operand);
        if (!(is_inner ? list_operands(t, operand, operands) : PUSH(t->job, operands, id)))
            return false;
    }
    return true;
}

static Form **forms_of(Tabulator *t, const ExprIds *leaves) {
    Form **forms = NEW(t->job, Form *, leaves->count);
    for (size_t i = 0; forms && i < leaves->count; i++)
        if (!(forms[i] = tabulate_expression(t, leaves->items[i])))
            return NULL;
    return forms;
}

/* Makes the shadow model read the leaf from Tabulator.values, and says where. */
static size_t bind_leaf(Tabulator *t, ExprId leaf) {
    const Expr *expr = model_expr(t->model, leaf);
    if (expr->op == OP_QUANTITY)
        return expr->quantity;
    size_t slot = t->model->quantities.count + leaf;
    if (expr->op != OP_NUMBER)
        t->shadow.expressions.items[leaf] = (Expr){OP_QUANTITY, expr->type, .quantity = slot};
    return slot;
}

bool join_expressions(Tabulator *t, const ExprIds *leaves, Join *join) {
    Form **forms = forms_of(t, leaves);
    if (!forms || !join_forms(t, forms, leaves->count, join) ||
        !(join->slots = NEW(t->job, size_t, leaves->count)))
        return false;
    for (size_t i = 0; i < leaves->count; i++)
        join->slots[i] = bind_leaf(t, leaves->items[i]);
    return true;
}

Outcome join_outcome(Tabulator *t, const Join *join) {
    for (size_t i = 0; i < join->count; i++)
        t->values[join->slots[i]] = join->cells[i][join->walk.at[i]];
    return (Outcome){t->values};
}

static bool evaluate_whole(Tabulator *t, ExprId id, const ExprIds *operands, Factor *result) {
    Join join;
    double *cells = join_expressions(t, operands, &join)
                        ? join_unless_repeated(t, &join, id, NULL, result)
                        : NULL;
    for (bool more = cells; more; more = walk_next(&join.walk))
        cells[join_cell(&join)] = model_evaluate(&t->shadow, id, join_outcome(t, &join));
    return !job_failed(t->job);
}

static int by_time(const void *a, const void *b, void *tabulator) {
    ExprId first = *(const ExprId *)a;
    ExprId second = *(const ExprId *)b;
    size_t before = tabulator_form(tabulator, first)->latest;
    size_t after = tabulator_form(tabulator, second)->latest;
    return before != after ? COMPARE(before, after) : COMPARE(first, second);
}

/* Operands are taken in the order in which they come to be known, so that each partial result sums
 * up the past. `and` and `or` keep their order, on which their meaning depends. */
static bool evaluate_chain(Tabulator *t, Op op, const ExprIds *operands, Form *result) {
    ExprId *ids = operands->items;
    if (op != OP_AND && op != OP_OR)
        qsort_r(ids, operands->count, sizeof *ids, by_time, t);
    Form *partial = tabulator_form(t, ids[0]);
    for (size_t i = 1; i < operands->count; i++) {
        const Form *earlier = partial;
        if (!(partial = form_apply(t, op_apply, op, partial, tabulator_form(t, ids[i]))))
            return false;
        /* A sum's values hardly ever grow fewer, so each operand to come has as many cells. */
        double left = (double)(operands->count - 1 - i);
        if (op == OP_ADD && !tabulator_foresee(t, left * (double)earlier->states.count))
            return false;
        partial->chain = (Chain){op, i + 1, ids[0], ids[i]};
    }
    result->direct = partial->direct;
    result->chain = partial->chain;
    return true;
}

/* See defers_noise. The two chance quantities have their forms already. */
static bool evaluate_deferring(Tabulator *t, const Expr *expr, Form *result) {
    const Expr *inner = model_expr(t->model, expr->arguments[0]);
    Form *rest = form_apply(t, op_apply, expr->op, tabulator_form(t, inner->arguments[0]),
                            tabulator_form(t, expr->arguments[1]));
    if (rest)
        rest->chain = (Chain){expr->op, 2, inner->arguments[0], expr->arguments[1]};
    const Form *whole =
        form_apply(t, op_apply, inner->op, rest, tabulator_form(t, inner->arguments[1]));
    if (whole)
        result->direct = whole->direct;
    return whole;
}

static bool evaluate(Tabulator *t, ExprId id, const ExprIds *operands) {
    const Expr *expr = model_expr(t->model, id);
    Form *form = &t->forms[id];
    form->expression = id;
    if (expr->op == OP_NUMBER) {
        form->direct = (Factor){.size = 1, .cells = &expr->number};
        return form->is_done = true;
    }
    if (defers_noise(t, expr))
        return form->is_done = evaluate_deferring(t, expr, form);
    Form **forms = forms_of(t, operands);
    if (!forms)
        return false;
    double largest = SMALL_TABLE;
    for (size_t i = 0; i < operands->count; i++)
        largest = fmax(largest, (double)forms[i]->direct.size);
    bool is_chain = operands->count > 1 && is_associative(expr->op) &&
                    forms_size(t, forms, operands->count) > largest;
    if (is_chain)
        return form->is_done = evaluate_chain(t, expr->op, operands, form);
    if (operands->count != 2 || expr->op > OP_OR)
        return form->is_done = evaluate_whole(t, id, operands, &form->direct);
    /* One operation needs no walk through the expression for each cell. */
    const Form *pair = form_apply(t, op_apply, expr->op, forms[0], forms[1]);
    if (pair)
        form->direct = pair->direct;
    return form->is_done = pair;
}

/* A chain of formulas can be of any length, so this keeps a stack of its own. */
Form *tabulate_expression(Tabulator *t, ExprId id) {
    Form *wanted = tabulator_form(t, id);
    if (wanted->is_done)
        return wanted;
    ExprIds stack = {0};
    ExprIds operands = {0};
    if (!PUSH(t->job, &stack, id))
        return NULL;
    while (stack.count > 0) {
        size_t height = stack.count;
        ExprId top = tabulator_resolve(t, stack.items[height - 1]);
        if (tabulator_form(t, top)->is_done) {
            stack.count--;
            continue;
        }
        operands.count = 0;
        if (!list_operands(t, model_expr(t->model, top), &operands))
            return NULL;
        for (size_t i = operands.count; i-- > 0;)
            if (!tabulator_form(t, operands.items[i])->is_done &&
                !PUSH(t->job, &stack, operands.items[i]))
                return NULL;
        if (stack.count == height && !evaluate(t, top, &operands))
            return NULL;
    }
    return wanted;
}
