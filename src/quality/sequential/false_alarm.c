/* The chance that a monitor raises any alarm when all is well.
 *
 * Each count moves the log-likelihood ratio by one step, and each row by an allowance that is the
 * same for every path. Leave the allowances out, and the paths that last started from 0 at the same
 * row differ by whole steps: they form a column, whose values share a phase within the step. With
 * the columns sorted by phase and interleaved, all the cells lie in order of value. A count is then
 * a shift of one array, and each bound cuts off an end of it.
 *
 * That is exact, but the columns grow as many as the rows that a path can last. Over a long period
 * they are a fixed grid of phases instead. A path is put on the grid once, as it leaves 0, and is
 * followed exactly from there, so the rounding does not build up. */
#include <stdlib.h>
#include <string.h>

#include "quality/sequential/monitor.h"
#include "quality/sequential/rule.h"

/* In products of two numbers: a thirtieth of a second, half a second, and about ten. Work that
 * was expected to fit its budget may run to twice that. */
#define QUICK_BUDGET 4e8
#define EXACT_BUDGET 1e10
#define LONG_BUDGET (20 * PASS_BUDGET)
#define MOST_CELLS 5e7
enum { TAP_WORK = 100 };

/* The probabilities of the cells, or of the counts, from `first` to before `end`. */
typedef struct Stretch {
    int64_t first, end;
    double *masses;
} Stretch;

typedef struct Column {
    double phase;
    int64_t level; /* The whole steps in the value of its first cell. */
    bool is_new;
    size_t source; /* A new column's row in the block, or an old one's first place in the band. */
} Column;

/* Values are the ratio, with the sign that makes counts raise it, plus the allowances so far in a
 * block of rows. The cell of a column's rank and a level is number level * columns + rank. */
typedef struct Watch {
    Job *job;
    const BandKernels *kernels;
    const wald_monitor *monitor;
    double step;
    Limits bounds;
    double budget;
    double spacing; /* Of the grid, whose cell k has the value k * spacing; or 0. */
    int64_t stride; /* The number of columns. */
    double allowed;
    LIST(Column) columns;
    LIST(int64_t) starts; /* The cell from which each row of the block starts again. */
    Stretch band;
    double restarting; /* The chance of starting the next row from 0, with no alarm before. */
    double alarm, work;
    LIST(double) buffers[2], taps;
    size_t side;
} Watch;

static bool refuse_work(Job *job) {
    return fail(job, WALD_TOO_LARGE,
                "the chance of a false alarm over these rows would take too long to find");
}

/* Makes the band these cells, all 0, with room to slide up. The old cells stay valid until the next
 * call. */
static bool new_band(Watch *watch, int64_t first, int64_t end) {
    size_t side = watch->side ^= 1, count = first < end ? (size_t)(end - first) : 0;
    if ((double)count > MOST_CELLS)
        return refuse_work(watch->job);
    if (!RESERVE(watch->job, &watch->buffers[side], count + count / 2 + 4 * (size_t)SPREAD_MARGIN))
        return false;
    double *masses =
        memset(watch->buffers[side].items + 2 * (size_t)SPREAD_MARGIN, 0, count * sizeof(double));
    watch->band = count ? (Stretch){first, end, masses} : (Stretch){0, 0, masses};
    return true;
}

/* Adds cells of 0 until the band holds these too, in place if there is room. */
static bool widen_band(Watch *watch, int64_t first, int64_t end) {
    Stretch old = watch->band;
    if (old.first == old.end)
        return new_band(watch, first, end);
    int64_t below = MAX(old.first - first, 0), above = MAX(end - old.end, 0);
    int64_t count = old.end - old.first, place = old.masses - watch->buffers[watch->side].items;
    if (below + SPREAD_MARGIN <= place &&
        place + count + above + SPREAD_MARGIN <= (int64_t)watch->buffers[watch->side].capacity) {
        memset(old.masses - below, 0, (size_t)below * sizeof(double));
        memset(old.masses + count, 0, (size_t)above * sizeof(double));
        watch->band = (Stretch){old.first - below, old.end + above, old.masses - below};
        return true;
    }
    if (!new_band(watch, old.first - below, old.end + above))
        return false;
    memcpy(watch->band.masses + below, old.masses, (size_t)count * sizeof(double));
    return true;
}

static Column column_at(const Watch *watch, double value, bool is_new, size_t source) {
    double level = floor(value / watch->step);
    return (Column){clamp(value - level * watch->step, 0, watch->step),
                    (int64_t)clamp(level, -1e12, 1e12), is_new, source};
}

