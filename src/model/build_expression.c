/* Making expressions: folding constants, merging laws, and sharing what is equal. */
#include <math.h>
#include <string.h>

#include "model/build.h"

enum { FEWEST_SLOTS = 32 };

static bool gives_condition(Op op) {
    return op == OP_NOT || (op >= OP_EQUAL && op <= OP_OR);
}

/* Whether a branch says nothing of the type: it is NaN, or marks what was not seen or not made. */
static bool is_untyped(const Expr *branch) {
    return branch->op == OP_NUMBER && (isnan(branch->number) || branch->number == LABEL_NONE ||
                                       branch->number == LABEL_UNSEEN);
}

static ValueType type_of_branches(const Expr *then, const Expr *otherwise) {
    if (is_untyped(then) != is_untyped(otherwise)) {
        const Expr *typed = is_untyped(then) ? otherwise : then;
        return typed->type == TYPE_LABEL ? TYPE_LABEL : TYPE_NUMBER;
    }
    return then->type == otherwise->type ? then->type : TYPE_NUMBER;
}

static bool stays_finite(const Model *model, const Expr *expr) {
    double divisor;
    switch (expr->op) {
    case OP_DIVIDE: return model_constant(model, expr->arguments[1], &divisor) && divisor != 0;
    case OP_SQRT:
    case OP_EXP:
    case OP_LOG:
    case OP_LOG1P:
    case OP_EXPM1:
    case OP_LOGIT:
    case OP_POWER:
    case OP_CALL:
    case OP_PARAMETER: return false;
    default: return true;
    }
}

static void describe_reference(const Model *model, Expr *expr) {
    const Quantity *named = model_quantity(model, expr->quantity);
    expr->type = named->type;
    expr->is_discrete = named->is_discrete;
    expr->is_finite =
        named->kind != QUANTITY_FORMULA || model_expr(model, named->definition)->is_finite;
}

/* What is particular to the operation, once the arguments have had their say. */
static void describe_operation(const Model *model, Expr *expr) {
    const ExprId *arguments = expr->arguments;
    if (expr->op == OP_NUMBER) {
        expr->type = is_label(expr->number) ? TYPE_LABEL : TYPE_NUMBER;
        expr->is_finite = isfinite(expr->number);
    } else if (expr->op == OP_QUANTITY) {
        describe_reference(model, expr);
    } else if (gives_condition(expr->op)) {
        expr->type = TYPE_CONDITION;
        expr->is_discrete = true;
    } else if (expr->op == OP_FLOOR || expr->op == OP_CEIL || expr->op == OP_ROUND) {
        expr->is_discrete = true;
    } else if (expr->op == OP_IF) {
        const Expr *then = model_expr(model, arguments[1]);
        const Expr *otherwise = model_expr(model, arguments[2]);
        expr->type = type_of_branches(then, otherwise);
        expr->is_law = then->is_law || otherwise->is_law;
    } else if (expr->op == OP_COLUMN) {
        expr->type = is_label(expr->cells[0]) ? TYPE_LABEL : TYPE_NUMBER;
        expr->uses_row = true;
    } else if (expr->op == OP_GATHER) {
        expr->type = model_expr(model, arguments[0])->type;
        expr->uses_row = true;
    } else if (expr->op == OP_FAMILY) {
        expr->is_discrete = expr->family->is_discrete;
        expr->is_law = true;
    } else if (expr->op == OP_TRUNCATE || expr->op == OP_CHOICE) {
        expr->type = model_expr(model, arguments[0])->type;
        expr->is_discrete = model_expr(model, arguments[0])->is_discrete;
        expr->is_law = true;
    } else if (expr->op == OP_TABLE) {
        expr->is_law = !expr->table->is_utility;
    }
}

