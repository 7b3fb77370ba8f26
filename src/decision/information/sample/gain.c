/* A rule fitted to a sample gains too much on the rows that it saw and, to second order, as much
 * too little on rows held out; so the two are averaged. Each row then has a gain of its own, and
 * their spread covers the sampling of the rows as well as the fit. */
#include <string.h>

#include "base/parallel.h"
#include "decision/information/gains.h"
#include "decision/information/sample/sample.h"
#include "simulation/regression/classifier.h"

enum { ROWS_A_STEP = 16 * BLOCK, ROWS_AN_INPUT = 2, HIDDEN_ROWS = 6 };

/* These come from trials on known jumps and kinks. */
static const double OVERFIT_SHARE = 0.2; /* Of a network's gap between rows seen and held out. */
static const double CURVE_DOUBT = 0.4;   /* The relative error of what a learning curve adds. */
static const double MOST_MISSED = 4;     /* What splines miss, over what a network finds of it. */
static const double CHANCE_LEAD = 3;     /* In standard errors, squared. */

double *layout_spread(Job *job, Layout layout, const double *column) {
    size_t repeated = layout_repeated(layout);
    double *spread = NEW(job, double, whole_lanes(layout_size(layout)));
    for (size_t i = 0; spread && i < layout.repeats; i++)
        memcpy(spread + i * repeated, column,
               (i + 1 < layout.repeats ? repeated : layout.rows) * sizeof(double));
    return spread;
}

typedef struct Scoring {
    const RegressionData *data;
    const Regression *regression;
    double *gains;
    double *shortfalls; /* By how much the rule gains less in each row than the fit promises. */
    double *regrets;    /* For each step, the most that the rule forgoes in a row. */
} Scoring;

static void score_block(const Scoring *work, const double **columns, double **predicted,
                        size_t first, size_t count) {
    const RegressionData *data = work->data;
    const double *const *guesses = (const double *const *)predicted,
                        **actual = columns + data->input_count;
    size_t rivals = data->response_count;
    for (size_t i = 0; i < data->input_count; i++)
        columns[i] = data->inputs[i] + first;
    for (size_t i = 0; i < rivals; i++)
        actual[i] = data->responses[i] + first;
    double seen[BLOCK], promised[BLOCK], held_out[BLOCK], perfect[BLOCK];
    double regret = work->regrets[first / ROWS_A_STEP];
    regression_predict(work->regression, columns, count, predicted);
    gains_of_rule(rivals, guesses, actual, count, seen);
    gains_of_rule(rivals, guesses, guesses, count, promised);
    gains_of_rule(rivals, actual, actual, count, perfect);
    regression_predict_held_out(work->regression, data->inputs, first, count, predicted);
    gains_of_rule(rivals, guesses, actual, count, held_out);
    for (size_t i = 0; i < count; i++) {
        work->gains[first + i] = (seen[i] + held_out[i]) / 2;
        work->shortfalls[first + i] = promised[i] - seen[i];
        regret = MAX(regret, perfect[i] - held_out[i]);
    }
    work->regrets[first / ROWS_A_STEP] = regret;
}

static bool score_rows(Job *worker, void *context, size_t step) {
    const Scoring *work = context;
    size_t rivals = work->data->response_count, rows = work->data->rows;
    Job scratch = job_fork(worker);
    const double **columns = NEW(&scratch, const double *, work->data->input_count + rivals);
    double **predicted = NEW(&scratch, double *, rivals),
           *room = NEW(&scratch, double, rivals *BLOCK);
    if (!columns || !predicted || !room)
        return job_end(&scratch, false);
    for (size_t i = 0; i < rivals; i++)
        predicted[i] = room + i * BLOCK;
    for (size_t first = step * ROWS_A_STEP; first < rows && first < (step + 1) * ROWS_A_STEP;
         first += BLOCK)
        score_block(work, columns, predicted, first, MIN(rows - first, BLOCK));
    return job_end(&scratch, true);
}

static wald_estimate mean_over_rows(Job *job, Layout layout, double *gains) {
    size_t repeated = layout_repeated(layout);
    for (size_t repeat = 1; repeat < layout.repeats; repeat++)
        for (size_t row = 0; row < repeated; row++)
            gains[row] += (gains[repeat * repeated + row] - gains[row]) / (double)(repeat + 1);
    memmove(gains + repeated, gains + layout.repeats * repeated,
            (layout.rows - repeated) * sizeof *gains);
    return clusters_mean(job, layout.clusters, gains, layout.rows);
}

/* By how much the clusters raise the variance of a mean advantage, at most. A study's repeats
 * share all else in their row, and so count as copies. */
static double redundancy_of(Job *job, Layout layout, size_t rivals,
                            const double *const *advantages) {
    double most = 1;
    Job scratch = job_fork(job);
    double *values = NEW(&scratch, double, layout.clusters->count ? layout_size(layout) : 0);
    for (size_t i = 0; values && layout.clusters->count && i < rivals; i++) {
        memcpy(values, advantages[i], layout_size(layout) * sizeof *values);
        double se = mean_over_rows(job, layout, values).se,
               plain = clusters_mean(job, &(Clusters){0}, values, layout.rows).se;
        if (plain > 0)
            most = fmax(most, se * se / (plain * plain));
    }
    job_end(&scratch, true);
    return most * (double)layout.repeats - 1;
}

/* What the fit promises is less noisy than what its rule gains, but trusts the fit. It may move the
 * answer by half a standard error at most. No fit can see a region that holds only a few rows, so
 * even a rule that changes no choice has the error of missing those. */
