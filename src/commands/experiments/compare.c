/* wald bandit compare, and wald bandit status */
#include <string.h>

#include "adaptive/comparison.h"
#include "commands/experiments/options.h"
#include "formats/source.h"
#include "probability/numeric.h"
#include "table/table.h"

enum { MOST_CURVES = 12 };

/* Below this chance of being best, the headline does not call the matter settled. */
static const double CONVINCING = 0.95;

static void put_interval(Node *row, const char *key, const char *low, const char *high,
                         wald_credible interval) {
    put_number(row, key, interval.value);
    put_number(row, low, interval.low);
    put_number(row, high, interval.high);
}

static const Node *put_arms(Document *doc, const wald_comparison *c) {
    Node *rows = put_object(doc->root, "arms");
    for (size_t k = 0; k < c->count; k++) {
        const wald_arm_result *arm = &c->arms[k];
        Node *row = put_object(rows, arm->data.name);
        put_count(row, "n", arm->data.n);
        put_interval(row, "mean", "mean_low", "mean_high", arm->mean);
        put_number(row, "probability_best", arm->probability_best);
        put_number(row, "expected_loss", arm->expected_loss);
        if (k > 0)
            put_interval(row, "lift", "lift_low", "lift_high", arm->lift);
        if (k > 0 && c->model.reward == WALD_BINARY_REWARD)
            put_interval(row, "relative_lift", "relative_lift_low", "relative_lift_high",
                         arm->relative_lift);
        put_bool(row, "retired", arm->data.is_retired);
    }
    return rows;
}

static bool is_unjudged(const wald_arm_result *arm) {
    return !arm->data.is_retired && isnan(arm->probability_best);
}

static const char *show_amount(Document *doc, const wald_comparison *c, double amount) {
    if (c->model.reward == WALD_NORMAL_REWARD)
        return show_rounded(doc, amount, 3);
    return phrase(doc, "%s percentage points", show_rounded(doc, 100 * amount, 3));
}

/* A site that reports only its successes has, until their windows close, failures still pending. */
static double mean_if_pending_fail(const wald_comparison *c, const wald_arm_data *arm) {
    bool is_binary = c->model.reward == WALD_BINARY_REWARD;
    double wins = is_binary ? c->model.prior_a : 0, losses = is_binary ? c->model.prior_b : 0;
    return (wins + arm->sum) / (wins + losses + arm->weight + (double)arm->pending);
}

static const wald_arm_data *best_if_pending_fail(const wald_comparison *c) {
    const wald_arm_data *best = &c->arms[c->best].data;
    for (size_t k = 0; c->pending && k < c->count; k++) {
        const wald_arm_data *arm = &c->arms[k].data;
        if (!arm->is_retired && mean_if_pending_fail(c, arm) > mean_if_pending_fail(c, best))
            best = arm;
    }
    return best;
}

/* Then every arm stands near 100%, and its chance of being best means nothing. */
static bool has_only_successes(const wald_comparison *c) {
    bool is_so = c->model.reward == WALD_BINARY_REWARD;
    for (size_t k = 0; k < c->count; k++)
        is_so &= c->arms[k].data.sum >= c->arms[k].data.weight * (1 - 1e-12);
    return is_so;
}

static void recommend(Document *doc, const wald_comparison *c) {
    uint64_t rewards = 0;
    for (size_t k = 0; k < c->count; k++) {
        rewards += c->arms[k].data.n;
        if (is_unjudged(&c->arms[k])) {
            headline(doc, "Keep testing: %s has too few rewards to judge.", c->arms[k].data.name);
            return;
        }
    }
    const wald_arm_result *best = &c->arms[c->best];
    const char *name = best->data.name, *chance = show_percent(doc, best->probability_best);
    if (rewards == 0)
        headline(doc, "Keep testing: there are no rewards yet.");
    else if (best->data.n == 0)
        headline(doc, "Keep testing: %s has no rewards yet, and may be best.", name);
    else if (best_if_pending_fail(c) != &best->data)
        headline(doc,
                 "Wait for the pending choices: %s leads on the rewards so far, but %s would if "
                 "those choices all came to 0.",
                 name, best_if_pending_fail(c)->name);
    else if (c->pending && has_only_successes(c))
        headline(doc, "Wait for the pending choices: only successes have come in so far, so every "
                      "rate below is too high.");
    else if (best->probability_best > 1 - 1e-6)
        headline(doc, "Choose %s: it is all but certain to be best.", name);
    else if (best->probability_best >= CONVINCING)
        headline(doc, "Choose %s: it is best with probability %s, and its expected loss is %s.",
                 name, chance, show_amount(doc, c, best->expected_loss));
    else
        headline(doc,
                 "Choose %s if you must stop now: it is best with probability %s, and more "
                 "testing could gain up to %s.",
                 name, chance, show_amount(doc, c, best->expected_loss));
}

