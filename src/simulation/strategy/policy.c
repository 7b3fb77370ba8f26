#include "simulation/strategy/policy.h"

#include <math.h>
#include <string.h>

#include "kernels/random.h"

/* A `between` that must be fitted is tried at this many points across a span. */
enum { POINTS_IN_SPAN = 33 };

Policy *policy_new(Job *job, const Outline *outline, size_t position) {
    const Quantity *decision = outline_decision(outline, position);
    Policy *policy = NEW(job, Policy, 1);
    if (!policy)
        return NULL;
    *policy =
        (Policy){.decision = decision,
                 .known = &outline->requisite[position],
                 .low = decision->decision.low,
                 .high = decision->decision.high,
                 .is_regressed = NEW(job, bool, outline->requisite[position].count),
                 .guard_count = decision->decision.allowed ? decision->state_count : 0,
                 .may_be_skipped = is_between(decision) && decision->decision.skipped,
                 .option_count = is_between(decision) ? POINTS_IN_SPAN : decision->state_count};
    if (policy_key_size(policy) > LONGEST_KEY || policy->option_count > LONGEST_KEY)
        job_record(job, WALD_TOO_LARGE,
                   "'%s' has too much to know or choose from: simulation takes at most %d options, "
                   "or known quantities and guards, for a later decision",
                   decision->name, LONGEST_KEY);
    return job_failed(job) ? NULL : policy;
}

bool policy_is_made(const Policy *policy, const Situation *situation) {
    const double *guards = situation->key + policy->known->count;
    if (policy->may_be_skipped)
        return guards[0] == 0;
    bool is_made = !policy->decision->decision.skipped;
    for (size_t s = 0; s < policy->guard_count; s++)
        is_made |= guards[s] == 1 && policy->decision->states[s] != LABEL_NONE;
    return is_made;
}

static double key_value(const Policy *policy, size_t k, double value) {
    bool is_input = k < policy->known->count &&
                    (policy->regresses_all || (policy->is_regressed[k] && !is_label(value)));
    return is_input ? NAN : value + 0.0; /* The sum turns -0 into 0. */
}

void policy_key(const Policy *policy, const Operand *arguments, size_t i, double *key) {
    for (size_t k = 0; k < policy_key_size(policy); k++)
        key[k] = key_value(policy, k, *operand_at(arguments[k], i));
}

/* Most draws of a block share a few situations, which are recognized by a 64-bit hash of the key.
 */
static void policy_locate(const Policy *policy, const Operand *arguments, size_t count,
                          size_t *situations) {
    enum { REMEMBERED = 256 };
    uint64_t hashes[BLOCK] = {0}, remembered[REMEMBERED] = {0};
    size_t found[REMEMBERED], size = policy_key_size(policy);
    for (size_t k = 0; k < size; k++) {
        for (size_t i = 0; arguments[k].mask && i < count; i++) {
            double value = key_value(policy, k, arguments[k].values[i]);
            uint64_t bits;
            memcpy(&bits, &value, sizeof bits);
            hashes[i] = random_mix(hashes[i], bits);
        }
    }
    double key[LONGEST_KEY];
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hashes[i] | 1, slot = hash >> 56;
        if (remembered[slot] != hash) {
            policy_key(policy, arguments, i, key);
            remembered[slot] = hash;
            found[slot] = map_get(&policy->keys, key, size * sizeof *key);
        }
        situations[i] = found[slot]; /* NOLINT(clang-analyzer-core.uninitialized.Assign) */
    }
}

double policy_option(const Policy *policy, const Situation *situation, size_t index) {
    if (!is_between(policy->decision))
        return policy->decision->states[index];
    double low = situation ? situation->low : policy->low;
    double high = situation ? situation->high : policy->high;
    double option = low + (high - low) * (double)index / (POINTS_IN_SPAN - 1);
    return MIN(option, high);
}

Node *policy_arguments(Job *job, const Policy *policy, World *world) {
    const Decision *decision = &policy->decision->decision;
    const ExprId *guards = policy->may_be_skipped ? &decision->skipped : decision->allowed;
    size_t known = policy->known->count;
    Node *nodes = NEW(job, Node, policy_key_size(policy) + 1);
    for (size_t k = 0; nodes && k < policy_key_size(policy); k++)
        nodes[k] = k < known ? world_quantity(world, policy->known->items[k])
                             : world_expression(world, guards[k - known]);
    return nodes;
}

