/* A job's memory: small pieces are cut from shared chunks, and large ones get a chunk each. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/job.h"

enum {
    VECTOR_ALIGNMENT = 64,
    SCALAR_ALIGNMENT = 16,
    SMALLEST_CHUNK = 8 << 10,
    LARGEST_SHARED_CHUNK = 256 << 10,
    HUGE_PAGE = 2 << 20,
    PAGE = 4 << 10,
};

#ifndef __has_feature /* How Clang shows a sanitizer; GCC defines a macro. */
#define __has_feature(feature) 0
#endif

/* Under AddressSanitizer every piece is its own allocation, and the padding that aligns it is out
 * of bounds, so that overruns are seen. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define LARGEST_PIECE 0
#define FORBID(start, end) ASAN_POISON_MEMORY_REGION(start, (size_t)((end) - (start)))
#else
#define LARGEST_PIECE (SMALLEST_CHUNK / 2)
#define FORBID(start, end) ((void)0)
#endif

typedef struct ArenaChunk {
    struct ArenaChunk *previous;
} ArenaChunk;

typedef struct ArenaCleanup {
    struct ArenaCleanup *previous;
    void (*release)(void *);
    void *resource;
} ArenaCleanup;

/* Stands just before a result. Its size keeps the result aligned. */
typedef union ResultHeader {
    Arena memory;
    char padding[VECTOR_ALIGNMENT];
} ResultHeader;

static atomic_size_t *bytes_held(const Job *job) {
    while (job->parent)
        job = job->parent;
    return (atomic_size_t *)&job->bytes_held;
}

size_t job_memory_left(const Job *job) {
    size_t held = job->settings.memory_in_use + atomic_load(bytes_held(job));
    return held < job->settings.memory ? job->settings.memory - held : 0;
}

static char *align_up(char *address, size_t alignment) {
    return address + (-(uintptr_t)address & (alignment - 1));
}

bool job_has_room(Job *job, size_t bytes) {
    return bytes <= job_memory_left(job) ||
           fail(job, WALD_TOO_LARGE,
                "this needs more memory than the limit of %.6g MB; make the problem smaller, or "
                "raise --memory",
                (double)job->settings.memory / 1e6);
}

bool job_foresee(Job *job, size_t item, size_t count, size_t *left) {
    size_t now = job_memory_left(job);
    if (item <= 1)
        *left = now;
    size_t taken = *left - MIN(now, *left);
    return taken <= *left / 8 || job_has_room(job, taken / (item - 1) * (count - item));
}

static char *new_chunk(Job *job, size_t bytes) {
    if (!job_has_room(job, bytes))
        return NULL;
    ArenaChunk *chunk = calloc(1, sizeof *chunk + VECTOR_ALIGNMENT + bytes);
    if (!chunk) {
        job_record(job, WALD_NO_MEMORY, "out of memory");
        return NULL;
    }
    chunk->previous = job->memory.chunks;
    job->memory.chunks = chunk;
    job->memory.bytes += bytes;
    atomic_fetch_add(bytes_held(job), bytes);
    char *start = align_up((char *)(chunk + 1), VECTOR_ALIGNMENT);
    FORBID((char *)(chunk + 1), start);
    FORBID(start + bytes, (char *)(chunk + 1) + VECTOR_ALIGNMENT + bytes);
    if (bytes >= 2 * (size_t)HUGE_PAGE) /* Far fewer page faults, where the system allows it. */
        madvise(align_up(start, PAGE), bytes - PAGE, MADV_HUGEPAGE);
    return start;
}

void *job_allocate(Job *job, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    if (bytes > LARGEST_PIECE)
        return new_chunk(job, bytes);
    Arena *memory = &job->memory;
    size_t alignment = bytes >= VECTOR_ALIGNMENT ? VECTOR_ALIGNMENT : SCALAR_ALIGNMENT;
    if (!memory->next || (size_t)(memory->end - memory->next) < bytes + alignment) {
        size_t room = MIN(MAX(memory->bytes, SMALLEST_CHUNK), LARGEST_SHARED_CHUNK);
        char *start = new_chunk(job, room);
        if (!start)
            return NULL;
        memory->next = start;
        memory->end = start + room;
    }
    char *piece = align_up(memory->next, alignment);
    memory->next = piece + bytes;
    return piece;
}

