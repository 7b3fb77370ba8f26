/* The shortest digits of many doubles at once. */
#ifndef WALD_KERNELS_SHORTEST_H
#define WALD_KERNELS_SHORTEST_H

#include "kernels/dispatch.h"

enum { DIGITS_BATCH = 128 };

/* The arguments of `spell` (base/spelling.h) for each number's size. Where `first` is 0 the number
 * is left to digits_shortest: it is 0, subnormal, not finite, a power of two or a close call. */
typedef struct FoundDigits {
    _Alignas(64) uint64_t first[DIGITS_BATCH];
    uint64_t middle[DIGITS_BATCH], last[DIGITS_BATCH];
    int64_t whole[DIGITS_BATCH];
} FoundDigits;

typedef struct ShortestKernels {
    /* Reads `numbers` up to a multiple of LANES. */
    void (*find)(const double *numbers, size_t count, FoundDigits *found);
} ShortestKernels;

DECLARE_KERNELS(ShortestKernels);

#endif
