/* The distribution of the objective under a strategy: bucket elimination in which each cell holds a
 * lottery over the terms summed so far, in place of their mean.
 *
 * If the outcomes are too many, only quantiles are sought. A lattice gives them quickly, and
 * failing that neighbours are grouped, each group keeping its mean and its variance. */
#include "exact/deepen.h"
#include "exact/diagram/lattice.h"
#include "exact/diagram/strategy.h"
#include "exact/outcomes.h"
#include "probability/special.h"

enum { MOST_OUTCOMES = 1 << 16, MOST_GROUPS = 2048, MOST_SHIFTS = 256, FEWEST_GROUPS = 8 };

/* The outcomes that may be merged before grouping starts. A few times as many are merged after. */
#define MOST_WORK 1e7

typedef struct Atom {
    double value, probability, variance;
} Atom;

/* Its values rise. */
typedef LIST(Atom) Lottery;

typedef struct Profiler {
    Job *job;
    Lottery **results; /* For each step that pays, one for each cell, */
    Job *owners;       /* and the job that holds that array until it is used. */
    Lottery merged, sum, next, coarse;
    LIST(Lottery) spares; /* Those that have been used up, for their memory. */
    double work, work_a_cell;
    double most_work;   /* MOST_WORK, or less if the outcomes might not fit in memory. */
    double done, share; /* The share of all moves so far, and of one. */
    double negligible;  /* Well below where counts were cut, or 0 if none was. */
    bool is_grouped;
    bool stops_at_groups;
} Profiler;

static void absorb(Atom *into, const Atom *other) {
    double total = into->probability + other->probability;
    double share = other->probability / total;
    double gap = other->value - into->value;
    into->variance += share * (other->variance - into->variance + (1 - share) * gap * gap);
    into->value += share * gap;
    into->probability = total;
}

/* The first atom at which the probabilities come to this much. */
static const Atom *atom_at(const Lottery *lottery, double probability) {
    const Atom *atom = lottery->items, *last = atom + lottery->count - 1;
    for (double below = atom->probability; atom < last && below < probability;)
        below += (++atom)->probability;
    return atom;
}

/* Into at most about `groups`. As in a t-digest, one at the cumulative probability q may hold a
 * share that goes as sqrt(q (1 - q)), so the tails keep their detail. None spans a gap that is wide
 * beside the way to the far quartile, or a rare, huge outcome would spread its variance to all. */
static void coarsen(Profiler *p, Lottery *lottery, double groups) {
    if ((double)lottery->count <= groups)
        return;
    p->is_grouped = true;
    double total = 0;
    for (size_t i = 0; i < lottery->count; i++)
        total += lottery->items[i].probability;
    double lower = atom_at(lottery, total / 4)->value,
           upper = atom_at(lottery, total * 0.75)->value;
    Atom *last = lottery->items;
    double below = last->probability;
    double width = 2 * M_PI / groups;
    for (size_t i = 1; i < lottery->count; i++) {
        double joined = last->probability + lottery->items[i].probability;
        below += lottery->items[i].probability;
        double middle = below - joined / 2;
        double value = lottery->items[i].value;
        if (joined * joined <= width * width * middle * MAX(total - middle, joined / 2) &&
            value - last->value <= 4 * MAX(last->value - lower, upper - value))
            absorb(last, &lottery->items[i]);
        else
            *++last = lottery->items[i];
    }
    lottery->count = (size_t)(last - lottery->items) + 1;
}

/* Grouping starts early where the work so far foretells it. */
static double group_limit(const Profiler *p) {
    return !p->is_grouped &&
                   p->work < p->most_work * MIN(1, 0.01 + (p->stops_at_groups ? 1 : 4) * p->done)
               ? MOST_OUTCOMES
               : clamp(p->work_a_cell, FEWEST_GROUPS, MOST_GROUPS);
}

