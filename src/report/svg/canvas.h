/* An SVG picture being drawn, from the top down. A failure stays in the job. */
#ifndef WALD_REPORT_SVG_CANVAS_H
#define WALD_REPORT_SVG_CANVAS_H

#include "report/chart.h"
#include "report/graph/layout.h"

enum { CHART_WIDTH = 760, MARGIN = 18, FONT_SIZE = 13, LINE_HEIGHT = 17, MOST_LINES = 4 };

typedef enum Ink {
    INK_BLUE,
    INK_VERMILION,
    INK_GREEN,
    INK_PURPLE,
    INK_ORANGE,
    INK_SKY,
    INK_OLIVE,
    INK_GREY,
    INK_TEXT,
    INK_FAINT,
    INK_GRID,
    INK_PAPER,
    SERIES_INKS = INK_GREY
} Ink;

/* "#0072b2", for light paper. The picture's style sheet changes it on a dark screen. */
const char *color_of(Ink ink);

typedef struct Box {
    double left, top, right, bottom;
} Box;

typedef struct Canvas {
    Job *job;
    const Chart *chart;
    Text body;
    double width, height; /* The height so far. */
    LIST(Box) taken;      /* Where no further label may go. */
} Canvas;

void draw(Canvas *canvas, const char *format, ...) PRINTF_LIKE(2);
void draw_line(Canvas *canvas, Spot from, Spot to, Ink ink, const char *attributes);
void draw_box(Canvas *canvas, Box box, Ink ink, double opacity);

/* The attributes of a line in this ink. Its dashes tell it from the others without colour. */
const char *stroke_of(Canvas *canvas, Ink ink);

/* Appends text so that it stays text in HTML and XML, also inside an attribute. */
void append_escaped(Job *job, Text *to, const char *bytes, size_t length);

/* Text broken into lines. */
typedef struct Label {
    const char *whole, *lines[MOST_LINES];
    size_t count;
    double size, width, height;
    bool is_bold, is_shortened;
    bool has_halo; /* Paper shows around its letters. */
} Label;

/* What does not fit is left out before the end, which often tells names apart. Takes NULL. */
Label wrap_label(Canvas *canvas, const char *text, double width, size_t most_lines);
Label bold_label(Canvas *canvas, const char *text, double width, size_t most_lines);
Label plain_label(Canvas *canvas, const char *text);

/* Which part of a label stands at its spot. It is always centred vertically. */
typedef enum Anchor { ANCHOR_START, ANCHOR_MIDDLE, ANCHOR_END } Anchor;

void draw_label(Canvas *canvas, const Label *label, Spot at, Anchor anchor, Ink ink);
Box label_box(const Label *label, Spot at, Anchor anchor);

/* Takes the box, unless part of it is taken or lies outside `bounds`. */
bool take_room(Canvas *canvas, Box box, Box bounds);

/* These add to the height. */
void draw_title(Canvas *canvas);
void draw_caption(Canvas *canvas, const char *text);

typedef struct LegendEntry {
    const char *name;
    Ink ink;
    double opacity; /* Of its square; 0 for a line. */
} LegendEntry;

void draw_legend(Canvas *canvas, const LegendEntry *entries, size_t count);

/* Each draws the canvas's chart. */
void draw_curves(Canvas *canvas);
void draw_control_chart(Canvas *canvas);
void draw_map(Canvas *canvas);
void draw_bars(Canvas *canvas);
void draw_tornado(Canvas *canvas);
void draw_tree(Canvas *canvas);
void draw_graph(Canvas *canvas);

/* Appends the chart as one <svg> element, which refers to nothing outside itself. */
bool append_chart(Job *job, Text *to, const Chart *chart);

#endif
