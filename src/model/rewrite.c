/* Changed copies of a model. Every expression is built again, so that new constants fold. */
#include <math.h>

#include "model/build.h"
#include "model/graph.h"

typedef struct Rewrite {
    Job *job;
    const Model *old;
    Model *model;
    ExprId *expressions; /* The new id of each old one; 0 until it is needed. */
    size_t *quantities;  /* Likewise. */
    const double *fixed; /* For each old quantity its new value, or NaN; NULL if there are none. */
    Indices news;        /* Old quantities that the next decision is to know as well. */
    size_t *known_by;    /* For each new quantity, the last decision that lists it. */
} Rewrite;

static ExprId translate(Rewrite *rewrite, ExprId id);

static ExprId translate_table(Rewrite *rewrite, const Expr *table) {
    size_t *parents = NEW(rewrite->job, size_t, table->count);
    if (!parents)
        return 0;
    for (size_t i = 0; i < table->count; i++)
        parents[i] = rewrite->quantities[model_expr(rewrite->old, table->arguments[i])->quantity];
    return expr_table(rewrite->job, rewrite->model, table->table, parents, table->count);
}

static ExprId translate_operation(Rewrite *rewrite, Expr expr) {
    ExprId few[3];
    ExprId *arguments = expr.count <= COUNT_OF(few) ? few : NEW(rewrite->job, ExprId, expr.count);
    if (!arguments)
        return 0;
    for (size_t i = 0; i < expr.count; i++)
        arguments[i] = translate(rewrite, expr.arguments[i]);
    expr.arguments = arguments;
    return expr_make(rewrite->job, rewrite->model, expr);
}

static ExprId translate(Rewrite *rewrite, ExprId id) {
    const Expr *expr = model_expr(rewrite->old, id);
    ExprId *translated = &rewrite->expressions[id];
    if (!id || *translated || job_failed(rewrite->job))
        return *translated;
    if (expr->op == OP_QUANTITY)
        *translated =
            expr_quantity(rewrite->job, rewrite->model, rewrite->quantities[expr->quantity]);
    else if (expr->op == OP_TABLE)
        *translated = translate_table(rewrite, expr);
    else
        *translated = translate_operation(rewrite, *expr);
    return *translated;
}

static bool translate_allowed(Rewrite *rewrite, Quantity *decision) {
    decision->decision.skipped = translate(rewrite, decision->decision.skipped);
    if (!decision->decision.allowed)
        return !job_failed(rewrite->job);
    ExprId *allowed = NEW(rewrite->job, ExprId, decision->state_count);
    if (!allowed)
        return false;
    for (size_t i = 0; i < decision->state_count; i++)
        allowed[i] = translate(rewrite, decision->decision.allowed[i]);
    decision->decision.allowed = allowed;
    return !job_failed(rewrite->job);
}

/* Knowing a constant is knowing nothing. */
static bool learn(Rewrite *rewrite, const size_t *old, size_t count, Indices *known) {
    size_t decision = rewrite->model->quantities.count;
    for (size_t i = 0; i < count; i++) {
        size_t quantity = rewrite->quantities[old[i]];
        if (model_is_constant(rewrite->model, quantity) || rewrite->known_by[quantity] == decision)
            continue;
        rewrite->known_by[quantity] = decision;
        if (!PUSH(rewrite->job, known, quantity))
            return false;
    }
    return true;
}

static bool translate_known(Rewrite *rewrite, Decision *decision) {
    Indices known = {0};
    if (!learn(rewrite, rewrite->news.items, rewrite->news.count, &known) ||
        !learn(rewrite, decision->known, decision->known_count, &known))
        return false;
    decision->known = known.items;
    decision->known_count = known.count;
    return true;
}

/* The option where it is open, "none" where the decision is not made, and otherwise NaN. */
static ExprId fixed_choice(Rewrite *rewrite, size_t old, const Quantity *decision, double value) {
    Job *job = rewrite->job;
    Model *model = rewrite->model;
    const Decision *guards = &decision->decision;
    size_t state = model_state(rewrite->old, old, value);
    ExprId choice = expr_number(job, model, value);
    if (guards->skipped && value == LABEL_NONE && !guards->offers_none)
        return choice;
    if (guards->allowed && state != NO_INDEX)
        choice = expr_if(job, model, guards->allowed[state], choice, expr_number(job, model, NAN));
    return guards->skipped
               ? expr_if(job, model, guards->skipped, expr_number(job, model, LABEL_NONE), choice)
               : choice;
}

static bool fix(Rewrite *rewrite, size_t old, Quantity *quantity) {
    const Decision *decision = &quantity->decision;
    for (size_t i = 0; i < decision->known_count && !rewrite->old->limited_memory; i++)
        if (!PUSH(rewrite->job, &rewrite->news, decision->known[i]))
            return false;
    double value = rewrite->fixed[old];
    quantity->definition = fixed_choice(rewrite, old, quantity, value);
    quantity->kind = QUANTITY_FORMULA;
    quantity->decision = (Decision){0};
    quantity->is_fixed = true;
    if (model_constant(rewrite->model, quantity->definition, &value) && isnan(value))
        return fail_at(rewrite->job, quantity->place, "the option %s of '%s' is not open here",
                       model_show(rewrite->job, rewrite->old, rewrite->fixed[old]), quantity->name);
    return true;
}

