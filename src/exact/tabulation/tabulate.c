/* From a model to its discrete form: what is relevant, and in what order it is tabulated. */
#include "exact/tabulation/tabulator.h"
#include "model/graph.h"

typedef struct Selection {
    bool *is_relevant;
    bool *is_wanted; /* It needs a variable, even if it is a formula. */
    bool *is_pinned; /* Its users must go through that variable. */
} Selection;

/* A continuous quantity that is only compared with constants needs no values. */
static size_t censored_quantity(const Model *model, const Observation *observation) {
    size_t bounded = bounded_quantity(model, observation);
    return bounded != NO_INDEX && !model_quantity(model, bounded)->is_discrete ? bounded : NO_INDEX;
}

static bool mark_evidence(Tabulator *t, const Selection *selection) {
    Model rest = *t->model;
    rest.observations.count = rest.observations.capacity = 0;
    rest.observations.items = NULL;
    Indices parents = {0};
    for (size_t i = 0; i < t->model->observations.count; i++) {
        const Observation *observation = &t->model->observations.items[i];
        size_t censored = censored_quantity(t->model, observation);
        if (censored == NO_INDEX ? !PUSH(t->job, &rest.observations, *observation)
                                 : !model_parents(t->job, t->model, censored, &parents))
            return false;
        for (; parents.count > 0; parents.count--)
            selection->is_relevant[parents.items[parents.count - 1]] = true;
        if (observation->kind != OBSERVED_CONDITION)
            selection->is_pinned[observation->quantity] = true;
    }
    return model_mark_observed(t->job, &rest, selection->is_relevant);
}

static bool select_relevant(Tabulator *t, const Tabulation *request, Selection *selection) {
    const Model *model = t->model;
    size_t count = model->quantities.count;
    bool *flags = NEW(t->job, bool, 3 * count);
    if (!flags)
        return false;
    *selection = (Selection){flags, flags + count, flags + 2 * count};
    t->is_pinned = selection->is_pinned;
    for (size_t i = 0; i < request->wanted_count; i++)
        selection->is_relevant[request->wanted[i]] = selection->is_wanted[request->wanted[i]] =
            true;
    for (size_t i = 0; i < request->total_count; i++)
        selection->is_relevant[request->totals[i]] = true;
    for (size_t i = 0; request->with_objective && i < count; i++)
        selection->is_relevant[i] |=
            i == model->objective || model_quantity(model, i)->kind == QUANTITY_DECISION;
    if (!mark_evidence(t, selection) ||
        !model_mark_ancestors(t->job, model, selection->is_relevant))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Decision *decision = &model_quantity(model, i)->decision;
        for (size_t k = 0; selection->is_relevant[i] && k < decision->known_count; k++)
            selection->is_pinned[decision->known[k]] = true;
    }
    return true;
}

/* A Dirichlet's hidden draws go by the share that follows them. */
static const char *drawn_name(const Model *model, size_t index) {
    while (model_quantity(model, index)->is_hidden && index + 1 < model->quantities.count)
        index++;
    return model_quantity(model, index)->name;
}

static bool check_discrete(const Tabulator *t, const bool *is_relevant) {
    const Model *model = t->model;
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        bool is_listed = quantity->kind == QUANTITY_DECISION ? quantity->state_count > 0
                                                             : quantity->is_discrete || t->seen[i];
        if (is_relevant[i] && quantity->kind != QUANTITY_FORMULA && !is_listed)
            return fail(t->job, WALD_UNSUPPORTED, "'%s' is continuous", drawn_name(model, i));
    }
    for (size_t i = 0; i < model->correlations.count; i++) {
        const Correlation *pair = &model->correlations.items[i];
        bool is_bounded =
            t->bounds[pair->first].low > -INFINITY || t->bounds[pair->first].high < INFINITY ||
            t->bounds[pair->second].low > -INFINITY || t->bounds[pair->second].high < INFINITY;
        if (is_relevant[pair->first] || is_bounded)
            return fail(t->job, WALD_UNSUPPORTED, "'%s' and '%s' are correlated",
                        model_quantity(model, pair->first)->name,
                        model_quantity(model, pair->second)->name);
    }
    return true;
}

/* Gives each form its time and its name. */
static void describe_forms(Tabulator *t) {
    const Model *model = t->model;
    Form *own = t->forms + model->expressions.count;
    for (ExprId id = 1; id < model->expressions.count; id++) {
        const Expr *expr = model_expr(model, id);
        Form *form = &t->forms[id];
        for (size_t i = 0; i < expr->count; i++)
            if (t->forms[expr->arguments[i]].latest > form->latest)
                form->latest = t->forms[expr->arguments[i]].latest;
        if (expr->op != OP_QUANTITY)
            continue;
        const Quantity *quantity = model_quantity(model, expr->quantity);
        own[expr->quantity].latest = form->latest = quantity->kind == QUANTITY_FORMULA
                                                        ? t->forms[quantity->definition].latest
                                                        : expr->quantity + 1;
    }
    for (size_t i = model->quantities.count; i-- > 0;) {
        const Quantity *quantity = model_quantity(model, i);
        if (quantity->kind == QUANTITY_FORMULA && !quantity->is_hidden)
            t->forms[quantity->definition].name = quantity->name;
    }
}

