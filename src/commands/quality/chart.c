/* wald chart */
#include <string.h>

#include "base/number.h"
#include "commands/quality/shared.h"
#include "wald/control.h"

enum { LISTED = 20 };

static const char *const titles[] = {"p chart", "np chart", "c chart", "u chart", "Laney p' chart"};
static const char *const measures[] = {"Fraction defective", "Defectives", "Defects",
                                       "Defects per unit", "Fraction defective"};

static bool read_limits(Job *job, const Call *call, wald_chart_request *request) {
    request->limits = (wald_chart_limits)arg_choice(call, "limits");
    request->alpha = arg_number(call, "alpha");
    request->shifted = arg_number(call, "shifted");
    if (request->limits != WALD_LIMITS_EXACT && arg_given(call, "alpha"))
        return fail(job, WALD_BAD_USAGE, "--alpha needs --limits exact");
    if (request->limits != WALD_LIMITS_COST)
        return forbid_options(job, call, NAMES("shifted", "prior", "false-alarm-cost", "miss-cost"),
                              "a chart without --limits cost");
    return require_options(job, call, NAMES("shifted"), "limits by cost") &&
           read_error_costs(job, call, 0, &request->costs);
}

/* --size names a column or, failing that, is a number. */
static bool read_columns(Job *job, const Call *call, const Sheet *sheet,
                         wald_chart_request *request) {
    const char *size = arg_text(call, "size");
    bool is_column = size && (sheet_find(sheet, size) != NO_INDEX ||
                              !number_parse(size, strlen(size), &request->size));
    size_t columns[2] = {sheet_column(job, sheet, arg_text(call, "count"))};
    const double *numbers[2] = {0};
    if (columns[0] == NO_INDEX ||
        (is_column && (columns[1] = sheet_column(job, sheet, size)) == NO_INDEX) ||
        !sheet_number_columns(job, sheet, is_column ? 2 : 1, columns, numbers))
        return false;
    request->rows = sheet->row_count;
    request->counts = numbers[0];
    request->sizes = numbers[1];
    return true;
}

typedef struct LabelledPoint {
    const char *label;
    wald_chart_point point;
} LabelledPoint;

static const Node *put_points(Job *job, Document *doc, const wald_control_chart *chart,
                              const char *const *labels) {
    if (!labels)
        return PUT_RECORDS(doc->root, "points", chart->points, chart->count,
                           FIELDS(FIELD(wald_chart_point, value), FIELD(wald_chart_point, lower),
                                  FIELD(wald_chart_point, upper)));
    LabelledPoint *points = NEW(job, LabelledPoint, chart->count);
    for (size_t row = 0; points && row < chart->count; row++)
        points[row] = (LabelledPoint){labels[row], chart->points[row]};
    return PUT_RECORDS(doc->root, "points", points, points ? chart->count : 0,
                       FIELDS(FIELD(LabelledPoint, label),
                              FIELD_AS("value", LabelledPoint, point.value),
                              FIELD_AS("lower", LabelledPoint, point.lower),
                              FIELD_AS("upper", LabelledPoint, point.upper)));
}

static void put_chart(Job *job, Document *doc, wald_chart_kind kind,
                      const wald_control_chart *chart, const char *const *labels) {
    static const ReportColumn columns[] = {{"label"}, {"value"}, {"lower"}, {"upper"}};
    put_exact(doc);
    put_number(doc->root, "center", chart->center);
    put_number(doc->root, "false_alarm_rate", chart->false_alarm_rate);
    if (kind == WALD_CHART_LANEY)
        put_number(doc->root, "sigma_z", chart->laney_sigma);
    put_rows(doc, "out_of_control", chart->out_of_control, chart->out_of_control_count);
    PUT_RECORDS(doc->root, "runs", chart->runs, chart->run_count,
                FIELDS(FIELD(wald_chart_run, rule), FIELD(wald_chart_run, from),
                       FIELD(wald_chart_run, to)));
    const Node *points = put_points(job, doc, chart, labels);
    set_csv_table(doc, points, columns + !labels, COUNT_OF(columns) - !labels);
    Chart *picture = add_chart(doc, CHART_CONTROL, titles[kind], "Sample", measures[kind]);
    chart_percent_axes(picture, false, kind == WALD_CHART_P || kind == WALD_CHART_LANEY);
    chart_series(picture, (Series){.rows = points,
                                   .y = "value",
                                   .low = "lower",
                                   .high = "upper",
                                   .label = labels ? "label" : NULL});
    chart_mark(picture, MARK_Y, 0, chart->center, "Centre");
}