static bool copy_atoms(Job *job, Lottery *to, size_t at, const Lottery *from) {
    if (!RESERVE(job, to, at + from->count))
        return false;
    for (size_t i = 0; i < from->count; i++)
        to->items[at + i] = from->items[i];
    to->count = at + from->count;
    return true;
}

/* Adds an atom that is not below the last but for rounding, which grows with `scale`. */
static inline void append(Lottery *lottery, Atom atom, double scale) {
    Atom *last = lottery->count ? &lottery->items[lottery->count - 1] : NULL;
    if (last && values_tie(last->value, atom.value, scale)) {
        atom.value = last->value;
        if (atom.variance == last->variance)
            last->probability += atom.probability;
        else
            absorb(last, &atom);
    } else if (atom.probability > 0) {
        lottery->items[lottery->count++] = atom;
    }
}

/* Mixes in the sum of `source` and the independent `shift`. */
static bool mix(Profiler *p, Lottery *target, const Lottery *source, Atom shift) {
    size_t kept = target->count;
    while (kept > 0 && source->count > 0 &&
           target->items[kept - 1].value >= source->items[0].value + shift.value)
        kept--;
    kept -= kept > 0;
    size_t old = kept;
    p->merged.count = 0;
    if (!RESERVE(p->job, &p->merged, target->count - kept + source->count + 1) || !p->merged.items)
        return false;
    for (size_t i = 0; i < source->count; i++) {
        const Atom *from = &source->items[i];
        double scale = fabs(from->value) + fabs(shift.value);
        Atom atom = {from->value + shift.value, from->probability * shift.probability,
                     from->variance + shift.variance};
        atom.value = fabs(atom.value) < CANCELLATION * scale ? 0 : atom.value;
        for (; old < target->count && target->items[old].value <= atom.value; old++)
            append(&p->merged, target->items[old], 0);
        append(&p->merged, atom, scale / 100);
    }
    for (; old < target->count; old++)
        append(&p->merged, target->items[old], 0);
    p->work += (double)p->merged.count;
    if (!copy_atoms(p->job, target, kept, &p->merged))
        return false;
    coarsen(p, target, group_limit(p));
    return !(p->is_grouped && p->stops_at_groups);
}

static void drop_negligible(const Profiler *p, Lottery *lottery) {
    size_t kept = 0;
    for (size_t i = 0; i < lottery->count; i++)
        if (lottery->items[i].probability >= p->negligible)
            lottery->items[kept++] = lottery->items[i];
    lottery->count = kept;
}

/* Sets p->sum, which may be one of them, to the sum of two independent lotteries. */
static bool convolve(Profiler *p, const Lottery *a, const Lottery *b) {
    const Lottery *larger = a->count < b->count ? b : a;
    if (!copy_atoms(p->job, &p->coarse, 0, a->count < b->count ? a : b))
        return false;
    double limit = group_limit(p);
    double shifts = limit == MOST_OUTCOMES
                        ? MOST_WORK / (double)larger->count
                        : fmin(MOST_SHIFTS, (6 * MOST_WORK - p->work) / (32 * limit));
    coarsen(p, &p->coarse, fmax(FEWEST_GROUPS, shifts));
    p->next.count = 0;
    for (size_t i = 0; i < p->coarse.count; i++)
        if (!mix(p, &p->next, larger, p->coarse.items[i]))
            return false;
    drop_negligible(p, &p->next);
    Lottery spare = p->sum;
    p->sum = p->next;
    p->next = spare;
    return true;
}

static bool add_move(void *context, const Passage *passage, const Move *move) {
    Profiler *p = context;
    Lottery *target = &p->results[passage->step->result.source][move->cell];
    if (target->capacity == 0 && p->spares.count > 0)
        *target = p->spares.items[--p->spares.count];
    p->done += p->share;
    const Lottery *sum = &(Lottery){&(Atom){0, 1, 0}, 1};
    for (size_t i = 0; i < passage->carried.count; i++) {
        size_t input = passage->carried.items[i];
        const Lottery *part = &p->results[passage->step->inputs[input]->source]
                                         [stretch_cell(move->stretch, input, move->at)];
        if (i > 0 && !convolve(p, sum, part))
            return false;
        sum = i == 0 ? part : &p->sum;
    }
    return mix(p, target, sum, (Atom){move->payoff, move->chance, 0});
}

