/* A live experiment, stored in an SQLite file that any number of processes may share.
 *
 * A call that succeeds is on the disk when it returns, and one that is refused changes nothing. A
 * handle belongs to one thread at a time, and must not cross a fork. Close it, and free every
 * result, with wald_free. */
#ifndef WALD_EXPERIMENT_H
#define WALD_EXPERIMENT_H

#include "wald/comparison.h"

typedef struct wald_experiment wald_experiment;

typedef struct wald_experiment_plan {
    wald_strings arms;
    wald_policy policy;
    /* The seconds after which a choice without a reward counts as 0. Infinity: never. */
    double window;
    const uint64_t *seed; /* NULL for a random one. */
} wald_experiment_plan;

/* Refuses a path that exists. `settings` may be NULL. */
WALD_API wald_experiment *wald_experiment_create(const char *path, const wald_experiment_plan *plan,
                                                 const wald_settings *settings, wald_error *error);
WALD_API wald_experiment *wald_experiment_open(const char *path, const wald_settings *settings,
                                               wald_error *error);

/* Zero in any field means none. */
typedef struct wald_occasion {
    wald_strings among; /* The only arms available. */
    size_t features;
    const double *context;
    const char *unit; /* One that was seen before gets its earlier choice again. */
} wald_occasion;

typedef struct wald_choice {
    uint64_t id; /* From 1. */
    const char *arm;
    double probability; /* The chance that this arm had. */
    bool is_repeat;     /* The unit was seen before. */
} wald_choice;

/* An array of `count` choices, from 1 to a million, stored in one commit. `occasion` may be NULL.
 */
WALD_API wald_choice *wald_experiment_choose(wald_experiment *experiment,
                                             const wald_occasion *occasion, size_t count,
                                             wald_error *error);

typedef enum wald_receipt {
    WALD_REWARD_RECORDED,
    WALD_REWARD_LATE,    /* It replaced the 0 that was assumed when the window closed. */
    WALD_REWARD_REPEATED /* It was there already. */
} wald_receipt;

/* Refuses a second reward that differs from the first. `receipt` may be NULL. */
WALD_API bool wald_experiment_reward(wald_experiment *experiment, uint64_t id, double reward,
                                     wald_receipt *receipt, wald_error *error);

/* Adding a retired arm brings it back with what it had learnt. At least one arm must stay. */
WALD_API bool wald_experiment_change_arms(wald_experiment *experiment, wald_strings add,
                                          wald_strings retire, wald_error *error);

/* Learns from every row, or from none. */
WALD_API bool wald_experiment_import(wald_experiment *experiment, const wald_log *log,
                                     wald_error *error);

/* These two only read. `level` is that of the intervals, or 0 for 0.95. */
WALD_API wald_comparison *wald_experiment_status(wald_experiment *experiment, double level,
                                                 wald_error *error);
WALD_API wald_log *wald_experiment_export(wald_experiment *experiment, wald_error *error);

#endif
