/* What digits.c shares with the vector loop that finds digits for many numbers at once. */
#ifndef WALD_BASE_SPELLING_H
#define WALD_BASE_SPELLING_H

#include <endian.h>
#include <string.h>

#include "base/digits.h"

enum { LEAST_POWER = -292, FRACTION_BITS = 52, EXPONENT_BIAS = 1075 };

/* log10(2) and log10(4/3) times 2^22, and log2(10) times 2^19. */
enum { LOG10_2 = 1262611, LOG10_4_THIRDS = 524031, LOG2_10 = 1741647 };

#define TEN_TO_8 UINT64_C(100000000)
#define TEN_TO_16 (TEN_TO_8 * TEN_TO_8)

/* The first 128 bits of a power of ten, rounded up. */
typedef struct PowerOfTen {
    uint64_t high, low;
} PowerOfTen;

extern const PowerOfTen powers_of_ten[]; /* From 10^LEAST_POWER. */

typedef unsigned __int128 Wide;

/* Digits are held one in each byte, with the last in the lowest. */
static inline void store_digits(char *to, uint64_t digits) {
    uint64_t text = htobe64(digits | UINT64_C(0x3030303030303030));
    memcpy(to, &text, sizeof text);
}

static inline void store_sixteen(char *to, Wide digits) {
    store_digits(to, (uint64_t)(digits >> 64));
    store_digits(to + 8, (uint64_t)digits);
}

/* Writes 17 digits, less the zeros at their end: one, eight and eight. `whole` of them stand before
 * the point. */
static inline char *spell(char *to, uint64_t first, uint64_t middle, uint64_t last, int whole) {
    Wide rest = (Wide)middle << 64 | last;
    int more = last     ? 16 - (__builtin_ctzll(last) >> 3)
               : middle ? 8 - (__builtin_ctzll(middle) >> 3)
                        : 0;
    if (whole <= 0 && whole > -6) {
        store_digits(to, 0);
        to[1] = '.';
        to += 2 - whole;
        *to = (char)('0' + first);
        store_sixteen(to + 1, rest);
        return to + 1 + more;
    }
    *to = (char)('0' + first);
    if (whole > 0 && whole <= 21) {
        store_sixteen(to + 1, rest);
        if (more < whole) {
            store_digits(to + 17, 0);
            return to + whole;
        }
        to[whole] = '.';
        store_sixteen(to + whole + 1, rest << 8 * (whole - 1));
        return to + 2 + more;
    }
    to[1] = '.';
    store_sixteen(to + 2, rest);
    to += more ? 2 + more : 1;
    to[0] = 'e';
    to[1] = whole > 0 ? '+' : '-';
    return digits_whole(to + 2, (uint64_t)(whole > 0 ? whole - 1 : 1 - whole));
}

#endif