static bool recycle_inputs(Profiler *p, const Flow *flow, const Passage *passage) {
    for (size_t i = 0; i < passage->carried.count; i++) {
        size_t source = passage->step->inputs[passage->carried.items[i]]->source;
        for (size_t cell = 0; cell < flow->passages[source].step->size; cell++) {
            p->results[source][cell].count = 0;
            if (p->results[source][cell].capacity > 0 &&
                !PUSH(p->job, &p->spares, p->results[source][cell]))
                return false;
        }
        job_end(&p->owners[source], true);
    }
    return true;
}

/* NULL on failure, or if it stops at groups. */
static const Lottery *find_lottery(Profiler *p, const Flow *flow) {
    p->results = NEW(p->job, Lottery *, flow->step_count);
    p->owners = NEW(p->job, Job, flow->step_count);
    if (job_failed(p->job))
        return NULL;
    for (size_t at = 0; at < flow->step_count; at++)
        p->owners[at] = job_fork(p->job);
    bool ok = true;
    for (size_t turn = 0; ok && turn < flow->order.count; turn++) {
        size_t at = flow->order.items[turn];
        const Passage *passage = &flow->passages[at];
        p->results[at] = NEW(&p->owners[at], Lottery, passage->step->size);
        ok = p->results[at] && flow_visit(p->job, passage, p->negligible, add_move, p) &&
             recycle_inputs(p, flow, passage) &&
             job_progress(p->job, "finding the risk profile", p->done);
    }
    for (size_t at = 0; at < flow->step_count; at++)
        job_merge(&p->owners[at]);
    return ok ? p->results[flow->step_count - 1] : NULL;
}

/* The chance of a utility of `x` or less, if each group is spread as a normal. */
static double spread_chance(const Lottery *lottery, double x) {
    double chance = 0;
    for (const Atom *atom = lottery->items; atom < lottery->items + lottery->count; atom++)
        chance += atom->probability *
                  (atom->variance > 0
                       ? normal_tail((x - atom->value) / sqrt(atom->variance), LOWER_TAIL, false)
                       : x >= atom->value);
    return chance;
}

/* A quantile lies somewhere in its group, or towards the next. Groups that have been added together
 * overlap, so it is placed by their spreads and not at a group's mean. */
static wald_estimate grouped_quantile(const Lottery *lottery, double level, double sd) {
    const Atom *atom = atom_at(lottery, level), *last = lottery->items + lottery->count - 1;
    double below = atom > lottery->items ? atom->value - atom[-1].value : 0;
    double above = atom < last ? atom[1].value - atom->value : 0, nearer = fmin(below, above);
    double se = sqrt(atom->variance + fmin(below * above, 16 * nearer * nearer));
    double low = atom->value - 8 * sd, high = atom->value + 8 * sd;
    for (int halving = 0; se > 0 && halving < 200 && high - low > se / 1024; halving++)
        *(spread_chance(lottery, low / 2 + high / 2) < level ? &low : &high) = low / 2 + high / 2;
    return se > 0 ? (wald_estimate){high, fmax(se, fabs(high - atom->value))}
                  : (wald_estimate){atom->value};
}

static Profiler profiler_new(Job *job, const Flow *flow, double negligible) {
    double work = fmin(MOST_WORK, (double)job_memory_left(job) / (4 * sizeof(Atom)));
    return (Profiler){job, .most_work = work, .work_a_cell = 3 * work / flow->moves,
                      .share = 1 / flow->moves, .negligible = negligible};
}

