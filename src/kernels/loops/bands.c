#include "kernels/bands.h"
#include "kernels/vector_math.h"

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
    vreal top, bottom;
    vreal mass, term; /* The latest probability, and that times its weight. */
    vreal accepted, going_on, found;
} Sweep;

SPECIALISED void add_term(const CountSeries *series, int64_t i, vreal mass, Sweep *sweep) {
    vreal term = sweep->term = mass * series->weight[i];
    if ((size_t)i < series->accepting) {
        sweep->accepted += term;
        sweep->found += term * (series->first + (double)i);
    } else {
        sweep->going_on += term;
    }
}

/* Takes `count` steps from index i, up or down, with one division for them all. */
enum { STEPS_AT_ONCE = 4 };

SPECIALISED void take_steps(const CountSeries *series, int64_t i, int direction, int count,
                            Sweep *sweep) {
    vreal numerators[STEPS_AT_ONCE], denominators[STEPS_AT_ONCE];
    double shift = series->step * (series->first + (double)(i - (direction < 0)));
#pragma GCC unroll 4
    for (int k = 0; k < count; k++) {
        vreal top =
            (sweep->top - shift) * series->factor[i + (int64_t)direction * k - (direction < 0)];
        vreal bottom = sweep->bottom + shift;
        numerators[k] = direction > 0 ? top : bottom;
        denominators[k] = direction > 0 ? bottom : top;
        if (k > 0)
            numerators[k] *= numerators[k - 1];
        shift += direction * series->step;
    }
    vreal after = denominators[count - 1];
#pragma GCC unroll 4
    for (int k = count - 2; k >= 0; k--) {
        numerators[k] *= after;
        after *= denominators[k];
    }
    vreal inverse = 1.0 / after, start = sweep->mass;
#pragma GCC unroll 4
    for (int k = 0; k < count; k++) {
        sweep->mass = start * (numerators[k] * inverse);
        add_term(series, i + (int64_t)direction * (k + 1), sweep->mass, sweep);
    }
}

/* The terms have one peak, so a lane ends once they are falling and too small to count. Each lane
 * ends for itself, so that the sums do not depend on the width of a vector. */
SPECIALISED bool has_faded(Sweep *sweep, vreal earlier) {
    vmask faded = (sweep->term <= 1e-18 * sweep->accepted) & (sweep->term < earlier);
    sweep->mass = vselect(faded, (vreal){0}, sweep->mass);
    return vmask_bits(sweep->mass != 0.0) == 0;
}

SPECIALISED void sweep_from_anchor(const CountSeries *series, int direction, Sweep *sweep) {
    int64_t i = (int64_t)series->anchor, left = direction > 0 ? (int64_t)series->count - 1 - i : i;
    for (; left >= 2 * (int64_t)STEPS_AT_ONCE; left -= 2 * (int64_t)STEPS_AT_ONCE) {
        take_steps(series, i, direction, STEPS_AT_ONCE, sweep);
        i += (int64_t)direction * STEPS_AT_ONCE;
        vreal earlier = sweep->term;
        take_steps(series, i, direction, STEPS_AT_ONCE, sweep);
        i += (int64_t)direction * STEPS_AT_ONCE;
        if (has_faded(sweep, earlier))
            return;
    }
    for (; left > 0; left--, i += direction)
        take_steps(series, i, direction, 1, sweep);
}

static void sum_series(const CountSeries *series, SeriesSums *sums) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal start = vload(series->at_anchor.at + lane);
        Sweep sweep = {vload(series->top.at + lane), vload(series->bottom.at + lane), start};
        add_term(series, (int64_t)series->anchor, start, &sweep);
        sweep_from_anchor(series, -1, &sweep);
        sweep.mass = start;
        sweep_from_anchor(series, 1, &sweep);
        vstore(sums->accepted.at + lane, sweep.accepted);
        vstore(sums->going_on.at + lane, sweep.going_on);
        vstore(sums->found.at + lane, sweep.found);
    }
}

