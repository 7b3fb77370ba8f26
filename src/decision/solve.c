#include "decision/solve.h"

#include "decision/method.h"
#include "exact/closed_form.h"
#include "exact/diagram.h"
#include "formats/source.h"
#include "model/graph.h"
#include "simulation/simulation.h"

bool solve_check(Job *job, const Model *model) {
    if (model->objective == NO_INDEX)
        return fail(
            job, WALD_BAD_INPUT,
            "the model has no objective, so no option is best; add `maximize` or `minimize`, or "
            "to a network a utility node");
    return model_check_evidence_precedes_decisions(job, model);
}

/* A decision that is fixed, or never made, has its guard at the top of its definition. */
static bool may_be_none(const Model *model, const Quantity *quantity) {
    double value;
    if (quantity->decision.skipped)
        return !model_constant(model, quantity->decision.skipped, &value) || value != 0;
    const Expr *top = model_expr(model, quantity->definition);
    ExprId first = top->op == OP_IF ? top->arguments[1] : quantity->definition;
    return model_constant(model, first, &value) && value == LABEL_NONE;
}

static bool check_reported(Job *job, const Model *model) {
    for (size_t i = 0; i < model->questions.count; i++) {
        const Quantity *quantity = model_quantity(model, model->questions.items[i].quantity);
        const char *text = model->questions.items[i].text;
        if (quantity->type == TYPE_LABEL)
            return fail(
                job, WALD_BAD_INPUT,
                "'%s' is a label and has no mean to report; compare it with one of its states",
                text);
        if (may_be_none(model, quantity))
            return fail(job, WALD_BAD_INPUT,
                        "'%s' is not always made, so it has no mean to report; ask for "
                        "`if %s == \"none\" then 0 else %s`",
                        text, text, text);
    }
    return true;
}

typedef bool Solver(Job *job, const Model *model, wald_solution *solution);

/* A forced simulation takes the model as written, so that it is a check on the closed forms too. */
static bool solve_by(Job *job, const Model *model, Solver *solve_exactly, Solver *simulate,
                     wald_solution *solution) {
    const Model *updated =
        solve_check(job, model) && check_reported(job, model) ? conjugate_update(job, model) : NULL;
    if (!updated)
        return false;
    if (job->settings.method == WALD_SIMULATION)
        return simulate(job, model, solution);
    const Model *discrete = conjugate_predictives(job, updated);
    if (discrete && solve_exactly(job, discrete, solution))
        return true;
    *solution = (wald_solution){0};
    return fall_back_on_simulation(job, &solution->notes) && simulate(job, updated, solution);
}

bool solve_model(Job *job, const Model *model, wald_solution *solution) {
    return solve_by(job, model, diagram_solve, simulate_solve, solution) &&
           add_model_notes(job, model, &solution->notes);
}

bool solve_options(Job *job, const Model *model, wald_solution *solution) {
    return solve_by(job, model, diagram_options, simulate_options, solution);
}

bool solve_briefly(Job *job, const Model *model, wald_solution *solution) {
    bool ok = solve_by(job, model, diagram_options, simulate_solve, solution) &&
              add_model_notes(job, model, &solution->notes);
    solution->policy_count = 0;
    solution->risk_profile = (wald_risk_profile){0};
    return ok;
}

wald_solution *wald_solve(const wald_model *model, const wald_solve_request *request,
                          const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    wald_solution *solution = NEW_RESULT(&job, wald_solution);
    const Model *asked = request && request->report.count
                             ? source_vary(&job, model, &(Variation){.questions = request->report})
                             : source_model(model);
    Solver *solve = request && request->brief ? solve_briefly : solve_model;
    return job_finish(&job, solution && asked && solve(&job, asked, solution) ? solution : NULL);
}

static bool grow_tree(Job *job, const Model *model, wald_tree *tree) {
    if (model->limited_memory)
        return fail(job, WALD_BAD_USAGE,
                    "in a tree every decision remembers its path; leave out --limited-memory");
    const Model *updated = solve_check(job, model) ? conjugate_update(job, model) : NULL;
    const Model *discrete = updated ? conjugate_predictives(job, updated) : NULL;
    return (discrete && diagram_tree(job, discrete, tree)) ||
           explain_no_exact_answer(job, "the tree cannot be drawn",
                                   "solve without --tree, or fix some quantities with --do");
}

wald_tree *wald_decision_tree(const wald_model *model, const wald_settings *settings,
                              wald_error *error) {
    Job job = job_begin(settings, error);
    wald_tree *tree = NEW_RESULT(&job, wald_tree);
    return job_finish(&job, tree && grow_tree(&job, source_model(model), tree) ? tree : NULL);
}
