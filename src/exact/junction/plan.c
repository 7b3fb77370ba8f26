/* Each message is made once and used once, so it is stored in just the order in which it will be
 * read. That order is settled from the root down. */
#include "exact/junction/plan.h"

#include <string.h>

#include "exact/junction/tree.h"

enum {
    /* A message is rescaled once this many tables have gone into it; a large one waits longer. */
    TABLES_PER_RESCALING = 16,
    TABLES_PER_LARGE_RESCALING = 64,
    LARGE_MESSAGE = 1024,
    /* Past this many entries in all, LANES cases at once would take over a gigabyte a thread. */
    MOST_ENTRIES_IN_LANES = 1 << 24,
};

typedef struct Placement {
    size_t node;
    size_t parent; /* Its step. */
    bool is_left;
    size_t stack; /* Of the two that hold the slopes. */
} Placement;

typedef struct Planner {
    Job *job, *scratch;
    const JunctionRequest *request;
    Reduction reduction;
    Tree tree;
    Junction *junction;
    Plan *plan;
    Step *steps;
    Placement *placements;    /* For each step. */
    size_t *strides;          /* For each variable, in the table or message at hand. */
    uint32_t *offsets;        /* Room for the largest table. */
    const size_t *first_cell; /* If learning. */
} Planner;

static bool contains(const VariableSet *set, uint32_t variable) {
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] == variable)
            return true;
    return false;
}

static VariableSet concatenate(const VariableSet *a, const VariableSet *b, const VariableSet *c) {
    VariableSet all = *a;
    for (size_t i = 0; i < b->count + c->count; i++)
        all.items[all.count++] = i < b->count ? b->items[i] : c->items[i - b->count];
    return all;
}

static bool is_table(const Planner *planner, size_t node) {
    return node < planner->tree.table_count;
}

static bool shares_left(const Planner *planner, const TreeNode *node) {
    return planner->tree.nodes[node->children[0]].shared_terms > 0;
}

/* ---- Which steps there are, and how much memory they take ---- */

/* A step's slopes are needed only until its operands have theirs. So operands take theirs from the
 * other of two stacks, and the step's own are then on top of its stack and can be given back. */
static void list_steps(Planner *planner, Placement *pending) {
    const TreeNode *nodes = planner->tree.nodes;
    Plan *plan = planner->plan;
    size_t tops[2] = {1, 0};
    size_t heights[2] = {1, 0};
    pending[0] = (Placement){planner->tree.node_count - 1, NO_INDEX};
    for (size_t waiting = 1; waiting > 0;) {
        Placement placed = planner->placements[plan->step_count] = pending[--waiting];
        const TreeNode *node = &nodes[placed.node];
        Step *step = &planner->steps[plan->step_count];
        step->size = (size_t)node->size;
        step->slopes_at = tops[placed.stack] -= step->size;
        if (placed.parent != NO_INDEX)
            *(placed.is_left ? &planner->steps[placed.parent].left
                             : &planner->steps[placed.parent].right) = step;
        size_t other = !placed.stack;
        for (size_t side = 0; side < 2 && !is_table(planner, placed.node); side++) {
            if (side == 0 && shares_left(planner, node))
                continue;
            pending[waiting++] =
                (Placement){node->children[side], plan->step_count, side == 0, other};
            tops[other] += (size_t)nodes[node->children[side]].size;
            heights[other] = MAX(tops[other], heights[other]);
        }
        plan->step_count++;
    }
    for (size_t i = plan->step_count; i-- > 0;) {
        planner->steps[i].slopes_at += planner->placements[i].stack * heights[0];
        planner->steps[i].message_at = plan->message_entries;
        plan->message_entries += planner->steps[i].size + 1;
    }
    plan->slope_entries = heights[0] + heights[1];
}

