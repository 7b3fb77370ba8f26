/* The probabilities of intervals, which censored rows and truncated laws need. */
#include <string.h>

#include "simulation/posterior/density.h"

/* Adding this makes a result NaN where a parameter is negative. */
static Node unless_negative(const Builder *b, Node parameter) {
    return KERNEL(b, times_log, number(b, 0), parameter);
}

static Node not_below_zero(const Builder *b, Node x) {
    return binary(b, OP_MAX, x, number(b, 0));
}

/* log(1 - e^x) */
static Node log_complement(const Builder *b, Node x) {
    return unary(b, OP_LOG, unary(b, OP_NEGATE, unary(b, OP_EXPM1, x)));
}

static Node normal_log_tail(const Builder *b, const Expr *law, Node x, Tail tail) {
    if (law->family->id == FAMILY_LOGNORMAL)
        x = unary(b, OP_LOG, not_below_zero(b, x));
    Node sd = argument_of(b, law, 1);
    Node scale = binary(b, OP_DIVIDE, number(b, tail == UPPER_TAIL ? 1 : -1), sd);
    Node z = times(b, minus(b, x, argument_of(b, law, 0)), scale);
    return plus(b, KERNEL(b, log_normal_tail, z), unless_negative(b, sd));
}

static Node hazard_log_tail(const Builder *b, const Expr *law, Node x, Tail tail) {
    Node time = not_below_zero(b, x), first = argument_of(b, law, 0);
    Node hazard = law->family->id == FAMILY_WEIBULL ? weibull_hazard(b, law, unary(b, OP_LOG, time))
                                                    : times(b, first, time);
    Node survival = minus(b, unless_negative(b, first), hazard);
    return tail == UPPER_TAIL ? survival : log_complement(b, survival);
}

/* The kernel leaves out the few values that it would be slow at. */
static void run_gamma_tail(const void *kernels, const Operand *arguments, double *out,
                           size_t count) {
    _Alignas(64) double quick[BLOCK];
    ((const ParticleKernels *)kernels)->log_gamma_tail(arguments, quick, count);
    for (size_t i = 0; i < count; i++) {
        double shape = *operand_at(arguments[0], i), x = *operand_at(arguments[1], i);
        if (isnan(quick[i]) && shape > 0 && isfinite(shape) && x >= 0) {
            Distribution d = distribution_of(FAMILY_GAMMA, (double[]){shape, 1});
            quick[i] =
                distribution_log_tail(&d, x, *arguments[2].values != 0 ? UPPER_TAIL : LOWER_TAIL);
        }
    }
    memcpy(out, quick, count * sizeof *out);
}

static Node gamma_log_tail(const Builder *b, const Expr *law, Node x, Tail tail) {
    Node arguments[] = {argument_of(b, law, 0),
                        times(b, not_below_zero(b, x), argument_of(b, law, 1)),
                        number(b, tail == UPPER_TAIL)};
    return node_function(b->compiler, run_gamma_tail, b->kernels, arguments, COUNT_OF(arguments));
}

typedef Node LogTail(const Builder *b, const Expr *law, Node x, Tail tail);

/* NULL where there is no vector formula. */
static LogTail *log_tail_of(const Expr *law) {
    switch (law->op == OP_FAMILY ? law->family->id : FAMILY_COUNT) {
    case FAMILY_NORMAL:
    case FAMILY_LOGNORMAL: return normal_log_tail;
    case FAMILY_WEIBULL:
    case FAMILY_EXPONENTIAL: return hazard_log_tail;
    case FAMILY_GAMMA: return gamma_log_tail;
    default: return NULL;
    }
}

static bool is_number(const Builder *b, Node node, double value) {
    double known;
    return node_constant(b->compiler, node, &known) && known == value;
}

/* An interval is the difference of two tails, on the side where they are small. */
Node family_log_between(const Builder *b, const Expr *law, Node low, Node high) {
    LogTail *log_tail = log_tail_of(law);
    if (!log_tail)
        return scalar_node(b, distribution_log_between, law, low, high);
    if (is_number(b, high, INFINITY))
        return log_tail(b, law, low, UPPER_TAIL);
    if (is_number(b, low, -INFINITY))
        return log_tail(b, law, high, LOWER_TAIL);
    Node above_low = log_tail(b, law, low, UPPER_TAIL);
    Node is_high = binary(b, OP_LESS, above_low, number(b, -M_LN2));
    Node outer = node_if(b->compiler, is_high, above_low, log_tail(b, law, high, LOWER_TAIL));
    Node inner = node_if(b->compiler, is_high, log_tail(b, law, high, UPPER_TAIL),
                         log_tail(b, law, low, LOWER_TAIL));
    return node_if(b->compiler, binary(b, OP_EQUAL, outer, number(b, -INFINITY)), outer,
                   plus(b, outer, log_complement(b, minus(b, inner, outer))));
}

Node log_between(const Builder *b, ExprId law, Node low, Node high) {
    const Expr *expr = model_expr(b->model, law);
    if (!expr->is_law)
        return unary(b, OP_LOG, is_between(b, low, world_expression(b->world, law), high));
    if (expr->op == OP_IF)
        return node_if(b->compiler, argument_of(b, expr, 0),
                       log_between(b, expr->arguments[1], low, high),
                       log_between(b, expr->arguments[2], low, high));
    if (expr->op == OP_CHOICE)
        return unary(b, OP_LOG, choice_probability(b, expr, low, high));
    return family_log_between(b, expr, low, high);
}
