/* Making a model: its labels and quantities. */
#include "model/build.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "model/evaluate.h"

static const double zero_and_one[] = {0, 1};

Model *model_new(Job *job, const char *name) {
    Model *model = NEW(job, Model, 1);
    if (!model)
        return NULL;
    model->name = name;
    model->objective = NO_INDEX;
    Expr no_expression = {.op = OP_NUMBER, .number = NAN};
    bool ready = PUSH(job, &model->expressions, no_expression) &&
                 !isnan(model_label(job, model, "none")) && PUSH(job, &model->labels, "not seen");
    return ready ? model : NULL;
}

static void *copy_with_room(Job *job, const void *items, size_t count, size_t room, size_t size) {
    void *copy = job_allocate(job, room, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

/* A copy is made to be added to, and without room the first addition would copy it again. */
#define OWN_ITEMS(job, list)                                                                       \
    ((list)->capacity = (list)->count + (list)->count / 16,                                        \
     (list)->items = copy_with_room(job, (list)->items, (list)->count, (list)->capacity,           \
                                    sizeof *(list)->items))

Model *model_copy(Job *job, const Model *model) {
    Model *copy = COPY(job, Model, model, 1);
    if (!copy)
        return NULL;
    OWN_ITEMS(job, &copy->expressions);
    OWN_ITEMS(job, &copy->quantities);
    OWN_ITEMS(job, &copy->labels);
    OWN_ITEMS(job, &copy->observations);
    OWN_ITEMS(job, &copy->plates);
    OWN_ITEMS(job, &copy->correlations);
    OWN_ITEMS(job, &copy->questions);
    OWN_ITEMS(job, &copy->notes);
    OWN_ITEMS(job, &copy->shared_expressions);
    bool owned = map_own(job, &copy->quantity_names) && map_own(job, &copy->label_names);
    return owned && !job_failed(job) ? copy : NULL;
}

double model_label(Job *job, Model *model, const char *text) {
    size_t index = map_get_name(&model->label_names, text);
    if (index != NO_INDEX)
        return label_code(index);
    const char *copy = text_duplicate(job, text);
    index = model->labels.count;
    bool added = copy && PUSH(job, &model->labels, copy) &&
                 map_put_name(job, &model->label_names, copy, index);
    return added ? label_code(index) : NAN;
}

static bool list_choices(Job *job, const Model *model, const Expr *choice, Quantity *quantity) {
    double *states = NEW(job, double, choice->count / 2);
    if (!states)
        return false;
    for (size_t i = 0; i < choice->count; i += 2)
        states[i / 2] = model_expr(model, choice->arguments[i])->number;
    quantity->states = states;
    quantity->state_count = choice->count / 2;
    return true;
}

static bool find_states(Job *job, const Model *model, Quantity *quantity) {
    const Expr *definition = model_expr(model, quantity->definition);
    if (definition->op == OP_CHOICE)
        return list_choices(job, model, definition, quantity);
    if (quantity->type == TYPE_CONDITION ||
        (definition->op == OP_FAMILY && definition->family->id == FAMILY_BERNOULLI)) {
        quantity->states = zero_and_one;
        quantity->state_count = COUNT_OF(zero_and_one);
    } else if (quantity->type == TYPE_LABEL) {
        Values labels = {0};
        if (!model_values(job, model, quantity->definition, SIZE_MAX, &labels))
            return false;
        quantity->states = labels.items;
        quantity->state_count = labels.count;
    }
    return true;
}

static bool describe(Job *job, Model *model, Quantity *quantity) {
    static const double only_none[] = {LABEL_NONE};
    if (quantity->kind == QUANTITY_DECISION &&
        model_constant_is(model, quantity->decision.skipped, 1)) {
        quantity->kind = QUANTITY_FORMULA;
        quantity->definition = expr_number(job, model, LABEL_NONE);
        if (!quantity->state_count) { /* A `between` stays a number. */
            quantity->states = only_none;
            quantity->state_count = 1;
            return quantity->is_discrete = true;
        }
    }
    if (quantity->kind != QUANTITY_DECISION && !quantity->definition)
        return false;
    const Expr *definition = model_expr(model, quantity->definition);
    if (quantity->kind == QUANTITY_CHANCE && !definition->is_law)
        quantity->kind = QUANTITY_FORMULA;
    if (quantity->type != TYPE_CONDITION)
        quantity->type = !quantity->state_count          ? definition->type
                         : is_label(quantity->states[0]) ? TYPE_LABEL
                                                         : TYPE_NUMBER;
    quantity->is_discrete = quantity->state_count || definition->is_discrete;
    return quantity->state_count || !quantity->definition || find_states(job, model, quantity);
}

size_t model_add(Job *job, Model *model, Quantity draft) {
    size_t index = model->quantities.count;
    draft.reveals = draft.observed_at = NO_INDEX;
    bool added = describe(job, model, &draft) && PUSH(job, &model->quantities, draft) &&
                 (draft.is_hidden || map_put_name(job, &model->quantity_names, draft.name, index));
    return added ? index : NO_INDEX;
}

size_t model_add_hidden(Job *job, Model *model, const char *name, Place place, ExprId definition) {
    Quantity draft = {.name = name, .place = place, .definition = definition, .is_hidden = true};
    return model_add(job, model, draft);
}
