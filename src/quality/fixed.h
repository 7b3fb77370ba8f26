/* Neyman-Pearson tests on a sample of fixed size. A single sampling plan is one too. */
#ifndef WALD_QUALITY_FIXED_H
#define WALD_QUALITY_FIXED_H

#include "quality/hypotheses.h"

/* Two populations to tell apart, and the error rates allowed. */
typedef struct Risks {
    Population null, alternative;
    double alpha, beta;
} Risks;

static inline Risks risks_of(const wald_hypotheses *hypotheses, double alpha, double beta) {
    return (Risks){population_at(hypotheses, hypotheses->null),
                   population_at(hypotheses, hypotheses->alternative), alpha, beta};
}

/* Rejects from `threshold` onwards, towards the alternative. */
typedef struct FixedTest {
    double n, threshold, alpha, beta;
} FixedTest;

FixedTest fixed_test_at(const Risks *risks, double n, double threshold);

/* The most powerful test of this size that keeps to alpha and needs no coin flip. */
FixedTest fixed_test_of_size(const Risks *risks, double n);

/* The least size at which a test that may flip a coin meets both rates. No rule of any kind meets
 * them within fewer observations. Infinite if that is above LARGEST_SAMPLE or the lot. */
double fixed_size_floor(const Risks *risks);

/* The least size that meets both rates with no coin flip; likewise infinite. */
double fixed_size(const Risks *risks);

/* The threshold of least expected cost for a sum over n items or units. */
double least_cost_threshold(const wald_hypotheses *hypotheses, const wald_error_costs *costs,
                            double n);

#endif