static int64_t first_cell_above(const Watch *watch, double value) {
    if (watch->spacing > 0)
        return (int64_t)floor(clamp(value / watch->spacing, -1e17, 1e17)) + 1;
    Column place = column_at(watch, value, false, 0);
    const Column *columns = watch->columns.items;
    size_t low = 0;
    for (size_t count = watch->columns.count; count > 0; count /= 2)
        low += columns[low + count / 2].phase <= place.phase ? count - count / 2 : 0;
    return place.level * watch->stride + (int64_t)low;
}

/* ---- Between blocks ---- */

static int by_phase(const void *left, const void *right) {
    const Column *a = left, *b = right;
    if (a->phase != b->phase)
        return a->phase < b->phase ? -1 : 1;
    return a->is_new != b->is_new ? a->is_new - b->is_new
                                  : (a->source > b->source) - (a->source < b->source);
}

/* Keeps the columns that can still matter, and takes the last block's allowances off them. The
 * paths of the others start again. */
static void keep_live_columns(Watch *watch, double negligible) {
    const Stretch *band = &watch->band;
    int64_t stride = (int64_t)watch->columns.count;
    watch->columns.count = 0;
    for (int64_t rank = 0; rank < stride; rank++) {
        int64_t place = ((rank - band->first) % stride + stride) % stride;
        double mass = 0;
        for (int64_t k = place; k < band->end - band->first; k += stride)
            mass += band->masses[k];
        if (mass <= negligible) {
            watch->restarting += watch->monitor->restarts ? mass : 0;
            continue;
        }
        int64_t level = (band->first + place - rank) / stride;
        double value =
            (double)level * watch->step - watch->allowed + watch->columns.items[rank].phase;
        watch->columns.items[watch->columns.count++] =
            column_at(watch, value, false, (size_t)place);
    }
    watch->allowed = 0;
}

/* A block ends before its allowances are large enough to lose digits. */
static bool add_new_columns(Watch *watch, const double *expected, size_t rows_left) {
    size_t most = 32 + watch->columns.count / 4, row = 0;
    double allowed = 0;
    do {
        if (!PUSH(watch->job, &watch->columns, column_at(watch, allowed, true, row)))
            return false;
        allowed += fabs(monitor_allowance(watch->monitor, expected[row]));
    } while (++row < most && row < rows_left && allowed < 100);
    if (!RESERVE(watch->job, &watch->starts, row))
        return false;
    watch->starts.count = row;
    return true;
}

static bool begin_block(Watch *watch, const double *expected, size_t rows_left, double negligible) {
    Stretch old = watch->band;
    int64_t old_stride = watch->stride, old_count = old.end - old.first;
    keep_live_columns(watch, negligible);
    if (!add_new_columns(watch, expected, rows_left))
        return false;
    Column *columns = watch->columns.items;
    qsort(columns, watch->columns.count, sizeof *columns, by_phase);
    int64_t stride = watch->stride = (int64_t)watch->columns.count, first = INT64_MAX,
            end = INT64_MIN;
    for (int64_t rank = 0; rank < stride; rank++) {
        int64_t cell = columns[rank].level * stride + rank, source = (int64_t)columns[rank].source;
        if (columns[rank].is_new) {
            watch->starts.items[source] = cell;
            continue;
        }
        first = MIN(first, cell);
        end = MAX(end, cell + (old_count - 1 - source) / old_stride * stride + 1);
    }
    if (!new_band(watch, first, end))
        return false;
    for (int64_t rank = 0; rank < stride; rank++) {
        int64_t cell = columns[rank].level * stride + rank;
        for (int64_t k = (int64_t)columns[rank].source; !columns[rank].is_new && k < old_count;
             k += old_stride, cell += stride)
            watch->band.masses[cell - first] = old.masses[k];
    }
    return true;
}

/* ---- A row ---- */

static double count_reach(double mean) {
    return 9 * sqrt(mean) + 12;
}

static bool count_masses(Watch *watch, double mean, Stretch *counts) {
    bool is_binary = watch->monitor->family == WALD_BERNOULLI;
    double reach = count_reach(mean), first = is_binary ? 0 : fmax(floor(mean - reach), 0);
    size_t count = is_binary ? 2 : (size_t)(mean + reach - first) + 1;
    if (!RESERVE(watch->job, &watch->taps, count))
        return false;
    *counts = (Stretch){(int64_t)first, (int64_t)first + (int64_t)count, watch->taps.items};
    if (is_binary) {
        counts->masses[0] = 1 - mean;
        counts->masses[1] = mean;
    } else {
        sum_masses(&(Population){WALD_POISSON, mean}, 1, first, count, counts->masses, 1);
    }
    return true;
}

