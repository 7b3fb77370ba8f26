#include "decision/information/gains.h"

#include <math.h>
#include <string.h>

#include "kernels/block.h"

enum { STRIP = 256 };

static const double MOST_DRAWS = 1e11;

double **new_columns(Job *job, size_t count, size_t rows) {
    double **columns = NEW(job, double *, count);
    for (size_t i = 0; columns && i < count; i++)
        columns[i] = NEW(job, double, rows);
    return job_failed(job) ? NULL : columns;
}

/* By masks, as a branch here would be mispredicted half the time. */
static inline double pick(bool condition, double chosen, double otherwise) {
    uint64_t mask = -(uint64_t)condition, a, b;
    memcpy(&a, &chosen, sizeof a);
    memcpy(&b, &otherwise, sizeof b);
    a = (a & mask) | (b & ~mask);
    memcpy(&chosen, &a, sizeof a);
    return chosen;
}

void gains_of_rule(size_t rivals, const double *const *predicted, const double *const *actual,
                   size_t count, double *gains) {
    memset(gains, 0, count * sizeof *gains);
    for (size_t first = 0; first < count; first += STRIP) {
        double lead[STRIP] = {0};
        size_t length = MIN(count - first, STRIP);
        for (size_t rival = 0; rival < rivals; rival++) {
            const double *guess = predicted[rival] + first, *truth = actual[rival] + first;
            for (size_t i = 0; i < length; i++) {
                gains[first + i] = pick(guess[i] > lead[i], truth[i], gains[first + i]);
                lead[i] = pick(guess[i] > lead[i], guess[i], lead[i]);
            }
        }
    }
}

void gain_sums_add(RatioSums *sums, const double *gains, const double *weights, size_t count) {
    RatioSums added = {(double)count};
    double terms[LANES] = {0},
           squares[LANES] = {0}; /* In lanes, which do not wait for each other. */
    size_t whole = count / LANES * LANES;
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++) {
            terms[lane] += gains[i + lane];
            squares[lane] += gains[i + lane] * gains[i + lane];
        }
    for (size_t lane = 0; lane < LANES; lane++) {
        double last = whole + lane < count ? gains[whole + lane] : 0;
        added.term += terms[lane] + last;
        added.term_squared += squares[lane] + last * last;
    }
    for (size_t i = 0; weights && i < count; i++) {
        added.weight += weights[i];
        added.weight_squared += weights[i] * weights[i];
        added.product += gains[i] * weights[i];
    }
    if (!weights) {
        added.weight = added.weight_squared = added.count;
        added.product = added.term;
    }
    ratio_merge(sums, added);
}

wald_estimate gain_estimate(const RatioSums *sums, double risk_tolerance) {
    wald_estimate mean = ratio_estimate(sums);
    if (risk_tolerance == 0)
        return mean;
    return (wald_estimate){-risk_tolerance * log1p(-mean.value / risk_tolerance),
                           mean.se / (1 - mean.value / risk_tolerance)};
}

uint64_t draws_for_precision(Job *job, uint64_t count, double se) {
    double precision = job->settings.precision;
    if (job_failed(job) || precision == 0 || se <= precision)
        return 0;
    double needed = 1.1 * (double)count * pow(se / precision, 2);
    if (needed <= MOST_DRAWS)
        return (uint64_t)needed + 1;
    job_record(job, WALD_TOO_LARGE,
               "a standard error of %g would take about %.1g draws; ask for less --precision",
               precision, needed);
    return 0;
}
