#include "exact/elimination/pool.h"

#include "exact/heap.h"

/* A variable in more potentials than this waits for the others without being costed. */
enum { MOST_COSTED = 64 };

/* The steps that take about as long as planning again: so many, and more for each contraction. */
#define WORTH_REPLANNING 1e5
#define STEPS_A_CONTRACTION 1000

typedef struct Entry {
    Potentials holders; /* Some may have been taken. */
    size_t held;        /* How many have not. */
    double cost;
    size_t seen, derived; /* The costing in which it last was. */
    bool is_stale, is_gone;
} Entry;

struct Pool {
    const Network *network;
    const size_t *stages;
    Entry *entries;
    Heuristic heuristic;
    Potentials all;
    Indices stale;
    Heap heap;
    size_t costing;
};

static bool mark_stale(Job *job, Pool *pool, size_t variable) {
    Entry *entry = &pool->entries[variable];
    if (entry->is_stale || entry->is_gone || pool->stages[variable] == KEPT_STAGE)
        return true;
    entry->is_stale = true;
    return PUSH(job, &pool->stale, variable);
}

Pool *pool_new(Job *job, const Network *network, const size_t *stages, Heuristic heuristic) {
    Pool draft = {network, stages, NEW(job, Entry, network->variables.count), heuristic,
                  .heap = heap_new(job, network->variables.count)};
    return job_failed(job) ? NULL : COPY(job, Pool, &draft, 1);
}

bool pool_add(Job *job, Pool *pool, Potential *potential) {
    if (!potential)
        return false;
    potential->is_taken = false;
    for (size_t i = 0; i < potential->count; i++) {
        Entry *entry = &pool->entries[potential->scope[i]];
        entry->held++;
        if (!PUSH(job, &entry->holders, potential) || !mark_stale(job, pool, potential->scope[i]))
            return false;
    }
    return PUSH(job, &pool->all, potential);
}

static void forget_taken(Entry *entry) {
    size_t kept = 0;
    for (size_t i = 0; i < entry->holders.count; i++)
        if (!entry->holders.items[i]->is_taken)
            entry->holders.items[kept++] = entry->holders.items[i];
    entry->holders.count = kept;
}

/* The steps that eliminating a variable takes, and the cells that it leaves. */
static double cost_of(Pool *pool, size_t variable) {
    Entry *entry = &pool->entries[variable];
    if (pool->heuristic == FORMULAS_FIRST && network_variable(pool->network, variable)->function)
        return 0;
    if (entry->held > MOST_COSTED)
        return 1e100 * (double)entry->held;
    forget_taken(entry);
    size_t costing = ++pool->costing;
    bool is_operand = false;
    for (size_t i = 0; i < entry->holders.count; i++)
        if (entry->holders.items[i]->function) {
            pool->entries[potential_last(entry->holders.items[i])].derived = costing;
            is_operand |= potential_last(entry->holders.items[i]) != variable;
        }
    double steps = 1;
    double cells = 1;
    for (size_t i = 0; i < entry->holders.count; i++)
        for (size_t k = 0; k < entry->holders.items[i]->count; k++) {
            size_t other = entry->holders.items[i]->scope[k];
            if (pool->entries[other].seen == costing)
                continue;
            pool->entries[other].seen = costing;
            double states = (double)network_variable(pool->network, other)->count;
            steps *= pool->entries[other].derived == costing ? 1 : states;
            cells *= other == variable ? 1 : states;
        }
    return (steps + cells) * (is_operand && pool->heuristic == OPERANDS_LAST ? 1e50 : 1);
}

static bool goes_before(const void *context, size_t a, size_t b) {
    const Pool *pool = context;
    if (pool->stages[a] != pool->stages[b])
        return pool->stages[a] > pool->stages[b];
    double first = pool->entries[a].cost, second = pool->entries[b].cost;
    return first != second ? first < second : a > b;
}

static size_t choose(Pool *pool) {
    for (; pool->stale.count > 0; pool->stale.count--) {
        size_t changed = pool->stale.items[pool->stale.count - 1];
        pool->entries[changed].is_stale = false;
        pool->entries[changed].cost = cost_of(pool, changed);
        heap_update(&pool->heap, changed, goes_before, pool);
    }
    return pool->heap.count ? heap_take(&pool->heap, goes_before, pool) : NO_INDEX;
}

static bool take(Job *job, Pool *pool, Potential *potential, Potentials *bucket) {
    potential->is_taken = true;
    for (size_t i = 0; i < potential->count; i++) {
        pool->entries[potential->scope[i]].held--;
        if (!mark_stale(job, pool, potential->scope[i]))
            return false;
    }
    return PUSH(job, bucket, potential);
}

bool pool_take(Job *job, Pool *pool, size_t *variable, Potentials *bucket) {
    bucket->count = 0;
    *variable = choose(pool);
    if (*variable == NO_INDEX)
        return true;
    Entry *entry = &pool->entries[*variable];
    entry->is_gone = true;
    forget_taken(entry);
    for (size_t count = 1; entry->held > 0; count++)
        for (size_t i = 0; i < entry->holders.count; i++)
            if (entry->holders.items[i]->count == count &&
                !take(job, pool, entry->holders.items[i], bucket))
                return false;
    return true;
}

bool pool_drain(Job *job, Pool *pool, Potentials *rest) {
    for (size_t i = 0; i < pool->all.count; i++)
        if (!pool->all.items[i]->is_taken && !take(job, pool, pool->all.items[i], rest))
            return false;
    pool->all.count = 0;
    return true;
}

bool plan_least_work(Job *job, Planner *plan, void *context, const Schedule *schedule) {
    double least = INFINITY;
    Heuristic best = CHEAPEST_FIRST;
    for (Heuristic tried = CHEAPEST_FIRST; tried <= OPERANDS_LAST; tried++) {
        double work = plan(job, context, tried) ? schedule->work : INFINITY;
        if (job_failed(job) && !job_recover(job, WALD_TOO_LARGE))
            return false;
        double little = WORTH_REPLANNING + STEPS_A_CONTRACTION * (double)schedule->steps.count;
        if (work < INFINITY && work <= least && (work < little || tried == OPERANDS_LAST))
            return true;
        best = work < least ? tried : best;
        least = fmin(work, least);
    }
    return plan(job, context, best);
}
