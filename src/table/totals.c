/* A row is left out only where both its name and its numbers say that it is a total. Neither is
 * enough: a loss can be "none", "partial" or "total", and an option can be two others together.
 * Where one of them says so and the other leaves doubt, the table is refused. */
#include "table/totals.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    LEAST_BARE_TOTAL = 2, /* A smaller number is too often the sum of others by chance. */
    TELLING_TERMS = 8,    /* This many hardly add up to a later number by chance. */
    LONGEST_GROUP = 31,   /* The rows above a first subtotal: a month at most. */
    MOST_STATISTICS = 6,  /* Such as mean, SD, least and greatest, below the data. */
    ROWS_SHOWING_CATEGORY = 2000,
    MOST_ROWS_SEARCHED = 100000 /* A longer table comes from a program, and has no subtotals. */
};

static const double ROUNDING = 1e-6;

/* A mean as it is shown, against the range of its column. */
static const double CLOSELY = 0.02;

/* A SUM whose range misses some rows, or visitors counted once: in a short table, and a long one.
 */
static const double NEARLY = 0.1, ROUGHLY = 0.75;

typedef struct Rows {
    size_t first, end;
} Rows;

/* ---- What the numbers say ---- */

/* A row's numbers, against the sums of some other rows. */
typedef struct Agreement {
    size_t numbers, sums;
    size_t nonzero, large; /* Of the sums. */
    size_t terms;          /* In them, other than 0. */
    bool begins_with_sum;
} Agreement;

/* Unless terms `may_cancel`, an ordinary row is told from a total within a few rows, and
 * zeros are passed over. */
static Agreement compare(const Sheet *sheet, size_t row, Rows rows, double tolerance,
                         bool may_cancel) {
    Agreement found = {0};
    for (size_t column = 0; column < sheet->column_count && rows.first < rows.end; column++) {
        double total, value, sum = 0, size = 0;
        if (!sheet_likely_number(sheet, row, column, &total))
            continue;
        found.numbers++;
        if (total == 0 && !may_cancel)
            continue;
        double largest = may_cancel ? INFINITY : fabs(total) * (1 + tolerance);
        size_t terms = 0;
        for (size_t at = rows.first; at < rows.end && size <= largest; at++) {
            if (!sheet_likely_number(sheet, at, column, &value))
                continue;
            sum += value;
            size += fabs(value);
            terms += value != 0;
        }
        if (size > largest || fabs(sum - total) > tolerance * size)
            continue;
        found.sums++;
        found.nonzero += size > 0;
        bool are_shares = total == 1 && size <= 1 + ROUNDING;
        found.large += (size > LEAST_BARE_TOTAL || are_shares) && terms > 1;
        found.terms += terms > 2 ? terms : 0;
        found.begins_with_sum |= column == 0;
    }
    return found;
}

/* For a row that is named a total. Rates are not sums, so two columns that are may be enough; but
 * among a few small numbers, two can also agree by chance. */
typedef enum Evidence { DIFFERS, MAY_ADD_UP, ADDS_UP } Evidence;

static Evidence weigh(Agreement found) {
    if (2 * found.sums > found.numbers || found.terms >= TELLING_TERMS)
        return ADDS_UP;
    return found.nonzero >= 2 ? MAY_ADD_UP : DIFFERS;
}

/* Whether a number is the mean of the column above it or, loosely, that mean rounded, the median or
 * an end. */
static bool is_statistic(const Sheet *sheet, size_t row, size_t column, double figure,
                         bool loosely) {
    double value, sum = 0, count = 0, below = 0, above = 0, least = INFINITY, greatest = -INFINITY;
    for (size_t at = 0; at < row; at++) {
        if (!sheet_likely_number(sheet, at, column, &value))
            continue;
        sum += value;
        count++;
        below += value < figure;
        above += value > figure;
        least = fmin(least, value);
        greatest = fmax(greatest, value);
    }
    double miss = fabs(sum / count - figure), range = greatest - least;
    if (!loosely || count == 0)
        return miss < CLOSELY * range;
    return miss <= (figure == floor(figure) ? 0.5 : NEARLY * range) ||
           2 * fmax(below, above) <= count || figure == least || figure == greatest;
}

