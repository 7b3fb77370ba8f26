/* Small random networks, and their answers by listing every outcome. */
#ifndef WALD_TESTS_RANDOM_NETWORK_H
#define WALD_TESTS_RANDOM_NETWORK_H

#include "exact/junction/junction.h"
#include "support/check.h"

enum { MOST_VARIABLES = 12, MOST_STATES = 19, MOST_OUTCOMES = 6000 };

/* With zeros, functions, one-state variables and, if asked, evidence over up to two variables. */
Network *random_network(Job *job, uint64_t *random, bool with_evidence);

void add_variable(Job *job, Network *network, size_t states, const size_t *parents, size_t count,
                  const double *table);

typedef struct Findings {
    double weights[MOST_VARIABLES][MOST_STATES];
} Findings;

Findings no_findings(void);

/* The probability of these states and the evidence, times the findings' weights. */
double joint_weight(const Network *network, const Findings *findings, const size_t *states);

/* The row of a variable's table, or the cell of a factor, that an outcome selects. */
size_t index_of(const Network *network, const size_t *scope, size_t count, const size_t *states);

/* Steps through all outcomes from all zeros; false after the last. */
bool next_outcome(const Network *network, size_t *states);

typedef struct Enumeration {
    double total, largest;
    double joint[MOST_VARIABLES][MOST_STATES];
} Enumeration;

Enumeration enumerate(const Network *network, const Findings *findings);

#endif
