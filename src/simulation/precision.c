#include "simulation/precision.h"

#include <math.h>

#include "base/text.h"
#include "simulation/stream.h"

enum { FIRST_DRAWS = 1 << 16 };

/* About an hour's work on a simple model. Beyond it, --draws must ask. */
#define MOST_DRAWS_UNASKED 1e11

/* One attempt is at most this many times the last, since a first error can be far too large. */
#define GREATEST_GROWTH 1000

static bool refuse_precision(Job *job, double needed) {
    return fail(job, WALD_TOO_LARGE,
                "a standard error of %g would take about %.0e draws; ask for less precision, or "
                "allow that many with --draws",
                job->settings.precision, needed);
}

bool attempt_to_precision(Job *job, const Model *model, Attempt *attempt, void *context,
                          wald_strings *notes) {
    return attempt_from_draws(job, draws_wanted(job, model), attempt, context, notes);
}

bool attempt_from_draws(Job *job, uint64_t usual, Attempt *attempt, void *context,
                        wald_strings *notes) {
    double precision = job->settings.precision, error;
    uint64_t draws = usual, limit = job->settings.draws;
    if (draws < 2)
        return fail(job, WALD_BAD_USAGE, "a standard error takes at least 2 draws; raise --draws");
    if (precision && draws > FIRST_DRAWS)
        draws = FIRST_DRAWS;
    for (;;) {
        Job own = job_fork(job);
        own.settings.draws = precision ? draws : limit;
        wald_strings earlier = *notes;
        if (!attempt(&own, context, &draws, &error))
            return job_end(&own, false);
        /* Draws that are all alike may only have missed something rare. */
        bool is_unsure = error == 0 && draws < usual;
        bool is_enough = !precision || !(error > precision || is_unsure);
        if (is_enough || (limit && draws >= limit)) {
            job_merge(&own);
            return is_enough ||
                   add_note(
                       job, notes,
                       text_format(
                           job,
                           "The standard error is still above %g at the limit that --draws sets.",
                           precision));
        }
        *notes = earlier;
        job_end(&own, true);
        double needed = is_unsure ? (double)usual : 1.1 * (double)draws * pow(error / precision, 2);
        double next = fmin(needed, GREATEST_GROWTH * (double)draws);
        if (!limit && needed > MOST_DRAWS_UNASKED)
            return refuse_precision(job, needed);
        draws = limit && next > (double)limit ? limit : (uint64_t)next;
    }
}
