#include "kernels/bands.h"
#include "kernels/vector.h"

static void spread_two(Lanes *to, const Lanes *from, size_t count, const Lanes *taps) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal stay = vload(taps[0].at + lane), move = vload(taps[1].at + lane), moved = {0};
        for (size_t k = 0; k < count; k++) {
            vreal cell = vload(from[k].at + lane);
            vstore(to[k].at + lane, moved + cell * stay);
            moved = cell * move;
        }
        vstore(to[count].at + lane, moved);
    }
}

/* Four running sums, so that no addition waits for the one before. */
static inline vreal reversed_product(const Lanes *rising, const Lanes *falling, size_t count,
                                     size_t lane) {
    vreal sums[4] = {{0}};
    size_t j = 0;
    for (; j + 4 <= count; j += 4)
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            sums[i] += vload(rising[j + i].at + lane) * vload((falling - (j + i))->at + lane);
    for (; j < count; j++)
        sums[0] += vload(rising[j].at + lane) * vload((falling - j)->at + lane);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void spread(Lanes *to, const Lanes *from, size_t count, const Lanes *taps,
                   size_t tap_count) {
    if (tap_count == 2) {
        spread_two(to, from, count, taps);
        return;
    }
    for (size_t k = 0; k + 1 < count + tap_count; k++) {
        size_t first = k < tap_count ? 0 : k - tap_count + 1, end = k < count ? k + 1 : count;
        for (size_t lane = 0; lane < LANES; lane += WIDTH)
            vstore(to[k].at + lane,
                   reversed_product(from + first, taps + (k - first), end - first, lane));
    }
}

static void tally(const Lanes *cells, size_t count, double weight, Lanes *total, Lanes *weighted) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal sum = {0};
        for (size_t k = 0; k < count; k++)
            sum += vload(cells[k].at + lane);
        vstore(total->at + lane, vload(total->at + lane) + sum);
        vstore(weighted->at + lane, vload(weighted->at + lane) + sum * weight);
    }
}

static void look_ahead(double *to, const double *later, size_t count, const double *taps,
                       size_t tap_count, double cost) {
    if (tap_count == 2) {
        vreal stay = vsplat(taps[0]), move = vsplat(taps[1]);
        for (size_t k = 0; k < count; k += WIDTH)
            vstore(to + k, cost + stay * vload(later + k) + move * vload(later + k + 1));
        return;
    }
    for (size_t k = 0; k < count; k += WIDTH) {
        vreal even = vsplat(cost), odd = {0};
        size_t j = 0;
        for (; j + 2 <= tap_count; j += 2) {
            even += taps[j] * vload(later + k + j);
            odd += taps[j + 1] * vload(later + k + j + 1);
        }
        if (j < tap_count)
            even += taps[j] * vload(later + k + j);
        vstore(to + k, even + odd);
    }
}

typedef struct Sweep {
    vreal top, bottom, mass;
    vreal accepted, going_on, found;
} Sweep;

static inline void add_term(const CountSeries *series, size_t i, double d, Sweep *sweep) {
    vreal term = sweep->mass * series->weight[i];
    if (i < series->accepting) {
        sweep->accepted += term;
        sweep->found += term * d;
    } else {
        sweep->going_on += term;
    }
}

/* Past the peak, a lane ends once its terms are too small to count. Each lane ends for itself, so
 * that the sums do not depend on the width of a vector. */
static inline bool has_faded(Sweep *sweep, vreal ratio) {
    vmask faded = (sweep->mass <= 1e-22 * sweep->accepted) & (ratio < 1.0);
    sweep->mass = vselect(faded, (vreal){0}, sweep->mass);
    bool all = true;
    for (size_t lane = 0; lane < WIDTH; lane++)
        all &= sweep->mass[lane] == 0;
    return all;
}

enum { FADE_CHECK = 16 };

static inline void sweep_down(const CountSeries *series, Sweep *sweep) {
    double d = series->first + (double)series->anchor;
    for (size_t i = series->anchor; i-- > 0;) {
        d -= 1;
        double shift = series->step * d;
        vreal ratio = (sweep->bottom + shift) / ((sweep->top - shift) * series->factor[i]);
        sweep->mass *= ratio;
        add_term(series, i, d, sweep);
        if (i % FADE_CHECK == 0 && has_faded(sweep, ratio))
            break;
    }
}

static inline void sweep_up(const CountSeries *series, Sweep *sweep) {
    double d = series->first + (double)series->anchor;
    for (size_t i = series->anchor; i + 1 < series->count; i++) {
        double shift = series->step * d;
        vreal ratio = (sweep->top - shift) * series->factor[i] / (sweep->bottom + shift);
        sweep->mass *= ratio;
        d += 1;
        add_term(series, i + 1, d, sweep);
        if (i % FADE_CHECK == 0 && has_faded(sweep, ratio))
            break;
    }
}

static void sum_series(const CountSeries *series, SeriesSums *sums) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal start = vload(series->at_anchor.at + lane);
        Sweep sweep = {vload(series->top.at + lane), vload(series->bottom.at + lane), start};
        add_term(series, series->anchor, series->first + (double)series->anchor, &sweep);
        sweep_down(series, &sweep);
        sweep.mass = start;
        sweep_up(series, &sweep);
        vstore(sums->accepted.at + lane, sweep.accepted);
        vstore(sums->going_on.at + lane, sweep.going_on);
        vstore(sums->found.at + lane, sweep.found);
    }
}

DEFINE_KERNELS(BandKernels) = {spread, tally, look_ahead, sum_series};
