#include "simulation/strategy/tune.h"

#include <math.h>
#include <nlopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "probability/numeric.h"
#include "simulation/strategy/induction.h"
#include "simulation/strategy/valuation.h"

enum { SCOUTING_DRAWS = 1 << 12, REFITTING_DRAWS = 1 << 15, SCANNED_POINTS = 400, RETUNINGS = 16 };

/* Points are in the unit cube, so that every decision has the same scale. */
typedef struct Search {
    Job *job;
    Strategy *strategy;
    Indices tuned; /* Positions in the opening. */
    Draws draws;
    nlopt_opt optimizer;
    double *point, *best, best_score, worst_score;
    double error; /* The standard error of the last score. */
    Values tried; /* Each point tried on these draws, and its score: the methods often go back. */
} Search;

/* Gives whether some decision is at an end of its range. */
static bool move_to(const Search *search, const double *point) {
    bool is_at_end = false;
    for (size_t i = 0; i < search->tuned.count; i++) {
        size_t at = search->tuned.items[i];
        const Decision *range = &outline_decision(search->strategy->outline, at)->decision;
        double value = range->low + point[i] * (range->high - range->low);
        search->strategy->opening[at] = point[i] >= 1 ? range->high : fmax(range->low, value);
        is_at_end |= point[i] <= 0 || point[i] >= 1;
    }
    return is_at_end;
}

static bool score_strategy(Job *job, const Draws *draws, Strategy *strategy, wald_estimate *score) {
    Contest alone = {1, 0, (const Strategy *[]){strategy}, .is_rough = true};
    if (!fit_policies(job, draws, strategy) || !value_strategies(job, draws, &alone))
        return false;
    *score = alone.worths[0].value;
    score->value *= objective_sign(draws->model);
    return true;
}

/* An end of a range is passed over if the objective fails there, as log(x) does at 0. */
static double try_point(Search *search, const double *point) {
    bool is_at_end = move_to(search, point);
    wald_estimate score = {0};
    Job scratch = job_fork(search->job);
    if (job_failed(search->job) ||
        !job_end(&scratch, score_strategy(&scratch, &search->draws, search->strategy, &score))) {
        if (!is_at_end ||
            !(job_recover(search->job, WALD_BAD_INPUT) || job_recover(search->job, WALD_NO_ANSWER)))
            nlopt_force_stop(search->optimizer);
        return search->worst_score;
    }
    search->error = score.se;
    search->worst_score = fmin(search->worst_score, score.value);
    if (score.value > search->best_score) {
        search->best_score = score.value;
        memcpy(search->best, point, search->tuned.count * sizeof *point);
    }
    return score.value;
}

static double score_point(unsigned count, const double *point, double *gradient, void *context) {
    (void)gradient;
    Search *search = context;
    Values *tried = &search->tried;
    for (size_t at = 0; at < tried->count; at += count + 1) {
        size_t same = 0;
        while (same < count && fabs(tried->items[at + same] - point[same]) < 1e-15)
            same++;
        if (same == count)
            return tried->items[at + count];
    }
    double score = try_point(search, point);
    if (RESERVE(search->job, tried, tried->count + count + 1))
        for (size_t i = 0; i <= count; i++)
            tried->items[tried->count++] = i < count ? point[i] : score;
    return score;
}

static void use_draws(Search *search, const Draws *draws, uint64_t most) {
    Draws prefix = draws_prefix(draws, most);
    if (prefix.count != search->draws.count) {
        search->best_score = -INFINITY;
        search->tried.count = 0;
    }
    search->draws = prefix;
}

typedef struct Stage {
    nlopt_algorithm algorithm;
    int evaluations; /* For each decision. */
    uint64_t draws;
    double step;
    double tolerance, gain; /* It ends at relative moves, or gains, smaller than these. */
} Stage;

/* Each point then costs a fit of the later decisions, whose noise also blurs the peak. */
static bool refits(const Outline *outline) {
    return outline->opening < outline->decisions.count;
}

