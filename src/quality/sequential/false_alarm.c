/* The exact chance that a monitor raises any alarm when all is well.
 *
 * Each count moves the log-likelihood ratio by one step, and each row by an allowance that is the
 * same for every path. Leave the allowances out, and the paths that last started from 0 at the same
 * row differ by whole steps: they form a column, whose values share a phase within the step. With
 * the columns sorted by phase and interleaved, all the cells lie in order of value. A count is then
 * a shift of one array, and each bound cuts off an end of it. */
#include <stdlib.h>
#include <string.h>

#include "quality/sequential/monitor.h"
#include "quality/sequential/rule.h"

/* In products of two numbers: about twenty seconds. */
#define BUDGET (20 * PASS_BUDGET)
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
    double allowed;
    LIST(Column) columns;
    LIST(int64_t) starts; /* The cell from which each row of the block starts again. */
    Stretch band;
    double restarting; /* The chance of starting the next row from 0, with no alarm before. */
    double alarm, work;
    LIST(double) buffers[2], taps;
    size_t side;
} Watch;

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static bool refuse_work(Job *job) {
    return fail(job, WALD_TOO_LARGE,
                "the exact chance of a false alarm over these rows would take too long to find");
}

/* Makes the band these cells, all 0. The old cells stay valid until the next call. */
static bool new_band(Watch *watch, int64_t first, int64_t end) {
    size_t side = watch->side ^= 1, count = first < end ? (size_t)(end - first) : 0;
    if ((double)count > MOST_CELLS)
        return refuse_work(watch->job);
    if (!RESERVE(watch->job, &watch->buffers[side], count + 1))
        return false;
    double *masses = memset(watch->buffers[side].items, 0, count * sizeof(double));
    watch->band = count ? (Stretch){first, end, masses} : (Stretch){0, 0, masses};
    return true;
}

static Column column_at(const Watch *watch, double value, bool is_new, size_t source) {
    double level = floor(value / watch->step);
    return (Column){clamp(value - level * watch->step, 0, watch->step),
                    (int64_t)clamp(level, -1e12, 1e12), is_new, source};
}

static int64_t first_cell_above(const Watch *watch, double value) {
    Column place = column_at(watch, value, false, 0);
    size_t low = 0, high = watch->columns.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (watch->columns.items[middle].phase > place.phase)
            high = middle;
        else
            low = middle + 1;
    }
    return place.level * (int64_t)watch->columns.count + (int64_t)low;
}

/* ---- Between blocks ---- */

static int by_phase(const void *left, const void *right) {
    const Column *a = left, *b = right;
    if (a->phase != b->phase)
        return a->phase < b->phase ? -1 : 1;
    return a->is_new != b->is_new ? a->is_new - b->is_new
                                  : (a->source > b->source) - (a->source < b->source);
}

/* Keeps the columns that can still matter, and takes the last block's allowances off them. A run
 * from 0 ends in an alarm with a chance of about exp(-upper). */
