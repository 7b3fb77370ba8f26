#include "quality/backward.h"

#include <string.h>

/* Going on must save more than rounding does. */
#define WORTHWHILE (1 - 1e-13)

/* Room on each side of a row, so that it can be widened in place. */
enum { SIDE_ROOM = 2 * LANES, ROW_WORK = 100 };

typedef struct Sweep {
    Backward *backward;
    CostRow later; /* Its `costs` are the least costs, once they are known to be needed. */
    size_t side;   /* The buffer that `later` is in. */
} Sweep;

static int64_t least_sum(const Backward *backward) {
    return backward->is_positive ? 0 : INT64_MIN / 2;
}

static int64_t greatest_sum(const Backward *backward, size_t n) {
    return backward->is_binary ? (int64_t)n : INT64_MAX / 2;
}

static int64_t clamp_whole(int64_t x, int64_t low, int64_t high) {
    return x < low ? low : x > high ? high : x;
}

/* Makes sweep->later hold the least cost of every sum from `first` to `last`. Its band stays where
 * it is if the buffer has the room. */
static const double *widen_later(Sweep *sweep, size_t n, int64_t first, int64_t last) {
    Backward *backward = sweep->backward;
    CostRow *later = &sweep->later;
    int64_t from = first < later->first ? first : later->first;
    int64_t end = later->first + (int64_t)later->count, to = last >= end ? last + 1 : end;
    __typeof__(backward->buffers[0]) *buffer = &backward->buffers[sweep->side];
    int64_t start = (later->costs - buffer->items) - (later->first - from);
    if (start < 0 || (size_t)(start + to - from) + SIDE_ROOM > buffer->capacity) {
        const double *old = later->costs;
        if (!RESERVE(backward->job, buffer, (size_t)(to - from) + 2 * (size_t)SIDE_ROOM))
            return NULL;
        start = 0;
        memmove(buffer->items + (later->first - from), old, later->count * sizeof *old);
    }
    double *costs = buffer->items + start;
    for (int64_t sum = from; sum < later->first; sum++)
        costs[sum - from] = backward->stop(backward->context, n, sum).low;
    for (int64_t sum = end; sum < to; sum++)
        costs[sum - from] = backward->stop(backward->context, n, sum).high;
    *later = (CostRow){from, (size_t)(to - from), costs, later->low, later->high};
    return costs + (first - from);
}

static bool is_affordable(const Backward *backward, double work_ahead) {
    return backward->work + work_ahead <= backward->budget ||
           fail(backward->job, WALD_TOO_LARGE,
                "the best rule has too many undecided results to be found in time; use a smaller "
                "lot or --max-n, or a single stage");
}

/* The band has to narrow to a point by n = 0, so about half its width lies ahead. */
static bool may_go_on(const Backward *backward, size_t n, const CostRow *row) {
    double steps = (double)(backward->greatest_step - backward->least_step + 1);
    return is_affordable(backward, (double)n * (double)(row->high - row->low) * steps / 2) &&
           job_progress(backward->job, "Finding the best rule", NAN);
}

static bool fill_row(Sweep *sweep, size_t n, int64_t first, int64_t last, CostRow *row) {
    Backward *backward = sweep->backward;
    size_t count = (size_t)(last - first + 1);
    backward->work +=
        ROW_WORK + (double)count * (double)(backward->greatest_step - backward->least_step + 1);
    if (!is_affordable(backward, 0))
        return false;
    const double *later =
        widen_later(sweep, n + 1, first + backward->least_step, last + backward->greatest_step);
    __typeof__(backward->buffers[0]) *buffer = &backward->buffers[!sweep->side];
    if (!later || !RESERVE(backward->job, buffer, count + 3 * (size_t)SIDE_ROOM))
        return false;
    *row = (CostRow){first, count, buffer->items + SIDE_ROOM};
    backward->go_on(backward->context, n, row, later);
    return true;
}

static bool stops_low(StopCosts stop, double going_on) {
    return stop.low <= stop.high && stop.low * WORTHWHILE <= going_on;
}

static bool stops_high(StopCosts stop, double going_on) {
    return stop.high < stop.low && stop.high * WORTHWHILE <= going_on;
}

/* Finds the row's limits, from its ends inwards. False if they may lie beyond it. */
static bool find_limits(const Backward *backward, size_t n, CostRow *row) {
    int64_t first = row->first, last = first + (int64_t)row->count - 1;
    int64_t low = first - 1, high = last + 1;
    while (low < last &&
           stops_low(backward->stop(backward->context, n, low + 1), row->costs[low + 1 - first]))
        low++;
    while (high - 1 > low &&
           stops_high(backward->stop(backward->context, n, high - 1), row->costs[high - 1 - first]))
        high--;
    row->low = low;
    row->high = high;
    return (low >= first || first == least_sum(backward)) &&
           (high <= last || last == greatest_sum(backward, n));
}

