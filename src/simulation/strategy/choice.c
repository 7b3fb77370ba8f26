#include "simulation/strategy/choice.h"

#include <math.h>

#include "base/parallel.h"
#include "probability/numeric.h"

/* With this many candidates, one that is this many standard errors behind is drawn for no more. */
enum { MANY_CANDIDATES = 32, MANY_WITH_POLICIES = 12, CLEARLY_LOST = 6 };

/* The draws that pick a leader for the main run: a share of all, but at least a few, and more
 * where they can drop a candidate. */
enum { SCREENING_SHARE = 64, FEWEST_TO_LEAD = 1 << 11, FEWEST_TO_DROP = 1 << 14 };

/* Candidates are valued in groups, each beside the leader, so that memory does not grow with their
 * number. A small group stays in the cache, but each works out again what no option affects, so a
 * larger model has larger groups, until a group's operations would fill the memory. */
enum { SMALLEST_GROUP = 16, LARGEST_GROUP = 1024, OPERATIONS_A_GROUP = 2000000 };

/* Options times the draws that each gets before any is dropped: about twenty seconds of work. */
#define MOST_SCREENED 4e9

typedef struct Heat {
    Choice *choice;
    const Draws *draws;
    Indices rivals; /* The candidates that are running, but for the leader. */
    size_t group_size;
    Results *results;
} Heat;

static bool run_group(Job *job, void *context, size_t group) {
    const Heat *heat = context;
    Choice *choice = heat->choice;
    size_t entrants[LARGEST_GROUP + 1] = {choice->best};
    const Strategy *strategies[LARGEST_GROUP + 1];
    Contest contest = {1, 0, strategies, .results = group ? NULL : heat->results};
    for (size_t k = group * heat->group_size;
         k < heat->rivals.count && contest.count <= heat->group_size; k++)
        entrants[contest.count++] = heat->rivals.items[k];
    for (size_t k = 0; k < contest.count; k++)
        strategies[k] = choice->candidates.items[entrants[k]];
    if (!value_strategies(job, heat->draws, &contest))
        return false;
    for (size_t k = group > 0; k < contest.count; k++)
        choice->worths[entrants[k]] = contest.worths[k];
    return true;
}

/* Values the candidates that are running, of which choice->best is one, and updates that. */
static bool run_heat(Job *job, Choice *choice, const Draws *draws, Results *results) {
    const bool *running = choice->is_running;
    size_t operations = draws->model->expressions.count;
    size_t size = MIN((size_t)clamp((double)operations, SMALLEST_GROUP, LARGEST_GROUP),
                      OPERATIONS_A_GROUP / operations + 1);
    Heat heat = {choice, draws, .group_size = size, .results = results};
    for (size_t i = 0; i < choice->candidates.count; i++)
        if (running[i] && i != choice->best && !PUSH(job, &heat.rivals, i))
            return false;
    size_t groups = heat.rivals.count ? (heat.rivals.count - 1) / size + 1 : 1;
    bool is_shared_out = groups > draws_range_count(draws);
    if (is_shared_out && !parallel_for(job, "simulating", groups, run_group, &heat))
        return false;
    for (size_t group = 0; !is_shared_out && group < groups; group++)
        if (!run_group(job, &heat, group))
            return false;
    choice->best = best_worth(draws->model, choice->worths, running, choice->candidates.count);
    return true;
}

/* Differences and the risk profile are taken for the leader, so a heat that another wins is run
 * again. It has the same draws, so the same one wins. */
static bool run_until_leader_wins(Job *job, Choice *choice) {
    size_t leader = choice->best;
    if (!run_heat(job, choice, &choice->draws, &choice->results))
        return false;
    return leader == choice->best || run_heat(job, choice, &choice->draws, &choice->results);
}

static bool has_clearly_lost(const Choice *choice, size_t i, double best_value, double error) {
    double behind =
        objective_sign(choice->draws.model) * (best_value - choice->worths[i].value.value);
    return !choice->worths[i].is_unsettled && behind > CLEARLY_LOST * error &&
           !values_tie(best_value, choice->worths[i].value.value, 0);
}

