/* Numbers for a person: rounded, with thousands separators. */
#ifndef WALD_REPORT_FIGURES_H
#define WALD_REPORT_FIGURES_H

#include "wald/core.h"

enum { SHOWN_DIGITS = 6 };

typedef struct Figure {
    char text[64];
} Figure;

/* Whole digits are never rounded away, and zeros at the end of the decimals are left out. */
Figure figure_rounded(double number, int significant_digits);

/* Three digits, or as many as tell it from 100%. */
Figure figure_percent(double probability);

/* With this many decimal places, which may be negative. */
Figure figure_fixed(double number, int places, bool as_percent);

/* The same, always with an exponent: 2.5e9. */
Figure figure_scientific(double number, int places);

/* How many of at most `most` decimal places it takes to show a number. */
int places_needed(double number, int most, bool as_percent);

/* The power of ten of the first digit of a number that is finite and not 0. */
int leading_power(double number);

typedef struct EstimateFigure {
    Figure value, error; /* The error is empty if the value is as good as exact. */
} EstimateFigure;

/* The error gets one digit, or two if the first is 1 or 2, and the value stops at that place. */
EstimateFigure figure_estimate(wald_estimate estimate, bool as_percent);

#endif
