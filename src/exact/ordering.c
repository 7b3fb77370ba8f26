/* Greedy triangulation by least fill-in, weighted fill-in or clique size, restarted with noise.
 * Scores are kept up to date edge by edge, so a variable with thousands of children costs no more
 * than its edges. */
#include "exact/ordering.h"

#include <math.h>
#include <string.h>

#include "exact/heap.h"

#include "base/map.h"

/* One probe of the edge set takes about as long as this many visits to a table's entry. */
#define VISITS_PER_PROBE 16.0
/* The share of the work ahead that may go on the search, and the most probes in all. */
#define SEARCH_SHARE 0.1
#define MOST_PROBES 3e7
/* The search also ends once this many trials in a row have found nothing better. */
enum { PATIENCE = 600 };

typedef enum Rule { LEAST_FILL, LEAST_WEIGHTED_FILL, SMALLEST_CLIQUE, RULE_COUNT } Rule;

typedef struct Vertex {
    LIST(uint32_t) neighbours; /* May still list eliminated ones, until it is eliminated itself. */
    double weight;
    double around; /* The sum of its neighbours' weights. */
    double fill;   /* The sum of weight * weight over pairs of neighbours with no edge. */
    double noise, score;
    size_t position; /* In the order. */
    bool is_eliminated, is_subsumed;
} Vertex;

typedef struct Search {
    Job *job;
    const OrderingProblem *problem;
    Vertex *vertices;
    uint64_t *edges; /* A hash set of edge_key; 0 is an empty slot. */
    size_t edge_count, edge_capacity;
    Heap heap;
    Rule rule;
    double probes;
    Ordering trial;
} Search;

static uint64_t edge_key(uint64_t a, uint64_t b) {
    return a < b ? a << 32 | b : b << 32 | a;
}

static uint64_t *edge_slot(const Search *search, uint64_t key) {
    size_t mask = search->edge_capacity - 1;
    size_t slot = (size_t)(key * 0x9E3779B97F4A7C15U >> 32) & mask;
    while (search->edges[slot] && search->edges[slot] != key)
        slot = (slot + 1) & mask;
    return &search->edges[slot];
}

static bool make_room_for_edge(Search *search) {
    if (4 * search->edge_count < search->edge_capacity)
        return true;
    const uint64_t *old = search->edges;
    size_t old_capacity = search->edge_capacity;
    search->edge_capacity = old_capacity ? 2 * old_capacity : 256;
    search->edges = NEW(search->job, uint64_t, search->edge_capacity);
    for (size_t i = 0; search->edges && i < old_capacity; i++)
        if (old[i])
            *edge_slot(search, old[i]) = old[i];
    return search->edges;
}

static bool goes_before(const void *context, size_t a, size_t b) {
    const Search *search = context;
    const Vertex *first = &search->vertices[a];
    const Vertex *second = &search->vertices[b];
    return first->score != second->score ? first->score < second->score : a < b;
}

/* A variable whose neighbours are all linked already costs nothing, under any rule. */
static void rescore(Search *search, uint32_t variable) {
    Vertex *vertex = &search->vertices[variable];
    if (!search->heap.places[variable])
        return;
    bool by_size = search->rule == SMALLEST_CLIQUE && vertex->fill > 0;
    vertex->score = by_size ? vertex->around + vertex->weight + 32 * (vertex->noise - 1)
                            : vertex->fill * vertex->noise;
    heap_update(&search->heap, variable, goes_before, search);
}

/* Takes the pair off the fill of each common neighbour, and gives the sum of their weights. */
static double close_triangles(Search *search, uint32_t a, uint32_t b) {
    Vertex *vertices = search->vertices;
    bool a_has_fewer = vertices[a].neighbours.count < vertices[b].neighbours.count;
    const Vertex *scanned = &vertices[a_has_fewer ? a : b];
    double common = 0;
    for (size_t i = 0; i < scanned->neighbours.count; i++) {
        uint32_t third = scanned->neighbours.items[i];
        if (vertices[third].is_eliminated ||
            !*edge_slot(search, edge_key(third, a_has_fewer ? b : a)))
            continue;
        common += vertices[third].weight;
        vertices[third].fill -= vertices[a].weight * vertices[b].weight;
        rescore(search, third);
    }
    search->probes += (double)scanned->neighbours.count;
    return common;
}

