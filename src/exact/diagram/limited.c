/* Diagrams with limited memory, in which no decision can be settled before the others.
 *
 * Every combination of the policies is tried, except that of the decision with the most, whose best
 * reply is read off one table. A change of policy reruns only the buckets between it and that
 * table. Where there are too many combinations, one policy is improved at a time (single policy
 * updating), which may stop short of the best. */
#include <stdlib.h>
#include <string.h>

#include "exact/diagram/strategy.h"

/* So many combinations are always tried, and more while the steps stay under MOST_STEPS. */
#define SURE_COMBINATIONS 1e6
#define MOST_STEPS 4e9

/* A bound that needs more memory than this is seldom tight enough to prove anything. */
enum { STARTS = 8, BOUND_BYTES = 100000000 };

typedef struct Search {
    Strategy *strategy;
    size_t first_free; /* 1 while the first decision is held at one option. */
    uint32_t **best;   /* The best choices so far, and their value. */
    double best_value;
} Search;

/* A row of a policy in which there is a choice. */
typedef struct FreeRow {
    uint32_t *choice;
    const double *open;
    size_t states, step; /* The step that takes its policy. */
    double work;         /* Of rerunning from there to the root. */
    size_t rank;
} FreeRow;

typedef LIST(FreeRow) FreeRows;

static size_t states_of(const Search *search, size_t k) {
    return network_variable(search->strategy->network, search->strategy->policies[k].decision)
        ->count;
}

/* `states` if there is none. */
static size_t next_open(const double *open, size_t states, size_t from) {
    while (from < states && open[from] == 0)
        from++;
    return from;
}

static size_t count_open(const double *open, size_t states) {
    size_t count = 0;
    for (size_t state = 0; state < states; state++)
        count += open[state] > 0;
    return count;
}

static double log_policies(const Search *search, size_t k) {
    size_t states = states_of(search, k);
    double sum = 0;
    for (size_t row = 0; row < search->strategy->policies[k].rows; row++)
        sum += log(
            fmax(1, (double)count_open(search->strategy->policies[k].open + row * states, states)));
    return sum;
}

/* Start 0 takes the first option in each row, start 1 the second, and later ones mix them. */
static void reset_policies(Search *search, size_t start) {
    for (size_t k = search->first_free; k < search->strategy->count; k++) {
        Policy *policy = &search->strategy->policies[k];
        size_t states = states_of(search, k);
        for (size_t row = 0; row < policy->rows; row++) {
            const double *open = search->strategy->policies[k].open + row * states;
            size_t key[] = {start, k, row};
            size_t from = (start < 2 ? start : hash_bytes(key, sizeof key) >> 32) % states;
            size_t state = next_open(open, states, from);
            policy->choices[row] =
                (uint32_t)((state < states ? state : next_open(open, states, 0)) % states);
        }
    }
}

/* A policy looks at its own list, and at what its guards name. */
static bool prepare(Job *job, Search *search) {
    Strategy *strategy = search->strategy;
    const Network *network = strategy->network;
    Buckets even = {network};
    search->best = NEW(job, uint32_t *, strategy->count);
    for (size_t k = 0; k < strategy->count; k++) {
        Policy *policy = &strategy->policies[k];
        const Variable *decision = network_variable(network, policy->decision);
        Indices *scope = &policy->scope;
        if (!scope_extend(job, scope, decision->parents, decision->parent_count, NO_INDEX) ||
            !scope_extend(job, scope, decision->known, decision->known_count, NO_INDEX) ||
            !PUSH(job, scope, policy->decision) ||
            !buckets_want(job, &even, scope->items, scope->count--))
            return false;
    }
    if (!search->best || !buckets_collect(job, &even))
        return false;
    for (size_t k = 0; k < strategy->count; k++) {
        Policy *policy = &strategy->policies[k];
        const Contraction *marginal = buckets_marginal(job, &even, k);
        if (!marginal)
            return false;
        policy->open = marginal->weights;
        policy->rows = marginal->size / states_of(search, k);
        policy->choices = NEW(job, uint32_t, policy->rows);
        search->best[k] = NEW(job, uint32_t, policy->rows);
    }
    return !job_failed(job) && strategy_link(job, strategy);
}

/* Plans the table of probabilities and utilities over one policy's rows and states. */
static bool plan_reply(Job *job, const Search *search, size_t k, Buckets *buckets) {
    const Strategy *strategy = search->strategy;
    const Network *network = strategy->network;
    size_t decision = strategy->policies[k].decision;
    const Potential *own = strategy->tables[decision];
    Potential **tables = COPY(job, Potential *, strategy->tables, network->variables.count);
    if (!tables || !(tables[decision] = potential_of(job, network, decision)))
        return false;
    *buckets = (Buckets){network, tables, &network->utility, network->model->risk_tolerance,
                         .kept = {(size_t *)own->scope, own->count}};
    return buckets_plan(job, buckets);
}

