/* Forward selection of a regression's terms, as in MARS and sparse polynomial chaos: a candidate is
 * a term already chosen times a function of one more input. */
#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "simulation/regression/borders.h"
#include "simulation/regression/fit.h"

enum {
    MOST_ROUNDS = 12,
    MOST_ADDED_TERMS = 240,
    ROWS_A_TERM = 20,
    MOST_CELLS = 72, /* Grouped inputs get a mean for each combination, up to this many. */
    FEW_INPUTS = 4,  /* These get every product of their lines. */
    FIRST_REACH = 8, /* Functions of an input that are tried at first. */
    MOST_CANDIDATES = 6000
};

typedef LIST(Candidate) Candidates;

static Term term_of(const Regression *regression, size_t parent, size_t input, size_t function) {
    size_t factor[] = {input, function};
    return (Term){parent, input, function,
                  regression->terms[parent].key + hash_bytes(factor, sizeof factor)};
}

static void add_term(Fit *fit, Term term) {
    Regression *regression = fit->regression;
    Input *input = &regression->inputs[term.input];
    size_t used = term.function < input->used ? input->used : term.function + 1;
    size_t columns = regression->term_count + 1 + used - input->used;
    for (size_t i = 0; i < regression->input_count; i++)
        columns += regression->inputs[i].used;
    if (regression->term_count == fit->most_terms || columns > MOST_COLUMNS)
        return;
    regression->terms[regression->term_count++] = term;
    input->used = used;
}

/* The number of combinations if all inputs are grouped, or else infinity. */
static double cell_count(const Regression *regression) {
    double cells = 1;
    for (size_t i = 0; i < regression->input_count; i++)
        cells *= regression->inputs[i].is_grouped ? (double)regression->inputs[i].basis.count + 1
                                                  : INFINITY;
    return cells;
}

static bool are_few(const Fit *fit, size_t inputs) {
    return inputs <= FEW_INPUTS && regression_effective_rows(fit->data) >= (size_t)ROWS_A_TERM
                                                                               << inputs;
}

/* The lines of some inputs and, if they are few, all their products. Selection alone would never
 * reach a product whose factors have no effect in pairs, as in a vote of three. */
static void add_lines(Fit *fit, size_t first, size_t end, bool saturated) {
    Regression *regression = fit->regression;
    size_t start = regression->term_count;
    for (size_t i = first; i < end; i++) {
        size_t parents = saturated || are_few(fit, end - first) ? regression->term_count : 1,
               count = regression->inputs[i].basis.count;
        for (size_t parent = 0; parent < parents; parent = parent ? parent + 1 : start)
            for (size_t f = 0; f < count && (saturated || f == 0); f++)
                add_term(fit, term_of(regression, parent, i, f));
    }
}

static void add_first_terms(Fit *fit, bool saturated) {
    Regression *regression = fit->regression;
    size_t all = regression->input_count,
           first_side = saturated || are_few(fit, all) ? all : fit->data->input_count;
    add_lines(fit, 0, first_side, saturated);
    add_lines(fit, first_side, all, saturated);
    /* A held line differs from the line in too few rows to show that it is needed. */
    for (size_t i = 0; i < regression->input_count; i++) {
        const Basis *basis = &regression->inputs[i].basis;
        if (basis->count > 1 && basis->curves[1].kind == CURVE_HELD_LINE)
            add_term(fit, term_of(regression, 0, i, 1));
    }
}

static bool holds_input(const Regression *regression, size_t term, size_t input) {
    for (; term > 0; term = regression->terms[term].parent)
        if (regression->terms[term].input == input)
            return true;
    return false;
}

/* How many functions of an input to try under a parent: well past the last that proved useful. */
static size_t reach(const Regression *regression, size_t parent, size_t input, size_t useful) {
    const Input *about = &regression->inputs[input];
    size_t wanted = parent == 0 ? (useful > 1 ? 4 * useful + FIRST_REACH : FIRST_REACH)
                                : 2 * useful + (regression->input_count <= FEW_INPUTS ? 2 : 1);
    return about->is_grouped || wanted > about->basis.count ? about->basis.count : wanted;
}

static bool list_children(Job *job, const Regression *regression, size_t parent, size_t input,
                          Map *seen, Candidates *candidates) {
    size_t useful = 0;
    for (size_t f = 0; f < reach(regression, parent, input, useful); f++) {
        Term term = term_of(regression, parent, input, f);
        size_t found = map_get(seen, &term.key, sizeof term.key);
        if (found < regression->term_count)
            useful = f + 1;
        if (found != NO_INDEX)
            continue;
        const uint64_t *key = COPY(job, uint64_t, &term.key, 1);
        if (!key || !map_put(job, seen, key, sizeof *key, regression->term_count) ||
            !PUSH(job, candidates, (Candidate){term}))
            return false;
    }
    return true;
}

