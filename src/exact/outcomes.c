#include "exact/outcomes.h"

#include <math.h>

/* A sum that falls short of a level only by rounding has reached it. */
#define ROUNDING 1e-13

static double mean_power(const wald_outcome *outcomes, size_t count, double centre, bool squared) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        double p = outcomes[i].probability.value, deviation = outcomes[i].value.number - centre;
        if (p > 0)
            sum += p * deviation * (squared ? deviation : 1);
    }
    return isfinite(sum) ? sum : NAN;
}

wald_summary summarize_outcomes(const wald_outcome *outcomes, size_t count) {
    static const double levels[] = WALD_QUANTILE_LEVELS;
    wald_summary summary = {0};
    double below = 0;
    for (size_t i = 0, level = 0; i < count; i++) {
        below += outcomes[i].probability.value;
        while (level < WALD_QUANTILE_COUNT && below >= levels[level] - ROUNDING)
            summary.quantiles[level++].value = outcomes[i].value.number;
    }
    double median = summary.quantiles[WALD_MEDIAN].value;
    summary.mean.value = median + mean_power(outcomes, count, median, false);
    summary.sd.value = sqrt(mean_power(outcomes, count, summary.mean.value, true));
    return summary;
}
