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

typedef struct wald_reading {
    wald_scenario scenario;
    bool normalize;       /* Rescale the rows of a network's tables that do not sum to 1. */
    const char *encoding; /* Of the data files that the model names. Default: UTF-8. */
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

/* A state, an option or an outcome: a label or, if `label` is NULL, a number. */
typedef struct wald_value {
    const char *label;
    double number;
} wald_value;

/* The value of an expression that needs no model, such as "pnorm(0, 2000, 1500)". */
WALD_API bool wald_calculate(const char *expression, double *value, wald_error *error);

#endif
