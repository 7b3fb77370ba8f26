#include "decision/information/sample/dependence.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/sort.h"
#include "decision/information/gains.h"
#include "kernels/block.h"
#include "simulation/regression/regression.h"

enum {
    FEWEST_EXAMINED = 2000,
    FEWEST_REPEATED = 8, /* So few values that repeat are point masses, such as a cost of 0. */
    BATCHES = 32         /* Of a chain. */
};

static const double BEYOND_CHANCE = 3; /* Times the ties that rounding would explain. */

size_t dependence_rows(size_t rows) {
    return (size_t)fmin((double)rows, fmax(FEWEST_EXAMINED, 12 * sqrt((double)rows)));
}

/* Rows sorted into classes by their values in some columns. */
typedef struct Ties {
    size_t *firsts; /* The first row of each row's class. */
    size_t classes, repeated;
} Ties;

static uint64_t mix(uint64_t key, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    key = (key ^ bits ^ bits >> 32) * 0x9E3779B97F4A7C15;
    return key ^ key >> 32;
}

static bool rows_agree(const double *const *columns, const Indices *keys, size_t a, size_t b) {
    for (size_t i = 0; i < keys->count; i++)
        if (columns[keys->items[i]][a] != columns[keys->items[i]][b])
            return false;
    return true;
}

/* A Map would take several times as long, and this runs on every column of every sample. */
static Ties find_ties(Job *job, const double *const *columns, const Indices *keys, size_t rows) {
    size_t size = 1;
    while (size < 4 * rows)
        size *= 2;
    Ties ties = {NEW(job, size_t, rows)};
    Job scratch = job_fork(job);
    uint32_t *slots = NEW(&scratch, uint32_t, size); /* A row, counted from 1. */
    bool *is_repeated = NEW(&scratch, bool, rows);
    for (size_t row = 0; row < rows && !job_failed(job); row++) {
        uint64_t at = 0;
        for (size_t i = 0; i < keys->count; i++)
            at = mix(at, columns[keys->items[i]][row] + 0.0);
        while (slots[at &= size - 1] && !rows_agree(columns, keys, slots[at] - 1, row))
            at++;
        if (!slots[at])
            slots[at] = (uint32_t)row + 1;
        size_t first = ties.firsts[row] = slots[at] - 1;
        ties.classes += first == row;
        ties.repeated += first != row && !is_repeated[first];
        is_repeated[first] = first != row;
    }
    job_end(&scratch, true);
    return ties;
}

typedef struct Survey {
    Job *job;
    const Sheet *sheet;
    const double *const *columns;
    const Indices *outcomes;
    size_t rows;
    Indices grouped, smooth; /* Inputs with few values or labels, and the others. */
    double *chances;         /* For each column, that two draws would agree in it. */
} Survey;

/* Counts and rounded numbers lie on a lattice, whose step is the least gap between them, absolute
 * or relative. The fuller the lattice is, the more draws land on a value that is taken. */
static double chance_of_tie(Job *job, const double *values, size_t rows) {
    double *sorted = COPY(job, double, values, rows);
    if (!sorted)
        return 1;
    sort_numbers(sorted, rows);
    double step = INFINITY, relative_step = INFINITY, filled = 0, count = 1;
    for (size_t i = 1; i < rows; i++) {
        double gap = sorted[i] - sorted[i - 1];
        if (gap > 0 && gap < step)
            step = gap;
        if (gap > 0 && gap < relative_step * fabs(sorted[i]))
            relative_step = gap / fabs(sorted[i]);
    }
    for (size_t i = 1; i < rows; i++) {
        double gap = sorted[i] - sorted[i - 1];
        filled += gap > 0 ? fmax(step, relative_step * fabs(sorted[i])) / gap : 0;
        count += gap > 0;
    }
    return filled / (count * count);
}

/* Whether a column's few values are draws, not levels: most have six digits or more, and their gaps
 * widen and narrow by turns, unlike those of a formula of a count. */
