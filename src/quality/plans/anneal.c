/* Plans of three or more stages, by simulated annealing from a fixed seed. The plan that is kept
 * meets both risks exactly, but a better one may exist. */
#include <string.h>

#include "base/parallel.h"
#include "kernels/block.h"
#include "kernels/random.h"
#include "probability/special.h"
#include "quality/plans/design.h"

enum { CHAINS = 8, GOOD = 0, BAD = 1 };

/* For each chain: trials a stage, and products of probabilities in all. */
#define TRIALS 8000
#define WORK 4e8

/* The probabilities of a sample's counts from `first`, with as many zeros before them. Most trials
 * change few sizes, so these are remembered. */
typedef struct Sample {
    double size, first;
    size_t count;
    LIST(double) cells;
} Sample;

enum { SAMPLE_BITS = 9 };

/* Items from a lot are independent ones, given that the whole lot holds its number of defectives.
 * So counts are followed as if independent, and weighted by the chance that the rest complete it.
 */
typedef struct Quality {
    Population independent;
    double lot, defectives, chance_of_lot;
    Sample samples[1 << SAMPLE_BITS];
} Quality;

typedef struct Chain {
    Job *job;
    const BandKernels *kernels;
    const PlanSearch *search;
    uint64_t seed, draws;
    double work;
    Quality *qualities;
    LIST(double) cells; /* A stage's counts, before it and after. */
} Chain;

static double uniform(Chain *chain) {
    return (double)(random_mix(chain->seed, chain->draws++) >> 11) * 0x1p-53;
}

static void set_quality(Quality *quality, const Population *population) {
    double lot = quality->lot = population->lot;
    quality->defectives = population->defectives;
    quality->independent =
        (Population){population->family, lot > 0 ? population->defectives / lot : population->mean};
    quality->chance_of_lot = exp(sum_log_density(&quality->independent, lot, quality->defectives));
}

static const double *masses_of(Job *job, Quality *quality, double size, double first,
                               size_t count) {
    uint64_t key = (uint64_t)(int64_t)(size + 1000003 * first);
    Sample *sample = &quality->samples[key * 0x9E3779B97F4A7C15U >> (64 - SAMPLE_BITS)];
    if (sample->size != size || sample->first != first || sample->count < count) {
        count = whole_lanes(count);
        if (!RESERVE(job, &sample->cells, 2 * count))
            return NULL;
        *sample = (Sample){size, first, count, sample->cells};
        memset(sample->cells.items, 0, count * sizeof(double));
        sum_masses(&quality->independent, size, first, count, sample->cells.items + count, 1);
    }
    return sample->cells.items + sample->count;
}

/* After `sampled` items, the counts from `first` that have not rejected. */
typedef struct Counts {
    double sampled;
    int64_t first;
    const double *masses;
} Counts;

/* Adds the chance that the stage accepts, and gives that of going on. NaN on failure. */
static double end_stage(Job *job, Quality *quality, wald_stage stage, Counts counts,
                        double *accepted) {
    int64_t last = stage.reject - 1, in_lot = (int64_t)quality->defectives;
    const double *rest = NULL;
    if (quality->lot > 0 && (last = MIN(last, in_lot)) >= counts.first &&
        !(rest = masses_of(job, quality, quality->lot - counts.sampled, (double)(in_lot - last),
                           (size_t)(last - counts.first + 1))))
        return NAN;
    double going_on = 0, scale = 1 / quality->chance_of_lot;
    for (int64_t d = counts.first; d <= last; d++) {
        double mass = counts.masses[d - counts.first] * (rest ? rest[last - d] * scale : 1);
        if (d <= stage.accept)
            *accepted += mass;
        else
            going_on += mass;
    }
    return going_on;
}

