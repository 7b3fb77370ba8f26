/* The order of the work, and the statements that define no name. */
#include <math.h>

#include "formats/language/expander.h"
#include "model/correlations.h"
#include "model/graph.h"

static bool expand_observation(Expander *expander, const Statement *statement) {
    double applies = 1;
    if (statement->guard &&
        !(expand_condition(expander, statement->guard) &&
          expand_constant(expander, statement->guard, "the guard of an observation", &applies)))
        return false;
    if (applies == 0)
        return true;
    ExprId condition = expand_condition(expander, statement->value);
    return condition && check_fault(expander, condition, NULL) &&
           model_observe(expander->job, expander->model, condition, statement->place);
}

static size_t expand_correlated(Expander *expander, const Node *name) {
    size_t index = expand_quantity(expander, name);
    Indices parents = {0};
    if (index == NO_INDEX || !model_parents(expander->job, expander->model, index, &parents))
        return NO_INDEX;
    const Quantity *quantity = model_quantity(expander->model, index);
    if (quantity->kind == QUANTITY_CHANCE && quantity->type != TYPE_LABEL && !parents.count)
        return index;
    job_record_at(expander->job, name->place,
                  "'%s' cannot be correlated: that needs a number drawn with ~ from a distribution "
                  "whose parameters are constants",
                  quantity->name);
    return NO_INDEX;
}

static bool expand_correlation(Expander *expander, const Statement *statement) {
    Model *model = expander->model;
    Correlation pair = {.place = statement->place};
    pair.first = expand_correlated(expander, statement->targets.items[0].value);
    pair.second = expand_correlated(expander, statement->targets.items[1].value);
    if (job_failed(expander->job) ||
        !expand_constant(expander, statement->value, "a correlation", &pair.rho))
        return false;
    if (!(fabs(pair.rho) <= 1))
        return fail_at(expander->job, statement->value->place,
                       "a correlation lies between -1 and 1, but this is %s",
                       show(expander, pair.rho));
    if (pair.first == pair.second)
        return fail_at(expander->job, statement->place, "correlate needs two different quantities");
    size_t *key = NEW(expander->job, size_t, 2);
    if (!key)
        return false;
    key[pair.first > pair.second] = pair.first;
    key[pair.first < pair.second] = pair.second;
    if (map_get(&expander->correlated, key, 2 * sizeof *key) != NO_INDEX)
        return fail_at(expander->job, statement->place, "'%s' and '%s' are correlated twice",
                       model_quantity(model, pair.first)->name,
                       model_quantity(model, pair.second)->name);
    return map_put(expander->job, &expander->correlated, key, 2 * sizeof *key, 0) &&
           PUSH(expander->job, &model->correlations, pair);
}

static bool expand_objective(Expander *expander, const Statement *statement) {
    Model *model = expander->model;
    if (model->objective != NO_INDEX)
        return fail_at(expander->job, statement->place,
                       "a model has one objective, and this is a second; add them into one");
    ExprId value = expand_numeric(expander, statement->value);
    if (!value || !check_fault(expander, value, NULL))
        return false;
    model->minimizing = statement->kind == STATEMENT_MINIMIZE;
    model->objective = model_add_hidden(expander->job, model, "objective", statement->place, value);
    return model->objective != NO_INDEX;
}

static bool expand_risk_tolerance(Expander *expander, const Statement *statement) {
    double tolerance;
    if (expander->model->risk_tolerance != 0)
        return fail_at(expander->job, statement->place, "the risk tolerance is given twice");
    if (!expand_constant(expander, statement->value, "the risk tolerance", &tolerance))
        return false;
    expander->model->risk_tolerance = tolerance < INFINITY ? tolerance : 0;
    return tolerance > 0 ||
           fail_at(expander->job, statement->value->place,
                   "the risk tolerance must be above 0, but is %s", show(expander, tolerance));
}

typedef bool StatementExpander(Expander *expander, const Statement *statement);

/* A statement with an index stands once for each of its values. */
static bool for_each_value(Expander *expander, const Statement *statement,
                           StatementExpander *expand) {
    Symbols indices = {0};
    Loop loop;
    if (!collect_statement_indices(expander, statement, &indices) ||
        !loop_over(expander, &indices, statement->place, &loop))
        return false;
    bool expanded = true;
    for (size_t i = 0; expanded && i < loop.count; i++) {
        loop_enter(expander, &loop, i);
        expander->fault = NULL;
        expanded = expand(expander, statement);
    }
    return loop_leave(expander, &loop, expanded);
}

static bool expand_statement(Expander *expander, const Statement *statement) {
    expander->fault = NULL;
    switch (statement->kind) {
    case STATEMENT_OBSERVE:
        return is_observed_by_plate(expander, statement) ||
               for_each_value(expander, statement, expand_observation);
    case STATEMENT_DATA: return for_each_value(expander, statement, expand_data);
    case STATEMENT_CORRELATE: return for_each_value(expander, statement, expand_correlation);
    case STATEMENT_MAXIMIZE:
    case STATEMENT_MINIMIZE: return expand_objective(expander, statement);
    case STATEMENT_RISK_TOLERANCE: return expand_risk_tolerance(expander, statement);
    default: return true;
    }
}

static bool require_all(Expander *expander, const Elements *elements) {
    for (size_t i = 0; i < elements->count; i++)
        if (!require_element(expander, elements->items[i], (Place){0}))
            return false;
    return true;
}

