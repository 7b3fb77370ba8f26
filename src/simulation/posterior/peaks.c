#include "simulation/posterior/peaks.h"

#include <string.h>

#include "simulation/posterior/locals.h"

enum { FIRST_CLIMBS = 6, MOST_ORDERS = MOST_PEAKS - 4, CLIMBS_FROM_PARTICLES = 2 };

/* A peak this much lower than another holds too little for its other orders to matter. */
#define MINOR 6

static bool are_apart(const Peak *first, const Peak *second, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fabs(first->place[i] - second->place[i]) > sqrt(first->covariance[i * count + i]))
            return true;
    return false;
}

Peaks peaks_that_count(Peaks found, size_t dimensions) {
    Peaks peaks = {0};
    for (size_t round = 0; round < found.count; round++) {
        Peak *best = found.items;
        for (size_t i = 1; i < found.count; i++)
            best = found.items[i].log_evidence > best->log_evidence ? &found.items[i] : best;
        bool counts = best->log_evidence >
                      (peaks.count ? peaks.items[0].log_evidence - NEGLIGIBLE : -INFINITY);
        for (size_t i = 0; counts && i < peaks.count; i++)
            if (!(counts = are_apart(&peaks.items[i], best, dimensions)))
                peaks.items[i].is_relabelled |= best->is_relabelled;
        if (counts)
            peaks.items[peaks.count++] = *best;
        best->log_evidence = -INFINITY;
    }
    return peaks;
}

/* Where the data pull an unknown far out of its prior, it may be cheaper to do without it, as a
 * mixture does by leaving a component empty. */
static bool climb_without_each(Job *job, Population *population, const Peak *from, Peaks *peaks) {
    const Indices *top = &population->target->top.moved;
    for (size_t k = 0; from->place && k < top->count && peaks->count < FIRST_CLIMBS; k++) {
        const double *prior = population->coordinates[top->items[k]];
        double start[MOST_AT_TOP], mean = population_mean(population, prior);
        double variance = population_covariance(population, prior, mean, prior, mean);
        if (!(pow(from->place[k] - mean, 2) > 25 * variance))
            continue;
        memcpy(start, from->place, top->count * sizeof *start);
        start[k] = mean;
        if (!peak_climb(job, population, start, false, &peaks->items[peaks->count++]))
            return false;
    }
    return true;
}

static bool are_of_one_family(const Target *target, size_t first, size_t second) {
    const Model *model = target->builder.model;
    const Unknown *a = &target->unknowns.items[target->locals.items[first].unknown],
                  *b = &target->unknowns.items[target->locals.items[second].unknown];
    const char *own = model_quantity(model, a->quantity)->family,
               *other = model_quantity(model, b->quantity)->family;
    return a->state_count == b->state_count && strcmp(own ? own : "", other ? other : "") == 0;
}

/* Two states that change places in one family of labels. */
typedef struct Swap {
    size_t leader; /* The first of the family, in Target.locals. */
    size_t first, second;
} Swap;

/* Fits the top to the peak's labels as swapped, and then frees them. */
static bool climb_swapped(Job *job, Population *population, const double *from, Swap swap,
                          Peak *peak) {
    const Target *target = population->target;
    _Alignas(64) double unused[BLOCK];
    Job scratch = job_fork(job);
    size_t *labels = NEW(&scratch, size_t, target->locals.count);
    if (!labels)
        return job_end(&scratch, false);
    population->width = LANES;
    population_gather(population, from);
    locals_integrate(population, 0, target->stage_count - 1, unused);
    for (size_t i = 0; i < target->locals.count; i++) {
        size_t state = labels[i] =
            (size_t)population->proposals[target->locals.items[i].unknown][0];
        if ((state == swap.first || state == swap.second) &&
            are_of_one_family(target, swap.leader, i))
            labels[i] = swap.first + swap.second - state;
    }
    population->labels = labels;
    bool climbed = peak_climb(job, population, from, false, peak);
    population->labels = NULL;
    return job_end(&scratch, climbed) &&
           (!peak->place || peak_climb(job, population, peak->place, false, peak));
}

static bool is_minor(const Peaks *peaks, size_t index) {
    return peaks->items[index].log_evidence < peaks->items[0].log_evidence - MINOR;
}

static bool make_room(Job *job, const Target *target, Peaks *peaks) {
    *peaks = peaks_that_count(*peaks, target->top.moved.count);
    if (peaks->count > MOST_ORDERS && !is_minor(peaks, MOST_ORDERS))
        return fail(job, WALD_NO_ANSWER,
                    "the mixture's components can swap places in too many ways to sample them all; "
                    "put them in order, as with mean[k] = mean[k - 1] + gap[k] and a positive gap");
    peaks->count = peaks->count > MOST_ORDERS ? MOST_ORDERS : peaks->count;
    return true;
}

static bool leads_family(const Target *target, size_t label) {
    for (size_t i = label; i-- > 0;)
        if (are_of_one_family(target, i, label))
            return false;
    return true;
}