/* The text's tables hold words, so that each figure is rounded to what matters. */
static const char *show_mean(Document *doc, const wald_comparison *c, double mean) {
    return isnan(mean)                             ? ""
           : c->model.reward == WALD_BINARY_REWARD ? show_percent(doc, mean)
                                                   : show_number(doc, mean);
}

static const char *show_change(Document *doc, double change, bool as_percent) {
    return phrase(doc, "%s%s%s", change > 0 ? "+" : "",
                  show_rounded(doc, as_percent ? 100 * change : change, 3), as_percent ? "%" : "");
}

static const char *show_lift(Document *doc, wald_credible lift, bool as_percent) {
    if (isnan(lift.low + lift.high))
        return "";
    return phrase(doc, "%s (%s to %s)", show_change(doc, lift.value, as_percent),
                  show_change(doc, lift.low, as_percent), show_change(doc, lift.high, as_percent));
}

static void show_arms(Document *doc, const wald_comparison *c) {
    bool is_binary = c->model.reward == WALD_BINARY_REWARD;
    Node *rows = aside_list(doc);
    for (const wald_arm_result *arm = c->arms; arm < c->arms + c->count; arm++) {
        Node *row = put_object(rows, NULL);
        put_string(row, "arm",
                   phrase(doc, "%s%s", arm->data.name, arm->data.is_retired ? " (retired)" : ""));
        put_count(row, "n", arm->data.n);
        put_string(row, "mean", show_mean(doc, c, arm->mean.value));
        put_string(row, "lift",
                   show_lift(doc, is_binary ? arm->relative_lift : arm->lift, is_binary));
        if (isnan(arm->probability_best))
            continue;
        put_number(row, "best", round(arm->probability_best * 1e6) / 1e6);
        put_number(row, "loss", arm->expected_loss);
    }
    add_table(doc, rows,
              COLUMNS({"arm", "Arm"}, {"n", "n"}, {"mean", "Mean"},
                      {"best", "Chance best", AS_PROBABILITY},
                      {"loss", "Expected loss", is_binary ? AS_PERCENT : AS_FIGURE},
                      {"lift", phrase(doc, "%s over %s", is_binary ? "Relative lift" : "Lift",
                                      c->arms[0].data.name)}));
    say(doc,
        "Means are posterior means. An arm's expected loss is how far it falls short of the truly "
        "best arm, on average. Lifts have %s credible intervals.",
        show_percent(doc, c->model.level));
}

static void chart_beliefs(Document *doc, const wald_comparison *c) {
    bool is_binary = c->model.reward == WALD_BINARY_REWARD;
    Chart *chart = add_chart(doc, CHART_LINES, "What each arm may be worth",
                             is_binary ? "Success rate" : "Mean reward", "Posterior density");
    chart_percent_axes(chart, is_binary, false);
    bool *is_shown = NEW(doc->job, bool, c->count);
    for (size_t curves = 0; is_shown && curves < c->count && curves < MOST_CURVES; curves++) {
        size_t next =
            NO_INDEX; /* The likeliest best come first, since only the first get colours. */
        for (size_t k = 0; k < c->count; k++)
            if (!is_shown[k] && (next == NO_INDEX || c->arms[k].probability_best >
                                                         fmax(c->arms[next].probability_best, -1)))
                next = k;
        is_shown[next] = true;
        if (comparison_belief(c, next))
            chart_density(chart, c->arms[next].data.name, comparison_belief(c, next));
    }
    if (c->count > MOST_CURVES)
        chart_caption(chart, phrase(doc, "The %d arms most likely to be best", MOST_CURVES));
}

static void report_comparison(Document *doc, const wald_comparison *c) {
    put_method(doc, WALD_EXACT, 0);
    put_string(doc->root, "best", c->best < c->count ? c->arms[c->best].data.name : NULL);
    put_number(doc->root, "level", c->model.level);
    recommend(doc, c);
    show_arms(doc, c);
    set_csv_table(doc, put_arms(doc, c),
                  COLUMNS({"arm", NULL, AS_KEY}, {"n"}, {"mean"}, {"mean_low"}, {"mean_high"},
                          {"probability_best"}, {"expected_loss"}, {"lift"}, {"lift_low"},
                          {"lift_high"}, {"relative_lift"}, {"relative_lift_low"},
                          {"relative_lift_high"}, {"retired"}));
    if (c->best < c->count)
        chart_beliefs(doc, c);
}

