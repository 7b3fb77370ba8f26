/* The lanes of the program are the points. */
#include "decision/sensitivity/formula.h"

#include <math.h>
#include <string.h>

#include "decision/sensitivity/tree.h"
#include "exact/diagram/strategy.h"
#include "formats/source.h"
#include "model/graph.h"
#include "probability/numeric.h"

/* Past these, tables do better, since they keep independent terms apart. */
enum { ENDS_A_SWEEP = 256, MOST_ENDS = 8192, MOST_OPERATIONS = 2000000, MOST_LEVELS = 256 };

/* A lone, blind decision can have its outcomes as rows, which are quicker to compile than to run.
 */
enum { MOST_ENDS_IN_ROWS = 1024, MOST_UNROLLED = 100000 };

enum { MOST_AT_ONCE = 2, SWEEPS_A_MAP = 12 };

/* The program's outputs for a fork. */
enum { WEIGHT, TOTAL, IS_OPEN, OUTPUT_COUNT };

static const double LEAST_TOTAL = 1e-280; /* Smaller sums may have lost terms to underflow. */
static const double ROUNDING = 1e-15;     /* Of a weighted mean, so that a sure 80 stays 80. */
static const double CANCELLED = 1e-13;    /* Of the size. */
static const double AGREEMENT = 1e-11;    /* With the full method, relative. */

struct Formula {
    TreePlan plan;
    Loosening loose; /* A constant that shapes the model has no name here. */
    size_t most_ends, output_count;
    double size; /* Of the value and the shortfalls with nothing moved. */
    const Fork *root;
    Machine **machines; /* For each thread. */
};

static bool find_support(Job *job, const Model *model, size_t index, Values *support) {
    for (size_t i = 0; i < model->observations.count; i++) {
        const Observation *seen = &model->observations.items[i];
        if (seen->kind == OBSERVED_VALUE && seen->quantity == index)
            return PUSH(job, support, seen->value);
    }
    const Quantity *quantity = model_quantity(model, index);
    return (quantity->definition || quantity->state_count) &&
           model_quantity_values(job, model, index, MOST_ENDS, support);
}

/* Whether a decision sees a formula of the movers, which would change the shape of the tree. */
static bool sees_movers(Job *job, const Model *model, size_t movers) {
    bool *moves = NEW(job, bool, model->quantities.count), sees = false;
    Indices parents = {0};
    for (size_t i = 0;
         moves && i < model->quantities.count && model_parents(job, model, i, &parents); i++) {
        QuantityKind kind = model_quantity(model, i)->kind;
        moves[i] = i < movers || (kind == QUANTITY_FORMULA && any_marked(&parents, moves));
        sees |= kind == QUANTITY_DECISION && any_marked(&parents, moves);
    }
    return sees || job_failed(job);
}

/* Whether the model fits. Its first quantities, which move the constants, are no part of it. */
static bool take_model(Job *job, Formula *f, const Model *model, size_t movers) {
    if (!model || model->plates.count || model->correlations.count || model->limited_memory)
        return false;
    Values *supports = NEW(job, Values, model->quantities.count);
    f->plan = (TreePlan){model, movers, supports, f->plan.origin, 1};
    size_t ends = 1, levels = 0, known = 0, options = 1, decisions = 0;
    for (size_t i = movers; supports && i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        if (quantity->kind == QUANTITY_FORMULA)
            continue;
        known += quantity->decision.known_count;
        if (++levels + known > MOST_LEVELS || !find_support(job, model, i, &supports[i]) ||
            (ends *= supports[i].count) == 0 || ends > MOST_ENDS)
            return false;
        decisions += quantity->kind == QUANTITY_DECISION;
        options *= quantity->kind == QUANTITY_DECISION ? supports[i].count : 1;
    }
    if (decisions <= 1 && known == 0 && ends <= MOST_ENDS_IN_ROWS &&
        (ends > f->most_ends || ends * model->expressions.count > MOST_UNROLLED))
        f->plan.rows = ends / options;
    ends /= f->plan.rows;
    return supports && ends <= f->most_ends && ends * model->expressions.count <= MOST_OPERATIONS &&
           !(known && sees_movers(job, model, movers));
}

static bool take_loosened(Job *job, Formula *f, const wald_model *model) {
    const Model *loosened = source_loosen(job, model, f->loose);
    if (!loosened && !job_recover(job, WALD_BAD_INPUT))
        job_recover(job, WALD_TOO_LARGE);
    return take_model(job, f, loosened, 2 * f->loose.at_once);
}

