#include "exact/diagram/rollback/unfold.h"

#include <math.h>

/* The first limit is on recursion, through expressions and through chances together. */
enum { DEEPEST = 3000, MOST_VALUES = 1024, STEPS_A_BRANCH = 8 };

/* A value, or else a chance quantity that it needs first, whose own law is settled. */
typedef struct Partial {
    double value;
    size_t needs;
} Partial;

static Partial settled(double value) {
    return (Partial){value, NO_INDEX};
}

static bool is_settled_as(Partial partial, double value) {
    return partial.needs == NO_INDEX && partial.value == value;
}

bool unfolder_open(Job *job, const Model *model, double most_steps, Unfolder *u) {
    size_t count = model->quantities.count;
    *u = (Unfolder){.job = job,
                    .model = model,
                    .values = NEW(job, double, count),
                    .needs = NEW(job, size_t, count),
                    .passes = NEW(job, size_t, count),
                    .supports = NEW(job, Values, count),
                    .steps_left = most_steps};
    return !job_failed(job);
}

bool unfolder_spend(Unfolder *u, double steps) {
    u->steps_left -= steps;
    if (u->steps_left < 0)
        return fail(u->job, WALD_TOO_LARGE, "the tree has too many branches");
    return ++u->spendings % 4096 || job_progress(u->job, "rolling back the tree", NAN);
}

bool unfolder_descend(Unfolder *u, size_t depth) {
    u->depth += depth;
    return unfolder_spend(u, u->depth < DEEPEST ? 0 : INFINITY);
}

void unfolder_assume(Unfolder *u, const Fact *facts) {
    for (u->pass++; facts; facts = facts->earlier, u->steps_left--) {
        u->values[facts->quantity] = facts->value;
        u->needs[facts->quantity] = NO_INDEX;
        u->passes[facts->quantity] = u->pass;
    }
}

static Partial settle(Unfolder *u, ExprId id, bool in_law);

static Partial settle_quantity(Unfolder *u, size_t index) {
    const Quantity *quantity = model_quantity(u->model, index);
    if (quantity->kind == QUANTITY_DECISION)
        return settled(u->values[index]);
    if (u->passes[index] != u->pass) {
        bool is_chance = quantity->kind == QUANTITY_CHANCE;
        Partial found = settle(u, quantity->definition, is_chance);
        u->values[index] = found.value;
        u->needs[index] = is_chance && found.needs == NO_INDEX ? index : found.needs;
        u->passes[index] = u->pass;
    }
    return (Partial){u->values[index], u->needs[index]};
}

/* In a product, `and` or `or`, one operand can settle the result. It does so only if the other
 * cannot be invalid; and in a law only as model_law, which reads the same values, would have it. */
static Partial settle_pair(Unfolder *u, const Expr *expr, bool in_law) {
    double decisive = expr->op == OP_OR;
    bool can_skip[] = {!in_law && model_expr(u->model, expr->arguments[0])->is_finite,
                       expr->op != OP_MULTIPLY ||
                           (!in_law && model_expr(u->model, expr->arguments[1])->is_finite)};
    Partial first = settle(u, expr->arguments[0], in_law);
    if (is_settled_as(first, decisive) ? can_skip[1] : first.needs != NO_INDEX && !can_skip[0])
        return first;
    Partial second = settle(u, expr->arguments[1], in_law);
    if (first.needs != NO_INDEX)
        return is_settled_as(second, decisive) ? second : first;
    return second.needs != NO_INDEX ? second
                                    : settled(op_apply(expr->op, first.value, second.value));
}

