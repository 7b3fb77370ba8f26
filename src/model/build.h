/* Making a model, or a changed copy of one. The model lives in the job's memory. */
#ifndef WALD_MODEL_BUILD_H
#define WALD_MODEL_BUILD_H

#include "model/model.h"

Model *model_new(Job *job, const char *name);

/* A copy to change or add to, with the same indices. It shares tables, rows and strings with the
 * original, which must outlive it. */
Model *model_copy(Job *job, const Model *model);

/* A label's code, adding a copy of the text if it is new. NaN on failure. */
double model_label(Job *job, Model *model, const char *text);

/* These fold constants and share equal expressions. */
ExprId expr_number(Job *job, Model *model, double value);
ExprId expr_quantity(Job *job, Model *model, size_t quantity); /* A constant gives its number. */
ExprId expr_unary(Job *job, Model *model, Op op, ExprId a);
ExprId expr_binary(Job *job, Model *model, Op op, ExprId a, ExprId b);
ExprId expr_if(Job *job, Model *model, ExprId condition, ExprId then, ExprId otherwise);

/* Any operation: `shape` gives op, count, arguments (which are copied) and what the op needs. */
ExprId expr_make(Job *job, Model *model, Expr shape);

/* `op` over one or more terms, as a balanced tree. Overwrites `terms`. */
ExprId expr_reduce(Job *job, Model *model, Op op, ExprId *terms, size_t count);

/* `table` is not copied. The parents must have states. */
ExprId expr_table(Job *job, Model *model, const Table *table, const size_t *parents, size_t count);

/* Appends a quantity, after all that it names, and gives its index or NO_INDEX. `draft` gives name,
 * family, place, rank, kind, definition, decision, is_hidden and is_drawn, and the states of a
 * decision or a table; the rest is worked out. Nothing it points to is copied. A hidden name need
 * not be unique. */
size_t model_add(Job *job, Model *model, Quantity draft);

/* Appends a hidden formula. */
size_t model_add_hidden(Job *job, Model *model, const char *name, Place place, ExprId definition);

/* Observes a condition, split into the simplest observations that say the same. Refuses equality
 * on a continuous formula, and two different values for one quantity as impossible. */
bool model_observe(Job *job, Model *model, ExprId condition, Place place);
bool model_observe_value(Job *job, Model *model, size_t quantity, double value, Place place);

typedef struct Intervention {
    size_t quantity;
    double value;
} Intervention;

/* A copy in which these quantities are constants, folded into all that depends on them. A fixed
 * decision is still "none" where its guard says that it is not made.
 * Quantities keep their indices and states; expressions do not keep their ids. What a fixed
 * decision knew passes to the next one. */
Model *model_fix(Job *job, const Model *model, const Intervention *fixed, size_t count);

/* A copy in which every decision knows these quantities from the start. No decision may affect
 * them. They move ahead of the decisions, so quantities do not keep their indices. */
Model *model_inform(Job *job, const Model *model, const size_t *known, size_t count);

#endif
