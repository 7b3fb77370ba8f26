/* How many draws an answer gets: --draws, or as many as --precision needs. */
#ifndef WALD_SIMULATION_PRECISION_H
#define WALD_SIMULATION_PRECISION_H

#include "model/model.h"

/* Works out a whole answer from about *draws draws, and sets that to the number that it took and
 * *error to the standard error of the headline figure. */
typedef bool Attempt(Job *job, void *context, uint64_t *draws, double *error);

/* Repeats the attempt with more draws until it is precise enough. Only the last one's memory is
 * kept. With both settings, --draws is a limit, and a note says if it was too few. */
bool attempt_to_precision(Job *job, const Model *model, Attempt *attempt, void *context,
                          wald_strings *notes);

/* The same with no model, where `usual` draws are taken if no precision is asked for. */
bool attempt_from_draws(Job *job, uint64_t usual, Attempt *attempt, void *context,
                        wald_strings *notes);

#endif
