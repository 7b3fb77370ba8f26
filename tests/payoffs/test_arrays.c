#include "support/check.h"
#include "wald/information.h"
#include "wald/payoffs.h"

Test(payoffs, plain_arrays_are_checked_and_solved) {
    wald_error error;
    double prior[] = {0.7, 0.3};
    wald_payoffs table = {
        WALD_STRINGS("dry", "rain"), WALD_STRINGS("leave", "take"), prior,
        (double[]){100, 0, 80, 80},  WALD_STRINGS("fair", "wet"),   (double[]){0.8, 0.2, 0.2, 0.8}};
    wald_payoff_analysis *analysis = wald_payoffs_analyze(&table, false, &error);
    cr_assert(analysis && analysis->best == 1 && analysis->signals[0].best == 0);
    assert_close(analysis->evpi, 14.0, 1e-12);
    assert_close(analysis->evsi, 0.56 * 20 - 0.06 * 80, 1e-12);
    wald_free(analysis);
    prior[1] = 0.4;
    cr_assert(!wald_payoffs_analyze(&table, false, &error) && strstr(error.message, "sum to 1"));
}

Test(payoffs, draws_in_memory_give_the_same_perfect_information) {
    enum { ROWS = 100 };
    const char *weather[ROWS];
    double leave[ROWS], take[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        weather[row] = row < 70 ? "dry" : "rain";
        leave[row] = row < 70 ? 100 : 0;
        take[row] = 80;
    }
    wald_error error;
    wald_column columns[] = {{"weather", .text = weather}, {"leave", leave}, {"take", take}};
    wald_table *table = wald_table_from_columns(columns, 3, ROWS, &error);
    wald_information *found =
        wald_voi_samples(&(wald_samples){table, WALD_STRINGS("leave", "take")}, NULL, NULL, &error);
    wald_free(table);
    cr_assert(found, "%s", error.message);
    cr_assert_str_eq(found->present->worths[0].about, "weather");
    assert_close(found->present->worths[0].value.value, 14.0, 1e-12);
    wald_free(found);
}
