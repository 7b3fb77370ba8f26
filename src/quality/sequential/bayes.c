/* The sequential test of least expected cost. With no end it has constant bounds on the likelihood
 * ratio (Wald and Wolfowitz), which are read from the early part of a long induction or, where
 * events are rare, found by policy iteration. */
#include "quality/sequential/induction.h"
#include "quality/sequential/leaps.h"

/* Below this rate of leaps, some twenty passes of them are quicker than one induction. */
#define RARE 0.01

/* Bounds that are surely no narrower than the best: an error that is left should not cost less
 * than the observations that would make it e times rarer. */
static Rule widest_rule(const wald_hypotheses *hypotheses, const wald_error_costs *costs) {
    LogRatio ratio = log_ratio_of(hypotheses);
    double drift = fmax(log_ratio_at(ratio, 1, hypotheses->alternative),
                        -log_ratio_at(ratio, 1, hypotheses->null));
    return rule_of_bounds(hypotheses, -log1p(costs->miss * drift / costs->sample) - 0.5,
                          log1p(costs->false_alarm * drift / costs->sample) + 0.5);
}

/* For counts, each line goes midway between the nearest sums that stop and that go on. */
static Rule straighten(const Induction *induction, size_t rows) {
    wald_observation family = induction->hypotheses.family;
    Rule rule = rule_of_bounds(&induction->hypotheses, 0, 0);
    Limits stopping = {-INFINITY, INFINITY}, going = {INFINITY, -INFINITY};
    for (size_t n = is_counted(family) ? 0 : rows; n <= rows; n++) {
        Limits limits = induction->limits.items[n];
        double middle = rule.slope * (double)n, step = is_counted(family) ? 1 : 0;
        if (family == WALD_NORMAL || limits.low >= 0)
            stopping.low = fmax(stopping.low, limits.low - middle);
        if (family != WALD_BERNOULLI || limits.high <= (double)n)
            stopping.high = fmin(stopping.high, limits.high - middle);
        if (limits.low + step > limits.high - step)
            continue;
        going.low = fmin(going.low, limits.low + step - middle);
        going.high = fmax(going.high, limits.high - step - middle);
    }
    rule.low = isfinite(stopping.low) ? (stopping.low + going.low) / 2 : going.low - 1e-6;
    rule.high = isfinite(stopping.high) ? (stopping.high + going.high) / 2 : going.high + 1e-6;
    return rule;
}

/* The induction's lattice must span a life under the null, and resolve one under either hypothesis.
 * So the shorter life is made the null, which leaves the limits on the sum as they were. */
static Prices price_errors(wald_error_costs costs, wald_hypotheses *hypotheses) {
    if (hypotheses->family == WALD_EXPONENTIAL && !is_rising(hypotheses)) {
        *hypotheses =
            (wald_hypotheses){WALD_EXPONENTIAL, hypotheses->alternative, hypotheses->null};
        costs = (wald_error_costs){1 - costs.prior, costs.miss, costs.false_alarm, costs.sample};
    }
    return (Prices){log((1 - costs.prior) * costs.false_alarm), log(costs.prior * costs.miss),
                    hypotheses->null, (1 - costs.prior) * costs.sample, costs.prior * costs.sample};
}

/* At each best bound, stopping costs the same as a test that starts there. These are the bounds at
 * which that holds for tests of this width. They are never wider than the best. */
static bool break_even_bounds(Assessor *assessor, const wald_error_costs *costs, double width,
                              Limits *bounds) {
    const wald_hypotheses *hypotheses = &assessor->hypotheses;
    Lanes means = both_hypotheses(hypotheses);
    Rule from_low = rule_of_bounds(hypotheses, 0, width);
    Rule from_high = rule_of_bounds(hypotheses, -width, 0);
    Performance low, high;
    if (!follow_rule(assessor, &from_low, &means, &low) ||
        !follow_rule(assessor, &from_high, &means, &high))
        return false;
    double low_cost = costs->false_alarm * low.reject.at[0] + costs->sample * low.expected_n.at[0];
    double low_gain = costs->miss * low.reject.at[1] - costs->sample * low.expected_n.at[1];
    double high_gain =
        costs->false_alarm * high.accept.at[0] - costs->sample * high.expected_n.at[0];
    double high_cost = costs->miss * high.accept.at[1] + costs->sample * high.expected_n.at[1];
    double odds = costs->prior / (1 - costs->prior);
    *bounds = (Limits){log(low_cost / fmax(low_gain, 0) / odds),
                       log(fmax(high_gain, 0) / high_cost / odds)};
    return true;
}

/* From a test of one observation, the width rises to the best, at last quadratically. */
static bool iterate_bounds(Assessor *assessor, const wald_error_costs *costs, Rule *rule) {
    Limits bounds = {0, 0};
    double width;
    do {
        width = bounds.high - bounds.low;
        if (!break_even_bounds(assessor, costs, width, &bounds))
            return false;
    } while (bounds.high - bounds.low > width * (1 + 1e-9));
    bool samples = bounds.low < 0 && bounds.high > 0;
    *rule =
        rule_of_bounds(&assessor->hypotheses, samples ? bounds.low : 0, samples ? bounds.high : 0);
    return true;
}

static wald_verdict blind_verdict(const wald_error_costs *costs) {
    return break_even_ratio(costs) < 0 ? WALD_REJECT : WALD_ACCEPT;
}

bool bayes_rule(Assessor *assessor, const wald_error_costs *costs, size_t max_n, Rule *rule,
                wald_verdict *at_once) {
    const wald_hypotheses *hypotheses = &assessor->hypotheses;
    if (costs->sample == 0 && max_n == 0)
        return fail(assessor->job, WALD_BAD_USAGE,
                    "with free observations the best test never ends; give --sample-cost, or "
                    "--max-n");
    Rule widest = widest_rule(hypotheses, costs);
    double leaps = leap_rate(hypotheses->family, &widest);
    if (max_n == 0 && leaps > 0 && leaps < RARE) {
        Rule from_edge = {widest.slope, 0, widest.high - widest.low};
        if (!check_effort(assessor, &from_edge, 20) || !iterate_bounds(assessor, costs, rule))
            return false;
        *at_once = rule->low < rule->high ? WALD_CONTINUE : blind_verdict(costs);
        return true;
    }
    double run = longest_run(hypotheses, &widest) / 2 + 100;
    double horizon = max_n ? (double)max_n : ceil(2 * run);
    widest.end = (size_t)fmin(horizon, LARGEST_SAMPLE);
    if (costs->sample > 0 && !check_effort(assessor, &widest, 12))
        return false;
    if (horizon > 10 * LONGEST_BOUNDARY)
        return fail(assessor->job, WALD_TOO_LARGE,
                    "the best test could run to %.2g observations, too many to work back from; "
                    "give --max-n, or count several items as one observation",
                    run);
    Induction induction = {assessor->job, *hypotheses};
    Prices prices = price_errors(*costs, &induction.hypotheses);
    if (!induce(&induction, &prices, (size_t)horizon))
        return false;
    *rule = max_n ? induced_rule(&induction) : straighten(&induction, (size_t)(run / 2));
    Limits start = induction.limits.items[0];
    if (start.low >= 0 || start.high <= 0 || (!max_n && !(rule->low < 0 && rule->high > 0)))
        *at_once = blind_verdict(costs);
    return true;
}
