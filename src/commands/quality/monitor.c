/* wald sprt, risk-adjusted or as a CUSUM. */
#include "base/text.h"
#include "commands/quality/feed.h"
#include "commands/quality/results.h"
#include "report/stream.h"

/* The relative error in the rate of alarms, where their chance is not exact. */
#define GRID_ERROR 3e-3

/* Beyond this, what a chance lacks of 1 is not known to the digits that would be shown. */
#define ALL_BUT_CERTAIN 0.99999

typedef struct Watch {
    wald_monitor monitor;
    const char *means; /* The column of each row's null mean, or NULL if all have `mean`. */
    double mean;
    wald_sprt_run run;
    LIST(double) expected;
    LIST(uint64_t) alarms;
    Path path;
} Watch;

/* Two plain hypotheses are a ratio with the same risk in every row. */
static bool read_plain(Job *job, const Call *call, Watch *watch) {
    wald_hypotheses plain;
    if (!require_options(job, call, WORDS("null", "alternative"),
                         "a monitor that is not risk-adjusted") ||
        !wald_hypotheses_parse(arg_text(call, "null"), arg_text(call, "alternative"), &plain,
                               job->error))
        return false;
    watch->mean = plain.null;
    watch->monitor.family = plain.family;
    watch->monitor.ratio = plain.alternative / plain.null;
    if (plain.family == WALD_BERNOULLI)
        watch->monitor.ratio *= (1 - plain.null) / (1 - plain.alternative);
    return plain.family == WALD_BERNOULLI || plain.family == WALD_POISSON ||
           fail(job, WALD_BAD_USAGE,
                "--cusum and --restart need Bernoulli or Poisson observations");
}

static bool read_ratio(Job *job, const Call *call, Watch *watch) {
    bool by_odds = arg_given(call, "odds-ratio");
    if (!arg_excludes(job, call, "odds-ratio", "rate-ratio") ||
        !arg_needs(job, call, "odds-ratio", "risk") ||
        !arg_needs(job, call, "risk", "odds-ratio") ||
        !arg_needs(job, call, "rate-ratio", "expected") ||
        !arg_needs(job, call, "expected", "rate-ratio"))
        return false;
    if (!by_odds && !arg_given(call, "rate-ratio"))
        return read_plain(job, call, watch);
    watch->monitor.family = by_odds ? WALD_BERNOULLI : WALD_POISSON;
    watch->monitor.ratio = arg_number(call, by_odds ? "odds-ratio" : "rate-ratio");
    watch->means = arg_text(call, by_odds ? "risk" : "expected");
    return forbid_options(job, call, WORDS("null", "alternative"), "a risk-adjusted test") &&
           require_options(job, call, WORDS("column"), "a risk-adjusted test");
}

static bool read_bounds(Job *job, const Call *call, wald_monitor *monitor) {
    monitor->restarts = arg_given(call, "restart") || arg_given(call, "cusum");
    if (!arg_given(call, "cusum"))
        return require_options(job, call, WORDS("alpha", "beta"), "a test without --cusum") &&
               wald_sprt_bounds(arg_number(call, "alpha"), arg_number(call, "beta"),
                                &monitor->lower, &monitor->upper, job->error);
    monitor->upper = arg_number(call, "cusum");
    return monitor->upper > 0 || fail(job, WALD_BAD_INPUT, "--cusum must be above 0, such as 4.5");
}

static double expected_in(const Watch *watch, const Feed *feed) {
    return watch->means ? feed->values[1] : watch->mean;
}

static bool observe_row(Watch *watch, const Feed *feed) {
    double expected = expected_in(watch, feed);
    if (wald_monitor_observe(&watch->monitor, &watch->run, expected, feed->values[0],
                             feed->job->error))
        return true;
    bool mean_is_valid =
        wald_monitor_observe(&watch->monitor, &(wald_sprt_run){0}, expected, 0, &(wald_error){0});
    return feed_blame(feed, !mean_is_valid);
}

static bool follow(Job *job, Job *reading, const Call *call, Watch *watch) {
    Feed feed;
    if (!feed_open(reading, call, arg_text(call, "column"), watch->means, &feed))
        return false;
    const wald_sprt_run *run = &watch->run;
    while ((watch->monitor.restarts || run->decision == WALD_CONTINUE) && feed_next(&feed))
        if (!observe_row(watch, &feed) || !PUSH(job, &watch->expected, expected_in(watch, &feed)) ||
            !PUSH(job, &watch->path, (PathPoint){run->rows, run->log_likelihood_ratio}) ||
            (run->decision == WALD_REJECT && !PUSH(job, &watch->alarms, run->rows)))
            return false;
    return !job_failed(job);
}

/* A pipe may never end, so as CSV its alarms are written as they come, and no row is kept. */
typedef struct LiveWatch {
    Watch watch;
    const char *column;
    wald_table_format format;
} LiveWatch;

static bool is_live(const Call *call, const Watch *watch) {
    return watch->monitor.restarts && feed_is_piped(call) && call_format(call) == WALD_AS_CSV &&
           !arg_given(call, "html") && !arg_given(call, "svg");
}

static bool write_alarms(Job *job, void *context, RowWriter *writer) {
    const LiveWatch *live = context;
    Watch watch = live->watch;
    Job reading = job_fork(job);
    Feed feed;
    bool ok = feed_open_pipe(&reading, &live->format, live->column, watch.means, &feed);
    while (ok && feed_next(&feed) && observe_row(&watch, &feed))
        if (watch.run.decision == WALD_REJECT)
            ok = write_rows(job, writer, &(RowBlock){1, &(double){(double)watch.run.rows}});
    return job_end(&reading, ok && !job_failed(job));
}

