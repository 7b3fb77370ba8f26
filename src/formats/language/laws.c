/* Distributions: families in their several forms, truncation, and choices. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "formats/language/expander.h"

/* What 1 - (0.1 + 0.2 + 0.7) can leave by rounding alone. Such a rest must be exactly 0, or an
 * impossible state would become a possible one. */
#define ROUNDING_REST 4.5e-16

bool is_law_node(const Node *node) {
    return node->kind == NODE_BRACES || node->kind == NODE_WEIGHTS ||
           (node->kind == NODE_CALL && (family_named(node->text) || is_dirichlet(node) ||
                                        strcmp(node->text, "truncate") == 0));
}

static const char *owner(Expander *expander) {
    const Elements *needs = &expander->needs;
    const Element *element = needs->count ? needs->items[needs->count - 1] : NULL;
    const char *name =
        element ? text_format(expander->job, "'%s'",
                              element_name(expander, element->symbol, element->subscripts))
                : NULL;
    return name ? name : "this";
}

static bool has_constant_arguments(const Model *model, const Expr *law) {
    for (size_t i = 0; i < law->count; i++) {
        const Expr *argument = model_expr(model, law->arguments[i]);
        if (argument->is_law ? !has_constant_arguments(model, argument) : argument->op != OP_NUMBER)
            return false;
    }
    return true;
}

/* A law that is invalid whatever happens is refused here, where the place is exact. */
static Term checked_law(Expander *expander, Expr shape, Place place) {
    const Model *model = expander->model;
    ExprId id = expr_make(expander->job, expander->model, shape);
    for (size_t i = 0; id && i < shape.count; i++)
        if (!check_fault(expander, shape.arguments[i], NULL))
            return NO_TERM;
    if (!id || !has_constant_arguments(model, model_expr(model, id)))
        return (Term){id, model_expr(model, id)->type};
    Law law = model_law(model, id, (Outcome){0});
    if (law.kind == LAW_INVALID)
        return refuse_term(expander, place, "%s has no valid distribution: %s", owner(expander),
                           law_fault(expander->job, model, &law, (Outcome){0}));
    return (Term){id, model_expr(model, id)->type};
}

/* The level that a name such as p10 or p2.5 stands for, or NaN. */
static double quantile_level(const Node *key) {
    double level = NAN;
    const char *end = key ? key->text + strlen(key->text) : NULL;
    bool is_level =
        key && key->text[0] == 'p' && number_scan(key->text + 1, end, -2, &level) == end;
    return is_level ? level : NAN;
}

static bool form_has(const FamilyForm *form, const Node *key) {
    for (size_t i = 0; !form->is_quantiles && i < form->count; i++)
        if (strcmp(form->names[i], key->text) == 0)
            return true;
    return form->is_quantiles && !isnan(quantile_level(key));
}

/* Only a family's first form can be written by position. */
static bool form_fits(const Family *family, const FamilyForm *form, const Node *call) {
    for (size_t i = 0; i < call->items.count; i++) {
        const Node *key = call->items.items[i].key;
        if (key ? !form_has(form, key) : family->needs_names || form != family->forms)
            return false;
    }
    return call->items.count == (form->is_quantiles ? 2 : form->count) && !call->loops.count;
}

static Term refuse_forms(Expander *expander, const Node *call, const Family *family) {
    Job *job = expander->job;
    Text forms = {0};
    for (size_t i = 0; i < family->form_count; i++) {
        const FamilyForm *form = &family->forms[i];
        bool by_name = i > 0 || family->needs_names;
        text_print(job, &forms, "%s%s(%s", list_separator(i, family->form_count, " or "),
                   family->name, form->is_quantiles ? "p10 = ..., p90 = ..." : "");
        for (size_t k = 0; !form->is_quantiles && k < form->count; k++)
            text_print(job, &forms, "%s%s%s", k ? ", " : "", form->names[k],
                       by_name ? " = ..." : "");
        text_print(job, &forms, ")");
    }
    bool lacks_name = family->needs_names && call->items.count && !call->items.items[0].key;
    return refuse_term(expander, call->place, "%s; write %s",
                       lacks_name
                           ? "tools disagree about what these numbers mean, so they need names"
                           : "these are not the parameters of this distribution",
                       text_string(&forms));
}

