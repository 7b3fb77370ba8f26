/* A block is as many values as are worked on together: few enough that a model's intermediate
 * results stay in the cache. Kernels take a count that is a multiple of LANES, at most BLOCK. */
#ifndef WALD_KERNELS_BLOCK_H
#define WALD_KERNELS_BLOCK_H

#include "kernels/dispatch.h"

enum { BLOCK = 512 };

/* A block of values, or one value that stands for them all. Element i is values[i & mask], so one
 * loop serves both. */
typedef struct Operand {
    const double *values;
    size_t mask;
} Operand;

static inline Operand operand_varying(const double *values) {
    return (Operand){values, SIZE_MAX};
}

/* Fills `lanes`, which must outlive the operand. */
static inline Operand operand_uniform(double lanes[LANES], double value) {
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = value;
    return (Operand){lanes, 0};
}

static inline const double *operand_at(Operand operand, size_t i) {
    return operand.values + (i & operand.mask);
}

static inline size_t whole_lanes(size_t count) {
    return (count + LANES - 1) / LANES * LANES;
}

#endif
