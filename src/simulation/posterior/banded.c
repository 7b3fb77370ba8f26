#include "simulation/posterior/banded.h"

#include <string.h>

/* As in locals.c, only the first particle's search must finish. A few draws that lie far out may
 * also do with a rough one, since their weights correct it. */
enum { TRIAL_STEPS = 8, MOST_STEPS = 60, MOST_RETREATS = 12 };

/* Newton's method ends once a step is shorter than this, in squared sds. */
#define NEAR_TO_CLIMB 1e-7
#define NEAR_TO_DRAW 1.0

/* One local unknown, for a block of particles. The precision matrix is L D L'. */
struct Site {
    double *probe;            /* The width of its finite differences. */
    double *step;             /* Its part of the gradient, and in the end of Newton's step. */
    double *pivot;            /* Of the precision's diagonal, and then of D. */
    double *score;            /* See Noise. */
    double *below[MOST_BAND]; /* Of the precision, and then of L, 1 + k places left of that. */
};

Site *sites_new(Job *job, const Target *target) {
    Site *sites = NEW(job, Site, target->locals.count);
    for (size_t i = 0; i < target->locals.count && !job_failed(job); i++) {
        sites[i] = (Site){NEW(job, double, BLOCK), NEW(job, double, BLOCK), NEW(job, double, BLOCK),
                          NEW(job, double, BLOCK)};
        for (size_t k = 0; k < target->band; k++)
            sites[i].below[k] = NEW(job, double, BLOCK);
    }
    return sites;
}

static size_t unknown_at(const Population *population, size_t site) {
    return population->target->locals.items[site].unknown;
}

static double *place_of(const Population *population, size_t site) {
    return population->proposals[unknown_at(population, site)];
}

static size_t neighbours_before(const Population *population, size_t site) {
    return site < population->target->band ? site : population->target->band;
}

/* Puts a site's input to one side of its place, in `room`; or back, for a side of 0. */
static void displace(Population *population, size_t site, double side, double *room) {
    if (side != 0)
        block_mix(population, room, 1, place_of(population, site), side,
                  population->sites[site].probe);
    population->inputs[unknown_at(population, site)] =
        side != 0 ? room : place_of(population, site);
}

/* Minus the second derivative in a site and an earlier one. `rise` is what the site's probe adds
 * while the earlier one is at its place. */
static void measure_link(Population *population, size_t site, size_t k, const double *rise) {
    const Score *score = population->target->locals.items[site].score;
    _Alignas(64) double own[BLOCK], other[BLOCK], alone[BLOCK];
    size_t earlier = site - 1 - k;
    double *link = population->sites[site].below[k];
    displace(population, earlier, 1, other);
    population_height(population, score, alone);
    displace(population, site, 1, own);
    population_height(population, score, link);
    displace(population, site, 0, NULL);
    displace(population, earlier, 0, NULL);
    population->kernels->combine(0, (double[]){-1, 1, 1}, (const double *[]){link, alone, rise}, 3,
                                 link, population->width);
    block_apply(population, VECTOR_MULTIPLY, own, population->sites[site].probe,
                population->sites[earlier].probe, NULL);
    block_apply(population, VECTOR_DIVIDE, link, link, own, NULL);
}

/* A site's part of the gradient and of the precision. */
static void measure(Population *population, size_t index) {
    const Site *site = &population->sites[index];
    _Alignas(64) double room[BLOCK], heights[3][BLOCK];
    double *fall = heights[0], *rise = heights[2];
    for (int side = -1; side <= 1; side++) {
        displace(population, index, side, room);
        population_height(population, population->target->locals.items[index].score,
                          heights[side + 1]);
    }
    displace(population, index, 0, NULL);
    block_mix(population, fall, 1, fall, -1, heights[1]);
    block_mix(population, rise, 1, rise, -1, heights[1]);
    block_mix(population, site->step, 0.5, rise, -0.5, fall);
    block_apply(population, VECTOR_DIVIDE, site->step, site->step, site->probe, NULL);
    block_mix(population, site->pivot, -1, rise, -1, fall);
    block_apply(population, VECTOR_MULTIPLY, room, site->probe, site->probe, NULL);
    block_apply(population, VECTOR_DIVIDE, site->pivot, site->pivot, room, NULL);
    for (size_t k = 0; k < neighbours_before(population, index); k++)
        measure_link(population, index, k, rise);
}

/* Its row of L and D, and its part of the inverse of L times the gradient. D loses its sign,
 * so that there is a distribution to draw from even where the density is not concave. */
