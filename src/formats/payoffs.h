/* Payoff tables as models. */
#ifndef WALD_FORMATS_PAYOFFS_H
#define WALD_FORMATS_PAYOFFS_H

#include "model/model.h"
#include "wald/payoffs.h"

/* Where these stand among the model's quantities. Without a test the signal is a constant. */
enum { PAYOFF_STATE, PAYOFF_SIGNAL, PAYOFF_OPTION };

/* The decision knows nothing. The model points into `payoffs`. */
Model *payoffs_model(Job *job, const wald_payoffs *payoffs, bool minimizing);

#endif