static bool prepare(Tabulator *t) {
    const Model *model = t->model;
    size_t slots = model->expressions.count + model->quantities.count;
    t->network = NEW(t->job, Network, 1);
    t->variable_of = NEW(t->job, size_t, model->quantities.count);
    t->forms = NEW(t->job, Form, slots);
    t->uses = NEW(t->job, size_t, model->expressions.count);
    t->values = NEW(t->job, double, slots + 1);
    t->shadow = *model;
    t->shadow.expressions.items =
        COPY(t->job, Expr, model->expressions.items, model->expressions.count);
    if (job_failed(t->job))
        return false;
    for (size_t i = 0; i < model->quantities.count; i++)
        t->variable_of[i] = NO_INDEX;
    for (const Expr *expr = model->expressions.items;
         expr < model->expressions.items + model->expressions.count; expr++)
        for (size_t i = 0; i < expr->count; i++)
            t->uses[expr->arguments[i]]++;
    *t->network = (Network){model, .variable_of = t->variable_of};
    describe_forms(t);
    return true;
}

/* Gives a quantity its variable, through which all later users then see it. */
static bool pin(Tabulator *t, size_t index) {
    QuantityKind kind = model_quantity(t->model, index)->kind;
    if (!(kind == QUANTITY_CHANCE     ? tabulate_chance(t, index)
          : kind == QUANTITY_DECISION ? tabulate_decision(t, index)
                                      : tabulate_formula(t, index)))
        return false;
    Variable *variable = &t->network->variables.items[t->variable_of[index]];
    for (size_t state = 0; t->seen[index] && state < variable->count; state++)
        if (variable->values[state] == *t->seen[index])
            variable->observed = state;
    return form_become(t, &t->forms[t->model->expressions.count + index], t->variable_of[index]);
}

static bool add_variables(Tabulator *t, const Selection *selection) {
    for (size_t i = 0; i < t->model->quantities.count; i++) {
        bool is_formula = model_quantity(t->model, i)->kind == QUANTITY_FORMULA;
        if (!selection->is_relevant[i])
            continue;
        if (!is_formula || selection->is_pinned[i]
                ? !pin(t, i)
                : selection->is_wanted[i] && !tabulate_formula(t, i))
            return false;
        if (selection->is_wanted[i] && !note_faulty_state(t, t->variable_of[i]))
            return false;
    }
    return true;
}

/* A continuous quantity that lay within bounds is a plate of one censored row. */
static bool add_censored(Tabulator *t, size_t index) {
    const Quantity *quantity = model_quantity(t->model, index);
    Plate row = {quantity->name,
                 quantity->place,
                 1,
                 quantity->definition,
                 .low = &t->bounds[index].low,
                 .high = &t->bounds[index].high};
    const Plate *plate = COPY(t->job, Plate, &row, 1);
    return plate && tabulate_plate(t, plate);
}

static bool add_evidence(Tabulator *t, const bool *is_relevant) {
    const Model *model = t->model;
    bool *is_added = NEW(t->job, bool, model->quantities.count);
    for (size_t i = 0; is_added && i < model->observations.count; i++) {
        const Observation *observation = &model->observations.items[i];
        size_t censored = censored_quantity(model, observation);
        if (censored == NO_INDEX || is_relevant[censored]) {
            if (!tabulate_observation(t, observation))
                return false;
        } else if (!is_added[censored] && !(is_added[censored] = add_censored(t, censored))) {
            return false;
        }
    }
    for (size_t i = 0; i < model->plates.count; i++)
        if (!tabulate_plate(t, &model->plates.items[i]))
            return false;
    return is_added && finish_evidence(t);
}

static bool add_totals(Tabulator *t, const Tabulation *request) {
    const Model *model = t->model;
    Network *network = t->network;
    if (request->with_objective && model->objective != NO_INDEX &&
        !tabulate_terms(t, model->objective, objective_sign(model), &network->utility))
        return false;
    network->totals = NEW(t->job, Factors, request->total_count);
    for (size_t i = 0; network->totals && i < request->total_count; i++)
        if (!tabulate_terms(t, request->totals[i], 1, &network->totals[i]))
            return false;
    return network->totals;
}

Network *tabulate(Job *job, const Model *model, const Tabulation *request) {
    Tabulator t = {job, model, .depth = request->depth > 0 ? request->depth : USUAL_DEPTH,
                   .has_fixed_tables = request->with_objective, .outcomes = 1};
    Selection selection;
    bool ok = find_observed(&t) && select_relevant(&t, request, &selection) &&
              check_discrete(&t, selection.is_relevant) && prepare(&t) &&
              add_variables(&t, &selection) && add_evidence(&t, selection.is_relevant) &&
              add_totals(&t, request) && check_faults(&t);
    return ok ? t.network : NULL;
}
