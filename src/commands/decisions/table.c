/* wald table: an analyst's note on a payoff table, and the Bayes tables that prove it. */
#include <math.h>
#include <string.h>

#include "commands/decisions/wording.h"
#include "probability/numeric.h"
#include "wald/payoffs.h"

typedef struct Note {
    Document *doc;
    const wald_payoffs *table;
    const wald_payoff_analysis *analysis;
    bool minimizing;
    const char *test; /* What to call it. */
    double cost;      /* NaN if none was given. */
} Note;

/* The test goes by the word in the name of its file or sheet. */
static const char *name_of_test(const char *path) {
    static const char *const words[] = {"survey", "forecast", "inspection", "trial",
                                        "pilot",  "study",    "report",     "research"};
    const char *slash = path ? strrchr(path, '/') : NULL;
    for (size_t i = 0; path && i < COUNT_OF(words); i++)
        if (strcasestr(slash ? slash : path, words[i]))
            return words[i];
    return "test";
}

static const char *option_name(const Note *note, size_t option) {
    return note->table->options.items[option];
}

static const char *act(const Note *note, size_t option) {
    return show_action(note->doc, (wald_value){option_name(note, option)});
}

static const char *payoff_word(const Note *note) {
    return note->minimizing ? "cost" : "value";
}

/* A signal's name, as it follows the word "says". */
static const char *said(const Note *note, size_t signal) {
    const char *name = note->table->signals.items[signal];
    return strncasecmp(name, "says ", 5) == 0 ? name + 5 : name;
}

static bool leads_to(const wald_signal *signal, size_t option) {
    return signal->probability > 0 && signal->best == option;
}

/* "low or medium": the signals after which an option is best. */
static const char *signals_for(const Note *note, size_t option) {
    size_t count = 0, listed = 0;
    for (size_t i = 0; i < note->table->signals.count; i++)
        count += leads_to(&note->analysis->signals[i], option);
    Text text = {0};
    for (size_t i = 0; i < note->table->signals.count; i++) {
        if (leads_to(&note->analysis->signals[i], option))
            text_print(note->doc->job, &text, "%s%s", list_separator(listed++, count, " or "),
                       said(note, i));
    }
    return text_string(&text);
}

/* The option that is best now is the rule, if it is ever followed, and the others are exceptions.
 */
static void state_strategy(const Note *note) {
    Document *doc = note->doc;
    size_t count = note->table->options.count, usual = note->analysis->best, others = 0, other = 0;
    for (size_t option = 0; option < count; option++) {
        if (option == usual || !*signals_for(note, option))
            continue;
        others++;
        other = option;
    }
    bool has_usual = *signals_for(note, usual);
    if (others == 1 && has_usual) {
        headline(doc, "Then %s unless it says %s, in which case %s.", act(note, usual),
                 signals_for(note, other), act(note, other));
        return;
    }
    Text rules = {0};
    for (size_t option = 0; option < count; option++)
        if (option != usual && *signals_for(note, option))
            text_print(doc->job, &rules, "%s%s if it says %s", rules.count ? "; " : "",
                       act(note, option), signals_for(note, option));
    if (has_usual)
        text_print(doc->job, &rules, "; otherwise %s", act(note, usual));
    headline(doc, "Then %s.", text_string(&rules));
}

static double net_gain(const Note *note) {
    double net = note->analysis->evsi - note->cost;
    return values_tie(note->analysis->evsi, note->cost, 0) ? 0 : net;
}

