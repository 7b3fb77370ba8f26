/* The public handles: a compiled network, and one case's findings on it. */
#include <math.h>

#include "base/text.h"
#include "exact/junction/cases.h"
#include "exact/junction/junction.h"
#include "formats/source.h"

/* The search for a good tree assumes that it will be used about this often. */
#define EXPECTED_CASES 1000.0

struct wald_network {
    wald_settings settings;
    const Network *network;
    const Junction *junction;
    size_t count;
    wald_variable *variables;
    size_t *quantities; /* Of each of those. */
    Map positions;      /* Among them, by name. */

    /* Findings that share no ancestor with a variable leave it at its prior, which needs no
     * propagation. Variables share an ancestor only if they share a root, so each root has one of
     * 64 bits. `priors` is NULL if the model has evidence of its own. */
    const double *priors; /* For each slot. */
    uint64_t *roots;      /* For each variable, those above it. */
    uint64_t *reach;      /* For each slot, those that a finding of that state involves. */
};

struct wald_case {
    const wald_network *compiled;
    Propagation *run;
    bool is_propagated;
    uint64_t reach; /* Of all findings since it was cleared. */
};

static bool choose_quantities(Job *job, const Model *model, wald_strings names, Indices *chosen) {
    for (size_t i = 0; i < names.count; i++)
        if (!model_select(job, model, names.items[i], chosen))
            return false;
    return names.count > 0 || model_varying(job, model, chosen);
}

static bool list_variables(Job *job, wald_network *compiled, bool *is_listed) {
    const Network *network = compiled->network;
    for (size_t i = 0; i < compiled->count; i++) {
        size_t quantity = compiled->quantities[i];
        const char *name = model_quantity(network->model, quantity)->name;
        const Variable *variable = network_variable(network, network->variable_of[quantity]);
        if (variable->is_cut)
            return fail(job, WALD_UNSUPPORTED,
                        "'%s' is, or depends on, a count with no upper bound; truncate the count",
                        name);
        is_listed[network->variable_of[quantity]] = true;
        compiled->variables[i] =
            export_variable(job, network->model, quantity, name, variable->values, variable->count);
        if (!map_put_name(job, &compiled->positions, name, i))
            return false;
    }
    return !job_failed(job);
}

/* Only propagation can tell whether a finding is impossible, unless no row rules its state out. */
static uint64_t reach_of(const Variable *variable, size_t state, uint64_t roots) {
    for (size_t row = 0; row < variable->rows; row++)
        if (!variable->table || variable->table[row * variable->count + state] == 0)
            return UINT64_MAX;
    return roots;
}

static bool trace_roots(Job *job, wald_network *compiled) {
    const size_t *first_slot = compiled->junction->first_slot;
    size_t count = compiled->junction->variable_count;
    uint64_t *roots = compiled->roots = NEW(job, uint64_t, count);
    if (!roots || !(compiled->reach = NEW(job, uint64_t, first_slot[count])))
        return false;
    for (size_t i = 0, found = 0; i < count; i++) {
        const Variable *variable = network_variable(compiled->network, i);
        roots[i] = variable->parent_count ? 0 : UINT64_C(1) << found++ % 64;
        for (size_t k = 0; k < variable->parent_count; k++)
            roots[i] |= roots[variable->parents[k]];
        for (size_t state = 0; state < variable->count; state++)
            compiled->reach[first_slot[i] + state] = reach_of(variable, state, roots[i]);
    }
    return true;
}

static bool find_priors(Job *job, wald_network *compiled) {
    const Junction *junction = compiled->junction;
    Job scratch = job_fork(job);
    Propagation *run = propagation_new(&scratch, junction);
    if (run) {
        run->watcher = job;
        propagate(run);
        compiled->priors =
            COPY(job, double, run->posteriors, junction->first_slot[junction->variable_count]);
    }
    return job_end(&scratch, !job_failed(job));
}

static bool compile(Job *job, const Model *model, wald_strings names, wald_network *compiled) {
    Indices chosen = {0};
    if (!choose_quantities(job, model, names, &chosen))
        return false;
    const Network *network = tabulate(job, model, &(Tabulation){chosen.count, chosen.items});
    if (!network)
        return false;
    *compiled = (wald_network){job->settings, network, .count = chosen.count,
                               .variables = NEW(job, wald_variable, chosen.count),
                               .quantities = chosen.items};
    compiled->settings.progress = NULL; /* The caller's callbacks end with its call. */
    compiled->settings.distribute = NULL;
    bool *is_listed = NEW(job, bool, network->variables.count);
    if (job_failed(job) || !list_variables(job, compiled, is_listed))
        return false;
    compiled->junction =
        junction_compile(job, network, &(JunctionRequest){is_listed, is_listed, EXPECTED_CASES});
    return compiled->junction && trace_roots(job, compiled) &&
           (network->likelihoods.count > 0 || network->log_scale != 0 ||
            find_priors(job, compiled));
}

wald_network *wald_network_compile(const wald_model *model, wald_strings names,
                                   const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    wald_network *compiled = NEW_RESULT(&job, wald_network);
    return job_finish(
        &job, compiled && compile(&job, source_model(model), names, compiled) ? compiled : NULL);
}