static bool add_swaps(Job *job, Population *population, const double *from, Peaks *peaks) {
    const Target *target = population->target;
    for (size_t leader = 0; leader < target->locals.count; leader++) {
        if (!leads_family(target, leader))
            continue;
        size_t states = target->unknowns.items[target->locals.items[leader].unknown].state_count;
        for (size_t first = 1; first < states; first++)
            for (size_t second = 0; second < first; second++)
                if (!climb_swapped(job, population, from, (Swap){leader, first, second},
                                   &peaks->items[peaks->count++]) ||
                    !make_room(job, target, peaks))
                    return false;
    }
    return true;
}

/* A mixture has a peak for each order of its components, of equal height unless their priors or
 * weights differ. Swaps of two at a time lead to them all. */
static bool add_other_orders(Job *job, Population *population, Peaks *peaks) {
    if (!make_room(job, population->target, peaks))
        return false;
    for (size_t i = 0; i < peaks->count && !is_minor(peaks, i); i++) {
        if (peaks->items[i].is_relabelled)
            continue;
        peaks->items[i].is_relabelled = true;
        if (!add_swaps(job, population, peaks->items[i].place, peaks))
            return false;
        i = NO_INDEX; /* The list has a new order, so start again. */
    }
    return true;
}

static void place_of_particle(const Population *population, size_t particle, double *place) {
    const Indices *top = &population->target->top.moved;
    for (size_t i = 0; i < top->count; i++)
        place[i] = population->coordinates[top->items[i]][particle];
}

/* Climbs from the origin, where no exp overflows, or else from the best draw of the prior. Data far
 * from the prior can be put down to the groups' spread or to the rows', so there both are tried. */
bool peaks_climb(Job *job, Population *population, Peaks *peaks) {
    const Target *target = population->target;
    size_t best = 0;
    if (!population_enter(population, 1))
        return false;
    population_weigh(population, 1);
    for (size_t i = 0; i < population->size; i++)
        best = population->spare[i] > population->spare[best] ? i : best;
    double origin[MOST_AT_TOP] = {0}, drawn[MOST_AT_TOP];
    place_of_particle(population, best, drawn);
    for (int follows_data = 0; follows_data < 2; follows_data++) {
        Peak *peak = &peaks->items[peaks->count++];
        if (!peak_climb(job, population, origin, follows_data, peak) ||
            (!peak->place && !peak_climb(job, population, drawn, follows_data, peak)))
            return false;
    }
    if (target->locals.count &&
        !peak_climb(job, population, drawn, false, &peaks->items[peaks->count++]))
        return false;
    return target->is_regression ||
           (climb_without_each(job, population, &peaks->items[1], peaks) &&
            (!target->has_labels || add_other_orders(job, population, peaks)));
}

bool top_moments(Job *job, const Population *population, double **mean, double **covariance) {
    const Target *target = population->target;
    const Indices *top = &target->top.moved;
    size_t count = top->count;
    if (!(*mean = NEW(job, double, count)) || !(*covariance = NEW(job, double, count *count)))
        return false;
    population_moments(population, top, *mean, *covariance);
    for (size_t i = 0; i < count; i++)
        if (target->unknowns.items[top->items[i]].coordinate != COORDINATE_REAL)
            (*covariance)[i * count + i] += 1.0 / 12;
    return true;
}

/* A mixture's population lies about several peaks. */
static bool climb_from_particles(Job *job, Population *population, Peaks *peaks) {
    double start[MOST_AT_TOP];
    for (size_t i = 0; i < CLIMBS_FROM_PARTICLES; i++) {
        place_of_particle(population, i * population->size / CLIMBS_FROM_PARTICLES, start);
        if (!peak_climb(job, population, start, false, &peaks->items[peaks->count++]))
            return false;
    }
    return add_other_orders(job, population, peaks);
}

/* Its evidence is the mean log density plus the entropy, which is taken to be a normal's. In a
 * mixture that is far too much, and the climbed peaks stay ahead of it. */
bool peaks_add_population(Job *job, Population *population, Peaks *peaks) {
    const Target *target = population->target;
    const Indices *top = &target->top.moved;
    size_t count = top->count;
    double *mean, *covariance;
    if ((target->has_labels && !climb_from_particles(job, population, peaks)) ||
        !top_moments(job, population, &mean, &covariance))
        return false;
    double *factor = COPY(job, double, covariance, count *count);
    Fit fit;
    if (!factor || !fit_moments(job, mean, factor, count, &fit))
        return false;
    _Alignas(64) double heights[BLOCK];
    population->width = TRIALS;
    for (size_t i = 0; i < count; i++)
        population->inputs[top->items[i]] = population->coordinates[top->items[i]];
    locals_integrate(population, 0, target->stage_count - 1, heights);
    population->width = BLOCK;
    double log_evidence = population->kernels->sum(heights, TRIALS) / TRIALS;
    for (size_t i = 0; fit.factor && i < count; i++)
        log_evidence += log(sqrt(2 * M_PI * M_E) * fit.factor[i * count + i]);
    if (target->has_labels && peaks->count)
        log_evidence = fmin(log_evidence, peaks->items[0].log_evidence - 0.5);
    if (fit.factor && isfinite(log_evidence))
        peaks->items[peaks->count++] = (Peak){mean, covariance, log_evidence, true};
    return true;
}
