/* Newton's method by finite differences, of which a block holds hundreds. The differences are taken
 * along axes that follow the curvature, so neither the unknowns' units nor their correlations
 * matter. */
#include "simulation/posterior/peak.h"

#include <gsl/gsl_linalg.h>
#include <string.h>

#include "simulation/posterior/locals.h"

enum { MOST_CLIMBING_STEPS = 60, MOST_RESCALINGS = 40 };

/* The second difference sought along each axis: that of a step of a seventh of an sd. */
#define BEND 0.02
#define WEAK_PRIOR 1e-4

typedef struct Climb {
    Population *population;
    size_t count, stage;
    double prior_weight;
    double *place, height;
    double *axes;               /* One in each row. */
    double *points, *heights;   /* To evaluate, by rows. */
    double *slopes, *bends;     /* Along each axis. */
    double *hessian, *rotation; /* Of minus the height, along the axes. */
} Climb;

static void evaluate(Climb *climb, size_t points) {
    Population *population = climb->population;
    const Target *target = population->target;
    _Alignas(64) double density[BLOCK];
    for (size_t first = 0; first < points; first += BLOCK) {
        population->width = points - first < BLOCK ? whole_lanes(points - first) : BLOCK;
        for (size_t k = 0; k < climb->count; k++) {
            size_t unknown = target->top.moved.items[k];
            population->inputs[unknown] = population->proposals[unknown];
            for (size_t i = 0; i < population->width; i++)
                population->proposals[unknown][i] =
                    climb->points[(first + i < points ? first + i : 0) * climb->count + k];
        }
        locals_integrate(population, 0, climb->stage, density);
        const double *prior = machine_output(population_run(population, target->top_prior, 0), 0);
        for (size_t i = 0; i < BLOCK && first + i < points; i++) {
            double height = density[i] - (1 - climb->prior_weight) * prior[i];
            climb->heights[first + i] = height > -FORBIDDING * 1e-100 ? height : -INFINITY;
        }
    }
    population->width = BLOCK;
}

/* `second` may be NULL. */
static void set_point(Climb *climb, size_t point, double step, const double *first,
                      const double *second) {
    for (size_t k = 0; k < climb->count; k++)
        climb->points[point * climb->count + k] =
            climb->place[k] + step * (first[k] + (second ? second[k] : 0));
}

static double *axis(const Climb *climb, size_t index) {
    return climb->axes + index * climb->count;
}

/* Far from the peak the heights are large, and a small difference would be lost in rounding. */
static double bend_sought(const Climb *climb) {
    return fmax(BEND, 1e-8 * fabs(climb->height));
}

static void measure_bends(Climb *climb) {
    size_t count = climb->count;
    for (size_t i = 0; i < 2 * count; i++)
        set_point(climb, i, i % 2 ? -1 : 1, axis(climb, i / 2), NULL);
    set_point(climb, 2 * count, 0, climb->place, NULL);
    evaluate(climb, 2 * count + 1);
    climb->height = climb->heights[2 * count];
    for (size_t i = 0; i < count; i++) {
        const double *ends = climb->heights + 2 * i;
        climb->slopes[i] = (ends[0] - ends[1]) / 2;
        climb->bends[i] = 2 * climb->height - ends[0] - ends[1];
    }
}

/* Measures the slopes and bends, and rescales the axes that do not suit. True if all did. */
static bool measure_axes(Climb *climb) {
    size_t count = climb->count;
    bool suits = true;
    measure_bends(climb);
    for (size_t i = 0; i < count; i++) {
        double factor = sqrt(bend_sought(climb) / fabs(climb->bends[i]));
        if (factor > 0.3 && factor < 10)
            continue;
        for (size_t k = 0; k < count; k++)
            axis(climb, i)[k] *= fmin(fmax(factor, 0.1), 4);
        suits = false;
    }
    return suits;
}