/* Whatever NLopt says of how it ended, the best point seen stands. */
static bool run_stage(Search *search, const Draws *draws, Stage stage) {
    double *point = search->point;
    unsigned count = (unsigned)search->tuned.count;
    nlopt_opt optimizer = search->optimizer = nlopt_create(stage.algorithm, count);
    if (!optimizer)
        return fail(search->job, WALD_NO_MEMORY, "out of memory");
    use_draws(search, draws, stage.draws);
    memcpy(point, search->best, count * sizeof *point);
    nlopt_set_max_objective(optimizer, score_point, search);
    nlopt_set_lower_bounds1(optimizer, 0);
    nlopt_set_upper_bounds1(optimizer, 1);
    nlopt_set_initial_step1(optimizer, stage.step);
    nlopt_set_maxeval(optimizer, stage.evaluations * (int)count);
    double least = 1; /* A range is often far wider than it need be. */
    for (size_t i = 0; i < count; i++)
        least = fmin(least, fmax(point[i], 0.001));
    nlopt_set_ftol_abs(optimizer, stage.gain);
    if (stage.algorithm != NLOPT_GN_DIRECT_L) {
        nlopt_set_xtol_rel(optimizer, 1e-6);
        nlopt_set_xtol_abs1(optimizer, fmax(stage.tolerance * least, 1e-12));
    }
    double score;
    score_point(count, point, NULL, search);
    nlopt_result result = nlopt_optimize(optimizer, point, &score);
    nlopt_destroy(optimizer);
    move_to(search, search->best);
    if (result == NLOPT_OUT_OF_MEMORY)
        return fail(search->job, WALD_NO_MEMORY, "out of memory");
    return !job_failed(search->job);
}

/* DIRECT soon keeps to the hills that it has seen, so points spread evenly over the cube go first.
 * Each decision advances by an irrational step of its own. */
static void scan_cube(Search *search, const Draws *draws) {
    double *point = search->point;
    use_draws(search, draws, SCOUTING_DRAWS);
    for (size_t n = 0; n < SCANNED_POINTS && !job_failed(search->job); n++) {
        for (size_t i = 0; i < search->tuned.count; i++)
            point[i] = fmod(0.5 + (double)n * sqrt((double)((i + 1) * (i + 2))), 1);
        try_point(search, point);
    }
}

static uint64_t draws_to_climb(const Outline *outline, const Draws *draws) {
    return refits(outline) ? REFITTING_DRAWS : draws->count;
}

/* BOBYQA climbs a smooth hill in few steps, and the simplex gets past the kinks that min and max
 * make. Among refits it goes on only while that would show in the value. */
static bool climb(Search *search, const Draws *draws) {
    uint64_t most = draws_to_climb(search->strategy->outline, draws);
    if (!refits(search->strategy->outline))
        return run_stage(search, draws, (Stage){NLOPT_LN_BOBYQA, 40, most, .step = 0.02}) &&
               run_stage(search, draws, (Stage){NLOPT_LN_NELDERMEAD, 60, most, .step = 0.002});
    return run_stage(search, draws,
                     (Stage){NLOPT_LN_BOBYQA, 40, most, .step = 0.03, .tolerance = 0.02}) &&
           run_stage(search, draws,
                     (Stage){NLOPT_LN_NELDERMEAD, 60, most, .step = 0.004, .tolerance = 5e-4,
                             .gain = search->error / 16});
}

/* DIRECT finds the right hill. */
static bool search_cube(Search *search, const Draws *draws) {
    bool is_costly = refits(search->strategy->outline);
    for (size_t i = 0; i < search->tuned.count; i++)
        search->best[i] = 0.5;
    if (!is_costly)
        scan_cube(search, draws);
    return run_stage(
               search, draws,
               (Stage){NLOPT_GN_DIRECT_L, is_costly ? 30 : 100, SCOUTING_DRAWS, .step = 0.1}) &&
           run_stage(search, draws,
                     (Stage){NLOPT_LN_SBPLX, 300, SCOUTING_DRAWS, .step = 0.02,
                             .tolerance = is_costly ? 0.02 : 0}) &&
           climb(search, draws);
}

static Strategy *copy_opening(Job *job, const Strategy *strategy) {
    Strategy *copy = strategy_new(job, strategy->outline);
    if (copy) {
        memcpy(copy->opening, strategy->opening, strategy->outline->opening * sizeof(double));
        copy->is_skipped = strategy->is_skipped;
        copy->common = strategy->common;
    }
    return copy;
}

/* Whether the draws cannot tell the decision at `position` from this value. Near a smooth peak, a
 * loss of a quarter of its own standard error means a move of half the peak's. */
static bool is_as_good(Job *job, const Draws *draws, const Strategy *strategy, size_t position,
                       double value, bool *is_good) {
    Strategy *other = copy_opening(job, strategy);
    if (!other)
        return false;
    other->opening[position] = value;
    Contest pair = {2, 0, (const Strategy *[]){strategy, other}};
    if (!fit_policies(job, draws, other) || !value_strategies(job, draws, &pair))
        return job_recover(job, WALD_BAD_INPUT) || job_recover(job, WALD_NO_ANSWER);
    double tuned = pair.worths[0].value.value, rounded = pair.worths[1].value.value;
    *is_good = objective_sign(draws->model) * (tuned - rounded) <= pair.worths[1].gap_se / 4 ||
               values_tie(tuned, rounded, 0);
    return true;
}

