#include "base/number.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect_as_strtod(const char *text) {
    double value = NAN, expected = strtod(text, NULL);
    const char *end = text + strlen(text);
    if (number_scan(text, end, 0, &value) != end || value != expected)
        cr_assert_fail("%s was read as %.17g", text, value);
}

Test(number, agrees_with_strtod_on_random_numbers) {
    unsigned short state[3] = {1, 2, 3};
    for (int i = 0; i < 200000; i++) {
        char text[128];
        int spread = i % 7 ? 30 : 600, digits = (int)(nrand48(state) % 24);
        double number = (erand48(state) - 0.5) * pow(10, (erand48(state) - 0.5) * spread);
        snprintf(text, sizeof text, i % 7 % 2 ? "%.*f" : "%.*g", digits, number);
        expect_as_strtod(text);
    }
}

Test(number, rounds_halfway_cases_to_even) {
    expect_as_strtod("9007199254740993");
    expect_as_strtod("9007199254740995");
    expect_as_strtod("4503599627370496.5");
    expect_as_strtod("4503599627370496.501");
    expect_as_strtod("2.4703282292062328e-324");
    expect_as_strtod("1e99999999999999999999");
    char above_half[1100];
    snprintf(above_half, sizeof above_half, "9007199254740993.%01000d", 1);
    expect_as_strtod(above_half);
}

Test(number, reads_whole_numbers_that_fill_a_word) {
    expect_as_strtod("9223372036854775807");
    expect_as_strtod("9223372036854775808");
    expect_as_strtod("9999999999999999999");
    expect_as_strtod("999999999999999999.9");
}

Test(number, shifts_before_rounding) {
    const char *text = "0.65%";
    double value = 0;
    cr_assert_eq(number_scan(text, text + 5, -2, &value), text + 4);
    cr_assert_eq(value, 0.0065);
}

Test(number, stops_where_the_number_does) {
    const char *texts[] = {"1..5", "1e", "1e+", "1x0"};
    double value = 0;
    for (size_t i = 0; i < 4; i++)
        cr_assert_eq(number_scan(texts[i], strchr(texts[i], 0), 0, &value), texts[i] + 1);
    const char *wrong[] = {"", "-", ".", "e5", "nan", "inf", " 1", "0x10", "1e999"};
    for (size_t i = 0; i < 9; i++)
        cr_assert_not(number_parse(wrong[i], strlen(wrong[i]), &value));
}
