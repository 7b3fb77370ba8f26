/* A rolled-back tree's strategy as rules, and its ends as a risk profile. */
#include <stdlib.h>

#include "base/text.h"
#include "exact/diagram/rollback/rollback.h"
#include "exact/diagram/strategy.h"
#include "exact/outcomes.h"
#include "model/graph.h"

/* The visits of one decision, with the value in each of all that any of them knows. */
typedef struct Cases {
    const Model *model;
    const Quantity *decision;
    const Visit *visits;
    size_t count;
    Indices known;
    double *values;   /* A row for each visit. */
    bool *is_dropped; /* For each known quantity. */
    size_t *order;    /* The visits, by the values that are not dropped. */
} Cases;

static bool list_known(Job *job, Cases *c) {
    for (size_t i = 0; i < c->count; i++)
        for (const Fact *fact = c->visits[i].history; fact; fact = fact->earlier)
            if (!PUSH(job, &c->known, fact->quantity))
                return false;
    indices_sort_unique(&c->known);
    size_t width = c->known.count;
    c->values = NEW(job, double, c->count *width);
    c->is_dropped = NEW(job, bool, width);
    c->order = NEW(job, size_t, c->count);
    for (size_t i = 0; !job_failed(job) && i < c->count; i++) {
        double *row = c->values + (c->order[i] = i) * width;
        for (size_t k = 0; k < width; k++)
            row[k] = model_quantity(c->model, c->known.items[k])->kind == QUANTITY_DECISION
                         ? LABEL_NONE
                         : LABEL_UNSEEN;
        for (const Fact *fact = c->visits[i].history; fact; fact = fact->earlier)
            row[scope_find(c->known.items, width, fact->quantity)] = fact->value;
    }
    return !job_failed(job);
}

/* States in the order written, and other numbers rising. */
static int by_situation(const void *first, const void *second, void *cases) {
    const Cases *c = cases;
    const double *a = c->values + *(const size_t *)first * c->known.count;
    const double *b = c->values + *(const size_t *)second * c->known.count;
    for (size_t k = 0; k < c->known.count; k++) {
        if (c->is_dropped[k] || a[k] == b[k])
            continue;
        size_t i = model_state(c->model, c->known.items[k], a[k]),
               j = model_state(c->model, c->known.items[k], b[k]);
        return (i != j ? i < j : a[k] < b[k]) ? -1 : 1;
    }
    return 0;
}

static bool is_like_previous(Cases *c, size_t i) {
    return i > 0 && by_situation(&c->order[i - 1], &c->order[i], c) == 0;
}

/* As in a table's rules, a later quantity is kept rather than an earlier one that tells the same.
 */
static void drop_unless_it_matters(Cases *c, size_t k) {
    c->is_dropped[k] = true;
    qsort_r(c->order, c->count, sizeof *c->order, by_situation, c);
    bool agree = true;
    for (size_t i = 1; agree && i < c->count; i++) {
        const Visit *a = &c->visits[c->order[i - 1]], *b = &c->visits[c->order[i]];
        agree = !is_like_previous(c, i) ||
                (a->choice == b->choice &&
                 leads_agree(a->worths, b->worths, a->choice, c->decision->state_count));
    }
    c->is_dropped[k] = agree;
}

static wald_rule rule_new(Job *job, const Cases *c, size_t visit, const Average *average,
                          double weight) {
    double utility = average_value(average, c->model->risk_tolerance);
    wald_rule rule = {.known_count = 0,
                      .known = NEW(job, wald_known, c->known.count),
                      .choose =
                          model_export(job, c->model, c->decision->states[c->visits[visit].choice]),
                      .probability = {average->weight / weight},
                      .value = {objective_value(c->model, utility)}};
    for (size_t k = 0; rule.known && k < c->known.count; k++)
        if (!c->is_dropped[k])
            rule.known[rule.known_count++] =
                (wald_known){text_duplicate(job, model_quantity(c->model, c->known.items[k])->name),
                             model_export(job, c->model, c->values[visit * c->known.count + k])};
    return rule;
}

static bool write_rules(Job *job, Job *scratch, Cases *c, double weight, wald_rules *out) {
    *out = (wald_rules){text_duplicate(job, c->decision->name),
                        .rules = NEW(job, wald_rule, c->count)};
    if (job_failed(job) || !list_known(scratch, c))
        return false;
    for (size_t k = 0; k < c->known.count; k++)
        drop_unless_it_matters(c, k);
    qsort_r(c->order, c->count, sizeof *c->order, by_situation, c);
    Average average = {0};
    for (size_t i = 0; i < c->count; i++) {
        const Visit *visit = &c->visits[c->order[i]];
        average_add(&average, visit->weight, visit->worths[visit->choice],
                    c->model->risk_tolerance);
        if (i + 1 < c->count && is_like_previous(c, i + 1))
            continue;
        out->rules[out->rule_count++] = rule_new(job, c, c->order[i], &average, weight);
        average = (Average){0};
    }
    return !job_failed(job);
}

static int by_position(const void *first, const void *second) {
    const Visit *a = first, *b = second;
    return COMPARE(a->position, b->position);
}

bool rollback_rules(Job *job, Job *scratch, Rollback *rollback, wald_solution *solution) {
    solution->strategy = NEW(job, wald_rules, solution->policy_count = rollback->decisions.count);
    if (rollback->visits.count > 1)
        qsort(rollback->visits.items, rollback->visits.count, sizeof(Visit), by_position);
    for (size_t at = 0, start = 0; solution->strategy && at < rollback->decisions.count; at++) {
        Cases c = {rollback->model, model_quantity(rollback->model, rollback->decisions.items[at]),
                   rollback->visits.items + start};
        while (start < rollback->visits.count && rollback->visits.items[start].position == at)
            start++, c.count++;
        Job own = job_fork(scratch);
        if (!job_end(&own, write_rules(job, &own, &c, rollback->weight, &solution->strategy[at])))
            return false;
    }
    return solution->strategy;
}

bool rollback_risk_profile(Job *job, const Rollback *rollback, wald_risk_profile *profile) {
    size_t size = rollback_end_size(rollback);
    Outcomes outcomes = {0};
    for (size_t at = 0; at < rollback->ends.count; at += size) {
        const double *end = rollback->ends.items + at;
        if (!PUSH(job, &outcomes,
                  (wald_outcome){{NULL, objective_value(rollback->model, end[1])},
                                 {end[0] / rollback->weight}}))
            return false;
    }
    merge_equal(&outcomes, true);
    *profile = (wald_risk_profile){summarize_outcomes(outcomes.items, outcomes.count),
                                   outcomes.count, outcomes.items};
    return true;
}
