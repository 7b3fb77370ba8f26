#include "exact/diagram/strategy.h"

#include <string.h>

size_t first_tying(const double *values, size_t count, double best) {
    double far_below = best - 1e-9 * fabs(best);
    size_t first = 0;
    while (first + 1 < count && (values[first] < far_below || !values_tie(values[first], best, 0)))
        first++;
    return first;
}

size_t first_best(const double *values, size_t count) {
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++)
        best = MAX(values[i], best);
    return first_tying(values, count, best);
}

const double *read_worths(Stretch *stretch) {
    if (stretch_weigh(stretch))
        stretch_pay(stretch, false);
    else
        memset(stretch->weights, 0, stretch->length * sizeof *stretch->weights);
    stretch->kernels->exclude(stretch->weights, stretch->length, stretch->utilities);
    return stretch->utilities;
}

const char *variable_title(const Network *network, size_t index) {
    const Variable *variable = network_variable(network, index);
    size_t revealed = variable->quantity == NO_INDEX
                          ? NO_INDEX
                          : model_quantity(network->model, variable->quantity)->reveals;
    return revealed == NO_INDEX ? variable->name : model_quantity(network->model, revealed)->name;
}

bool is_not_made(const Network *network, size_t index, size_t state) {
    const Variable *variable = network_variable(network, index);
    return variable->is_decision && variable->values[state] == LABEL_NONE &&
           model_quantity(network->model, variable->quantity)->decision.skipped;
}

bool strategy_link(Job *job, Strategy *strategy) {
    strategy->tables = NEW(job, Potential *, strategy->network->variables.count);
    for (size_t k = 0; strategy->tables && k < strategy->count; k++) {
        const Policy *policy = &strategy->policies[k];
        Indices scope = {0};
        if (!scope_extend(job, &scope, policy->scope.items, policy->scope.count, NO_INDEX) ||
            !PUSH(job, &scope, policy->decision))
            return false;
        Potential table = {scope.count, scope.items, .function = policy->choices, .heads = 1};
        if (!(strategy->tables[policy->decision] = potential_new(job, table)))
            return false;
    }
    return strategy->tables;
}

/* Whether each decision's own list holds the one before it and all that that knew. */
static bool forgets_nothing(const Strategy *strategy) {
    for (size_t k = 1; k < strategy->count; k++) {
        size_t previous = strategy->policies[k - 1].decision;
        const Variable *before = network_variable(strategy->network, previous);
        const Variable *now = network_variable(strategy->network, strategy->policies[k].decision);
        for (size_t i = 0; i <= before->known_count; i++)
            if (scope_find(now->known, now->known_count,
                           i < before->known_count ? before->known[i] : previous) == NO_INDEX)
                return false;
    }
    return true;
}

static bool weigh_evidence(Job *job, Strategy *strategy) {
    const Network *network = strategy->network;
    strategy->log_evidence = network->log_scale;
    if (network->likelihoods.count == 0)
        return true;
    Job scratch = job_fork(job);
    Buckets buckets = {network};
    if (!buckets_collect(&scratch, &buckets))
        return job_end(&scratch, false);
    strategy->log_evidence = buckets_log_evidence(&buckets);
    return job_end(&scratch, network_check_floor(job, network, strategy->log_evidence));
}

bool strategy_find(Job *job, const Network *network, Strategy *strategy) {
    LIST(Policy) policies = {0};
    for (size_t i = 0; i < network->variables.count; i++)
        if (network_variable(network, i)->is_decision && !PUSH(job, &policies, (Policy){i}))
            return false;
    *strategy = (Strategy){network, policies.count, policies.items};
    if (!weigh_evidence(job, strategy))
        return false;
    return network->model->limited_memory && !forgets_nothing(strategy)
               ? search_limited_memory(job, strategy)
               : induct_backward(job, strategy);
}

/* Under a strategy, earlier decisions follow from what they saw, so a policy that sees that too
 * need not look at them. Where all the past matters, this leaves about the square root of its rows.
 */
static Potential *follow_policy(Job *job, const Network *network, Potential *const *tables,
                                Policy *policy) {
    const Indices *all = &policy->scope;
    Potentials inputs = {0};
    Indices scope = {0};
    bool ok = PUSH(job, &inputs, potential_new(job, (Potential){all->count, all->items}));
    for (size_t i = 0; ok && i < all->count; i++)
        ok = scope_settles(all, tables[all->items[i]]) ? PUSH(job, &inputs, tables[all->items[i]])
                                                       : PUSH(job, &scope, all->items[i]);
    Walk walk;
    if (job_failed(job) || !walk_plan(job, network, inputs.items, inputs.count, &scope, &walk))
        return NULL;
    uint32_t *choices = NEW(job, uint32_t, (size_t)walk.steps);
    policy->followed_rows = NEW(job, size_t, (size_t)walk.steps);
    if (job_failed(job) || !PUSH(job, &scope, policy->decision))
        return NULL;
    walk_start(&walk);
    do {
        policy->followed_rows[walk.at[inputs.count]] = walk.at[0];
        choices[walk.at[inputs.count]] = policy->choices[walk.at[0]];
    } while (walk_next(&walk));
    return potential_new(job,
                         (Potential){scope.count, scope.items, .function = choices, .heads = 1});
}

/* Periods are best taken in turn, unless policies look at earlier decisions. Left to itself,
 * elimination starts from both ends, and the risk profile then needs a convolution for each way in
 * which the halves can meet. */
bool strategy_follow(Job *job, const Strategy *strategy, Buckets *buckets) {
    const Network *network = strategy->network;
    Potential **tables = NEW(job, Potential *, network->variables.count);
    *buckets = (Buckets){network,
                         tables,
                         &network->utility,
                         .stages = strategy->count > 2 ? strategy->stages : NULL,
                         .most_work = 1.5 * strategy->work,
                         .schedule.fuses = true};
    for (size_t k = 0; tables && k < strategy->count; k++) {
        Policy *policy = &strategy->policies[k];
        Potential *table = tables[policy->decision] = follow_policy(job, network, tables, policy);
        if (!table)
            return false;
        if (table->count <= policy->scope.count)
            buckets->stages = NULL;
    }
    return tables;
}

bool strategy_collect(Job *job, const Strategy *strategy, Buckets *buckets) {
    buckets->risk_tolerance = strategy->network->model->risk_tolerance;
    for (size_t k = 0; k < strategy->count; k++) {
        const Potential *table = buckets->policies[strategy->policies[k].decision];
        if (!buckets_want(job, buckets, table->scope, table->count - 1))
            return false;
    }
    return buckets_collect(job, buckets);
}