static bool describe(Job *job, const Model *model, Expr *expr) {
    size_t depth = 0;
    size_t size = 1;
    expr->type = TYPE_NUMBER;
    expr->is_law = expr->uses_row = false;
    expr->is_discrete = true;
    expr->is_finite = stays_finite(model, expr);
    for (size_t i = 0; i < expr->count; i++) {
        const Expr *argument = model_expr(model, expr->arguments[i]);
        depth = MAX(argument->depth, depth);
        size += argument->size;
        expr->is_discrete &= argument->is_discrete;
        expr->is_finite &= argument->is_finite;
        expr->uses_row |= argument->uses_row;
    }
    if (depth >= DEEPEST_EXPRESSION || size > LARGEST_EXPRESSION)
        return fail(job, WALD_TOO_LARGE,
                    "this expression is too large (the limit is %d operations deep); give names "
                    "to some of its parts",
                    DEEPEST_EXPRESSION);
    expr->depth = (uint16_t)(depth + 1);
    expr->size = (uint32_t)size;
    describe_operation(model, expr);
    return true;
}

static bool has_operand(Op op) {
    return op <= OP_QUANTITY || (op >= OP_CALL && op != OP_TRUNCATE && op != OP_CHOICE);
}

/* The bits of whichever member of the union the operation has. */
static uint64_t operand_of(const Expr *expr) {
    uint64_t bits = 0;
    if (has_operand(expr->op))
        memcpy(&bits, &expr->number, sizeof bits);
    return bits;
}

static uint32_t hash_of(const Expr *expr) {
    uint64_t parts[] = {operand_of(expr), expr->op + ((uint64_t)expr->which << 8)};
    if (expr->count)
        parts[1] ^= hash_bytes(expr->arguments, expr->count * sizeof(ExprId));
    return (uint32_t)hash_bytes(parts, sizeof parts);
}

static bool is_same(const Expr *a, const Expr *b) {
    bool same = a->op == b->op && a->which == b->which && a->count == b->count &&
                operand_of(a) == operand_of(b);
    for (size_t i = 0; same && i < a->count; i++)
        same = a->arguments[i] == b->arguments[i];
    return same;
}

/* The slot of the expression that equals `shape`, which may be NULL, or else an empty one. */
static ExprSlot *find_slot(const Model *model, const Expr *shape, uint32_t hash) {
    const ExprSlots *slots = &model->shared_expressions;
    for (size_t at = hash;; at++) {
        ExprSlot *slot = &slots->items[at & (slots->count - 1)];
        if (!slot->id ||
            (slot->hash == hash && shape && is_same(model_expr(model, slot->id), shape)))
            return slot;
    }
}

static bool add_slots(Job *job, Model *model) {
    ExprSlots old = model->shared_expressions;
    size_t count = old.count ? 2 * old.count : FEWEST_SLOTS;
    ExprSlot *slots = NEW(job, ExprSlot, count);
    if (!slots)
        return false;
    model->shared_expressions = (ExprSlots){slots, count, count};
    for (size_t i = 0; i < old.count; i++)
        if (old.items[i].id)
            *find_slot(model, NULL, old.items[i].hash) = old.items[i];
    job_discard(job, old.items, old.capacity * sizeof(ExprSlot));
    return true;
}

/* The expression that equals `shape`, which is added if it is new. */
static ExprId share(Job *job, Model *model, Expr shape) {
    size_t count = model->expressions.count;
    if (3 * count >= 2 * model->shared_expressions.count && !add_slots(job, model))
        return 0;
    shape.which = shape.op == OP_PARAMETER ? shape.which : 0;
    uint32_t hash = hash_of(&shape);
    ExprSlot *slot = find_slot(model, &shape, hash);
    if (slot->id)
        return slot->id;
    shape.arguments = COPY(job, ExprId, shape.arguments, shape.count);
    if (!shape.arguments || !describe(job, model, &shape) || !PUSH(job, &model->expressions, shape))
        return 0;
    *slot = (ExprSlot){(ExprId)count, hash};
    return slot->id;
}

ExprId expr_number(Job *job, Model *model, double value) {
    /* Adding zero turns -0 into 0, so that equal numbers are one expression. */
    return share(job, model, (Expr){.op = OP_NUMBER, .number = isnan(value) ? NAN : value + 0.0});
}

ExprId expr_quantity(Job *job, Model *model, size_t quantity) {
    if (model_is_constant(model, quantity))
        return model_quantity(model, quantity)->definition;
    return share(job, model, (Expr){.op = OP_QUANTITY, .quantity = quantity});
}