/* A law has no value, and is settled when its arguments are. */
static Partial settle_operation(Unfolder *u, ExprId id, bool in_law) {
    const Expr *expr = model_expr(u->model, id);
    if (expr->op == OP_IF) {
        Partial truth = settle(u, expr->arguments[0], in_law);
        return truth.needs != NO_INDEX || isnan(truth.value)
                   ? truth
                   : settle(u, expr->arguments[truth.value != 0 ? 1 : 2], in_law);
    }
    if (expr->op == OP_MULTIPLY || expr->op == OP_AND || expr->op == OP_OR)
        return settle_pair(u, expr, in_law);
    double arguments[MOST_ARGUMENTS] = {0};
    for (size_t i = 0; i < expr->count; i++) {
        Partial argument = settle(u, expr->arguments[i], in_law);
        if (argument.needs != NO_INDEX)
            return argument;
        arguments[i % MOST_ARGUMENTS] = argument.value;
    }
    return settled(expr->is_law           ? 0
                   : expr->op == OP_TABLE ? model_evaluate(u->model, id, (Outcome){u->values})
                                          : expr_apply(expr, arguments));
}

/* Past a limit the steps are used up, and the value is NaN. */
static Partial settle(Unfolder *u, ExprId id, bool in_law) {
    const Expr *expr = model_expr(u->model, id);
    if (expr->op == OP_NUMBER)
        return settled(expr->number);
    u->steps_left = u->depth < DEEPEST ? u->steps_left - 1 : -1;
    if (u->steps_left < 0)
        return settled(NAN);
    u->depth++;
    Partial found = expr->op == OP_QUANTITY ? settle_quantity(u, expr->quantity)
                                            : settle_operation(u, id, in_law);
    u->depth--;
    return found;
}

double unfolder_guard(Unfolder *u, ExprId guard) {
    Partial truth = settle(u, guard, false);
    return truth.needs == NO_INDEX ? truth.value : NAN;
}

static bool refuse_invalid(Unfolder *u) {
    return unfolder_spend(u, 0) && fail(u->job, WALD_UNSUPPORTED, "an outcome is not a number");
}

/* The branch's parts for each value of a chance quantity, whose law this pass has settled. */
static bool split(Job *job, Unfolder *u, Branch branch, size_t chance, Branches *parts) {
    const Quantity *quantity = model_quantity(u->model, chance);
    Values *support = &u->supports[chance];
    if (!support->count && !model_quantity_values(u->job, u->model, chance, MOST_VALUES, support))
        return false;
    if (!support->count)
        return fail(job, WALD_UNSUPPORTED, "'%s' has too many values", quantity->name);
    Outcome outcome = {u->values};
    Law law = model_law(u->model, quantity->definition, outcome);
    if (law.kind == LAW_INVALID || u->steps_left < 0)
        return refuse_invalid(u);
    for (size_t i = 0; i < support->count; i++) {
        Fact fact = {chance, support->items[i], branch.facts};
        double weight =
            branch.weight * law_probability(u->model, chance, &law, outcome, fact.value);
        if (weight > 0 && !PUSH(job, parts, (Branch){weight, COPY(job, Fact, &fact, 1)}))
            return false;
    }
    return !job_failed(job) && unfolder_spend(u, STEPS_A_BRANCH * (double)support->count);
}

bool unfold(Job *job, Unfolder *u, Branch branch, const Asked *asked, size_t count,
            Branches *parts) {
    double *answers = NEW(job, double, count);
    if (!answers || !unfolder_spend(u, (double)count))
        return false;
    unfolder_assume(u, branch.facts);
    size_t needs = NO_INDEX;
    for (size_t i = 0; needs == NO_INDEX && i < count; i++) {
        Partial found = asked[i].expression ? settle(u, asked[i].expression, false)
                                            : settle_quantity(u, asked[i].quantity);
        answers[i] = found.value;
        needs = found.needs;
        if (needs == NO_INDEX && !isfinite(found.value))
            return refuse_invalid(u);
    }
    if (needs == NO_INDEX)
        return PUSH(job, parts, (Branch){branch.weight, branch.facts, answers}) &&
               unfolder_spend(u, STEPS_A_BRANCH);
    Branches finer = {0};
    bool ok = split(job, u, branch, needs, &finer) && unfolder_descend(u, 2);
    for (size_t i = 0; ok && i < finer.count; i++)
        ok = unfold(job, u, finer.items[i], asked, count, parts);
    u->depth -= 2;
    return ok;
}
