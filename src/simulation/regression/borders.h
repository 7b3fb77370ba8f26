/* Where a response jumps: at a value of one input, or of a formula in several. */
#ifndef WALD_SIMULATION_REGRESSION_BORDERS_H
#define WALD_SIMULATION_REGRESSION_BORDERS_H

#include "simulation/regression/terms.h"

/* A slant is linear in the inputs, or quadratic if they are few. */
enum { MOST_SLANTED_INPUTS = 20, MOST_CURVED_INPUTS = 4, MOST_FEATURES = 1 + MOST_SLANTED_INPUTS };

typedef struct Slant {
    size_t input_count;
    double centres[MOST_SLANTED_INPUTS], scales[MOST_SLANTED_INPUTS], weights[MOST_FEATURES];
} Slant;

/* A row is past the border if its key exceeds the cut. */
struct Border {
    const Slant *slant; /* If NULL, the key is one input. */
    size_t input;
    double cut;
};

double border_key(const Border *border, const double *const *inputs, size_t row);

/* Sets 1 for each row that is past the border, and 0 for the others. */
void border_sides(const Border *border, const double *const *inputs, size_t first, size_t count,
                  double *sides);

/* A slanted border whose key is the least-squares trend of a response in the first rows. */
bool border_along_trend(Job *job, const Regression *regression, const RegressionData *data,
                        const double *response, size_t rows, Border *border);

/* Gives it the slant that best parts the rows whose pull is positive from the others. */
bool border_turn(Job *job, const RegressionData *data, const double *pulls, size_t rows,
                 Border *border);

#endif
