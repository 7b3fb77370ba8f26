/* wald sensitivity */
#include "wald/sensitivity.h"

#include <math.h>
#include <string.h>

#include "commands/operation.h"

/* NAME=LOW:HIGH, or a bare NAME for its usual range. */
static bool parse_range(Job *job, const char *text, wald_input_range *range) {
    const char *sign = strrchr(text, '='), *ends;
    *range = (wald_input_range){text};
    if (!sign)
        return true;
    if (!split_assignment(job, text, sign, "--vary NAME=LOW:HIGH", &range->name, &ends))
        return false;
    const char *colon = strchr(ends, ':');
    const char *list = colon && !strchr(colon + 1, ':')
                           ? text_format(job, "%.*s,%s", (int)(colon - ends), ends, colon + 1)
                           : NULL;
    NumberList numbers = list ? parse_numbers(job, "vary", list) : (NumberList){0};
    if (numbers.count != 2 || !(numbers.items[0] < numbers.items[1]))
        return fail(job, WALD_BAD_USAGE, "--vary takes NAME=LOW:HIGH with LOW below HIGH, not '%s'",
                    text);
    range->low = numbers.items[0];
    range->high = numbers.items[1];
    return true;
}

static bool parse_request(Job *job, const Call *call, wald_sensitivity_request *request) {
    wald_strings vary = arg_strings(call, "vary");
    wald_strings axes = arg_strings(call, "two-way");
    if (arg_given(call, "two-way") && axes.count != 2)
        return fail(job, WALD_BAD_USAGE, "--two-way needs two names, as in --two-way price,demand");
    wald_input_range *ranges = NEW(job, wald_input_range, vary.count);
    for (size_t i = 0; ranges && i < vary.count; i++)
        if (!parse_range(job, vary.items[i], &ranges[i]))
            return false;
    *request = (wald_sensitivity_request){vary.count, ranges, axes.count ? axes.items[0] : NULL,
                                          axes.count ? axes.items[1] : NULL};
    return ranges;
}

static const char *switch_phrase(Document *doc, const wald_switch *change) {
    const char *text = phrase(doc, "from %s to %s at %s", show_value(doc, change->from),
                              show_value(doc, change->to), show_estimate(doc, change->at));
    for (size_t k = 0; k < change->known_count; k++)
        text = phrase(doc, "%s %s %s is %s", text, k ? "and" : "if", change->known[k].name,
                      show_value(doc, change->known[k].state));
    return text;
}

static void put_switch(Node *node, const wald_switch *change) {
    put_estimate(node, "at", change->at);
    put_value(node, "from", change->from);
    put_value(node, "to", change->to);
    Node *when = change->known_count ? put_object(node, "when") : NULL;
    for (size_t k = 0; k < change->known_count; k++)
        put_value(when, change->known[k].name, change->known[k].state);
}

static void say_headline(Document *doc, const wald_sensitivity *result) {
    size_t deciding = 0;
    for (size_t i = 0; i < result->input_count; i++)
        deciding += result->inputs[i].switch_count > 0;
    const char *value = show_estimate(doc, result->value);
    const char *subject =
        result->has_best
            ? phrase(doc, "option, %s (worth %s),", show_value(doc, result->best), value)
            : phrase(doc, "rule for %s (worth %s)",
                     result->has_switches ? result->first_decision : "", value);
    if (result->has_switches)
        headline(doc, "The best %s %s", subject,
                 deciding ? "depends on" : "stays best while any one input moves.");
    else
        headline(doc, "The value is %s.", value);
    Text names = {0};
    for (size_t i = 0, shown = 0; i < result->input_count; i++)
        if (result->inputs[i].switch_count > 0)
            text_print(doc->job, &names, "%s%s", list_separator(shown++, deciding, " and "),
                       result->inputs[i].name);
    if (deciding > 0)
        headline(doc, "%s.", text_string(&names));
    if (result->input_count > 1 && result->inputs[0].swing.value > 0)
        headline(doc, "The value moves most with %s.", result->inputs[0].name);
}

