/* A payoff table's analysis. The expected values come from the engine that solves any model. */
#include "formats/payoffs.h"

#include <math.h>

#include "decision/information/discrete.h"
#include "exact/diagram.h"
#include "probability/numeric.h"

/* Sets the value of each option, and gives the position of the best; NO_INDEX on failure. */
static size_t value_options(Job *job, const Model *model, double *values) {
    Job scratch = job_fork(job);
    wald_solution solution = {0};
    size_t best = NO_INDEX;
    bool solved = diagram_options(&scratch, model, &solution);
    for (size_t i = solution.option_count; solved && i-- > 0;) {
        values[i] = solution.options[i].value.value;
        if (solution.options[i].tied)
            best = i;
    }
    job_end(&scratch, true);
    return best;
}

static bool follow_signal(Job *job, const Model *model, const wald_payoffs *table, size_t index,
                          wald_signal *signal) {
    size_t states = table->states.count;
    double *joint = NEW(job, double, states), *posterior = NEW(job, double, states);
    double *values = NEW(job, double, table->options.count);
    if (job_failed(job))
        return false;
    for (size_t state = 0; state < states; state++) {
        joint[state] =
            table->prior[state] * table->likelihoods[state * table->signals.count + index];
        signal->probability += joint[state];
    }
    signal->joint = joint;
    if (signal->probability == 0)
        return true;
    for (size_t state = 0; state < states; state++)
        posterior[state] = joint[state] / signal->probability;
    signal->posterior = posterior;
    signal->values = values;
    Job scratch = job_fork(job);
    wald_payoffs updated = *table;
    updated.prior = posterior;
    updated.signals.count = 0;
    const Model *seen = payoffs_model(&scratch, &updated, model->minimizing);
    if (seen)
        signal->best = value_options(&scratch, seen, values);
    return job_end(&scratch, !job_failed(job));
}

/* An option's extremes and regrets. `ideal` has the best gain in each state. */
static void measure_option(const wald_payoffs *table, const double *payoffs, const double *ideal,
                           double sign, wald_payoff_option *option) {
    double least = INFINITY, greatest = -INFINITY;
    for (size_t state = 0; state < table->states.count; state++) {
        double gain = sign * payoffs[state], regret = ideal[state] - gain;
        least = MIN(least, gain);
        greatest = MAX(greatest, gain);
        option->greatest_regret = MAX(option->greatest_regret, regret);
        option->expected_regret += table->prior[state] * regret;
    }
    option->worst = sign * least;
    option->best = sign * greatest;
}

/* The criteria that need no probabilities. `sign` turns costs into gains. */
static bool apply_criteria(Job *job, const wald_payoffs *table, double sign,
                           wald_payoff_analysis *analysis) {
    size_t states = table->states.count, count = table->options.count;
    wald_payoff_option *options = analysis->options;
    double *ideal = NEW(job, double, states);
    if (!ideal)
        return false;
    for (size_t i = 0; i < count; i++) {
        for (size_t state = 0; state < states; state++) {
            double gain = sign * table->payoffs[i * states + state];
            ideal[state] = i == 0 ? gain : MAX(ideal[state], gain);
        }
    }
    for (size_t i = 0; i < count; i++)
        measure_option(table, table->payoffs + i * states, ideal, sign, &options[i]);
    for (size_t i = 1; i < count; i++) {
        if (sign * options[i].worst > sign * options[analysis->maximin].worst)
            analysis->maximin = i;
        if (sign * options[i].best > sign * options[analysis->maximax].best)
            analysis->maximax = i;
        if (value_exceeds(options[analysis->minimax_regret].greatest_regret,
                          options[i].greatest_regret))
            analysis->minimax_regret = i;
    }
    return true;
}

static bool analyze(Job *job, const Model *model, const wald_payoffs *table,
                    wald_payoff_analysis *analysis) {
    double *values = NEW(job, double, table->options.count);
    analysis->options = NEW(job, wald_payoff_option, table->options.count);
    analysis->signals = NEW(job, wald_signal, table->signals.count);
    if (job_failed(job))
        return false;
    analysis->best = value_options(job, model, values);
    if (analysis->best == NO_INDEX)
        return false;
    analysis->value = values[analysis->best];
    for (size_t i = 0; i < table->options.count; i++)
        analysis->options[i].value = values[i];
    if (!apply_criteria(job, table, objective_sign(model), analysis))
        return false;
    for (size_t i = 0; i < table->signals.count; i++)
        if (!follow_signal(job, model, table, i, &analysis->signals[i]))
            return false;
    analysis->evpi =
        gain_beyond_rounding(analysis->options[analysis->best].expected_regret, analysis->value);
    size_t signal = PAYOFF_SIGNAL;
    return table->signals.count == 0 ||
           gain_exactly(job, model, analysis->value, &(Indices){&signal, 1}, &analysis->evsi);
}

wald_payoff_analysis *wald_payoffs_analyze(const wald_payoffs *payoffs, bool minimizing,
                                           wald_error *error) {
    Job job = job_begin(NULL, error), scratch = job_fork(&job);
    wald_payoff_analysis *analysis = NEW_RESULT(&job, wald_payoff_analysis);
    const Model *model = analysis ? payoffs_model(&scratch, payoffs, minimizing) : NULL;
    bool done = job_end(&scratch, model && analyze(&job, model, payoffs, analysis));
    return job_finish(&job, done ? analysis : NULL);
}