static void recommend(const Note *note) {
    Document *doc = note->doc;
    const wald_payoff_analysis *analysis = note->analysis;
    const char *worth = show_number(doc, analysis->evsi), *cost = show_number(doc, note->cost);
    bool has_test = note->table->signals.count > 0;
    if (has_test && analysis->evsi > 0 && !(net_gain(note) <= 0)) {
        if (isnan(note->cost))
            headline(doc, "Buy the %s if it costs less than %s.", note->test, worth);
        else
            headline(doc, "Buy the %s: it is worth %s and costs %s.", note->test, worth, cost);
        state_strategy(note);
        return;
    }
    if (has_test && analysis->evsi == 0)
        headline(doc, "Skip the %s: nothing that it could say would change the choice.",
                 note->test);
    else if (has_test)
        headline(doc, "Skip the %s: it is worth %s%s costs %s.", note->test, worth,
                 net_gain(note) == 0 ? " and" : " but", cost);
    headline(doc, "%s: its expected %s is %s.", capitalized(doc, act(note, analysis->best)),
             payoff_word(note), show_number(doc, analysis->value));
}

/* A table with a name for each row and column, whose rows are then filled by add_row. */
static Node *add_grid(Document *doc, const char *corner, wald_strings names, ColumnStyle style,
                      const ReportColumn *more, size_t more_count) {
    ReportColumn *columns = NEW(doc->job, ReportColumn, 1 + names.count + more_count);
    Node *rows = aside_list(doc);
    if (!columns)
        return NULL;
    columns[0] = (ReportColumn){"name", corner};
    for (size_t i = 0; i < names.count; i++)
        columns[1 + i] = (ReportColumn){"cells", names.items[i], style, .position = i};
    for (size_t i = 0; i < more_count; i++)
        columns[1 + names.count + i] = more[i];
    add_table(doc, rows, columns, 1 + names.count + more_count);
    return rows;
}

static void put_each(Node *object, wald_strings names, const double *numbers) {
    for (size_t i = 0; i < names.count; i++)
        put_number(object, names.items[i], numbers ? numbers[i] : NAN);
}

static Node *add_row(Node *rows, const char *name, size_t count, const double *numbers) {
    Node *row = put_object(rows, NULL);
    put_string(row, "name", name);
    put_numbers(row, "cells", numbers, numbers ? count : 0);
    return row;
}

static void show_options(const Note *note) {
    Document *doc = note->doc;
    const wald_payoffs *table = note->table;
    const wald_payoff_analysis *analysis = note->analysis;
    const char **headings = NEW(doc->job, const char *, table->states.count);
    for (size_t i = 0; headings && i < table->states.count; i++)
        headings[i] =
            phrase(doc, "%s (%s)", table->states.items[i], show_percent(doc, table->prior[i]));
    if (!headings)
        return;
    wald_strings states = {table->states.count, headings};
    Node *options = put_object(doc->root, "options");
    Node *rows = add_grid(doc, "Option", states, AS_FIGURE,
                          COLUMNS({"value", phrase(doc, "Expected %s", payoff_word(note))},
                                  {"expected_regret", "Expected regret"}));
    for (size_t i = 0; i < table->options.count; i++) {
        Node *entries[] = {
            put_object(options, option_name(note, i)),
            add_row(rows, option_name(note, i), states.count, table->payoffs + i * states.count)};
        for (size_t j = 0; j < COUNT_OF(entries); j++) {
            put_number(entries[j], "value", analysis->options[i].value);
            put_number(entries[j], "expected_regret", analysis->options[i].expected_regret);
        }
    }
    set_csv_table(doc, options, COLUMNS({"option", NULL, AS_KEY}, {"value"}, {"expected_regret"}));
    Chart *chart = add_chart(doc, CHART_BARS, "Deciding now", "Option",
                             phrase(doc, "Expected %s", payoff_word(note)));
    chart_series(chart, (Series){.rows = options, .y = "value"});
    chart_mark(chart, MARK_BEST, 0, 0, option_name(note, analysis->best));
}