static bool expand_given(Expander *expander, const Node *call, const FamilyForm *form,
                         ExprId *given) {
    const Node *nodes[MOST_PARAMETERS] = {0};
    if (!form->is_quantiles && !match_arguments(expander, call, form->names, form->count, nodes))
        return false;
    for (size_t i = 0; i < form->count; i++) {
        const Item *quantile = &call->items.items[i / 2];
        given[i] = !form->is_quantiles ? expand_numeric(expander, nodes[i])
                   : i % 2             ? expand_numeric(expander, quantile->value)
                                       : number_expr(expander, quantile_level(quantile->key));
        if (!given[i] || !check_fault(expander, given[i], NULL))
            return false;
    }
    return true;
}

/* One of the family's own parameters. It is converted only if the form does not give it as it is.
 */
static ExprId own_parameter(Expander *expander, const Family *family, const FamilyForm *form,
                            const ExprId *given, size_t which) {
    for (size_t i = 0; !form->is_quantiles && i < form->count; i++)
        if (strcmp(form->names[i], family->forms[0].names[which]) == 0)
            return given[i];
    Expr shape = {.op = OP_PARAMETER, .form = form, .which = (uint16_t)which};
    shape.count = (uint32_t)form->count;
    shape.arguments = given;
    return precompute_rows(expander, expr_make(expander->job, expander->model, shape));
}

static Term expand_family(Expander *expander, const Node *call, const Family *family) {
    const FamilyForm *form = family->forms;
    while (form < family->forms + family->form_count && !form_fits(family, form, call))
        form++;
    if (form == family->forms + family->form_count)
        return refuse_forms(expander, call, family);
    ExprId given[MOST_PARAMETERS] = {0};
    ExprId parameters[MOST_PARAMETERS];
    if (!expand_given(expander, call, form, given))
        return NO_TERM;
    Expr law = {.op = OP_FAMILY, .family = family, .arguments = parameters};
    for (; law.count < family->forms[0].count; law.count++) {
        double value;
        parameters[law.count] = own_parameter(expander, family, form, given, law.count);
        if (form->convert && model_constant(expander->model, parameters[law.count], &value) &&
            isnan(value))
            return refuse_term(expander, call->place,
                               "%s has no valid distribution: no %s has these %s", owner(expander),
                               family->name, form->is_quantiles ? "quantiles" : "parameters");
    }
    return checked_law(expander, law, call->place);
}

static ExprId truncate_law(Expander *expander, ExprId id, ExprId low, ExprId high, Place place) {
    Expr law = *model_expr(expander->model, id);
    if (!id)
        return 0;
    if (law.op == OP_IF && law.is_law) {
        ExprId then = truncate_law(expander, law.arguments[1], low, high, place);
        return if_expr(expander, law.arguments[0], then,
                       truncate_law(expander, law.arguments[2], low, high, place));
    }
    if (law.op == OP_TRUNCATE)
        return truncate_law(expander, law.arguments[0],
                            binary_expr(expander, OP_MAX, low, law.arguments[1]),
                            binary_expr(expander, OP_MIN, high, law.arguments[2]), place);
    if (law.op != OP_FAMILY)
        return refuse_term(expander, place,
                           "truncate takes a named distribution, as in truncate(normal(0, 1), 0, "
                           "inf); to cap a value, use min and max")
            .id;
    Expr shape = {.op = OP_TRUNCATE, .count = 3, .arguments = (ExprId[]){id, low, high}};
    return checked_law(expander, shape, place).id;
}

static Term expand_truncation(Expander *expander, const Node *call) {
    static const char *const names[] = {"distribution", "min", "max"};
    const Node *given[COUNT_OF(names)] = {0};
    if (!match_arguments(expander, call, names, COUNT_OF(names), given) ||
        !require_argument(expander, call, names[0], given[0]))
        return NO_TERM;
    ExprId law = expand_law(expander, given[0]).id;
    ExprId bounds[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        if (law)
            bounds[i] = given[i + 1] ? expand_numeric(expander, given[i + 1])
                                     : number_expr(expander, i ? INFINITY : -INFINITY);
        if (!bounds[i])
            return NO_TERM;
    }
    return (Term){truncate_law(expander, law, bounds[0], bounds[1], call->place), TYPE_NUMBER};
}

