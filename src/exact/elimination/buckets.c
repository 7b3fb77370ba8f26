#include "exact/elimination/buckets.h"

#include "exact/elimination/pool.h"

bool buckets_want(Job *job, Buckets *buckets, const size_t *scope, size_t count) {
    Potential *blank = potential_new(job, (Potential){count, scope});
    return blank && PUSH(job, &buckets->wanted, blank);
}

/* A row in which nothing is allowed is a fault, which is looked for under this very policy. */
static Potential *even_policy(Job *job, const Network *network, size_t decision) {
    const Variable *variable = network_variable(network, decision);
    Potential *policy = potential_of(job, network, decision);
    double *chances = COPY(job, double, variable->table, variable->rows * variable->count);
    if (!policy || !chances)
        return NULL;
    policy->weights = chances;
    for (size_t row = 0; row < variable->rows; row++, chances += variable->count) {
        double allowed = 0;
        for (size_t state = 0; state < variable->count; state++)
            allowed += chances[state];
        for (size_t state = 0; state < variable->count; state++)
            chances[state] = allowed > 0 ? chances[state] / allowed : state == 0;
    }
    return policy;
}

static Potential *table_of(Job *job, const Buckets *buckets, size_t variable) {
    if (buckets->policies && buckets->policies[variable])
        return COPY(job, Potential, buckets->policies[variable], 1);
    return network_variable(buckets->network, variable)->is_decision
               ? even_policy(job, buckets->network, variable)
               : potential_of(job, buckets->network, variable);
}

typedef struct Loading {
    Pool *pool;
    size_t *stages;
    bool *is_needed;
    Indices waiting; /* Needed, and their tables not yet in the pool. */
} Loading;

static bool need(Job *job, Loading *loading, const size_t *variables, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!loading->is_needed[variables[i]] && !PUSH(job, &loading->waiting, variables[i]))
            return false;
        loading->is_needed[variables[i]] = true;
    }
    return true;
}

static bool load(Job *job, Loading *loading, Potential *potential) {
    return pool_add(job, loading->pool, potential) &&
           need(job, loading, potential->scope, potential->count);
}

static Pool *fill_pool(Job *job, const Buckets *buckets, Heuristic heuristic) {
    const Network *network = buckets->network;
    Loading loading = {.stages = NEW(job, size_t, network->variables.count),
                       .is_needed = NEW(job, bool, network->variables.count)};
    if (!loading.stages || !loading.is_needed ||
        !(loading.pool = pool_new(job, network, loading.stages, heuristic)))
        return NULL;
    for (size_t i = 0; i < network->variables.count; i++)
        loading.stages[i] = indices_hold(&buckets->kept, i) ? KEPT_STAGE
                            : buckets->stages               ? buckets->stages[i]
                                                            : KEPT_STAGE + 1;
    bool ok = need(job, &loading, buckets->kept.items, buckets->kept.count);
    for (size_t i = 0; ok && i < buckets->wanted.count; i++)
        ok = load(job, &loading, buckets->wanted.items[i]);
    for (size_t i = 0; ok && i < network->likelihoods.count; i++)
        ok = load(job, &loading, potential_of_evidence(job, &network->likelihoods.items[i]));
    for (size_t i = 0; ok && buckets->terms && i < buckets->terms->count; i++)
        ok = load(job, &loading, potential_of_utility(job, &buckets->terms->items[i]));
    while (ok && loading.waiting.count > 0) {
        size_t variable = loading.waiting.items[--loading.waiting.count];
        Potential *table = table_of(job, buckets, variable);
        ok = load(job, &loading, table);
        if (network_variable(network, variable)->function)
            buckets->schedule.functions[variable] = table;
        else if (ok && table->function && buckets->schedule.policies)
            buckets->schedule.policies[variable] = table;
    }
    return ok ? loading.pool : NULL;
}

static bool link_steps(Job *job, Buckets *buckets) {
    for (size_t at = 0; at < buckets->schedule.steps.count; at++) {
        const Contraction *step = buckets->schedule.steps.items[at];
        for (size_t i = 0; i < step->count; i++)
            step->inputs[i]->taker = at;
    }
    buckets->rest = NEW(job, Potential *, buckets->schedule.steps.count);
    return buckets->rest;
}

static bool plan(Job *job, void *context, Heuristic heuristic) {
    Buckets *buckets = context;
    Schedule *schedule = &buckets->schedule;
    size_t count = buckets->network->variables.count;
    *schedule = (Schedule){buckets->network, buckets->risk_tolerance,
                           .functions = NEW(job, Potential *, count),
                           .policies = schedule->fuses ? NEW(job, Potential *, count) : NULL,
                           .fuses = schedule->fuses};
    Pool *pool = job_failed(job) ? NULL : fill_pool(job, buckets, heuristic);
    Potentials bucket = {0};
    size_t variable = NO_INDEX;
    while (pool && pool_take(job, pool, &variable, &bucket) && variable != NO_INDEX) {
        if (!schedule_gather(job, schedule, &bucket))
            return false;
        Contraction *step = schedule_sum_out(job, schedule, bucket.items, bucket.count, variable);
        if (!step || !pool_add(job, pool, &step->result))
            return false;
    }
    if (job_failed(job) || !pool_drain(job, pool, &bucket) ||
        !schedule_gather(job, schedule, &bucket))
        return false;
    buckets->root = schedule_add(job, schedule, bucket.items, bucket.count, &buckets->kept);
    return buckets->root;
}

