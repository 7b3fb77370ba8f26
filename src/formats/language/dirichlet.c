/* Dirichlet shares, by breaking a stick: each share takes a beta-distributed part of what the
 * earlier ones left. Unlike gamma draws over their sum, this cannot become 0/0 when the counts are
 * tiny. */
#include <math.h>
#include <string.h>

#include "formats/language/expander.h"

typedef struct Share {
    Element *element;
    ExprId count;
    ExprId later_counts;
} Share;

bool is_dirichlet(const Node *node) {
    return node->kind == NODE_CALL && strcmp(node->text, "dirichlet") == 0;
}

static bool check_call(Expander *expander, const Element *element, const Node *call) {
    const Symbols *subscripts = &element->definition->indices;
    bool fits = call->items.count == 1 && !call->items.items[0].key && call->loops.count;
    for (size_t i = 0; fits && i < call->loops.count; i++) {
        const Symbol *index = find_symbol(expander, call->loops.items[i].value->text);
        fits = false;
        for (size_t k = 0; k < subscripts->count; k++)
            fits |= subscripts->items[k] == index;
    }
    return fits || fail_at(expander->job, call->place,
                           "write share[s] ~ dirichlet(count[s] for s), with the index after for "
                           "also on the left");
}

static bool expand_count(Expander *expander, const Node *target, const Node *count, Share *share) {
    share->element = element_named(expander, target);
    if (!share->element)
        return false;
    share->count = expand_numeric(expander, count);
    double value;
    if (model_constant(expander->model, share->count, &value) && !(value >= 0 && value < INFINITY))
        return fail_at(expander->job, count->place,
                       "the count of '%s' is %s, but must be 0 or more, and finite",
                       element_name(expander, share->element->symbol, share->element->subscripts),
                       show(expander, value));
    return share->count;
}

/* A hidden quantity, which keeps the chain along the stick from becoming one deep expression. */
static ExprId hide(Expander *expander, const Share *share, const char *role, ExprId definition) {
    const Element *element = share->element;
    if (!definition || model_constant(expander->model, definition, NULL))
        return definition;
    Quantity draft = {.place = element->definition->statement->place,
                      .kind = QUANTITY_CHANCE,
                      .definition = definition,
                      .is_hidden = true};
    draft.name = text_format(expander->job, "%s (%s)",
                             element_name(expander, element->symbol, element->subscripts), role);
    return draft.name
               ? term_of_quantity(expander, model_add(expander->job, expander->model, draft)).id
               : 0;
}

static ExprId part_of_what_is_left(Expander *expander, const Share *share) {
    ExprId zero = number_expr(expander, 0);
    Expr beta = {.op = OP_FAMILY, .family = families[FAMILY_BETA], .count = 2};
    beta.arguments = (ExprId[]){share->count, share->later_counts};
    ExprId part =
        if_expr(expander, binary_expr(expander, OP_EQUAL, share->later_counts, zero),
                number_expr(expander, 1), expr_make(expander->job, expander->model, beta));
    part = if_expr(expander, binary_expr(expander, OP_EQUAL, share->count, zero), zero, part);
    return hide(expander, share, "its part of the rest", part);
}

static bool break_stick(Expander *expander, Share *shares, size_t count, Place place) {
    ExprId zero = number_expr(expander, 0);
    ExprId one = number_expr(expander, 1);
    ExprId total = zero;
    for (size_t i = count; i-- > 0;) {
        shares[i].later_counts = total;
        total = hide(expander, &shares[i], "its count and later ones",
                     binary_expr(expander, OP_ADD, shares[i].count, total));
    }
    if (total && total == zero)
        return fail_at(
            expander->job, place, "the counts of '%s' and its fellows are all 0",
            element_name(expander, shares->element->symbol, shares->element->subscripts));
    ExprId left = if_expr(expander, binary_expr(expander, OP_LESS, zero, total), one,
                          number_expr(expander, NAN));
    for (size_t i = 0; i < count; i++) {
        ExprId part = part_of_what_is_left(expander, &shares[i]);
        shares[i].element->share = binary_expr(expander, OP_MULTIPLY, left, part);
        left = hide(expander, &shares[i], "the rest after it",
                    binary_expr(expander, OP_MULTIPLY, left,
                                binary_expr(expander, OP_SUBTRACT, one, part)));
    }
    return left;
}

ExprId expand_share(Expander *expander, Element *element, const Node *call) {
    Loop loop;
    if (element->share)
        return element->share;
    if (!check_call(expander, element, call) || !loop_after_for(expander, call, &loop))
        return 0;
    const Node *target = element->definition->statement->targets.items[0].value;
    Share *shares = NEW(expander->job, Share, loop.count);
    bool counted = shares;
    for (size_t i = 0; counted && i < loop.count; i++) {
        loop_enter(expander, &loop, i);
        counted = expand_count(expander, target, node_item(call, 0), &shares[i]);
    }
    loop_leave(expander, &loop, counted);
    return counted && loop.count && break_stick(expander, shares, loop.count, call->place)
               ? element->share
               : 0;
}
