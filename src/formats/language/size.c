/* What a text will expand to, counted beforehand so that too much is refused at once. */
#include <math.h>

#include "formats/language/expander.h"

/* How far to look for something uncertain in a condition. */
enum { NODES_SEARCHED = 100 };

/* Below this many operations, it takes longer to choose a branch than to count the largest. */
enum { FEW_OPERATIONS = 64 };

/* What is set aside for a quantity or an operation, which covers answering the model too, and what
 * a number takes. */
enum { BYTES_A_PART = 1500, BYTES_A_NUMBER = 200 };

/* To run out of less memory than this is quick enough, and then the refusal is sure to be needed.
 */
enum { LEAST_FORESEEN = 256 << 20 };

/* The expressions to come are foreseen once those so far need one part in this many of the limit.
 */
enum { SHARE_SAMPLED = 4 };

/* Every index is listed by now, except while the values of one are being worked out. */
static double count_values(const Symbol *index) {
    return index && index->is_index && index->progress == FINISHED ? (double)index->count : 1;
}

bool has_branches(const Node *node) {
    return node->kind == NODE_CASE || (node->kind == NODE_OPERATION && node->op == OP_IF);
}

/* Only one item of a list is expanded for an element, and one branch where constants choose it. */
static bool picks_one(const Expander *expander, const Node *node) {
    size_t budget = NODES_SEARCHED;
    return node->kind == NODE_LIST ||
           (has_branches(node) && is_constant_text(expander, node_item(node, 0), &budget));
}

/* Where only one item is expanded, `pick` says which counts: fmax or fmin. */
static double bound_operations(const Expander *expander, const Node *node,
                               double pick(double, double)) {
    if (!node)
        return 0;
    if (node->kind == NODE_RANGE) /* A decision's options, where their ends are plain numbers. */
        return node_item(node, 0)->kind == NODE_NUMBER
                   ? pick(fmin(node_item(node, 1)->number - node_item(node, 0)->number,
                               MOST_OPTIONS),
                          0)
                   : 0;
    double all = 0, picked = 0;
    size_t first_branch = picks_one(expander, node) ? node->kind != NODE_LIST : NO_INDEX;
    for (size_t i = 0; i < node->items.count; i++) {
        double count = bound_operations(expander, node_item(node, i), pick);
        if (i < first_branch)
            all += count;
        else
            picked = i == first_branch ? count : pick(picked, count);
    }
    /* A Dirichlet draw is expanded once for all its shares. */
    for (size_t i = 0; i < node->loops.count && !is_dirichlet(node); i++)
        all *= count_values(find_symbol(expander, node->loops.items[i].value->text));
    return 1 + all + picked;
}

static double count_operations(const Expander *expander, const Node *node) {
    return bound_operations(expander, node, fmax);
}

/* The only item of `node` to be expanded here, after the first; or 0 if that is not known. */
static size_t branch_taken(Expander *expander, const Node *node) {
    size_t budget = NODES_SEARCHED;
    double value;
    if (!has_branches(node) || !is_constant_text(expander, node_item(node, 0), &budget) || !budget)
        return 0;
    ExprId subject = expand_term(expander, node_item(node, 0)).id;
    if (!subject || !model_constant(expander->model, subject, &value) || isnan(value))
        return 0;
    if (node->kind != NODE_CASE)
        return value != 0 ? 1 : 2;
    size_t otherwise = 0;
    for (size_t i = 1; i < node->items.count; i++) {
        const Node *key = node->items.items[i].key;
        if (key && key_value(expander, key) == value)
            return i;
        otherwise = key ? otherwise : i;
    }
    return otherwise;
}

static bool holds_branches(const Node *node) {
    bool found = has_branches(node);
    for (size_t i = 0; !found && i < node->items.count; i++)
        found = holds_branches(node_item(node, i));
    return found;
}

static double count_in_loop(Expander *expander, Loop *loop, const Node *node);

/* As count_operations, but only of the branches that constants choose in the present scope. */
static double count_taken(Expander *expander, const Node *node) {
    double most = count_operations(expander, node), count = 1;
    if (most < FEW_OPERATIONS || node->kind == NODE_LIST || is_dirichlet(node) ||
        !holds_branches(node))
        return most;
    Loop loop;
    if (node->loops.count && node->items.count == 1)
        return loop_after_for(expander, node, &loop)
                   ? count_in_loop(expander, &loop, node_item(node, 0))
                   : most;
    size_t taken = branch_taken(expander, node);
    for (size_t i = 0; i < node->items.count && !job_failed(expander->job); i++)
        count += !taken || i == 0 || i == taken ? count_taken(expander, node_item(node, i)) : 0;
    return fmin(count, most);
}

