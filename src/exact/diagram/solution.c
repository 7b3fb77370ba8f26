/* From a model to its solution: by tables, by running its options through its scenarios, or by
 * rolling back its tree. */
#include "base/text.h"
#include "exact/deepen.h"
#include "exact/diagram.h"
#include "exact/diagram/rollback/rollback.h"
#include "exact/diagram/scenarios.h"
#include "exact/diagram/strategy.h"
#include "model/build.h"
#include "model/graph.h"

/* A brief try takes about a twentieth of a second either way, and the tree's long one ten times
 * that. */
enum {
    FEWEST_TREE_NODES = 8,
    BRIEF_TABLE_BYTES = 64 << 20,
    BRIEF_TREE_STEPS = 10000000,
    MOST_TREE_STEPS = 100000000
};

/* To set up a table for an operation costs as much as a hundred evaluations of it, so a cohort
 * under a few options is quicker as a tree. */
enum { FEW_COMBINATIONS = 64, MANY_OPERATIONS = 2000 };

typedef enum Detail { ONLY_VALUE, WITH_OPTIONS, WITH_EVERYTHING } Detail;

typedef struct Request {
    const Model *model;
    Detail detail;
    wald_solution *solution;
    size_t most_bytes;   /* For the tables that find the strategy, if not 0. */
    wald_solution *each; /* See diagram_options_after; or NULL. */
    bool is_settled;     /* The last attempt, if at the usual depth, needs no second opinion. */
} Request;

/* The first decision. If it knows nothing, it has for each state a utility, minus infinity where
 * that is not allowed, and perhaps the mean of each question. */
typedef struct Listing {
    const char *name;
    size_t count;
    const double *states, *utilities;
    double *const *means;
} Listing;

static wald_solution solution_new(const Model *model, double utility, bool is_proven) {
    return (wald_solution){WALD_EXACT,
                           .minimizing = model->minimizing,
                           .risk_tolerance = model->risk_tolerance,
                           .value = {objective_value(model, utility)},
                           .is_lower_bound = !is_proven,
                           .proven_best = is_proven};
}

static bool list_options(Job *job, const Model *model, const Listing *first,
                         wald_solution *solution) {
    solution->first_decision = text_duplicate(job, first->name);
    if (!first->utilities)
        return solution->first_decision;
    size_t best = first_best(first->utilities, first->count);
    solution->has_best = true;
    solution->best = model_export(job, model, first->states[best]);
    solution->options = NEW(job, wald_option, first->count);
    solution->option_count = 0;
    for (size_t state = 0; !job_failed(job) && state < first->count; state++) {
        double utility = first->utilities[state];
        if (utility == -INFINITY)
            continue;
        bool is_tied = values_tie(utility, first->utilities[best], 0);
        wald_estimate *report = NEW(job, wald_estimate, model->questions.count);
        for (size_t k = 0; report && first->means && k < model->questions.count; k++)
            report[k].value = first->means[k][state];
        solution->options[solution->option_count++] =
            (wald_option){.option = model_export(job, model, first->states[state]),
                          .value = {objective_value(model, utility)},
                          .shortfall = {is_tied ? 0 : first->utilities[best] - utility},
                          .tied = is_tied,
                          .report = report};
    }
    return !job_failed(job);
}

/* The first decision is left to chance, and the later ones follow their policies. */
static bool report_mean(Job *scratch, const Strategy *strategy, size_t total,
                        wald_solution *solution) {
    const Network *network = strategy->network;
    const size_t *first = &strategy->policies[0].decision;
    Potential **tables = COPY(scratch, Potential *, strategy->tables, network->variables.count);
    Buckets buckets = {network, tables, &network->totals[total], .kept = {(size_t *)first, 1}};
    if (!tables)
        return false;
    tables[*first] = NULL;
    if (!buckets_collect(scratch, &buckets))
        return false;
    const double *means = buckets.root->utilities;
    for (size_t state = 0, option = 0; means && state < buckets.root->size; state++)
        if (strategy->options[state] > -INFINITY)
            solution->options[option++].report[total].value = means[state];
    return true;
}

