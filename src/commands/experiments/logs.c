/* wald bandit import, export and evaluate */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "commands/experiments/options.h"
#include "formats/source.h"
#include "report/stream.h"

/* With fewer effective rows, a standard error is itself unreliable. */
enum { ENOUGH_ROWS = 100 };

static bool run_import(Job *job, const Call *call, Document *doc) {
    wald_experiment *experiment = open_experiment(job, call);
    const wald_log *log = experiment ? read_log(job, call, "log", true) : NULL;
    if (!log || !wald_experiment_import(experiment, log, job->error))
        return false;
    put_count(doc->root, "imported", log->rows);
    headline(doc, "Imported %s reward%s. Run `wald bandit status %s` to compare the arms.",
             show_count(doc, log->rows), plural(log->rows), arg_text(call, "file"));
    return true;
}

const Operation bandit_import_operation = {
    {"bandit import", "Teach a live experiment from a log",
     "The log has the columns arm and reward, and may have probability, x1, x2 and so on. If an "
     "option names a column, only arms and rewards are read. Either every row is imported, or "
     "none.",
     "wald bandit new warm.db --arms plain,bold,question --window 24h\n"
     "wald bandit import warm.db examples/headline-log.csv"},
    PARAMETERS(EXPERIMENT_PARAMETER,
               {"log", WALD_TABLE_FILE, "LOG", "The log of arms and rewards, oldest first",
                .positional = true, .required = true},
               COLUMN_PARAMETERS),
    .takes = TAKES_TABLES | TAKES_NO_REPORT,
    .run = run_import};

/* The id stands first, so that no reader takes an arm called "total" for a row of totals. */
static const char *const log_columns[] = {"id", "arm", "reward", "probability"};
enum { FIRST_FEATURE = COUNT_OF(log_columns), EXPORT_CELLS = 1 << 17 };

static void fill_row(const wald_log *log, size_t row, double *cells) {
    cells[0] = log->ids[row] ? (double)log->ids[row] : NAN;
    cells[1] = (double)log->chosen[row];
    cells[2] = log->rewards[row];
    cells[3] = log->probabilities[row];
    for (size_t i = 0; i < log->features; i++)
        cells[FIRST_FEATURE + i] = log->contexts[row * log->features + i];
}

static bool produce_log(Job *job, void *context, RowWriter *writer) {
    const wald_log *log = context;
    size_t width = FIRST_FEATURE + log->features, step = 1 + EXPORT_CELLS / width;
    double *cells = NEW(job, double, step *width);
    for (size_t row = 0; cells && row < log->rows;) {
        RowBlock block = {0, cells, width, 1};
        for (; block.count < step && row < log->rows; block.count++)
            fill_row(log, row++, cells + block.count * width);
        if (!write_rows(job, writer, &block))
            return false;
    }
    return cells;
}

static bool put_log(Job *job, Document *doc, wald_log *log) {
    size_t width = FIRST_FEATURE + log->features;
    RowColumn *columns = NEW(job, RowColumn, width);
    if (!columns)
        return false;
    for (size_t i = 0; i < width; i++)
        columns[i].name =
            i < FIRST_FEATURE ? log_columns[i] : text_format(job, "x%zu", i - FIRST_FEATURE + 1);
    columns[1].labels = log->arms;
    put_stream(doc->root, "log",
               (RowStream){width, columns, .produce = produce_log, .context = log});
    return !job_failed(job);
}

static bool write_log(Job *job, wald_log *log, const char *path) {
    Job scratch = job_fork(job);
    Text csv = {0};
    Document *table = document_new(&scratch);
    if (table)
        table->settings = job->settings;
    return job_end(&scratch, table && put_log(&scratch, table, log) &&
                                 document_render(&scratch, table, WALD_AS_CSV, &csv) &&
                                 file_write(job, path, text_string(&csv), csv.count));
}

/* Swapped or repeated arguments must not cost an experiment its history. */
static bool check_not_experiment(Job *job, const char *path) {
    wald_error error;
    wald_experiment *other = wald_experiment_open(path, &job->settings, &error);
    bool is_experiment = other || error.status == WALD_UNSUPPORTED;
    wald_free(other);
    return !is_experiment ||
           fail(job, WALD_BAD_INPUT,
                "'%s' is an experiment, and is kept; name a CSV file for the log", path);
}

