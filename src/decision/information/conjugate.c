/* The value of information where each plan's value is a line in one uncertain quantity.
 *
 * Only the posterior mean m then matters. The best of the lines bends at a few kinks, and the gain
 * is the sum over them of the change in slope times the expected distance by which m passes the
 * kink, going away from the prior mean (the linear loss integral of Raiffa and Schlaifer). */

#include "decision/information/appraisal.h"
#include "exact/closed_form/pairs.h"
#include "model/build.h"
#include "probability/numeric.h"
#include "simulation/strategy/utility.h"

enum { MOST_RESULTS = 2000000 };

typedef struct Line {
    double slope, intercept; /* Signed so that more is better. */
    double from;             /* On the upper envelope, where it becomes the best. */
    size_t plan;
} Line;

typedef struct Problem {
    Analysis analysis;
    Plans plans;
    size_t quantity;
    Distribution prior;
    double mean;
    Line *lines, *envelope;
    size_t envelope_count;
} Problem;

/* False if a plan's value is not such a line. */
static bool find_lines(Job *job, const Model *model, Problem *problem) {
    const Plans *plans = &problem->plans;
    size_t decisions = plans->decisions.count;
    double sign = objective_sign(model);
    Intervention *fixed = NEW(job, Intervention, decisions);
    problem->lines = NEW(job, Line, plans->count);
    for (size_t plan = 0; !job_failed(job) && plan < plans->count; plan++) {
        for (size_t i = 0; i < decisions; i++)
            fixed[i] =
                (Intervention){plans->decisions.items[i], plans->choices[plan * decisions + i]};
        Job scratch = job_fork(job);
        Analysis analysis;
        const Model *planned = model_fix(&scratch, model, fixed, decisions);
        Dependence value = planned && analysis_begin(&scratch, planned, &analysis)
                               ? analysis.dependence[model->objective]
                               : (Dependence){0};
        job_end(&scratch, true);
        if (value.kind == DEPENDS_AFFINELY && problem->quantity == NO_INDEX)
            problem->quantity = value.quantity;
        if (value.kind == DEPENDS_AFFINELY
                ? value.quantity != problem->quantity
                : value.kind != DEPENDS_ON_NOTHING || !isfinite(value.intercept))
            return false;
        problem->lines[plan] = (Line){sign * value.slope, sign * value.intercept, -INFINITY, plan};
    }
    return !job_failed(job) && problem->quantity != NO_INDEX;
}

/* From the flattest line, each step goes to the steeper one that overtakes it first. */
static void find_envelope(Problem *problem) {
    const Line *lines = problem->lines, *end = lines + problem->plans.count;
    Line next = lines[0];
    for (const Line *line = lines; line < end; line++)
        if (line->slope < next.slope ||
            (line->slope == next.slope && line->intercept > next.intercept))
            next = *line;
    while (next.from < INFINITY) {
        Line last = problem->envelope[problem->envelope_count++] = next;
        next.from = INFINITY;
        for (const Line *line = lines; line < end; line++) {
            double crossing = (last.intercept - line->intercept) / (line->slope - last.slope);
            if (line->slope > last.slope && crossing < next.from)
                next = (Line){line->slope, line->intercept, crossing, line->plan};
        }
    }
}

typedef struct Excess {
    const Distribution *distribution;
    double kink, log_tail;
    Tail tail;
} Excess;

static double excess_at(double depth, void *context) {
    const Excess *excess = context;
    double x =
        distribution_log_quantile(excess->distribution, excess->log_tail - depth, excess->tail);
    return fabs(x - excess->kink) * exp(-depth);
}

/* The integral runs over the log of the tail's probability, which tames any tail that has a
 * variance. */
static double expected_excess(const Distribution *distribution, double kink, Tail tail) {
    Excess excess = {distribution, kink, distribution_log_tail(distribution, kink, tail), tail};
    if (exp(excess.log_tail) == 0)
        return 0;
    double total = integrate(excess_at, &excess, 0, 2, 0), piece = total;
    for (int depth = 2; depth < 512 && piece > 1e-15 * total; depth *= 2) {
        piece = integrate(excess_at, &excess, depth, 2 * depth, 1e-14 * total);
        total += piece;
    }
    return total * exp(excess.log_tail);
}

static double gain_from_mean(const Problem *problem, const Distribution *posterior_mean) {
    double gain = 0;
    for (const Line *line = problem->envelope + 1;
         line < problem->envelope + problem->envelope_count; line++)
        gain += (line->slope - line[-1].slope) *
                expected_excess(posterior_mean, line->from,
                                line->from > problem->mean ? UPPER_TAIL : LOWER_TAIL);
    return gain;
}

static double gain_at(const Problem *problem, double mean) {
    double gain = 0;
    for (const Line *line = problem->envelope + 1;
         line < problem->envelope + problem->envelope_count; line++)
        gain += (line->slope - line[-1].slope) *
                fmax(0, line->from > problem->mean ? mean - line->from : line->from - mean);
    return gain;
}

static double posterior_mean(const Problem *problem, const Pair *pair, double other,
                             double result) {
    Distribution posterior = as_conjugate_prior(problem->prior);
    pair_update(pair, other, result, false, posterior.parameters);
    return distribution_mean(&posterior);
}

