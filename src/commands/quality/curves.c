#include "commands/quality/curves.h"

#include "commands/operation.h"

enum { PLAN_STEPS = 120, SPRT_STEPS = 60 };

static Chart *add_curve(Document *doc, const Node *rows, const char *key, const char *title,
                        const char *x_title, const char *y_title) {
    Chart *chart = add_chart(doc, CHART_LINES, title, x_title, y_title);
    chart_series(chart, (Series){.rows = rows, .x = "at", .y = key});
    return chart;
}

typedef struct PlanPicture {
    wald_curve_request request;
    ChartMark points[2];
    size_t point_count;
} PlanPicture;

/* It spans the usual grid. A lot holds a whole number of defectives. */
static const wald_plan_curve *fine_curve(Job *job, const PlanPicture *picture) {
    wald_curve_request request = picture->request;
    request.at_count = 0;
    const wald_plan_curve *rough =
        keep(job, wald_plan_evaluate(&request, &job->settings, job->error));
    double *grid = NEW(job, double, PLAN_STEPS + 1), lot = (double)request.lot;
    if (!rough || !grid)
        return NULL;
    for (int step = 0; step <= PLAN_STEPS; step++) {
        double at = rough->points[rough->count - 1].at * step / PLAN_STEPS;
        at = rough->sampling == WALD_SAMPLING_HYPERGEOMETRIC ? round(at * lot) / lot : at;
        if (step == 0 || at > grid[request.at_count - 1])
            grid[request.at_count++] = at;
    }
    request.at = grid;
    return keep(job, wald_plan_evaluate(&request, &job->settings, job->error));
}

static bool describe_plan(Job *job, const void *context, Document *doc) {
    const PlanPicture *picture = context;
    const wald_plan_curve *curve = fine_curve(job, picture);
    if (!curve)
        return false;
    const char *quality = "Defective in the lot";
    const Node *rows =
        PUT_RECORDS(doc->root, "curve", curve->points, curve->count,
                    FIELDS(FIELD(wald_plan_point, at), FIELD(wald_plan_point, accept),
                           FIELD(wald_plan_point, expected_n), FIELD(wald_plan_point, aoq)));
    Chart *chart =
        add_curve(doc, rows, "accept", "Operating characteristic", quality, "Lots accepted");
    chart_percent_axes(chart, true, true);
    for (const ChartMark *at = picture->points; at < picture->points + picture->point_count; at++)
        chart_mark(chart, MARK_POINT, at->x, at->y, at->label);
    if (picture->request.plan.stage_count > 1)
        chart_percent_axes(add_curve(doc, rows, "expected_n", "Average sample", quality, "Items"),
                           true, false);
    if (isnan(curve->aoql))
        return true;
    chart = add_curve(doc, rows, "aoq", "Average outgoing quality", quality,
                      "Defective after screening");
    chart_percent_axes(chart, true, true);
    chart_mark(chart, MARK_POINT, curve->aoql_at, curve->aoql, "AOQL");
    return true;
}

void add_plan_curves(Document *doc, wald_curve_request request, const ChartMark *points,
                     size_t count) {
    PlanPicture picture = {request};
    picture.request.plan.stages = job_copy(doc->job, request.plan.stages, request.plan.stage_count,
                                           sizeof *request.plan.stages);
    for (size_t i = 0; i < count; i++)
        if (!isnan(points[i].x + points[i].y))
            picture.points[picture.point_count++] = points[i];
    add_charts_later(doc, describe_plan, &picture, sizeof picture);
}

/* The grid reaches beyond each hypothesis by half the gap between them, where a mean can. */
static bool describe_sprt(Job *job, const void *context, Document *doc) {
    wald_sprt_request request = *(const wald_sprt_request *)context;
    const wald_hypotheses *both = &request.hypotheses;
    double low = fmin(both->null, both->alternative), high = fmax(both->null, both->alternative);
    double reach = (high - low) / 2, grid[SPRT_STEPS + 1];
    low = both->family == WALD_NORMAL ? low - reach : fmax(low - reach, low / 10);
    high = both->family == WALD_BERNOULLI ? fmin(high + reach, 1 - (1 - high) / 10) : high + reach;
    for (int step = 0; step <= SPRT_STEPS; step++)
        grid[step] = low + (high - low) * step / SPRT_STEPS;
    request.at = grid;
    request.at_count = COUNT_OF(grid);
    const wald_sprt *test = keep(job, wald_sprt_create(&request, &job->settings, job->error));
    if (!test)
        return false;
    const Node *rows =
        PUT_RECORDS(doc->root, "curve", test->curve, test->curve_count,
                    FIELDS(FIELD(wald_sprt_point, at), FIELD(wald_sprt_point, accept),
                           FIELD(wald_sprt_point, expected_n)));
    Chart *charts[] = {
        add_curve(doc, rows, "accept", "Operating characteristic", "True mean", "Null accepted"),
        add_curve(doc, rows, "expected_n", "Average sample", "True mean",
                  test->on_time ? "Failures" : "Observations")};
    for (size_t i = 0; i < COUNT_OF(charts); i++) {
        chart_percent_axes(charts[i], both->family == WALD_BERNOULLI, i == 0);
        chart_mark(charts[i], MARK_X, both->null, 0, "Null");
        chart_mark(charts[i], MARK_X, both->alternative, 0, "Alternative");
    }
    if (test->fixed_n)
        chart_mark(charts[1], MARK_Y, 0, (double)test->fixed_n, "Fixed sample");
    return true;
}

void add_sprt_curves(Document *doc, const wald_sprt_request *request) {
    if (!isnan(request->hypotheses.null + request->hypotheses.alternative))
        add_charts_later(doc, describe_sprt, request, sizeof *request);
}
