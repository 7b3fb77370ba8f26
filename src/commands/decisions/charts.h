/* Charts that compare options draw by draw. They are worked out only if they are drawn. */
#ifndef WALD_COMMANDS_DECISIONS_CHARTS_H
#define WALD_COMMANDS_DECISIONS_CHARTS_H

#include "report/chart.h"
#include "wald/frontier.h"
#include "wald/information.h"

/* The cumulative distribution of the objective, for each leading option of the first decision or
 * else for the best strategy. */
void add_risk_profiles(Document *doc, const wald_model *model, const wald_solution *solution);

/* The cost-effectiveness plane as clouds of draws, against the cheapest option of a model or the
 * first of a table. `axes` holds the expressions of the cost and the effect. */
void add_model_plane(Document *doc, const wald_model *model, wald_strings axes,
                     const wald_frontier *frontier);
void add_sample_plane(Document *doc, const wald_samples *samples);

#endif
