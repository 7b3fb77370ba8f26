/* However many points a series has, no more are written than the picture can show. */
#ifndef WALD_REPORT_SVG_THINNING_H
#define WALD_REPORT_SVG_THINNING_H

#include "report/svg/plot.h"

/* Up to this many points are drawn, and labelled, one by one. */
enum { MOST_LABELLED = 200 };

/* Spots in pixels. A y of NaN is a gap. */
typedef LIST(Spot) Polyline;

/* Keeps the first, highest, lowest and last point of each column of pixels, which look the same as
 * all of them. Columns are wider where there are many series. */
Polyline thin(const Plot *plot, const Trace *trace, Member member);

typedef enum Joining { JOIN_STRAIGHT, JOIN_AT_NEXT, JOIN_HALFWAY } Joining;

void draw_polyline(Canvas *canvas, const Polyline *line, Joining joining, Ink ink,
                   const char *attributes);

enum { GRID = 256, SQUARES = GRID * GRID };

/* True for the first spot in each square of `side` pixels, which is at least 3. `seen` has a flag
 * for each of SQUARES. */
bool is_first_there(bool *seen, Spot at, double side);

#endif
