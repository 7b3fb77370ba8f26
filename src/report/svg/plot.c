#include "report/svg/plot.h"

#include "report/figures.h"

enum { PLOT_HEIGHT = 300, TICK_GAP = 24, MOST_TICKS = 40, MARK_WIDTH = 130, MARK_ROWS = 3 };

Axis axis_new(bool is_percent) {
    return (Axis){INFINITY, -INFINITY, is_percent, .is_whole = !is_percent};
}

void axis_include(Axis *axis, double number) {
    if (!isfinite(number))
        return;
    axis->least = MIN(number, axis->least);
    axis->greatest = MAX(number, axis->greatest);
    axis->is_whole &= number == floor(number);
}

/* Gives a length to an axis that holds one number or none. */
static void open_out(Axis *axis) {
    if (axis->least > axis->greatest)
        axis->least = axis->greatest = 0;
    double size = fmax(fabs(axis->least), fabs(axis->greatest));
    if (axis->greatest - axis->least > fmax(1e-12 * size, 1e-300))
        return;
    double reach = size < 1e-300 ? 1 : axis->is_whole ? ceil(size / 10) : size / 10;
    axis->least -= size < 1e-300 ? 0 : reach;
    axis->greatest += reach;
}

/* The step is 1, 2 or 5 times a power of ten. */
static Axis with_ticks(Axis axis, int most_steps) {
    open_out(&axis);
    double rough = (axis.greatest - axis.least) / most_steps;
    double power = pow(10, floor(log10(rough))), lead = rough / power * (1 - 1e-9);
    axis.step = power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
    axis.step = axis.is_whole ? fmax(axis.step, 1) : axis.step;
    if (!axis.is_tight) {
        axis.least = floor(axis.least / axis.step + 1e-9) * axis.step;
        axis.greatest = ceil(axis.greatest / axis.step - 1e-9) * axis.step;
    }
    return axis;
}

/* NaN past the last. */
static double tick_at(const Axis *axis, int index) {
    double steps = ceil(axis->least / axis->step - 1e-3) + index;
    return index < MOST_TICKS && steps <= axis->greatest / axis->step + 1e-3 ? steps * axis->step
                                                                             : NAN;
}

static Label tick_label(Canvas *canvas, const Axis *axis, double tick) {
    if (axis->names)
        return wrap_label(
            canvas, tick < 1 ? "" : trace_text(canvas, axis->names, (size_t)tick - 1, MEMBER_LABEL),
            MARK_WIDTH, 2);
    int places = -leading_power(axis->step * (1 + 1e-9)) - (axis->is_percent ? 2 : 0);
    Figure figure =
        !axis->is_percent && (axis->step >= 1e9 || fmax(axis->greatest, -axis->least) >= 1e15)
            ? figure_scientific(tick, places)
            : figure_fixed(tick, tick == 0 ? 0 : places, axis->is_percent);
    return plain_label(canvas, text_duplicate(canvas->job, figure.text));
}

static Spot largest_tick_label(Canvas *canvas, const Axis *axis) {
    Spot size = {0};
    for (int i = 0; !isnan(tick_at(axis, i)); i++) {
        Label label = tick_label(canvas, axis, tick_at(axis, i));
        size = (Spot){fmax(size.x, label.width), fmax(size.y, label.height)};
    }
    return size;
}

void fit_across(Canvas *canvas, Axis *axis, double from, double to) {
    Axis fitted;
    for (int steps = 10; steps > 0; steps--) {
        fitted = with_ticks(*axis, steps);
        double width = largest_tick_label(canvas, &fitted).x;
        fitted.from = fmax(from, MARGIN + width / 2);
        fitted.to = fmin(to, canvas->width - MARGIN - width / 2);
        if (axis_place(&fitted, fitted.least + fitted.step) - fitted.from >= width + TICK_GAP)
            break;
    }
    *axis = fitted;
}

void draw_across(Canvas *canvas, const Axis *axis, double top, const char *title) {
    double bottom = canvas->height;
    for (int i = 0; !isnan(tick_at(axis, i)); i++) {
        double x = axis_place(axis, tick_at(axis, i));
        Label label = tick_label(canvas, axis, tick_at(axis, i));
        draw_line(canvas, (Spot){x, top}, (Spot){x, bottom + 4}, INK_GRID, "");
        draw_label(canvas, &label, (Spot){x, bottom + 7 + label.height / 2}, ANCHOR_MIDDLE,
                   INK_FAINT);
    }
    draw_line(canvas, (Spot){axis->from, bottom}, (Spot){axis->to, bottom}, INK_GREY, "");
    canvas->height += 7 + largest_tick_label(canvas, axis).y;
    Label label = wrap_label(canvas, title, axis->to - axis->from, 3);
    draw_label(canvas, &label,
               (Spot){(axis->from + axis->to) / 2, canvas->height + 5 + label.height / 2},
               ANCHOR_MIDDLE, INK_TEXT);
    canvas->height += label.count ? 5 + label.height : 0;
}