static bool drop_losers(Job *job, Choice *choice, uint64_t draws, size_t *left) {
    Draws few = draws_prefix(&choice->draws, draws);
    size_t leader = choice->best;
    if (!run_heat(job, choice, &few, NULL))
        return false;
    double leader_value = choice->worths[leader].value.value;
    for (size_t i = 0; i < choice->candidates.count; i++) {
        if (choice->is_running[i] &&
            has_clearly_lost(choice, i, leader_value, choice->worths[i].gap_se)) {
            choice->is_running[i] = false;
            --*left;
        }
    }
    choice->screened_with = choice->screened_with ? choice->screened_with : few.count;
    return true;
}

static bool screen(Job *job, Choice *choice) {
    size_t left = choice->candidates.count;
    bool has_policies = choice->outline.opening < choice->outline.decisions.count;
    size_t many = has_policies ? MANY_WITH_POLICIES : MANY_CANDIDATES;
    uint64_t share = choice->draws.count / SCREENING_SHARE;
    uint64_t fewest = left > many ? FEWEST_TO_DROP : FEWEST_TO_LEAD;
    Draws few = draws_prefix(&choice->draws, MAX(share, fewest));
    /* Two islands are too few to take errors across. */
    if (left <= many || few.count == choice->draws.count || few.particles)
        return left == 1 || run_heat(job, choice, &few, NULL);
    Draws fewer = draws_prefix(&few, FEWEST_TO_LEAD);
    return run_heat(job, choice, &fewer, NULL) && drop_losers(job, choice, few.count, &left) &&
           (left <= many || 16 * few.count > choice->draws.count ||
            drop_losers(job, choice, 8 * few.count, &left));
}

/* If the leader does worse on the full draws, as a rare loss can make it, those that it beat come
 * back. */
static bool readmit(Choice *choice, bool *running) {
    double best_value = choice->worths[choice->best].value.value;
    bool any = false;
    choice->dropped = 0;
    for (size_t i = 0; i < choice->candidates.count; i++) {
        bool returns =
            !running[i] && !has_clearly_lost(choice, i, best_value, choice->worths[i].gap_se / 2);
        any |= returns;
        running[i] |= returns;
        choice->dropped += !running[i];
    }
    return any;
}

/* Under a risk tolerance, losses beyond the draws' reach can only make a strategy worse. So one
 * that is behind even without them has lost, and need not stop the answer. */
static bool check_settled(Job *job, const Choice *choice) {
    const Model *model = choice->draws.model;
    for (size_t i = 0; i < choice->candidates.count; i++)
        if (choice->worths[i].is_unsettled && (i == choice->best || !model->risk_tolerance))
            return refuse_value(job, model, choice->candidates.items[i]);
    return true;
}

static bool check_screenable(Job *job, const Outline *outline, uint64_t draws) {
    const Quantity *first = outline->opening ? outline_decision(outline, 0) : NULL;
    if (!first || (double)first->state_count * fmin((double)draws, FEWEST_TO_DROP) <= MOST_SCREENED)
        return true;
    job_record(job, WALD_TOO_LARGE,
               "'%s' has %zu options, and to simulate each would take minutes; write "
               "between(LOW, HIGH) for a number, list fewer, or give --draws %.0f",
               first->name, first->state_count,
               1000 * floor(MOST_SCREENED / 1000 / (double)first->state_count));
    job_locate(job, first->place);
    return false;
}

bool choose_strategy(Job *job, const Model *model, uint64_t draws, Choice *choice) {
    *choice = (Choice){0};
    if (!outline_new(job, model, &choice->outline) ||
        !check_screenable(job, &choice->outline, draws) ||
        !find_candidates(job, &choice->outline, draws, &choice->candidates, &choice->tuned_on) ||
        !draws_open(job, model, DRAWS_TO_REPORT, draws, &choice->draws))
        return false;
    size_t count = choice->candidates.count;
    bool *running = choice->is_running = NEW(job, bool, count);
    if (!running || !(choice->worths = NEW(job, Worth, count)))
        return false;
    for (size_t i = 0; i < count; i++)
        running[i] = true;
    if (!screen(job, choice))
        return false;
    do {
        if (!run_until_leader_wins(job, choice))
            return false;
    } while (choice->screened_with && readmit(choice, running));
    for (size_t i = 0; i < count; i++)
        if (!running[i]) /* Its draws are only some of the best's. */
            choice->worths[i].gap_se =
                hypot(choice->worths[i].value.se, choice->worths[choice->best].value.se);
    return check_settled(job, choice);
}
