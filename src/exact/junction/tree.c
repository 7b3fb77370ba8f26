#include "exact/junction/tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exact/ordering.h"

/* Past this, one propagation would take minutes. */
#define LARGEST_CLIQUE 0x1p36

/* What the parts of a contraction cost, forward and back, in about processor cycles. */
typedef struct Prices {
    double row, term, product, entry;
} Prices;

static const Prices one_case_prices = {.row = 20, .term = 6, .product = 0.6, .entry = 8};
static const Prices many_cases_prices = {.row = 12, .term = 2, .product = 2, .entry = 24};

#define CYCLES_PER_MOVE 300.0
#define ANNEALING_SHARE 0.05 /* Of the work ahead. */
#define MOST_MOVES 2e7
/* A move may at first raise the cost of its two nodes by this share. */
#define FIRST_TOLERANCE 0.6
enum { PARTNERS_TRIED = 16, SWEEPS_PER_ROUND = 60, MOST_ROUNDS = 50 };

double variables_size(const Tree *tree, const VariableSet *scope) {
    double size = 1;
    for (size_t i = 0; i < scope->count; i++)
        size *= (double)tree->live_counts[scope->items[i]];
    return size;
}

/* The entries over the variables that both have. */
static double common_size(const Tree *tree, const VariableSet *a, const VariableSet *b) {
    double size = 1;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        uint32_t first = a->items[i];
        uint32_t second = b->items[j];
        size *= first == second ? (double)tree->live_counts[first] : 1;
        i += first <= second;
        j += second <= first;
    }
    return size;
}

static double contraction_cost(const Tree *tree, const TreeNode *left, const TreeNode *right,
                               double common, double size) {
    const Prices *price = tree->in_lanes ? &many_cases_prices : &one_case_prices;
    double columns = right->size / common;
    bool is_shared = left->shared_terms > 0;
    double terms = is_shared ? left->shared_terms : left->size;
    double stored = right->size + (is_shared ? 0 : left->size);
    return price->row * size / columns + terms * (price->term + price->product * columns) +
           price->entry * stored;
}

/* Prices a message, and puts its children in the cheaper order. */
static void price_node(const Tree *tree, TreeNode *node, const TreeNode *first,
                       const TreeNode *second) {
    double common = common_size(tree, &first->scope, &second->scope);
    node->cost = contraction_cost(tree, first, second, common, node->size);
    double swapped = contraction_cost(tree, second, first, common, node->size);
    if (swapped < node->cost) {
        size_t left = node->children[1];
        node->children[1] = node->children[0];
        node->children[0] = left;
        node->cost = swapped;
    }
}

/* Sets `both` to the rising union of two scopes, and gives its length. */
static size_t merge(const VariableSet *a, const VariableSet *b, uint32_t *both) {
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        uint32_t first = i < a->count ? a->items[i] : UINT32_MAX;
        uint32_t second = j < b->count ? b->items[j] : UINT32_MAX;
        both[count++] = MIN(first, second);
        i += first <= second;
        j += second <= first;
    }
    return count;
}

/* ---- Following an elimination order ---- */

typedef struct Waiting {
    double size;
    size_t node;
} Waiting;

typedef LIST(Waiting) Bucket;

typedef struct Builder {
    Job *job;
    Tree *tree;
    size_t variable_count;
    size_t *step_of; /* When each variable is eliminated. */
    size_t *holders; /* How many nodes that have no parent yet hold each variable. */
    Bucket *buckets; /* One for each step, and a last for nodes over no variable. */
} Builder;

static bool put_in_bucket(Builder *builder, size_t index) {
    const TreeNode *node = &builder->tree->nodes[index];
    size_t step = builder->variable_count;
    for (size_t i = 0; i < node->scope.count; i++)
        if (builder->step_of[node->scope.items[i]] < step)
            step = builder->step_of[node->scope.items[i]];
    return PUSH(builder->job, &builder->buckets[step], (Waiting){node->size, index});
}

/* Gives the new node, or NO_INDEX. */
static size_t join(Builder *builder, size_t a, size_t b) {
    Tree *tree = builder->tree;
    TreeNode *node = &tree->nodes[tree->node_count];
    *node = (TreeNode){.size = 1, .children = {a, b}};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < tree->nodes[node->children[side]].scope.count; i++)
            builder->holders[tree->nodes[node->children[side]].scope.items[i]]--;
    uint32_t both[2 * WIDEST_MESSAGE];
    size_t count = merge(&tree->nodes[a].scope, &tree->nodes[b].scope, both);
    for (size_t i = 0; i < count; i++) {
        if (builder->holders[both[i]] == 0)
            continue;
        builder->holders[both[i]]++;
        node->size *= (double)tree->live_counts[both[i]];
        if (node->scope.count < WIDEST_MESSAGE)
            node->scope.items[node->scope.count++] = both[i];
    }
    if (node->size > LARGEST_MESSAGE) {
        refuse_table_size(builder->job, node->size);
        return NO_INDEX;
    }
    price_node(tree, node, &tree->nodes[a], &tree->nodes[b]);
    tree->cost += node->cost;
    return tree->node_count++;
}

