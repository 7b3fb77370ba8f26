/* Optimal learning: which alternative to measure next, before choosing one. */
#ifndef WALD_LEARNING_H
#define WALD_LEARNING_H

#include "wald/core.h"

/* Normal beliefs about each alternative's value. Alternatives count from 0. */
typedef struct wald_alternatives {
    size_t count;
    const double *means;
    const double *sds;        /* May be NULL if there is a covariance. */
    const double *noise_sds;  /* Of one measurement. */
    const double *covariance; /* Row by row; NULL for independent beliefs. */
    const char *const *names; /* For messages; may be NULL. */
} wald_alternatives;

typedef struct wald_gradients {
    /* How much one measurement of each raises the highest mean, in expectation. */
    const double *gradients;
    size_t measure; /* The greatest gradient, even if all are too small for a double. */
    size_t best;    /* The highest mean. */
} wald_gradients;

/* `settings` may be NULL. Free the result with wald_free. */
WALD_API wald_gradients *wald_knowledge_gradient(const wald_alternatives *alternatives,
                                                 const wald_settings *settings, wald_error *error);

#endif
