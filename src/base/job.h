/* A job is one piece of work: its settings, its first error and the memory it has taken.
 *
 * Every function that can fail takes a job first and returns false or NULL once the error is
 * recorded, so a caller only passes the failure on. Memory is not freed piece by piece: it goes
 * when the job ends, or leaves with the job's result. A job belongs to one thread at a time. */
#ifndef WALD_BASE_JOB_H
#define WALD_BASE_JOB_H

#include <stdatomic.h>
#include <sys/param.h> /* MIN and MAX */

#include "wald/core.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* -1, 0 or 1, as qsort wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The index that stands for "none" or "not found". */
#define NO_INDEX SIZE_MAX

typedef enum InstructionSet { ISA_BASELINE, ISA_AVX2, ISA_AVX512 } InstructionSet;

typedef struct Arena {
    struct ArenaChunk *chunks;
    struct ArenaCleanup *cleanups;
    char *next, *end;
    size_t bytes;
} Arena;

typedef struct Job {
    wald_settings settings; /* `threads` and `memory` are never 0 here. */
    InstructionSet isa;
    wald_error *error;
    size_t worker; /* Inside parallel_for, which thread this is: from 0 to settings.threads - 1. */
    Arena memory;
    struct Job *parent;
    atomic_size_t bytes_held; /* By this job and all its forks; counted at the root. */
} Job;

/* Starts the job of a public function. `settings` may be NULL; `error` is cleared. */
Job job_begin(const wald_settings *settings, wald_error *error);

/* The same from settings and an instruction set that an earlier job worked out, for calls that take
 * nanoseconds. */
static inline Job job_begin_again(const wald_settings *settings, InstructionSet isa,
                                  wald_error *error) {
    error->status = WALD_OK;
    error->message[0] = error->file[0] = error->excerpt[0] = '\0';
    error->line = error->column = error->caret = 0;
    return (Job){*settings, isa, error};
}

/* A job with its parent's settings, error and memory limit, whose memory ends earlier. */
Job job_fork(Job *parent);

/* Frees the job's memory, after which the job can be used again. Returns `outcome`, so that a
 * function can close with `return job_end(&scratch, ok)`. */
bool job_end(Job *job, bool outcome);

/* Limits a new fork to `bytes` of its own, whatever other threads take meanwhile, until it rejoins.
 * It must rejoin before it ends. */
void job_set_apart(Job *fork, size_t bytes);
void job_rejoin(Job *fork, Job *parent);

/* Ends a fork, leaving its memory to its parent. */
void job_merge(Job *fork);

/* Ends the job. If `result` (made by NEW_RESULT) is not NULL it takes the job's memory with it,
 * until wald_free. Returns `result`. */
void *job_finish(Job *job, void *result);

/* Takes a result's memory back, so that it can grow until job_finish. */
void job_resume(Job *job, void *result);

/* How much memory a finished result holds. */
size_t result_bytes(const void *result);

/* Calls `release(resource)` when the job's memory goes, last in first out. On failure it is called
 * at once. */
bool job_defer(Job *job, void (*release)(void *), void *resource);

/* What the memory limit still allows, so that work can be refused before it allocates. */
size_t job_memory_left(const Job *job);
bool job_has_room(Job *job, size_t bytes); /* Fails as an allocation of so much would. */

/* For a loop whose items each keep about as much memory, but the first, which makes what they
 * share. Call it before each, with `*left` kept from call to call. Once they have taken an eighth
 * of the room, it fails if the rest would not fit. */
bool job_foresee(Job *job, size_t item, size_t count, size_t *left);

/* Reports progress, if this is the caller's thread. False once cancelled. */
bool job_progress(Job *job, const char *activity, double done);

/* Zeroed memory, or NULL with the error set. A count of 0 is fine. From 64 bytes up it is aligned
 * for any vector. */
void *job_allocate(Job *job, size_t count, size_t size);
void *job_allocate_result(Job *job, size_t size);
void *job_copy(Job *job, const void *items, size_t count, size_t size);
#define NEW(job, type, count) ((type *)job_allocate(job, count, sizeof(type)))
#define NEW_RESULT(job, type) ((type *)job_allocate_result(job, sizeof(type)))
#define COPY(job, type, items, count) ((type *)job_copy(job, items, count, sizeof(type)))

/* Frees a piece early if it is large and this job's own. Nothing may point into it any more. */
void job_discard(Job *job, void *piece, size_t bytes);

/* A growing array. `LIST(double) list = {0}; if (!PUSH(job, &list, 1.5)) return false;`
 * Growth moves the items. Both macros evaluate `list` more than once. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot be bracketed */          \
        size_t count, capacity;                                                                    \
    }
#define RESERVE(job, list, wanted)                                                                 \
    ((wanted) <= (list)->capacity ||                                                               \
     job_grow(job, &(list)->items, &(list)->capacity, wanted, sizeof *(list)->items))
#define PUSH(job, list, ...)                                                                       \
    (RESERVE(job, list, (list)->count + 1) &&                                                      \
     ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, true))
bool job_grow(Job *job, void *items_pointer, size_t *capacity, size_t wanted, size_t size);

/* Text that was read, and a position in it. Line and column are worked out only for an error. */
typedef struct SourceText {
    const char *name; /* The file, as the user wrote it. */
    const char *bytes;
    size_t length;
} SourceText;

typedef struct Place {
    const SourceText *source; /* NULL where there is no place. */
    size_t offset;
} Place;

/* Records an error, unless there already is one, and is false: `return fail(job, ...)`. A message
 * starts in lower case, gives the cause and then the fix, and has no final full stop. */
#define fail(job, ...) (job_record(job, __VA_ARGS__), false)
void job_record(Job *job, wald_status status, const char *format, ...) PRINTF_LIKE(3);

/* The same for WALD_BAD_INPUT at a place in a text, or at a row and column of a table. */
#define fail_at(job, ...) (job_record_at(job, __VA_ARGS__), false)
void job_record_at(Job *job, Place where, const char *format, ...) PRINTF_LIKE(3);
#define fail_in(job, ...) (job_record_in(job, __VA_ARGS__), false)
void job_record_in(Job *job, const char *file, size_t line, size_t column, const char *format, ...)
    PRINTF_LIKE(5);

/* Adds to the end of the recorded error's message, and is false. */
#define fail_further(job, ...) (job_record_further(job, __VA_ARGS__), false)
void job_record_further(Job *job, const char *format, ...) PRINTF_LIKE(2);

/* Gives the recorded error this place, if it has none yet. */
void job_locate(Job *job, Place where);

static inline bool job_failed(const Job *job) {
    return job->error->status != WALD_OK;
}

/* Forgets the error if it has this status, so that another method can be tried. */
bool job_recover(Job *job, wald_status status);

/* The same after a method that does not fit the problem, or has no room for it. */
static inline bool job_recover_from_method(Job *job) {
    return job_recover(job, WALD_UNSUPPORTED) || job_recover(job, WALD_TOO_LARGE);
}

#endif