/* `kept`, where `other` is the constant that changes nothing; `other`, where it settles the result
 * and `kept` can hide no fault; otherwise 0. */
static ExprId simplify_with(const Model *model, Op op, ExprId kept, ExprId other) {
    if (op == OP_ADD)
        return model_constant_is(model, other, 0) ? kept : 0;
    if (op != OP_MULTIPLY && op != OP_AND && op != OP_OR)
        return 0;
    if (model_constant_is(model, other, op != OP_OR))
        return kept;
    return model_constant_is(model, other, op == OP_OR) && model_expr(model, kept)->is_finite
               ? other
               : 0;
}

static ExprId simplify_binary(const Model *model, Op op, ExprId a, ExprId b) {
    if ((op == OP_AND && model_constant_is(model, a, 0)) ||
        (op == OP_OR && model_constant_is(model, a, 1)))
        return a;
    if (op == OP_SUBTRACT || op == OP_DIVIDE || op == OP_POWER)
        return model_constant_is(model, b, op != OP_SUBTRACT) ? a : 0;
    ExprId simpler = simplify_with(model, op, a, b);
    return simpler ? simpler : simplify_with(model, op, b, a);
}

static bool fold(const Model *model, const Expr *shape, double *result) {
    double values[MOST_ARGUMENTS] = {0};
    if (shape->op < OP_NEGATE || shape->op > OP_PARAMETER)
        return false;
    for (size_t i = 0; i < shape->count; i++)
        if (!model_constant(model, shape->arguments[i], &values[i]))
            return false;
    *result = expr_apply(shape, values);
    return true;
}

ExprId expr_make(Job *job, Model *model, Expr shape) {
    for (size_t i = 0; i < shape.count; i++)
        if (!shape.arguments[i])
            return 0;
    const ExprId *arguments = shape.arguments;
    double folded;
    if (shape.op == OP_NUMBER)
        return expr_number(job, model, shape.number);
    if (shape.op == OP_IF && shape.count == 3)
        return expr_if(job, model, arguments[0], arguments[1], arguments[2]);
    if (fold(model, &shape, &folded))
        return expr_number(job, model, folded);
    bool is_binary = shape.op >= OP_ADD && shape.op <= OP_OR && shape.count == 2;
    ExprId simpler = is_binary ? simplify_binary(model, shape.op, arguments[0], arguments[1]) : 0;
    return simpler ? simpler : share(job, model, shape);
}

ExprId expr_unary(Job *job, Model *model, Op op, ExprId a) {
    return expr_make(job, model, (Expr){.op = op, .count = 1, .arguments = &a});
}

ExprId expr_binary(Job *job, Model *model, Op op, ExprId a, ExprId b) {
    return expr_make(job, model, (Expr){.op = op, .count = 2, .arguments = (ExprId[]){a, b}});
}

ExprId expr_reduce(Job *job, Model *model, Op op, ExprId *terms, size_t count) {
    while (count > 1) {
        for (size_t i = 0; i < count; i += 2)
            terms[i / 2] =
                i + 1 < count ? expr_binary(job, model, op, terms[i], terms[i + 1]) : terms[i];
        count = (count + 1) / 2;
    }
    return terms[0];
}

ExprId expr_table(Job *job, Model *model, const Table *table, const size_t *parents, size_t count) {
    ExprId *arguments = NEW(job, ExprId, count);
    if (!arguments)
        return 0;
    for (size_t i = 0; i < count; i++) /* Not folded: a fixed parent still picks its row. */
        arguments[i] = share(job, model, (Expr){.op = OP_QUANTITY, .quantity = parents[i]});
    Expr shape = {.op = OP_TABLE, .table = table, .count = (uint32_t)count, .arguments = arguments};
    return expr_make(job, model, shape);
}