/* Gives the chance of acceptance, or NaN on failure, and sets the plan's expected size. */
static double follow_plan(Chain *chain, Quality *quality, Candidate *plan) {
    size_t room = (size_t)plan->stages[plan->stage_count - 1].reject + LANES, held = 1;
    double *reversed = RESERVE(chain->job, &chain->cells, 2 * room) ? chain->cells.items : NULL;
    if (!reversed)
        return NAN;
    double *masses = reversed + room;
    double accepted = 0, going_on = reversed[0] = 1;
    Counts counts = {0, 0, masses};
    plan->expected_n = 0;
    for (const wald_stage *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++) {
        size_t count = (size_t)(stage->reject - counts.first);
        const double *taps = masses_of(chain->job, quality, (double)stage->n, 0, count);
        if (!taps)
            return NAN;
        chain->kernels->look_ahead(masses, taps + 1 - held, count, reversed, held, 0);
        chain->work += (double)(220 + (3 + held) * count);
        plan->expected_n += (double)stage->n * going_on;
        counts.sampled += (double)stage->n;
        if (isnan(going_on = end_stage(chain->job, quality, *stage, counts, &accepted)))
            return NAN;
        counts.first = stage->accept + 1;
        held = (size_t)(stage->reject - counts.first);
        for (size_t j = 0; j < held; j++)
            reversed[j] = masses[count - 1 - j];
    }
    return accepted;
}

/* A risk above its limit costs more than the sample that it saves, and one below earns less. */
static double penalty(double rate, double limit) {
    double excess = log(fmax(rate, 1e-3 * limit) / limit);
    return excess * (excess > 0 ? 1.6 + 8 * excess : 0.2) / (1 - log(limit));
}

/* Lower is better. NaN on failure. */
static double score(Chain *chain, Candidate *trial, Candidate *best) {
    const Risks *risks = &chain->search->risks;
    double beta = follow_plan(chain, &chain->qualities[BAD], trial);
    double alpha = 1 - follow_plan(chain, &chain->qualities[GOOD], trial);
    if (isnan(alpha + beta))
        return NAN;
    if (alpha <= risks->alpha - 1e-14 && beta <= risks->beta * (1 - 1e-12) &&
        trial->expected_n < best->expected_n * (1 - 1e-12))
        *best = *trial;
    return log(trial->expected_n) + penalty(alpha, risks->alpha) + penalty(beta, risks->beta);
}

static bool is_valid(const Candidate *plan, double largest) {
    wald_stage before = {0, -1, 1};
    double total = 0;
    for (size_t i = 0; i < plan->stage_count; i++) {
        wald_stage stage = plan->stages[i];
        total += (double)stage.n;
        if (stage.n == 0 || total > largest || stage.accept < before.accept ||
            stage.reject < before.reject ||
            (i + 1 < plan->stage_count && stage.reject < stage.accept + 2))
            return false;
        before = stage;
    }
    return true;
}

/* Moves a stage's end, alone or with all that follow. A size below 0 wraps round, and is invalid.
 */
static void move_end(Candidate *plan, size_t index, bool is_alone, int64_t items) {
    plan->stages[index].n += (uint64_t)items;
    if (is_alone && index + 1 < plan->stage_count)
        plan->stages[index + 1].n -= (uint64_t)items;
}

static void nudge(Chain *chain, Candidate *plan) {
    const Risks *risks = &chain->search->risks;
    size_t index = (size_t)(uniform(chain) * (double)plan->stage_count),
           last = plan->stage_count - 1;
    int64_t sign = uniform(chain) < 0.5 ? -1 : 1;
    bool is_alone = uniform(chain) < 0.7;
    double kind = uniform(chain), per_defective = 2 / (risks->null.mean + risks->alternative.mean);
    size_t end = is_alone ? index : last;
    if (kind < 0.45) {
        int64_t items = sign * (int64_t)pow(2 + per_defective / 2, uniform(chain));
        for (size_t i = index; i <= (kind < 0.2 ? end : index); i++)
            move_end(plan, i, is_alone, items);
    } else if (kind < 0.7) {
        for (size_t i = index; i <= end; i++) {
            plan->stages[i].accept += (i == last ? index == last : kind < 0.58) ? sign : 0;
            plan->stages[i].reject += kind < 0.58 ? 0 : sign;
        }
    } else {
        move_end(plan, index, is_alone,
                 sign * (int64_t)(per_defective * (0.6 + 0.8 * uniform(chain)) + 0.5));
        for (size_t i = index; i <= end; i++) {
            plan->stages[i].accept += sign;
            plan->stages[i].reject += kind < 0.92 ? sign : 0;
        }
    }
    int64_t reject = plan->stages[last].reject = plan->stages[last].accept + 1;
    for (size_t i = 0; i < last; i++)
        plan->stages[i].reject = plan->stages[i].reject < reject ? plan->stages[i].reject : reject;
}