static bool run_export(Job *job, const Call *call, Document *doc) {
    const char *path = arg_text(call, "log");
    wald_experiment *experiment = open_experiment(job, call);
    wald_log *log = experiment ? keep(job, wald_experiment_export(experiment, job->error)) : NULL;
    if (!log)
        return false;
    put_count(doc->root, "exported", log->rows);
    if (!path || strcmp(path, "-") == 0)
        return put_log(job, doc, log);
    put_string(doc->root, "file", path);
    headline(doc, "Wrote %s reward%s to %s.", show_count(doc, log->rows), plural(log->rows), path);
    return check_not_experiment(job, path) && write_log(job, log, path);
}

const Operation bandit_export_operation = {
    {"bandit export", "Write a live experiment's log as CSV",
     "A row for each reward, in the order learnt. Choices that still await one are left out.",
     "wald bandit new done.db --arms A,B --window 24h\nwald bandit export done.db done.csv"},
    PARAMETERS(
        EXPERIMENT_PARAMETER,
        {"log", WALD_FILE, "LOG", "Where to write (default: standard output)", .positional = true}),
    .takes = TAKES_NO_REPORT,
    .run = run_export};

static bool refuse_unlogged(Job *job, const wald_log *log, const char *name) {
    Suggestion nearest = {.typed = name};
    for (size_t k = 0; k < log->arms.count; k++)
        suggestion_offer(&nearest, log->arms.items[k]);
    return fail(job, WALD_BAD_INPUT, "the log never chose an arm '%s', so it cannot value one%s",
                name, suggestion_hint(&nearest));
}

static bool read_target(Job *job, const Call *call, const wald_log *log, double *target) {
    Map numbers = {0}, seen = {0};
    for (size_t k = 0; k < log->arms.count; k++)
        if (!map_put_name(job, &numbers, log->arms.items[k], k))
            return false;
    wald_strings parts = arg_strings(call, "target");
    for (size_t i = 0; i < parts.count; i++) {
        const char *part = parts.items[i], *name, *text;
        double chance;
        if (!split_assignment(job, part, strrchr(part, '='), "A=0.5", &name, &text) ||
            !source_number(job, "--target", text, &chance))
            return false;
        size_t k = map_get_name(&numbers, name);
        if (map_get_name(&seen, name) != NO_INDEX)
            return fail(job, WALD_BAD_INPUT, "--target names arm '%s' twice", name);
        if (k == NO_INDEX && chance != 0)
            return refuse_unlogged(job, log, name);
        if (k != NO_INDEX)
            target[k] = chance;
        if (!map_put_name(job, &seen, name, i))
            return false;
    }
    return true;
}

static bool evaluate_target(Job *job, const Call *call, const wald_log *log,
                            wald_policy_value *value) {
    double *target = NEW(job, double, log->arms.count);
    return target && read_target(job, call, log, target) &&
           wald_evaluate_target(log, target, value, job->error);
}

static bool evaluate_policy(Job *job, const Call *call, const wald_log *log,
                            wald_policy_value *value) {
    wald_policy policy;
    if (!read_policy(job, call, arg_text(call, "policy"), &policy))
        return false;
    if (!arg_given(call, "sd"))
        policy.reward = wald_log_reward(log);
    return read_reward_kind(job, call, &policy.reward) && read_runs(job, call) &&
           wald_evaluate_policy(log, &policy, job->settings.draws, value, &job->settings,
                                job->error);
}

static void put_estimator(Document *doc, Node *rows, const char *key, const char *title,
                          wald_estimate estimate) {
    if (isnan(estimate.value))
        return;
    put_number(doc->root, key, estimate.value);
    put_number(doc->root, phrase(doc, "%s_se", key), estimate.se);
    Node *row = put_object(rows, NULL);
    put_string(row, "estimator", key);
    put_string(row, "title", title);
    put_estimate(row, "value", estimate);
}

