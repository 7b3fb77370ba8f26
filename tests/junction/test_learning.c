#include "exact/junction/learning.h"
#include "junction/random_network.h"

enum { PATTERNS = 21 };

static Pattern random_pattern(Job *job, const Network *network, double gaps, uint64_t *random) {
    uint32_t *states = NEW(job, uint32_t, network->variables.count);
    for (size_t i = 0; i < network->variables.count; i++)
        states[i] = test_uniform(random) < gaps
                        ? STATE_UNKNOWN
                        : (uint32_t)test_below(random, network_variable(network, i)->count);
    return (Pattern){states, (double)(1 + test_below(random, 4))};
}

/* Adds the pattern's expected counts by listing every outcome, and gives its log likelihood. */
static double add_expected_counts(const Learning *learning, Pattern pattern, double *counts) {
    const Network *network = learning->network;
    Findings findings = no_findings();
    for (size_t i = 0; i < network->variables.count; i++)
        for (size_t state = 0; pattern.states[i] != STATE_UNKNOWN && state < MOST_STATES; state++)
            findings.weights[i][state] = state == pattern.states[i];
    double total = enumerate(network, &findings).total;
    size_t states[MOST_VARIABLES] = {0};
    do {
        double share = pattern.repeats * joint_weight(network, &findings, states) / total;
        for (size_t i = 0; share > 0 && i < network->variables.count; i++) {
            const Variable *variable = network_variable(network, i);
            size_t row = index_of(network, variable->parents, variable->parent_count, states);
            counts[learning->first_cell[i] + row * variable->count + states[i]] += share;
        }
    } while (next_outcome(network, states));
    return pattern.repeats * log(total);
}

static void check_fixed_point(Job *job, Network *network, const Learning *learning) {
    for (size_t i = 0; i < network->variables.count; i++)
        network->variables.items[i].table = learning->cells + learning->first_cell[i];
    double *counts = NEW(job, double, learning->first_cell[network->variables.count]);
    double log_likelihood = 0;
    for (size_t i = 0; i < learning->pattern_count; i++)
        log_likelihood += add_expected_counts(learning, learning->patterns[i], counts);
    assert_within(learning->log_likelihood, log_likelihood, 1e-9);
    for (size_t i = 0; i < network->variables.count; i++) {
        size_t width = network_variable(network, i)->count;
        for (size_t row = learning->first_cell[i]; row < learning->first_cell[i + 1];
             row += width) {
            double total = (double)width * learning->prior_count;
            for (size_t state = 0; state < width; state++)
                total += counts[row + state];
            for (size_t cell = row; cell < row + width; cell++)
                assert_within(learning->cells[cell], (counts[cell] + learning->prior_count) / total,
                              2e-8);
        }
    }
}

Test(learning, the_tables_are_a_fixed_point_of_counts_by_enumeration) {
    uint64_t random = 4;
    for (size_t trial = 0; trial < 120; trial++) {
        Job job = job_fork(test_job());
        Network *network = random_network(&job, &random, false);
        Pattern patterns[PATTERNS];
        Learning learning = {network, 1 + test_below(&random, PATTERNS), patterns, 0.5};
        for (size_t i = 0; i < learning.pattern_count; i++)
            patterns[i] = random_pattern(&job, network, 0.2 * (double)(trial % 4), &random);
        assert_succeeds(&job, learn_tables(&job, &learning));
        check_fixed_point(&job, network, &learning);
        job_end(&job, true);
    }
}

Test(learning, a_case_too_unlikely_for_a_double_still_counts) {
    enum { SIGNS = 2500 };
    Job *job = test_job();
    Network network = {0};
    add_variable(job, &network, 2, NULL, 0, NULL);
    uint32_t *states[3];
    for (size_t i = 0; i < COUNT_OF(states); i++)
        states[i] = NEW(job, uint32_t, SIGNS + 1);
    for (size_t i = 0; i <= SIGNS; i++) {
        if (i > 0)
            add_variable(job, &network, 2, &(size_t){0}, 1, NULL);
        states[1][i] = states[2][i] = 1;
    }
    states[2][0] = STATE_UNKNOWN;
    Learning learning = {&network, 3, (Pattern[]){{states[0], 50}, {states[1], 50}, {states[2], 8}},
                         1};
    assert_succeeds(job, learn_tables(job, &learning));
    assert_close(learning.cells[1], 59.0 / 110, 1e-12);
    assert_close(learning.cells[learning.first_cell[SIGNS] + 3], 59.0 / 60, 1e-12);
}
