/* The report for a person. */
#include <string.h>

#include "report/figures.h"
#include "report/output.h"

static void output_part(Output *out, const char *style, const char *bytes, size_t length) {
    bool is_styled = out->sink->has_color && *style && length;
    if (is_styled)
        output_string(out, style);
    if (text_append(out->job, &out->pending, bytes, length)) {
        char *end = out->pending.items + out->pending.count;
        for (char *at = end - length; at < end; at++)
            if ((unsigned char)*at < ' ' || *at == 0x7F) /* A label must not drive the terminal. */
                *at = ' ';
    }
    if (is_styled)
        output_string(out, "\033[0m");
}

void output_styled(Output *out, const char *style, const char *string) {
    output_part(out, style, string, strlen(string));
}

size_t line_length(const char *text, size_t width) {
    size_t fitting = 0;
    size_t characters = 0;
    size_t at = 0;
    for (; text[at] && text[at] != '\n'; at++) {
        bool is_gap = text[at] == ' ' && strncmp(text + at, " ±", 3) != 0 &&
                      (at < 2 || strncmp(text + at - 2, "±", 2) != 0);
        if (is_gap)
            fitting = at;
        characters += !utf8_continues(text[at]);
        if (width && characters > width && fitting)
            return fitting;
    }
    return at;
}

static void output_lines(Output *out, const char *style, const char *text, size_t width) {
    while (*text) {
        size_t length = line_length(text, width);
        output_part(out, style, text, length);
        output_string(out, "\n");
        text += length + (text[length] != '\0');
    }
}

static void output_block(Output *out, const Block *block) {
    if (block->rows)
        output_table(out, block);
    else
        output_lines(out, block->kind == BLOCK_HEADING ? STYLE_BOLD : STYLE_PLAIN, block->text,
                     block->kind == BLOCK_VERBATIM ? 0 : out->sink->width);
}

bool block_is_shown(const Block *block) {
    if (block->kind == BLOCK_TABLE || block->kind == BLOCK_WHOLE_TABLE)
        return row_count(block->rows) > 0;
    return block->text && *block->text;
}

const char *how_it_is_known(Job *job, const Document *doc) {
    if (doc->method == WALD_EXACT)
        return "Computed exactly.";
    const char *how = method_names[doc->method];
    if (!doc->draws)
        return text_format(job, "Estimated by %s; ± is one standard error.", how);
    return text_format(job, "Estimated by %s from %s draws; ± is one standard error.", how,
                       figure_rounded((double)doc->draws, SHOWN_DIGITS).text);
}

bool render_text(Output *out, const Document *doc) {
    if (is_streamed(doc))
        return render_csv(out, doc);
    if (doc->headline)
        output_lines(out, STYLE_BOLD, doc->headline, out->sink->width);
    bool follows_heading = false;
    for (size_t i = 0; i < doc->blocks.count; i++) {
        const Block *block = &doc->blocks.items[i];
        if (!block_is_shown(block))
            continue;
        output_repeat(out, '\n', out->pending.count && !follows_heading);
        output_block(out, block);
        follows_heading = block->kind == BLOCK_HEADING;
    }
    const char *closing = doc->method ? how_it_is_known(out->job, doc) : NULL;
    if (closing) {
        output_string(out, "\n");
        output_lines(out, STYLE_FAINT, closing, out->sink->width);
    }
    return !job_failed(out->job);
}
