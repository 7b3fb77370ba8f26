/* The part of a compiler that one program needs. A sampler makes thousands of small programs from
 * one large compiler, and each should cost time in proportion to its own size. */
#ifndef WALD_PROGRAM_EXCERPT_H
#define WALD_PROGRAM_EXCERPT_H

#include "program/nodes.h"

/* The nodes keep their order, but have new numbers. */
typedef struct Excerpt {
    Compiler compiler; /* It has only its nodes, and the given ones have no arguments. */
    Node *outputs;
    NodeSet given; /* 0 for one that is not needed. */
} Excerpt;

bool excerpt_new(Job *job, const Compiler *compiler, const Node *outputs, size_t count,
                 const NodeSet *given, Excerpt *excerpt);

#endif