/* Appends the rising outcomes of the utility, unless they are too many. */
static bool list_outcomes(Job *job, const Flow *flow, const Factors *terms, double negligible,
                          Outcomes *outcomes, bool *lacks_tails) {
    if (!lattice_outcomes(job, flow, terms, negligible, outcomes, lacks_tails) ||
        outcomes->count > 0)
        return !job_failed(job);
    Job scratch = job_fork(job);
    Profiler p = profiler_new(&scratch, flow, negligible);
    p.stops_at_groups = true;
    const Lottery *lottery = find_lottery(&p, flow);
    for (size_t i = 0; lottery && i < lottery->count; i++) {
        const Atom *atom = &lottery->items[i];
        if (!PUSH(job, outcomes, (wald_outcome){{NULL, atom->value}, {atom->probability}}))
            break;
    }
    return job_end(&scratch, !job_failed(job));
}

static bool export_outcomes(Job *job, const Network *network, const Outcomes *utilities,
                            double depth, wald_risk_profile *profile) {
    size_t count = utilities->count;
    wald_outcome *outcomes = NEW(job, wald_outcome, count);
    if (!outcomes)
        return false;
    double least = 1;
    for (size_t i = 0; i < count; i++) {
        outcomes[i] = utilities->items[network->model->minimizing ? count - 1 - i : i];
        outcomes[i].value.number = objective_value(network->model, outcomes[i].value.number);
        least = fmin(least, outcomes[i].probability.value);
    }
    wald_summary summary = summarize_outcomes(outcomes, count);
    if (network->is_cut) { /* What is negligible in probability need not be so in a moment. */
        summary.mean = profile->summary.mean;
        summary.sd = profile->summary.sd;
    }
    bool is_listed = !network->is_cut || is_clear_of_cut(least, depth);
    *profile = (wald_risk_profile){summary, is_listed ? count : 0, outcomes};
    return true;
}

static bool estimate_quantiles(Job *job, const Flow *flow, const Model *model, double negligible,
                               wald_summary *summary) {
    double levels[] = WALD_QUANTILE_LEVELS;
    for (size_t q = 0; model->minimizing && q < WALD_QUANTILE_COUNT; q++)
        levels[q] = 1 - levels[q];
    if (!lattice_quantiles(job, flow, levels, summary->quantiles)) {
        Profiler p = profiler_new(job, flow, negligible);
        const Lottery *lottery = find_lottery(&p, flow);
        if (!lottery)
            return false;
        for (size_t q = 0; q < WALD_QUANTILE_COUNT; q++)
            summary->quantiles[q] = grouped_quantile(lottery, levels[q], summary->sd.value);
    }
    for (size_t q = 0; q < WALD_QUANTILE_COUNT; q++)
        summary->quantiles[q].value = objective_value(model, summary->quantiles[q].value);
    return true;
}

bool strategy_risk_profile(Job *job, Job *scratch, const Buckets *buckets, double depth,
                           wald_risk_profile *profile, bool *is_grouped) {
    const Network *network = buckets->network;
    Flow flow;
    if (!flow_find(scratch, buckets, &flow))
        return false;
    *profile =
        (wald_risk_profile){.summary.mean = {objective_value(network->model, flow.mean)},
                            .summary.sd = {isfinite(flow.variance) ? sqrt(flow.variance) : NAN}};
    if (network->is_cut && depth == FIRST_DEPTH)
        return true;
    double negligible = network->is_cut ? exp(-depth - 10) : 0;
    Outcomes outcomes = {0};
    bool lacks_tails = false;
    if (!list_outcomes(scratch, &flow, buckets->terms, negligible, &outcomes, &lacks_tails))
        return false;
    *is_grouped = outcomes.count == 0;
    if (*is_grouped)
        return estimate_quantiles(scratch, &flow, network->model, negligible, &profile->summary);
    bool ok = export_outcomes(job, network, &outcomes, depth, profile);
    profile->outcome_count *= !lacks_tails;
    return ok;
}
