#include "decision/information/draws/rivalry.h"

#include <string.h>

#include "base/sort.h"
#include "probability/special.h"

enum { MOST_SEARCH_RUNS = 200000 };

static const size_t grid_sizes[MOST_CONTINUOUS + 1] = {0, 31, 9, 5};
static const double GRID_REACH = 2.3; /* In normal scores. */

Stream *rivalry_stream(Job *job, const Rivalry *rivalry, const Draws *draws,
                       const Indices *quantities) {
    const Model *model = rivalry->appraisal->model;
    size_t count = rivalry->plans.count;
    Compiler *compiler = compiler_new(job, model);
    StreamColumn *columns = NEW(job, StreamColumn, count + quantities->count);
    if (!compiler || !columns)
        return NULL;
    for (size_t plan = 0, left = 0; plan < count; plan++) {
        if (!job_foresee(job, plan, count, &left))
            return NULL;
        columns[plan] = stream_column(
            world_with_plan(compiler, draws_world(draws, compiler), &rivalry->plans, plan),
            model->objective);
    }
    World *world = draws_world(draws, compiler);
    for (size_t i = 0; i < quantities->count; i++)
        columns[count + i] = stream_column(world, quantities->items[i]);
    return stream_new(job, draws, compiler, columns, count + quantities->count);
}

/* Values are measured from the certain equivalent of acting now, so the weights stay near 1. */
static double weight_of(const Appraisal *appraisal, double value) {
    double excess = (value - appraisal->solution.value.value) / appraisal->model->risk_tolerance;
    return exp(fmin(appraisal->model->minimizing ? excess : -excess, 200));
}

void advantages_over(const Appraisal *appraisal, const double *values, const double *best_values,
                     size_t count, double *advantages) {
    double tolerance = appraisal->model->risk_tolerance, sign = objective_sign(appraisal->model);
    for (size_t i = 0; i < count; i++)
        advantages[i] = tolerance == 0 ? sign * (values[i] - best_values[i])
                                       : tolerance * (weight_of(appraisal, best_values[i]) -
                                                      weight_of(appraisal, values[i]));
}

const double *utility_weights(const Appraisal *appraisal, const double *best_values, size_t count,
                              double *weights) {
    if (appraisal->model->risk_tolerance == 0)
        return NULL;
    for (size_t i = 0; i < count; i++)
        weights[i] = weight_of(appraisal, best_values[i]);
    return weights;
}

/* Many draws may share the least or the greatest choice, such as no bid; it needs only one point.
 */
static void span_choices(const double *choices, size_t size, double *grid) {
    double sorted[BLOCK];
    memcpy(sorted, choices, sizeof sorted);
    sort_numbers(sorted, BLOCK);
    size_t first = 0, last = BLOCK - 1;
    while (first < last && sorted[first + 1] == sorted[0])
        first++;
    while (first < last && sorted[last - 1] == sorted[BLOCK - 1])
        last--;
    for (size_t i = 0; i < size; i++) {
        double z = GRID_REACH * (2 * (double)i / (double)(size - 1) - 1);
        grid[i] = sorted[first +
                         (size_t)(normal_tail(z, LOWER_TAIL, false) * (double)(last + 1 - first))];
    }
    if (first > 0)
        grid[0] = sorted[0];
    if (last < BLOCK - 1)
        grid[size - 1] = sorted[BLOCK - 1];
}

/* Grids that span the choices that perfect information would lead to. */
static bool choose_grids(Job *job, Rivalry *rivalry, const Indices *decisions, Grids *grids) {
    const Model *model = rivalry->appraisal->model;
    const Indices *frontier = &rivalry->appraisal->inquiries[0].known;
    Draws draws;
    rivalry->search = inner_for_search(job, model, frontier, decisions);
    grids->values = NEW(job, double, decisions->count * grids->size);
    if (job_failed(job) || !draws_open(job, model, DRAWS_TO_FIT, 32 * (uint64_t)BLOCK, &draws))
        return false;
    Stream *stream = rivalry_stream(job, rivalry, &draws, frontier);
    double **known = stream ? stream_collect(job, stream, 0, draws_range_count(&draws)) : NULL;
    if (!known)
        return false;
    const double *const *choices =
        inner_choices(rivalry->search, 0, (const double *const *)known, BLOCK);
    for (size_t level = 0; level < decisions->count; level++)
        span_choices(choices[level], grids->size, grids->values + level * grids->size);
    return true;
}

/* What the solution chooses for a decision, which has at most one rule. */
static double solved_choice(const Appraisal *appraisal, size_t level) {
    const wald_rules *policy = &appraisal->solution.strategy[level];
    return policy->rule_count ? model_import(appraisal->model, policy->rules[0].choose)
                              : LABEL_NONE;
}

/* Finds the solution's plan among the others, or adds it to a grid. */
static bool place_best(Job *job, Rivalry *rivalry) {
    Plans *plans = &rivalry->plans;
    const Appraisal *appraisal = rivalry->appraisal;
    size_t width = plans->decisions.count;
    double *choices = NEW(job, double, (plans->count + 1) * width);
    if (!choices)
        return false;
    double *solved = choices + plans->count * width;
    plans->choices = memcpy(choices, plans->choices, plans->count * width * sizeof(double));
    for (size_t level = 0; level < width; level++)
        solved[level] = solved_choice(appraisal, level);
    while (memcmp(choices + rivalry->best * width, solved, width * sizeof(double)) != 0)
        rivalry->best++;
    rivalry->grid_plans = plans->count;
    plans->count += rivalry->best == plans->count;
    return true;
}

bool rivalry_open(Job *job, const Appraisal *appraisal, Rivalry *rivalry) {
    const Model *model = appraisal->model;
    Indices decisions = {0};
    *rivalry = (Rivalry){appraisal, .effort = 1};
    if (!model_decisions(job, model, &decisions) || !decisions_are_blind(job, model))
        return !job_failed(job);
    size_t continuous = 0, guarded = 0;
    for (size_t i = 0; i < decisions.count; i++) {
        continuous += model_quantity(model, decisions.items[i])->state_count == 0;
        guarded += is_guarded(&model_quantity(model, decisions.items[i])->decision);
    }
    rivalry->continuous = continuous;
    if (continuous > 0)
        rivalry->effort = search_effort(model, &decisions);
    if (continuous > MOST_CONTINUOUS || (continuous > 0 && guarded > 0) ||
        rivalry->effort > MOST_SEARCH_RUNS)
        return true;
    Grids grids = {rivalry->grid_size = grid_sizes[continuous]};
    return (continuous == 0 || choose_grids(job, rivalry, &decisions, &grids)) &&
           plans_list(job, model, &grids, &rivalry->plans) &&
           (rivalry->plans.count == 0 || place_best(job, rivalry));
}
