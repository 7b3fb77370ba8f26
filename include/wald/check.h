/* What a model holds, and how much work it would be. */
#ifndef WALD_CHECK_H
#define WALD_CHECK_H

#include "wald/model.h"

typedef enum wald_role { WALD_CHANCE, WALD_DECISION, WALD_UTILITY, WALD_FORMULA } wald_role;

/* A node of the influence diagram. Constants are left out. */
typedef struct wald_diagram_node {
    const char *name;
    wald_role role;
    size_t parent_count;
    const size_t *parents; /* Positions among the nodes. A decision's are what it knows. */
} wald_diagram_node;

typedef struct wald_diagram {
    size_t count;
    wald_diagram_node *nodes; /* Each after its parents. */
} wald_diagram;

typedef struct wald_inventory {
    size_t chance; /* Quantities written with `~`. */
    size_t decisions, formulas, constants;
    size_t observations; /* Each row of data is one. */
    bool has_objective, minimizing;
    bool is_discrete;
    /* Of a discrete model: the entries of all maximal cliques, zeros included. It is infinite if
     * the tables are too large even to count. */
    double table_size;
    wald_diagram diagram;
    wald_strings notes;
} wald_inventory;

/* Refuses data that cannot happen and, in a discrete model, any outcome that is not a number and
 * (if it has no decisions) impossible evidence.
 * `settings` may be NULL. Free the result with wald_free. */
WALD_API wald_inventory *wald_check(const wald_model *model, const wald_settings *settings,
                                    wald_error *error);

#endif
