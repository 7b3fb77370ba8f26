/* The Kiefer-Weiss test: the least worst-case expected size that meets two error rates.
 *
 * For prices of the two errors, backward induction gives the test of least expected size at one
 * mean. If that test meets the rates and its expected size peaks at that mean, it is the minimax
 * one. Broyden's method finds the two prices and the mean. */
#include <string.h>

#include "probability/special.h"
#include "quality/sequential/induction.h"

enum { KNOBS = 3, PLACE = 2 };

/* The logs of the two prices, and the mean's place from the null (0) to the alternative (1); or
 * what those leave to be put right: the logs of the rates over their limits, and the peak's place
 * less the mean's. */
typedef struct Knobs {
    double at[KNOBS];
} Knobs;

typedef struct Tuning {
    Knobs knobs;
    Knobs inverse[KNOBS]; /* Of the Jacobian, by rows. */
} Tuning;

typedef struct Minimax {
    Assessor *assessor;
    const Risks *risks;
    Induction induction;
    size_t max_n, length;
    double work;
    double least; /* The worst expected size of `best`. */
    Rule best;
    LIST(Limits) best_limits;
} Minimax;

static double mean_at(const wald_hypotheses *hypotheses, double place) {
    return hypotheses->null + place * (hypotheses->alternative - hypotheses->null);
}

/* An observation saves at most the stopping cost times the distance in total variation between the
 * hypotheses, and where the two stopping costs are equal they fall steadily with n. */
static double horizon_for(const Minimax *search, const Prices *prices) {
    const wald_hypotheses *hypotheses = &search->assessor->hypotheses;
    LogRatio ratio = log_ratio_of(hypotheses);
    LogRatio null = log_ratio_between(hypotheses, hypotheses->null, prices->reference);
    FixedTest one = fixed_test_at(
        search->risks, 1, least_cost_threshold(hypotheses, &(wald_error_costs){0.5, 1, 1}, 1));
    double even = log_ratio_sum(ratio, 0, prices->log_false_alarm - prices->log_miss);
    double start = prices->log_false_alarm + log_ratio_at(null, 0, even);
    double fall = -log_ratio_at(null, 1, log_ratio_sum(ratio, 1, 0));
    double horizon = fmax(ceil((start + log(1 - one.alpha - one.beta)) / fall), 0) + 1;
    horizon = fmin(horizon, search->length ? 1.05 * (double)search->length + 64 : LONGEST_BOUNDARY);
    return search->max_n ? fmin(horizon, (double)search->max_n) : horizon;
}

static bool keep_best(Minimax *search, const Rule *rule, double worst) {
    if (!RESERVE(search->assessor->job, &search->best_limits, rule->end + 1))
        return false;
    memcpy(search->best_limits.items, rule->curved, (rule->end + 1) * sizeof(Limits));
    search->best = *rule;
    search->best.curved = search->best_limits.items;
    search->least = worst;
    return true;
}

static bool try_knobs(Minimax *search, Knobs knobs, Knobs *misses) {
    static const double offsets[LANES] = {0, 0, -0.02, 0, 0.02, -0.01, 0.01, 0.005};
    const wald_hypotheses *hypotheses = &search->assessor->hypotheses;
    Prices prices = {knobs.at[0], knobs.at[1], mean_at(hypotheses, knobs.at[PLACE]), 1};
    if (!induce(&search->induction, &prices, (size_t)horizon_for(search, &prices)))
        return false;
    Rule rule = induced_rule(&search->induction);
    Lanes means = both_hypotheses(hypotheses);
    for (size_t lane = 2; lane < LANES; lane++)
        means.at[lane] = mean_at(hypotheses, knobs.at[PLACE] + offsets[lane]);
    Performance found;
    if (!assess(search->assessor, &rule, &means, &found))
        return false;
    search->length = found.length < rule.end ? found.length : 2 * rule.end;
    search->work += search->assessor->forward.work + search->induction.backward.work;

    const double *sizes = found.expected_n.at;
    double slope = (sizes[4] - sizes[2]) / 0.04;
    double bend = fmax((2 * sizes[3] - sizes[2] - sizes[4]) / 4e-4, 0.2 * sizes[3]);
    double peak = clamp(slope / bend, -0.5, 0.5), worst = sizes[3] + slope * peak / 2;
    *misses = (Knobs){{log(fmax(found.reject.at[0] / search->risks->alpha, 1e-3)),
                       log(fmax(found.accept.at[1] / search->risks->beta, 1e-3)), peak}};
    bool is_met = misses->at[0] < -1e-10 && misses->at[1] < -1e-10;
    return !is_met || worst >= search->least || keep_best(search, &rule, worst);
}