static bool add_neighbour(Search *search, uint32_t to, uint32_t added, double common) {
    Vertex *vertex = &search->vertices[to];
    vertex->fill += search->vertices[added].weight * (vertex->around - common);
    vertex->around += search->vertices[added].weight;
    return PUSH(search->job, &vertex->neighbours, added);
}

static bool link_pair(Search *search, uint32_t a, uint32_t b) {
    search->probes++;
    if (!make_room_for_edge(search))
        return false;
    uint64_t *slot = edge_slot(search, edge_key(a, b));
    if (a == b || *slot)
        return true;
    double common = close_triangles(search, a, b);
    *slot = edge_key(a, b);
    search->edge_count++;
    return add_neighbour(search, a, b, common) && add_neighbour(search, b, a, common);
}

static bool link_scope(Search *search, Scope scope) {
    const size_t *states = search->problem->state_counts;
    for (size_t i = 1; i < scope.count; i++)
        for (size_t j = 0; j < i && states[scope.variables[i]] > 1; j++)
            if (states[scope.variables[j]] > 1 &&
                !link_pair(search, (uint32_t)scope.variables[i], (uint32_t)scope.variables[j]))
                return false;
    return true;
}

/* Whole numbers, so that a fill that is kept by adding and subtracting comes back to exactly 0. */
static double weight_under(Rule rule, size_t states) {
    return rule == LEAST_FILL            ? 1
           : rule == LEAST_WEIGHTED_FILL ? (double)states
                                         : round(16 * log2((double)states + (states == 0)));
}

/* From 1 to 2 at most. The first trial of each rule has none. */
static double noise_for(uint64_t trial, uint64_t variable) {
    uint64_t key[] = {trial, variable};
    uint64_t round_number = trial / RULE_COUNT;
    double strength = round_number ? (double)(1 + round_number % 4) / 4 : 0;
    return 1 + strength * hash_uniform(key, sizeof key);
}

static bool start_trial(Search *search, size_t trial) {
    const OrderingProblem *problem = search->problem;
    search->rule = (Rule)(trial % RULE_COUNT);
    search->heap.count = search->edge_count = 0;
    if (search->edges)
        memset(search->edges, 0, search->edge_capacity * sizeof *search->edges);
    for (size_t i = 0; i < problem->variable_count; i++) {
        search->heap.places[i] = 0;
        Vertex *vertex = &search->vertices[i];
        *vertex = (Vertex){.neighbours = {vertex->neighbours.items, 0, vertex->neighbours.capacity},
                           .weight = weight_under(search->rule, problem->state_counts[i]),
                           .noise = noise_for(trial, i)};
    }
    for (size_t i = 0; i < problem->scope_count; i++)
        if (!link_scope(search, problem->scopes[i]))
            return false;
    for (uint32_t i = 0; i < problem->variable_count; i++) {
        heap_update(&search->heap, i, goes_before, search);
        rescore(search, i);
    }
    search->probes += 16 * (double)problem->variable_count;
    return true;
}

static Vertex *take_next(Search *search, size_t step) {
    uint32_t variable = (uint32_t)heap_take(&search->heap, goes_before, search);
    search->trial.order[step] = variable;
    Vertex *vertex = &search->vertices[variable];
    size_t kept = 0;
    for (size_t i = 0; i < vertex->neighbours.count; i++)
        if (!search->vertices[vertex->neighbours.items[i]].is_eliminated)
            vertex->neighbours.items[kept++] = vertex->neighbours.items[i];
    vertex->neighbours.count = kept;
    return vertex;
}

