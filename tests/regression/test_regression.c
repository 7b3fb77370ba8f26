#include "simulation/regression/regression.h"

#include "model/expression.h"
#include "support/check.h"

typedef double Truth(const double *x);

static double normal(uint64_t *state) {
    double radius = sqrt(-2 * log(test_uniform(state)));
    return radius * cos(2 * M_PI * test_uniform(state));
}

/* Columns of standard normal inputs, then the truth, then the truth with noise. */
static double **draw(size_t inputs, size_t rows, Truth *truth, double noise, uint64_t seed) {
    double **columns = NEW(test_job(), double *, inputs + 2), x[20];
    for (size_t i = 0; i < inputs + 2; i++)
        columns[i] = NEW(test_job(), double, rows);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < inputs; i++)
            columns[i][row] = x[i] = normal(&seed);
        columns[inputs][row] = truth(x);
        columns[inputs + 1][row] = truth(x) + noise * normal(&seed);
    }
    return columns;
}

static const Regression *fit(Job *job, double **columns, size_t inputs, size_t rows) {
    const double *const *all = (const double *const *)columns;
    const Regression *regression =
        regression_fit(job, &(RegressionData){rows, inputs, 1, all, all + inputs + 1});
    assert_succeeds(job, regression);
    return regression;
}

/* The root mean square error on fresh draws. */
static double error_of(size_t inputs, size_t rows, Truth *truth, double noise) {
    enum { FRESH = 5003 };
    const Regression *regression =
        fit(test_job(), draw(inputs, rows, truth, noise, 1), inputs, rows);
    double **fresh = draw(inputs, FRESH, truth, 0, 2), squares = 0;
    regression_predict(regression, (const double *const *)fresh, FRESH, fresh + inputs + 1);
    for (size_t row = 0; row < FRESH; row++)
        squares += pow(fresh[inputs + 1][row] - fresh[inputs][row], 2);
    return sqrt(squares / FRESH);
}

static double wave(const double *x) {
    return sin(3 * x[0]);
}
static double product(const double *x) {
    return 5 + x[0] * x[1] * x[2];
}
static double ridge(const double *x) {
    return 1 / (1 + exp(-2 * (x[0] + x[1])));
}
static double few_of_many(const double *x) {
    return (1 + x[3]) * (2 + x[7]) * (1 + x[19]) + fabs(x[11]) + x[0] * x[1];
}

Test(regression, recovers_known_functions) {
    assert_within(error_of(1, 50001, wave, 1), 0, 0.06);
    assert_within(error_of(3, 2001, product, 0), 0, 1e-9);
    assert_within(error_of(2, 50001, ridge, 0.3), 0, 0.02);
    assert_within(error_of(20, 50001, few_of_many, 1), 0, 0.08);
}

Test(regression, groups_labels_and_holds_out_each_eighth) {
    enum { ROWS = 803 };
    double **columns = draw(2, ROWS, ridge, 1, 3), *whole = columns[2], held[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        columns[0][row] = label_code(row % 3);
        columns[1][row] = pow((double)(row % 5), 2);
    }
    const Regression *regression = fit(test_job(), columns, 2, ROWS);
    regression_predict(regression, (const double *const *)columns, ROWS, &whole);
    regression_predict_held_out(regression, (const double *const *)columns, 0, ROWS,
                                (double *[]){held});
    for (size_t row = 0; row < ROWS; row++) {
        double sums[2] = {0}, counts[2] = {0};
        for (size_t other = row % 15; other < ROWS; other += 15) {
            sums[other % 8 == row % 8] += columns[3][other];
            counts[other % 8 == row % 8]++;
        }
        assert_within(whole[row], (sums[0] + sums[1]) / (counts[0] + counts[1]), 1e-10);
        assert_within(held[row], sums[0] / counts[0], 1e-10);
    }
}

Test(regression, copes_with_skewed_constant_and_repeated_inputs) {
    enum { ROWS = 20000 };
    double **columns = draw(3, ROWS, wave, 0, 4), squares = 0;
    for (size_t row = 0; row < ROWS; row++) {
        columns[4][row] = tanh(columns[0][row]);
        columns[0][row] = columns[1][row] = 1e9 * exp(3 * columns[0][row]);
        columns[2][row] = 7;
    }
    regression_predict(fit(test_job(), columns, 3, ROWS), (const double *const *)columns, ROWS,
                       columns + 3);
    for (size_t row = 0; row < ROWS; row++)
        squares += pow(columns[3][row] - columns[4][row], 2);
    assert_within(sqrt(squares / ROWS), 0, 0.03);
}

Test(regression, wild_inputs_do_not_hide_the_curve) {
    enum { ROWS = 50000 };
    for (int linear = 0; linear < 2; linear++) {
        double **columns = draw(1, ROWS, wave, 0, 6), squares = 0;
        uint64_t state = 7;
        for (size_t row = 0; row < ROWS; row++) {
            double x = columns[0][row] = tan(M_PI * (test_uniform(&state) - 0.5));
            columns[1][row] = atan(x) + linear * x;
            columns[2][row] = columns[1][row] + 0.3 * normal(&state);
        }
        regression_predict(fit(test_job(), columns, 1, ROWS), (const double *const *)columns, ROWS,
                           columns + 2);
        for (size_t row = 0; row < ROWS; row++)
            squares += pow(columns[2][row] - columns[1][row], 2);
        assert_within(sqrt(squares / ROWS), 0, 0.03);
    }
}

Test(regression, threads_and_instruction_sets_give_the_same_bits) {
    enum { ROWS = 30000 };
    double **columns = draw(2, ROWS, ridge, 0.1, 5), usual[100], plain[100];
    Job alone = job_fork(test_job());
    alone.settings.threads = 1;
    alone.isa = ISA_BASELINE;
    regression_predict(fit(test_job(), columns, 2, ROWS), (const double *const *)columns, 100,
                       (double *[]){usual});
    regression_predict(fit(&alone, columns, 2, ROWS), (const double *const *)columns, 100,
                       (double *[]){plain});
    for (size_t i = 0; i < 100; i++)
        cr_assert_eq(usual[i], plain[i]);
    job_end(&alone, true);
}
