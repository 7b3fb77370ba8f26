/* A name for a part of a formula that has become a variable, so that a rule can refer to it. */
#include "base/text.h"
#include "exact/tabulation/tabulator.h"

enum { DEEPEST_SHOWN = 4 };

static void write_expression(const Tabulator *t, Text *words, ExprId id, int depth);

static bool is_infix(Op op) {
    return op >= OP_ADD && op <= OP_OR && op != OP_MIN && op != OP_MAX;
}

static void write_separator(const Tabulator *t, Text *words, Op op) {
    if (is_infix(op))
        text_print(t->job, words, " %s ", op_name(op));
    else
        text_print(t->job, words, ", ");
}

static void write_chain(const Tabulator *t, Text *words, const Chain *chain, int depth) {
    const char *name = op_name(chain->op);
    if (!is_infix(chain->op))
        text_print(t->job, words, "%s(", name);
    write_expression(t, words, chain->first, depth + 1);
    write_separator(t, words, chain->op);
    if (chain->count > 2) {
        text_print(t->job, words, "...");
        write_separator(t, words, chain->op);
    }
    write_expression(t, words, chain->last, depth + 1);
    if (!is_infix(chain->op))
        text_print(t->job, words, ")");
}

static void write_operation(const Tabulator *t, Text *words, const Expr *expr, int depth) {
    static const char *const if_words[] = {"if ", " then ", " else "};
    bool is_call = expr->op != OP_IF && !is_infix(expr->op);
    if (is_call)
        text_print(t->job, words, "%s(",
                   expr->op == OP_CALL ? expr->function->name
                   : expr->op <= OP_OR ? op_name(expr->op)
                                       : "");
    size_t count = expr->op == OP_CALL ? expr->function->required : expr->count;
    for (size_t i = 0; i < count; i++) {
        if (expr->op == OP_IF && i < COUNT_OF(if_words))
            text_print(t->job, words, "%s", if_words[i]);
        else if (i > 0)
            write_separator(t, words, expr->op);
        write_expression(t, words, expr->arguments[i], depth + 1);
    }
    if (is_call)
        text_print(t->job, words, ")");
}

static void write_expression(const Tabulator *t, Text *words, ExprId id, int depth) {
    const Expr *expr = model_expr(t->model, id);
    if (expr->op == OP_NUMBER || expr->op == OP_QUANTITY || depth > DEEPEST_SHOWN) {
        text_print(t->job, words, "%s",
                   expr->op == OP_NUMBER     ? model_show(t->job, t->model, expr->number)
                   : expr->op == OP_QUANTITY ? model_quantity(t->model, expr->quantity)->name
                                             : "...");
        return;
    }
    bool is_bracketed = depth > 0 && (is_infix(expr->op) || expr->op == OP_IF);
    text_print(t->job, words, "%s", is_bracketed ? "(" : "");
    if (t->forms[id].chain.count > 0)
        write_chain(t, words, &t->forms[id].chain, depth);
    else
        write_operation(t, words, expr, depth);
    text_print(t->job, words, "%s", is_bracketed ? ")" : "");
}

const char *form_name(const Tabulator *t, const Form *form) {
    if (form->name)
        return form->name;
    Text words = {0};
    if (form->chain.count > 0)
        write_chain(t, &words, &form->chain, 0);
    else if (form->expression)
        write_expression(t, &words, form->expression, 0);
    else
        text_print(t->job, &words, "the weight of the terms after %s",
                   model_quantity(t->model, form->latest - 1)->name);
    return job_failed(t->job) ? NULL : words.items;
}
