#include "decision/information/draws/edges.h"

#include <string.h>

#include "decision/information/gains.h"
#include "model/graph.h"
#include "simulation/regression/terms.h"

enum { NEAREST_MARGIN = 14, FARTHEST_MARGIN = 3 }; /* In halvings of a decision's range. */

static const double steps[] = {0, 0.35, 0.6,  0.8,
                               1, 1.25, 1.55, 2}; /* From the edge, in margins. */
enum { STEPS = COUNT_OF(steps), MIDDLE = 4 };

static const double CLEAR_SCORE = 3; /* A z statistic. */

/* One continuous decision. */
typedef struct Edge {
    size_t level;
    double low, high;
    double margin;               /* The distance from the edge that is best on the whole. */
    const Regression *steps;     /* The advantage of each over the middle one. */
    const Regression *advantage; /* Of the best distance, over the earlier choice. */
} Edge;

/* One thread's blocks. */
typedef struct Workspace {
    double **expected, **advantages;
    const double **frontier, **choices;
    double *places, *tried;
} Workspace;

struct Edges {
    const Rivalry *rivalry;
    const Indices *frontier;
    Indices unsettled;              /* The numbers in it that stay uncertain, by position. */
    const Regression *expectations; /* Of those. */
    const double **stand_ins;       /* A block of one draw, for each uncertain label or truth. */
    size_t count;
    Edge edges[MOST_CONTINUOUS];
    Workspace *spaces;
};

/* Sets the workspace's places: where the edge is expected in each draw. */
static void locate(const Edges *edges, const Edge *edge, size_t worker, const Choosing *draws) {
    const Workspace *space = &edges->spaces[worker];
    for (size_t i = 0; i < edges->frontier->count; i++)
        space->frontier[i] = edges->stand_ins[i] ? edges->stand_ins[i] : draws->frontier[i];
    for (size_t i = 0; i < edges->unsettled.count; i++)
        space->frontier[edges->unsettled.items[i]] = space->expected[i];
    if (edges->expectations)
        regression_predict(edges->expectations, draws->known, draws->rows, space->expected);
    memcpy(space->places,
           inner_search_one(edges->rivalry->search, worker, space->frontier,
                            (const double *const *)draws->choices, edge->level, draws->rows),
           draws->rows * sizeof(double));
}

/* A choice at an end of its range is at no edge. */
static double choice_at(const Edge *edge, double place, double distance) {
    if (place == edge->low || place == edge->high)
        return place;
    return fmax(edge->low, fmin(edge->high, place + distance));
}

/* The peak of a parabola through the best step and its neighbours. */
static double best_distance(const Edge *edge, double *const *advantages, size_t row) {
    size_t top = 0;
    for (size_t i = 1; i < STEPS; i++)
        top = advantages[i][row] > advantages[top][row] ? i : top;
    if (top == 0 || top == STEPS - 1)
        return steps[top] * edge->margin;
    double rise = (advantages[top][row] - advantages[top - 1][row]) / (steps[top] - steps[top - 1]),
           fall = (advantages[top][row] - advantages[top + 1][row]) / (steps[top + 1] - steps[top]);
    return edge->margin / 2 *
           (steps[top - 1] + steps[top] + (steps[top + 1] - steps[top - 1]) * rise / (rise + fall));
}

static void follow(const Edges *edges, const Edge *edge, size_t worker, const Choosing *draws) {
    const Workspace *space = &edges->spaces[worker];
    locate(edges, edge, worker, draws);
    regression_predict(edge->steps, draws->known, draws->rows, space->advantages);
    regression_predict(edge->advantage, draws->known, draws->rows, &space->tried);
    for (size_t row = 0; row < draws->rows; row++)
        if (space->tried[row] > 0)
            draws->choices[edge->level][row] =
                choice_at(edge, space->places[row], best_distance(edge, space->advantages, row));
}

void edges_follow(const Edges *edges, size_t worker, const Choosing *draws) {
    for (size_t i = 0; i < edges->count; i++)
        follow(edges, &edges->edges[i], worker, draws);
}

typedef struct Fitting {
    Edges *edges;
    const Choosing *draws;
    size_t known_count;
    Choosing *blocks;
    double *places, *before; /* In each draw: the edge, and the objective at the earlier choice. */
} Fitting;