static int by_size(const void *a, const void *b) {
    const Waiting *first = a;
    const Waiting *second = b;
    if (first->size != second->size)
        return first->size < second->size ? -1 : 1;
    return first->node < second->node ? -1 : 1;
}

/* Of the nodes after the first, the one that it makes least larger. */
static size_t best_partner(const Tree *tree, const Waiting *waiting, size_t count) {
    size_t best = 1;
    double most = 0;
    for (size_t i = 1; i < count && i <= PARTNERS_TRIED; i++) {
        double common = common_size(tree, &tree->nodes[waiting[0].node].scope,
                                    &tree->nodes[waiting[i].node].scope);
        if (common > most) {
            most = common;
            best = i;
        }
    }
    return best;
}

static bool empty_bucket(Builder *builder, size_t step) {
    Waiting *waiting = builder->buckets[step].items;
    size_t count = builder->buckets[step].count;
    if (count == 0)
        return true;
    qsort(waiting, count, sizeof *waiting, by_size);
    for (; count > 1; waiting++, count--) {
        Waiting *partner = &waiting[best_partner(builder->tree, waiting, count)];
        partner->node = join(builder, waiting->node, partner->node);
        if (partner->node == NO_INDEX)
            return false;
    }
    return step == builder->variable_count || put_in_bucket(builder, waiting->node);
}

static bool follow_order(Job *job, Tree *tree, const size_t *order, size_t count) {
    Builder builder = {.job = job,
                       .tree = tree,
                       .variable_count = count,
                       .step_of = NEW(job, size_t, count),
                       .holders = NEW(job, size_t, count),
                       .buckets = NEW(job, Bucket, count + 1)};
    if (job_failed(job))
        return false;
    for (size_t step = 0; step < count; step++)
        builder.step_of[order[step]] = step;
    for (size_t i = 0; i < tree->table_count; i++) {
        for (size_t j = 0; j < tree->nodes[i].scope.count; j++)
            builder.holders[tree->nodes[i].scope.items[j]]++;
        if (!put_in_bucket(&builder, i))
            return false;
    }
    for (size_t step = 0; step <= count; step++)
        if (!empty_bucket(&builder, step))
            return false;
    return true;
}

/* ---- Annealing, by rotations: ((a, b), c) becomes ((a, c), b) ---- */

/* The variables of `a` and `c` that are still needed by `b` or above `top`. */
static bool rotated_scope(const Tree *tree, const TreeNode *top, const TreeNode *a,
                          const TreeNode *b, const TreeNode *c, TreeNode *inner) {
    uint32_t held[2 * WIDEST_MESSAGE];
    uint32_t needed[2 * WIDEST_MESSAGE];
    size_t held_count = merge(&a->scope, &c->scope, held);
    size_t needed_count = merge(&b->scope, &top->scope, needed);
    uint32_t count = 0;
    for (size_t i = 0, j = 0; i < held_count && j < needed_count;) {
        if (count == WIDEST_MESSAGE)
            return false;
        uint32_t first = held[i];
        uint32_t second = needed[j];
        inner->scope.items[count] = first;
        count += first == second;
        i += first <= second;
        j += second <= first;
    }
    inner->scope.count = count;
    inner->size = variables_size(tree, &inner->scope);
    return inner->size <= LARGEST_MESSAGE;
}

static void try_rotation(Tree *tree, TreeNode *top, uint64_t random, double tolerance) {
    TreeNode *nodes = tree->nodes;
    size_t side = random >> 63;
    side ^= top->children[side] < tree->table_count;
    size_t middle = top->children[side];
    if (middle < tree->table_count)
        return;
    size_t a = nodes[middle].children[random >> 62 & 1];
    size_t b = nodes[middle].children[~random >> 62 & 1];
    size_t c = top->children[!side];
    TreeNode inner = {.children = {a, c}};
    if (!rotated_scope(tree, top, &nodes[a], &nodes[b], &nodes[c], &inner))
        return;
    TreeNode outer = {.size = top->size, .children = {middle, b}};
    price_node(tree, &inner, &nodes[a], &nodes[c]);
    price_node(tree, &outer, &inner, &nodes[b]);
    double before = top->cost + nodes[middle].cost;
    double after = outer.cost + inner.cost;
    double chance = (double)(random >> 32 & 0xFFFFFF) * 0x1p-24;
    if (after > before * (1 + tolerance * chance * chance))
        return;
    nodes[middle] = inner;
    memcpy(top->children, outer.children, sizeof top->children);
    top->cost = outer.cost;
}

