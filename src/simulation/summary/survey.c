#include "simulation/summary/survey.h"

#include <math.h>

#include "base/ranges.h"
#include "probability/numeric.h"
#include "simulation/summary/tally.h"

typedef struct Survey {
    Draws draws;
    Stream *stream;
    size_t count;
    Layout *layouts;
    size_t *starts;        /* Of each measure in a tally, and where the last ends. */
    size_t *group_columns; /* For each measure that has groups. */
    size_t tally_size;     /* Whole cache lines, so that two threads never write to one. */
    const double *total; /* Followed by each island's tally, if the draws come from a posterior. */
} Survey;

/* Every stride-th draw, for each measure. */
typedef struct Pilot {
    size_t measures, size, stride;
    double *values;
} Pilot;

static bool keep_for_pilot(Job *worker, void *context, const DrawBlock *block) {
    (void)worker;
    const Pilot *pilot = context;
    size_t first = (block->first + pilot->stride - 1) / pilot->stride;
    for (size_t m = 0; m < pilot->measures; m++)
        for (size_t k = first; k < pilot->size && k * pilot->stride < block->first + block->count;
             k++)
            pilot->values[m * pilot->size + k] =
                block->columns[m][k * pilot->stride - block->first];
    return true;
}

static bool watches_tail(const Compiler *compiler, const Measure *measure) {
    return !measure->trusts_tails && !measure->outcomes.count &&
           !node_has_light_tails(compiler, measure->column.node);
}

/* A larger pilot narrows the quantiles' windows, so that fewer draws have to be placed in them. */
static size_t pilot_size(uint64_t draws, bool is_detailed) {
    uint64_t wanted = is_detailed ? (uint64_t)clamp((double)draws / 1024, 2048, 16384) : BLOCK;
    return MIN(draws, wanted);
}

/* Independent draws give their first few. A posterior's islands all give some. */
static bool take_pilot(Job *job, Survey *survey, Pilot *pilot) {
    uint64_t count = survey->draws.count;
    pilot->stride = survey->draws.particles ? count / pilot->size : 1;
    if (!survey->draws.particles)
        survey->draws.count = pilot->size;
    bool taken = (pilot->values = NEW(job, double, pilot->measures * pilot->size)) &&
                 stream_visit(job, survey->stream, 0, draws_range_count(&survey->draws),
                              keep_for_pilot, pilot);
    survey->draws.count = count;
    return taken;
}

static bool lay_out(Job *job, Survey *survey, const Compiler *compiler, const Measure *measures) {
    bool is_detailed = false;
    for (size_t m = 0; m < survey->count; m++)
        is_detailed |= measures[m].wants_quantiles || watches_tail(compiler, &measures[m]);
    Job scratch = job_fork(job);
    Pilot pilot = {survey->count, pilot_size(survey->draws.count, is_detailed)};
    bool fitted = take_pilot(&scratch, survey, &pilot);
    for (size_t m = 0; fitted && m < survey->count; m++) {
        size_t used = measures[m].wants_quantiles || pilot.size < 2048 ? pilot.size : 2048;
        fitted = layout_fit(
            job, &measures[m], watches_tail(compiler, &measures[m]), pilot.values + m * pilot.size,
            survey->draws.particles ? pilot.size : used, survey->draws.count, &survey->layouts[m]);
        survey->starts[m + 1] = survey->starts[m] + survey->layouts[m].size;
    }
    return job_end(&scratch, fitted);
}

static Survey *survey_new(Job *job, const Draws *draws, Compiler *compiler, const Measure *measures,
                          size_t count) {
    Survey *survey = NEW(job, Survey, 1);
    StreamColumn *columns = NEW(job, StreamColumn, 2 * count);
    if (!survey || !columns || !(survey->layouts = NEW(job, Layout, count)) ||
        !(survey->starts = NEW(job, size_t, count + 1)) ||
        !(survey->group_columns = NEW(job, size_t, count)))
        return NULL;
    survey->draws = *draws;
    survey->count = count;
    size_t column_count = count;
    for (size_t m = 0; m < count; m++) {
        columns[m] = measures[m].column;
        survey->group_columns[m] = column_count;
        if (measures[m].group_count)
            columns[column_count++] = (StreamColumn){measures[m].group, NULL, NO_INDEX};
    }
    survey->stream = stream_new(job, &survey->draws, compiler, columns, column_count);
    if (!survey->stream || !lay_out(job, survey, compiler, measures))
        return NULL;
    survey->tally_size = whole_lanes(survey->starts[count]);
    return survey;
}

typedef struct Round {
    const Survey *survey;
    size_t first;
    double *tallies;
} Round;

static bool tally_block(Job *worker, void *context, const DrawBlock *block) {
    const Round *round = context;
    const Survey *survey = round->survey;
    double *tally = round->tallies + (block->range - round->first) * survey->tally_size;
    for (size_t m = 0; m < survey->count; m++) {
        const Layout *layout = &survey->layouts[m];
        const double *groups =
            layout->measure->group_count ? block->columns[survey->group_columns[m]] : NULL;
        tally_add(worker->isa, layout, block->columns[m], groups, block->count,
                  tally + survey->starts[m]);
    }
    double done = (double)block->first / (double)survey->draws.count;
    return job_progress(worker, "simulating", done);
}

