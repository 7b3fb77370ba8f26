#ifndef WALD_KERNELS_LANES_H
#define WALD_KERNELS_LANES_H

#include "kernels/dispatch.h"

/* A figure for each of LANES populations, folds or networks, which are followed side by side. */
typedef struct Lanes {
    double at[LANES];
} Lanes;

#endif
