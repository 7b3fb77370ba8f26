/* Axes, and the frame of a chart that has two. */
#ifndef WALD_REPORT_SVG_PLOT_H
#define WALD_REPORT_SVG_PLOT_H

#include "report/svg/trace.h"

typedef struct Axis {
    double least, greatest;
    bool is_percent;
    bool is_whole;      /* So far it holds only whole numbers, and so will its ticks. */
    bool is_tight;      /* It ends at the data, not at a tick. */
    const Trace *names; /* If not NULL, tick n is the label of row n. */
    double step;        /* Between ticks. */
    double from, to;    /* Where its ends are drawn. */
} Axis;

Axis axis_new(bool is_percent);
void axis_include(Axis *axis, double number); /* Ignores NaN. */

/* Room at each end, for what has a width. */
void axis_pad(Axis *axis, double share);

static inline double axis_place(const Axis *axis, double number) {
    return axis->from +
           (number - axis->least) / (axis->greatest - axis->least) * (axis->to - axis->from);
}

/* Chooses ticks whose labels have room, and draws the ends in until the outer labels have too. */
void fit_across(Canvas *canvas, Axis *axis, double from, double to);

/* Grid lines from `top` down to the canvas's height, then the ticks' labels and a title. */
void draw_across(Canvas *canvas, const Axis *axis, double top, const char *title);

typedef struct Plot {
    Canvas *canvas;
    Axis x, y;
} Plot;

Plot plot_new(Canvas *canvas);

/* Widens the axes to hold it, and returns its greatest y. */
double include_trace(Plot *plot, const Trace *trace);

/* Once the axes hold the data: draws them, and makes room for the chart's marks. */
void draw_frame(Plot *plot);

/* After the data. */
void draw_marks(Plot *plot);

static inline Spot plot_spot(const Plot *plot, double x, double y) {
    return (Spot){axis_place(&plot->x, x), axis_place(&plot->y, y)};
}

Spot spot_of(const Plot *plot, const Trace *trace, size_t row);

/* Keeps labels off a spot. */
void reserve_spot(Canvas *canvas, Spot at, double radius);

/* Writes text near a spot, if there is room anywhere near it. */
void label_spot(Plot *plot, Spot at, const char *text);

void draw_dot(Canvas *canvas, Spot at, double radius, Ink ink);

#define DASHED " stroke-dasharray=\"4 4\""

#endif
