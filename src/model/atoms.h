/* Laws that mix branches that have a density with branches that give single values a probability,
 * such as a cost that is 0 or else exponential. A density is no match for a probability, however
 * small: such a value, once observed, came from a discrete branch. */
#ifndef WALD_MODEL_ATOMS_H
#define WALD_MODEL_ATOMS_H

#include "model/model.h"

/* If a draw of the law was seen at such a value, also observes that it took a discrete branch. */
bool observation_heed_atoms(Job *job, Model *model, ExprId law, double value, Place place);

/* Changes the plate's law, to the same end. */
bool plate_heed_atoms(Job *job, Model *model, Plate *plate);

#endif