static bool list_indices(Expander *expander) {
    for (size_t i = 0; i < expander->symbols.count; i++)
        if (expander->symbols.items[i]->is_index &&
            !list_index(expander, expander->symbols.items[i]))
            return false;
    return true;
}

static bool expand_symbol(Expander *expander, Symbol *symbol) {
    return symbol->is_index || symbol->is_in_plate ||
           (list_elements(expander, symbol) && require_all(expander, &symbol->elements));
}

static bool expand_text(Expander *expander) {
    Elements decisions = {0};
    if (!list_indices(expander) || !expand_plates(expander) || !check_text_size(expander) ||
        !order_decisions(expander, &decisions) || !require_all(expander, &decisions))
        return false;
    for (size_t i = 0; i < expander->symbols.count; i++)
        if (!expand_symbol(expander, expander->symbols.items[i]))
            return false;
    const Statements *statements = &expander->text->statements;
    for (size_t i = 0; i < statements->count; i++) {
        if (!expand_statement(expander, &statements->items[i])) {
            job_locate(expander->job, statements->items[i].place);
            return false;
        }
    }
    return check_data_ancestors(expander) &&
           model_copula(expander->job, expander->model, &(Copula){0});
}

/* Questions that only name quantities change nothing else, so all the rest can be shared. */
static Model *copy_for_scenario(Job *job, const Model *model, const wald_scenario *scenario,
                                wald_strings questions) {
    bool only_names = !scenario->given.count && !scenario->likelihood.count &&
                      !scenario->fix.count && !model->questions.count;
    for (size_t i = 0; only_names && i < questions.count; i++)
        only_names = model_find(model, questions.items[i]) != NO_INDEX;
    Model *copy = only_names ? COPY(job, Model, model, 1) : model_copy(job, model);
    if (copy && only_names)
        copy->questions.capacity = 0;
    return copy;
}

Model *expand_model(Job *job, ModelText *text, const wald_scenario *scenario,
                    wald_strings questions, const Model **expansion) {
    Model *model = text->base ? model_copy(job, text->base) : model_new(job, text->name);
    Expander expander = {job, model, text};
    if (!model)
        return NULL;
    model->limited_memory |= scenario->limited_memory;
    if (!add_movers(&expander) || !declare_symbols(&expander) ||
        !read_scenario(&expander, scenario, questions) || !expand_text(&expander))
        return NULL;
    note_assumed_values(&expander);
    *expansion = model;
    if (scenario->given.count || scenario->likelihood.count || questions.count)
        expander.model = copy_for_scenario(job, model, scenario, questions);
    return expander.model ? apply_scenario(&expander, scenario, questions) : NULL;
}

/* With no symbols, a name stands for a quantity of the model or is refused. */
Model *extend_model(Job *job, ModelText *text, const Model *expansion,
                    const wald_scenario *scenario, wald_strings questions) {
    Expander expander = {job, copy_for_scenario(job, expansion, scenario, questions), text};
    wald_scenario rest = *scenario;
    rest.set.count = 0;
    if (!expander.model || !read_scenario(&expander, &rest, questions))
        return NULL;
    for (size_t i = 0; i < expander.overrides.count; i++) {
        size_t fixed = model_require(job, expansion, expander.overrides.items[i].name);
        if (fixed == NO_INDEX)
            return NULL;
        const Quantity *quantity = model_quantity(expansion, fixed);
        bool may_be_inlined =
            expansion->plates.count && quantity->family && quantity->kind == QUANTITY_FORMULA;
        if (may_be_inlined || model_is_constant(expansion, fixed)) {
            job_record(job, WALD_BAD_INPUT, "'%s' is folded into the model", quantity->name);
            return NULL;
        }
    }
    return apply_scenario(&expander, &rest, questions);
}

static const Node *parse_alone(Expander *expander, const SourceText *source) {
    expander->model = source ? model_new(expander->job, source->name) : NULL;
    const Node *node =
        expander->model ? parse_lone_expression(expander->job, (Place){source, 0}) : NULL;
    return node && resolve_names(expander, node) ? node : NULL;
}

bool expand_number(Job *job, const SourceText *source, double *value) {
    Expander expander = {job, .text = &(ModelText){.folder = ""}};
    const Node *node = parse_alone(&expander, source);
    return node && expand_numeric(&expander, node) &&
           expand_constant(&expander, node, "this", value);
}

static bool list_masses(Job *job, const Model *model, const Law *law, Masses *table) {
    if (law->kind == LAW_CERTAIN)
        return PUSH(job, table, (Mass){law->value, 1});
    for (size_t i = 0; i < law->choice->count; i += 2) {
        const ExprId *entry = law->choice->arguments + i;
        if (!PUSH(job, table,
                  (Mass){model_expr(model, entry[0])->number,
                         model_evaluate(model, entry[1], (Outcome){0}) / law->total}))
            return false;
    }
    return true;
}

bool expand_distribution(Job *job, const SourceText *source, Distribution *distribution,
                         Masses *table) {
    Expander expander = {job, .text = &(ModelText){.folder = ""}};
    const Node *node = parse_alone(&expander, source);
    ExprId id = node ? expand_law(&expander, node).id : 0;
    if (!id)
        return false;
    Law law = model_law(expander.model, id, (Outcome){0});
    *distribution = law.distribution;
    if (table && (law.kind == LAW_CHOICE || law.kind == LAW_CERTAIN))
        return list_masses(job, expander.model, &law, table);
    return law.kind == LAW_FAMILY ||
           fail_at(job, node->place, "expected a named distribution, such as beta(1, 19)");
}
