/* Every family against itself by another route: sums and integrals of its density. */
#include "probability/family.h"
#include "probability/numeric.h"
#include "support/check.h"

static const struct {
    FamilyId id;
    double parameters[3];
} members[] = {
    {FAMILY_NORMAL, {3, 2}},
    {FAMILY_LOGNORMAL, {1, 0.4}},
    {FAMILY_BETA, {2.5, 7}},
    {FAMILY_GAMMA, {3.5, 2}},
    {FAMILY_WEIBULL, {1.8, 9}},
    {FAMILY_EXPONENTIAL, {0.3}},
    {FAMILY_UNIFORM, {-1, 4}},
    {FAMILY_TRIANGULAR, {1, 2, 7}},
    {FAMILY_TRIANGULAR, {1, 1, 7}},
    {FAMILY_TRIANGULAR, {1, 7, 7}},
    {FAMILY_PERT, {1, 3, 9}},
    {FAMILY_STUDENT_T, {30, 1, 2}},
    {FAMILY_LOMAX, {25, 60}},
    {FAMILY_BERNOULLI, {0.3}},
    {FAMILY_BINOMIAL, {40, 0.3}},
    {FAMILY_POISSON, {6.5}},
    {FAMILY_GEOMETRIC, {0.2}},
    {FAMILY_NEGATIVE_BINOMIAL, {2.5, 0.3}},
    {FAMILY_HYPERGEOMETRIC, {30, 12, 20}},
    {FAMILY_BETA_BINOMIAL, {40, 3, 5}},
    {FAMILY_BETA_BINOMIAL, {40, 0.3, 0.5}},
    {FAMILY_BETA_NEGATIVE_BINOMIAL, {3, 25, 40}},
};

typedef struct Weighted {
    const Distribution *d;
    double centre, power;
} Weighted;

static double weighted_density(double x, void *context) {
    const Weighted *w = context;
    return pow(x - w->centre, w->power) * exp(distribution_log_density(w->d, x));
}

static double total_up_to(Weighted w, double end) {
    double start = distribution_quantile(w.d, 1e-18, LOWER_TAIL), sum = 0;
    if (!w.d->family->is_discrete)
        return integrate(weighted_density, &w, start, end, 0);
    for (int k = (int)start; k <= end; k++)
        sum += weighted_density(k, &w);
    return sum;
}

static void check_against_density(const Distribution *d) {
    cr_assert_null(distribution_fault(d), "%s", d->family->name);
    double end = distribution_quantile(d, 1e-18, UPPER_TAIL), mean = distribution_mean(d);
    assert_close(total_up_to((Weighted){d, 0, 1}, end), mean, 1e-9);
    assert_close(sqrt(total_up_to((Weighted){d, mean, 2}, end)), distribution_sd(d), 1e-9);
    for (int tenth = 0; tenth < 10; tenth++) {
        double p = 0.047 + tenth / 10.0, x = distribution_quantile(d, p, LOWER_TAIL);
        double below = total_up_to((Weighted){d}, x);
        assert_close(distribution_tail(d, x, LOWER_TAIL), below, 1e-9);
        assert_within(distribution_tail(d, x, UPPER_TAIL), 1 - below, 1e-9);
        assert_close(distribution_quantile(d, 1 - p, UPPER_TAIL), x, 1e-9);
        if (d->family->is_discrete)
            cr_assert(below >= p && total_up_to((Weighted){d}, x - 1) < p, "%s", d->family->name);
        else
            assert_close(below, p, 1e-9);
    }
}

Test(families, agree_with_their_densities_whole_and_truncated) {
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        Distribution whole = distribution_of(members[i].id, members[i].parameters);
        check_against_density(&whole);
        Distribution middle = whole, far = whole;
        middle.low = distribution_quantile(&whole, 0.2, LOWER_TAIL);
        middle.high = distribution_quantile(&whole, 0.9, LOWER_TAIL);
        check_against_density(&middle);
        far.low = distribution_quantile(&whole, 1e-4, UPPER_TAIL);
        check_against_density(&far);
    }
}