static bool list_candidates(Job *job, const Regression *regression, Candidates *candidates) {
    Map seen = {0};
    for (size_t t = 0; t < regression->term_count; t++)
        if (!map_put(job, &seen, &regression->terms[t].key, sizeof(uint64_t), t))
            return false;
    for (size_t parent = 0; parent < regression->term_count && candidates->count < MOST_CANDIDATES;
         parent++)
        for (size_t input = 0; input < regression->input_count; input++)
            if (!holds_input(regression, parent, input) &&
                !list_children(job, regression, parent, input, &seen, candidates))
                return false;
    return true;
}

static int best_first(const void *a, const void *b) {
    const Candidate *x = a, *y = b;
    if (x->score != y->score)
        return x->score < y->score ? 1 : -1;
    return COMPARE(x->term.key, y->term.key);
}

/* Adds the best of the candidates that score more than the luckiest useless one would. */
static bool grow(Job *job, Fit *fit) {
    Job scratch = job_fork(job);
    Candidates candidates = {0};
    if (!list_candidates(&scratch, fit->regression, &candidates))
        return job_end(&scratch, false);
    if (candidates.count == 0)
        return job_end(&scratch, true);
    if (!fit_score(job, fit, candidates.items, candidates.count))
        return job_end(&scratch, false);
    qsort(candidates.items, candidates.count, sizeof(Candidate), best_first);
    double threshold = (3 + 2 * log((double)candidates.count)) * (1 + fit->data->redundancy);
    size_t most = 8 + fit->regression->term_count / 3;
    for (size_t i = 0; i < candidates.count && i < most && candidates.items[i].score > threshold;
         i++)
        add_term(fit, candidates.items[i].term);
    return job_end(&scratch, true);
}

static bool select_terms(Job *job, Fit *fit) {
    if (!fit_begin(job, fit) || !fit_weights(job, fit))
        return false;
    for (size_t round = 0; round < MOST_ROUNDS && fit->regression->term_count < fit->most_terms;
         round++) {
        if (!grow(job, fit))
            return false;
        if (fit->summed == fit->regression->term_count)
            break;
        if (!fit_weights(job, fit))
            return false;
    }
    return fit_held_out(job, fit);
}

static bool describe_inputs(Job *job, const RegressionData *data, Regression *regression) {
    if (data->input_count > MOST_REGRESSION_INPUTS)
        return fail(job, WALD_TOO_LARGE, "a regression takes at most %d inputs, and this has %zu",
                    MOST_REGRESSION_INPUTS, data->input_count);
    regression->inputs = NEW(job, Input, regression->input_count);
    size_t most = data->input_count == 1   ? MOST_FUNCTIONS
                  : data->input_count == 2 ? MOST_FUNCTIONS / 2
                                           : MOST_FUNCTIONS / 4;
    for (size_t i = 0; regression->inputs && i < data->input_count; i++)
        if (!input_describe(job, data->inputs[i], data->rows, most, &regression->inputs[i]))
            return false;
    Job scratch = job_fork(job);
    double *sides = NEW(&scratch, double, regression->border_count ? data->rows : 0);
    for (size_t i = 0; !job_failed(job) && i < regression->border_count; i++) {
        border_sides(&regression->borders[i], data->inputs, 0, data->rows, sides);
        input_describe(job, sides, data->rows, most, &regression->inputs[data->input_count + i]);
    }
    return job_end(&scratch, !job_failed(job));
}

const Regression *fit_splines(Job *job, const RegressionData *data, const Border *borders,
                              size_t border_count) {
    Regression draft = {KERNELS(job->isa, LeastSquaresKernels),
                        data->input_count + border_count,
                        data->response_count,
                        1,
                        border_count,
                        borders};
    Regression *regression = COPY(job, Regression, &draft, 1);
    if (!regression || !describe_inputs(job, data, regression))
        return NULL;
    double cells = cell_count(regression);
    size_t rows = regression_effective_rows(data);
    bool saturated = cells <= MOST_CELLS && 2 * cells <= (double)rows;
    size_t added = MIN(rows / ROWS_A_TERM, MOST_ADDED_TERMS);
    Fit fit = {data, regression, saturated ? (size_t)cells : 1 + regression->input_count + added};
    regression->terms = NEW(job, Term, fit.most_terms);
    if (!regression->terms)
        return NULL;
    add_first_terms(&fit, saturated);
    Job scratch = job_fork(job);
    if (data->response_count > 0 && select_terms(&scratch, &fit)) {
        size_t count = data->response_count * regression->term_count;
        regression->weights = COPY(job, Lanes, regression->weights, count);
        regression->held_out = COPY(job, Lanes, regression->held_out, count);
    }
    return job_end(&scratch, !job_failed(job)) ? regression : NULL;
}
