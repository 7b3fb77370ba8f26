#include "support/check.h"

Job *test_job(void) {
    static wald_error error;
    static Job shared;
    if (!shared.error)
        shared = job_begin(NULL, &error);
    return &shared;
}

void check_within(double got, double wanted, double slack, const char *what, const char *file,
                  int line) {
    cr_assert(got == wanted || fabs(got - wanted) <= slack,
              "%s:%d: %s is %.17g, not %.17g within %.3g", file, line, what, got, wanted, slack);
}

void check_refused(Job *job, const char *words, const char *file, int line) {
    cr_assert(job_failed(job) && strstr(job->error->message, words),
              "%s:%d: wanted a refusal with \"%s\", got \"%s\"", file, line, words,
              job->error->message);
    job_recover(job, job->error->status);
}

/* Knuth's MMIX generator, of which only the high bits are used. */
double test_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return ((double)(*state >> 12) + 0.5) * 0x1p-52;
}

size_t test_below(uint64_t *state, size_t count) {
    return (size_t)(test_uniform(state) * (double)count);
}
