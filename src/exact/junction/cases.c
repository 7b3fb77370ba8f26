#include "exact/junction/cases.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/digits.h"
#include "base/number.h"
#include "base/text.h"

enum { LONGEST_STATE = 255, STATES_LISTED = 8 };

/* The quantity with this name, or else the only one whose name is alike. */
static size_t quantity_for(Job *job, const Model *model, const Sheet *header, size_t column) {
    const char *name = header->names[column];
    size_t found = model_find(model, name);
    if (found != NO_INDEX)
        return found;
    size_t alike = 0;
    Suggestion search = {.typed = name};
    for (size_t i = 0; i < model->quantities.count; i++) {
        if (model_quantity(model, i)->is_hidden)
            continue;
        suggestion_offer(&search, model_quantity(model, i)->name);
        if (names_alike(name, model_quantity(model, i)->name)) {
            found = i;
            alike++;
        }
    }
    if (alike == 1)
        return found;
    job_record_in(job, header->name, header->header_line, sheet_field(header, column),
                  "the column '%s' names no quantity of the model%s", name,
                  search.nearest ? suggestion_hint(&search)
                                 : "; rename it, or list it in --ignore");
    return NO_INDEX;
}

/* A column without a name holds row numbers, as R and pandas write them. */
static const bool *mark_ignored(Job *job, wald_cases cases) {
    bool *is_ignored = NEW(job, bool, cases.table->column_count);
    for (size_t column = 0; is_ignored && column < cases.table->column_count; column++)
        is_ignored[column] = !cases.table->names[column][0];
    for (size_t i = 0; is_ignored && i < cases.ignored.count; i++) {
        size_t column = sheet_column(job, cases.table, cases.ignored.items[i]);
        if (column == NO_INDEX)
            return NULL;
        is_ignored[column] = true;
    }
    return is_ignored;
}

/* One of the columns that Netica adds, unless the model has a quantity of that name. */
static bool is_netica_column(const Model *model, const char *name, const char *reserved) {
    return strcasecmp(name, reserved) == 0 && model_find(model, name) == NO_INDEX;
}

bool case_columns_match(Job *job, const Model *model, wald_cases cases, CaseColumns *columns) {
    const Sheet *header = cases.table;
    *columns = (CaseColumns){model, 0, NEW(job, CaseColumn, header->column_count), NO_INDEX};
    bool *is_taken = NEW(job, bool, model->quantities.count);
    const bool *is_ignored = mark_ignored(job, cases);
    if (!columns->items || !is_taken || !is_ignored)
        return false;
    for (size_t column = 0; column < header->column_count; column++) {
        if (is_ignored[column] || is_netica_column(model, header->names[column], "IDnum"))
            continue;
        if (is_netica_column(model, header->names[column], "NumCases")) {
            columns->repeats = column;
            continue;
        }
        size_t quantity = quantity_for(job, model, header, column);
        if (quantity == NO_INDEX)
            return false;
        if (is_taken[quantity])
            return fail_in(job, header->name, header->header_line, sheet_field(header, column),
                           "two columns name '%s'; remove one",
                           model_quantity(model, quantity)->name);
        is_taken[quantity] = true;
        columns->items[columns->count++] = (CaseColumn){column, quantity};
    }
    return columns->count > 0 ||
           fail_in(job, header->name, 1, 0, "the first row must name quantities of the model");
}

static bool list_spellings(Job *job, const Model *model, CaseColumn *column) {
    for (size_t state = 0; state < column->states->count; state++) {
        double value = column->states->values[state];
        if (!is_label(value) && value != floor(value)) /* "1.250" depends on the decimal mark. */
            continue;
        const char *text = is_label(value) ? model->labels.items[label_index(value)]
                                           : text_duplicate(job, digits_of(value).text);
        if (!text || !map_put_name(job, &column->spellings, text, state))
            return false;
    }
    return true;
}

bool case_columns_bind(Job *job, CaseColumns *columns, const Network *network) {
    for (size_t i = 0; i < columns->count; i++) {
        CaseColumn *column = &columns->items[i];
        column->variable = network->variable_of[column->quantity];
        column->states = network_variable(network, column->variable);
        if (!list_spellings(job, columns->model, column))
            return false;
    }
    return true;
}

/* A spreadsheet saves the state "true" as TRUE. NaN unless just one state matches. */
static double state_in_any_case(const Model *model, const Quantity *quantity, const char *text) {
    double found = NAN;
    size_t matches = 0;
    for (size_t i = 0; i < quantity->state_count; i++) {
        double state = quantity->states[i];
        const char *name = is_label(state) ? model->labels.items[label_index(state)]
                           : state == 1    ? "true"
                           : state == 0    ? "false"
                                           : NULL;
        if (name && strcasecmp(text, name) == 0) {
            found = state;
            matches++;
        }
    }
    return matches == 1 ? found : NAN;
}

static const char *describe_states(Job *job, const Model *model, size_t index, const char *text) {
    const Quantity *quantity = model_quantity(model, index);
    Suggestion search = {.typed = text};
    Text listed = {0};
    for (size_t i = 0; i < quantity->state_count; i++) {
        const char *name = model_show(job, model, quantity->states[i]);
        suggestion_offer(&search, name);
        if (i < STATES_LISTED)
            text_print(job, &listed, "%s%s",
                       i ? list_separator(i, quantity->state_count, " and ") : "; its states are ",
                       name);
    }
    if (quantity->state_count > STATES_LISTED)
        text_print(job, &listed, " and %zu more", quantity->state_count - STATES_LISTED);
    const char *message = text_format(
        job, "'%s' is not a %s of '%s'%s", text, quantity->state_count ? "state" : "value",
        quantity->name, search.nearest ? suggestion_hint(&search) : text_string(&listed));
    return message ? message : "";
}

