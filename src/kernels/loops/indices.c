#include "kernels/indices.h"

#include "kernels/vector.h"

static inline double mean_after(const Calibration *sweep, size_t wins) {
    return (sweep->a + (double)(int64_t)wins) /
           (sweep->a + sweep->b + (double)(int64_t)sweep->trials);
}

/* The values of a posterior outside the band. */
static inline void fill_outside(const Calibration *sweep, size_t wins, Retirement *state) {
    bool retires = wins < sweep->low;
    double mean = retires ? mean_after(sweep, wins) : 0;
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vstore(state->option + lane, retires ? vload(sweep->charge + lane) - mean : vsplat(0));
        vstore(state->slope + lane, vsplat(retires));
    }
}

static inline bool all_exceed(const double *lanes, double least) {
    unsigned failing = 0;
    for (size_t lane = 0; lane < LANES; lane += WIDTH)
        failing |= vmask_bits(vload(lanes + lane) <= least);
    return !failing;
}

static inline bool none_exceeds(const double *lanes, double most) {
    unsigned failing = 0;
    for (size_t lane = 0; lane < LANES; lane += WIDTH)
        failing |= vmask_bits(vload(lanes + lane) > most);
    return !failing;
}

/* Only a state that retires has a slope above the discount factor. */
static inline void narrow(Calibration *sweep) {
    const Retirement *states = sweep->by_wins;
    while (sweep->low < sweep->high &&
           all_exceed(states[sweep->low].slope, (1 + sweep->discount_factor) / 2))
        sweep->low++;
    while (sweep->low < sweep->high &&
           none_exceeds(states[sweep->high - 1].option, sweep->negligible) &&
           none_exceeds(states[sweep->high - 1].slope, (1 + sweep->discount_factor) / 2))
        sweep->high--;
}

static void begin(Calibration *sweep) {
    double total = sweep->a + sweep->b + (double)sweep->trials, count = (double)sweep->trials + 1;
    double least = 1, most = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        least = fmin(least, sweep->charge[lane]);
        most = fmax(most, sweep->charge[lane]);
    }
    sweep->low = (size_t)fmin(fmax(least * total - sweep->a - 1, 0), count);
    sweep->high = (size_t)fmin(fmax(most * total - sweep->a + 2, 0), count);
    for (size_t wins = sweep->low; wins < sweep->high; wins++)
        for (size_t lane = 0; lane < LANES; lane += WIDTH) {
            vreal gain = vload(sweep->charge + lane) - mean_after(sweep, wins);
            vstore(sweep->by_wins[wins].option + lane, vmax(gain, vsplat(0)));
            vstore(sweep->by_wins[wins].slope + lane, vindicator(gain > 0));
        }
}

/* The discounted mean of the values after a loss and a win. */
static inline vreal expected(vreal lost, vreal won, vreal chance, double discount_factor) {
    return discount_factor * (lost + chance * (won - lost));
}

static inline void step_back(Calibration *sweep) {
    Retirement *states = sweep->by_wins;
    size_t low = sweep->low ? sweep->low - 1 : 0;
    if (sweep->low)
        fill_outside(sweep, low, &states[low]);
    fill_outside(sweep, sweep->high, &states[sweep->high]);
    size_t high = sweep->high < sweep->trials ? sweep->high : sweep->trials;
    sweep->trials--;
    double factor = sweep->discount_factor;
    double step = 1 / (sweep->a + sweep->b + (double)(int64_t)sweep->trials);
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal charge = vload(sweep->charge + lane), shape = vsplat(sweep->a + (double)(int64_t)low);
        vreal option = vload(states[low].option + lane), slope = vload(states[low].slope + lane);
        for (size_t wins = low; wins < high; wins++, shape += 1) {
            vreal next_option = vload(states[wins + 1].option + lane);
            vreal next_slope = vload(states[wins + 1].slope + lane);
            vreal mean = shape * step, retiring = charge - mean;
            vreal playing = expected(option, next_option, mean, factor);
            vstore(states[wins].option + lane, vmax(retiring, playing));
            vstore(states[wins].slope + lane, vselect(retiring > playing, vsplat(1),
                                                      expected(slope, next_slope, mean, factor)));
            option = next_option;
            slope = next_slope;
        }
    }
    sweep->low = low;
    sweep->high = high;
}

static void retreat(Calibration *sweep, size_t trials) {
    Calibration own = *sweep;
    while (own.trials > trials) {
        step_back(&own);
        narrow(&own);
    }
    *sweep = own;
}

static void play_on(const Calibration *sweep, size_t wins, Retirement *playing) {
    Retirement next[2];
    for (size_t k = 0; k < 2; k++)
        if (wins + k >= sweep->low && wins + k < sweep->high)
            next[k] = sweep->by_wins[wins + k];
        else
            fill_outside(sweep, wins + k, &next[k]);
    vreal mean =
        vsplat((sweep->a + (double)wins) / (sweep->a + sweep->b + (double)(sweep->trials - 1)));
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vstore(playing->option + lane,
               expected(vload(next[0].option + lane), vload(next[1].option + lane), mean,
                        sweep->discount_factor));
        vstore(playing->slope + lane,
               expected(vload(next[0].slope + lane), vload(next[1].slope + lane), mean,
                        sweep->discount_factor));
    }
}

static void design(DesignBlock block, DesignBlock after_first, size_t trials, size_t others,
                   double a, double b, double *chances) {
    for (size_t k = 0; k < whole_lanes(others + 1); k++)
        chances[k] = k <= others ? (a + (double)k) / (a + b + (double)others) : 0;
    for (size_t wins = 0; wins <= trials; wins++) {
        double chance = (a + (double)wins) / (a + b + (double)trials);
        double *row = block.values + wins * block.stride;
        const double *lost = after_first.values + wins * after_first.stride;
        const double *won = lost + after_first.stride;
#pragma GCC unroll 2
        for (size_t k = 0; k <= others; k += WIDTH) {
            vreal first = vload(lost + k), second = vload(row + k);
            first += chance * (1 + vload(won + k) - first);
            second += vload(chances + k) * (1 + vload(row + k + 1) - second);
            vstore(row + k, vmax(first, second));
        }
    }
}

DEFINE_KERNELS(IndexKernels) = {
    .begin = begin, .retreat = retreat, .play_on = play_on, .design = design};
