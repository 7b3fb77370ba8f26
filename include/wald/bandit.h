/* Bandit policies: one in memory, a simulation of several, and exact answers for binary rewards.
 * Arms count from 0. Free every handle and result with wald_free. */
#ifndef WALD_BANDIT_H
#define WALD_BANDIT_H

#include "wald/core.h"

typedef enum wald_policy_kind {
    WALD_THOMPSON,
    WALD_UCB1,
    WALD_KL_UCB,
    WALD_EPSILON_GREEDY,
    WALD_GITTINS,
    WALD_KNOWLEDGE_GRADIENT,
    WALD_UNIFORM,
    WALD_LINUCB, /* These two need a context. */
    WALD_LINEAR_THOMPSON
} wald_policy_kind;

/* "thompson", "kl-ucb" and so on; NULL past the last. */
WALD_API const char *wald_policy_name(wald_policy_kind kind);

typedef enum wald_reward { WALD_BINARY_REWARD /* 0 or 1 */, WALD_NORMAL_REWARD } wald_reward;

/* Start from wald_policy_default. A policy ignores the settings that are not for it. */
typedef struct wald_policy {
    wald_policy_kind kind;
    wald_reward reward;
    size_t features;         /* The length of a context. */
    double prior_a, prior_b; /* The beta prior of binary rewards: 1 and 1. */
    double sd;               /* Of a normal reward. 0: estimated, the same for all arms. */
    double epsilon;          /* The share of epsilon-greedy's choices made at random: 0.1. */
    double exploration;      /* Multiplies a UCB bonus, or linear Thompson's spread: 1. */
    double ridge;            /* The linear policies' penalty on coefficients: 1e-6. */
    /* For Gittins and the knowledge gradient. 0: 0.99, except that in a simulation the knowledge
     * gradient looks to the horizon. */
    double discount_factor;
    double half_life; /* In rewards on all arms. 0: nothing is forgotten. */
} wald_policy;

WALD_API wald_policy wald_policy_default(wald_policy_kind kind);

/* ---- A policy in memory. It belongs to one thread at a time, and allocates only when made. ----
 */

typedef struct wald_bandit wald_bandit;

/* Its draws come from settings->seed. */
WALD_API wald_bandit *wald_bandit_new(const wald_policy *policy, size_t arms,
                                      const wald_settings *settings, wald_error *error);

/* Chooses an arm, which is pending until its update. `context` holds policy->features numbers, and
 * may be NULL if there are none. `available` has a flag for each arm, or is NULL for all. */
WALD_API bool wald_bandit_choose(wald_bandit *bandit, const double *context, const bool *available,
                                 size_t *arm, wald_error *error);

/* Learns from a reward, which settles one of the arm's pending choices if it has any. */
WALD_API bool wald_bandit_update(wald_bandit *bandit, size_t arm, const double *context,
                                 double reward, wald_error *error);

/* Each arm's true chance of being the next choice. Thompson's takes a quadrature. */
WALD_API bool wald_bandit_probabilities(wald_bandit *bandit, const double *context,
                                        const bool *available, double *probabilities,
                                        wald_error *error);

/* What has been learnt is this many doubles for each arm. They start with the arm's count of
 * rewards, their sum, and its pending choices. */
WALD_API size_t wald_bandit_state_length(const wald_bandit *bandit);

/* These copy all the arms' states, one after another. The random stream is not part of them. */
WALD_API void wald_bandit_save(const wald_bandit *bandit, double *states);
WALD_API bool wald_bandit_restore(wald_bandit *bandit, const double *states, wald_error *error);

/* Starts the random stream again. Different pairs give independent streams. */
WALD_API void wald_bandit_seed(wald_bandit *bandit, uint64_t seed, uint64_t key);

/* ---- Simulation ---- */

typedef struct wald_bandit_problem {
    size_t arms;
    uint64_t horizon;
    const double *means; /* Of each arm or, if `means_vary`, of each arm in each round in turn. */
    bool means_vary;
    double sd; /* 0 for Bernoulli arms. */
    size_t features;
    const double *contexts; /* Of each round in turn. */
    uint64_t batch;         /* Rewards arrive every so many choices. 0: at once. */
    double discount_factor; /* Of regret. 0: none. */
} wald_bandit_problem;

typedef struct wald_regret_point {
    uint64_t at; /* After this many choices. */
    wald_estimate regret;
} wald_regret_point;

typedef struct wald_regret {
    wald_estimate regret, best_arm_share;
    size_t point_count;
    const wald_regret_point *curve;
    double asymptote; /* Lai and Robbins' C ln T; NaN if means vary or regret is discounted. */
} wald_regret;

/* The policy's `reward`, `sd` and `features` are taken from the problem. */
WALD_API wald_regret *wald_bandit_simulate(const wald_bandit_problem *problem,
                                           const wald_policy *policy, uint64_t runs,
                                           const wald_settings *settings, wald_error *error);

/* ---- Exact answers for Bernoulli arms whose prior is beta(a, b) ---- */

typedef struct wald_gittins_entry {
    double a, b, index;
} wald_gittins_entry;

/* The posterior after n trials with s successes is entry n (n + 1) / 2 + s. */
typedef struct wald_gittins_table {
    size_t count;
    const wald_gittins_entry *entries;
} wald_gittins_table;

/* The Gittins index of each posterior after up to `trials` trials, within 1e-6. */
WALD_API wald_gittins_table *wald_gittins(double a, double b, double discount_factor,
                                          uint64_t trials, const wald_settings *settings,
                                          wald_error *error);

/* The expected successes of the Bayes-optimal design for two arms. */
WALD_API bool wald_bandit_optimal(double a, double b, uint64_t horizon, double *value,
                                  const wald_settings *settings, wald_error *error);

#endif