/* How many cells of `from` land before cell `limit`, after this count. */
static size_t landing_before(const Watch *watch, Stretch from, int64_t count, int64_t limit) {
    int64_t first = from.first + count * watch->stride;
    return (size_t)MAX(MIN(limit - first, from.end - from.first), 0);
}

/* What lands before cell `low`, and from `high` on. Each tail only grows as the count moves its
 * way, so no cell is summed twice. */
static Limits sum_tails(Watch *watch, Stretch counts, int64_t low, int64_t high) {
    Stretch from = watch->band;
    Limits stopped = {0, 0};
    size_t summed = 0;
    double tail = 0;
    for (int64_t count = counts.end; count-- > counts.first;) {
        size_t below = landing_before(watch, from, count, low);
        tail += watch->kernels->total(from.masses + summed, below - summed);
        summed = below;
        stopped.low += counts.masses[count - counts.first] * tail;
    }
    summed = (size_t)(from.end - from.first);
    tail = 0;
    for (int64_t count = counts.first; count < counts.end; count++) {
        size_t kept_end = landing_before(watch, from, count, high);
        tail += watch->kernels->total(from.masses + kept_end, summed - kept_end);
        summed = kept_end;
        stopped.high += counts.masses[count - counts.first] * tail;
        watch->work += (double)(kept_end - landing_before(watch, from, count, low)) + TAP_WORK;
    }
    return stopped;
}

/* Makes the band what lands from cell `low` to before `high`. */
static bool spread_counts(Watch *watch, Stretch counts, int64_t low, int64_t high) {
    Stretch *band = &watch->band;
    int64_t shift = counts.first * watch->stride, first = MAX(low, band->first + shift);
    int64_t end = MIN(high, band->end + (counts.end - 1) * watch->stride);
    if (first >= end || band->first == band->end)
        return new_band(watch, 0, 0);
    int64_t held = band->end - band->first, skipped = first - shift - band->first;
    if (!widen_band(watch, band->first, end - shift))
        return false;
    watch->kernels->spread_in_place(
        band->masses, held, skipped, skipped + end - first,
        (Taps){counts.masses, counts.end - counts.first, watch->stride});
    *band = (Stretch){first, end, band->masses + skipped};
    return true;
}

/* Each value that is reached from 0 is shared between the two cells about it. */
static void join_grid(Watch *watch, Stretch counts, double allowance, Limits *stopped) {
    for (int64_t count = counts.first; count < counts.end; count++) {
        double mass = watch->restarting * counts.masses[count - counts.first];
        double value = (double)count * watch->step - allowance;
        if (value <= watch->bounds.low + TOUCH) {
            stopped->low += mass;
        } else if (value >= watch->bounds.high - TOUCH) {
            stopped->high += mass;
        } else {
            double place = (value + watch->allowed) / watch->spacing, share = place - floor(place);
            double *cells = watch->band.masses + ((int64_t)floor(place) - watch->band.first);
            cells[0] += mass * (1 - share);
            cells[1] += mass * share;
        }
    }
}

/* `start` is the cell from which the row starts again, where there is no grid. */
static bool add_row(Watch *watch, double expected, int64_t start) {
    Stretch counts;
    if (!count_masses(watch, expected, &counts))
        return false;
    double allowance = fabs(monitor_allowance(watch->monitor, expected));
    watch->allowed += allowance;
    int64_t low = first_cell_above(watch, watch->bounds.low + TOUCH + watch->allowed);
    int64_t high = first_cell_above(watch, watch->bounds.high - TOUCH + watch->allowed);
    high = MAX(high, low);
    bool has_grid = watch->spacing > 0;
    if (!has_grid) {
        if (!widen_band(watch, start, start + 1))
            return false;
        watch->band.masses[start - watch->band.first] += watch->restarting;
    }
    Limits stopped = sum_tails(watch, counts, low, high);
    if (watch->work > 2 * watch->budget)
        return refuse_work(watch->job);
    if (!spread_counts(watch, counts, low, high) ||
        (has_grid && !widen_band(watch, low - 2, high + 2)))
        return false;
    if (has_grid)
        join_grid(watch, counts, allowance, &stopped);
    bool rises = watch->monitor->ratio > 1;
    watch->alarm += rises ? stopped.high : stopped.low;
    watch->restarting = !watch->monitor->restarts ? 0 : rises ? stopped.low : stopped.high;
    return true;
}

/* ---- All the rows ---- */

/* An alarm that is this near to certain is taken as certain. */
#define CERTAIN 1e-11

