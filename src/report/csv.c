/* A document's main table as CSV. */
#include <string.h>

#include "base/number.h"
#include "report/main_table.h"
#include "report/output.h"

/* A spreadsheet would run it. An apostrophe in front keeps it text. */
static bool looks_like_formula(const char *string) {
    const char *start = string + strspn(string, " ");
    double number;
    return *start && strchr("=+-@\t\r\n", *start) && !number_parse(start, strlen(start), &number);
}

static bool quote(Job *job, Text *to, const char *string) {
    bool is_quoted = strpbrk(string, ",;\"\t\r\n") != NULL;
    text_append(job, to, "\"", is_quoted);
    text_append(job, to, "'", looks_like_formula(string));
    for (const char *mark; (mark = strchr(string, '"')); string = mark + 1) {
        text_append(job, to, string, (size_t)(mark + 1 - string));
        text_append(job, to, "\"", 1);
    }
    text_append(job, to, string, strlen(string));
    return text_append(job, to, "\"", is_quoted) && !job_failed(job);
}

const Syntax csv_syntax = {"", quote};

bool render_csv(Output *out, const Document *doc) {
    Job *job = out->job;
    MainColumns columns = {0};
    Slots slots = {0};
    if (main_stream(doc))
        return output_stream(out, &csv_syntax, main_stream(doc));
    if (!main_columns(job, doc, &columns))
        return false;
    for (size_t i = 0; i < columns.count; i++) {
        Slot slot = {.reader = columns.items[i].reader, .is_error = columns.items[i].is_error};
        output_repeat(out, ',', i > 0);
        if (!quote(job, &out->pending, columns.items[i].name) ||
            !text_append(job, &slot.prefix, ",", i > 0) || !PUSH(job, &slots, slot))
            return false;
    }
    output_string(out, "\n");
    return output_rows(out, &csv_syntax, &slots, "\n");
}
