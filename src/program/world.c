/* A model's quantities as nodes of a program, with some of them bound to given values. */
#include <string.h>

#include "model/graph.h"
#include "program/factoring.h"
#include "program/laws.h"

struct World {
    Compiler *compiler;
    Node *quantities, *expressions; /* 0 until worked out. */
};

Compiler *compiler_new(Job *job, const Model *model) {
    Compiler *compiler = NEW(job, Compiler, 1);
    if (!compiler)
        return NULL;
    *compiler = (Compiler){.job = job, .model = model, .affected = model_affected(job, model)};
    bool ready =
        compiler->affected && PUSH(job, &compiler->nodes, (NodeData){0}) && laws_prepare(compiler);
    return ready ? compiler : NULL;
}

World *world_new(Compiler *compiler) {
    World *world = compiler ? NEW(compiler->job, World, 1) : NULL;
    if (!world)
        return NULL;
    world->compiler = compiler;
    world->quantities = NEW(compiler->job, Node, compiler->model->quantities.count);
    world->expressions = NEW(compiler->job, Node, compiler->model->expressions.count);
    return world->quantities && world->expressions ? world : NULL;
}

void world_copy(World *world, const World *other) {
    const Model *model = world->compiler->model;
    memcpy(world->quantities, other->quantities, model->quantities.count * sizeof(Node));
    memcpy(world->expressions, other->expressions, model->expressions.count * sizeof(Node));
}

/* Evidence cannot take a quantity outside the support of its prior. */
static bool is_bounded(const Model *model, ExprId id) {
    const Expr *law = model_expr(model, id);
    double low, high;
    if (law->op == OP_TRUNCATE)
        return is_bounded(model, law->arguments[0]) ||
               (model_constant(model, law->arguments[1], &low) &&
                model_constant(model, law->arguments[2], &high) && isfinite(high - low));
    FamilyId family = law->op == OP_FAMILY ? law->family->id : FAMILY_COUNT;
    bool has_ends =
        family == FAMILY_UNIFORM || family == FAMILY_TRIANGULAR || family == FAMILY_PERT;
    return family == FAMILY_BETA || (has_ends && model_constant(model, law->arguments[0], NULL) &&
                                     model_constant(model, law->arguments[law->count - 1], NULL));
}

void world_bind(World *world, size_t quantity, Node node) {
    if (!world || !node)
        return;
    world->quantities[quantity] = node;
    NodeData *data = &world->compiler->nodes.items[node];
    const Quantity *bound = model_quantity(world->compiler->model, quantity);
    if (bound->is_discrete)
        data->traits |= TRAIT_COUNTABLE | (bound->state_count ? TRAIT_LIGHT : 0);
    else if (data->action.kind == NODE_INPUT)
        data->traits |= TRAIT_SMOOTH |
                        (is_bounded(world->compiler->model, bound->definition) ? TRAIT_LIGHT : 0);
}

/* `context` is an OP_CALL or an OP_PARAMETER. */
static void apply_one_by_one(const void *context, const Operand *arguments, double *out,
                             size_t count) {
    const Expr *expr = context;
    double values[MOST_ARGUMENTS];
    for (size_t i = 0; i < count; i++) {
        bool is_repeat = i > 0;
        for (size_t k = 0; k < expr->count; k++) {
            double value = *operand_at(arguments[k], i);
            is_repeat = is_repeat && value == values[k];
            values[k] = value;
        }
        out[i] = is_repeat ? out[i - 1] : expr_apply(expr, values);
    }
}

static Node lower(World *world, ExprId id);

/* With room for two more. NULL on failure. */
static Node *lower_arguments(World *world, const Expr *expr) {
    Node *nodes = NEW(world->compiler->job, Node, expr->count + 2);
    for (size_t i = 0; nodes && i < expr->count; i++)
        if (!(nodes[i] = lower(world, expr->arguments[i])))
            return NULL;
    return nodes;
}

static Node lower_call(World *world, const Expr *expr, const Node *arguments) {
    Compiler *compiler = world->compiler;
    double values[MOST_ARGUMENTS];
    size_t known = 0;
    while (known < expr->count && node_constant(compiler, arguments[known], &values[known]))
        known++;
    if (known == expr->count)
        return node_number(compiler, expr_apply(expr, values));
    return node_function(compiler, apply_one_by_one, expr, arguments, expr->count);
}

static Node lower_gather(World *world, const Expr *expr, const Node *arguments) {
    unsigned traits = TRAIT_SMOOTH | TRAIT_COUNTABLE | TRAIT_FINITE;
    for (size_t i = 0; i < expr->count; i++)
        traits &= node_data(world->compiler, arguments[i])->traits;
    Action action = {NODE_GATHER, .context = expr->cells};
    return node_make(world->compiler, action, traits | TRAIT_ROW, arguments, expr->count);
}

static Node lower_many(World *world, ExprId id, const Expr *expr) {
    const Node *arguments = lower_arguments(world, expr);
    if (!arguments)
        return 0;
    if (expr->op == OP_TABLE)
        return law_draw(world->compiler, NO_INDEX, 0, id, arguments, expr->count);
    return expr->op == OP_GATHER ? lower_gather(world, expr, arguments)
                                 : lower_call(world, expr, arguments);
}

