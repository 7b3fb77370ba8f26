#include "model/atoms.h"

#include "model/build.h"
#include "model/evaluate.h"
#include "model/graph.h"
#include "model/support.h"

static bool is_mixture(const Expr *law) {
    return law->op == OP_IF && law->is_law && !law->is_discrete;
}

typedef enum Branches { HAS_ATOM = 1, HAS_DENSITY = 2, HAS_CONTINUOUS_FORMULA = 4 } Branches;

static bool can_give(Job *job, const Model *model, ExprId id, size_t row, double value) {
    const Expr *branch = model_expr(model, id);
    if (branch->op == OP_QUANTITY)
        id = model_quantity(model, branch->quantity)->definition;
    return branch->op == OP_NUMBER ? branch->number == value
                                   : !law_misfit(job, model, id, row, value);
}

/* What the branches that a row leaves open have at a value. */
static unsigned survey(Job *job, const Model *model, ExprId id, size_t row, double value) {
    const Expr *law = model_expr(model, id);
    if (law->op != OP_IF && law->is_discrete)
        return can_give(job, model, id, row, value) ? HAS_ATOM : 0;
    if (law->op != OP_IF)
        return law->is_law ? HAS_DENSITY : HAS_CONTINUOUS_FORMULA;
    if (expression_is_data(model, law->arguments[0])) {
        bool holds = model_evaluate(model, law->arguments[0], (Outcome){.row = row}) != 0;
        return survey(job, model, law->arguments[holds ? 1 : 2], row, value);
    }
    return survey(job, model, law->arguments[1], row, value) |
           survey(job, model, law->arguments[2], row, value);
}

/* Check job_failed if not. No engine knows the density of a formula. */
static bool law_has_atom(Job *job, const Model *model, ExprId law, size_t row, double value,
                         Place place) {
    unsigned branches =
        is_mixture(model_expr(model, law)) ? survey(job, model, law, row, value) : 0;
    if (branches & HAS_CONTINUOUS_FORMULA)
        return fail_at(job, place,
                       "a value cannot be observed where one branch of its distribution is a "
                       "continuous quantity or formula; write a distribution in that branch");
    return branches == (HAS_ATOM | HAS_DENSITY);
}

/* The condition under which a discrete branch is taken. */
static ExprId takes_discrete_branch(Job *job, Model *model, ExprId id) {
    Expr law = *model_expr(model, id);
    if (law.is_discrete || law.op != OP_IF)
        return expr_number(job, model, law.is_discrete);
    ExprId then = takes_discrete_branch(job, model, law.arguments[1]);
    ExprId otherwise = takes_discrete_branch(job, model, law.arguments[2]);
    return expr_if(job, model, law.arguments[0], then, otherwise);
}

bool observation_heed_atoms(Job *job, Model *model, ExprId law, double value, Place place) {
    if (!law_has_atom(job, model, law, 0, value, place))
        return !job_failed(job);
    ExprId is_taken = takes_discrete_branch(job, model, law);
    return model_observe(
        job, model, expr_binary(job, model, OP_LESS, expr_number(job, model, 0), is_taken), place);
}

/* Where `at_atom` holds, a density gives way to infinity, which no observation equals. */
static ExprId law_without_density(Job *job, Model *model, ExprId id, ExprId at_atom) {
    Expr law = *model_expr(model, id);
    if (law.is_discrete)
        return id;
    if (law.op != OP_IF)
        return expr_if(job, model, at_atom, expr_number(job, model, INFINITY), id);
    ExprId then = law_without_density(job, model, law.arguments[1], at_atom);
    ExprId otherwise = law_without_density(job, model, law.arguments[2], at_atom);
    return expr_if(job, model, law.arguments[0], then, otherwise);
}

bool plate_heed_atoms(Job *job, Model *model, Plate *plate) {
    if (!plate->values || !is_mixture(model_expr(model, plate->law)))
        return true;
    double *flags = NEW(job, double, plate->rows);
    bool has_any = false;
    for (size_t row = 0; flags && row < plate->rows; row++) {
        flags[row] = law_has_atom(job, model, plate->law, row, plate->values[row], plate->place);
        has_any |= flags[row] != 0;
    }
    if (has_any)
        plate->law = law_without_density(job, model, plate->law,
                                         expr_make(job, model, (Expr){OP_COLUMN, .cells = flags}));
    return !job_failed(job);
}
