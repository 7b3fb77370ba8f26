#include "simulation/posterior/agreement.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* Weighting the islands would move their mean by this correlation times the weights' relative sd,
 * in sds of one island. It must also be more than chance would give one of so many figures. */
static bool follows_weights(const double *figures, const double *weights, size_t unknowns) {
    double correlation = fabs(gsl_stats_correlation(figures, 1, weights, 1, ISLANDS));
    double by_chance = sqrt(2 * log(1000 * (double)unknowns) / (ISLANDS - 3));
    return correlation > tanh(by_chance) &&
           correlation * gsl_stats_sd(weights, 1, ISLANDS) * sqrt(ISLANDS) > 1;
}

/* By Student's t test, which chance fails in about one run of a hundred. */
static bool is_drift(const double *shifts, size_t unknowns) {
    return fabs(gsl_stats_mean(shifts, 1, ISLANDS)) * sqrt(ISLANDS) >
           sqrt(2 * log(50 * (double)unknowns)) * gsl_stats_sd(shifts, 1, ISLANDS);
}

static void judge_unknown(const Moments *moments, size_t unknowns, double size,
                          const double *weights, Agreement *agreement) {
    double means[ISLANDS], spreads[ISLANDS], shifts[ISLANDS];
    for (size_t i = 0; i < ISLANDS; i++) {
        const Moments *own = &moments[i * unknowns];
        means[i] = own->origin + own->sum / size;
        spreads[i] = (own->squares - own->sum * own->sum / size) / size;
        shifts[i] = means[i] - own->earlier;
    }
    agreement->drifts |= is_drift(shifts, unknowns);
    double within = gsl_stats_mean(spreads, 1, ISLANDS),
           between = gsl_stats_variance(means, 1, ISLANDS);
    agreement->effective_draws =
        fmin(agreement->effective_draws, ISLANDS * (within + between) / between);
    agreement->is_lopsided |=
        follows_weights(means, weights, unknowns) || follows_weights(spreads, weights, unknowns);
}

/* Each island's evidence is unbiased, so it is that and not its log that is averaged. */
Agreement agreement_of(const double *log_evidence, const Moments *moments, size_t unknowns,
                       size_t size) {
    double least, largest, weights[ISLANDS];
    gsl_stats_minmax(&least, &largest, log_evidence, 1, ISLANDS);
    if (!isfinite(least))
        return (Agreement){{NAN, INFINITY}};
    for (size_t i = 0; i < ISLANDS; i++)
        weights[i] = exp(log_evidence[i] - largest);
    double mean = gsl_stats_mean(weights, 1, ISLANDS);
    for (size_t i = 0; i < ISLANDS; i++)
        weights[i] /= mean;
    Agreement agreement = {{largest + log(mean), gsl_stats_sd(weights, 1, ISLANDS) / sqrt(ISLANDS)},
                           (double)(ISLANDS * size)};
    for (size_t k = 0; k < unknowns; k++)
        judge_unknown(moments + k, unknowns, (double)size, weights, &agreement);
    return agreement;
}

wald_estimate bridged_evidence(const Bridge *bridges) {
    double held = 0, offered = 0, errors[ISLANDS];
    for (size_t i = 0; i < ISLANDS; i++) {
        held += bridges[i].held;
        offered += bridges[i].offered;
    }
    for (size_t i = 0; i < ISLANDS; i++)
        errors[i] = bridges[i].offered / offered - bridges[i].held / held;
    return (wald_estimate){bridges->log_guess + log(offered / held),
                           gsl_stats_sd(errors, 1, ISLANDS) * sqrt(ISLANDS)};
}
