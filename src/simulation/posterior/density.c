#include "simulation/posterior/density.h"

#include "model/evaluate.h"
#include "model/graph.h"
#include "probability/numeric.h"
#include "program/inverse.h"

void run_kernel(const void *kernel, const Operand *arguments, double *out, size_t count) {
    (*(VectorFunction *const *)kernel)(arguments, out, count);
}

Node softplus(const Builder *b, Node x) {
    return KERNEL(b, softplus, x);
}

static double value_at(const Distribution *d, double z, double unused) {
    (void)unused;
    return distribution_at_score(d, z);
}

Node family_at_score(const Builder *b, ExprId id, Node z) {
    const Expr *law = model_expr(b->model, id);
    if (law->op == OP_FAMILY && law->family->id == FAMILY_NORMAL) {
        Node sd = argument_of(b, law, 1);
        return where(b, binary(b, OP_LESS, number(b, 0), sd),
                     plus(b, argument_of(b, law, 0), times(b, sd, z)), NAN);
    }
    Indices used = {0};
    if (!expression_uses(b->job, b->model, id, &used))
        return 0;
    Law fixed =
        used.count || law->is_discrete ? (Law){LAW_INVALID} : model_law(b->model, id, (Outcome){0});
    if (fixed.kind != LAW_FAMILY)
        return scalar_node(b, value_at, law, z, z);
    const ScoreTable *table = score_table_new(b->job, &fixed.distribution);
    return table ? node_function(b->compiler, score_table_invert, table, &z, 1) : 0;
}

Node density_within(const Builder *b, Node least, Node x, Node greatest, Node density) {
    if (least)
        density = where(b, binary(b, OP_AT_MOST, least, x), density, -INFINITY);
    return greatest ? where(b, binary(b, OP_AT_MOST, x, greatest), density, -INFINITY) : density;
}

static Node tighter(const Builder *b, Op op, Node own, Node limit) {
    double known;
    if (node_constant(b->compiler, limit, &known) && isinf(known))
        return own;
    return own ? binary(b, op, own, limit) : limit;
}

void support_of(const Builder *b, const Expr *law, Node *least, Node *greatest) {
    const Expr *family = family_of(b, law);
    FamilyId id = family->family->id;
    bool has_ends = id == FAMILY_UNIFORM || id == FAMILY_TRIANGULAR || id == FAMILY_PERT;
    *least = has_ends                                        ? argument_of(b, family, 0)
             : id == FAMILY_NORMAL || id == FAMILY_STUDENT_T ? 0
                                                             : number(b, 0);
    *greatest = has_ends                ? argument_of(b, family, family->count - 1)
                : id == FAMILY_BINOMIAL ? argument_of(b, family, 0)
                : id == FAMILY_BETA || id == FAMILY_BERNOULLI ? number(b, 1)
                                                              : 0;
    if (law == family)
        return;
    *least = tighter(b, OP_MAX, *least, argument_of(b, law, 1));
    *greatest = tighter(b, OP_MIN, *greatest, argument_of(b, law, 2));
}

/* Choices and tables */

typedef struct Lookup {
    const Model *model;
    size_t quantity;
    const Expr *law;
} Lookup;

/* The arguments are the parents, and then the quantity's own value. */
static void look_up(const void *context, const Operand *arguments, double *out, size_t count) {
    const Lookup *lookup = context;
    const Expr *law = lookup->law;
    for (size_t i = 0; i < count; i++) {
        size_t cell = 0;
        for (size_t k = 0; k <= law->count && cell != NO_INDEX; k++) {
            size_t named = k < law->count ? model_expr(lookup->model, law->arguments[k])->quantity
                                          : lookup->quantity;
            size_t state = model_state(lookup->model, named, *operand_at(arguments[k], i));
            cell = state == NO_INDEX
                       ? state
                       : cell * model_quantity(lookup->model, named)->state_count + state;
        }
        out[i] = cell == NO_INDEX ? NAN : law->table->cells[cell];
    }
}

static Node table_probability(const Builder *b, size_t quantity, const Expr *law, Node value) {
    Node *arguments = NEW(b->job, Node, law->count + 1);
    const Lookup *lookup = COPY(b->job, Lookup, (&(Lookup){b->model, quantity, law}), 1);
    if (!arguments || !lookup)
        return 0;
    for (size_t i = 0; i < law->count; i++)
        arguments[i] = argument_of(b, law, i);
    arguments[law->count] = value;
    return node_function(b->compiler, look_up, lookup, arguments, law->count + 1);
}

Node is_between(const Builder *b, Node low, Node x, Node high) {
    if (low == high)
        return binary(b, OP_EQUAL, x, low);
    return binary(b, OP_AND, binary(b, OP_AT_MOST, low, x), binary(b, OP_AT_MOST, x, high));
}

Node choice_probability(const Builder *b, const Expr *law, Node low, Node high) {
    Node total = number(b, 0), chosen = total, least = total;
    for (size_t i = 0; i < law->count; i += 2) {
        Node p = argument_of(b, law, i + 1);
        chosen = plus(b, chosen, where(b, is_between(b, low, argument_of(b, law, i), high), p, 0));
        total = plus(b, total, p);
        least = binary(b, OP_MIN, least, p);
    }
    Node sums =
        is_between(b, number(b, 1 - CHOICE_TOLERANCE), total, number(b, 1 + CHOICE_TOLERANCE));
    Node is_valid = binary(b, OP_AND, sums, binary(b, OP_EQUAL, least, number(b, 0)));
    return where(b, is_valid, binary(b, OP_DIVIDE, chosen, total), NAN);
}

/* Any law */

static Node limited_density(const Builder *b, const Expr *law, const Sample *s,
                            bool may_be_outside) {
    const Expr *family = family_of(b, law);
    Node density = family_density(b, family, s), least, greatest;
    if (law != family)
        density =
            minus(b, density,
                  family_log_between(b, family, argument_of(b, law, 1), argument_of(b, law, 2)));
    if (!may_be_outside)
        return density;
    support_of(b, law, &least, &greatest);
    if (law->is_discrete && s->values)
        density = where(b, binary(b, OP_EQUAL, unary(b, OP_FLOOR, s->x), s->x), density, -INFINITY);
    return density_within(b, least, s->x, greatest, density);
}

/* Data have been checked against the support of the law as a whole, but not of each branch. */
static Node branch_density(const Builder *b, size_t quantity, ExprId id, const Sample *s,
                           bool is_branch) {
    const Expr *law = model_expr(b->model, id);
    if (!law->is_law)
        return log_of(b, binary(b, OP_EQUAL, world_expression(b->world, id), s->x));
    if (law->op == OP_IF)
        return node_if(b->compiler, argument_of(b, law, 0),
                       branch_density(b, quantity, law->arguments[1], s, true),
                       branch_density(b, quantity, law->arguments[2], s, true));
    if (law->op == OP_CHOICE)
        return log_of(b, choice_probability(b, law, s->x, s->x));
    if (law->op == OP_TABLE)
        return log_of(b, table_probability(b, quantity, law, s->x));
    return limited_density(b, law, s,
                           s->values ? is_branch || law->op == OP_TRUNCATE
                                     : law->is_discrete && (law->op == OP_TRUNCATE ||
                                                            law->family->id != FAMILY_BERNOULLI));
}

Node log_density(const Builder *b, size_t quantity, ExprId law, const Sample *sample) {
    return branch_density(b, quantity, law, sample, false);
}