static void eliminate(Population *population, size_t index) {
    const Site *site = &population->sites[index];
    _Alignas(64) double scaled[MOST_BAND][BLOCK];
    size_t count = neighbours_before(population, index);
    for (size_t k = count; k-- > 0;) {
        const Site *earlier = site - 1 - k;
        memcpy(scaled[k], site->below[k], population->width * sizeof(double));
        for (size_t m = k + 1; m < count; m++)
            block_apply(population, VECTOR_MINUS_PRODUCT, scaled[k], scaled[m],
                        earlier->below[m - k - 1], scaled[k]);
        block_apply(population, VECTOR_DIVIDE, site->below[k], scaled[k], earlier->pivot, NULL);
        block_apply(population, VECTOR_MINUS_PRODUCT, site->pivot, site->below[k], scaled[k],
                    site->pivot);
        block_apply(population, VECTOR_MINUS_PRODUCT, site->step, site->below[k], earlier->step,
                    site->step);
    }
    block_apply(population, VECTOR_ABS, site->pivot, site->pivot, NULL, NULL);
}

/* Leaves each step as the inverse of L D times the gradient, and gives the squared length of
 * Newton's step, in sds. */
static void factor(Population *population, double *length) {
    _Alignas(64) double part[BLOCK];
    size_t count = population->target->locals.count;
    for (size_t i = 0; i < count; i++) {
        measure(population, i);
        eliminate(population, i);
    }
    memset(length, 0, BLOCK * sizeof *length);
    for (const Site *site = population->sites; site < population->sites + count; site++) {
        memcpy(part, site->step, population->width * sizeof *part);
        block_apply(population, VECTOR_DIVIDE, site->step, part, site->pivot, NULL);
        block_apply(population, VECTOR_PRODUCT_PLUS, length, part, site->step, length);
    }
}

/* Multiplies the steps by the inverse of L', and takes them. */
static void take_steps(Population *population) {
    for (size_t i = population->target->locals.count; i-- > 0;) {
        const Site *site = &population->sites[i];
        for (size_t k = 0; k < neighbours_before(population, i); k++)
            block_apply(population, VECTOR_MINUS_PRODUCT, (site - 1 - k)->step, site->below[k],
                        site->step, (site - 1 - k)->step);
        block_mix(population, place_of(population, i), 1, place_of(population, i), 1, site->step);
    }
}

/* Goes back along the steps of the particles whose `height` they lowered, and updates that. */
static void retreat(Population *population, double *height) {
    _Alignas(64) double reached[BLOCK], back[BLOCK];
    double left = 1;
    for (size_t round = 0; round <= MOST_RETREATS; round++, left /= 4) {
        population_height(population, population->target->joint, reached);
        bool any_fell = false;
        for (size_t i = 0; i < population->width; i++) {
            bool fell = isfinite(height[i]) && !(reached[i] >= height[i] - 0.01);
            back[i] = fell ? 0.75 * left : 0;
            any_fell |= fell;
        }
        if (!any_fell || round == MOST_RETREATS)
            break;
        for (size_t i = 0; i < population->target->locals.count; i++)
            block_apply(population, VECTOR_MINUS_PRODUCT, place_of(population, i), back,
                        population->sites[i].step, place_of(population, i));
    }
    memcpy(height, reached, population->width * sizeof *height);
}

/* A tenth of an sd, but no less than a thousandth of the place, or rounding would swamp it. */
static void fit_probes(Population *population) {
    _Alignas(64) double least[BLOCK];
    for (size_t i = 0; i < population->target->locals.count; i++) {
        const Site *site = &population->sites[i];
        const double *place = place_of(population, i);
        block_apply(population, VECTOR_SQRT, least, site->pivot, NULL, NULL);
        for (size_t k = 0; k < population->width; k++) {
            double by_sd = 0.1 / least[k], by_place = 1e-3 * fabs(place[k]);
            site->probe[k] = by_sd > by_place ? by_sd : by_place;
        }
    }
}

static void step_on(Population *population, double *height) {
    take_steps(population);
    retreat(population, height);
    fit_probes(population);
}

/* Every particle starts where the last search's first one ended. */
static void start_search(Population *population) {
    for (size_t i = 0; i < population->target->locals.count; i++) {
        Mode mode = population->modes[unknown_at(population, i)];
        population->kernels->combine(mode.place, NULL, NULL, 0, place_of(population, i),
                                     population->width);
        population->kernels->combine(mode.sd / 10, NULL, NULL, 0, population->sites[i].probe,
                                     population->width);
        displace(population, i, 0, NULL);
    }
}

