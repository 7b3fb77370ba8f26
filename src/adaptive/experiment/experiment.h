/* A stored experiment, and one transaction on it.
 *
 * The file is the only truth. Each transaction reads every arm's state afresh and writes back what
 * changed, so it sees other processes' work, and its cost does not depend on the log. */
#ifndef WALD_ADAPTIVE_EXPERIMENT_EXPERIMENT_H
#define WALD_ADAPTIVE_EXPERIMENT_EXPERIMENT_H

#include "adaptive/experiment/database.h"
#include "adaptive/policies/bandit.h"
#include "base/map.h"
#include "wald/experiment.h"

typedef struct wald_experiment {
    Database database;
    wald_policy policy;
    double window;
    uint64_t seed;
    /* Kept between transactions for what it has worked out, such as Gittins indices. */
    Bandit *bandit;
    size_t bandit_arms;
    Job bandit_memory; /* Its settings serve every call. */
} Experiment;

typedef struct StoredArm {
    const char *name;
    bool is_retired;
    uint64_t rewards;
    bool is_changed;
} StoredArm;

/* A choice or an imported row, with its reward. */
typedef struct Entry {
    uint64_t id; /* 0 if imported. */
    size_t arm;
    double probability;
    const double *context;
    double reward;
    bool is_assumed; /* The window closed without a reward. */
} Entry;

typedef struct Transaction {
    Experiment *experiment;
    Database *database;
    bool writes;
    double now; /* Seconds since 1970. */
    LIST(StoredArm) arms;
    Map arm_numbers;
    Bandit *bandit;
    size_t state_length;
    double *state, *context; /* Room for one of each. */
    uint64_t log_length;
} Transaction;

typedef bool Work(Job *job, Transaction *transaction, void *context);

static inline Job experiment_job(const Experiment *experiment, wald_error *error) {
    return job_begin(&experiment->bandit_memory.settings, error);
}

/* Does the work once the choices whose window has closed have been counted as 0. A transaction
 * that does not write counts them in memory only. */
bool transact(Job *job, Experiment *experiment, bool writes, Work *work, void *context);

/* Teaches the policy, and adds to the log. */
bool transaction_learn(Job *job, Transaction *transaction, const Entry *entry);

/* From a row that starts with a choice's id, arm, probability and context. */
bool transaction_read_entry(Job *job, Transaction *transaction, sqlite3_stmt *row, Entry *entry);

/* The first of the pending choices whose window has closed, oldest first, as such a row. */
sqlite3_stmt *transaction_overdue(Job *job, Transaction *transaction);

/* An unknown name is refused with the nearest, and gives NO_INDEX. */
size_t transaction_find_arm(Job *job, const Transaction *transaction, const char *name);

/* Refuses repeats, and names that an exported table would not give back unchanged. */
bool check_arm_names(Job *job, wald_strings names);

/* Works on the file directly. A fresh arm's state is NULL. */
bool insert_arm(Job *job, Database *database, size_t number, const char *name);

#endif