/* Makes a policy the best reply to the others, and returns the strategy's value. */
static double reply(const Search *search, size_t k, const Buckets *buckets) {
    Policy *policy = &search->strategy->policies[k];
    const Contraction *table = buckets->root;
    size_t states = states_of(search, k);
    Average value = {0};
    for (size_t row = 0; table->utilities && row < policy->rows; row++) {
        const double *weights = table->weights + row * states;
        double *worths = table->utilities + row * states;
        if (next_open(weights, states, 0) == states)
            continue;
        for (size_t state = 0; state < states; state++)
            worths[state] = weights[state] > 0 ? worths[state] : -INFINITY;
        size_t choice = first_best(worths, states);
        policy->choices[row] = (uint32_t)choice;
        average_add(&value, weights[choice], worths[choice], buckets->risk_tolerance);
    }
    return average_value(&value, buckets->risk_tolerance);
}

static bool improves(double value, double on) {
    return value > on && !values_tie(value, on, 0);
}

/* Keeps the strategy if it is the best so far. `*own` is the best in the present search. */
static void consider(Search *search, double value, double *own) {
    *own = improves(value, *own) ? value : *own;
    if (!improves(value, search->best_value))
        return;
    search->best_value = value;
    for (size_t k = 0; k < search->strategy->count; k++) {
        const Policy *policy = &search->strategy->policies[k];
        memcpy(search->best[k], policy->choices, policy->rows * sizeof *policy->choices);
    }
}

static int by_work(const void *a, const void *b) {
    const FreeRow *first = a;
    const FreeRow *second = b;
    if (first->work != second->work)
        return first->work < second->work ? -1 : 1;
    if (first->step != second->step)
        return first->step > second->step ? -1 : 1;
    return first->rank > second->rank ? -1 : 1;
}

/* The step that takes a policy, or NO_INDEX if nothing depends on it. */
static size_t taker_of(const Buckets *buckets, const Policy *policy) {
    for (size_t at = 0; at < buckets->schedule.steps.count; at++)
        for (size_t i = 0; i < buckets->schedule.steps.items[at]->count; i++)
            if (buckets->schedule.steps.items[at]->inputs[i]->function == policy->choices)
                return at;
    return NO_INDEX;
}

/* The cheapest to turn come first. */
static bool find_free_rows(Job *job, const Search *search, const Buckets *buckets,
                           FreeRows *free_rows) {
    Contraction *const *steps = buckets->schedule.steps.items;
    for (size_t k = search->first_free; k < search->strategy->count; k++) {
        Policy *policy = &search->strategy->policies[k];
        FreeRow free_row = {.states = states_of(search, k), .step = taker_of(buckets, policy)};
        if (free_row.step == NO_INDEX)
            continue;
        free_row.work = buckets->root->walk.steps;
        for (size_t at = free_row.step; steps[at] != buckets->root; at = steps[at]->result.taker)
            free_row.work += steps[at]->walk.steps;
        for (size_t row = 0; row < policy->rows; row++) {
            free_row.choice = &policy->choices[row];
            free_row.open = search->strategy->policies[k].open + row * free_row.states;
            free_row.rank = free_rows->count;
            if (count_open(free_row.open, free_row.states) > 1 && !PUSH(job, free_rows, free_row))
                return false;
        }
    }
    if (free_rows->count > 1)
        qsort(free_rows->items, free_rows->count, sizeof *free_rows->items, by_work);
    return true;
}

/* Moves to the next combination, marking the steps that it changes. False after the last. */
static bool turn(const FreeRows *free_rows, bool *is_stale) {
    for (size_t i = 0; i < free_rows->count; i++) {
        const FreeRow *free_row = &free_rows->items[i];
        size_t state = next_open(free_row->open, free_row->states, *free_row->choice + 1);
        bool wraps = state == free_row->states;
        *free_row->choice =
            (uint32_t)(wraps ? next_open(free_row->open, free_row->states, 0) : state);
        is_stale[free_row->step] = true;
        if (!wraps)
            return true;
    }
    return false;
}

static void refresh(Job *job, const Buckets *buckets, Stretch *const *stretches, bool *is_stale) {
    for (size_t at = 0; at < buckets->schedule.steps.count; at++) {
        if (!is_stale[at])
            continue;
        Contraction *step = buckets->schedule.steps.items[at];
        contraction_run(job, step, stretches[at], buckets->risk_tolerance);
        is_stale[at] = false;
        if (step != buckets->root)
            is_stale[step->result.taker] = true;
    }
}

