/* Backward induction by variable elimination: what is never known is summed out first, then the
 * last decision is maximized, then what it alone knew is summed out, and so on back.
 *
 * Probabilities and the terms of the utility are kept apart for as long as they can be (lazy
 * evaluation), and a table that sums to 1 is dropped. So a policy looks only at the past that is
 * requisite, and a chain of decisions takes linear time. */
#include <string.h>

#include "exact/diagram/reveals.h"
#include "exact/diagram/stages.h"
#include "exact/elimination/pool.h"

/* A maximization, to be done once the schedule has run up to its table. */
typedef struct Choice {
    Contraction *worths;
    Potential *best;
} Choice;

typedef struct Induction {
    Job *job;
    Strategy *strategy;
    const size_t *stages;
    Choice *choices; /* For each decision. */
    Pool *pool;
    Schedule schedule;
    const Contraction *total;
    size_t undecided;
    Potentials weights, terms; /* The current bucket, sorted out. */
} Induction;

static bool load_table(Induction *in, size_t index) {
    const Network *network = in->strategy->network;
    Potentials parts = {0};
    if (!split_reveal(in->job, network, in->stages, index, &parts))
        return false;
    if (parts.count)
        return pool_add(in->job, in->pool, parts.items[0]) &&
               pool_add(in->job, in->pool, parts.items[1]);
    Potential *table = potential_of(in->job, network, index);
    if (!pool_add(in->job, in->pool, table))
        return false;
    table->is_guard = network_variable(network, index)->is_decision;
    in->schedule.functions[index] = table->function ? table : NULL;
    return true;
}

/* What neither the utility, the evidence nor a decision depends on sums to 1. */
static bool load_tables(Induction *in, bool *is_needed) {
    const Network *network = in->strategy->network;
    for (size_t i = network->variables.count; i-- > 0;) {
        const Variable *variable = network_variable(network, i);
        if (!is_needed[i] && !variable->is_decision)
            continue;
        for (size_t k = 0; k < variable->parent_count; k++)
            is_needed[variable->parents[k]] = true;
        for (size_t k = 0; k < variable->known_count; k++)
            is_needed[variable->known[k]] = true;
        if (!load_table(in, i))
            return false;
    }
    /* A decision may know a formula without knowing what it was computed from. */
    for (size_t i = 0; i < network->variables.count; i++)
        for (size_t k = 0; k < network_variable(network, i)->known_count; k++)
            in->schedule.functions[network_variable(network, i)->known[k]] = NULL;
    return true;
}

static size_t latest_of(const size_t *horizons, const size_t *variables, size_t count) {
    size_t latest = 0;
    for (size_t i = 0; i < count; i++)
        latest = horizons[variables[i]] > latest ? horizons[variables[i]] : latest;
    return latest;
}

/* For each variable, the stage of the last decision that affects it, or 0. */
static size_t *find_horizons(const Induction *in) {
    const Network *network = in->strategy->network;
    size_t *horizons = NEW(in->job, size_t, network->variables.count);
    for (size_t i = 0; horizons && i < network->variables.count; i++) {
        const Variable *variable = network_variable(network, i);
        horizons[i] = variable->is_decision
                          ? in->stages[i]
                          : latest_of(horizons, variable->parents, variable->parent_count);
    }
    return horizons;
}

static bool load(Induction *in) {
    const Network *network = in->strategy->network;
    const size_t *horizons = find_horizons(in);
    bool *is_needed = horizons ? NEW(in->job, bool, network->variables.count) : NULL;
    size_t evidence = network->likelihoods.count;
    for (size_t i = 0; is_needed && i < evidence + network->utility.count; i++) {
        Potential *potential =
            i < evidence ? potential_of_evidence(in->job, &network->likelihoods.items[i])
                         : potential_of_utility(in->job, &network->utility.items[i - evidence]);
        if (!pool_add(in->job, in->pool, potential))
            return false;
        if (potential->pays)
            potential->horizon = latest_of(horizons, potential->scope, potential->count);
        for (size_t k = 0; k < potential->count; k++)
            is_needed[potential->scope[k]] = true;
    }
    return is_needed && load_tables(in, is_needed);
}

/* Adds a step's result to the pool: its utilities if it has any, or else its weights. */
static bool keep_result(Induction *in, Contraction *step) {
    if (!step)
        return false;
    step->result.weighs = !step->result.pays;
    if (step->result.pays) {
        step->result.heads = 0;
        step->result.has_evidence = false;
    }
    return pool_add(in->job, in->pool, &step->result);
}

/* A formula is replaced by its function in each table, and the tables stay apart. */
static bool substitute(Induction *in, const Potentials *bucket, Potential *function) {
    for (size_t i = 0; i < bucket->count; i++) {
        if (bucket->items[i] == function)
            continue;
        Contraction *step =
            schedule_sum_out(in->job, &in->schedule, (Potential *[]){function, bucket->items[i]}, 2,
                             potential_last(function));
        if (step)
            step->result.heads--;
        if (!keep_result(in, step))
            return false;
    }
    return true;
}