static void add_curve(Document *doc, const wald_sensitivity *result, const wald_input_effect *input,
                      Node *node) {
    const Field fields[] = {FIELD(wald_sensitivity_point, at), FIELD(wald_sensitivity_point, value),
                            FIELD(wald_sensitivity_point, best)};
    Node *curve = PUT_RECORDS(node, "curve", input->curve, input->point_count, fields,
                              COUNT_OF(fields) - !result->has_best);
    enum { MOST_CURVES = 6 };
    if (input - result->inputs >= MOST_CURVES)
        return;
    Chart *chart =
        add_chart(doc, CHART_LINES, phrase(doc, "The best value as %s varies", input->name),
                  input->name, "Value");
    chart_series(chart, (Series){.rows = curve, .x = "at", .y = "value"});
    for (size_t i = 0; i < input->switch_count; i++)
        chart_mark(chart, MARK_X, input->switches[i].at.value, 0,
                   phrase(doc, "%s → %s", show_value(doc, input->switches[i].from),
                          show_value(doc, input->switches[i].to)));
}

static void put_input(Document *doc, const wald_sensitivity *result, const wald_input_effect *input,
                      Node *node) {
    const wald_sensitivity_point *low = input->curve;
    const wald_sensitivity_point *high = input->curve + input->point_count - 1;
    put_number(node, "base", input->base);
    put_number(node, "low", low->at);
    put_number(node, "high", high->at);
    put_estimate(node, "low_value", low->value);
    put_estimate(node, "high_value", high->value);
    put_estimate(node, "swing", input->swing);
    if (result->has_best) {
        put_value(node, "low_best", low->best);
        put_value(node, "high_best", high->best);
    }
    Node *switches = put_list(node, "switches");
    for (size_t i = 0; i < input->switch_count; i++)
        put_switch(put_object(switches, NULL), &input->switches[i]);
    add_curve(doc, result, input, node);
}

static void say_switches(Document *doc, const wald_sensitivity *result,
                         const wald_input_effect *input) {
    Text changes = {0};
    for (size_t i = 0; i < input->switch_count; i++)
        text_print(doc->job, &changes, "%s%s", list_separator(i, input->switch_count, ", and "),
                   switch_phrase(doc, &input->switches[i]));
    if (input->switch_count > 0)
        say(doc, "As %s rises, %s changes %s.", input->name, result->first_decision,
            text_string(&changes));
}

static void add_inputs(Document *doc, const wald_sensitivity *result, Node *inputs) {
    Chart *tornado = add_chart(doc, CHART_TORNADO, "What moves the value", "Input", "Value");
    chart_series(tornado, (Series){.rows = inputs, .low = "low_value", .high = "high_value"});
    chart_mark(tornado, MARK_Y, 0, result->value.value,
               phrase(doc, "As it stands: %s", show_supported(doc, result->value)));
    for (size_t i = 0; i < result->input_count; i++)
        put_input(doc, result, &result->inputs[i], put_object(inputs, result->inputs[i].name));
    add_table(doc, inputs,
              COLUMNS({"input", "Input", AS_KEY}, {"low", "Low"}, {"high", "High"},
                      {"low_value", "Value if low"}, {"high_value", "Value if high"},
                      {"swing", "Swing"}, {"low_best"}, {"high_best"}));
    for (size_t i = 0; i < result->input_count; i++)
        say_switches(doc, result, &result->inputs[i]);
}