static const double **offset_columns(Job *job, const double *const *columns, size_t count,
                                     size_t first) {
    const double **moved = NEW(job, const double *, count);
    for (size_t i = 0; moved && i < count; i++)
        moved[i] = columns[i] + first;
    return moved;
}

static bool cut_blocks(Job *job, Fitting *fitting) {
    const Choosing *draws = fitting->draws;
    const Edges *edges = fitting->edges;
    fitting->blocks = NEW(job, Choosing, draws->rows / BLOCK);
    for (size_t first = 0; fitting->blocks && first < draws->rows; first += BLOCK)
        fitting->blocks[first / BLOCK] = (Choosing){
            BLOCK, offset_columns(job, draws->known, fitting->known_count, first),
            offset_columns(job, draws->frontier, edges->frontier->count, first),
            (double *const *)offset_columns(job, (const double *const *)draws->choices,
                                            edges->rivalry->plans.decisions.count, first)};
    return !job_failed(job);
}

/* Numbered from the top, so that the draws to be valued meet other inner draws. */
static void try_block(const Fitting *fitting, size_t first, const double *const *choices,
                      double *values) {
    inner_try(fitting->edges->rivalry->search, 0, fitting->blocks[first / BLOCK].frontier, choices,
              (UINT64_MAX >> 8) - first, BLOCK, values + first);
}

/* Sets the advantage, over the earlier choice, of keeping this distance from the edge or, given the
 * steps' `predicted` advantages, the best one. */
static RatioSums try_distance(const Fitting *fitting, const Edge *edge, double distance,
                              double *const *predicted, double *advantages) {
    const Rivalry *rivalry = fitting->edges->rivalry;
    const Workspace *space = fitting->edges->spaces;
    size_t rows = fitting->draws->rows;
    for (size_t first = 0; first < rows; first += BLOCK) {
        for (size_t i = 0; i < rivalry->plans.decisions.count; i++)
            space->choices[i] =
                i == edge->level ? space->tried : fitting->draws->choices[i] + first;
        for (size_t row = 0; row < BLOCK; row++)
            space->tried[row] =
                choice_at(edge, fitting->places[first + row],
                          predicted ? best_distance(edge, predicted, first + row) : distance);
        try_block(fitting, first, space->choices, advantages);
    }
    advantages_over(rivalry->appraisal, advantages, fitting->before, rows, advantages);
    RatioSums sums = {0};
    gain_sums_add(&sums, advantages, NULL, rows);
    return sums;
}

static void find_margin(const Fitting *fitting, Edge *edge, double *spare) {
    double best = -INFINITY;
    for (int halvings = NEAREST_MARGIN; halvings >= FARTHEST_MARGIN; halvings--)
        for (int sign = -1; sign <= 1; sign += 2) {
            double margin = sign * ldexp(edge->high - edge->low, -halvings),
                   gain = try_distance(fitting, edge, margin, NULL, spare).term;
            edge->margin = gain > best ? margin : edge->margin;
            best = MAX(gain, best);
        }
}

/* True if the edge is worth following. False on failure too. */
static bool fit_edge(Job *job, Job *scratch, const Fitting *fitting, Edge *edge,
                     double noticeable) {
    size_t rows = fitting->draws->rows;
    double **actual = new_columns(scratch, STEPS, rows),
           **predicted = new_columns(scratch, STEPS, rows), *gains = NEW(scratch, double, rows);
    if (job_failed(job))
        return false;
    for (size_t first = 0; first < rows; first += BLOCK) {
        const Choosing *block = &fitting->blocks[first / BLOCK];
        locate(fitting->edges, edge, 0, block);
        memcpy(fitting->places + first, fitting->edges->spaces->places, BLOCK * sizeof(double));
        try_block(fitting, first, (const double *const *)block->choices, fitting->before);
    }
    find_margin(fitting, edge, gains);
    for (size_t i = 0; i < STEPS; i++)
        if (!isfinite(try_distance(fitting, edge, steps[i] * edge->margin, NULL, actual[i]).term))
            return false;
    /* The earlier choice leaves a saw-tooth in each advantage. Its many terms would add noise to
     * the small differences between steps, so those are fitted apart; its jumps are not worth
     * finding. */
    memcpy(gains, actual[MIDDLE], rows * sizeof *gains);
    for (size_t i = 0; i < STEPS; i++)
        for (size_t row = 0; row < rows; row++)
            actual[i][row] -= gains[row];
    RegressionData data = {rows, fitting->known_count, STEPS, fitting->draws->known,
                           (const double *const *)actual};
    if (!(edge->steps = fit_splines(job, &data, NULL, 0)))
        return false;
    regression_predict_held_out(edge->steps, data.inputs, 0, rows, predicted);
    data.response_count = 1;
    if (!isfinite(try_distance(fitting, edge, 0, predicted, actual[0]).term) ||
        !(edge->advantage = fit_splines(job, &data, NULL, 0)))
        return false;
    regression_predict_held_out(edge->advantage, data.inputs, 0, rows, predicted);
    gains_of_rule(1, (const double *const *)predicted, data.responses, rows, gains);
    RatioSums sums = {0};
    gain_sums_add(&sums, gains, NULL, rows);
    wald_estimate gain = ratio_estimate(&sums);
    return gain.value > fmax(CLEAR_SCORE * gain.se, noticeable);
}

