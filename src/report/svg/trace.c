#include "report/svg/trace.h"

#include <string.h>

#include "base/number.h"
#include "report/figures.h"

enum { DENSITY_STEPS = 240 };

/* The difference of two numbers within this, and an axis rounded out from them, are finite. */
static const double greatest_drawn = 1e307;

/* The tails are cut. A density that rises without bound at an end of its support is shown only as
 * far as the middle of the first step, where it would otherwise flatten the rest. */
static const Spot *trace_density(Canvas *canvas, const Distribution *d, size_t *count) {
    const Chart *chart = canvas->chart;
    double tail = isfinite(distribution_sd(d)) ? 5e-4 : 0.02;
    double least = distribution_quantile(d, tail, LOWER_TAIL);
    double greatest = distribution_quantile(d, tail, UPPER_TAIL);
    bool is_discrete = d->family->is_discrete;
    if (chart->window_low < greatest && least < chart->window_high &&
        chart->window_low < chart->window_high) {
        least = fmax(least, is_discrete ? floor(chart->window_low) : chart->window_low);
        greatest = fmin(greatest, chart->window_high);
    }
    double span = greatest - least;
    double step = is_discrete ? ceil((span + 1) / DENSITY_STEPS) : span / DENSITY_STEPS;
    *count = is_discrete && isfinite(span) ? (size_t)(span / step) + 1 : DENSITY_STEPS;
    Spot *spots = NEW(canvas->job, Spot, *count);
    for (size_t i = 0; spots && i < *count; i++) {
        double x = least + step * ((double)i + (is_discrete ? 0 : 0.5));
        spots[i] = (Spot){x, exp(distribution_log_density(d, x))};
    }
    return spots;
}

static void open_rows(Trace *trace) {
    const Series *series = trace->series;
    const Node *rows = series->rows;
    bool has_keys = rows->kind == NODE_OBJECT || rows->kind == NODE_FIGURES;
    const char *keys[] = {series->x, series->y, series->low, series->high, series->label};
    trace->count = row_count(rows);
    for (Member member = MEMBER_X; member < MEMBERS; member++)
        if (keys[member] || member == MEMBER_Y)
            trace->readers[member] = column_reader(rows, (ReportColumn){keys[member]});
    for (size_t row = 0; !series->low && !trace->has_errors && row < trace->count; row++)
        trace->has_errors = trace_cell(trace, row, MEMBER_Y).se > 0;
    if (!series->x)
        trace->readers[MEMBER_X] =
            column_reader(rows, (ReportColumn){.style = has_keys ? AS_KEY : AS_POSITION});
}

Trace *open_traces(Canvas *canvas) {
    size_t count = canvas->chart->series.count;
    Trace *traces = count ? NEW(canvas->job, Trace, count) : NULL;
    for (size_t i = 0; traces && i < count; i++) {
        Trace *trace = &traces[i];
        trace->series = &canvas->chart->series.items[i];
        if (trace->series->rows)
            open_rows(trace);
        else
            trace->density = trace_density(canvas, trace->series->density, &trace->count);
    }
    return job_failed(canvas->job) ? NULL : traces;
}

bool has_errors(const Canvas *canvas, const Trace *traces) {
    for (size_t i = 0; traces && i < canvas->chart->series.count; i++)
        if (traces[i].has_errors)
            return true;
    return false;
}

Cell trace_cell(const Trace *trace, size_t row, Member member) {
    if (row < trace->count && trace->density && member <= MEMBER_Y)
        return (Cell){CELL_NUMBER, member ? trace->density[row].y : trace->density[row].x};
    const ColumnReader *reader = &trace->readers[member];
    return row < trace->count && reader->rows ? column_cell(reader, row) : (Cell){CELL_EMPTY};
}

double trace_number(const Trace *trace, size_t row, Member member) {
    bool is_error = (member == MEMBER_LOW || member == MEMBER_HIGH) && !trace->readers[member].rows;
    Cell cell = trace_cell(trace, row, is_error ? MEMBER_Y : member);
    double number = cell.number;
    if (cell.kind == CELL_EMPTY || (is_error && !trace->has_errors) ||
        (cell.kind == CELL_STRING && !number_parse(cell.string, strlen(cell.string), &number)))
        return NAN;
    if (is_error)
        number += (member == MEMBER_LOW ? -2 : 2) * cell.se;
    return isfinite(number) ? fmin(fmax(number, -greatest_drawn), greatest_drawn) : NAN;
}

const char *trace_text(Canvas *canvas, const Trace *trace, size_t row, Member member) {
    Cell cell = trace_cell(trace, row, member);
    if (cell.kind == CELL_EMPTY || cell.kind == CELL_STRING)
        return cell.kind == CELL_STRING ? cell.string : "";
    Figure figure = figure_rounded(cell.number, cell.kind == CELL_STATE ? 10 : SHOWN_DIGITS);
    const char *text = text_duplicate(canvas->job, figure.text);
    return text ? text : "";
}
