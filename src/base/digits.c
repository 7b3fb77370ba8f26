/* Giulietti's Schubfach method finds the digits, and they are spelt eight at a time in a word. */
#include "base/digits.h"

#include <endian.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

typedef unsigned __int128 Wide;

typedef struct Power {
    uint64_t high, low;
} Power;

enum { LEAST_POWER = -292, FRACTION_BITS = 52, EXPONENT_BIAS = 1075 };

static const Power powers_of_ten[] = {
#include <powers_of_ten.inc>
};

#define EIGHT_ZEROS UINT64_C(0x3030303030303030)
#define TEN_TO_16 UINT64_C(10000000000000000)

/* The product's top word, made odd if anything was cut off, which keeps comparisons exact. */
static inline uint64_t scale_to_odd(Power power, uint64_t factor) {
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

    /* log10(2), log10(4/3) and log2(10), in fixed point. */
    int exponent = (binary * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
    int shift = binary + (-exponent * 1741647 >> 19) + 1;
    Power power = powers_of_ten[-exponent - LEAST_POWER];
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

/* The digits of a number below 10^8, one in each byte, with the first in the lowest. */
static inline uint64_t spread_digits(uint64_t number) {
    uint64_t fours = number + ((UINT64_C(1) << 32) - 10000) * (number * 109951163 >> 40);
    uint64_t twos = fours + ((1 << 16) - 100) * (fours * 5243 >> 19 & 0x7F0000007F);
    uint64_t ones = twos + ((1 << 8) - 10) * (twos * 103 >> 10 & 0x000F000F000F000F);
    return __builtin_bswap64(ones);
}

static inline void store_digits(char *to, uint64_t spread) {
    uint64_t text = htole64(spread | EIGHT_ZEROS);
    memcpy(to, &text, sizeof text);
}

static inline void store_sixteen(char *to, Wide spread) {
    store_digits(to, (uint64_t)spread);
    store_digits(to + 8, (uint64_t)(spread >> 64));
}

static inline char *write_below_10_to_8(char *to, uint64_t number) {
    uint64_t spread = spread_digits(number);
    int zeros = __builtin_ctzll(spread | UINT64_C(1) << 56) / 8;
    store_digits(to, spread >> 8 * zeros);
    return to + 8 - zeros;
}

char *digits_whole(char *to, uint64_t number) {
    if (number < 100000000)
        return write_below_10_to_8(to, number);
    to = digits_whole(to, number / 100000000);
    store_digits(to, spread_digits(number % 100000000));
    return to + 8;
}

static char *write_special(char *to, double number) {
    const char *word = number == 0 ? "0" : isnan(number) ? "nan" : number > 0 ? "inf" : "-inf";
    return stpcpy(to, word);
}

/* `rest` holds the 16 digits after the first, of which `more` count. `whole` is how many digits
 * stand before the point. */
static inline char *lay_out(char *to, char first, Wide rest, int more, int whole) {
    if (whole <= 0 && whole > -6) {
        store_digits(to, 0);
        to[1] = '.';
        to += 2 - whole;
        *to = first;
        store_sixteen(to + 1, rest);
        return to + 1 + more;
    }
    *to = first;
    if (whole > 0 && whole <= 21) {
        store_sixteen(to + 1, rest);
        if (more < whole) {
            store_digits(to + 17, 0);
            return to + whole;
        }
        to[whole] = '.';
        store_sixteen(to + whole + 1, rest >> 8 * (whole - 1));
        return to + 2 + more;
    }
    to[1] = '.';
    store_sixteen(to + 2, rest);
    to += more ? 2 + more : 1;
    to[0] = 'e';
    to[1] = whole > 0 ? '+' : '-';
    return write_below_10_to_8(to + 2, (uint64_t)(whole > 0 ? whole - 1 : 1 - whole));
}

char *digits_shortest(char *to, double number) {
    if (number == 0 || !isfinite(number))
        return write_special(to, number);
    *to = '-';
    to += number < 0;
    Decimal found = find_shortest(number);
    for (; found.significand < TEN_TO_16 / 10; found.exponent--) /* Only if it is subnormal. */
        found.significand *= 10;
    bool is_short = found.significand < TEN_TO_16;
    uint64_t digits = found.significand * (1 + 9 * (uint64_t)is_short);
    uint64_t first = digits / TEN_TO_16;
    uint64_t first_nine = digits / 100000000;
    uint64_t middle = spread_digits(first_nine - first * 100000000);
    uint64_t last = spread_digits(digits - first_nine * 100000000);
    int more = last ? 16 - __builtin_clzll(last) / 8 : middle ? 8 - __builtin_clzll(middle) / 8 : 0;
    return lay_out(to, (char)('0' + first), (Wide)last << 64 | middle, more,
                   found.exponent + 17 - is_short);
}

Digits digits_of(double number) {
    Digits digits;
    *digits_shortest(digits.text, number) = '\0';
    return digits;
}
