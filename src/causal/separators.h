/* All the minimal sets of vertices that separate two others in an undirected graph. */
#ifndef WALD_CAUSAL_SEPARATORS_H
#define WALD_CAUSAL_SEPARATORS_H

#include "model/model.h"

typedef struct Separation {
    size_t vertex_count;
    const Indices *neighbours;
    const bool *removable; /* What a separator may hold; no source or target is. */
    Indices sources, targets;
    size_t limit;
} Separation;

typedef struct Separator {
    Indices members;
    size_t pinned; /* The first so many members are in every separator found from this one. */
} Separator;

typedef LIST(Separator) Separators;

/* Stops once there are surely more than the limit. The first is the nearest to the sources. Each
 * costs at most one pass over the graph for each of its members. */
bool find_separators(Job *job, const Separation *problem, Separators *found, bool *is_too_many);

#endif
