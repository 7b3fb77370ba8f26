#include "report/node.h"

Chart *add_chart(Document *doc, ChartKind kind, const char *title, const char *x_title,
                 const char *y_title) {
    Chart *chart = NEW(doc->job, Chart, 1);
    if (!document_check(doc, chart))
        return NULL;
    *chart = (Chart){doc, kind, document_copy(doc, title), document_copy(doc, x_title),
                     document_copy(doc, y_title)};
    document_add(doc, (Block){BLOCK_CHART, .chart = chart});
    return chart;
}

void chart_percent_axes(Chart *chart, bool x, bool y) {
    if (!chart)
        return;
    chart->x_is_percent = x;
    chart->y_is_percent = y;
}

void chart_series(Chart *chart, Series series) {
    if (!chart || (!series.rows && !series.density))
        return;
    const char **strings[] = {&series.name, &series.x,    &series.y,
                              &series.low,  &series.high, &series.label};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = document_copy(chart->doc, *strings[i]);
    document_check(chart->doc, PUSH(chart->doc->job, &chart->series, series));
}

void chart_density(Chart *chart, const char *name, const Distribution *distribution) {
    const Distribution *copy = chart ? COPY(chart->doc->job, Distribution, distribution, 1) : NULL;
    if (chart && document_check(chart->doc, copy))
        chart_series(chart, (Series){name, .style = SERIES_AREA, .density = copy});
}

void chart_caption(Chart *chart, const char *caption) {
    if (chart)
        chart->caption = document_copy(chart->doc, caption);
}

void chart_make_main(Chart *chart) {
    if (chart)
        chart->is_main = true;
}

void chart_mark(Chart *chart, MarkKind kind, double x, double y, const char *label) {
    if (!chart)
        return;
    ChartMark mark = {kind, x, y, document_copy(chart->doc, label)};
    document_check(chart->doc, PUSH(chart->doc->job, &chart->marks, mark));
}

size_t chart_vertex(Chart *chart, VertexShape shape, const char *label, const char *detail) {
    if (!chart)
        return 0;
    Document *doc = chart->doc;
    ChartVertex vertex = {shape, document_copy(doc, label), document_copy(doc, detail)};
    document_check(doc, PUSH(doc->job, &chart->vertices, vertex));
    return chart->vertices.count - 1;
}

void chart_edge(Chart *chart, size_t from, size_t to, const char *label, bool is_marked) {
    if (!chart)
        return;
    ChartEdge edge = {from, to, document_copy(chart->doc, label), is_marked};
    document_check(chart->doc, PUSH(chart->doc->job, &chart->edges, edge));
}

void add_charts_later(Document *doc, DescribeCharts *describe, const void *context, size_t size) {
    const void *copy = job_copy(doc->job, context, 1, size);
    if (document_check(doc, copy))
        document_add(doc, (Block){BLOCK_LATER_CHARTS, .describe = describe, .context = copy});
}

bool recover_from_chart(Job *job) {
    wald_status status = job->error->status;
    return status == WALD_OK || (status != WALD_NO_MEMORY && status != WALD_IO &&
                                 status != WALD_CANCELLED && job_recover(job, status));
}

void put_xy(Node *rows, double x, double y) {
    Node *row = put_object(rows, NULL);
    put_number(row, "x", x);
    put_number(row, "y", y);
}
