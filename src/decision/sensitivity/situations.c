/* A first decision that knows something has a choice in each situation. Nothing that it knows
 * depends on a decision, so that choice is the best option once the situation is given. */
#include <string.h>

#include "base/digits.h"
#include "base/text.h"
#include "decision/sensitivity/sweep.h"
#include "model/build.h"

enum { MOST_SITUATIONS = 32 };

/* `number` counts through the combinations, the last known quantity fastest. */
static bool add_situation(Job *job, const Model *model, const Decision *decision,
                          const Values *values, size_t number, Situations *situations) {
    size_t count = decision->known_count;
    Situation situation = {count, NEW(job, wald_known, count), NEW(job, const char *, count)};
    for (size_t k = count; !job_failed(job) && k-- > 0; number /= values[k].count) {
        const char *name = model_quantity(model, decision->known[k])->name;
        wald_value state = model_export(job, model, values[k].items[number % values[k].count]);
        situation.known[k] = (wald_known){text_duplicate(job, name), state};
        situation.given[k] = text_format(job, "%s=%s", name,
                                         state.label ? state.label : digits_of(state.number).text);
    }
    return !job_failed(job) && PUSH(job, situations, situation);
}

/* What reveals a quantity has that one's name, and is the same if an earlier decision was fixed. */
static bool has_own_name(const Model *model, size_t known) {
    const Quantity *quantity = model_quantity(model, known);
    return !quantity->is_hidden || model_expr(model, quantity->definition)->op == OP_QUANTITY;
}

/* Under limited memory, to give the situation would tell it to later decisions too. */
bool list_situations(Job *job, const Model *model, Situations *situations) {
    Indices decisions = {0};
    if (!model_decisions(job, model, &decisions))
        return false;
    const Quantity *first = decisions.count ? model_quantity(model, decisions.items[0]) : NULL;
    if (!first || !first->state_count || (model->limited_memory && decisions.count > 1))
        return true;
    Values *values = NEW(job, Values, first->decision.known_count);
    size_t count = 1;
    for (size_t k = 0; values && k < first->decision.known_count && count <= MOST_SITUATIONS; k++) {
        size_t known = first->decision.known[k];
        if (!model_quantity_values(job, model, known, MOST_SITUATIONS, &values[k]))
            return false;
        count *= has_own_name(model, known) ? values[k].count : 0;
    }
    for (size_t i = 0; values && count <= MOST_SITUATIONS && i < count; i++)
        if (!add_situation(job, model, &first->decision, values, i, situations))
            return false;
    return values;
}

/* A formula that is observed still varies in the tables, so it is made a constant, and the evidence
 * is put on what it was a formula of. */
const Model *settle_situation(Job *job, const Model *model, const Situation *situation) {
    for (size_t k = 0; k < situation->count; k++) {
        size_t index = model_find(model, situation->known[k].name);
        if (index == NO_INDEX || model_quantity(model, index)->kind != QUANTITY_FORMULA)
            continue;
        Model *copy = model_copy(job, model);
        if (!copy)
            return NULL;
        Quantity *known = &copy->quantities.items[index];
        ExprId value = expr_number(job, copy, model_import(copy, situation->known[k].state)),
               holds = expr_binary(job, copy, OP_EQUAL, known->definition, value);
        known->definition = value;
        if (!holds || !model_observe(job, copy, holds, known->place))
            return NULL;
        model = copy;
    }
    return model;
}

/* An input that the decision itself knows has its switches in the rules that `solve` gives. */
bool sweep_situations(Job *job, const wald_model *model, const Input *input,
                      const Situations *situations, wald_input_effect *effect) {
    for (size_t k = 0; situations->count && k < situations->items[0].count; k++)
        if (strcmp(situations->items[0].known[k].name, input->name) == 0)
            return true;
    LIST(wald_switch) switches = {effect->switches, effect->switch_count, effect->switch_count};
    for (size_t i = 0; i < situations->count; i++) {
        Input given = *input;
        given.situation = &situations->items[i];
        given.answered = &(Probes){0};
        wald_input_effect found;
        bool is_simulated;
        if (!sweep_input(job, model, &given, true, &found, &is_simulated))
            return false;
        for (size_t k = 0; k < found.switch_count; k++) {
            found.switches[k].known_count = given.situation->count;
            found.switches[k].known = given.situation->known;
            if (!PUSH(job, &switches, found.switches[k]))
                return false;
        }
    }
    effect->switches = switches.items;
    effect->switch_count = switches.count;
    return true;
}
