/* Conditional means, estimated from draws: E[response | inputs] for several responses at once.
 *
 * The fit is least squares on products of natural cubic splines, one spline for each input. It
 * starts from straight lines and adds, round by round, the curves and interactions that the
 * residuals call for, so 20 inputs cost little more than the few that matter. Labels, and numbers
 * with few values, are grouped, and jumps are found and fitted as such. The result is the same for
 * any thread count and instruction set. */
#ifndef WALD_SIMULATION_REGRESSION_H
#define WALD_SIMULATION_REGRESSION_H

#include "base/job.h"

enum { MOST_REGRESSION_INPUTS = 400, MOST_LABELS = 64 };

enum { FEW_VALUES = 32 }; /* An input with no more different numbers than this is grouped. */

/* Columns of finite values. An input may hold numbers, labels' codes or both, and may be constant.
 * To choose between options, regress their differences from one of them: that removes the noise
 * that they share. */
typedef struct RegressionData {
    size_t rows;
    size_t input_count, response_count;
    const double *const *inputs, *const *responses;
    /* Where rows depend on each other, how many more it takes to tell as much as one independent
     * row. Evidence for a term or a jump is discounted by this. */
    double redundancy;
} RegressionData;

static inline size_t regression_effective_rows(const RegressionData *data) {
    return (size_t)((double)data->rows / (1 + data->redundancy));
}

typedef struct Regression Regression;

/* The result keeps no pointer to the data, and never changes, so threads can share it. */
const Regression *regression_fit(Job *job, const RegressionData *data);

/* False if every input is constant. */
bool regression_has_inputs(const Regression *regression);

/* Whether it has one input, and is smooth in it: no jumps, and no values treated on their own. */
bool regression_is_one_curve(const Regression *regression);

/* Sets outputs[response][0 to count - 1] from inputs[input][0 to count - 1]. Beyond the range of
 * the data each spline goes on in a straight line. It allocates nothing, and uses 64 KB of stack.
 */
void regression_predict(const Regression *regression, const double *const *inputs, size_t count,
                        double *const *outputs);

/* For rows of the data itself, from `first`, a multiple of 8: what each is predicted to be by a fit
 * that left out an eighth of the rows, that one among them. Outputs count from 0. */
void regression_predict_held_out(const Regression *regression, const double *const *inputs,
                                 size_t first, size_t count, double *const *outputs);

#endif
