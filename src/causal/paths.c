/* Open paths and d-separation. */
#include "base/text.h"
#include "causal/dag.h"
#include "formats/source.h"

typedef struct Visit {
    size_t vertex;
    bool from_parent;
    size_t previous; /* In the queue, or NO_INDEX at the start. */
} Visit;

typedef struct Search {
    const Dag *dag;
    PathQuestion question;
    const size_t *known_descendant;
    bool (*visited)[2];
    LIST(Visit) queue;
} Search;

static bool blocks(const Search *search, size_t vertex, bool is_collider) {
    return is_collider ? search->known_descendant[vertex] == NO_INDEX
                       : search->question.known[vertex];
}

static bool go_on(Job *job, Search *search, size_t at, bool to_children) {
    Visit visit = search->queue.items[at];
    if (!search->question.may_be_blocked &&
        blocks(search, visit.vertex, visit.from_parent && !to_children))
        return true;
    const Vertex *vertex = &search->dag->items[visit.vertex];
    const Indices *next = to_children ? &vertex->children : &vertex->parents;
    for (size_t i = 0; i < next->count; i++) {
        bool *visited = &search->visited[next->items[i]][to_children];
        if (*visited || search->question.from[next->items[i]])
            continue;
        *visited = true;
        if (!PUSH(job, &search->queue, (Visit){next->items[i], to_children, at}))
            return false;
    }
    return true;
}

/* `next` is NULL at the path's end. */
static wald_path_step describe_step(Job *job, const Search *search, const Visit *visit,
                                    const Visit *next) {
    const Vertex *vertices = search->dag->items;
    wald_path_step step = {text_duplicate(job, vertices[visit->vertex].name),
                           .causes_next = next && next->from_parent};
    if (!next || visit->previous == NO_INDEX)
        return step;
    step.role = visit->from_parent == next->from_parent ? WALD_PATH_MEDIATOR
                : visit->from_parent                    ? WALD_PATH_COLLIDER
                                                        : WALD_PATH_CONFOUNDER;
    step.blocks = blocks(search, visit->vertex, step.role == WALD_PATH_COLLIDER);
    if (step.role == WALD_PATH_COLLIDER && !step.blocks)
        step.opened_by =
            text_duplicate(job, vertices[search->known_descendant[visit->vertex]].name);
    return step;
}

static bool trace_back(Job *job, const Search *search, size_t last, wald_path *path) {
    const Visit *visits = search->queue.items, *next = NULL;
    for (size_t at = last; at != NO_INDEX; at = visits[at].previous)
        path->count++;
    path->steps = NEW(job, wald_path_step, path->count);
    for (size_t i = path->count, at = last; path->steps && i-- > 0; at = next->previous) {
        path->steps[i] = describe_step(job, search, &visits[at], next);
        next = &visits[at];
    }
    return !job_failed(job);
}

bool dag_find_path(Job *job, const Dag *dag, PathQuestion question, wald_path *path) {
    *path = (wald_path){0};
    Search search = {dag, question, dag_reach(job, dag, question.known, TO_ANCESTORS, NULL),
                     job_allocate(job, dag->count, sizeof *search.visited)};
    if (!search.known_descendant || !search.visited)
        return false;
    for (size_t i = 0; i < dag->count; i++)
        if (question.from[i] && !PUSH(job, &search.queue, (Visit){i, false, NO_INDEX}))
            return false;
    for (size_t at = 0; at < search.queue.count; at++) {
        if (question.to[search.queue.items[at].vertex])
            return trace_back(job, &search, at, path);
        if (!go_on(job, &search, at, true) || !go_on(job, &search, at, false))
            return false;
    }
    return true;
}

static bool test_independence(Job *job, const Model *model, const char *x, const char *y,
                              wald_strings conditioning, wald_independence *result) {
    Dag dag;
    if (!dag_of_model(job, model, &dag))
        return false;
    const bool *from = dag_select(job, &dag, model, WALD_STRINGS(x));
    const bool *to = dag_select(job, &dag, model, WALD_STRINGS(y));
    bool *known = dag_select(job, &dag, model, conditioning);
    if (!from || !to || !known)
        return false;
    for (size_t i = 0; i < dag.count; i++)
        known[i] |= dag.items[i].is_observed;
    PathQuestion question = {from, to, known};
    Indices members = {0};
    if (!dag_check_disjoint(job, &dag, from, to, "ends of the question") ||
        !dag_check_disjoint(job, &dag, from, known, "asked about and already known") ||
        !dag_check_disjoint(job, &dag, to, known, "asked about and already known") ||
        !dag_members(job, &dag, known, &members) ||
        !dag_find_path(job, &dag, question, &result->path))
        return false;
    result->known = dag_names(job, &dag, &members);
    result->independent = question.may_be_blocked = !result->path.count;
    return !job_failed(job) &&
           (!result->independent || dag_find_path(job, &dag, question, &result->path));
}

wald_independence *wald_test_independence(const wald_model *model, const char *x, const char *y,
                                          wald_strings conditioning, const wald_settings *settings,
                                          wald_error *error) {
    Job job = job_begin(settings, error);
    wald_independence *result = NEW_RESULT(&job, wald_independence);
    bool done = result && test_independence(&job, source_model(model), x, y, conditioning, result);
    return job_finish(&job, done ? result : NULL);
}
