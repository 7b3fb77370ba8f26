/* Vectors as wide as the registers of the instruction set being compiled for; only kernels/loops/
 * includes this. LANES logical lanes are LANES / WIDTH of them: GCC compiles a comparison of any
 * wider vector one element at a time. */
#ifndef WALD_KERNELS_VECTOR_H
#define WALD_KERNELS_VECTOR_H

#include <string.h>

#include "kernels/dispatch.h"

#if defined(__AVX512F__)
#define WIDTH 8
#elif defined(__AVX2__)
#define WIDTH 4
#else
#define WIDTH 2
#endif

typedef double vreal __attribute__((vector_size(WIDTH * sizeof(double))));
typedef uint64_t vbits __attribute__((vector_size(WIDTH * sizeof(double))));
/* What a comparison gives: all ones where it holds. */
typedef int64_t vmask __attribute__((vector_size(WIDTH * sizeof(double))));

static inline vreal vload(const double *from) {
    vreal loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

static inline void vstore(double *to, vreal stored) {
    memcpy(to, &stored, sizeof stored);
}

/* Subtracting zero, unlike adding it, changes no value. */
static inline vreal vsplat(double value) {
    return value - (vreal){0};
}

static inline vreal vselect(vmask where, vreal chosen, vreal otherwise) {
    return (vreal)((where & (vmask)chosen) | (~where & (vmask)otherwise));
}

#endif
