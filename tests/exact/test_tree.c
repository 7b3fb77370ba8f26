#include "support/check.h"
#include "wald/tree.h"

static const char lawsuit[] =
    "merit ~ {strong: 0.4, weak: 0.6}; rain ~ bernoulli(0.5)\n"
    "verdict ~ case merit {strong: {win: 0.8, lose: rest}, weak: {win: 0.2, lose: rest}}\n"
    "ruling ~ case merit {strong: {reversed: 0.6, upheld: rest}, weak: {reversed: 0.1, upheld: "
    "rest}}\n"
    "decide route in {settle, trial}\n"
    "when route == \"trial\" decide next in {stop, appeal when verdict == \"lose\"} knowing rain, "
    "verdict\n"
    "won = verdict == \"win\" or (next == \"appeal\" and ruling == \"reversed\")\n"
    "maximize case route {settle: 180, trial: 600 * won - 90 - 50 * (next == \"appeal\")}";

static wald_tree *tree_of(const char *text, wald_error *error) {
    wald_model *model = wald_model_parse(text, NULL, NULL, error);
    cr_assert(model, "%s", error->message);
    wald_tree *tree = wald_decision_tree(model, NULL, error);
    wald_free(model);
    return tree;
}

Test(tree, leaves_out_what_no_longer_matters) {
    wald_error error;
    wald_tree *tree = tree_of(lawsuit, &error);
    cr_assert(tree, "%s", error.message);
    const wald_tree_node *settle = &tree->root.children[0];
    const wald_tree_node *trial = &tree->root.children[1];
    cr_assert(settle->kind == WALD_END_NODE && settle->value == 180 && !settle->is_chosen);
    cr_assert(trial->is_chosen);
    cr_assert_str_eq(trial->name, "verdict");
    assert_close(trial->value, 203.6, 1e-12);

    const wald_tree_node *lost = &trial->children[1];
    assert_close(lost->probability, 0.56, 1e-12);
    cr_assert(lost->kind == WALD_DECISION_NODE && lost->child_count == 2);
    cr_assert(lost->children[0].kind == WALD_END_NODE && lost->children[0].value == -90);
    const wald_tree_node *appeal = &lost->children[1];
    cr_assert_str_eq(appeal->name, "ruling");
    assert_close(appeal->children[0].probability, 0.096 / 0.56, 1e-12);
    cr_assert_eq(tree->node_count, 10);
    wald_free(tree);
}

Test(tree, rolls_back_costs_under_a_risk_tolerance) {
    wald_error error;
    wald_tree *tree = tree_of("loss ~ {0: 0.9, 1000: 0.1}; decide cover in {no, yes}\n"
                              "minimize if cover == \"yes\" then 150 else loss; risk_tolerance 500",
                              &error);
    cr_assert(tree, "%s", error.message);
    assert_close(tree->root.children[0].value, 500 * log(0.9 + 0.1 * exp(2)), 1e-12);
    cr_assert(tree->root.value == 150 && tree->root.children[1].is_chosen);
    wald_free(tree);
}

Test(tree, refuses_what_it_cannot_draw) {
    wald_error error;
    cr_assert_null(
        tree_of("index t = 1..40; x[t] ~ bernoulli(0.5); maximize sum(x[t] for t)", &error));
    cr_assert_eq(error.status, WALD_TOO_LARGE);
    cr_assert_null(tree_of("x ~ normal(0, 1); decide d in 0..1; maximize x * d", &error));
    cr_assert(strstr(error.message, "'x' is continuous"));
}
