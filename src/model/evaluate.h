/* The meaning of expressions and laws, one outcome at a time. */
#ifndef WALD_MODEL_EVALUATE_H
#define WALD_MODEL_EVALUATE_H

#include "model/model.h"

/* One outcome: a value for each quantity that will be read, formulas too, and a plate's row. */
typedef struct Outcome {
    const double *values;
    size_t row;
} Outcome;

/* Not for a law. */
double model_evaluate(const Model *model, ExprId id, Outcome outcome);

typedef enum LawKind { LAW_INVALID, LAW_CERTAIN, LAW_FAMILY, LAW_CHOICE, LAW_TABLE_ROW } LawKind;

/* A law with its arguments worked out. */
typedef struct Law {
    LawKind kind;
    double value;              /* LAW_CERTAIN */
    Distribution distribution; /* LAW_FAMILY */
    const Expr *choice;        /* LAW_CHOICE, with the sum of its probabilities: */
    double total;
    const double *row; /* LAW_TABLE_ROW */
} Law;

/* `id` is a chance quantity's definition or a plate's law. If it names no quantity, the outcome
 * can be `(Outcome){0}`. */
Law model_law(const Model *model, ExprId id, Outcome outcome);

/* The log of the probability, or density, of a value under a law from the same outcome. `quantity`
 * is needed for LAW_TABLE_ROW only. NaN for LAW_INVALID. */
double law_log_density(const Model *model, size_t quantity, const Law *law, Outcome outcome,
                       double value);

/* The probability itself, which for a choice or a table is exactly as it was given. */
double law_probability(const Model *model, size_t quantity, const Law *law, Outcome outcome,
                       double value);

/* The probability that an OP_CHOICE lists for a value, or 0 if it has none. */
ExprId choice_entry(const Model *model, const Expr *choice, double value);
/* Long lists are mostly ranges, or labels first met there, so a value's position can be guessed. */
static inline double likely_position(double first, double value) {
    return (value - first) / (is_label(value) ? LABEL_STEP : 1);
}

/* Refuses an outcome in which `quantity` is NaN, or is an infinite objective. Names the quantity
 * in which the fault arose, its cause and the inputs that led to it. `values` needs the chance
 * quantities and decisions that `quantity` depends on, and the formulas are filled in. */
bool model_blame(Job *job, const Model *model, size_t quantity, double *values);

/* An operation on these values, as it is written: "log(-1)". Never NULL. */
const char *operation_text(Job *job, const Model *model, const Expr *expr, const double *values);

/* Why a law is LAW_INVALID although its arguments are numbers: "sd must be positive, and it is
 * normal(0, -1)". Never NULL. */
const char *law_fault(Job *job, const Model *model, const Law *law, Outcome outcome);

/* The same as model_blame for a row of a plate whose law is invalid. */
bool model_blame_plate(Job *job, const Model *model, const Plate *plate, size_t row,
                       double *values);

typedef LIST(double) Values;

/* Sets `values` to those that an expression or law can take: labels in the order written, numbers
 * rising. It is empty if there are more than `limit`, or they are not known. It may hold values
 * that no outcome reaches, since the quantities that a formula names are taken as unrelated. */
bool model_values(Job *job, const Model *model, ExprId id, size_t limit, Values *values);

/* What earlier searches with one limit found, while a model only grows. Start from `{0}`. */
typedef struct ValueMemo {
    struct KnownValues *of_quantity;
    double *outcome;
    size_t capacity;
} ValueMemo;

/* model_values for many calls, which would otherwise each go down a whole chain of quantities. */
bool model_values_again(Job *job, const Model *model, ExprId id, size_t limit, ValueMemo *memo,
                        Values *values);

/* Sets has_assumed_values for the quantities whose values those calls listed. */
void model_assume_values(Model *model, const ValueMemo *memo);
/* model_values for a quantity: its states, if it has them. */
bool model_quantity_values(Job *job, const Model *model, size_t quantity, size_t limit,
                           Values *values);

#endif
