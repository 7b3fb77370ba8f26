/* What the engines are promised of a Model, whatever text it came from. */
#include "base/text.h"
#include "formats/source.h"
#include "model/build.h"
#include "model/evaluate.h"
#include "model/graph.h"
#include "support/check.h"

static const Model *parse(const char *text) {
    const wald_model *handle = source_parse(test_job(), "test", text, NULL);
    assert_succeeds(test_job(), handle);
    return source_model(handle);
}

static const Quantity *named(const Model *model, const char *name) {
    cr_assert_neq(model_find(model, name), NO_INDEX, "%s", name);
    return model_quantity(model, model_find(model, name));
}

static void assert_in_order(const Model *model) {
    Indices parents = {0};
    for (size_t i = 0; i < model->quantities.count; i++) {
        assert_succeeds(test_job(), model_parents(test_job(), model, i, &parents));
        for (size_t k = 0; k < parents.count; k++)
            cr_assert_lt(parents.items[k], i);
    }
}

Test(model, a_long_chain_written_backwards_needs_no_deep_stack) {
    const Model *model = parse("index t = 1..100000; v[t] = v[t + 1] + x; v[100001] = 0\n"
                               "x ~ normal(0, 1)");
    assert_in_order(model);
    double *values = NEW(test_job(), double, model->quantities.count);
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        values[i] = quantity->kind == QUANTITY_CHANCE
                        ? 0.5
                        : model_evaluate(model, quantity->definition, (Outcome){values});
    }
    assert_within(values[model_find(model, "v[1]")], 50000, 0);
}

Test(model, a_cycle_is_found_across_any_length) {
    source_parse(test_job(), "test", "index t = 1..5000; v[t] = v[t + 1]; v[5001] = v[1]", NULL);
    assert_refused(test_job(), "cycle");
}

Test(model, observed_rows_are_one_plate) {
    const Model *model = parse("index i = 1..100000; a ~ normal(0, 1)\n"
                               "mean[i] = a * log(i); y[i] ~ normal(mean[i], 1)\n"
                               "when i <= 60000 observe y[i] == i / 10\n"
                               "when i > 60000 observe i < y[i] <= 2 * i");
    cr_assert_eq(model->quantities.count, 1);
    cr_assert_lt(model->expressions.count, 50);
    cr_assert_eq(model->plates.count, 2);
    const Plate *seen = &model->plates.items[0];
    const Plate *censored = &model->plates.items[1];
    cr_assert_eq(seen->rows + censored->rows, 100000);
    assert_within(seen->values[24], 2.5, 0);
    assert_within(censored->low[0], 60001, 0);
    assert_within(censored->high[0], 120002, 0);
    Law law = model_law(model, censored->law, (Outcome){(double[]){3}, 9});
    assert_close(law.distribution.parameters[0], 3 * log(60010), 1e-15);
}

Test(model, rows_that_something_else_uses_are_quantities) {
    const Model *model = parse("index i = 1..1000; y[i] ~ normal(0, 1); observe y[i] == 1\n"
                               "first = y[1]");
    cr_assert_eq(model->plates.count, 0);
    cr_assert_eq(model->observations.count, 1000);
}

Test(model, branches_of_one_kind_become_one_law) {
    const Model *model = parse("c ~ {a: 0.5, b: 0.25, c: rest}\n"
                               "x ~ case c {a: normal(0, 1), else: normal(2, 3)}\n"
                               "y ~ case c {a: {p: 0.5, q: 0.5}, b: \"r\", c: {q: 1}}");
    cr_assert_eq(model_expr(model, named(model, "x")->definition)->op, OP_FAMILY);
    cr_assert_eq(model_expr(model, named(model, "y")->definition)->op, OP_CHOICE);
    cr_assert_eq(named(model, "y")->state_count, 3);
}

Test(model, decisions_over_one_index_take_turns) {
    const Model *model = parse("index t = 1..2; decide a[t] in 0..1; decide b[t] in 0..1\n"
                               "decide last in 0..1");
    const char *const order[] = {"a[1]", "b[1]", "a[2]", "b[2]", "last"};
    Indices decisions = {0};
    model_decisions(test_job(), model, &decisions);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        cr_assert_str_eq(model_quantity(model, decisions.items[i])->name, order[i]);
}

Test(model, what_a_fixed_decision_knew_passes_on) {
    const Model *model = parse("x ~ bernoulli(0.5); decide a in 0..1 knowing x; decide b in 0..1");
    model = model_fix(test_job(), model, &(Intervention){model_find(model, "a"), 1}, 1);
    cr_assert(model_is_constant(model, model_find(model, "a")));
    cr_assert_eq(named(model, "b")->decision.known_count, 1);
    cr_assert_eq(named(model, "b")->decision.known[0], model_find(model, "x"));
}

Test(model, information_moves_ahead_of_the_decisions) {
    const Model *model = parse("decide d in 0..1; x ~ bernoulli(0.5); y = 2 * x; maximize d * y");
    model = model_inform(test_job(), model, (size_t[]){model_find(model, "y")}, 1);
    assert_in_order(model);
    cr_assert_eq(named(model, "d")->decision.known[0], model_find(model, "y"));
}

Test(model, only_values_that_a_formula_can_take_are_listed) {
    const Model *model = parse("die ~ weights {1: 1, 2: 1, 3: 1}; twice = die + die");
    Values values = {0};
    model_quantity_values(test_job(), model, model_find(model, "twice"), 100, &values);
    cr_assert_eq(values.count, 3);
    cr_assert_arr_eq(values.items, ((double[]){2, 4, 6}), 3 * sizeof(double));
}

Test(model, a_scenario_builds_on_a_loaded_model) {
    wald_error error;
    wald_model *base =
        wald_model_parse("n = 2; index t = 1..n; s = sum(t for t)", NULL, NULL, &error);
    wald_scenario longer = {.set = WALD_STRINGS("n=100")};
    wald_model *changed = wald_model_with(base, &longer, NULL, &error);
    const wald_model *handles[] = {base, changed};
    const double sums[] = {3, 5050};
    for (size_t i = 0; i < 2; i++) {
        const Model *model = source_model(handles[i]);
        assert_within(model_evaluate(model, named(model, "s")->definition, (Outcome){0}), sums[i],
                      0);
    }
    wald_free(changed);
    wald_free(base);
}
