/* A document as one self-contained page, and its main chart alone. */
#include <string.h>

#include "report/figures.h"
#include "report/output.h"
#include "report/shown_table.h"
#include "report/svg/canvas.h"

/* Every rule is confined to the report, since a notebook puts it inside a page of its own. */
static const char style[] =
    ".wald{--paper:#fff;--text:#1c2128;--faint:#57606a;--rule:#e3e6ea;--accent:#0072b2;"
    "background:var(--paper);color:var(--text);font:15px/1.5 Arial,Helvetica,sans-serif;"
    "max-width:900px;margin:0 auto;padding:24px;overflow-wrap:anywhere;"
    "print-color-adjust:exact}\n"
    "@media screen and (prefers-color-scheme:dark){.wald{--paper:#15191e;--text:#e8ebef;"
    "--faint:#a8b1bb;--rule:#30363d;--accent:#4aa8e8}body:has(>.wald){background:#15191e}}\n"
    ".wald h1{font-size:21px;line-height:1.35;margin:0 0 20px;padding-left:14px;"
    "border-left:5px solid var(--accent)}\n"
    ".wald h2{font-size:17px;margin:28px 0 8px;break-after:avoid}\n"
    ".wald figure,.wald .rows{margin:18px 0;overflow-x:auto}\n"
    ".wald figure{break-inside:avoid;margin:8px -18px}\n"
    ".wald svg{display:block;max-width:100%;min-width:var(--least);height:auto}\n"
    ".wald table{border-collapse:collapse;font-variant-numeric:tabular-nums;color:inherit}\n"
    ".wald tr{break-inside:avoid}\n"
    ".wald td,.wald th{padding:4px 12px;text-align:right;border-bottom:1px solid var(--rule);"
    "background:var(--paper);overflow-wrap:break-word}\n"
    ".wald td{white-space:nowrap}\n"
    ".wald .words{text-align:left;white-space:normal;max-width:28em}\n"
    ".wald th,.wald small,.wald footer{color:var(--faint)}\n"
    ".wald .bar{width:120px}\n"
    ".wald .bar div{height:11px;background:var(--accent)}\n"
    ".wald pre{font:13px/1.4 monospace;white-space:pre-wrap;background:none;color:inherit}\n"
    ".wald footer{margin-top:32px;border-top:1px solid var(--rule);font-size:13px}\n"
    "@media print{.wald{padding:0}.wald svg{min-width:0;max-height:24cm}"
    ".wald figure{margin:0}.wald figure,.wald .rows{overflow:visible}.wald "
    "table{font-size:12px}}\n";

static void output_element(Output *out, const char *opening, const char *text,
                           const char *closing) {
    output_string(out, opening);
    append_escaped(out->job, &out->pending, text, strlen(text));
    output_string(out, closing);
}

static void output_titles(Output *out, const ShownTable *table) {
    output_string(out, "<thead><tr>");
    for (size_t i = 0; i < table->columns.count; i++) {
        const ShownColumn *column = &table->columns.items[i];
        output_element(out, column->is_words ? "<th class=\"words\">" : "<th>",
                       column->reader.column.title, column->has_bar ? "</th><td></td>" : "</th>");
    }
    output_string(out, "</tr></thead>\n");
}

static void output_row(Output *out, const ShownTable *table, size_t row) {
    output_string(out, "<tr>");
    for (size_t i = 0; i < table->columns.count; i++) {
        const ShownColumn *column = &table->columns.items[i];
        const ShownCell *cell = &column->cells[row];
        output_element(out, column->is_words ? "<td class=\"words\">" : "<td>", cell->text, "");
        if (*cell->error)
            output_element(out, "<small>", cell->error, "</small>");
        output_string(out, "</td>");
        if (column->has_bar)
            text_print(out->job, &out->pending,
                       "<td class=\"bar\"><div style=\"width:%ld%%\"></div></td>",
                       lround(100 * cell->bar));
    }
    output_string(out, "</tr>\n");
}

static void output_html_table(Output *out, const Block *block) {
    ShownTable table;
    if (!show_table(out->job, block, true, &table))
        return;
    output_string(out, "<div class=\"rows\"><table>\n");
    if (table.has_titles)
        output_titles(out, &table);
    for (size_t row = 0; row < table.rows; row++) {
        if (table.left_out && row == ROWS_AT_EACH_END)
            text_print(out->job, &out->pending,
                       "<tr><td class=\"words\" colspan=\"%zu\">… %s more rows, which --json gives "
                       "…</td></tr>\n",
                       table.columns.count,
                       figure_rounded((double)table.left_out, SHOWN_DIGITS).text);
        output_row(out, &table, row);
    }
    output_string(out, "</table></div>\n");
}

