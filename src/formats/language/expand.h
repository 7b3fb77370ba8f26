/* From statements and a scenario to a Model. */
#ifndef WALD_FORMATS_LANGUAGE_EXPAND_H
#define WALD_FORMATS_LANGUAGE_EXPAND_H

#include "formats/language/syntax.h"
#include "model/model.h"
#include "table/table.h"

/* Limits on what a short text can expand to. */
enum { MOST_INDEX_VALUES = 20000000, MOST_QUANTITIES = 3000000, MOST_OPTIONS = 1000000 };

typedef struct DataFile {
    const char *path;
    const Sheet *sheet;
} DataFile;

typedef LIST(DataFile) DataFiles;

typedef struct ModelText {
    const char *name;
    Statements statements;
    const Model *base;    /* What the statements are added to, or NULL. */
    const char *folder;   /* Stands before a relative path: "" or "models/". */
    const char *encoding; /* Of data files. */
    DataFiles files;      /* Those read so far. */
} ModelText;

/* Adds the files that it reads to text->files. */
Model *expand_model(Job *job, ModelText *text, const wald_scenario *scenario,
                    wald_strings questions);

/* A text that needs no model. */
bool expand_number(Job *job, const SourceText *source, double *value);
bool expand_distribution(Job *job, const SourceText *source, Distribution *distribution);

#endif
