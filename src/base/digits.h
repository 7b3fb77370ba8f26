/* Numbers as text, whatever the locale. */
#ifndef WALD_BASE_DIGITS_H
#define WALD_BASE_DIGITS_H

#include <stddef.h>
#include <stdint.h>

/* The room that these need. They may write anywhere in it, and add no NUL. */
enum { DIGITS_ROOM = 48 };

/* The fewest digits that read back as the same double, laid out as in JavaScript: 1200, 0.000012,
 * 1.2e-7, 1.2e+21. Also "inf", "-inf" and "nan"; -0 is "0". Both return the end of the text. */
char *digits_shortest(char *to, double number);
char *digits_whole(char *to, uint64_t number);

/* digits_shortest as a string, for `digits_of(x).text` in a call's arguments. */
typedef struct Digits {
    char text[DIGITS_ROOM];
} Digits;

Digits digits_of(double number);

/* significand * 10^exponent. The significand does not end in a zero. */
typedef struct Decimal {
    uint64_t significand;
    int exponent;
} Decimal;

/* The shortest decimal that reads back as `number`, which must be finite and above 0. */
Decimal decimal_shortest(double number);

#endif
