#include "exact/junction/reduction.h"

#include <math.h>

/* Each is a pass down the network or back up. More would drop few further states. */
enum { PASSES = 4 };

/* Drops each state for which some table is 0 whatever the live states of the others. */
typedef struct Sieve {
    Reduction *reduction;
    bool *is_supported; /* For each slot. All false between tables. */
    size_t *digits;     /* A position among the live states, for each variable of a scope. */
    size_t *changed_at, *sifted_at, clock; /* For each variable; for each table. */
} Sieve;

bool refuse_table_size(Job *job, double entries) {
    return fail(job, WALD_TOO_LARGE, "an exact answer needs a table of %s%.2g entries",
                isinf(entries) ? "over " : "", isinf(entries) ? 1e77 : entries);
}

const size_t *family_of(Job *job, const Network *network, size_t variable) {
    const Variable *child = network_variable(network, variable);
    size_t *family = NEW(job, size_t, child->parent_count + 1);
    for (size_t i = 0; family && i <= child->parent_count; i++)
        family[i] = i < child->parent_count ? child->parents[i] : variable;
    return family;
}

static void mark_kept(const Network *network, const JunctionRequest *request, bool *is_kept) {
    for (size_t i = 0; i < network->likelihoods.count; i++)
        for (size_t j = 0; j < network->likelihoods.items[i].count; j++)
            is_kept[network->likelihoods.items[i].scope[j]] = true;
    for (size_t i = network->variables.count; i-- > 0;) {
        is_kept[i] |= !request->wanted || request->wanted[i];
        is_kept[i] |= !request->observable || request->observable[i];
        const Variable *variable = network_variable(network, i);
        for (size_t j = 0; is_kept[i] && j < variable->parent_count; j++)
            is_kept[variable->parents[j]] = true;
    }
}

static bool number_slots(Job *job, Reduction *reduction) {
    size_t count = reduction->network->variables.count;
    size_t *first_slot = reduction->first_slot;
    for (size_t i = 0; i < count; i++) {
        size_t states = network_variable(reduction->network, i)->count;
        first_slot[i + 1] = first_slot[i] + states;
        reduction->live_counts[i] = reduction->is_kept[i] ? states : 1;
    }
    if (first_slot[count] > LARGEST_MESSAGE)
        return refuse_table_size(job, (double)first_slot[count]);
    reduction->live = NEW(job, uint32_t, first_slot[count]);
    for (uint32_t slot = 0; reduction->live && slot < first_slot[count]; slot++)
        reduction->live[slot] = slot;
    return reduction->live;
}

static const double *cells_of(Job *job, const Variable *variable) {
    if (!variable->function)
        return variable->table;
    double *cells = NEW(job, double, variable->rows * variable->count);
    for (size_t row = 0; cells && row < variable->rows; row++)
        cells[row * variable->count + variable->function[row]] = 1;
    return cells;
}

static bool keep_table(Job *job, Reduction *reduction, Factor factor, size_t variable) {
    if (factor.size > LARGEST_MESSAGE)
        return refuse_table_size(job, (double)factor.size);
    return PUSH(job, &reduction->tables, (KeptTable){factor, variable, (double)factor.size});
}

static bool keep_variable(Job *job, Reduction *reduction, size_t index) {
    const Variable *variable = network_variable(reduction->network, index);
    if (variable->is_decision)
        return fail(job, WALD_UNSUPPORTED, "the decision '%s' is not fixed by --do",
                    variable->name);
    Factor factor = {variable->parent_count + 1, family_of(job, reduction->network, index),
                     variable->rows * variable->count};
    if (!keep_table(job, reduction, factor, index))
        return false;
    reduction->tables.items[reduction->tables.count - 1].factor.cells = cells_of(job, variable);
    return !job_failed(job);
}

static bool keep_tables(Job *job, Reduction *reduction) {
    const Network *network = reduction->network;
    for (size_t i = 0; i < network->likelihoods.count; i++)
        if (!keep_table(job, reduction, network->likelihoods.items[i], NO_INDEX))
            return false;
    for (size_t i = 0; i < network->variables.count; i++)
        if (reduction->is_kept[i] && !keep_variable(job, reduction, i))
            return false;
    return true;
}

/* The cell at these positions among the live states of the first `count` variables. */
static size_t cell_index(const Reduction *reduction, const Factor *factor, const size_t *digits,
                         size_t count) {
    size_t index = 0;
    for (size_t i = 0; i < factor->count; i++) {
        size_t variable = factor->scope[i];
        index *= reduction->first_slot[variable + 1] - reduction->first_slot[variable];
        index += i < count ? live_state(reduction, variable, digits ? digits[i] : 0) : 0;
    }
    return index;
}

static bool next_row(const Sieve *sieve, const Factor *factor) {
    for (size_t i = factor->count - 1; i-- > 0; sieve->digits[i] = 0)
        if (++sieve->digits[i] < sieve->reduction->live_counts[factor->scope[i]])
            return true;
    return false;
}

