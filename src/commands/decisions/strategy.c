/* A strategy's rules: as figures, in a sentence where that is short, and in a table. */
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "commands/decisions/solve.h"

enum { MOST_TOLD_RULES = 6 };

const char *show_choice(Document *doc, wald_value choice) {
    return choice.label ? choice.label : show_number(doc, choice.number);
}

const char *show_tuned(Document *doc, wald_value choice, double se) {
    return se > 0 ? show_estimate(doc, (wald_estimate){choice.number, se})
                  : show_choice(doc, choice);
}

static const char *show_known(Document *doc, const wald_known *known) {
    if (!known->is_range)
        return show_choice(doc, known->state);
    const char *from = show_supported(doc, known->from);
    const char *to = show_supported(doc, known->to);
    if (isinf(known->from.value))
        return isinf(known->to.value) ? "anything" : phrase(doc, "below %s", to);
    return isinf(known->to.value) ? phrase(doc, "above %s", from)
                                  : phrase(doc, "from %s to %s", from, to);
}

static size_t count_choosing(const wald_rules *policy, wald_value choice, size_t end) {
    size_t count = 0;
    for (size_t i = 0; i < end; i++)
        count += values_equal(policy->rules[i].choose, choice);
    return count;
}

static bool is_constant(const wald_rules *policy) {
    return !policy->rule_count || count_choosing(policy, policy->rules[0].choose,
                                                 policy->rule_count) == policy->rule_count;
}

/* The one thing on which a short policy depends, or NULL. */
static const char *sole_signal(const wald_rules *policy) {
    for (size_t i = 0; i < policy->rule_count; i++) {
        const wald_rule *rule = &policy->rules[i];
        if (i == MOST_TOLD_RULES || rule->known_count != 1 ||
            strcmp(rule->known[0].name, policy->rules[0].known[0].name) != 0)
            return NULL;
    }
    return policy->rules[0].known[0].name;
}

/* "high or medium": the signals that lead to a choice. */
static const char *show_signals(Document *doc, const wald_rules *policy, wald_value choice) {
    size_t count = count_choosing(policy, choice, policy->rule_count);
    const char *list = "";
    for (size_t i = 0, told = 0; i < policy->rule_count; i++)
        if (values_equal(policy->rules[i].choose, choice))
            list = phrase(doc, "%s%s%s", list, list_separator(told++, count, " or "),
                          show_known(doc, policy->rules[i].known));
    return list;
}

static bool is_always_made(const wald_rules *policy) {
    double chance = 0;
    for (size_t i = 0; i < policy->rule_count; i++)
        chance += policy->rules[i].probability.value;
    return chance > 1 - 1e-4;
}

const char *show_policy(Document *doc, const wald_rules *policy) {
    if (is_constant(policy))
        return phrase(doc, "%s = %s%s", policy->decision,
                      show_tuned(doc, policy->rules[0].choose, policy->rules[0].choose_se),
                      is_always_made(policy) ? "" : " if that comes up");
    const char *signal = sole_signal(policy);
    if (!signal)
        return NULL;
    wald_value choices[MOST_TOLD_RULES];
    size_t count = 0;
    for (size_t i = 0; i < policy->rule_count; i++)
        if (count_choosing(policy, policy->rules[i].choose, i) == 0)
            choices[count++] = policy->rules[i].choose;
    const char *text = phrase(doc, "%s = ", policy->decision);
    for (size_t i = 0; i < count; i++)
        text = phrase(doc, "%s%s%s if %s is %s", text, list_separator(i, count, ", and "),
                      show_choice(doc, choices[i]), i ? "it" : signal,
                      show_signals(doc, policy, choices[i]));
    return text;
}

