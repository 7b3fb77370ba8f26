/* A policy from draws of what a decision knows and of what each option then leads to. */
#ifndef WALD_SIMULATION_STRATEGY_LEARN_H
#define WALD_SIMULATION_STRATEGY_LEARN_H

#include "simulation/strategy/policy.h"

typedef struct Experience {
    size_t rows;
    double **arguments;  /* As policy_arguments lists them. */
    double **objectives; /* For each option; anything at all where it is not allowed. */
    const Policy *tried; /* Whose options those were. */
} Experience;

/* Fills in a new policy. For a `between`, each situation's span closes in on its choices. */
bool policy_learn(Job *job, const Model *model, const Experience *experience, Policy *policy);

#endif