enum { SPREAD_VECTORS = 4, SPREAD_STEP = SPREAD_VECTORS * WIDTH };

/* From the top down, so that each cell is read before it is replaced, in whole steps until `first`
 * is passed. Gives the end of what is left. */
SPECIALISED int64_t spread_down(double *cells, int64_t first, int64_t end, Taps taps,
                                int64_t skipped) {
    while (end > first) {
        end -= SPREAD_STEP;
        vreal sums[SPREAD_VECTORS] = {{0}};
#pragma GCC unroll 2
        for (int64_t j = skipped; j < taps.count; j++) {
            UNROLLED
            for (int64_t i = 0; i < SPREAD_VECTORS; i++)
                sums[i] += taps.masses[j] * vload(cells + (end + i * WIDTH - j * taps.stride));
        }
        UNROLLED
        for (int64_t i = 0; i < SPREAD_VECTORS; i++)
            vstore(cells + (end + i * WIDTH), sums[i]);
    }
    return end;
}

/* Each stretch takes only the taps that reach it from a held cell. Stores are quickest within a
 * cache line. */
static void spread_in_place(double *cells, int64_t held, int64_t first, int64_t end, Taps taps) {
    memset(cells - SPREAD_STEP, 0, SPREAD_STEP * sizeof *cells);
    end += (int64_t)(-(uintptr_t)(cells + end) / sizeof *cells % WIDTH);
    while (end > first) {
        taps.count = MIN(taps.count, (end - 1) / taps.stride + 1);
        int64_t from = MAX(first, (taps.count - 1) * taps.stride);
        if (taps.count == 2)
            end =
                spread_down(cells, from, end,
                            (Taps){(double[]){taps.masses[0], taps.masses[1]}, 2, taps.stride}, 0);
        else
            end = spread_down(cells, from, end, taps,
                              MAX(from - SPREAD_STEP - held, 0) / taps.stride);
    }
}

static double total(const double *cells, size_t count) {
    vreal sums[PARTS] = {{0}};
    size_t k = 0;
    for (; k + LANES <= count; k += LANES) {
        UNROLLED
        for (size_t part = 0; part < PARTS; part++)
            sums[part] += vload(cells + k + part * WIDTH);
    }
    double sum = 0;
    for (size_t lane = 0; k > 0 && lane < LANES; lane++)
        sum += sums[lane / WIDTH][lane % WIDTH];
    for (; k < count; k++)
        sum += cells[k];
    return sum;
}

static inline vreal log_joint(const Atoms *atoms, size_t lane, double defective, double good) {
    return vload(atoms->log_weight.at + lane) + defective * vload(atoms->log_defective.at + lane) +
           good * vload(atoms->log_good.at + lane);
}

static AtomPosterior weigh_atoms(const Atoms *atoms, size_t count, double defective, double good) {
    vreal peaks = vsplat(-INFINITY), faint = vsplat(-45);
    for (size_t i = 0; i < count; i++)
        for (size_t lane = 0; lane < LANES; lane += WIDTH)
            peaks = vmax(peaks, log_joint(&atoms[i], lane, defective, good));
    double peak = -INFINITY;
    for (size_t k = 0; k < WIDTH; k++)
        peak = MAX(peak, peaks[k]);
    Lanes weights, fractions;
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal sum = {0}, weighted = {0};
        for (size_t i = 0; i < count; i++) {
            vreal joint = log_joint(&atoms[i], lane, defective, good) - peak;
            if (!vmask_bits(joint > faint))
                continue;
            vreal weight = vselect(joint > faint, vexp(vmax(joint, faint)), vsplat(0));
            sum += weight;
            weighted += weight * vload(atoms[i].fraction.at + lane);
        }
        vstore(weights.at + lane, sum);
        vstore(fractions.at + lane, weighted);
    }
    double sum = total(weights.at, LANES);
    return (AtomPosterior){total(fractions.at, LANES) / sum, peak + log(sum)};
}

DEFINE_KERNELS(BandKernels) = {spread,          tally, look_ahead, sum_series,
                               spread_in_place, total, weigh_atoms};
