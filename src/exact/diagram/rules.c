/* A strategy as rules that a person can follow. */
#include <stdlib.h>

#include "base/text.h"
#include "exact/diagram/strategy.h"

/* Differences of worths lose digits, so they are compared more loosely than values are. */
#define LOOSER 1e3

/* A row of a policy that can arise. Its key is the row in which dropped variables have state 0. */
typedef struct Case {
    size_t row, key;
    double weight, utility;
} Case;

/* A policy's cases, as they merge into situations. */
typedef struct Situations {
    const Network *network;
    const Policy *policy;
    size_t states;
    LIST(Case) cases;
    size_t *strides;
    bool *is_dropped;    /* For each variable of the scope. */
    size_t *firsts;      /* For each key: one more than the first row that has it, or 0. */
    Stretch *readers[2]; /* Of a row of worths each, if the policy has any. */
} Situations;

static size_t state_in(const Situations *s, size_t row, size_t position) {
    return row / s->strides[position] %
           network_variable(s->network, s->policy->scope.items[position])->count;
}

bool leads_agree(const double *first, const double *second, size_t choice, size_t states) {
    double scale = LOOSER * fmax(fabs(first[choice]), fabs(second[choice]));
    for (size_t state = 0; state < states; state++)
        if (!values_tie(first[choice] - first[state], second[choice] - second[state], scale))
            return false;
    return true;
}

static const double *worths_in(Stretch *reader, size_t row) {
    stretch_seek(reader, row);
    return read_worths(reader);
}

static bool rows_agree(const Situations *s, size_t a, size_t b) {
    size_t choice = s->policy->choices[a];
    return choice == s->policy->choices[b] &&
           (!s->policy->worths || leads_agree(worths_in(s->readers[0], a),
                                              worths_in(s->readers[1], b), choice, s->states));
}

static size_t key_without(const Situations *s, const Case *at, size_t position) {
    return at->key - state_in(s, at->row, position) * s->strides[position];
}

static void drop_unless_it_matters(Situations *s, size_t position) {
    size_t seen = 0;
    for (; seen < s->cases.count; seen++) {
        const Case *at = &s->cases.items[seen];
        size_t *first = &s->firsts[key_without(s, at, position)];
        if (*first && !rows_agree(s, *first - 1, at->row))
            break;
        *first = *first ? *first : at->row + 1;
    }
    s->is_dropped[position] = seen == s->cases.count;
    for (size_t i = 0; i < seen; i++) {
        Case *at = &s->cases.items[i];
        size_t key = key_without(s, at, position);
        s->firsts[key] = 0;
        at->key = s->is_dropped[position] ? key : at->key;
    }
}

static bool list_cases(Job *job, const Contraction *marginal, Situations *s) {
    for (size_t cell = 0; marginal && cell < marginal->size; cell++) {
        size_t row = s->policy->followed_rows[cell];
        Case at = {row, row, marginal->weights[cell],
                   marginal->utilities ? marginal->utilities[cell] : 0};
        if (at.weight != 0 && !PUSH(job, &s->cases, at))
            return false;
    }
    return marginal;
}

/* Of two variables that tell the same, a quantity is kept rather than a part of a formula, and a
 * later one rather than an earlier. */
static bool simplify(Job *job, Situations *s) {
    const Indices *scope = &s->policy->scope;
    s->strides = NEW(job, size_t, scope->count);
    s->is_dropped = NEW(job, bool, scope->count);
    s->firsts = NEW(job, size_t, s->policy->rows);
    for (size_t i = 0; s->policy->worths && i < COUNT_OF(s->readers); i++)
        s->readers[i] = stretch_new(job, s->policy->worths, 1);
    if (job_failed(job))
        return false;
    for (size_t i = 0; i < scope->count; i++)
        s->strides[i] =
            (size_t)network_size(s->network, scope->items + i + 1, scope->count - i - 1);
    for (int is_quantity = 0; is_quantity < 2; is_quantity++)
        for (size_t i = 0; i < scope->count; i++)
            if ((network_variable(s->network, scope->items[i])->quantity != NO_INDEX) ==
                is_quantity)
                drop_unless_it_matters(s, i);
    return true;
}

