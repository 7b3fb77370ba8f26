#include "commands/quality/samples.h"

#include <string.h>

#include "base/number.h"
#include "commands/quality/observations.h"

/* NO_INDEX where there is none. */
typedef struct Columns {
    size_t count, size, filter;
    const char *wanted; /* In the filter's column. */
} Columns;

/* --size names a column or, failing that, is a number. */
static bool find_columns(Job *job, const Call *call, const Sheet *sheet, Columns *columns,
                         double *one_size) {
    const char *size = arg_text(call, "size"), *only = arg_text(call, "only");
    *columns = (Columns){sheet_column(job, sheet, arg_text(call, "count")), NO_INDEX, NO_INDEX};
    if (size &&
        (sheet_find(sheet, size) != NO_INDEX || !number_parse(size, strlen(size), one_size)))
        columns->size = sheet_column(job, sheet, size);
    if (!only || job_failed(job))
        return !job_failed(job);
    const char *name;
    if (split_assignment(job, only, strchr(only, '='), "--only shift=night", &name,
                         &columns->wanted))
        columns->filter = sheet_column(job, sheet, name);
    return !job_failed(job);
}

static bool is_nothing(Job *job, const Sheet *sheet, size_t row, size_t column) {
    double value;
    return !sheet_is_number(sheet, row, column) ||
           (sheet_number(job, sheet, row, column, &value) && value == 0);
}

/* As on a day when the line stood still. A count that is missing from a sample is another matter.
 */
static bool lacks_sample(Job *job, const Sheet *sheet, const Columns *columns, size_t row) {
    if (columns->size == NO_INDEX)
        return sheet_is_empty(sheet, row, columns->count);
    return is_nothing(job, sheet, row, columns->size) &&
           is_nothing(job, sheet, row, columns->count);
}

static bool is_wanted(Job *job, const Sheet *sheet, const Columns *columns, size_t row) {
    if (columns->filter == NO_INDEX)
        return true;
    const char *cell = sheet_text(job, sheet, row, columns->filter);
    return cell && names_alike(cell, columns->wanted);
}

static bool read_some(Job *job, const Call *call, const Columns *columns, Samples *samples,
                      wald_chart_request *request) {
    const Sheet *sheet = samples->sheet;
    bool skips = arg_given(call, "skip-empty"), has_sizes = columns->size != NO_INDEX;
    size_t *rows = NEW(job, size_t, sheet->row_count), count = 0;
    double *counts = NEW(job, double, sheet->row_count),
           *sizes = NEW(job, double, sheet->row_count);
    for (size_t row = 0; row < sheet->row_count && !job_failed(job); row++) {
        if (!is_wanted(job, sheet, columns, row) ||
            (skips && lacks_sample(job, sheet, columns, row)))
            continue;
        if (sheet_number(job, sheet, row, columns->count, &counts[count]) && has_sizes)
            sheet_number(job, sheet, row, columns->size, &sizes[count]);
        rows[count++] = row + 1;
    }
    samples->rows = rows;
    request->rows = count;
    request->counts = counts;
    request->sizes = has_sizes ? sizes : NULL;
    const char *only = arg_text(call, "only");
    return !job_failed(job) &&
           (count > 0 || fail_in(job, sheet->name, 0, 0, "no row has a sample%s%s",
                                 only ? " with " : "", only ? only : ""));
}

static bool read_all(Job *job, const Sheet *sheet, const Columns *columns,
                     wald_chart_request *request) {
    const double *numbers[2] = {0};
    bool is_read = sheet_number_columns(job, sheet, columns->size == NO_INDEX ? 1 : 2,
                                        (size_t[]){columns->count, columns->size}, numbers);
    request->rows = sheet->row_count;
    request->counts = numbers[0];
    request->sizes = numbers[1];
    return is_read;
}

