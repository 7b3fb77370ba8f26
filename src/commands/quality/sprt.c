/* wald sprt */
#include "commands/quality/curves.h"
#include "commands/quality/feed.h"
#include "commands/quality/results.h"

enum { CHARTED_ROWS = 400 };

static bool read_design(Job *job, const Call *call, wald_sprt_request *request) {
    request->design = (wald_sprt_design)arg_choice(call, "design");
    if (request->design == WALD_SPRT_BAYES || has_error_costs(call) || arg_given(call, "prior") ||
        arg_given(call, "sample-cost")) {
        if (!read_error_costs(job, call, arg_or_zero(call, "sample-cost"), &request->costs))
            return false;
        if (!arg_given(call, "design") && !arg_given(call, "alpha") && !arg_given(call, "beta"))
            request->design = WALD_SPRT_BAYES;
    }
    if (arg_given(call, "lines")) {
        NumberList lines = arg_numbers(call, "lines");
        if (lines.count != 3)
            return fail(job, WALD_BAD_USAGE, "--lines takes three numbers: SLOPE,ACCEPT,REJECT");
        request->design = WALD_SPRT_LINES;
        request->lines = (wald_lines){lines.items[0], lines.items[1], lines.items[2]};
        return forbid_options(job, call, WORDS("alpha", "beta", "design"),
                              "a test given by --lines");
    }
    if (request->design == WALD_SPRT_BAYES)
        return forbid_options(job, call, WORDS("alpha", "beta"), "the bayes design");
    return require_options(job, call, WORDS("alpha", "beta"), "a test by error rates");
}

static bool read_request(Job *job, const Call *call, wald_sprt_request *request) {
    NumberList at = arg_numbers(call, "at");
    *request = (wald_sprt_request){.alpha = arg_number(call, "alpha"),
                                   .beta = arg_number(call, "beta"),
                                   .max_n = arg_count(call, "max-n"),
                                   .on_time = arg_given(call, "time"),
                                   .at = at.items,
                                   .at_count = at.count};
    if (arg_given(call, "max-n") && request->max_n == 0)
        return fail(job, WALD_BAD_INPUT, "--max-n must be 1 or more");
    return require_options(job, call, WORDS("null", "alternative"), "a sequential test") &&
           arg_needs(job, call, "column", "data") && arg_needs(job, call, "time", "data") &&
           arg_needs(job, call, "failed", "time") && arg_excludes(job, call, "time", "column") &&
           read_design(job, call, request) &&
           wald_hypotheses_parse(arg_text(call, "null"), arg_text(call, "alternative"),
                                 &request->hypotheses, job->error);
}

static bool observe_row(const wald_sprt *test, const Feed *feed, wald_sprt_run *run) {
    Job *job = feed->job;
    if (feed->columns[1] == NO_INDEX)
        return wald_sprt_observe(test, run, feed->values[0], job->error) || feed_blame(feed, 0);
    double failed = feed->values[1];
    if (failed != 0 && failed != 1)
        return fail_in_cell(job, feed->sheet, feed->row - 1, feed->columns[1],
                            "this must be 1 for a unit that failed, or 0 for one taken off");
    return wald_sprt_observe_life(test, run, feed->values[0], failed == 1, job->error) ||
           feed_blame(feed, 0);
}

static bool follow(Job *job, Job *reading, const Call *call, const wald_sprt *test,
                   wald_sprt_run *run, Path *path) {
    Feed feed;
    if (!feed_open(reading, call, arg_text(call, test->on_time ? "time" : "column"),
                   arg_text(call, "failed"), &feed))
        return false;
    run->decision = test->without_sampling;
    while (run->decision == WALD_CONTINUE && feed_next(&feed))
        if (!observe_row(test, &feed, run) || !PUSH(job, path, (PathPoint){run->n, run->sum}))
            return false;
    return !job_failed(job);
}

static wald_estimate figure_of(const wald_sprt *test, double value) {
    return (wald_estimate){value, value * test->relative_error};
}