/* Which argument of an OP_IF a constant condition takes, or 0. */
static size_t branch_taken(const World *world, Node condition) {
    double truth;
    if (!node_constant(world->compiler, condition, &truth) || isnan(truth))
        return 0;
    return truth != 0 ? 1 : 2;
}

static Node lower_afresh(World *world, ExprId id) {
    Compiler *compiler = world->compiler;
    const Expr *expr = model_expr(compiler->model, id);
    if (expr->op == OP_NUMBER)
        return node_number(compiler, expr->number);
    if (expr->op == OP_QUANTITY)
        return world_quantity(world, expr->quantity);
    if (expr->op == OP_COLUMN)
        return node_column(compiler, expr->cells);
    if (expr->op > OP_IF)
        return lower_many(world, id, expr);
    Node first = lower(world, expr->arguments[0]);
    if (expr->op < OP_ADD)
        return node_unary(compiler, expr->op, first);
    if (expr->op == OP_IF && branch_taken(world, first))
        return lower(world, expr->arguments[branch_taken(world, first)]);
    Node second = lower(world, expr->arguments[1]);
    if (expr->op != OP_IF)
        return node_binary(compiler, expr->op, first, second);
    return node_if(compiler, first, second, lower(world, expr->arguments[2]));
}

static Node lower(World *world, ExprId id) {
    if (!world->expressions[id] && !job_failed(world->compiler->job))
        world->expressions[id] = lower_afresh(world, id);
    return world->expressions[id];
}

/* Each branch has a stream of its own, since samplers use a stream's numbers in different orders.
 */
static Node lower_law(World *world, size_t quantity, uint64_t key, ExprId id) {
    Compiler *compiler = world->compiler;
    const Expr *expr = model_expr(compiler->model, id);
    if (!expr->is_law)
        return lower(world, id);
    if (expr->op == OP_IF) {
        Node condition = lower(world, expr->arguments[0]);
        size_t taken = branch_taken(world, condition);
        if (taken)
            return lower_law(world, quantity, random_mix(key, taken), expr->arguments[taken]);
        Node then = lower_law(world, quantity, random_mix(key, 1), expr->arguments[1]);
        Node otherwise = lower_law(world, quantity, random_mix(key, 2), expr->arguments[2]);
        return node_if(compiler, condition, then, otherwise);
    }
    bool is_truncated = expr->op == OP_TRUNCATE;
    const Expr *inner = is_truncated ? model_expr(compiler->model, expr->arguments[0]) : expr;
    Node *arguments = lower_arguments(world, inner);
    size_t count = inner->count;
    for (size_t bound = 1; arguments && is_truncated && bound <= 2; bound++)
        arguments[count++] = lower(world, expr->arguments[bound]);
    return arguments ? law_draw(compiler, quantity, key, id, arguments, count) : 0;
}

static const Indices *parents_of(Compiler *compiler, size_t quantity) {
    const Model *model = compiler->model;
    if (!compiler->parents &&
        !(compiler->parents = NEW(compiler->job, Indices, model->quantities.count)))
        return NULL;
    Indices *parents = &compiler->parents[quantity];
    ExprId definition = model_quantity(model, quantity)->definition;
    bool ready =
        parents->count || !definition || expression_uses(compiler->job, model, definition, parents);
    return ready ? parents : NULL;
}

/* Pushes the quantity's parents that have no node yet. */
static bool push_missing(World *world, size_t quantity, Indices *pending) {
    const Indices *parents = parents_of(world->compiler, quantity);
    for (size_t i = parents ? parents->count : 0; i-- > 0;)
        if (!world->quantities[parents->items[i]] &&
            !PUSH(world->compiler->job, pending, parents->items[i]))
            return false;
    return parents;
}

static Node lower_quantity(World *world, size_t quantity) {
    Compiler *compiler = world->compiler;
    ExprId definition = model_quantity(compiler->model, quantity)->definition;
    if (!definition)
        return node_number(compiler, NAN);
    Node node = lower_law(world, quantity, compiler->streams[quantity], definition);
    return node_factored(compiler, node,
                         model_expr(compiler->model, definition)->op == OP_MULTIPLY);
}

/* Parents first, by a stack of our own: a chain of quantities can be of any length. */
Node world_quantity(World *world, size_t quantity) {
    if (!world)
        return 0;
    Indices pending = {0};
    if (!world->quantities[quantity] && !PUSH(world->compiler->job, &pending, quantity))
        return 0;
    while (pending.count) {
        size_t waiting = pending.count, next = pending.items[waiting - 1];
        if (!world->quantities[next] && !push_missing(world, next, &pending))
            return 0;
        if (pending.count > waiting)
            continue;
        if (!world->quantities[next] && !(world->quantities[next] = lower_quantity(world, next)))
            return 0;
        pending.count--;
    }
    return world->quantities[quantity];
}

Node world_expression(World *world, ExprId id) {
    return world && id ? lower(world, id) : 0;
}