static bool is_within(const Potential *term, const Indices *scope, size_t variable) {
    for (size_t i = 0; i < term->count; i++)
        if (term->scope[i] != variable && !indices_hold(scope, term->scope[i]))
            return false;
    return true;
}

/* Whether the decision that is next to be maximized cannot change a term's expectation. The term
 * may still have that decision in its scope, from averaging over what the decision lets be seen. */
static bool is_settled(const Induction *in, const Potential *term) {
    return term->horizon < 2 * in->undecided;
}

/* Takes the largest term, and those like it that add no variable to it and the weights. Exponential
 * utility does not split into sums, so under it they are all taken. */
static bool take_group(Induction *in, size_t variable, Potentials *group) {
    Indices scope = {0};
    const Potential *largest = in->terms.items[in->terms.count - 1];
    if (!scope_extend(in->job, &scope, largest->scope, largest->count, variable))
        return false;
    for (size_t i = 0; i < in->weights.count; i++)
        if (!scope_extend(in->job, &scope, in->weights.items[i]->scope, in->weights.items[i]->count,
                          variable))
            return false;
    size_t left = 0;
    for (size_t i = 0; i < in->terms.count; i++) {
        Potential *term = in->terms.items[i];
        if (in->schedule.risk_tolerance == 0 &&
            (is_settled(in, term) != is_settled(in, largest) || !is_within(term, &scope, variable)))
            in->terms.items[left++] = term;
        else if (!PUSH(in->job, group, term))
            return false;
    }
    in->terms.count = left;
    return true;
}

static bool sum_out(Induction *in, size_t variable) {
    Job *job = in->job;
    if (!schedule_gather(job, &in->schedule, &in->weights))
        return false;
    while (in->terms.count > 0) {
        Potentials group = {0};
        if (!take_group(in, variable, &group))
            return false;
        for (size_t i = 0; i < in->weights.count; i++)
            if (!PUSH(job, &group, in->weights.items[i]))
                return false;
        if (!keep_result(in,
                         schedule_sum_out(job, &in->schedule, group.items, group.count, variable)))
            return false;
    }
    size_t heads = 0;
    bool has_evidence = false;
    for (size_t i = 0; i < in->weights.count; i++) {
        heads += in->weights.items[i]->heads;
        has_evidence |= in->weights.items[i]->has_evidence;
    }
    bool is_decision = network_variable(in->strategy->network, variable)->is_decision;
    if (heads + is_decision <= 1 && !has_evidence)
        return true;
    Contraction *step =
        schedule_sum_out(job, &in->schedule, in->weights.items, in->weights.count, variable);
    if (step)
        step->result.heads -= !is_decision;
    return keep_result(in, step);
}

/* Moves the terms that are not settled to `affected`. */
static bool take_affected(Induction *in, Potentials *affected) {
    size_t left = 0;
    for (size_t i = 0; i < in->terms.count; i++) {
        if (is_settled(in, in->terms.items[i]))
            in->terms.items[left++] = in->terms.items[i];
        else if (!PUSH(in->job, affected, in->terms.items[i]))
            return false;
    }
    in->terms.count = left;
    return true;
}

/* The weights and the settled terms do not vary with the decision, so it is just summed out. */
static bool maximize(Induction *in, size_t decision, Potential *guard) {
    Job *job = in->job;
    Potentials affected = {0};
    Indices scope = {0};
    if (!take_affected(in, &affected) || !PUSH(job, &affected, guard) ||
        !schedule_scope(job, &in->schedule, &affected, decision, &scope) ||
        !PUSH(job, &scope, decision))
        return false;
    Policy *policy = &in->strategy->policies[--in->undecided];
    policy->scope = (Indices){scope.items, scope.count - 1};
    Choice *choice = &in->choices[in->undecided];
    choice->worths = schedule_add(job, &in->schedule, affected.items, affected.count, &scope);
    choice->best = potential_new(job, (Potential){scope.count - 1, scope.items, .pays = true,
                                                  .horizon = in->stages[decision]});
    if (!choice->worths)
        return false;
    policy->rows = (size_t)network_size(in->strategy->network, scope.items, scope.count - 1);
    policy->worths = &choice->worths->walk;
    schedule_leave_out(&in->schedule, choice->worths);
    in->schedule.cells_pending += 2 * (double)policy->rows;
    return pool_add(job, in->pool, choice->best) && sum_out(in, decision);
}

