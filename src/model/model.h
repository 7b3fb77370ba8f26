/* The one model that every file becomes and every engine reads.
 *
 * Indices are already expanded, constants folded and the scenario applied. Quantities stand in an
 * order in which each comes after all that it depends on or knows, and decisions in the order in
 * which they are made. A `const Model` never changes; build.h makes new ones. */
#ifndef WALD_MODEL_MODEL_H
#define WALD_MODEL_MODEL_H

#include "base/map.h"
#include "model/expression.h"
#include "wald/model.h"

typedef enum QuantityKind {
    QUANTITY_FORMULA, /* `x = EXPR`. It is a constant if its definition is an OP_NUMBER. */
    QUANTITY_CHANCE,  /* `x ~ LAW` */
    QUANTITY_DECISION
} QuantityKind;

/* Guards are already worked in. `knowing x when c` is a hidden formula that `reveals` x, and is
 * LABEL_UNSEEN where x is not seen. A decision is LABEL_NONE where it is not made. If it has
 * states, that is one of them, and the only one allowed there. */
typedef struct Decision {
    /* Its own list. Unless the model has limited memory it also knows all earlier decisions and
     * their lists. */
    size_t known_count;
    const size_t *known;
    /* For each state, a condition on what it knows; NULL if every state is always allowed. */
    const ExprId *allowed;
    ExprId skipped;   /* The condition under which it is not made; 0 if it always is. */
    bool offers_none; /* It may be skipped, and "none" is one of its options too. */
    double low, high; /* Of `between(low, high)`, which has no states. */
} Decision;

static inline bool is_guarded(const Decision *decision) {
    return decision->allowed || decision->skipped;
}

/* A value of a distribution that is written as a table. */
typedef struct Mass {
    double value, probability;
} Mass;

typedef LIST(Mass) Masses;

typedef struct Quantity {
    const char *name;   /* As JSON and messages spell it: "share[3,sick]". */
    const char *family; /* "share" for an element, otherwise NULL. */
    Place place;
    size_t rank; /* Sorting by this gives the order of the file. */
    QuantityKind kind;
    ExprId definition; /* 0 for a decision. */
    ValueType type;
    bool is_discrete;
    /* The values of a label, a condition, a choice, a bernoulli, a table or a list of options, in
     * the order written. For other numbers this is empty, and model_values works them out. */
    size_t state_count;
    const double *states;
    Decision decision;
    /* What its text names, rising. Its definition names less where branches were equal,
     * as in a network whose tables are still to be fitted. Empty if there was no text. */
    size_t named_count;
    const size_t *named;
    bool is_hidden;          /* Made by Wald, not named by the user. */
    bool is_drawn;           /* Written with `~`. A Dirichlet share is a formula of hidden draws. */
    bool is_fixed;           /* Set from outside: now a constant, which keeps its states. */
    bool has_assumed_values; /* A case or a condition counts on what model_values found for it. */
    size_t reveals;          /* See Decision; otherwise NO_INDEX. */
    size_t observed_at;      /* Where model_observe put its OBSERVED_VALUE; only a hint. */
    /* After a conjugate update of a normal mean: how many observations its prior was worth. */
    double prior_sample_size;
} Quantity;

typedef enum ObservationKind {
    /* `quantity` is `value`. It is a chance quantity, or a formula that has states. Where the law
     * is continuous this counts by its density. Other expressions still refer to the quantity. */
    OBSERVED_VALUE,
    OBSERVED_LIKELIHOOD, /* Soft evidence: a weight for each of the states of `quantity`. */
    OBSERVED_CONDITION   /* `condition` holds. It is never an OP_AND: those are split. */
} ObservationKind;

typedef struct Observation {
    ObservationKind kind;
    Place place;
    size_t quantity;
    double value;
    const double *weights;
    ExprId condition;
} Observation;

/* Many independent observed draws from one law, whose parameters may vary with the row: `data`, or
 * an observed family over an index that nothing else refers to. They are not quantities. */
typedef struct Plate {
    const char *name;
    Place place;
    size_t rows;
    ExprId law;
    const double *values; /* What each draw was; or NULL, and each lay from low to high. */
    const double *low, *high;
    const char *file;    /* Where the rows came from, or NULL; */
    const size_t *lines; /* and each one's row there, or its position from 1 in the list. */
} Plate;

