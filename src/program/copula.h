/* Gaussian copulas; for the files of program/ only. */
#ifndef WALD_PROGRAM_COPULA_H
#define WALD_PROGRAM_COPULA_H

#include "program/nodes.h"

/* The standard normal behind a quantity's draw from the stream `key`, correlated with others if
 * the model says so. */
Node copula_score(Compiler *compiler, size_t quantity, uint64_t key);

/* The same as a uniform. */
Node copula_uniform(Compiler *compiler, size_t quantity, uint64_t key);

#endif
