/* The secretary problem, Bruss's odds rule, and backward induction over independent offers. */
#include "adaptive/stopping.h"

#include <gsl/gsl_sf_psi.h>
#include <string.h>

#include "base/digits.h"
#include "formats/source.h"
#include "probability/numeric.h"

/* Beyond this many candidates, rounding could move the answer by one. */
enum { MOST_CANDIDATES = 1000000000, MOST_LOOKS = 10000000 };

/* 1/from + ... + 1/(end - 1) */
static double harmonic(uint64_t from, uint64_t end) {
    return gsl_sf_psi((double)end) - gsl_sf_psi((double)from);
}

double secretary_success(uint64_t candidates, uint64_t skip) {
    return (skip ? (double)skip * harmonic(skip, candidates) : 1) / (double)candidates;
}

bool wald_stop_secretary(uint64_t candidates, wald_stopping_rule *rule, wald_error *error) {
    Job job = job_begin(NULL, error);
    if (candidates < 1 || candidates > MOST_CANDIDATES)
        return fail(&job, WALD_BAD_INPUT, "there must be from 1 to 1e9 candidates, not %s",
                    digits_of((double)candidates).text);
    uint64_t skip = (uint64_t)fmax((double)candidates / M_E - 2, 0);
    while (candidates > 2 && harmonic(skip + 1, candidates) > 1)
        skip++;
    *rule = (wald_stopping_rule){skip, secretary_success(candidates, skip)};
    return true;
}

/* Summing the odds backwards until they reach 1 is comparing the chances of one success and of
 * none, which also works for a trial that is certain. */
bool wald_stop_odds(const double *probabilities, size_t count, wald_stopping_rule *rule,
                    wald_error *error) {
    Job job = job_begin(NULL, error);
    if (count == 0)
        return fail(&job, WALD_BAD_INPUT, "there are no trials; give each one's probability");
    for (size_t i = 0; i < count; i++)
        if (!(probabilities[i] >= 0 && probabilities[i] <= 1))
            return fail(&job, WALD_BAD_INPUT,
                        "trial %zu has the probability %s, which must be from 0 to 1", i + 1,
                        digits_of(probabilities[i]).text);
    Successes later = {.none = 1};
    while (count > 0 && later.one < later.none)
        later = successes_with(later, probabilities[--count]);
    *rule = (wald_stopping_rule){count, later.one};
    return true;
}

typedef struct Search {
    Distribution distribution; /* Unless there is a table: */
    Masses table;
    double mean, highest;
    double stride; /* A distance over which the tail changes gently. */
    double cost, discount;
} Search;

static bool survey_table(Job *job, Search *search) {
    search->highest = -INFINITY;
    for (size_t i = 0; i < search->table.count; i++) {
        Mass offer = search->table.items[i];
        if (is_label(offer.value) || !isfinite(offer.value))
            return fail(job, WALD_BAD_INPUT, "offers must be numbers, as in {280: 0.3, 300: 0.7}");
        search->mean += offer.probability * offer.value;
        if (offer.probability > 0)
            search->highest = fmax(search->highest, offer.value);
    }
    return true;
}

static bool read_offer(Job *job, const char *text, Search *search) {
    Distribution *d = &search->distribution;
    if (!source_distribution_or_table(job, "--offer", text, d, &search->table))
        return false;
    if (search->table.count > 0)
        return survey_table(job, search);
    double least;
    distribution_support(d, &least, &search->highest);
    search->mean = distribution_mean(d);
    search->stride = d->family->is_discrete ? 100
                                            : distribution_quantile(d, 0.4, UPPER_TAIL) -
                                                  distribution_quantile(d, 0.4, LOWER_TAIL);
    return isfinite(search->mean) ||
           fail(job, WALD_NO_ANSWER, "%s has no finite mean, so no rule is best; truncate it",
                text);
}

/* Weighting these counts by their size, and taking 1 away, gives a count of the same kind. That
 * turns a long sum into one tail. No family if there is none. */
static Distribution size_biased(const Distribution *d) {
    const double *p = d->parameters;
    switch (distribution_is_truncated(d) ? FAMILY_COUNT : d->family->id) {
    case FAMILY_POISSON: return *d;
    case FAMILY_BINOMIAL:
        return distribution_of(FAMILY_BINOMIAL, (double[]){fmax(p[0] - 1, 0), p[1]});
    case FAMILY_GEOMETRIC: return distribution_of(FAMILY_NEGATIVE_BINOMIAL, (double[]){2, p[0]});
    case FAMILY_NEGATIVE_BINOMIAL:
        return distribution_of(FAMILY_NEGATIVE_BINOMIAL, (double[]){p[0] + 1, p[1]});
    default: return (Distribution){0};
    }
}

