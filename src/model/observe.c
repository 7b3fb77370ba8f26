/* Turning an observed condition into the simplest observations that say the same. */
#include <math.h>

#include "model/atoms.h"
#include "model/build.h"
#include "model/support.h"

static bool refuse_as_impossible(Job *job, const Model *model, size_t quantity, double value,
                                 const char *why, Place place) {
    job_record(job, WALD_IMPOSSIBLE, "the evidence is impossible: '%s' cannot be %s%s",
               model_quantity(model, quantity)->name, model_show(job, model, value), why);
    job_locate(job, place);
    return false;
}

bool model_observe_value(Job *job, Model *model, size_t quantity, double value, Place place) {
    Quantity *observed = &model->quantities.items[quantity];
    double constant;
    if (model_constant(model, observed->definition, &constant)) {
        model->has_absorbed_evidence = true;
        return constant == value ||
               refuse_as_impossible(job, model, quantity, value, ", as it is set otherwise", place);
    }
    if (observed->state_count && model_state(model, quantity, value) == NO_INDEX)
        return refuse_as_impossible(job, model, quantity, value, "", place);
    const char *misfit = law_misfit(job, model, observed->definition, 0, value);
    if (misfit) {
        job_record(job, WALD_IMPOSSIBLE,
                   "the evidence is impossible: '%s' is observed to be %s, %s", observed->name,
                   model_show(job, model, value), misfit);
        job_locate(job, place);
        return false;
    }
    if (observed->kind == QUANTITY_FORMULA && !observed->state_count)
        return model_observe(
            job, model,
            expr_binary(job, model, OP_EQUAL, observed->definition, expr_number(job, model, value)),
            place);
    if (observed->observed_at < model->observations.count) {
        const Observation *earlier = &model->observations.items[observed->observed_at];
        if (earlier->kind == OBSERVED_VALUE && earlier->quantity == quantity)
            return earlier->value == value ||
                   refuse_as_impossible(job, model, quantity, value,
                                        ", as it is also observed to be something else", place);
    }
    observed->observed_at = model->observations.count;
    Observation observation = {OBSERVED_VALUE, place, .quantity = quantity, .value = value};
    return PUSH(job, &model->observations, observation) &&
           observation_heed_atoms(job, model, observed->definition, value, place);
}

/* Follows formulas that only give another name to a quantity or a condition. */
static ExprId unalias(const Model *model, ExprId id) {
    while (model_expr(model, id)->op == OP_QUANTITY) {
        const Quantity *named = model_quantity(model, model_expr(model, id)->quantity);
        const Expr *definition = model_expr(model, named->definition);
        if (named->kind != QUANTITY_FORMULA ||
            (definition->op != OP_QUANTITY && definition->type != TYPE_CONDITION))
            break;
        id = named->definition;
    }
    return id;
}

static bool observe_whole(Job *job, Model *model, ExprId condition, Place place) {
    Observation observation = {OBSERVED_CONDITION, place, NO_INDEX, .condition = condition};
    return PUSH(job, &model->observations, observation);
}

static bool observe_equality(Job *job, Model *model, ExprId condition, Place place) {
    const ExprId *sides = model_expr(model, condition)->arguments;
    bool is_discrete = true;
    for (size_t i = 0; i < 2; i++) {
        const Expr *side = model_expr(model, unalias(model, sides[i]));
        double value;
        is_discrete &= side->is_discrete;
        if (side->op != OP_QUANTITY || !model_constant(model, sides[1 - i], &value))
            continue;
        const Quantity *named = model_quantity(model, side->quantity);
        if (named->kind != QUANTITY_FORMULA || named->state_count)
            return model_observe_value(job, model, side->quantity, value, place);
    }
    if (!is_discrete)
        return fail_at(job, place,
                       "equality on a continuous value can be observed only between a ~ quantity "
                       "and a constant; observe a range, or give the measurement its own ~ line");
    return observe_whole(job, model, condition, place);
}

static bool observe_constant(Job *job, Model *model, double truth, Place place) {
    model->has_absorbed_evidence = true;
    if (isnan(truth))
        return fail_at(job, place, "this observation compares something that is not a number");
    if (truth == 0) {
        job_record(job, WALD_IMPOSSIBLE, "the evidence is impossible: this is never true");
        job_locate(job, place);
    }
    return truth != 0;
}

static bool observe_part(Job *job, Model *model, ExprId condition, Place place) {
    const Expr *expr = model_expr(model, condition);
    if (expr->op == OP_NUMBER)
        return observe_constant(job, model, expr->number, place);
    if (expr->op == OP_EQUAL)
        return observe_equality(job, model, condition, place);
    const Expr *flag = expr->op == OP_NOT ? model_expr(model, expr->arguments[0]) : expr;
    if (flag->op == OP_QUANTITY && model_quantity(model, flag->quantity)->kind == QUANTITY_CHANCE)
        return model_observe_value(job, model, flag->quantity, flag == expr, place);
    return observe_whole(job, model, condition, place);
}

bool model_observe(Job *job, Model *model, ExprId condition, Place place) {
    LIST(ExprId) waiting = {0};
    Map split = {0}; /* Named conjunctions can share parts, which must not be split twice. */
    while (condition) {
        const Expr *expr = model_expr(model, unalias(model, condition));
        const ExprId *sides = expr->arguments;
        if (expr->op != OP_AND) {
            if (!observe_part(job, model, unalias(model, condition), place))
                return false;
        } else if (map_get(&split, sides, 2 * sizeof *sides) == NO_INDEX) {
            if (!map_put(job, &split, sides, 2 * sizeof *sides, 0) ||
                !PUSH(job, &waiting, sides[1]) || !PUSH(job, &waiting, sides[0]))
                return false;
        }
        if (!waiting.count)
            return true;
        condition = waiting.items[--waiting.count];
    }
    return false;
}
