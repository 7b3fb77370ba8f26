#include "exact/closed_form/dependence.h"

#include "base/sort.h"

static const Dependence OTHERWISE = {DEPENDS_OTHERWISE, NO_INDEX};

static Dependence constant(double value) {
    return (Dependence){DEPENDS_ON_NOTHING, NO_INDEX, 0, value};
}

static Dependence affine(size_t quantity, double slope, double intercept) {
    if (!isfinite(slope) || !isfinite(intercept))
        return OTHERWISE;
    return slope == 0 ? constant(intercept)
                      : (Dependence){DEPENDS_AFFINELY, quantity, slope, intercept};
}

static Dependence compare(Analysis *analysis, size_t quantity, Dependence a, Dependence b) {
    double cut = (b.intercept - a.intercept) / (a.slope - b.slope);
    if (isfinite(cut) && !PUSH(analysis->job, &analysis->cuts[quantity], cut))
        return OTHERWISE;
    return (Dependence){DEPENDS_STEPWISE, quantity};
}

/* Each of a and b is constant or affine in the quantity. */
static Dependence combine(Analysis *analysis, Op op, size_t quantity, Dependence a, Dependence b) {
    switch (op) {
    case OP_NEGATE: return affine(quantity, -a.slope, -a.intercept);
    case OP_ADD: return affine(quantity, a.slope + b.slope, a.intercept + b.intercept);
    case OP_SUBTRACT: return affine(quantity, a.slope - b.slope, a.intercept - b.intercept);
    case OP_MULTIPLY:
        if (a.slope != 0 && b.slope != 0)
            return OTHERWISE;
        return affine(quantity, a.slope * b.intercept + b.slope * a.intercept,
                      a.intercept * b.intercept);
    case OP_DIVIDE:
        if (b.slope != 0)
            return OTHERWISE;
        return affine(quantity, a.slope / b.intercept, a.intercept / b.intercept);
    case OP_EQUAL:
    case OP_UNEQUAL:
    case OP_LESS:
    case OP_AT_MOST: return compare(analysis, quantity, a, b);
    default: return OTHERWISE;
    }
}

static Dependence of_operation(Analysis *analysis, const Expr *expr, size_t row) {
    Dependence parts[MOST_ARGUMENTS] = {{0}};
    double values[MOST_ARGUMENTS] = {0};
    size_t quantity = NO_INDEX;
    bool has_affine = false, has_step = false;
    for (size_t i = 0; i < expr->count; i++) {
        Dependence part = parts[i] = dependence_of(analysis, expr->arguments[i], row);
        values[i] = part.intercept;
        if (part.kind == DEPENDS_ON_NOTHING && i == 0 && expr->op == OP_IF && !isnan(values[0]))
            return dependence_of(analysis, expr->arguments[values[0] != 0 ? 1 : 2], row);
        if (part.kind == DEPENDS_ON_NOTHING)
            continue;
        if (part.kind == DEPENDS_OTHERWISE || (quantity != NO_INDEX && quantity != part.quantity))
            return OTHERWISE;
        quantity = part.quantity;
        *(part.kind == DEPENDS_AFFINELY ? &has_affine : &has_step) = true;
    }
    if (quantity == NO_INDEX)
        return expr->op == OP_IF ? OTHERWISE : constant(expr_apply(expr, values));
    if (!has_affine)
        return (Dependence){DEPENDS_STEPWISE, quantity};
    return has_step ? OTHERWISE : combine(analysis, expr->op, quantity, parts[0], parts[1]);
}

Dependence dependence_of(Analysis *analysis, ExprId id, size_t row) {
    const Expr *expr = model_expr(analysis->model, id);
    switch (expr->op) {
    case OP_NUMBER: return constant(expr->number);
    case OP_QUANTITY: return analysis->dependence[expr->quantity];
    case OP_COLUMN: return constant(expr->cells[row]);
    case OP_GATHER: return dependence_of(analysis, expr->arguments[(size_t)expr->cells[row]], row);
    default: return expr->op > OP_GATHER ? OTHERWISE : of_operation(analysis, expr, row);
    }
}

static bool analyse_quantity(Analysis *analysis, size_t index) {
    const Quantity *quantity = model_quantity(analysis->model, index);
    Dependence *found = &analysis->dependence[index];
    if (quantity->kind == QUANTITY_FORMULA)
        *found = dependence_of(analysis, quantity->definition, 0);
    else if (quantity->kind == QUANTITY_DECISION)
        *found = OTHERWISE;
    else if (found->kind != DEPENDS_ON_NOTHING)
        *found = affine(index, 1, 0);
    analysis->values[index] = found->intercept;
    return quantity->kind != QUANTITY_FORMULA || found->quantity == NO_INDEX ||
           PUSH(analysis->job, &analysis->formulas[found->quantity], index);
}

