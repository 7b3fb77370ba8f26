/* Giulietti's Schubfach method finds the digits, and they are spelt eight at a time in a word. */
#include <math.h>
#include <stdbool.h>

#include "base/spelling.h"

const PowerOfTen powers_of_ten[] = {
#include <powers_of_ten.inc>
};

/* The product's top word, made odd if anything was cut off, which keeps comparisons exact. */
static inline uint64_t scale_to_odd(PowerOfTen power, uint64_t factor) {
    Wide product = (Wide)power.high * factor + (uint64_t)((Wide)power.low * factor >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* The number is scaled so that from 1 to 10 whole numbers read back as it. If one of them is a
 * multiple of ten it is the shortest; otherwise the nearest is taken. Units are quarters. */
static inline __attribute__((always_inline)) Decimal find_shortest(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    uint64_t fraction = bits & ((UINT64_C(1) << FRACTION_BITS) - 1);
    int biased = (int)(bits >> FRACTION_BITS & 0x7FF);
    uint64_t significand = biased ? fraction | UINT64_C(1) << FRACTION_BITS : fraction;
    int binary = (biased ? biased : 1) - EXPONENT_BIAS;
    bool is_lopsided = fraction == 0 && biased > 1; /* The double below is twice as near. */

    int exponent = (binary * LOG10_2 - (is_lopsided ? LOG10_4_THIRDS : 0)) >> 22;
    int shift = binary + (-exponent * LOG2_10 >> 19) + 1;
    PowerOfTen power = powers_of_ten[-exponent - LEAST_POWER];
    uint64_t is_odd = significand & 1; /* Then a tie does not read back as this number. */
    uint64_t least = scale_to_odd(power, (4 * significand - 2 + is_lopsided) << shift) + is_odd;
    uint64_t scaled = scale_to_odd(power, 4 * significand << shift);
    uint64_t greatest = scale_to_odd(power, (4 * significand + 2) << shift) - is_odd;

    uint64_t nearest = (scaled + 1 + (scaled >> 2 & 1)) >> 2;
    nearest += 4 * nearest < least;
    uint64_t tens = greatest / 40 * 10;
    uint64_t takes_tens = -(uint64_t)(4 * tens >= least); /* A branch would be a coin toss. */
    return (Decimal){(tens & takes_tens) | (nearest & ~takes_tens), exponent};
}

Decimal decimal_shortest(double number) {
    Decimal found = find_shortest(number);
    for (; found.significand % 10 == 0; found.exponent++)
        found.significand /= 10;
    return found;
}

/* The digits of a number below 10^8, one in each byte. Each step divides every field at once. */
static inline uint64_t spread_digits(uint64_t number) {
    uint64_t fours = number + ((UINT64_C(1) << 32) - 10000) * (number * 109951163 >> 40);
    uint64_t twos = fours + ((1 << 16) - 100) * (fours * 5243 >> 19 & 0x7F0000007F);
    return twos + ((1 << 8) - 10) * (twos * 103 >> 10 & 0x000F000F000F000F);
}

static inline char *write_below_10_to_8(char *to, uint64_t number) {
    uint64_t digits = spread_digits(number);
    int zeros = __builtin_clzll(digits | 1) >> 3;
    store_digits(to, digits << 8 * zeros);
    return to + 8 - zeros;
}

char *digits_whole(char *to, uint64_t number) {
    if (number < TEN_TO_8)
        return write_below_10_to_8(to, number);
    to = digits_whole(to, number / TEN_TO_8);
    store_digits(to, spread_digits(number % TEN_TO_8));
    return to + 8;
}

char *digits_shortest(char *to, double number) {
    *to = '-';
    to += number < 0;
    number = fabs(number);
    if (number < 1e8 && number == (int32_t)number)
        return write_below_10_to_8(to, (uint32_t)number);
    if (!isfinite(number))
        return stpcpy(to, isnan(number) ? "nan" : "inf");
    Decimal found = find_shortest(number);
    for (; found.significand < TEN_TO_16 / 10; found.exponent--) /* Only if it is subnormal. */
        found.significand *= 10;
    bool is_short = found.significand < TEN_TO_16;
    uint64_t digits = found.significand * (1 + 9 * (uint64_t)is_short);
    uint64_t first = digits / TEN_TO_16;
    uint64_t first_nine = digits / TEN_TO_8;
    return spell(to, first, spread_digits(first_nine - first * TEN_TO_8),
                 spread_digits(digits - first_nine * TEN_TO_8), found.exponent + 17 - is_short);
}

Digits digits_of(double number) {
    Digits digits;
    *digits_shortest(digits.text, number) = '\0';
    return digits;
}
