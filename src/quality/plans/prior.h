/* A belief about a lot's fraction defective, and what a sample does to it. */
#ifndef WALD_QUALITY_PLANS_PRIOR_H
#define WALD_QUALITY_PLANS_PRIOR_H

#include "base/job.h"
#include "wald/plans.h"

typedef struct Atom {
    double fraction;
    double log_weight, log_defective, log_good;
} Atom;

/* A beta distribution if `a` is not 0; otherwise a list of fractions, which for a continuous
 * distribution are the nodes of a quadrature. */
typedef struct FractionPrior {
    double a, b;
    LIST(Atom) atoms;
    struct Posterior *remembered;
    double work; /* Atoms visited so far. */
} FractionPrior;

bool prior_read(Job *job, const wald_optimize_request *request, FractionPrior *prior);

double prior_atoms_mean(FractionPrior *prior, double n, double defectives);

/* The expected fraction, after `defectives` in n items. */
static inline double prior_mean(FractionPrior *prior, double n, double defectives) {
    return prior->a > 0 ? (prior->a + defectives) / (prior->a + prior->b + n)
                        : prior_atoms_mean(prior, n, defectives);
}

/* The chance of that many defectives in n items. */
double prior_predictive(FractionPrior *prior, double n, double defectives);

/* The expected lesser of the fraction and `cap`. */
double prior_capped_mean(const FractionPrior *prior, double cap);

#endif
