#include "exact/junction/plan.h"
#include "junction/random_network.h"

Test(junction, marginals_match_enumeration) {
    uint64_t random = 1;
    size_t impossible = 0;
    for (size_t trial = 0; trial < 1500; trial++) {
        Job job = job_fork(test_job());
        const Network *network = random_network(&job, &random, true);
        Findings none = no_findings();
        Enumeration truth = enumerate(network, &none);
        size_t asked[MOST_VARIABLES];
        size_t count = 0;
        for (size_t i = 0; i < network->variables.count; i++)
            if (test_below(&random, 3))
                asked[count++] = i;
        double *marginals[MOST_VARIABLES];
        double log_evidence;
        bool answered = junction_marginals(&job, network, asked, count, marginals, &log_evidence);
        cr_assert_eq(answered, truth.total > 0, "trial %zu", trial);
        impossible += job_recover(&job, WALD_IMPOSSIBLE);
        for (size_t i = 0; answered && i < count; i++)
            for (size_t state = 0; state < network_variable(network, asked[i])->count; state++)
                assert_close(marginals[i][state], truth.joint[asked[i]][state] / truth.total,
                             1e-11);
        if (answered)
            assert_within(log_evidence, log(truth.total), 1e-11);
        job_end(&job, true);
    }
    cr_assert_gt(impossible, 20);
}

Test(junction, most_probable_explanations_match_enumeration) {
    uint64_t random = 2;
    for (size_t trial = 0; trial < 1000; trial++) {
        Job job = job_fork(test_job());
        const Network *network = random_network(&job, &random, true);
        Findings none = no_findings();
        double largest = enumerate(network, &none).largest;
        size_t states[MOST_VARIABLES];
        double log_probability;
        if (junction_most_probable(&job, network, states, &log_probability)) {
            assert_within(log_probability, log(largest), 1e-11);
            assert_close(joint_weight(network, &none, states), largest, 1e-11);
        } else {
            cr_assert_eq(largest, 0);
            assert_refused(&job, "impossible");
        }
        job_end(&job, true);
    }
}

static Findings enter_random_findings(const Network *network, Propagation *run, size_t lane,
                                      uint64_t *random) {
    Findings findings = no_findings();
    for (size_t i = 0; i < network->variables.count; i++) {
        size_t states = network_variable(network, i)->count;
        size_t kind = test_below(random, 6);
        size_t seen = test_below(random, states);
        for (size_t state = 0; kind < 2 && state < states; state++)
            findings.weights[i][state] = kind ? 3 * test_uniform(random) : state == seen;
        if (kind == 0)
            propagation_observe(run, lane, i, seen);
        if (kind == 1)
            propagation_weigh(run, lane, i, findings.weights[i], states);
    }
    return findings;
}

static void check_lane(const Network *network, const Propagation *run, size_t lane,
                       const Enumeration *truth) {
    const Junction *junction = run->junction;
    if (truth->total > 0)
        assert_within(run->log_evidence[lane], log(truth->total), 1e-11);
    else
        cr_assert_eq(run->log_evidence[lane], -INFINITY);
    for (size_t i = 0; i < network->variables.count; i++)
        for (size_t state = 0; state < network_variable(network, i)->count; state++)
            assert_close(
                run->posteriors[(junction->first_slot[i] + state) * junction->lanes + lane],
                truth->total > 0 ? truth->joint[i][state] / truth->total : 0, 1e-11);
}

static void check_instruction_sets(Job *job, Propagation *run) {
    size_t count = run->junction->first_slot[run->junction->variable_count] * run->junction->lanes;
    const double *first = COPY(job, double, run->posteriors, count);
    for (run->isa = ISA_BASELINE; run->isa < job->isa; run->isa++) {
        propagate(run);
        cr_assert_arr_eq(run->posteriors, first, count * sizeof *first);
    }
}

Test(junction, findings_match_enumeration_by_every_route) {
    uint64_t random = 3;
    for (size_t trial = 0; trial < 250; trial++) {
        Job job = job_fork(test_job());
        const Network *network = random_network(&job, &random, true);
        JunctionRequest request = {.cases = trial % 3 ? 1 : 500, .in_lanes = trial % 2};
        const Junction *junction = junction_compile(&job, network, &request);
        Propagation *run = junction ? propagation_new(&job, junction) : NULL;
        for (size_t round = 0; !job_recover(&job, WALD_IMPOSSIBLE) && run && round < 2; round++) {
            Enumeration truths[LANES];
            propagation_clear(run);
            for (size_t lane = 0; lane < junction->lanes; lane++) {
                Findings findings = enter_random_findings(network, run, lane, &random);
                truths[lane] = enumerate(network, &findings);
            }
            propagate(run);
            for (size_t lane = 0; lane < junction->lanes; lane++)
                check_lane(network, run, lane, &truths[lane]);
            check_instruction_sets(&job, run);
            for (size_t lane = 0; lane < junction->lanes; lane++) {
                propagate_logarithms(run, lane, false);
                check_lane(network, run, lane, &truths[lane]);
            }
        }
        assert_succeeds(&job, job_end(&job, !job_failed(&job)));
    }
}

