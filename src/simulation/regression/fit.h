/* A regression while it is being fitted. */
#ifndef WALD_SIMULATION_REGRESSION_FIT_H
#define WALD_SIMULATION_REGRESSION_FIT_H

#include "simulation/regression/terms.h"

typedef struct Fit {
    const RegressionData *data;
    Regression *regression;
    size_t most_terms;
    /* The products of each term so far with the responses, and with the terms up to itself. */
    size_t summed;
    Lanes **products;
    double *rooms; /* One for each thread. */
    size_t room_size;
} Fit;

/* Sums the products of the terms that are new, and solves for the weights of all. */
bool fit_weights(Job *job, Fit *fit);

/* Sets the weights of the fits that each leave a lane out. */
bool fit_held_out(Job *job, const Fit *fit);

typedef struct Candidate {
    Term term;
    double score;
} Candidate;

/* Scores each candidate by the square of its z statistic against the residuals. Candidates with one
 * parent must stand together. */
bool fit_score(Job *job, const Fit *fit, Candidate *candidates, size_t count);

/* Makes the room for passes over the data. */
bool fit_begin(Job *job, Fit *fit);

#endif