static bool are_irregular(const double *values, Ties ties, size_t rows) {
    double sorted[FEW_VALUES];
    size_t count = 0, long_ones = 0, turns = 0;
    for (size_t row = 0; row < rows && count < ties.classes; row++)
        if (ties.firsts[row] == row)
            sorted[count++] = values[row];
    sort_numbers(sorted, count);
    for (size_t i = 0; i < count; i++) {
        double scaled = sorted[i] * pow(10, 4 - floor(log10(fabs(sorted[i]))));
        long_ones += fabs(scaled - round(scaled)) > 0.01;
    }
    for (size_t i = 3; i < count; i++) {
        double before = sorted[i - 2] - sorted[i - 3], gap = sorted[i - 1] - sorted[i - 2],
               after = sorted[i] - sorted[i - 1];
        turns += gap > 1.01 * fmax(before, after) || 1.01 * gap < fmin(before, after);
    }
    return count > FEWEST_REPEATED && 2 * long_ones > count && 3 * (turns + 1) >= count;
}

/* How many more values repeat than chance allows. */
static double excess_of(Ties ties, double chance) {
    double classes = (double)ties.classes;
    return (double)ties.repeated - FEWEST_REPEATED - BEYOND_CHANCE * chance * classes * classes;
}

/* Whether these columns are a formula of the grouped inputs, and so repeat as those do. */
static bool follows_from_groups(const Survey *survey, const Indices *keys) {
    Ties cells = find_ties(survey->job, survey->columns, &survey->grouped, survey->rows);
    for (size_t row = 0; row < survey->rows && !job_failed(survey->job); row++)
        if (!rows_agree(survey->columns, keys, row, cells.firsts[row]))
            return false;
    return true;
}

/* Whether one column rises and falls exactly with another, or against it. */
static bool moves_with(const double *a, const double *b, size_t rows) {
    bool with = true, against = true;
    for (size_t row = 1; row < rows && (with || against); row++) {
        int first = COMPARE(a[row], a[row - 1]), second = COMPARE(b[row], b[row - 1]);
        with &= first == second;
        against &= first == -second;
    }
    return with || against;
}

/* A formula of one input, such as the logarithm of a count, is no more evidence than that input. */
static void drop_formulas(Survey *survey) {
    Indices *smooth = &survey->smooth;
    for (size_t i = smooth->count; i-- > 0;)
        for (size_t j = 0, column = smooth->items[i]; j < smooth->count; j++) {
            size_t other = smooth->items[j];
            if (j != i && survey->chances[column] > 0 &&
                survey->chances[other] >= survey->chances[column] &&
                moves_with(survey->columns[column], survey->columns[other], survey->rows)) {
                smooth->items[i] = smooth->items[--smooth->count];
                break;
            }
        }
}

/* Sorts the inputs by kind, and gives the one whose values repeat most beyond chance, or NO_INDEX.
 * Calibrated inputs are often resampled while the rest are drawn afresh. */
static size_t find_copied_input(Survey *survey) {
    double *excesses = NEW(survey->job, double, survey->sheet->column_count);
    for (size_t column = 0; column < survey->sheet->column_count && excesses; column++) {
        const double *values = survey->columns[column];
        if (!values)
            continue;
        Job scratch = job_fork(survey->job);
        Ties ties = find_ties(&scratch, survey->columns, &(Indices){&column, 1}, survey->rows);
        bool are_few = ties.classes <= FEW_VALUES,
             is_grouped =
                 is_label(values[0]) || (are_few && !are_irregular(values, ties, survey->rows));
        if (is_grouped || (!are_few && ties.repeated > FEWEST_REPEATED))
            survey->chances[column] =
                is_grouped ? 1 : chance_of_tie(&scratch, values, survey->rows);
        excesses[column] = excess_of(ties, survey->chances[column]);
        job_end(&scratch, true);
        if (!indices_hold(survey->outcomes, column) &&
            !PUSH(survey->job, is_grouped ? &survey->grouped : &survey->smooth, column))
            return NO_INDEX;
    }
    drop_formulas(survey);
    size_t best = NO_INDEX;
    for (size_t i = 0; i < survey->smooth.count; i++) {
        size_t column = survey->smooth.items[i];
        if (excesses[column] > (best == NO_INDEX ? 0 : excesses[best]) &&
            !follows_from_groups(survey, &(Indices){&column, 1}))
            best = column;
    }
    return best;
}