static bool holds_statistics(const Sheet *sheet, size_t row, bool loosely) {
    size_t numbers = 0, statistics = 0;
    for (size_t column = 0; column < sheet->column_count; column++) {
        double figure;
        bool is_number = sheet_likely_number(sheet, row, column, &figure);
        numbers += is_number;
        statistics += is_number && is_statistic(sheet, row, column, figure, loosely);
    }
    return 2 * statistics > numbers;
}

/* As a sample's size does from day to day. */
static size_t count_repeated(const Sheet *sheet, size_t row) {
    size_t count = 0;
    double own, above;
    for (size_t column = 0; column < sheet->column_count; column++)
        count += sheet_likely_number(sheet, row, column, &own) && own != 0 &&
                 sheet_likely_number(sheet, row - 1, column, &above) && own == above;
    return count;
}

/* ---- What the names say ---- */

static bool ends_in(Cell label, const char *const *words, bool is_whole) {
    while (label.length && strchr("sS:", label.text[label.length - 1]))
        label.length--;
    for (; *words; words++) {
        size_t length = strlen(*words);
        if ((is_whole ? label.length == length : label.length >= length) &&
            strncasecmp(label.text + label.length - length, *words, length) == 0)
            return true;
    }
    return false;
}

/* "Subtotal", or "Week 1 Total" as Excel writes it; not "Total hip replacement" or "Lump sum". */
static bool names_total(Cell label) {
    return ends_in(label, WORDS("total", "summe", "gesamt", "ergebni"), false) ||
           ends_in(label, WORDS("sum", "somme", "suma", "totale", "totaal"), true);
}

/* Or another figure that stands with the totals. */
static bool names_average(Cell label) {
    return ends_in(label,
                   WORDS("average", "avg", "mean", "median", "min", "max", "mittelwert",
                         "durchschnitt", "moyenne"),
                   true);
}

static Cell text_at(const Sheet *sheet, size_t row, size_t column) {
    bool has_text =
        !(sheet->given && sheet->given[column].numbers) && !sheet_is_number(sheet, row, column);
    return has_text ? sheet_cell(sheet, row, column, NULL) : (Cell){"", 0};
}

/* The first of a row's cells that holds text. */
static size_t label_column(const Sheet *sheet, size_t row) {
    size_t column = 0;
    while (column + 1 < sheet->column_count && text_at(sheet, row, column).length == 0)
        column++;
    return column;
}

