/* Choosing, and recording a choice's reward. */
#include <inttypes.h>

#include "adaptive/experiment/experiment.h"
#include "base/digits.h"

enum { MOST_CHOICES = 1000000 };

typedef struct Choosing {
    wald_occasion occasion;
    size_t count;
    wald_choice *choices;
} Choosing;

static bool check_occasion(Job *job, const Experiment *experiment, const Choosing *c) {
    const wald_occasion *occasion = &c->occasion;
    size_t features = experiment->policy.features;
    if (c->count < 1 || c->count > MOST_CHOICES)
        return fail(job, WALD_BAD_INPUT, "ask for 1 to %d choices at a time, not %zu", MOST_CHOICES,
                    c->count);
    if (occasion->unit && c->count > 1)
        return fail(job, WALD_BAD_USAGE, "a unit gets one choice; leave out the count");
    if (occasion->unit && !occasion->unit[0])
        return fail(job, WALD_BAD_INPUT, "the unit is empty; name it, or leave it out");
    if (occasion->features != features)
        return fail(job, WALD_BAD_INPUT, "'%s' takes a context of length %zu, not %zu",
                    experiment->database.path, features, occasion->features);
    return policy_check_context(job, occasion->context, features);
}

/* Retired arms may be named, so that a caller's list can lag behind the experiment. */
static const bool *find_available(Job *job, const Transaction *t, wald_strings among) {
    bool *available = NEW(job, bool, t->arms.count);
    for (size_t i = 0; available && i < (among.count ? among.count : t->arms.count); i++) {
        size_t k = among.count ? transaction_find_arm(job, t, among.items[i]) : i;
        if (k == NO_INDEX)
            return NULL;
        available[k] = !t->arms.items[k].is_retired;
    }
    return available;
}

static bool check_some_available(Job *job, const Transaction *t, const bool *available,
                                 wald_strings among) {
    for (size_t k = 0; k < t->arms.count; k++)
        if (available[k])
            return true;
    return fail(job, WALD_BAD_INPUT, "'%s' is retired, and no other arm is available",
                among.count ? among.items[0] : t->arms.items[0].name);
}

static bool recall_unit(Job *job, Transaction *t, const char *unit, wald_choice *choice) {
    sqlite3_stmt *row = database_first(
        job, t->database, "SELECT id, arm, probability, context FROM choices WHERE unit = ?",
        BINDING(SQL_TEXT(unit)));
    Entry entry;
    if (!row || !transaction_read_entry(job, t, row, &entry))
        return false;
    *choice = (wald_choice){entry.id, t->arms.items[entry.arm].name, entry.probability, true};
    return true;
}

static bool store_choice(Job *job, Transaction *t, const wald_occasion *occasion, size_t arm,
                         const wald_choice *choice) {
    bandit_add_pending(t->bandit, arm, 1);
    t->arms.items[arm].is_changed = true;
    return database_run(job, t->database, "INSERT INTO choices VALUES (?, ?, ?, ?, ?, ?, NULL)",
                        BINDING(SQL_WHOLE(choice->id), SQL_WHOLE(arm),
                                SQL_REAL(choice->probability),
                                SQL_DOUBLES(occasion->context, occasion->features),
                                SQL_TEXT(occasion->unit), SQL_REAL(t->now)));
}

