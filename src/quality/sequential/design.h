/* The ways to choose a sequential test. */
#ifndef WALD_QUALITY_SEQUENTIAL_DESIGN_H
#define WALD_QUALITY_SEQUENTIAL_DESIGN_H

#include "quality/sequential/rule.h"

/* The most rows that a boundary may have. */
enum { LONGEST_BOUNDARY = 2000000 };

/* Widens the bounds on the log-likelihood ratio, no more than is needed to meet both rates within
 * `max_n` observations (0 for no end). */
bool widen_bounds(Assessor *assessor, const Risks *risks, size_t max_n, Limits *bounds, Rule *rule);

/* The same, from the narrowest bounds. */
bool calibrate_bounds(Assessor *assessor, const Risks *risks, size_t max_n, Limits *bounds,
                      Rule *rule);

bool minimax_rule(Assessor *assessor, const Risks *risks, size_t max_n, Rule *rule);

/* With no `max_n` the rule is a pair of lines. If no observation is worth its cost, *at_once is the
 * verdict, and there is no rule. */
bool bayes_rule(Assessor *assessor, const wald_error_costs *costs, size_t max_n, Rule *rule,
                wald_verdict *at_once);

#endif
