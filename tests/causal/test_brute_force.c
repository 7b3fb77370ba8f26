/* d-separation and adjustment sets against their definitions, by listing every path and every set
 * of small random graphs. A set of vertices is a mask, and vertex i is named by the i-th letter. */
#include "base/text.h"
#include "support/check.h"
#include "wald/causal.h"

enum { MOST = 9 };

typedef struct Graph {
    unsigned count;
    bool arc[MOST][MOST];
    unsigned descendants[MOST]; /* With the vertex itself. */
    wald_model *model;
} Graph;

static const char *const NAMES[MOST] = {"a", "b", "c", "d", "e", "f", "g", "h", "i"};

static Graph random_graph(uint64_t *seed) {
    Graph graph = {.count = 3 + (unsigned)test_below(seed, MOST - 2)};
    double density = 0.2 + 0.35 * test_uniform(seed);
    Job *job = test_job();
    Text text = {0};
    for (unsigned child = 0; child < graph.count; child++) {
        text_print(job, &text, "%s ~ normal(1", NAMES[child]);
        for (unsigned parent = 0; parent < child; parent++) {
            graph.arc[parent][child] = test_uniform(seed) < density;
            if (graph.arc[parent][child])
                text_print(job, &text, " + %s", NAMES[parent]);
        }
        text_print(job, &text, ", 1)\n");
    }
    for (unsigned parent = graph.count; parent-- > 0;) {
        graph.descendants[parent] = 1U << parent;
        for (unsigned child = parent + 1; child < graph.count; child++)
            graph.descendants[parent] |= graph.arc[parent][child] ? graph.descendants[child] : 0;
    }
    graph.model = wald_model_parse(text_string(&text), NULL, NULL, job->error);
    assert_succeeds(job, graph.model);
    return graph;
}

static unsigned another_vertex(uint64_t *seed, const Graph *graph, unsigned taken) {
    unsigned vertex = (unsigned)test_below(seed, graph->count - 1);
    return vertex + (vertex >= taken);
}

static bool passes(const Graph *graph, unsigned before, unsigned at, unsigned after,
                   unsigned known) {
    bool is_collider = graph->arc[before][at] && graph->arc[after][at];
    return is_collider ? (graph->descendants[at] & known) != 0 : !(known >> at & 1);
}

typedef struct Walk {
    unsigned to, known;
    bool skips_causal;
} Walk;

static bool has_open_path(const Graph *graph, Walk walk, unsigned before, unsigned at,
                          unsigned visited, bool is_causal) {
    if (at == walk.to)
        return !(walk.skips_causal && is_causal);
    for (unsigned next = 0; next < graph->count; next++)
        if (!(visited >> next & 1) && (graph->arc[at][next] || graph->arc[next][at]) &&
            (before == at || passes(graph, before, at, next, walk.known)) &&
            has_open_path(graph, walk, at, next, visited | 1U << next,
                          is_causal && graph->arc[at][next]))
            return true;
    return false;
}

static wald_strings names_of(unsigned set) {
    const char **names = NEW(test_job(), const char *, MOST);
    size_t count = 0;
    for (unsigned i = 0; i < MOST; i++)
        if (set >> i & 1)
            names[count++] = NAMES[i];
    return (wald_strings){count, names};
}

static unsigned vertex_of(const char *name) {
    return (unsigned)(name[0] - 'a');
}

/* The path is one of the graph's, and is true to what it says of each step. */
static void check_path(const Graph *graph, wald_path path, unsigned x, Walk walk, bool is_open) {
    cr_assert(vertex_of(path.steps[0].name) == x);
    cr_assert(vertex_of(path.steps[path.count - 1].name) == walk.to);
    unsigned visited = 1U << x;
    bool is_blocked = false;
    for (size_t i = 1; i < path.count; i++) {
        unsigned before = vertex_of(path.steps[i - 1].name), at = vertex_of(path.steps[i].name);
        cr_assert(path.steps[i - 1].causes_next ? graph->arc[before][at] : graph->arc[at][before]);
        cr_assert(!(visited >> at & 1));
        visited |= 1U << at;
        if (i + 1 == path.count)
            break;
        unsigned after = vertex_of(path.steps[i + 1].name);
        static const wald_path_role ROLES[] = {WALD_PATH_CONFOUNDER, WALD_PATH_MEDIATOR,
                                               WALD_PATH_COLLIDER};
        cr_assert(path.steps[i].role == ROLES[graph->arc[before][at] + graph->arc[after][at]]);
        cr_assert(path.steps[i].blocks == !passes(graph, before, at, after, walk.known));
        is_blocked |= path.steps[i].blocks;
    }
    cr_assert(is_blocked != is_open);
}

