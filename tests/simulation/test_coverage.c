/* Over many seeds, intervals of two standard errors hold the exact answer about 95% of the time. */
#include "probability/family.h"
#include "support/check.h"
#include "wald/decisions.h"

enum { SEEDS = 400, MOST_FIGURES = 24 };

typedef struct Score {
    size_t count, next;
    double held[MOST_FIGURES];
} Score;

static void score(Score *scores, wald_estimate estimate, double truth) {
    scores->held[scores->next++] += fabs(estimate.value - truth) <= 2 * estimate.se;
    scores->count = scores->next;
}

/* The share's own standard error is 1.1%. */
static void assert_covered(const Score *scores) {
    for (size_t i = 0; i < scores->count; i++)
        cr_expect(scores->held[i] >= 0.915 * SEEDS && scores->held[i] <= 0.99 * SEEDS,
                  "figure %zu was held %g times in %d", i, scores->held[i], SEEDS);
}

static wald_model *parse(const char *text) {
    wald_error error;
    wald_model *model = wald_model_parse(text, NULL, NULL, &error);
    cr_assert(model, "%s", error.message);
    return model;
}

static wald_settings simulated(uint64_t seed) {
    return (wald_settings){WALD_SIMULATION, seed, 5000, .threads = 1};
}

static wald_solution *solve(const wald_model *model, wald_settings settings) {
    wald_error error;
    wald_solution *solution = wald_solve(model, NULL, &settings, &error);
    cr_assert(solution, "%s", error.message);
    return solution;
}

Test(coverage, of_a_query) {
    wald_model *model = parse("a ~ gamma(shape = 2, rate = 3); b ~ gamma(shape = 1.5, rate = 3)");
    Distribution sum = distribution_of(FAMILY_GAMMA, (double[]){3.5, 3});
    const double levels[] = WALD_QUANTILE_LEVELS;
    Score scores = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++, scores.next = 0) {
        wald_error error;
        wald_settings settings = simulated(seed);
        wald_beliefs *found =
            wald_query(model, WALD_STRINGS("a + b", "a + b > 2"), &settings, &error);
        cr_assert(found, "%s", error.message);
        const wald_summary *summary = &found->beliefs[0].summary;
        score(&scores, summary->mean, distribution_mean(&sum));
        score(&scores, summary->sd, distribution_sd(&sum));
        for (size_t i = 0; i < WALD_QUANTILE_COUNT; i++)
            score(&scores, summary->quantiles[i],
                  distribution_quantile(&sum, levels[i], LOWER_TAIL));
        score(&scores, found->beliefs[1].outcomes[1].probability,
              distribution_tail(&sum, 2, UPPER_TAIL));
        wald_free(found);
    }
    assert_covered(&scores);
    wald_free(model);
}

/* A normal's certain equivalent is its mean less its variance over twice the tolerance. */
Test(coverage, of_certain_equivalents_and_their_difference) {
    wald_model *model = parse("x ~ normal(10, 4); y ~ normal(0, 1); decide d in {all, half}\n"
                              "risk_tolerance 8; maximize case d {all: x, half: x / 2 + y}");
    Score scores = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++, scores.next = 0) {
        wald_solution *found = solve(model, simulated(seed));
        score(&scores, found->options[0].value, 10 - 16.0 / 16);
        score(&scores, found->options[1].value, 5 - 5.0 / 16);
        score(&scores, found->options[1].shortfall, 5 - 11.0 / 16);
        score(&scores, found->risk_profile.summary.mean, 10);
        wald_free(found);
    }
    assert_covered(&scores);
    wald_free(model);
}

Test(coverage, of_a_strategy_against_the_exact_engine) {
    wald_model *model = parse(
        "oil ~ {dry: 0.5, wet: 0.3, soaking: 0.2}\n"
        "sign ~ case oil {dry: {poor: 0.9, good: rest}, else: {poor: 0.2, good: rest}}\n"
        "decide test in {yes, no}; decide drill in {yes, no} knowing sign when test == \"yes\"\n"
        "maximize (drill == \"yes\") * case oil {dry: -70, wet: 50, soaking: 200} - 5 * (test == "
        "\"yes\")");
    wald_solution *exact = solve(model, (wald_settings){WALD_EXACT});
    Score scores = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++, scores.next = 0) {
        wald_solution *found = solve(model, simulated(seed));
        for (size_t i = 0; i < 2; i++)
            score(&scores, found->options[i].value, exact->options[i].value.value);
        const wald_rule *rule = &found->strategy[1].rules[1], *truth = &exact->strategy[1].rules[1];
        score(&scores, rule->probability, truth->probability.value);
        score(&scores, rule->value, truth->value.value);
        wald_free(found);
    }
    assert_covered(&scores);
    wald_free(exact);
    wald_free(model);
}

/* Mine if 10 + 0.64 (assay - 10) is positive. */
Test(coverage, of_a_threshold) {
    wald_model *model = parse("deposit ~ normal(10, 40); assay ~ normal(deposit, 30)\n"
                              "decide d in {0, 1} knowing assay; maximize d * deposit");
    double held = 0;
    for (uint64_t seed = 1; seed <= SEEDS / 4; seed++) {
        wald_solution *found = solve(model, simulated(seed));
        cr_assert(found->strategy[0].rule_count == 2);
        wald_estimate threshold = found->strategy[0].rules[0].known[0].to;
        held += fabs(threshold.value + 5.625) <= 2 * threshold.se;
        wald_free(found);
    }
    cr_expect(held >= 0.85 * SEEDS / 4, "held %g times", held);
    wald_free(model);
}
