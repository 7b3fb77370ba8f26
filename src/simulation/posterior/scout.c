#include "simulation/posterior/scout.h"

#include "simulation/posterior/locals.h"

enum { MOST_FITS = 4 };

/* The share of a fit's draws that weighting keeps: as good as independent, and not worth a refit.
 */
#define SHARE_AMPLE 0.8
#define SHARE_GOOD 0.5

/* The variance that the groups' quadrature may add to a log weight. */
#define MOST_NOISE 0.15

/* Where groups may hardly differ, the posterior of their spread has a long shelf beside its peak.
 * What is not a regression may have a shorter one any way. So some draws of each block come from
 * fits with several times the variance that way. */
typedef struct Widening {
    size_t draws;
    double variance;
} Widening;

static Widening widening_for(const Target *target) {
    return target->is_regression && !target->band ? (Widening){BLOCK / 8, 20}
                                                  : (Widening){BLOCK / 4, 6};
}

/* Makes the first TRIALS particles at `inputs` all lie at the peak. */
static void gather_at(Population *population, const Peak *peak) {
    population->width = TRIALS;
    population_gather(population, peak->place);
}

/* A prior such as gamma(0.001, 0.001) for an sd has most of its mass hundreds of logs below any
 * peak. Unless the data rule that out, no fit can cover the posterior. */
static bool has_endless_shelf(Population *population, const Peak *peak) {
    static const double offsets[] = {0, -8, -12, 8, 12};
    const Target *target = population->target;
    _Alignas(64) double heights[BLOCK];
    bool has_one = false;
    for (size_t k = 0; k < target->top.moved.count; k++) {
        size_t unknown = target->top.moved.items[k];
        if (!target->unknowns.items[unknown].is_positive)
            continue;
        gather_at(population, peak);
        for (size_t i = 0; i < COUNT_OF(offsets); i++)
            population->proposals[unknown][i] += offsets[i];
        population->width = LANES;
        locals_integrate(population, 0, target->stage_count - 1, heights);
        for (size_t i = 1; i < COUNT_OF(offsets); i += 2)
            has_one |=
                heights[i + 1] > heights[i] - 1 && heights[i + 1] > heights[0] - 2 * NEGLIGIBLE;
    }
    population->width = BLOCK;
    return has_one;
}

/* The fewest that leave little noise in the density at the peak. */
static size_t nodes_needed(Population *population, const Peak *peak) {
    const Target *target = population->target;
    _Alignas(64) double heights[BLOCK];
    gather_at(population, peak);
    size_t nodes = FEWEST_NODES;
    for (; !target->band && nodes < (target->has_pairs ? MOST_NODES_FOR_PAIRS : MOST_NODES);
         nodes += (nodes + 1) / 2) {
        locals_integrate(population, nodes, target->stage_count - 1, heights);
        double mean = population->kernels->sum(heights, TRIALS) / TRIALS;
        if (population->kernels->product_sum(heights, mean, heights, mean, TRIALS) <
            MOST_NOISE * TRIALS)
            break;
    }
    population->width = BLOCK;
    return nodes;
}

static const Mode *modes_at(Job *job, Population *population, const Peak *peak) {
    _Alignas(64) double heights[BLOCK];
    population->width = LANES;
    population_gather(population, peak->place);
    locals_integrate(population, 0, population->target->stage_count - 1, heights);
    population->width = BLOCK;
    return COPY(job, Mode, population->modes, population->target->unknowns.count);
}

/* Each such unknown takes with it what it is correlated with. In a series either the rows'
 * spread or the states' can take all the noise, so there the shelves bend away from that line. */
static void widen(const Target *target, const double *covariance, double *wide) {
    size_t count = target->top.moved.count;
    for (size_t k = 0; k < count; k++) {
        const double *row = covariance + k * count;
        const Unknown *unknown = &target->unknowns.items[target->top.moved.items[k]];
        if (target->is_regression && !unknown->may_be_spread)
            continue;
        wide[k * count + k] += target->band && unknown->is_positive ? 2 : 0;
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < count; j++)
                wide[i * count + j] +=
                    (widening_for(target).variance - 1) * row[i] * row[j] / row[k];
    }
}

