#include "commands/call.h"
#include "support/check.h"

static Argument read_as(wald_parameter_type type, const char *text) {
    static wald_parameter parameter;
    parameter = (wald_parameter){"option", type, "one|two"};
    Argument argument = {&parameter};
    argument_read(test_job(), &argument, text);
    return argument;
}

Test(values, a_grid_holds_the_decimals_themselves) {
    NumberList grid = parse_numbers(test_job(), "at", "-1, 0:1:0.1, 3:2:-50%");
    const double wanted[] = {-1, 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 3, 2.5, 2};
    cr_assert_eq(grid.count, COUNT_OF(wanted));
    for (size_t i = 0; i < grid.count; i++)
        assert_within(grid.items[i], wanted[i], 0);
    cr_assert_eq(parse_numbers(test_job(), "at", "0:1:1/3").count, 4);
    cr_assert_eq(parse_numbers(test_job(), "at", "10:25:10").count, 2);
}

Test(values, rows_names_and_choices) {
    Argument rows = read_as(WALD_ROWS, "2..4,9");
    cr_assert(rows.rows.count == 4 && rows.rows.items[2] == 4 && rows.rows.items[3] == 9);
    wald_strings names = split_names(test_job(), "a[1,2], max(x, y) ,\"p,q\"");
    cr_assert_eq(names.count, 3);
    cr_assert_str_eq(names.items[1], "max(x, y)");
    cr_assert_str_eq(read_as(WALD_CHOICE, "TWO").text, "two");
    assert_within(read_as(WALD_PROBABILITY, "0.65%").numbers.items[0], 0.0065, 0);
}

Test(values, refusals) {
    const struct {
        wald_parameter_type type;
        const char *text, *words;
    } cases[] = {{WALD_PROBABILITY, "5", "such as 0.05 or 5%"},
                 {WALD_NUMBER, "1e999", "a number"},
                 {WALD_NUMBER, "", "a number"},
                 {WALD_NUMBERS, "1,,2", "a number"},
                 {WALD_NUMBERS, "1:2", "FROM:TO:STEP"},
                 {WALD_NUMBERS, "1:2:0", "STEP leads"},
                 {WALD_NUMBERS, "2:1:1", "STEP leads"},
                 {WALD_NUMBERS, "0:1:1e-300", "limit"},
                 {WALD_ROWS, "0..3", "count from 1"},
                 {WALD_ROWS, "1-3", "1..30"},
                 {WALD_NAMES, "a,", "commas"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        read_as(cases[i].type, cases[i].text);
        assert_refused(test_job(), cases[i].words);
    }
}

static bool find_value(void *context, const wald_item *item) {
    if (item->key && strcmp(item->key, "value") == 0 && isnan(*(double *)context))
        *(double *)context = item->number;
    return true;
}

Test(operations, run_on_a_model_in_memory) {
    wald_error error;
    wald_model *model = wald_model_load("examples/umbrella.wald", NULL, NULL, &error);
    const wald_argument arguments[] = {{"model", .model = model}, {"given", "forecast=sunshine"}};
    wald_request request = {wald_operation_find("solve", &error), 2, arguments, WALD_AS_JSON};
    wald_document *document = wald_run(&request, NULL, &error);
    double value = NAN;
    cr_assert(document && wald_document_walk(document, find_value, &value, &error), "%s",
              error.message);
    assert_close(value, 600.0 / 7, 1e-12);
    wald_free(document);
    wald_free(model);
}
