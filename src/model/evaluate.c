#include "model/evaluate.h"

#include <math.h>

/* NULL if a parent is in none of its states. */
static const double *table_row(const Model *model, const Expr *expr, Outcome outcome) {
    size_t row = 0;
    for (size_t i = 0; i < expr->count; i++) {
        size_t parent = model_expr(model, expr->arguments[i])->quantity;
        const Quantity *quantity = model_quantity(model, parent);
        double value;
        if (!model_constant(model, quantity->definition, &value))
            value = outcome.values[parent];
        size_t state = model_state(model, parent, value);
        if (state == NO_INDEX)
            return NULL;
        row = row * quantity->state_count + state;
    }
    return expr->table->cells + row * expr->table->width;
}

/* The branch of any OP_IF at the top that is taken, or the condition that is NaN. */
static const Expr *model_branch(const Model *model, ExprId id, Outcome outcome) {
    const Expr *expr = model_expr(model, id);
    while (expr->op == OP_IF) {
        double truth = model_evaluate(model, expr->arguments[0], outcome);
        expr = model_expr(model, expr->arguments[isnan(truth) ? 0 : truth != 0 ? 1 : 2]);
    }
    return expr;
}

static double evaluate_operation(const Model *model, const Expr *expr, Outcome outcome) {
    double arguments[MOST_ARGUMENTS];
    for (size_t i = 0; i < expr->count; i++)
        arguments[i] = model_evaluate(model, expr->arguments[i], outcome);
    return expr_apply(expr, arguments);
}

static double evaluate(const Model *model, const Expr *expr, Outcome outcome) {
    const double *row;
    switch (expr->op) {
    case OP_NUMBER: return expr->number;
    case OP_QUANTITY: return outcome.values[expr->quantity];
    case OP_COLUMN: return expr->cells[outcome.row];
    case OP_GATHER:
        return model_evaluate(model, expr->arguments[(size_t)expr->cells[outcome.row]], outcome);
    case OP_TABLE: row = table_row(model, expr, outcome); return row ? *row : NAN;
    default: return expr->is_law ? NAN : evaluate_operation(model, expr, outcome);
    }
}

double model_evaluate(const Model *model, ExprId id, Outcome outcome) {
    return evaluate(model, model_branch(model, id, outcome), outcome);
}

static Law family_law(const Model *model, const Expr *expr, Outcome outcome) {
    bool is_truncated = expr->op == OP_TRUNCATE;
    const Expr *family = is_truncated ? model_expr(model, expr->arguments[0]) : expr;
    Distribution distribution = {family->family, .low = -INFINITY, .high = INFINITY};
    for (size_t i = 0; i < family->count; i++)
        distribution.parameters[i] = model_evaluate(model, family->arguments[i], outcome);
    if (is_truncated) {
        distribution.low = model_evaluate(model, expr->arguments[1], outcome);
        distribution.high = model_evaluate(model, expr->arguments[2], outcome);
    }
    return (Law){distribution_fault(&distribution) ? LAW_INVALID : LAW_FAMILY,
                 .distribution = distribution};
}

static Law choice_law(const Model *model, const Expr *choice, Outcome outcome) {
    Law law = {LAW_CHOICE, .choice = choice};
    for (size_t i = 1; i < choice->count; i += 2) {
        double probability = model_evaluate(model, choice->arguments[i], outcome);
        law.total += probability;
        if (!(probability >= 0))
            law.kind = LAW_INVALID;
    }
    if (!choice_sums_to_one(law.total))
        law.kind = LAW_INVALID;
    return law;
}

Law model_law(const Model *model, ExprId id, Outcome outcome) {
    const Expr *expr = model_branch(model, id, outcome);
    if (expr->op == OP_FAMILY || expr->op == OP_TRUNCATE)
        return family_law(model, expr, outcome);
    if (expr->op == OP_CHOICE)
        return choice_law(model, expr, outcome);
    if (expr->is_law) {
        const double *row = table_row(model, expr, outcome);
        return (Law){row ? LAW_TABLE_ROW : LAW_INVALID, .row = row};
    }
    double value = evaluate(model, expr, outcome);
    return (Law){isnan(value) ? LAW_INVALID : LAW_CERTAIN, .value = value};
}

ExprId choice_entry(const Model *model, const Expr *choice, double value) {
    const ExprId *arguments = choice->arguments;
    double guess = 2 * likely_position(model_expr(model, arguments[0])->number, value);
    size_t start = guess >= 0 && guess < choice->count ? (size_t)guess / 2 * 2 : 0;
    for (size_t i = start; i < start + choice->count; i += 2) {
        size_t at = i < choice->count ? i : i - choice->count;
        if (model_expr(model, arguments[at])->number == value)
            return arguments[at + 1];
    }
    return 0;
}

static double choice_probability(const Model *model, const Law *law, Outcome outcome,
                                 double value) {
    ExprId entry = choice_entry(model, law->choice, value);
    return entry ? model_evaluate(model, entry, outcome) / law->total : 0;
}

double law_probability(const Model *model, size_t quantity, const Law *law, Outcome outcome,
                       double value) {
    size_t state;
    switch (law->kind) {
    case LAW_CERTAIN: return value == law->value;
    case LAW_FAMILY: return exp(distribution_log_density(&law->distribution, value));
    case LAW_CHOICE: return choice_probability(model, law, outcome, value);
    case LAW_TABLE_ROW:
        state = model_state(model, quantity, value);
        return state == NO_INDEX ? 0 : law->row[state];
    default: return NAN;
    }
}

double law_log_density(const Model *model, size_t quantity, const Law *law, Outcome outcome,
                       double value) {
    if (law->kind != LAW_FAMILY)
        return log(law_probability(model, quantity, law, outcome, value));
    /* A density is infinite only at an end that the draws never reach. */
    double log_density = distribution_log_density(&law->distribution, value);
    return log_density == INFINITY ? -INFINITY : log_density;
}
