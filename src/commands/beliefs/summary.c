#include "commands/beliefs/summary.h"

#include "base/digits.h"

static const double levels[] = WALD_QUANTILE_LEVELS;

void put_summary(Node *parent, const wald_summary *summary) {
    put_estimate(parent, "mean", summary->mean);
    put_estimate(parent, "sd", summary->sd);
    put_estimate(parent, "median", summary->quantiles[WALD_MEDIAN]);
    Node *quantiles = put_figures(parent, "quantiles");
    for (size_t i = 0; i < WALD_QUANTILE_COUNT; i++)
        if (i != WALD_MEDIAN)
            put_estimate(quantiles, digits_of(levels[i]).text, summary->quantiles[i]);
}

const char *show_interval(Document *doc, const wald_summary *summary) {
    wald_estimate low = summary->quantiles[0];
    wald_estimate high = summary->quantiles[WALD_QUANTILE_COUNT - 1];
    if (low.value == high.value)
        return phrase(doc, "at least 95%% likely to be %s", show_supported(doc, low));
    return phrase(doc, "95%% likely to lie between %s and %s", show_supported(doc, low),
                  show_supported(doc, high));
}

void put_effective_draws(Document *doc, double effective_draws) {
    if (effective_draws == 0)
        return;
    put_number(doc->root, "effective_draws", effective_draws);
    wald_estimate rough = {effective_draws, effective_draws / 20};
    say(doc, "The posterior was sampled; its draws are worth about %s independent ones.",
        show_supported(doc, rough));
}
