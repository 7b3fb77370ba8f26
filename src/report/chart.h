/* Charts, described as views of a document's tree. The first is the main one.
 *
 *     Chart *chart = add_chart(doc, CHART_LINES, "Chance of acceptance", "Quality", "Accepted");
 *     chart_series(chart, (Series){.rows = curve, .x = "at", .y = "accept"});
 *     chart_mark(chart, MARK_X, aql, 0, "AQL");
 *
 * As in document.h, nothing needs checking and strings are copied. */
#ifndef WALD_REPORT_CHART_H
#define WALD_REPORT_CHART_H

#include "probability/family.h"
#include "report/document.h"

typedef enum ChartKind {
    CHART_LINES,   /* With a band from `low` to `high`, or of two standard errors. */
    CHART_STEPS,   /* Each y holds until the next x. */
    CHART_BARS,    /* x names the bar, and y is its length. Many numbers go on an axis. */
    CHART_TORNADO, /* x names the bar, which runs from `low` to `high`. A MARK_Y is the base. */
    CHART_SCATTER, /* With `label` beside each point. */
    CHART_MAP,     /* A cell at each x and y, coloured by `label`. */
    CHART_CONTROL, /* y in order, between the limits `low` and `high`. A MARK_Y is the centre. */
    CHART_TREE,    /* Vertices and edges, from the first vertex. */
    CHART_GRAPH    /* Vertices and edges. */
} ChartKind;

/* How a series on two axes is drawn, if not as its chart's kind says. */
typedef enum SeriesStyle {
    SERIES_USUAL,
    SERIES_LINE,
    SERIES_STEPS,
    SERIES_AREA,  /* A line, shaded down to 0. */
    SERIES_DOTS,  /* With `label` beside each. */
    SERIES_CLOUD, /* Many faint dots. */
    SERIES_SPIKES /* A column from 0 at each x. */
} SeriesStyle;

/* x, y, low, high and label are members of each row, or NULL. With no x, a row's key stands for
 * it, or else its position. With no y, the rows are bare figures. */
typedef struct Series {
    const char *name; /* For the legend. */
    const Node *rows;
    const char *x, *y, *low, *high, *label;
    SeriesStyle style;
    bool is_observed;            /* Data among boundaries, which is drawn in black. */
    const Distribution *density; /* In place of rows. */
} Series;

/* A line at x, one at y, a dot, or the bar that `label` names. */
typedef enum MarkKind { MARK_X, MARK_Y, MARK_POINT, MARK_BEST } MarkKind;

typedef struct ChartMark {
    MarkKind kind;
    double x, y;
    const char *label;
} ChartMark;

typedef enum VertexShape { SHAPE_CHANCE, SHAPE_DECISION, SHAPE_VALUE, SHAPE_FORMULA } VertexShape;

typedef struct ChartVertex {
    VertexShape shape;
    const char *label, *detail;
} ChartVertex;

typedef struct ChartEdge {
    size_t from, to;
    const char *label;
    bool is_marked; /* On the best path, or the path in question. */
} ChartEdge;

typedef struct Chart {
    Document *doc;
    ChartKind kind;
    const char *title, *x_title, *y_title;
    bool x_is_percent, y_is_percent;
    bool is_main;
    const char *caption;            /* Under the title; or NULL. */
    bool favors_peaks;              /* Of many series, colour the highest, not the first. */
    double window_low, window_high; /* If they differ, densities are drawn only between them. */
    LIST(Series) series;
    LIST(ChartMark) marks;
    LIST(ChartVertex) vertices;
    LIST(ChartEdge) edges;
} Chart;

Chart *add_chart(Document *doc, ChartKind kind, const char *title, const char *x_title,
                 const char *y_title);
void chart_percent_axes(Chart *chart, bool x, bool y);
void chart_series(Chart *chart, Series series);
void chart_density(Chart *chart, const char *name, const Distribution *distribution);
void chart_caption(Chart *chart, const char *caption);
void chart_make_main(Chart *chart); /* In place of the first. */
void chart_mark(Chart *chart, MarkKind kind, double x, double y, const char *label);
size_t chart_vertex(Chart *chart, VertexShape shape, const char *label, const char *detail);
void chart_edge(Chart *chart, size_t from, size_t to, const char *label, bool is_marked);

/* Adds a row with `x` and `y`. */
void put_xy(Node *rows, double x, double y);

/* For charts whose data takes work. `describe` is called only when they are drawn, with a document
 * of its own to add them to. If it fails for a reason that lies in the model, they are left out.
 * The `size` bytes of `context` are copied; what they point to must last as long as `doc`. */
typedef bool DescribeCharts(Job *job, const void *context, Document *doc);
void add_charts_later(Document *doc, DescribeCharts *describe, const void *context, size_t size);

/* Forgets an error of that kind. False if another remains. */
bool recover_from_chart(Job *job);

#endif