static bool eliminate(Search *search, Vertex *vertex) {
    const uint32_t *neighbours = vertex->neighbours.items;
    for (size_t i = 1; i < vertex->neighbours.count && vertex->fill > 0; i++)
        for (size_t j = 0; j < i; j++)
            if (!link_pair(search, neighbours[i], neighbours[j]))
                return false;
    vertex->is_eliminated = true;
    for (size_t i = 0; i < vertex->neighbours.count; i++) {
        Vertex *left = &search->vertices[neighbours[i]];
        left->around -= vertex->weight;
        left->fill -= vertex->weight * (left->around - (vertex->around - left->weight));
        rescore(search, neighbours[i]);
    }
    return true;
}

static double clique_size(const Search *search, const Vertex *vertex) {
    const size_t *states = search->problem->state_counts;
    double size = (double)states[vertex - search->vertices];
    for (size_t i = 0; i < vertex->neighbours.count; i++)
        size *= (double)states[vertex->neighbours.items[i]];
    return vertex->neighbours.count < WIDEST_CLIQUE ? size : INFINITY;
}

/* A clique is not maximal exactly when it is all that is left of an earlier one. */
static double maximal_cliques_size(Search *search) {
    Vertex *vertices = search->vertices;
    size_t count = search->problem->variable_count;
    for (size_t step = 0; step < count; step++)
        vertices[search->trial.order[step]].position = step;
    double total = 0;
    for (size_t step = 0; step < count; step++) {
        const Vertex *vertex = &vertices[search->trial.order[step]];
        Vertex *next = NULL;
        for (size_t i = 0; i < vertex->neighbours.count; i++)
            if (!next || vertices[vertex->neighbours.items[i]].position < next->position)
                next = &vertices[vertex->neighbours.items[i]];
        if (next && next->neighbours.count + 1 == vertex->neighbours.count)
            next->is_subsumed = true;
        total += vertex->is_subsumed ? 0 : clique_size(search, vertex);
    }
    return total;
}

/* Once one clique reaches `bound`, the trial only lists the variables that are left. */
static bool run_trial(Search *search, size_t trial, double bound) {
    if (!start_trial(search, trial))
        return false;
    Ordering *result = &search->trial;
    result->largest_clique = 0;
    for (size_t step = 0; step < search->problem->variable_count; step++) {
        Vertex *vertex = take_next(search, step);
        result->largest_clique = fmax(result->largest_clique, clique_size(search, vertex));
        if (result->largest_clique < bound && !eliminate(search, vertex))
            return false;
    }
    result->table_size = result->largest_clique < bound ? maximal_cliques_size(search) : INFINITY;
    return true;
}

static bool worth_another(const Search *search, size_t idle_trials, double table_size) {
    double visits = table_size * fmax(search->problem->uses, 1);
    return idle_trials < PATIENCE &&
           search->probes < fmin(SEARCH_SHARE * visits / VISITS_PER_PROBE, MOST_PROBES);
}

static bool search_orders(Search *search, Ordering *best) {
    size_t trials = 0;
    size_t last_gain = 0;
    do {
        if (!job_progress(search->job, "ordering the variables", NAN) ||
            !run_trial(search, trials, best->table_size))
            return false;
        if (trials++ == 0 || search->trial.table_size < best->table_size) {
            memcpy(best->order, search->trial.order,
                   search->problem->variable_count * sizeof(size_t));
            last_gain = trials;
            best->table_size = search->trial.table_size;
            best->largest_clique = search->trial.largest_clique;
        }
    } while (worth_another(search, trials - last_gain, best->table_size));
    return true;
}

bool ordering_find(Job *job, const OrderingProblem *problem, Ordering *found) {
    size_t count = problem->variable_count;
    *found = (Ordering){NEW(job, size_t, count), INFINITY, INFINITY};
    Job scratch = job_fork(job);
    Search search = {.job = &scratch,
                     .problem = problem,
                     .vertices = NEW(&scratch, Vertex, count),
                     .heap = heap_new(&scratch, count),
                     .trial.order = NEW(&scratch, size_t, count)};
    return job_end(&scratch, !job_failed(job) && search_orders(&search, found));
}
