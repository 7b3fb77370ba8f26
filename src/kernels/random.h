/* Streams of random numbers, and samplers that fill a block from one. To draw inside a loop of
 * kernels/loops/, see vector_random.h. */
#ifndef WALD_KERNELS_RANDOM_H
#define WALD_KERNELS_RANDOM_H

#include "kernels/block.h"

/* LANES generators side by side, each Blackman and Vigna's xoshiro256++. */
typedef struct RandomStream {
    uint64_t state[4][LANES];
} RandomStream;

/* Combines a seed with a further key, such as hash_bytes of a name, into a new seed. */
static inline uint64_t random_mix(uint64_t seed, uint64_t key) {
    uint64_t bits = (seed + 0x9E3779B97F4A7C15) * 0xD1342543DE82EF95 + key;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9; /* SplitMix64's finalizer. */
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

/* `count` is a multiple of LANES, at most BLOCK. `out` overlaps no parameter. A parameter outside
 * the range given here makes that draw NaN. */
typedef struct RandomKernels {
    /* Different triples give independent streams. */
    void (*seed)(RandomStream *stream, uint64_t seed, uint64_t key, uint64_t block);
    /* Never 0 or 1. This one takes a count above BLOCK too. */
    void (*uniform)(RandomStream *stream, double *out, size_t count);
    void (*normal)(RandomStream *stream, double *out, size_t count);
    /* With rate 1. Shapes are positive and finite. */
    void (*gamma)(RandomStream *stream, Operand shape, double *out, size_t count);
    void (*beta)(RandomStream *stream, Operand a, Operand b, double *out, size_t count);
} RandomKernels;

DECLARE_KERNELS(RandomKernels);

/* A sampler for a family, whose parameters may differ from draw to draw. It gives NaN where they
 * are invalid, and may at the edge of what is valid too, as at an sd of 0. */
typedef void FamilySampler(RandomStream *stream, const Operand *parameters, double *out,
                           size_t count);

typedef struct FamilyKernels {
    FamilySampler *normal, *lognormal, *beta, *gamma, *weibull, *exponential, *uniform, *triangular,
        *pert, *student_t, *bernoulli, *geometric, *beta_binomial, *beta_negative_binomial, *lomax;
} FamilyKernels;

DECLARE_KERNELS(FamilyKernels);

/* The second of each pair is coupled: from one stream, draws for different parameters move
 * together. It inverts up to a larger mean, and is slower. */
typedef struct CountKernels {
    FamilySampler *poisson[2], *binomial[2], *negative_binomial[2], *hypergeometric[2];
} CountKernels;

DECLARE_KERNELS(CountKernels);

#endif
