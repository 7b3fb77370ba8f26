/* The typed API, as a C program uses it. */
#include "support/check.h"
#include "wald/control.h"
#include "wald/plans.h"

static const wald_hypotheses rare = {WALD_BERNOULLI, 0.01, 0.1};

Test(quality, a_test_is_fed_until_it_decides) {
    wald_error error;
    wald_sprt *test =
        wald_sprt_create(&(wald_sprt_request){rare, .alpha = 0.05, .beta = 0.1}, NULL, &error);
    cr_assert(test, "%s", error.message);
    assert_close(test->alpha, 0.02204710787428, 1e-9);
    cr_assert(isnan(wald_sprt_boundary(test, 23).accept) &&
              wald_sprt_boundary(test, 24).accept == 0);
    wald_sprt_run run = {0};
    cr_assert(!wald_sprt_observe(test, &run, 2, &error) && error.line == 1 && run.rows == 0);
    for (int i = 0; i < 30; i++)
        cr_assert(wald_sprt_observe(test, &run, 0, &error));
    cr_assert(run.decision == WALD_ACCEPT && run.rows == 24);
    wald_free(test);
}

Test(quality, a_prior_can_be_arrays) {
    wald_error error;
    wald_optimize_request request = {500,
                                     NULL,
                                     (double[]){0.01, 0.1},
                                     (double[]){4, 1},
                                     2,
                                     {.sample = 1.5, .defect = 30, .reject = 600}};
    wald_optimal_plan *best = wald_plan_optimize(&request, NULL, &error);
    cr_assert(best, "%s", error.message);
    assert_close(best->expected_cost, 320.4310516745, 1e-10);
    cr_assert(best->plan.stages[0].n == 32 && best->plan.stages[0].accept == 1);
    wald_free(best);
}

Test(quality, every_cell_of_105e_is_a_plan_near_its_aql) {
    static const double aqls[] = {0.01, 0.015, 0.025, 0.04, 0.065, 0.1, 0.15, 0.25, 0.4,
                                  0.65, 1,     1.5,   2.5,  4,     6.5, 10,   15,   25,
                                  40,   65,    100,   150,  250,   400, 650,  1000};
    for (int level = 0; level <= WALD_LEVEL_S4; level++)
        for (uint64_t lot = 2; lot < 2000000; lot += lot / 2)
            for (size_t cell = 0; cell < 3 * COUNT_OF(aqls); cell++) {
                wald_standard_request request = {WALD_MIL_STD_105E, lot, aqls[cell / 3] / 100,
                                                 (wald_level)level, (wald_inspection)(cell % 3)};
                wald_standard_plan plan;
                cr_assert(wald_plan_standard(&request, &plan, &(wald_error){0}));
                cr_assert(plan.stage.n <= lot && plan.stage.accept < plan.stage.reject);
                cr_assert(plan.alpha < 0.3 && plan.ltpd > request.aql);
            }
}

static bool cancel(void *context, const char *activity, double done) {
    (void)context, (void)activity, (void)done;
    return false;
}

Test(quality, long_work_can_be_cancelled) {
    wald_error error;
    wald_sprt_request request = {{WALD_BERNOULLI, 0.3, 0.305}, WALD_SPRT_MINIMAX, 0.01, 0.01};
    cr_assert(!wald_sprt_create(&request, &(wald_settings){.progress = cancel}, &error));
    cr_assert_eq(error.status, WALD_CANCELLED);
}

static void *attempt(int which, const wald_settings *settings, wald_error *error) {
    static const double counts[] = {3, 5, 2, 19};
    wald_hypotheses lives = {WALD_EXPONENTIAL, 2, 1};
    switch (which) {
    case 0:
        return wald_sprt_create(&(wald_sprt_request){lives, WALD_SPRT_MINIMAX, 0.1, 0.1}, settings,
                                error);
    case 1:
        return wald_plan_design(&(wald_design_request){0.01, 0.03, 0.05, 0.1, .stages = 2},
                                settings, error);
    case 2:
        return wald_plan_optimize(
            &(wald_optimize_request){300, "beta(1, 9)", .costs = {1, 1, 10, 0, 0.9}, 2}, settings,
            error);
    default:
        return wald_chart(&(wald_chart_request){WALD_CHART_P, 4, counts, .size = 50}, settings,
                          error);
    }
}

Test(quality, running_out_of_memory_is_a_clean_refusal) {
    for (int which = 0; which < 4; which++) {
        wald_settings settings = {.memory = 1000};
        wald_error error;
        void *result;
        for (; !(result = attempt(which, &settings, &error));
             settings.memory += settings.memory / 8)
            cr_assert_eq(error.status, WALD_TOO_LARGE, "%s", error.message);
        cr_assert(settings.memory > 1000 && error.status == WALD_OK);
        wald_free(result);
    }
}
