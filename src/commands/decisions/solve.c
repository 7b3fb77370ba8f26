#include "commands/decisions/solve.h"

#include <math.h>

#include "commands/beliefs/charts.h"
#include "commands/beliefs/summary.h"
#include "commands/decisions/charts.h"

enum { MOST_NAMED_TIES = 4, MOST_LISTED_OUTCOMES = 12, MOST_LISTED_OPTIONS = 200, BEST_FEW = 15 };

static const char *value_name(const wald_solution *solution) {
    return solution->risk_tolerance > 0 ? "certain equivalent"
           : solution->minimizing       ? "expected cost"
                                        : "expected value";
}

static const char *value_title(const wald_solution *solution) {
    return solution->risk_tolerance > 0 ? "Certain equivalent"
           : solution->minimizing       ? "Expected cost"
                                        : "Expected value";
}

static bool is_best(const wald_solution *solution, const wald_option *option) {
    return solution->has_best && values_equal(option->option, solution->best);
}

const wald_option *next_best(const wald_solution *solution, const wald_option *last) {
    const wald_option *next = NULL;
    for (size_t i = 0; i < solution->option_count; i++) {
        const wald_option *option = &solution->options[i];
        double behind = option->shortfall.value;
        bool is_later = !last || behind > last->shortfall.value ||
                        (behind == last->shortfall.value && option > last);
        if (is_later && (!next || behind < next->shortfall.value))
            next = option;
    }
    return next;
}

static const wald_option *runner_up(const wald_solution *solution) {
    const wald_option *nearest = NULL;
    for (size_t i = 0; i < solution->option_count; i++) {
        const wald_option *option = &solution->options[i];
        if (!is_best(solution, option) &&
            (!nearest || option->shortfall.value < nearest->shortfall.value))
            nearest = option;
    }
    return nearest;
}

static const char *show_ties(Document *doc, const wald_solution *solution) {
    const char *names[MOST_NAMED_TIES];
    size_t count = 0;
    for (size_t i = 0; i < solution->option_count; i++) {
        const wald_option *option = &solution->options[i];
        if (option->tied && !is_best(solution, option) && count++ < MOST_NAMED_TIES)
            names[count - 1] = show_value(doc, option->option);
    }
    if (count > MOST_NAMED_TIES)
        return phrase(doc, "%s other options", show_count(doc, count));
    return text_join(doc->job, (wald_strings){count, names}, " and ");
}

/* How the best option stands against the next, as the end of a sentence. */
static const char *show_margin(Document *doc, const wald_solution *solution) {
    const wald_option *next = runner_up(solution);
    if (!next)
        return "";
    const char *name = show_choice(doc, next->option);
    if (next->tied)
        return phrase(doc, ", the same as for %s", show_ties(doc, solution));
    if (solution->too_close)
        return phrase(doc,
                      ", but the simulation cannot tell it from %s (%s behind); more --draws may",
                      name, show_estimate(doc, next->shortfall));
    return phrase(doc, ", which is %s %s than for %s = %s", show_estimate(doc, next->shortfall),
                  solution->minimizing ? "less" : "more", solution->first_decision, name);
}

static void add_recommendation(Document *doc, const wald_solution *solution) {
    const char *bound = !solution->is_lower_bound ? ""
                        : solution->minimizing    ? "at most "
                                                  : "at least ";
    const char *value =
        phrase(doc, "%s is %s%s", value_name(solution), bound, show_estimate(doc, solution->value));
    if (!solution->first_decision)
        headline(doc, "There is nothing to decide: the %s.", value);
    if (solution->has_best)
        headline(doc, "Choose %s = %s: its %s%s.", solution->first_decision,
                 show_tuned(doc, solution->best, solution->best_se), value,
                 show_margin(doc, solution));
    bool has_begun = solution->has_best;
    for (size_t i = solution->has_best; i < solution->policy_count; i++) {
        if (!solution->strategy[i].rule_count)
            continue;
        const char *policy =
            i < MOST_TOLD_DECISIONS ? show_policy(doc, &solution->strategy[i]) : NULL;
        if (!policy) {
            headline(doc, "%s the rules below.", has_begun ? "Then follow" : "Follow");
            break;
        }
        headline(doc, "%s %s.", has_begun ? "Then choose" : "Choose", policy);
        has_begun = true;
    }
    if (solution->first_decision && !solution->has_best)
        headline(doc, "The %s.", value);
}

