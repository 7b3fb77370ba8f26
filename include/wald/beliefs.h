/* What do I believe now? A result holds copies of its strings; free it with wald_free. */
#ifndef WALD_BELIEFS_H
#define WALD_BELIEFS_H

#include "wald/model.h"

enum { WALD_QUANTILE_COUNT = 5, WALD_MEDIAN = 2 };
#define WALD_QUANTILE_LEVELS                                                                       \
    { 0.025, 0.25, 0.5, 0.75, 0.975 }

/* A number's distribution in brief. A mean or sd that does not exist is NaN. */
typedef struct wald_summary {
    wald_estimate mean, sd;
    wald_estimate quantiles[WALD_QUANTILE_COUNT]; /* At WALD_QUANTILE_LEVELS. */
} wald_summary;

typedef struct wald_outcome {
    wald_value value;
    wald_estimate probability;
    double probability_at_most; /* Where simulation had no hits, a 95% bound; otherwise 0. */
} wald_outcome;

/* A distribution in closed form, such as beta with a = 23 and b = 9. */
typedef struct wald_closed_form {
    const char *family; /* NULL if there is none. */
    size_t count;
    const char *names[4];
    double parameters[4];
    bool is_truncated; /* Then it is limited to low <= x <= high; one of these may be infinite. */
    double low, high;
    /* Of a normal mean after data: how many of the observations its prior was worth. Else 0. */
    double prior_sample_size;
} wald_closed_form;

typedef struct wald_belief {
    const char *name;     /* The expression as it was typed. */
    bool is_condition;    /* Then outcomes[1] is the chance that it holds. */
    bool is_number;       /* Then `summary` is filled in. */
    size_t outcome_count; /* 0 unless it has finitely many values. */
    wald_outcome *outcomes;
    wald_summary summary;
    wald_closed_form distribution;
} wald_belief;

typedef struct wald_beliefs {
    wald_method method;
    uint64_t draws;
    double effective_draws; /* Of a sampled posterior; otherwise 0. */
    bool has_evidence;
    wald_estimate log_evidence;
    size_t count;
    wald_belief *beliefs;
    wald_strings notes; /* Sentences for the reader, such as why it was simulated. */
} wald_beliefs;

/* The distribution of each expression, or of every quantity that is not constant if there are
 * none. Decisions that are not fixed follow the best strategy. */
WALD_API wald_beliefs *wald_query(const wald_model *model, wald_strings expressions,
                                  const wald_settings *settings, wald_error *error);

/* Bayes' rule at work on one state. The likelihood of a state that has no prior chance is NaN. */
typedef struct wald_step {
    wald_value state;
    double prior, likelihood, joint, posterior;
} wald_step;

typedef struct wald_steps {
    const char *name;
    double evidence; /* The sum of the joints: the probability, or density, of what was seen. */
    size_t count;
    wald_step *steps;
} wald_steps;

/* For one expression with finitely many values, in a model that can be answered exactly. */
WALD_API wald_steps *wald_query_steps(const wald_model *model, const char *expression,
                                      const wald_settings *settings, wald_error *error);

#endif
