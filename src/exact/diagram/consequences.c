/* Following a strategy, for the probabilities of its rules and for its risk profile. */
#include "base/parallel.h"
#include "base/text.h"
#include "exact/deepen.h"
#include "exact/diagram/strategy.h"

enum { STEPS_FOR_A_THREAD = 100000, AMPLE_BYTES = 2000000000 };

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

/* Sets up a sum that is neutral to risk. Periods are best taken in turn, unless policies look at
 * earlier decisions. Left to itself, elimination starts from both ends, and the risk profile then
 * needs a convolution for each way in which the halves can meet. */
static bool follow_strategy(Job *job, const Strategy *strategy, Buckets *buckets) {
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

/* Under the model's risk tolerance, with what each policy looks at wanted. */
static bool collect_for_rules(Job *job, const Strategy *strategy, Buckets *buckets) {
    buckets->risk_tolerance = strategy->network->model->risk_tolerance;
    for (size_t k = 0; k < strategy->count; k++) {
        const Potential *table = buckets->policies[strategy->policies[k].decision];
        if (!buckets_want(job, buckets, table->scope, table->count - 1))
            return false;
    }
    return buckets_collect(job, buckets);
}

static bool add_notes(Job *job, bool is_grouped, wald_solution *solution) {
    return (!is_grouped ||
            add_note(job, &solution->notes,
                     "The objective has too many outcomes to list, so its quantiles are found from "
                     "groups of them. Its value and standard deviation are exact.")) &&
           (solution->proven_best ||
            add_note(job, &solution->notes,
                     "There are too many strategies to try them all. No change to one decision "
                     "improves this one, but a better one may exist."));
}

/* What comes of following a strategy. */
typedef struct Consequences {
    const Strategy *strategy;
    Buckets buckets; /* Collected already if the risk profile and the rules can share it. */
    double depth;
    wald_solution *solution;
    bool is_grouped;
} Consequences;

enum { RISK_PROFILE, RULES };

static bool find_consequence(Job *job, void *context, size_t which) {
    Consequences *c = context;
    Buckets buckets = c->buckets;
    Job scratch = job_fork(job);
    return job_end(&scratch,
                   which == RULES
                       ? (buckets.root || collect_for_rules(&scratch, c->strategy, &buckets)) &&
                             strategy_rules(job, &scratch, c->strategy, &buckets, c->solution)
                       : (buckets.root || buckets_collect(&scratch, &buckets)) &&
                             strategy_risk_profile(job, &scratch, &buckets, c->depth,
                                                   &c->solution->risk_profile, &c->is_grouped));
}

/* The two run side by side only where memory is ample, since the risk profile is as fine as the
 * memory left allows. */
bool strategy_consequences(Job *job, Job *scratch, const Strategy *strategy, double depth,
                           wald_solution *solution) {
    const Network *network = strategy->network;
    Consequences *c = &(Consequences){strategy, .depth = depth, .solution = solution};
    bool is_trial = network->is_cut && depth == FIRST_DEPTH;
    if (!follow_strategy(scratch, strategy, &c->buckets))
        return false;
    if (is_trial)
        return find_consequence(job, c, RISK_PROFILE);
    if (network->model->risk_tolerance == 0 && !collect_for_rules(scratch, strategy, &c->buckets))
        return false;
    bool is_ample = job_memory_left(job) > MAX(AMPLE_BYTES, job->settings.memory / 4 * 3);
    return (is_ample && strategy->work > STEPS_FOR_A_THREAD
                ? parallel_for(job, NULL, 2, find_consequence, c)
                : find_consequence(job, c, RULES) && find_consequence(job, c, RISK_PROFILE)) &&
           add_notes(job, c->is_grouped, solution);
}
