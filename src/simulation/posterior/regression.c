/* Recognizing generalized linear models, with or without groups. Their likelihood has one peak, so
 * the islands need not each search for others. */
#include <string.h>

#include "simulation/posterior/target.h"

/* A longer formula is taken to be of any shape. */
enum { MOST_VISITS = 100000 };

/* As a function of the unknowns. A monotone one is a rising or falling function of a linear one. */
typedef enum Shape { SHAPE_CONSTANT, SHAPE_LINEAR, SHAPE_MONOTONE, SHAPE_ANY } Shape;

typedef struct Inspection {
    Target *target;
    bool is_series; /* The formula is the mean of a state in a band. */
    size_t visits;
} Inspection;

static Shape shape_of_operation(const Builder *b, const Expr *expr, Shape first, Shape others) {
    Shape worst = first > others ? first : others;
    bool one_is_constant = first == SHAPE_CONSTANT || others == SHAPE_CONSTANT;
    Shape bent = worst <= SHAPE_MONOTONE ? SHAPE_MONOTONE : SHAPE_ANY;
    if (worst == SHAPE_CONSTANT)
        return worst;
    switch (expr->op) {
    case OP_NEGATE: return worst;
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_GATHER: return worst == SHAPE_LINEAR || one_is_constant ? worst : SHAPE_ANY;
    case OP_MULTIPLY: return one_is_constant ? worst : SHAPE_ANY;
    case OP_DIVIDE: return others == SHAPE_CONSTANT ? worst : one_is_constant ? bent : SHAPE_ANY;
    case OP_IF: return first == SHAPE_CONSTANT && worst == SHAPE_LINEAR ? worst : SHAPE_ANY;
    case OP_EXP:
    case OP_SQRT:
    case OP_INV_LOGIT: return bent;
    case OP_PARAMETER: return expr->count == 1 ? bent : SHAPE_ANY;
    default: return is_probit(b, expr) ? bent : SHAPE_ANY;
    }
}

static const Unknown *unknown_named(const Target *target, ExprId id) {
    const Expr *expr = model_expr(target->builder.model, id);
    if (expr->op != OP_QUANTITY)
        return NULL;
    for (size_t i = 0; i < target->unknowns.count; i++)
        if (target->unknowns.items[i].quantity == expr->quantity)
            return &target->unknowns.items[i];
    return NULL;
}

static Shape shape_of(Inspection *inspection, ExprId id);

/* A positive unknown at the top, or a function of it such as 1 / sqrt(precision). */
static bool is_spread(Inspection *inspection, ExprId id) {
    const Target *target = inspection->target;
    const Expr *expr = model_expr(target->builder.model, id);
    const uint64_t *on = expr->op == OP_QUANTITY ? target->depends[expr->quantity] : NULL;
    size_t count = 0;
    for (size_t i = 0; on && i < target->unknowns.count; i++) {
        const Unknown *unknown = &target->unknowns.items[i];
        if (set_has(on, i) && (count++ || !unknown->is_positive || unknown->is_local))
            return false;
    }
    return count == 1 && shape_of(inspection, id) <= SHAPE_MONOTONE;
}

/* A group's standard score times the groups' sd, which is the same model written another way. */
static bool scales_local(Inspection *inspection, const Expr *expr) {
    const Target *target = inspection->target;
    for (size_t side = 0; expr->op == OP_MULTIPLY && target->locals.count && side < 2; side++) {
        ExprId other = expr->arguments[!side];
        const Expr *gather = model_expr(target->builder.model, other);
        const Unknown *score =
            unknown_named(target, gather->op == OP_GATHER ? gather->arguments[0] : other);
        if (score && score->is_local && is_spread(inspection, expr->arguments[side]))
            return true;
    }
    return false;
}

static bool is_at_top(Target *target, ExprId id) {
    Set on = set_of_expression(target, id);
    for (size_t i = 0; on && i < target->locals.count; i++)
        if (set_has(on, target->locals.items[i].unknown))
            return false;
    return on != NULL;
}

/* The first state has no parents, so it is at the top. */
static bool starts_series(const Target *target, ExprId id) {
    const Model *model = target->builder.model;
    const Unknown *first = unknown_named(target, id);
    const char *family = first ? model_quantity(model, first->quantity)->family : NULL;
    for (size_t i = 0; family && i < target->unknowns.count; i++) {
        const char *other = model_quantity(model, target->unknowns.items[i].quantity)->family;
        if (target->unknowns.items[i].is_local && other && strcmp(family, other) == 0)
            return true;
    }
    return false;
}

