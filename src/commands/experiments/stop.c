/* wald stop secretary, offers and odds */
#include <math.h>

#include "commands/operation.h"
#include "wald/stopping.h"

static bool run_secretary(Job *job, const Call *call, Document *doc) {
    wald_stopping_rule rule;
    if (!wald_stop_secretary(arg_count(call, "n"), &rule, job->error))
        return false;
    put_method(doc, WALD_EXACT, 0);
    put_count(doc->root, "skip", rule.skip);
    put_number(doc->root, "success", rule.success);
    if (rule.skip == 0)
        headline(doc, "Take the first candidate.");
    else
        headline(doc, "Let %s candidate%s pass, then take the first who is the best so far.",
                 show_count(doc, rule.skip), plural(rule.skip));
    say(doc, "That picks the best of all with probability %s.", show_percent(doc, rule.success));
    return true;
}

const Operation stop_secretary_operation = {
    {"stop secretary", "When to stop, to pick the best of N candidates",
     "Candidates come in random order, can only be ranked, and cannot be called back.",
     "wald stop secretary --n 100"},
    PARAMETERS({"n", WALD_COUNT, "N", "The number of candidates", .required = true}),
    .run = run_secretary};

static bool run_odds(Job *job, const Call *call, Document *doc) {
    NumberList chances = arg_numbers(call, "probabilities");
    wald_stopping_rule rule;
    if (!wald_stop_odds(chances.items, chances.count, &rule, job->error))
        return false;
    put_method(doc, WALD_EXACT, 0);
    put_count(doc->root, "start", rule.skip + 1);
    put_number(doc->root, "success", rule.success);
    headline(doc, "Stop at the first success from trial %s on.", show_count(doc, rule.skip + 1));
    say(doc, "That stops on the last success with probability %s.",
        show_percent(doc, rule.success));
    return true;
}

const Operation stop_odds_operation = {
    {"stop odds", "When to stop, to end on the last success",
     "Applies Bruss's odds rule to independent trials.",
     "wald stop odds 0.5,0.4,0.3,0.25,0.2,0.15,0.1"},
    PARAMETERS({"probabilities", WALD_NUMBERS, "LIST", "Each trial's chance of success, in order",
                .positional = true, .required = true}),
    .run = run_odds};

static void report_thresholds(Document *doc, const wald_offer_rule *rule) {
    const Node *rows = put_numbers(doc->root, "thresholds", rule->thresholds, rule->count);
    if (rule->count == 0) {
        headline(doc, "Take the offer, since it is the only one.");
        return;
    }
    headline(doc, "Take the first offer if it is at least %s.",
             show_number(doc, rule->thresholds[0]));
    if (rule->count > 1)
        headline(doc, "After that, follow the table.");
    add_table(doc, rows, COLUMNS({"look", "Offer", AS_POSITION}, {"threshold", "Take at least"}));
    say(doc, "Take offer %s whatever it is.", show_count(doc, rule->count + 1));
    chart_series(add_chart(doc, CHART_STEPS, "The least offer to take", "Offer", "Threshold"),
                 (Series){.rows = rows});
}

static void report_threshold(Document *doc, const wald_offer_rule *rule) {
    put_number(doc->root, "threshold", rule->thresholds[0]);
    if (rule->thresholds[0] > rule->highest_offer)
        headline(doc, "Take no offer: waiting for ever costs less than the best of them.");
    else
        headline(doc, "Take the first offer of at least %s.",
                 show_number(doc, rule->thresholds[0]));
}

static bool run_offers(Job *job, const Call *call, Document *doc) {
    wald_offers offers = {arg_text(call, "offer"), arg_count(call, "n"), arg_number(call, "cost"),
                          arg_number(call, "discount-factor")};
    if (arg_given(call, "n") && offers.looks == 0)
        return fail(job, WALD_BAD_INPUT,
                    "--n must be 1 or more; leave it out for offers without end");
    if (offers.discount_factor == 0)
        return fail(job, WALD_BAD_INPUT, "--discount-factor must be above 0, such as 0.9");
    const wald_offer_rule *rule = keep(job, wald_stop_offers(&offers, &job->settings, job->error));
    if (!rule)
        return false;
    put_method(doc, WALD_EXACT, 0);
    put_number(doc->root, "value", rule->value);
    (offers.looks ? report_thresholds : report_threshold)(doc, rule);
    say(doc, "The search is worth %s on average%s.", show_number(doc, rule->value),
        offers.cost > 0 ? ", after its costs" : "");
    return true;
}

const Operation stop_offers_operation = {
    {"stop offers", "Which offer to take",
     "Offers come one at a time from a known distribution, and one that is turned down is gone. "
     "The last must be taken. Without --n there is no last, which needs a cost or a discount.",
     "wald stop offers --offer 'normal(100, 20)' --n 6 --cost 2\n"
     "wald stop offers --offer '{280: 0.3, 300: 0.7}' --discount-factor 0.99"},
    PARAMETERS(
        {"offer", WALD_DISTRIBUTION, "DIST",
         "One offer: a distribution, or a table such as {280: 0.3, 300: 0.7}", .required = true},
        {"n", WALD_COUNT, "N", "The number of offers (default: without end)"},
        {"cost", WALD_NUMBER, "C", "The cost of each look", "0"},
        {"discount-factor", WALD_NUMBER, "G", "What the next look is worth beside this one", "1"}),
    .run = run_offers};