/* For a table, a range is given in words. */
static Node *put_rule(Document *doc, Node *rules, const wald_rule *rule, bool is_for_table) {
    Node *node = put_object(rules, NULL);
    Node *when = put_object(node, "when");
    for (size_t i = 0; i < rule->known_count; i++) {
        const wald_known *known = &rule->known[i];
        if (!known->is_range) {
            put_value(when, known->name, known->state);
        } else if (is_for_table) {
            put_string(when, known->name, show_known(doc, known));
        } else {
            Node *range = put_object(when, known->name);
            put_estimate(range, "from", known->from);
            put_estimate(range, "to", known->to);
        }
    }
    if (rule->choose_se > 0)
        put_estimate(node, "choose", (wald_estimate){rule->choose.number, rule->choose_se});
    else
        put_value(node, "choose", rule->choose);
    put_estimate(node, "probability", rule->probability);
    put_estimate(node, "value", rule->value);
    return node;
}

static bool has_range(const wald_rule *rule) {
    for (size_t i = 0; i < rule->known_count; i++)
        if (rule->known[i].is_range)
            return true;
    return false;
}

/* Gives the rows for the policy's own table, and adds them to `all` unless that is NULL. */
static Node *put_rules(Document *doc, Node *strategy, const wald_rules *policy, Node *all) {
    Node *rules = put_list(strategy, policy->decision), *rows = aside_list(doc);
    for (size_t i = 0; i < policy->rule_count; i++) {
        const wald_rule *rule = &policy->rules[i];
        const Node *node = put_rule(doc, rules, rule, false);
        const Node *row = has_range(rule) ? put_rule(doc, rows, rule, true) : put_alike(rows, node);
        put_string(put_alike(all, row), "decision", policy->decision);
    }
    return rows;
}

typedef struct RuleColumns {
    LIST(ReportColumn) list;
    Map named;
} RuleColumns;

static bool add_conditions(Job *job, Document *doc, RuleColumns *columns, const wald_rule *rule) {
    for (size_t i = 0; i < rule->known_count; i++) {
        const char *name = rule->known[i].name;
        if (map_get_name(&columns->named, name) != NO_INDEX)
            continue;
        ReportColumn column = {name, phrase(doc, "If %s is", name), .within = "when"};
        if (!map_put_name(job, &columns->named, name, 0) || !PUSH(job, &columns->list, column))
            return false;
    }
    return true;
}

static RuleColumns rule_columns(Job *job, Document *doc, const wald_rules *policies, size_t count,
                                const char *value_title) {
    RuleColumns columns = {0};
    bool ok = PUSH(job, &columns.list, (ReportColumn){"decision"});
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; ok && k < policies[i].rule_count; k++)
            ok = add_conditions(job, doc, &columns, &policies[i].rules[k]);
    const ReportColumn rest[] = {
        {"choose", "Choose"}, {"probability", "How often", AS_PERCENT}, {"value", value_title}};
    for (size_t i = 0; ok && i < COUNT_OF(rest); i++)
        ok = PUSH(job, &columns.list, rest[i]);
    return columns;
}

void put_strategy(Job *job, Document *doc, const wald_solution *solution, const char *value_title) {
    Node *strategy = put_object(doc->root, "strategy");
    Node *all = solution->policy_count && !solution->option_count ? aside_list(doc) : NULL;
    bool is_in_headline = true;
    for (size_t i = 0; i < solution->policy_count; i++) {
        const wald_rules *policy = &solution->strategy[i];
        const Node *rows = put_rules(doc, strategy, policy, all);
        if (!policy->rule_count)
            continue;
        is_in_headline &= i < MOST_TOLD_DECISIONS && show_policy(doc, policy);
        if (is_in_headline && is_constant(policy))
            continue;
        RuleColumns columns = rule_columns(job, doc, policy, 1, value_title);
        add_heading(doc, "How to decide %s", policy->decision);
        add_table(doc, rows, columns.list.items, columns.list.count);
    }
    if (all) {
        RuleColumns columns =
            rule_columns(job, doc, solution->strategy, solution->policy_count, NULL);
        set_csv_table(doc, all, columns.list.items, columns.list.count);
    }
}