void *job_allocate_result(Job *job, size_t size) {
    ResultHeader *header = job_allocate(job, 1, sizeof *header + size);
    return header ? header + 1 : NULL;
}

void *job_copy(Job *job, const void *items, size_t count, size_t size) {
    void *copy = job_allocate(job, count, size);
    if (copy && count)
        memcpy(copy, items, count * size);
    return copy;
}

void job_discard(Job *job, void *piece, size_t bytes) {
    if (bytes < SMALLEST_CHUNK)
        return;
    ArenaChunk **link = &job->memory.chunks;
    while (*link && align_up((char *)(*link + 1), VECTOR_ALIGNMENT) != piece)
        link = &(*link)->previous;
    ArenaChunk *chunk = *link;
    if (!chunk)
        return;
    *link = chunk->previous;
    free(chunk);
    job->memory.bytes -= bytes;
    atomic_fetch_sub(bytes_held(job), bytes);
}

bool job_grow(Job *job, void *items_pointer, size_t *capacity, size_t wanted, size_t size) {
    size_t doubled = *capacity ? 2 * *capacity : 4;
    size_t grown = MAX(wanted, doubled);
    void *larger = job_allocate(job, grown, size);
    if (!larger)
        return false;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    if (*capacity)
        memcpy(larger, items, *capacity * size);
    memcpy(items_pointer, &larger, sizeof larger);
    *capacity = grown;
    return true;
}

bool job_defer(Job *job, void (*release)(void *), void *resource) {
    ArenaCleanup *cleanup = NEW(job, ArenaCleanup, 1);
    if (!cleanup) {
        release(resource);
        return false;
    }
    *cleanup = (ArenaCleanup){job->memory.cleanups, release, resource};
    job->memory.cleanups = cleanup;
    return true;
}

static void free_arena(Arena memory) {
    for (ArenaCleanup *cleanup = memory.cleanups; cleanup; cleanup = cleanup->previous)
        cleanup->release(cleanup->resource);
    while (memory.chunks) {
        ArenaChunk *previous = memory.chunks->previous;
        free(memory.chunks);
        memory.chunks = previous;
    }
}

static Arena take_arena(Job *job) {
    Arena memory = job->memory;
    job->memory = (Arena){0};
    atomic_fetch_sub(bytes_held(job), memory.bytes);
    return memory;
}

bool job_end(Job *job, bool outcome) {
    free_arena(take_arena(job));
    return outcome;
}

void job_set_apart(Job *fork, size_t bytes) {
    fork->settings.memory = MIN(bytes, job_memory_left(fork));
    fork->settings.memory_in_use = 0;
    fork->parent = NULL;
}

void job_rejoin(Job *fork, Job *parent) {
    fork->settings = parent->settings;
    fork->parent = parent;
    atomic_fetch_add(bytes_held(parent), atomic_exchange(&fork->bytes_held, 0));
}

void job_merge(Job *fork) {
    Arena *from = &fork->memory;
    Arena *into = &fork->parent->memory;
    ArenaChunk **oldest_chunk = &from->chunks;
    while (*oldest_chunk)
        oldest_chunk = &(*oldest_chunk)->previous;
    *oldest_chunk = into->chunks;
    into->chunks = from->chunks;
    ArenaCleanup **oldest_cleanup = &from->cleanups;
    while (*oldest_cleanup)
        oldest_cleanup = &(*oldest_cleanup)->previous;
    *oldest_cleanup = into->cleanups;
    into->cleanups = from->cleanups;
    into->bytes += from->bytes;
    *from = (Arena){0};
}

void *job_finish(Job *job, void *result) {
    if (result)
        ((ResultHeader *)result - 1)->memory = take_arena(job);
    else
        job_end(job, false);
    return result;
}

void job_resume(Job *job, void *result) {
    Job earlier = job_fork(job);
    earlier.memory = ((ResultHeader *)result - 1)->memory;
    atomic_fetch_add(bytes_held(job), earlier.memory.bytes);
    job_merge(&earlier);
}

size_t result_bytes(const void *result) {
    return ((const ResultHeader *)result - 1)->memory.bytes;
}

void wald_free(void *result) {
    if (result)
        free_arena(((ResultHeader *)result - 1)->memory);
}
