/* What every part of Wald's C API shares: errors, settings, and who frees a result.
 *
 * A function that can fail takes a wald_error last, returns NULL or false on failure, and then has
 * filled the error in. The library never prints, exits or keeps mutable global state. */
#ifndef WALD_CORE_H
#define WALD_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define WALD_API extern "C" __attribute__((visibility("default")))
#else
#define WALD_API extern __attribute__((visibility("default")))
#endif

typedef enum wald_status {
    WALD_OK,
    WALD_BAD_INPUT,   /* A model, file or value is wrong. */
    WALD_BAD_USAGE,   /* Options or arguments are missing or do not go together. */
    WALD_IMPOSSIBLE,  /* The evidence cannot happen. */
    WALD_NO_ANSWER,   /* The input is valid, but there is no answer that can be trusted. */
    WALD_UNSUPPORTED, /* The method asked for does not apply. */
    WALD_TOO_LARGE,   /* A stated limit, such as that on memory, would be passed. */
    WALD_NO_MEMORY,   /* The system refused an allocation. */
    WALD_IO,          /* A file could not be read or written. */
    WALD_CANCELLED    /* The progress callback asked to stop. */
} wald_status;

/* Needs no freeing. Strings are UTF-8, and empty where they do not apply. */
typedef struct wald_error {
    wald_status status;
    char message[1024]; /* The cause and the fix. */
    char file[512];
    size_t line, column; /* From 1; 0 if unknown. In a table, the row and the column. */
    char excerpt[256];   /* The text of that line, or of the part around the column. */
    size_t caret;        /* How many characters of the excerpt stand before the fault. */
} wald_error;

/* Writes "FILE:LINE:COLUMN: message", then the excerpt with a caret under it, cut to fit. */
WALD_API void wald_error_format(const wald_error *error, char *buffer, size_t size);

typedef enum wald_method {
    WALD_AUTOMATIC, /* In settings: exact where possible. Never in a result. */
    WALD_EXACT,
    WALD_SIMULATION,
    WALD_REGRESSION
} wald_method;

/* Called now and then during long work, always on the calling thread. `done` runs from 0 to 1, or
 * is NaN where the end is unknown. Return false to cancel. */
typedef bool wald_progress(void *context, const char *activity, double done);

/* Takes over one pass of a simulation, on the calling thread; see wald/cluster.h. */
typedef struct wald_pass wald_pass;
typedef bool wald_distribute(void *context, wald_pass *pass);

/* Zero in any field means its default, and a NULL pointer to settings means all defaults. */
typedef struct wald_settings {
    wald_method method;
    uint64_t seed;
    uint64_t draws;
    double precision; /* Draw until the headline figure's standard error is this or less. */
    size_t threads;   /* Default: all cores. Never changes an answer. */
    size_t memory;    /* In bytes. Default: half the machine's. */
    wald_progress *progress;
    void *progress_context;
    wald_distribute *distribute;
    void *distribute_context;
    size_t memory_in_use; /* What the caller holds already, which counts against `memory`. */
} wald_settings;

/* A figure and its standard error, which is 0 if the figure is exact. */
typedef struct wald_estimate {
    double value, se;
} wald_estimate;

/* Frees any handle or result that this library returned, and all that it points to. Takes NULL. */
WALD_API void wald_free(void *result);

WALD_API const char *wald_version(void);

#endif