/* The gain from one conjugate observation, or NaN if it is not one. */
static double gain_from_study(Job *job, Problem *problem, size_t study) {
    const Model *model = problem->analysis.model;
    Distribution prior = as_conjugate_prior(problem->prior);
    Pair pair;
    double other = 0;
    if (model_quantity(model, study)->kind != QUANTITY_CHANCE ||
        !pair_in(&problem->analysis, model_quantity(model, study)->definition, 0, &pair) ||
        pair.parent != problem->quantity || pair.prior != prior.family->id ||
        distribution_is_truncated(&prior) || !pair_has_predictive(model, &pair) ||
        (pair.other && !model_constant(model, pair.other, &other)))
        return NAN;
    Model *copy = model_copy(job, model);
    if (!copy)
        return NAN;
    ExprId parameters[] = {expr_number(job, copy, prior.parameters[0]),
                           expr_number(job, copy, prior.parameters[1])};
    ExprId predictive = pair_predictive(job, copy, &pair, parameters);
    Law law = predictive ? model_law(copy, predictive, (Outcome){0}) : (Law){0};
    if (law.kind != LAW_FAMILY)
        return NAN;
    const Distribution *results = &law.distribution;
    if (pair.prior == FAMILY_NORMAL) {
        double shifted = posterior_mean(problem, &pair, other,
                                        distribution_mean(results) + distribution_sd(results));
        Distribution mean = distribution_of(
            FAMILY_NORMAL, (double[]){problem->mean, fabs(shifted - problem->mean)});
        return distribution_fault(&mean) ? NAN : gain_from_mean(problem, &mean);
    }
    if (!results->family->is_discrete)
        return NAN;
    double least, greatest, gain = 0;
    distribution_support(results, &least, &greatest);
    if (isinf(greatest) && distribution_tail(results, MOST_RESULTS, UPPER_TAIL) < 1e-18)
        greatest = distribution_quantile(results, 1e-18, UPPER_TAIL);
    if (greatest > MOST_RESULTS)
        return NAN;
    for (size_t result = 0; result <= (size_t)greatest; result++)
        gain += exp(distribution_log_density(results, (double)result)) *
                gain_at(problem, posterior_mean(problem, &pair, other, (double)result));
    return gain;
}

/* The options are the first choices of the plans, each valued by its best plan. */
static bool solve_lines(Job *job, const Problem *problem, Appraisal *appraisal) {
    const Plans *plans = &problem->plans;
    wald_solution *solution = &appraisal->solution;
    double sign = objective_sign(appraisal->model);
    *solution = (wald_solution){
        WALD_EXACT, .has_best = true,
        .first_decision = model_quantity(appraisal->model, plans->decisions.items[0])->name,
        .options = NEW(job, wald_option, plans->count)};
    appraisal->chances = NEW(job, wald_estimate, plans->count);
    for (size_t plan = 0; !job_failed(job) && plan < plans->count; plan++) {
        double value =
            sign * (problem->lines[plan].slope * problem->mean + problem->lines[plan].intercept);
        wald_option option = {
            model_export(job, appraisal->model, plans->choices[plan * plans->decisions.count]),
            {value}};
        size_t at = option_of(appraisal, option.option);
        if (at == NO_INDEX)
            solution->options[solution->option_count++] = option;
        else if (sign * value > sign * solution->options[at].value.value)
            solution->options[at] = option;
        if (plan == 0 || sign * (value - solution->value.value) > 1e-12 * fabs(value)) {
            solution->value.value = value;
            solution->best = option.option;
        }
    }
    for (size_t i = 0; !job_failed(job) && i < problem->envelope_count; i++) {
        const Line *line = &problem->envelope[i];
        double to = i + 1 < problem->envelope_count ? line[1].from : INFINITY;
        size_t option = option_of_plan(job, appraisal, plans, line->plan);
        if (option != NO_INDEX && line->from < to)
            appraisal->chances[option].value +=
                exp(distribution_log_between(&problem->prior, line->from, to));
    }
    appraisal->is_solved = true;
    return !job_failed(job);
}

static bool pose(Job *job, const Appraisal *appraisal, Problem *problem) {
    const Model *model = appraisal->model;
    if (model->risk_tolerance != 0 || model->observations.count > 0 || model->plates.count > 0 ||
        appraisal->has_excluded || !plans_list(job, model, NULL, &problem->plans) ||
        !find_lines(job, model, problem) || !analysis_begin(job, model, &problem->analysis) ||
        !known_distribution(&problem->analysis,
                            model_quantity(model, problem->quantity)->definition, 0,
                            &problem->prior) ||
        problem->prior.family->is_discrete || !isfinite(distribution_sd(&problem->prior)))
        return false;
    problem->mean = distribution_mean(&problem->prior);
    problem->envelope = NEW(job, Line, problem->plans.count);
    return problem->envelope;
}

bool appraise_in_closed_form(Job *job, Appraisal *appraisal) {
    Problem problem = {.quantity = NO_INDEX};
    if (!pose(job, appraisal, &problem))
        return !job_failed(job);
    find_envelope(&problem);
    for (size_t i = 0; i < appraisal->count; i++) {
        Inquiry *inquiry = &appraisal->inquiries[i];
        if (!inquiry_is_open(appraisal, i))
            continue;
        double gain = i == 0 ? gain_from_mean(&problem, &problem.prior)
                      : inquiry->known.count == 1
                          ? gain_from_study(job, &problem, inquiry->known.items[0])
                          : NAN;
        if (!isfinite(gain))
            continue;
        inquiry->gain.value = gain;
        inquiry->method = WALD_EXACT;
    }
    return solve_lines(job, &problem, appraisal);
}
