/* Where the boxes and arrows of an acyclic graph go. Lengths are in pixels, from the top left. */
#ifndef WALD_REPORT_GRAPH_LAYOUT_H
#define WALD_REPORT_GRAPH_LAYOUT_H

#include "base/job.h"

typedef struct Spot {
    double x, y;
} Spot;

typedef struct GraphBox {
    double width, height;
    bool is_round; /* An ellipse, which arrows may come closer to. */
    Spot center;   /* Filled in. */
} GraphBox;

typedef struct GraphArrow {
    size_t from, to;
    /* Filled in: a start and then three spots for each cubic Bézier curve, as in SVG's "M C". The
     * last spot is the tip, on the rim of box `to`. */
    LIST(Spot) path;
} GraphArrow;

typedef struct GraphLayout {
    size_t box_count, arrow_count;
    GraphBox *boxes;
    GraphArrow *arrows;
    bool runs_down;       /* Otherwise arrows run from left to right. */
    double width, height; /* Filled in. */
} GraphLayout;

/* Uses Graphviz if `dot` is on the PATH and answers in time, and otherwise simple layers. */
bool graph_layout(Job *job, GraphLayout *graph);

/* The two ways. The first is also false, with no error, if `dot` gives no layout. */
bool layout_by_graphviz(Job *job, GraphLayout *graph);
bool layout_in_layers(Job *job, GraphLayout *graph);

enum { GAP_IN_LAYER = 18, GAP_BETWEEN_LAYERS = 48 };

#endif
