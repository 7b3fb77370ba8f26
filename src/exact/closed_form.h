/* What formulas give exactly: conjugate updates, predictives, and questions about one quantity.
 * The rewrites keep the indices of quantities, and give the model itself if nothing applies. */
#ifndef WALD_EXACT_CLOSED_FORM_H
#define WALD_EXACT_CLOSED_FORM_H

#include "model/model.h"
#include "wald/beliefs.h"

/* An equivalent model with less evidence, for any engine. Conjugate priors have become posteriors,
 * observed ranges truncations, and the observed quantities that these absorbed constants; see
 * Model.absorbed_log_evidence. Evidence that the discrete engine can take is left to it. */
const Model *conjugate_update(Job *job, const Model *model);

/* For an updated model. Each conjugate prior that the questions, objective, decisions and evidence
 * need only through its draws is integrated out: the first draw follows its predictive, and each
 * later one the predictive given those before. So a beta with binomial draws leaves a discrete
 * model. Only what those four depend on keeps its joint distribution. */
const Model *conjugate_predictives(Job *job, const Model *model);

/* Where independent Poisson counts, binomial counts with one p, or single trials matter only
 * through their total, one of them stands for all and the others are 0. That spares the tables of
 * the partial sums. */
const Model *pool_totals(Job *job, const Model *model);

/* For an updated model. Fills in beliefs[i], and sets answered[i], for each question not yet
 * answered that is an affine or a step function of one quantity with a known distribution. */
bool closed_form_answer(Job *job, const Model *model, wald_belief *beliefs, bool *answered);

#endif
