/* What stands behind a wald_model: the text or network that was read, the scenario, and the Model
 * built from them. Changing a constant builds the Model again, since it can change an index or a
 * range of states; files are not read again. Evidence, interventions and questions are added to a
 * copy of the Model that is already built, unless they need its indices or families. */
#ifndef WALD_FORMATS_SOURCE_H
#define WALD_FORMATS_SOURCE_H

#include "model/model.h"

/* The handle's model, which has no questions. */
const Model *source_model(const wald_model *handle);

/* The Model before evidence and interventions. Handles share it if one was made from the other
 * without expanding the text again. */
const Model *source_expansion(const wald_model *handle);

typedef struct Variation {
    wald_scenario scenario; /* On top of the handle's own. A later `set` of a name wins. */
    /* Become Model.questions, in order. A family's name gives a question for each element. */
    wald_strings questions;
} Variation;

/* A model in the job's memory, which the handle must outlive. */
const Model *source_vary(Job *job, const wald_model *handle, const Variation *variation);

/* Constants that are not folded, so that they can move without another expansion. The model then
 * starts with `at_once` pairs of hidden quantities. Where the first of a pair is a constant's
 * position in `names`, that constant has the value of the second. A name may be NULL. */
typedef struct Loosening {
    wald_strings names;
    size_t at_once;
} Loosening;

/* Refuses as WALD_BAD_INPUT if one of them has to be constant, as the end of an index does. */
const Model *source_loosen(Job *job, const wald_model *handle, Loosening loose);

/* The job's forms of wald_model_load and wald_model_parse. `name` stands for the text in messages.
 * The handle lives in the job's memory and is not for wald_free. */
const wald_model *source_load(Job *job, const char *path, const wald_reading *reading);
const wald_model *source_parse(Job *job, const char *name, const char *text,
                               const wald_reading *reading);

/* What it would take to read the handle again: a path or else a text, and the reading. */
typedef struct Origin {
    const char *path, *text;
    wald_reading reading;
} Origin;

Origin source_origin(const wald_model *handle);

/* The text that says all there is to the handle's model; NULL for a network or under a scenario. */
const char *source_text(const wald_model *handle);

/* A handle for a model that was built some other way, as from a payoff table. */
const wald_model *source_wrap(Job *job, const Model *model);

/* Text that stands on top of another model's quantities, as --study does on a table's columns. */
const wald_model *source_extend(Job *job, const Model *base, const char *name, const char *text,
                                const wald_reading *reading);

/* A distribution or a number from the command line: "beta(1, 19)", "500 + 20 * 5%". `name` stands
 * for the text in messages: "--prior". */
bool source_distribution(Job *job, const char *name, const char *text, Distribution *distribution);
bool source_number(Job *job, const char *name, const char *text, double *value);

/* Also takes "{280: 0.3, 300: 0.7}" or one value, and appends those, labels too, to `table`. */
bool source_distribution_or_table(Job *job, const char *name, const char *text,
                                  Distribution *distribution, Masses *table);

bool scenario_is_empty(const wald_scenario *scenario);

#endif