/* An autoregression: a coefficient at the top times something linear in the states. */
static bool carries_state(Inspection *inspection, const Expr *expr) {
    for (size_t side = 0; expr->op == OP_MULTIPLY && inspection->is_series && side < 2; side++)
        if (is_at_top(inspection->target, expr->arguments[side]) &&
            (!is_at_top(inspection->target, expr->arguments[!side]) ||
             starts_series(inspection->target, expr->arguments[!side])))
            return shape_of(inspection, expr->arguments[side]) <= SHAPE_MONOTONE &&
                   shape_of(inspection, expr->arguments[!side]) <= SHAPE_LINEAR;
    return false;
}

static Shape shape_of(Inspection *inspection, ExprId id) {
    const Builder *b = &inspection->target->builder;
    const Expr *expr = model_expr(b->model, id);
    if (++inspection->visits > MOST_VISITS)
        return SHAPE_ANY;
    if (expr->op == OP_QUANTITY) {
        const Quantity *quantity = model_quantity(b->model, expr->quantity);
        return !inspection->target->depends[expr->quantity] ? SHAPE_CONSTANT
               : quantity->kind == QUANTITY_FORMULA ? shape_of(inspection, quantity->definition)
                                                    : SHAPE_LINEAR;
    }
    if (scales_local(inspection, expr) || carries_state(inspection, expr))
        return SHAPE_LINEAR;
    Shape first = SHAPE_CONSTANT, others = SHAPE_CONSTANT;
    for (size_t i = 0; i < expr->count; i++) {
        Shape shape = shape_of(inspection, expr->arguments[i]), *worst = i ? &others : &first;
        *worst = shape > *worst ? shape : *worst;
    }
    return shape_of_operation(b, expr, first, others);
}

/* The mean of a normal must be linear, since a curve can fit in several ways. */
static bool is_linear_law(Target *target, ExprId id, bool allows_t) {
    const Expr *law = model_expr(target->builder.model, id);
    FamilyId family = law->op == OP_FAMILY ? law->family->id : FAMILY_COUNT;
    bool is_normal = family == FAMILY_NORMAL || family == FAMILY_LOGNORMAL;
    bool is_t = allows_t && family == FAMILY_STUDENT_T;
    if (!is_normal && !is_t && family != FAMILY_BERNOULLI && family != FAMILY_BINOMIAL &&
        family != FAMILY_GEOMETRIC && family != FAMILY_POISSON && family != FAMILY_EXPONENTIAL &&
        family != FAMILY_WEIBULL && family != FAMILY_GAMMA)
        return false;
    for (size_t i = 0; i < law->count; i++) {
        Shape allowed = (is_normal && i == 0) || (is_t && i == 1) ? SHAPE_LINEAR : SHAPE_MONOTONE;
        if (shape_of(&(Inspection){target}, law->arguments[i]) > allowed)
            return false;
    }
    return true;
}

/* The heavy tails of a t leave room for a second peak, where the prior and the data conflict.
 * With groups, the search for peaks allows for that in a spread. */
static bool is_coefficient(Target *target, const Unknown *unknown, bool allows_t) {
    const Builder *b = &target->builder;
    const Expr *law = model_expr(b->model, model_quantity(b->model, unknown->quantity)->definition);
    if ((law->op != OP_FAMILY && law->op != OP_TRUNCATE) || law->is_discrete)
        return false;
    const Expr *family = family_of(b, law);
    FamilyId id = family->family->id;
    bool is_t = id == FAMILY_STUDENT_T;
    if (is_t && !(allows_t && unknown->is_local))
        return target->locals.count && unknown->is_positive && !unknown->is_local;
    return (id != FAMILY_NORMAL && id != FAMILY_LOGNORMAL && !is_t) ||
           shape_of(&(Inspection){target, target->band > 0}, family->arguments[is_t]) <=
               SHAPE_LINEAR;
}

bool target_is_regression(Target *target, bool allows_t) {
    const Model *model = target->builder.model;
    bool is_one = true;
    for (size_t i = 0; is_one && i < target->unknowns.count; i++)
        is_one = is_coefficient(target, &target->unknowns.items[i], allows_t);
    for (size_t i = 0; is_one && i < model->observations.count; i++) {
        const Observation *seen = &model->observations.items[i];
        is_one = seen->kind == OBSERVED_VALUE && !target->depends[seen->quantity] &&
                 is_linear_law(target, model_quantity(model, seen->quantity)->definition, allows_t);
    }
    for (size_t i = 0; is_one && i < model->plates.count; i++)
        is_one = is_linear_law(target, model->plates.items[i].law, allows_t);
    return is_one;
}
