#include "adaptive/experiment/database.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "blobs hold little-endian doubles");

enum { PATIENCE_SECONDS = 60, CHECKPOINT_PAGES = 1000 };

static bool succeeded(Job *job, const Database *database, int code) {
    switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE: return true;
    case SQLITE_NOTADB: return fail_as_foreign(job, database);
    case SQLITE_CORRUPT: return fail_as_damaged(job, database);
    case SQLITE_NOMEM: return fail(job, WALD_NO_MEMORY, "out of memory");
    case SQLITE_BUSY:
        return fail(job, WALD_IO, "another program has kept '%s' locked for %d seconds; try again",
                    database->path, PATIENCE_SECONDS);
    default:
        return fail(job, WALD_IO, "cannot use '%s': %s%s", database->path,
                    sqlite3_errmsg(database->connection),
                    code == SQLITE_IOERR ? "; see whether the disk is full" : "");
    }
}

static void close_database(void *context) {
    Database *database = context;
    for (size_t i = 0; i < database->prepared_count; i++)
        sqlite3_finalize(database->prepared[i].statement);
    sqlite3_close(database->connection);
}

/* SQLite's own handler backs off to a tenth of a second, during which busier writers take every
 * turn. */
static int wait_for_lock(void *context, int tries) {
    (void)context;
    sqlite3_sleep(1);
    return tries < 1000 * PATIENCE_SECONDS;
}

/* SQLite's own checkpoints run beside other writers, and may then never empty the write-ahead log.
 * This kind keeps writers out. If it fails, the commit still stands. */
static int checkpoint_when_long(void *context, sqlite3 *connection, const char *name, int pages) {
    (void)context;
    if (pages >= CHECKPOINT_PAGES) {
        sqlite3_busy_timeout(connection, 10);
        sqlite3_wal_checkpoint_v2(connection, name, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
        sqlite3_busy_handler(connection, wait_for_lock, NULL);
    }
    return SQLITE_OK;
}

bool database_open(Job *job, Database *database, const char *path) {
    /* So that ":memory:" and "file:a.db" are files like any other. */
    const char *plain = text_format(job, "%s%s", path[0] == '/' ? "" : "./", path);
    if (!plain || !(database->path = text_duplicate(job, path)))
        return false;
    struct stat about;
    if (stat(path, &about) != 0)
        return fail_on_file(job, "open", path);
    if (!S_ISREG(about.st_mode))
        return fail_as_foreign(job, database);
    int code = sqlite3_open_v2(plain, &database->connection,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (!job_defer(job, close_database, database) || !succeeded(job, database, code))
        return false;
    sqlite3_busy_handler(database->connection, wait_for_lock, NULL);
    sqlite3_wal_hook(database->connection, checkpoint_when_long, NULL);
    return database_script(job, database, "PRAGMA synchronous = FULL; PRAGMA trusted_schema = OFF");
}

static sqlite3_stmt *prepare(Job *job, Database *database, const char *sql) {
    for (size_t i = 0; i < database->prepared_count; i++)
        if (database->prepared[i].sql == sql)
            return database->prepared[i].statement;
    if (database->prepared_count == MOST_STATEMENTS) {
        job_record(job, WALD_TOO_LARGE, "too many prepared statements");
        return NULL;
    }
    sqlite3_stmt *statement;
    if (!succeeded(job, database,
                   sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL)))
        return NULL;
    database->prepared[database->prepared_count].sql = sql;
    return database->prepared[database->prepared_count++].statement = statement;
}

static int bind_value(sqlite3_stmt *statement, int index, const Bound *value) {
    switch (value->type) {
    case SQLITE_INTEGER: return sqlite3_bind_int64(statement, index, value->whole);
    case SQLITE_FLOAT: return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT: return sqlite3_bind_text(statement, index, value->bytes, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_blob64(statement, index, value->bytes, (uint64_t)value->whole,
                                   SQLITE_STATIC);
    }
}

sqlite3_stmt *database_first(Job *job, Database *database, const char *sql, const Bound *values) {
    sqlite3_stmt *statement = job_failed(job) ? NULL : prepare(job, database, sql);
    if (!statement)
        return NULL;
    sqlite3_reset(statement);
    for (int i = 0; values && values[i].type; i++)
        if (!succeeded(job, database, bind_value(statement, i + 1, &values[i])))
            return NULL;
    return database_next(job, database, statement);
}

sqlite3_stmt *database_next(Job *job, Database *database, sqlite3_stmt *row) {
    int code = sqlite3_step(row);
    return succeeded(job, database, code) && code == SQLITE_ROW ? row : NULL;
}

bool database_run(Job *job, Database *database, const char *sql, const Bound *values) {
    database_first(job, database, sql, values);
    return !job_failed(job);
}

bool database_script(Job *job, Database *database, const char *sql) {
    return succeeded(job, database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

int64_t database_whole(Job *job, Database *database, const char *sql) {
    sqlite3_stmt *row = database_first(job, database, sql, NULL);
    int64_t whole = row ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_reset(row);
    return whole;
}

bool database_finish(Job *job, Database *database) {
    for (size_t i = 0; i < database->prepared_count; i++)
        sqlite3_reset(database->prepared[i].statement);
    if (database_run(job, database, "COMMIT", NULL))
        return true;
    if (!sqlite3_get_autocommit(database->connection))
        database_script(job, database, "ROLLBACK");
    return false;
}

double column_real(sqlite3_stmt *row, int column) {
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN
                                                           : sqlite3_column_double(row, column);
}

const char *column_text(sqlite3_stmt *row, int column) {
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

bool column_doubles(Job *job, const Database *database, sqlite3_stmt *row, int column, double *to,
                    size_t count) {
    const void *bytes = sqlite3_column_blob(row, column);
    if ((size_t)sqlite3_column_bytes(row, column) != count * sizeof *to)
        return fail_as_damaged(job, database);
    if (count > 0)
        memcpy(to, bytes, count * sizeof *to);
    return true;
}
