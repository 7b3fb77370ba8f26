/* What a command answers with. Figures are stated once, in a tree whose keys are the JSON keys;
 * tables and charts are views of parts of that tree, and sentences go between them.
 *
 *     headline(doc, "It is worth %s.", show_estimate(doc, value));
 *     put_estimate(doc->root, "value", value);
 *     Node *options = put_object(doc->root, "options");
 *     for (...)
 *         put_estimate(put_object(options, name), "value", option->value);
 *     add_table(doc, options, COLUMNS({"option", "Option", AS_KEY}, {"value", "Expected value"}));
 *
 * Nothing here needs checking: a failure is remembered, every function takes a NULL node, and the
 * framework checks once. Strings are copied; arrays are not. */
#ifndef WALD_REPORT_DOCUMENT_H
#define WALD_REPORT_DOCUMENT_H

#include "base/text.h"
#include "wald/commands.h"

typedef struct Node Node;
typedef struct Block Block;

typedef struct wald_document {
    Job *job; /* While it is being filled. */
    Node *root;
    const char *headline;
    const char *command; /* That gives this document again; or NULL. */
    LIST(Block) blocks;
    size_t main_block; /* The table for CSV, or NO_INDEX. */
    wald_method method;
    uint64_t draws;
    wald_settings settings;
    bool is_incomplete;
    bool is_serving; /* See wald_document_is_serving. */
} Document;

/* The job's result. */
Document *document_new(Job *job);

/* Appends the whole of it in a format, for a file that must be written at once. */
bool document_render(Job *job, const Document *doc, wald_format format, Text *to);

/* Whether its rows are computed as they are written; see stream.h. */
bool is_streamed(const Document *doc);

/* ---- The tree. In a list, `key` is NULL. ---- */

Node *put_object(Node *parent, const char *key);
Node *put_list(Node *parent, const char *key);

/* Appends to a list an object that starts with another's members, which they share. */
Node *put_alike(Node *list, const Node *object);

/* An object of estimates under the user's names, such as `probabilities`. As for a list, their
 * errors go in a twin, `probabilities_se`. */
Node *put_figures(Node *parent, const char *key);

void put_number(Node *parent, const char *key, double number); /* JSON has null if not finite. */
void put_count(Node *parent, const char *key, uint64_t count);
void put_bool(Node *parent, const char *key, bool truth);
void put_string(Node *parent, const char *key, const char *string); /* NULL gives null. */
void put_value(Node *parent, const char *key, wald_value value);
void put_strings(Node *parent, const char *key, wald_strings strings);
Node *put_numbers(Node *parent, const char *key, const double *numbers, size_t count);

/* Also gives `key_se`, unless the error is 0 and the document's method is exact or unstated. */
void put_estimate(Node *parent, const char *key, wald_estimate estimate);

/* Gives `method` and, unless they are 0, `draws`. Text ends by saying how the answer is known. */
void put_method(Document *doc, wald_method method, uint64_t draws);
extern const char *const method_names[WALD_REGRESSION + 1];

/* A list or an object outside the tree, for a table or a chart that JSON should not hold. */
Node *aside_list(Document *doc);
Node *aside_object(Document *doc);

typedef enum FieldType {
    FIELD_NUMBER,
    FIELD_ESTIMATE,
    FIELD_COUNT,
    FIELD_INTEGER,
    FIELD_BOOL,
    FIELD_STRING,
    FIELD_VALUE
} FieldType;

typedef struct Field {
    const char *key;
    size_t offset;
    FieldType type;
} Field;

/* clang-format off */
#define FIELD_AS(key, type, member)                                                                \
    {key, offsetof(type, member), _Generic(((type *)0)->member,                                    \
        double: FIELD_NUMBER, wald_estimate: FIELD_ESTIMATE, uint64_t: FIELD_COUNT,                \
        int64_t: FIELD_INTEGER, bool: FIELD_BOOL, const char *: FIELD_STRING,                      \
        wald_value: FIELD_VALUE)}
/* clang-format on */
#define FIELD(type, member) FIELD_AS(#member, type, member)

