/* R's d, p and q functions, and the other special functions that a model can call. */
#ifndef WALD_PROBABILITY_FUNCTIONS_H
#define WALD_PROBABILITY_FUNCTIONS_H

#include "base/job.h"

enum { MOST_ARGUMENTS = 8 };

/* The default of each of two alternatives, such as `rate` and `scale`. No calculation reaches it,
 * so it can be told from an argument that was given and is not a number. */
#define ABSENT (-0x1.a55ep999)

typedef struct Function {
    const char *name;
    size_t count;    /* Of arguments, in R's order. */
    size_t required; /* How many of the first must be given. */
    const char *const *argument_names;
    /* For those not given. */
    const double *defaults;
    /* Takes all `count` arguments. NaN where they are invalid. */
    double (*call)(const double *arguments);
} Function;

/* NULL if there is none of that name. */
const Function *function_named(const char *name);

/* Each in turn, and NULL past the last. */
const Function *function_at(size_t index);

#endif
