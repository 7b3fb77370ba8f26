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
