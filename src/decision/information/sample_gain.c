/* A rule fitted to a sample gains too much on the rows that it saw and, to second order, as much
 * too little on rows held out; so the two are averaged. Each row then has a gain of its own, and
 * their spread covers the sampling of the rows as well as the fit. */
#include <string.h>

#include "base/parallel.h"
#include "decision/information/gains.h"
#include "decision/information/sample.h"
#include "simulation/regression/regression.h"

enum { ROWS_A_STEP = 16 * BLOCK };

double *layout_spread(Job *job, Layout layout, const double *column) {
    size_t repeated = layout_repeated(layout);
    double *spread = NEW(job, double, whole_lanes(layout_size(layout)));
    for (size_t i = 0; spread && i < layout.repeats; i++)
        memcpy(spread + i * repeated, column,
               (i + 1 < layout.repeats ? repeated : layout.rows) * sizeof(double));
    return spread;
}

typedef struct Scoring {
    const RegressionData *data;
    const Regression *regression;
    double *gains;
    double *shortfalls; /* For each step, by how much the rule gains less than the fit promises. */
} Scoring;

static void score_block(const Scoring *work, const double **columns, double **predicted,
                        size_t first, size_t count) {
    const RegressionData *data = work->data;
    const double *const *guesses = (const double *const *)predicted,
                        **actual = columns + data->input_count;
    size_t rivals = data->response_count;
    for (size_t i = 0; i < data->input_count; i++)
        columns[i] = data->inputs[i] + first;
    for (size_t i = 0; i < rivals; i++)
        actual[i] = data->responses[i] + first;
    double seen[BLOCK], promised[BLOCK], held_out[BLOCK], shortfall = 0;
    regression_predict(work->regression, columns, count, predicted);
    gains_of_rule(rivals, guesses, actual, count, seen);
    gains_of_rule(rivals, guesses, guesses, count, promised);
    regression_predict_held_out(work->regression, data->inputs, first, count, predicted);
    gains_of_rule(rivals, guesses, actual, count, held_out);
    for (size_t i = 0; i < count; i++) {
        work->gains[first + i] = (seen[i] + held_out[i]) / 2;
        shortfall += promised[i] - seen[i];
    }
    work->shortfalls[first / ROWS_A_STEP] += shortfall;
}

static bool score_rows(Job *worker, void *context, size_t step) {
    const Scoring *work = context;
    size_t rivals = work->data->response_count, rows = work->data->rows;
    Job scratch = job_fork(worker);
    const double **columns = NEW(&scratch, const double *, work->data->input_count + rivals);
    double **predicted = NEW(&scratch, double *, rivals),
           *room = NEW(&scratch, double, rivals *BLOCK);
    if (!columns || !predicted || !room)
        return job_end(&scratch, false);
    for (size_t i = 0; i < rivals; i++)
        predicted[i] = room + i * BLOCK;
    for (size_t first = step * ROWS_A_STEP; first < rows && first < (step + 1) * ROWS_A_STEP;
         first += BLOCK)
        score_block(work, columns, predicted, first, rows - first < BLOCK ? rows - first : BLOCK);
    return job_end(&scratch, true);
}

static wald_estimate mean_over_rows(Layout layout, double *gains) {
    size_t repeated = layout_repeated(layout);
    for (size_t repeat = 1; repeat < layout.repeats; repeat++)
        for (size_t row = 0; row < repeated; row++)
            gains[row] += (gains[repeat * repeated + row] - gains[row]) / (double)(repeat + 1);
    memmove(gains + repeated, gains + layout.repeats * repeated,
            (layout.rows - repeated) * sizeof *gains);
    GainSums sums = {0};
    gain_sums_add(&sums, gains, NULL, layout.rows);
    return gain_estimate(&sums, 0);
}

bool sample_gain(Job *job, Layout layout, size_t input_count, const double *const *inputs,
                 size_t rivals, const double *const *advantages, wald_estimate *gain) {
    Job scratch = job_fork(job);
    RegressionData data = {layout_size(layout), input_count, rivals, inputs, advantages};
    size_t steps = (data.rows + ROWS_A_STEP - 1) / ROWS_A_STEP;
    Scoring work = {&data, regression_fit(&scratch, &data), NEW(&scratch, double, data.rows),
                    NEW(&scratch, double, steps)};
    if (job_failed(job) || !parallel_for(&scratch, NULL, steps, score_rows, &work))
        return job_end(&scratch, false);
    *gain = mean_over_rows(layout, work.gains);
    /* What the fit promises is less noisy than what its rule gains, but trusts the fit. It may move
     * the answer by half a standard error at most. */
    double shortfall = 0;
    for (size_t step = 0; step < steps; step++)
        shortfall += work.shortfalls[step] / (double)data.rows;
    gain->value = fmax(0, gain->value + fmax(-gain->se / 2, fmin(gain->se / 2, shortfall)));
    return job_end(&scratch, true);
}