const wald_variable *wald_network_variable(const wald_network *network, size_t index) {
    return index < network->count ? &network->variables[index] : NULL;
}

static size_t position_of(Job *job, const wald_network *compiled, const char *name) {
    size_t position = map_get_name(&compiled->positions, name);
    if (position != NO_INDEX)
        return position;
    Suggestion search = {.typed = name};
    for (size_t i = 0; i < compiled->count; i++)
        suggestion_offer(&search, compiled->variables[i].name);
    job_record(job, WALD_BAD_INPUT, "the compiled network has no quantity '%s'%s", name,
               suggestion_hint(&search));
    return NO_INDEX;
}

static size_t variable_at(const wald_network *compiled, size_t position) {
    return compiled->network->variable_of[compiled->quantities[position]];
}

const wald_variable *wald_network_find(const wald_network *network, const char *name,
                                       wald_error *error) {
    Job job = job_begin(&network->settings, error);
    return wald_network_variable(network, position_of(&job, network, name));
}

wald_case *wald_case_new(const wald_network *network, wald_error *error) {
    Job job = job_begin(&network->settings, error);
    wald_case *findings = NEW_RESULT(&job, wald_case);
    if (findings)
        *findings = (wald_case){network, propagation_new(&job, network->junction)};
    return job_finish(&job, findings && findings->run ? findings : NULL);
}

void wald_case_observe_at(wald_case *findings, size_t variable, size_t state) {
    const wald_network *compiled = findings->compiled;
    size_t observed = variable_at(compiled, variable);
    propagation_observe(findings->run, 0, observed, state);
    findings->reach |= compiled->reach[compiled->junction->first_slot[observed] + state];
    findings->is_propagated = false;
}

static bool observe(Job *job, wald_case *findings, const char *name, const char *text) {
    const wald_network *compiled = findings->compiled;
    size_t position = position_of(job, compiled, name);
    double value;
    if (position == NO_INDEX ||
        !value_named(job, compiled->network->model, compiled->quantities[position], text, &value))
        return false;
    size_t variable = variable_at(compiled, position);
    size_t state = variable_state(network_variable(compiled->network, variable), value);
    if (state == NO_INDEX)
        return fail(job, WALD_IMPOSSIBLE, "the finding is impossible: '%s' is never %s", name,
                    text);
    wald_case_observe_at(findings, position, state);
    return true;
}

bool wald_case_observe(wald_case *findings, const char *name, const char *state,
                       wald_error *error) {
    if (!state)
        return wald_case_weigh(findings, name, NULL, 0, error);
    Job job = job_begin_again(&findings->compiled->settings, findings->run->isa, error);
    return job_end(&job, observe(&job, findings, name, state));
}

bool wald_case_weigh(wald_case *findings, const char *name, const double *likelihood, size_t count,
                     wald_error *error) {
    const wald_network *compiled = findings->compiled;
    Job job = job_begin_again(&compiled->settings, findings->run->isa, error);
    size_t position = position_of(&job, compiled, name);
    if (position == NO_INDEX)
        return false;
    if (likelihood && count != compiled->variables[position].state_count)
        return fail(&job, WALD_BAD_INPUT, "'%s' has %zu states, and the likelihood has %zu weights",
                    name, compiled->variables[position].state_count, count);
    for (size_t i = 0; likelihood && i < count; i++)
        if (!(likelihood[i] >= 0 && likelihood[i] < INFINITY))
            return fail(&job, WALD_BAD_INPUT, "the weights for '%s' must be finite, and 0 or more",
                        name);
    propagation_weigh(findings->run, 0, variable_at(compiled, position), likelihood, count);
    findings->reach |= likelihood ? UINT64_MAX : 0;
    findings->is_propagated = false;
    return true;
}

void wald_case_clear(wald_case *findings) {
    propagation_clear(findings->run);
    findings->reach = 0;
    findings->is_propagated = false;
}

static bool bring_up_to_date(Job *job, wald_case *findings) {
    if (!findings->is_propagated)
        propagate_changes(findings->run);
    findings->is_propagated = true;
    double log_evidence = findings->run->log_evidence[0];
    return log_evidence > -INFINITY
               ? network_check_floor(job, findings->compiled->network, log_evidence)
               : network_refuse_evidence(job);
}

const double *wald_case_posterior(wald_case *findings, const char *name, wald_error *error) {
    const wald_network *compiled = findings->compiled;
    Job job = job_begin_again(&compiled->settings, findings->run->isa, error);
    size_t position = position_of(&job, compiled, name);
    if (position == NO_INDEX)
        return NULL;
    size_t variable = variable_at(compiled, position);
    size_t slot = compiled->junction->first_slot[variable];
    if (compiled->priors && !(findings->reach & compiled->roots[variable]))
        return compiled->priors + slot;
    if (!bring_up_to_date(&job, findings))
        return NULL;
    propagate_to(findings->run, variable);
    return findings->run->posteriors + slot;
}

bool wald_case_log_evidence(wald_case *findings, double *log_evidence, wald_error *error) {
    Job job = job_begin_again(&findings->compiled->settings, findings->run->isa, error);
    if (!bring_up_to_date(&job, findings))
        return false;
    *log_evidence = findings->run->log_evidence[0];
    return true;
}
