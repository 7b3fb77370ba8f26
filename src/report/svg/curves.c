/* Lines, steps, areas, spikes and dots on two axes. */
#include "report/svg/thinning.h"

enum { MOST_DOTTED = 12, MOST_SHADED = 3, MOST_IN_CLOUDS = 20000 };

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

static void draw_cloud(Plot *plot, const Trace *trace, Ink ink) {
    Canvas *canvas = plot->canvas;
    bool *seen = NEW(canvas->job, bool, SQUARES);
    double series = (double)canvas->chart->series.count, side = fmax(3, sqrt(5 * series));
    bool shows_all = series * (double)trace->count <= MOST_IN_CLOUDS;
    draw(canvas, "<path stroke=\"%s\" stroke-opacity=\"0.5\" stroke-width=\"3.5\" d=\"",
         color_of(ink));
    for (size_t row = 0; row < trace->count; row++) {
        Spot at = spot_of(plot, trace, row);
        if (shows_all ? !isnan(at.x + at.y) : is_first_there(seen, at, side))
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
    if (series->density && series->density->family->is_discrete && chart->series.count == 1)
        return SERIES_SPIKES;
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
    if (style == SERIES_AREA && canvas->chart->series.count <= MOST_SHADED) {
        shade_under(plot, &line, ink);
    } else if (ink != INK_GREY && canvas->chart->kind != CHART_SCATTER) {
        Polyline low = thin(plot, trace, MEMBER_LOW), high = thin(plot, trace, MEMBER_HIGH);
        shade_between(canvas, &low, &high, ink);
    }
    draw_polyline(canvas, &line, style == SERIES_STEPS ? JOIN_AT_NEXT : JOIN_STRAIGHT, ink,
                  stroke_of(canvas, ink));
    bool has_dots =
        trace->count == 1 ||
        (trace->count <= MOST_DOTTED &&
         (style == SERIES_LINE || canvas->chart->kind == CHART_STEPS) && ink != INK_GREY);
    if (trace->count <= MOST_LABELLED && ink != INK_GREY)
        reserve_line(canvas, &line);
    for (size_t i = 0; has_dots && i < line.count; i++)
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

static bool is_overlay(const Chart *chart, const Series *series) {
    return series->is_observed || (chart->kind == CHART_SCATTER && series->style != SERIES_CLOUD);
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

static void draw_key(Canvas *canvas, const double *peaks, const Ink *inks) {
    const Chart *chart = canvas->chart;
    LIST(LegendEntry) entries = {0};
    size_t others = 0;
    for (size_t i = 0; i < chart->series.count; i++) {
        const Series *series = &chart->series.items[i];
        SeriesStyle style = style_of(chart, series);
        double opacity = style == SERIES_CLOUD ? 0.6 : style == SERIES_SPIKES ? 1 : 0;
        others += inks[i] == INK_GREY;
        if (series->name && isfinite(peaks[i]) && inks[i] != INK_GREY && style != SERIES_DOTS)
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
    axis_pad(&plot.x, padding);
    axis_pad(&plot.y, chart->kind == CHART_SCATTER ? 0.05 : 0);
    plot.y.is_tight = chart->kind == CHART_SCATTER ||
                      (chart->y_is_percent && plot.y.greatest > 1 && plot.y.greatest < 1.1);
    choose_inks(chart, peaks, inks);
    draw_title(canvas);
    if (chart->kind != CHART_SCATTER && has_errors(canvas, traces))
        draw_caption(canvas, "Bands reach two standard errors each way.");
    draw_key(canvas, peaks, inks);
    draw_frame(&plot);
    for (int is_colored = 0; is_colored <= 1; is_colored++)
        for (size_t i = 0; i < count; i++)
            if ((inks[i] != INK_GREY) == is_colored)
                draw_trace(&plot, &traces[i], inks[i]);
    draw_marks(&plot);
}
