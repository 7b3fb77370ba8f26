/* The frontier is the lower right part of the convex hull of the options' effects and costs. */
#include "wald/frontier.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "decision/solve.h"
#include "formats/source.h"
#include "model/build.h"

/* Enough to know a standard error to about 1%. */
enum { ERROR_DRAWS = 1 << 16 };

typedef wald_frontier_point Point;

static bool exceeds(double a, double b) {
    return a - b > 1e-12 * fmax(fabs(a), fabs(b));
}

static int by_cost(const void *first, const void *second) {
    const Point *a = first;
    const Point *b = second;
    if (a->cost.value != b->cost.value)
        return a->cost.value < b->cost.value ? -1 : 1;
    if (a->effect.value != b->effect.value)
        return a->effect.value > b->effect.value ? -1 : 1;
    return a->option < b->option ? -1 : 1;
}

static bool is_same(const Point *a, const Point *b) {
    return !exceeds(a->cost.value, b->cost.value) && !exceeds(b->cost.value, a->cost.value) &&
           !exceeds(a->effect.value, b->effect.value) && !exceeds(b->effect.value, a->effect.value);
}

static double ratio(const Point *from, const Point *to) {
    return (to->cost.value - from->cost.value) / (to->effect.value - from->effect.value);
}

/* Marks what is dominated, and sets `hull` to the positions of the rest, less any repeats. */
static bool find_hull(Job *job, Point *points, size_t count, Indices *hull) {
    for (size_t i = 0; i < count; i++) {
        Point *last = hull->count ? &points[hull->items[hull->count - 1]] : NULL;
        if (last && !exceeds(points[i].effect.value, last->effect.value)) {
            points[i].dominance = WALD_DOMINATED;
            continue;
        }
        for (; hull->count; hull->count--) {
            last = &points[hull->items[hull->count - 1]];
            if (!exceeds(points[i].cost.value, last->cost.value))
                last->dominance = WALD_DOMINATED;
            else if (hull->count > 1 && exceeds(ratio(&points[hull->items[hull->count - 2]], last),
                                                ratio(last, &points[i])))
                last->dominance = WALD_EXTENDED_DOMINATED;
            else
                break;
        }
        if (!PUSH(job, hull, i))
            return false;
    }
    return true;
}

/* The model in which the aim is price * effect - cost, these being its last two questions. */
static Model *priced_model(Job *job, const Model *model, double price) {
    const Question *questions = model->questions.items + model->questions.count - 2;
    Model *priced = model_copy(job, model);
    if (!priced)
        return NULL;
    ExprId worth = expr_binary(job, priced, OP_MULTIPLY, expr_number(job, priced, price),
                               expr_quantity(job, priced, questions[1].quantity));
    ExprId benefit = expr_binary(job, priced, OP_SUBTRACT, worth,
                                 expr_quantity(job, priced, questions[0].quantity));
    priced->objective = model_add_hidden(job, priced, "the net benefit", (Place){0}, benefit);
    priced->minimizing = false;
    priced->risk_tolerance = 0;
    priced->questions.count = 0;
    return priced->objective == NO_INDEX ? NULL : priced;
}

static double independent_draws(const wald_solution *solution) {
    return solution->effective_draws > 0 ? solution->effective_draws : (double)solution->draws;
}

/* By the delta method, a ratio's error is that of the difference in net benefit at that price, over
 * the difference in effect. The options share their draws, so it cannot be had from their own
 * errors; but at that price the two are the best, and a short run gives the error of their gap. */
static bool find_ratio_error(Job *job, const Model *model, const wald_solution *solution,
                             const Point *from, Point *to) {
    Job scratch = job_fork(job);
    scratch.settings.method = WALD_SIMULATION;
    scratch.settings.precision = 0;
    scratch.settings.draws = solution->draws < ERROR_DRAWS ? solution->draws : ERROR_DRAWS;
    const Model *priced = priced_model(&scratch, model, to->icer.value);
    wald_solution trial = {0};
    if (!priced || !solve_model(&scratch, priced, &trial))
        return job_end(&scratch, false);
    double gap_error =
        trial.options[from->option].shortfall.se + trial.options[to->option].shortfall.se;
    to->icer.se = gap_error * sqrt(independent_draws(&trial) / independent_draws(solution)) /
                  (to->effect.value - from->effect.value);
    return job_end(&scratch, true);
}

