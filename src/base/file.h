/* Whole files in and out. */
#ifndef WALD_BASE_FILE_H
#define WALD_BASE_FILE_H

#include "base/job.h"

/* Of a gzipped file or a workbook. Real ones unpack to about ten times their size. */
enum { MOST_EXPANSION = 200 };

/* Reads a file, plain or gzipped, or standard input for "-". The bytes end in a NUL, and a UTF-8
 * byte-order mark is left out. More than `limit` bytes after decompression are refused. */
const SourceText *file_read(Job *job, const char *path, size_t limit);

/* Of the UTF-8 mark at the start of these bytes: 3, or 0 if there is none. */
size_t byte_order_mark_length(const char *bytes, size_t length);

/* A copy of text that did not come from a file, under a name for messages. */
const SourceText *source_from_bytes(Job *job, const char *name, const char *bytes, size_t length);
const SourceText *source_from_string(Job *job, const char *name, const char *string);

/* The same text as UTF-8, from an encoding that iconv knows. */
const SourceText *source_decode(Job *job, const SourceText *source, const char *encoding);

/* Writes a file whole or not at all: a failure leaves any earlier file as it was. */
bool file_write(Job *job, const char *path, const char *bytes, size_t length);

/* Fails with "cannot ACTION 'PATH'" and the reason that errno gives. */
bool fail_on_file(Job *job, const char *action, const char *path);

/* Whether the first `length` bytes of a path end in this, in any letter case. */
bool path_ends_with(const char *path, size_t length, const char *extension);

#endif
