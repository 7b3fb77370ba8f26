/* What should I do? A result holds copies of its strings; free it with wald_free.
 * Under a risk tolerance, values are certain equivalents. */
#ifndef WALD_DECISIONS_H
#define WALD_DECISIONS_H

#include "wald/beliefs.h"

typedef struct wald_option {
    wald_value option;
    wald_estimate value;     /* With later decisions made optimally. */
    wald_estimate shortfall; /* How far it is behind the best, on shared draws. */
    bool tied;               /* With the best, which is itself tied. */
    wald_estimate *report;   /* The mean of each expression asked for. */
} wald_option;

/* One thing known in a situation: a state or, for a continuous quantity, a range. */
typedef struct wald_known {
    const char *name;
    wald_value state;
    bool is_range;
    wald_estimate from, to; /* Infinite at an open end. */
} wald_known;

typedef struct wald_rule {
    size_t known_count; /* Only what matters. */
    wald_known *known;
    wald_value choose;
    wald_estimate probability; /* Of the situation, under the best strategy. */
    wald_estimate value;       /* The whole objective expected there, sunk costs included. */
    double choose_se;          /* Of a `between` that needs nothing uncertain; otherwise 0. */
} wald_rule;

/* A decision's rules: one for each situation that can arise in which it is made. */
typedef struct wald_rules {
    const char *decision;
    size_t rule_count;
    wald_rule *rules;
} wald_rules;

typedef struct wald_risk_profile {
    wald_summary summary;
    size_t outcome_count; /* 0 unless there are finitely many. They rise. */
    wald_outcome *outcomes;
} wald_risk_profile;

typedef struct wald_solution {
    wald_method method;
    uint64_t draws;
    double effective_draws; /* Of a sampled posterior; otherwise 0. */
    bool minimizing;
    double risk_tolerance; /* 0 if neutral to risk. */
    wald_estimate value;   /* Of the best strategy. */
    bool is_lower_bound;   /* The strategy was fitted, so a better one may exist. */
    bool proven_best;

    const char *first_decision; /* NULL if there is none. */
    bool has_best;              /* The first decision knows nothing. */
    wald_value best;
    double best_se; /* Of a `between`; otherwise 0. */
    bool too_close; /* Simulation cannot tell the best two apart. */
    size_t option_count;
    wald_option *options;
    wald_strings reported; /* The expressions of wald_option.report. */

    size_t policy_count;
    wald_rules *strategy; /* In the order of the decisions. */
    wald_risk_profile risk_profile;
    wald_strings notes;
} wald_solution;

typedef struct wald_solve_request {
    wald_strings report; /* Expressions whose means are wanted for each option. */
    bool
        brief; /* Leave `strategy` and `risk_profile` empty, which makes an exact answer quicker. */
} wald_solve_request;

/* `request` and `settings` may be NULL. */
WALD_API wald_solution *wald_solve(const wald_model *model, const wald_solve_request *request,
                                   const wald_settings *settings, wald_error *error);

#endif