static bool find_ratios(Job *job, const Model *model, wald_frontier *frontier) {
    Point *points = frontier->points;
    Indices hull = {0};
    qsort(points, frontier->count, sizeof *points, by_cost);
    if (!find_hull(job, points, frontier->count, &hull))
        return false;
    for (size_t i = 1; i < hull.count; i++) {
        const Point *from = &points[hull.items[i - 1]];
        Point *to = &points[hull.items[i]];
        to->icer.value = ratio(from, to);
        if (frontier->solution.method != WALD_EXACT &&
            !find_ratio_error(job, model, &frontier->solution, from, to))
            return false;
    }
    for (size_t i = 1; i < frontier->count; i++) {
        if (is_same(&points[i - 1], &points[i]) && points[i].dominance == WALD_DOMINATED) {
            points[i].dominance = points[i - 1].dominance;
            points[i].icer = points[i - 1].icer;
        }
    }
    return true;
}

/* The cost and the effect are asked for after what is to be reported. */
static const Model *ask(Job *job, const wald_model *handle, const char *cost, const char *effect,
                        wald_strings report) {
    const char **texts = NEW(job, const char *, report.count + 2);
    if (!texts)
        return NULL;
    for (size_t i = 0; i < report.count; i++)
        texts[i] = report.items[i];
    texts[report.count] = cost;
    texts[report.count + 1] = effect;
    const Model *model =
        source_vary(job, handle, &(Variation){.questions = {report.count + 2, texts}});
    for (size_t i = 0; model && i < 2; i++) {
        const char *text = texts[report.count + 1 - i];
        const Question *question = &model->questions.items[model->questions.count - 1 - i];
        if (strcmp(question->text, text) != 0 ||
            model_quantity(model, question->quantity)->type == TYPE_LABEL) {
            job_record(job, WALD_BAD_INPUT,
                       "a frontier needs one number for the cost and one for the effect, which "
                       "'%s' is not",
                       text);
            return NULL;
        }
    }
    return model;
}

static bool solve_frontier(Job *job, const Model *model, wald_frontier *frontier) {
    wald_solution *solution = &frontier->solution;
    if (!solve_model(job, model, solution))
        return false;
    if (!solution->option_count)
        return fail(
            job, WALD_BAD_INPUT,
            "a frontier compares the listed options of a first decision that knows nothing, "
            "and this model has none");
    solution->reported.count -= 2;
    frontier->count = solution->option_count;
    if (!(frontier->points = NEW(job, Point, frontier->count)))
        return false;
    for (size_t i = 0; i < frontier->count; i++) {
        const wald_estimate *means = solution->options[i].report + solution->reported.count;
        if (!isfinite(means[0].value) || !isfinite(means[1].value))
            return fail(job, WALD_NO_ANSWER,
                        "the cost or the effect of an option has no finite mean");
        frontier->points[i] = (Point){i, means[0], means[1], .icer = {NAN}};
    }
    return find_ratios(job, model, frontier);
}

wald_frontier *wald_solve_frontier(const wald_model *model, const char *cost, const char *effect,
                                   const wald_solve_request *request, const wald_settings *settings,
                                   wald_error *error) {
    Job job = job_begin(settings, error);
    wald_frontier *frontier = NEW_RESULT(&job, wald_frontier);
    const Model *asked =
        ask(&job, model, cost, effect, request ? request->report : (wald_strings){0});
    return job_finish(&job,
                      frontier && asked && solve_frontier(&job, asked, frontier) ? frontier : NULL);
}