Test(causal, independence_agrees_with_every_path) {
    uint64_t seed = 1;
    size_t independent = 0;
    for (int trial = 0; trial < 1500; trial++) {
        Graph graph = random_graph(&seed);
        unsigned x = (unsigned)test_below(&seed, graph.count);
        unsigned y = another_vertex(&seed, &graph, x);
        Walk walk = {y, (unsigned)test_below(&seed, 1U << graph.count) & ~(1U << x | 1U << y)};
        wald_independence *result = wald_test_independence(
            graph.model, NAMES[x], NAMES[y], names_of(walk.known), NULL, test_job()->error);
        assert_succeeds(test_job(), result);
        cr_assert(result->independent == !has_open_path(&graph, walk, x, x, 1U << x, true));
        if (result->path.count)
            check_path(&graph, result->path, x, walk, !result->independent);
        independent += result->independent;
        wald_free(result);
        wald_free(graph.model);
    }
    cr_assert(independent > 200 && independent < 1300);
}

/* No member descends from a later vertex of a causal path, and every other path is blocked. */
static bool is_valid(const Graph *graph, unsigned x, unsigned y, unsigned set) {
    for (unsigned i = 0; i < graph->count; i++)
        if (i != x && graph->descendants[x] >> i & 1 && graph->descendants[i] >> y & 1 &&
            graph->descendants[i] & set)
            return false;
    return !has_open_path(graph, (Walk){y, set, true}, x, x, 1U << x, true);
}

static size_t find_minimal(const Graph *graph, unsigned x, unsigned y, unsigned hidden,
                           bool *is_minimal) {
    bool holds_valid[1 << MOST] = {0};
    size_t count = 0;
    for (unsigned set = 0; set < 1U << graph->count; set++) {
        for (unsigned i = 0; i < graph->count; i++)
            holds_valid[set] |= holds_valid[set & ~(1U << i)];
        if (!holds_valid[set] && !(set & (hidden | 1U << x | 1U << y)))
            count += holds_valid[set] = is_minimal[set] = is_valid(graph, x, y, set);
    }
    return count;
}

Test(causal, adjustment_sets_agree_with_every_subset) {
    uint64_t seed = 2;
    size_t with_several = 0, with_none = 0;
    for (int trial = 0; trial < 6000; trial++) {
        Graph graph = random_graph(&seed);
        unsigned x = (unsigned)test_below(&seed, graph.count);
        unsigned y = another_vertex(&seed, &graph, x);
        unsigned hidden = trial % 3 ? 0 : (unsigned)test_below(&seed, 1U << graph.count);
        hidden &= ~(1U << x | 1U << y);
        wald_adjustment *result = wald_find_adjustment(graph.model, NAMES[x], NAMES[y],
                                                       names_of(hidden), NULL, test_job()->error);
        assert_succeeds(test_job(), result);
        bool is_minimal[1 << MOST] = {0};
        cr_assert(result->set_count == find_minimal(&graph, x, y, hidden, is_minimal));
        cr_assert((result->biasing_path.count == 0) == is_minimal[0]);
        for (size_t i = 0; i < result->set_count; i++) {
            unsigned set = 0;
            for (size_t k = 0; k < result->sets[i].count; k++)
                set |= 1U << vertex_of(result->sets[i].items[k]);
            cr_assert(is_minimal[set]);
            is_minimal[set] = false;
        }
        with_several += result->set_count > 1;
        with_none += result->set_count == 0;
        wald_free(result);
        wald_free(graph.model);
    }
    cr_assert(with_several > 100 && with_none > 100);
}
