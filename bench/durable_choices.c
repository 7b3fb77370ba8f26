/* The rate of durable choices in a live experiment, beside bare SQLite commits of one row each.
 * Usage: bench_durable_choices FOLDER, on the disk to be measured. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "wald/experiment.h"

enum { ROUNDS = 5, COMMITS = 400, LONG_LOG = 1000000, BATCH = 1000 };

static wald_error error;

static void require(bool holds, const char *message) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static sqlite3_stmt *bare_insert(const char *path) {
    sqlite3 *database;
    sqlite3_stmt *insert = NULL;
    require(access(path, F_OK) != 0, "the folder must be empty");
    sqlite3_open(path, &database);
    sqlite3_exec(database,
                 "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                 "CREATE TABLE t (id INTEGER PRIMARY KEY, arm, probability)",
                 NULL, NULL, NULL);
    sqlite3_prepare_v2(database, "INSERT INTO t VALUES (NULL, 1, 0.5)", -1, &insert, NULL);
    require(insert, sqlite3_errmsg(database));
    return insert;
}

static wald_experiment *experiment_with(const char *path, size_t rows) {
    wald_experiment_plan plan = {WALD_STRINGS("A", "B", "C"), wald_policy_default(WALD_THOMPSON),
                                 86400};
    wald_experiment *experiment = wald_experiment_create(path, &plan, NULL, &error);
    size_t *chosen = calloc(rows, sizeof *chosen);
    double *rewards = calloc(rows, sizeof *rewards);
    require(experiment && chosen && rewards, error.message);
    for (size_t row = 0; row < rows; row++) {
        chosen[row] = row % 3;
        rewards[row] = row % 10 == 0;
    }
    wald_log log = {plan.arms, rows, chosen, rewards};
    require(wald_experiment_import(experiment, &log, &error), error.message);
    wald_free(wald_experiment_choose(experiment, NULL, rows, &error));
    free(chosen);
    free(rewards);
    return experiment;
}

typedef struct Task {
    const char *name;
    wald_experiment *experiment; /* NULL for bare SQLite. */
    size_t count;
    double best_rate;
} Task;

static void time_task(Task *task, sqlite3_stmt *insert) {
    int commits = task->count > 1 ? COMMITS / 10 : COMMITS;
    double start = now();
    for (int i = 0; i < commits; i++) {
        if (task->experiment)
            wald_free(wald_experiment_choose(task->experiment, NULL, task->count, &error));
        else
            require(sqlite3_step(insert) == SQLITE_DONE, "a bare commit failed");
        require(error.status == WALD_OK, error.message);
    }
    double rate = commits * (double)task->count / (now() - start);
    task->best_rate = rate > task->best_rate ? rate : task->best_rate;
}

int main(int count, char **words) {
    require(count == 2 && chdir(words[1]) == 0, "usage: bench_durable_choices FOLDER");
    sqlite3_stmt *insert = bare_insert("bare.db");
    Task tasks[] = {{"bare SQLite commits", NULL, 1},
                    {"choices, short log", experiment_with("short.db", 100), 1},
                    {"choices, after a million", experiment_with("long.db", LONG_LOG), 1},
                    {"choices, 1,000 to a commit", experiment_with("batch.db", 100), BATCH}};
    Task *end = tasks + sizeof tasks / sizeof *tasks;
    for (int round = 0; round < ROUNDS; round++)
        for (Task *task = tasks; task < end; task++)
            time_task(task, insert);
    for (Task *task = tasks; task < end; task++) {
        printf("%-28s%10.0f a second\n", task->name, task->best_rate);
        wald_free(task->experiment);
    }
    sqlite3 *database = sqlite3_db_handle(insert);
    sqlite3_finalize(insert);
    return sqlite3_close(database);
}