static bool write_rule(Job *job, const Situations *s, size_t row, const Average *average,
                       const char *const *names, wald_rule *rule) {
    const Network *network = s->network;
    const Indices *scope = &s->policy->scope;
    const Variable *decision = network_variable(network, s->policy->decision);
    *rule = (wald_rule){
        .known = NEW(job, wald_known, scope->count),
        .choose = model_export(job, network->model, decision->values[s->policy->choices[row]]),
        .probability = {average->weight},
        .value = {objective_value(network->model,
                                  average_value(average, network->model->risk_tolerance))}};
    for (size_t i = 0; rule->known && i < scope->count; i++) {
        double state = network_variable(network, scope->items[i])->values[state_in(s, row, i)];
        if (!s->is_dropped[i])
            rule->known[rule->known_count++] =
                (wald_known){names[i], model_export(job, network->model, state)};
    }
    return !job_failed(job);
}

static bool is_made(const Situations *s, size_t row) {
    const Policy *policy = s->policy;
    if (!is_not_made(s->network, policy->decision, policy->choices[row]))
        return true;
    size_t open = 0;
    const double *worths = policy->worths ? worths_in(s->readers[0], row) : NULL;
    for (size_t state = 0; state < s->states; state++)
        open += worths ? worths[state] > -INFINITY : policy->open[row * s->states + state] > 0;
    return open > 1;
}

static int by_key(const void *first, const void *second) {
    const Case *a = first, *b = second;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->row, b->row);
}

/* Leaves the cases in which the decision is made, by key, and gives the number of keys. */
static size_t sort_cases(Situations *s) {
    size_t made = 0, keys = 0;
    for (size_t i = 0; i < s->cases.count; i++)
        if (is_made(s, s->cases.items[i].row))
            s->cases.items[made++] = s->cases.items[i];
    if ((s->cases.count = made) > 1)
        qsort(s->cases.items, made, sizeof(Case), by_key);
    for (size_t i = 0; i < made; i++)
        keys += i == 0 || s->cases.items[i].key != s->cases.items[i - 1].key;
    return keys;
}

static bool write_rules(Job *job, Job *scratch, Situations *s, wald_rules *out) {
    const Policy *policy = s->policy;
    const char **names = NEW(scratch, const char *, policy->scope.count);
    for (size_t i = 0; names && i < policy->scope.count; i++)
        names[i] = text_duplicate(job, variable_title(s->network, policy->scope.items[i]));
    *out = (wald_rules){text_duplicate(job, variable_title(s->network, policy->decision)),
                        .rules = NEW(job, wald_rule, sort_cases(s))};
    Average average = {0};
    for (size_t i = 0; !job_failed(job) && i < s->cases.count; i++) {
        const Case *at = &s->cases.items[i];
        average_add(&average, at->weight, at->utility, s->network->model->risk_tolerance);
        if (i + 1 < s->cases.count && at[1].key == at->key)
            continue;
        write_rule(job, s, at->row, &average, names, &out->rules[out->rule_count++]);
        average = (Average){0};
    }
    return !job_failed(job);
}

bool strategy_rules(Job *job, Job *scratch, const Strategy *strategy, Buckets *buckets,
                    wald_solution *solution) {
    const Network *network = strategy->network;
    if (!(solution->strategy = NEW(job, wald_rules, strategy->count)))
        return false;
    solution->policy_count = strategy->count;
    for (size_t k = 0; k < strategy->count; k++) {
        const Policy *policy = &strategy->policies[k];
        Situations situations = {network, policy,
                                 network_variable(network, policy->decision)->count};
        const Contraction *marginal = buckets_marginal(scratch, buckets, k);
        Job own = job_fork(scratch);
        if (!job_end(&own, list_cases(&own, marginal, &situations) && simplify(&own, &situations) &&
                               write_rules(job, &own, &situations, &solution->strategy[k])))
            return false;
    }
    return true;
}