/* Stops counting once past the limit. */
static double count_in_loop(Expander *expander, Loop *loop, const Node *node) {
    double each = count_operations(expander, node), count = 0;
    if (each < FEW_OPERATIONS || !holds_branches(node))
        return each * (double)loop->count;
    for (size_t i = 0; i < loop->count && count <= MOST_OPERATIONS && !job_failed(expander->job);
         i++) {
        loop_enter(expander, loop, i);
        count += count_taken(expander, node);
    }
    loop_leave(expander, loop, true);
    return count;
}

static bool check_operations(Expander *expander, double count, Place place) {
    return count <= MOST_OPERATIONS ||
           refuse_as_too_large(expander, place, "or more operations once the indices are expanded",
                               count, MOST_OPERATIONS);
}

/* For what check_text_size does not see: questions, and what indices and plates need. */
bool check_reduction_size(Expander *expander, const Node *call, const Loop *loop) {
    if (!loop->index_count || (loop->outer && expander->is_sized))
        return true;
    double count = loop->outer ? (double)loop->count : count_operations(expander, call);
    if (count > MOST_OPERATIONS && !loop->outer)
        count = count_taken(expander, call);
    for (const Binding *outer = loop->outer; outer; outer = outer->outer)
        count *= outer->position == EVERY_ROW ? 1 : (double)outer->index->count;
    return !job_failed(expander->job) && check_operations(expander, count, call->place);
}

/* How many quantities a statement defines for each combination of its indices. */
static size_t count_defined(const Statement *statement) {
    return statement->kind < STATEMENT_INDEX ? statement->targets.count : 0;
}

/* A plate is expanded once for all its rows. */
static bool belongs_to_plate(const Expander *expander, const Statement *statement) {
    if (statement->kind == STATEMENT_OBSERVE)
        return is_observed_by_plate(expander, statement);
    return count_defined(statement) &&
           find_symbol(expander, statement->targets.items[0].value->text)->is_in_plate;
}

static bool check_memory(Expander *expander, double bytes) {
    size_t limit = expander->job->settings.memory;
    bytes += (double)expander->quantities_foreseen * BYTES_A_PART;
    return bytes <= (double)MAX(limit, LEAST_FORESEEN) ||
           fail(expander->job, WALD_TOO_LARGE,
                "this model is too large to leave room for its answer within the limit of %.6g MB; "
                "make it smaller, or raise --memory",
                (double)limit / 1e6);
}

/* Branches are chosen only in a text that may be too large, since that expands their conditions. */
static bool check_statements(Expander *expander, bool chooses, double *operations) {
    const Statements *statements = &expander->text->statements;
    *operations = expander->fewest_steps = 0;
    size_t quantities = 0;
    for (size_t i = 0; i < statements->count; i++) {
        const Statement *statement = &statements->items[i];
        Symbols indices = {0};
        Loop loop;
        if (belongs_to_plate(expander, statement) || statement->kind == STATEMENT_INDEX)
            continue;
        bool stands_once = statement->kind >= STATEMENT_MAXIMIZE;
        if ((!stands_once && !collect_statement_indices(expander, statement, &indices)) ||
            !loop_over(expander, &indices, statement->place, &loop))
            return false;
        quantities += loop.count * count_defined(statement);
        if (quantities > MOST_QUANTITIES)
            return refuse_too_many_quantities(expander, statement->place);
        if (!statement->guard)
            expander->fewest_steps +=
                (double)loop.count * bound_operations(expander, statement->value, fmin);
        *operations += (double)loop.count * count_operations(expander, statement->guard);
        *operations += chooses ? count_in_loop(expander, &loop, statement->value)
                               : (double)loop.count * count_operations(expander, statement->value);
        if (chooses && (job_failed(expander->job) ||
                        !check_operations(expander, *operations, statement->place)))
            return false;
    }
    Model *model = expander->model;
    expander->quantities_foreseen = quantities;
    return check_memory(expander, 0) &&
           RESERVE(expander->job, &model->quantities, model->quantities.count + quantities + 1);
}

bool check_text_size(Expander *expander) {
    double most;
    expander->is_sized = check_statements(expander, false, &most) &&
                         (most <= MOST_OPERATIONS || check_statements(expander, true, &most));
    return expander->is_sized;
}

/* Equal expressions are shared, so the text does not show how many there will be. They are foreseen
 * at the rate so far, less an eighth, since the first ones have least to share. */
bool check_growth(Expander *expander) {
    for (; expander->costed < expander->model->expressions.count; expander->costed++)
        expander->cost += model_expr(expander->model, (ExprId)expander->costed)->op == OP_NUMBER
                              ? BYTES_A_NUMBER
                              : BYTES_A_PART;
    double cost = (double)expander->cost;
    double rest = fmax(expander->fewest_steps / (double)expander->steps - 1, 0);
    bool is_sampled = expander->cost >= expander->job->settings.memory / SHARE_SAMPLED;
    return check_memory(expander, is_sampled ? cost + cost * rest * 7 / 8 : cost);
}
