#include "decision/information/draws/peak.h"

#include <math.h>

#include "probability/cholesky.h"

/* A continuous decision, and three neighbouring points of its grid. */
typedef struct Axis {
    size_t level, stride;
    double below, at, above;
} Axis;

typedef struct Patch {
    const Rivalry *rivalry;
    const double *const *predicted;
    size_t row, centre, count;
    Axis axes[MOST_CONTINUOUS];
} Patch;

static double height(const Patch *patch, size_t plan) {
    size_t best = patch->rivalry->best;
    return plan == best ? 0 : patch->predicted[plan - (plan > best)][patch->row];
}

static const Quantity *decision_at(const Rivalry *rivalry, size_t level) {
    return model_quantity(rivalry->appraisal->model, rivalry->plans.decisions.items[level]);
}

/* Plans are numbered with the last decision running fastest. One at an edge of the grid gets the
 * points inside it. */
static void surround(Patch *patch, size_t plan) {
    const Rivalry *rivalry = patch->rivalry;
    size_t width = rivalry->plans.decisions.count, stride = 1;
    patch->centre = plan;
    for (size_t level = width; level-- > 0;) {
        size_t states = decision_at(rivalry, level)->state_count,
               size = states ? states : rivalry->grid_size, place = plan / stride % size;
        size_t centre = patch->centre + (place == 0) * stride - (place + 1 == size) * stride;
        const double *choices = rivalry->plans.choices + level;
        Axis axis = {level, stride};
        if (!states)
            axis = (Axis){level, stride, choices[(centre - stride) * width],
                          choices[centre * width], choices[(centre + stride) * width]};
        if (axis.below < axis.at && axis.at < axis.above) {
            patch->centre = centre;
            patch->axes[patch->count++] = axis;
        }
        stride *= size;
    }
}

/* Newton's step from the centre, by finite differences. False if the surface is not a cap. */
static bool find_step(const Patch *patch, double *step) {
    double bends[MOST_CONTINUOUS * MOST_CONTINUOUS];
    size_t count = patch->count, centre = patch->centre;
    for (size_t i = 0; i < count; i++) {
        const Axis *a = &patch->axes[i];
        size_t up = centre + a->stride, down = centre - a->stride;
        double span = a->above - a->below;
        double left = (height(patch, centre) - height(patch, down)) / (a->at - a->below),
               right = (height(patch, up) - height(patch, centre)) / (a->above - a->at);
        step[i] = (left * (a->above - a->at) + right * (a->at - a->below)) / span;
        bends[i * count + i] = 2 * (left - right) / span;
        for (size_t j = 0; j < i; j++) {
            const Axis *b = &patch->axes[j];
            bends[i * count + j] =
                (height(patch, up - b->stride) + height(patch, down + b->stride) -
                 height(patch, up + b->stride) - height(patch, down - b->stride)) /
                (span * (b->above - b->below));
        }
    }
    factor_products(bends, count);
    for (size_t i = 0; i < count; i++)
        if (!(bends[i * count + i] > 0))
            return false;
    solve_factored(bends, count, step);
    return true;
}

void choose_peak(const Rivalry *rivalry, const double *const *predicted, size_t row,
                 double *const *choices) {
    Patch patch = {rivalry, predicted, row};
    size_t width = rivalry->plans.decisions.count, top = 0;
    double greatest = -INFINITY, step[MOST_CONTINUOUS];
    for (size_t plan = 0; plan < rivalry->grid_plans; plan++) {
        double value = height(&patch, plan);
        top = value > greatest ? plan : top;
        greatest = MAX(value, greatest);
    }
    for (size_t level = 0; level < width; level++)
        choices[level][row] = rivalry->plans.choices[top * width + level];
    surround(&patch, top);
    if (!find_step(&patch, step))
        return;
    for (size_t i = 0; i < patch.count; i++) {
        const Axis *axis = &patch.axes[i];
        const Decision *range = &decision_at(rivalry, axis->level)->decision;
        double reach = 2 * (axis->above - axis->below),
               choice = axis->at + fmax(-reach, fmin(reach, step[i]));
        choices[axis->level][row] = fmax(range->low, fmin(range->high, choice));
    }
}