static bool make_choices(Job *job, Transaction *t, void *context) {
    Choosing *c = context;
    const wald_occasion *occasion = &c->occasion;
    const bool *available = find_available(job, t, occasion->among);
    if (available && occasion->unit && recall_unit(job, t, occasion->unit, c->choices))
        return true;
    double *probabilities = NEW(job, double, t->arms.count);
    uint64_t id = (uint64_t)database_whole(job, t->database, "SELECT max(id) FROM choices");
    if (!available || job_failed(job) ||
        !check_some_available(job, t, available, occasion->among) ||
        !bandit_tabulate(&t->experiment->bandit_memory, t->bandit))
        return false;
    wald_policy_kind kind = t->experiment->policy.kind;
    bool ignores_pending = kind == WALD_THOMPSON || kind == WALD_LINEAR_THOMPSON;
    for (size_t i = 0, arm; i < c->count; i++) {
        if ((i == 0 || !ignores_pending) &&
            !bandit_probabilities(job, t->bandit, occasion->context, available, probabilities))
            return false;
        wald_bandit_seed(t->bandit, t->experiment->seed, ++id);
        if (!bandit_choose(job, t->bandit, occasion->context, available, &arm))
            return false;
        c->choices[i] = (wald_choice){id, t->arms.items[arm].name, probabilities[arm]};
        if (!store_choice(job, t, occasion, arm, &c->choices[i]))
            return false;
    }
    return true;
}

wald_choice *wald_experiment_choose(wald_experiment *experiment, const wald_occasion *occasion,
                                    size_t count, wald_error *error) {
    Job job = experiment_job(experiment, error);
    Choosing c = {occasion ? *occasion : (wald_occasion){.unit = NULL}, count};
    bool is_stored = check_occasion(&job, experiment, &c) &&
                     (c.choices = job_allocate_result(&job, count * sizeof *c.choices)) &&
                     transact(&job, experiment, true, make_choices, &c);
    return job_finish(&job, is_stored ? c.choices : NULL);
}

typedef struct Rewarding {
    uint64_t id;
    double reward;
    wald_receipt receipt;
} Rewarding;

static bool replace_assumed(Job *job, Transaction *t, const Entry *entry, uint64_t position) {
    t->arms.items[entry->arm].is_changed = true;
    return bandit_revise(job, t->bandit, entry->arm, entry->context, 0, entry->reward,
                         t->log_length - position) &&
           database_run(job, t->database,
                        "UPDATE log SET reward = ?, assumed = 0 WHERE position = ?",
                        BINDING(SQL_REAL(entry->reward), SQL_WHOLE(position)));
}

static bool record_reward(Job *job, Transaction *t, void *context) {
    Rewarding *r = context;
    sqlite3_stmt *row =
        database_first(job, t->database,
                       "SELECT id, c.arm, c.probability, c.context, position, reward, assumed"
                       " FROM choices AS c LEFT JOIN log USING (position) WHERE id = ?",
                       BINDING(SQL_WHOLE(r->id)));
    Entry entry;
    if (!row)
        return fail(job, WALD_BAD_INPUT,
                    "'%s' has no choice %" PRIu64 "; use an id that `wald bandit choose` gave",
                    t->database->path, r->id);
    if (!transaction_read_entry(job, t, row, &entry))
        return false;
    entry.reward = r->reward;
    uint64_t position = (uint64_t)sqlite3_column_int64(row, 4);
    double earlier = column_real(row, 5);
    r->receipt = position == 0                ? WALD_REWARD_RECORDED
                 : sqlite3_column_int(row, 6) ? WALD_REWARD_LATE
                                              : WALD_REWARD_REPEATED;
    if (r->receipt == WALD_REWARD_RECORDED)
        return transaction_learn(job, t, &entry);
    if (r->receipt == WALD_REWARD_LATE)
        return replace_assumed(job, t, &entry, position);
    return earlier == r->reward ||
           fail(job, WALD_BAD_INPUT,
                "choice %" PRIu64 " already has the reward %s, which cannot be changed to %s",
                r->id, digits_of(earlier).text, digits_of(r->reward).text);
}

bool wald_experiment_reward(wald_experiment *experiment, uint64_t id, double reward,
                            wald_receipt *receipt, wald_error *error) {
    Job job = experiment_job(experiment, error);
    Rewarding r = {id, reward};
    bool is_stored = policy_check_reward(&job, &experiment->policy, reward) &&
                     transact(&job, experiment, true, record_reward, &r);
    if (is_stored && receipt)
        *receipt = r.receipt;
    return job_end(&job, is_stored);
}