static void put_option(const wald_solution *solution, const wald_option *option, Node *node) {
    put_estimate(node, "value", option->value);
    put_estimate(node, "shortfall", option->shortfall);
    Node *report = solution->reported.count ? put_figures(node, "report") : NULL;
    for (size_t i = 0; i < solution->reported.count; i++)
        put_estimate(report, solution->reported.items[i], option->report[i]);
}

static const Node *best_few(Document *doc, const wald_solution *solution) {
    Node *rows = aside_object(doc);
    const wald_option *option = NULL;
    for (size_t i = 0; i < BEST_FEW && (option = next_best(solution, option)); i++)
        put_option(solution, option, put_object(rows, show_value(doc, option->option)));
    say(doc, "The best %d of the %s options; --csv gives them all.", BEST_FEW,
        show_count(doc, solution->option_count));
    return rows;
}

static void add_option_table(Job *job, Document *doc, const wald_solution *solution,
                             const Node *options) {
    ReportColumn *columns = NEW(job, ReportColumn, 3 + solution->reported.count);
    if (!columns)
        return;
    columns[0] = (ReportColumn){"option", solution->first_decision, AS_KEY};
    columns[1] = (ReportColumn){"value", value_title(solution)};
    columns[2] = (ReportColumn){"shortfall", "Behind the best"};
    for (size_t i = 0; i < solution->reported.count; i++) {
        const char *name = solution->reported.items[i];
        columns[3 + i] = (ReportColumn){name, phrase(doc, "Mean %s", name), .within = "report"};
    }
    bool is_long = solution->option_count > MOST_LISTED_OPTIONS;
    add_table(doc, is_long ? best_few(doc, solution) : options, columns,
              3 + solution->reported.count);
    if (is_long)
        set_csv_table(doc, options, columns, 3 + solution->reported.count);
    Chart *chart =
        add_chart(doc, CHART_BARS, phrase(doc, "The options for %s", solution->first_decision),
                  solution->first_decision, value_title(solution));
    if (solution->has_best)
        chart_mark(chart, MARK_BEST, 0, 0, show_value(doc, solution->best));
    chart_series(chart, (Series){.rows = options, .y = "value"});
}

static void put_options(Job *job, Document *doc, const wald_solution *solution,
                        const wald_frontier *frontier) {
    Node **nodes = NEW(job, Node *, solution->option_count);
    if (!nodes || !solution->option_count)
        return;
    Node *options = put_object(doc->root, "options");
    Node *tied = NULL;
    for (size_t i = 0; i < solution->option_count; i++) {
        const wald_option *option = &solution->options[i];
        nodes[i] = put_object(options, show_value(doc, option->option));
        put_option(solution, option, nodes[i]);
        if (option->tied && !tied)
            tied = put_list(doc->root, "tied");
        if (option->tied)
            put_value(tied, NULL, option->option);
    }
    if (solution->method != WALD_EXACT)
        put_bool(doc->root, "too_close", solution->too_close);
    add_option_table(job, doc, solution, options);
    if (frontier)
        put_frontier(doc, frontier, nodes);
}

static void put_risk_profile(Document *doc, const wald_solution *solution) {
    const wald_risk_profile *risk = &solution->risk_profile;
    Node *node = put_object(doc->root, "risk_profile");
    put_summary(node, &risk->summary);
    Node *outcomes = NULL;
    if (risk->outcome_count)
        outcomes = PUT_RECORDS(node, "outcomes", risk->outcomes, risk->outcome_count,
                               FIELDS(FIELD_AS("value", wald_outcome, value.number),
                                      FIELD(wald_outcome, probability)));
    if (isnan(risk->summary.quantiles[0].value))
        return;
    if (risk->summary.sd.value == 0) {
        say(doc, "There is no risk: the outcome is certain.");
        return;
    }
    add_heading(doc, "The risk");
    if (outcomes && risk->outcome_count <= MOST_LISTED_OUTCOMES)
        add_table(doc, outcomes,
                  COLUMNS({"value", "Outcome"}, {"probability", "Probability", AS_PROBABILITY}));
    else
        say(doc, "The outcome is %s. Its median is %s and its standard deviation %s.",
            show_interval(doc, &risk->summary),
            show_supported(doc, risk->summary.quantiles[WALD_MEDIAN]),
            show_supported(doc, risk->summary.sd));
    if (outcomes)
        add_outcome_chart(doc, "Risk profile of the best strategy", outcomes);
}