static bool measure_hessian(Climb *climb) {
    size_t count = climb->count, point = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            for (int side = -1; side <= 1; side += 2)
                set_point(climb, point++, side, axis(climb, i), axis(climb, j));
    evaluate(climb, point);
    const double *ends = climb->heights;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += climb->hessian[i * count + i] = climb->bends[i];
        for (size_t j = 0; j < i; j++, ends += 2)
            total += climb->hessian[i * count + j] = climb->hessian[j * count + i] =
                (2 * climb->height - ends[0] - ends[1] - climb->bends[i] - climb->bends[j]) / 2;
    }
    return isfinite(total);
}

/* Turns the axes to the Hessian's own, each with the bend sought, and sets Newton's step. Singular
 * values have no sign, so the step leads uphill from a saddle too. */
static void turn_axes(Climb *climb, double *step) {
    size_t count = climb->count;
    gsl_matrix_view hessian = gsl_matrix_view_array(climb->hessian, count, count),
                    rotation = gsl_matrix_view_array(climb->rotation, count, count);
    gsl_vector_view bends = gsl_vector_view_array(climb->bends, count);
    gsl_linalg_SV_decomp_jacobi(&hessian.matrix, &rotation.matrix, &bends.vector);
    double *turned = memset(climb->points, 0, count * count * sizeof *turned);
    memset(step, 0, count * sizeof *step);
    for (size_t i = 0; i < count; i++) {
        double scale = fmin(sqrt(bend_sought(climb) / climb->bends[i]), 100), slope = 0;
        for (size_t j = 0; j < count; j++) {
            double weight = scale * climb->rotation[j * count + i];
            slope += weight * climb->slopes[j];
            for (size_t k = 0; k < count; k++)
                turned[i * count + k] += weight * axis(climb, j)[k];
        }
        for (size_t k = 0; k < count; k++)
            step[k] += slope / bend_sought(climb) * turned[i * count + k];
    }
    memcpy(climb->axes, turned, count * count * sizeof *turned);
}

/* Tries multiples of the step, from 64 down to a billionth; or fewer, where each costs a search in
 * every group. Gives the gain. */
static double advance(Climb *climb, const double *step) {
    bool is_dear = climb->population->target->locals.count > 0;
    size_t trials = is_dear ? 32 : BLOCK;
    double multiple = 64;
    for (size_t i = 0; i < trials; i++, multiple *= is_dear ? M_SQRT1_2 : 0.95)
        set_point(climb, i, i ? multiple : 0, step, NULL);
    evaluate(climb, trials);
    size_t best = 0;
    for (size_t i = 1; i < trials; i++)
        best = climb->heights[i] > climb->heights[best] ? i : best;
    memcpy(climb->place, climb->points + best * climb->count, climb->count * sizeof(double));
    climb->height = climb->heights[best];
    return climb->heights[best] - climb->heights[0];
}

/* False if it did not reach the top. */
static bool ascend(Climb *climb) {
    double step[MOST_AT_TOP];
    for (size_t i = 0; i < MOST_CLIMBING_STEPS; i++) {
        for (size_t rescalings = 0; !measure_axes(climb); rescalings++)
            if (rescalings == MOST_RESCALINGS || !isfinite(climb->height))
                return false;
        if (!measure_hessian(climb) ||
            !job_progress(climb->population->job, "tuning the sampler", NAN))
            return false;
        turn_axes(climb, step);
        if (advance(climb, step) < 0.05)
            return true;
    }
    return false;
}

static void describe(Climb *climb, Peak *peak) {
    size_t count = climb->count;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            for (size_t k = 0; k < count; k++)
                peak->covariance[j * count + k] +=
                    axis(climb, i)[j] * axis(climb, i)[k] / bend_sought(climb);
    memcpy(climb->hessian, peak->covariance, count * count * sizeof(double));
    gsl_matrix_view factor = gsl_matrix_view_array(climb->hessian, count, count);
    if (gsl_linalg_cholesky_decomp1(&factor.matrix) != GSL_SUCCESS)
        return;
    peak->place = climb->place;
    peak->log_evidence = climb->height;
    for (size_t i = 0; i < count; i++)
        peak->log_evidence += log(sqrt(2 * M_PI) * climb->hessian[i * count + i]);
}