Plot plot_new(Canvas *canvas) {
    const Chart *chart = canvas->chart;
    Plot plot = {canvas, axis_new(chart->x_is_percent), axis_new(chart->y_is_percent)};
    plot.x.is_tight = true;
    for (size_t i = 0; i < chart->marks.count; i++) {
        const ChartMark *mark = &chart->marks.items[i];
        if (mark->kind == MARK_X || mark->kind == MARK_POINT)
            axis_include(&plot.x, mark->x);
        if (mark->kind == MARK_Y || mark->kind == MARK_POINT)
            axis_include(&plot.y, mark->y);
    }
    return plot;
}

double include_trace(Plot *plot, const Trace *trace) {
    double peak = -INFINITY;
    for (size_t row = 0; row < trace->count; row++) {
        double y = trace_number(trace, row, MEMBER_Y);
        peak = MAX(y, peak);
        axis_include(&plot->x, trace_number(trace, row, MEMBER_X));
        axis_include(&plot->y, y);
        for (Member end = MEMBER_LOW; end <= MEMBER_HIGH; end++)
            axis_include(&plot->y, trace_number(trace, row, end));
    }
    return peak;
}

void axis_pad(Axis *axis, double share) {
    double room = (axis->greatest - axis->least) * share;
    if (room > 0) {
        axis->least -= room;
        axis->greatest += room;
    }
}

Spot spot_of(const Plot *plot, const Trace *trace, size_t row) {
    return plot_spot(plot, trace_number(trace, row, MEMBER_X), trace_number(trace, row, MEMBER_Y));
}

static Label mark_label(Canvas *canvas, const ChartMark *mark, MarkKind kind) {
    bool is_drawn = mark->kind == kind && isfinite(kind == MARK_X ? mark->x : mark->y);
    return wrap_label(canvas, is_drawn ? mark->label : NULL,
                      kind == MARK_X ? 2 * MARK_WIDTH : MARK_WIDTH, kind == MARK_X ? 1 : 3);
}

/* The names of upright lines go above the plot, in as few rows as hold them. */
static void name_uprights(Plot *plot) {
    Canvas *canvas = plot->canvas;
    Box bounds = {0, 0, canvas->width, INFINITY};
    double top = canvas->height;
    for (size_t i = 0; i < canvas->chart->marks.count; i++) {
        const ChartMark *mark = &canvas->chart->marks.items[i];
        Label label = mark_label(canvas, mark, MARK_X);
        double edge = MARGIN + label.width / 2;
        Spot at = {fmin(fmax(axis_place(&plot->x, mark->x), edge), canvas->width - edge)};
        for (int row = 0; label.count && row < MARK_ROWS; row++) {
            at.y = top + (row + 0.5) * (LINE_HEIGHT + 1);
            if (!take_room(canvas, label_box(&label, at, ANCHOR_MIDDLE), bounds))
                continue;
            draw_label(canvas, &label, at, ANCHOR_MIDDLE, INK_TEXT);
            canvas->height = fmax(canvas->height, at.y + LINE_HEIGHT / 2.0);
            break;
        }
    }
}

void draw_frame(Plot *plot) {
    Canvas *canvas = plot->canvas;
    const Chart *chart = canvas->chart;
    plot->y = with_ticks(plot->y, 7);
    double left = MARGIN + largest_tick_label(canvas, &plot->y).x + 8, beside = 0;
    for (size_t i = 0; i < chart->marks.count; i++)
        beside = fmax(beside, mark_label(canvas, &chart->marks.items[i], MARK_Y).width);
    fit_across(canvas, &plot->x, left, canvas->width - MARGIN - beside - 8);
    Label title = wrap_label(canvas, chart->y_title, canvas->width - 2 * MARGIN, 2);
    draw_label(canvas, &title, (Spot){MARGIN, canvas->height + title.height / 2}, ANCHOR_START,
               INK_TEXT);
    canvas->height += title.height + 3;
    name_uprights(plot);
    plot->y.to = canvas->height + 12;
    plot->y.from = canvas->height = plot->y.to + PLOT_HEIGHT;
    for (int i = 0; !isnan(tick_at(&plot->y, i)); i++) {
        double tick = tick_at(&plot->y, i), y = axis_place(&plot->y, tick);
        Label label = tick_label(canvas, &plot->y, tick);
        draw_line(canvas, (Spot){plot->x.from - 4, y}, (Spot){plot->x.to, y},
                  tick == 0 ? INK_GREY : INK_GRID, "");
        draw_label(canvas, &label, (Spot){plot->x.from - 8, y}, ANCHOR_END, INK_FAINT);
    }
    draw_across(canvas, &plot->x, plot->y.to, chart->x_title);
}

