/* `data`. */
#include <string.h>

#include "formats/language/expander.h"
#include "model/graph.h"
#include "model/support.h"

static bool read_list(Expander *expander, const Node *list, Plate *plate) {
    plate->rows = list->items.count;
    double *values = NEW(expander->job, double, plate->rows);
    size_t *lines = NEW(expander->job, size_t, plate->rows);
    for (size_t i = 0; values && lines && i < plate->rows; i++) {
        lines[i] = i + 1;
        if (!expand_constant(expander, node_item(list, i), "an item of data", &values[i]))
            return false;
    }
    plate->values = values;
    plate->lines = lines;
    return values && lines;
}

static bool read_column(Expander *expander, const Node *call, Plate *plate) {
    const Column *column = expand_whole_column(expander, call);
    if (!column)
        return false;
    if (column->first_text != NO_INDEX &&
        model_expr(expander->model, plate->law)->type != TYPE_LABEL)
        return refuse_text_column(expander, column);
    plate->rows = column->sheet->row_count;
    size_t *lines = NEW(expander->job, size_t, plate->rows);
    for (size_t row = 0; lines && row < plate->rows; row++) {
        lines[row] = sheet_line(column->sheet, row);
        if (!check_cell(expander, column, row))
            return false;
    }
    plate->values = column->cells;
    plate->file = column->sheet->name;
    plate->lines = lines;
    return lines;
}

/* For a family, `data y[g] = [[1, 2], [3]]` has a list for each element. */
static const Node *own_data(Expander *expander, const Node *target, const Node *value) {
    bool is_nested =
        value->kind == NODE_LIST && value->items.count &&
        (node_item(value, 0)->kind == NODE_LIST || is_whole_column(node_item(value, 0)));
    Symbols indices = {0}, used = {0};
    if (!collect_indices(expander, target, &indices) || !collect_indices(expander, value, &used))
        return NULL;
    if (!indices.count || is_nested || (value->kind != NODE_LIST && used.count))
        return pick_from_list(expander, target, value);
    job_record_at(
        expander->job, value->place,
        "data for a family needs a list or a column for each element, as in [[1, 2], [3]]; for one "
        "value each, observe the elements");
    return NULL;
}

bool expand_data(Expander *expander, const Statement *statement) {
    const Node *target = statement->targets.items[0].value;
    size_t index = expand_quantity(expander, target);
    if (index == NO_INDEX)
        return false;
    const Quantity *quantity = model_quantity(expander->model, index);
    Plate plate = {quantity->name, statement->place, .law = quantity->definition};
    if (quantity->kind != QUANTITY_CHANCE || model_expr(expander->model, plate.law)->op == OP_TABLE)
        return fail_at(expander->job, target->place,
                       "'%s' cannot have data, as it has no distribution of its own after ~",
                       plate.name);
    const Node *value = own_data(expander, target, statement->value);
    if (!value)
        return false;
    bool is_column = value->kind == NODE_CALL && strcmp(value->text, "column") == 0;
    if (!is_column && value->kind != NODE_LIST)
        return fail_at(expander->job, value->place,
                       "expected a list, such as [4.1, 3.8], or column(\"file.csv\", \"name\")");
    if (!(is_column ? read_column(expander, value, &plate) : read_list(expander, value, &plate)))
        return false;
    return !plate.rows || (model_add_plate(expander->job, expander->model, plate) &&
                           PUSH(expander->job, &expander->with_data, index));
}

bool check_data_ancestors(Expander *expander) {
    const Model *model = expander->model;
    size_t count = expander->with_data.count ? model->quantities.count : 0;
    bool *has_data = NEW(expander->job, bool, count);
    size_t *culprit = NEW(expander->job, size_t, count); /* An ancestor of that kind, if any. */
    Indices parents = {0};
    for (size_t i = 0; has_data && i < expander->with_data.count; i++)
        has_data[expander->with_data.items[i]] = true;
    for (size_t i = 0; has_data && culprit && i < count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        if (!model_parents(expander->job, model, i, &parents))
            return false;
        culprit[i] = NO_INDEX;
        for (size_t k = 0; k < parents.count && culprit[i] == NO_INDEX; k++)
            culprit[i] = culprit[parents.items[k]];
        if (has_data[i] && culprit[i] != NO_INDEX)
            return fail_at(expander->job, quantity->place,
                           "'%s' has data, but depends on '%s', which %s; paired rows need an "
                           "index: index i = rows(\"file.csv\"), then %s[i] ~ ... and observe "
                           "%s[i] == column(i, \"name\")",
                           quantity->name, model_quantity(model, culprit[i])->name,
                           has_data[culprit[i]] ? "has data too" : "is a decision", quantity->name,
                           quantity->name);
        if (has_data[i] || quantity->kind == QUANTITY_DECISION)
            culprit[i] = i;
    }
    return has_data && culprit;
}
