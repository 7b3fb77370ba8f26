/* A model's answer as one compiled formula of its constants. To build and solve the model again
 * takes as long as to run this for hundreds of points. It serves a model whose decision tree is
 * small. */
#ifndef WALD_DECISION_SENSITIVITY_FORMULA_H
#define WALD_DECISION_SENSITIVITY_FORMULA_H

#include "decision/sensitivity/sweep.h"

/* `constants` holds the name of each input that is one, and NULL for the others. At most `at_once`
 * move together. `base` is the exact answer with nothing moved, and `sweeps` counts the curves that
 * each input has. NULL if the model is of another form; check job_failed. */
const Formula *formula_new(Job *job, const wald_model *model, wald_strings constants,
                           size_t at_once, const wald_solution *base, size_t sweeps);

/* Whether there is a formula, and the input moves in it. */
bool formula_serves(const Input *input);

/* Appends a probe for each of `xs`, at most BLOCK values of `first`, that the formula can answer.
 * It leaves to the full method any point where something is not a number, and any constant that
 * shapes the model, as an index's end does. `second` may be NULL. */
bool formula_probe(Job *job, const Input *first, const Values *xs, const Input *second, double y,
                   Probes *probes);

#endif