/* A Gaussian copula between two chance quantities whose laws are constant. */
typedef struct Correlation {
    size_t first, second;
    double rho;
    Place place;
} Correlation;

/* An expression that a command asked about. */
typedef struct Question {
    const char *text;
    size_t quantity; /* The one named, or a hidden formula. */
    /* If not NULL this is no question, but evidence that comes after the strategy is settled: a
     * weight for each of the quantity's states. Such entries stand last. */
    const double *weights;
} Question;

/* A hash table of all expressions, in a fifth of a Map's room. An empty slot has id 0. */
typedef struct ExprSlot {
    ExprId id;
    uint32_t hash;
} ExprSlot;
typedef LIST(ExprSlot) ExprSlots;

typedef struct Model {
    const char *name; /* Its file, for messages. */
    LIST(Expr) expressions;
    LIST(Quantity) quantities;
    LIST(const char *) labels;
    LIST(Observation) observations;
    LIST(Plate) plates;
    LIST(Correlation) correlations;
    LIST(Question) questions;
    LIST(const char *) notes; /* Sentences for the reader, such as what a file's reader left out. */

    size_t objective; /* A hidden formula, or NO_INDEX. */
    bool minimizing;
    double risk_tolerance; /* 0 if neutral to risk. */
    bool limited_memory;
    /* Of observations that a rewrite has already worked into the laws, as a conjugate update does.
     */
    bool has_absorbed_evidence;
    double absorbed_log_evidence;

    Map quantity_names, label_names;
    ExprSlots shared_expressions;
} Model;

static inline const Expr *model_expr(const Model *model, ExprId id) {
    return &model->expressions.items[id];
}

static inline const Quantity *model_quantity(const Model *model, size_t index) {
    return &model->quantities.items[index];
}

/* 1 if the objective is maximized, or else -1. */
static inline double objective_sign(const Model *model) {
    return model->minimizing ? -1 : 1;
}

/* True, and sets *value if that is not NULL, when the expression is an OP_NUMBER. */
bool model_constant(const Model *model, ExprId id, double *value);

static inline bool model_constant_is(const Model *model, ExprId id, double wanted) {
    double value;
    return model_constant(model, id, &value) && value == wanted;
}
bool model_is_constant(const Model *model, size_t quantity);
bool model_is_observed(const Model *model, size_t quantity); /* At one value. */
bool model_has_evidence(const Model *model);

/* NO_INDEX if there is none. */
size_t model_find(const Model *model, const char *name);

/* The same, but refuses an unknown name and suggests the nearest. */
size_t model_require(Job *job, const Model *model, const char *name);

typedef LIST(size_t) Indices;

static inline bool indices_hold(const Indices *list, size_t wanted) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == wanted)
            return true;
    return false;
}

/* Appends the quantities that a name stands for: one, or all the elements of a family. */
bool model_select(Job *job, const Model *model, const char *name, Indices *selected);

/* Appends the quantities that are not hidden, in the order of the file. */
bool model_listed(Job *job, const Model *model, Indices *listed);

/* The same, without the constants. */
bool model_varying(Job *job, const Model *model, Indices *varying);

/* Appends the decisions, in order. */
bool model_decisions(Job *job, const Model *model, Indices *decisions);

/* The position of a value in a list, or among a quantity's states; or NO_INDEX. */
size_t position_among(const double *values, size_t count, double value);
size_t model_state(const Model *model, size_t quantity, double value);

/* The state that a user's text names, as a label or a number; or NO_INDEX. */
size_t model_state_named(const Model *model, size_t quantity, const char *text);

/* A label's text, or a number in few digits, for a message. Never NULL. */
const char *model_show(Job *job, const Model *model, double value);

/* For a result: the questions as they were typed. */
bool model_question_texts(Job *job, const Model *model, wald_strings *reported);

/* For a result: a label is copied into the job's memory. Check job_failed afterwards. */
wald_value model_export(Job *job, const Model *model, double value);

/* The reverse, for a value that one of this model's decisions can take. */
double model_import(const Model *model, wald_value value);

/* Appends copies of the model's notes to a result's. */
bool add_model_notes(Job *job, const Model *model, wald_strings *notes);

#endif
