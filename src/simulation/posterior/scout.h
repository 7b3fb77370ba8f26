/* Importance sampling from fits to the peaks of the posterior. */
#ifndef WALD_SIMULATION_POSTERIOR_SCOUT_H
#define WALD_SIMULATION_POSTERIOR_SCOUT_H

#include "simulation/posterior/peaks.h"

typedef struct Scouting {
    Proposal proposal;
    double share_kept;          /* By weighting its draws; 0 if it is known to leave some out. */
    wald_estimate log_evidence; /* What the peaks hold, or minus infinity. */
} Scouting;

/* Overwrites the population. */
bool scout(Job *job, Population *population, const Peaks *found, Scouting *scouting);

#endif
