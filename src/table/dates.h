/* A workbook stores a date as a count of days; only the cell's format says that it is one. */
#ifndef WALD_TABLE_DATES_H
#define WALD_TABLE_DATES_H

#include <stdbool.h>

/* Whether a number format shows a day, month or year: by its code, or by its built-in number. */
bool format_code_is_date(const char *code);
bool format_number_is_date(unsigned long number);

/* Writes 2024-03-09, with the time of day if there is one. False if no date has this number. */
enum { DATE_ROOM = 32 };
bool write_date(double days, bool from_1904, char text[DATE_ROOM]);

#endif
