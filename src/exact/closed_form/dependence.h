/* How expressions depend on a model's uncertain quantities, given the values that were observed. */
#ifndef WALD_EXACT_CLOSED_FORM_DEPENDENCE_H
#define WALD_EXACT_CLOSED_FORM_DEPENDENCE_H

#include "model/evaluate.h"

typedef enum DependenceKind {
    DEPENDS_OTHERWISE,
    DEPENDS_ON_NOTHING, /* It is `intercept`. */
    DEPENDS_AFFINELY,   /* It is slope * quantity + intercept, and the slope is not 0. */
    DEPENDS_STEPWISE    /* It changes only where `quantity` crosses a cut. */
} DependenceKind;

typedef struct Dependence {
    DependenceKind kind;
    size_t quantity;
    double slope, intercept;
} Dependence;

typedef struct Analysis {
    Job *job;
    const Model *model;
    Dependence *dependence; /* Of each quantity. A chance quantity not observed is itself. */
    double *values;         /* Of each quantity that depends on nothing; the rest is scratch. */
    Values *cuts;           /* For each quantity, where comparisons seen so far change. */
    Indices *formulas;      /* For each quantity, the affine and step formulas of it, in order. */
    bool *is_correlated;
} Analysis;

bool analysis_begin(Job *job, const Model *model, Analysis *analysis);

/* Check job_failed after the last of these. `row` is that of a plate. */
Dependence dependence_of(Analysis *analysis, ExprId id, size_t row);

/* True if a law is a valid member of a family, whatever the uncertain quantities are. */
bool known_distribution(Analysis *analysis, ExprId law, size_t row, Distribution *known);

/* A range of one quantity over which a step function of it has one value. */
typedef struct Step {
    double low, high, value;
} Step;

typedef LIST(Step) Steps;

/* Sets `steps`, rising, to those of an expression that is a step function of `quantity`. They cover
 * the support of the quantity's distribution, and neighbours differ. */
bool steps_of(Analysis *analysis, ExprId id, size_t quantity, const Distribution *d, Steps *steps);

#endif
