/* Every command as data: list the operations and their options, run one, and then walk its
 * document or render it. The `wald` command is a client of this header alone. */
#ifndef WALD_COMMANDS_H
#define WALD_COMMANDS_H

#include "wald/model.h"

struct wald_table;

typedef enum wald_parameter_type {
    WALD_FLAG,         /* Takes no value. */
    WALD_TEXT,         /* As typed. */
    WALD_NAMES,        /* "A,B". Commas inside brackets or quotes do not separate. */
    WALD_CHOICE,       /* One of the words in `placeholder`: "sigma|exact|cost". */
    WALD_NUMBER,       /* Finite; "5%" and "1/3" are numbers too. */
    WALD_PROBABILITY,  /* From 0 to 1, or from 0% to 100%. */
    WALD_COUNT,        /* A whole number from 0 to 2^53, such as "1e7". */
    WALD_NUMBERS,      /* "1,2,3", or a grid "FROM:TO:STEP", or both mixed. */
    WALD_ROWS,         /* "1..30" or "15,23", or both mixed. Rows count from 1. */
    WALD_DISTRIBUTION, /* "beta(1, 19)" */
    WALD_FILE,         /* A path to read or write. */
    WALD_TABLE_FILE,   /* A path, "-", or a table in memory. */
    WALD_MODEL_FILE    /* A path, "-", or a model in memory. */
} wald_parameter_type;

/* An option or a positional argument. */
typedef struct wald_parameter {
    const char *name; /* Without dashes. */
    wald_parameter_type type;
    const char *placeholder; /* What stands for the value in help: "FILE". NULL for a flag. */
    const char *help;
    const char *fallback; /* The default, as it would be typed; or NULL. */
    bool positional, required, repeatable;
} wald_parameter;

typedef struct wald_operation {
    const char *name;        /* One word or two: "plan design". */
    const char *summary;     /* One line. */
    const char *description; /* Paragraphs, each on one line; or NULL. */
    const char *example;     /* Command lines, one a line. */
} wald_operation;

/* These give NULL past the last. An operation's own parameters come before those it shares. */
WALD_API const wald_operation *wald_operation_at(size_t index);
WALD_API const wald_parameter *wald_parameter_at(const wald_operation *operation, size_t index);

/* An unknown name is refused with the nearest. */
WALD_API const wald_operation *wald_operation_find(const char *name, wald_error *error);

/* One value for a parameter. Give a repeatable one several times. */
typedef struct wald_argument {
    const char *name;
    const char *text;               /* As it would be typed; NULL for a flag. */
    const wald_model *model;        /* In place of a model's path. */
    const struct wald_table *table; /* In place of a table's path. */
} wald_argument;

typedef enum wald_format {
    WALD_AS_TEXT,
    WALD_AS_JSON,
    WALD_AS_CSV,
    WALD_AS_HTML, /* A self-contained page. Any document can be rendered so. */
    WALD_AS_SVG   /* The main chart; WALD_UNSUPPORTED if there is none. */
} wald_format;

typedef struct wald_request {
    const wald_operation *operation;
    size_t argument_count;
    const wald_argument *arguments;
    wald_format format; /* How the document will be rendered. To walk it, ask for JSON. */
    const char *help;   /* From wald_request_parse: text to show in place of running anything. */
} wald_request;

/* Reads a command line, less the program's name. The words must outlive the request. */
WALD_API wald_request *wald_request_parse(wald_strings words, wald_error *error);

typedef struct wald_document wald_document;

/* Arguments such as "seed" override `settings`, which may be NULL. Models and tables in memory must
 * outlive the document. */
WALD_API wald_document *wald_run(const wald_request *request, const wald_settings *settings,
                                 wald_error *error);

/* True for the document of `serve`, whose server answers on threads of its own until wald_free. */
WALD_API bool wald_document_is_serving(const wald_document *document);

typedef struct wald_sink {
    /* Returns 0, or an errno value. It is called by one thread at a time, but not always the
     * caller's. */
    int (*write)(void *context, const char *bytes, size_t length);
    void *context;
    bool is_terminal; /* Text gets bars beside probabilities. */
    bool has_color;
    size_t width; /* Sentences are wrapped to this many characters; 0 for no wrapping. */
} wald_sink;

/* Streamed rows and some charts are computed as they are written, so this can be long work, and
 * can fail. */
WALD_API bool wald_document_render(const wald_document *document, wald_format format,
                                   const wald_sink *sink, wald_error *error);

typedef enum wald_item_type {
    WALD_ITEM_NULL,
    WALD_ITEM_BOOLEAN, /* `number` is 0 or 1. */
    WALD_ITEM_INTEGER,
    WALD_ITEM_NUMBER,
    WALD_ITEM_STRING,
    WALD_ITEM_NUMBERS, /* A whole list of numbers at once. */
    WALD_ITEM_OBJECT,  /* Its members follow, and then WALD_ITEM_END. */
    WALD_ITEM_LIST,    /* Likewise. */
    WALD_ITEM_END
} wald_item_type;

typedef struct wald_item {
    wald_item_type type;
    const char *key; /* NULL except in an object. Valid only during the visit. */
    double number;
    const char *string;
    size_t count;
    const double *numbers;
} wald_item;

/* Return false to cancel. */
typedef bool wald_visitor(void *context, const wald_item *item);

/* Visits what JSON would hold, in order and on the calling thread, without a trip through text. */
WALD_API bool wald_document_walk(const wald_document *document, wald_visitor *visit, void *context,
                                 wald_error *error);

/* Computes any streamed rows now and keeps them, so that later calls on the document read no file
 * and call none of the callbacks in its settings. */
WALD_API bool wald_document_settle(wald_document *document, wald_error *error);

/* The table that CSV would hold. Its strings are the document's. */
typedef struct wald_frame {
    size_t row_count, column_count;
    const struct wald_column *columns;
    /* What all of a column's cells are: boolean, integer, number or string. Where a column mixes
     * numbers and text, the numbers are written out. */
    const wald_item_type *types;
} wald_frame;

WALD_API wald_frame *wald_document_table(const wald_document *document, wald_error *error);

#endif
