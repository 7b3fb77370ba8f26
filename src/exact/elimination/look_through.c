#include "exact/elimination/look_through.h"

enum { MOST_OPENED = 64 };

static void sort_scope(Indices *scope) {
    for (size_t i = 1; i < scope->count; i++)
        for (size_t k = i; k > 0 && scope->items[k - 1] > scope->items[k]; k--) {
            size_t later = scope->items[k - 1];
            scope->items[k - 1] = scope->items[k];
            scope->items[k] = later;
        }
}

static bool can_open(const Potential *function) {
    return function && !function->is_taken;
}

/* Replaces the latest formula in a sorted scope by its parents. Gives its function, or NULL. */
static const Potential *open_latest(Job *job, Potential *const *functions, Indices *scope) {
    size_t position = scope->count;
    while (position > 0 && !can_open(functions[scope->items[position - 1]]))
        position--;
    if (position == 0)
        return NULL;
    const Potential *function = functions[scope->items[position - 1]];
    scope->items[position - 1] = scope->items[--scope->count];
    if (!scope_extend(job, scope, function->scope, function->count - 1, NO_INDEX))
        return NULL;
    sort_scope(scope);
    return function;
}

/* No further opening can bring the size below this. */
static double closed_size(const Network *network, Potential *const *functions,
                          const Indices *scope) {
    double size = 1;
    for (size_t i = 0; i < scope->count; i++)
        size *=
            can_open(functions[scope->items[i]]) ? 1 : network_size(network, scope->items + i, 1);
    return size;
}

static bool look_up(Job *job, const Potential *function, Potentials *inputs) {
    Potential copy = {function->count, function->scope, .function = function->function};
    return PUSH(job, inputs, potential_new(job, copy)) && !job_failed(job);
}

bool look_through(Job *job, const Network *network, Potential *const *functions, Indices *scope,
                  Potentials *inputs) {
    sort_scope(scope);
    double best = network_size(network, scope->items, scope->count);
    if (best <= SMALL_TABLE || 2 * closed_size(network, functions, scope) > best)
        return true;
    Indices trial = {0};
    const Potential *opened[MOST_OPENED];
    bool ok = scope_extend(job, &trial, scope->items, scope->count, NO_INDEX);
    for (size_t count = 0, used = 0; ok && count < MOST_OPENED; count++) {
        if (2 * closed_size(network, functions, &trial) > best ||
            !(opened[count] = open_latest(job, functions, &trial)))
            break;
        double size = network_size(network, trial.items, trial.count);
        if (2 * size > best)
            continue;
        best = size;
        scope->count = 0;
        ok = scope_extend(job, scope, trial.items, trial.count, NO_INDEX);
        for (; ok && used <= count; used++)
            ok = look_up(job, opened[used], inputs);
    }
    return !job_failed(job);
}

bool look_up_choices(Job *job, Potential *const *policies, Indices *scope, Potentials *inputs) {
    for (size_t i = scope->count; i-- > 0;) {
        const Potential *policy = policies[scope->items[i]];
        if (!can_open(policy) || !scope_settles(scope, policy))
            continue;
        if (!look_up(job, policy, inputs))
            return false;
        scope->items[i] = scope->items[--scope->count];
    }
    sort_scope(scope);
    return true;
}
