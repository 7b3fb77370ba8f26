/* An SQLite file, with errors reported to a job. SQL is always a literal, and values are bound. */
#ifndef WALD_ADAPTIVE_EXPERIMENT_DATABASE_H
#define WALD_ADAPTIVE_EXPERIMENT_DATABASE_H

#include <sqlite3.h>

#include "base/job.h"

enum { MOST_STATEMENTS = 32 };

typedef struct Database {
    sqlite3 *connection;
    const char *path;
    size_t prepared_count;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[MOST_STATEMENTS];
} Database;

/* Opens a file that exists, until the job's memory goes. */
bool database_open(Job *job, Database *database, const char *path);

/* A NULL pointer, or NaN, is bound as SQL's NULL. Nothing is copied. */
typedef struct Bound {
    int type;
    int64_t whole; /* Or the length of a blob. */
    double real;
    const void *bytes;
} Bound;

#define SQL_WHOLE(n)                                                                               \
    { SQLITE_INTEGER, .whole = (int64_t)(n) }
#define SQL_REAL(x)                                                                                \
    { SQLITE_FLOAT, .real = (x) }
#define SQL_TEXT(string)                                                                           \
    { SQLITE_TEXT, .bytes = (string) }
#define SQL_DOUBLES(array, count)                                                                  \
    { SQLITE_BLOB, .whole = (int64_t)((count) * sizeof(double)), .bytes = (count) ? (array) : NULL }
#define BINDING(...) ((const Bound[]){__VA_ARGS__, {0}})

/* The statement at its first row. NULL if there is none or on failure, which job_failed tells
 * apart. `values` may be NULL. Each statement is prepared once. */
sqlite3_stmt *database_first(Job *job, Database *database, const char *sql, const Bound *values);
sqlite3_stmt *database_next(Job *job, Database *database, sqlite3_stmt *row);

/* For a statement whose rows do not matter, and for several that are run once. */
bool database_run(Job *job, Database *database, const char *sql, const Bound *values);
bool database_script(Job *job, Database *database, const char *sql);

/* The first column of the first row; 0 if there is none. */
int64_t database_whole(Job *job, Database *database, const char *sql);

/* Commits, or rolls back if the job has failed. True if it committed. */
bool database_finish(Job *job, Database *database);

/* NaN for NULL. */
double column_real(sqlite3_stmt *row, int column);

/* Never NULL. */
const char *column_text(sqlite3_stmt *row, int column);

/* Refuses a blob of another length. */
bool column_doubles(Job *job, const Database *database, sqlite3_stmt *row, int column, double *to,
                    size_t count);

static inline bool fail_as_damaged(Job *job, const Database *database) {
    return fail(job, WALD_BAD_INPUT, "'%s' is damaged; restore it from a copy", database->path);
}

static inline bool fail_as_foreign(Job *job, const Database *database) {
    return fail(job, WALD_BAD_INPUT, "'%s' is not an experiment; `wald bandit new` makes one",
                database->path);
}

#endif
