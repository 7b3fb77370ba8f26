/* Discrete Bayesian networks: compile one and ask it many times, score a table of cases, find the
 * most probable explanation, or learn the tables. Free handles and results with wald_free. */
#ifndef WALD_NETWORK_H
#define WALD_NETWORK_H

#include "wald/beliefs.h"
#include "wald/model.h"
#include "wald/table.h"

/* A quantity or an expression with finitely many values. A condition has the states 0 and 1. */
typedef struct wald_variable {
    const char *name;
    bool is_condition;
    size_t state_count;
    const wald_value *states;
    bool is_number;
} wald_variable;

/* ---- Compile once, ask many times ---- */

/* It never changes, so threads can share it. Free it after its cases and before its model. */
typedef struct wald_network wald_network;

/* Compiles the named quantities, or all that are not constant if there are none, together with the
 * model's own evidence. Only these can be observed and read. Fails with WALD_UNSUPPORTED unless
 * they have finitely many values and follow no open decision, and with WALD_TOO_LARGE if the tables
 * would not fit. */
WALD_API wald_network *wald_network_compile(const wald_model *model, wald_strings names,
                                            const wald_settings *settings, wald_error *error);

/* These give NULL past the last, and for an unknown name. */
WALD_API const wald_variable *wald_network_variable(const wald_network *network, size_t index);
WALD_API const wald_variable *wald_network_find(const wald_network *network, const char *name,
                                                wald_error *error);

/* Findings, and all the memory needed to answer them: no call on a case allocates, unless it fails.
 * A case belongs to one thread at a time. */
typedef struct wald_case wald_case;

WALD_API wald_case *wald_case_new(const wald_network *network, wald_error *error);

/* A finding replaces any earlier one on that quantity, and NULL takes it back. A likelihood has a
 * weight for each state, which enters the log evidence unscaled. */
WALD_API bool wald_case_observe(wald_case *findings, const char *name, const char *state,
                                wald_error *error);
WALD_API bool wald_case_weigh(wald_case *findings, const char *name, const double *likelihood,
                              size_t count, wald_error *error);
/* The quickest way, by positions that must be valid: that in wald_network_variable, and the
 * state's. */
WALD_API void wald_case_observe_at(wald_case *findings, size_t variable, size_t state);
WALD_API void wald_case_clear(wald_case *findings);

/* The probability of each state, valid until the findings change. The first call after a change
 * works out that posterior alone, and a second all the rest. Both fail with WALD_IMPOSSIBLE if the
 * findings cannot happen. */
WALD_API const double *wald_case_posterior(wald_case *findings, const char *name,
                                           wald_error *error);
WALD_API bool wald_case_log_evidence(wald_case *findings, double *log_evidence, wald_error *error);

/* ---- A table of cases ----
 * Its header names quantities, and each row holds one case's findings. An empty cell or `*` is
 * unknown, as are `NA`, `N/A` and `?` unless they are states. Read a file with keep_empty_rows. */

typedef struct wald_cases {
    const wald_table *table;
    wald_strings ignored; /* Columns to pass over. Any other that names no quantity is refused. */
} wald_cases;

typedef struct wald_scored_variable {
    wald_variable variable;       /* Of a condition, only the state 1 is listed. */
    wald_estimate *probabilities; /* Case after case, each with one for every state. */
    wald_summary *summaries;      /* Of a number, one for each case; otherwise NULL. */
} wald_scored_variable;

typedef struct wald_scores {
    size_t case_count, variable_count;
    wald_scored_variable *variables;
    wald_estimate *log_evidence;
    const char **errors; /* For each case NULL, or why its figures are NaN: it may be impossible. */
    wald_strings notes;
} wald_scores;

/* The posterior of each expression in each case; with none, of every quantity that has finitely
 * many values, or of all if those are only columns. A number with too many values lists no states.
 * Where one junction tree cannot serve all cases, each is answered as by wald_query.
 */
WALD_API wald_scores *wald_score_cases(const wald_model *model, wald_strings expressions,
                                       wald_cases cases, const wald_settings *settings,
                                       wald_error *error);

/* ---- The most probable explanation ---- */

typedef struct wald_assignment {
    const char *name;
    wald_value value;
    bool is_observed;
} wald_assignment;

typedef struct wald_explanation {
    size_t count;
    wald_assignment *assignments; /* Of each quantity that is not constant, in the model's order. */
    double log_probability;       /* Jointly with the evidence. */
    double log_evidence;
} wald_explanation;

/* Where several tie, it is one of them. */
WALD_API wald_explanation *wald_most_probable(const wald_model *model,
                                              const wald_settings *settings, wald_error *error);

/* ---- Learning ---- */

/* A row for each combination of the parents' states, the last parent fastest. */
typedef struct wald_fitted_table {
    wald_variable variable;
    wald_strings parents;
    size_t rows;
    size_t unseen_rows; /* No case bears on these, so they are uniform. */
    const double *cells;
} wald_fitted_table;

typedef struct wald_fitted {
    size_t case_count, incomplete_count;
    size_t iterations;     /* Of EM; 0 if every case is complete. */
    double log_likelihood; /* Of the cases, under the fitted tables. */
    size_t table_count;
    wald_fitted_table *tables;
    wald_strings notes;
} wald_fitted;

/* Learns the table of every chance quantity, ignoring the one it has: each cell is its count plus
 * `prior_count`, over the row's total. Counts are expected ones, by EM, where cells are unknown.
 * Unless `path` is NULL, the fitted network is written there as by wald_convert. */
WALD_API wald_fitted *wald_fit(const wald_model *model, wald_cases cases, double prior_count,
                               const char *path, const wald_settings *settings, wald_error *error);

#endif
