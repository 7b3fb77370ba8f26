/* Operations on blocks, element by element. NaN passes through all of them, except from a branch
 * that is not taken. Conditions are 0 or 1. */
#ifndef WALD_KERNELS_ARITHMETIC_H
#define WALD_KERNELS_ARITHMETIC_H

#include "kernels/block.h"

typedef enum VectorOp {
    VECTOR_COPY,
    VECTOR_NEGATE,
    VECTOR_NOT,
    VECTOR_ABS,
    VECTOR_SQRT,
    VECTOR_EXP,
    VECTOR_LOG,
    VECTOR_LOG1P,
    VECTOR_EXPM1,
    VECTOR_FLOOR,
    VECTOR_CEIL,
    VECTOR_ROUND,
    VECTOR_LOGIT,
    VECTOR_INV_LOGIT,
    VECTOR_ADD,
    VECTOR_SUBTRACT,
    VECTOR_MULTIPLY,
    VECTOR_DIVIDE,
    VECTOR_POWER,
    VECTOR_MIN,
    VECTOR_MAX,
    VECTOR_EQUAL,
    VECTOR_UNEQUAL,
    VECTOR_LESS,
    VECTOR_AT_MOST,
    VECTOR_AND,
    VECTOR_OR,
    VECTOR_IF,
    /* Several steps in one pass over memory, each rounded as if alone. */
    VECTOR_PRODUCT_PLUS,       /* a b + c */
    VECTOR_PRODUCT_MINUS,      /* a b - c */
    VECTOR_MINUS_PRODUCT,      /* c - a b */
    VECTOR_PRODUCT_TIMES,      /* (a b) c */
    VECTOR_SUM_PLUS,           /* (a + b) + c */
    VECTOR_SUM_MINUS,          /* (a + b) - c */
    VECTOR_SUM_TIMES,          /* (a + b) c */
    VECTOR_DIFFERENCE_TIMES,   /* (a - b) c */
    VECTOR_TWO_PRODUCTS,       /* a b + c d */
    VECTOR_TWO_PRODUCTS_PLUS,  /* (a b + c d) + e */
    VECTOR_TWO_PRODUCTS_MINUS, /* (a b + c d) - e */
    VECTOR_TWO_PRODUCTS_TIMES, /* (a b + c d) e */
    VECTOR_PRODUCT_PLUS_TIMES, /* (a b + c) d */
    VECTOR_OP_COUNT
} VectorOp;

/* `out` may be one of the arguments. */
typedef void VectorFunction(const Operand *arguments, double *out, size_t count);

typedef struct ArithmeticKernels {
    VectorFunction *apply[VECTOR_OP_COUNT];
    /* Whether some value is NaN or, in the second, infinite. */
    bool (*any_nan)(const double *values, size_t count);
    bool (*any_not_finite)(const double *values, size_t count);
    /* out[i] = values[j], for the first j at which u[i] <= cumulative[j]. The last is 1. */
    void (*step_function)(const double *cumulative, const double *values, size_t steps,
                          const double *u, double *out, size_t count);
} ArithmeticKernels;

DECLARE_KERNELS(ArithmeticKernels);

#endif