/* The choice, or "none" where a `between` is not made. */
static Node unless_skipped(const Policy *policy, Compiler *compiler, World *world, Node choice) {
    if (!policy->may_be_skipped)
        return choice;
    return node_if(compiler, world_expression(world, policy->decision->decision.skipped),
                   node_number(compiler, LABEL_NONE), choice);
}

/* A function of the guards of the options and of `last`, which goes after the arguments. */
static Node guarded_function(const Policy *policy, Compiler *compiler, BlockFunction *function,
                             Node *arguments, Node last) {
    Node *end = arguments + policy_key_size(policy);
    *end = last;
    return node_function(compiler, function, policy, end - policy->guard_count,
                         policy->guard_count + 1);
}

/* A binary search without branches, which draws would mislead. */
static size_t rule_by_threshold(const Policy *policy, const Situation *situation,
                                const Operand *arguments, size_t i) {
    size_t rule = situation->first_rule, left = situation->rule_count;
    double x = left > 1 ? *operand_at(arguments[situation->inputs.items[0]], i) : 0;
    for (; left > 1; left -= left / 2)
        rule += left / 2 * (x > policy->rules.items[rule + left / 2].from.value);
    return rule;
}

/* The same for a whole block, where a policy knows just one number. */
static void rules_by_threshold(const Policy *policy, Operand input, double *out, size_t count) {
    const PolicyRule *rules = policy->rules.items;
    uint32_t found[BLOCK] = {0};
    for (size_t left = policy->rules.count; left > 1; left -= left / 2)
        for (size_t i = 0; i < count; i++)
            found[i] += (uint32_t)(left / 2) *
                        (*operand_at(input, i) > rules[found[i] + left / 2].from.value);
    for (size_t i = 0; i < count; i++)
        out[i] = found[i];
}

/* Settles the draws from `first` on that are in its situation, as many as there is room to
 * predict. */
static void rules_by_regression(const Policy *policy, const Operand *arguments, size_t *situations,
                                size_t first, size_t count, double *out) {
    enum { ROOM = LONGEST_KEY + MOST_REGRESSION_INPUTS };
    size_t index = situations[first], draws[BLOCK], taken = 0;
    const Situation *situation = &policy->situations.items[index];
    size_t inputs = situation->inputs.count, most = ROOM / (inputs + situation->rule_count);
    double room[ROOM], *columns[ROOM];
    for (size_t k = 0; k < inputs + situation->rule_count; k++)
        columns[k] = room + k * most;
    for (size_t i = first; i < count && taken < most; i++) {
        if (situations[i] != index)
            continue;
        for (size_t k = 0; k < inputs; k++)
            room[k * most + taken] = *operand_at(arguments[situation->inputs.items[k]], i);
        situations[i] = NO_INDEX;
        draws[taken++] = i;
    }
    regression_predict(situation->regression, (const double *const *)columns, taken,
                       columns + inputs);
    for (size_t i = 0; i < taken; i++)
        out[draws[i]] = (double)(situation->first_rule +
                                 best_response(columns + inputs, situation->rule_count, i));
}

static void find_rules(const void *context, const Operand *arguments, double *out, size_t count) {
    const Policy *policy = context;
    const Situation *only = policy->situations.count == 1 ? policy->situations.items : NULL;
    if (only && policy_key_size(policy) == 1 && only->inputs.count == 1 && !only->regression) {
        rules_by_threshold(policy, arguments[0], out, count);
        return;
    }
    size_t pending[BLOCK];
    policy_locate(policy, arguments, count, pending);
    for (size_t i = 0; i < count; i++) {
        size_t index = pending[i];
        const Situation *situation = index == NO_INDEX ? NULL : &policy->situations.items[index];
        pending[i] = situation && situation->regression ? index : NO_INDEX;
        if (pending[i] == NO_INDEX)
            out[i] = (double)(situation ? rule_by_threshold(policy, situation, arguments, i)
                                        : policy->rules.count);
    }
    for (size_t i = 0; i < count; i++)
        if (pending[i] != NO_INDEX)
            rules_by_regression(policy, arguments, pending, i, count, out);
}