static void explain_acting_now(const Note *note) {
    Document *doc = note->doc;
    const wald_payoff_analysis *analysis = note->analysis;
    const char *best = option_name(note, analysis->best);
    put_string(doc->root, "best", best);
    put_number(doc->root, "value", analysis->value);
    put_number(doc->root, "evpi", analysis->evpi);
    if (note->table->signals.count)
        add_heading(doc, "Without the %s", note->test);
    show_options(note);
    Text text = {0};
    if (note->table->signals.count)
        text_print(doc->job, &text, "The best is to %s. ", act(note, analysis->best));
    for (size_t i = 0; i < note->table->options.count; i++)
        if (i != analysis->best && values_tie(analysis->options[i].value, analysis->value, 0))
            text_print(doc->job, &text, "It is just as good to %s. ", act(note, i));
    if (analysis->evpi == 0)
        say(doc,
            "%sNo information could change the choice, so none is worth paying for (the EVPI is "
            "0).",
            text_string(&text));
    else
        say(doc,
            "%sKnowing the state for certain would %s %s (the EVPI), so no information is worth "
            "more than that.",
            text_string(&text), note->minimizing ? "save" : "add",
            show_number(doc, analysis->evpi));
}

static void show_criteria(const Note *note) {
    Document *doc = note->doc;
    const wald_payoff_analysis *analysis = note->analysis;
    const struct {
        const char *key, *words;
        size_t option;
        double figure;
    } picks[] = {{"maximin", "Best worst case (maximin)", analysis->maximin,
                  analysis->options[analysis->maximin].worst},
                 {"maximax", "Best upside (maximax)", analysis->maximax,
                  analysis->options[analysis->maximax].best},
                 {"minimax_regret", "Least worst regret (minimax regret)", analysis->minimax_regret,
                  analysis->options[analysis->minimax_regret].greatest_regret}};
    Node *criteria = put_object(doc->root, "criteria"), *rows = aside_list(doc);
    for (size_t i = 0; i < COUNT_OF(picks); i++) {
        put_string(criteria, picks[i].key, option_name(note, picks[i].option));
        Node *row = put_object(rows, NULL);
        put_string(row, "criterion", picks[i].words);
        put_string(row, "option", option_name(note, picks[i].option));
        put_number(row, "figure", picks[i].figure);
    }
    add_heading(doc, "If the probabilities were set aside");
    add_table(doc, rows,
              COLUMNS({"criterion", "Criterion"}, {"option", "Picks"}, {"figure", "That figure"}));
}

static void show_bayes_tables(const Note *note) {
    Document *doc = note->doc;
    const wald_payoffs *table = note->table;
    const wald_signal *signals = note->analysis->signals;
    const char **headings = NEW(doc->job, const char *, table->signals.count);
    double *cells = NEW(doc->job, double, (2 * table->states.count + 1) * table->signals.count);
    if (!headings || !cells)
        return;
    for (size_t i = 0; i < table->signals.count; i++)
        headings[i] = phrase(doc, "says %s", said(note, i));
    wald_strings results = {table->signals.count, headings};
    add_heading(doc, "Likelihood: how often the %s gives each result, in each state", note->test);
    Node *rows =
        add_grid(doc, "State", results, AS_PERCENT, COLUMNS({"prior", "Prior", AS_PERCENT}));
    for (size_t i = 0; i < table->states.count; i++)
        put_number(add_row(rows, table->states.items[i], results.count,
                           table->likelihoods + i * table->signals.count),
                   "prior", table->prior[i]);
    add_heading(doc, "Joint: prior × likelihood");
    rows = add_grid(doc, "State", results, AS_PERCENT, NULL, 0);
    for (size_t state = 0; state <= table->states.count; state++) {
        bool is_total = state == table->states.count;
        for (size_t i = 0; i < results.count; i++)
            cells[i] = is_total ? signals[i].probability : signals[i].joint[state];
        add_row(rows, is_total ? "Chance of the result" : table->states.items[state], results.count,
                cells);
        cells += results.count;
    }
    add_heading(doc, "Posterior: joint ÷ chance of the result");
    rows = add_grid(doc, "State", results, AS_PERCENT, NULL, 0);
    for (size_t state = 0; state < table->states.count; state++, cells += results.count) {
        for (size_t i = 0; i < results.count; i++)
            cells[i] = signals[i].posterior ? signals[i].posterior[state] : NAN;
        add_row(rows, table->states.items[state], results.count, cells);
    }
}

