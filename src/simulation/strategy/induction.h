/* Backward induction on draws. */
#ifndef WALD_SIMULATION_STRATEGY_INDUCTION_H
#define WALD_SIMULATION_STRATEGY_INDUCTION_H

#include "simulation/strategy/strategy.h"

/* Fits the policies of a strategy whose opening is settled, from the last decision to the first.
 * Every option of one is tried on the same draws, with earlier decisions made at random and later
 * ones by their policies. */
bool fit_policies(Job *job, const Draws *draws, Strategy *strategy);

#endif