static Distribution truncated(FamilyId id, const double *parameters, double low, double high) {
    Distribution d = distribution_of(id, parameters);
    d.low = low;
    d.high = high;
    return d;
}

Test(families, keep_their_digits_when_truncated_far_out_or_narrowly) {
    /* Beyond a, the mean is a + 1/a - 2/a^3 + 10/a^5... and the variance 1/a^2 - 6/a^4 + 50/a^6...
     */
    Distribution far = truncated(FAMILY_NORMAL, (double[]){0, 1}, 100, INFINITY);
    assert_close(distribution_mean(&far) - 100, 1e-2 - 2e-6 + 1e-9, 1e-9);
    assert_close(distribution_sd(&far), sqrt(1e-4 - 6e-8 + 5e-11), 1e-8);
    Distribution normal = distribution_of(FAMILY_NORMAL, (double[]){0, 1});
    assert_close(exp(distribution_log_between(&normal, -1e-12, 1e-12)), 2e-12 / sqrt(2 * M_PI),
                 1e-13);
    Distribution empty = truncated(FAMILY_POISSON, (double[]){3}, 2.2, 2.8);
    cr_assert_not_null(distribution_fault(&empty));
}

Test(families, have_the_moments_that_their_tails_allow) {
    Distribution cauchy = truncated(FAMILY_STUDENT_T, (double[]){1, 0, 1}, 0, INFINITY);
    cr_assert(isinf(distribution_mean(&cauchy)));
    cauchy.high = 1e6;
    assert_close(distribution_mean(&cauchy), log1p(1e12) / 2 / atan(1e6), 1e-9);
    /* Beyond 5, a Lomax is 5 plus one with 5 more scale. */
    Distribution heavy = truncated(FAMILY_LOMAX, (double[]){1.01, 2}, 5, INFINITY);
    assert_close(distribution_mean(&heavy), 5 + 7 / 0.01, 1e-9);
    cr_assert(isinf(distribution_sd(&heavy)));
}

static Distribution converted(FamilyId id, const FamilyForm *form, const double *given) {
    Distribution d = distribution_of(id, (double[]){0, 0, 0});
    form->convert(given, d.parameters);
    return d;
}

static void check_form(FamilyId id, const FamilyForm *form, uint64_t *state) {
    double x = id == FAMILY_BETA ? test_uniform(state) / 2 : exp(20 * test_uniform(state) - 10);
    double spread = exp(-9 * test_uniform(state));
    if (form->is_quantiles) {
        double low =
            x / (id == FAMILY_BETA ? 1 + 30 * spread : 1 + 1000 * spread * spread + spread);
        double given[] = {0.55 + 0.44 * test_uniform(state), x, 0.45 * test_uniform(state), low};
        Distribution d = converted(id, form, given);
        cr_assert_null(distribution_fault(&d), "%s %g %g %g %g", d.family->name, given[0], x,
                       given[2], low);
        assert_close(distribution_tail(&d, x, LOWER_TAIL), given[0], 1e-8);
        assert_close(distribution_tail(&d, low, LOWER_TAIL), given[2], 1e-8);
        d = converted(id, form, (double[]){0.1, x, 0.9, low});
        cr_assert_not_null(distribution_fault(&d));
    } else if (form->count == 2 && strcmp(form->names[1], "sd") == 0) {
        double sd = x * spread * (id == FAMILY_BETA ? 1 : 5);
        Distribution d = converted(id, form, (double[]){x, sd});
        assert_close(distribution_mean(&d), x, 1e-10);
        assert_close(distribution_sd(&d), sd, 1e-7);
        d = converted(id, form, (double[]){x, -sd});
        cr_assert_not_null(distribution_fault(&d));
    }
}

Test(families, meet_the_moments_or_quantiles_that_they_are_given) {
    uint64_t state = 1;
    for (FamilyId id = 0; id < FAMILY_COUNT; id++)
        for (size_t form = 1; form < families[id]->form_count; form++)
            for (int trial = 0; trial < 60; trial++)
                check_form(id, &families[id]->forms[form], &state);
}