static bool choose_lanes(Planner *planner) {
    Junction *junction = planner->junction;
    size_t entries = planner->plan->message_entries + planner->plan->slope_entries;
    size_t slots = planner->reduction.first_slot[junction->variable_count];
    size_t bytes = (entries + 4 * slots) * sizeof(double);
    size_t room = job_memory_left(planner->job);
    bool in_lanes = planner->request->in_lanes && entries <= MOST_ENTRIES_IN_LANES &&
                    bytes * LANES <= planner->job->settings.memory / 2;
    junction->lanes = in_lanes ? LANES : 1;
    junction->propagation_bytes = bytes * junction->lanes;
    return junction->propagation_bytes <= room ||
           fail(planner->job, WALD_TOO_LARGE,
                "an exact answer needs %.3g MB for its tables, and --memory leaves %.3g MB",
                (double)junction->propagation_bytes / 1e6, (double)room / 1e6);
}

/* ---- Where each entry lies ---- */

/* Lists the place of each combination of the variables' live states, the last fastest, from
 * offsets[0] and the strides. A table has room for all states, and a message for live ones. */
static size_t list_offsets(const Planner *planner, const VariableSet *variables, bool in_table,
                           uint32_t *offsets) {
    const Reduction *reduction = &planner->reduction;
    size_t count = 1;
    for (size_t i = variables->count; i-- > 0;) {
        size_t variable = variables->items[i];
        for (size_t state = reduction->live_counts[variable]; state-- > 0;) {
            size_t position = in_table ? live_state(reduction, variable, state) : state;
            uint32_t shift = (uint32_t)(position * planner->strides[variable]);
            for (size_t j = 0; j < count; j++)
                offsets[state * count + j] = offsets[j] + shift;
        }
        count *= reduction->live_counts[variable];
    }
    return count;
}

/* Sets planner->offsets to the cell of each of a table's entries. */
static const KeptTable *locate_cells(Planner *planner, size_t node) {
    const Reduction *reduction = &planner->reduction;
    const KeptTable *table = &reduction->tables.items[node];
    size_t stride = 1;
    size_t first = 0;
    for (size_t i = table->factor.count; i-- > 0;) {
        size_t variable = table->factor.scope[i];
        planner->strides[variable] = stride;
        first +=
            reduction->live_counts[variable] == 1 ? stride * live_state(reduction, variable, 0) : 0;
        stride *= network_variable(reduction->network, variable)->count;
    }
    planner->offsets[0] = (uint32_t)first;
    list_offsets(planner, &planner->tree.nodes[node].scope, true, planner->offsets);
    return table;
}

static bool lay_out_table(Planner *planner, size_t node, Step *step) {
    const KeptTable *table = locate_cells(planner, node);
    if (planner->request->is_learning && table->variable != NO_INDEX) {
        uint32_t *cell_of = COPY(planner->job, uint32_t, planner->offsets, step->size);
        for (size_t i = 0; cell_of && i < step->size; i++)
            cell_of[i] += (uint32_t)planner->first_cell[table->variable];
        step->needs_slopes = true;
        return (step->cell_of = cell_of);
    }
    double *cells = NEW(planner->job, double, step->size);
    for (size_t i = 0; cells && i < step->size; i++)
        cells[i] = table->factor.cells ? table->factor.cells[planner->offsets[i]] : 1;
    return (step->cells = cells);
}

static bool lay_out_shared_table(Planner *planner, size_t node, Contraction *shape) {
    const double *cells = locate_cells(planner, node)->factor.cells;
    size_t rows = shape->batches * shape->rows;
    size_t room = (size_t)planner->tree.nodes[node].shared_terms + 1;
    uint32_t *row_start = NEW(planner->job, uint32_t, rows + 1);
    uint32_t *term_of = NEW(planner->job, uint32_t, room);
    double *weights = NEW(planner->job, double, room);
    if (!row_start || !term_of || !weights)
        return false;
    const uint32_t *offset = planner->offsets;
    uint32_t count = 0;
    for (size_t row = 0; row < rows; row_start[++row] = count)
        for (uint32_t k = 0; k < shape->terms; k++, offset++) {
            double cell = cells ? cells[*offset] : 1;
            term_of[count] = k;
            weights[count] = cell;
            count += cell > 0;
        }
    shape->row_start = row_start;
    shape->term_of = term_of;
    shape->weights = weights;
    return true;
}

