/* What the value of information shares between models and samples: costs, curves and results. */
#ifndef WALD_DECISION_INFORMATION_REQUEST_H
#define WALD_DECISION_INFORMATION_REQUEST_H

#include "formats/source.h"
#include "wald/information.h"

/* Checks the request, and makes the result with room for a curve of `points`. */
wald_information *information_new(Job *job, const wald_information_request *request, size_t points);

/* Makes a worth for each of the request's groups, with its name. */
bool worths_new(Job *job, const wald_information_request *request, wald_appraisal *appraisal);

/* Puts the most valuable first. Those that tie keep their order. */
void worths_rank(wald_appraisal *appraisal);

/* "n=20", for the request's constant at a point of its grid. */
const char *setting_at(Job *job, const wald_information_request *request, size_t point);

/* The request's cost in a model under these settings; 0 if it has none. */
bool cost_in(Job *job, const wald_model *handle, wald_strings set,
             const wald_information_request *request, double *cost);

/* Works out the net gains, the best point, and the method of the whole. */
void information_finish(wald_information *result);

#endif