/* Whether a branch can join a choice: it is one, or a certainty of one constant or another. */
static bool is_like_choice(const Model *model, ExprId id) {
    const Expr *expr = model_expr(model, id);
    if (expr->op == OP_IF)
        return is_like_choice(model, expr->arguments[1]) &&
               is_like_choice(model, expr->arguments[2]);
    return expr->op == OP_CHOICE || (expr->op == OP_NUMBER && !isnan(expr->number));
}

static ExprId as_choice(Job *job, Model *model, ExprId id) {
    Expr expr = *model_expr(model, id);
    if (expr.op == OP_CHOICE)
        return id;
    if (expr.op == OP_IF)
        return expr_if(job, model, expr.arguments[0], as_choice(job, model, expr.arguments[1]),
                       as_choice(job, model, expr.arguments[2]));
    ExprId certainty[] = {id, expr_number(job, model, 1)};
    return expr_make(job, model, (Expr){.op = OP_CHOICE, .count = 2, .arguments = certainty});
}

/* The probability that a choice gives a value, or 0. `likely` is where to look first. */
static ExprId probability_in(const Expr *choice, ExprId value, size_t likely) {
    if (likely < choice->count && choice->arguments[likely] == value)
        return choice->arguments[likely + 1];
    for (size_t i = 0; i < choice->count; i += 2)
        if (choice->arguments[i] == value)
            return choice->arguments[i + 1];
    return 0;
}

static ExprId merge_choices(Job *job, Model *model, ExprId condition, ExprId then,
                            ExprId otherwise) {
    ExprId zero = expr_number(job, model, 0);
    if (!then || !otherwise || !zero)
        return 0;
    Expr first = *model_expr(model, then);
    Expr second = *model_expr(model, otherwise);
    ExprId *merged = NEW(job, ExprId, (size_t)first.count + second.count);
    if (!merged)
        return 0;
    uint32_t count = 0;
    for (size_t i = 0; i < first.count; i += 2) {
        ExprId other = probability_in(&second, first.arguments[i], i);
        merged[count++] = first.arguments[i];
        merged[count++] =
            expr_if(job, model, condition, first.arguments[i + 1], other ? other : zero);
    }
    for (size_t i = 0; i < second.count; i += 2) {
        if (probability_in(&first, second.arguments[i], i))
            continue;
        merged[count++] = second.arguments[i];
        merged[count++] = expr_if(job, model, condition, zero, second.arguments[i + 1]);
    }
    return expr_make(job, model, (Expr){.op = OP_CHOICE, .count = count, .arguments = merged});
}

static bool of_one_family(const Model *model, const Expr *a, const Expr *b) {
    if (a->op == OP_TRUNCATE && b->op == OP_TRUNCATE)
        return of_one_family(model, model_expr(model, a->arguments[0]),
                             model_expr(model, b->arguments[0]));
    return a->op == OP_FAMILY && b->op == OP_FAMILY && a->family == b->family;
}

static ExprId merge_arguments(Job *job, Model *model, ExprId condition, Expr then, Expr otherwise) {
    ExprId merged[MOST_PARAMETERS];
    for (size_t i = 0; i < then.count; i++)
        merged[i] = expr_if(job, model, condition, then.arguments[i], otherwise.arguments[i]);
    then.arguments = merged;
    return expr_make(job, model, then);
}

ExprId expr_if(Job *job, Model *model, ExprId condition, ExprId then, ExprId otherwise) {
    double truth;
    if (!condition || !then || !otherwise)
        return 0;
    if (model_constant(model, condition, &truth))
        return isnan(truth) ? condition : truth != 0 ? then : otherwise;
    if (then == otherwise && model_expr(model, condition)->is_finite)
        return then;
    Expr first = *model_expr(model, then);
    Expr second = *model_expr(model, otherwise);
    if (of_one_family(model, &first, &second))
        return merge_arguments(job, model, condition, first, second);
    if ((first.op == OP_CHOICE || second.op == OP_CHOICE) && is_like_choice(model, then) &&
        is_like_choice(model, otherwise))
        return merge_choices(job, model, condition, as_choice(job, model, then),
                             as_choice(job, model, otherwise));
    ExprId arguments[] = {condition, then, otherwise};
    return share(job, model, (Expr){.op = OP_IF, .count = 3, .arguments = arguments});
}