static bool mostly_agrees(const double *values, Ties ties, size_t rows) {
    size_t agreeing = 0;
    for (size_t row = 0; row < rows; row++)
        agreeing += ties.firsts[row] != row && values[row] == values[ties.firsts[row]];
    return 2 * agreeing > rows - ties.classes;
}

/* A row number, or any other column that mostly takes equal steps. */
static bool is_counter(const double *values, size_t rows) {
    size_t even = 0;
    for (size_t row = 2; row < rows; row++)
        even += values[row] != values[row - 1] &&
                values[row] - values[row - 1] == values[row - 1] - values[row - 2];
    return 2 * even > rows;
}

/* Rounding can hide the copies in each input alone, but not in all of them together. A table with
 * no such inputs has only its outcomes to go by. */
static bool find_copied_rows(const Survey *survey, Indices *copied) {
    Job *job = survey->job;
    const Indices *outcomes = survey->outcomes;
    Ties ties = find_ties(job, survey->columns, outcomes, survey->rows);
    if (job_failed(job) || ties.repeated <= FEWEST_REPEATED)
        return false;
    *copied = (Indices){COPY(job, size_t, outcomes->items, outcomes->count), outcomes->count,
                        outcomes->count};
    double chance = 1;
    bool has_inputs = false;
    for (size_t i = 0; i < survey->smooth.count && !job_failed(job); i++) {
        size_t column = survey->smooth.items[i];
        has_inputs |= !is_counter(survey->columns[column], survey->rows);
        if (mostly_agrees(survey->columns[column], ties, survey->rows) && PUSH(job, copied, column))
            chance *= survey->chances[column];
    }
    for (size_t i = 0; !has_inputs && i < outcomes->count; i++)
        chance = fmin(chance, survey->chances[outcomes->items[i]]);
    return !job_failed(job) && excess_of(ties, chance) > 0 && !follows_from_groups(survey, copied);
}

/* Of `values`, less `others` if there are any. Ties are allowed, but not throughout. */
static bool is_in_order(const double *values, const double *others, size_t rows) {
    bool rises = false, falls = false;
    for (size_t row = 1; row < rows && !(rises && falls); row++) {
        double now = values[row] - (others ? others[row] : 0),
               before = values[row - 1] - (others ? others[row - 1] : 0);
        rises |= now > before;
        falls |= now < before;
    }
    return rises != falls;
}

/* The statistic is self-normalised, so that two wild draws side by side do not make a chain. It
 * must beat the luckiest of so many columns. */
static bool is_autocorrelated(const double *values, size_t rows, size_t columns) {
    double mean = 0, sum = 0, squares = 0;
    for (size_t row = 0; row < rows; row++)
        mean += values[row] - values[0];
    mean /= (double)rows;
    for (size_t row = 1; row < rows; row++) {
        double product = (values[row] - values[0] - mean) * (values[row - 1] - values[0] - mean);
        sum += product;
        squares += product * product;
    }
    return sum > sqrt((12 + 2 * log((double)columns)) * squares);
}

static void find_order(const Survey *survey, RowDependence *dependence) {
    const double *const *columns = survey->columns;
    const Indices *outcomes = survey->outcomes;
    for (size_t column = 0; column < survey->sheet->column_count; column++) {
        if (!columns[column] || is_counter(columns[column], survey->rows) ||
            strcasestr(survey->sheet->names[column], "chain"))
            continue;
        dependence->is_sorted |= is_in_order(columns[column], NULL, survey->rows);
        dependence->is_chain |=
            is_autocorrelated(columns[column], survey->rows, survey->sheet->column_count);
    }
    for (size_t i = 0; i < outcomes->count; i++)
        for (size_t j = 0; j < i; j++)
            dependence->is_sorted |=
                is_in_order(columns[outcomes->items[i]], columns[outcomes->items[j]], survey->rows);
    dependence->is_chain &= !dependence->is_sorted;
}

