/* A model's graph, and the paths in it. */
#ifndef WALD_CAUSAL_DAG_H
#define WALD_CAUSAL_DAG_H

#include "model/model.h"
#include "wald/causal.h"

typedef struct Vertex {
    const char *name;
    Indices parents, children;
    bool is_latent;   /* It can never be adjusted for. */
    bool is_observed; /* By the model itself. */
} Vertex;

/* The first vertices are the model's quantities. A correlation adds a latent cause of its two, and
 * evidence other than a value adds an observed effect of what it names. */
typedef LIST(Vertex) Dag;

bool dag_of_model(Job *job, const Model *model, Dag *dag);
bool dag_add_arc(Job *job, Dag *dag, size_t from, size_t to);

/* A set of vertices is a flag for each. This one holds the quantities that the names stand for. */
bool *dag_select(Job *job, const Dag *dag, const Model *model, wald_strings names);

/* Refuses a vertex that is in both sets: "'x' cannot be both " and then `roles`. */
bool dag_check_disjoint(Job *job, const Dag *dag, const bool *a, const bool *b, const char *roles);

bool dag_members(Job *job, const Dag *dag, const bool *set, Indices *members);

/* Copies of the vertices' names, sorted. Check job_failed afterwards. */
wald_strings dag_names(Job *job, const Dag *dag, const Indices *vertices);

typedef enum Direction { TO_ANCESTORS, TO_DESCENDANTS } Direction;

/* For each vertex, a nearest member of `from` whose ancestor (or descendant) it is, or NO_INDEX.
 * A member is its own. The search does not enter `avoided`, which may be NULL. */
size_t *dag_reach(Job *job, const Dag *dag, const bool *from, Direction direction,
                  const bool *avoided);

typedef struct PathQuestion {
    const bool *from, *to, *known;
    bool may_be_blocked;
} PathQuestion;

/* A shortest path, by breadth-first search over vertices and the way they are entered (Shachter's
 * Bayes-ball). It takes time in proportion to the arcs. */
bool dag_find_path(Job *job, const Dag *dag, PathQuestion question, wald_path *path);

#endif
