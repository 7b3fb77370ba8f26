/* The parts of a report that several quality commands give: verdicts, rows and boundaries. */
#ifndef WALD_COMMANDS_QUALITY_RESULTS_H
#define WALD_COMMANDS_QUALITY_RESULTS_H

#include "commands/operation.h"
#include "wald/sequential.h"

/* Text ends in the instruction, so the method is left to JSON. */
void put_exact(Document *doc);
void put_exactness(Document *doc, bool is_exact);

void put_verdict(Document *doc, wald_verdict verdict);

/* Gives `decision` and `stopped_at`, and a headline's start: "Reject the null at row 12". */
const char *put_stop(Document *doc, const wald_sprt_run *run);

/* "the number of defectives", "the total time". */
const char *sum_name(wald_observation family);

/* A list of row numbers, in the tree and in a sentence. `labels` may be NULL. */
const Node *put_rows(Document *doc, const char *key, const uint64_t *rows, size_t count);
const char *show_rows(Document *doc, const uint64_t *rows, size_t count, const char *const *labels);

/* Gives `boundary`, and can show the rows at which it changes. */
const Node *put_boundary(Job *job, Document *doc, const wald_boundary *rows, size_t count,
                         bool accepts_low, bool shows);

#endif