static bool describe_options(Job *job, Job *scratch, const Strategy *strategy,
                             wald_solution *solution) {
    const Model *model = strategy->network->model;
    const Variable *first = network_variable(strategy->network, strategy->policies[0].decision);
    bool ok = list_options(job, model,
                           &(Listing){first->name, first->count, first->values, strategy->options},
                           solution);
    for (size_t i = 0; ok && strategy->options && i < model->questions.count; i++)
        ok = report_mean(scratch, strategy, i, solution);
    return ok;
}

/* The row of the second policy that follows a state of the first decision. */
static size_t row_after(const Strategy *strategy, size_t state, size_t *states) {
    const Network *network = strategy->network;
    const Policy *second = &strategy->policies[1];
    states[strategy->policies[0].decision] = state;
    for (size_t i = 0; i < network->variables.count; i++) {
        const Variable *v = network_variable(network, i);
        if (v->function)
            states[i] = v->function[scope_cell(network, v->parents, v->parent_count, states)];
    }
    return scope_cell(network, second->scope.items, second->scope.count, states);
}

/* A policy's worths leave out what it does not affect, so they only say how far each option is
 * behind the best. */
static bool describe_each(Job *job, Job *scratch, const Strategy *strategy, wald_solution *each) {
    const Network *network = strategy->network;
    size_t count = network_variable(network, strategy->policies[0].decision)->count;
    for (size_t i = 0; i < count; i++)
        each[i] = solution_new(network->model, strategy->options[i], true);
    const Variable *second =
        strategy->count > 1 ? network_variable(network, strategy->policies[1].decision) : NULL;
    if (!second || second->known_count > 0)
        return true;
    Stretch *reader = stretch_new(scratch, strategy->policies[1].worths, 1);
    size_t *states = NEW(scratch, size_t, network->variables.count);
    double *utilities = NEW(scratch, double, second->count);
    for (size_t i = 0; !job_failed(job) && i < count; i++) {
        stretch_seek(reader, row_after(strategy, i, states));
        const double *worths = read_worths(reader);
        double best = reader->kernels->greatest(worths, second->count);
        for (size_t k = 0; k < second->count; k++)
            utilities[k] = strategy->options[i] - (best - worths[k]);
        list_options(job, network->model,
                     &(Listing){second->name, second->count, second->values, utilities}, &each[i]);
    }
    return !job_failed(job);
}

static bool describe(Job *job, Job *scratch, const Strategy *strategy, Detail detail, double depth,
                     wald_solution *solution) {
    const Model *model = strategy->network->model;
    *solution = solution_new(model, strategy->value, strategy->is_proven);
    if (detail == ONLY_VALUE)
        return true;
    if (!model_question_texts(job, model, &solution->reported) ||
        (strategy->count > 0 && !describe_options(job, scratch, strategy, solution)))
        return false;
    return detail == WITH_OPTIONS || strategy_consequences(job, scratch, strategy, depth, solution);
}

static bool list_figures(Job *job, wald_solution *solution, Attempt *attempt) {
    wald_summary *summary = &solution->risk_profile.summary;
    double scale = fabs(solution->value.value);
    bool ok = PUSH(job, &attempt->figures, (Figure){&solution->value.value}) &&
              PUSH(job, &attempt->figures, (Figure){&summary->sd.value, scale}) &&
              PUSH(job, &attempt->figures, (Figure){&summary->mean.value, scale});
    for (size_t i = 0; ok && i < solution->option_count; i++) {
        wald_option *option = &solution->options[i];
        ok = PUSH(job, &attempt->figures, (Figure){&option->value.value, scale});
        for (size_t k = 0; ok && k < solution->reported.count; k++)
            ok = PUSH(job, &attempt->figures, (Figure){&option->report[k].value});
    }
    return ok;
}

static const Network *tabulate_diagram(Job *job, const Request *request, double depth) {
    const Model *model = request->model;
    size_t count = request->detail == ONLY_VALUE ? 0 : model->questions.count;
    size_t *totals = NEW(job, size_t, count);
    for (size_t i = 0; totals && i < count; i++)
        totals[i] = model->questions.items[i].quantity;
    Tabulation wanted = {
        .with_objective = true, .total_count = count, .totals = totals, .depth = depth};
    return totals ? tabulate(job, model, &wanted) : NULL;
}

/* Whether no figure would move by 1e-11 of its scale if what was cut off came to the most that the
 * terms can. Payoffs that outgrow a tail are already huge at its cut. */
