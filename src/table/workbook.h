/* Excel workbooks (Office Open XML). */
#ifndef WALD_TABLE_WORKBOOK_H
#define WALD_TABLE_WORKBOOK_H

#include "base/text.h"

/* Writes the named sheet, or the first visible one for NULL, as comma-separated text in which rows
 * and columns keep their numbers. A formula gives the value that was saved with it.
 * Rows stop at their last value; `width` is that of the longest. */
bool workbook_to_text(Job *job, const SourceText *file, const char *sheet, Text *text,
                      size_t *width);

#endif
