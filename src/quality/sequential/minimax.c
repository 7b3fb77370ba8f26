/* The Kiefer-Weiss test: the least worst-case expected size that meets two error rates.
 *
 * For prices of the two errors, backward induction gives the test of least expected size at one
 * mean. If that test meets the rates and its expected size peaks at that mean, it is the minimax
 * one. Broyden's method finds the two prices and the mean. */
#include "probability/special.h"
#include "quality/sequential/induction.h"

enum { KNOBS = 3, PLACE = 2, STEADY_ROUNDS = 40 };

/* The logs of the two prices, and the mean's place from the null (0) to the alternative (1); or
 * what those leave to be put right: the logs of the rates over their limits, and the peak's place
 * less the mean's. */
typedef struct Knobs {
    double at[KNOBS];
} Knobs;

/* What a setting of the knobs gave. No test that meets the rates has a worst case below `floor`,
 * the Lagrangian, which is therefore greatest at the solution. */
typedef struct Trial {
    Knobs knobs, misses;
    double floor;
    Knobs gradient; /* Of the floor. */
} Trial;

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
    bool has_converged;
    double least; /* The worst expected size of `best`. */
    Rule best;
    LIST(Limits) best_limits;
} Minimax;

/* Places are even on the scale that makes an observation's spread the same at every mean. */
static double mean_at(const wald_hypotheses *hypotheses, double place) {
    double null = hypotheses->null, alternative = hypotheses->alternative, rest = 1 - place;
    switch (hypotheses->family) {
    case WALD_BERNOULLI:
        return pow(sin(rest * asin(sqrt(null)) + place * asin(sqrt(alternative))), 2);
    case WALD_POISSON: return pow(rest * sqrt(null) + place * sqrt(alternative), 2);
    case WALD_NORMAL: return rest * null + place * alternative;
    default: return pow(null, rest) * pow(alternative, place);
    }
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
    search->best = *rule;
    search->least = worst;
    if (!rule->curved)
        return true;
    search->best_limits.count = 0;
    for (size_t n = 0; n <= rule->end; n++)
        if (!PUSH(search->assessor->job, &search->best_limits, rule->curved[n]))
            return false;
    search->best.curved = search->best_limits.items;
    return true;
}

static bool consider(Minimax *search, const Rule *rule) {
    double worst, at;
    return worst_expected_n(search->assessor, rule, &worst, &at) &&
           (worst >= search->least || keep_best(search, rule, worst));
}

static bool try_knobs(Minimax *search, Knobs knobs, Trial *trial) {
    static const double offsets[LANES] = {0, 0, -0.02, 0, 0.02, -0.2, 0.2, 0};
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

    search->work += search->assessor->forward.work + search->induction.backward.work;

    const double *sizes = found.expected_n.at;
    double slope = (sizes[4] - sizes[2]) / 0.04;
    double bend = fmax((2 * sizes[3] - sizes[2] - sizes[4]) / 4e-4, 0.2 * sizes[3]);
    double peak = clamp(slope / bend, -0.5, 0.5), worst = sizes[3] + slope * peak / 2;
    Knobs *misses = &trial->misses;
    *trial =
        (Trial){knobs, .gradient = {{exp(knobs.at[0]) * (found.reject.at[0] - search->risks->alpha),
                                     exp(knobs.at[1]) * (found.accept.at[1] - search->risks->beta),
                                     slope}}};
    trial->floor = sizes[3] + trial->gradient.at[0] + trial->gradient.at[1];
    *misses = (Knobs){{log(fmax(found.reject.at[0] / search->risks->alpha, 1e-3)),
                       log(fmax(found.accept.at[1] / search->risks->beta, 1e-3)), peak}};
    bool is_near = fabs(misses->at[0]) + fabs(misses->at[1]) < 0.2;
    search->length = is_near && found.length < rule.end ? found.length : 0;
    bool is_met = misses->at[0] < -1e-10 && misses->at[1] < -1e-10;
    for (size_t lane = 0; lane < LANES; lane++)
        worst = fmax(worst, sizes[lane]);
    if (!is_met || worst >= search->least)
        return true;
    return fabs(peak) > 0.02 ? consider(search, &rule) : keep_best(search, &rule, worst);
}

