#include "exact/elimination/walk.h"

Potential *potential_new(Job *job, Potential draft) {
    draft.source = NO_INDEX;
    return COPY(job, Potential, &draft, 1);
}

Potential *potential_of(Job *job, const Network *network, size_t variable) {
    const Variable *child = network_variable(network, variable);
    size_t *scope = NEW(job, size_t, child->parent_count + 1);
    if (!scope)
        return NULL;
    for (size_t i = 0; i < child->parent_count; i++)
        scope[i] = child->parents[i];
    scope[child->parent_count] = variable;
    return potential_new(job, (Potential){child->parent_count + 1, scope,
                                          .weighs = !child->function, .weights = child->table,
                                          .function = child->function, .heads = 1});
}

Potential *potential_of_evidence(Job *job, const Factor *likelihood) {
    return potential_new(job, (Potential){likelihood->count, likelihood->scope, .weighs = true,
                                          .weights = likelihood->cells, .has_evidence = true});
}

Potential *potential_of_utility(Job *job, const Factor *term) {
    return potential_new(
        job, (Potential){term->count, term->scope, .pays = true, .utilities = term->cells});
}

size_t scope_find(const size_t *scope, size_t count, size_t variable) {
    for (size_t i = 0; i < count; i++)
        if (scope[i] == variable)
            return i;
    return NO_INDEX;
}

bool scope_extend(Job *job, Indices *scope, const size_t *variables, size_t count, size_t except) {
    for (size_t i = 0; i < count; i++)
        if (variables[i] != except && !indices_hold(scope, variables[i]) &&
            !PUSH(job, scope, variables[i]))
            return false;
    return true;
}

bool scope_settles(const Indices *scope, const Potential *function) {
    for (size_t i = 0; function && i + 1 < function->count; i++)
        if (!indices_hold(scope, function->scope[i]))
            return false;
    return function;
}

size_t scope_cell(const Network *network, const size_t *scope, size_t count, const size_t *states) {
    size_t cell = 0;
    for (size_t i = 0; i < count; i++)
        cell = cell * network_variable(network, scope[i])->count + states[scope[i]];
    return cell;
}

/* Lists the free variables, then the derived ones in an order in which they can be looked up. */
static bool place_variables(Job *job, Walk *walk, const Indices *all, Indices *placed) {
    size_t count = walk->width - 1;
    for (size_t k = 0; k < all->count; k++) {
        bool is_free = true;
        for (size_t i = 0; i < count; i++)
            is_free &=
                !walk->inputs[i]->function || potential_last(walk->inputs[i]) != all->items[k];
        if (is_free && !PUSH(job, placed, all->items[k]))
            return false;
    }
    walk->free_count = placed->count;
    for (size_t i = 0; placed->count < all->count; i = i + 1 < count ? i + 1 : 0) {
        const Potential *input = walk->inputs[i];
        if (!input->function || !scope_settles(placed, input) ||
            indices_hold(placed, potential_last(input)))
            continue;
        walk->derived[walk->derived_count++] = i;
        if (!PUSH(job, placed, potential_last(input)))
            return false;
    }
    return true;
}

static void set_strides(const Network *network, Walk *walk, const Indices *placed, size_t table,
                        const size_t *scope, size_t count) {
    size_t stride = 1;
    for (size_t i = count; i-- > 0;) {
        size_t position = scope_find(placed->items, placed->count, scope[i]);
        walk->strides[position * walk->width + table] += stride;
        stride *= network_variable(network, scope[i])->count;
    }
}

/* The output's variables run slowest, and those of the largest input fastest, in their own order.
 */
static bool order_variables(Job *job, const Network *network, Potential *const *inputs,
                            size_t count, const Indices *output, Indices *all) {
    Indices largest = {0};
    double most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t varied = inputs[i]->count - (inputs[i]->function != NULL);
        double size = network_size(network, inputs[i]->scope, varied);
        if (size > most)
            largest = (Indices){(size_t *)inputs[i]->scope, varied};
        most = MAX(size, most);
    }
    bool ok = scope_extend(job, all, output->items, output->count, NO_INDEX);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; ok && k < inputs[i]->count; k++)
            ok = indices_hold(&largest, inputs[i]->scope[k]) ||
                 scope_extend(job, all, inputs[i]->scope + k, 1, NO_INDEX);
    return ok && scope_extend(job, all, largest.items, largest.count, NO_INDEX);
}

bool walk_plan(Job *job, const Network *network, Potential *const *inputs, size_t count,
               const Indices *output, Walk *walk) {
    Indices all = {0};
    Indices placed = {0};
    if (!order_variables(job, network, inputs, count, output, &all))
        return false;
    size_t width = count + 1;
    size_t *memory = NEW(job, size_t, all.count * (width + 2) + 3 * width);
    if (!memory)
        return false;
    *walk = (Walk){.width = width, .inputs = inputs, .base = memory, .derived = memory + width};
    walk->extents = memory + 3 * width;
    walk->states = walk->extents + all.count;
    walk->strides = walk->states + all.count;
    if (!place_variables(job, walk, &all, &placed))
        return false;
    walk->at = walk->derived_count ? memory + 2 * width : walk->base;
    walk->is_in_order = true;
    for (size_t k = 0; k < output->count; k++)
        walk->is_in_order &= k < walk->free_count && placed.items[k] == output->items[k];
    walk->steps = network_size(network, placed.items, walk->free_count);
    for (size_t k = 0; k < walk->free_count; k++)
        walk->extents[k] = network_variable(network, placed.items[k])->count;
    for (size_t i = 0; i < count; i++)
        set_strides(network, walk, &placed, i, inputs[i]->scope,
                    inputs[i]->count - (inputs[i]->function != NULL));
    set_strides(network, walk, &placed, count, output->items, output->count);
    return true;
}
