/* Each sampler against its distribution function, which owes nothing to it. */
#include <gsl/gsl_sort_double.h>

#include "base/text.h"
#include "formats/source.h"
#include "model/evaluate.h"
#include "program/sampler.h"
#include "simulation/stream.h"
#include "support/check.h"

enum { DRAWS = 32 * BLOCK };

/* The draw's place in its distribution, spread evenly over the step that it is on. Doubles are
 * steps too, where a tiny shape piles draws up at 0 or 1. */
static double place_of(const Distribution *d, double x, uint64_t *state) {
    bool is_count = d->family->is_discrete;
    cr_assert(x >= d->low && x <= d->high && (!is_count || x == floor(x)), "drew %g", x);
    bool is_edge = fabs(x) < 1e-300 || fabs(x - 1) < 1e-12;
    if (!is_count && !is_edge)
        return distribution_tail(d, x, LOWER_TAIL);
    double reach = is_count ? 0.5 : x < 0.5 ? 1e-300 : 1e-12;
    double centre = is_count ? x : round(x);
    double below = distribution_tail(d, centre - reach, LOWER_TAIL);
    return below + test_uniform(state) * (distribution_tail(d, centre + reach, LOWER_TAIL) - below);
}

/* Anderson and Darling's statistic, which weighs the tails, passes 11 about 3 times in a million.
 */
static void assert_uniform(double *places, size_t count, const char *what) {
    gsl_sort(places, 1, count);
    double sum = 0, n = (double)count;
    for (size_t i = 0; i < count; i++)
        sum += (2.0 * (double)i + 1) * (log(places[i]) + log1p(-places[count - 1 - i]));
    cr_expect(-n - sum / n < 11, "%s: A^2 = %g", what, -n - sum / n);
}

/* Draws x, with the decision d, if there is one, at its first option. */
static void assert_fits(const char *text) {
    Job scratch = job_fork(test_job()), *job = &scratch;
    const wald_model *handle = source_parse(job, "test", text, NULL);
    assert_succeeds(job, handle);
    const Model *model = source_model(handle);
    Draws draws = {model, hash_bytes(text, strlen(text)), DRAWS};
    Compiler *compiler = compiler_new(job, model);
    World *world = world_new(compiler);
    size_t count = model->quantities.count, x = model_find(model, "x"), d = model_find(model, "d");
    if (d != NO_INDEX)
        world_bind(world, d, node_number(compiler, model_quantity(model, d)->states[0]));
    StreamColumn *columns = NEW(job, StreamColumn, count);
    for (size_t q = 0; q < count; q++)
        columns[q] = stream_column(world, q);
    double **values = stream_collect(job, stream_new(job, &draws, compiler, columns, count), 0, 1);
    cr_assert(values, "%s: %s", text, job->error->message);
    double *outcome = NEW(job, double, count), *places = NEW(job, double, DRAWS);
    uint64_t state = 1;
    for (size_t i = 0; i < DRAWS; i++) {
        for (size_t q = 0; q < count; q++)
            outcome[q] = values[q][i];
        Law law = model_law(model, model_quantity(model, x)->definition, (Outcome){outcome});
        cr_assert(law.kind == LAW_FAMILY);
        places[i] = place_of(&law.distribution, outcome[x], &state);
    }
    assert_uniform(places, DRAWS, text);
    job_end(job, true);
}

/* In each, `u` stands for a number near 1. */
static const char *const laws[] = {
    "normal(-3e9 * u, 1e3 * u)",
    "lognormal(meanlog = u, sdlog = 8 * u)",
    "beta(2 * u, 5 * u)",
    "beta(0.01 * u, 0.02 * u)",
    "beta(0.9 * u, 1e6 * u)",
    "beta(1e7 * u, 3e7 * u)",
    "gamma(shape = u, rate = 3 * u)",
    "gamma(shape = 0.005 * u, rate = u)",
    "gamma(shape = 1e10 * u, rate = 1e-5 * u)",
    "weibull(shape = 0.1 * u, scale = 7 * u)",
    "weibull(shape = 50 * u, scale = u)",
    "exponential(rate = 1e-8 * u)",
    "uniform(-u, 1e6 * u)",
    "triangular(0, 2 * u, 5 * u)",
    "triangular(u, u, 3)",
    "pert(-u, 2 * u, 9)",
    "pert(0, 2 * u, 2 * u)",
    "student_t(0.3 * u, u, 2 * u)",
    "student_t(1e6 * u, 0, u)",
    "bernoulli(0.3 * u)",
    "binomial(round(20 * u), 0.5 * u)",
    "binomial(round(104 * u), 0.5)",
    "binomial(1e12, 1e-11 * u)",
    "binomial(round(1e9 * u), 1 - 0.2 * u)",
    "binomial(2000, 1 - 0.001 * u)",
    "poisson(0.01 * u)",
    "poisson(50 * u)",
    "poisson(500 * u)",
    "poisson(1e12 * u)",
    "geometric(0.4 * u)",
    "geometric(1e-9 * u)",
    "negative_binomial(0.2 * u, 0.05 * u)",
    "negative_binomial(300 * u, 0.4 * u)",
    "hypergeometric(round(40 * u), 70, 30)",
    "hypergeometric(round(9 * u), 2, round(8 * u))",
    "hypergeometric(round(200 * u), 220, 230)",
    "hypergeometric(round(1e5 * u), 1e5, 1e5)",
    "hypergeometric(1e9, round(1e4 * u), 1e6)",
    "truncate(normal(u, 2), 0, inf)",
    "truncate(normal(0, 1), 9 * u, 20)",
    "truncate(gamma(shape = 0.5 * u, rate = 1), 0.1, 4)",
    "truncate(student_t(1, 0, u), 0, inf)",
    "truncate(poisson(4 * u), 2, 7)",
};