/* A cause with `count` signs, each of which favours its first state by 2 to 1; then as many more
 * that favour its second. */
static Network *many_signs(Job *job, size_t count) {
    static const double prior[] = {0.3, 0.7};
    static const double signs[2][4] = {{0.2, 0.8, 0.1, 0.9}, {0.1, 0.9, 0.2, 0.8}};
    Network *network = NEW(job, Network, 1);
    add_variable(job, network, 2, NULL, 0, prior);
    for (size_t i = 0; i < 2 * count; i++)
        add_variable(job, network, 2, &(size_t){0}, 1, signs[i >= count]);
    return network;
}

Test(junction, thousands_of_findings_that_cancel_leave_the_prior) {
    Job *job = test_job();
    for (size_t count = 50; count < 6000; count *= 10)
        for (size_t in_lanes = 0; in_lanes < 2; in_lanes++) {
            JunctionRequest request = {.cases = 1, .in_lanes = in_lanes};
            Propagation *run =
                propagation_new(job, junction_compile(job, many_signs(job, count), &request));
            for (size_t i = 1; i <= 2 * count; i++)
                propagation_observe(run, 0, i, 0);
            propagate(run);
            assert_close(run->log_evidence[0], (double)count * log(0.02), 1e-12);
            assert_close(run->posteriors[0], 0.3, 1e-8);
        }
}

Test(junction, a_state_far_below_the_smallest_double_is_not_taken_for_impossible) {
    Job *job = test_job();
    Propagation *run = propagation_new(
        job, junction_compile(job, many_signs(job, 3000), &(JunctionRequest){.cases = 1}));
    for (size_t i = 1; i <= 3000; i++)
        propagation_observe(run, 0, i, 0);
    propagation_observe(run, 0, 0, 1);
    propagate(run);
    assert_close(run->log_evidence[0], log(0.7) + 3000 * log(0.1), 1e-12);
    assert_close(run->posteriors[run->junction->first_slot[3001]], 0.2, 1e-9);
}

static Network *grid(Job *job, size_t side) {
    static const double rows[] = {0.9, 0.1, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8};
    Network *network = NEW(job, Network, 1);
    for (size_t i = 0; i < side * side; i++) {
        size_t parents[2];
        size_t count = 0;
        if (i % side)
            parents[count++] = i - 1;
        if (i >= side)
            parents[count++] = i - side;
        add_variable(job, network, 2, parents, count, rows);
    }
    return network;
}

Test(junction, what_would_not_fit_is_refused_and_barren_variables_cost_nothing) {
    Job *job = test_job();
    const Network *network = grid(job, 60);
    double *marginal;
    double log_evidence;
    cr_assert_not(junction_marginals(job, network, &(size_t){3599}, 1, &marginal, &log_evidence));
    cr_assert(job_recover(job, WALD_TOO_LARGE));
    assert_succeeds(job,
                    junction_marginals(job, network, &(size_t){1}, 1, &marginal, &log_evidence));
    assert_close(marginal[0], 0.9 * 0.9 + 0.1 * 0.4, 1e-14);
    job->settings.memory = 6 << 20;
    cr_assert_not(
        junction_marginals(job, network, &(size_t){19 * 61UL}, 1, &marginal, &log_evidence));
    assert_refused(job, "--memory");
}

Test(junction, table_size_counts_maximal_cliques_only) {
    Job *job = test_job();
    double size;
    cr_assert(junction_table_size(job, many_signs(job, 3), &size));
    cr_assert_eq(size, 6 * 4);
    cr_assert(junction_table_size(job, grid(job, 2), &size));
    cr_assert_eq(size, 2 * 8);
}

static bool stop_propagating(void *context, const char *activity, double done) {
    (void)context;
    return strcmp(activity, "propagating") != 0 || !(done >= 0 && done <= 1);
}

Test(junction, a_long_propagation_can_be_cancelled) {
    Job *job = test_job();
    job->settings.progress = stop_propagating;
    double *marginal;
    double log_evidence;
    cr_assert_not(
        junction_marginals(job, grid(job, 16), &(size_t){255}, 1, &marginal, &log_evidence));
    cr_assert_eq(job->error->status, WALD_CANCELLED);
}
