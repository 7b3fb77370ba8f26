/* The most probable explanation of a model's evidence. */
#include <math.h>

#include "base/text.h"
#include "decision/method.h"
#include "exact/junction/junction.h"
#include "formats/source.h"
#include "model/evaluate.h"
#include "model/graph.h"
#include "wald/network.h"

/* The furthest that an unbounded count can be followed before its probabilities underflow. */
#define GREATEST_DEPTH 690.0

/* Sets the value of each chance quantity. An explanation that needs a value of a count which was
 * left out is at most exp(-depth) times as likely as the likeliest evidence, so `needed` is set to
 * a depth at which no such explanation could beat the one found. */
static bool explain_to_depth(Job *job, const Model *model, const Tabulation *request,
                             double *values, wald_explanation *result, double *needed) {
    const Network *network = tabulate(job, model, request);
    size_t *states = network ? NEW(job, size_t, network->variables.count) : NULL;
    *needed = !network || network->is_cut ? GREATEST_DEPTH : 0;
    if (!states || !junction_most_probable(job, network, states, &result->log_probability) ||
        !network_check_floor(job, network, result->log_probability) ||
        !junction_marginals(job, network, NULL, 0, NULL, &result->log_evidence))
        return false;
    *needed = network->is_cut ? network->log_scale - result->log_probability : 0;
    for (size_t i = 0; i < request->wanted_count; i++) {
        size_t variable = network->variable_of[request->wanted[i]];
        values[request->wanted[i]] = network_variable(network, variable)->values[states[variable]];
    }
    return true;
}

static bool explain_chance(Job *job, const Model *model, double *values, wald_explanation *result) {
    Indices chance = {0};
    for (size_t i = 0; i < model->quantities.count; i++)
        if (model_quantity(model, i)->kind == QUANTITY_CHANCE && !PUSH(job, &chance, i))
            return false;
    Tabulation request = {chance.count, chance.items, .depth = USUAL_DEPTH};
    double needed;
    bool found = explain_to_depth(job, model, &request, values, result, &needed);
    if (needed <= request.depth || (!found && !job_recover(job, WALD_IMPOSSIBLE)))
        return found;
    request.depth = fmin(needed + 1, GREATEST_DEPTH);
    return explain_to_depth(job, model, &request, values, result, &needed) &&
           (needed <= request.depth || fail(job, WALD_NO_ANSWER,
                                            "the best explanation may lie too far out in an "
                                            "unbounded count; truncate the count"));
}

static bool explain(Job *job, const Model *model, wald_explanation *result) {
    size_t count = model->quantities.count;
    double *values = NEW(job, double, count);
    bool *is_observed = NEW(job, bool, count);
    const bool *is_affected = model_affected(job, model);
    Indices listed = {0};
    if (job_failed(job) || !model_varying(job, model, &listed))
        return false;
    if (!explain_chance(job, model, values, result))
        return explain_no_exact_answer(job, "the most probable explanation needs an exact answer",
                                       "observe or fix more of the model");
    for (size_t i = 0; i < count; i++)
        if (model_quantity(model, i)->kind == QUANTITY_FORMULA && !is_affected[i])
            values[i] =
                model_evaluate(model, model_quantity(model, i)->definition, (Outcome){values});
    for (size_t i = 0; i < model->observations.count; i++)
        if (model->observations.items[i].kind == OBSERVED_VALUE)
            is_observed[model->observations.items[i].quantity] = true;
    result->assignments = NEW(job, wald_assignment, listed.count);
    for (size_t i = 0; result->assignments && i < listed.count; i++) {
        size_t quantity = listed.items[i];
        if (isnan(values[quantity]))
            return model_blame(job, model, quantity, values);
        if (!is_affected[quantity])
            result->assignments[result->count++] = (wald_assignment){
                text_duplicate(job, model_quantity(model, quantity)->name),
                model_export(job, model, values[quantity]), is_observed[quantity]};
    }
    return !job_failed(job);
}

wald_explanation *wald_most_probable(const wald_model *model, const wald_settings *settings,
                                     wald_error *error) {
    Job job = job_begin(settings, error);
    wald_explanation *result = NEW_RESULT(&job, wald_explanation);
    return job_finish(&job, result && explain(&job, source_model(model), result) ? result : NULL);
}
