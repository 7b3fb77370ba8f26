/* A series as points, read from the document one at a time. */
#ifndef WALD_REPORT_SVG_TRACE_H
#define WALD_REPORT_SVG_TRACE_H

#include "report/node.h"
#include "report/svg/canvas.h"

typedef enum Member { MEMBER_X, MEMBER_Y, MEMBER_LOW, MEMBER_HIGH, MEMBER_LABEL, MEMBERS } Member;

typedef struct Trace {
    const Series *series;
    size_t count;
    bool has_errors;
    ColumnReader readers[MEMBERS];
    const Spot *density; /* In place of the readers. */
} Trace;

/* One for each series. On failure, or if there is no series, NULL. */
Trace *open_traces(Canvas *canvas);

bool has_errors(const Canvas *canvas, const Trace *traces);

Cell trace_cell(const Trace *trace, size_t row, Member member);

/* NaN if there is none that can be drawn. Unless the series names them, `low` and `high` are two
 * standard errors from y. */
double trace_number(const Trace *trace, size_t row, Member member);

/* Never NULL. */
const char *trace_text(Canvas *canvas, const Trace *trace, size_t row, Member member);

#endif
