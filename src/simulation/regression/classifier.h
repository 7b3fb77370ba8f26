/* A rule for choosing that is learned directly, by a small neural network. It need only find where
 * the best option changes, not how the responses run elsewhere, so it can follow a curved jump or a
 * sharp interaction of many inputs, which products of splines blur. */
#ifndef WALD_SIMULATION_REGRESSION_CLASSIFIER_H
#define WALD_SIMULATION_REGRESSION_CLASSIFIER_H

#include "simulation/regression/regression.h"

/* Whether a classifier may choose better than a regression of several inputs: that bends much, or
 * has too few rows to show that it should. */
bool classifier_may_help(const Regression *regression, const RegressionData *data);

/* For each row, the advantage of what is chosen there, over an option that gains 0. */
typedef struct ClassifierGains {
    double *seen;       /* By the networks that learned from the row. */
    double *held_out;   /* By the others; */
    double *unforeseen; /* and the part of that which the regression does not predict. */
} ClassifierGains;

/* Trains eight networks, each on seven eighths of the rows or, if `is_brief`, on a quarter of them
 * for a quarter as long. `regression` is of the same data. */
bool classifier_gains(Job *job, const Regression *regression, const RegressionData *data,
                      bool is_brief, ClassifierGains gains);

#endif
