/* Functions and reductions. */
#include <math.h>
#include <string.h>

#include "formats/language/expander.h"

typedef struct Reduction {
    const char *name;
    Op op;
    double of_nothing;
} Reduction;

static const Reduction reductions[] = {{"sum", OP_ADD, 0},
                                       {"prod", OP_MULTIPLY, 1},
                                       {"mean", OP_ADD, NAN},
                                       {"min", OP_MIN, INFINITY},
                                       {"max", OP_MAX, -INFINITY}};

static bool refuse_argument_name(Expander *expander, const Node *call, const Node *key,
                                 const char *const *names, size_t count) {
    Suggestion search = {.typed = key->text};
    Text listed = {0};
    for (size_t i = 0; i < count; i++) {
        suggestion_offer(&search, names[i]);
        text_print(expander->job, &listed, "%s%s",
                   i ? list_separator(i, count, " and ") : "; it takes ", names[i]);
    }
    return fail_at(expander->job, key->place, "%s has no argument '%s'%s", call->text, key->text,
                   search.nearest ? suggestion_hint(&search) : text_string(&listed));
}

/* As in R, names are matched first, and the other arguments fill what is left, in order. */
bool match_arguments(Expander *expander, const Node *call, const char *const *names, size_t count,
                     const Node **matched) {
    if (call->loops.count)
        return fail_at(expander->job, call->place,
                       "for goes with sum, prod, mean, min, max and dirichlet, not with %s",
                       call->text);
    for (size_t i = 0; i < call->items.count; i++) {
        const Item *item = &call->items.items[i];
        size_t at = 0;
        while (item->key && at < count && strcmp(names[at], item->key->text) != 0)
            at++;
        if (item->key && at == count)
            return refuse_argument_name(expander, call, item->key, names, count);
        if (item->key && matched[at])
            return fail_at(expander->job, item->key->place, "'%s' is given twice", names[at]);
        if (item->key)
            matched[at] = item->value;
    }
    for (size_t i = 0, at = 0; i < call->items.count; i++) {
        if (call->items.items[i].key)
            continue;
        while (at < count && matched[at])
            at++;
        if (at == count)
            return fail_at(expander->job, node_item(call, i)->place,
                           "%s takes at most %zu argument%s", call->text, count,
                           count == 1 ? "" : "s");
        matched[at] = node_item(call, i);
    }
    return true;
}

bool require_argument(Expander *expander, const Node *call, const char *name, const Node *given) {
    return given ||
           fail_at(expander->job, call->place, "%s needs its argument '%s'", call->text, name);
}

static Term expand_function(Expander *expander, const Node *call, Expr shape,
                            const Function *function) {
    const Node *given[MOST_ARGUMENTS] = {0};
    ExprId arguments[MOST_ARGUMENTS];
    if (!match_arguments(expander, call, function->argument_names, function->count, given))
        return NO_TERM;
    for (size_t i = 0; i < function->count; i++) {
        if (i < function->required &&
            !require_argument(expander, call, function->argument_names[i], given[i]))
            return NO_TERM;
        arguments[i] = given[i] ? expand_numeric(expander, given[i])
                                : number_expr(expander, function->defaults[i]);
        if (!arguments[i])
            return NO_TERM;
    }
    shape.count = (uint32_t)function->count;
    shape.arguments = arguments;
    return (Term){apply(expander, shape, call->place), TYPE_NUMBER};
}

static bool expand_operands(Expander *expander, const Node *call, ExprIds *operands) {
    Loop loop;
    if (!call->items.count || (call->loops.count && call->items.count > 1))
        return fail_at(expander->job, call->place, "write %s(a, b, ...) or %s(x[t] for t)",
                       call->text, call->text);
    if (!loop_after_for(expander, call, &loop) || !check_reduction_size(expander, call, &loop) ||
        !RESERVE(expander->job, operands, loop.count * call->items.count))
        return false;
    for (size_t i = 0; i < loop.count * call->items.count; i++) {
        const Item *item = &call->items.items[i % call->items.count];
        if (item->key)
            return fail_at(expander->job, item->key->place, "%s has no named arguments",
                           call->text);
        loop_enter(expander, &loop, i / call->items.count);
        operands->items[operands->count++] = expand_numeric(expander, item->value);
        if (!operands->items[i])
            return loop_leave(expander, &loop, false);
    }
    return loop_leave(expander, &loop, true);
}

