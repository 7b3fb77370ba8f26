/* A scenario added to a built model says what it would have said when the model was read. */
#include "commands/operation.h"
#include "formats/source.h"
#include "support/check.h"
#include "wald/beliefs.h"

static const char text[] = "p = 0.3\n"
                           "index t = 1..3\n"
                           "ill ~ bernoulli(p)\n"
                           "test[t] ~ case ill {1: {yes: 0.9, no: rest}, 0: {yes: 0.2, no: rest}}\n"
                           "decide treat in {yes, no}\n"
                           "harm = p + ill * (treat == \"no\") + 0.25 * (treat == \"yes\")\n"
                           "minimize harm\n";

static const wald_model *parse(wald_scenario scenario) {
    const wald_model *model = source_parse(test_job(), "m", text, &(wald_reading){scenario});
    assert_succeeds(test_job(), model);
    return model;
}

static const wald_model *with(const wald_model *model, wald_scenario scenario) {
    Job *job = test_job();
    const wald_model *varied = keep(job, wald_model_with(model, &scenario, NULL, job->error));
    assert_succeeds(job, varied);
    return varied;
}

static double mean(const wald_model *model, const char *expression) {
    Job *job = test_job();
    const wald_beliefs *beliefs =
        keep(job, wald_query(model, WALD_STRINGS(expression), NULL, job->error));
    assert_succeeds(job, beliefs);
    return beliefs->beliefs[0].summary.mean.value;
}

/* The states of a quantity are allocated when its statement is expanded. */
static bool shares_work(const Model *a, const Model *b) {
    size_t index = model_find(a, "test[3]");
    return model_quantity(a, index)->states == model_quantity(b, index)->states;
}

static void check(wald_scenario scenario, bool is_shared) {
    const wald_model *model = parse((wald_scenario){0});
    const wald_model *varied = with(model, scenario);
    cr_assert_eq(shares_work(source_model(model), source_model(varied)), is_shared);
    cr_assert_eq(source_expansion(model) == source_expansion(varied), is_shared);
    assert_close(mean(varied, "harm"), mean(parse(scenario), "harm"), 1e-14);
    assert_close(mean(model, "harm"), 0.55, 1e-14);
}

Test(extension, evidence_and_choices_expand_nothing) {
    check((wald_scenario){.given = WALD_STRINGS("test[1]=no", "test[2]=no")}, true);
    check((wald_scenario){.given = WALD_STRINGS("ill < 2 * p")}, true);
    check((wald_scenario){.likelihood = WALD_STRINGS("ill=0.9,0.1")}, true);
    check((wald_scenario){.fix = WALD_STRINGS("treat=no", "ill=1")}, true);
}

Test(extension, constants_and_indices_need_the_text) {
    check((wald_scenario){.set = WALD_STRINGS("p=0.1")}, false);
    check((wald_scenario){.fix = WALD_STRINGS("p=0.1")}, false);
    check((wald_scenario){.given = WALD_STRINGS("sum(test[t] == \"yes\" for t) < 2")}, false);
    check((wald_scenario){.limited_memory = true}, false);
}

Test(extension, scenarios_pile_up_once_each) {
    const wald_model *first = parse((wald_scenario){.set = WALD_STRINGS("p=0.5"),
                                                    .likelihood = WALD_STRINGS("ill=1,2"),
                                                    .fix = WALD_STRINGS("treat=no")});
    const wald_model *second = with(first, (wald_scenario){.given = WALD_STRINGS("test[1]=yes")});
    cr_assert(shares_work(source_model(first), source_model(second)));
    assert_close(mean(second, "harm"), 0.5 + 1.8 / (1.8 + 0.2), 1e-14);
}

Test(extension, questions_expand_nothing) {
    const wald_model *model = parse((wald_scenario){0});
    const Model *asked = source_vary(test_job(), model,
                                     &(Variation){.questions = WALD_STRINGS("ill + p", "test[2]")});
    assert_succeeds(test_job(), asked);
    cr_assert(shares_work(source_model(model), asked));
    cr_assert_eq(source_model(model)->questions.count, 0);
}