static bool is_cut_harmless(const Network *network, const Request *request) {
    double lost = (double)network->variables.count * exp(-USUAL_DEPTH) * network->terms_size;
    double value = fabs(request->solution->value.value);
    double sd = request->solution->risk_profile.summary.sd.value;
    return lost <= 1e-11 * value && (request->detail != WITH_EVERYTHING ||
                                     lost * network->terms_size <= 1e-11 * fmax(value, sd) * sd);
}

static bool attempt_solution(Job *job, void *context, Attempt *attempt) {
    Request *request = context;
    Job scratch = job_fork(job);
    if (request->most_bytes)
        job_set_apart(&scratch, request->most_bytes);
    Strategy strategy;
    const Network *network = tabulate_diagram(&scratch, request, attempt->depth);
    attempt->is_uncut = network && !network->is_cut;
    bool is_found = network && strategy_find(&scratch, network, &strategy);
    job_rejoin(&scratch, job);
    if (!is_found)
        return job_end(&scratch, false);
    attempt->log_likelihood = strategy.log_evidence - network->log_scale;
    bool ok =
        describe(job, &scratch, &strategy, request->detail, attempt->depth, request->solution) &&
        (!request->each || describe_each(job, &scratch, &strategy, request->each)) &&
        list_figures(job, request->solution, attempt);
    request->is_settled = ok && (attempt->is_uncut || is_cut_harmless(network, request));
    return job_end(&scratch, ok);
}

/* Evidence or a risk tolerance can make much of a tail, and a question has a scale of its own.
 * Without them, one attempt is usually enough. */
static bool solve_by_tables(Job *job, Request request) {
    const Model *model = request.model;
    const wald_solution *solution = request.solution;
    if (!model_has_evidence(model) && model->risk_tolerance == 0 && model->questions.count == 0 &&
        !attempt_solution(job, &request, &(Attempt){USUAL_DEPTH}))
        return false;
    if (!request.is_settled && !deepen(job, attempt_solution, &request))
        return false;
    bool is_finite = isfinite(solution->value.value);
    for (size_t i = 0; i < solution->option_count; i++)
        is_finite &= isfinite(solution->options[i].value.value) != 0;
    if (is_finite)
        return true;
    job_record(job, WALD_NO_ANSWER,
               "the objective's mean does not exist: it keeps changing as a count's tail is "
               "followed further; bound the count or the objective");
    job_locate(job, model_quantity(model, model->objective)->place);
    return false;
}

/* The first option that has no value, or else NO_INDEX. */
static size_t first_invalid(const Model *model, const OptionValues *values) {
    for (size_t i = 0; i < model_quantity(model, values->decision)->state_count; i++) {
        double sum = values->utilities[i];
        for (size_t k = 0; k < model->questions.count; k++)
            sum += values->means[k][i];
        if (isnan(sum))
            return i;
    }
    return NO_INDEX;
}

/* Tables over the best option alone give the rest of the solution, and over an invalid one the
 * cause. If they find no fault in that, they have the last word on all. */
static bool solve_from_values(Job *job, Job *scratch, const Request *request,
                              const OptionValues *values) {
    const Model *model = request->model;
    wald_solution *solution = request->solution;
    const Quantity *decision = model_quantity(model, values->decision);
    size_t count = decision->state_count, invalid = first_invalid(model, values);
    size_t taken = invalid != NO_INDEX ? invalid : first_best(values->utilities, count);
    Model *narrowed = model_copy(scratch, model);
    if (!narrowed)
        return false;
    narrowed->quantities.items[values->decision].states += taken;
    narrowed->quantities.items[values->decision].state_count = 1;
    if (!solve_by_tables(job, (Request){narrowed, request->detail, solution}))
        return false;
    if (invalid != NO_INDEX)
        return solve_by_tables(job, *request);
    if (request->detail == ONLY_VALUE)
        return true;
    solution->value = solution_new(model, values->utilities[taken], true).value;
    return list_options(job, model,
                        &(Listing){.name = decision->name,
                                   .count = count,
                                   .states = decision->states,
                                   .utilities = values->utilities,
                                   .means = values->means},
                        solution);
}