static double dot(Knobs a, Knobs b) {
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

/* Each knob then answers its own miss alone, which always raises the floor at first. */
static void forget(Tuning *tuning) {
    for (size_t i = 0; i < KNOBS; i++) {
        tuning->inverse[i] = (Knobs){{0}};
        tuning->inverse[i].at[i] = i == PLACE ? -0.3 : -0.8;
    }
}

static Knobs difference(Knobs a, Knobs b) {
    return (Knobs){{a.at[0] - b.at[0], a.at[1] - b.at[1], a.at[2] - b.at[2]}};
}

/* From the normal approximation: the prices are the derivatives of the size by the rates. */
static Tuning first_guess(const Risks *risks) {
    double z0 = fmax(normal_quantile(risks->alpha, UPPER_TAIL), 0.3);
    double z1 = fmax(normal_quantile(risks->beta, UPPER_TAIL), 0.3);
    double scale = log(1.5 * sqrt(2 * M_PI) * fixed_size_floor(risks) / (z0 + z1));
    Tuning tuning = {{{scale + z0 * z0 / 2, scale + z1 * z1 / 2, 0.1 + 0.8 * z0 / (z0 + z1)}}};
    forget(&tuning);
    return tuning;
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
    if (!(agreement > 0.05 * dot(step, step)))
        return;
    for (size_t i = 0; i < KNOBS; i++)
        for (size_t j = 0; j < KNOBS; j++)
            tuning->inverse[i].at[j] += (step.at[i] - predicted.at[i]) * row.at[j] / agreement;
}

/* Newton's step towards the aim, shortened to lie within `trust`. */
static Knobs step_from(const Tuning *tuning, const Trial *from, Knobs aim, double trust) {
    Knobs wanted = difference(aim, from->misses), step, to;
    double share = 1;
    for (size_t i = 0; i < KNOBS; i++) {
        step.at[i] = dot(tuning->inverse[i], wanted);
        share = fmin(share, trust * (i == PLACE ? 0.15 : 1) / fabs(step.at[i]));
    }
    for (size_t i = 0; i < KNOBS; i++) {
        double knob = from->knobs.at[i] + share * step.at[i];
        to.at[i] = i == PLACE ? clamp(knob, 0.03, 0.97) : clamp(knob, -5, 200);
    }
    return to;
}

/* With counts the rates move in jumps, and a small test cannot be brought close to both. Then the
 * aim wanders about them along a low-discrepancy sequence, and the best test seen is kept. */
static Knobs aim_for(int round, double close, double noise) {
    static const double strides[KNOBS] = {0.8191725134, 0.6710436067, 0.5497004779};
    Knobs aim = {{-close / 2, -close / 2, 0}};
    for (size_t i = 0; round >= STEADY_ROUNDS && i < KNOBS; i++)
        aim.at[i] += noise * (2 * fmod(round * strides[i], 1) - (i == PLACE ? 1 : 1.4));
    return aim;
}

/* Learns from a trial, and moves on to it unless it lowered the floor by more than noise. */
static void weigh(Tuning *tuning, const Trial *trial, Trial *base, double *trust) {
    Knobs step = difference(trial->knobs, base->knobs);
    if (dot(step, step) > 1e-6)
        learn(tuning, step, difference(trial->misses, base->misses));
    bool is_better = trial->floor >= base->floor - 2e-4 * fabs(base->floor);
    *trust = is_better ? fmin(1.5 * *trust, 2) : fmin(*trust, sqrt(dot(step, step))) / 2;
    if (is_better)
        *base = *trial;
    Knobs next = step_from(tuning, base, (Knobs){{0}}, *trust);
    if (dot(difference(next, base->knobs), base->gradient) <= 0)
        forget(tuning);
}

static bool tune(Minimax *search, Tuning *tuning, bool is_rough) {
    double close = is_counted(search->risks->null.family) || is_rough ? 2e-3 : 1e-4;
    double noise = 0, trust = 1;
    Trial base, trial;
    for (int round = 0; round < (is_rough ? STEADY_ROUNDS : 1000); round++) {
        if (!try_knobs(search, tuning->knobs, &trial))
            return false;
        const double *misses = trial.misses.at;
        double worse = fmax(misses[0], misses[1]), better = fmin(misses[0], misses[1]);
        bool is_tight = worse < -1e-10 && better > -close;
        search->has_converged = is_tight && fabs(misses[PLACE]) < 0.01;
        if (search->has_converged || (is_tight && fabs(trial.knobs.at[PLACE] - 0.5) >= 0.47))
            break;
        if (round >= STEADY_ROUNDS && search->work > (isfinite(search->least) ? 1e8 : PASS_BUDGET))
            break;
        if (round == 0 ||
            (round >= STEADY_ROUNDS && trial.floor >= base.floor - 0.02 * fabs(base.floor)))
            base = trial;
        else if (round < STEADY_ROUNDS)
            weigh(tuning, &trial, &base, &trust);
        if (round == STEADY_ROUNDS) {
            forget(tuning);
            trust = 0.5;
        }
        noise += (fmin(fmax(worse, -better), 0.3) - noise) / 4;
        tuning->knobs = step_from(tuning, &base, aim_for(round, close, noise), trust);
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
    coarse.hypotheses.null -= 1.5 * (hypotheses->alternative - hypotheses->null);
    coarse.hypotheses.alternative += 1.5 * (hypotheses->alternative - hypotheses->null);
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

/* Where no prices give both rates, as with few observations or a tight cap, straight lines can do
 * better. The fixed test, stopped early wherever the rates allow, is among those tried. */
static bool try_straight_lines(Minimax *search) {
    static const double stretches[] = {1, 1.15, 1.3, 1.6, 2, 4, 20};
    double fixed_n = fixed_size(search->risks),
           most = search->max_n ? (double)search->max_n : LONGEST_BOUNDARY;
    for (size_t i = 0, end = 0; i < COUNT_OF(stretches) && (double)end < most; i++) {
        Limits bounds;
        Rule rule;
        end = (size_t)fmin(ceil(stretches[i] * fixed_n), most);
        if (calibrate_bounds(search->assessor, search->risks, end, &bounds, &rule)) {
            if (!consider(search, &rule))
                return false;
        } else if (isinf(search->least) || !job_recover(search->assessor->job, WALD_NO_ANSWER)) {
            return false;
        }
    }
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
    if (!search.has_converged && (floor_n < 2000 || isinf(search.least) || max_n) &&
        !try_straight_lines(&search))
        return false;
    *rule = search.best;
    return true;
}