static void keep_live_columns(Watch *watch) {
    const Stretch *band = &watch->band;
    int64_t stride = (int64_t)watch->columns.count;
    double negligible = fmax(1e-12 * exp(-watch->monitor->upper) * (1 - watch->alarm), 1e-200);
    watch->columns.count = 0;
    for (int64_t rank = 0; rank < stride; rank++) {
        int64_t place = ((rank - band->first) % stride + stride) % stride;
        double mass = 0;
        for (int64_t k = place; k < band->end - band->first; k += stride)
            mass += band->masses[k];
        if (mass <= negligible)
            continue;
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
    size_t most = 32 + watch->columns.count / 8, row = 0;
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

static bool begin_block(Watch *watch, const double *expected, size_t rows_left) {
    Stretch old = watch->band;
    int64_t old_stride = later((int64_t)watch->columns.count, 1), old_count = old.end - old.first;
    keep_live_columns(watch);
    if (!add_new_columns(watch, expected, rows_left))
        return false;
    Column *columns = watch->columns.items;
    qsort(columns, watch->columns.count, sizeof *columns, by_phase);
    int64_t stride = (int64_t)watch->columns.count, first = INT64_MAX, end = INT64_MIN;
    for (int64_t rank = 0; rank < stride; rank++) {
        int64_t cell = columns[rank].level * stride + rank, source = (int64_t)columns[rank].source;
        if (columns[rank].is_new) {
            watch->starts.items[source] = cell;
            continue;
        }
        first = earlier(first, cell);
        end = later(end, cell + (old_count - 1 - source) / old_stride * stride + 1);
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

static bool count_masses(Watch *watch, double mean, Stretch *counts) {
    bool is_binary = watch->monitor->family == WALD_BERNOULLI;
    double reach = 9 * sqrt(mean) + 12, first = is_binary ? 0 : fmax(floor(mean - reach), 0);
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
    int64_t first = from.first + count * (int64_t)watch->columns.count;
    return (size_t)later(earlier(limit - first, from.end - from.first), 0);
}

/* Adds to the band what lands from cell `low` to before `high`, and to `stopped` the rest. Each
 * tail only grows as the count moves its way, so no cell is summed twice. */
static void spread_counts(Watch *watch, Stretch from, Stretch counts, int64_t low, int64_t high,
                          Limits *stopped) {
    size_t summed = 0;
    double tail = 0;
    for (int64_t count = counts.end; count-- > counts.first;) {
        size_t below = landing_before(watch, from, count, low);
        tail += watch->kernels->total(from.masses + summed, below - summed);
        summed = below;
        stopped->low += counts.masses[count - counts.first] * tail;
    }
    summed = (size_t)(from.end - from.first);
    tail = 0;
    for (int64_t count = counts.first; count < counts.end; count++) {
        size_t below = landing_before(watch, from, count, low);
        size_t kept_end = landing_before(watch, from, count, high);
        double chance = counts.masses[count - counts.first];
        tail += watch->kernels->total(from.masses + kept_end, summed - kept_end);
        summed = kept_end;
        stopped->high += chance * tail;
        watch->work += (double)(kept_end - below) + TAP_WORK;
        if (kept_end == below || watch->work > BUDGET)
            continue;
        int64_t cell = from.first + (int64_t)below + count * (int64_t)watch->columns.count;
        watch->kernels->add_scaled(watch->band.masses + (cell - watch->band.first),
                                   from.masses + below, kept_end - below, chance);
    }
}

static bool add_row(Watch *watch, double expected, int64_t start) {
    Stretch counts, old = watch->band, fresh = {start, start + 1, &watch->restarting};
    if (!count_masses(watch, expected, &counts))
        return false;
    watch->allowed += fabs(monitor_allowance(watch->monitor, expected));
    int64_t low = first_cell_above(watch, watch->bounds.low + TOUCH + watch->allowed);
    int64_t high = later(first_cell_above(watch, watch->bounds.high - TOUCH + watch->allowed), low);
    if (old.first == old.end)
        old.first = old.end = start;
    int64_t stride = (int64_t)watch->columns.count;
    if (!new_band(watch, later(low, earlier(old.first, fresh.first) + counts.first * stride),
                  earlier(high, later(old.end, fresh.end) + (counts.end - 1) * stride)))
        return false;
    Limits stopped = {0, 0};
    spread_counts(watch, old, counts, low, high, &stopped);
    spread_counts(watch, fresh, counts, low, high, &stopped);
    bool rises = watch->monitor->ratio > 1;
    watch->alarm += rises ? stopped.high : stopped.low;
    watch->restarting = !watch->monitor->restarts ? 0 : rises ? stopped.low : stopped.high;
    return watch->work <= BUDGET || refuse_work(watch->job);
}

/* An alarm that is this near to certain is taken as certain. */
#define CERTAIN 1e-11

/* The rows that will have been read at the end, if alarms go on at their rate so far. */
static double rows_needed(const Watch *watch, size_t done, size_t count) {
    return fmin((double)count, (double)done * log(CERTAIN) / log1p(-fmin(watch->alarm, 1)));
}

static bool false_alarm(Job *job, const wald_monitor *monitor, const double *expected, size_t count,
                        double *probability) {
    if (!check_monitor(job, monitor))
        return false;
    for (size_t row = 0; row < count; row++)
        if (!check_expected(job, monitor->family, expected[row], row + 1))
            return false;
    Watch watch = {job,
                   KERNELS(job->isa, BandKernels),
                   monitor,
                   fabs(log(monitor->ratio)),
                   monitor->ratio > 1 ? (Limits){monitor->lower, monitor->upper}
                                      : (Limits){-monitor->upper, -monitor->lower},
                   .restarting = 1};
    for (size_t done = 0; done < count && watch.alarm < 1 - CERTAIN;) {
        if (!begin_block(&watch, expected + done, count - done))
            return false;
        for (size_t row = 0; row < watch.starts.count; row++)
            if (!add_row(&watch, expected[done++], watch.starts.items[row]))
                return false;
        double share = fmin((double)done / rows_needed(&watch, done, count), 1);
        if (watch.work > BUDGET / 50 && watch.work > 1.5 * BUDGET * share)
            return refuse_work(job);
        if (!job_progress(job, "Finding the chance of a false alarm", share))
            return false;
    }
    *probability = fmin(watch.alarm, 1);
    return true;
}

bool wald_monitor_false_alarm(const wald_monitor *monitor, const double *expected, size_t count,
                              double *probability, const wald_settings *settings,
                              wald_error *error) {
    Job job = job_begin(settings, error);
    return job_end(&job, false_alarm(&job, monitor, expected, count, probability));
}
