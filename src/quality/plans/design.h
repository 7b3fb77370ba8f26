/* Searches for the plan of least expected sample at the AQL that meets both risks. */
#ifndef WALD_QUALITY_PLANS_DESIGN_H
#define WALD_QUALITY_PLANS_DESIGN_H

#include "quality/fixed.h"
#include "quality/plans/curve.h"

enum { MOST_STAGES = 20 };

typedef struct Candidate {
    size_t stage_count;
    wald_stage stages[MOST_STAGES];
    double expected_n;
} Candidate;

/* The risks' null is the AQL. `largest` is the most items that may be sampled in all. */
typedef struct PlanSearch {
    Risks risks;
    double largest;
    wald_stage single; /* The best plan of one stage. */
    Candidate best;
    bool exhaustive;
} PlanSearch;

/* Each improves on search->best if it can. */
bool search_double_plans(Job *job, PlanSearch *search);
bool anneal_plans(Job *job, PlanSearch *search, size_t stage_count);

#endif