/* Leaves `value` as it is if there are too many combinations. */
static bool try_all(Job *job, Search *search, double *value) {
    size_t replier = search->strategy->count - 1;
    for (size_t k = replier; k-- > search->first_free;)
        replier = log_policies(search, k) > log_policies(search, replier) ? k : replier;
    Buckets buckets;
    FreeRows free_rows = {0};
    if (!plan_reply(job, search, replier, &buckets) ||
        !find_free_rows(job, search, &buckets, &free_rows))
        return false;
    double combinations = 1;
    for (size_t i = 0; i < free_rows.count; i++)
        combinations *= (double)count_open(free_rows.items[i].open, free_rows.items[i].states);
    if (combinations > SURE_COMBINATIONS && combinations * buckets.schedule.work > MOST_STEPS)
        return true;
    reset_policies(search, 0);
    bool *is_stale = NEW(job, bool, buckets.schedule.steps.count);
    Stretch **stretches = NEW(job, Stretch *, buckets.schedule.steps.count);
    for (size_t at = 0; stretches && at < buckets.schedule.steps.count; at++)
        stretches[at] = contraction_stretch(job, buckets.schedule.steps.items[at]);
    if (job_failed(job) || !schedule_run(job, &buckets.schedule, buckets.schedule.steps.count))
        return false;
    uint64_t tried = 0;
    do {
        refresh(job, &buckets, stretches, is_stale);
        consider(search, reply(search, replier, &buckets), value);
        if (++tried % 1024 == 0 &&
            !job_progress(job, "trying strategies", (double)tried / combinations))
            return false;
    } while (turn(&free_rows, is_stale));
    return true;
}

/* One round of best replies, from the last decision back. */
static bool update_each(Job *job, const Search *search, double *value) {
    for (size_t k = search->strategy->count; k-- > search->first_free;) {
        Job scratch = job_fork(job);
        Buckets buckets;
        bool ok = plan_reply(&scratch, search, k, &buckets) &&
                  schedule_run(&scratch, &buckets.schedule, buckets.schedule.steps.count);
        if (ok)
            *value = reply(search, k, &buckets);
        if (!job_end(&scratch, ok) || !job_progress(job, "improving policies", NAN))
            return false;
    }
    return true;
}

static bool update_singly(Job *job, Search *search, double *value) {
    for (size_t start = 0; start < STARTS; start++) {
        reset_policies(search, start);
        double before;
        double after = -INFINITY;
        do {
            before = after;
            if (!update_each(job, search, &after))
                return false;
        } while (improves(after, before));
        consider(search, after, value);
    }
    return true;
}

static bool search_free_policies(Job *job, Search *search, double *value) {
    Job scratch = job_fork(job);
    *value = -INFINITY;
    if (!job_end(&scratch, try_all(&scratch, search, value)))
        return false;
    if (*value > -INFINITY)
        return true;
    search->strategy->is_proven = false;
    return update_singly(job, search, value);
}

static bool search_each_option(Job *job, Search *search) {
    Strategy *strategy = search->strategy;
    size_t states = states_of(search, 0);
    search->first_free = 1;
    strategy->options = NEW(job, double, states);
    for (size_t state = 0; strategy->options && state < states; state++) {
        strategy->policies[0].choices[0] = (uint32_t)state;
        strategy->options[state] = -INFINITY;
        if (search->strategy->policies[0].open[state] > 0 &&
            !search_free_policies(job, search, &strategy->options[state]))
            return false;
    }
    return strategy->options;
}

/* No strategy does better than the best one that forgets nothing. */
static bool prove_by_bound(Job *job, Strategy *strategy) {
    Job scratch = job_fork(job);
    size_t left = job_memory_left(job);
    scratch.settings.memory -= left > BOUND_BYTES ? left - BOUND_BYTES : 0;
    Strategy bound = {strategy->network, strategy->count,
                      COPY(&scratch, Policy, strategy->policies, strategy->count)};
    bool ok = bound.policies && induct_backward(&scratch, &bound);
    strategy->is_proven = ok && values_tie(bound.value, strategy->value, 0);
    return job_end(&scratch, ok || job_recover(job, WALD_TOO_LARGE));
}

bool search_limited_memory(Job *job, Strategy *strategy) {
    Search search = {strategy, .best_value = -INFINITY};
    if (!prepare(job, &search))
        return false;
    strategy->is_proven = true;
    const Variable *first = network_variable(strategy->network, strategy->policies[0].decision);
    double value;
    if (!(first->known_count == 0 ? search_each_option(job, &search)
                                  : search_free_policies(job, &search, &value)))
        return false;
    for (size_t k = 0; k < strategy->count; k++) {
        Policy *policy = &strategy->policies[k];
        memcpy(policy->choices, search.best[k], policy->rows * sizeof *policy->choices);
    }
    strategy->value = search.best_value;
    return strategy->is_proven || prove_by_bound(job, strategy);
}