bool dependence_find(Job *job, const Sheet *sheet, const double *const *columns,
                     const Indices *outcomes, RowDependence *dependence) {
    Survey survey = {job,
                     sheet,
                     columns,
                     outcomes,
                     sheet->row_count,
                     .chances = NEW(job, double, sheet->column_count)};
    *dependence = (RowDependence){0};
    if (!survey.chances)
        return false;
    size_t input = find_copied_input(&survey);
    Indices copied = {0};
    if (job_failed(job))
        return false;
    if (input != NO_INDEX ? PUSH(job, &copied, input) : find_copied_rows(&survey, &copied))
        dependence->copied = copied;
    find_order(&survey, dependence);
    return !job_failed(job);
}

/* Each draw's first row, in the chain's order or else shuffled. */
static size_t list_draws(const size_t *firsts, size_t rows, bool shuffled, size_t *draws) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        if (firsts && firsts[row] != row)
            continue;
        size_t at = shuffled ? hash_bytes(&count, sizeof count) % (count + 1) : count;
        draws[count++] = draws[at];
        draws[at] = row;
    }
    return count;
}

/* The rows are lined up draw by draw, and the line is cut into a stretch for each lane. */
bool clusters_arrange(Job *job, size_t rows, const double *const *columns,
                      const RowDependence *dependence, Clusters *clusters) {
    *clusters = (Clusters){0};
    if (dependence->copied.count == 0 && !dependence->is_chain && !dependence->is_sorted)
        return true;
    *clusters = (Clusters){.are_batches = dependence->is_chain,
                           .rows = NEW(job, size_t, rows),
                           .clusters = NEW(job, size_t, rows)};
    Job scratch = job_fork(job);
    const size_t *firsts = dependence->copied.count
                               ? find_ties(&scratch, columns, &dependence->copied, rows).firsts
                               : NULL;
    size_t *draws = NEW(&scratch, size_t, rows), *next = NEW(&scratch, size_t, rows);
    if (job_failed(job))
        return job_end(&scratch, false);
    for (size_t row = 0; firsts && row < rows; row++)
        if (firsts[row] != row) {
            next[row] = next[firsts[row]];
            next[firsts[row]] = row;
        }
    size_t count = list_draws(firsts, rows, !dependence->is_chain, draws);
    size_t place = 0, placed = 0, cluster = 0;
    for (size_t draw = 0; draw < count; draw++) {
        cluster += draw > 0 && (!dependence->is_chain || placed * BATCHES >= (cluster + 1) * rows);
        size_t row = draws[draw];
        do {
            clusters->rows[place] = row;
            clusters->clusters[place] = cluster;
            place = place + LANES < rows ? place + LANES : place % LANES + 1;
            placed++;
        } while ((row = next[row]) != 0);
    }
    clusters->count = cluster + 1;
    return job_end(&scratch, true);
}

/* Deviations from the first row keep the squares small. */
wald_estimate clusters_mean(Job *job, const Clusters *clusters, const double *values, size_t rows) {
    RatioSums sums = {0};
    for (size_t first = 0; !clusters->count && first < rows; first += BLOCK) {
        double deviations[BLOCK];
        size_t count = MIN(rows - first, BLOCK);
        for (size_t i = 0; i < count; i++)
            deviations[i] = values[first + i] - values[0];
        gain_sums_add(&sums, deviations, NULL, count);
    }
    Job scratch = job_fork(job);
    double *totals = NEW(&scratch, double, clusters->count),
           *sizes = NEW(&scratch, double, clusters->count);
    for (size_t row = 0; clusters->count && totals && sizes && row < rows; row++) {
        totals[clusters->clusters[row]] += values[row] - values[0];
        sizes[clusters->clusters[row]]++;
    }
    if (totals && sizes)
        gain_sums_add(&sums, totals, sizes, clusters->count);
    wald_estimate mean = ratio_estimate(&sums);
    return job_end(&scratch, totals && sizes) ? (wald_estimate){values[0] + mean.value, mean.se}
                                              : (wald_estimate){NAN, NAN};
}
