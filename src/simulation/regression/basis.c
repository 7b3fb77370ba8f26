/* The functions of one input: a line, a step for each label or level, and splines whose knots halve
 * the gaps between those before. They are made orthonormal over a sample of the input, so that the
 * first few are the smoothest and products of them are nearly uncorrelated. */
#include <string.h>

#include "kernels/block.h"
#include "model/expression.h"
#include "probability/cholesky.h"
#include "probability/special.h"
#include "simulation/regression/ranks.h"
#include "simulation/regression/terms.h"

enum {
    SAMPLE_SIZE = 2048,
    MOST_POINTS = SAMPLE_SIZE + MOST_LABELS,
    ROWS_PAST_KNOTS = 4,
    ROWS_IN_CACHE = 64,
    WILD_RANGE = 40 /* In interquartile ranges. */
};

_Static_assert(MOST_POINTS % ROWS_IN_CACHE == 0, "a sample is read in whole pieces");

/* Values that stand for an input's distribution: its labels, and then its numbers, rising. */
typedef struct Sample {
    double values[MOST_POINTS], weights[MOST_POINTS];
    size_t count, labels;
    double least, greatest; /* Of all the numbers. */
    bool is_complete;       /* It holds every distinct value. */
} Sample;

static void tally(Sample *sample, double value) {
    size_t at = 0;
    while (at < sample->count && sample->values[at] < value)
        at++;
    if (at == sample->count || sample->values[at] != value) {
        size_t bytes = (sample->count++ - at) * sizeof(double);
        memmove(sample->values + at + 1, sample->values + at, bytes);
        memmove(sample->weights + at + 1, sample->weights + at, bytes);
        sample->values[at] = value;
        sample->weights[at] = 0;
        sample->labels += value <= LABEL_ORIGIN;
    }
    sample->weights[at]++;
}

/* Steps of the golden ratio cover the rows evenly, in whatever order or cycle they were saved. */
static bool sample_numbers(Job *job, const double *values, size_t rows, size_t numbers,
                           Sample *sample) {
    sample->count = sample->labels;
    double position = 0;
    for (size_t i = 0; i < (rows <= SAMPLE_SIZE ? rows : 8 * (size_t)SAMPLE_SIZE) &&
                       sample->count - sample->labels < SAMPLE_SIZE;
         i++) {
        position += 0.6180339887498949;
        position -= floor(position);
        double value = values[rows <= SAMPLE_SIZE ? i : (size_t)(position * (double)rows)];
        if (value > LABEL_ORIGIN)
            sample->values[sample->count++] = value;
    }
    size_t taken = sample->count - sample->labels;
    const Ranked *order = taken ? rank_keys(job, sample->values + sample->labels, taken) : NULL;
    for (size_t i = 0; order && i < taken; i++) {
        sample->values[sample->labels + i] = order[i].key;
        sample->weights[sample->labels + i] = (double)numbers / (double)taken;
    }
    return !job_failed(job);
}

static bool take_sample(Job *job, const double *values, size_t rows, Sample *sample) {
    size_t numbers = 0;
    double least = INFINITY, greatest = -INFINITY;
    for (size_t row = 0; row < rows; row++) {
        bool is_number = values[row] > LABEL_ORIGIN;
        numbers += is_number;
        if (is_number && values[row] < least)
            least = values[row];
        if (values[row] > greatest)
            greatest = values[row];
        if (is_number && sample->count - sample->labels > FEW_VALUES)
            continue;
        tally(sample, values[row]);
        if (sample->labels > MOST_LABELS)
            return fail(job, WALD_TOO_LARGE, "a regression cannot group more than %d labels",
                        MOST_LABELS);
    }
    sample->least = least;
    sample->greatest = greatest;
    sample->is_complete = sample->count - sample->labels <= FEW_VALUES;
    return sample->is_complete || sample_numbers(job, values, rows, numbers, sample);
}

/* Knots are evenly spaced in normal scores, which puts enough of them in the tails, where a
 * decision often turns. A ramp runs away from the median, so that those of a skewed input stay
 * distinct. */
static size_t add_ramps(const double *sorted, size_t size, size_t most, Curve *curves) {
    double reach = normal_quantile(ROWS_PAST_KNOTS / (double)size, UPPER_TAIL);
    size_t count = 0;
    for (size_t hats = 1; 2 * hats <= most; hats *= 2) {
        for (size_t hat = 0; hat < hats; hat++) {
            double knots[3];
            for (size_t i = 0; i < 3; i++) {
                double z = reach * ((double)(2 * hat + i) / (double)hats - 1);
                knots[i] = sorted[(size_t)(normal_tail(z, LOWER_TAIL, false) * (double)size)];
            }
            if (knots[0] == knots[1] || knots[1] == knots[2]) /* A value that many rows share. */
                curves[count++] = (Curve){CURVE_LEVEL, knots[1]};
            else
                curves[count++] = 2 * hat + 1 < hats
                                      ? (Curve){CURVE_RAMP, -knots[2], -knots[1], -knots[0], -1}
                                      : (Curve){CURVE_RAMP, knots[0], knots[1], knots[2], 1};
        }
    }
    return count;
}

