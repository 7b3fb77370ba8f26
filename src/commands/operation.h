/* How a command is written: describe it, give it a line in commands/list.h, and fill a document.
 *
 *     static bool run(Job *job, const Call *call, Document *doc) {
 *         uint64_t trials = arg_count(call, "trials");
 *         wald_bound bound;
 *         if (!wald_bound_rate(0, trials, arg_number(call, "confidence"), &bound, job->error))
 *             return false;
 *         headline(doc, "The rate is at most %s.", show_percent(doc, bound.upper));
 *         put_number(doc->root, "upper", bound.upper);
 *         return true;
 *     }
 *
 *     const Operation bound_operation = {
 *         {"bound", "Bound a failure rate", "More about it.", "wald bound --trials 300"},
 *         PARAMETERS({"trials", WALD_COUNT, "N", "How many were tried", .required = true},
 *                    {"confidence", WALD_PROBABILITY, "P", "The confidence level", "95%"}),
 *         .run = run};
 *
 * Every argument has been parsed and checked against its type before `run` is called, and
 * job->settings holds --seed, --threads and the like. */
#ifndef WALD_COMMANDS_OPERATION_H
#define WALD_COMMANDS_OPERATION_H

#include "report/chart.h"
#include "report/document.h"

typedef struct Call Call;

/* Parameters that operations share. One of the operation's own with the same name wins. */
typedef enum SharedParameters {
    /* The first positional MODEL or -e, --set, --given, --likelihood, --do, --normalize,
     * --limited-memory and --encoding. */
    TAKES_MODEL = 1,
    TAKES_THREADS = 2,     /* --threads, --memory */
    TAKES_SEED = 4,        /* --seed */
    TAKES_DRAWS = 8,       /* --draws, --precision, --method */
    TAKES_TABLES = 16,     /* --encoding, --sheet */
    TAKES_NO_REPORT = 32,  /* It answers no question, so it has no --html and --svg. */
    TAKES_GRAPH_ONLY = 64, /* A network need not have its probabilities. */
    TAKES_SIMULATION = TAKES_THREADS | TAKES_SEED | TAKES_DRAWS
} SharedParameters;

typedef struct Operation {
    wald_operation about;
    const wald_parameter *parameters;
    size_t parameter_count;
    unsigned takes;
    bool (*run)(Job *job, const Call *call, Document *doc);
} Operation;

#define PARAMETERS(...) COUNTED(wald_parameter, __VA_ARGS__)

/* Frees a public function's result along with the document, and counts it against the memory of
 * later calls. Passes NULL on. */
void *keep(Job *job, void *result);

/* Whether the user gave it; a default does not count. This is how a flag is read. */
bool arg_given(const Call *call, const char *name);

/* These give the value, or the default, or else NULL, NaN, 0, NO_INDEX or an empty list. */
const char *arg_text(const Call *call, const char *name); /* Of any type, as typed. */
double arg_number(const Call *call, const char *name);    /* A number, probability or count. */
uint64_t arg_count(const Call *call, const char *name);
size_t arg_choice(const Call *call, const char *name); /* Its position among the choices. */

/* The names of a WALD_NAMES, trimmed; for other types, each value of a repeatable parameter. */
wald_strings arg_strings(const Call *call, const char *name);

typedef struct NumberList {
    size_t count;
    const double *items;
} NumberList;

NumberList arg_numbers(const Call *call, const char *name);

typedef struct RowList {
    size_t count;
    const size_t *items; /* From 1, in the order typed. */
} RowList;

RowList arg_rows(const Call *call, const char *name);

/* These read the file, unless the caller passed one in memory, and refuse if there is neither.
 * The model has its scenario applied. arg_given(call, "model") is true for -e too. */
const wald_model *arg_model(Job *job, const Call *call);
const struct wald_table *arg_table(Job *job, const Call *call, const char *name);
const struct wald_table *arg_table_as(Job *job, const Call *call, const char *name,
                                      bool keep_empty_rows);

/* The model's file, or NULL if it is given in another way. */
const char *arg_model_path(const Call *call);

/* --set, --given and the rest, for a model that does not come from arg_model. */
wald_reading arg_reading(const Call *call);

wald_format call_format(const Call *call);

/* Refusals of usage: "--a needs --b" if only the first is given, and "--a and --b do not go
 * together" if both are. */
bool arg_needs(Job *job, const Call *call, const char *name, const char *needed);
bool arg_excludes(Job *job, const Call *call, const char *name, const char *other);

/* Cuts NAME=VALUE at `sign`, one of its '=' or NULL. Both parts are trimmed, and the name loses the
 * quotation marks that let it hold a comma. `example` shows the form in the refusal. */
bool split_assignment(Job *job, const char *text, const char *sign, const char *example,
                      const char **name, const char **value);

/* Splits text as a WALD_NAMES is split. Empty on failure. */
wald_strings split_names(Job *job, const char *text);

/* Reads a list or a grid that is part of option `name`, as in --over n=10:200:10. Likewise. */
NumberList parse_numbers(Job *job, const char *name, const char *text);

#endif
