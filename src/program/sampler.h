/* Draws from any family, truncated or not, whose parameters may differ from draw to draw. */
#ifndef WALD_PROGRAM_SAMPLER_H
#define WALD_PROGRAM_SAMPLER_H

#include "kernels/arithmetic.h"
#include "kernels/random.h"
#include "probability/family.h"

typedef struct Sampler {
    const Family *family;
    bool is_truncated;
    FamilySampler *kernel; /* NULL if the family has none. */
    const RandomKernels *random;
    const ArithmeticKernels *arithmetic;
} Sampler;

/* `coupled` asks that draws with different parameters should move together. */
Sampler sampler_of(InstructionSet isa, const Family *family, bool truncated, bool coupled);

/* `context` is a Sampler. The arguments are the family's parameters and then, if it is truncated,
 * the least and greatest values. A draw is NaN where they are invalid. */
void sampler_draw(const void *context, RandomStream *stream, const Operand *arguments, double *out,
                  size_t count);

#endif
