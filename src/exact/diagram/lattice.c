#include "exact/diagram/lattice.h"

#include <string.h>

enum { MOST_DECIMALS = 4, WIDEST_SPAN = 1 << 16 };

/* Multiplications, of which a second holds about ten billion. */
#define MOST_WORK 1e9

/* The probabilities of `low`, `low + 1` and so on, in units. */
typedef struct Run {
    double low, drift; /* The drift is the mean of what rounding took from its moves. */
    size_t count;
    double *probabilities;
} Run;

/* A passage's runs, one for each cell, and their memory. */
typedef struct Runs {
    LIST(Run) cells;
    double *probabilities;
    size_t room;
} Runs;

typedef struct Lattice {
    Job *job;
    const Flow *flow;
    double scale, unit; /* A payoff times the scale, over the unit, is in units. */
    bool is_exact;      /* Those are all whole. */
    double floor;       /* What is no likelier than this is left out. */
    Runs *results;      /* By step. */
    LIST(Runs) spares;  /* Those that have been used up. */
    Run *targets;       /* Of the current passage. */
    double *sums[2];
    double work, done;
    double noise; /* The mean square of all rounding, in units. */
} Lattice;

/* 0 if some term is not whole at this scale. The terms of different periods often share cells. */
static double common_unit(Job *scratch, const Factors *terms, double scale) {
    double unit = 0;
    Map seen = {0};
    for (const Factor *term = terms->items; term < terms->items + terms->count; term++) {
        if (map_get(&seen, &term->cells, sizeof term->cells) != NO_INDEX)
            continue;
        if (!map_put(scratch, &seen, &term->cells, sizeof term->cells, 0))
            return 0;
        for (size_t cell = 0; cell < term->size; cell++) {
            double scaled = term->cells[cell] * scale;
            double whole = fabs(rint(scaled));
            if (whole > 0x1p40 || fabs(fabs(scaled) - whole) > 4 * CANCELLATION * whole)
                return 0;
            while (whole > 0 && unit != 1) {
                double rest = fmod(unit, whole);
                unit = whole;
                whole = rest;
            }
        }
    }
    return fmax(unit, 1);
}

static inline const Run *carried_run(const Lattice *lattice, const Passage *passage,
                                     const Move *move, size_t i) {
    size_t input = passage->carried.items[i];
    return &lattice->results[passage->step->inputs[input]->source]
                .cells.items[stretch_cell(move->stretch, input, move->at)];
}

/* Where a move's sum lies; nowhere, if all that it carries was left out. */
static inline Run span_of(Lattice *lattice, const Passage *passage, const Move *move) {
    double units = move->payoff * lattice->scale / lattice->unit;
    Run span = {lattice->is_exact ? rint(units) : units, .count = 1};
    for (size_t i = 0; span.count > 0 && i < passage->carried.count; i++) {
        const Run *run = carried_run(lattice, passage, move, i);
        span.low += run->low;
        span.count = run->count ? span.count + run->count - 1 : 0;
    }
    return span;
}

/* Widens the cell's run, whose drift stands for its width meanwhile. Its end would not do, since
 * far from 0 a count can be lost in rounding. */
static bool measure(void *context, const Passage *passage, const Move *move) {
    Lattice *lattice = context;
    Run span = span_of(lattice, passage, move), *run = &lattice->targets[move->cell];
    if (span.count == 0)
        return true;
    if (run->count == 0)
        run->low = span.low;
    double low = MIN(span.low, run->low);
    *run = (Run){low, MAX(span.low - low + (double)span.count, run->low - low + run->drift), 1};
    for (size_t i = 0, count = 1; i < passage->carried.count; i++) {
        size_t next = carried_run(lattice, passage, move, i)->count;
        lattice->work += (double)(count * next);
        count += next - 1;
    }
    return run->drift <= WIDEST_SPAN;
}

static Run convolve(const Lattice *lattice, const MixtureKernels *kernels, const Run *a,
                    const Run *b) {
    const Run *shorter = a->count < b->count ? a : b;
    const Run *longer = a->count < b->count ? b : a;
    Run sum = {.count = a->count + b->count - 1,
               .probabilities = lattice->sums[a->probabilities == lattice->sums[0]]};
    memset(sum.probabilities, 0, sum.count * sizeof *sum.probabilities);
    for (size_t i = 0; i < shorter->count; i++)
        if (shorter->probabilities[i] > 0)
            kernels->add_scaled(sum.probabilities + i, longer->probabilities, longer->count,
                                shorter->probabilities[i]);
    return sum;
}

static bool add_move(void *context, const Passage *passage, const Move *move) {
    Lattice *lattice = context;
    const MixtureKernels *kernels = move->stretch->kernels;
    Run span = span_of(lattice, passage, move), *target = &lattice->targets[move->cell];
    if (span.count == 0)
        return true;
    Run sum = {.count = 1, .probabilities = &(double){1}};
    for (size_t i = 0; i < passage->carried.count; i++) {
        const Run *run = carried_run(lattice, passage, move, i);
        sum = i == 0 ? *run : convolve(lattice, kernels, &sum, run);
    }
    int64_t offset = (int64_t)(span.low - target->low + 0.5);
    double lost = span.low - target->low - (double)offset;
    target->drift += move->chance * lost;
    lattice->noise += passage->chances[move->cell] * move->chance * lost * lost;
    kernels->add_scaled(target->probabilities + offset, sum.probabilities, sum.count, move->chance);
    return true;
}