static bool stream_alarms(Job *job, const Call *call, Document *doc, const Watch *watch) {
    static const RowColumn column = {"alarms"};
    LiveWatch *live = NEW(job, LiveWatch, 1);
    if (!live)
        return false;
    *live = (LiveWatch){*watch,
                        text_duplicate(job, arg_text(call, "column")),
                        {text_duplicate(job, arg_text(call, "encoding")),
                         text_duplicate(job, arg_text(call, "sheet"))}};
    live->watch.means = text_duplicate(job, watch->means);
    put_stream(doc->root, "alarms", (RowStream){1, &column, false, write_alarms, live});
    return !job_failed(job);
}

static void report_decision(Document *doc, const wald_sprt_run *run) {
    static const char *const orders[] = {
        "Keep observing.", "Stop: no change of that size is present.", "Stop, and investigate."};
    headline(doc, "%s: the log-likelihood ratio is %s.", put_stop(doc, run),
             show_rounded(doc, run->log_likelihood_ratio, 4));
    say(doc, "%s", orders[run->decision]);
}

static wald_estimate alarm_estimate(double chance, bool is_exact) {
    bool has_error = !is_exact && chance < 1;
    return (wald_estimate){chance, has_error ? -GRID_ERROR * (1 - chance) * log1p(-chance) : 0};
}

static void say_false_alarm(Document *doc, double chance, bool is_exact) {
    if (chance > ALL_BUT_CERTAIN)
        say(doc, "If all is well, the chance of any alarm over these rows is over %s.",
            show_percent(doc, ALL_BUT_CERTAIN));
    else
        say(doc, "If all is well, the %schance of any alarm over these rows is %s%s.",
            is_exact ? "exact " : "", is_exact ? "" : "about ",
            show_chance(doc, alarm_estimate(chance, is_exact)));
}

static bool report_false_alarm(Job *job, Document *doc, const Watch *watch) {
    double chance = NAN;
    bool is_exact = false;
    if (wald_monitor_false_alarm(&watch->monitor, watch->expected.items, watch->expected.count,
                                 &chance, &is_exact, &job->settings, job->error))
        say_false_alarm(doc, chance, is_exact);
    else if (job_recover(job, WALD_TOO_LARGE))
        say_each(doc,
                 WALD_STRINGS("There are too many rows to find the chance of a false alarm; run "
                              "a shorter period to see it."));
    put_exactness(doc, is_exact || isnan(chance));
    put_estimate(doc->root, "false_alarm_probability", alarm_estimate(chance, is_exact));
    return !job_failed(job);
}

static bool report_alarms(Job *job, Document *doc, const Watch *watch) {
    size_t count = watch->alarms.count;
    const Node *alarms = put_rows(doc, "alarms", watch->alarms.items, count);
    set_csv_table(doc, alarms, COLUMNS({"alarms"}));
    headline(doc, "%s alarm%s in %s row%s.", count ? show_count(doc, count) : "No", plural(count),
             show_count(doc, watch->run.rows), plural(watch->run.rows));
    if (!report_false_alarm(job, doc, watch))
        return false;
    if (count == 0)
        say(doc, "Keep observing.");
    else
        say(doc, "Investigate what led up to %s.",
            show_rows(doc, watch->alarms.items, count, NULL));
    return true;
}

bool run_monitor(Job *job, const Call *call, Document *doc) {
    Watch watch = {0};
    if (!forbid_options(job, call,
                        WORDS("design", "max-n", "lines", "at", "time", "failed", "prior",
                              "false-alarm-cost", "miss-cost", "sample-cost"),
                        "a risk-adjusted or restarting test") ||
        !require_options(job, call, WORDS("data"), "a risk-adjusted or restarting test") ||
        !read_ratio(job, call, &watch) || !read_bounds(job, call, &watch.monitor))
        return false;
    if (is_live(call, &watch))
        return stream_alarms(job, call, doc, &watch);
    Job reading = job_fork(job);
    if (!job_end(&reading, follow(job, &reading, call, &watch)))
        return false;
    const wald_monitor *monitor = &watch.monitor;
    Node *bounds = put_object(doc->root, "bounds");
    put_number(bounds, "lower", monitor->lower);
    put_number(bounds, "upper", monitor->upper);
    put_count(doc->root, "rows", watch.run.rows);
    put_number(doc->root, "log_likelihood_ratio", watch.run.log_likelihood_ratio);
    say(doc,
        "The alternative multiplies each row's %s by %s. The log-likelihood ratio runs between %s "
        "and %s%s.",
        monitor->family == WALD_BERNOULLI ? "odds" : "rate", show_rounded(doc, monitor->ratio, 4),
        show_rounded(doc, monitor->lower, 4), show_rounded(doc, monitor->upper, 4),
        monitor->restarts ? ", and starts again from 0 on reaching either" : "");
    Chart *chart =
        add_chart(doc, CHART_LINES, "Evidence of a change", "Row", "Log-likelihood ratio");
    chart_path(doc, chart, &watch.path);
    chart_mark(chart, MARK_Y, 0, monitor->upper, "Alarm");
    chart_mark(chart, MARK_Y, 0, monitor->lower, monitor->restarts ? "Restart" : "Accept");
    if (monitor->restarts)
        return report_alarms(job, doc, &watch);
    put_exact(doc);
    report_decision(doc, &watch.run);
    return true;
}
