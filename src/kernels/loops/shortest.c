/* The scaling of base/digits.c, in products of 32 bits. It keeps 96 bits of the power of ten, which
 * leaves an error below 2^-30, and gives up on a number where that could matter. */
#include "kernels/shortest.h"

#include "base/spelling.h"
#include "kernels/vector.h"

typedef int32_t vints __attribute__((vector_size(sizeof(vbits))));
typedef uint16_t vshorts __attribute__((vector_size(sizeof(vbits))));

#define LOW_HALF UINT64_C(0xFFFFFFFF)
#define ONE (INT64_C(1) << 32) /* Fractions have 32 bits. */

static inline vbits splat(uint64_t value) {
    return value + (vbits){0};
}

/* The product of the low halves. */
static inline vbits times(vbits a, vbits b) {
#if WIDTH == 8
    return (vbits)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif WIDTH == 4
    return (vbits)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
    return (a & LOW_HALF) * (b & LOW_HALF);
#endif
}

static inline vbits times_ten(vbits x) {
    return (x << 3) + (x << 1);
}

/* All ones where a < b, for numbers below 2^63. */
static inline vbits below(vbits a, vbits b) {
    return (vbits)((vmask)a < (vmask)b);
}

static inline vbits near(vbits a, vbits b) {
    return (vbits)((a - b + 16) >> 5 == 0);
}

/* The quotient by 10^8 of a number below 2^57. The first guess is at most 1 too low. */
static inline vbits divide_by_10_to_8(vbits number, vbits *rest) {
    vbits quotient = times(number >> 25, splat((UINT64_C(1) << 58) / TEN_TO_8)) >> 33;
    *rest = number - times(quotient, splat(TEN_TO_8));
    vbits is_low = below(splat(TEN_TO_8 - 1), *rest);
    *rest -= is_low & TEN_TO_8;
    return quotient - is_low;
}

/* The digits of numbers below 10^8, one in each byte. */
static inline vbits spread(vbits number) {
    vbits high = times(number, splat(109951163)) >> 40;
    vints fours = (vints)(number - times(high, splat(10000)) + (high << 32));
    vshorts twos = (vshorts)(fours + ((1 << 16) - 100) * (fours * 5243 >> 19));
    return (vbits)(twos + ((1 << 8) - 10) * (twos * 103 >> 10));
}

typedef struct Scaled {
    vbits whole, fraction;
    vbits reach; /* Half the distance to the next double. */
} Scaled;

static inline Scaled scale(vbits significand, vbits shift, vbits high, vbits low) {
    vbits factor = significand << shift;
    vbits upper = factor >> 32;
    vbits lowest = times(upper, low >> 32) + (times(factor, low >> 32) >> 32);
    vbits corner = times(factor, high);
    vbits across = times(factor, high >> 32);
    vbits middle = times(upper, high) + (across & LOW_HALF) + (corner >> 32) +
                   ((lowest + (corner & LOW_HALF)) >> 32);
    return (Scaled){times(upper, high >> 32) + (across >> 32) + (middle >> 32), middle & LOW_HALF,
                    high >> (33 - shift)};
}

/* The multiple of ten within reach, or else the nearest whole number; 0 for a close call. */
static inline vbits choose(Scaled scaled) {
    vbits folded =
        times(scaled.whole >> 28, splat(6)) + (scaled.whole & 0xFFFFFFF); /* 2^28 ends in 6. */
    vbits digit = folded - times_ten(times(folded, splat(0xCCCCCCCD)) >> 35);
    vbits past_tens = digit << 32 | scaled.fraction;
    vbits to_next_tens = 10 * ONE - past_tens;
    vbits goes_up = below(to_next_tens, scaled.reach);
    vbits is_round = goes_up | below(past_tens, scaled.reach);
    vbits last_digit = (goes_up & 10) | (~is_round & (digit + (scaled.fraction >> 31)));
    vbits is_close = near(past_tens, scaled.reach) | near(to_next_tens, scaled.reach) |
                     (~is_round & near(scaled.fraction, splat(ONE / 2)));
    return ~is_close & (scaled.whole - digit + last_digit);
}

static inline vbits *at(uint64_t *array, size_t i) {
    return (vbits *)(array + i);
}

/* Exponents are worked out in the low halves of the lanes. */
static inline vints binary_exponent(vbits bits) {
    return (vints)(bits >> FRACTION_BITS) - EXPONENT_BIAS;
}

static inline vbits size_bits(const double *numbers) {
    return (vbits)vabs(vload(numbers));
}

/* In several short loops, since the processor cannot overlap the turns of one long one. `middle`
 * and `last` first hold the powers of ten. */
static void find(const double *numbers, size_t count, FoundDigits *found) {
    count = (count + WIDTH - 1) / WIDTH * WIDTH;
    for (size_t i = 0; i < count; i += WIDTH) {
        vints exponent = binary_exponent(size_bits(numbers + i)) * LOG10_2 >> 22;
        *(vmask *)(found->whole + i) = (vmask)((vbits)exponent << 32) >> 32;
    }
    for (size_t i = 0; i < count; i++) {
        PowerOfTen power = powers_of_ten[-found->whole[i] - LEAST_POWER];
        found->middle[i] = power.high;
        found->last[i] = power.low;
    }
    for (size_t i = 0; i < count; i += WIDTH) {
        vbits bits = size_bits(numbers + i);
        vbits fraction = bits & ((UINT64_C(1) << FRACTION_BITS) - 1);
        vints exponent = (vints)(*(vmask *)(found->whole + i));
        vbits shift = (vbits)(binary_exponent(bits) + (-exponent * LOG2_10 >> 19) + 1) & 7;
        vbits digits = choose(scale(fraction | UINT64_C(1) << FRACTION_BITS, shift,
                                    *at(found->middle, i), *at(found->last, i)));
        vbits is_ordinary = (vbits)(fraction != 0) & (vbits)((bits >> FRACTION_BITS) - 1 < 0x7FE);
        *at(found->last, i) = digits & is_ordinary;
    }
    for (size_t i = 0; i < count; i += WIDTH) {
        vbits digits = *at(found->last, i);
        vbits is_short = below(digits, splat(TEN_TO_16));
        vbits last;
        vbits nine = divide_by_10_to_8(digits + (is_short & (times_ten(digits) - digits)), &last);
        vbits first = times(nine, splat(1441151881)) >> 57;
        *at(found->first, i) = first;
        *at(found->middle, i) = spread(nine - times(first, splat(TEN_TO_8)));
        *at(found->last, i) = spread(last);
        *(vmask *)(found->whole + i) += 17 + (vmask)is_short;
    }
}

/* Two lanes are slower than the scalar method. */
static void find_none(const double *numbers, size_t count, FoundDigits *found) {
    (void)numbers;
    memset(found->first, 0, count * sizeof *found->first);
}

DEFINE_KERNELS(ShortestKernels) = {WIDTH > 2 ? find : find_none};
