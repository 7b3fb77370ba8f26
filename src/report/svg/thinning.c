#include "report/svg/thinning.h"

/* The points that fall in one column of pixels. */
typedef struct Bundle {
    size_t count, top_at, bottom_at;
    Spot first, top, bottom, last;
    bool has_gap;
} Bundle;

static void bundle_add(Bundle *bundle, Spot spot) {
    if (bundle->count++ == 0)
        bundle->first = bundle->top = bundle->bottom = spot;
    if (spot.y < bundle->top.y) {
        bundle->top = spot;
        bundle->top_at = bundle->count;
    }
    if (spot.y > bundle->bottom.y) {
        bundle->bottom = spot;
        bundle->bottom_at = bundle->count;
    }
    bundle->last = spot;
}

static void bundle_end(Job *job, Bundle *bundle, Polyline *line) {
    bool falls = bundle->top_at < bundle->bottom_at;
    Spot spots[] = {bundle->first,
                    falls ? bundle->top : bundle->bottom,
                    falls ? bundle->bottom : bundle->top,
                    bundle->last,
                    {0, NAN}};
    for (size_t i = 0; bundle->count && i < COUNT_OF(spots) - !bundle->has_gap; i++)
        if (i == 0 || spots[i].x != spots[i - 1].x || spots[i].y != spots[i - 1].y)
            (void)PUSH(job, line, spots[i]);
    *bundle = (Bundle){0};
}

Polyline thin(const Plot *plot, const Trace *trace, Member member) {
    Job *job = plot->canvas->job;
    double column = fmax(1, (double)plot->canvas->chart->series.count / 6);
    Polyline line = {0};
    Bundle bundle = {0};
    for (size_t row = 0; row < trace->count; row++) {
        Spot spot =
            plot_spot(plot, trace_number(trace, row, MEMBER_X), trace_number(trace, row, member));
        if (isnan(spot.x) || isnan(spot.y)) {
            bundle.has_gap = bundle.count > 0;
            continue;
        }
        if (fabs(spot.x - bundle.first.x) >= column)
            bundle_end(job, &bundle, &line);
        bundle_add(&bundle, spot);
    }
    bundle_end(job, &bundle, &line);
    return line;
}

void draw_polyline(Canvas *canvas, const Polyline *line, Joining joining, Ink ink,
                   const char *attributes) {
    if (!line->count)
        return;
    draw(canvas, "<path stroke=\"%s\"%s d=\"", color_of(ink), attributes);
    for (const Spot *at = line->items; at < line->items + line->count; at++) {
        if (isnan(at->y))
            continue;
        if (at == line->items || isnan(at[-1].y))
            draw(canvas, "M%.1f %.1fh0", at->x, at->y);
        else if (joining == JOIN_STRAIGHT || at->y == at[-1].y || at->x - at[-1].x < 1)
            draw(canvas, "L%.1f %.1f", at->x, at->y);
        else
            draw(canvas, "H%.1fV%.1fH%.1f",
                 joining == JOIN_AT_NEXT ? at->x : (at[-1].x + at->x) / 2, at->y, at->x);
    }
    draw(canvas, "\"/>\n");
}

bool is_first_there(bool *seen, Spot at, double side) {
    if (!seen || !(at.x >= 0 && at.x < GRID * side) || isnan(at.y))
        return false;
    bool *square = &seen[(size_t)(at.x / side) * GRID + (size_t)fmax(at.y / side, 0) % GRID];
    bool was_seen = *square;
    *square = true;
    return !was_seen;
}
