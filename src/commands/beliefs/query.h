/* The parts of `query` that have files of their own. */
#ifndef WALD_COMMANDS_BELIEFS_QUERY_H
#define WALD_COMMANDS_BELIEFS_QUERY_H

#include "commands/operation.h"
#include "wald/beliefs.h"

/* `results`, and the headline. */
void put_results(Document *doc, const wald_beliefs *beliefs);

/* The tables and charts that show them. */
void add_belief_tables(Job *job, Document *doc, const wald_beliefs *beliefs);

/* These answer in place of the usual query. */
bool query_cases(Job *job, const Call *call, Document *doc);
bool query_most_probable(Job *job, const Call *call, Document *doc);

#endif