/* If the row that was refused has no sample, the message says how to pass over it. */
static bool advise_skipping(Job *job, const Sheet *sheet, const Columns *columns) {
    for (size_t row = 0; job->error->status == WALD_BAD_INPUT && row < sheet->row_count; row++)
        if (sheet_line(sheet, row) == job->error->line && lacks_sample(job, sheet, columns, row))
            return fail_further(job, "; --skip-empty passes over rows with no sample");
    return false;
}

static bool check_sizes(Job *job, const Samples *samples, const Columns *columns,
                        const wald_chart_request *request) {
    for (size_t i = 0; request->sizes && request->kind != WALD_CHART_C && i < request->rows; i++)
        if (request->sizes[i] == 0 && request->counts[i] == 0)
            return fail_in_cell(job, samples->sheet, sample_row(samples, i + 1) - 1, columns->size,
                                "a size of 0 is no sample");
    return true;
}

/* The samples among the rows that an option names. */
static RowList samples_named(Job *job, const Call *call, const char *name, const Samples *samples,
                             size_t count) {
    RowList named = arg_rows(call, name);
    size_t rows = samples->sheet->row_count, found = 0;
    if (!samples->rows || named.count == 0)
        return named;
    bool *is_named = NEW(job, bool, rows);
    size_t *positions = NEW(job, size_t, count);
    for (size_t i = 0; i < named.count && !job_failed(job); i++) {
        if (named.items[i] <= rows)
            is_named[named.items[i] - 1] = true;
        else
            job_record(job, WALD_BAD_INPUT, "--%s names row %zu, but the rows run from 1 to %zu",
                       name, named.items[i], rows);
    }
    for (size_t i = 0; i < count && !job_failed(job); i++)
        if (is_named[samples->rows[i] - 1])
            positions[found++] = i + 1;
    return (RowList){found, positions};
}

static bool read_baseline(Job *job, const Call *call, const Samples *samples,
                          wald_chart_request *request) {
    RowList baseline = samples_named(job, call, "baseline", samples, request->rows);
    RowList exclude = samples_named(job, call, "exclude", samples, request->rows);
    request->baseline = baseline.items;
    request->baseline_count = baseline.count;
    request->exclude = exclude.items;
    request->exclude_count = exclude.count;
    return !job_failed(job) &&
           (baseline.count > 0 || !arg_given(call, "baseline") ||
            fail(job, WALD_BAD_INPUT, "none of the rows of --baseline is on the chart"));
}

/* One column, or several joined by spaces. */
static const char **read_labels(Job *job, const Sheet *sheet, const char *text) {
    wald_strings names =
        sheet_find(sheet, text) != NO_INDEX ? (wald_strings){1, &text} : split_names(job, text);
    const char **labels = NULL;
    for (size_t i = 0; i < names.count; i++) {
        size_t column = sheet_column(job, sheet, names.items[i]);
        const char **cells = column == NO_INDEX ? NULL : sheet_texts(job, sheet, column);
        for (size_t row = 0; cells && labels && row < sheet->row_count; row++)
            cells[row] = text_format(job, "%s %s", labels[row], cells[row]);
        if (job_failed(job))
            return NULL;
        labels = cells;
    }
    return labels;
}

bool read_samples(Job *job, const Call *call, Samples *samples, wald_chart_request *request) {
    const Sheet *sheet = read_observations(job, call, "file");
    *samples = (Samples){sheet};
    Columns columns;
    if (!sheet || !find_columns(job, call, sheet, &columns, &request->size))
        return false;
    bool is_read = arg_given(call, "only") || arg_given(call, "skip-empty")
                       ? read_some(job, call, &columns, samples, request)
                       : read_all(job, sheet, &columns, request);
    if (!is_read || !check_sizes(job, samples, &columns, request))
        return advise_skipping(job, sheet, &columns);
    return read_baseline(job, call, samples, request) &&
           (!arg_given(call, "label") ||
            (samples->labels = read_labels(job, sheet, arg_text(call, "label"))));
}
