/* What the parts of the tabulation share. */
#ifndef WALD_EXACT_TABULATION_TABULATOR_H
#define WALD_EXACT_TABULATION_TABULATOR_H

#include "base/text.h"
#include "exact/elimination/look_through.h"
#include "model/evaluate.h"

/* One operation over `count` operands, as in a partial sum. */
typedef struct Chain {
    Op op;
    size_t count;
    ExprId first, last;
} Chain;

/* An expression's value in each combination of the states of some variables. It
 * may also become a variable of its own, for those users to whom that is smaller. */
typedef struct Form {
    Factor direct;
    bool is_done;
    bool is_pinned;    /* It is known or observed, and so never looked through. */
    const char *name;  /* Of the first formula that it defines, or NULL. */
    ExprId expression; /* What it is the value of, if not of a partial `chain`; or 0. */
    Chain chain;
    size_t latest; /* One more than the last chance quantity or decision that it depends on. */
    bool is_coded; /* Its distinct values have been sought; `states` is empty if too many. */
    Values states;
    const uint32_t *function;
    const Factor *own; /* Its value in terms of its own variable, or NULL. */
} Form;

/* Where a result is invalid, and whom to blame if that can happen. */
typedef enum FaultKind { FAULTY_QUANTITY, FAULTY_CONDITION, FAULTY_ROW, NO_OPTION } FaultKind;

typedef struct Fault {
    FaultKind kind;
    size_t quantity;
    ExprId condition;
    Place place;
    const Plate *plate;
    Factor mask; /* 0 where all is well. For a plate, one more than the row. */
} Fault;

/* Factors, of which those with one scope are added up. */
typedef struct Sums {
    Factors factors;
    Map scopes;
} Sums;

typedef struct Bounds {
    double low, high;
} Bounds;

/* A variable's distribution before any evidence, or NULL if it is not known; and the first and last
 * of its ancestors that have no parents. */
typedef struct Prior {
    const double *probabilities;
    size_t first, last;
} Prior;

typedef struct Tabulator {
    Job *job;
    const Model *model;
    Network *network;
    size_t *variable_of;
    double depth, work;
    bool has_fixed_tables; /* Nothing will replace their probabilities, as learning does. */
    double outcomes;       /* The combinations of the chance quantities and decisions so far. */
    Form *forms;  /* For each expression, and then for each quantity that is not a formula. */
    size_t *uses; /* For each expression, how often it is an argument. */
    /* A copy of the model in which tabulated expressions have become quantities, whose values stand
     * after the real ones. So evaluate.h alone says what an operation means. */
    Model shadow;
    double *values;
    const bool *is_pinned; /* For each quantity, whether it is known or observed; */
    const double **seen;   /* its observed value or NULL; */
    Bounds *bounds;        /* and what comparisons with constants say of it. */
    Potentials functions;  /* For look_through: NULL for what is known or observed. */
    LIST(Prior) priors;
    Sums log_likelihoods;
    LIST(Fault) faults;
    Text recipe; /* The one being written. */
    Map recipes;
    LIST(void *) results; /* Of each recipe. */
} Tabulator;

typedef LIST(ExprId) ExprIds;

/* A walk through all combinations of some forms' values. */
typedef struct Join {
    size_t count;
    const double **cells;
    size_t *slots; /* If they are expressions, their places in Tabulator.values. */
    Indices scope;
    size_t size;
    Walk walk;
} Join;

/* forms.c */

/* Distinct values, numbered as they come. All NaNs are one value. */
typedef struct Coder {
    Values values;
    Map positions;
} Coder;

/* The value's position, adding it if it is new; NO_INDEX on failure. */
size_t coder_add(Job *job, Coder *coder, double value);

/* Counts cells against the limits on memory and work, before they are allocated. */
bool tabulator_afford(Tabulator *t, double cells, double steps);

/* Fails now if this many cells more would pass the limit on work. */
bool tabulator_foresee(Tabulator *t, double cells);

/* Appends a variable and gives its index, or NO_INDEX. Works out `rows` and passes on `is_cut`. */
size_t tabulator_add(Tabulator *t, Variable draft);

/* A form that is the variable's value, or a constant if that is certain. */
bool form_become(Tabulator *t, Form *form, size_t variable);

/* A variable that has the form's value. Its states begin with `states`, which may be empty. */
size_t form_variable(Tabulator *t, Form *form, size_t quantity, const double *states, size_t count);

/* How many states a variable of its own has, or would have; 0 if too many, or on failure. */
size_t form_states(Tabulator *t, Form *form);

/* Sets `own`, after form_states has found that it can. */
bool form_give_variable(Tabulator *t, Form *form);

