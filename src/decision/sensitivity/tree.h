/* A model's decision tree, rolled back once into nodes of a program, whose inputs move constants.
 */
#ifndef WALD_DECISION_SENSITIVITY_TREE_H
#define WALD_DECISION_SENSITIVITY_TREE_H

#include "model/evaluate.h"
#include "program/program.h"

/* What the decisions have seen and chosen so far. Each thing that one knows is a level of the tree,
 * and so is its choice. */
typedef struct Fork {
    double value; /* Seen or chosen on the way here. */
    struct Fork *first, *next;
    bool is_choice;     /* Among its branches. */
    Node is_open;       /* Whether its guard allows it. */
    Node weight, total; /* The probability with the evidence, and that times the best utility. */
    size_t output;      /* For the caller. */
} Fork;

typedef struct TreePlan {
    const Model *model;
    size_t movers;          /* Its first quantities, which are the program's inputs. */
    const Values *supports; /* For each other one that is not a formula. */
    /* Under a risk tolerance, a utility is -exp((origin - objective) / tolerance), with the
     * objective signed so that more is better. */
    double origin;
    /* If more than 1, the chances are not walked. Their outcomes are the rows of the program, over
     * which each option's nodes must be summed; so there can be only one decision, and it is blind.
     */
    size_t rows;
} TreePlan;

/* Nodes are NaN where the model is invalid. NULL if the inputs can change what a decision sees;
 * check job_failed. */
Fork *tree_compile(Job *job, Compiler *compiler, const TreePlan *plan);

/* NULL if there is none. */
Fork *fork_branch(const Fork *fork, double value);

#endif
