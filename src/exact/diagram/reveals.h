/* What is seen only under a condition, as two tables in place of one function. */
#ifndef WALD_EXACT_DIAGRAM_REVEALS_H
#define WALD_EXACT_DIAGRAM_REVEALS_H

#include "exact/elimination/walk.h"

/* Sets `parts` to tables whose product is the variable's function, or leaves it empty if the
 * variable reveals nothing that is still hidden at its stage. */
bool split_reveal(Job *job, const Network *network, const size_t *stages, size_t variable,
                  Potentials *parts);

#endif