/* E[max(offer - threshold, 0)] */
static double excess_over(const Search *search, double threshold) {
    double sum = 0;
    const Mass *offers = search->table.items;
    for (size_t i = 0; i < search->table.count; i++)
        sum += offers[i].probability * MAX(offers[i].value - threshold, 0);
    if (search->table.count > 0)
        return sum;
    Distribution above = search->distribution;
    double chance = distribution_tail(&above, threshold, UPPER_TAIL);
    if (chance < 1e-300)
        return 0;
    Distribution biased = size_biased(&above);
    if (biased.family)
        return search->mean * distribution_tail(&biased, threshold - 1, UPPER_TAIL) -
               threshold * chance;
    above.low = fmax(above.low, above.family->is_discrete ? floor(threshold) + 1 : threshold);
    return chance * (distribution_mean(&above) - threshold);
}

static double chance_above(double x, void *distribution) {
    return distribution_tail(distribution, x, UPPER_TAIL);
}

/* The integral of the upper tail over a short range. */
static double tail_area(Distribution *d, double low, double high) {
    if (!d->family->is_discrete)
        return integrate(chance_above, d, low, high, 0);
    double area = 0, first = floor(low);
    for (int step = 0; step < high - first; step++) {
        double k = first + step;
        area += chance_above(k, d) * (fmin(k + 1, high) - fmax(k, low));
    }
    return area;
}

/* Thresholds soon come close together, and a short step costs far less than a whole tail. */
static double next_excess(Search *search, double from, double excess, double to) {
    if (!(fabs(to - from) < search->stride))
        return excess_over(search, to);
    double area = tail_area(&search->distribution, fmin(from, to), fmax(from, to));
    return fmax(to > from ? excess - area : excess + area, 0);
}

static bool work_backwards(Job *job, Search *search, double *thresholds, wald_offer_rule *rule) {
    double previous = NAN, excess = NAN;
    rule->value = search->mean - search->cost;
    for (size_t done = 0; done < rule->count; done++) {
        if (done % 4096 == 0 &&
            !job_progress(job, "working backwards", (double)done / (double)rule->count))
            return false;
        double threshold = thresholds[rule->count - 1 - done] = search->discount * rule->value;
        if (threshold != previous)
            excess = next_excess(search, previous, excess, threshold);
        rule->value = threshold + excess - search->cost;
        previous = threshold;
    }
    return true;
}

/* What one more look gains over taking this offer. It falls as the offer rises. */
static double gain_from_waiting(double offer, void *context) {
    const Search *search = context;
    return search->discount * (excess_over(search, offer) - search->cost) -
           (1 - search->discount) * offer;
}

/* Taking the next offer whatever it is gives a lower bound, and so does never taking one. */
static double steady_threshold(Search *search) {
    double never = (0 - search->discount * search->cost) / (1 - search->discount);
    if (never >= search->highest)
        return never;
    double low = search->discount * (search->mean - search->cost);
    double step = gain_from_waiting(low, search);
    if (step <= 0)
        return low;
    while (gain_from_waiting(low + step, search) > 0)
        step *= 2;
    return find_root(gain_from_waiting, search, low, low + step);
}

static bool check_offers(Job *job, const wald_offers *offers, const Search *search) {
    if (!offers->offer)
        return fail(job, WALD_BAD_USAGE, "give the distribution of an offer");
    if (!(search->cost >= 0 && isfinite(search->cost)))
        return fail(job, WALD_BAD_INPUT, "the cost of a look is %s, but must be 0 or more",
                    digits_of(search->cost).text);
    if (!(search->discount > 0 && search->discount <= 1))
        return fail(job, WALD_BAD_INPUT,
                    "the discount factor is %s, but must be above 0 and at most 1",
                    digits_of(search->discount).text);
    if (offers->looks > MOST_LOOKS)
        return fail(job, WALD_TOO_LARGE, "there can be at most 1e7 looks, or else no end to them");
    return offers->looks > 0 || search->cost > 0 || search->discount < 1 ||
           fail(job, WALD_NO_ANSWER,
                "with free offers and no end to them, waiting never hurts; give a cost, a "
                "discount factor or a number of offers");
}

static wald_offer_rule *solve_offers(Job *job, const wald_offers *offers) {
    Search search = {.cost = offers->cost,
                     .discount = offers->discount_factor == 0 ? 1 : offers->discount_factor};
    if (!check_offers(job, offers, &search) || !read_offer(job, offers->offer, &search))
        return NULL;
    size_t count = offers->looks ? offers->looks - 1 : 1;
    wald_offer_rule *rule = NEW_RESULT(job, wald_offer_rule);
    double *thresholds = NEW(job, double, count);
    if (!rule || !thresholds)
        return NULL;
    *rule = (wald_offer_rule){0, count, thresholds, search.highest};
    if (offers->looks == 0) {
        thresholds[0] = steady_threshold(&search);
        rule->value = thresholds[0] / search.discount;
    } else if (!work_backwards(job, &search, thresholds, rule)) {
        return NULL;
    }
    if (isfinite(rule->value))
        return rule;
    job_record(job, WALD_NO_ANSWER, "the value is too large to hold; rescale the offers");
    return NULL;
}

wald_offer_rule *wald_stop_offers(const wald_offers *offers, const wald_settings *settings,
                                  wald_error *error) {
    Job job = job_begin(settings, error);
    return job_finish(&job, solve_offers(&job, offers));
}