/* Equal stages between two lines like those of Wald's test. */
static Candidate first_plan(const PlanSearch *search, size_t stage_count, double stretch) {
    const Risks *risks = &search->risks;
    double single = (double)search->single.n, count = (double)stage_count;
    double size = floor(fmin(stretch * single, search->largest) / count);
    double slope = ((double)search->single.accept + 0.5) / single, sd = sqrt(slope * single);
    double below = 0.35 * sd * normal_quantile(risks->beta, UPPER_TAIL);
    double above = 0.5 * sd * normal_quantile(risks->alpha, UPPER_TAIL);
    int64_t accept = (int64_t)(slope * size * count);
    Candidate plan = {stage_count};
    for (size_t i = 0; i < stage_count; i++) {
        double middle = slope * size * (double)(i + 1);
        double low = clamp(floor(middle - below), -1, (double)accept - 1);
        plan.stages[i] =
            (wald_stage){(uint64_t)fmax(size, 1), (int64_t)low,
                         (int64_t)clamp(ceil(middle + above), low + 2, (double)accept + 1)};
    }
    plan.stages[stage_count - 1].accept = accept;
    plan.stages[stage_count - 1].reject = accept + 1;
    return plan;
}

typedef struct Annealing {
    const PlanSearch *search;
    size_t stage_count;
    Candidate bests[CHAINS];
} Annealing;

static bool run_chain(Job *worker, Annealing *annealing, size_t number) {
    const PlanSearch *search = annealing->search;
    Chain chain = {worker, KERNELS(worker->isa, BandKernels), search, random_mix(1, number),
                   .qualities = NEW(worker, Quality, 2)};
    Candidate *best = &annealing->bests[number];
    Candidate plan = first_plan(search, annealing->stage_count, 1.1 + 0.06 * (double)number);
    *best = search->best;
    if (!chain.qualities || !is_valid(&plan, search->largest))
        return chain.qualities != NULL;
    set_quality(&chain.qualities[GOOD], &search->risks.null);
    set_quality(&chain.qualities[BAD], &search->risks.alternative);
    double now = score(&chain, &plan, best), trials = TRIALS * (double)plan.stage_count;
    double hottest = 0.03 / sqrt((double)search->single.accept + 1);
    for (size_t trial = 0; !isnan(now); trial++) {
        double done = fmax((double)trial / trials, chain.work / WORK);
        if (done >= 1)
            return true;
        Candidate next = plan;
        do
            nudge(&chain, &next);
        while (uniform(&chain) < 0.4);
        if (!is_valid(&next, search->largest))
            continue;
        double then = score(&chain, &next, best);
        if (!(then > now - hottest * pow(0.03, done) * log(uniform(&chain) + 1e-300))) {
            plan = next;
            now = then;
        }
    }
    return false;
}

static bool chain_task(Job *worker, void *context, size_t number) {
    Job scratch = job_fork(worker);
    return job_end(&scratch, run_chain(&scratch, context, number));
}

bool anneal_plans(Job *job, PlanSearch *search, size_t stage_count) {
    Annealing annealing = {search, (size_t)fmin((double)stage_count, (double)search->single.n)};
    if (annealing.stage_count < 2)
        return true;
    if (!parallel_for(job, "Searching plans", CHAINS, chain_task, &annealing))
        return false;
    for (size_t i = 0; i < CHAINS; i++)
        if (annealing.bests[i].expected_n < search->best.expected_n)
            search->best = annealing.bests[i];
    return true;
}