static bool read_counts(Job *job, const char *text, wald_arm_data *arm) {
    static const char example[] = "A=120/1000, for 120 successes in 1000 trials";
    const char *counts;
    if (!split_assignment(job, text, strrchr(text, '='), example, &arm->name, &counts))
        return false;
    const char *slash = strchr(counts, '/');
    const char *point = slash ? strrchr(counts, '.') : NULL; /* 1.000 may be a thousand. */
    if (!slash || strchr(counts, ',') || (point && strspn(point + 1, "0123456789") == 3))
        return fail(job, WALD_BAD_USAGE, "'%s' should look like %s%s", text, example,
                    slash ? ", with no thousands separators" : "");
    const char *successes = text_copy(job, counts, (size_t)(slash - counts));
    double trials;
    if (!successes || !source_number(job, "--arm", successes, &arm->sum) ||
        !source_number(job, "--arm", slash + 1, &trials))
        return false;
    if (!is_whole(arm->sum) || !is_whole(trials) || trials < 0 || trials > 0x1p53)
        return fail(job, WALD_BAD_INPUT,
                    "in '%s', successes and trials must be whole numbers from 0 to 2^53", text);
    arm->n = (uint64_t)trials;
    return true;
}

static wald_comparison *compare_counts(Job *job, const Call *call, const wald_reward_model *model) {
    wald_strings given = arg_strings(call, "arm");
    wald_arm_data *arms = NEW(job, wald_arm_data, given.count);
    for (size_t k = 0; k < given.count; k++)
        if (!arms || !read_counts(job, given.items[k], &arms[k]))
            return NULL;
    return wald_compare(arms, given.count, model, &job->settings, job->error);
}

/* A row for each arm, or for each arm and day: its successes and its trials. */
static wald_comparison *compare_summary(Job *job, const Call *call, const wald_log *log,
                                        const wald_reward_model *model) {
    const double *trials = sheet_numbers_named(job, log->table, arg_text(call, "trials-column"));
    wald_arm_data *arms = NEW(job, wald_arm_data, log->arms.count);
    for (size_t row = 0; row < log->rows && !job_failed(job); row++) {
        double successes = log->rewards[row];
        wald_arm_data *arm = &arms[log->chosen[row]];
        if (is_whole(successes) && is_whole(trials[row]) && successes >= 0 &&
            successes <= trials[row] && trials[row] + (double)arm->n <= 0x1p53)
            *arm = (wald_arm_data){log->arms.items[log->chosen[row]],
                                   arm->n + (uint64_t)trials[row], arm->sum + successes};
        else
            sheet_record(job, log->table, row, NO_INDEX,
                         "%s successes in %s trials; both must be whole numbers, and the successes "
                         "from 0 to the trials",
                         digits_of(successes).text, digits_of(trials[row]).text);
    }
    return job_failed(job) ? NULL
                           : wald_compare(arms, log->arms.count, model, &job->settings, job->error);
}

/* A row for each arm, or for each arm and day: the mean, sample sd and number of its rewards. */
static wald_comparison *compare_means(Job *job, const Call *call, const wald_log *log,
                                      const wald_reward_model *model) {
    const double *trials = sheet_numbers_named(job, log->table, arg_text(call, "trials-column"));
    const double *sds = sheet_numbers_named(job, log->table, arg_text(call, "sd-column"));
    wald_arm_data *arms = NEW(job, wald_arm_data, log->arms.count);
    for (size_t row = 0; row < log->rows && !job_failed(job); row++) {
        wald_arm_data *arm = &arms[log->chosen[row]];
        double n = trials[row], before = (double)arm->n, mean = log->rewards[row];
        if (!is_whole(n) || n < 1 || n + before > 0x1p53 || sds[row] < 0) {
            sheet_record(job, log->table, row, NO_INDEX,
                         "the trials must be a whole number above 0, and the sd 0 or more");
            break;
        }
        double gap = before > 0 ? mean - arm->sum / before : 0;
        *arm = (wald_arm_data){
            log->arms.items[log->chosen[row]], arm->n + (uint64_t)n, arm->sum + n * mean,
            arm->squares + (n - 1) * sds[row] * sds[row] + gap * gap * before * n / (before + n)};
    }
    return job_failed(job) ? NULL
                           : wald_compare(arms, log->arms.count, model, &job->settings, job->error);
}

static wald_comparison *compare_data(Job *job, const Call *call, wald_reward_model *model) {
    const wald_log *log = read_log(job, call, "data", false);
    bool has_means = arg_given(call, "sd-column");
    model->reward = has_means ? WALD_NORMAL_REWARD : WALD_BINARY_REWARD;
    if (!log || !read_reward_kind(job, call, &model->reward))
        return NULL;
    if (arg_given(call, "trials-column") && has_means != (model->reward == WALD_NORMAL_REWARD)) {
        job_record(job, WALD_BAD_USAGE,
                   "a summary of amounts needs their mean as --reward-column and --sd-column; one "
                   "of successes takes neither --sd-column nor --reward normal");
        return NULL;
    }
    if (has_means)
        return compare_means(job, call, log, model);
    return arg_given(call, "trials-column")
               ? compare_summary(job, call, log, model)
               : wald_compare_log(log, model, &job->settings, job->error);
}

