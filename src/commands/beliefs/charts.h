/* Charts of a model that several commands give. They are worked out only if they are drawn. */
#ifndef WALD_COMMANDS_BELIEFS_CHARTS_H
#define WALD_COMMANDS_BELIEFS_CHARTS_H

#include "model/model.h"
#include "report/chart.h"
#include "wald/beliefs.h"
#include "wald/causal.h"

/* The influence diagram, unless it has more than `most_nodes`. `path` is marked, and may be NULL.
 */
void add_diagram(Document *doc, const wald_model *model, size_t most_nodes, const wald_path *path);

/* Past this, a diagram that nobody asked for is more clutter than help. */
enum { READABLE_NODES = 60 };

/* The distribution of each belief and, if there is evidence, what it was before. */
void add_belief_charts(Document *doc, const wald_model *model, wald_strings expressions,
                       const wald_beliefs *beliefs);

/* Each of `outcomes` has a `value` and a `probability`. */
void add_outcome_chart(Document *doc, const char *title, const Node *outcomes);

/* Enough for a smooth curve. */
enum { DRAWS_FOR_A_CURVE = 1 << 17 };

/* Draws of a model's questions: `count` for each. NULL on failure. */
double **draw_questions(Job *job, const Model *model, uint64_t wanted, size_t *count);

/* The same model with one question. NULL on failure. */
Model *ask_about(Job *job, const Model *model, size_t quantity);

/* Its answer, with no more draws than a chart needs. */
const wald_belief *answer_for_chart(Job *job, const Model *asked);

/* The draws of its one question, rising. */
const double *sorted_draws(Job *job, const Model *asked, size_t *count);

#endif
