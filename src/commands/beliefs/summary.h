/* A number's distribution in a document, as `query` and `solve` both give it. */
#ifndef WALD_COMMANDS_BELIEFS_SUMMARY_H
#define WALD_COMMANDS_BELIEFS_SUMMARY_H

#include "report/chart.h"
#include "wald/beliefs.h"

/* `mean`, `sd`, `median` and `quantiles`. */
void put_summary(Node *parent, const wald_summary *summary);

/* "95% likely to lie between -940 and 4,940", its central 95%. */
const char *show_interval(Document *doc, const wald_summary *summary);

/* `effective_draws`, if a posterior was sampled. */
void put_effective_draws(Document *doc, double effective_draws);

#endif
