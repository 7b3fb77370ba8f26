/* Models: what is uncertain, what has been seen, what can be chosen and what is wanted.
 * A model never changes once made, so threads can share it. Free it with wald_free. */
#ifndef WALD_MODEL_H
#define WALD_MODEL_H

#include "wald/core.h"

typedef struct wald_model wald_model;

/* A list of strings. WALD_STRINGS("a", "b") writes one in place. */
typedef struct wald_strings {
    size_t count;
    const char *const *items;
} wald_strings;

#define WALD_STRINGS(...)                                                                          \
    ((wald_strings){sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *),                  \
                    (const char *const[]){__VA_ARGS__}})

/* Changes to a model, written as on the command line. Zero in any field means none. */
typedef struct wald_scenario {
    wald_strings set;        /* "NAME=VALUE" replaces a constant. */
    wald_strings given;      /* "NAME=STATE", or a condition, is observed. */
    wald_strings likelihood; /* "NAME=0.8,0.1" is soft evidence, in state order. */
    wald_strings fix;        /* "NAME=VALUE" is set from outside, as --do does. */
    bool limited_memory;     /* Each decision knows only its own list. */
} wald_scenario;

/* A file held in memory: its bytes, not compressed, or else a table that stands for it. */
typedef struct wald_file {
    const char *name;
    const char *bytes;
    size_t length;
    const struct wald_table *table; /* It is not copied, so it must outlive the model. */
} wald_file;

typedef struct wald_reading {
    wald_scenario scenario;
    bool normalize;       /* Rescale the rows of a network's tables that do not sum to 1. */
    const char *encoding; /* Of a network or of data files that are not UTF-8. */
    /* Read in place of the model's file, or of data files, of these names. */
    size_t file_count;
    const wald_file *files;
    /* For wald_fit and wald/causal.h: a network's chance nodes may lack their probabilities, which
     * are then uniform, and rows are rescaled. */
    bool graph_only;
} wald_reading;

/* Reads a .wald file or another tool's network, plain or gzipped; "-" is standard input.
 * `reading` and `settings` may be NULL. */
WALD_API wald_model *wald_model_load(const char *path, const wald_reading *reading,
                                     const wald_settings *settings, wald_error *error);

/* The same for text in the model language. Its paths are relative to the working folder. */
WALD_API wald_model *wald_model_parse(const char *text, const wald_reading *reading,
                                      const wald_settings *settings, wald_error *error);

/* The model with further changes, without reading any file again. Free it before `model`. */
WALD_API wald_model *wald_model_with(const wald_model *model, const wald_scenario *scenario,
                                     const wald_settings *settings, wald_error *error);

/* Each file that a model was made from, and NULL past the last. Given these, wald_model_load makes
 * the same model on any machine. */
WALD_API const wald_file *wald_model_file(const wald_model *model, size_t index);

/* A state, an option or an outcome: a label or, if `label` is NULL, a number. */
typedef struct wald_value {
    const char *label;
    double number;
} wald_value;

/* The value of an expression that needs no model, such as "pnorm(0, 2000, 1500)". */
WALD_API bool wald_calculate(const char *expression, double *value, wald_error *error);

#endif
