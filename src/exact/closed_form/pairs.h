/* The conjugate pairs. */
#ifndef WALD_EXACT_CLOSED_FORM_PAIRS_H
#define WALD_EXACT_CLOSED_FORM_PAIRS_H

#include "exact/closed_form/dependence.h"

/* A law in which one parameter is slope * parent + intercept. */
typedef struct Pair {
    const Expr *law; /* An OP_FAMILY. */
    size_t parent;
    FamilyId prior; /* The family that the parent's prior must have. */
    size_t position;
    double slope, intercept;
    ExprId other; /* The law's other parameter, or 0. */
} Pair;

/* True if the law has a conjugate prior, and its parameter depends on the parent as that needs. */
bool pair_in(Analysis *analysis, ExprId law, size_t row, Pair *pair);

/* Writes a uniform within 0 to 1 as a beta, and an exponential as a gamma. */
Distribution as_conjugate_prior(Distribution d);

/* The law of a draw with its parent integrated out, from the prior's two parameters as expressions.
 * 0 on failure. `pair` may come from a model of which this one is a copy. */
ExprId pair_predictive(Job *job, Model *model, const Pair *pair, const ExprId *prior);

/* Whether the predictive's family can take the law's other parameter. */
bool pair_has_predictive(const Model *model, const Pair *pair);

/* Turns the prior's parameters into the posterior's after a draw of x, or for an exponential after
 * one that lasted beyond x. */
void pair_update(const Pair *pair, double other, double x, bool is_censored, double *prior);

/* pair_update on expressions, for a count. Check job_failed. */
void pair_update_expressions(Job *job, Model *model, const Pair *pair, ExprId x, ExprId *prior);

/* The law that stands for a distribution, in the model. */
ExprId law_expression(Job *job, Model *model, const Distribution *d);

#endif