static void show_signals(const Note *note) {
    Document *doc = note->doc;
    const wald_payoffs *table = note->table;
    add_heading(doc, "Expected %s of each option after each result", payoff_word(note));
    Node *rows = add_grid(doc, "It says", table->options, AS_FIGURE,
                          COLUMNS({"best", "Best"}, {"probability", "Chance", AS_PERCENT}));
    Node *signals = put_object(doc->root, "signals");
    for (size_t i = 0; i < table->signals.count; i++) {
        const wald_signal *signal = &note->analysis->signals[i];
        Node *entry = put_object(signals, table->signals.items[i]),
             *row = add_row(rows, said(note, i), table->options.count, signal->values);
        const char *best = signal->values ? option_name(note, signal->best) : NULL;
        put_number(entry, "probability", signal->probability);
        put_each(put_object(entry, "posterior"), table->states, signal->posterior);
        Node *options = put_object(entry, "options");
        for (size_t option = 0; option < table->options.count; option++)
            put_number(put_object(options, option_name(note, option)), "value",
                       signal->values ? signal->values[option] : NAN);
        put_string(entry, "best", best);
        put_number(entry, "value", signal->values ? signal->values[signal->best] : NAN);
        put_string(row, "best", best);
        put_number(row, "probability", signal->probability);
    }
    set_csv_table(doc, signals,
                  COLUMNS({"signal", NULL, AS_KEY}, {"probability"}, {"best"}, {"value"}));
}

static void chart_test(const Note *note) {
    Document *doc = note->doc;
    const wald_payoff_analysis *analysis = note->analysis;
    double sign = note->minimizing ? -1 : 1, net = net_gain(note);
    const char *without = phrase(doc, "Without the %s", note->test);
    const char *with =
        phrase(doc, "With the %s%s", note->test, isnan(net) ? "" : ", after its cost");
    double gain = isnan(net) ? analysis->evsi : net;
    Node *rows = aside_object(doc);
    put_number(rows, without, analysis->value);
    put_number(rows, with, analysis->value + sign * gain);
    put_number(rows, "With perfect information, free", analysis->value + sign * analysis->evpi);
    Chart *chart = add_chart(doc, CHART_BARS, phrase(doc, "What the %s is worth", note->test), NULL,
                             phrase(doc, "Expected %s", payoff_word(note)));
    chart_series(chart, (Series){.rows = rows});
    chart_mark(chart, MARK_BEST, 0, 0, gain > 0 ? with : without);
    chart_make_main(chart);
}

static void sum_up_test(const Note *note) {
    Document *doc = note->doc;
    const wald_payoff_analysis *analysis = note->analysis;
    double efficiency = analysis->evsi / analysis->evpi, net = net_gain(note);
    put_number(doc->root, "evsi", analysis->evsi);
    put_number(doc->root, "efficiency", efficiency);
    chart_test(note);
    if (!isnan(net)) {
        put_number(doc->root, "cost", note->cost);
        put_number(doc->root, "net", net);
        put_bool(doc->root, "worth_it", net > 0);
    }
    say(doc,
        "Taking the best option after each result gives an expected %s of %s, against %s without "
        "the %s. So it is worth %s (the EVSI)%s.%s",
        payoff_word(note),
        show_number(doc, analysis->value + (note->minimizing ? -analysis->evsi : analysis->evsi)),
        show_number(doc, analysis->value), note->test, show_number(doc, analysis->evsi),
        analysis->evsi > 0
            ? phrase(doc, ", %s of the worth of perfect information", show_percent(doc, efficiency))
            : "",
        isnan(net)
            ? ""
            : phrase(doc, " After its cost of %s, buying it %s %s.", show_number(doc, note->cost),
                     net < 0 ? "loses" : "gains", show_number(doc, fabs(net))));
}

