/* Writes the table that src/base/digits.c needs: the first 128 bits of each power of ten from
 * 10^-292 to 10^324, rounded up. Powers of five have the same bits, so it works with those. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAST_POWER = -292, GREATEST_POWER = 324, LIMBS = 32 };

typedef struct Big {
    uint32_t limbs[LIMBS]; /* The least significant first. */
} Big;

static void multiply_by_five(Big *number) {
    uint64_t carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry += 5 * (uint64_t)number->limbs[i];
        number->limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
}

static void divide_by_five(Big *number) {
    uint64_t rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        rest = rest << 32 | number->limbs[i];
        number->limbs[i] = (uint32_t)(rest / 5);
        rest %= 5;
    }
}

static unsigned bit(const Big *number, int position) {
    return position >= 0 ? number->limbs[position / 32] >> position % 32 & 1 : 0;
}

static void write_power(FILE *to, int power) {
    Big number = {{0}};
    number.limbs[power < 0 ? LIMBS - 1 : 0] = 1;
    for (int i = 0; i < abs(power); i++)
        (power < 0 ? divide_by_five : multiply_by_five)(&number);
    int position = 32 * LIMBS - 1;
    while (!bit(&number, position))
        position--;
    unsigned __int128 leading = 0;
    for (int i = 0; i < 128; i++)
        leading = leading << 1 | bit(&number, position--);
    bool is_cut_short = power < 0 || position >= 0; /* A power of five is odd. */
    leading += is_cut_short;
    fprintf(to, "{0x%016" PRIx64 ", 0x%016" PRIx64 "},\n", (uint64_t)(leading >> 64),
            (uint64_t)leading);
}

int main(int count, char **arguments) {
    FILE *to = count == 2 ? fopen(arguments[1], "w") : NULL;
    if (!to)
        return 1;
    for (int power = LEAST_POWER; power <= GREATEST_POWER; power++)
        write_power(to, power);
    return fclose(to) != 0;
}
