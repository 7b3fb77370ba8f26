#include "simulation/strategy/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

typedef struct Listed {
    const Model *model;
    const Policy *policy;
    size_t rule;
    wald_estimate from, to;
} Listed;

static const Situation *situation_of(const Listed *listed) {
    return &listed->policy->situations.items[listed->policy->rules.items[listed->rule].situation];
}

/* States in the order written, and other numbers rising. */
static int compare_rules(const void *left, const void *right) {
    const Listed *a = left, *b = right;
    for (size_t k = 0; k < a->policy->known->count; k++) {
        size_t quantity = a->policy->known->items[k];
        double x = situation_of(a)->key[k], y = situation_of(b)->key[k];
        size_t i = model_state(a->model, quantity, x), j = model_state(a->model, quantity, y);
        if (i != j)
            return i < j ? -1 : 1;
        if (isnan(x) != isnan(y) || x < y || x > y)
            return isnan(y) || x < y ? -1 : 1;
    }
    if (situation_of(a)->least != situation_of(b)->least)
        return situation_of(a)->least < situation_of(b)->least ? -1 : 1;
    return COMPARE(a->rule, b->rule);
}

/* Neighbours that differ only in what guards allow meet at a threshold of the guard's. */
static void meet_at_guard(Listed *lower, Listed *upper) {
    const Situation *a = situation_of(lower), *b = situation_of(upper);
    if (a == b || a->inputs.count != 1 || a->greatest > b->least ||
        memcmp(a->key, b->key, lower->policy->known->count * sizeof *a->key) != 0)
        return;
    lower->to = upper->from =
        (wald_estimate){a->greatest / 2 + b->least / 2, (b->least - a->greatest) / 2};
}

/* What is the same in every situation that arises says nothing. */
static bool *mark_varying(Job *job, const Listed *listed, size_t count, size_t known) {
    bool *varies = NEW(job, bool, known);
    for (size_t i = 0; varies && i < count; i++)
        for (size_t k = 0; k < known; k++)
            varies[k] |= situation_of(&listed[i])->key[k] != situation_of(listed)->key[k];
    return varies;
}

static const char *known_name(Job *job, const Model *model, size_t quantity) {
    size_t revealed = model_quantity(model, quantity)->reveals;
    return text_duplicate(job,
                          model_quantity(model, revealed == NO_INDEX ? quantity : revealed)->name);
}

static bool export_rule(Job *job, const Listed *listed, const bool *varies, const Figures *figures,
                        wald_rule *rule) {
    const Policy *policy = listed->policy;
    const PolicyRule *source = &policy->rules.items[listed->rule];
    const Situation *situation = situation_of(listed);
    *rule = (wald_rule){.known_count = 0,
                        .known = NEW(job, wald_known, policy->known->count),
                        .choose = model_export(job, listed->model, source->choice),
                        .probability = figures->chances[listed->rule],
                        .value = figures->group_means[listed->rule]};
    for (size_t k = 0; rule->known && k < policy->known->count; k++) {
        double state = situation->key[k];
        bool is_range = isnan(state);
        if (!varies[k] || state == LABEL_UNSEEN ||
            (is_range &&
             (situation->regression || (isinf(listed->from.value) && isinf(listed->to.value)))))
            continue;
        wald_known *known = &rule->known[rule->known_count++];
        *known = (wald_known){known_name(job, listed->model, policy->known->items[k]),
                              .is_range = is_range, .from = listed->from, .to = listed->to};
        if (!is_range)
            known->state = model_export(job, listed->model, state);
    }
    return !job_failed(job);
}

static bool note_regression(Job *job, const Listed *listed, wald_strings *notes) {
    const Indices *inputs = &situation_of(listed)->inputs;
    Text names = {0};
    for (size_t i = 0; i < inputs->count; i++)
        text_print(job, &names, "%s%s", list_separator(i, inputs->count, " and "),
                   known_name(job, listed->model, listed->policy->known->items[inputs->items[i]]));
    return add_note(job, notes,
                    text_format(job,
                                "The choice of %s follows a regression on %s, which no threshold "
                                "describes; its rules show how often each option is taken. "
                                "`wald simulate` lists the choice beside what was known.",
                                listed->policy->decision->name, text_string(&names)));
}

static bool export_policy(Job *job, const Model *model, const Policy *policy,
                          const Figures *figures, wald_rules *exported, wald_strings *notes) {
    Listed *listed = NEW(job, Listed, policy->rules.count);
    size_t count = 0;
    for (size_t r = 0; listed && r < policy->rules.count; r++)
        if (figures->chances[r].value > 0 &&
            policy_is_made(policy, &policy->situations.items[policy->rules.items[r].situation]))
            listed[count++] = (Listed){.model = model,
                                       .policy = policy,
                                       .rule = r,
                                       .from = policy->rules.items[r].from,
                                       .to = policy->rules.items[r].to};
    if (!listed || !(exported->rules = NEW(job, wald_rule, count)))
        return false;
    qsort(listed, count, sizeof *listed, compare_rules);
    for (size_t i = 1; i < count; i++)
        meet_at_guard(&listed[i - 1], &listed[i]);
    const bool *varies = mark_varying(job, listed, count, policy->known->count);
    const Listed *regressed = NULL;
    for (size_t i = 0; varies && i < count; i++) {
        if (!export_rule(job, &listed[i], varies, figures,
                         &exported->rules[exported->rule_count++]))
            return false;
        regressed = situation_of(&listed[i])->regression ? &listed[i] : regressed;
    }
    return varies && (!regressed || note_regression(job, regressed, notes));
}

static bool export_opening(Job *job, const Choice *choice, size_t position, wald_rules *exported) {
    const Strategy *best = choice->candidates.items[choice->best];
    double chosen = best->opening[position];
    wald_rule rule = {.choose = model_export(job, choice->outline.model, chosen),
                      .probability = {1},
                      .value = choice->worths[choice->best].value};
    exported->rule_count = !best->is_skipped[position];
    exported->rules = COPY(job, wald_rule, &rule, 1);
    return !job_failed(job);
}

bool export_strategy(Job *job, const Choice *choice, wald_solution *solution) {
    const Outline *outline = &choice->outline;
    const Strategy *best = choice->candidates.items[choice->best];
    solution->policy_count = outline->decisions.count;
    bool ok = (solution->strategy = NEW(job, wald_rules, solution->policy_count));
    for (size_t at = 0; ok && at < solution->policy_count; at++) {
        wald_rules *exported = &solution->strategy[at];
        ok = (exported->decision = text_duplicate(job, outline_decision(outline, at)->name)) &&
             (at < outline->opening
                  ? export_opening(job, choice, at, exported)
                  : export_policy(job, outline->model, best->policies[at],
                                  &choice->results.rules[at], exported, &solution->notes));
    }
    return ok;
}
