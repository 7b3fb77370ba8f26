/* Every path through the chances and decisions is walked with their values as numbers, so all that
 * the inputs do not touch is folded, and paths share what they have in common. */
#include "decision/sensitivity/tree.h"

#include <math.h>

#include "model/graph.h"
#include "simulation/posterior/density.h"

typedef struct Walker {
    const TreePlan *plan;
    Builder b;
    World **worlds;    /* For each chance and decision, the one in which it has been bound. */
    Node *columns;     /* For each chance, if the plan has rows. */
    Map probabilities; /* By a law and the nodes of its arguments. */
} Walker;

Fork *fork_branch(const Fork *fork, double value) {
    Fork *branch = fork->first;
    while (branch && branch->value != value)
        branch = branch->next;
    return branch;
}

/* New branches go last, so that options stay in their order. */
static Fork *grow_branch(Walker *w, Fork *fork, double value) {
    Fork **link = &fork->first;
    while (*link && (*link)->value != value)
        link = &(*link)->next;
    if (!*link && (*link = NEW(w->b.job, Fork, 1)))
        **link = (Fork){value, .is_open = number(&w->b, 1), number(&w->b, 0), number(&w->b, 0)};
    return *link;
}

static bool is_zero(const Walker *w, Node node) {
    double value;
    return node_constant(w->b.compiler, node, &value) && value == 0;
}

static double family_probability(const Distribution *d, double x, double unused) {
    (void)unused;
    return exp(distribution_log_density(d, x));
}

static Node shared_probability(Walker *w, const Expr *law, ExprId id, Node x) {
    const Builder *b = &w->b;
    Node *key = NEW(b->job, Node, law->count + 2);
    size_t size = (law->count + 2) * sizeof *key;
    for (size_t i = 0; key && i < law->count + 2; i++)
        key[i] = i == 0 ? id : i == 1 ? x : argument_of(b, law, i - 2);
    size_t known = key ? map_get(&w->probabilities, key, size) : 0;
    if (known != NO_INDEX)
        return (Node)known;
    Node node = law->op == OP_CHOICE ? choice_probability(b, law, x, x)
                                     : scalar_node(b, family_probability, law, x, x);
    return map_put(b->job, &w->probabilities, key, size, node) ? node : 0;
}

/* For a continuous quantity, which is observed, the density of a plain family. */
static Node probability_of(Walker *w, size_t chance, ExprId id, Node x) {
    const Builder *b = &w->b;
    const Expr *law = model_expr(b->model, id);
    if (law->op == OP_IF && law->is_law) {
        Node condition = argument_of(b, law, 0);
        double truth;
        if (node_constant(b->compiler, condition, &truth) && !isnan(truth))
            return probability_of(w, chance, law->arguments[truth != 0 ? 1 : 2], x);
        return node_if(b->compiler, condition, probability_of(w, chance, law->arguments[1], x),
                       probability_of(w, chance, law->arguments[2], x));
    }
    if (!model_quantity(b->model, chance)->is_discrete &&
        (law->op != OP_FAMILY || law->is_discrete))
        return number(b, NAN);
    if (law->op == OP_CHOICE || law->op == OP_FAMILY)
        return shared_probability(w, law, id, x);
    return unary(b, OP_EXP, log_density(b, chance, id, &(Sample){x}));
}

static Node likelihood_of(const Builder *b, const Observation *seen) {
    if (seen->kind == OBSERVED_CONDITION)
        return world_expression(b->world, seen->condition);
    Node x = world_quantity(b->world, seen->quantity), likelihood = number(b, 0);
    if (seen->kind == OBSERVED_VALUE)
        return binary(b, OP_EQUAL, x, number(b, seen->value));
    const Quantity *quantity = model_quantity(b->model, seen->quantity);
    for (size_t i = 0; i < quantity->state_count; i++)
        likelihood = node_if(b->compiler, binary(b, OP_EQUAL, x, number(b, quantity->states[i])),
                             number(b, seen->weights[i]), likelihood);
    return likelihood;
}

static bool reach_end(Walker *w, Fork *fork, Node weight) {
    const Builder *b = &w->b;
    const Model *model = b->model;
    for (size_t i = 0; i < model->observations.count; i++) {
        Node likelihood = likelihood_of(b, &model->observations.items[i]);
        if (is_zero(w, likelihood))
            return true;
        weight = times(b, weight, likelihood);
    }
    Node utility =
        times(b, world_quantity(b->world, model->objective), number(b, objective_sign(model)));
    if (model->risk_tolerance != 0)
        utility = unary(b, OP_NEGATE,
                        unary(b, OP_EXP,
                              times(b, minus(b, number(b, w->plan->origin), utility),
                                    number(b, 1 / model->risk_tolerance))));
    if (w->columns) /* An outcome that cannot happen need have no utility. */
        utility = node_if(b->compiler, binary(b, OP_EQUAL, weight, number(b, 0)), weight, utility);
    fork->weight = plus(b, fork->weight, weight);
    fork->total = plus(b, fork->total, times(b, weight, utility));
    return fork->total;
}

