#include "program/sampler.h"

static FamilySampler *family_kernel(InstructionSet isa, FamilyId family) {
    const FamilyKernels *kernels = KERNELS(isa, FamilyKernels);
    switch (family) {
    case FAMILY_NORMAL: return kernels->normal;
    case FAMILY_LOGNORMAL: return kernels->lognormal;
    case FAMILY_BETA: return kernels->beta;
    case FAMILY_GAMMA: return kernels->gamma;
    case FAMILY_WEIBULL: return kernels->weibull;
    case FAMILY_EXPONENTIAL: return kernels->exponential;
    case FAMILY_UNIFORM: return kernels->uniform;
    case FAMILY_TRIANGULAR: return kernels->triangular;
    case FAMILY_PERT: return kernels->pert;
    case FAMILY_STUDENT_T: return kernels->student_t;
    case FAMILY_BERNOULLI: return kernels->bernoulli;
    case FAMILY_BINOMIAL: return KERNELS(isa, CountKernels)->binomial;
    case FAMILY_POISSON: return KERNELS(isa, CountKernels)->poisson;
    case FAMILY_GEOMETRIC: return kernels->geometric;
    case FAMILY_NEGATIVE_BINOMIAL: return kernels->negative_binomial;
    case FAMILY_BETA_BINOMIAL: return kernels->beta_binomial;
    case FAMILY_BETA_NEGATIVE_BINOMIAL: return kernels->beta_negative_binomial;
    case FAMILY_LOMAX: return kernels->lomax;
    default: return NULL;
    }
}

static FamilySampler *inverted_kernel(InstructionSet isa, FamilyId family) {
    const CountKernels *kernels = KERNELS(isa, CountKernels);
    switch (family) {
    case FAMILY_BINOMIAL: return kernels->binomial_inverted;
    case FAMILY_POISSON: return kernels->poisson_inverted;
    case FAMILY_NEGATIVE_BINOMIAL: return kernels->negative_binomial_inverted;
    default: return NULL;
    }
}

Sampler sampler_of(InstructionSet isa, const Family *family, bool truncated, bool inverted) {
    FamilySampler *kernel = inverted ? inverted_kernel(isa, family->id) : NULL;
    return (Sampler){.family = family,
                     .is_truncated = truncated,
                     .is_inverted = kernel && !truncated,
                     .kernel = kernel ? kernel : family_kernel(isa, family->id),
                     .random = KERNELS(isa, RandomKernels),
                     .arithmetic = KERNELS(isa, ArithmeticKernels)};
}

static double draw_by_quantile(const Sampler *sampler, const Operand *arguments, size_t i,
                               double u) {
    Distribution distribution = {sampler->family, .low = -INFINITY, .high = INFINITY};
    size_t count = sampler->family->forms[0].count;
    for (size_t k = 0; k < count; k++)
        distribution.parameters[k] = *operand_at(arguments[k], i);
    if (sampler->is_truncated) {
        distribution.low = *operand_at(arguments[count], i);
        distribution.high = *operand_at(arguments[count + 1], i);
    }
    if (distribution_fault(&distribution))
        return NAN;
    return distribution_quantile(&distribution, u, LOWER_TAIL);
}

static void drop_outside(const Operand *bounds, double *out, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!(out[i] >= *operand_at(bounds[0], i) && out[i] <= *operand_at(bounds[1], i)))
            out[i] = NAN;
}

/* The kernel does nearly all. What it leaves, and what falls outside a truncation, is drawn one by
 * one through the quantile function. */
void sampler_draw(const void *context, RandomStream *stream, const Operand *arguments, double *out,
                  size_t count) {
    const Sampler *sampler = context;
    RandomStream start = *stream;
    if (sampler->kernel) {
        sampler->kernel(stream, arguments, out, count);
        if (sampler->is_truncated)
            drop_outside(arguments + sampler->family->forms[0].count, out, count);
        if (!sampler->arithmetic->any_nan(out, count))
            return;
    }
    _Alignas(64) double u[BLOCK];
    sampler->random->uniform(sampler->is_inverted ? &start : stream, u, count);
    for (size_t i = 0; i < count; i++)
        if (!sampler->kernel || isnan(out[i]))
            out[i] = draw_by_quantile(sampler, arguments, i, u[i]);
}
