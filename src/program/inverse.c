#include "program/inverse.h"

#include "kernels/arithmetic.h"
#include "probability/special.h"

/* With few steps, a vector compares against all. With many, Chen and Asau's guide table says where
 * each search starts. */
struct StepTable {
    size_t count;
    double *values, *cumulative;
    const ArithmeticKernels *kernels;
    size_t guide_size; /* A power of two, or 0. */
    uint32_t *guide;
};

static bool add_guide(Job *job, StepTable *table) {
    table->guide_size = 1024;
    while (table->guide_size < table->count)
        table->guide_size *= 2;
    table->guide = NEW(job, uint32_t, table->guide_size + 1);
    if (!table->guide)
        return false;
    uint32_t step = 0;
    for (size_t cell = 0; cell <= table->guide_size; cell++) {
        while (table->cumulative[step] < (double)cell / (double)table->guide_size)
            step++;
        table->guide[cell] = step;
    }
    return true;
}

const StepTable *step_table_new(Job *job, const double *values, const double *weights,
                                size_t count) {
    StepTable *table = NEW(job, StepTable, 1);
    if (!table || !(table->values = NEW(job, double, count)) ||
        !(table->cumulative = NEW(job, double, count)))
        return NULL;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        if (weights[i] <= 0)
            continue;
        total += weights[i];
        table->values[table->count] = values[i];
        table->cumulative[table->count++] = total;
    }
    for (size_t i = 0; i < table->count; i++)
        table->cumulative[i] /= total;
    table->kernels = KERNELS(job->isa, ArithmeticKernels);
    size_t few = job->isa == ISA_AVX512 ? 16 : job->isa == ISA_AVX2 ? 8 : 4;
    return table->count <= few || add_guide(job, table) ? table : NULL;
}

bool step_table_of_count(Job *job, const Distribution *count, size_t limit,
                         const StepTable **table) {
    *table = NULL;
    if (count->family->profile(count->parameters).tail_index != 0)
        return true;
    double least = distribution_quantile(count, 0x1p-53, LOWER_TAIL);
    double span = distribution_quantile(count, 0x1p-53, UPPER_TAIL) - least;
    if (!(span >= 0 && span < (double)limit))
        return true;
    size_t size = (size_t)span + 1;
    Job scratch = job_fork(job);
    double *values = NEW(&scratch, double, size), *weights = NEW(&scratch, double, size);
    if (!values || !weights)
        return job_end(&scratch, false);
    double first = count->family->log_density(count->parameters, least);
    for (size_t i = 0; i < size; i++) {
        values[i] = least + (double)i;
        weights[i] = exp(count->family->log_density(count->parameters, values[i]) - first);
    }
    *table = step_table_new(job, values, weights, size);
    return job_end(&scratch, *table);
}

void step_table_invert(const void *context, const Operand *arguments, double *out, size_t count) {
    const StepTable *table = context;
    const double *u = arguments[0].values, *cumulative = table->cumulative, *values = table->values;
    if (!table->guide) {
        table->kernels->step_function(cumulative, values, table->count, u, out, count);
        return;
    }
    const uint32_t *guide = table->guide;
    double cells = (double)table->guide_size;
    for (size_t i = 0; i < count; i++) {
        uint32_t step = guide[(int32_t)(u[i] * cells)];
        while (u[i] > cumulative[step])
            step++;
        out[i] = values[step];
    }
}

enum { STEPS_PER_SCORE = 32, WIDEST_SCORE = 5, PIECES = 2 * WIDEST_SCORE * STEPS_PER_SCORE };
#define SCORE_TOLERANCE 1e-6

/* Each piece is the cubic through the four nearest quantiles, or NaN where that is not good enough
 * and the quantile must be worked out. */
struct ScoreTable {
    Distribution distribution;
    double pieces[PIECES][4];
};

static double fourth_difference(const double *x) {
    return fabs(x[-2] - 4 * x[-1] + 6 * x[0] - 4 * x[1] + x[2]);
}

/* The piece from x[0] to x[1]. Its error is about 3/128 of the fourth difference. */
static void fit_piece(const double *x, double *piece) {
    double error = (fourth_difference(x) + fourth_difference(x + 1)) * (3.0 / 256);
    double slope = (x[1] - x[0]) * STEPS_PER_SCORE;
    piece[0] = error < SCORE_TOLERANCE * slope ? x[0] : NAN;
    piece[2] = (x[-1] - x[0]) / 2 + (x[1] - x[0]) / 2;
    piece[3] = (x[2] - x[-1]) / 6 + (x[0] - x[1]) / 2;
    piece[1] = x[1] - x[0] - piece[2] - piece[3];
}

const ScoreTable *score_table_new(Job *job, const Distribution *distribution) {
    ScoreTable *table = NEW(job, ScoreTable, 1);
    if (!table)
        return NULL;
    table->distribution = *distribution;
    double quantiles[PIECES + 5];
    for (size_t i = 0; i < COUNT_OF(quantiles); i++)
        quantiles[i] =
            distribution_at_score(distribution, ((double)i - 2) / STEPS_PER_SCORE - WIDEST_SCORE);
    for (size_t i = 0; i < PIECES; i++) {
        fit_piece(&quantiles[i + 2], table->pieces[i]);
        if (distribution->family->is_discrete)
            table->pieces[i][0] = NAN;
    }
    return table;
}

void score_table_invert(const void *context, const Operand *arguments, double *out, size_t count) {
    const ScoreTable *table = context;
    for (size_t i = 0; i < count; i++) {
        double score = arguments[0].values[i], at = (score + WIDEST_SCORE) * STEPS_PER_SCORE;
        double x = NAN;
        if (at >= 0 && at < PIECES) {
            const double *piece = table->pieces[(int32_t)at];
            double t = at - (int32_t)at;
            x = piece[0] + t * (piece[1] + t * (piece[2] + t * piece[3]));
        }
        out[i] = isnan(x) ? distribution_at_score(&table->distribution, score) : x;
    }
}

void score_to_uniform(const void *context, const Operand *arguments, double *out, size_t count) {
    (void)context;
    for (size_t i = 0; i < count; i++)
        out[i] = normal_tail(arguments[0].values[i], LOWER_TAIL, false);
}
