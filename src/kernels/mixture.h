/* Mixing distributions that lie on one grid. */
#ifndef WALD_KERNELS_MIXTURE_H
#define WALD_KERNELS_MIXTURE_H

#include "kernels/dispatch.h"

typedef struct MixtureKernels {
    /* to[i] += weight * from[i], for any count. */
    void (*add_scaled)(double *to, const double *from, size_t count, double weight);
} MixtureKernels;

DECLARE_KERNELS(MixtureKernels);

#endif
