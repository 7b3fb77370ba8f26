/* The frontier is the lower right part of the convex hull of the options' effects and costs. */
#include "wald/frontier.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "decision/solve.h"
#include "formats/source.h"
#include "probability/numeric.h"
#include "simulation/simulation.h"

/* Enough to know a standard error to about 1%, or with very many options to about 5%. */
enum { ERROR_DRAWS = 1 << 16, FEWEST_ERROR_DRAWS = 1 << 9, MOST_VALUES_HELD = 1 << 21 };

typedef wald_frontier_point Point;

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
    return values_tie(a->cost.value, b->cost.value, 0) &&
           values_tie(a->effect.value, b->effect.value, 0);
}

static double ratio(const Point *from, const Point *to) {
    return (to->cost.value - from->cost.value) / (to->effect.value - from->effect.value);
}

/* Marks what is dominated, and sets `hull` to the positions of the rest, less any repeats. */
static bool find_hull(Job *job, Point *points, size_t count, Indices *hull) {
    for (size_t i = 0; i < count; i++) {
        Point *last = hull->count ? &points[hull->items[hull->count - 1]] : NULL;
        if (last && !value_exceeds(points[i].effect.value, last->effect.value)) {
            points[i].dominance = WALD_DOMINATED;
            continue;
        }
        for (; hull->count; hull->count--) {
            last = &points[hull->items[hull->count - 1]];
            if (!value_exceeds(points[i].cost.value, last->cost.value))
                last->dominance = WALD_DOMINATED;
            else if (hull->count > 1 &&
                     value_exceeds(ratio(&points[hull->items[hull->count - 2]], last),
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

/* The options share their draws, so the error of a comparison cannot be had from their own errors.
 * A short further run keeps each draw's cost and effect under each option. */
typedef struct Sample {
    uint64_t draws;
    double **columns;
    double independent_draws; /* Behind the solution. */
} Sample;

static bool take_sample(Job *job, const Model *model, const wald_solution *solution,
                        Sample *sample) {
    Model *axes = COPY(job, Model, model, 1);
    if (!axes)
        return false;
    axes->questions.items += axes->questions.count - 2;
    axes->questions.count = 2;
    double room = fmax(MOST_VALUES_HELD / (double)solution->option_count, FEWEST_ERROR_DRAWS);
    sample->draws = (uint64_t)fmin(fmin(ERROR_DRAWS, room), (double)solution->draws);
    sample->independent_draws =
        solution->effective_draws > 0 ? solution->effective_draws : (double)solution->draws;
    return (sample->columns = simulate_reports(job, axes, &sample->draws));
}

/* One option against a mixture of two others, in worth * effect - thrift * cost. */
typedef struct Comparison {
    const Point *points[3];
    double weights[3]; /* 1, and then the mixture's shares, negated. */
    double worth, thrift;
} Comparison;

static double variance_of(const Sample *sample, const Comparison *c) {
    double mean = 0, squares = 0;
    for (size_t i = 0; i < sample->draws; i++) {
        double lead = 0;
        for (size_t k = 0; k < 3 && c->points[k]; k++) {
            double *const *own = sample->columns + 2 * c->points[k]->option;
            lead += c->weights[k] * (c->worth * own[1][i] - c->thrift * own[0][i]);
        }
        double step = lead - mean;
        mean += step / (double)(i + 1);
        squares += step * (lead - mean);
    }
    return squares / (double)sample->draws;
}

/* An option that had clearly lost was valued on fewer draws, which its own errors show. */
static double unshared_variance(const Sample *sample, const Comparison *c, size_t k) {
    const Point *point = c->points[k];
    bool by_cost = point->cost.se > 0;
    double se = by_cost ? point->cost.se : point->effect.se;
    double share = se * se / variance_of(sample, &(Comparison){{point}, {1}, !by_cost, by_cost});
    if (!(share * sample->independent_draws > 4 && isfinite(share)))
        return 0;
    return share *
           variance_of(sample, &(Comparison){{point}, {c->weights[k]}, c->worth, c->thrift});
}

static wald_estimate lead_in(const Sample *sample, Comparison c) {
    double lead = 0, variance = variance_of(sample, &c) / sample->independent_draws;
    for (size_t k = 0; k < 3 && c.points[k]; k++) {
        lead += c.weights[k] *
                (c.worth * c.points[k]->effect.value - c.thrift * c.points[k]->cost.value);
        variance += unshared_variance(sample, &c, k);
    }
    return (wald_estimate){lead, sqrt(variance)};
}

/* An option is on the frontier if it beats the others' hull in cost, in effect, or in cost at its
 * own effect. This gives its best lead in standard errors, below 0 if it has none. */
static double standing(const Sample *sample, const Point *point, const Point *others,
                       const Indices *hull) {
    const Point *first = &others[hull->items[0]], *last = &others[hull->items[hull->count - 1]];
    Comparison tests[3] = {{{point, first}, {1, -1}, 0, 1}, {{point, last}, {1, -1}, 1, 0}};
    for (size_t i = 1; i < hull->count; i++) {
        const Point *a = &others[hull->items[i - 1]], *b = &others[hull->items[i]];
        double share =
            (point->effect.value - a->effect.value) / (b->effect.value - a->effect.value);
        if (share >= 0 && share <= 1)
            tests[2] = (Comparison){{point, a, b}, {1, share - 1, -share}, ratio(a, b), 1};
    }
    double best = -INFINITY;
    for (size_t i = 0; i < 3 && tests[i].points[0]; i++) {
        wald_estimate lead = lead_in(sample, tests[i]);
        best = fmax(best, lead.value / lead.se); /* A certain tie is NaN, and is passed over. */
    }
    return best;
}

static bool weigh_verdict(Job *job, const Sample *sample, wald_frontier *frontier, size_t i) {
    Job scratch = job_fork(job);
    Point *point = &frontier->points[i];
    Point *others = COPY(&scratch, Point, frontier->points, frontier->count);
    Indices hull = {0};
    if (others)
        memmove(others + i, others + i + 1, (frontier->count - i - 1) * sizeof *others);
    if (!others || !find_hull(&scratch, others, frontier->count - 1, &hull))
        return job_end(&scratch, false);
    point->in_doubt = hull.count && fabs(standing(sample, point, others, &hull)) < 2;
    return job_end(&scratch, true);
}

/* By the delta method, a ratio's error is that of the difference in net benefit at that price, over
 * the difference in effect. */
static bool find_errors(Job *job, const Model *model, wald_frontier *frontier,
                        const Indices *hull) {
    Job scratch = job_fork(job);
    Sample sample;
    bool ok = take_sample(&scratch, model, &frontier->solution, &sample);
    for (size_t i = 1; ok && i < hull->count; i++) {
        const Point *from = &frontier->points[hull->items[i - 1]];
        Point *to = &frontier->points[hull->items[i]];
        to->icer.se = lead_in(&sample, (Comparison){{to, from}, {1, -1}, to->icer.value, 1}).se /
                      (to->effect.value - from->effect.value);
    }
    for (size_t i = 0; ok && i < frontier->count; i++) {
        Point *point = &frontier->points[i];
        if (point->dominance == WALD_UNDOMINATED)
            ok = weigh_verdict(job, &sample, frontier, i);
        else
            point->in_doubt = fabs(standing(&sample, point, frontier->points, hull)) < 2;
    }
    return job_end(&scratch, ok);
}

static bool find_ratios(Job *job, const Model *model, wald_frontier *frontier) {
    Point *points = frontier->points;
    Indices hull = {0};
    qsort(points, frontier->count, sizeof *points, by_cost);
    if (!find_hull(job, points, frontier->count, &hull))
        return false;
    for (size_t i = 1; i < hull.count; i++)
        points[hull.items[i]].icer.value =
            ratio(&points[hull.items[i - 1]], &points[hull.items[i]]);
    if (frontier->solution.method != WALD_EXACT && frontier->count > 1 &&
        !find_errors(job, model, frontier, &hull))
        return false;
    for (size_t i = 1; i < frontier->count; i++) {
        if (is_same(&points[i - 1], &points[i]) && points[i].dominance == WALD_DOMINATED) {
            points[i].dominance = points[i - 1].dominance;
            points[i].icer = points[i - 1].icer;
            points[i].in_doubt = points[i - 1].in_doubt;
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

static bool solve_frontier(Job *job, const Model *model, bool is_brief, wald_frontier *frontier) {
    wald_solution *solution = &frontier->solution;
    if (!(is_brief ? solve_briefly : solve_model)(job, model, solution))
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
    return job_finish(&job, frontier && asked &&
                                    solve_frontier(&job, asked, request && request->brief, frontier)
                                ? frontier
                                : NULL);
}
