/* Errors, memory limits, the parallel loop, tallies of ranges, and whole files. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/ranges.h"
#include "base/text.h"
#include "support/check.h"
#include "wald/cluster.h"

Test(job, the_first_error_stands_with_its_caret) {
    const SourceText *source = source_from_string(test_job(), "m.wald", "a\r\n\xC3\xA9 = oops\nz");
    job_record_at(test_job(), (Place){source, 8}, "first");
    job_record(test_job(), WALD_IO, "second");
    char shown[128];
    wald_error_format(test_job()->error, shown, sizeof shown);
    cr_assert_str_eq(shown, "m.wald:2:5: first\n  \xC3\xA9 = oops\n      ^");
}

Test(job, forks_share_the_memory_limit_and_give_it_back) {
    wald_error error;
    Job job = job_begin(&(wald_settings){.memory = 1000000}, &error);
    Job fork = job_fork(&job);
    cr_assert(NEW(&fork, char, 600000));
    cr_assert_null(NEW(&job, char, 600000));
    assert_refused(&job, "--memory");
    job_end(&fork, true);
    cr_assert(NEW(&job, char, 600000));
    cr_assert_null(NEW(&job, double, SIZE_MAX / 4));
    job_end(&job, true);
}

static bool fail_from_500(Job *worker, void *context, size_t item) {
    (void)context;
    return item < 500 || fail(worker, WALD_BAD_INPUT, "item %zu.", item);
}

Test(job, a_parallel_loop_reports_its_lowest_failure) {
    for (size_t threads = 1; threads <= 8; threads++) {
        test_job()->settings.threads = threads;
        cr_assert_not(parallel_for(test_job(), NULL, 10000, fail_from_500, NULL));
        assert_refused(test_job(), "item 500.");
    }
}

static bool tally_reciprocals(Job *job, void *context, size_t first, size_t end, double *tallies) {
    (void)job;
    (void)context;
    for (size_t range = first; range < end; range++)
        tallies[range - first] += 1 / (double)(range + 1);
    return true;
}

static bool distribute_one_by_one(void *context, wald_pass *pass) {
    (void)context;
    for (size_t range = 0; range < pass->range_count; range++) {
        double tally;
        cr_assert(wald_pass_compute(pass, range, range + 1, &tally));
        wald_pass_merge(pass, 1, &tally);
    }
    return true;
}

Test(job, ranges_add_up_to_the_same_bits_however_they_are_shared) {
    Ranges ranges = {200000, 1, tally_reciprocals, .keeps_each = true};
    const double *here = ranges_sum(test_job(), &ranges);
    test_job()->settings.distribute = distribute_one_by_one;
    const double *shared = ranges_sum(test_job(), &ranges);
    assert_close(here[0], log(200000.5) + 0.5772156649015329, 1e-11);
    assert_within(here[4], 0.25, 0);
    cr_assert_arr_eq(here, shared, (ranges.count + 1) * sizeof(double));
}

Test(job, gzip_is_read_up_to_a_limit_and_never_in_part) {
    char path[] = "/tmp/wald-test-XXXXXX";
    gzFile packed = gzdopen(mkstemp(path), "wb");
    for (int i = 0; i < 300000; i++)
        gzprintf(packed, "%09d\n", i);
    gzclose(packed);
    cr_assert_eq(file_read(test_job(), path, 3000000)->length, 3000000);
    cr_assert_null(file_read(test_job(), path, 2000000));
    assert_refused(test_job(), "limit of 2 MB");
    cr_assert_eq(truncate(path, 1000), 0);
    cr_assert_null(file_read(test_job(), path, 3000000));
    assert_refused(test_job(), "cut short");
    unlink(path);
}

Test(job, a_file_is_replaced_whole_and_a_full_disk_is_an_error) {
    char path[] = "/tmp/wald-test-XXXXXX";
    close(mkstemp(path));
    chmod(path, 0660);
    umask(022);
    assert_succeeds(test_job(), file_write(test_job(), path, "new", 3));
    cr_assert_str_eq(file_read(test_job(), path, 100)->bytes, "new");
    struct stat status;
    cr_assert(stat(path, &status) == 0 && (status.st_mode & 0777) == 0660);
    unlink(path);
    cr_assert_not(file_write(test_job(), "/dev/full", "new", 3));
    assert_refused(test_job(), "No space left");
}
