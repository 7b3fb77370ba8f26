/* A network cut down to what a request needs: without barren variables, and without the states
 * that its zeros and its evidence rule out. A variable with one state left links no tables. */
#ifndef WALD_EXACT_JUNCTION_REDUCTION_H
#define WALD_EXACT_JUNCTION_REDUCTION_H

#include "exact/junction/junction.h"

/* The most variables in a table or a message, and the most entries. */
enum { WIDEST_MESSAGE = 31, LARGEST_MESSAGE = INT32_MAX };

typedef struct KeptTable {
    Factor factor;   /* Over all states. Without cells, it is all ones. */
    size_t variable; /* Whose table it is, or NO_INDEX. */
    double nonzero;  /* Its entries over live states that are not 0. */
} KeptTable;

typedef struct Reduction {
    const Network *network;
    size_t *first_slot; /* As in a Junction. */
    bool *is_kept;
    size_t *live_counts; /* Of each variable's states; 1 if it is not kept. */
    uint32_t *live;      /* From a variable's first slot on, the slots of its live states. */
    /* A variable with several live states is in at least two of these. */
    LIST(KeptTable) tables;
    double log_scale; /* The network's, and that of the tables which had one entry left. */
} Reduction;

/* Fails with WALD_IMPOSSIBLE if some variable has no state left. */
bool reduce_network(Job *job, const Network *network, const JunctionRequest *request,
                    Reduction *reduction);

/* The variable's parents and then itself. */
const size_t *family_of(Job *job, const Network *network, size_t variable);

/* Records WALD_TOO_LARGE for a table with this many entries, and is false. */
bool refuse_table_size(Job *job, double entries);

static inline const uint32_t *live_slots(const Reduction *reduction, size_t variable) {
    return reduction->live + reduction->first_slot[variable];
}

static inline size_t live_state(const Reduction *reduction, size_t variable, size_t index) {
    return live_slots(reduction, variable)[index] - reduction->first_slot[variable];
}

#endif