static bool has_losses(const wald_payoffs *table) {
    for (size_t i = 0; i < table->options.count * table->states.count; i++)
        if (table->payoffs[i] < 0)
            return true;
    return false;
}

/* With --test-sheet alone, it is in the payoffs' workbook. */
static const wald_table *read_test(Job *job, const Call *call) {
    if (!arg_given(call, "test-sheet"))
        return arg_table(job, call, "test");
    const char *path = arg_text(call, arg_given(call, "test") ? "test" : "payoffs");
    wald_table_format format = {.sheet = arg_text(call, "test-sheet")};
    return keep(job, wald_table_read(path, &format, &job->settings, job->error));
}

/* Costs taken for gains would give the worst option. */
static bool check_direction(Job *job, const Call *call, const wald_payoffs *table) {
    if (arg_given(call, "minimize") || arg_given(call, "maximize") || !table->cost_heading ||
        has_losses(table))
        return true;
    return fail(job, WALD_BAD_USAGE,
                "the table has the heading '%s'; add --minimize if its payoffs are costs, or "
                "--maximize if they are gains",
                table->cost_heading);
}

static bool run(Job *job, const Call *call, Document *doc) {
    bool has_test = arg_given(call, "test") || arg_given(call, "test-sheet");
    if ((!has_test && !arg_needs(job, call, "cost", "test")) ||
        !arg_excludes(job, call, "minimize", "maximize"))
        return false;
    if (arg_number(call, "cost") < 0)
        return fail(job, WALD_BAD_USAGE, "--cost cannot be negative");
    const wald_table *payoffs = arg_table(job, call, "payoffs");
    const wald_table *test = payoffs && has_test ? read_test(job, call) : NULL;
    if (job_failed(job))
        return false;
    Note note = {
        doc,
        keep(job, wald_payoffs_read(payoffs, test, job->error)),
        NULL,
        arg_given(call, "minimize"),
        name_of_test(arg_text(call, arg_given(call, "test-sheet") ? "test-sheet" : "test")),
        arg_number(call, "cost")};
    note.analysis = note.table && check_direction(job, call, note.table)
                        ? keep(job, wald_payoffs_analyze(note.table, note.minimizing, job->error))
                        : NULL;
    if (!note.analysis)
        return false;
    put_method(doc, WALD_EXACT, 0);
    recommend(&note);
    if (!note.minimizing && !arg_given(call, "maximize") && !has_losses(note.table))
        say(doc, "This takes the payoffs as gains. If they are costs, add --minimize.");
    explain_acting_now(&note);
    if (test) {
        show_bayes_tables(&note);
        show_signals(&note);
        sum_up_test(&note);
    }
    show_criteria(&note);
    say_each(doc, note.table->notes);
    return true;
}

const Operation table_operation = {
    {"table", "Decide from a spreadsheet's payoff table, and value a test",
     "PAYOFFS has states across, options down, and a row named probability or prior. The table of "
     "--test has states down and the test's results across: how likely each result is in each "
     "state. Probabilities may be whole counts, and either table may be the other way round.",
     "wald table examples/health-plan-payoffs.csv --test examples/health-plan-survey.csv --cost "
     "2500"},
    PARAMETERS({"payoffs", WALD_TABLE_FILE, "PAYOFFS", "The payoff table: CSV, TSV or xlsx",
                .positional = true, .required = true},
               {"test", WALD_TABLE_FILE, "LIKELIHOODS",
                "A test, survey or forecast that can be had first"},
               {"cost", WALD_NUMBER, "X", "What the test costs"},
               {"minimize", WALD_FLAG, NULL, "The payoffs are costs"},
               {"maximize", WALD_FLAG, NULL, "The payoffs are gains, whatever the headings say"},
               {"test-sheet", WALD_TEXT, "NAME",
                "The test's sheet, in the workbook of --test or else of PAYOFFS"}),
    .takes = TAKES_TABLES,
    .run = run};
