/* The distribution of a sum of terms that are all multiples of one unit, as whole payoffs are. A
 * lottery is then a run of probabilities, and mixing two needs no comparisons. */
#ifndef WALD_EXACT_DIAGRAM_LATTICE_H
#define WALD_EXACT_DIAGRAM_LATTICE_H

#include "exact/elimination/buckets.h"
#include "exact/outcomes.h"

/* Appends the rising outcomes of the terms of a collected tree; or none, if the terms share no unit
 * or span too many of it. */
bool lattice_outcomes(Job *job, const Buckets *buckets, Outcomes *outcomes);

#endif
