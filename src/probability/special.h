/* Special functions, and the standard members of the families that need them. Only special.c calls
 * Rmath. Arguments must be valid. */
#ifndef WALD_PROBABILITY_SPECIAL_H
#define WALD_PROBABILITY_SPECIAL_H

#include "probability/family.h"

double log_gamma(double x);
double log_beta(double a, double b);
double log_choose(double n, double k);
double binomial_coefficient(double n, double k);

double normal_tail(double z, Tail tail, bool as_log);
double normal_quantile(double p, Tail tail);

/* With rate 1. This and the other quantiles below are first guesses: see Family. */
double gamma_log_density(double x, double shape);
double gamma_tail(double x, double shape, Tail tail, bool as_log);
double gamma_quantile(double p, double shape, Tail tail);

/* y is 1 - x, which the caller may know to more digits than the subtraction would leave. */
double beta_log_density(double x, double y, double a, double b);
double beta_tail(double x, double y, double a, double b, Tail tail, bool as_log);
double beta_quantile(double p, double a, double b, Tail tail);

double student_log_density(double t, double df);
double student_tail(double t, double df, Tail tail, bool as_log);
double student_quantile(double p, double df, Tail tail);

/* The counts need not be whole, and q is 1 - p. */
double binomial_log_density(double successes, double failures, double p, double q);
double poisson_log_density(double k, double rate);

double hypergeometric_log_density(double k, double marked, double unmarked, double drawn);
double hypergeometric_tail(double k, double marked, double unmarked, double drawn, Tail tail,
                           bool as_log);

/* Good to about 1e-12 absolutely, while t and ncp are below 37. */
double rough_noncentral_student_tail(double t, double df, double ncp, Tail tail);

#endif
