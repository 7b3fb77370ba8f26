#include "exact/elimination/pool.h"

/* A variable in more potentials than this waits for the others without being costed. */
enum { MOST_COSTED = 64 };

/* The steps that take about as long as planning again. */
#define WORTH_REPLANNING 1e5

typedef struct Candidate {
    size_t variable, stage, version;
    double cost;
} Candidate;

typedef struct Entry {
    Potentials holders;   /* Some may have been taken. */
    size_t held;          /* How many have not. */
    size_t version;       /* Of its latest candidate. */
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
    LIST(Candidate) heap;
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
    Pool draft = {network, stages, NEW(job, Entry, network->variables.count), heuristic};
    return draft.entries ? COPY(job, Pool, &draft, 1) : NULL;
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

static bool precedes(const Candidate *a, const Candidate *b) {
    if (a->stage != b->stage)
        return a->stage > b->stage;
    return a->cost != b->cost ? a->cost < b->cost : a->variable > b->variable;
}

static bool heap_push(Job *job, Pool *pool, Candidate candidate) {
    if (!PUSH(job, &pool->heap, candidate))
        return false;
    Candidate *heap = pool->heap.items;
    size_t at = pool->heap.count - 1;
    for (; at > 0 && precedes(&candidate, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = candidate;
    return true;
}

static Candidate heap_pop(Pool *pool) {
    Candidate *heap = pool->heap.items;
    Candidate first = heap[0];
    size_t count = --pool->heap.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

static bool choose(Job *job, Pool *pool, size_t *variable) {
    for (; pool->stale.count > 0; pool->stale.count--) {
        size_t changed = pool->stale.items[pool->stale.count - 1];
        Entry *entry = &pool->entries[changed];
        entry->is_stale = false;
        Candidate now = {changed, pool->stages[changed], ++entry->version, cost_of(pool, changed)};
        if (!heap_push(job, pool, now))
            return false;
    }
    *variable = NO_INDEX;
    while (*variable == NO_INDEX && pool->heap.count > 0) {
        Candidate first = heap_pop(pool);
        if (first.version == pool->entries[first.variable].version)
            *variable = first.variable;
    }
    return true;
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
    if (!choose(job, pool, variable))
        return false;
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
        if (work < INFINITY && work <= least && (work < WORTH_REPLANNING || tried == OPERANDS_LAST))
            return true;
        best = work < least ? tried : best;
        least = fmin(work, least);
    }
    return plan(job, context, best);
}
