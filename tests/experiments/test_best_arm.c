#include "adaptive/best_arm.h"
#include "probability/special.h"
#include "support/check.h"

static Distribution beta(double a, double b) {
    return distribution_of(FAMILY_BETA, (double[]){a, b});
}

/* P(beta(c, d) > beta(a, b)) as a finite sum, for a whole c. */
static double chance_above(double a, double b, int c, double d) {
    double sum = 0;
    for (int i = 0; i < c; i++)
        sum += exp(log_beta(a + i, b + d) - log(d + i) - log_beta(1 + i, d) - log_beta(a, b));
    return sum;
}

Test(best_arm, two_betas_agree_with_the_finite_sum) {
    uint64_t state = 1;
    for (int trial = 0; trial < 2000; trial++) {
        double a = exp(9 * test_uniform(&state) - 4), b = exp(20 * test_uniform(&state) - 4);
        double d = b * exp(2 * test_uniform(&state) - 1), best[2], losses[2];
        int c = (int)ceil(a * exp(2 * test_uniform(&state) - 1));
        cr_assert(best_arm(test_job(), (Distribution[]){beta(a, b), beta(c, d)}, 2, best, losses));
        assert_within(best[1], chance_above(a, b, c, d), 1e-10);
        double loss =
            c / (c + d) * chance_above(a, b, c + 1, d) - a / (a + b) * chance_above(a + 1, b, c, d);
        assert_within(losses[0], loss, 1e-10 * (a / (a + b) + c / (c + d)));
    }
}

Test(best_arm, two_normals_agree_with_their_difference) {
    uint64_t state = 2;
    for (int trial = 0; trial < 500; trial++) {
        double sd = trial ? exp(30 * test_uniform(&state) - 15) : 0, spread = hypot(1, sd);
        double mean = 1e6 + spread * (12 * test_uniform(&state) - 6), z = (mean - 1e6) / spread;
        Distribution arms[] = {distribution_of(FAMILY_NORMAL, (double[]){1e6, 1}),
                               distribution_of(FAMILY_NORMAL, (double[]){mean, sd})};
        double best[2], losses[2], chance = normal_tail(z, LOWER_TAIL, false);
        cr_assert(best_arm(test_job(), arms, 2, best, losses));
        assert_within(best[1], chance, 1e-10);
        assert_within(losses[0] / spread, z * chance + exp(-z * z / 2) / sqrt(2 * M_PI), 1e-10);
    }
}

Test(best_arm, cauchy_beliefs_have_a_best_but_no_loss) {
    Distribution arms[] = {distribution_of(FAMILY_STUDENT_T, (double[]){1, 0, 0.01}),
                           distribution_of(FAMILY_STUDENT_T, (double[]){1, 5, 3})};
    double best[2], losses[2];
    cr_assert(best_arm(test_job(), arms, 2, best, losses));
    assert_within(best[1], 0.5 + atan(5 / 3.01) / M_PI, 1e-10);
    cr_assert(isnan(losses[0]));
}

/* beta(a, 1) is the greatest of a uniform draws. */
Test(best_arm, a_thousand_arms) {
    enum { COUNT = 1000 };
    Distribution arms[COUNT];
    double best[COUNT], losses[COUNT], total = COUNT * (COUNT + 1) / 2.0;
    for (int i = 0; i < COUNT; i++)
        arms[i] = beta(i + 1, 1);
    cr_assert(best_arm(test_job(), arms, COUNT, best, losses));
    for (int i = 0; i < COUNT; i++) {
        assert_close(best[i], (i + 1) / total, 1e-8);
        assert_within(losses[i], total / (total + 1) - (i + 1) / (i + 2.0), 1e-10);
    }
}

Test(best_arm, a_trillion_trials_are_as_good_as_normal) {
    double best[2], sd = sqrt(0.25 / 1e12);
    Distribution arms[] = {beta(5e11, 5e11), beta(5e11 + 1e6, 5e11 - 1e6)};
    cr_assert(best_arm(test_job(), arms, 2, best, NULL));
    assert_within(best[1], normal_tail(1e-6 / (sd * M_SQRT2), LOWER_TAIL, false), 1e-8);
}
