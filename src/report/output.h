/* Bytes on their way to a sink. A failure stays in the job, so a renderer checks once. */
#ifndef WALD_REPORT_OUTPUT_H
#define WALD_REPORT_OUTPUT_H

#include "report/printer.h"

typedef struct Output {
    Job *job;
    const wald_sink *sink;
    Text pending;       /* Held back until rows follow or the document ends. */
    size_t skip;        /* Bytes to drop from the next rows: the comma before a list's first. */
    struct Lane *lanes; /* A buffer for each thread. */
} Output;

void output_string(Output *out, const char *string);
void output_repeat(Output *out, char byte, size_t times);

/* Appends block `index` to `to`. */
typedef bool FormatBlock(Job *worker, void *context, size_t index, Text *to);

/* Formats blocks on all threads, and writes them in order after what is pending. */
bool output_blocks(Job *job, Output *out, const char *activity, size_t count, FormatBlock *format,
                   void *context);

/* How many rows make a block that stays in the cache. */
static inline size_t rows_in_block(size_t columns) {
    return 1 + 8192 / (columns + 1);
}

/* A row is each slot's prefix and cell, and then an ending. */
typedef struct Slot {
    Text prefix;
    ColumnReader reader;
    bool is_error; /* It holds the cell's standard error. */
} Slot;

typedef LIST(Slot) Slots;

bool output_rows(Output *out, const Syntax *syntax, const Slots *slots, const char *ending);

/* The rows of a stream as JSON objects, each after a comma, or as CSV with a header. */
bool output_stream(Output *out, const Syntax *syntax, const RowStream *stream);

bool render_json(Output *out, const Document *doc);
bool render_csv(Output *out, const Document *doc);
bool render_text(Output *out, const Document *doc);
bool render_html(Output *out, const Document *doc);
bool render_svg(Output *out, const Document *doc);

/* Whether it is words or a table with something to read. */
bool block_is_shown(const Block *block);

/* The closing sentence of a document that has a method. NULL on failure. */
const char *how_it_is_known(Job *job, const Document *doc);

/* Text with its control characters made harmless, in a terminal's `style` if it has colour. */
void output_styled(Output *out, const char *style, const char *string);
void output_table(Output *out, const Block *block);

#define STYLE_PLAIN ""
#define STYLE_BOLD "\033[1m"
#define STYLE_FAINT "\033[2m"
#define STYLE_BAR "\033[36m"

#endif
