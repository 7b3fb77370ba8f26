#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
#include "support/check.h"

static bool reads_back(uint64_t significand, int exponent, double number) {
    char text[48];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", significand, exponent);
    return strtod(text, NULL) == number;
}

/* The text reads back, nothing shorter does, and of its length it is the nearest that does. */
static void check_shortest(double number) {
    if (!isfinite(number) || number == 0)
        return;
    Digits digits = digits_of(number);
    bool is_same = strtod(digits.text, NULL) == number;
    number = fabs(number);
    Decimal found = decimal_shortest(number);
    uint64_t shorter = found.significand / 10;
    char rounded[48];
    int length = snprintf(rounded, sizeof rounded, "%" PRIu64, found.significand);
    snprintf(rounded, sizeof rounded, "%.*e", length - 1, number);
    bool is_nearest = strtod(rounded, NULL) != number ||
                      strtold(rounded, NULL) == fabsl(strtold(digits.text, NULL));
    if (!is_same || !is_nearest || !reads_back(found.significand, found.exponent, number) ||
        reads_back(shorter, found.exponent + 1, number) ||
        reads_back(shorter + 1, found.exponent + 1, number))
        cr_assert_fail("%a gave %s", number, digits.text);
}

Test(digits, random_bits) {
    uint64_t state = 1;
    for (int i = 0; i < 100000; i++) {
        uint64_t bits = (uint64_t)test_below(&state, 1UL << 32) << 32;
        bits |= test_below(&state, 1UL << 32);
        double number;
        memcpy(&number, &bits, sizeof number);
        check_shortest(number);
        check_shortest(test_uniform(&state) * pow(10, (double)test_below(&state, 32) - 8));
        check_shortest((double)test_below(&state, 1000000) / 1000);
    }
}

Test(digits, powers_their_neighbours_and_subnormals) {
    for (int power = -1074; power <= 1023; power++) {
        double edges[] = {ldexp(1, power), pow(10, floor(power / 3.3))};
        for (size_t i = 0; i < COUNT_OF(edges); i++) {
            check_shortest(edges[i]);
            check_shortest(nextafter(edges[i], 0));
            check_shortest(nextafter(edges[i], INFINITY));
        }
        check_shortest((power + 1075) * DBL_TRUE_MIN);
    }
    check_shortest(DBL_MAX);
}

Test(digits, layout) {
    const char *texts[] = {"0",
                           "1",
                           "-1.5",
                           "1200",
                           "0.1",
                           "0.000001",
                           "1.2e-7",
                           "5e-324",
                           "123456.789",
                           "100000000000000000000",
                           "1e+21",
                           "-1.25e+300",
                           "9007199254740992",
                           "0.30000000000000004",
                           "inf",
                           "-inf",
                           "nan"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Digits digits = digits_of(strtod(texts[i], NULL));
        cr_assert_str_eq(digits.text, texts[i]);
    }
}

Test(digits, whole_numbers) {
    for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) {
        uint64_t numbers[] = {power - 1, power, UINT64_MAX / power};
        for (size_t j = 0; j < COUNT_OF(numbers); j++) {
            char got[DIGITS_ROOM], wanted[DIGITS_ROOM];
            *digits_whole(got, numbers[j]) = '\0';
            snprintf(wanted, sizeof wanted, "%" PRIu64, numbers[j]);
            cr_assert_str_eq(got, wanted);
        }
    }
}