static double dot(Knobs a, Knobs b) {
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

/* From the normal approximation: the prices are the derivatives of the size by the rates. */
static Tuning first_guess(const Risks *risks) {
    double z0 = fmax(normal_quantile(risks->alpha, UPPER_TAIL), 0.3);
    double z1 = fmax(normal_quantile(risks->beta, UPPER_TAIL), 0.3);
    double scale = log(1.5 * sqrt(2 * M_PI) * fixed_size_floor(risks) / (z0 + z1));
    return (Tuning){{{scale + z0 * z0 / 2, scale + z1 * z1 / 2, z0 / (z0 + z1)}},
                    {{{-1, 0, 0}}, {{0, -1, 0}}, {{0, 0, -0.5}}}};
}

/* Broyden's update of the inverse, after `step` changed the misses by `change`. */
static void learn(Tuning *tuning, Knobs step, Knobs change) {
    Knobs predicted, row = {{0}};
    for (size_t i = 0; i < KNOBS; i++) {
        predicted.at[i] = dot(tuning->inverse[i], change);
        for (size_t j = 0; j < KNOBS; j++)
            row.at[j] += step.at[i] * tuning->inverse[i].at[j];
    }
    double agreement = dot(step, predicted);
    if (!(agreement > 0.2 * dot(step, step)))
        return;
    for (size_t i = 0; i < KNOBS; i++)
        for (size_t j = 0; j < KNOBS; j++)
            tuning->inverse[i].at[j] += (step.at[i] - predicted.at[i]) * row.at[j] / agreement;
}

static Knobs take_step(Tuning *tuning, Knobs misses, Knobs aim) {
    Knobs wanted, step;
    for (size_t i = 0; i < KNOBS; i++)
        wanted.at[i] = aim.at[i] - misses.at[i];
    for (size_t i = 0; i < KNOBS; i++) {
        double from = tuning->knobs.at[i], most = i == PLACE ? 0.1 : 1;
        double to = from + clamp(dot(tuning->inverse[i], wanted), -most, most);
        tuning->knobs.at[i] = i == PLACE ? clamp(to, 0.03, 0.97) : clamp(to, -5, 200);
        step.at[i] = tuning->knobs.at[i] - from;
    }
    return step;
}

/* With counts the rates move in jumps, and a small test cannot be brought close to both. Then the
 * aim wanders about them along a low-discrepancy sequence, and the best test seen is kept. */
static Knobs aim_for(int round, double close, double noise) {
    static const double strides[KNOBS] = {0.8191725134, 0.6710436067, 0.5497004779};
    Knobs aim = {{-close / 2, -close / 2, 0}};
    for (size_t i = 0; round >= 10 && i < KNOBS; i++)
        aim.at[i] += noise * (2 * fmod(round * strides[i], 1) - (i == PLACE ? 1 : 1.4));
    return aim;
}

static bool tune(Minimax *search, Tuning *tuning, bool is_rough) {
    double close = is_counted(search->risks->null.family) || is_rough ? 2e-3 : 1e-4, noise = 0;
    Knobs misses, step = {{0}}, before = {{0}};
    for (int round = 0; round < (is_rough ? 10 : 1000); round++) {
        if (!try_knobs(search, tuning->knobs, &misses))
            return false;
        double worse = fmax(misses.at[0], misses.at[1]), better = fmin(misses.at[0], misses.at[1]);
        bool is_pinned = fabs(tuning->knobs.at[PLACE] - 0.5) >= 0.47;
        if (worse < -1e-10 && better > -close && (is_pinned || fabs(misses.at[PLACE]) < 0.005))
            break;
        if (round >= 20 && search->work > (isfinite(search->least) ? 5e7 : PASS_BUDGET))
            break;
        Knobs change;
        for (size_t i = 0; i < KNOBS; i++)
            change.at[i] = misses.at[i] - before.at[i];
        if (round > 0 && round < 10 && dot(step, step) > 1e-4)
            learn(tuning, step, change);
        noise += (fmin(fmax(worse, -better), 0.3) - noise) / 2;
        step = take_step(tuning, misses, aim_for(round, close, noise));
        before = misses;
    }
    return true;
}

static Minimax new_search(Assessor *assessor, const Risks *risks, size_t max_n) {
    return (Minimax){
        assessor, risks, {assessor->job, assessor->hypotheses}, max_n, .least = INFINITY};
}

/* Hypotheses four times as far apart need a sixteenth of the observations and of the prices, and
 * little else changes. So a long test starts from that short one's solution. */
static bool warm_up(Minimax *search, Tuning *tuning) {
    const Risks *risks = search->risks;
    const wald_hypotheses *hypotheses = &search->assessor->hypotheses;
    *tuning = first_guess(risks);
    Assessor coarse = {search->assessor->job, *hypotheses, false, search->assessor->least_rate};
    coarse.hypotheses.null = mean_at(hypotheses, -1.5);
    coarse.hypotheses.alternative = mean_at(hypotheses, 2.5);
    double least = fmin(coarse.hypotheses.null, coarse.hypotheses.alternative);
    double greatest = fmax(coarse.hypotheses.null, coarse.hypotheses.alternative);
    if (fixed_size_floor(risks) < 1000 ||
        (hypotheses->family != WALD_NORMAL && least < greatest / 2) ||
        (hypotheses->family == WALD_BERNOULLI && 1 - greatest < (1 - least) / 2))
        return true;
    Risks coarse_risks = risks_of(&coarse.hypotheses, risks->alpha, risks->beta);
    Minimax rehearsal = new_search(&coarse, &coarse_risks, (search->max_n + 15) / 16);
    if (!warm_up(&rehearsal, tuning) || !tune(&rehearsal, tuning, true))
        return false;
    tuning->knobs.at[0] += log(16);
    tuning->knobs.at[1] += log(16);
    search->length = 17 * rehearsal.length;
    return true;
}

bool minimax_rule(Assessor *assessor, const Risks *risks, size_t max_n, Rule *rule) {
    double floor_n = fixed_size_floor(risks);
    Rule similar = rule_of_bounds(&assessor->hypotheses, log(risks->beta), -log(risks->alpha));
    similar.end = (size_t)fmin(4 * floor_n, 1e15);
    if (floor_n > LONGEST_BOUNDARY / 4.0)
        return fail(assessor->job, WALD_TOO_LARGE,
                    "a fixed test needs %.3g observations, and a minimax test is limited to "
                    "500,000; use --design calibrated, or move the hypotheses apart",
                    floor_n);
    if (!check_effort(assessor, &similar, 12))
        return false;
    Minimax search = new_search(assessor, risks, max_n);
    Tuning tuning;
    if (floor_n > 1 && (!max_n || (double)max_n >= floor_n) &&
        !(warm_up(&search, &tuning) && tune(&search, &tuning, false)))
        return false;
    *rule = search.best;
    double fixed_n = fixed_size(risks);
    if (search.least <= fixed_n)
        return true;
    /* The fixed test, stopped early wherever the rates allow, is then the better. */
    Limits bounds;
    return (isfinite(search.least) && max_n && (double)max_n < fixed_n) ||
           calibrate_bounds(assessor, risks,
                            (size_t)(max_n ? fmin((double)max_n, fixed_n) : fixed_n), &bounds,
                            rule);
}
