/* A sheet's names, cells and messages, and the public handle. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "table/cell.h"
#include "table/totals.h"

enum { MOST_NAMES_LISTED = 12 };

static bool parts_words(char c) {
    return c == ' ' || c == '_' || c == '-' || c == '\n';
}

/* The next character in lower case; what parts two words is one space. A sign stays a sign. */
static int next_folded(const char **at, const char *start) {
    char c = *(*at)++;
    if (*at - 1 == start || !parts_words(c) || **at == '\0')
        return c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c;
    while (**at == ' ')
        ++*at;
    return ' ';
}

bool names_alike(const char *a, const char *b) {
    const char *in_a = a, *in_b = b;
    while (*in_a && *in_b)
        if (next_folded(&in_a, a) != next_folded(&in_b, b))
            return false;
    return *in_a == *in_b;
}

/* How many columns answer to the name, and the last of them. */
static size_t count_matches(const Sheet *sheet, const char *name, size_t *found) {
    size_t count = 0;
    for (int exact = 1; exact >= 0 && count == 0; exact--) {
        for (size_t i = 0; i < sheet->column_count; i++) {
            if (exact ? strcmp(sheet->names[i], name) == 0 : names_alike(sheet->names[i], name)) {
                *found = i;
                count++;
            }
        }
    }
    return count;
}

size_t sheet_find(const Sheet *sheet, const char *name) {
    size_t found = NO_INDEX;
    return count_matches(sheet, name, &found) == 1 ? found : NO_INDEX;
}

static const char *listed_names(Job *job, const Sheet *sheet) {
    Text list = {0};
    size_t count = sheet->column_count;
    for (size_t i = 0; i < count && i < MOST_NAMES_LISTED; i++)
        text_print(job, &list, "%s'%s'", list_separator(i, count, " and "), sheet->names[i]);
    if (count > MOST_NAMES_LISTED)
        text_print(job, &list, " and %zu more", count - MOST_NAMES_LISTED);
    return text_string(&list);
}

size_t sheet_column(Job *job, const Sheet *sheet, const char *name) {
    size_t found = 0;
    size_t count = name ? count_matches(sheet, name, &found) : sheet->column_count;
    if (count == 1)
        return found;
    Suggestion search = {.typed = name};
    for (size_t i = 0; name && i < sheet->column_count; i++)
        suggestion_offer(&search, sheet->names[i]);
    if (!name)
        job_record_in(job, sheet->name, sheet->header_line, 0,
                      "there are several columns, %s; name the one to use",
                      listed_names(job, sheet));
    else if (count > 1)
        job_record_in(job, sheet->name, sheet->header_line, sheet_field(sheet, found),
                      "%zu columns are named '%s'; rename all but one", count, name);
    else
        job_record_in(job, sheet->name, sheet->header_line, 0, "there is no column '%s', only %s%s",
                      name, listed_names(job, sheet), suggestion_hint(&search));
    return NO_INDEX;
}

static Cell written_number(double number, char spare[CELL_SPARE]) {
    return (Cell){spare, isnan(number) ? 0 : (size_t)(digits_shortest(spare, number) - spare)};
}

Cell sheet_cell(const Sheet *sheet, size_t row, size_t column, char spare[CELL_SPARE]) {
    if (!sheet->given)
        return sheet_field_text(sheet, row, sheet->fields[column]);
    const wald_column *given = &sheet->given[column];
    if (given->numbers)
        return written_number(given->numbers[row], spare);
    const char *text = given->text[row] ? given->text[row] : "";
    return cell_trim((Cell){text, strlen(text)});
}

size_t sheet_word(const Sheet *sheet, size_t row, size_t column, const char *const *words) {
    char spare[CELL_SPARE];
    Cell cell = sheet_cell(sheet, row, column, spare);
    for (size_t i = 0; words[i]; i++)
        if (cell.length == strlen(words[i]) && strncasecmp(cell.text, words[i], cell.length) == 0)
            return i;
    return NO_INDEX;
}