static const double *block_of(Job *job, double value) {
    double *block = NEW(job, double, BLOCK);
    for (size_t row = 0; block && row < BLOCK; row++)
        block[row] = value;
    return block;
}

static bool fit_expectations(Job *job, Edges *edges, const Indices *known, const Choosing *draws) {
    const Model *model = edges->rivalry->appraisal->model;
    const bool *settled = model_settled(job, model, known);
    const double **responses = NEW(job, const double *, edges->frontier->count);
    edges->stand_ins = NEW(job, const double *, edges->frontier->count);
    for (size_t i = 0; i < edges->frontier->count && !job_failed(job); i++) {
        if (settled[edges->frontier->items[i]])
            continue;
        if (model_quantity(model, edges->frontier->items[i])->type != TYPE_NUMBER)
            edges->stand_ins[i] = block_of(job, draws->frontier[i][0]);
        else if (PUSH(job, &edges->unsettled, i))
            responses[edges->unsettled.count - 1] = draws->frontier[i];
    }
    if (!job_failed(job) && edges->unsettled.count > 0)
        edges->expectations =
            regression_fit(job, &(RegressionData){draws->rows, known->count, edges->unsettled.count,
                                                  draws->known, responses});
    return !job_failed(job);
}

static Edges *edges_new(Job *job, const Rivalry *rivalry, const Indices *known,
                        const Choosing *draws) {
    Edges edges = {rivalry, &rivalry->appraisal->inquiries[0].known,
                   .spaces = NEW(job, Workspace, job->settings.threads)};
    if (!edges.spaces || !fit_expectations(job, &edges, known, draws))
        return NULL;
    for (size_t i = 0; i < job->settings.threads; i++)
        edges.spaces[i] = (Workspace){new_columns(job, edges.unsettled.count, BLOCK),
                                      new_columns(job, STEPS, BLOCK),
                                      NEW(job, const double *, edges.frontier->count),
                                      NEW(job, const double *, rivalry->plans.decisions.count),
                                      NEW(job, double, BLOCK),
                                      NEW(job, double, BLOCK)};
    return job_failed(job) ? NULL : COPY(job, Edges, &edges, 1);
}

const Edges *edges_fit(Job *job, const Rivalry *rivalry, const Indices *known,
                       const Choosing *draws, double noticeable) {
    Job scratch = job_fork(job);
    Edges *edges = edges_new(job, rivalry, known, draws);
    Fitting fitting = {edges, draws, known->count, .places = NEW(&scratch, double, draws->rows),
                       .before = NEW(&scratch, double, draws->rows)};
    if (!edges || !cut_blocks(&scratch, &fitting)) {
        job_end(&scratch, false);
        return NULL;
    }
    for (size_t level = 0; level < rivalry->plans.decisions.count && !job_failed(job); level++) {
        const Quantity *decision =
            model_quantity(rivalry->appraisal->model, rivalry->plans.decisions.items[level]);
        Edge edge = {level, decision->decision.low, decision->decision.high};
        if (decision->state_count || !fit_edge(job, &scratch, &fitting, &edge, noticeable))
            continue;
        edges->edges[edges->count++] = edge;
        for (size_t block = 0; block < draws->rows / BLOCK; block++)
            follow(edges, &edge, 0, &fitting.blocks[block]);
    }
    return job_end(&scratch, !job_failed(job) && edges->count > 0) ? edges : NULL;
}
