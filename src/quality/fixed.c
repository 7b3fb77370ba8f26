#include "quality/fixed.h"

static wald_side rejecting_side(const Risks *risks) {
    return risks->alternative.mean > risks->null.mean ? WALD_AT_LEAST : WALD_AT_MOST;
}

static double miss_rate(const Risks *risks, double n, double threshold) {
    double step = is_counted(risks->null.family) ? 1 : 0;
    return rejecting_side(risks) == WALD_AT_LEAST
               ? sum_at_most(&risks->alternative, n, threshold - step)
               : sum_at_least(&risks->alternative, n, threshold + step);
}

FixedTest fixed_test_at(const Risks *risks, double n, double threshold) {
    return (FixedTest){n, threshold, sum_on_side(&risks->null, n, rejecting_side(risks), threshold),
                       miss_rate(risks, n, threshold)};
}

FixedTest fixed_test_of_size(const Risks *risks, double n) {
    FixedTest test = fixed_test_at(
        risks, n, sum_threshold(&risks->null, n, rejecting_side(risks), risks->alpha));
    if (!is_counted(risks->null.family))
        test.alpha = risks->alpha;
    return test;
}

/* A coin flip at the next count spends the rest of alpha. Unlike the plain test's, this test's
 * power rises with n. */
static bool randomized_test_suffices(const void *context, double n) {
    const Risks *risks = context;
    FixedTest test = fixed_test_of_size(risks, n);
    if (!is_counted(risks->null.family))
        return meets(test.beta, risks->beta);
    double edge = test.threshold + (rejecting_side(risks) == WALD_AT_LEAST ? -1 : 1);
    double ratio =
        exp(sum_log_density(&risks->alternative, n, edge) - sum_log_density(&risks->null, n, edge));
    double gain = risks->alpha > test.alpha ? (risks->alpha - test.alpha) * ratio : 0;
    return test.beta - gain <= risks->beta * (1 + 1e-9);
}

static double largest_size(const Risks *risks) {
    return risks->null.lot > 0 ? risks->null.lot : LARGEST_SAMPLE;
}

double fixed_size_floor(const Risks *risks) {
    double n = least_whole(randomized_test_suffices, risks, 1, largest_size(risks), 1);
    return n > largest_size(risks) ? INFINITY : n;
}

/* The same problem with the larger mean as the alternative, and with the rarer outcome counted. */
static Risks upright(Risks risks) {
    if (risks.null.family == WALD_BERNOULLI && risks.null.lot == 0 &&
        risks.null.mean + risks.alternative.mean > 1) {
        risks.null.mean = 1 - risks.null.mean;
        risks.alternative.mean = 1 - risks.alternative.mean;
    }
    return rejecting_side(&risks) == WALD_AT_LEAST
               ? risks
               : (Risks){risks.alternative, risks.null, risks.beta, risks.alpha};
}

typedef struct Threshold {
    const Risks *risks;
    double value;
} Threshold;

static bool threshold_is_powerful(const void *context, double n) {
    const Threshold *threshold = context;
    return meets(miss_rate(threshold->risks, n, threshold->value), threshold->risks->beta);
}

/* Power is saw-toothed in n. But thresholds only rise with n, so no size will do before the one at
 * which the present threshold has the power. */
double fixed_size(const Risks *risks) {
    double n = fixed_size_floor(risks);
    if (!is_counted(risks->null.family))
        return n;
    Risks rising = upright(*risks);
    while (n <= largest_size(&rising)) {
        Threshold threshold = {&rising,
                               sum_threshold(&rising.null, n, WALD_AT_LEAST, rising.alpha)};
        double enough = least_whole(threshold_is_powerful, &threshold, n, largest_size(&rising), n);
        if (enough == n)
            return n;
        n = enough;
    }
    return INFINITY;
}

double least_cost_threshold(const wald_hypotheses *hypotheses, const wald_error_costs *costs,
                            double n) {
    double sum = log_ratio_sum(log_ratio_of(hypotheses), n, break_even_ratio(costs));
    if (!is_counted(hypotheses->family))
        return sum;
    double most = hypotheses->family == WALD_BERNOULLI ? n : INFINITY;
    return is_rising(hypotheses) ? clamp(floor(sum) + 1, 0, most + 1)
                                 : clamp(ceil(sum) - 1, -1, most);
}