bool buckets_plan(Job *job, Buckets *buckets) {
    if (buckets->stages && plan(job, buckets, OPERANDS_LAST) &&
        buckets->schedule.work <= buckets->most_work)
        return link_steps(job, buckets);
    buckets->stages = NULL;
    return (!job_failed(job) || job_recover(job, WALD_TOO_LARGE)) &&
           plan_least_work(job, plan, buckets, &buckets->schedule) && link_steps(job, buckets);
}

bool buckets_collect(Job *job, Buckets *buckets) {
    if (!buckets_plan(job, buckets) ||
        !schedule_run(job, &buckets->schedule, buckets->schedule.steps.count))
        return false;
    for (size_t cell = 0; cell < buckets->root->size; cell++)
        if (buckets->root->weights[cell] > 0)
            return true;
    return network_refuse_evidence(job);
}

double buckets_log_evidence(const Buckets *buckets) {
    double sum = buckets->network->log_scale + log(buckets->root->weights[0]);
    for (size_t i = 0; i <= buckets->root->result.source; i++)
        sum += buckets->schedule.steps.items[i]->log_scale;
    return sum;
}

/* Plans all that a step takes and all that lies outside its subtree, but for `onto` itself, summed
 * onto the scope of `onto`. */
static Contraction *plan_around(Job *job, Buckets *buckets, const Potential *onto) {
    const Contraction *step = buckets->schedule.steps.items[onto->taker];
    Potentials others = {0};
    Indices scope = {0};
    for (size_t i = 0; i < step->count; i++)
        if (step->inputs[i] != onto && !PUSH(job, &others, step->inputs[i]))
            return NULL;
    if ((buckets->rest[onto->taker] && !PUSH(job, &others, buckets->rest[onto->taker])) ||
        !scope_extend(job, &scope, onto->scope, onto->count, NO_INDEX))
        return NULL;
    return schedule_add(job, &buckets->schedule, others.items, others.count, &scope);
}

static bool plan_path_down_to(Job *job, Buckets *buckets, size_t home) {
    Contraction *const *steps = buckets->schedule.steps.items;
    Potentials path = {0};
    for (size_t at = home; steps[at] != buckets->root && !buckets->rest[at];
         at = steps[at]->result.taker)
        if (!PUSH(job, &path, &steps[at]->result))
            return false;
    for (size_t i = path.count; i-- > 0;) {
        Contraction *message = plan_around(job, buckets, path.items[i]);
        if (!message)
            return false;
        buckets->rest[path.items[i]->source] = &message->result;
    }
    return true;
}

const Contraction *buckets_marginal(Job *job, Buckets *buckets, size_t wanted) {
    const Potential *scope = buckets->wanted.items[wanted];
    Contraction *marginal =
        plan_path_down_to(job, buckets, scope->taker) ? plan_around(job, buckets, scope) : NULL;
    if (!marginal || !schedule_run(job, &buckets->schedule, buckets->schedule.steps.count))
        return NULL;
    double total = 0;
    for (size_t cell = 0; cell < marginal->size; cell++)
        total += marginal->weights[cell];
    for (size_t cell = 0; cell < marginal->size; cell++)
        marginal->weights[cell] /= total;
    return marginal;
}

/* A step's total utility in an outcome, or minus infinity if that cannot happen. */
static double utility_in(const Network *network, const Contraction *step, const size_t *states) {
    double utility = 0;
    for (size_t i = 0; i < step->count; i++) {
        const Potential *input = step->inputs[i];
        size_t cell =
            scope_cell(network, input->scope, input->count - (input->function != NULL), states);
        if ((input->function && input->function[cell] != states[potential_last(input)]) ||
            (input->weighs && input->weights[cell] == 0))
            return -INFINITY;
        utility += input->pays ? input->utilities[cell] : 0;
    }
    return utility;
}

static void choose_state(const Network *network, const Contraction *step, size_t *states) {
    size_t chosen = 0;
    double best = -INFINITY;
    for (size_t state = 0; state < network_variable(network, step->variable)->count; state++) {
        states[step->variable] = state;
        double utility = utility_in(network, step, states);
        if (utility > best) {
            best = utility;
            chosen = state;
        }
    }
    states[step->variable] = chosen;
}

size_t *buckets_witness(Job *job, const Buckets *buckets) {
    const Network *network = buckets->network;
    size_t *states = NEW(job, size_t, network->variables.count);
    for (size_t at = buckets->root->result.source; states && at-- > 0;)
        if (buckets->schedule.steps.items[at]->variable != NO_INDEX)
            choose_state(network, buckets->schedule.steps.items[at], states);
    return states;
}
