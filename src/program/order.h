/* The order in which a program computes its nodes; for the files of program/ only. */
#ifndef WALD_PROGRAM_ORDER_H
#define WALD_PROGRAM_ORDER_H

#include "kernels/arithmetic.h"
#include "program/nodes.h"

/* How a node is computed, perhaps together with arguments that nothing else uses. */
typedef struct Step {
    VectorOp kernel; /* VECTOR_OP_COUNT if the node's action does the work. */
    uint32_t count;
    const Node *arguments;
    bool is_uniform;
    uint32_t uses; /* By steps and as an output. 0 if the node is not computed. */
} Step;

/* Sets `order` to the steps that the outputs need, each after its arguments, so that few blocks are
 * held at once. `steps` has one for each of `node_count` nodes. */
bool order_steps(Job *job, const Step *steps, size_t node_count, const Node *outputs, size_t count,
                 Indices *order);

#endif
