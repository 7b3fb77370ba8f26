/* The shape of a binary junction tree: which tables and messages are multiplied with which. */
#ifndef WALD_EXACT_JUNCTION_TREE_H
#define WALD_EXACT_JUNCTION_TREE_H

#include "exact/junction/reduction.h"

typedef struct VariableSet {
    uint32_t count;
    uint32_t items[WIDEST_MESSAGE];
} VariableSet;

typedef struct TreeNode {
    VariableSet scope; /* Of its table or message: rising, and each with several live states. */
    double size;
    double shared_terms; /* For a table that all cases can share, its entries that are not 0. */
    size_t children[2];  /* Of a message. The first is the left operand of the contraction. */
    double cost;         /* Of making it and going back through it, in about processor cycles. */
} TreeNode;

/* The first nodes are the reduction's tables, in order, and the last is the root. */
typedef struct Tree {
    size_t table_count, node_count;
    TreeNode *nodes;
    const size_t *live_counts;
    bool in_lanes;
    double cost;
} Tree;

/* Follows an elimination order, and then rearranges the tree for as long as the work ahead repays.
 */
bool tree_build(Job *job, const Reduction *reduction, const JunctionRequest *request, Tree *tree);

/* The combinations of their live states. */
double variables_size(const Tree *tree, const VariableSet *scope);

#endif