/* Whether an argument ends in a number whose comma may mark thousands. */
static bool groups_digits(const Node *node) {
    static const char digits[] = "0123456789";
    while (node->kind == NODE_OPERATION)
        node = node_item(node, node->items.count - 1);
    if (node->kind != NODE_NUMBER || !node->place.source)
        return false;
    const char *text = node->place.source->bytes + node->place.offset;
    size_t length = strspn(text, digits);
    return length <= 3 && *text != '0' && text[length] == ',' &&
           strspn(text + length + 1, digits) == 3;
}

/* A reduction takes any number of arguments, so min(x, 1,500) would pass for three. */
static bool check_commas(Expander *expander, const Node *call) {
    const Node *grouped = NULL;
    bool is_all_numbers = true;
    for (size_t i = call->items.count; i-- > 0;) {
        grouped = groups_digits(node_item(call, i)) ? node_item(call, i) : grouped;
        is_all_numbers &= node_item(call, i)->kind == NODE_NUMBER;
    }
    return !grouped || is_all_numbers || call->items.count == 2 ||
           fail_at(expander->job, grouped->place,
                   "a number has no comma in it; write 60_000, or put a space between two numbers");
}

static Term expand_reduction(Expander *expander, const Node *call, const Reduction *reduction) {
    ExprIds operands = {0};
    if (!check_commas(expander, call) || !expand_operands(expander, call, &operands))
        return NO_TERM;
    if (!call->loops.count && call->items.count == 1)
        return refuse_term(expander, call->place,
                           "%s of one value changes nothing; to reduce over an index, write "
                           "%s(x[t] for t)",
                           call->text, call->text);
    ExprId whole = operands.count ? expr_reduce(expander->job, expander->model, reduction->op,
                                                operands.items, operands.count)
                                  : number_expr(expander, reduction->of_nothing);
    if (isnan(reduction->of_nothing))
        whole =
            binary_expr(expander, OP_DIVIDE, whole, number_expr(expander, (double)operands.count));
    return (Term){precompute_rows(expander, whole), TYPE_NUMBER};
}

static Term refuse_unknown_function(Expander *expander, const Node *call) {
    if (strcmp(call->text, "between") == 0 || strcmp(call->text, "rows") == 0)
        return refuse_term(expander, call->place, "%s stands only in %s", call->text,
                           call->text[0] == 'b' ? "decide d in between(0, 1)"
                                                : "index i = rows(\"file.csv\")");
    Suggestion search = {.typed = call->text};
    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        suggestion_offer(&search, reductions[i].name);
    for (Op op = OP_ABS; op <= OP_INV_LOGIT; op++)
        suggestion_offer(&search, op_name(op));
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        suggestion_offer(&search, families[i]->name);
    for (size_t i = 0; function_at(i); i++)
        suggestion_offer(&search, function_at(i)->name);
    suggestion_offer(&search, "truncate");
    suggestion_offer(&search, "dirichlet");
    suggestion_offer(&search, "column");
    const Symbol *symbol = find_symbol(expander, call->text);
    return refuse_term(
        expander, call->place, "there is no function or distribution '%s'%s", call->text,
        symbol ? "; subscripts go in [ ], and multiplying needs *" : suggestion_hint(&search));
}

Term expand_call(Expander *expander, const Node *call) {
    static const char *const one_argument[] = {"x"};
    static const Function elementary = {.count = 1, .required = 1, .argument_names = one_argument};
    if (strcmp(call->text, "column") == 0)
        return expand_cell(expander, call);
    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        if (strcmp(call->text, reductions[i].name) == 0)
            return expand_reduction(expander, call, &reductions[i]);
    for (Op op = OP_ABS; op <= OP_INV_LOGIT; op++)
        if (strcmp(call->text, op_name(op)) == 0)
            return expand_function(expander, call, (Expr){.op = op}, &elementary);
    const Function *function = function_named(call->text);
    if (!function)
        return refuse_unknown_function(expander, call);
    return expand_function(expander, call, (Expr){.op = OP_CALL, .function = function}, function);
}
