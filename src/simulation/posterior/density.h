/* The log densities of laws, as nodes of a vector program. They are NaN where a law is invalid. */
#ifndef WALD_SIMULATION_POSTERIOR_DENSITY_H
#define WALD_SIMULATION_POSTERIOR_DENSITY_H

#include "kernels/particles.h"
#include "program/program.h"

typedef struct Builder {
    Job *job;
    const Model *model;
    Compiler *compiler;
    World *world;
    const ParticleKernels *kernels;
    Node *logs; /* For each quantity, its log where that is cheaper than taking it; or 0. */
} Builder;

static inline Node number(const Builder *b, double value) {
    return node_number(b->compiler, value);
}

static inline Node unary(const Builder *b, Op op, Node x) {
    return node_unary(b->compiler, op, x);
}

static inline Node binary(const Builder *b, Op op, Node x, Node y) {
    return node_binary(b->compiler, op, x, y);
}

static inline Node plus(const Builder *b, Node x, Node y) {
    return binary(b, OP_ADD, x, y);
}

static inline Node minus(const Builder *b, Node x, Node y) {
    return binary(b, OP_SUBTRACT, x, y);
}

static inline Node times(const Builder *b, Node x, Node y) {
    return binary(b, OP_MULTIPLY, x, y);
}

static inline Node log_of(const Builder *b, Node x) {
    return unary(b, OP_LOG, x);
}

static inline Node where(const Builder *b, Node condition, Node then, double otherwise) {
    return node_if(b->compiler, condition, then, number(b, otherwise));
}

static inline Node argument_of(const Builder *b, const Expr *law, size_t position) {
    return world_expression(b->world, law->arguments[position]);
}

/* The OP_FAMILY of an OP_FAMILY or an OP_TRUNCATE. */
static inline const Expr *family_of(const Builder *b, const Expr *law) {
    return law->op == OP_TRUNCATE ? model_expr(b->model, law->arguments[0]) : law;
}

/* The node for a member of ParticleKernels, applied to nodes. */
#define KERNEL(b, name, ...)                                                                       \
    node_function((b)->compiler, run_kernel, &(b)->kernels->name, (Node[]){__VA_ARGS__},           \
                  COUNT_OF(((Node[]){__VA_ARGS__})))

void run_kernel(const void *kernel, const Operand *arguments, double *out, size_t count);

/* For laws without a vector formula: a function of a family's law, one value at a time. */
typedef double ScalarFunction(const Distribution *d, double x, double y);
Node scalar_node(const Builder *b, ScalarFunction *function, const Expr *law, Node x, Node y);

/* Whether it is pnorm of one argument. */
bool is_probit(const Builder *b, const Expr *expr);

Node is_between(const Builder *b, Node low, Node x, Node high);

/* The cumulative hazard. */
Node weibull_hazard(const Builder *b, const Expr *law, Node log_time);

/* log(1 + e^x) */
Node softplus(const Builder *b, Node x);

/* Where a density is taken: at an unknown, or at data. Rows of data stand in groups, and the
 * density of the row that leads a group is the mean of those in it. */
typedef struct Sample {
    Node x;
    Node log_x, log_rest; /* Of an unknown, where better known than log(x) and log(1 - x); or 0. */
    const double *values; /* Of data; otherwise NULL. */
    size_t rows;
    const size_t *leaders; /* Each row's; NULL for a single observation. */
    const double *sizes;   /* Of each leader's group. */
} Sample;

Sample sample_of_data(const Builder *b, const double *values, size_t rows, const size_t *leaders,
                      const double *sizes);

/* Whether rows with different values can share a group, as they have sufficient statistics. */
bool law_pools_values(const Builder *b, ExprId law);

/* `quantity` is needed for a table only. The density of a continuous unknown holds only inside its
 * support. */
Node log_density(const Builder *b, size_t quantity, ExprId law, const Sample *sample);

/* The same for an OP_FAMILY, which is not checked against its support. */
Node family_density(const Builder *b, const Expr *law, const Sample *s);

/* Minus infinity outside the limits, either of which may be 0 for none. */
Node density_within(const Builder *b, Node least, Node x, Node greatest, Node density);

Node standard_normal_log_density(const Builder *b, Node z);

/* log P(low <= X <= high), for any law, and for a family's, truncated or not. */
Node log_between(const Builder *b, ExprId law, Node low, Node high);
Node family_log_between(const Builder *b, const Expr *law, Node low, Node high);

/* The same for an OP_CHOICE, and not as a log. */
Node choice_probability(const Builder *b, const Expr *law, Node low, Node high);

/* The value of a family's law, truncated or not, that is as far into it as z is into a normal. */
Node family_at_score(const Builder *b, ExprId id, Node z);

/* The ends of the support of a family's law, truncated or not; 0 where there is none. */
void support_of(const Builder *b, const Expr *law, Node *least, Node *greatest);

#endif
