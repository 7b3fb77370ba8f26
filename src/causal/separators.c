/* A minimal separator is fixed by its sources' side, and any other one beyond it takes at least one
 * of its members into that side. Branching on the first member taken, with the earlier ones pinned,
 * meets each separator once and has no dead ends (Takata's method). */
#include "causal/separators.h"

#include <math.h>
#include <string.h>

typedef struct Search {
    const Separation *problem;
    size_t pass;
    size_t *seen_in; /* The last pass that met each vertex. */
    bool *is_wall;
    Indices queue, nearby, boundary; /* Each has room for all the vertices. */
} Search;

static void meet(Search *search, Indices *list, size_t vertex) {
    search->seen_in[vertex] = search->pass;
    list->items[list->count++] = vertex;
}

/* Spreads from the starts, and lists the `stops` that it comes up against. */
static void flood(Search *search, const Indices *starts, const bool *stops, Indices *stopped) {
    search->pass++;
    search->queue.count = stopped->count = 0;
    for (size_t i = 0; i < starts->count; i++)
        meet(search, &search->queue, starts->items[i]);
    for (size_t at = 0; at < search->queue.count; at++) {
        const Indices *next = &search->problem->neighbours[search->queue.items[at]];
        for (size_t i = 0; i < next->count; i++)
            if (search->seen_in[next->items[i]] != search->pass)
                meet(search, stops[next->items[i]] ? stopped : &search->queue, next->items[i]);
    }
}

static size_t count_met(const Search *search, const size_t *vertices, size_t count) {
    size_t met = 0;
    for (size_t i = 0; i < count; i++)
        met += search->seen_in[vertices[i]] == search->pass;
    return met;
}

static void set_walls(Search *search, const Indices *vertices, bool is_wall) {
    for (size_t i = 0; i < vertices->count; i++)
        search->is_wall[vertices->items[i]] = is_wall;
}

/* Sets `boundary` to the nearest separator once `taken` has joined the side that `old` bounds.
 * False if there is none that keeps the pinned members. */
static bool advance(Search *search, Separator old, const Indices *taken) {
    const Separation *problem = search->problem;
    flood(search, taken, problem->removable, &search->nearby);
    if (count_met(search, problem->targets.items, problem->targets.count))
        return false;
    set_walls(search, &old.members, true);
    set_walls(search, &search->nearby, true);
    flood(search, &problem->targets, search->is_wall, &search->boundary);
    set_walls(search, &old.members, false);
    set_walls(search, &search->nearby, false);
    return count_met(search, old.members.items, old.pinned) == old.pinned;
}

static bool record(Job *job, Search *search, Separator old, Separators *found) {
    size_t *members = NEW(job, size_t, search->boundary.count);
    if (!members)
        return false;
    size_t count = 0;
    search->pass++;
    for (; count < old.pinned; count++)
        search->seen_in[members[count] = old.members.items[count]] = search->pass;
    for (size_t i = 0; i < search->boundary.count; i++)
        if (search->seen_in[search->boundary.items[i]] != search->pass)
            members[count++] = search->boundary.items[i];
    return PUSH(job, found, (Separator){{members, count, count}, old.pinned});
}

/* Whether each of these members is still needed once all the others have been taken. */
static bool are_independent(Search *search, const Indices *members, size_t *some, size_t count) {
    for (size_t turn = 0; turn < count; turn++) {
        size_t spared = some[0];
        memmove(some, some + 1, (count - 1) * sizeof *some);
        some[count - 1] = spared;
        if (!advance(search, (Separator){*members}, &(Indices){some, count - 1}) ||
            !count_met(search, &spared, 1))
            return false;
    }
    return true;
}

/* Each subset of some independent members leads to a separator of its own, so a few of them show
 * that there are too many, long before they could be counted. */
static bool leads_past_limit(Search *search, const Indices *members) {
    size_t chosen[64], trial[64], count = 0;
    for (size_t i = 0; i < members->count && search->problem->limit >> count > 0; i++) {
        chosen[count] = members->items[i];
        memcpy(trial, chosen, (count + 1) * sizeof *trial);
        count += advance(search, (Separator){*members}, &(Indices){&chosen[count], 1}) &&
                 are_independent(search, members, trial, count + 1);
    }
    return search->problem->limit >> count == 0;
}

bool find_separators(Job *job, const Separation *problem, Separators *found, bool *is_too_many) {
    size_t count = problem->vertex_count;
    Search search = {problem,
                     .seen_in = NEW(job, size_t, count),
                     .is_wall = NEW(job, bool, count),
                     .queue.items = NEW(job, size_t, count),
                     .nearby.items = NEW(job, size_t, count),
                     .boundary.items = NEW(job, size_t, count)};
    Separator none = {0};
    *is_too_many = false;
    if (job_failed(job) ||
        (advance(&search, none, &problem->sources) && !record(job, &search, none, found)))
        return false;
    for (size_t at = 0; at < found->count && !*is_too_many; at++) {
        if (!job_progress(job, "listing adjustment sets", NAN))
            return false;
        for (Separator old = found->items[at]; old.pinned < old.members.count; old.pinned++)
            if (advance(&search, old, &(Indices){&old.members.items[old.pinned], 1}) &&
                !record(job, &search, old, found))
                return false;
        bool is_due = (at & (at - 1)) == 0; /* At each power of two. */
        *is_too_many =
            found->count > problem->limit ||
            (is_due && leads_past_limit(&search, &found->items[found->count - 1].members));
    }
    return true;
}