/* The usual choice if the guards allow it, or else the first that they do. */
static double choice_when_unforeseen(const Policy *policy, const Operand *guards, size_t i) {
    double choice = policy->guard_count ? NAN : policy->usual_choice;
    for (size_t s = 0; s < policy->guard_count; s++) {
        double option = policy->decision->states[s];
        if (*operand_at(guards[s], i) == 1 && (isnan(choice) || option == policy->usual_choice))
            choice = option;
    }
    return choice;
}

/* The arguments are the guards and then the rule. */
static void apply_rules(const void *context, const Operand *arguments, double *out, size_t count) {
    const Policy *policy = context;
    for (size_t i = 0; i < count; i++) {
        size_t rule = (uint32_t)*operand_at(arguments[policy->guard_count], i);
        out[i] = rule < policy->rules.count ? policy->rules.items[rule].choice
                                            : choice_when_unforeseen(policy, arguments, i);
    }
}

/* Known quantities and guards that are all constants leave nothing to look up draw by draw. */
static bool fold_choice(const Policy *policy, Compiler *compiler, const Node *arguments, Node *rule,
                        Node *choice) {
    double value;
    for (size_t k = 0; k < policy_key_size(policy); k++)
        if (!node_constant(compiler, arguments[k], &value))
            return false;
    if (policy->rules.count != 1)
        return false;
    *rule = node_number(compiler, 0);
    *choice = node_number(compiler, policy->rules.items[0].choice);
    return true;
}

Node policy_follow(Job *job, const Policy *policy, Compiler *compiler, World *world, Node *rule) {
    Node *arguments = policy_arguments(job, policy, world), choice;
    if (!arguments)
        return 0;
    if (!fold_choice(policy, compiler, arguments, rule, &choice)) {
        *rule = node_function(compiler, find_rules, policy, arguments, policy_key_size(policy));
        choice = guarded_function(policy, compiler, apply_rules, arguments, *rule);
    }
    return unless_skipped(policy, compiler, world, choice);
}

/* The last argument is the option's index. */
static void find_option(const void *context, const Operand *arguments, double *out, size_t count) {
    const Policy *policy = context;
    size_t option = (size_t)arguments[policy_key_size(policy)].values[0];
    size_t situations[BLOCK];
    policy_locate(policy, arguments, count, situations);
    for (size_t i = 0; i < count; i++) {
        size_t index = situations[i];
        out[i] = policy_option(policy, index == NO_INDEX ? NULL : &policy->situations.items[index],
                               option);
    }
}

Node policy_try(Job *job, const Policy *policy, Compiler *compiler, World *world, size_t index) {
    if (!policy->situations.count)
        return unless_skipped(policy, compiler, world,
                              node_number(compiler, policy_option(policy, NULL, index)));
    Node *arguments = policy_arguments(job, policy, world);
    if (!arguments)
        return 0;
    arguments[policy_key_size(policy)] = node_number(compiler, (double)index);
    return unless_skipped(
        policy, compiler, world,
        node_function(compiler, find_option, policy, arguments, policy_key_size(policy) + 1));
}

/* The arguments are the guards and then a uniform. */
static void pick_at_random(const void *context, const Operand *arguments, double *out,
                           size_t count) {
    const Policy *policy = context;
    const Quantity *decision = policy->decision;
    for (size_t i = 0; i < count; i++) {
        double u = arguments[policy->guard_count].values[i], allowed = 0;
        for (size_t s = 0; s < policy->guard_count; s++)
            allowed += *operand_at(arguments[s], i) == 1;
        if (is_between(decision))
            out[i] =
                decision->decision.low + u * (decision->decision.high - decision->decision.low);
        else
            out[i] = policy->guard_count
                         ? NAN
                         : decision->states[(size_t)(u * (double)decision->state_count)];
        double skipped = floor(u * allowed);
        for (size_t s = 0; s < policy->guard_count; s++)
            if (*operand_at(arguments[s], i) == 1 && skipped-- == 0)
                out[i] = decision->states[s];
    }
}

Node policy_explore(Job *job, const Policy *policy, Compiler *compiler, World *world,
                    Node uniform) {
    Node *arguments = policy_arguments(job, policy, world);
    if (!arguments)
        return 0;
    return unless_skipped(policy, compiler, world,
                          guarded_function(policy, compiler, pick_at_random, arguments, uniform));
}