/* Rotates about each node in turn, with ever less tolerance. A round skips nodes that cost little.
 */
static void anneal_once(Tree *tree, size_t sweeps, uint64_t *random, double *moves) {
    double negligible = tree->cost / (double)tree->node_count / 16;
    for (size_t sweep = 1; sweep <= sweeps; sweep++) {
        double tolerance = FIRST_TOLERANCE * fmax(0, 1 - 1.2 * (double)sweep / (double)sweeps);
        for (size_t i = tree->table_count; i < tree->node_count; i++) {
            if (tree->nodes[i].cost < negligible)
                continue;
            *random = *random * 6364136223846793005U + 1442695040888963407U;
            try_rotation(tree, &tree->nodes[i], *random, tolerance);
            ++*moves;
        }
    }
    tree->cost = 0;
    for (size_t i = tree->table_count; i < tree->node_count; i++)
        tree->cost += tree->nodes[i].cost;
}

static bool anneal(Job *job, Tree *best, double propagations) {
    Tree trial = *best;
    trial.nodes = NEW(job, TreeNode, best->node_count);
    if (!trial.nodes)
        return false;
    uint64_t random = 1;
    double moves = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        double allowed =
            fmin(ANNEALING_SHARE * propagations * best->cost / CYCLES_PER_MOVE, MOST_MOVES);
        double sweeps = fmin((allowed - moves) / (double)best->table_count, SWEEPS_PER_ROUND);
        if (sweeps < 2)
            break;
        if (!job_progress(job, "arranging the junction tree", moves / allowed))
            return false;
        memcpy(trial.nodes, best->nodes, best->node_count * sizeof *best->nodes);
        trial.cost = best->cost;
        anneal_once(&trial, (size_t)sweeps, &random, &moves);
        if (trial.cost < best->cost) {
            memcpy(best->nodes, trial.nodes, best->node_count * sizeof *best->nodes);
            best->cost = trial.cost;
        }
    }
    return true;
}

/* ---- The whole ---- */

static void make_leaf(const Tree *tree, const KeptTable *table, bool is_learning, TreeNode *leaf) {
    for (size_t i = 0; i < table->factor.count; i++) {
        uint32_t variable = (uint32_t)table->factor.scope[i];
        if (tree->live_counts[variable] == 1)
            continue;
        size_t at = leaf->scope.count++;
        for (; at > 0 && leaf->scope.items[at - 1] > variable; at--)
            leaf->scope.items[at] = leaf->scope.items[at - 1];
        leaf->scope.items[at] = variable;
    }
    leaf->size = variables_size(tree, &leaf->scope);
    leaf->shared_terms = is_learning ? 0 : fmin(table->nonzero, leaf->size);
}

static bool grow(Job *job, const Reduction *reduction, const JunctionRequest *request, Tree *tree) {
    Scope *scopes = NEW(job, Scope, tree->table_count);
    if (!scopes)
        return false;
    for (size_t i = 0; i < tree->table_count; i++) {
        const KeptTable *table = &reduction->tables.items[i];
        scopes[i] = (Scope){table->factor.count, table->factor.scope};
        make_leaf(tree, table, request->is_learning, &tree->nodes[i]);
    }
    double propagations = ceil(request->cases / (request->in_lanes ? LANES : 1));
    size_t count = reduction->network->variables.count;
    OrderingProblem problem = {.variable_count = count,
                               .state_counts = tree->live_counts,
                               .scope_count = tree->table_count,
                               .scopes = scopes,
                               .uses = propagations};
    Ordering ordering;
    if (!ordering_find(job, &problem, &ordering))
        return false;
    if (ordering.largest_clique > LARGEST_CLIQUE)
        return refuse_table_size(job, ordering.largest_clique);
    return follow_order(job, tree, ordering.order, count) && anneal(job, tree, propagations);
}

bool tree_build(Job *job, const Reduction *reduction, const JunctionRequest *request, Tree *tree) {
    size_t tables = reduction->tables.count;
    *tree = (Tree){.table_count = tables,
                   .node_count = tables,
                   .nodes = NEW(job, TreeNode, 2 * tables - 1),
                   .live_counts = reduction->live_counts,
                   .in_lanes = request->in_lanes};
    Job scratch = job_fork(job);
    return job_end(&scratch, tree->nodes && grow(&scratch, reduction, request, tree));
}