/* Takes over the factor's cells, and may change them unless they are shared. */
bool sums_add(Tabulator *t, Sums *sums, const Factor *factor);

/* repeats.c */

typedef enum RecipeKind {
    EVALUATED,
    APPLIED,
    DRAWN,
    ENCODED,
    RULED_OUT,
    SUMMED,
    MEASURED
} RecipeKind;

/* Whether a table of this size may serve several forms. It must then never be changed. */
bool is_shared(size_t variables, size_t cells);

/* Starts a recipe from a join, unless that is NULL, and an expression of its leaves, unless 0. */
void recipe_start(Tabulator *t, RecipeKind kind, const Join *join, ExprId id);
void recipe_add(Tabulator *t, const void *bytes, size_t length);

/* The room for what the recipe makes, which is all zeros the first time. NULL on failure. */
void *recipe_result(Tabulator *t, size_t size);

/* The same for what is made from one table, and perhaps the cells of another like it. */
void *table_result(Tabulator *t, RecipeKind kind, const Factor *factor, const void *with,
                   size_t size);

/* naming.c */

const char *form_name(const Tabulator *t, const Form *form);

/* trim.c */

/* For each variable, before it is appended. May cut values from a part of a formula. */
bool note_prior(Tabulator *t, Variable *variable);

/* join.c */

/* Makes variables of those operands for which that shrinks the table. The walk has started, and
 * starts again once it has finished. */
bool join_forms(Tabulator *t, Form *const *forms, size_t count, Join *join);

/* The size of a table over the direct scopes of some forms. */
double forms_size(Tabulator *t, Form *const *forms, size_t count);

/* Sets `result` to a table over the join. If one was made before by the same expression, or else
 * the same `operation`, it gives NULL, as it does on failure; otherwise the cells, to be filled in.
 */
double *join_unless_repeated(Tabulator *t, const Join *join, ExprId id, const size_t operation[2],
                             Factor *result);

typedef double Operator(Op op, double a, double b);
Form *form_apply(Tabulator *t, Operator *apply, Op op, Form *a, Form *b);

/* A mutable table over the join's scope. */
double *join_factor(Tabulator *t, const Join *join, Factor *factor);

static inline size_t join_cell(const Join *join) {
    return join->walk.at[join->walk.width - 1];
}

/* formulas.c */

/* Follows names to the expression that they stand for. */
ExprId tabulator_resolve(const Tabulator *t, ExprId id);

/* The place of an expression's form, which may not be done yet. */
Form *tabulator_form(const Tabulator *t, ExprId id);

/* The same, done. The chance quantities and decisions in it must have their variables. */
Form *tabulate_expression(Tabulator *t, ExprId id);

/* Joins the forms of these expressions, for join_outcome. */
bool join_expressions(Tabulator *t, const ExprIds *leaves, Join *join);

/* The join's current cell as an outcome of the shadow model. */
Outcome join_outcome(Tabulator *t, const Join *join);

/* laws.c */

/* Appends the ordinary expressions that a law needs in one row of its plate, or in row 0. */
bool law_leaves(Job *job, const Model *model, ExprId law, size_t row, ExprIds *leaves);

/* These give the quantity its variable. */
bool tabulate_chance(Tabulator *t, size_t quantity);
bool tabulate_decision(Tabulator *t, size_t quantity);
bool tabulate_formula(Tabulator *t, size_t quantity);

/* evidence.c */

/* Fills in `seen` and `bounds`. */
bool find_observed(Tabulator *t);

/* The quantity that a condition compares with a constant, if its law is one family; or NO_INDEX. */
size_t bounded_quantity(const Model *model, const Observation *observation);

/* Takes the log likelihoods, which may hold NaN for `fault`. */
bool add_log_likelihood(Tabulator *t, Factor *logs, Fault fault);

bool tabulate_plate(Tabulator *t, const Plate *plate);
bool tabulate_observation(Tabulator *t, const Observation *observation);

/* Moves the likelihoods out of logs and into the network. */
bool finish_evidence(Tabulator *t);

/* terms.c */

/* Terms that add up to `sign` times a formula. */
bool tabulate_terms(Tabulator *t, size_t quantity, double sign, Factors *terms);

/* faults.c */

/* Records the cells that are NaN, or with `finite` infinite too, and gives the factor a copy in
 * which they are 0. */
bool note_faults(Tabulator *t, Factor *factor, bool finite, Fault fault);

/* Records the variable's invalid state, if it has one. */
bool note_faulty_state(Tabulator *t, size_t variable);

/* Refuses the model if a fault can happen, under any strategy. */
bool check_faults(Tabulator *t);

#endif