/* Gives the measured runs their memory. False if that is too much work, or soon will be: runs grow,
 * so later steps cost no less than earlier ones. */
static bool lay_out(Lattice *lattice, Runs *runs) {
    size_t total = 0;
    for (Run *run = runs->cells.items; run < runs->cells.items + runs->cells.count; run++) {
        *run = (Run){run->low, .count = run->count ? (size_t)run->drift + 2 : 0};
        total += run->count;
    }
    lattice->work += 4 * (double)total;
    if (lattice->work > MOST_WORK * fmin(1, 0.03 + lattice->done))
        return false;
    if (total >= runs->room) {
        job_discard(lattice->job, runs->probabilities, runs->room * sizeof(double));
        runs->room = 2 * total + 1;
        runs->probabilities = NEW(lattice->job, double, runs->room);
    }
    double *next =
        runs->probabilities ? memset(runs->probabilities, 0, total * sizeof *next) : NULL;
    for (size_t cell = 0; next && cell < runs->cells.count; next += runs->cells.items[cell++].count)
        runs->cells.items[cell].probabilities = next;
    return next;
}

/* Gives a run back its exact mean, so that rounding does not build up from step to step, and cuts
 * the ends that are no likelier than `least`. */
static void settle(Run *run, double least) {
    run->low += run->drift;
    while (run->count > 0 && run->probabilities[run->count - 1] <= least)
        run->count--;
    size_t first = 0;
    while (first < run->count && run->probabilities[first] <= least)
        first++;
    *run = (Run){run->low + (double)first, 0, run->count - first, run->probabilities + first};
}

/* The trunk of the tree passes the largest to and fro, and a leaf needs only the smallest. */
static Runs take_spare(Lattice *lattice, const Passage *passage) {
    if (lattice->spares.count == 0)
        return (Runs){0};
    Runs *best = lattice->spares.items, *last = best + --lattice->spares.count;
    for (Runs *spare = best + 1; spare <= last; spare++)
        if (passage->carried_variance > 0 ? spare->room > best->room : spare->room < best->room)
            best = spare;
    Runs taken = *best;
    *best = *last;
    return taken;
}

static bool run_passage(Lattice *lattice, const Passage *passage, Runs *runs) {
    Job *job = lattice->job;
    const Contraction *step = passage->step;
    *runs = take_spare(lattice, passage);
    if (!RESERVE(job, &runs->cells, step->size) || !runs->cells.items)
        return false;
    lattice->targets = memset(runs->cells.items, 0, step->size * sizeof(Run));
    runs->cells.count = step->size;
    lattice->done += passage->moves / lattice->flow->moves;
    bool ok = flow_visit(job, passage, lattice->floor, measure, lattice) &&
              lay_out(lattice, runs) && flow_visit(job, passage, lattice->floor, add_move, lattice);
    for (size_t cell = 0; ok && cell < step->size; cell++)
        settle(&lattice->targets[cell], lattice->floor / passage->chances[cell]);
    for (size_t i = 0; ok && i < passage->carried.count; i++)
        ok = PUSH(job, &lattice->spares,
                  lattice->results[step->inputs[passage->carried.items[i]]->source]);
    return ok && job_progress(job, "finding the risk profile", lattice->done);
}

/* The root's run, or NULL on failure or if the lattice is too wide. */
static const Run *run_passages(Lattice *lattice) {
    const Flow *flow = lattice->flow;
    lattice->results = NEW(lattice->job, Runs, flow->step_count);
    lattice->sums[0] = NEW(lattice->job, double, WIDEST_SPAN + 1);
    lattice->sums[1] = NEW(lattice->job, double, WIDEST_SPAN + 1);
    bool ok = !job_failed(lattice->job);
    for (size_t turn = 0; ok && turn < flow->order.count; turn++) {
        size_t at = flow->order.items[turn];
        ok = run_passage(lattice, &flow->passages[at], &lattice->results[at]);
    }
    job_recover(lattice->job, WALD_TOO_LARGE);
    return ok ? lattice->targets : NULL;
}

/* Runs span about ten standard deviations. */
static double foresee_work(const Lattice *lattice) {
    double work = 0;
    for (size_t at = 0; at < lattice->flow->step_count; at++) {
        const Passage *passage = &lattice->flow->passages[at];
        work += passage->moves * 10 * sqrt(passage->carried_variance);
    }
    return work * lattice->scale / lattice->unit;
}

