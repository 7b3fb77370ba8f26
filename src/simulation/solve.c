/* The best strategy that simulation finds, as a solution. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "probability/numeric.h"
#include "simulation/precision.h"
#include "simulation/simulation.h"
#include "simulation/strategy/rules.h"
#include "simulation/strategy/tune.h"

typedef struct Solving {
    const Model *model;
    wald_solution *solution;
    bool wants_tuning_errors;
} Solving;

static bool export_options(Job *job, const Choice *choice, wald_solution *solution) {
    const Model *model = choice->outline.model;
    solution->option_count = choice->candidates.count;
    if (!(solution->options = NEW(job, wald_option, solution->option_count)))
        return false;
    for (size_t i = 0; i < solution->option_count; i++) {
        const Worth *worth = &choice->worths[i];
        double behind = fabs(solution->value.value - worth->value.value);
        bool is_tied = values_tie(solution->value.value, worth->value.value, 0);
        solution->options[i] = (wald_option){
            .option = model_export(job, model, choice->candidates.items[i]->opening[0]),
            .value = worth->value,
            .shortfall = {is_tied ? 0 : behind, worth->gap_se},
            .tied = is_tied,
            .report = COPY(job, wald_estimate, worth->report, model->questions.count)};
        solution->too_close |= choice->is_running[i] && !is_tied && behind < 2 * worth->gap_se;
    }
    return !job_failed(job);
}

/* A `between` has only its best value to report on. */
static bool export_first_decision(Job *job, const Choice *choice, wald_solution *solution) {
    const Outline *outline = &choice->outline;
    if (!outline->decisions.count)
        return true;
    const Quantity *first = outline_decision(outline, 0);
    solution->first_decision = text_duplicate(job, first->name);
    solution->has_best = outline->opening > 0;
    if (solution->has_best)
        solution->best =
            model_export(job, outline->model, choice->candidates.items[choice->best]->opening[0]);
    bool has_options =
        solution->has_best && (!is_between(first) || outline->model->questions.count);
    return !job_failed(job) && (!has_options || export_options(job, choice, solution));
}

static bool export_profile(Job *job, const Choice *choice, wald_risk_profile *profile) {
    const Results *results = &choice->results;
    *profile = (wald_risk_profile){results->objective.summary,
                                   .outcomes = NEW(job, wald_outcome, results->outcomes.count)};
    for (size_t i = 0; profile->outcomes && i < results->outcomes.count; i++)
        if (results->objective.chances[i].value > 0)
            profile->outcomes[profile->outcome_count++] =
                (wald_outcome){{NULL, results->outcomes.items[i]}, results->objective.chances[i]};
    return profile->outcomes;
}

static bool add_caveats(Job *job, const Choice *choice, wald_solution *solution) {
    if (isnan(solution->risk_profile.summary.sd.value))
        add_note(job, &solution->notes,
                 "The draws of the objective show no standard deviation: the farthest fall off too "
                 "slowly. The standard errors of values may therefore be too small.");
    for (size_t i = 0; i < choice->candidates.count; i++)
        if (choice->worths[i].is_unsettled)
            add_note(job, &solution->notes,
                     text_format(job,
                                 "%s = %s may be much worse than shown: its value rests on losses "
                                 "too rare for the draws to reach.",
                                 solution->first_decision,
                                 model_show(job, choice->outline.model,
                                            choice->candidates.items[i]->opening[0])));
    if (choice->dropped)
        add_note(job, &solution->notes,
                 text_format(job,
                             "%zu options that had clearly lost were valued on as few as %" PRIu64
                             " draws.",
                             choice->dropped, choice->screened_with));
    return !job_failed(job);
}

static bool export_solution(Job *job, const Choice *choice, wald_solution *solution) {
    const Outline *outline = &choice->outline;
    const Model *model = outline->model;
    const Particles *particles = choice->draws.particles;
    *solution = (wald_solution){.method = WALD_SIMULATION,
                                .draws = choice->draws.count,
                                .effective_draws = particles ? particles->effective_draws : 0,
                                .minimizing = model->minimizing,
                                .risk_tolerance = model->risk_tolerance,
                                .value = choice->worths[choice->best].value,
                                .is_lower_bound = outline->opening < outline->decisions.count,
                                .notes = solution->notes};
    for (size_t at = outline->opening; at < outline->decisions.count; at++)
        if (choice->candidates.items[choice->best]->policies[at]->has_regression)
            solution->method = WALD_REGRESSION;
    return export_first_decision(job, choice, solution) &&
           model_question_texts(job, model, &solution->reported) &&
           export_strategy(job, choice, solution) &&
           export_profile(job, choice, &solution->risk_profile) &&
           add_caveats(job, choice, solution);
}

static bool add_tuning_errors(Job *scratch, const Choice *choice, wald_solution *solution) {
    double *errors = NEW(scratch, double, choice->outline.opening);
    if (!errors || !find_tuning_errors(scratch, &choice->tuned_on,
                                       choice->candidates.items[choice->best], errors))
        return false;
    for (size_t at = 0; at < choice->outline.opening; at++)
        solution->strategy[at].rules[0].choose_se = errors[at];
    solution->best_se = errors[0];
    return true;
}

static bool attempt_solution(Job *job, void *context, uint64_t *draws, double *error) {
    const Solving *solving = context;
    Job scratch = job_fork(job);
    Choice choice;
    bool ok = choose_strategy(&scratch, solving->model, *draws, &choice) &&
              export_solution(job, &choice, solving->solution) &&
              (!solving->wants_tuning_errors || !choice.tuned_on.count ||
               add_tuning_errors(&scratch, &choice, solving->solution));
    *draws = solving->solution->draws;
    *error = solving->solution->value.se;
    return job_end(&scratch, ok);
}

bool simulate_solve(Job *job, const Model *model, wald_solution *solution) {
    return attempt_to_precision(job, model, attempt_solution, &(Solving){model, solution, true},
                                &solution->notes);
}

bool simulate_options(Job *job, const Model *model, wald_solution *solution) {
    return attempt_to_precision(job, model, attempt_solution, &(Solving){model, solution, false},
                                &solution->notes);
}

double **simulate_reports(Job *job, const Model *model, uint64_t *draws) {
    Outline *outline = NEW(job, Outline, 1);
    Strategies candidates = {0};
    Draws fresh, unused;
    if (!outline || !outline_new(job, model, outline) ||
        !find_candidates(job, outline, *draws, &candidates, &unused) ||
        !draws_open(job, model, DRAWS_TO_REPORT, *draws, &fresh))
        return NULL;
    Compiler *compiler = compiler_new(job, model);
    LIST(StreamColumn) columns = {0};
    for (size_t i = 0; i < candidates.count; i++) {
        World *world = strategy_world(job, candidates.items[i], &fresh, compiler, NULL);
        for (size_t k = 0; k < model->questions.count; k++)
            if (!PUSH(job, &columns, stream_column(world, model->questions.items[k].quantity)))
                return NULL;
    }
    *draws = fresh.count;
    return stream_collect(job, stream_new(job, &fresh, compiler, columns.items, columns.count), 0,
                          draws_range_count(&fresh));
}
