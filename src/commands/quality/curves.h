/* Operating-characteristic and expected-size curves, on a fine grid of their own. They are worked
 * out only if they are drawn. */
#ifndef WALD_COMMANDS_QUALITY_CURVES_H
#define WALD_COMMANDS_QUALITY_CURVES_H

#include "report/chart.h"
#include "wald/plans.h"
#include "wald/sequential.h"

/* `points` are marked on the operating characteristic; there are at most two. */
void add_plan_curves(Document *doc, wald_curve_request request, const ChartMark *points,
                     size_t count);

void add_sprt_curves(Document *doc, const wald_sprt_request *request);

#endif