bool analysis_begin(Job *job, const Model *model, Analysis *analysis) {
    size_t count = model->quantities.count;
    *analysis = (Analysis){.job = job,
                           .model = model,
                           .dependence = NEW(job, Dependence, count),
                           .values = NEW(job, double, count),
                           .cuts = NEW(job, Values, count),
                           .formulas = NEW(job, Indices, count),
                           .is_correlated = NEW(job, bool, count)};
    if (job_failed(job))
        return false;
    for (size_t i = 0; i < model->correlations.count; i++) {
        const Correlation *pair = &model->correlations.items[i];
        analysis->is_correlated[pair->first] = analysis->is_correlated[pair->second] = true;
    }
    for (size_t i = 0; i < model->observations.count; i++) {
        const Observation *seen = &model->observations.items[i];
        if (seen->kind == OBSERVED_VALUE)
            analysis->dependence[seen->quantity] = constant(seen->value);
    }
    for (size_t i = 0; i < count; i++)
        if (!analyse_quantity(analysis, i))
            return false;
    return !job_failed(job);
}

static bool has_known_arguments(Analysis *analysis, const Expr *law, size_t row) {
    for (size_t i = 0; i < law->count; i++) {
        const Expr *argument = model_expr(analysis->model, law->arguments[i]);
        if (argument->is_law
                ? !has_known_arguments(analysis, argument, row)
                : dependence_of(analysis, law->arguments[i], row).kind != DEPENDS_ON_NOTHING)
            return false;
    }
    return true;
}

bool known_distribution(Analysis *analysis, ExprId law, size_t row, Distribution *known) {
    const Expr *expr = model_expr(analysis->model, law);
    if ((expr->op != OP_FAMILY && expr->op != OP_TRUNCATE) ||
        !has_known_arguments(analysis, expr, row))
        return false;
    Law worked_out = model_law(analysis->model, law, (Outcome){analysis->values, row});
    *known = worked_out.distribution;
    return worked_out.kind == LAW_FAMILY;
}

static double value_where(Analysis *analysis, ExprId id, size_t quantity, double x) {
    const Indices *formulas = &analysis->formulas[quantity];
    Outcome outcome = {analysis->values};
    analysis->values[quantity] = x;
    for (size_t i = 0; i < formulas->count; i++) {
        ExprId definition = model_quantity(analysis->model, formulas->items[i])->definition;
        analysis->values[formulas->items[i]] = model_evaluate(analysis->model, definition, outcome);
    }
    return model_evaluate(analysis->model, id, outcome);
}

static double point_inside(double low, double high) {
    if (isinf(low))
        return isinf(high) ? 0 : high - 1 - fabs(high);
    return isinf(high) ? low + 1 + fabs(low) : low / 2 + high / 2;
}

static bool add_step(Analysis *analysis, ExprId id, size_t quantity, Step step, Steps *steps) {
    if (step.low > step.high)
        return true;
    bool is_count = model_quantity(analysis->model, quantity)->is_discrete;
    if (!is_count && step.low == step.high)
        return true;
    step.value = value_where(analysis, id, quantity,
                             is_count ? step.low : point_inside(step.low, step.high));
    if (!steps->count || steps->items[steps->count - 1].value != step.value)
        return PUSH(analysis->job, steps, step);
    steps->items[steps->count - 1].high = step.high;
    return true;
}

/* The count nearest to a cut is a step of its own, so that the comparison itself settles it. */
bool steps_of(Analysis *analysis, ExprId id, size_t quantity, const Distribution *d, Steps *steps) {
    Values *cuts = &analysis->cuts[quantity];
    if (cuts->count)
        sort_numbers(cuts->items, cuts->count);
    double from, greatest, gap = d->family->is_discrete;
    distribution_support(d, &from, &greatest);
    steps->count = 0;
    for (size_t i = 0; i < cuts->count; i++) {
        double cut = gap > 0 ? round(cuts->items[i]) : cuts->items[i];
        if (cut < from || cut > greatest)
            continue;
        if (!add_step(analysis, id, quantity, (Step){from, cut - gap}, steps) ||
            !add_step(analysis, id, quantity, (Step){cut, cut}, steps))
            return false;
        from = cut + gap;
    }
    return add_step(analysis, id, quantity, (Step){from, greatest}, steps);
}