/* An array and its length, written in place. */
#define COUNTED(type, ...) (const type[]){__VA_ARGS__}, COUNT_OF(((const type[]){__VA_ARGS__}))
#define FIELDS(...) COUNTED(Field, __VA_ARGS__)

/* A list of objects read straight from an array of structs. It costs no memory and all threads
 * write it, so use it for anything long:
 *     PUT_RECORDS(doc->root, "curve", points, count, FIELDS(FIELD(wald_point, at), ...)) */
#define PUT_RECORDS(parent, key, array, count, ...)                                                \
    put_records(parent, key, array, sizeof *(array), count, __VA_ARGS__)
Node *put_records(Node *parent, const char *key, const void *array, size_t size, size_t count,
                  const Field *fields, size_t field_count);

/* ---- Text, in the order of the calls, but for the headline, which comes first. ---- */

void headline(Document *doc, const char *format, ...) PRINTF_LIKE(2); /* More calls add to it. */
void say(Document *doc, const char *format, ...) PRINTF_LIKE(2);      /* A paragraph. */
void say_each(Document *doc, wald_strings notes); /* Also gives `notes`, if there are any. */
void add_heading(Document *doc, const char *format, ...) PRINTF_LIKE(2);
void add_verbatim(Document *doc, const char *lines); /* Never wrapped. */

/* A heading and lines that stand in for a chart, so a page leaves them out. */
void add_text_picture(Document *doc, const char *heading, const char *lines);

/* Words and figures for a sentence. Never NULL. */
const char *phrase(Document *doc, const char *format, ...) PRINTF_LIKE(2);
const char *show_number(Document *doc, double number); /* 5,200 or 0.123457 */
const char *show_rounded(Document *doc, double number, int significant_digits);
const char *show_count(Document *doc, uint64_t count);             /* 1,000,000 */
const char *show_percent(Document *doc, double probability);       /* 4.87% */
const char *show_estimate(Document *doc, wald_estimate estimate);  /* 5,213 ± 12, or 5,200 */
const char *show_chance(Document *doc, wald_estimate estimate);    /* 4.87% ± 0.02% */
const char *show_supported(Document *doc, wald_estimate estimate); /* 5,213: no error shown */
const char *show_value(Document *doc, wald_value value); /* All digits, as a key needs them. */

/* How many bytes go on the next line, of `width` characters or, if that is 0, of any. A figure is
 * not parted from its error. */
size_t line_length(const char *text, size_t width);

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* ---- Tables ---- */

typedef enum ColumnStyle {
    AS_FIGURE,      /* Whatever the cell holds. Numbers share their decimal places. */
    AS_PERCENT,     /* A probability in text; CSV keeps the fraction. */
    AS_PROBABILITY, /* The same, with a bar on a terminal. */
    AS_KEY,         /* The row's key in its object. */
    AS_POSITION     /* The row's number, from 1. */
} ColumnStyle;

typedef struct ReportColumn {
    /* The member of each row, and the name in CSV. Rows that are bare figures need no such member.
     * A row that lacks it gets an empty cell. */
    const char *key;
    const char *title; /* For text. NULL leaves the column to CSV alone. */
    ColumnStyle style;
    const char *within; /* If the member is in an inner object, such as "posterior", its key. */
    size_t position;    /* If the member is a list from put_numbers, which of them. */
} ReportColumn;

#define COLUMNS(...) COUNTED(ReportColumn, __VA_ARGS__)

/* Shows the members of an object, a list or records as rows; they can be added later. Text leaves
 * out the middle of a table of over 200 rows, and says so. CSV gives the first table or, if there
 * is none, the figures at the top of the tree as one row. */
void add_table(Document *doc, const Node *rows, const ReportColumn *columns, size_t count);

/* The same, with no row left out. */
void add_whole_table(Document *doc, const Node *rows, const ReportColumn *columns, size_t count);

/* The table for CSV in place of the first. Text does not show it. */
void set_csv_table(Document *doc, const Node *rows, const ReportColumn *columns, size_t count);

#endif
