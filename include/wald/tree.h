/* The rolled-back decision tree of a discrete model. Free it with wald_free. */
#ifndef WALD_TREE_H
#define WALD_TREE_H

#include "wald/model.h"

/* Larger trees are refused with WALD_TOO_LARGE: the scenarios are those of the whole model, and the
 * nodes those left once what does not matter has been left out. */
enum { WALD_TREE_MOST_SCENARIOS = 200000, WALD_TREE_MOST_NODES = 2000 };

typedef enum wald_node_kind { WALD_END_NODE, WALD_CHANCE_NODE, WALD_DECISION_NODE } wald_node_kind;

typedef struct wald_tree_node {
    /* The branch that leads here; not set at the root. */
    wald_value branch;
    double probability; /* Given the path so far; 1 after a decision. */
    bool is_chosen;     /* It is the best option of the decision before it. */

    wald_node_kind kind;
    const char *name; /* Of the quantity or decision; NULL at an end. */
    double value;     /* The whole objective: expected, or its certain equivalent. */
    size_t child_count;
    struct wald_tree_node *children;
} wald_tree_node;

typedef struct wald_tree {
    size_t node_count;
    wald_tree_node root;
} wald_tree;

/* Leaves out branches that cannot happen, and on each branch the quantities that no longer matter.
 * A model with continuous quantities or limited memory is refused. `settings` may be NULL. */
WALD_API wald_tree *wald_decision_tree(const wald_model *model, const wald_settings *settings,
                                       wald_error *error);

#endif
