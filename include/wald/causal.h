/* Questions that the graph alone answers: what is independent, and what to adjust for.
 * A name may be a family's, for all its elements. Free a result with wald_free. */
#ifndef WALD_CAUSAL_H
#define WALD_CAUSAL_H

#include "wald/model.h"

typedef enum wald_path_role {
    WALD_PATH_END,
    WALD_PATH_CONFOUNDER, /* <- v -> */
    WALD_PATH_MEDIATOR,   /* -> v -> or <- v <- */
    WALD_PATH_COLLIDER    /* -> v <- */
} wald_path_role;

typedef struct wald_path_step {
    const char *name;
    wald_path_role role;
    bool causes_next; /* The arc points to the next step, not from it. */
    bool blocks;
    const char *opened_by; /* Of an open collider: itself or the descendant that is known. */
} wald_path_step;

typedef struct wald_path {
    size_t count; /* 0 if there is no such path. */
    wald_path_step *steps;
} wald_path;

typedef struct wald_independence {
    bool independent;
    wald_path path; /* A shortest open path or, if they are independent, a shortest blocked one. */
    wald_strings known; /* What was conditioned on, with what the model observes. */
} wald_independence;

/* Whether x and y are d-separated, given `conditioning` and the model's own observations. */
WALD_API wald_independence *wald_test_independence(const wald_model *model, const char *x,
                                                   const char *y, wald_strings conditioning,
                                                   const wald_settings *settings,
                                                   wald_error *error);

enum { WALD_MOST_ADJUSTMENT_SETS = 100000 };

typedef struct wald_adjustment {
    /* All minimal sets, each sorted, shortest first and then alphabetically. One empty set means
     * that none is needed, and no set that none exists. */
    size_t set_count;
    wald_strings *sets;
    bool has_effect; /* A directed path leads from the cause to the outcome. */
    wald_strings mediators;
    /* An open path that is not causal: without adjustment or, if no set exists, in spite of it. */
    wald_path biasing_path;
    wald_strings notes;
} wald_adjustment;

/* What to adjust for to estimate the total effect of `cause` on `outcome`, when the `hidden`
 * quantities cannot be measured. More than WALD_MOST_ADJUSTMENT_SETS are refused. */
WALD_API wald_adjustment *wald_find_adjustment(const wald_model *model, const char *cause,
                                               const char *outcome, wald_strings hidden,
                                               const wald_settings *settings, wald_error *error);

#endif
