#include "adaptive/contexts.h"

#include "base/text.h"

const size_t *context_columns(Job *job, const Sheet *sheet, size_t *count) {
    size_t *columns = NEW(job, size_t, sheet->column_count);
    for (*count = 0; columns && *count < sheet->column_count; ++*count) {
        const char *name = text_format(job, "x%zu", *count + 1);
        if (!name)
            return NULL;
        if ((columns[*count] = sheet_find(sheet, name)) == NO_INDEX)
            break;
    }
    return columns;
}

const double *numbers_by_row(Job *job, const Sheet *sheet, const size_t *columns, size_t count) {
    const double **numbers = NEW(job, const double *, count);
    double *rows = NEW(job, double, count * sheet->row_count);
    if (!numbers || !rows || (count && !sheet_number_columns(job, sheet, count, columns, numbers)))
        return NULL;
    for (size_t row = 0; row < sheet->row_count; row++)
        for (size_t i = 0; i < count; i++)
            rows[row * count + i] = numbers[i][row];
    return rows;
}