/* Loosens those of the constants from `start` to `end` with which the model still fits. */
static void loosen(Job *job, const wald_model *model, const Formula *f, wald_strings constants,
                   const char **names, size_t start, size_t end) {
    Job scratch = job_fork(job);
    Formula trial = {.loose = {{constants.count, names}, 1}, f->most_ends};
    memcpy(names + start, constants.items + start, (end - start) * sizeof *names);
    if (job_failed(job) || job_end(&scratch, take_loosened(&scratch, &trial, model)))
        return;
    memset(names + start, 0, (end - start) * sizeof *names);
    if (end - start > 1) {
        loosen(job, model, f, constants, names, start, (start + end) / 2);
        loosen(job, model, f, constants, names, (start + end) / 2, end);
    }
}

/* The root, and the forks down to the first decision's options. */
static bool add_outputs(Job *job, Fork *fork, bool is_option, NodeSet *outputs) {
    fork->output = outputs->count;
    if ((is_option || outputs->count == 0) &&
        !(PUSH(job, outputs, fork->weight) && PUSH(job, outputs, fork->total) &&
          PUSH(job, outputs, fork->is_open)))
        return false;
    for (Fork *branch = fork->first; branch && !is_option; branch = branch->next)
        if (!add_outputs(job, branch, fork->is_choice, outputs))
            return false;
    return true;
}

static bool compile(Job *job, Formula *f) {
    Compiler *compiler = compiler_new(job, f->plan.model);
    Fork *root = compiler ? tree_compile(job, compiler, &f->plan) : NULL;
    NodeSet outputs = {0};
    f->root = root;
    if (!root || !add_outputs(job, root, false, &outputs))
        return false;
    f->output_count = outputs.count;
    return (f->machines =
                machines_new(job, program_new(job, compiler, outputs.items, outputs.count)));
}

/* Each point's outputs, summed over the rows. */
static double *sum_rows(Job *job, const Formula *f, Run run) {
    Machine *machine = f->machines[job->worker];
    double *sums = NEW(job, double, run.count * f->output_count);
    machine_run(machine, run);
    for (size_t row = 0; sums && row < f->plan.rows; row++) {
        machine_run_row(machine, row);
        for (size_t output = 0; output < f->output_count; output++) {
            const double *values = machine_output(machine, output);
            for (size_t i = 0; i < run.count; i++)
                sums[i * f->output_count + output] += values[i];
        }
    }
    return sums;
}

/* The certain equivalent at a fork, signed so that more is better; NaN if it cannot be told,
 * or may be just what is left of terms that cancel. */
static double worth_at(const Formula *f, const double *sums, const Fork *fork) {
    double weight = sums[fork->output + WEIGHT], total = sums[fork->output + TOTAL],
           tolerance = f->plan.model->risk_tolerance;
    if (!(weight > LEAST_TOTAL) || !isfinite(weight + total) ||
        (tolerance != 0 && total > -LEAST_TOTAL))
        return NAN;
    double worth =
        tolerance == 0 ? total / weight : f->plan.origin - tolerance * log(-total / weight);
    return worth != 0 && fabs(worth) < CANCELLED * f->size ? NAN : worth;
}

/* Where the first decision is made in a situation or, given none, if it can see only one thing. */
static const Fork *find_choice(const Formula *f, const Situation *situation) {
    const Fork *fork = f->root;
    for (size_t k = 0; fork && !fork->is_choice; k++)
        fork = situation ? fork_branch(fork, model_import(f->plan.model, situation->known[k].state))
               : fork->first && !fork->first->next ? fork->first
                                                   : NULL;
    return fork;
}

/* Sets the probe's options and the best of them, and gives its worth; NaN if any is in doubt. */
static double compare_options(Job *job, const Formula *f, const Fork *choice, const double *sums,
                              Probe *probe) {
    size_t count = 0;
    for (const Fork *option = choice->first; option; option = option->next)
        count++;
    double *worths = NEW(job, double, count);
    probe->options = NEW(job, Shortfall, count);
    for (const Fork *option = choice->first; option && !job_failed(job); option = option->next) {
        double is_open = sums[option->output + IS_OPEN];
        if (is_open == 0)
            continue;
        if (isnan(is_open + (worths[probe->option_count] = worth_at(f, sums, option))))
            return NAN;
        probe->options[probe->option_count++].option =
            model_export(job, f->plan.model, option->value);
    }
    if (probe->option_count == 0)
        return NAN;
    size_t best = first_best(worths, probe->option_count);
    for (size_t i = 0; i < probe->option_count; i++)
        probe->options[i].shortfall.value =
            values_tie(worths[i], worths[best], 0) ? 0 : worths[best] - worths[i];
    probe->best = probe->options[best].option;
    return worths[best];
}

