/* Control charts. */
#include "report/figures.h"
#include "report/svg/thinning.h"

static bool is_out_of_control(const Trace *trace, size_t row) {
    double y = trace_number(trace, row, MEMBER_Y);
    return y < trace_number(trace, row, MEMBER_LOW) || y > trace_number(trace, row, MEMBER_HIGH);
}

static void draw_alarms(Plot *plot, const Trace *trace) {
    Canvas *canvas = plot->canvas;
    bool *seen = NEW(canvas->job, bool, SQUARES);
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
    axis_pad(&plot.x, 0.015);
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
