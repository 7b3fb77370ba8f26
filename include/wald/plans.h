/* Acceptance sampling by attributes. Qualities are fractions defective. `settings` may be NULL;
 * free a result with wald_free. */
#ifndef WALD_PLANS_H
#define WALD_PLANS_H

#include "wald/sequential.h"

/* Sample n more. Accept if the defectives so far are at most `accept` (-1: never), and reject if
 * they are at least `reject`. At the last stage, a count between the two accepts. */
typedef struct wald_stage {
    uint64_t n;
    int64_t accept, reject;
} wald_stage;

typedef struct wald_plan {
    size_t stage_count;
    const wald_stage *stages;
} wald_plan;

typedef enum wald_sampling {
    WALD_SAMPLING_DEFAULT, /* Hypergeometric if there is a lot, otherwise binomial. */
    WALD_SAMPLING_BINOMIAL,
    WALD_SAMPLING_HYPERGEOMETRIC,
    WALD_SAMPLING_POISSON
} wald_sampling;

typedef struct wald_curve_request {
    wald_plan plan;
    wald_sampling sampling;
    uint64_t lot;     /* 0 for none. */
    const double *at; /* If there are none, a grid that spans the curve's fall. */
    size_t at_count;
} wald_curve_request;

typedef struct wald_plan_point {
    double at, accept, expected_n;
    double aoq, ati; /* Average outgoing quality and total inspection. NaN without a lot. */
} wald_plan_point;

typedef struct wald_plan_curve {
    wald_sampling sampling; /* Never the default. */
    size_t count;
    wald_plan_point *points;
    double aoql, aoql_at; /* The worst `aoq` over all qualities. NaN without a lot. */
} wald_plan_curve;

/* The operating characteristic, with every stage inspected in full. */
WALD_API wald_plan_curve *wald_plan_evaluate(const wald_curve_request *request,
                                             const wald_settings *settings, wald_error *error);

/* Reject at the AQL with probability at most alpha, and accept at the LTPD with at most beta. */
typedef struct wald_design_request {
    double aql, ltpd, alpha, beta;
    wald_sampling sampling;
    uint64_t lot;
    size_t stages; /* At most this many; 0 means 1. */
    bool zero;     /* Accept on none, for the consumer's risk alone. Then `aql` may be NaN. */
} wald_design_request;

typedef struct wald_designed_plan {
    wald_plan plan;
    wald_sampling sampling;
    double alpha, beta;
    double expected_n; /* At the AQL. */
    bool exhaustive;   /* No plan is better. */
} wald_designed_plan;

/* The plan of least expected sample at the AQL. */
WALD_API wald_designed_plan *wald_plan_design(const wald_design_request *request,
                                              const wald_settings *settings, wald_error *error);

typedef struct wald_lot_costs {
    double sample; /* For each item sampled. */
    double stage;  /* For each stage begun. */
    double defect; /* For each defective in the unsampled rest of an accepted lot. */
    double reject; /* For a rejected lot, */
    double screen; /* and for each item of its rest. */
} wald_lot_costs;

typedef struct wald_optimize_request {
    uint64_t lot;
    /* Items are independent given a fraction drawn from this: "beta(1, 19)", any other continuous
     * distribution from 0 to 1, or "{0.01: 0.8, 0.1: 0.2}". If it is NULL, from the arrays. */
    const char *prior;
    const double *fractions, *weights;
    size_t fraction_count;
    wald_lot_costs costs;
    size_t stages;   /* At most this many; 0 means 1. */
    bool sequential; /* Each item is a stage. */
} wald_optimize_request;

typedef struct wald_optimal_plan {
    wald_plan plan; /* No stages if sampling does not pay, or if the plan is sequential. */
    size_t boundary_count;
    wald_boundary *boundary; /* Of a sequential plan. */
    double expected_cost;
    struct {
        double accept, reject;
    } without_sampling;
    bool exhaustive; /* No plan is better. */
} wald_optimal_plan;

WALD_API wald_optimal_plan *wald_plan_optimize(const wald_optimize_request *request,
                                               const wald_settings *settings, wald_error *error);

typedef enum wald_standard { WALD_ZERO_ACCEPTANCE, WALD_MIL_STD_105E } wald_standard;

typedef enum wald_level {
    WALD_LEVEL_II, /* The default. */
    WALD_LEVEL_I,
    WALD_LEVEL_III,
    WALD_LEVEL_S1,
    WALD_LEVEL_S2,
    WALD_LEVEL_S3,
    WALD_LEVEL_S4
} wald_level;

typedef enum wald_inspection {
    WALD_INSPECTION_NORMAL,
    WALD_INSPECTION_TIGHTENED,
    WALD_INSPECTION_REDUCED
} wald_inspection;

typedef struct wald_standard_request {
    wald_standard standard;
    uint64_t lot;
    double aql; /* 0.01 for the column headed 1.0. */
    wald_level level;
    wald_inspection inspection;
} wald_standard_request;

typedef struct wald_standard_plan {
    wald_stage stage;
    bool inspect_all; /* Then n is the lot. */
    const char *edition;
    char code_letter, plan_letter; /* Of MIL-STD-105E, before and after the arrows; otherwise 0. */
    /* Binomial; but Poisson where only a count of defects, not of items, could reject. */
    wald_sampling sampling;
    double alpha; /* At the AQL. */
    double ltpd;  /* The quality accepted one time in ten. */
    /* Above an AQL of 10%, the standard counts defects per hundred units. Then these are the risks
     * for a Poisson count of them; otherwise they are NaN. */
    double poisson_alpha, poisson_ltpd;
} wald_standard_plan;

WALD_API bool wald_plan_standard(const wald_standard_request *request, wald_standard_plan *plan,
                                 wald_error *error);

#endif