static const uint32_t *places_in_product(Planner *planner, const VariableSet *group,
                                         size_t *count) {
    *count = (size_t)variables_size(&planner->tree, group);
    uint32_t *offsets = NEW(planner->job, uint32_t, *count);
    if (offsets)
        list_offsets(planner, group, false, offsets);
    return offsets;
}

/* The node's scope is already in the order of its layout; this puts its children's in theirs. */
static bool lay_out_contraction(Planner *planner, const TreeNode *node, Contraction *shape) {
    VariableSet *left = &planner->tree.nodes[node->children[0]].scope;
    VariableSet *right = &planner->tree.nodes[node->children[1]].scope;
    VariableSet batch = {0};
    VariableSet rows = {0};
    VariableSet terms = {0};
    VariableSet columns = {0};
    size_t stride = (size_t)node->size;
    for (size_t i = 0; i < node->scope.count; i++) {
        uint32_t variable = node->scope.items[i];
        planner->strides[variable] = stride /= planner->tree.live_counts[variable];
        VariableSet *group = !contains(left, variable)   ? &columns
                             : contains(right, variable) ? &batch
                                                         : &rows;
        group->items[group->count++] = variable;
    }
    for (size_t i = 0; i < left->count; i++)
        if (!contains(&node->scope, left->items[i]))
            terms.items[terms.count++] = left->items[i];
    *left = concatenate(&batch, &rows, &terms);
    *right = concatenate(&batch, &terms, &columns);
    shape->batch_at = places_in_product(planner, &batch, &shape->batches);
    shape->row_at = places_in_product(planner, &rows, &shape->rows);
    shape->column_at = places_in_product(planner, &columns, &shape->columns);
    shape->terms = (size_t)variables_size(&planner->tree, &terms);
    if (shape->terms > planner->plan->most_terms)
        planner->plan->most_terms = shape->terms;
    return !job_failed(planner->job) &&
           (!shares_left(planner, node) || lay_out_shared_table(planner, node->children[0], shape));
}

static bool lay_out_steps(Planner *planner) {
    size_t largest = 1;
    for (size_t i = 0; i < planner->tree.table_count; i++)
        if ((size_t)planner->tree.nodes[i].size > largest)
            largest = (size_t)planner->tree.nodes[i].size;
    planner->offsets = NEW(planner->scratch, uint32_t, largest);
    planner->strides = NEW(planner->scratch, size_t, planner->junction->variable_count);
    for (size_t i = 0; i < planner->plan->step_count && !job_failed(planner->job); i++) {
        size_t node = planner->placements[i].node;
        if (is_table(planner, node))
            lay_out_table(planner, node, &planner->steps[i]);
        else
            lay_out_contraction(planner, &planner->tree.nodes[node],
                                &planner->steps[i].contraction);
    }
    return !job_failed(planner->job);
}

/* ---- Findings, posteriors and scale ---- */

static bool add_tap(Planner *planner, size_t variable, size_t index) {
    const Reduction *reduction = &planner->reduction;
    const JunctionRequest *request = planner->request;
    bool is_wanted = !request->wanted || request->wanted[variable];
    if (!is_wanted && request->observable && !request->observable[variable])
        return true;
    Step *step = &planner->steps[index];
    const VariableSet *layout = &planner->tree.nodes[planner->placements[index].node].scope;
    Axis axis = {.before = 1, .states = reduction->live_counts[variable]};
    for (size_t i = 0; i < layout->count && layout->items[i] != variable; i++)
        axis.before *= reduction->live_counts[layout->items[i]];
    axis.after = step->size / axis.before / axis.states;
    axis.slots = COPY(planner->job, uint32_t, live_slots(reduction, variable), axis.states);
    Tap tap = {variable, is_wanted, axis, step->taps};
    step->taps = COPY(planner->job, Tap, &tap, 1);
    step->needs_slopes |= is_wanted;
    return !job_failed(planner->job);
}

