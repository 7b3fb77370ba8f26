/* A table as aligned text. */
#include <math.h>
#include <string.h>

#include "report/figures.h"
#include "report/output.h"
#include "report/shown_table.h"

enum { BAR_WIDTH = 20 };

static void output_aligned(Output *out, const char *style, const char *text, size_t width,
                           bool is_left) {
    size_t padding = width - MIN(width, utf8_width(text, strlen(text)));
    output_repeat(out, ' ', is_left ? 0 : padding);
    output_styled(out, style, text);
    output_repeat(out, ' ', is_left ? padding : 0);
}

static void output_bar(Output *out, double share) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t length = (size_t)lround(share * BAR_WIDTH * 8);
    char bar[3 * (BAR_WIDTH + 1) + 1];
    char *end = bar;
    for (size_t i = 0; i < length / 8; i++)
        end = stpcpy(end, "█");
    stpcpy(end, eighths[length % 8]);
    output_string(out, " ");
    output_aligned(out, STYLE_BAR, bar, BAR_WIDTH, true);
}

/* Row NO_INDEX is the titles. */
static void output_row(Output *out, const ShownTable *table, size_t row) {
    for (size_t i = 0; i < table->columns.count; i++) {
        const ShownColumn *column = &table->columns.items[i];
        output_string(out, "  ");
        if (row == NO_INDEX) {
            output_aligned(out, STYLE_FAINT, column->reader.column.title,
                           column->width + column->error_width, column->is_words);
        } else {
            const ShownCell *cell = &column->cells[row];
            output_aligned(out, STYLE_PLAIN, cell->text, column->width, column->is_words);
            if (column->error_width > 0)
                output_aligned(out, STYLE_FAINT, cell->error, column->error_width, true);
        }
        if (column->has_bar)
            output_bar(out, row == NO_INDEX ? 0 : column->cells[row].bar);
    }
    while (out->pending.count && out->pending.items[out->pending.count - 1] == ' ')
        out->pending.count--;
    output_string(out, "\n");
}

void output_table(Output *out, const Block *block) {
    Job scratch = job_fork(out->job);
    ShownTable table;
    bool ok = show_table(&scratch, block, out->sink->is_terminal, &table);
    if (ok && table.has_titles)
        output_row(out, &table, NO_INDEX);
    for (size_t row = 0; ok && row < table.rows; row++) {
        if (table.left_out && row == ROWS_AT_EACH_END)
            text_print(out->job, &out->pending, "  ... %s more rows, which --json gives ...\n",
                       figure_rounded((double)table.left_out, SHOWN_DIGITS).text);
        output_row(out, &table, row);
    }
    job_end(&scratch, ok);
}
