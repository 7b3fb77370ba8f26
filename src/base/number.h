/* Decimal numbers read from text: correctly rounded, and the same in every locale. */
#ifndef WALD_BASE_NUMBER_H
#define WALD_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

/* Reads the longest number at the start of the bytes from `text` up to `end`, and returns where it
 * stopped, or NULL if there is none. A number is an optional sign, digits with an optional point
 * (`1.`, `.5`) and an optional exponent. A point that another follows is left, as in `1..5`. There
 * are no spaces, `inf`, `nan` or hexadecimal; a number too large for a double is infinite.
 *
 * The value is multiplied by ten to the power `shift` before it is rounded, so a shift of -2 reads
 * 0.65 as exactly the double 0.0065. */
const char *number_scan(const char *text, const char *end, int shift, double *value);

/* Whether all the bytes are one finite number. */
bool number_parse(const char *text, size_t length, double *value);

#endif