static const char *show_level(Document *doc, wald_chart_kind kind, double level) {
    return kind == WALD_CHART_P || kind == WALD_CHART_LANEY ? show_percent(doc, level)
                                                            : show_rounded(doc, level, 4);
}

static void describe_limits(Document *doc, const wald_chart_request *request,
                            const wald_control_chart *chart) {
    wald_chart_point first = chart->points[0];
    bool varies = false;
    for (size_t row = 1;
         request->sizes && request->kind != WALD_CHART_C && row < chart->count && !varies; row++)
        varies = request->sizes[row] != request->sizes[0];
    const char *lower = show_level(doc, request->kind, first.lower),
               *upper = show_level(doc, request->kind, first.upper);
    say(doc, "The centre line is at %s, and %s.", show_level(doc, request->kind, chart->center),
        varies               ? "the limits vary with each sample's size"
        : isnan(first.lower) ? phrase(doc, "the upper limit at %s", upper)
        : isnan(first.upper) ? phrase(doc, "the lower limit at %s", lower)
                             : phrase(doc, "the limits at %s and %s", lower, upper));
    if (chart->center == 0)
        say(doc, "The baseline holds no faults, so any at all is beyond the limit. Lengthen the "
                 "baseline.");
    else if (request->kind == WALD_CHART_LANEY)
        say(doc,
            "Samples vary %s times as much as chance alone would make them, and the limits allow "
            "for that.",
            show_rounded(doc, chart->laney_sigma, 3));
    else
        say(doc, "A sample in control falls outside them %s of the time%s.",
            show_percent(doc, chart->false_alarm_rate),
            request->limits != WALD_LIMITS_SIGMA ? ""
            : chart->false_alarm_rate > 0.0054
                ? ", not the 0.27% that three sigma suggests; --limits exact holds the rate down"
                : "; three sigma suggests 0.27%");
}

static void show_outside(Document *doc, wald_chart_kind kind, const wald_control_chart *chart,
                         const char *const *labels) {
    Node *rows = aside_list(doc);
    for (size_t i = 0; i < chart->out_of_control_count && i < LISTED; i++) {
        uint64_t number = chart->out_of_control[i];
        Node *row = put_object(rows, NULL);
        put_count(row, "row", number);
        if (labels)
            put_string(row, "label", labels[number - 1]);
        put_number(row, "value", chart->points[number - 1].value);
        put_number(row, "lower", chart->points[number - 1].lower);
        put_number(row, "upper", chart->points[number - 1].upper);
    }
    ColumnStyle style = kind == WALD_CHART_P || kind == WALD_CHART_LANEY ? AS_PERCENT : AS_FIGURE;
    add_table(doc, rows,
              COLUMNS({"row", "Row"}, {"label", labels ? "Label" : NULL},
                      {"value", measures[kind], style}, {"lower", "Lower limit", style},
                      {"upper", "Upper limit", style}));
}

static void show_runs(Document *doc, const wald_control_chart *chart) {
    static const char *const patterns[] = {"lie on one side of the centre", "rise or fall steadily",
                                           "alternate up and down"};
    for (size_t i = 0; i < chart->run_count && i < LISTED; i++) {
        wald_chart_run run = chart->runs[i];
        say(doc, "Rows %s to %s %s (Nelson's rule %d).", show_count(doc, run.from),
            show_count(doc, run.to), patterns[run.rule - 2], (int)run.rule);
    }
    if (chart->run_count > LISTED || chart->out_of_control_count > LISTED)
        say(doc, "Only the first %d of each kind are shown; --json lists them all.", LISTED);
}

