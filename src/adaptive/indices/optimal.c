/* The Bayes-optimal design for two Bernoulli arms, by backward induction over all T^4 / 24 states.
 * The arms share a prior, so only the half in which the first has had no more trials is computed.
 * There is a block of values for each count of the first's trials, and it is updated in place. */
#include <string.h>

#include "adaptive/indices/gittins.h"
#include "base/parallel.h"
#include "kernels/block.h"
#include "kernels/indices.h"

/* A part of a layer has at least this many states, to be worth a thread. */
enum { LONGEST_HORIZON = 5000, LEAST_STATES = 1 << 18 };

/* Blocks are updated in rising order, each from the next. So a part needs a copy of the block that
 * follows it, which another thread is about to change. */
typedef struct Part {
    size_t first, end;
    DesignBlock following;
    double *chances;
} Part;

typedef struct Design {
    double a, b;
    size_t layer; /* The trials so far, on both arms. */
    DesignBlock *blocks;
    Part *parts;
    size_t part_count;
} Design;

static size_t block_stride(size_t horizon, size_t trials) {
    return whole_lanes(horizon + 2 - trials) + LANES;
}

static bool lay_out(Job *job, Design *design, size_t horizon) {
    size_t count = horizon / 2 + 2, total = 0, largest = 0;
    for (size_t n = 0; n < count; n++) {
        size_t size = (n + 1) * block_stride(horizon, n);
        total += size;
        largest = size > largest ? size : largest;
    }
    if (total > job_memory_left(job) / sizeof(double))
        return fail(job, WALD_TOO_LARGE,
                    "a horizon of %zu needs %.3g GB; shorten it, or allow more with --memory",
                    horizon, (double)total * sizeof(double) / 1e9);
    double *values = NEW(job, double, total);
    design->blocks = NEW(job, DesignBlock, count);
    design->parts = NEW(job, Part, job->settings.threads);
    if (job_failed(job))
        return false;
    for (size_t n = 0; n < count; n++) {
        design->blocks[n] = (DesignBlock){values, block_stride(horizon, n)};
        values += (n + 1) * design->blocks[n].stride;
    }
    for (size_t i = 0; i < job->settings.threads && i <= total / LEAST_STATES; i++)
        design->parts[i] = (Part){.following.values = NEW(job, double, largest),
                                  .chances = NEW(job, double, block_stride(horizon, 0))};
    return !job_failed(job);
}

/* Where the arms have had equal trials, one more of the first mirrors one more of the second. */
static void mirror(const Design *design, size_t trials) {
    DesignBlock from = design->blocks[trials], to = design->blocks[trials + 1];
    for (size_t i = 0; i <= trials + 1; i++)
        for (size_t j = 0; j <= trials; j++)
            to.values[i * to.stride + j] = from.values[j * from.stride + i];
}

static void divide_layer(Design *design, size_t threads) {
    size_t count = design->layer / 2 + 1, total = 0, so_far = 0, n = 0;
    for (size_t i = 0; i < count; i++)
        total += (i + 1) * (design->layer - i + 1);
    size_t parts = total / LEAST_STATES < threads ? total / LEAST_STATES + 1 : threads;
    for (design->part_count = 0; n < count; design->part_count++) {
        Part *part = &design->parts[design->part_count];
        part->first = n;
        do
            so_far += (n + 1) * (design->layer - n + 1);
        while (++n < count && so_far * parts < total * (design->part_count + 1));
        part->end = n;
        part->following.stride = design->blocks[n].stride;
        if (n < count)
            memcpy(part->following.values, design->blocks[n].values,
                   (n + 1) * part->following.stride * sizeof(double));
    }
}

static bool update_part(Job *worker, void *context, size_t item) {
    const Design *design = context;
    const Part *part = &design->parts[item];
    for (size_t n = part->first; n < part->end; n++) {
        bool is_copied = n + 1 == part->end && item + 1 < design->part_count;
        KERNELS(worker->isa, IndexKernels)
            ->design(design->blocks[n], is_copied ? part->following : design->blocks[n + 1], n,
                     design->layer - n, design->a, design->b, part->chances);
    }
    return true;
}

static bool optimal_value(Job *job, Design *design, uint64_t horizon, double *value) {
    if (!check_beta_prior(job, design->a, design->b))
        return false;
    if (horizon == 0)
        return fail(job, WALD_BAD_INPUT, "the horizon must be at least 1");
    if (horizon > LONGEST_HORIZON)
        return fail(job, WALD_TOO_LARGE,
                    "the horizon is past the limit of %d, as the work grows with its fourth power; "
                    "simulate a policy instead",
                    LONGEST_HORIZON);
    if (!lay_out(job, design, horizon))
        return false;
    for (design->layer = horizon; design->layer-- > 0;) {
        double left = (double)design->layer / (double)horizon;
        if (design->layer % 2 == 0)
            mirror(design, design->layer / 2);
        divide_layer(design, job->settings.threads);
        if (!job_progress(job, "finding the optimal design", 1 - left * left * left * left) ||
            !parallel_for(job, NULL, design->part_count, update_part, design))
            return false;
    }
    *value = design->blocks[0].values[0];
    return true;
}

bool wald_bandit_optimal(double a, double b, uint64_t horizon, double *value,
                         const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    return job_end(&job, optimal_value(&job, &(Design){a, b}, horizon, value));
}
