#include "simulation/strategy/candidates.h"

#include <math.h>

#include "probability/numeric.h"
#include "simulation/strategy/induction.h"
#include "simulation/strategy/tune.h"

enum { FEWEST_TO_FIT = 1 << 14, MOST_TO_FIT = 1 << 22, MOST_OPENINGS_TUNED = 2000 };

typedef struct Enumeration {
    const Outline *outline;
    Draws draws;
    bool is_tuned;
    double *opening;
    bool *is_skipped;
    const Strategy *common;
    Strategies *candidates;
    double best_score; /* Of the last candidate. */
} Enumeration;

/* Guards in the opening read only constants and listed decisions before it. */
static bool list_allowed(Job *job, const Enumeration *state, size_t position, bool *allowed) {
    const Outline *outline = state->outline;
    const Quantity *decision = outline_decision(outline, position);
    Compiler *compiler = is_guarded(&decision->decision) ? compiler_new(job, outline->model) : NULL;
    World *world = world_new(compiler);
    for (size_t at = 0; world && at < position; at++)
        world_bind(world, outline->decisions.items[at], node_number(compiler, state->opening[at]));
    double skipped = 0;
    if (decision->decision.skipped)
        node_constant(compiler, world_expression(world, decision->decision.skipped), &skipped);
    state->is_skipped[position] = skipped == 1;
    bool any = is_between(decision) && !isnan(skipped);
    for (size_t s = 0; s < decision->state_count; s++) {
        double truth = 1;
        if (decision->decision.allowed)
            node_constant(compiler, world_expression(world, decision->decision.allowed[s]), &truth);
        any |= allowed[s] = truth == 1;
    }
    return !job_failed(job) && (any || refuse_no_option(job, decision, ""));
}

/* Of the openings that start with the same option, only the best is kept. */
static bool complete(Job *job, Enumeration *state) {
    const Outline *outline = state->outline;
    Strategies *candidates = state->candidates;
    Strategy *strategy = strategy_new(job, outline);
    if (!strategy)
        return false;
    for (size_t at = 0; at < outline->opening; at++) {
        strategy->opening[at] = state->opening[at];
        strategy->is_skipped[at] = state->is_skipped[at];
    }
    strategy->common = state->common;
    if (!state->is_tuned)
        return fit_policies(job, &state->draws, strategy) && PUSH(job, candidates, strategy);
    double score;
    if (!tune_opening(job, &state->draws, strategy, &score))
        return false;
    bool is_rival = candidates->count &&
                    (is_between(outline_decision(outline, 0)) ||
                     candidates->items[candidates->count - 1]->opening[0] == strategy->opening[0]);
    if (is_rival && score <= state->best_score)
        return true;
    state->best_score = score;
    candidates->count -= is_rival;
    return PUSH(job, candidates, strategy);
}

static bool enumerate(Job *job, Enumeration *state, size_t position) {
    const Outline *outline = state->outline;
    if (position == outline->opening)
        return complete(job, state);
    const Quantity *decision = outline_decision(outline, position);
    bool *allowed = NEW(job, bool, decision->state_count);
    Job scratch = job_fork(job);
    bool ok = allowed && job_end(&scratch, list_allowed(&scratch, state, position, allowed));
    if (ok && is_between(decision)) {
        state->opening[position] = state->is_skipped[position] ? LABEL_NONE : 0;
        return enumerate(job, state, position + 1);
    }
    for (size_t s = 0; ok && s < decision->state_count; s++) {
        state->opening[position] = decision->states[s];
        ok = !allowed[s] || enumerate(job, state, position + 1);
    }
    return ok;
}

static bool check_openings(Job *job, Enumeration *state) {
    double openings = 1;
    for (size_t at = 0; at < state->outline->opening; at++) {
        const Quantity *decision = outline_decision(state->outline, at);
        state->is_tuned |= is_between(decision);
        openings *= fmax(1, (double)decision->state_count);
    }
    if (!state->is_tuned || openings <= MOST_OPENINGS_TUNED)
        return true;
    return fail(
        job, WALD_TOO_LARGE,
        "the listed decisions before a `between` have %.0f combinations, and at most %d can "
        "each be tuned; write the `between` decisions first, or fix some with --do",
        openings, MOST_OPENINGS_TUNED);
}

bool find_candidates(Job *job, const Outline *outline, uint64_t draws, Strategies *candidates,
                     Draws *tuned_on) {
    const Model *model = outline->model;
    Enumeration state = {outline,
                         {model},
                         .opening = NEW(job, double, outline->opening),
                         .is_skipped = NEW(job, bool, outline->opening),
                         .candidates = candidates};
    if (job_failed(job) || !check_openings(job, &state))
        return false;
    /* A choice that is a little off costs very little, so fitting can do with fewer draws. */
    uint64_t wanted = (uint64_t)clamp((double)draws / 4, FEWEST_TO_FIT, MOST_TO_FIT);
    if ((state.is_tuned || outline->opening < outline->decisions.count) &&
        !draws_open(job, model, DRAWS_TO_FIT, wanted, &state.draws))
        return false;
    *tuned_on = state.is_tuned ? state.draws : (Draws){0};
    return fit_common_policies(job, &state.draws, outline, &state.common) &&
           enumerate(job, &state, 0);
}
