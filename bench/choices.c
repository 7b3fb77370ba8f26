/* Prints the nanoseconds that a policy in memory takes to choose and then update, among 10 arms. */
#include <stdio.h>
#include <time.h>

#include <wald/bandit.h>

enum { ARMS = 10, FEATURES = 5, ROUNDS = 1000000 };

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double next_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (double)(int64_t)(*state >> 11) * 0x1p-53;
}

static bool play(wald_bandit *bandit, wald_error *error) {
    uint64_t state = 1;
    for (size_t round = 0, arm; round < ROUNDS; round++) {
        double context[FEATURES];
        for (size_t i = 0; i < FEATURES; i++)
            context[i] = next_uniform(&state);
        if (!wald_bandit_choose(bandit, context, NULL, &arm, error))
            return false;
        double reward = next_uniform(&state) < 0.4 + 0.01 * (double)arm;
        if (!wald_bandit_update(bandit, arm, context, reward, error))
            return false;
    }
    return true;
}

int main(void) {
    for (wald_policy_kind kind = 0; wald_policy_name(kind); kind++) {
        wald_error error;
        wald_policy policy = wald_policy_default(kind);
        policy.features = FEATURES;
        wald_bandit *bandit = wald_bandit_new(&policy, ARMS, NULL, &error);
        double start = seconds_now();
        bool has_played = bandit && play(bandit, &error);
        double taken = seconds_now() - start;
        wald_free(bandit);
        if (!has_played) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
        printf("%s %.1f\n", wald_policy_name(kind), taken / ROUNDS * 1e9);
    }
    return 0;
}
