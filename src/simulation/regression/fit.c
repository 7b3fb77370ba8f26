/* The passes over a regression's data. Rows are cut into a fixed number of stretches whose sums are
 * added in order, so that threads never change the result. */
#include "simulation/regression/fit.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "probability/cholesky.h"

enum { CHUNK = 128, STRETCHES = 8, SHORTEST_STRETCH = 8192, MOST_SCORED = 8 };

static const double EXPLAINED = 1e-18; /* A residual sum of squares below this share is rounding. */

typedef struct Pass Pass;

/* `matrix` holds the responses, padded to a tile, and then the terms. */
typedef void ChunkStep(const Pass *pass, const Design *design, double *matrix, Lanes *sums);

struct Pass {
    const Fit *fit;
    ChunkStep *step;
    size_t sum_count, stretch_rows;
    Lanes *sums;
    size_t starts[MOST_REGRESSION_INPUTS + 1];
    size_t first, end; /* Of the columns whose products are wanted. */
    const Candidate *candidates;
    size_t candidate_count;
};

static size_t whole_tiles(size_t count) {
    return (count + PRODUCT_TILE - 1) / PRODUCT_TILE * PRODUCT_TILE;
}

static size_t scored_responses(const Fit *fit) {
    return MIN(fit->data->response_count, MOST_SCORED);
}

bool fit_begin(Job *job, Fit *fit) {
    size_t columns = whole_tiles(fit->data->response_count) + whole_tiles(fit->most_terms) + 1;
    for (size_t i = 0; i < fit->regression->input_count; i++)
        columns += fit->regression->inputs[i].basis.count;
    size_t threads = MIN(job->settings.threads, STRETCHES);
    fit->room_size = columns * CHUNK;
    fit->rooms = NEW(job, double, fit->room_size *threads);
    fit->products = NEW(job, Lanes *, fit->most_terms);
    return fit->rooms && fit->products;
}

static bool pass_stretch(Job *worker, void *context, size_t stretch) {
    const Pass *pass = context;
    const RegressionData *data = pass->fit->data;
    const Regression *regression = pass->fit->regression;
    double *matrix = pass->fit->rooms + worker->worker * pass->fit->room_size;
    double *terms = matrix + whole_tiles(data->response_count) * CHUNK;
    double *spare = terms + whole_tiles(regression->term_count) * CHUNK;
    Design design = {CHUNK, pass->starts, spare + CHUNK, terms, spare};
    size_t first = stretch * pass->stretch_rows;
    for (size_t row = first; row < data->rows && row < first + pass->stretch_rows; row += CHUNK) {
        size_t count = MIN(data->rows - row, CHUNK);
        design_fill(regression, data->inputs, row, count, &design);
        for (size_t r = 0; r < data->response_count; r++) {
            memcpy(matrix + r * CHUNK, data->responses[r] + row, count * sizeof(double));
            memset(matrix + r * CHUNK + count, 0, (CHUNK - count) * sizeof(double));
        }
        pass->step(pass, &design, matrix, pass->sums + stretch * pass->sum_count);
    }
    return true;
}

/* Leaves the totals at the start of pass->sums. */
static bool run_pass(Job *job, Pass *pass) {
    const Regression *regression = pass->fit->regression;
    size_t *needed = pass->starts + 1, rows = pass->fit->data->rows;
    for (size_t i = 0; i < regression->input_count; i++)
        needed[i] = regression->inputs[i].used;
    for (size_t c = 0; c < pass->candidate_count; c++) {
        const Term *term = &pass->candidates[c].term;
        if (needed[term->input] <= term->function)
            needed[term->input] = term->function + 1;
    }
    for (size_t i = 0; i < regression->input_count; i++)
        needed[i] += pass->starts[i];
    size_t stretches =
        rows / SHORTEST_STRETCH < STRETCHES ? rows / SHORTEST_STRETCH + 1 : STRETCHES;
    pass->stretch_rows = (rows / stretches / CHUNK + 1) * CHUNK;
    pass->sums = NEW(job, Lanes, stretches * pass->sum_count);
    if (!pass->sums || !parallel_for(job, "fitting a regression", stretches, pass_stretch, pass))
        return false;
    for (size_t i = pass->sum_count; i < stretches * pass->sum_count; i += pass->sum_count)
        for (size_t j = 0; j < pass->sum_count; j++)
            for (size_t lane = 0; lane < LANES; lane++)
                pass->sums[j].at[lane] += pass->sums[i + j].at[lane];
    return true;
}

static void sum_products(const Pass *pass, const Design *design, double *matrix, Lanes *sums) {
    pass->fit->regression->kernels->products(matrix, design->rows, pass->first, pass->end, sums);
}

static double sum_without(const Lanes *sums, size_t left_out) {
    double total = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        total += lane == left_out ? 0 : sums->at[lane];
    return total;
}