static bool solve_row(Sweep *sweep, size_t n, CostRow *row) {
    const Backward *backward = sweep->backward;
    int64_t least = least_sum(backward), greatest = greatest_sum(backward, n);
    int64_t low = sweep->later.low - backward->drift, high = sweep->later.high - backward->drift;
    int64_t margin = (backward->greatest_step - backward->least_step) / 8;
    for (;; margin = 2 * margin + 1) {
        if (!fill_row(sweep, n, clamp_whole(low - 1 - margin, least, greatest),
                      clamp_whole(high + margin, least, greatest), row))
            return false;
        if (find_limits(backward, n, row))
            return true;
    }
}

/* Where a difference that is `before` at one sum and `after` at the next passes 0, from 0 to 1. */
static double crossing(double before, double after) {
    return before == after ? 0.5 : clamp(before / (before - after), 0, 1);
}

static Limits density_limits(const Backward *backward, size_t n, const CostRow *row) {
    Limits limits = {(double)row->low, (double)row->high};
    StopCosts at_high = backward->stop(backward->context, n, row->high);
    if (row->low >= row->first) {
        const double *go = row->costs + (row->low - row->first);
        StopCosts at_low = backward->stop(backward->context, n, row->low);
        StopCosts next = backward->stop(backward->context, n, row->low + 1);
        limits.low +=
            crossing(at_low.low - fmin(go[0], at_low.high), next.low - fmin(go[1], next.high));
    }
    if (row->high > row->first) {
        const double *go = row->costs + (row->high - 1 - row->first);
        StopCosts last = backward->stop(backward->context, n, row->high - 1);
        limits.high -=
            crossing(at_high.high - fmin(go[1], at_high.low), last.high - fmin(go[0], last.low));
    }
    if (row->high == row->low + 1)
        limits.low = limits.high = (limits.low + limits.high) / 2;
    return limits;
}

typedef struct Horizon {
    const Backward *backward;
    size_t n;
} Horizon;

static bool high_is_cheaper(const void *context, double sum) {
    const Horizon *horizon = context;
    StopCosts stop = horizon->backward->stop(horizon->backward->context, horizon->n, (int64_t)sum);
    return stop.high < stop.low;
}

static void finish_row(Sweep *sweep, size_t n, const CostRow *row, Limits *limits) {
    const Backward *backward = sweep->backward;
    if (limits)
        limits[n] = backward->is_density ? density_limits(backward, n, row)
                                         : (Limits){(double)row->low, (double)row->high};
    if (backward->visit)
        backward->visit(backward->context, n, row);
    sweep->later = (CostRow){row->low + 1, (size_t)(row->high - row->low - 1),
                             row->costs + (row->low + 1 - row->first), row->low, row->high};
    sweep->side = !sweep->side;
}

double backward_run(Backward *backward, size_t horizon, int64_t cut, Limits *limits) {
    if (!RESERVE(backward->job, &backward->buffers[1], 4 * (size_t)SIDE_ROOM))
        return NAN;
    int64_t high = (int64_t)least_whole(
        high_is_cheaper, &(Horizon){backward, horizon}, backward->is_positive ? 0 : -LARGEST_SAMPLE,
        backward->is_binary ? (double)horizon : LARGEST_SAMPLE, (double)cut);
    CostRow row = {high - 1, 2, backward->buffers[1].items + SIDE_ROOM, high - 1, high};
    row.costs[0] = row.costs[1] = INFINITY;
    Sweep sweep = {backward};
    finish_row(&sweep, horizon, &row, limits);
    for (size_t n = horizon; n-- > 0;) {
        if (!solve_row(&sweep, n, &row))
            return NAN;
        finish_row(&sweep, n, &row, limits);
        if (n % 128 == 127 && !may_go_on(backward, n, &row))
            return NAN;
    }
    const double *least = widen_later(&sweep, 0, 0, 0);
    return least ? *least : NAN;
}

/* The sums that can still be going on after one more observation, given those before it. */
static Limits still_going(wald_observation family, Limits before, Limits limits) {
    double step = is_counted(family) ? 1 : 0;
    double greatest = family == WALD_BERNOULLI ? before.high + 1 : INFINITY;
    return (Limits){fmax(family == WALD_NORMAL ? -INFINITY : before.low, limits.low + step),
                    fmin(greatest, limits.high - step)};
}

size_t backward_last_stage(wald_observation family, const Limits *limits, size_t horizon) {
    Limits going = {0, 0};
    size_t n = 0;
    do {
        going = still_going(family, going, limits[++n]);
    } while (n < horizon &&
             (is_counted(family) ? going.low <= going.high : going.low < going.high));
    return n;
}
