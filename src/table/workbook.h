/* Excel workbooks (Office Open XML). */
#ifndef WALD_TABLE_WORKBOOK_H
#define WALD_TABLE_WORKBOOK_H

#include "base/text.h"
#include "table/table.h"

/* Writes the named sheet, or the first visible one for NULL, as comma-separated text in which rows
 * and columns keep their numbers. A formula gives the value that was saved with it.
 * Rows stop at their last value. Also sets the sheet's name, delimiter and width. */
bool workbook_to_text(Job *job, const SourceText *file, const char *wanted, Text *text,
                      Sheet *sheet);

#endif