/* A few wild values would decide the weight of every curve that follows them. So with heavy tails
 * only the line does, and the rest are held at the outer knots. */
static bool hold_tails(const Sample *sample, Basis *basis) {
    const double *sorted = sample->values + sample->labels;
    size_t size = sample->count - sample->labels;
    if (sample->is_complete || size <= FEW_VALUES ||
        sample->greatest - sample->least <= WILD_RANGE * (sorted[3 * size / 4] - sorted[size / 4]))
        return false;
    basis->low = sorted[ROWS_PAST_KNOTS - 1];
    basis->high = sorted[size - ROWS_PAST_KNOTS];
    return true;
}

static size_t choose_curves(const Sample *sample, size_t most, Basis *basis, Curve *curves) {
    const double *numbers = sample->values + sample->labels;
    size_t size = sample->count - sample->labels, count = 0;
    basis->typical = size > 0 ? numbers[size / 2] : 0;
    if (size > 1 && numbers[0] < numbers[size - 1])
        curves[count++] = (Curve){CURVE_LINE, basis->typical, 1 / (numbers[size - 1] - numbers[0])};
    if (count > 0 && hold_tails(sample, basis))
        curves[count++] = (Curve){CURVE_HELD_LINE, curves[0].a, curves[0].b};
    for (size_t i = 0; i < (sample->is_complete ? sample->count : sample->labels); i++)
        curves[count++] = (Curve){CURVE_LEVEL, sample->values[i]};
    if (!sample->is_complete && size > FEW_VALUES)
        count += add_ramps(numbers, size, most, curves + count);
    return count;
}

/* The Cholesky factor of the products of the constant and the curves, over the sample. */
static double *factor_curves(Job *job, const Sample *sample, const Basis *basis) {
    const LeastSquaresKernels *kernels = KERNELS(job->isa, LeastSquaresKernels);
    size_t size = basis->count + 1, end = whole_lanes(size);
    double *matrix = NEW(job, double, end *ROWS_IN_CACHE), *factor = NEW(job, double, size *size),
           total = 0;
    Lanes *sums = NEW(job, Lanes, end * end);
    if (!matrix || !factor || !sums)
        return NULL;
    for (size_t i = 0; i < sample->count; i++)
        total += sample->weights[i];
    for (size_t first = 0, rows = ROWS_IN_CACHE; first < sample->count; first += rows) {
        for (size_t i = 0; i < rows; i++)
            matrix[i] = first + i < sample->count ? sqrt(sample->weights[first + i] / total) : 0;
        kernels->curves(basis, basis->count, sample->values + first, rows, matrix + rows);
        for (size_t j = 1; j < size; j++)
            kernels->multiply(matrix, matrix + j * rows, rows, matrix + j * rows);
        kernels->products(matrix, rows, 0, end, sums);
    }
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++)
            factor[i * size + j] = lanes_total(&sums[i * end + j]);
    /* Held curves are taken as uncorrelated with the line, so that none of it is mixed into them.
     */
    for (size_t i = 2; isfinite(basis->high) && i < size; i++)
        factor[i * size + 1] = factor[i * size] * factor[size];
    factor_products(factor, size);
    return factor;
}

/* Drops the curves that add nothing. The weights are then the rows of the factor's inverse. */
static bool orthonormalize(Job *job, const double *factor, Curve *curves, Basis *basis) {
    size_t size = basis->count + 1, kept[2 + MOST_LABELS + FEW_VALUES + MOST_FUNCTIONS], count = 0;
    for (size_t i = 0; i < size; i++)
        if (factor[i * size + i] > 0)
            kept[count++] = i;
    double *inverse = NEW(job, double, count *count);
    if (!inverse)
        return false;
    for (size_t i = 0; i < count; i++) {
        const double *row = factor + kept[i] * size;
        for (size_t j = 0; j <= i; j++) {
            double sum = i == j;
            for (size_t k = j; k < i; k++)
                sum -= row[kept[k]] * inverse[k * count + j];
            inverse[i * count + j] = sum / row[kept[i]];
        }
        if (i > 0)
            curves[i - 1] = curves[kept[i] - 1];
    }
    basis->count = count > 0 ? count - 1 : 0;
    basis->weights = inverse + count;
    return true;
}

bool input_describe(Job *job, const double *values, size_t rows, size_t most, Input *input) {
    Job scratch = job_fork(job);
    Sample *sample = NEW(&scratch, Sample, 1);
    if (!sample || !take_sample(&scratch, values, rows, sample))
        return job_end(&scratch, false);
    Curve *curves = NEW(job, Curve, 1 + sample->labels + FEW_VALUES + most);
    if (!curves)
        return job_end(&scratch, false);
    *input =
        (Input){{.curves = curves, .labels_to = LABEL_ORIGIN, .low = -INFINITY, .high = INFINITY},
                sample->is_complete};
    input->basis.count = choose_curves(sample, most, &input->basis, curves);
    const double *factor = factor_curves(&scratch, sample, &input->basis);
    return job_end(&scratch, factor && orthonormalize(job, factor, curves, &input->basis));
}