/* The map in letters, with a key. Options past the alphabet share a mark. */
static void add_letter_map(Document *doc, const wald_two_way_map *map) {
    enum { LETTERS = 26 };
    const char *options[LETTERS];
    size_t count = 0;
    Text lines = {0};
    for (size_t row = map->rows; row-- > 0;) {
        const wald_map_cell *cells = map->cells + row * map->columns;
        text_print(doc->job, &lines, "%12s ", show_rounded(doc, cells->y, 4));
        for (size_t column = 0; column < map->columns; column++) {
            const char *best = show_value(doc, cells[column].best);
            size_t letter = 0;
            while (letter < count && strcmp(options[letter], best) != 0)
                letter++;
            if (letter == count && count < LETTERS)
                options[count++] = best;
            text_print(doc->job, &lines, " %c", letter < count ? 'A' + (int)letter : '?');
        }
        text_print(doc->job, &lines, "\n");
    }
    const char *least = show_rounded(doc, map->cells[0].x, 4);
    int room = (int)fmax(0, 2 * (double)map->columns - 2 - (double)strlen(least));
    text_print(doc->job, &lines, "%14s%s %*s\n\n", "", least, room,
               show_rounded(doc, map->cells[map->columns - 1].x, 4));
    for (size_t i = 0; i < count; i++)
        text_print(doc->job, &lines, "%14s%c = %s\n", "", 'A' + (int)i, options[i]);
    add_text_picture(
        doc, phrase(doc, "The best option, with %s across and %s up", map->across, map->down),
        text_string(&lines));
}

static Node *put_map(Document *doc, const wald_two_way_map *map) {
    Node *node = put_object(doc->root, "two_way");
    put_string(node, "x", map->across);
    put_string(node, "y", map->down);
    Node *cells = PUT_RECORDS(node, "cells", map->cells, map->columns * map->rows,
                              FIELDS(FIELD(wald_map_cell, x), FIELD(wald_map_cell, y),
                                     FIELD(wald_map_cell, best), FIELD(wald_map_cell, value)));
    Chart *chart = add_chart(doc, CHART_MAP, "The best option", map->across, map->down);
    chart_series(chart, (Series){.rows = cells, .x = "x", .y = "y", .label = "best"});
    return cells;
}

static bool run(Job *job, const Call *call, Document *doc) {
    wald_sensitivity_request request;
    const wald_model *model = parse_request(job, call, &request) ? arg_model(job, call) : NULL;
    const wald_sensitivity *result =
        model ? keep(job, wald_find_sensitivity(model, &request, &job->settings, job->error))
              : NULL;
    if (!result)
        return false;
    put_method(doc, result->method, result->draws);
    put_estimate(doc->root, "value", result->value);
    if (result->has_best)
        put_value(doc->root, "best", result->best);
    say_headline(doc, result);
    Node *inputs = put_object(doc->root, "inputs");
    Node *cells = result->map.across ? put_map(doc, &result->map) : NULL;
    add_inputs(doc, result, inputs);
    if (result->map.across) {
        add_letter_map(doc, &result->map);
        set_csv_table(doc, cells, COLUMNS({"x"}, {"y"}, {"best"}, {"value"}));
    }
    say_each(doc, result->notes);
    return true;
}

const Operation sensitivity_operation = {
    {"sensitivity", "See which inputs move the value, and where the best option changes",
     "Solves the model again as each input moves, and lists the widest swing first. With no --vary "
     "each named constant moves by 20% either way, less where the model would turn invalid, and "
     "each uncertain number that has no parents from its 10th to its 90th percentile.",
     "wald sensitivity examples/health-plan.wald --vary survey_cost=0:10000\n"
     "wald sensitivity -e 'p = 0.4; cost = 30; win ~ bernoulli(p); decide bid in {no, yes}; "
     "maximize (bid == \"yes\") * (100 * win - cost)' --two-way p,cost"},
    PARAMETERS(
        {"vary", WALD_TEXT, "NAME=LOW:HIGH", "Move this input over this range", .repeatable = true},
        {"two-way", WALD_NAMES, "A,B", "Map the best option over two inputs"}),
    .takes = TAKES_MODEL | TAKES_SIMULATION,
    .run = run};
