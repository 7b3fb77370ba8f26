/* Looking things up in a model. */
#include "model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "model/evaluate.h"

bool model_constant(const Model *model, ExprId id, double *value) {
    const Expr *expr = model_expr(model, id);
    bool is_constant = id && expr->op == OP_NUMBER;
    if (is_constant && value)
        *value = expr->number;
    return is_constant;
}

bool model_is_constant(const Model *model, size_t quantity) {
    return model_constant(model, model_quantity(model, quantity)->definition, NULL);
}

bool model_has_evidence(const Model *model) {
    return model->observations.count || model->plates.count || model->has_absorbed_evidence;
}

size_t model_find(const Model *model, const char *name) {
    return map_get_name(&model->quantity_names, name);
}

size_t model_require(Job *job, const Model *model, const char *name) {
    size_t found = model_find(model, name);
    if (found != NO_INDEX)
        return found;
    Suggestion search = {.typed = name};
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        if (quantity->is_hidden)
            continue;
        if (quantity->family && strcmp(quantity->family, name) == 0) {
            job_record(job, WALD_BAD_INPUT, "'%s' is a family; name one element, such as '%s'",
                       name, quantity->name);
            return NO_INDEX;
        }
        suggestion_offer(&search, quantity->name);
        if (quantity->family)
            suggestion_offer(&search, quantity->family);
    }
    job_record(job, WALD_BAD_INPUT, "the model has no quantity '%s'%s", name,
               suggestion_hint(&search));
    return NO_INDEX;
}

static int by_rank(const void *a, const void *b, void *context) {
    size_t first = *(const size_t *)a;
    size_t second = *(const size_t *)b;
    size_t first_rank = model_quantity(context, first)->rank;
    size_t second_rank = model_quantity(context, second)->rank;
    if (first_rank != second_rank)
        return first_rank < second_rank ? -1 : 1;
    return COMPARE(first, second);
}

/* Appends what is not hidden, of one family or (for NULL) of any, in the order of the file. */
static bool list_visible(Job *job, const Model *model, const char *family, Indices *listed) {
    size_t start = listed->count;
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        bool wanted = !family || (quantity->family && strcmp(quantity->family, family) == 0);
        if (wanted && !quantity->is_hidden && !PUSH(job, listed, i))
            return false;
    }
    if (listed->count > start)
        qsort_r(listed->items + start, listed->count - start, sizeof(size_t), by_rank,
                (void *)model);
    return true;
}

bool model_listed(Job *job, const Model *model, Indices *listed) {
    return list_visible(job, model, NULL, listed);
}

bool model_select(Job *job, const Model *model, const char *name, Indices *selected) {
    size_t start = selected->count;
    if (model_find(model, name) == NO_INDEX && !list_visible(job, model, name, selected))
        return false;
    if (selected->count > start)
        return true;
    size_t found = model_require(job, model, name);
    return found != NO_INDEX && PUSH(job, selected, found);
}

bool model_varying(Job *job, const Model *model, Indices *varying) {
    size_t kept = varying->count;
    if (!model_listed(job, model, varying))
        return false;
    for (size_t i = kept; i < varying->count; i++)
        if (!model_is_constant(model, varying->items[i]))
            varying->items[kept++] = varying->items[i];
    varying->count = kept;
    return true;
}

bool model_decisions(Job *job, const Model *model, Indices *decisions) {
    for (size_t i = 0; i < model->quantities.count; i++)
        if (model_quantity(model, i)->kind == QUANTITY_DECISION && !PUSH(job, decisions, i))
            return false;
    return true;
}

size_t position_among(const double *values, size_t count, double value) {
    if (!count)
        return NO_INDEX;
    double guess = likely_position(values[0], value);
    if (guess >= 0 && guess < (double)count && values[(size_t)guess] == value)
        return (size_t)guess;
    for (size_t i = 0; i < count; i++)
        if (values[i] == value)
            return i;
    return NO_INDEX;
}

size_t model_state(const Model *model, size_t quantity, double value) {
    const Quantity *owner = model_quantity(model, quantity);
    return position_among(owner->states, owner->state_count, value);
}

size_t model_state_named(const Model *model, size_t quantity, const char *text) {
    size_t label = map_get_name(&model->label_names, text);
    size_t state = label == NO_INDEX ? NO_INDEX : model_state(model, quantity, label_code(label));
    double number;
    if (state == NO_INDEX && number_parse(text, strlen(text), &number))
        return model_state(model, quantity, number);
    return state;
}

const char *model_show(Job *job, const Model *model, double value) {
    if (is_label(value))
        return model->labels.items[label_index(value)];
    if (isnan(value))
        return "not a number";
    const char *shown = text_format(job, "%.12g", value);
    return shown ? shown : "?";
}

wald_value model_export(Job *job, const Model *model, double value) {
    if (!is_label(value))
        return (wald_value){.number = value};
    return (wald_value){.label = text_duplicate(job, model->labels.items[label_index(value)])};
}

bool model_question_texts(Job *job, const Model *model, wald_strings *reported) {
    const char **texts = NEW(job, const char *, model->questions.count);
    for (size_t i = 0; texts && i < model->questions.count; i++)
        texts[i] = text_duplicate(job, model->questions.items[i].text);
    *reported = (wald_strings){model->questions.count, texts};
    return !job_failed(job);
}

double model_import(const Model *model, wald_value value) {
    return value.label ? label_code(map_get_name(&model->label_names, value.label)) : value.number;
}

bool model_is_observed(const Model *model, size_t quantity) {
    for (size_t i = 0; i < model->observations.count; i++)
        if (model->observations.items[i].kind == OBSERVED_VALUE &&
            model->observations.items[i].quantity == quantity)
            return true;
    return false;
}

bool add_model_notes(Job *job, const Model *model, wald_strings *notes) {
    for (size_t i = 0; i < model->notes.count; i++)
        if (!add_note(job, notes, model->notes.items[i]))
            return false;
    return true;
}
