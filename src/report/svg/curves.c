/* Lines, steps, areas, spikes and dots on two axes, and control charts. However many points there
 * are, no more is written than the picture can show. */
#include "report/figures.h"
#include "report/svg/plot.h"

enum { MOST_DOTTED = 12, MOST_LABELLED = 200, GRID = 256 };

/* Spots in pixels. A y of NaN is a gap. */
typedef LIST(Spot) Polyline;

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

/* Keeps the first, highest, lowest and last point of each column, which look the same as all of
 * them. Columns are wider where there are many series. */
static Polyline thin(const Plot *plot, const Trace *trace, Member member) {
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

typedef enum Joining { JOIN_STRAIGHT, JOIN_AT_NEXT, JOIN_HALFWAY } Joining;

static void draw_polyline(Canvas *canvas, const Polyline *line, Joining joining, Ink ink,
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

static void shade_between(Canvas *canvas, const Polyline *low, const Polyline *high, Ink ink) {
    if (!low->count || !high->count)
        return;
    draw(canvas, "<path fill=\"%s\" fill-opacity=\"0.16\" d=\"M", color_of(ink));
    for (size_t i = 0; i < low->count + high->count; i++) {
        Spot at = i < low->count ? low->items[i] : high->items[low->count + high->count - 1 - i];
        if (!isnan(at.y))
            draw(canvas, " %.1f %.1f", at.x, at.y);
    }
    draw(canvas, "z\"/>\n");
}

static void shade_under(Plot *plot, const Polyline *line, Ink ink) {
    if (!line->count)
        return;
    double zero = axis_place(&plot->y, 0);
    const Spot *last = &line->items[line->count - 1];
    Spot ends[] = {{line->items[0].x, zero}, {last[isnan(last->y) ? -1 : 0].x, zero}};
    shade_between(plot->canvas, &(Polyline){ends, 2}, line, ink);
}

static void draw_spikes(Plot *plot, const Polyline *line, Ink ink) {
    double width = 30, zero = axis_place(&plot->y, 0);
    for (size_t i = 1; i < line->count; i++)
        width = fmin(width, 0.8 * fabs(line->items[i].x - line->items[i - 1].x));
    draw(plot->canvas, "<path stroke=\"%s\" stroke-width=\"%.1f\" stroke-linecap=\"butt\" d=\"",
         color_of(ink), fmax(width, 1.5));
    for (const Spot *at = line->items; at < line->items + line->count; at++)
        if (!isnan(at->y))
            draw(plot->canvas, "M%.1f %.1fV%.1f", at->x, zero, at->y);
    draw(plot->canvas, "\"/>\n");
}

static Spot spot_of(const Plot *plot, const Trace *trace, size_t row) {
    return plot_spot(plot, trace_number(trace, row, MEMBER_X), trace_number(trace, row, MEMBER_Y));
}

/* True for the first spot in each square of `side` pixels, which is at least 3. */
static bool is_first_there(bool *seen, Spot at, double side) {
    if (!seen || !(at.x >= 0 && at.x < GRID * side) || isnan(at.y))
        return false;
    bool *square = &seen[(size_t)(at.x / side) * GRID + (size_t)fmax(at.y / side, 0) % GRID];
    bool was_seen = *square;
    *square = true;
    return !was_seen;
}

static void draw_cloud(Plot *plot, const Trace *trace, Ink ink) {
    Canvas *canvas = plot->canvas;
    bool *seen = NEW(canvas->job, bool, (size_t)GRID *GRID);
    double side = fmax(3, sqrt(5 * (double)canvas->chart->series.count));
    draw(canvas, "<path stroke=\"%s\" stroke-opacity=\"0.5\" stroke-width=\"3.5\" d=\"",
         color_of(ink));
    for (size_t row = 0; row < trace->count; row++) {
        Spot at = spot_of(plot, trace, row);
        if (is_first_there(seen, at, side))
            draw(canvas, "M%.0f %.0fh0", at.x, at.y);
    }
    draw(canvas, "\"/>\n");
}

static void draw_labelled_dots(Plot *plot, const Trace *trace, Ink ink) {
    enum { RESERVING, LABELLING, DOTTING };
    for (int pass = RESERVING; pass <= DOTTING; pass++) {
        for (size_t row = 0; row < trace->count; row++) {
            Spot at = spot_of(plot, trace, row);
            if (isnan(at.x + at.y))
                continue;
            if (pass == RESERVING)
                reserve_spot(plot->canvas, at, 5);
            else if (pass == LABELLING)
                label_spot(plot, at, trace_text(plot->canvas, trace, row, MEMBER_LABEL));
            else
                draw_dot(plot->canvas, at, 5, ink);
        }
    }
}

/* Keeps the labels of dots and marks off a line. */
static void reserve_line(Canvas *canvas, const Polyline *line) {
    for (size_t i = 1; i < line->count; i++) {
        Spot from = line->items[i - 1], to = line->items[i];
        double length = hypot(to.x - from.x, to.y - from.y);
        for (int done = 0; done < length; done += 8)
            reserve_spot(canvas,
                         (Spot){from.x + (to.x - from.x) * done / length,
                                from.y + (to.y - from.y) * done / length},
                         1);
    }
}

static SeriesStyle style_of(const Chart *chart, const Series *series) {
    if (series->density && series->density->family->is_discrete)
        return chart->series.count == 1 ? SERIES_SPIKES : SERIES_AREA;
    return series->style                  ? series->style
           : chart->kind == CHART_STEPS   ? SERIES_STEPS
           : chart->kind == CHART_SCATTER ? SERIES_DOTS
                                          : SERIES_LINE;
}

static void draw_joined(Plot *plot, const Trace *trace, SeriesStyle style, Ink ink) {
    Canvas *canvas = plot->canvas;
    Polyline line = thin(plot, trace, MEMBER_Y);
    if (style == SERIES_SPIKES) {
        draw_spikes(plot, &line, ink);
        return;
    }
    if (ink != INK_GREY && style == SERIES_AREA) {
        shade_under(plot, &line, ink);
    } else if (ink != INK_GREY && canvas->chart->kind != CHART_SCATTER) {
        Polyline low = thin(plot, trace, MEMBER_LOW), high = thin(plot, trace, MEMBER_HIGH);
        shade_between(canvas, &low, &high, ink);
    }
    draw_polyline(canvas, &line, style == SERIES_STEPS ? JOIN_AT_NEXT : JOIN_STRAIGHT, ink,
                  stroke_of(canvas, ink));
    if (trace->count <= MOST_LABELLED && ink != INK_GREY)
        reserve_line(canvas, &line);
    for (size_t i = 0; i < line.count && trace->count <= MOST_DOTTED && ink != INK_GREY; i++)
        if (!isnan(line.items[i].y))
            draw_dot(canvas, line.items[i], 3.5, ink);
}

static void draw_trace(Plot *plot, const Trace *trace, Ink ink) {
    SeriesStyle style = style_of(plot->canvas->chart, trace->series);
    if (style == SERIES_DOTS && trace->count <= MOST_LABELLED)
        draw_labelled_dots(plot, trace, ink);
    else if (style == SERIES_DOTS || style == SERIES_CLOUD)
        draw_cloud(plot, trace, ink);
    else
        draw_joined(plot, trace, style, ink);
}

/* Returns its greatest y. */
static double include_trace(Plot *plot, const Trace *trace) {
    double peak = -INFINITY;
    for (size_t row = 0; row < trace->count; row++) {
        double y = trace_number(trace, row, MEMBER_Y);
        peak = y > peak ? y : peak;
        axis_include(&plot->x, trace_number(trace, row, MEMBER_X));
        axis_include(&plot->y, y);
        for (Member end = MEMBER_LOW; end <= MEMBER_HIGH; end++)
            axis_include(&plot->y, trace_number(trace, row, end));
    }
    return peak;
}

/* Room at each end, for what has a width. */
static void pad(Axis *axis, double share) {
    double room = (axis->greatest - axis->least) * share;
    if (room > 0) {
        axis->least -= room;
        axis->greatest += room;
    }
}

static bool is_overlay(const Chart *chart, const Series *series) {
    return chart->kind == CHART_SCATTER && series->style != SERIES_CLOUD;
}

/* Where the inks are too few, they go to the first series or, if the chart says so, to those that
 * rise highest. The rest are grey. */
static void choose_inks(const Chart *chart, const double *peaks, Ink *inks) {
    size_t count = chart->series.count;
    for (size_t i = 0; i < count; i++)
        inks[i] = is_overlay(chart, &chart->series.items[i]) ? INK_TEXT : INK_GREY;
    for (size_t given = 0; given < SERIES_INKS; given++) {
        size_t next = NO_INDEX;
        for (size_t i = 0; i < count; i++)
            if (inks[i] == INK_GREY &&
                (next == NO_INDEX || (chart->favors_peaks && peaks[i] > peaks[next])))
                next = i;
        if (next != NO_INDEX)
            inks[next] = INK_BLUE;
    }
    Ink ink = INK_BLUE;
    for (size_t i = 0; i < count; i++)
        inks[i] = inks[i] == INK_BLUE ? ink++ : inks[i];
}

static void draw_key(Canvas *canvas, const Ink *inks) {
    const Chart *chart = canvas->chart;
    LIST(LegendEntry) entries = {0};
    size_t others = 0;
    for (size_t i = 0; i < chart->series.count; i++) {
        const Series *series = &chart->series.items[i];
        SeriesStyle style = style_of(chart, series);
        double opacity = style == SERIES_CLOUD ? 0.6 : style == SERIES_SPIKES ? 1 : 0;
        others += inks[i] == INK_GREY;
        if (series->name && inks[i] != INK_GREY && style != SERIES_DOTS)
            (void)PUSH(canvas->job, &entries, (LegendEntry){series->name, inks[i], opacity});
    }
    if (others)
        (void)PUSH(canvas->job, &entries,
                   (LegendEntry){text_format(canvas->job, "%zu other%s", others, plural(others)),
                                 INK_GREY});
    if (entries.count)
        draw_legend(canvas, entries.items, entries.count);
}

void draw_curves(Canvas *canvas) {
    const Chart *chart = canvas->chart;
    Trace *traces = open_traces(canvas);
    size_t count = traces ? chart->series.count : 0;
    double *peaks = NEW(canvas->job, double, count), padding = 0;
    Ink *inks = NEW(canvas->job, Ink, count);
    if (job_failed(canvas->job))
        return;
    Plot plot = plot_new(canvas);
    for (size_t i = 0; i < count; i++) {
        SeriesStyle style = style_of(chart, traces[i].series);
        peaks[i] = include_trace(&plot, &traces[i]);
        if (style == SERIES_AREA || style == SERIES_SPIKES || chart->y_is_percent)
            axis_include(&plot.y, 0);
        if (style == SERIES_SPIKES || style == SERIES_DOTS || style == SERIES_CLOUD)
            padding = 0.04;
    }
    pad(&plot.x, padding);
    pad(&plot.y, chart->kind == CHART_SCATTER ? 0.03 : 0);
    plot.y.is_tight = chart->y_is_percent && plot.y.greatest > 1 && plot.y.greatest < 1.1;
    choose_inks(chart, peaks, inks);
    draw_title(canvas);
    draw_key(canvas, inks);
    draw_frame(&plot);
    for (int is_colored = 0; is_colored <= 1; is_colored++)
        for (size_t i = 0; i < count; i++)
            if ((inks[i] != INK_GREY) == is_colored)
                draw_trace(&plot, &traces[i], inks[i]);
    draw_marks(&plot);
}

static bool is_out_of_control(const Trace *trace, size_t row) {
    double y = trace_number(trace, row, MEMBER_Y);
    return y < trace_number(trace, row, MEMBER_LOW) || y > trace_number(trace, row, MEMBER_HIGH);
}

static void draw_alarms(Plot *plot, const Trace *trace) {
    Canvas *canvas = plot->canvas;
    bool *seen = NEW(canvas->job, bool, (size_t)GRID *GRID);
    draw(canvas, "<path class=\"alarms\" fill=\"%s\" stroke=\"%s\" d=\"", color_of(INK_VERMILION),
         color_of(INK_TEXT));
    for (size_t row = 0; row < trace->count; row++) {
        if (!is_out_of_control(trace, row))
            continue;
        Spot at = spot_of(plot, trace, row);
        if (is_first_there(seen, at, 4))
            draw(canvas, "M%.1f %.1fm0-6l6 6-6 6-6-6z", at.x, at.y);
    }
    draw(canvas, "\"/>\n");
}

void draw_control_chart(Canvas *canvas) {
    const Trace *trace = open_traces(canvas);
    if (!trace)
        return;
    Plot plot = plot_new(canvas);
    include_trace(&plot, trace);
    pad(&plot.x, 0.015);
    plot.x.names = trace->series->label ? trace : NULL;
    size_t alarms = 0;
    for (size_t row = 0; row < trace->count; row++)
        alarms += is_out_of_control(trace, row);
    const char *told = text_format(canvas->job, "◆ Out of control: %s",
                                   figure_rounded((double)alarms, SHOWN_DIGITS).text);
    LegendEntry key[] = {
        {"Samples", INK_BLUE}, {"Control limits", INK_VERMILION}, {told, INK_PAPER, 1}};
    draw_title(canvas);
    draw_legend(canvas, key, COUNT_OF(key) - !alarms);
    draw_frame(&plot);
    Polyline line = thin(&plot, trace, MEMBER_Y);
    draw_polyline(canvas, &line, JOIN_STRAIGHT, INK_BLUE, " stroke-width=\"1.3\"");
    for (size_t i = 0; trace->count <= MOST_LABELLED && i < line.count; i++)
        if (!isnan(line.items[i].y))
            draw_dot(canvas, line.items[i], 3.2, INK_BLUE);
    for (Member limit = MEMBER_LOW; limit <= MEMBER_HIGH; limit++) {
        line = thin(&plot, trace, limit);
        draw_polyline(canvas, &line, JOIN_HALFWAY, INK_VERMILION,
                      " stroke-width=\"1.5\" stroke-dasharray=\"8 5\"");
    }
    draw_marks(&plot);
    draw_alarms(&plot, trace);
}