/* Whether the probability that a run lacks could not move a quantile, wherever it belongs. */
static bool settles_quantiles(const Run *run) {
    static const double levels[] = WALD_QUANTILE_LEVELS;
    double lacking = 1 + TIE, below = 0;
    for (size_t i = 0; i < run->count; i++)
        lacking -= run->probabilities[i];
    for (size_t i = 0; i < run->count; i++) {
        below += run->probabilities[i];
        for (size_t q = 0; q < WALD_QUANTILE_COUNT; q++)
            if (fmin(fabs(below - levels[q]), fabs(1 - below - levels[q])) <= fabs(lacking))
                return false;
    }
    return lacking < levels[0];
}

static bool has_rare_outcome(const Run *run) {
    for (size_t i = 0; i < run->count; i++)
        if (run->probabilities[i] > 0 && run->probabilities[i] < 1e-9)
            return true;
    return false;
}

/* Where counts are unbounded, most of a long run's work is in far tails, whose outcomes are seldom
 * likely enough to be listed. */
static const Run *run_exactly(Lattice lattice, bool *lacks_tails) {
    double work = lattice.unit > 0 ? foresee_work(&lattice) : INFINITY;
    if (work > MOST_WORK)
        return NULL;
    if (lattice.floor > 0 && work > MOST_WORK / 10) {
        Lattice brief = lattice;
        brief.floor = 1e-7 / lattice.flow->moves;
        const Run *run = run_passages(&brief);
        if (!run || (*lacks_tails = has_rare_outcome(run) && settles_quantiles(run)))
            return run;
    }
    return run_passages(&lattice);
}

bool lattice_outcomes(Job *job, const Flow *flow, const Factors *terms, double negligible,
                      Outcomes *outcomes, bool *lacks_tails) {
    Job scratch = job_fork(job);
    Lattice lattice = {&scratch, flow, .is_exact = true, .floor = negligible};
    for (int decimals = 0; decimals <= MOST_DECIMALS && lattice.unit == 0; decimals++) {
        lattice.scale = pow(10, decimals);
        lattice.unit = common_unit(&scratch, terms, lattice.scale);
    }
    const Run *run = run_exactly(lattice, lacks_tails);
    for (size_t i = 0; run && i < run->count; i++) {
        double value = (run->low + (double)i) * lattice.unit / lattice.scale;
        if (run->probabilities[i] > 0 &&
            !PUSH(job, outcomes, (wald_outcome){{NULL, value}, {run->probabilities[i]}}))
            break;
    }
    return job_end(&scratch, !job_failed(job));
}

/* Each step that mixes rounds once, which adds a twelfth of a square unit. In all that comes to a
 * tenth of the standard deviation, or less where the moves and the steps are few. */
static double rounding_unit(const Flow *flow) {
    double mixing = 0;
    for (size_t at = 0; at < flow->step_count; at++)
        mixing += flow->passages[at].variance > 0;
    return clamp(2e-7 * flow->moves + 5e-5 * mixing, 0.004, 0.1) *
           sqrt(flow->variance * 12 / (mixing + 3));
}

/* From the run's start. Each point's probability is spread over a unit around it. */
static double run_quantile(const Run *run, double level) {
    size_t i = 0;
    while (i + 1 < run->count && run->probabilities[i] < level)
        level -= run->probabilities[i++];
    return (double)i - 0.5 + level / run->probabilities[i];
}

/* The run is scaled to the exact standard deviation, which undoes most of the rounding if the
 * distribution is smooth. The errors do not count on that. */
static bool read_quantiles(const Lattice *lattice, const Run *run, const double *levels,
                           wald_estimate *quantiles) {
    double total = 0, mean = 0, squares = 0;
    for (size_t i = 0; i < run->count; i++) {
        total += run->probabilities[i];
        mean += run->probabilities[i] * (double)i;
    }
    mean /= total;
    for (size_t i = 0; i < run->count; i++)
        squares += run->probabilities[i] * ((double)i - mean) * ((double)i - mean);
    double sd = sqrt(lattice->flow->variance), spread = sqrt(squares / total + 1.0 / 12);
    double error = sqrt(lattice->noise + 1.0 / 12);
    for (size_t q = 0; q < WALD_QUANTILE_COUNT; q++)
        quantiles[q] = (wald_estimate){
            lattice->flow->mean + (run_quantile(run, levels[q] * total) - mean) * sd / spread,
            error * lattice->unit};
    double middle = run_quantile(run, 0.75 * total) - run_quantile(run, 0.25 * total);
    return fabs(spread - sd / lattice->unit) < error / 2 && middle > 8 * error;
}

bool lattice_quantiles(Job *job, const Flow *flow, const double *levels, wald_estimate *quantiles) {
    Job scratch = job_fork(job);
    Lattice lattice = {&scratch, flow, .scale = 1, .unit = rounding_unit(flow),
                       .floor = fmin(1e-8, 1e-3 / flow->moves)};
    const Run *run = isnormal(lattice.unit) ? run_passages(&lattice) : NULL;
    return job_end(&scratch,
                   run && run->count > 0 && read_quantiles(&lattice, run, levels, quantiles));
}
