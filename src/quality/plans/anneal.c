/* Plans of three or more stages, by simulated annealing from a fixed seed. The plan that is kept
 * meets both risks exactly, but a better one may exist. */
#include "base/parallel.h"
#include "kernels/random.h"
#include "probability/special.h"
#include "quality/plans/design.h"

enum { CHAINS = 8, GOOD = 0, BAD = 1 };

/* For each chain: trials a stage, and products of probabilities in all. */
#define TRIALS 8000
#define WORK 4e8

typedef struct Chain {
    const PlanSearch *search;
    uint64_t seed, draws;
    Forward forward;
    LIST(double) taps;
    Candidate *trial;
} Chain;

static double uniform(Chain *chain) {
    return (double)(random_mix(chain->seed, chain->draws++) >> 11) * 0x1p-53;
}

/* Adds the next sample to one lane. What reaches the rejection number is left out. */
static void add_sample(Chain *chain, size_t lane, double sampled, double size, const Band *before) {
    const Risks *risks = &chain->search->risks;
    const Population *population = lane == GOOD ? &risks->null : &risks->alternative;
    Band *after = &chain->forward.band;
    double *taps = chain->taps.items;
    for (size_t j = 0; j < before->count && j < after->count; j++) {
        double mass = before->cells[j].at[lane];
        if (j == 0 || (population->lot > 0 && mass > 0)) {
            Population rest =
                population_after(population, sampled, (double)before->first + (double)j);
            sum_masses(&rest, size, 0, after->count - j, taps, 1);
            chain->forward.work += 200 + 3 * (double)after->count;
        }
        for (size_t k = j; k < after->count; k++)
            after->cells[k].at[lane] += mass * taps[k - j];
    }
    chain->forward.work += (double)(before->count * after->count);
}

static bool sample_stage(void *context, Forward *forward, size_t index, StageEnd *end) {
    Chain *chain = context;
    wald_stage stage = chain->trial->stages[index];
    Band before = forward->band;
    size_t count = (size_t)(stage.reject - before.first);
    if (!forward_replace(forward, before.first, count) ||
        !RESERVE(forward->job, &chain->taps, count))
        return false;
    double sampled = 0;
    for (size_t i = 0; i < index; i++)
        sampled += (double)chain->trial->stages[i].n;
    for (size_t j = 0; j < before.count; j++)
        chain->trial->expected_n += (double)stage.n * before.cells[j].at[GOOD];
    for (size_t k = 0; k < count; k++)
        forward->band.cells[k] = (Lanes){{0}};
    add_sample(chain, GOOD, sampled, (double)stage.n, &before);
    add_sample(chain, BAD, sampled, (double)stage.n, &before);
    *end = (StageEnd){{(double)stage.accept, (double)stage.reject}};
    return true;
}

/* A risk above its limit costs more than the sample that it saves, and one below earns less. */
static double penalty(double rate, double limit) {
    double excess = log(fmax(rate, 1e-3 * limit) / limit);
    return excess * (excess > 0 ? 1.6 + 8 * excess : 0.2) / (1 - log(limit));
}

/* Lower is better. NaN on failure. */
static double score(Chain *chain, Candidate *trial, Candidate *best) {
    const Risks *risks = &chain->search->risks;
    chain->trial = trial;
    trial->expected_n = 0;
    if (!forward_run(&chain->forward, trial->stage_count, sample_stage, chain))
        return NAN;
    double alpha = 1 - chain->forward.low.at[GOOD], beta = chain->forward.low.at[BAD];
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

static bool run_chain(Job *worker, void *context, size_t number) {
    Annealing *annealing = context;
    const PlanSearch *search = annealing->search;
    Chain chain = {search, random_mix(1, number), 0, {worker}};
    Candidate *best = &annealing->bests[number];
    Candidate plan = first_plan(search, annealing->stage_count, 1.1 + 0.06 * (double)number);
    *best = search->best;
    if (!is_valid(&plan, search->largest))
        return true;
    double now = score(&chain, &plan, best), trials = TRIALS * (double)plan.stage_count;
    double hottest = 0.03 / sqrt((double)search->single.accept + 1);
    for (size_t trial = 0; !isnan(now); trial++) {
        double done = fmax((double)trial / trials, chain.forward.work / WORK);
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

bool anneal_plans(Job *job, PlanSearch *search, size_t stage_count) {
    Annealing annealing = {search, (size_t)fmin((double)stage_count, (double)search->single.n)};
    if (annealing.stage_count < 2)
        return true;
    if (!parallel_for(job, "Searching plans", CHAINS, run_chain, &annealing))
        return false;
    for (size_t i = 0; i < CHAINS; i++)
        if (annealing.bests[i].expected_n < search->best.expected_n)
            search->best = annealing.bests[i];
    return true;
}
