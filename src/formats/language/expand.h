/* From statements and a scenario to a Model. */
#ifndef WALD_FORMATS_LANGUAGE_EXPAND_H
#define WALD_FORMATS_LANGUAGE_EXPAND_H

#include "formats/language/syntax.h"
#include "model/model.h"
#include "table/table.h"

/* Limits on what a short text can expand to. */
enum { MOST_INDEX_VALUES = 20000000, MOST_QUANTITIES = 3000000, MOST_OPTIONS = 1000000 };
enum { MOST_OPERATIONS = 200000000 };

/* A data file gains its `table` when it is first needed. */
typedef LIST(wald_file) Files;

/* The file of this name, read from the disk and added if it is not among them. NULL on failure. */
wald_file *files_open(Job *job, Files *files, const char *name, size_t limit);

typedef struct ModelText {
    const char *name;
    Statements statements;
    const Model *base;        /* What the statements are added to, or NULL. */
    const char *folder;       /* Stands before a relative path: "" or "models/". */
    const char *encoding;     /* Of data files. */
    const char *path, *whole; /* The model's file or, if it has none, its text. */
    bool normalize;
    Files files; /* Those given or read so far, the model's own too. */
    Map loose;   /* From names to positions, and the pairs that move them: see source_loosen. */
    size_t mover_pairs;
} ModelText;

/* Adds the files that it reads to text->files. *expansion gets the model as it stood with its new
 * constants, but before the rest of the scenario and the questions. */
Model *expand_model(Job *job, ModelText *text, const wald_scenario *scenario,
                    wald_strings questions, const Model **expansion);

/* The same from such an expansion, whose constants it keeps, without a look at the statements. It
 * refuses as WALD_BAD_INPUT what only expand_model can do, such as a sum over an index. */
Model *extend_model(Job *job, ModelText *text, const Model *expansion,
                    const wald_scenario *scenario, wald_strings questions);

/* A text that needs no model. */
bool expand_number(Job *job, const SourceText *source, double *value);
bool expand_distribution(Job *job, const SourceText *source, Distribution *distribution,
                         Masses *table);

#endif