static bool expand_choice_key(Expander *expander, const Node *node, size_t at, ExprId *entries,
                              Map *seen) {
    const Node *key = node->items.items[at].key;
    ExprId *id = &entries[2 * at];
    *id = number_expr(expander, key_value(expander, key));
    if (job_failed(expander->job))
        return false;
    if ((key->kind == NODE_LABEL) != (node->items.items[0].key->kind == NODE_LABEL))
        return fail_at(expander->job, key->place,
                       "these keys mix labels and numbers; put the numbers in quotes to make them "
                       "labels");
    if (map_get(seen, id, sizeof *id) != NO_INDEX)
        return fail_at(expander->job, key->place, "%s is listed twice",
                       show(expander, key_value(expander, key)));
    return map_put(expander->job, seen, id, sizeof *id, at);
}

/* Fills in value, probability, value... and gives the sum of the probabilities but `rest`, which is
 * left as 0. Weights are summed by size, so that a negative one stays negative when divided. */
static ExprId expand_entries(Expander *expander, const Node *node, ExprId *entries) {
    ExprId *terms = NEW(expander->job, ExprId, node->items.count);
    Map seen = {0};
    bool has_rest = false;
    for (size_t i = 0; terms && i < node->items.count; i++) {
        const Node *value = node_item(node, i);
        bool is_rest = node->kind == NODE_BRACES && node_is_plain_name(value) &&
                       strcmp(value->text, "rest") == 0;
        if (is_rest && has_rest)
            return refuse_term(expander, value->place, "only one entry can be the rest").id;
        has_rest |= is_rest;
        if (!expand_choice_key(expander, node, i, entries, &seen))
            return 0;
        terms[i] = is_rest ? number_expr(expander, 0) : expand_numeric(expander, value);
        entries[2 * i + 1] = is_rest ? 0 : terms[i];
        if (node->kind == NODE_WEIGHTS)
            terms[i] = expr_unary(expander->job, expander->model, OP_ABS, terms[i]);
        if (!terms[i])
            return 0;
    }
    return terms ? expr_reduce(expander->job, expander->model, OP_ADD, terms, node->items.count)
                 : 0;
}

static ExprId rest_after(Expander *expander, ExprId others, size_t count) {
    ExprId zero = number_expr(expander, 0);
    ExprId rest = binary_expr(expander, OP_SUBTRACT, number_expr(expander, 1), others);
    if (count == 1)
        return binary_expr(expander, OP_MAX, rest, zero);
    ExprId is_rounding = binary_expr(expander, OP_LESS, rest, number_expr(expander, ROUNDING_REST));
    return if_expr(expander, is_rounding, zero, rest);
}

static Term expand_choice(Expander *expander, const Node *node) {
    size_t count = node->items.count;
    if (!count)
        return refuse_term(expander, node->place, "this lists no outcomes");
    ExprId *entries = NEW(expander->job, ExprId, 2 * count);
    ExprId total = entries ? expand_entries(expander, node, entries) : 0;
    if (!total)
        return NO_TERM;
    if (node->kind == NODE_WEIGHTS && model_constant_is(expander->model, total, 0))
        return refuse_term(expander, node->place, "the weights of %s are all 0", owner(expander));
    for (size_t i = 1; i < 2 * count; i += 2) {
        if (node->kind == NODE_WEIGHTS)
            entries[i] = binary_expr(expander, OP_DIVIDE, entries[i], total);
        else if (!entries[i])
            entries[i] = rest_after(expander, total, count - 1);
    }
    Expr law = {.op = OP_CHOICE, .count = (uint32_t)(2 * count), .arguments = entries};
    return checked_law(expander, law, node->place);
}

Term expand_distribution_node(Expander *expander, const Node *node) {
    if (node->kind != NODE_CALL)
        return expand_choice(expander, node);
    if (is_dirichlet(node))
        return refuse_term(expander, node->place,
                           "dirichlet stands directly after ~, as in share[s] ~ dirichlet(count[s] "
                           "for s); put any if or case in its count");
    const Family *family = family_named(node->text);
    return family ? expand_family(expander, node, family) : expand_truncation(expander, node);
}