static void put_solution(Job *job, Document *doc, const wald_solution *solution,
                         const wald_frontier *frontier, bool is_brief) {
    put_method(doc, solution->method, solution->draws);
    put_estimate(doc->root, "value", solution->value);
    if (solution->has_best)
        put_value(doc->root, "best", solution->best);
    if (solution->best_se > 0)
        put_number(doc->root, "best_se", solution->best_se);
    put_bool(doc->root, "proven_best", solution->proven_best);
    if (solution->is_lower_bound)
        put_bool(doc->root, "lower_bound", true);
    add_recommendation(doc, solution);
    put_options(job, doc, solution, frontier);
    if (!is_brief) {
        put_strategy(job, doc, solution, value_title(solution));
        put_risk_profile(doc, solution);
    }
    if (!solution->option_count && !solution->policy_count) {
        Node *rows = aside_list(doc);
        Node *row = put_object(rows, NULL);
        put_estimate(row, "value", solution->value);
        put_estimate(row, "best", (wald_estimate){solution->best.number, solution->best_se});
        set_csv_table(doc, rows, (const ReportColumn[]){{"value"}, {"best"}},
                      1 + solution->has_best);
    }
}

static bool run(Job *job, const Call *call, Document *doc) {
    wald_strings axes = arg_strings(call, "frontier");
    if (arg_given(call, "frontier") && axes.count != 2)
        return fail(job, WALD_BAD_USAGE,
                    "--frontier takes two expressions, as in --frontier cost,qalys");
    const wald_model *model = arg_model(job, call);
    if (!model)
        return false;
    const wald_tree *tree = NULL;
    if (arg_given(call, "tree") &&
        !(tree = keep(job, wald_decision_tree(model, &job->settings, job->error))))
        return false;
    wald_solve_request request = {arg_strings(call, "report"), arg_given(call, "brief")};
    const wald_frontier *frontier = NULL;
    if (axes.count &&
        !(frontier = keep(job, wald_solve_frontier(model, axes.items[0], axes.items[1], &request,
                                                   &job->settings, job->error))))
        return false;
    const wald_solution *solution =
        frontier ? &frontier->solution
                 : keep(job, wald_solve(model, &request, &job->settings, job->error));
    if (!solution)
        return false;
    if (request.report.count && !solution->option_count)
        return fail(
            job, WALD_BAD_INPUT,
            "--report gives means for each listed option of a first decision that knows "
            "nothing, and this model has none; `wald query` gives them under the best strategy");
    put_solution(job, doc, solution, frontier, request.brief);
    if (!request.brief &&
        (solution->option_count > 1 || solution->risk_profile.summary.sd.value != 0))
        add_risk_profiles(doc, model, solution);
    if (frontier)
        add_model_plane(doc, model, axes, frontier);
    if (tree)
        put_tree(job, doc, tree);
    add_diagram(doc, model, READABLE_NODES, NULL);
    put_effective_draws(doc, solution->effective_draws);
    say_each(doc, solution->notes);
    return true;
}

const Operation solve_operation = {
    {"solve", "Find the best decision, and the strategy that follows it",
     "Values each option of the first decision, with later decisions made as well as they can be "
     "on what will be known by then. The answer is exact where the model allows, and otherwise "
     "simulated.",
     "wald solve examples/health-plan.wald\n"
     "wald solve examples/umbrella.wald --given forecast=rain --tree\n"
     "wald solve examples/cohort.wald --frontier cost,qalys"},
    PARAMETERS({"tree", WALD_FLAG, NULL, "Draw the rolled-back decision tree"},
               {"brief", WALD_FLAG, NULL, "Leave out the rules and the risk profile, to save time"},
               {"report", WALD_NAMES, "A,B", "Also give the means of these for each option",
                .repeatable = true},
               {"frontier", WALD_NAMES, "COST,EFFECT",
                "Find the dominated options, and the cost of each added unit of effect"}),
    TAKES_MODEL | TAKES_SIMULATION,
    run};