/* A lesser peak gets more than its due, since that is only roughly known. */
static double rivalry(const Peaks *peaks, size_t index) {
    return fmax(exp(peaks->items[index].log_evidence - peaks->items[0].log_evidence), 0.1);
}

/* Leaves the proposal without fits if one has no spread in some direction. */
static bool propose(Job *job, const Target *target, const Peaks *peaks, Proposal *proposal) {
    size_t count = target->top.moved.count,
           kinds = target->is_regression && !target->locals.count ? 1 : 2, left = BLOCK;
    proposal->count = kinds * peaks->count;
    size_t spare_lanes = BLOCK / LANES - proposal->count; /* When each fit has one. */
    double wide = kinds == 2 ? (double)widening_for(target).draws / BLOCK : 0, rivalries = 0;
    for (size_t i = 0; i < peaks->count; i++)
        rivalries += rivalry(peaks, i);
    for (size_t i = proposal->count; i-- > 0;) {
        const Peak *peak = &peaks->items[i / kinds];
        double *covariance = COPY(job, double, peak->covariance, count *count);
        if (covariance && i % kinds)
            widen(target, peak->covariance, covariance);
        if (!covariance || !fit_moments(job, peak->place, covariance, count, &proposal->fits[i]))
            return false;
        double share = (i % kinds ? wide : 1 - wide) * rivalry(peaks, i / kinds) / rivalries;
        size_t lanes = 1 + (size_t)(share * (double)spare_lanes);
        left -= proposal->draws[i] = i ? lanes * LANES : left;
    }
    for (size_t i = 0; i < proposal->count; i++)
        proposal->count = proposal->fits[i].factor ? proposal->count : 0;
    return true;
}

/* Moves a lone peak to the moments of the population that it led to. A covariance has many terms,
 * so it changes only as far as the draws can be trusted for them all. */
static bool refit(Job *job, const Population *population, Peak *peak) {
    size_t count = population->target->top.moved.count;
    double *mean, *covariance;
    if (!top_moments(job, population, &mean, &covariance))
        return false;
    double draws = population->share_kept * (double)population->size;
    double trust = draws / (draws + 2 * (double)(count * count));
    for (size_t i = 0; i < count * count; i++)
        covariance[i] += (1 - trust) * (peak->covariance[i] - covariance[i]);
    *peak = (Peak){mean, covariance, peak->log_evidence};
    return true;
}

bool scout(Job *job, Population *population, const Peaks *found, Scouting *scouting) {
    const Target *target = population->target;
    Proposal *proposal = &scouting->proposal;
    Peaks peaks = peaks_that_count(*found, target->top.moved.count);
    *scouting = (Scouting){.log_evidence = {-INFINITY}};
    if (peaks.count && target->locals.count)
        proposal->nodes = nodes_needed(population, &peaks.items[0]);
    bool is_covered = peaks.count && !has_endless_shelf(population, &peaks.items[0]);
    for (size_t round = 1; peaks.count; round++) {
        if (!(proposal->modes = modes_at(job, population, &peaks.items[0])) ||
            !propose(job, target, &peaks, proposal) ||
            !job_progress(job, "tuning the sampler", NAN))
            return false;
        if (!proposal->count || !population_restart(population, proposal))
            return true;
        double share = population->share_kept;
        scouting->share_kept = is_covered ? share : 0;
        scouting->log_evidence = (wald_estimate){
            population->log_evidence, sqrt(fmax(1 / share - 1, 0) / (double)population->size)};
        if (share >= (round == 1 ? SHARE_AMPLE : SHARE_GOOD) || peaks.count > 1 ||
            round == MOST_FITS)
            break;
        if (!refit(job, population, &peaks.items[0]))
            return false;
    }
    return true;
}