/* A lane's mover is an input's number and its value; a number of -1 moves nothing. */
static bool run_points(Job *job, const Formula *f, const Situation *situation, double first,
                       const Values *xs, const double second[2], Probes *probes) {
    const Fork *choice = find_choice(f, situation);
    if (situation && !choice)
        return true;
    _Alignas(64) double blocks[2 * MOST_AT_ONCE][BLOCK];
    Run run = {whole_lanes(xs->count),
               .inputs = (const double *[]){blocks[0], blocks[1], blocks[2], blocks[3]}};
    for (size_t i = 0; i < run.count; i++) {
        blocks[0][i] = first;
        blocks[1][i] = xs->items[i < xs->count ? i : 0];
        blocks[2][i] = second[0];
        blocks[3][i] = second[1];
    }
    Job scratch = job_fork(job);
    const double *sums = sum_rows(&scratch, f, run);
    for (size_t i = 0; i < xs->count && !job_failed(job); i++, sums += f->output_count) {
        Probe probe = {xs->items[i], WALD_EXACT};
        double worth =
            choice ? compare_options(job, f, choice, sums, &probe) : worth_at(f, sums, f->root);
        if (isnan(worth))
            continue;
        worth = simplest_between(worth - ROUNDING * fabs(worth), worth + ROUNDING * fabs(worth));
        probe.value.value = objective_value(f->plan.model, worth);
        (void)PUSH(job, probes, probe);
    }
    return job_end(&scratch, !job_failed(job));
}

/* A check that nothing in the model has escaped the tree, and that it keeps enough digits. */
static bool agrees(Job *job, const Formula *f, const wald_solution *base) {
    Probes probes = {0};
    if (!run_points(job, f, NULL, -1, &(Values){&(double){0}, 1}, (double[]){-1, 0}, &probes) ||
        probes.count == 0 || probes.items->option_count != base->option_count)
        return false;
    double gap = fabs(probes.items->value.value - base->value.value);
    for (size_t i = 0; i < base->option_count; i++)
        gap +=
            fabs(probes.items->options[i].shortfall.value - fabs(base->options[i].shortfall.value));
    return gap <= AGREEMENT * f->size;
}

const Formula *formula_new(Job *job, const wald_model *model, wald_strings constants,
                           size_t at_once, const wald_solution *base, size_t sweeps) {
    Job own = job_fork(job);
    const char **names = NEW(&own, const char *, constants.count);
    Formula *f = NEW(&own, Formula, 1);
    size_t all_sweeps = at_once > 1 ? SWEEPS_A_MAP : 0;
    for (size_t i = 0; i < constants.count; i++)
        all_sweeps += constants.items[i] ? sweeps : 0;
    double size = fabs(base->value.value);
    for (size_t i = 0; i < base->option_count; i++)
        size += fabs(base->options[i].shortfall.value);
    if (f)
        *f = (Formula){{.origin = objective_value(source_model(model), base->value.value)},
                       .most_ends = MIN(all_sweeps * ENDS_A_SWEEP, MOST_ENDS),
                       .size = size};
    bool ok = names && f && all_sweeps > 0 && take_model(&own, f, source_model(model), 0);
    if (ok) {
        loosen(&own, model, f, constants, names, 0, constants.count);
        f->loose = (Loosening){{constants.count, names}, at_once};
    }
    if (ok && !job_failed(job) && take_loosened(&own, f, model) && compile(&own, f) &&
        agrees(&own, f, base)) {
        job_merge(&own);
        return f;
    }
    job_end(&own, job_recover(job, WALD_TOO_LARGE));
    return NULL;
}

bool formula_serves(const Input *input) {
    return input->formula && input->formula->loose.names.items[input->number];
}

bool formula_probe(Job *job, const Input *first, const Values *xs, const Input *second, double y,
                   Probes *probes) {
    return !formula_serves(first) || (second && !formula_serves(second)) ||
           run_points(job, first->formula, first->situation, (double)first->number, xs,
                      (double[]){second ? (double)second->number : -1, y}, probes);
}