/* The fork at which a decision is made, after all that it sees. */
static Fork *look(Walker *w, const Decision *decision, Fork *fork) {
    for (size_t i = 0; fork && i < decision->known_count; i++) {
        double seen = NAN;
        node_constant(w->b.compiler, world_quantity(w->b.world, decision->known[i]), &seen);
        fork = isnan(seen) ? NULL : grow_branch(w, fork, seen);
    }
    if (fork)
        fork->is_choice = true;
    return fork;
}

static bool walk(Walker *w, size_t index, Fork *fork, Node weight) {
    Builder *b = &w->b;
    size_t count = b->model->quantities.count;
    for (; index < count && model_quantity(b->model, index)->kind == QUANTITY_FORMULA; index++)
        world_quantity(b->world, index);
    if (index == count)
        return reach_end(w, fork, weight);
    const Quantity *quantity = model_quantity(b->model, index);
    const ExprId *allowed = quantity->decision.allowed;
    bool decides = quantity->kind == QUANTITY_DECISION;
    World *before = b->world;
    if ((!w->worlds[index] && !(w->worlds[index] = world_new(b->compiler))) ||
        (decides && !(fork = look(w, &quantity->decision, fork))))
        return false;
    Node column = w->columns ? w->columns[index] : 0;
    for (size_t state = 0; state < (column ? 1 : w->plan->supports[index].count); state++) {
        double value = w->plan->supports[index].items[state];
        Node x = column ? column : number(b, value);
        b->world = before;
        Node factor = !decides  ? probability_of(w, index, quantity->definition, x)
                      : allowed ? world_expression(before, allowed[state])
                                : number(b, 1);
        if (is_zero(w, factor))
            continue;
        Fork *next = decides ? grow_branch(w, fork, value) : fork;
        if (!next || !factor)
            return false;
        next->is_open = decides ? factor : next->is_open;
        world_copy(b->world = w->worlds[index], before);
        world_bind(b->world, index, x);
        if (!walk(w, index + 1, next, decides ? weight : times(b, weight, factor)))
            return false;
    }
    return true;
}

/* All options have the same weight, so the greatest total is the best. */
static void roll_back(const Builder *b, Fork *fork) {
    if (fork->is_choice)
        fork->total = number(b, -INFINITY);
    for (Fork *branch = fork->first; branch; branch = branch->next) {
        roll_back(b, branch);
        Node total = node_if(b->compiler, branch->is_open, branch->total, number(b, -INFINITY));
        fork->total = binary(b, fork->is_choice ? OP_MAX : OP_ADD, fork->total, total);
        fork->weight =
            fork->is_choice ? fork->first->weight : plus(b, fork->weight, branch->weight);
    }
}

/* A constant that is not a number is refused even if nothing uses it, so it spoils the weight. */
static Node first_weight(const Builder *b, const Indices *movers) {
    const bool *is_settled = model_settled(b->job, b->model, movers);
    Node least = number(b, 0);
    for (size_t i = 0; is_settled && i < b->model->quantities.count; i++)
        if (is_settled[i])
            least = binary(b, OP_MIN, least, world_quantity(b->world, i));
    return binary(b, OP_AT_MOST, least, number(b, INFINITY));
}

/* Each chance's value in every outcome. */
static Node *list_outcomes(Job *job, Compiler *compiler, const TreePlan *plan) {
    Node *columns = NEW(job, Node, plan->model->quantities.count);
    for (size_t i = plan->movers, stride = 1; columns && i < plan->model->quantities.count; i++) {
        const Values *support = &plan->supports[i];
        if (model_quantity(plan->model, i)->kind != QUANTITY_CHANCE)
            continue;
        double *cells = NEW(job, double, plan->rows);
        for (size_t row = 0; cells && row < plan->rows; row++)
            cells[row] = support->items[row / stride % support->count];
        columns[i] = node_column(compiler, cells);
        stride *= support->count;
    }
    return columns;
}

Fork *tree_compile(Job *job, Compiler *compiler, const TreePlan *plan) {
    size_t count = plan->model->quantities.count;
    Walker w = {plan,
                {job, plan->model, compiler, world_new(compiler),
                 KERNELS(job->isa, ParticleKernels), NEW(job, Node, count)},
                NEW(job, World *, count),
                plan->rows > 1 ? list_outcomes(job, compiler, plan) : NULL};
    Indices movers = {0};
    for (size_t i = 0; !job_failed(job) && i < plan->movers && PUSH(job, &movers, i); i++)
        world_bind(w.b.world, i, node_input(compiler, i));
    Fork *root = job_failed(job) ? NULL : grow_branch(&w, &(Fork){0}, 0);
    if (!root || !walk(&w, plan->movers, root, first_weight(&w.b, &movers)))
        return NULL;
    roll_back(&w.b, root);
    return job_failed(job) ? NULL : root;
}
