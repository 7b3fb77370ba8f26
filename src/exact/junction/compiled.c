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
};

struct wald_case {
    const wald_network *compiled;
    Propagation *run;
    bool is_propagated;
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
    return compiled->junction;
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
    propagation_observe(findings->run, 0, variable_at(findings->compiled, variable), state);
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
    findings->is_propagated = false;
    return true;
}

void wald_case_clear(wald_case *findings) {
    propagation_clear(findings->run);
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
    if (position == NO_INDEX || !bring_up_to_date(&job, findings))
        return NULL;
    propagate_to(findings->run, variable_at(compiled, position));
    return findings->run->posteriors +
           compiled->junction->first_slot[variable_at(compiled, position)];
}

bool wald_case_log_evidence(wald_case *findings, double *log_evidence, wald_error *error) {
    Job job = job_begin_again(&findings->compiled->settings, findings->run->isa, error);
    if (!bring_up_to_date(&job, findings))
        return false;
    *log_evidence = findings->run->log_evidence[0];
    return true;
}