/* The rows that will have been read at the end, if alarms go on at their rate so far. */
static double rows_needed(const Watch *watch, size_t done, size_t count) {
    return fmin((double)count, (double)done * log(CERTAIN) / log1p(-fmin(watch->alarm, 1)));
}

/* Where all rows are alike, the tail of the time to an alarm becomes geometric. Its rate is
 * measured over stretches of rows that each add a quarter to those before. */
typedef struct Hazard {
    size_t row;
    double alarm, rate;
} Hazard;

static bool has_settled(Hazard *tail, const Watch *watch, size_t done) {
    if (done < tail->row + tail->row / 4 + 64)
        return false;
    double before = tail->rate, added = (watch->alarm - tail->alarm) / (1 - tail->alarm);
    *tail = (Hazard){done, watch->alarm, -log1p(-added) / (double)(done - tail->row)};
    return fabs(tail->rate - before) < (watch->spacing > 0 ? 1e-5 : 1e-10) * tail->rate;
}

static bool are_alike(const double *expected, size_t count) {
    return count < 2 || memcmp(expected, expected + 1, (count - 1) * sizeof *expected) == 0;
}

static bool follow_rows(Watch *watch, const double *expected, size_t count) {
    bool is_steady = are_alike(expected, count), is_exact = watch->spacing == 0;
    Hazard tail = {0};
    for (size_t done = 0; done < count && watch->alarm < 1 - CERTAIN;) {
        /* A column starts at each row, so all that are dropped hold this share of the alarms. */
        double negligible = (is_steady ? 1e-11 : 1e-8) * watch->alarm / (double)(done + 1) + 1e-200;
        if (is_exact && !begin_block(watch, expected + done, count - done, negligible))
            return false;
        for (size_t row = 0; row < (is_exact ? watch->starts.count : 256) && done < count; row++)
            if (!add_row(watch, expected[done++], is_exact ? watch->starts.items[row] : 0))
                return false;
        if (is_steady && has_settled(&tail, watch, done)) {
            watch->alarm -= (1 - watch->alarm) * expm1(-tail.rate * (double)(count - done));
            break;
        }
        double share = fmin((double)done / rows_needed(watch, done, count), 1);
        double trial = !is_steady ? watch->budget / 50 : is_exact ? QUICK_BUDGET : INFINITY;
        if (watch->work > trial && watch->work > 1.5 * watch->budget * share)
            return refuse_work(watch->job);
        if (!job_progress(watch->job, "Finding the chance of a false alarm", share))
            return false;
    }
    return true;
}

/* As fine as is quick, and never coarse beside the bounds. */
static void lay_grid(Watch *watch, const double *expected, size_t count) {
    double taps = 0, width = watch->bounds.high - watch->bounds.low;
    for (size_t row = 0; row < count; row++)
        taps += watch->monitor->family == WALD_BERNOULLI ? 2 : count_reach(expected[row]);
    double spacing = clamp(width * taps / QUICK_BUDGET, 1e-3, fmin(0.03, width / 150));
    watch->stride = (int64_t)ceil(watch->step / fmax(spacing, 1e-9));
    watch->spacing = watch->step / (double)watch->stride;
    watch->budget = LONG_BUDGET;
}

static bool false_alarm(Job *job, const wald_monitor *monitor, const double *expected, size_t count,
                        double *probability, bool *is_exact) {
    if (!check_monitor(job, monitor))
        return false;
    for (size_t row = 0; row < count; row++)
        if (!check_expected(job, monitor->family, expected[row], row + 1))
            return false;
    const Watch start = {job,
                         KERNELS(job->isa, BandKernels),
                         monitor,
                         fabs(log(monitor->ratio)),
                         monitor->ratio > 1 ? (Limits){monitor->lower, monitor->upper}
                                            : (Limits){-monitor->upper, -monitor->lower},
                         EXACT_BUDGET,
                         .stride = 1,
                         .restarting = 1};
    Watch watch = start;
    if (!(*is_exact = follow_rows(&watch, expected, count))) {
        watch = start;
        lay_grid(&watch, expected, count);
        if (!job_recover(job, WALD_TOO_LARGE) || !follow_rows(&watch, expected, count))
            return false;
    }
    *probability = fmin(watch.alarm, 1);
    return true;
}

bool wald_monitor_false_alarm(const wald_monitor *monitor, const double *expected, size_t count,
                              double *probability, bool *is_exact, const wald_settings *settings,
                              wald_error *error) {
    Job job = job_begin(settings, error);
    return job_end(&job, false_alarm(&job, monitor, expected, count, probability, is_exact));
}
