/* Refusing observed values that their law can never give, whatever its parameters turn out to be.
 */
#include "base/text.h"
#include "exact/closed_form.h"
#include "exact/closed_form/pairs.h"

typedef struct Range {
    double least, greatest;
} Range;

static double known_or(Analysis *analysis, ExprId id, size_t row, double otherwise) {
    Dependence on = dependence_of(analysis, id, row);
    return on.kind == DEPENDS_ON_NOTHING && !isnan(on.intercept) ? on.intercept : otherwise;
}

/* Ends at which the density is 0 or infinite for almost all parameters are left out. */
static Range widest_range(Analysis *analysis, const Expr *law, size_t row) {
    const ExprId *arguments = law->arguments;
    switch (law->family->id) {
    case FAMILY_NORMAL:
    case FAMILY_STUDENT_T: return (Range){-INFINITY, INFINITY};
    case FAMILY_LOGNORMAL:
    case FAMILY_GAMMA:
    case FAMILY_WEIBULL:
        if (law->family->id != FAMILY_LOGNORMAL && known_or(analysis, arguments[0], row, 0) == 1)
            break;
        return (Range){nextafter(0, 1), INFINITY};
    case FAMILY_BETA:
        return (Range){known_or(analysis, arguments[0], row, 0) == 1 ? 0 : nextafter(0, 1),
                       known_or(analysis, arguments[1], row, 0) == 1 ? 1 : nextafter(1, 0)};
    case FAMILY_UNIFORM:
    case FAMILY_TRIANGULAR:
    case FAMILY_PERT:
        return (Range){known_or(analysis, arguments[0], row, -INFINITY),
                       known_or(analysis, arguments[law->count - 1], row, INFINITY)};
    case FAMILY_BERNOULLI: return (Range){0, 1};
    case FAMILY_BINOMIAL:
    case FAMILY_BETA_BINOMIAL: return (Range){0, known_or(analysis, arguments[0], row, INFINITY)};
    case FAMILY_HYPERGEOMETRIC: return (Range){0, known_or(analysis, arguments[2], row, INFINITY)};
    default: break;
    }
    return (Range){0, INFINITY};
}

static bool can_choose(Analysis *analysis, const Expr *choice, size_t row, Range seen) {
    for (size_t i = 0; i < choice->count; i += 2) {
        double value = model_expr(analysis->model, choice->arguments[i])->number;
        if (seen.least <= value && value <= seen.greatest &&
            known_or(analysis, choice->arguments[i + 1], row, 1) != 0)
            return true;
    }
    return false;
}

static bool can_give(Analysis *analysis, ExprId id, size_t row, Range seen) {
    const Expr *law = model_expr(analysis->model, id);
    const ExprId *arguments = law->arguments;
    if (law->op == OP_CHOICE)
        return can_choose(analysis, law, row, seen);
    if (law->op == OP_IF) {
        double truth = known_or(analysis, arguments[0], row, NAN);
        return (truth != 0 && can_give(analysis, arguments[1], row, seen)) ||
               (truth != 1 && can_give(analysis, arguments[2], row, seen));
    }
    if (law->op == OP_TRUNCATE) {
        Range kept = {fmax(seen.least, known_or(analysis, arguments[1], row, -INFINITY)),
                      fmin(seen.greatest, known_or(analysis, arguments[2], row, INFINITY))};
        return can_give(analysis, arguments[0], row, kept);
    }
    if (law->op != OP_FAMILY)
        return true;
    Distribution known;
    if (known_distribution(analysis, id, row, &known) && seen.least == seen.greatest)
        return isfinite(distribution_log_density(&known, seen.least));
    Range range = widest_range(analysis, law, row);
    double least = fmax(range.least, seen.least), greatest = fmin(range.greatest, seen.greatest);
    return !is_label(seen.least) &&
           (law->is_discrete ? ceil(least) <= floor(greatest) : least <= greatest);
}

static const char *describe_law(Job *job, const Model *model, ExprId id) {
    const Expr *law = model_expr(model, id);
    if (law->op == OP_FAMILY)
        return text_format(job, "its %s distribution", law->family->name);
    return law->op == OP_TRUNCATE ? "its truncated distribution" : "its distribution";
}

static bool refuse_row(Job *job, const Model *model, const Plate *plate, size_t row, Range seen) {
    const char *least = model_show(job, model, seen.least);
    const char *greatest = model_show(job, model, seen.greatest);
    const char *value =
        seen.least == seen.greatest ? least : text_format(job, "from %s to %s", least, greatest);
    const char *law = describe_law(job, model, plate->law);
    if (!value || !law)
        return false;
    job_record(
        job, WALD_IMPOSSIBLE,
        "the data are impossible: '%s' is %s in row %zu of %s, which is outside the support of "
        "%s; correct that row, or choose a distribution that allows it",
        plate->name, value, plate->lines ? plate->lines[row] : row + 1,
        plate->file ? plate->file : "its data", law);
    job_locate(job, plate->place);
    return false;
}

static bool check_plate(Analysis *analysis, const Plate *plate) {
    const double *low = plate->values ? plate->values : plate->low;
    const double *high = plate->values ? plate->values : plate->high;
    for (size_t row = 0; row < plate->rows; row++) {
        Range seen = {low[row], high[row]};
        if (!can_give(analysis, plate->law, row, seen))
            return refuse_row(analysis->job, analysis->model, plate, row, seen);
    }
    return true;
}

static bool check_value(Analysis *analysis, const Observation *seen) {
    Job *job = analysis->job;
    const Quantity *quantity = model_quantity(analysis->model, seen->quantity);
    if (can_give(analysis, quantity->definition, 0, (Range){seen->value, seen->value}))
        return true;
    const char *law = describe_law(job, analysis->model, quantity->definition);
    if (!law)
        return false;
    job_record(job, WALD_IMPOSSIBLE, "the evidence is impossible: '%s' cannot be %s under %s",
               quantity->name, model_show(job, analysis->model, seen->value), law);
    job_locate(job, seen->place);
    return false;
}

bool check_supports(Analysis *analysis) {
    const Model *model = analysis->model;
    for (size_t i = 0; i < model->observations.count; i++) {
        const Observation *seen = &model->observations.items[i];
        if (seen->kind == OBSERVED_VALUE && !check_value(analysis, seen))
            return false;
    }
    for (size_t i = 0; i < model->plates.count; i++)
        if (!check_plate(analysis, &model->plates.items[i]))
            return false;
    return !job_failed(analysis->job);
}

bool check_observed_supports(Job *job, const Model *model) {
    Job scratch = job_fork(job);
    Analysis analysis;
    return job_end(&scratch,
                   analysis_begin(&scratch, model, &analysis) && check_supports(&analysis));
}