/* Leaves the decision with no more digits than the draws support. */
static bool round_off(Job *job, const Draws *draws, Strategy *strategy, size_t position) {
    const Decision *range = &outline_decision(strategy->outline, position)->decision;
    double tuned = strategy->opening[position], tried = NAN;
    int coarsest = (int)floor(log10(range->high - range->low));
    bool is_good = false, ok = fit_policies(job, draws, strategy);
    for (int place = coarsest; ok && !is_good && place > coarsest - 13; place--) {
        double unit = pow(10, abs(place));
        double rounded = place < 0 ? round(tuned * unit) / unit : round(tuned / unit) * unit;
        if (rounded == tried || !(rounded >= range->low && rounded <= range->high))
            continue;
        tried = rounded + 0.0;
        Job scratch = job_fork(job);
        ok = job_end(&scratch, is_as_good(&scratch, draws, strategy, position, tried, &is_good));
    }
    strategy->opening[position] = is_good ? tried : tuned;
    return ok;
}

static bool search_open(Job *job, Strategy *strategy, Search *search) {
    *search = (Search){job, strategy, .worst_score = INFINITY};
    for (size_t at = 0; strategy && at < strategy->outline->opening; at++)
        if (is_between(outline_decision(strategy->outline, at)) && !strategy->is_skipped[at] &&
            !PUSH(job, &search->tuned, at))
            return false;
    search->point = NEW(job, double, search->tuned.count);
    search->best = NEW(job, double, search->tuned.count);
    return strategy && search->point && search->best;
}

bool tune_opening(Job *job, const Draws *draws, Strategy *strategy, double *score) {
    Search search;
    bool ok =
        search_open(job, strategy, &search) && (!search.tuned.count || search_cube(&search, draws));
    for (size_t i = 0; ok && i < search.tuned.count; i++)
        ok = round_off(job, &search.draws, strategy, search.tuned.items[i]);
    wald_estimate found = {0};
    ok = ok && score_strategy(job, draws, strategy, &found);
    *score = found.value;
    return ok;
}

typedef struct Retuning {
    const Strategy *strategy;
    Draws draws;
    size_t parts;
    const double *openings[RETUNINGS];
} Retuning;

static bool retune(Job *job, void *context, size_t part) {
    Retuning *retuning = context;
    const Strategy *start = retuning->strategy;
    Search search;
    Draws share;
    if (!search_open(job, copy_opening(job, start), &search) ||
        !draws_part(job, &retuning->draws, part, retuning->parts, &share))
        return false;
    for (size_t i = 0; i < search.tuned.count; i++) {
        size_t at = search.tuned.items[i];
        const Decision *range = &outline_decision(start->outline, at)->decision;
        search.best[i] = (start->opening[at] - range->low) / (range->high - range->low);
    }
    retuning->openings[part] = search.strategy->opening;
    /* A wide first step, or the bumps of a jumping objective would hold each part near the start.
     */
    bool is_costly = refits(start->outline);
    Stage wide = {is_costly && search.tuned.count == 1 ? NLOPT_LN_BOBYQA : NLOPT_LN_SBPLX, 40,
                  share.count, .step = 0.1, .tolerance = is_costly ? 0.015 : 0};
    return !search.tuned.count ||
           (run_stage(&search, &share, wide) && (is_costly || climb(&search, &share)));
}

/* A peak's error falls with the square root of the draws, but with their cube root if the objective
 * jumps, as it does where a price passes what a buyer will pay. The slower rate is assumed, which
 * also makes up for how few the parts are. */
bool find_tuning_errors(Job *job, const Draws *draws, const Strategy *strategy, double *errors) {
    Retuning all = {strategy, draws_prefix(draws, draws_to_climb(strategy->outline, draws)),
                    RETUNINGS};
    if (draws->particles && draws_range_count(&all.draws) < all.parts)
        all.parts = draws_range_count(&all.draws);
    if (!parallel_for(job, NULL, all.parts, retune, &all))
        return false;
    double parts = (double)all.parts;
    for (size_t at = 0; at < strategy->outline->opening; at++) {
        double sum = 0, squares = 0;
        for (size_t part = 0; part < all.parts; part++) {
            double move = all.openings[part][at] - all.openings[0][at];
            sum += move;
            squares += move * move;
        }
        errors[at] = sqrt(fmax(0, squares - sum * sum / parts) / (parts - 1)) / cbrt(parts);
    }
    return true;
}