static void put_test(Document *doc, const wald_sprt *test) {
    put_exactness(doc, test->relative_error == 0);
    if (!isnan(test->lower)) {
        Node *bounds = put_object(doc->root, "bounds");
        put_number(bounds, "lower", test->lower);
        put_number(bounds, "upper", test->upper);
    }
    if (!isnan(test->lines.slope)) {
        Node *lines = put_object(doc->root, "lines");
        put_number(lines, "slope", test->lines.slope);
        put_number(lines, "accept", test->lines.accept);
        put_number(lines, "reject", test->lines.reject);
    }
    put_estimate(doc->root, "alpha", figure_of(test, test->alpha));
    put_estimate(doc->root, "beta", figure_of(test, test->beta));
    Node *sizes = put_object(doc->root, "expected_n");
    put_estimate(sizes, "null", figure_of(test, test->expected_n.null));
    put_estimate(sizes, "alternative", figure_of(test, test->expected_n.alternative));
    put_estimate(sizes, "worst", figure_of(test, test->expected_n.worst));
    put_number(doc->root, "worst_at", test->worst_at);
    put_number(doc->root, "fixed_n", test->fixed_n ? (double)test->fixed_n : NAN);
    if (test->max_n)
        put_count(doc->root, "max_n", test->max_n);
    if (!isnan(test->expected_cost))
        put_estimate(doc->root, "expected_cost", figure_of(test, test->expected_cost));
}

static const char *unit_of(const wald_sprt *test) {
    return test->on_time ? "failures" : "observations";
}

static void put_run(Document *doc, const wald_sprt *test, const wald_sprt_run *run) {
    const char *stop = put_stop(doc, run);
    if (test->on_time)
        put_number(doc->root, "stopped_time", run->decision == WALD_CONTINUE ? NAN : run->sum);
    put_count(doc->root, "rows", run->rows);
    put_number(doc->root, "sum", run->sum);
    put_number(doc->root, "log_likelihood_ratio", run->log_likelihood_ratio);
    headline(doc, "%s: %s is %s, and the log-likelihood ratio is %s.", stop,
             sum_name(test->hypotheses.family), show_number(doc, run->sum),
             show_rounded(doc, run->log_likelihood_ratio, 4));
}

static const char *show_rate(Document *doc, double rate, const char *name, double asked) {
    return phrase(doc, "%s of the time (%s%s)", show_percent(doc, rate), name,
                  isnan(asked) ? "" : phrase(doc, "; %s was asked", show_percent(doc, asked)));
}

static const char *show_size(Document *doc, const wald_sprt *test, double size) {
    return test->relative_error > 0 ? show_supported(doc, figure_of(test, size))
                                    : show_rounded(doc, size, 3);
}

static void describe(Document *doc, const wald_sprt_request *request, const wald_sprt *test,
                     bool has_data) {
    const char *sizes =
        phrase(doc, "on average %s %s if the null is true, and %s if the alternative is",
               show_size(doc, test, test->expected_n.null), unit_of(test),
               show_size(doc, test, test->expected_n.alternative));
    if (has_data)
        say(doc, "This test takes %s.", sizes);
    else
        headline(doc, "Test one at a time: it takes %s.", sizes);
    say(doc, "At the worst mean, %s, it takes %s on average%s.%s",
        show_rounded(doc, test->worst_at, 4), show_size(doc, test, test->expected_n.worst),
        test->max_n ? phrase(doc, ", and it never takes more than %s", show_count(doc, test->max_n))
                    : "",
        test->fixed_n
            ? phrase(doc, " A fixed sample would need %s.", show_count(doc, test->fixed_n))
            : "");
    say(doc, "It really rejects a true null %s, and misses a true alternative %s.%s",
        show_rate(doc, test->alpha, "alpha", request->alpha),
        show_rate(doc, test->beta, "beta", request->beta),
        isnan(test->expected_cost)
            ? ""
            : phrase(doc, " Its expected cost is %s.",
                     show_supported(doc, figure_of(test, test->expected_cost))));
    if (test->relative_error > 0)
        say(doc,
            "This test is so long that its rates and sizes are approximate, to about four digits.");
    if (request->design == WALD_SPRT_WALD && test->alpha < 0.8 * request->alpha &&
        test->beta < request->beta)
        say(doc, "That is stricter than was asked; --design calibrated would take fewer %s.",
            unit_of(test));
}