/* Fills in the lane of the weights that is left out, or all their lanes if none is. */
static bool solve_without(Job *job, const Fit *fit, size_t left_out, Lanes *weights) {
    size_t size = fit->regression->term_count, offset = whole_tiles(fit->data->response_count);
    Job scratch = job_fork(job);
    double *factor = NEW(&scratch, double, size *size), *solution = NEW(&scratch, double, size);
    if (!factor || !solution)
        return job_end(&scratch, false);
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++)
            factor[i * size + j] = sum_without(&fit->products[i][offset + j], left_out);
    factor_products(factor, size);
    for (size_t r = 0; r < fit->data->response_count; r++) {
        for (size_t i = 0; i < size; i++)
            solution[i] = sum_without(&fit->products[i][r], left_out);
        solve_factored(factor, size, solution);
        for (size_t i = 0; i < size; i++)
            for (size_t lane = 0; lane < LANES; lane++)
                if (left_out == NO_INDEX || lane == left_out)
                    weights[r * size + i].at[lane] = solution[i];
    }
    return job_end(&scratch, true);
}

bool fit_weights(Job *job, Fit *fit) {
    Regression *regression = fit->regression;
    size_t offset = whole_tiles(regression->response_count);
    Pass pass = {fit, sum_products, .first = offset + fit->summed / PRODUCT_TILE * PRODUCT_TILE,
                 .end = offset + whole_tiles(regression->term_count)};
    pass.sum_count = (pass.end - pass.first) * pass.end;
    Job scratch = job_fork(job);
    Lanes *sums = run_pass(&scratch, &pass) ? COPY(job, Lanes, pass.sums, pass.sum_count) : NULL;
    if (!job_end(&scratch, sums))
        return false;
    for (; fit->summed < regression->term_count; fit->summed++)
        fit->products[fit->summed] = sums + (offset + fit->summed - pass.first) * pass.end;
    regression->weights = NEW(job, Lanes, regression->response_count * regression->term_count);
    return regression->weights && solve_without(job, fit, NO_INDEX, regression->weights);
}

bool fit_held_out(Job *job, const Fit *fit) {
    Regression *regression = fit->regression;
    regression->held_out = NEW(job, Lanes, regression->response_count * regression->term_count);
    for (size_t lane = 0; lane < LANES; lane++)
        if (!regression->held_out || !solve_without(job, fit, lane, regression->held_out))
            return false;
    return true;
}

/* Leaves residuals in place of the responses. Beyond the first few, they are added to those, which
 * bounds the work of scoring and still lets each be seen. */
static void take_residuals(const Regression *regression, const Design *design,
                           double *restrict matrix) {
    size_t terms = regression->term_count;
    for (size_t r = 0; r < regression->response_count; r++) {
        double *restrict fitted = design->spare;
        regression->kernels->combine(design->terms, CHUNK, regression->weights + r * terms, terms,
                                     fitted);
        for (size_t i = 0; i < CHUNK; i++)
            matrix[r * CHUNK + i] -= fitted[i];
        for (size_t i = 0; r >= MOST_SCORED && i < CHUNK; i++)
            matrix[r % MOST_SCORED * CHUNK + i] += matrix[r * CHUNK + i];
    }
}

/* For each response, pairs of sums: of itself, of its residual, and for each candidate. */
static void sum_scores(const Pass *pass, const Design *design, double *matrix, Lanes *sums) {
    const LeastSquaresKernels *kernels = pass->fit->regression->kernels;
    size_t responses = scored_responses(pass->fit), stride = pass->sum_count / responses;
    for (size_t r = 0; r < responses; r++)
        kernels->score(matrix + r * CHUNK, design->terms, CHUNK, sums + r * stride);
    take_residuals(pass->fit->regression, design, matrix);
    for (size_t r = 0; r < responses; r++, sums += stride, matrix += CHUNK) {
        kernels->score(matrix, design->terms, CHUNK, sums + 2);
        for (size_t c = 0; c < pass->candidate_count; c++) {
            const Term *term = &pass->candidates[c].term;
            if (c == 0 || term->parent != pass->candidates[c - 1].term.parent)
                kernels->multiply(matrix, design->terms + term->parent * CHUNK, CHUNK,
                                  design->spare);
            kernels->score(design->spare,
                           design->functions + (pass->starts[term->input] + term->function) * CHUNK,
                           CHUNK, sums + 4 + 2 * c);
        }
    }
}

/* The statistic is self-normalised, as White's is, so neither uneven noise nor one wild draw can
 * make a term look needed. */
bool fit_score(Job *job, const Fit *fit, Candidate *candidates, size_t count) {
    size_t responses = scored_responses(fit), stride = 4 + 2 * count;
    Pass pass = {fit, sum_scores, responses * stride, .candidates = candidates,
                 .candidate_count = count};
    Job scratch = job_fork(job);
    if (!run_pass(&scratch, &pass))
        return job_end(&scratch, false);
    for (const Lanes *sums = pass.sums; sums < pass.sums + pass.sum_count; sums += stride) {
        if (lanes_total(sums + 3) <= EXPLAINED * lanes_total(sums + 1))
            continue;
        for (size_t c = 0; c < count; c++) {
            double sum = lanes_total(sums + 4 + 2 * c), squares = lanes_total(sums + 5 + 2 * c);
            if (squares > 0)
                candidates[c].score = fmax(candidates[c].score, sum * sum / squares);
        }
    }
    return job_end(&scratch, true);
}
