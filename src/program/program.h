/* A model's expressions, compiled to run over blocks of outcomes.
 *
 * A Compiler gathers nodes: each stands for a block of values. Equal nodes are shared and constant
 * ones folded. A World says what each quantity of the model is, as a node: a decision is what it
 * was bound to, and a chance quantity is drawn unless it was bound. Worlds of one compiler share
 * their draws, and all that they have in common is computed once. A Program computes chosen nodes,
 * and a Machine is one thread's room to run it.
 *
 *     Compiler *compiler = compiler_new(job, model);
 *     World *world = world_new(compiler);
 *     world_bind(world, slope, node_input(compiler, 0));
 *     Node mean = world_expression(world, expression);
 *     Machine *machine = machine_new(job, program_new(job, compiler, &mean, 1));
 *     machine_run(machine, (Run){.count = BLOCK, .inputs = &slopes});
 *     const double *means = machine_output(machine, 0);
 */
#ifndef WALD_PROGRAM_PROGRAM_H
#define WALD_PROGRAM_PROGRAM_H

#include "kernels/block.h"
#include "model/model.h"

typedef struct Compiler Compiler;
typedef struct World World;
typedef struct Program Program;
typedef struct Machine Machine;

/* 0 is no node: it is given on failure and passed on, so only program_new needs checking. */
typedef uint32_t Node;

/* Nodes and worlds live in this job's memory. Refuses correlations that contradict each other. */
Compiler *compiler_new(Job *job, const Model *model);

Node node_number(Compiler *compiler, double value);

/* The block Run.inputs[index]. */
Node node_input(Compiler *compiler, size_t index);

/* cells[row], as OP_COLUMN is. */
Node node_column(Compiler *compiler, const double *cells);

/* Uniform draws on (0, 1), from a stream of their own for each key. */
Node node_uniform(Compiler *compiler, uint64_t key);

/* An operation from OP_NEGATE to OP_OR. */
Node node_unary(Compiler *compiler, Op op, Node a);
Node node_binary(Compiler *compiler, Op op, Node a, Node b);
Node node_if(Compiler *compiler, Node condition, Node then, Node otherwise);

/* Any other function of blocks. Threads call it at once, so it must leave `context` as it is. */
typedef void BlockFunction(const void *context, const Operand *arguments, double *out,
                           size_t count);
Node node_function(Compiler *compiler, BlockFunction *function, const void *context,
                   const Node *arguments, size_t count);

/* True, and sets *value, if the node is one number. */
bool node_constant(const Compiler *compiler, Node node, double *value);

/* Its form shows that all its moments exist. */
bool node_has_light_tails(const Compiler *compiler, Node node);

/* NULL on failure, which the functions below pass on. */
World *world_new(Compiler *compiler);

/* Makes a world the same as another of its compiler. */
void world_copy(World *world, const World *other);

/* Bind a quantity before asking for it or for any later one. A decision not bound is NaN. */
void world_bind(World *world, size_t quantity, Node node);

Node world_quantity(World *world, size_t quantity);

/* Not for a law, though its arguments are fine. They may hold OP_COLUMN and OP_GATHER. */
Node world_expression(World *world, ExprId id);

/* Never changes, so threads can share it. The compiler can go on to make others. */
Program *program_new(Job *job, const Compiler *compiler, const Node *outputs, size_t count);

typedef LIST(Node) NodeSet;

/* The same, but the given nodes are read from Run.inputs, from `first_input` on. */
Program *program_new_given(Job *job, const Compiler *compiler, const Node *outputs, size_t count,
                           const NodeSet *given, size_t first_input);

/* The nodes that are computed from the marked inputs alone, and that some other kind of node uses.
 */
bool compiler_frontier(Job *job, const Compiler *compiler, const bool *marked, NodeSet *frontier);

/* NULL if `program` is. */
Machine *machine_new(Job *job, const Program *program);

/* One for each of the job's threads. */
Machine **machines_new(Job *job, const Program *program);

typedef struct Run {
    size_t count;         /* A multiple of LANES, at most BLOCK. */
    uint64_t seed, block; /* With its name, these fix a quantity's draws. */
    const double *const *inputs;
} Run;

/* Computes all that does not depend on a plate's row. */
void machine_run(Machine *machine, Run run);

/* After machine_run, computes the rest for one row. */
void machine_run_row(Machine *machine, size_t row);

/* Run.count values, which last until the next run. */
const double *machine_output(const Machine *machine, size_t index);

#endif
