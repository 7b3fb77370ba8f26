/* Importing and exporting an experiment's log. */
#include "adaptive/experiment/experiment.h"
#include "adaptive/log.h"

enum { PROGRESS_ROWS = 65536 };

static bool import_rows(Job *job, Transaction *t, void *context) {
    const wald_log *log = context;
    for (size_t row = 0; row < log->rows; row++) {
        Entry entry = {.arm = transaction_find_arm(job, t, log->arms.items[log->chosen[row]]),
                       .probability = log_row_probability(log, row),
                       .context = log_row_context(log, row),
                       .reward = log->rewards[row]};
        if (entry.arm == NO_INDEX || !transaction_learn(job, t, &entry))
            return log_blame(job, log, row);
        if (row % PROGRESS_ROWS == 0 &&
            !job_progress(job, "importing", (double)row / (double)log->rows))
            return false;
    }
    return true;
}

bool wald_experiment_import(wald_experiment *experiment, const wald_log *log, wald_error *error) {
    Job job = experiment_job(experiment, error);
    wald_log rows = *log;
    if (log->features != experiment->policy.features)
        return fail(&job, WALD_BAD_INPUT,
                    "'%s' takes a context of length %zu, but the log's columns x1, x2... give one "
                    "of length %zu",
                    experiment->database.path, experiment->policy.features, log->features);
    return job_end(&job,
                   log_check(&job, log) && transact(&job, experiment, true, import_rows, &rows));
}

typedef struct Export {
    LIST(const char *) names;
    LIST(size_t) chosen;
    LIST(uint64_t) ids;
    LIST(double) rewards, probabilities, contexts;
} Export;

/* The rows of the log have their reward after the context; overdue choices have none. */
static bool export_rows(Job *job, Transaction *t, sqlite3_stmt *row, Export *to) {
    for (Entry entry; row; row = database_next(job, t->database, row)) {
        double reward = sqlite3_column_count(row) > 4 ? column_real(row, 4) : 0;
        if (!transaction_read_entry(job, t, row, &entry) || !PUSH(job, &to->chosen, entry.arm) ||
            !PUSH(job, &to->ids, entry.id) || !PUSH(job, &to->rewards, reward) ||
            !PUSH(job, &to->probabilities, entry.probability))
            return false;
        for (size_t i = 0; i < t->experiment->policy.features; i++)
            if (!PUSH(job, &to->contexts, entry.context[i]))
                return false;
    }
    return !job_failed(job);
}

static bool export_log(Job *job, Transaction *t, void *context) {
    Export *to = context;
    for (size_t k = 0; k < t->arms.count; k++)
        if (!PUSH(job, &to->names, t->arms.items[k].name))
            return false;
    sqlite3_stmt *log = database_first(
        job, t->database,
        "SELECT choice, arm, probability, context, reward FROM log ORDER BY position", NULL);
    return export_rows(job, t, log, to) && export_rows(job, t, transaction_overdue(job, t), to);
}

wald_log *wald_experiment_export(wald_experiment *experiment, wald_error *error) {
    Job job = experiment_job(experiment, error);
    wald_log *log = NEW_RESULT(&job, wald_log);
    Export rows = {0};
    if (!log || !transact(&job, experiment, false, export_log, &rows))
        return job_finish(&job, NULL);
    *log = (wald_log){.arms = {rows.names.count, rows.names.items},
                      .rows = rows.chosen.count,
                      .chosen = rows.chosen.items,
                      .rewards = rows.rewards.items,
                      .probabilities = rows.probabilities.items,
                      .features = experiment->policy.features,
                      .contexts = rows.contexts.items,
                      .ids = rows.ids.items};
    return job_finish(&job, log);
}
