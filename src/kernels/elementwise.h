/* For kernels/loops/. */
#ifndef WALD_KERNELS_ELEMENTWISE_H
#define WALD_KERNELS_ELEMENTWISE_H

#include "kernels/arithmetic.h"
#include "kernels/vector_math.h"

/* Defines a VectorFunction from an expression in a, b, c, d and e. Arguments past `arity` are not
 * read. */
#define ELEMENTWISE(name, arity, expression)                                                       \
    static void name(const Operand *arguments, double *out, size_t count) {                        \
        Operand first = arguments[0], second = arguments[(arity) > 1 ? 1 : 0];                     \
        Operand third = arguments[(arity) > 2 ? 2 : 0], fourth = arguments[(arity) > 3 ? 3 : 0];   \
        Operand fifth = arguments[(arity) > 4 ? 4 : 0];                                            \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i += WIDTH) {                        \
            vreal a = vread(first, i), b = vread(second, i);                                       \
            vreal c = vread(third, i), d = vread(fourth, i);                                       \
            vreal e = vread(fifth, i);                                                             \
            (void)b, (void)c, (void)d, (void)e;                                                    \
            vstore(out + i, expression);                                                           \
        }                                                                                          \
    }

#endif
