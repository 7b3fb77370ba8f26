/* What a regression is made of. */
#ifndef WALD_SIMULATION_REGRESSION_TERMS_H
#define WALD_SIMULATION_REGRESSION_TERMS_H

#include "kernels/least_squares.h"
#include "simulation/regression/regression.h"

/* Terms and functions together, so that LANES rows of them fit the stack of a prediction. */
enum { MOST_COLUMNS = 1023 };

enum { MOST_FUNCTIONS = 64 }; /* Of a continuous input. */

typedef struct Input {
    Basis basis;     /* Orthonormal over the data, from the smoothest function to the roughest. */
    bool is_grouped; /* Its functions span all that can be said of its few values. */
    size_t used;     /* How many of them the terms need. */
} Input;

/* An earlier term times one function of an input that is not yet in it. Term 0 is the constant. */
typedef struct Term {
    size_t parent, input, function;
    uint64_t key; /* The same for the same product, in whatever order it was built. */
} Term;

typedef struct Border Border;

struct Regression {
    const LeastSquaresKernels *kernels;
    size_t input_count, response_count, term_count;
    size_t border_count; /* The last inputs are not the data's, but the sides of these. */
    const Border *borders;
    Input *inputs;
    Term *terms;
    /* For each response, a weight for each term. In `held_out`, each lane was fitted to the others.
     */
    Lanes *weights, *held_out;
};

/* Fits with these borders, and keeps the pointer to them. */
const Regression *fit_splines(Job *job, const RegressionData *data, const Border *borders,
                              size_t border_count);

/* `most` limits the functions of a continuous input. */
bool input_describe(Job *job, const double *values, size_t rows, size_t most, Input *input);

/* Some rows of a regression's columns. */
typedef struct Design {
    size_t rows;          /* A multiple of LANES. */
    const size_t *starts; /* Input i has the functions from starts[i] to starts[i + 1] - 1. */
    double *functions, *terms;
    double *spare; /* One column. */
} Design;

/* Fills in `count` rows from `first` on. In any rows beyond them every term is 0. */
void design_fill(const Regression *regression, const double *const *inputs, size_t first,
                 size_t count, const Design *design);

#endif
