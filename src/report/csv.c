#include <string.h>

#include "base/number.h"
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

/* Also writes the column's name. */
static bool add_slot(Output *out, Slots *slots, ColumnReader reader, bool is_error) {
    Job *job = out->job;
    const ReportColumn *column = &reader.column;
    Slot slot = {.reader = reader, .is_error = is_error};
    const char *name = text_format(job, "%s%s%s%s", column->within ? column->within : "",
                                   column->within ? "." : "", column->key, is_error ? "_se" : "");
    output_repeat(out, ",", slots->count > 0);
    return name && quote(job, &out->pending, name) &&
           text_append(job, &slot.prefix, ",", slots->count > 0) && PUSH(job, slots, slot);
}

static bool write_table(Output *out, const Node *rows, const ReportColumn *columns, size_t count) {
    Slots slots = {0};
    for (size_t i = 0; i < count; i++) {
        ColumnReader reader = column_reader(rows, columns[i]);
        if (!reader.column.key)
            reader.column.key = columns[i].title ? columns[i].title : "";
        if (!add_slot(out, &slots, reader, false) ||
            (column_states_error(&reader) && !add_slot(out, &slots, reader, true)))
            return false;
    }
    output_string(out, "\n");
    return output_rows(out, &csv_syntax, &slots, "\n");
}

/* One row, of the figures at the top of the tree and in the objects there. */
static bool write_top_figures(Output *out, const Document *doc) {
    LIST(ReportColumn) columns = {0};
    for (size_t i = 0; i < doc->root->members.count; i++) {
        const Node *node = doc->root->members.items[i];
        if (node->kind == NODE_CELL && !PUSH(out->job, &columns, (ReportColumn){node->key}))
            return false;
        for (size_t j = 0; has_members(node) && j < node->members.count; j++) {
            const Node *inner = node->members.items[j];
            if (inner->key && inner->kind == NODE_CELL &&
                !PUSH(out->job, &columns, (ReportColumn){inner->key, .within = node->key}))
                return false;
        }
    }
    Node *root = doc->root;
    Node rows = {root->doc, .kind = NODE_LIST, .members = {&root, 1, 1}};
    return write_table(out, &rows, columns.items, columns.count);
}

bool render_csv(Output *out, const Document *doc) {
    if (doc->main_block == NO_INDEX)
        return write_top_figures(out, doc);
    const Block *table = &doc->blocks.items[doc->main_block];
    if (table->rows->kind == NODE_STREAM)
        return output_stream(out, &csv_syntax, table->rows->stream);
    return write_table(out, table->rows, table->columns, table->column_count);
}