/* Lifts are over the first arm, so the control goes there. */
static const wald_comparison *against_control(Job *job, const wald_comparison *c,
                                              const char *control) {
    Suggestion search = {.typed = control};
    wald_arm_data *arms = NEW(job, wald_arm_data, c->count + 1);
    for (size_t k = 0, others = 1; arms && k < c->count; k++) {
        suggestion_offer(&search, c->arms[k].data.name);
        arms[strcmp(c->arms[k].data.name, control) == 0 ? 0 : others++] = c->arms[k].data;
    }
    if (arms && !arms[0].name)
        job_record(job, WALD_BAD_INPUT, "--control names '%s', which is not an arm%s", control,
                   suggestion_hint(&search));
    return job_failed(job)
               ? NULL
               : keep(job, wald_compare(arms, c->count, &c->model, &job->settings, job->error));
}

static bool run_compare(Job *job, const Call *call, Document *doc) {
    if (arg_given(call, "arm") == arg_given(call, "data"))
        return fail(job, WALD_BAD_USAGE,
                    "give either --arm A=120/1000 for each arm, or a table as --data");
    if (arg_strings(call, "arm").count == 1)
        return fail(job, WALD_BAD_INPUT,
                    "a comparison needs at least two arms; give --arm once for each");
    wald_reward_model model = {0};
    if (!arg_needs(job, call, "arm-column", "data") ||
        !arg_needs(job, call, "reward-column", "data") ||
        !arg_needs(job, call, "trials-column", "data") ||
        !arg_needs(job, call, "sd-column", "trials-column") ||
        !arg_needs(job, call, "missing-as-zero", "data") ||
        (arg_choice(call, "reward") == WALD_NORMAL_REWARD &&
         !arg_needs(job, call, "reward", "data")) ||
        !read_beta_prior(job, call, &model.prior_a, &model.prior_b) ||
        !read_level(job, call, &model.level))
        return false;
    const wald_comparison *comparison =
        keep(job, arg_given(call, "arm") ? compare_counts(job, call, &model)
                                         : compare_data(job, call, &model));
    if (comparison && arg_given(call, "control"))
        comparison = against_control(job, comparison, arg_text(call, "control"));
    if (comparison)
        report_comparison(doc, comparison);
    return comparison;
}

const Operation bandit_compare_operation = {
    {"bandit compare", "Find which arm of an A/B test is best",
     "Gives each arm's chance of being best, what choosing it would lose on average, and an "
     "interval for its lift over the control.",
     "wald bandit compare --arm A=120/1000 --arm B=150/1000\n"
     "wald bandit compare --data examples/headline-log.csv"},
    PARAMETERS(
        {"arm", WALD_TEXT, "NAME=K/N", "An arm with K successes in N trials", .repeatable = true},
        {"data", WALD_TABLE_FILE, "FILE", "In place of --arm: a log, with a row for each trial"},
        COLUMN_PARAMETERS,
        {"trials-column", WALD_TEXT, "NAME",
         "For a table of counts: the column that holds each row's number of trials"},
        {"sd-column", WALD_TEXT, "NAME",
         "For a table of mean amounts: the standard deviation of each row's rewards"},
        {"control", WALD_TEXT, "NAME", "The arm that lifts are measured from (default: the first)"},
        {"reward", WALD_CHOICE, REWARD_CHOICES, "Rewards are 0 or 1, or amounts", "binary"},
        BETA_PRIOR_PARAMETER, LEVEL_PARAMETER),
    .takes = TAKES_TABLES | TAKES_THREADS,
    .run = run_compare};

static bool run_status(Job *job, const Call *call, Document *doc) {
    double level;
    wald_experiment *experiment = read_level(job, call, &level) ? open_experiment(job, call) : NULL;
    const wald_comparison *comparison =
        experiment ? keep(job, wald_experiment_status(experiment, level, job->error)) : NULL;
    if (!comparison)
        return false;
    report_comparison(doc, comparison);
    put_count(doc->root, "pending", comparison->pending);
    if (comparison->pending)
        say(doc, "Not counted: %s choice%s still awaiting a reward.",
            show_count(doc, comparison->pending), plural(comparison->pending));
    return true;
}

const Operation bandit_status_operation = {
    {"bandit status", "Compare the arms of a live experiment",
     "As `bandit compare`, on the rewards so far. It never changes the file.",
     "wald bandit new status.db --arms A,B --window 24h\nwald bandit status status.db"},
    PARAMETERS(EXPERIMENT_PARAMETER, LEVEL_PARAMETER),
    .run = run_status};
