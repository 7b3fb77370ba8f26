/* What the C tests share: a job that frees itself, assertions on numbers and errors, and a seeded
 * generator that owes nothing to the library's. */
#ifndef WALD_TESTS_CHECK_H
#define WALD_TESTS_CHECK_H

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "base/job.h"

/* A job that lasts for the test. Criterion runs each test in a process of its own. */
Job *test_job(void);

/* Fails on NaN, unlike a comparison written the other way round. */
#define assert_within(got, wanted, slack) check_within(got, wanted, slack, #got, __FILE__, __LINE__)
#define assert_close(got, wanted, relative) assert_within(got, wanted, fabs(wanted) * (relative))
void check_within(double got, double wanted, double slack, const char *what, const char *file,
                  int line);

/* The job has failed with a message that holds `words`; the error is then cleared. */
#define assert_refused(job, words) check_refused(job, words, __FILE__, __LINE__)
void check_refused(Job *job, const char *words, const char *file, int line);

/* `outcome` is true or not NULL; if not, shows the job's error. */
#define assert_succeeds(job, outcome) cr_assert(outcome, "%s", (job)->error->message)

/* In (0, 1), and from 0 to count - 1. */
double test_uniform(uint64_t *state);
size_t test_below(uint64_t *state, size_t count);

#endif