static bool describe_tree(Job *job, Job *scratch, const Request *request, Rollback *tree) {
    const Model *model = tree->model;
    wald_solution *solution = request->solution;
    *solution = solution_new(model, tree->utility, true);
    if (request->detail == ONLY_VALUE)
        return true;
    const Quantity *first =
        tree->decisions.count ? model_quantity(model, tree->decisions.items[0]) : NULL;
    if (!model_question_texts(job, model, &solution->reported) ||
        (first && !list_options(job, model,
                                &(Listing){.name = first->name,
                                           .count = first->state_count,
                                           .states = first->states,
                                           .utilities = tree->options,
                                           .means = tree->means},
                                solution)))
        return false;
    return request->detail == WITH_OPTIONS ||
           (rollback_rules(job, scratch, tree, solution) &&
            rollback_risk_profile(job, tree, &solution->risk_profile));
}

/* Leaves no error if the model is only too large for this, or not of its kind. */
static bool solve_as_tree(Job *job, const Request *request, double most_steps) {
    Job scratch = job_fork(job);
    Model asked = *request->model;
    asked.questions.count = request->detail == ONLY_VALUE ? 0 : asked.questions.count;
    Rollback tree;
    if (job_end(&scratch, roll_back_tree(&scratch, &asked, most_steps, &tree) &&
                              describe_tree(job, &scratch, request, &tree)))
        return true;
    job_recover_from_method(job);
    return false;
}

/* The number of chances and decisions, and of their combinations: infinite unless all are listed.
 */
static size_t count_nodes(const Model *model, double *combinations) {
    size_t nodes = 0;
    *combinations = 1;
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        if (quantity->kind == QUANTITY_FORMULA)
            continue;
        nodes++;
        *combinations *= quantity->state_count ? (double)quantity->state_count : INFINITY;
    }
    return nodes;
}

/* Tables suit a model whose paths meet again, and rolling back one whose paths do not. Either can
 * take ages where the other takes none, so each gets a short try before a long one. */
static bool solve_by_tables_or_tree(Job *job, Request request) {
    double combinations;
    size_t nodes = count_nodes(request.model, &combinations);
    bool is_long_formula =
        combinations <= FEW_COMBINATIONS && request.model->expressions.count >= MANY_OPERATIONS;
    if (is_long_formula && (solve_as_tree(job, &request, MOST_TREE_STEPS) || job_failed(job)))
        return !job_failed(job);
    if (nodes < FEWEST_TREE_NODES)
        return solve_by_tables(job, request);
    Request brief = request;
    brief.most_bytes = BRIEF_TABLE_BYTES;
    if (solve_by_tables(job, brief) || !job_recover(job, WALD_TOO_LARGE) ||
        solve_as_tree(job, &request, BRIEF_TREE_STEPS) || job_failed(job) ||
        solve_by_tables(job, request))
        return !job_failed(job);
    wald_error reason = *job->error;
    if (job_recover(job, WALD_TOO_LARGE) && !solve_as_tree(job, &request, MOST_TREE_STEPS) &&
        !job_failed(job))
        *job->error = reason;
    return !job_failed(job);
}

static bool solve(Job *job, const Model *model, Detail detail, wald_solution *solution) {
    Job scratch = job_fork(job);
    Request request = {model, detail, solution};
    OptionValues values;
    return job_end(&scratch,
                   value_over_scenarios(&scratch, model, &values) &&
                       (values.utilities ? solve_from_values(job, &scratch, &request, &values)
                                         : solve_by_tables_or_tree(job, request)));
}

bool diagram_solve(Job *job, const Model *model, wald_solution *solution) {
    return solve(job, model, WITH_EVERYTHING, solution);
}

bool diagram_options(Job *job, const Model *model, wald_solution *solution) {
    return solve(job, model, WITH_OPTIONS, solution);
}

bool diagram_options_after(Job *job, const Model *model, wald_solution *each) {
    return solve_by_tables(
        job, (Request){model, WITH_OPTIONS, &(wald_solution){0}, BRIEF_TABLE_BYTES, each});
}

bool diagram_value(Job *job, const Model *model, double *value) {
    Job scratch = job_fork(job);
    wald_solution solution = {0};
    bool ok = solve(&scratch, model, ONLY_VALUE, &solution);
    *value = solution.value.value;
    return job_end(&scratch, ok);
}