/* The two errors are added, which holds whatever their correlation. */
static void advise(Document *doc, const char *subject, const wald_policy_value *value) {
    double gain = value->snips.value - value->logged.value;
    bool is_clear = fabs(gain) > 2 * (value->snips.se + value->logged.se) &&
                    value->effective_rows >= ENOUGH_ROWS;
    headline(doc, "%s %s: it would earn %s a choice, where the log earned %s.",
             !is_clear  ? "Gather more data before switching to"
             : gain > 0 ? "Switch to"
                        : "Do not switch to",
             subject, show_estimate(doc, value->snips), show_estimate(doc, value->logged));
}

static void report_value(Document *doc, const wald_log *log, const wald_policy_value *value) {
    Node *rows = aside_list(doc);
    put_string(doc->root, "method", value->runs ? "simulation" : "exact");
    put_estimator(doc, rows, "snips", "Self-normalised (SNIPS)", value->snips);
    put_estimator(doc, rows, "ips", "Inverse propensity (IPS)", value->ips);
    put_estimator(doc, rows, "doubly_robust", "Doubly robust", value->doubly_robust);
    put_estimator(doc, rows, "logged", "The log itself", value->logged);
    put_count(doc->root, "rows", log->rows);
    put_number(doc->root, "effective_rows", value->effective_rows);
    add_table(doc, rows, COLUMNS({"title", "Estimate"}, {"value", "Mean reward"}));
    set_csv_table(doc, rows, COLUMNS({"estimator"}, {"value"}));
    chart_series(add_chart(doc, CHART_BARS, "Mean reward of a choice", "Estimate", "Mean reward"),
                 (Series){.rows = rows, .x = "title", .y = "value"});
    say(doc, "Once weighted, the %s rows are worth %s%s.", show_count(doc, log->rows),
        show_number(doc, round(value->effective_rows)),
        value->effective_rows < ENOUGH_ROWS ? ", too few to trust the standard errors" : "");
    if (value->runs == 0)
        return;
    put_count(doc->root, "runs", value->runs);
    put_number(doc->root, "steps", value->steps);
    say(doc, "This is the policy's mean over its first %s choices, from %s replay%s.",
        show_number(doc, round(value->steps)), show_count(doc, value->runs), plural(value->runs));
}

static bool run_evaluate(Job *job, const Call *call, Document *doc) {
    const char *policy = arg_text(call, "policy");
    if (arg_given(call, "target") == (policy != NULL))
        return fail(job, WALD_BAD_USAGE, "give either --target A=0.5,B=0.5 or --policy NAME");
    const wald_log *log =
        arg_needs(job, call, "runs", "policy") ? read_log(job, call, "log", true) : NULL;
    wald_policy_value value;
    if (!log || !(policy ? evaluate_policy : evaluate_target)(job, call, log, &value))
        return false;
    advise(doc, policy ? policy : "the target", &value);
    report_value(doc, log, &value);
    return true;
}

const Operation bandit_evaluate_operation = {
    {"bandit evaluate", "Value another policy from a log",
     "Estimates what a choice would have earned under fixed chances for each arm, or under a "
     "policy that learns. The log needs the columns arm, reward and probability.\n"
     "The policy is one of " POLICY_NAMES ".",
     "wald bandit evaluate examples/headline-log.csv --target bold=0.9,plain=0.1\n"
     "wald bandit evaluate examples/headline-log.csv --policy thompson"},
    PARAMETERS({"log", WALD_TABLE_FILE, "LOG", "The choices made, oldest first", .positional = true,
                .required = true},
               {"target", WALD_NAMES, "A=P,B=Q", "Each arm's chance; those not named get 0"},
               {"policy", WALD_TEXT, "NAME", "In place of --target: a policy to replay"},
               {"runs", WALD_COUNT, "R", "How many replays (default: 100, or fewer on a long log)"},
               RUNS_PARAMETERS,
               {"reward", WALD_CHOICE, REWARD_CHOICES,
                "The kind of reward (default: binary if all are 0 or 1)"},
               POLICY_PARAMETERS),
    .takes = TAKES_TABLES | TAKES_THREADS | TAKES_SEED,
    .run = run_evaluate};
