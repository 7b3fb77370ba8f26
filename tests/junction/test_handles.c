/* The public API for networks. */
#include <pthread.h>

#include "support/check.h"
#include "wald/network.h"

static const char *const clinic = "ill ~ {yes: 0.1, no: 0.9}\n"
                                  "test ~ case ill {yes: {positive: 0.9, negative: 0.1},\n"
                                  "                 no: {positive: 0.2, negative: 0.8}}\n"
                                  "fever ~ bernoulli(case ill {yes: 0.5, no: 0})\n";

static wald_model *parse(const char *text) {
    wald_error error;
    wald_model *model = wald_model_parse(text, NULL, NULL, &error);
    cr_assert(model, "%s", error.message);
    return model;
}

static double log_evidence_of(wald_case *findings) {
    wald_error error;
    double log_evidence;
    return wald_case_log_evidence(findings, &log_evidence, &error) ? log_evidence : NAN;
}

Test(handles, findings_are_entered_replaced_and_taken_back) {
    wald_error error;
    wald_model *model = parse(clinic);
    wald_network *network = wald_network_compile(model, (wald_strings){0}, NULL, &error);
    cr_assert(network, "%s", error.message);
    cr_assert_str_eq(wald_network_find(network, "test", &error)->states[1].label, "negative");
    cr_assert_str_eq(wald_network_variable(network, 2)->name, "fever");
    cr_assert_null(wald_network_variable(network, 3));
    wald_case *findings = wald_case_new(network, &error);
    cr_assert_eq(log_evidence_of(findings), 0);

    cr_assert(wald_case_observe(findings, "test", "positive", &error));
    assert_close(wald_case_posterior(findings, "ill", &error)[0], 1.0 / 3, 1e-14);
    cr_assert(wald_case_weigh(findings, "test", (double[]){4, 2}, 2, &error));
    assert_close(log_evidence_of(findings), log(4 * 0.27 + 2 * 0.73), 1e-14);
    cr_assert(wald_case_observe(findings, "test", NULL, &error));
    assert_close(wald_case_posterior(findings, "ill", &error)[0], 0.1, 1e-14);

    cr_assert(wald_case_observe(findings, "fever", "1", &error));
    cr_assert(wald_case_observe(findings, "ill", "no", &error));
    cr_assert_null(wald_case_posterior(findings, "test", &error));
    cr_assert_eq(error.status, WALD_IMPOSSIBLE);
    wald_case_clear(findings);
    assert_close(wald_case_posterior(findings, "test", &error)[0], 0.27, 1e-14);

    cr_assert_not(wald_case_observe(findings, "test", "postive", &error));
    cr_assert(strstr(error.message, "'positive'"));
    cr_assert_null(wald_case_posterior(findings, "fevre", &error));
    cr_assert(strstr(error.message, "'fever'"));
    cr_assert_not(wald_case_weigh(findings, "test", (double[]){1}, 1, &error));
    cr_assert_not(wald_case_weigh(findings, "test", (double[]){1, NAN}, 2, &error));
    wald_free(findings);
    wald_free(network);
    wald_free(model);
}

Test(handles, extreme_likelihoods_neither_overflow_nor_vanish) {
    wald_error error;
    wald_model *model = parse(clinic);
    wald_network *network = wald_network_compile(model, WALD_STRINGS("ill", "test"), NULL, &error);
    wald_case *findings = wald_case_new(network, &error);
    for (int power = -300; power <= 300; power += 600) {
        double weight = pow(10, power);
        cr_assert(wald_case_weigh(findings, "test", (double[]){weight, 0}, 2, &error));
        cr_assert(wald_case_weigh(findings, "ill", (double[]){weight, weight}, 2, &error));
        assert_close(log_evidence_of(findings), log(0.27) + 2 * log(weight), 1e-13);
        assert_close(wald_case_posterior(findings, "ill", &error)[0], 1.0 / 3, 1e-11);
    }
    wald_free(findings);
    wald_free(network);
    wald_free(model);
}

Test(handles, what_is_not_a_finite_network_is_refused) {
    const char *const models[] = {"x ~ normal(0, 1)", "x ~ poisson(3)"};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        wald_error error;
        wald_model *model = parse(models[i]);
        cr_assert_null(wald_network_compile(model, (wald_strings){0}, NULL, &error));
        cr_assert_eq(error.status, WALD_UNSUPPORTED);
        wald_free(model);
    }
}

static void *ask_often(void *network) {
    wald_error error;
    wald_case *findings = wald_case_new(network, &error);
    bool is_right = findings;
    for (size_t i = 0; is_right && i < 5000; i++)
        is_right = wald_case_observe(findings, "test", i % 2 ? "positive" : "negative", &error) &&
                   fabs(wald_case_posterior(findings, "ill", &error)[0] -
                        (i % 2 ? 1.0 / 3 : 1.0 / 73)) < 1e-14;
    wald_free(findings);
    return is_right ? network : NULL;
}

Test(handles, threads_share_one_compiled_network) {
    wald_error error;
    wald_model *model = parse(clinic);
    wald_network *network = wald_network_compile(model, (wald_strings){0}, NULL, &error);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, ask_often, network), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *outcome;
        pthread_join(threads[i], &outcome);
        cr_assert(outcome);
    }
    wald_free(network);
    wald_free(model);
}

Test(handles, a_table_is_scored_on_one_tree_or_case_by_case) {
    wald_error error;
    wald_model *model = parse(clinic);
    wald_column columns[] = {{"ill", .text = (const char *[]){NULL, "no", NULL}},
                             {"fever", .numbers = (double[]){0, 1, NAN}}};
    wald_table *cases = wald_table_from_columns(columns, COUNT_OF(columns), 3, &error);
    for (int simulating = 0; simulating < 2; simulating++) {
        wald_settings settings = {.method = simulating ? WALD_SIMULATION : WALD_AUTOMATIC,
                                  .draws = 20000};
        wald_scores *scores = wald_score_cases(model, WALD_STRINGS("ill", "test == \"positive\""),
                                               (wald_cases){cases}, &settings, &error);
        cr_assert(scores, "%s", error.message);
        wald_estimate ill = scores->variables[0].probabilities[0];
        wald_estimate positive = scores->variables[1].probabilities[2];
        cr_assert_eq(ill.se > 0, simulating);
        assert_within(ill.value, 1.0 / 19, 1e-14 + 5 * ill.se);
        assert_within(positive.value, 0.27, 1e-14 + 5 * positive.se);
        assert_within(scores->log_evidence[0].value, log(0.95),
                      1e-14 + 5 * scores->log_evidence[0].se);
        cr_assert(!scores->errors[0] && scores->errors[1] && isnan(scores->log_evidence[1].value));
        wald_free(scores);
    }
    wald_free(cases);
    wald_free(model);
}