static void describe(Document *doc, const wald_chart_request *request,
                     const wald_control_chart *chart, const char *const *labels) {
    size_t outside = chart->out_of_control_count, runs = chart->run_count;
    headline(doc, "%s of %s sample%s %s beyond the limits, and there %s %s unusual run%s.",
             outside ? show_count(doc, outside) : "None", show_count(doc, chart->count),
             plural(chart->count), outside > 1 ? "are" : "is", runs == 1 ? "is" : "are",
             runs ? show_count(doc, runs) : "no", plural(runs));
    describe_limits(doc, request, chart);
    if (outside)
        show_outside(doc, request->kind, chart, labels);
    show_runs(doc, chart);
    if (outside)
        say(doc, "Look for a cause at %s.", show_rows(doc, chart->out_of_control, outside, labels));
    else if (runs)
        say(doc, "Look for a change that began near row %s.", show_count(doc, chart->runs[0].from));
    else
        say(doc, "The process is in control. Leave it as it is.");
}

static bool run(Job *job, const Call *call, Document *doc) {
    RowList baseline = arg_rows(call, "baseline"), exclude = arg_rows(call, "exclude");
    wald_chart_request request = {(wald_chart_kind)arg_choice(call, "kind"),
                                  .baseline = baseline.items, .baseline_count = baseline.count,
                                  .exclude = exclude.items, .exclude_count = exclude.count};
    if (request.kind != WALD_CHART_C && !arg_given(call, "size"))
        return fail(job, WALD_BAD_USAGE,
                    "this chart needs --size: the column of sample sizes, or one size for all");
    const Sheet *sheet;
    if (!read_limits(job, call, &request) || !(sheet = read_observations(job, call, "file")) ||
        !read_columns(job, call, sheet, &request))
        return false;
    const char *const *labels = NULL;
    if (arg_given(call, "label")) {
        size_t column = sheet_column(job, sheet, arg_text(call, "label"));
        if (column == NO_INDEX || !(labels = sheet_texts(job, sheet, column)))
            return false;
    }
    const wald_control_chart *chart = keep(job, wald_chart(&request, &job->settings, job->error));
    if (!chart)
        return blame_cell(job, sheet, 0, NO_INDEX);
    put_chart(job, doc, request.kind, chart, labels);
    describe(doc, &request, chart, labels);
    return !job_failed(job);
}

const Operation chart_operation = {
    {"chart", "Draw a control chart for counts, with its true false-alarm rate",
     "p and np chart defective items, c and u chart defects, and laney is a p chart for large "
     "samples that vary by more than chance. The limits come from the baseline less the excluded "
     "rows, and every row is judged. Rows count from 1, below the header.",
     "wald chart p examples/inspections.csv --count defective --size inspected --baseline 1..30"},
    PARAMETERS({"kind", WALD_CHOICE, "p|np|c|u|laney", "The kind of chart", .positional = true,
                .required = true},
               {"file", WALD_TABLE_FILE, "FILE", "One row for each sample, in order",
                .positional = true, .required = true},
               {"count", WALD_TEXT, "COLUMN",
                "The defectives or defects, if the file has several columns"},
               {"size", WALD_TEXT, "COLUMN|N", "The items or units in each sample"},
               {"label", WALD_TEXT, "COLUMN", "A name for each sample"},
               {"baseline", WALD_ROWS, "ROWS",
                "The rows that set the limits, such as 1..30; by default all"},
               {"exclude", WALD_ROWS, "ROWS", "Rows to leave out of the baseline, such as 15,23"},
               {"limits", WALD_CHOICE, "sigma|exact|cost",
                "Three sigma, exact tails, or least cost", "sigma"},
               {"alpha", WALD_PROBABILITY, "A",
                "For exact limits: the false-alarm rate, half in each tail", "0.27%"},
               {"shifted", WALD_NUMBER, "P", "For limits by cost: the fraction or rate to detect"},
               ERROR_COST_PARAMETERS),
    TAKES_TABLES | TAKES_THREADS,
    run};
