/* No acknowledged choice or reward is ever lost: to other processes, a kill or a full disk. */
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adaptive/experiment/experiment.h"
#include "support/check.h"

enum { MOST_IDS = 1 << 20 };

/* What the children were told, in memory that outlives them. */
typedef struct Acknowledged {
    _Atomic int choices[MOST_IDS];
    char arms[MOST_IDS];
    bool rewards[MOST_IDS];
} Acknowledged;

static char folder[] = "/tmp/wald-test-XXXXXX";
static Acknowledged *told;
static wald_error error;

static const char *path_of(const char *name) {
    static char path[100];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void set_up(void) {
    cr_assert(mkdtemp(folder));
    told = mmap(NULL, sizeof *told, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert(told != MAP_FAILED);
}

static void tear_down(void) {
    static const char *const names[] = {"a.db", "a.db-wal", "a.db-shm", "b.db"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unlink(path_of(names[i]));
    rmdir(folder);
}

TestSuite(durability, .init = set_up, .fini = tear_down);

static wald_experiment *create(const char *name, wald_policy policy) {
    wald_experiment_plan plan = {WALD_STRINGS("A", "B", "C"), policy, 86400, &(uint64_t){7}};
    wald_experiment *experiment = wald_experiment_create(path_of(name), &plan, NULL, &error);
    cr_assert(experiment, "%s", error.message);
    return experiment;
}

static wald_experiment *reopen(const char *name) {
    wald_experiment *experiment = wald_experiment_open(path_of(name), NULL, &error);
    cr_assert(experiment, "%s", error.message);
    return experiment;
}

static double reward_for(uint64_t id) {
    return id % 3 == 0;
}

static bool take_turn(wald_experiment *experiment) {
    wald_choice *choice = wald_experiment_choose(experiment, NULL, 1, &error);
    if (!choice || choice->id >= MOST_IDS)
        return false;
    uint64_t id = choice->id;
    told->arms[id] = choice->arm[0];
    told->choices[id]++;
    wald_free(choice);
    return told->rewards[id] = wald_experiment_reward(experiment, id, reward_for(id), NULL, &error);
}

/* The child exits with the status of its first failure. It closes the file between sessions. */
static pid_t start_worker(size_t sessions, size_t turns, rlim_t file_limit) {
    pid_t child = fork();
    cr_assert(child >= 0);
    if (child)
        return child;
    signal(SIGXFSZ, SIG_IGN);
    if (file_limit)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_limit, file_limit});
    while (sessions-- > 0) {
        wald_experiment *experiment = wald_experiment_open(path_of("a.db"), NULL, &error);
        for (size_t turn = 0; turn < turns; turn++)
            if (!experiment || !take_turn(experiment))
                _exit((int)error.status);
        wald_free(experiment);
    }
    _exit(0);
}

static int ending_of(pid_t child) {
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Checks the file through SQL against what was acknowledged, and the policy's state against the
 * file. Gives the number of acknowledged choices. */
static size_t audit(void) {
    wald_experiment *experiment = reopen("a.db");
    Job *job = test_job();
    Database *database = &experiment->database;
    cr_assert_str_eq(column_text(database_first(job, database, "PRAGMA integrity_check", NULL), 0),
                     "ok");
    uint64_t last = 0, pending = 0, acknowledged = 0, counts[3] = {0};
    double sums[3] = {0};
    sqlite3_stmt *row = database_first(
        job, database,
        "SELECT id, c.arm, reward FROM choices c LEFT JOIN log USING (position) ORDER BY id", NULL);
    for (; row; row = database_next(job, database, row)) {
        int arm = sqlite3_column_int(row, 1);
        double reward = column_real(row, 2);
        cr_assert_eq((uint64_t)sqlite3_column_int64(row, 0), ++last);
        cr_assert(!told->choices[last] || told->arms[last] == 'A' + arm);
        cr_assert(reward == reward_for(last) || (isnan(reward) && !told->rewards[last]));
        pending += isnan(reward) != 0;
        counts[arm] += reward >= 0;
        sums[arm] += reward == 1;
    }
    for (size_t id = 0; id < MOST_IDS; id++) {
        if (told->choices[id] && (told->choices[id] > 1 || id > last))
            cr_assert_fail("choice %zu was repeated or lost", id);
        acknowledged += told->choices[id] != 0;
    }
    wald_comparison *status = wald_experiment_status(experiment, 0, &error);
    cr_assert(status, "%s", error.message);
    cr_assert_eq(status->pending, pending);
    for (size_t k = 0; k < 3; k++)
        cr_assert(status->arms[k].data.n == counts[k] && status->arms[k].data.sum == sums[k]);
    wald_free(status);
    wald_free(experiment);
    return acknowledged;
}

Test(durability, eight_processes_lose_nothing_and_repeat_no_id) {
    wald_free(create("a.db", wald_policy_default(WALD_THOMPSON)));
    pid_t children[8];
    for (size_t i = 0; i < COUNT_OF(children); i++)
        children[i] = i % 2 ? start_worker(1, 120, 0) : start_worker(60, 2, 0);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        cr_assert_eq(ending_of(children[i]), 0);
    cr_assert_eq(audit(), COUNT_OF(children) * 120);
}

/* Most kills fall at once, in opening or recovery; the rest wait until the child is at work. */
Test(durability, a_thousand_kills_lose_nothing) {
    wald_free(create("a.db", wald_policy_default(WALD_THOMPSON)));
    uint64_t state = 3;
    size_t newest = 0;
    for (int kills = 0; kills < 1000; kills++) {
        pid_t child = start_worker(SIZE_MAX, 1 + test_below(&state, 6), 0);
        for (int waits = 0; kills % 4 == 0 && waits < 100000; waits++) {
            size_t before = newest;
            for (size_t id = newest + 1; id < before + 100; id++)
                newest = told->choices[id] ? id : newest;
            if (waits > 0 && newest > before)
                break;
            usleep(100);
        }
        usleep((useconds_t)test_below(&state, 3000));
        kill(child, SIGKILL);
        cr_assert_eq(ending_of(child), -SIGKILL);
    }
    cr_assert_geq(audit(), 250);
}

/* The limits fall in the write-ahead log at first, and later in the file itself. */
Test(durability, a_full_disk_loses_nothing) {
    wald_free(create("a.db", wald_policy_default(WALD_THOMPSON)));
    size_t acknowledged = 0;
    for (rlim_t limit = 1000; limit < 120000; limit += 7001) {
        cr_assert_eq(ending_of(start_worker(1, SIZE_MAX, limit)), WALD_IO);
        cr_assert_eq(ending_of(start_worker(1, 1, 0)), 0);
        size_t before = acknowledged;
        cr_assert_gt(acknowledged = audit(), before);
    }
    cr_assert_eq(ending_of(start_worker(SIZE_MAX, 1, 45000)), WALD_IO);
    cr_assert_gt(audit(), acknowledged);
}

static wald_choice *choose_and_reward(wald_experiment *experiment, size_t features,
                                      uint64_t *state) {
    double context[] = {test_uniform(state), test_uniform(state)};
    wald_occasion occasion = {.features = features, .context = context};
    wald_choice *choices = wald_experiment_choose(experiment, &occasion, 2, &error);
    cr_assert(choices, "%s", error.message);
    double reward = test_uniform(state) < (choices->arm[0] == 'B' ? 0.7 : 0.4);
    cr_assert(wald_experiment_reward(experiment, choices->id, reward, NULL, &error));
    return choices;
}

Test(durability, reopening_changes_nothing_under_any_policy) {
    for (wald_policy_kind kind = 0; wald_policy_name(kind); kind++) {
        wald_policy policy = wald_policy_default(kind);
        policy.features = policy_is_linear(kind) ? 2 : 0;
        policy.reward = policy.features ? WALD_NORMAL_REWARD : WALD_BINARY_REWARD;
        policy.half_life = kind % 2 ? 0 : 9;
        policy.discount_factor = 0.8;
        wald_experiment *kept = create("a.db", policy);
        wald_free(create("b.db", policy));
        for (uint64_t turn = 0; turn < 20; turn++) {
            wald_experiment *reopened = reopen("b.db");
            wald_choice *a = choose_and_reward(kept, policy.features, &(uint64_t){turn});
            wald_choice *b = choose_and_reward(reopened, policy.features, &(uint64_t){turn});
            for (size_t i = 0; i < 2; i++)
                cr_assert(a[i].id == b[i].id && a[i].arm[0] == b[i].arm[0] &&
                          a[i].probability == b[i].probability);
            wald_free(a);
            wald_free(b);
            wald_free(reopened);
        }
        wald_free(kept);
        unlink(path_of("a.db"));
        unlink(path_of("b.db"));
    }
}

static int count_step(void *steps) {
    ++*(size_t *)steps;
    return 0;
}

static size_t steps_of_a_turn(wald_experiment *experiment, const char *unit) {
    size_t steps = 0;
    cr_assert(take_turn(experiment));
    sqlite3_progress_handler(experiment->database.connection, 1, count_step, &steps);
    cr_assert(take_turn(experiment));
    wald_free(wald_experiment_choose(experiment, &(wald_occasion){.unit = unit}, 1, &error));
    sqlite3_progress_handler(experiment->database.connection, 0, NULL, NULL);
    return steps;
}

/* Counted in instructions of SQLite's virtual machine, which a scan of any table would multiply. */
Test(durability, the_cost_of_a_choice_does_not_grow_with_the_log) {
    enum { ROWS = 20000 };
    static const size_t chosen[ROWS];
    static const double rewards[ROWS];
    wald_experiment *experiment = create("a.db", wald_policy_default(WALD_THOMPSON));
    size_t early = steps_of_a_turn(experiment, "ann");
    wald_log log = {WALD_STRINGS("A"), ROWS, chosen, rewards};
    cr_assert(wald_experiment_import(experiment, &log, &error));
    wald_free(wald_experiment_choose(experiment, NULL, ROWS, &error));
    cr_assert_eq(error.status, WALD_OK);
    cr_assert_leq(steps_of_a_turn(experiment, "bob"), early + early / 10);
    wald_free(experiment);
}

Test(durability, a_refusal_leaves_the_handle_as_it_was) {
    wald_experiment *experiment = create("a.db", wald_policy_default(WALD_THOMPSON));
    wald_log log = {WALD_STRINGS("A", "Z"), 2, (size_t[]){0, 1}, (double[]){1, 1}};
    cr_assert(!wald_experiment_import(experiment, &log, &error));
    cr_assert(strstr(error.message, "row 2") && strstr(error.message, "'Z'"));
    wald_choice *choice = wald_experiment_choose(experiment, NULL, 1, &error);
    assert_close(choice->probability, 1 / 3.0, 1e-10);
    wald_free(choice);
    wald_free(experiment);
}