static bool is_same_text(Cell a, Cell b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static bool repeats_text(const Sheet *sheet, size_t row, size_t column) {
    Cell label = text_at(sheet, row, column);
    for (size_t at = 0; at < row && at < ROWS_SHOWING_CATEGORY && label.length > 0; at++) {
        char spare[CELL_SPARE];
        if (is_same_text(label, sheet_cell(sheet, at, column, spare)))
            return true;
    }
    return false;
}

/* It is empty if the text is also in an earlier row, as the value of a category is. */
static Cell label_of(const Sheet *sheet, size_t row) {
    size_t column = label_column(sheet, row);
    return repeats_text(sheet, row, column) ? (Cell){"", 0} : text_at(sheet, row, column);
}

static bool holds_categories(const Sheet *sheet, size_t column) {
    for (size_t row = 0; row < sheet->row_count && row < LONGEST_GROUP; row++)
        if (repeats_text(sheet, row, column) ||
            ends_in(text_at(sheet, row, column), WORDS("partial"), true))
            return true;
    return false;
}

/* A bare "total" may be one of its column's categories, and a few small numbers add up by chance.
 */
static bool may_be_chance(const Sheet *sheet, size_t row, Agreement found) {
    size_t column = label_column(sheet, row);
    if (found.terms >= TELLING_TERMS || found.large >= 2 ||
        !ends_in(text_at(sheet, row, column), WORDS("total"), true))
        return false;
    return holds_categories(sheet, column) ||
           (found.large == 0 && sheet->row_count < TELLING_TERMS);
}

static Evidence evidence_of(const Sheet *sheet, size_t row, Rows rows, double tolerance) {
    Agreement found = compare(sheet, row, rows, tolerance, true);
    bool is_plain =
        tolerance <= ROUNDING && names_total(text_at(sheet, row, label_column(sheet, row)));
    bool is_trivial = rows.first + 2 > rows.end || (!is_plain && found.large == 0);
    Evidence evidence = is_trivial ? DIFFERS : weigh(found);
    return evidence == ADDS_UP && may_be_chance(sheet, row, found) ? MAY_ADD_UP : evidence;
}

/* The length of what stands before the first digit, or NO_INDEX. */
static size_t before_digits(Cell cell) {
    for (size_t i = 0; i < cell.length; i++)
        if (isdigit((unsigned char)cell.text[i]))
            return i;
    return NO_INDEX;
}

/* Whether a row is numbered or dated like the one above it: 9 and 10, L9 and L10, Sep 25 and Oct
 * 25. */
static bool continues_series(const Sheet *sheet, size_t row) {
    char spares[2][CELL_SPARE];
    Cell own = sheet_cell(sheet, row, 0, spares[0]),
         above = sheet_cell(sheet, row - 1, 0, spares[1]);
    return own.length >= above.length && before_digits(own) != NO_INDEX &&
           before_digits(own) == before_digits(above);
}

/* ---- Leaving out, and refusing ---- */

static bool refuse_sums(Job *job, const Sheet *sheet, size_t row) {
    return fail_in_cell(job, sheet, row, NO_INDEX,
                        "this holds the sums of the rows above it; delete it or, if it is data, "
                        "move it to the top");
}

static bool refuse_summary(Job *job, const Sheet *sheet, size_t row, Cell label) {
    return fail_in_cell(job, sheet, row, NO_INDEX,
                        "'%.*s' seems to sum up other rows; delete it or, if it is data, rename it",
                        (int)label.length, label.text);
}

/* The caller's columns are not ours to change, so in them only last rows can be left out. */
static bool leave_out(Job *job, Sheet *sheet, const bool *is_total) {
    size_t stride = sheet->width + 2, kept = 0;
    uint32_t *bounds = (uint32_t *)sheet->bounds;
    for (size_t row = 0; row < sheet->row_count; row++) {
        if (is_total[row])
            continue;
        if (kept < row && sheet->given)
            return refuse_summary(job, sheet, kept, text_at(sheet, kept, 0));
        if (kept < row)
            memcpy(bounds + kept * stride, bounds + row * stride, stride * sizeof *bounds);
        kept++;
    }
    sheet->row_count = kept;
    return true;
}

/* All or none: where "total" is a kind of operation, some such rows add up by chance. A named row
 * that begins or ends the table may be the grand total, which is judged later. */
static bool leave_out_subtotals(Job *job, Sheet *sheet, size_t end) {
    bool *is_total = NEW(job, bool, sheet->row_count), is_sure = false;
    size_t named = 0, telling = 0, odd = NO_INDEX, group = 0, latest = 0, terms = 0;
    for (size_t row = 0; is_total && row < end; row++) {
        if (!names_total(text_at(sheet, row, 0)))
            continue;
        Agreement found = compare(sheet, row, (Rows){group, row}, ROUNDING, true);
        is_total[row] = weigh(found) != DIFFERS && (named > 0 || row + 1 < end);
        if (is_total[row] && found.large > 0) {
            terms += found.terms;
            is_sure |= (telling++ > 0 || weigh(found) == ADDS_UP) &&
                       (terms >= TELLING_TERMS || !may_be_chance(sheet, row, found));
            latest = row;
        }
        if (!is_total[row] && row > 0 && row + 1 < end && odd == NO_INDEX)
            odd = row;
        named += row > 0;
        group = row + 1;
    }
    if (is_sure && odd == NO_INDEX)
        return leave_out(job, sheet, is_total);
    odd = odd == NO_INDEX ? latest : odd;
    return is_total && (telling == 0 || 2 * telling < named ||
                        refuse_summary(job, sheet, odd, text_at(sheet, odd, 0)));
}

static bool leave_out_top_total(Job *job, Sheet *sheet) {
    Cell label = text_at(sheet, 0, 0);
    bool is_named = names_total(label);
    for (size_t row = 1; is_named && row < sheet->row_count && row < LONGEST_GROUP; row++)
        is_named = !is_same_text(label, text_at(sheet, row, 0));
    Evidence evidence =
        is_named ? evidence_of(sheet, 0, (Rows){1, sheet->row_count}, ROUNDING) : DIFFERS;
    if (evidence == DIFFERS)
        return true;
    if (evidence == MAY_ADD_UP || sheet->given)
        return refuse_summary(job, sheet, 0, label);
    sheet->bounds += sheet->width + 2;
    sheet->row_count--;
    return true;
}

/* A prior may stand first. */
static Evidence evidence_above(const Sheet *sheet, size_t row, size_t end, double tolerance) {
    Evidence all = evidence_of(sheet, row, (Rows){0, end}, tolerance);
    Evidence rest = all == ADDS_UP ? all : evidence_of(sheet, row, (Rows){1, end}, tolerance);
    return MAX(rest, all);
}

static bool is_unnamed_total(const Sheet *sheet, size_t row, size_t end) {
    char spare[CELL_SPARE];
    for (size_t column = 0; column < sheet->column_count; column++)
        if (text_at(sheet, row, column).length > 0)
            return false;
    return end > 2 && sheet_cell(sheet, row, 0, spare).length == 0 &&
           sheet_cell(sheet, end - 1, 0, spare).length > 0 &&
           compare(sheet, row, (Rows){0, end}, ROUNDING, true).large >= 2;
}

/* A row of averages goes with the totals next to it. A few rows may be options or states, so among
 * them a name such as "Total replacement" or "All" settles nothing. */
static bool leave_out_last_total(Job *job, Sheet *sheet) {
    size_t last = sheet->row_count - 1;
    size_t row = last - names_average(label_of(sheet, last));
    size_t end = row - (row == last && names_average(label_of(sheet, row - 1)));
    Cell label = label_of(sheet, row);
    bool is_long = end >= TELLING_TERMS, is_named = names_total(label);
    const char *text = text_copy(job, label.text, label.length);
    bool may_be = is_named || (text && (strcasestr(text, "total") || names_alike(text, "all")));
    Evidence evidence = may_be ? evidence_above(sheet, row, end, ROUNDING) : DIFFERS;
    if (may_be ? (is_named || is_long) && evidence == ADDS_UP : is_unnamed_total(sheet, row, end)) {
        sheet->row_count = end;
        return true;
    }
    bool is_doubtful =
        evidence != DIFFERS ||
        (is_named && evidence_above(sheet, row, end, is_long ? ROUGHLY : NEARLY) != DIFFERS);
    return !is_doubtful || refuse_summary(job, sheet, row, label);
}

/* Under any other name. It could also be the outlier that a control chart is there to find. */
static bool check_not_sums(Job *job, const Sheet *sheet, size_t row, size_t least_columns) {
    Agreement found = compare(sheet, row, (Rows){0, row}, ROUNDING, false);
    return found.terms < TELLING_TERMS || 2 * found.nonzero < found.numbers ||
           found.nonzero < least_columns || found.nonzero <= count_repeated(sheet, row) ||
           (!found.begins_with_sum && continues_series(sheet, row)) || refuse_sums(job, sheet, row);
}

/* The name is not enough: Max may be a person, and "average" a rating. */
static bool check_no_statistics(Job *job, const Sheet *sheet) {
    size_t end = sheet->row_count;
    size_t first = end > TELLING_TERMS + MOST_STATISTICS ? end - MOST_STATISTICS : TELLING_TERMS;
    for (size_t row = first; row < end; row++) {
        size_t column = label_column(sheet, row);
        Cell label = text_at(sheet, row, column);
        if (names_average(label) && !repeats_text(sheet, row, column) &&
            holds_statistics(sheet, row, !holds_categories(sheet, column)))
            return refuse_summary(job, sheet, row, label);
    }
    return true;
}

static bool leave_out_named(Job *job, Sheet *sheet) {
    size_t end = sheet->row_count - names_average(label_of(sheet, sheet->row_count - 1));
    return (end > MOST_ROWS_SEARCHED || leave_out_subtotals(job, sheet, end)) &&
           (sheet->row_count < 3 || leave_out_last_total(job, sheet)) &&
           leave_out_top_total(job, sheet) && check_no_statistics(job, sheet);
}

bool totals_leave_out(Job *job, Sheet *sheet) {
    if (sheet->row_count < 3)
        return true;
    if (sheet->column_count > 1 && !leave_out_named(job, sheet))
        return false;
    size_t last = sheet->row_count - 1;
    for (size_t row = 3; row < last && row <= LONGEST_GROUP; row++)
        if (!check_not_sums(job, sheet, row, 2))
            return false;
    return !job_failed(job) && check_not_sums(job, sheet, last, 1);
}
