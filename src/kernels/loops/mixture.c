#include "kernels/mixture.h"

#include "kernels/vector.h"

static void add_scaled(double *to, const double *from, size_t count, double weight) {
    size_t i = 0;
    for (; i + WIDTH <= count; i += WIDTH)
        vstore(to + i, vload(to + i) + weight * vload(from + i));
    for (; i < count; i++)
        to[i] += weight * from[i];
}

DEFINE_KERNELS(MixtureKernels) = {add_scaled};
