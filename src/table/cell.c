#include "table/cell.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

enum { LONGEST_NUMBER = 400 };

static const char *const spaces[] = {" ", "\t", "\n", "\u00A0", "\u202F", "\u2009", NULL};
static const char *const minus_signs[] = {"-", "\u2212", "\u2013", NULL};
static const char *const currencies[] = {"$",   "€",   "£",   "¥",   "₹", "₩",
                                         "EUR", "USD", "GBP", "CHF", NULL};
static const char *const group_marks[] = {" ", "\u00A0", "\u202F", "\u2009", "'", "’", NULL};

static bool strip_prefix(Cell *cell, const char *const *choices) {
    for (; *choices && cell->length > 0; choices++) {
        if (**choices != cell->text[0])
            continue;
        size_t length = strlen(*choices);
        if (cell->length >= length && memcmp(cell->text, *choices, length) == 0) {
            *cell = (Cell){cell->text + length, cell->length - length};
            return true;
        }
    }
    return false;
}

/* No affix ends in a digit, as most cells do. */
static bool strip_suffix(Cell *cell, const char *const *choices) {
    for (; *choices && cell->length > 0 && !is_digit(cell->text[cell->length - 1]); choices++) {
        size_t length = strlen(*choices);
        if (cell->length >= length &&
            memcmp(cell->text + cell->length - length, *choices, length) == 0) {
            cell->length -= length;
            return true;
        }
    }
    return false;
}

Cell cell_trim(Cell cell) {
    while (strip_prefix(&cell, spaces) || strip_suffix(&cell, spaces))
        continue;
    return cell;
}

static bool strip_either_end(Cell *cell, const char *const *choices) {
    bool stripped = strip_prefix(cell, choices) || strip_suffix(cell, choices);
    *cell = cell_trim(*cell);
    return stripped;
}

/* What stands around the digits. */
typedef struct Affixes {
    bool negative, money, percent;
} Affixes;

static bool strip_sign(Cell *cell) {
    if (cell->length < 2 || cell->text[0] != '(' || cell->text[cell->length - 1] != ')')
        return strip_either_end(cell, minus_signs);
    *cell = cell_trim((Cell){cell->text + 1, cell->length - 2});
    return true;
}

/* The sign may stand inside or outside the unit: -$5, $-5, ($5), $(5), (5%). */
static Affixes strip_affixes(Cell *cell) {
    Affixes affixes = {.negative = strip_sign(cell)};
    affixes.money = strip_either_end(cell, currencies);
    affixes.percent = !affixes.money && strip_either_end(cell, WORDS("%"));
    if (!affixes.negative && !strip_prefix(cell, WORDS("+")))
        affixes.negative = strip_sign(cell);
    return affixes;
}

static size_t move_digits(Cell *from, char *to, size_t *length) {
    size_t count = 0;
    for (; count < from->length && is_digit(from->text[count]); count++)
        to[(*length)++] = from->text[count];
    *from = (Cell){from->text + count, from->length - count};
    return count;
}

/* Groups have three digits, or two before the last as in India. The first does not start with 0. */
static bool move_whole_part(Cell *from, char mark, char *to, size_t *length) {
    const char *const other_mark[] = {mark == '.' ? "," : ".", NULL};
    size_t count = move_digits(from, to, length);
    bool can_group = count >= 1 && count <= 3 && to[0] != '0', grouped = false;
    while (strip_prefix(from, other_mark) || strip_prefix(from, group_marks)) {
        count = move_digits(from, to, length);
        if (!can_group || count < (mark == '.' ? 2 : 3) || count > 3)
            return false;
        grouped = true;
    }
    return !grouped || count == 3;
}

static bool read_with_mark(Cell cell, char mark, int shift, double *value) {
    char plain[LONGEST_NUMBER];
    size_t length = 0;
    if (cell.length == 0 || cell.length > sizeof plain ||
        !move_whole_part(&cell, mark, plain, &length) || (length == 0 && cell.text[0] != mark))
        return false;
    memcpy(plain + length, cell.text, cell.length);
    if (cell.length > 0 && cell.text[0] == mark)
        plain[length] = '.';
    length += cell.length;
    return number_scan(plain, plain + length, shift, value) == plain + length && isfinite(*value);
}

static bool read_fraction(Cell cell, double *value) {
    const char *slash = memchr(cell.text, '/', cell.length);
    if (!slash)
        return false;
    size_t before = (size_t)(slash - cell.text);
    Cell top = cell_trim((Cell){cell.text, before});
    Cell bottom = cell_trim((Cell){slash + 1, cell.length - before - 1});
    double numerator, denominator;
    if (!number_parse(top.text, top.length, &numerator) ||
        !number_parse(bottom.text, bottom.length, &denominator))
        return false;
    *value = numerator / denominator;
    return isfinite(*value) && !memchr(cell.text, '.', cell.length);
}

static Spelling read_with_affixes(Cell cell, DecimalMark mark, double *value) {
    if (read_fraction(cell, value))
        return SPELT_WHOLE;
    const char *start = cell.text;
    Affixes affixes = strip_affixes(&cell);
    if (cell.length == 0 && affixes.money && affixes.negative) { /* Excel's Accounting format. */
        *value = 0;
        return SPELT_WHOLE;
    }
    int shift = affixes.percent ? -2 : 0;
    double with_point = 0, with_comma = 0;
    bool point = read_with_mark(cell, '.', shift, &with_point);
    bool comma = read_with_mark(cell, ',', shift, &with_comma);
    if (point && comma && with_point != with_comma && affixes.percent) {
        point = with_point < with_comma; /* Percentages are not in the thousands. */
        comma = !point;
    }
    *value = !point || (comma && mark == DECIMAL_COMMA) ? with_comma : with_point;
    /* Dollars and pounds are written with a point, so $60,000 is sixty thousand. */
    bool leading_unit = memchr(start, '$', (size_t)(cell.text - start)) ||
                        memmem(start, (size_t)(cell.text - start), "£", 2);
    if (point && comma && with_point > with_comma && leading_unit) {
        *value = with_point;
        comma = false;
    }
    if (affixes.negative)
        *value = 0 - *value;
    if (point && comma)
        return with_point == with_comma ? SPELT_WHOLE : SPELT_AMBIGUOUS;
    return point ? SPELT_POINT : comma ? SPELT_COMMA : SPELT_AS_TEXT;
}

Spelling cell_read(Cell cell, DecimalMark mark, double *value) {
    if (!number_parse(cell.text, cell.length, value))
        return read_with_affixes(cell, mark, value);
    double size = fabs(*value);
    if (cell.length >= 5 && cell.text[cell.length - 4] == '.' && size >= 1 && size < 1000)
        return mark == DECIMAL_POINT ? SPELT_AMBIGUOUS : read_with_affixes(cell, mark, value);
    return size < 0x1p53 && size != (double)(int64_t)size ? SPELT_POINT : SPELT_WHOLE;
}

bool cell_is_number(Cell cell) {
    double value;
    return cell_read(cell, DECIMAL_UNKNOWN, &value) != SPELT_AS_TEXT;
}
