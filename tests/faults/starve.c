/* Usage: starve every|distinct COMMAND [ARGUMENTS]
 *
 * Runs a `wald` command once for each allocation that it makes, failing that one, and then under
 * rising limits on memory. A run must say that memory ran out or else give the usual output.
 * `distinct` fails only the first allocation from each chain of callers.
 *
 * The allocations of the libraries that Wald uses count too. Under AddressSanitizer each piece of a
 * job's memory is an allocation, and leaks are reported at exit. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include "wald/commands.h"

/* The allocator is called before a sanitizer is ready. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define REPLACES_LIBC UNCHECKED __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier): the real allocator is a sanitizer's or else glibc's.
 */
void *__interceptor_malloc(size_t size) __attribute__((weak));
void *__interceptor_calloc(size_t count, size_t size) __attribute__((weak));
void *__interceptor_realloc(void *block, size_t size) __attribute__((weak));
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

/* minizip loses its buffer if zlib cannot start. */
REPLACES_LIBC const char *__lsan_default_suppressions(void) {
    return "leak:unzOpenCurrentFile3";
}
/* NOLINTEND(bugprone-reserved-identifier) */
#define REAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)

enum { FRAMES = 8, MOST_NOTED = 1 << 22 };

static size_t allocations, doomed; /* Both count from 1. */
static bool is_noting, is_repeat[MOST_NOTED], is_chain_seen[MOST_NOTED];

static int add_to_hash(void *context, const char *bytes, size_t length) {
    uint64_t *hash = context;
    for (size_t i = 0; i < length; i++)
        *hash = (*hash ^ (unsigned char)bytes[i]) * 0x100000001B3; /* FNV-1a */
    return 0;
}

typedef struct Chain {
    size_t length;
    uintptr_t callers[FRAMES];
} Chain;

static _Unwind_Reason_Code add_caller(struct _Unwind_Context *frame, void *context) {
    Chain *chain = context;
    chain->callers[chain->length++] = _Unwind_GetIP(frame);
    return chain->length < FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void note_callers(void) {
    Chain chain = {0};
    uint64_t hash = 0;
    _Unwind_Backtrace(add_caller, &chain); /* backtrace() would allocate. */
    add_to_hash(&hash, (const char *)&chain, sizeof chain);
    is_repeat[allocations % MOST_NOTED] = is_chain_seen[hash % MOST_NOTED];
    is_chain_seen[hash % MOST_NOTED] = true;
}

UNCHECKED static bool is_granted(void) {
    allocations++;
    if (is_noting)
        note_callers();
    if (allocations != doomed)
        return true;
    errno = ENOMEM;
    return false;
}

REPLACES_LIBC void *malloc(size_t size) {
    return is_granted() ? REAL(malloc)(size) : NULL;
}

REPLACES_LIBC void *calloc(size_t nmemb, size_t size) {
    return is_granted() ? REAL(calloc)(nmemb, size) : NULL;
}

REPLACES_LIBC void *realloc(void *ptr, size_t size) {
    return is_granted() ? REAL(realloc)(ptr, size) : NULL;
}

typedef struct Outcome {
    bool succeeded;
    uint64_t hash; /* Of the output. */
    size_t allocations;
    wald_error error;
} Outcome;

static bool answer(const wald_request *request, const wald_settings *settings,
                   const wald_sink *sink, wald_error *error) {
    if (request->help)
        return sink->write(sink->context, request->help, strlen(request->help)) == 0;
    wald_document *document = wald_run(request, settings, error);
    bool rendered = document && wald_document_render(document, request->format, sink, error);
    wald_free(document);
    return rendered;
}

static Outcome run(wald_strings words, size_t failing, size_t memory) {
    Outcome outcome = {0};
    wald_settings settings = {.threads = 1, .memory = memory};
    wald_sink sink = {add_to_hash, &outcome.hash};
    allocations = 0;
    doomed = failing;
    wald_request *request = wald_request_parse(words, &outcome.error);
    outcome.succeeded = request && answer(request, &settings, &sink, &outcome.error);
    wald_free(request);
    doomed = 0;
    outcome.allocations = allocations;
    return outcome;
}

static bool complain(const char *what, size_t number, const Outcome *outcome) {
    fprintf(stderr, "%s %zu: %s\n", what, number,
            outcome->succeeded ? "the output is different" : outcome->error.message);
    return false;
}

static bool fail_each(wald_strings words, const Outcome *usual, size_t *next) {
    bool is_sound = true;
    for (; *next <= usual->allocations; ++*next) {
        if (is_repeat[*next % MOST_NOTED])
            continue;
        Outcome outcome = run(words, *next, 0);
        if (outcome.succeeded ? outcome.hash != usual->hash
                              : outcome.error.status != WALD_NO_MEMORY)
            is_sound = complain("allocation", *next, &outcome);
    }
    return is_sound;
}

/* A child does the work, so that one crash does not hide the next. */
static bool survive_each(wald_strings words, const Outcome *usual) {
    size_t *next =
        mmap(NULL, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bool is_sound = true;
    for (*next = 1; *next <= usual->allocations; ++*next) {
        if (fork() == 0)
            exit(!fail_each(words, usual, next));
        int status = -1;
        wait(&status);
        is_sound &= status == 0;
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
            return false;
        if (*next <= usual->allocations)
            fprintf(stderr, "allocation %zu: crashed\n", *next);
    }
    return is_sound;
}

/* A tight limit may lead to another method, and so to other output. */
static bool raise_limit(wald_strings words, const Outcome *usual) {
    for (size_t memory = 1000;; memory += memory / 4) {
        Outcome outcome = run(words, 0, memory);
        if (outcome.succeeded && outcome.hash == usual->hash)
            return true;
        if (!outcome.succeeded && outcome.error.status != WALD_TOO_LARGE)
            return complain("memory limit", memory, &outcome);
    }
}

int main(int count, char **arguments) {
    if (count < 3)
        return 2;
    wald_strings words = {(size_t)count - 2, (const char *const *)arguments + 2};
    run(words, 0, 0); /* The C library allocates some things only once. */
    is_noting = strcmp(arguments[1], "distinct") == 0;
    Outcome usual = run(words, 0, 0);
    is_noting = false;
    if (!usual.succeeded)
        return !complain("with no failure, after allocation", usual.allocations, &usual);
    printf("%zu\n", usual.allocations);
    fflush(stdout);
    return !(survive_each(words, &usual) && raise_limit(words, &usual));
}
