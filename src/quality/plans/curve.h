/* The operating characteristic of a staged plan. */
#ifndef WALD_QUALITY_PLANS_CURVE_H
#define WALD_QUALITY_PLANS_CURVE_H

#include "quality/forward.h"
#include "quality/sums.h"
#include "wald/plans.h"

#define LARGEST_LOT 1e12

/* Resolves the default, and refuses a lot that is missing or too large. */
bool choose_sampling(Job *job, wald_sampling *sampling, uint64_t lot);

/* A lot's defectives are at * lot, with halves rounded up. */
Population sampled_population(wald_sampling sampling, double lot, double at);

typedef struct StageReach StageReach;

/* What a plan's curve needs that does not depend on the quality. */
typedef struct PlanCurve {
    const BandKernels *kernels;
    wald_sampling sampling;
    double lot;
    size_t stage_count;
    StageReach *stages;
} PlanCurve;

/* `sampling` is not the default. */
bool curve_prepare(Job *job, wald_plan plan, wald_sampling sampling, uint64_t lot,
                   PlanCurve *curve);

/* Fills in points whose `at` is set. */
bool curve_fill(Job *job, const PlanCurve *curve, wald_plan_point *points, size_t count);

#endif