/* Leaves the last step to be taken. False if the first one sufficed, as on a normal density. */
static bool find_mode(Population *population, double tolerance) {
    _Alignas(64) double height[BLOCK], length[BLOCK];
    start_search(population);
    population_height(population, population->target->joint, height);
    bool is_skewed = true;
    for (size_t step = 1;; step++) {
        factor(population, length);
        is_skewed &= step != 2 || length[0] > 1e-12;
        size_t going = 0, spared = tolerance == NEAR_TO_DRAW && step > 2 ? BLOCK / 32 : 0;
        for (size_t i = 0; i < population->width; i++)
            going += length[i] > tolerance;
        if (length[0] > tolerance ? step >= MOST_STEPS : going <= spared || step >= TRIAL_STEPS)
            break;
        step_on(population, height);
    }
    for (size_t i = 0; length[0] <= tolerance && i < population->target->locals.count; i++)
        population->modes[unknown_at(population, i)] =
            (Mode){place_of(population, i)[0], 10 * population->sites[i].probe[0]};
    return is_skewed;
}

/* A skewed density's mean lies off its mode at every site, which adds up over a long series.
 * Differences over the three points of Gauss-Hermite's rule give the mean gradient instead, and a
 * step by that leads near the mean. This is for a band of 1, whose variances follow one by one. */
static void aim_at_mean(Population *population) {
    _Alignas(64) double variance[BLOCK] = {0}, work[BLOCK];
    take_steps(population);
    for (size_t i = population->target->locals.count; i-- > 0;) {
        const Site *site = &population->sites[i];
        population->kernels->combine(3, NULL, NULL, 0, work, population->width);
        block_apply(population, VECTOR_DIVIDE, work, work, site->pivot, NULL);
        block_apply(population, VECTOR_ADD, variance, variance, work, NULL);
        block_apply(population, VECTOR_SQRT, site->probe, variance, NULL, NULL);
        block_apply(population, VECTOR_MULTIPLY, work, site->below[0], site->below[0], NULL);
        block_apply(population, VECTOR_MULTIPLY, variance, variance, work, NULL);
    }
    factor(population, work);
}

/* Takes the last step, with the noise. */
static void finish(Population *population, Noise noise, double *correction) {
    _Alignas(64) double fresh[BLOCK], squares[BLOCK] = {0}, work[BLOCK];
    for (size_t i = 0; i < population->target->locals.count; i++) {
        const Site *site = &population->sites[i];
        const double *score = noise == NOISE_FRESH ? fresh : site->score;
        if (noise == NOISE_FRESH)
            population->random->normal(&population->stream, fresh, population->width);
        if (noise != NOISE_NONE) {
            block_apply(population, VECTOR_SQRT, work, site->pivot, NULL, NULL);
            block_apply(population, VECTOR_DIVIDE, work, score, work, NULL);
            block_mix(population, site->step, 1, site->step, 1, work);
            block_apply(population, VECTOR_MULTIPLY, squares, score, score, NULL);
        }
        block_apply(population, VECTOR_LOG, work, site->pivot, NULL, NULL);
        population->kernels->combine(log(2 * M_PI) / 2, (double[]){1, -0.5, 0.5},
                                     (const double *[]){correction, work, squares}, 3, correction,
                                     population->width);
    }
    take_steps(population);
}

void banded_place(Population *population, bool draws, double *correction) {
    bool is_skewed = find_mode(population, draws ? NEAR_TO_DRAW : NEAR_TO_CLIMB);
    if (draws && is_skewed && population->target->band == 1)
        aim_at_mean(population);
    finish(population, draws ? NOISE_FRESH : NOISE_NONE, correction);
}

/* The noise that would lead `finish` to the particles. Each probe is left as their offset. */
static void measure_scores(Population *population, size_t first) {
    _Alignas(64) double root[BLOCK];
    size_t count = population->target->locals.count;
    for (size_t i = count; i-- > 0;) {
        const Site *site = &population->sites[i];
        block_mix(population, site->probe, -1, place_of(population, i), 1,
                  population->coordinates[unknown_at(population, i)] + first);
        block_mix(population, site->score, 1, site->probe, -1, site->step);
        for (size_t k = 0; k < neighbours_before(population, count - 1 - i); k++)
            block_apply(population, VECTOR_PRODUCT_PLUS, site->score, site[1 + k].below[k],
                        site[1 + k].probe, site->score);
        block_apply(population, VECTOR_SQRT, root, site->pivot, NULL, NULL);
        block_apply(population, VECTOR_MULTIPLY, site->score, site->score, root, NULL);
    }
}

void banded_propose(Population *population, size_t first, Noise noise, double *correction) {
    _Alignas(64) double height[BLOCK], length[BLOCK];
    start_search(population);
    population_height(population, population->target->joint, height);
    factor(population, length);
    step_on(population, height);
    factor(population, length);
    if (population->target->band == 1)
        aim_at_mean(population);
    if (noise == NOISE_OWN)
        measure_scores(population, first);
    finish(population, noise, correction);
}