static bool eliminate(Induction *in, size_t variable, const Potentials *bucket) {
    Potential *guard = NULL;
    Potential *function = NULL;
    in->weights.count = in->terms.count = 0;
    for (size_t i = 0; i < bucket->count; i++) {
        Potential *potential = bucket->items[i];
        if (potential->is_guard && potential_last(potential) != variable)
            return fail(in->job, WALD_UNSUPPORTED, "a guard uses '%s' before it is known",
                        variable_title(in->strategy->network, variable));
        if (potential->function && potential_last(potential) == variable)
            function = potential;
        Potentials *kind = potential->pays ? &in->terms : &in->weights;
        if (potential->is_guard)
            guard = potential;
        else if (!PUSH(in->job, kind, potential))
            return false;
    }
    return guard      ? maximize(in, variable, guard)
           : function ? substitute(in, bucket, function)
                      : sum_out(in, variable);
}

/* The last step adds up the terms that are left. */
static bool plan(Job *job, void *context, Heuristic heuristic) {
    Induction *in = context;
    const Network *network = in->strategy->network;
    in->pool = pool_new(job, network, in->stages, heuristic);
    in->schedule = (Schedule){network, network->model->risk_tolerance,
                              NEW(job, Potential *, network->variables.count), .fuses = true};
    in->undecided = in->strategy->count;
    if (!in->pool || !in->schedule.functions || !load(in))
        return false;
    Potentials bucket = {0};
    size_t variable = NO_INDEX;
    while (pool_take(job, in->pool, &variable, &bucket) && variable != NO_INDEX)
        if (!eliminate(in, variable, &bucket))
            return false;
    if (job_failed(job) || !pool_drain(job, in->pool, &bucket))
        return false;
    size_t terms = 0;
    for (size_t i = 0; i < bucket.count; i++)
        if (bucket.items[i]->pays)
            bucket.items[terms++] = bucket.items[i];
    in->total = schedule_add(job, &in->schedule, bucket.items, terms, &(Indices){0});
    return in->total;
}

typedef struct Choosing {
    size_t states;
    uint32_t *choices;
    double *best;    /* The worth of each row's choice. */
    double *options; /* Unless NULL, it gets the worths in the first row. */
} Choosing;

static void choose(void *context, Stretch *stretch, size_t start, size_t count) {
    const Choosing *c = context;
    for (size_t row = start / c->states; count > 0; count--, walk_next(&stretch->outer)) {
        const double *worths = read_worths(stretch), *end = worths + stretch->length;
        if (c->options && row == 0)
            memcpy(c->options, worths, c->states * sizeof *worths);
        for (; worths < end; worths += c->states, row++) {
            size_t choice =
                first_tying(worths, c->states, stretch->kernels->greatest(worths, c->states));
            c->choices[row] = (uint32_t)choice;
            c->best[row] = c->options || isinf(worths[choice]) ? 0 : worths[choice];
        }
    }
}

static bool decide(Job *job, Induction *in, size_t k) {
    Strategy *strategy = in->strategy;
    Policy *policy = &strategy->policies[k];
    const Variable *decision = network_variable(strategy->network, policy->decision);
    if (k == 0 && decision->known_count == 0)
        strategy->options = NEW(job, double, decision->count);
    Choosing c = {decision->count, NEW(job, uint32_t, policy->rows), NEW(job, double, policy->rows),
                  strategy->options};
    policy->choices = c.choices;
    in->choices[k].best->utilities = c.best;
    return !job_failed(job) &&
           schedule_run(job, &in->schedule, in->choices[k].worths->result.source) &&
           stretch_share(job, policy->worths, INFINITY, c.states, choose, &c);
}

/* Ties in the first decision are judged on the whole value, of which `rest` is what it does not
 * affect. */
static void value_options(Strategy *strategy, double rest) {
    Policy *first = &strategy->policies[0];
    size_t states = network_variable(strategy->network, first->decision)->count;
    for (size_t state = 0; state < states; state++) {
        double sum = strategy->options[state] + rest;
        strategy->options[state] = fabs(sum) < 2 * CANCELLATION * fabs(rest) ? 0 : sum;
    }
    first->choices[0] = (uint32_t)first_best(strategy->options, states);
    strategy->value = strategy->options[first->choices[0]];
}

bool induct_backward(Job *job, Strategy *strategy) {
    Induction in = {job, strategy, find_stages(job, strategy), NEW(job, Choice, strategy->count)};
    if (!in.stages || !in.choices || !plan_least_work(job, plan, &in, &in.schedule))
        return false;
    for (size_t k = strategy->count; k-- > 0;)
        if (!decide(job, &in, k))
            return false;
    if (!schedule_run(job, &in.schedule, in.schedule.steps.count))
        return false;
    strategy->value = in.total->utilities ? in.total->utilities[0] : 0;
    strategy->is_proven = true;
    strategy->stages = in.stages;
    strategy->work = in.schedule.work;
    if (strategy->options)
        value_options(strategy, strategy->value);
    return strategy_link(job, strategy);
}
