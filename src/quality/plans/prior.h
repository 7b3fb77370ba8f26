/* A belief about a lot's fraction defective, and what a sample does to it. */
#ifndef WALD_QUALITY_PLANS_PRIOR_H
#define WALD_QUALITY_PLANS_PRIOR_H

#include "kernels/bands.h"
#include "wald/plans.h"

/* A beta distribution if `a` is not 0; otherwise a list of fractions, which for a continuous
 * distribution are the nodes of a quadrature. */
typedef struct FractionPrior {
    double a, b;
    const BandKernels *kernels;
    LIST(Atoms) atoms;
    size_t atom_count; /* Spare lanes have no weight. */
    struct Posterior *remembered;
    double work; /* Atoms visited so far. */
} FractionPrior;

bool prior_read(Job *job, const wald_optimize_request *request, FractionPrior *prior);

double prior_atoms_mean(FractionPrior *prior, int64_t n, int64_t defectives);

/* The expected fraction, after `defectives` in n items. */
static inline double prior_mean(FractionPrior *prior, double n, double defectives) {
    return prior->a > 0 ? (prior->a + defectives) / (prior->a + prior->b + n)
                        : prior_atoms_mean(prior, (int64_t)n, (int64_t)defectives);
}

/* The chance of that many defectives in n items. */
double prior_predictive(FractionPrior *prior, double n, double defectives);

/* The expected lesser of the fraction and `cap`. */
double prior_capped_mean(const FractionPrior *prior, double cap);

#endif