typedef struct CurveRow {
    double at;
    wald_estimate accept, expected_n;
} CurveRow;

static void show_curve(Job *job, Document *doc, const wald_sprt *test) {
    CurveRow *rows = NEW(job, CurveRow, test->curve_count);
    if (!rows)
        return;
    for (size_t i = 0; i < test->curve_count; i++) {
        wald_sprt_point point = test->curve[i];
        double error = figure_of(test, fmin(point.accept, 1 - point.accept)).se;
        rows[i] = (CurveRow){point.at, {point.accept, error}, figure_of(test, point.expected_n)};
    }
    const Node *curve = PUT_RECORDS(
        doc->root, "curve", rows, test->curve_count,
        FIELDS(FIELD(CurveRow, at), FIELD(CurveRow, accept), FIELD(CurveRow, expected_n)));
    const ReportColumn columns[] = {
        {"at", "Mean"}, {"accept", "Accepted", AS_PROBABILITY}, {"expected_n", "Average n"}};
    add_table(doc, curve, columns, COUNT_OF(columns));
    set_csv_table(doc, curve, columns, COUNT_OF(columns));
}

static void chart_boundary(Document *doc, const wald_sprt *test, const Path *path) {
    double last =
        fmax(3 * test->expected_n.worst, path->count ? (double)path->items[path->count - 1].n : 1);
    last = test->max_n ? fmin(last, (double)test->max_n) : last;
    Node *rows = aside_list(doc);
    for (uint64_t n = 1; (double)n <= last; n += (uint64_t)(last / CHARTED_ROWS) + 1) {
        wald_boundary limits = wald_sprt_boundary(test, n);
        Node *row = put_object(rows, NULL);
        put_count(row, "n", n);
        put_number(row, "accept", limits.accept);
        put_number(row, "reject", limits.reject);
    }
    Chart *chart = add_chart(doc, CHART_LINES, "Where the test stops",
                             test->on_time ? "Failures" : "Observations", "Running sum");
    chart_series(chart, (Series){"Accept", rows, "n", "accept"});
    chart_series(chart, (Series){"Reject", rows, "n", "reject"});
    if (path->count)
        chart_path(doc, chart, path);
}

static const char *show_line(Document *doc, double slope, double intercept) {
    return phrase(doc, "%s n %c %s", show_rounded(doc, slope, 7), intercept < 0 ? '-' : '+',
                  show_rounded(doc, fabs(intercept), 7));
}

static void instruct(Document *doc, const wald_sprt *test, bool rises) {
    const char *sum = sum_name(test->hypotheses.family);
    if (test->max_n) {
        say(doc,
            "After each observation, compare %s so far with the table. Accept or reject as soon as "
            "it reaches either number; otherwise take another.",
            sum);
        return;
    }
    say(doc, "%s, accept if %s is at %s %s, and reject if it is at %s %s; otherwise go on.",
        test->on_time ? "At any moment with n failures so far" : "After each observation n", sum,
        rises ? "most" : "least", show_line(doc, test->lines.slope, test->lines.accept),
        rises ? "least" : "most", show_line(doc, test->lines.slope, test->lines.reject));
}

static void report(Job *job, const wald_sprt_request *request, const wald_sprt *test,
                   const wald_sprt_run *run, Document *doc) {
    bool rises = test->hypotheses.alternative > test->hypotheses.null;
    describe(doc, request, test, run != NULL);
    bool shows_table = test->max_n && (!run || run->decision == WALD_CONTINUE);
    if (test->boundary_count)
        put_boundary(job, doc, test->boundary, test->boundary_count, rises, shows_table);
    if (test->curve_count)
        show_curve(job, doc, test);
    if (!run || run->decision == WALD_CONTINUE)
        instruct(doc, test, rises);
    else
        say(doc, "Stop testing, and %s.", run->decision == WALD_ACCEPT ? "accept" : "reject");
}