static void output_figure(Output *out, const Chart *chart) {
    output_string(out, "<figure>");
    append_chart(out->job, &out->pending, chart);
    output_string(out, "</figure>\n");
}

typedef LIST(Block) Blocks;

/* A chart that this model does not allow is no reason to give no report. */
static bool describe_now(Job *job, const Block *block, bool is_optional, Blocks *blocks) {
    Document *later = document_new(job);
    if (!later)
        return false;
    if (!block->describe(job, block->context, later))
        return (is_optional || job->error->status != WALD_TOO_LARGE) && recover_from_chart(job);
    for (size_t i = 0; i < later->blocks.count; i++)
        if (!PUSH(job, blocks, later->blocks.items[i]))
            return false;
    return !later->is_incomplete || fail(job, WALD_NO_MEMORY, "out of memory");
}

static const Chart *main_chart(const Block *blocks, size_t count) {
    const Chart *chart = NULL;
    for (size_t i = 0; i < count; i++)
        if (blocks[i].chart && (!chart || (blocks[i].chart->is_main && !chart->is_main)))
            chart = blocks[i].chart;
    return chart;
}

/* The blocks with their later charts in place, or as many of those as finding the main one takes.
 */
static bool list_blocks(Job *job, const Document *doc, bool wants_all, Blocks *blocks) {
    const Chart *chosen = main_chart(doc->blocks.items, doc->blocks.count);
    bool has_main = chosen && chosen->is_main;
    for (size_t i = 0; i < doc->blocks.count; i++) {
        const Block *block = &doc->blocks.items[i];
        size_t first = blocks->count;
        if (block->kind != BLOCK_LATER_CHARTS
                ? !PUSH(job, blocks, *block)
                : (wants_all || !has_main) && !describe_now(job, block, wants_all, blocks))
            return false;
        for (; first < blocks->count; first++)
            has_main |= blocks->items[first].chart != NULL;
    }
    return true;
}

static void output_block(Output *out, const Block *block) {
    if (block->chart)
        output_figure(out, block->chart);
    else if (!block_is_shown(block) || block->is_text_only)
        return;
    else if (block->rows)
        output_html_table(out, block);
    else if (block->kind == BLOCK_HEADING)
        output_element(out, "<h2>", block->text, "</h2>\n");
    else if (block->kind == BLOCK_VERBATIM)
        output_element(out, "<pre>", block->text, "</pre>\n");
    else
        output_element(out, "<p>", block->text, "</p>\n");
}

static void output_footer(Output *out, const Document *doc) {
    const char *known = doc->method ? how_it_is_known(out->job, doc) : NULL;
    output_string(out, "<footer>\n");
    if (known)
        output_element(out, "<p>", known, "</p>\n");
    text_print(out->job, &out->pending, "<p>Made by Wald %s with seed %ju.%s</p>\n", wald_version(),
               (uintmax_t)doc->settings.seed, doc->command ? " To reproduce it:" : "");
    if (doc->command)
        output_element(out, "<pre>", doc->command, "</pre>\n");
    output_string(out, "</footer>\n");
}

bool render_html(Output *out, const Document *doc) {
    Blocks blocks = {0};
    if (!list_blocks(out->job, doc, true, &blocks))
        return false;
    const Chart *chart = main_chart(blocks.items, blocks.count);
    output_string(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                       "<meta name=\"viewport\" content=\"width=device-width\">\n");
    output_element(out, "<title>", doc->headline ? doc->headline : "Wald", "</title>\n<style>\n");
    output_string(out, style);
    output_string(out, "</style>\n</head>\n<body>\n<main class=\"wald\">\n");
    if (doc->headline)
        output_element(out, "<h1>", doc->headline, "</h1>\n");
    if (chart)
        output_figure(out, chart);
    for (size_t i = 0; i < blocks.count; i++)
        if (!chart || blocks.items[i].chart != chart)
            output_block(out, &blocks.items[i]);
    output_footer(out, doc);
    output_string(out, "</main>\n</body>\n</html>\n");
    return !job_failed(out->job);
}

bool render_svg(Output *out, const Document *doc) {
    Blocks blocks = {0};
    if (!list_blocks(out->job, doc, false, &blocks))
        return false;
    const Chart *chart = main_chart(blocks.items, blocks.count);
    if (!chart)
        return fail(out->job, WALD_UNSUPPORTED,
                    "this answer has no chart; --html gives its text and tables as a page");
    return append_chart(out->job, &out->pending, chart);
}