const char *sheet_text(Job *job, const Sheet *sheet, size_t row, size_t column) {
    char spare[CELL_SPARE];
    Cell cell = sheet_cell(sheet, row, column, spare);
    return text_copy(job, cell.text, cell.length);
}

const char **sheet_texts(Job *job, const Sheet *sheet, size_t column) {
    const char **texts = NEW(job, const char *, sheet->row_count);
    for (size_t row = 0; texts && row < sheet->row_count; row++) {
        texts[row] = sheet_text(job, sheet, row, column);
        if (!texts[row])
            return NULL;
    }
    return texts;
}

size_t sheet_line(const Sheet *sheet, size_t row) {
    return sheet->given ? row + 1 : sheet->lines_before + sheet->bounds[row * (sheet->width + 2)];
}

size_t sheet_field(const Sheet *sheet, size_t column) {
    return (sheet->given ? column : sheet->fields[column]) + 1;
}

void sheet_record(Job *job, const Sheet *sheet, size_t row, size_t column, const char *format,
                  ...) {
    char cause[sizeof job->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t line = sheet_line(sheet, row),
           field = column == NO_INDEX ? 0 : sheet_field(sheet, column);
    if (field && sheet->names[column][0])
        job_record_in(job, sheet->name, line, field, "row %zu, column '%s': %s", line,
                      sheet->names[column], cause);
    else
        job_record_in(job, sheet->name, line, field, "row %zu: %s", line, cause);
}

bool sheet_require_rows(Job *job, const Sheet *sheet) {
    return sheet->row_count > 0 || fail_in(job, sheet->name, sheet->header_line, 0,
                                           "there are no rows of data below the header");
}

wald_table *wald_table_read(const char *path, const wald_table_format *format,
                            const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    const Sheet *sheet = sheet_read(&job, path, format);
    Sheet *result = sheet ? NEW_RESULT(&job, Sheet) : NULL;
    if (result)
        *result = *sheet;
    return job_finish(&job, result);
}

static bool wrap_columns(Job *job, const wald_column *columns, Sheet *sheet) {
    const char **names = NEW(job, const char *, sheet->column_count);
    sheet->names = names;
    sheet->given = COPY(job, wald_column, columns, sheet->column_count);
    if (!names || !sheet->given)
        return false;
    bool has_labels = false; /* Bare numbers come from a program, and have no totals. */
    for (size_t i = 0; i < sheet->column_count; i++) {
        has_labels |= columns[i].text != NULL;
        const char *name = columns[i].name ? columns[i].name : "";
        if (sheet->row_count > 0 && !columns[i].numbers == !columns[i].text)
            return fail(job, WALD_BAD_USAGE, "column '%s' must have either numbers or text", name);
        Cell trimmed = cell_trim((Cell){name, strlen(name)});
        names[i] = text_copy(job, trimmed.text, trimmed.length);
    }
    return !job_failed(job) && sheet_find_mark(job, sheet) &&
           (!has_labels || totals_leave_out(job, sheet)) &&
           (sheet->column_count > 0 || fail(job, WALD_BAD_USAGE, "the table has no columns"));
}

wald_table *wald_table_from_columns(const wald_column *columns, size_t column_count,
                                    size_t row_count, wald_error *error) {
    Job job = job_begin(NULL, error);
    Sheet *sheet = NEW_RESULT(&job, Sheet);
    if (sheet)
        *sheet = (Sheet){.name = "table", .row_count = row_count, .column_count = column_count};
    return job_finish(&job, sheet && wrap_columns(&job, columns, sheet) ? sheet : NULL);
}

size_t wald_table_row_count(const wald_table *table) {
    return table->row_count;
}

double *wald_table_numbers(const wald_table *table, const char *name, wald_error *error) {
    Job job = job_begin(NULL, error), scratch = job_fork(&job);
    size_t bytes = table->row_count * sizeof(double);
    const double *numbers = sheet_numbers_named(&scratch, table, name);
    double *result = numbers ? job_allocate_result(&job, bytes) : NULL;
    if (result)
        memcpy(result, numbers, bytes);
    job_end(&scratch, true);
    return job_finish(&job, result);
}
