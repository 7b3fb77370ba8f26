/* Bayes' rule laid out for one quantity: its belief without the evidence, and with it. */
#include <math.h>
#include <string.h>

#include "decision/query.h"
#include "formats/source.h"
#include "model/graph.h"
#include "probability/numeric.h"

static bool believe_exactly(Job *job, const Model *model, wald_beliefs *beliefs) {
    wald_method asked = job->settings.method;
    job->settings.method = WALD_EXACT;
    bool ok = query_model(job, model, beliefs);
    job->settings.method = asked;
    if (!ok && job_recover(job, WALD_UNSUPPORTED))
        return fail(job, WALD_UNSUPPORTED,
                    "--steps needs a model that can be answered exactly; ask without it");
    if (!ok && job_recover(job, WALD_TOO_LARGE))
        return fail(job, WALD_TOO_LARGE,
                    "--steps needs an exact answer, which takes more memory or work than the "
                    "limits allow; ask without it");
    return ok;
}

static double probability_of(const wald_belief *belief, wald_value state, size_t hint) {
    for (size_t i = 0; i < belief->outcome_count; i++) {
        const wald_outcome *outcome = &belief->outcomes[(hint + i) % belief->outcome_count];
        wald_value value = outcome->value;
        if (state.label ? value.label && strcmp(value.label, state.label) == 0
                        : !value.label && values_tie(value.number, state.number, 0))
            return outcome->probability.value;
    }
    return 0;
}

static bool check_question(Job *job, const Model *model, const char *expression) {
    if (model->questions.count != 1)
        return fail(job, WALD_BAD_USAGE, "--steps is for one quantity; name one element of '%s'",
                    expression);
    const bool *affected = model_affected(job, model);
    if (affected && affected[model->questions.items[0].quantity])
        return fail(job, WALD_BAD_INPUT,
                    "'%s' depends on a decision, so it has no prior; fix the decision with --do",
                    expression);
    return affected;
}

static bool find_steps(Job *job, const Model *model, const char *expression, wald_steps *result) {
    Model unseen = *model;
    unseen.observations.count = unseen.plates.count = 0;
    wald_beliefs before = {0};
    wald_beliefs after = {0};
    if (!check_question(job, model, expression) || !believe_exactly(job, &unseen, &before))
        return false;
    const wald_belief *prior = before.beliefs;
    if (prior->outcome_count == 0)
        return fail(job, WALD_BAD_INPUT,
                    "--steps needs finitely many values, which '%s' does not have; ask about a "
                    "condition on it",
                    expression);
    if (!believe_exactly(job, model, &after))
        return false;
    *result = (wald_steps){prior->name, exp(after.log_evidence.value), prior->outcome_count,
                           NEW(job, wald_step, prior->outcome_count)};
    for (size_t i = 0; result->steps && i < result->count; i++) {
        wald_step *step = &result->steps[i];
        step->state = prior->outcomes[i].value;
        step->prior = prior->outcomes[i].probability.value;
        step->posterior = probability_of(after.beliefs, step->state, i);
        step->joint = step->posterior * result->evidence;
        step->likelihood = step->prior > 0 ? step->joint / step->prior : NAN;
    }
    return result->steps;
}

wald_steps *wald_query_steps(const wald_model *model, const char *expression,
                             const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    wald_steps *steps = NEW_RESULT(&job, wald_steps);
    const Model *asked = source_vary(&job, model, &(Variation){.questions = {1, &expression}});
    return job_finish(&job,
                      steps && asked && find_steps(&job, asked, expression, steps) ? steps : NULL);
}
