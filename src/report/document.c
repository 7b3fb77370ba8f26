/* A document's sentences and tables. */
#include <stdarg.h>

#include "report/node.h"

Document *document_new(Job *job) {
    Document *doc = NEW_RESULT(job, Document);
    if (!doc)
        return NULL;
    *doc = (Document){.job = job, .main_block = NO_INDEX};
    doc->root = aside_object(doc);
    return doc->root ? doc : NULL;
}

bool is_streamed(const Document *doc) {
    return doc->main_block != NO_INDEX &&
           doc->blocks.items[doc->main_block].rows->kind == NODE_STREAM;
}

bool document_check(Document *doc, bool succeeded) {
    doc->is_incomplete |= !succeeded;
    return succeeded;
}

const char *document_copy(Document *doc, const char *string) {
    if (!string)
        return NULL;
    const char *copy = text_duplicate(doc->job, string);
    return document_check(doc, copy) ? copy : "";
}

void document_add(Document *doc, Block block) {
    document_check(doc, PUSH(doc->job, &doc->blocks, block));
}

static const char *format_list(Document *doc, const char *format, va_list arguments) {
    Text built = {0};
    document_check(doc, text_print_list(doc->job, &built, format, arguments));
    return text_string(&built);
}

const char *phrase(Document *doc, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(doc, format, arguments);
    va_end(arguments);
    return text;
}

void headline(Document *doc, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(doc, format, arguments);
    va_end(arguments);
    doc->headline = doc->headline ? phrase(doc, "%s %s", doc->headline, text) : text;
}

void say(Document *doc, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    document_add(doc, (Block){BLOCK_PARAGRAPH, format_list(doc, format, arguments)});
    va_end(arguments);
}

void say_each(Document *doc, wald_strings notes) {
    for (size_t i = 0; i < notes.count; i++)
        say(doc, "%s", notes.items[i]);
    if (notes.count)
        put_strings(doc->root, "notes", notes);
}

void add_heading(Document *doc, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    document_add(doc, (Block){BLOCK_HEADING, format_list(doc, format, arguments)});
    va_end(arguments);
}

void add_verbatim(Document *doc, const char *lines) {
    document_add(doc, (Block){BLOCK_VERBATIM, document_copy(doc, lines)});
}

void add_text_picture(Document *doc, const char *heading, const char *lines) {
    document_add(doc, (Block){BLOCK_HEADING, document_copy(doc, heading), .is_text_only = true});
    document_add(doc, (Block){BLOCK_VERBATIM, document_copy(doc, lines), .is_text_only = true});
}

static void add_view(Document *doc, BlockKind kind, const Node *rows, const ReportColumn *columns,
                     size_t count) {
    ReportColumn *copies = COPY(doc->job, ReportColumn, columns, count);
    if (!document_check(doc, copies) || !rows)
        return;
    for (size_t i = 0; i < count; i++) {
        copies[i].key = document_copy(doc, columns[i].key);
        copies[i].title = document_copy(doc, columns[i].title);
        copies[i].within = document_copy(doc, columns[i].within);
    }
    if (kind == BLOCK_CSV_TABLE || doc->main_block == NO_INDEX)
        doc->main_block = doc->blocks.count;
    document_add(doc, (Block){kind, .rows = rows, .columns = copies, .column_count = count});
}

void add_table(Document *doc, const Node *rows, const ReportColumn *columns, size_t count) {
    add_view(doc, BLOCK_TABLE, rows, columns, count);
}

void add_whole_table(Document *doc, const Node *rows, const ReportColumn *columns, size_t count) {
    add_view(doc, BLOCK_WHOLE_TABLE, rows, columns, count);
}

void set_csv_table(Document *doc, const Node *rows, const ReportColumn *columns, size_t count) {
    add_view(doc, BLOCK_CSV_TABLE, rows, columns, count);
}

const char *const method_names[] = {[WALD_AUTOMATIC] = "",
                                    [WALD_EXACT] = "exact",
                                    [WALD_SIMULATION] = "simulation",
                                    [WALD_REGRESSION] = "regression"};

void put_method(Document *doc, wald_method method, uint64_t draws) {
    doc->method = method;
    doc->draws = draws;
    put_string(doc->root, "method", method_names[method]);
    if (draws)
        put_count(doc->root, "draws", draws);
}