/* A variable with one live state is in no message, and is tapped at the root. */
static bool add_taps(Planner *planner) {
    size_t *host = NEW(planner->job, size_t, planner->junction->variable_count);
    if (!host)
        return false;
    planner->plan->host = host;
    for (size_t i = 1; i < planner->plan->step_count; i++) {
        const VariableSet *scope = &planner->tree.nodes[planner->placements[i].node].scope;
        for (size_t j = 0; j < scope->count; j++) {
            size_t *best = &host[scope->items[j]];
            if (*best == 0 || planner->steps[i].size < planner->steps[*best].size)
                *best = i;
        }
    }
    for (size_t i = 0; i < planner->junction->variable_count; i++)
        if (!add_tap(planner, i, host[i]))
            return false;
    return true;
}

static bool mark_steps(Planner *planner) {
    size_t *tables = NEW(planner->scratch, size_t, planner->plan->step_count);
    for (size_t i = planner->plan->step_count; tables && i-- > 1;) {
        Step *step = &planner->steps[i];
        size_t parent = planner->placements[i].parent;
        tables[i] += !step->left;
        step->rescales = tables[i] >= (step->size > LARGE_MESSAGE ? TABLES_PER_LARGE_RESCALING
                                                                  : TABLES_PER_RESCALING);
        tables[parent] += step->rescales ? 0 : tables[i];
        planner->steps[parent].needs_slopes |= step->needs_slopes;
    }
    return tables;
}

const size_t *network_first_cells(Job *job, const Network *network) {
    size_t *first_cell = NEW(job, size_t, network->variables.count + 1);
    if (!first_cell)
        return NULL;
    for (size_t i = 0; i < network->variables.count; i++)
        first_cell[i + 1] = first_cell[i] + network_variable(network, i)->rows *
                                                network_variable(network, i)->count;
    size_t cells = first_cell[network->variables.count];
    return cells <= LARGEST_MESSAGE || refuse_table_size(job, (double)cells) ? first_cell : NULL;
}

static bool make_plan(Planner *planner, const Network *network) {
    Job *job = planner->job;
    if (!reduce_network(planner->scratch, network, planner->request, &planner->reduction) ||
        !tree_build(planner->scratch, &planner->reduction, planner->request, &planner->tree))
        return false;
    size_t nodes = planner->tree.node_count;
    size_t variables = network->variables.count;
    planner->steps = NEW(job, Step, nodes);
    planner->placements = NEW(planner->scratch, Placement, nodes);
    Placement *pending = NEW(planner->scratch, Placement, nodes);
    *planner->plan =
        (Plan){.steps = planner->steps,
               .log_scale = planner->reduction.log_scale,
               .has_evidence = network->likelihoods.count > 0 || network->log_scale != 0};
    *planner->junction =
        (Junction){.variable_count = variables,
                   .first_slot = COPY(job, size_t, planner->reduction.first_slot, variables + 1),
                   .cycles = planner->tree.cost,
                   .plan = planner->plan};
    if (planner->request->is_learning)
        planner->first_cell = network_first_cells(planner->scratch, network);
    if (job_failed(job))
        return false;
    list_steps(planner, pending);
    return choose_lanes(planner) && lay_out_steps(planner) && add_taps(planner) &&
           mark_steps(planner);
}

const Junction *junction_compile(Job *job, const Network *network, const JunctionRequest *request) {
    Job scratch = job_fork(job);
    Planner planner = {.job = job,
                       .scratch = &scratch,
                       .request = request,
                       .junction = NEW(job, Junction, 1),
                       .plan = NEW(job, Plan, 1)};
    bool made = planner.junction && planner.plan && make_plan(&planner, network);
    return job_end(&scratch, made) ? planner.junction : NULL;
}
