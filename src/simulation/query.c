/* Beliefs from simulated draws. */
#include <math.h>

#include "base/text.h"
#include "simulation/precision.h"
#include "simulation/questions.h"
#include "simulation/simulation.h"
#include "simulation/summary/survey.h"

enum { MOST_LISTED_OUTCOMES = 10000 };

typedef struct Query {
    const Model *model;
    wald_beliefs *beliefs;
} Query;

/* A number that may be "none" has a second group of draws: those in which it is. */
static bool measure_question(Job *job, const Asking *asking, size_t question, Measure *measure) {
    const Model *model = asking->draws.model;
    StreamColumn column = asking->columns[question];
    const Quantity *quantity = model_quantity(model, column.quantity);
    *measure = (Measure){column, quantity->type == TYPE_NUMBER, quantity->is_discrete};
    if (quantity->type == TYPE_NUMBER && (quantity->decision.skipped || quantity->is_fixed)) {
        measure->group = node_binary(asking->compiler, OP_EQUAL, column.node,
                                     node_number(asking->compiler, LABEL_NONE));
        measure->group_count = 2;
    }
    return model_quantity_values(job, model, column.quantity, MOST_LISTED_OUTCOMES,
                                 &measure->outcomes);
}

/* As in an exact answer, it then has no summary. If its values cannot be listed, it is "made". */
static bool report_skipped(Job *job, const wald_estimate chances[2], wald_belief *belief) {
    const wald_outcome outcomes[] = {{{"made"}, chances[0]}, {{"none"}, chances[1]}};
    belief->is_number = false;
    belief->summary = (wald_summary){0};
    if (!belief->outcome_count)
        belief->outcomes = COPY(job, wald_outcome, outcomes, belief->outcome_count = 2);
    return !job_failed(job);
}

/* With no hits in n draws, a chance above this would have shown one 95% of the time. */
static double chance_at_most(const Draws *draws) {
    double n = draws->particles ? draws->particles->effective_draws : (double)draws->count;
    return -expm1(log(0.05) / n);
}

static bool fill_belief(Job *job, const Draws *draws, const Question *question,
                        const Measure *measure, const Figures *figures, wald_belief *belief) {
    ValueType type = model_quantity(draws->model, question->quantity)->type;
    *belief = (wald_belief){.name = text_duplicate(job, question->text),
                            .is_condition = type == TYPE_CONDITION,
                            .is_number = type == TYPE_NUMBER,
                            .outcome_count = measure->outcomes.count,
                            .outcomes = NEW(job, wald_outcome, measure->outcomes.count)};
    if (belief->is_number)
        belief->summary = figures->summary;
    for (size_t i = 0; belief->outcomes && i < belief->outcome_count; i++)
        belief->outcomes[i] = (wald_outcome){
            model_export(job, draws->model, measure->outcomes.items[i]), figures->chances[i],
            figures->chances[i].value == 0 ? chance_at_most(draws) : 0};
    const wald_estimate *groups = figures->chances + measure->outcomes.count;
    return measure->group_count && groups[1].value > 0 ? report_skipped(job, groups, belief)
                                                       : !job_failed(job);
}

/* A chance with no hits has no standard error, so its bound stands in: squared, it is as many
 * draws short as the bound itself is. */
static double headline_error(const Job *job, const wald_belief *belief) {
    if (belief->is_number && belief->summary.mean.se != 0)
        return belief->summary.mean.se;
    double error = 0, precision = job->settings.precision;
    for (size_t i = 0; i < belief->outcome_count; i++) {
        const wald_outcome *outcome = &belief->outcomes[i];
        error = fmax(error,
                     fmax(outcome->probability.se, sqrt(outcome->probability_at_most * precision)));
    }
    return error;
}

static bool note_missing_moments(Job *job, const wald_belief *belief, wald_strings *notes) {
    if (!belief->is_number || !isnan(belief->summary.sd.value))
        return true;
    return add_note(job, notes,
                    text_format(job,
                                "The draws of %s show no %s: the farthest are infinite, or fall "
                                "off too slowly for one to settle. Use its quantiles.",
                                belief->name,
                                isnan(belief->summary.mean.value) ? "mean" : "standard deviation"));
}

static bool attempt_query(Job *job, void *context, uint64_t *draws, double *error) {
    const Model *model = ((Query *)context)->model;
    wald_beliefs *beliefs = ((Query *)context)->beliefs;
    size_t count = model->questions.count;
    Job scratch = job_fork(job);
    Asking asking;
    Measure *measures = NEW(&scratch, Measure, count);
    bool ok = measures && ask_questions(&scratch, model, *draws, &asking);
    for (size_t i = 0; ok && i < count; i++)
        ok = measure_question(&scratch, &asking, i, &measures[i]);
    const Figures *figures =
        ok ? survey_measures(&scratch, &asking.draws, asking.compiler, measures, count) : NULL;
    if (!figures)
        return job_end(&scratch, false);
    const Particles *particles = asking.draws.particles;
    *beliefs =
        (wald_beliefs){.method = WALD_SIMULATION,
                       .draws = *draws = asking.draws.count,
                       .effective_draws = particles ? particles->effective_draws : 0,
                       .has_evidence = model_has_evidence(model),
                       .log_evidence = particles ? particles->log_evidence : (wald_estimate){0},
                       .count = count,
                       .beliefs = NEW(job, wald_belief, count),
                       .notes = beliefs->notes};
    beliefs->log_evidence.value += model->absorbed_log_evidence;
    *error = 0;
    for (size_t i = 0; i < count && !job_failed(job); i++) {
        wald_belief *belief = &beliefs->beliefs[i];
        if (fill_belief(job, &asking.draws, &model->questions.items[i], &measures[i], &figures[i],
                        belief) &&
            note_missing_moments(job, belief, &beliefs->notes))
            *error = fmax(*error, headline_error(job, belief));
    }
    return job_end(&scratch, !job_failed(job));
}

bool simulate_query(Job *job, const Model *model, wald_beliefs *beliefs) {
    return attempt_to_precision(job, model, attempt_query, &(Query){model, beliefs},
                                &beliefs->notes);
}
