/* A strategy as rules that a person can follow. */
#ifndef WALD_SIMULATION_STRATEGY_RULES_H
#define WALD_SIMULATION_STRATEGY_RULES_H

#include "simulation/strategy/choice.h"
#include "wald/decisions.h"

/* Fills in the solution's strategy, with the rules that some draw met, and notes on what they
 * cannot show. */
bool export_strategy(Job *job, const Choice *choice, wald_solution *solution);

#endif