/* NaN if the text names no state. */
static double state_named(const Model *model, size_t index, const char *text) {
    const Quantity *quantity = model_quantity(model, index);
    size_t state = model_state_named(model, index, text);
    return state == NO_INDEX ? state_in_any_case(model, quantity, text) : quantity->states[state];
}

static bool read_bound(const char *text, size_t length, double *bound) {
    bool is_negative = *text == '-';
    *bound = is_negative ? -INFINITY : INFINITY;
    return strncasecmp(text + is_negative, "inf", 3) == 0 || number_parse(text, length, bound);
}

/* Among states such as "100 to 110". An interval holds its lower bound, and the highest one both.
 */
static double interval_holding(const Model *model, const Quantity *quantity, double number) {
    double at_bound = NAN, first, second;
    for (size_t i = 0; i < quantity->state_count; i++) {
        const char *name = is_label(quantity->states[i])
                               ? model->labels.items[label_index(quantity->states[i])]
                               : "";
        const char *to = strstr(name, " to ");
        if (!to || !read_bound(name, (size_t)(to - name), &first) ||
            !read_bound(to + 4, strlen(to + 4), &second))
            return NAN;
        if (number >= fmin(first, second) && number < fmax(first, second))
            return quantity->states[i];
        if (number == fmax(first, second))
            at_bound = quantity->states[i];
    }
    return at_bound;
}

/* As Netica writes them: "#0" for the first state, or a number within an interval. */
static double state_implied(const Model *model, const Quantity *quantity, const char *text) {
    bool is_position = *text == '#';
    double number;
    if (!number_parse(text + is_position, strlen(text + is_position), &number))
        return NAN;
    if (!is_position)
        return interval_holding(model, quantity, number);
    bool exists = number >= 0 && number < (double)quantity->state_count && number == floor(number);
    return exists ? quantity->states[(size_t)number] : NAN;
}

bool value_named(Job *job, const Model *model, size_t quantity, const char *text, double *value) {
    *value = state_named(model, quantity, text);
    if (!isnan(*value) || (model_quantity(model, quantity)->state_count == 0 &&
                           number_parse(text, strlen(text), value)))
        return true;
    return fail(job, WALD_BAD_INPUT, "%s", describe_states(job, model, quantity, text));
}

bool case_value(Job *job, const Model *model, const CaseColumn *column, const Sheet *sheet,
                size_t row, double *value) {
    const Quantity *quantity = model_quantity(model, column->quantity);
    char spare[CELL_SPARE];
    char text[LONGEST_STATE + 1] = "";
    Cell cell = sheet_cell(sheet, row, column->column, spare);
    memcpy(text, cell.text, MIN(cell.length, LONGEST_STATE));
    *value = NAN;
    if (cell.length == 0 || strcmp(text, "*") == 0)
        return true;
    bool says_missing =
        strcmp(text, "NA") == 0 || strcmp(text, "N/A") == 0 || strcmp(text, "?") == 0;
    if (says_missing && model_state_named(model, column->quantity, text) == NO_INDEX)
        return true;
    if (quantity->type == TYPE_LABEL || !sheet_is_number(sheet, row, column->column))
        *value = state_named(model, column->quantity, text);
    else if (!sheet_number(job, sheet, row, column->column, value))
        return false;
    if (isnan(*value))
        *value = state_implied(model, quantity, text);
    if (!isnan(*value) &&
        (quantity->state_count == 0 || model_state(model, column->quantity, *value) != NO_INDEX))
        return true;
    return fail_in_cell(job, sheet, row, column->column, "%s",
                        describe_states(job, model, column->quantity, text));
}

size_t variable_state(const Variable *variable, double value) {
    for (size_t state = 0; state < variable->count; state++)
        if (variable->values[state] == value)
            return state;
    return NO_INDEX;
}

bool case_state(Job *job, const Model *model, const CaseColumn *column, const Sheet *sheet,
                size_t row, uint32_t *state) {
    char spare[CELL_SPARE];
    Cell cell = sheet_cell(sheet, row, column->column, spare);
    *state = STATE_UNKNOWN;
    if (cell.length == 0 || (cell.length == 1 && cell.text[0] == '*'))
        return true;
    size_t found = map_get(&column->spellings, cell.text, cell.length);
    if (found == NO_INDEX) {
        double value;
        if (!case_value(job, model, column, sheet, row, &value))
            return false;
        found = isnan(value) ? STATE_UNKNOWN : variable_state(column->states, value);
    }
    *state = found == NO_INDEX ? STATE_IMPOSSIBLE : (uint32_t)found;
    return true;
}

wald_variable export_variable(Job *job, const Model *model, size_t quantity, const char *name,
                              const double *values, size_t count) {
    count -= count > 0 && isnan(values[count - 1]);
    wald_value *states = NEW(job, wald_value, count);
    for (size_t i = 0; states && i < count; i++)
        states[i] = model_export(job, model, values[i]);
    ValueType type = model_quantity(model, quantity)->type;
    return (wald_variable){.name = text_duplicate(job, name),
                           .is_condition = type == TYPE_CONDITION,
                           .state_count = count,
                           .states = states,
                           .is_number = type == TYPE_NUMBER};
}
