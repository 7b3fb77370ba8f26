/* The options that name an experiment or a log, and say how to read its rewards. */
#ifndef WALD_COMMANDS_EXPERIMENTS_OPTIONS_H
#define WALD_COMMANDS_EXPERIMENTS_OPTIONS_H

#include "commands/adaptive/policy_options.h"
#include "wald/experiment.h"

/* clang-format off */
#define EXPERIMENT_PARAMETER                                                                       \
    {"file", WALD_FILE, "FILE", "The experiment", .positional = true, .required = true}
#define LEVEL_PARAMETER {"level", WALD_PROBABILITY, "P", "The level of the intervals", "95%"}
#define COLUMN_PARAMETERS                                                                          \
    {"arm-column", WALD_TEXT, "NAME", "The column of arms", "arm"},                                \
    {"reward-column", WALD_TEXT, "NAME", "The column of rewards", "reward"},                       \
    {"missing-as-zero", WALD_FLAG, NULL, "A reward that is empty, NA or NULL counts as 0"}
#define REWARD_CHOICES "binary|normal" /* In the order of wald_reward. */
/* clang-format on */

/* FILE, open until `job` ends. */
wald_experiment *open_experiment(Job *job, const Call *call);

/* A whole log has its probabilities and contexts too, unless an option names a column. */
const wald_log *read_log(Job *job, const Call *call, const char *name, bool is_whole_log);

bool read_level(Job *job, const Call *call, double *level);

/* Applies --reward, if it was given. */
bool read_reward_kind(Job *job, const Call *call, wald_reward *reward);

#endif