/* Gives the number of live entries that are not 0. */
static size_t mark_support(const Sieve *sieve, const Factor *factor) {
    const Reduction *reduction = sieve->reduction;
    size_t last = factor->scope[factor->count - 1];
    const uint32_t *slots = live_slots(reduction, last);
    size_t width = reduction->live_counts[last];
    size_t first_slot = reduction->first_slot[last];
    bool *is_supported = sieve->is_supported;
    size_t nonzero = 0;
    do {
        const double *row =
            factor->cells + cell_index(reduction, factor, sieve->digits, factor->count - 1);
        size_t before = nonzero;
        for (size_t i = 0; i < width; i++) {
            bool is_positive = row[slots[i] - first_slot] > 0;
            is_supported[slots[i]] |= is_positive;
            nonzero += is_positive;
        }
        for (size_t i = 0; nonzero > before && i + 1 < factor->count; i++)
            is_supported[live_slots(reduction, factor->scope[i])[sieve->digits[i]]] = true;
    } while (next_row(sieve, factor));
    return nonzero;
}

static void drop_unsupported(Sieve *sieve, size_t variable) {
    Reduction *reduction = sieve->reduction;
    uint32_t *slots = reduction->live + reduction->first_slot[variable];
    size_t kept = 0;
    for (size_t i = 0; i < reduction->live_counts[variable]; i++)
        if (sieve->is_supported[slots[i]]) {
            sieve->is_supported[slots[i]] = false;
            slots[kept++] = slots[i];
        }
    if (kept < reduction->live_counts[variable])
        sieve->changed_at[variable] = sieve->clock;
    reduction->live_counts[variable] = kept;
}

/* False if the table is all zeros. */
static bool sift_table(Sieve *sieve, size_t index) {
    KeptTable *table = &sieve->reduction->tables.items[index];
    bool is_stale = sieve->sifted_at[index] == 0;
    for (size_t i = 0; i < table->factor.count; i++)
        is_stale |= sieve->changed_at[table->factor.scope[i]] > sieve->sifted_at[index];
    if (!is_stale || table->factor.count == 0)
        return true;
    sieve->sifted_at[index] = ++sieve->clock;
    table->nonzero = (double)mark_support(sieve, &table->factor);
    for (size_t i = 0; i < table->factor.count; i++)
        drop_unsupported(sieve, table->factor.scope[i]);
    return table->nonzero > 0;
}

static bool drop_states(Job *job, Reduction *reduction) {
    size_t variables = reduction->network->variables.count;
    size_t tables = reduction->tables.count;
    Sieve sieve = {.reduction = reduction,
                   .is_supported = NEW(job, bool, reduction->first_slot[variables]),
                   .digits = NEW(job, size_t, variables),
                   .changed_at = NEW(job, size_t, variables),
                   .sifted_at = NEW(job, size_t, tables)};
    if (job_failed(job))
        return false;
    for (size_t pass = 0; pass < PASSES; pass++)
        for (size_t i = 0; i < tables; i++)
            if (!sift_table(&sieve, pass % 2 ? tables - 1 - i : i))
                return network_refuse_evidence(job);
    return true;
}

static bool absorb_constants(Job *job, Reduction *reduction) {
    size_t kept = 0;
    for (size_t i = 0; i < reduction->tables.count; i++) {
        const Factor *factor = &reduction->tables.items[i].factor;
        bool varies = false;
        for (size_t j = 0; j < factor->count; j++)
            varies |= reduction->live_counts[factor->scope[j]] > 1;
        if (varies)
            reduction->tables.items[kept++] = reduction->tables.items[i];
        else
            reduction->log_scale +=
                log(factor->cells[cell_index(reduction, factor, NULL, factor->count)]);
    }
    reduction->tables.count = kept;
    return reduction->log_scale > -INFINITY || network_refuse_evidence(job);
}

/* A variable is summed out where two tables meet, so one in a single table gets a table of ones.
 * One more, over no variable, sees to it that there is a tree at all. */
static bool add_unit_tables(Job *job, Reduction *reduction) {
    size_t count = reduction->network->variables.count;
    size_t *holders = NEW(job, size_t, count);
    size_t *scopes = NEW(job, size_t, count);
    if (!holders || !scopes)
        return false;
    for (size_t i = 0; i < reduction->tables.count; i++)
        for (size_t j = 0; j < reduction->tables.items[i].factor.count; j++)
            holders[reduction->tables.items[i].factor.scope[j]]++;
    for (size_t i = 0; i < count; i++) {
        scopes[i] = i;
        Factor ones = {1, &scopes[i], network_variable(reduction->network, i)->count};
        if (holders[i] == 1 && reduction->live_counts[i] > 1 &&
            !keep_table(job, reduction, ones, NO_INDEX))
            return false;
    }
    return reduction->tables.count > 0 || keep_table(job, reduction, (Factor){.size = 1}, NO_INDEX);
}

bool reduce_network(Job *job, const Network *network, const JunctionRequest *request,
                    Reduction *reduction) {
    size_t count = network->variables.count;
    *reduction = (Reduction){.network = network,
                             .first_slot = NEW(job, size_t, count + 1),
                             .is_kept = NEW(job, bool, count),
                             .live_counts = NEW(job, size_t, count),
                             .log_scale = network->log_scale};
    if (job_failed(job))
        return false;
    mark_kept(network, request, reduction->is_kept);
    return number_slots(job, reduction) && keep_tables(job, reduction) &&
           (request->is_learning ||
            (drop_states(job, reduction) && absorb_constants(job, reduction))) &&
           add_unit_tables(job, reduction);
}