void draw_dot(Canvas *canvas, Spot at, double radius, Ink ink) {
    draw(canvas, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%g\" fill=\"%s\" stroke=\"%s\"/>\n", at.x,
         at.y, radius, color_of(ink), color_of(INK_PAPER));
}

void reserve_spot(Canvas *canvas, Spot at, double radius) {
    Box box = {at.x - radius, at.y - radius, at.x + radius, at.y + radius};
    (void)PUSH(canvas->job, &canvas->taken, box);
}

void label_spot(Plot *plot, Spot at, const char *text) {
    static const Spot directions[] = {{1, 0},   {-1, 0}, {0, -1}, {0, 1},
                                      {-1, -1}, {1, 1},  {1, -1}, {-1, 1}};
    Canvas *canvas = plot->canvas;
    Label label = wrap_label(canvas, text, 170, 3);
    label.has_halo = true;
    Box bounds = {plot->x.from, plot->y.to - 10, canvas->width - 4, plot->y.from};
    for (int reach = 10; label.count && reach < 50; reach += 16) {
        for (const Spot *way = directions; way < directions + COUNT_OF(directions); way++) {
            Spot near = {at.x + way->x * reach, at.y + way->y * reach};
            Spot middle = {near.x, near.y + way->y * label.height / 2};
            Anchor anchor = way->x > 0 ? ANCHOR_START : way->x < 0 ? ANCHOR_END : ANCHOR_MIDDLE;
            if (!take_room(canvas, label_box(&label, middle, anchor), bounds))
                continue;
            if (reach > 10) {
                draw_line(canvas, at, near, INK_GREY, "");
                reserve_spot(canvas, (Spot){(at.x + near.x) / 2, (at.y + near.y) / 2}, reach / 4.0);
            }
            draw_label(canvas, &label, middle, anchor, INK_TEXT);
            return;
        }
    }
}

/* Its name goes beside the plot, moved up or down if another is there. */
static void draw_level(Plot *plot, const ChartMark *mark) {
    Canvas *canvas = plot->canvas;
    double y = axis_place(&plot->y, mark->y);
    draw_line(canvas, (Spot){plot->x.from, y}, (Spot){plot->x.to, y}, INK_FAINT, DASHED);
    Label label = mark_label(canvas, mark, MARK_Y);
    Box bounds = {0, plot->y.to - 10, canvas->width, plot->y.from + 8};
    for (int i = 0; label.count && i < 39; i++) {
        int shift = i % 2 ? 3 * (i + 1) / 2 : -3 * i / 2;
        Spot at = {plot->x.to + 8, y + shift};
        if (take_room(canvas, label_box(&label, at, ANCHOR_START), bounds)) {
            draw_label(canvas, &label, at, ANCHOR_START, INK_TEXT);
            return;
        }
    }
}

void draw_marks(Plot *plot) {
    Canvas *canvas = plot->canvas;
    for (size_t i = 0; i < canvas->chart->marks.count; i++) {
        const ChartMark *mark = &canvas->chart->marks.items[i];
        Spot at = plot_spot(plot, mark->x, mark->y);
        if (mark->kind == MARK_X && isfinite(mark->x))
            draw_line(canvas, (Spot){at.x, plot->y.to - 10}, (Spot){at.x, plot->y.from}, INK_FAINT,
                      DASHED);
        if (mark->kind == MARK_Y && isfinite(mark->y))
            draw_level(plot, mark);
        if (mark->kind == MARK_POINT && isfinite(mark->x) && isfinite(mark->y)) {
            reserve_spot(canvas, at, 5);
            label_spot(plot, at, mark->label);
            draw_dot(canvas, at, 5.5, INK_TEXT);
        }
    }
}
