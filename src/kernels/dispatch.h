/* Each file in kernels/loops/ is compiled once for each instruction set and exports one table of
 * functions. For a table of type `FooKernels`:
 *
 *     DECLARE_KERNELS(FooKernels);                  in its header
 *     DEFINE_KERNELS(FooKernels) = {.sum = sum};    in its file in loops/
 *     KERNELS(job->isa, FooKernels)->sum(...)       in a caller
 *
 * Every instruction set must give the same bits. So work is laid out in LANES logical lanes,
 * whatever the width of the registers, and lanes are combined in a fixed order. */
#ifndef WALD_KERNELS_DISPATCH_H
#define WALD_KERNELS_DISPATCH_H

#include "base/job.h"

enum { LANES = 8 };

#define DECLARE_KERNELS(type) extern const type type##_baseline, type##_avx2, type##_avx512

#define KERNEL_PASTE(type, isa) type##_##isa
#define KERNEL_NAME(type, isa) KERNEL_PASTE(type, isa)
#define DEFINE_KERNELS(type) const type KERNEL_NAME(type, KERNEL_ISA)

/* In a file of loops/, another file's table for the same instruction set. */
#define OWN_KERNELS(type) (&KERNEL_NAME(type, KERNEL_ISA))

#ifdef __x86_64__
#define KERNELS(isa, type)                                                                         \
    ((isa) == ISA_AVX512 ? &type##_avx512 : (isa) == ISA_AVX2 ? &type##_avx2 : &type##_baseline)
#else
#define KERNELS(isa, type) ((void)(isa), &type##_baseline)
#endif

#endif