static bool rewrite_quantity(Rewrite *rewrite, size_t old) {
    Quantity quantity = *model_quantity(rewrite->old, old);
    bool is_fixed = rewrite->fixed && !isnan(rewrite->fixed[old]);
    if (quantity.kind == QUANTITY_DECISION && !translate_allowed(rewrite, &quantity))
        return false;
    if (is_fixed && !fix(rewrite, old, &quantity))
        return false;
    if (quantity.kind == QUANTITY_DECISION && !translate_known(rewrite, &quantity.decision))
        return false;
    if (is_fixed || !rewrite->fixed) /* Only model_fix keeps the indices. */
        quantity.named_count = 0;
    if (!is_fixed)
        quantity.definition = translate(rewrite, quantity.definition);
    size_t index = model_add(rewrite->job, rewrite->model, quantity);
    if (index == NO_INDEX)
        return false;
    rewrite->quantities[old] = index;
    Quantity *added = &rewrite->model->quantities.items[index];
    if (quantity.reveals != NO_INDEX)
        added->reveals = rewrite->quantities[quantity.reveals];
    if (added->kind == QUANTITY_DECISION && !rewrite->old->limited_memory)
        rewrite->news.count = 0; /* Later decisions remember. */
    return true;
}

static bool rewrite_observation(Rewrite *rewrite, Observation seen) {
    Job *job = rewrite->job;
    if (seen.kind == OBSERVED_CONDITION)
        return model_observe(job, rewrite->model, translate(rewrite, seen.condition), seen.place);
    seen.quantity = rewrite->quantities[seen.quantity];
    if (seen.kind == OBSERVED_VALUE)
        return model_observe_value(job, rewrite->model, seen.quantity, seen.value, seen.place);
    return PUSH(job, &rewrite->model->observations, seen);
}

static bool rewrite_rest(Rewrite *rewrite) {
    const Model *old = rewrite->old;
    Model *model = rewrite->model;
    const size_t *moved = rewrite->quantities;
    for (size_t i = 0; i < old->observations.count; i++)
        if (!rewrite_observation(rewrite, old->observations.items[i]))
            return false;
    for (size_t i = 0; i < old->plates.count; i++)
        model->plates.items[i].law = translate(rewrite, old->plates.items[i].law);
    for (size_t i = 0; i < old->correlations.count; i++) {
        Correlation pair = old->correlations.items[i];
        pair.first = moved[pair.first];
        pair.second = moved[pair.second];
        if (!model_is_constant(model, pair.first) && !model_is_constant(model, pair.second))
            model->correlations.items[model->correlations.count++] = pair;
    }
    for (size_t i = 0; i < old->questions.count; i++)
        model->questions.items[i].quantity = moved[old->questions.items[i].quantity];
    if (old->objective != NO_INDEX)
        model->objective = moved[old->objective];
    return !job_failed(rewrite->job);
}

/* Those marked `later`, if it is not NULL, move behind all the others. */
static Model *rewrite_model(Rewrite *rewrite, const bool *later) {
    Job *job = rewrite->job;
    Model emptied = *rewrite->old;
    emptied.expressions.count = 1;
    emptied.shared_expressions.count = 0;
    emptied.quantity_names = (Map){0};
    Model *model = rewrite->model = model_copy(job, &emptied);
    rewrite->expressions = NEW(job, ExprId, rewrite->old->expressions.count);
    rewrite->quantities = NEW(job, size_t, emptied.quantities.count);
    rewrite->known_by = NEW(job, size_t, emptied.quantities.count);
    if (!model || !rewrite->expressions || !rewrite->quantities || !rewrite->known_by)
        return NULL;
    model->quantities.count = model->observations.count = model->correlations.count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < emptied.quantities.count; i++)
            if ((later && later[i]) == pass && !rewrite_quantity(rewrite, i))
                return NULL;
    return rewrite_rest(rewrite) ? model : NULL;
}

Model *model_fix(Job *job, const Model *model, const Intervention *fixed, size_t count) {
    double *values = NEW(job, double, model->quantities.count);
    if (!values)
        return NULL;
    for (size_t i = 0; i < model->quantities.count; i++)
        values[i] = NAN;
    for (size_t i = 0; i < count; i++)
        values[fixed[i].quantity] = fixed[i].value;
    return rewrite_model(&(Rewrite){.job = job, .old = model, .fixed = values}, NULL);
}

Model *model_inform(Job *job, const Model *model, const size_t *known, size_t count) {
    const bool *affected = model_affected(job, model);
    Rewrite rewrite = {job, model, .news = {COPY(job, size_t, known, count), count, count}};
    if (!affected || !rewrite.news.items)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const Quantity *quantity = model_quantity(model, known[i]);
        if (affected[known[i]]) {
            job_record_at(job, quantity->place,
                          "'%s' depends on a decision, so it cannot be known from the start",
                          quantity->name);
            return NULL;
        }
    }
    return rewrite_model(&rewrite, affected);
}