static bool run_test(Job *job, const Call *call, Document *doc) {
    wald_sprt_request request;
    const wald_sprt *test;
    if (!read_request(job, call, &request) ||
        !(test = keep(job, wald_sprt_create(&request, &job->settings, job->error))))
        return false;
    wald_sprt_run run = {0};
    Path path = {0};
    bool has_data = arg_given(call, "data");
    Job reading = job_fork(job);
    if (has_data && !job_end(&reading, follow(job, &reading, call, test, &run, &path)))
        return false;
    put_test(doc, test);
    if (has_data)
        put_run(doc, test, &run);
    if (test->without_sampling != WALD_CONTINUE) {
        if (!has_data)
            headline(doc, "No observation is worth its cost.");
        if (test->curve_count)
            show_curve(job, doc, test);
        say(doc, "Take no observations. %s the null, at an expected cost of %s.",
            test->without_sampling == WALD_REJECT ? "Reject" : "Accept",
            show_number(doc, test->expected_cost));
        return !job_failed(job);
    }
    chart_boundary(doc, test, &path);
    report(job, &request, test, has_data ? &run : NULL, doc);
    add_sprt_curves(doc, &request);
    return !job_failed(job);
}

static bool run(Job *job, const Call *call, Document *doc) {
    static const char *const monitoring[] = {"odds-ratio", "rate-ratio", "risk",
                                             "expected",   "restart",    "cusum"};
    for (size_t i = 0; i < COUNT_OF(monitoring); i++)
        if (arg_given(call, monitoring[i]))
            return run_monitor(job, call, doc);
    return run_test(job, call, doc);
}

const Operation sprt_operation = {
    {"sprt", "Design a sequential test, or run it on data as they arrive",
     "Looks after each observation and stops as soon as the evidence is enough. The error rates "
     "and average sizes are those that the test really has.\n"
     "The wald design uses Wald's bounds; calibrated narrows them until each rate is just met; "
     "minimax has the least worst-case average size; bayes has the least expected cost.\n"
     "With --data - it reads standard input as it arrives, and answers at the first crossing.",
     "wald sprt --null 'bernoulli(1%)' --alternative 'bernoulli(6%)' --alpha 5% --beta 10%\n"
     "wald sprt --odds-ratio 2 --risk risk --data examples/operations.csv --column died --cusum "
     "4.5"},
    PARAMETERS(
        HYPOTHESIS_PARAMETERS,
        {"design", WALD_CHOICE, "wald|calibrated|minimax|bayes", "How the boundary is chosen",
         "wald"},
        {"max-n", WALD_COUNT, "N", "Decide by this many observations"},
        {"lines", WALD_NUMBERS, "SLOPE,ACCEPT,REJECT",
         "In place of the rates: a plan's lines, with signed intercepts"},
        {"at", WALD_NUMBERS, "LIST",
         "Means at which to give the chance of accepting and the average size"},
        ERROR_COST_PARAMETERS, DATA_PARAMETERS,
        {"time", WALD_TEXT, "COLUMN", "Run a life test on accumulated time: each unit's duration"},
        {"failed", WALD_TEXT, "COLUMN", "With --time: 1 if the unit failed, 0 if it was taken off"},
        {"odds-ratio", WALD_NUMBER, "R",
         "In place of hypotheses: the alternative multiplies each row's odds by R"},
        {"risk", WALD_TEXT, "COLUMN", "With --odds-ratio: each row's probability under the null"},
        {"rate-ratio", WALD_NUMBER, "R",
         "For counts: the alternative multiplies each row's rate by R"},
        {"expected", WALD_TEXT, "COLUMN", "With --rate-ratio: each row's expected count"},
        {"restart", WALD_FLAG, NULL, "Start again from 0 after each crossing, and list the alarms"},
        {"cusum", WALD_NUMBER, "H",
         "Floor the log-likelihood ratio at 0, and raise an alarm at H"}),
    TAKES_TABLES | TAKES_THREADS,
    run};
