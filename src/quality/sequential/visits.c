#include "quality/sequential/visits.h"

#include <gsl/gsl_linalg.h>
#include <math.h>
#include <string.h>

/* visits = start + shares * (step applied to visits), in GSL's storage for a banded LU: a row for
 * each column of the matrix. */
typedef struct System {
    size_t count, below, above;
    const double *shares;
    double *matrix, *visits;
    unsigned *pivots;
} System;

static bool solve_lane(const System *system, const Band *step, size_t lane, size_t start) {
    size_t count = system->count, diagonal = system->below + system->above;
    size_t width = diagonal + system->below + 1;
    memset(system->matrix, 0, count * width * sizeof(double));
    for (size_t from = 0; from < count; from++) {
        double *column = system->matrix + from * width + diagonal;
        *column = 1;
        system->visits[from] = from == start;
        for (size_t k = 0; k < step->count; k++) {
            int64_t move = step->first + (int64_t)k, to = (int64_t)from + move;
            if (to >= 0 && to < (int64_t)count)
                column[move] -= system->shares[to] * step->cells[k].at[lane];
        }
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(system->matrix, count, width);
    gsl_vector_view visits = gsl_vector_view_array(system->visits, count);
    gsl_vector_uint_view pivots = gsl_vector_uint_view_array(system->pivots, count);
    return gsl_linalg_LU_band_decomp(count, system->below, system->above, &matrix.matrix,
                                     &pivots.vector) == 0 &&
           gsl_linalg_LU_band_svx(system->below, system->above, &matrix.matrix, &pivots.vector,
                                  &visits.vector) == 0;
}

/* The earlier lane with the same step, or else the lane itself. */
static size_t first_alike(const Band *step, size_t lane) {
    for (size_t other = 0;; other++) {
        size_t k = 0;
        while (k < step->count && step->cells[k].at[other] == step->cells[k].at[lane])
            k++;
        if (k == step->count || other == lane)
            return other;
    }
}

static bool solve_lanes(Job *scratch, const Band *step, Limits limits, const Band *band) {
    size_t count = band->count, above = (size_t)-step->first, below = step->count - 1 - above;
    double *shares = NEW(scratch, double, count);
    System system = {count,
                     below,
                     above,
                     shares,
                     NEW(scratch, double, count *(2 * below + above + 1)),
                     NEW(scratch, double, count),
                     NEW(scratch, unsigned, count)};
    if (job_failed(scratch))
        return false;
    density_shares(limits, (double)band->first, count, shares);
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t alike = first_alike(step, lane);
        if (alike == lane && !solve_lane(&system, step, lane, (size_t)-band->first))
            return fail(scratch, WALD_NO_ANSWER,
                        "the equation for the test's risks has no solution");
        for (size_t k = 0; k < count; k++)
            band->cells[k].at[lane] = alike == lane ? system.visits[k] : band->cells[k].at[alike];
    }
    return job_progress(scratch, "Finding the exact risks", NAN);
}

bool expected_visits(Forward *forward, const Band *step, Limits limits) {
    double first = floor(limits.low) - DENSITY_REACH, last = ceil(limits.high) + DENSITY_REACH;
    Job scratch = job_fork(forward->job);
    return job_end(&scratch, forward_replace(forward, (int64_t)first, (size_t)(last - first) + 1) &&
                                 solve_lanes(&scratch, step, limits, &forward->band));
}