static bool tally_ranges(Job *job, void *context, size_t first, size_t end, double *tallies) {
    const Survey *survey = context;
    Round round = {survey, first, tallies};
    return stream_visit(job, survey->stream, first, end, tally_block, &round);
}

static size_t estimate_count(const Measure *measure) {
    return 2 + WALD_QUANTILE_COUNT + measure->outcomes.count + 2 * measure->group_count;
}

static wald_estimate *estimate_at(const Measure *measure, Figures *figures, size_t index) {
    if (index < 2)
        return index ? &figures->summary.sd : &figures->summary.mean;
    if ((index -= 2) < WALD_QUANTILE_COUNT)
        return &figures->summary.quantiles[index];
    size_t chances = measure->outcomes.count + measure->group_count;
    index -= WALD_QUANTILE_COUNT;
    return index < chances ? &figures->chances[index] : &figures->group_means[index - chances];
}

/* Draws within an island are related, so errors come from the jackknife over islands, unless those
 * for independent draws are larger. */
static bool take_errors_across_islands(Job *job, const Survey *survey, size_t m, Figures *figures) {
    Layout layout = survey->layouts[m];
    layout.tail_scale = 0;
    size_t count = estimate_count(layout.measure), start = survey->starts[m];
    double *rest = NEW(job, double, layout.size), *squares = NEW(job, double, count);
    Figures without = {0};
    if (!rest || !squares || !figures_new(job, &layout, &without))
        return false;
    size_t island_count = draws_range_count(&survey->draws);
    for (size_t island = 1; island <= island_count; island++) {
        for (size_t i = 0; i < layout.size; i++)
            rest[i] =
                survey->total[start + i] - survey->total[island * survey->tally_size + start + i];
        tally_read(&layout, rest, &without);
        for (size_t i = 0; i < count; i++) {
            double change = estimate_at(layout.measure, &without, i)->value -
                            estimate_at(layout.measure, figures, i)->value;
            squares[i] += change * change;
        }
    }
    double islands = (double)island_count;
    for (size_t i = 0; i < count; i++) {
        wald_estimate *estimate = estimate_at(layout.measure, figures, i);
        estimate->se = fmax(estimate->se, sqrt(squares[i] * (islands - 1) / islands));
    }
    return true;
}

static Figures *read_figures(Job *job, const Survey *survey) {
    Figures *figures = NEW(job, Figures, survey->count);
    for (size_t m = 0; figures && m < survey->count; m++) {
        if (!figures_new(job, &survey->layouts[m], &figures[m]))
            return NULL;
        tally_read(&survey->layouts[m], survey->total + survey->starts[m], &figures[m]);
        Job scratch = job_fork(job);
        if (survey->draws.particles &&
            !job_end(&scratch, take_errors_across_islands(&scratch, survey, m, &figures[m])))
            return NULL;
    }
    return figures;
}

/* In few draws a long tail looks like one without moments, so more draws have the last word. */
static Figures *confirm_denials(Job *job, Survey *survey, Compiler *compiler,
                                const Measure *measures, Figures *figures) {
    enum { DRAWS_TO_CONFIRM = 1 << 17 };
    bool any_denied = false;
    for (size_t m = 0; m < survey->count; m++)
        any_denied |= isnan(figures[m].summary.sd.value);
    if (!any_denied || survey->draws.particles || survey->draws.count >= DRAWS_TO_CONFIRM)
        return figures;
    Draws more = survey->draws;
    more.count = DRAWS_TO_CONFIRM;
    const Figures *verdicts = survey_measures(job, &more, compiler, measures, survey->count);
    for (size_t m = 0; verdicts && m < survey->count; m++) {
        survey->layouts[m].tail_scale = 0;
        tally_read(&survey->layouts[m], survey->total + survey->starts[m], &figures[m]);
        if (isnan(verdicts[m].summary.mean.value))
            figures[m].summary.mean = verdicts[m].summary.mean;
        if (isnan(verdicts[m].summary.sd.value))
            figures[m].summary.sd = verdicts[m].summary.sd;
    }
    return verdicts ? figures : NULL;
}

Figures *survey_measures(Job *job, const Draws *draws, Compiler *compiler, const Measure *measures,
                         size_t count) {
    Survey *survey = survey_new(job, draws, compiler, measures, count);
    if (!survey)
        return NULL;
    Ranges ranges = {.count = draws_range_count(draws),
                     .length = survey->tally_size,
                     .tally = tally_ranges,
                     .context = survey,
                     .keeps_each = draws->particles};
    survey->total = ranges_sum(job, &ranges);
    Figures *figures = survey->total ? read_figures(job, survey) : NULL;
    return figures ? confirm_denials(job, survey, compiler, measures, figures) : NULL;
}