static bool gain_by_splines(Job *job, Layout layout, Scoring *work, double evpi,
                            wald_estimate *gain) {
    size_t rows = work->data->rows, steps = (rows + ROWS_A_STEP - 1) / ROWS_A_STEP;
    work->regrets = NEW(job, double, steps);
    if (job_failed(job) || !parallel_for(job, NULL, steps, score_rows, work))
        return false;
    *gain = mean_over_rows(job, layout, work->gains);
    double shortfall = 0;
    for (size_t row = 0; row < rows; row++)
        shortfall += work->shortfalls[row];
    shortfall /= (double)rows;
    gain->value = fmax(0, gain->value + fmax(-gain->se / 2, fmin(gain->se / 2, shortfall)));
    for (size_t step = 0; step < steps && regression_has_inputs(work->regression); step++) {
        double hidden =
            HIDDEN_ROWS * work->regrets[step] / (double)regression_effective_rows(work->data);
        gain->se = fmax(gain->se, fmin(hidden, evpi - gain->value) / 2);
    }
    return !job_failed(job);
}

/* What a classifier gains. */
typedef struct Contest {
    wald_estimate seen, held_out;
    /* Its lead over the splines on rows held out, less the lead that they predict for it. This is 0
     * if they are right, however poor the classifier is. */
    wald_estimate surprise;
} Contest;

static bool hold_contest(Job *job, Layout layout, const Scoring *work, bool is_brief,
                         Contest *contest) {
    Job scratch = job_fork(job);
    double **room = new_columns(&scratch, 3, work->data->rows);
    if (!room)
        return job_end(&scratch, false);
    ClassifierGains gains = {room[0], room[1], room[2]};
    if (!classifier_gains(job, work->regression, work->data, is_brief, gains))
        return job_end(&scratch, false);
    for (size_t row = 0; row < work->data->rows; row++)
        gains.unforeseen[row] += work->shortfalls[row];
    *contest = (Contest){mean_over_rows(job, layout, gains.seen),
                         mean_over_rows(job, layout, gains.held_out),
                         mean_over_rows(job, layout, gains.unforeseen)};
    return job_end(&scratch, !job_failed(job));
}

/* Shrunk by the non-negative garrote, which keeps nearly all of a clear lead. A doubtful one counts
 * for nothing, since only the lucky side of its noise would be added, and that many times over. */
static double beyond_chance(wald_estimate lead) {
    return lead.value > 0 ? fmax(0, lead.value - CHANCE_LEAD * lead.se * lead.se / lead.value) : 0;
}

/* At a sharp border no rule that can be learned is near the best, even on the rows that it saw. But
 * a network's loss falls about as the root of its training, so what is left after the full training
 * is as much as it won back since the brief one. That limit raises the splines' gain only as far as
 * the surprise shows them to be wrong. */
static bool try_classifier(Job *job, Layout layout, const Scoring *work, double evpi,
                           SampleGain *found) {
    wald_estimate *gain = &found->gain;
    Contest brief = {0}, full = {0};
    if (!hold_contest(job, layout, work, true, &brief))
        return false;
    if (fmax(fabs(brief.surprise.value), brief.surprise.se) <= NOTICEABLE * gain->se)
        return true;
    if (!hold_contest(job, layout, work, false, &full))
        return false;
    double overfit = fmax(0, full.seen.value - full.held_out.value),
           learned = fmax(0, full.held_out.value - brief.held_out.value),
           left = fmax(overfit / 2, learned + OVERFIT_SHARE * overfit),
           limit = fmin(evpi, full.held_out.value + left),
           shown = MOST_MISSED * beyond_chance(full.surprise),
           possible = MOST_MISSED * (full.surprise.value + full.surprise.se),
           added = fmax(0, fmin(limit - gain->value, shown)),
           withheld = fmin(limit - gain->value, MOST_MISSED * full.surprise.value) - added;
    found->is_sharp = added > gain->se && full.surprise.value > 2 * full.surprise.se;
    gain->value += added;
    gain->se = hypot(added > 0 ? fmax(gain->se, full.held_out.se) : gain->se,
                     fmax(fmax(0, withheld), fmin(CURVE_DOUBT * left, possible)));
    return true;
}

bool sample_gain(Job *job, Layout layout, RegressionData data, double evpi, SampleGain *found) {
    Job scratch = job_fork(job);
    data.redundancy = redundancy_of(job, layout, data.response_count, data.responses);
    size_t effective = regression_effective_rows(&data);
    if (data.input_count > 1 && effective < ROWS_AN_INPUT * data.input_count)
        return fail(job, WALD_NO_ANSWER,
                    "%zu independent draws are too few to value %zu columns together; that takes "
                    "at least %zu",
                    effective, data.input_count, ROWS_AN_INPUT * data.input_count);
    Scoring work = {&data, regression_fit(&scratch, &data), NEW(&scratch, double, data.rows),
                    NEW(&scratch, double, data.rows)};
    *found = (SampleGain){0};
    bool ok = gain_by_splines(&scratch, layout, &work, evpi, &found->gain) &&
              (evpi - found->gain.value <= NOTICEABLE * found->gain.se ||
               !classifier_may_help(work.regression, &data) ||
               try_classifier(&scratch, layout, &work, evpi, found));
    found->gain.value = fmin(found->gain.value, evpi);
    return job_end(&scratch, ok);
}