/* The log of the peak's volume, but for a constant, so many sds along an unknown's line of
 * regression. */
static double log_volume(Climb *climb, const Peak *peak, size_t along, double sds) {
    const double *row = peak->covariance + along * climb->count;
    double total = 0;
    for (size_t k = 0; k < climb->count; k++)
        climb->place[k] = peak->place[k] + sds * row[k] / sqrt(row[along]);
    measure_bends(climb);
    for (size_t i = 0; i < climb->count; i++)
        total -= log(climb->bends[i]) / 2;
    return total;
}

/* With many coefficients, the rows' sd is too small at the peak, as its maximum likelihood estimate
 * is. The mass lies where the peak is wider, so it is described there if that is over an sd away.
 */
static bool move_to_mass(Job *job, Climb *climb, Peak *peak) {
    const Target *target = climb->population->target;
    size_t count = climb->count;
    double *centre = COPY(job, double, peak->place, count), unused[MOST_AT_TOP];
    Peak moved = {NULL, NEW(job, double, count *count)};
    if (!(climb->place = NEW(job, double, count)) || !centre || !moved.covariance)
        return false;
    bool is_far = false;
    for (size_t i = 0; i < count; i++) {
        if (!target->unknowns.items[target->top.moved.items[i]].is_positive)
            continue;
        const double *row = peak->covariance + i * count;
        double sds = log_volume(climb, peak, i, 0.5) - log_volume(climb, peak, i, -0.5);
        for (size_t k = 0; isfinite(sds) && fabs(sds) > 1 && k < count; k++) {
            centre[k] += sds * row[k] / sqrt(row[i]);
            is_far = true;
        }
    }
    climb->place = centre;
    if (is_far && measure_axes(climb) && measure_hessian(climb)) {
        turn_axes(climb, unused);
        describe(climb, &moved);
    }
    *peak = moved.place ? moved : *peak;
    return true;
}

/* Each stage starts from the peak of the one before, so few steps see all the rows. */
bool peak_climb(Job *job, Population *population, const double *start, bool follows_data,
                Peak *peak) {
    size_t count = population->target->top.moved.count, points = BLOCK + count * count;
    Job scratch = job_fork(job);
    Climb climb = {population,
                   count,
                   .prior_weight = follows_data ? WEAK_PRIOR : 1,
                   .place = COPY(job, double, start, count),
                   .axes = NEW(&scratch, double, count *count),
                   .points = NEW(&scratch, double, points *count),
                   .heights = NEW(&scratch, double, points),
                   .slopes = NEW(&scratch, double, count),
                   .bends = NEW(&scratch, double, count),
                   .hessian = NEW(&scratch, double, count *count),
                   .rotation = NEW(&scratch, double, count *count)};
    *peak = (Peak){NULL, NEW(job, double, count *count), -INFINITY};
    if (job_failed(job))
        return job_end(&scratch, false);
    for (size_t i = 0; i < count; i++)
        axis(&climb, i)[i] = 0.01;
    bool is_at_top = false;
    if (population->target->locals.count)
        climb.stage = population->target->stage_count - 2;
    while (climb.stage + 1 < population->target->stage_count) {
        climb.stage++;
        is_at_top = ascend(&climb);
    }
    climb.prior_weight = 1;
    if (follows_data ? ascend(&climb) : is_at_top)
        describe(&climb, peak);
    if (peak->place && population->target->is_regression && !population->target->locals.count)
        move_to_mass(job, &climb, peak);
    return job_end(&scratch, !job_failed(job));
}