static void assert_all_fit(const char *preamble) {
    for (size_t i = 0; i < COUNT_OF(laws); i++)
        assert_fits(text_format(test_job(), "%s; x ~ %s", preamble, laws[i]));
}

Test(samplers, fit_with_constant_parameters) {
    assert_all_fit("u = 1");
}

Test(samplers, fit_with_parameters_that_vary) {
    assert_all_fit("u ~ uniform(0.5, 1.5)");
}

Test(samplers, fit_where_a_decision_sets_the_parameters) {
    assert_all_fit("decide d in {1.25, 2}; u = d");
}

Test(samplers, fit_where_a_decision_shifts_parameters_that_vary) {
    assert_all_fit("decide d in {0.25, 2}; v ~ uniform(0.25, 1.25); u = d + v");
}

Test(samplers, fit_under_a_copula) {
    assert_all_fit("u = 1; z ~ normal(0, 1); correlate z, x = -0.7");
}

Test(samplers, fit_in_the_branches_of_a_mixture) {
    assert_fits("c ~ bernoulli(0.4); x ~ if c == 1 then normal(0, 1) else beta(2, 3)");
}

static double *draw_directly(InstructionSet isa, FamilyId family, const double *parameters,
                             size_t count) {
    Sampler sampler = sampler_of(isa, families[family], false, false);
    double lanes[3][LANES], *out = NEW(test_job(), double, count);
    Operand operands[3];
    for (size_t k = 0; k < 3; k++)
        operands[k] = operand_uniform(lanes[k], parameters[k]);
    for (size_t done = 0; done < count; done += BLOCK) {
        RandomStream stream;
        sampler.random->seed(&stream, 7, family, done);
        sampler_draw(&sampler, &stream, operands, out + done, BLOCK);
    }
    return out;
}

/* Many more draws, for the methods whose errors would be slight: hats, squeezes and series. */
Test(samplers, fit_closely_where_they_reject) {
    enum { MANY = 512 * BLOCK };
    const struct {
        FamilyId family;
        double parameters[MOST_PARAMETERS];
    } cases[] = {{FAMILY_NORMAL, {0, 1}},
                 {FAMILY_GAMMA, {1, 1}},
                 {FAMILY_POISSON, {51}},
                 {FAMILY_BINOMIAL, {103, 0.5}},
                 {FAMILY_BINOMIAL, {6000, 0.99}},
                 {FAMILY_LOMAX, {1.5, 2}},
                 {FAMILY_BETA_BINOMIAL, {6, 2, 3}},
                 {FAMILY_BETA_NEGATIVE_BINOMIAL, {2, 9, 3}}};
    uint64_t state = 2;
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        Distribution d = distribution_of(cases[c].family, cases[c].parameters);
        size_t count = cases[c].family >= FAMILY_BETA_BINOMIAL ? DRAWS : MANY;
        double *draws = draw_directly(test_job()->isa, cases[c].family, d.parameters, count);
        for (size_t i = 0; i < count; i++)
            draws[i] = place_of(&d, draws[i], &state);
        assert_uniform(draws, count, d.family->name);
    }
}

/* The two normals of a pair lie half a block apart. */
Test(samplers, normals_of_a_pair_are_independent) {
    enum { MANY = 256 * BLOCK };
    const double *z = draw_directly(test_job()->isa, FAMILY_NORMAL, (double[]){0, 1, 0}, MANY);
    double product = 0, squares = 0, pairs = MANY / 2.0;
    for (size_t i = 0; i < MANY; i++) {
        if (i % BLOCK >= BLOCK / 2)
            continue;
        double other = z[i + BLOCK / 2];
        product += z[i] * other;
        squares += (z[i] * z[i] - 1) * (other * other - 1) / 2;
    }
    assert_within(product / sqrt(pairs), 0, 4.5);
    assert_within(squares / sqrt(pairs), 0, 4.5);
}

Test(samplers, give_nan_exactly_where_parameters_are_invalid) {
    const double odd[] = {NAN, -INFINITY, -1, 0, 0.5, 1, 3, INFINITY};
    for (FamilyId family = 0; family < FAMILY_BETA_BINOMIAL; family++) {
        for (size_t code = 0; code < 1U << 3 * families[family]->forms[0].count; code++) {
            double parameters[MOST_PARAMETERS] = {odd[code % 8], odd[code / 8 % 8], odd[code / 64]};
            Distribution d = distribution_of(family, parameters);
            const double *draws = draw_directly(test_job()->isa, family, parameters, BLOCK);
            bool is_invalid = distribution_fault(&d);
            size_t wrong = 0;
            for (size_t i = 0; i < BLOCK; i++)
                wrong += (isnan(draws[i]) != 0) != is_invalid;
            cr_expect(!wrong, "%s(%g, %g, %g)", d.family->name, parameters[0], parameters[1],
                      parameters[2]);
        }
    }
}
