/* Parting the unknowns into a few at the top, and those of the groups, which share no term. */
#include <stdlib.h>

#include "simulation/posterior/target.h"

enum { FEWEST_GROUPS = 3, FEWEST_LABELS = 8, MOST_STATES = 16 };

/* With more than this left at the top, a band is sought instead. */
enum { FEW_AT_TOP = 8 };

/* For each term, and each row of each batch, its group's place in Target.locals plus 1; or 0. */
typedef struct Claims {
    size_t *terms;
    size_t **rows;
} Claims;

static bool has_parents(const Target *target, size_t unknown) {
    Set parents = target->unknowns.items[unknown].parents;
    return sets_meet(target, parents, parents);
}

/* Those that the fewest terms depend on come first, and of those the latest. */
static int by_cost(const void *left, const void *right) {
    const Local *a = left, *b = right;
    return a->cost != b->cost ? (a->cost > b->cost) - (a->cost < b->cost)
                              : (a->unknown < b->unknown) - (a->unknown > b->unknown);
}

static bool claims_new(Job *scratch, const Target *target, Claims *claims) {
    *claims = (Claims){NEW(scratch, size_t, target->terms.count),
                       NEW(scratch, size_t *, target->batches.count)};
    for (size_t i = 0; claims->rows && i < target->batches.count; i++)
        claims->rows[i] = NEW(scratch, size_t, target->batches.items[i].rows);
    return !job_failed(scratch);
}

typedef void Visit(size_t *claim, void *context);

static void visit_terms(const Target *target, const Local *local, const Claims *claims,
                        Visit *visit, void *context) {
    for (size_t i = 0; i < target->terms.count; i++)
        if (set_has(target->terms.items[i].on, local->unknown))
            visit(&claims->terms[i], context);
    for (size_t i = 0; i < target->batches.count; i++)
        for (size_t k = 0; k < local->score->groups[i].count; k++)
            visit(&claims->rows[i][local->score->groups[i].items[k].row], context);
}

typedef struct Bid {
    size_t claimant, owner;
} Bid;

static void bid_for(size_t *claim, void *context) {
    Bid *bid = context;
    if (*claim)
        bid->owner = bid->owner && bid->owner != *claim ? NO_INDEX : *claim;
    if (bid->claimant)
        *claim = bid->claimant;
}

/* Gives the owner of the unknown's terms: 0 for none, or NO_INDEX for several. A claimant other
 * than 0 takes them. */
static size_t claim(const Target *target, const Local *local, size_t claimant,
                    const Claims *claims) {
    Bid bid = {claimant};
    visit_terms(target, local, claims, bid_for, &bid);
    return bid.owner;
}

/* Each unknown as a local of its own. */
static Local *all_candidates(Job *scratch, const Target *target) {
    Local *candidates = NEW(scratch, Local, target->unknowns.count);
    for (const Move *move = target->moves.items;
         candidates && move < target->moves.items + target->moves.count; move++)
        if (move->kind == MOVE_SINGLE)
            candidates[move->moved.items[0]] = (Local){move->moved.items[0], NO_INDEX, move->score,
                                                       move->score->costs[target->stage_count - 1]};
    return candidates;
}

static bool pair_up(Target *target, Local *group, const Local *second) {
    Set both = set_new(target);
    set_add(both, group->unknown);
    set_add(both, second->unknown);
    bool is_local = group->score->is_local && second->score->is_local;
    Score *score = both ? score_new(target, both) : NULL;
    group->partner = second->unknown;
    group->score = score;
    return score && (!is_local || score_localize(target, score));
}

/* An unknown starts a group, or is the second of the only one that it meets, or is left at the top.
 */
static bool place(Target *target, const Local *candidate, Coordinate kind, const Claims *claims) {
    size_t owner = claim(target, candidate, 0, claims);
    if (owner == 0) {
        claim(target, candidate, target->locals.count + 1, claims);
        return PUSH(target->builder.job, &target->locals, *candidate);
    }
    if (owner == NO_INDEX || kind != COORDINATE_REAL ||
        target->locals.items[owner - 1].partner != NO_INDEX)
        return true;
    claim(target, candidate, owner, claims);
    return pair_up(target, &target->locals.items[owner - 1], candidate);
}

static bool choose_locals(Job *scratch, Target *target, Coordinate kind) {
    Claims claims;
    Local *candidates = all_candidates(scratch, target);
    if (!claims_new(scratch, target, &claims))
        return false;
    qsort(candidates, target->unknowns.count, sizeof *candidates, by_cost);
    for (const Local *local = candidates; local < candidates + target->unknowns.count; local++)
        if (target->unknowns.items[local->unknown].coordinate == kind &&
            !place(target, local, kind, &claims))
            return false;
    return true;
}

/* An unknown that may join a band. Those linked by terms, however indirectly, are one series. */
typedef struct Member {
    Local local;
    size_t series; /* An earlier member of it, or itself if it is the first. */
    size_t depth;  /* Its generations of parents. */
} Member;

typedef struct Linking {
    Member *members;
    size_t self, band;
} Linking;

static size_t first_of_series(Member *members, size_t member) {
    while (members[member].series != member)
        member = members[member].series = members[members[member].series].series;
    return member;
}

/* A term's claim is its first member's. */
static void link_to(size_t *claim, void *context) {
    Linking *linking = context;
    *claim = *claim ? *claim : linking->self + 1;
    size_t distance = linking->self + 1 - *claim;
    size_t a = first_of_series(linking->members, *claim - 1);
    size_t b = first_of_series(linking->members, linking->self);
    linking->members[a > b ? a : b].series = a > b ? b : a;
    linking->band = distance > linking->band ? distance : linking->band;
}

/* Finds the series, and gives the furthest that two members of one term lie apart. */
static size_t link_members(Job *scratch, const Target *target, Member *members, size_t count) {
    Claims claims;
    Linking linking = {members};
    if (!claims_new(scratch, target, &claims))
        return 0;
    for (; linking.self < count; linking.self++) {
        members[linking.self].series = linking.self;
        visit_terms(target, &members[linking.self].local, &claims, link_to, &linking);
    }
    for (size_t i = 0; i < count; i++)
        members[i].series = first_of_series(members, i);
    return linking.band;
}

static int by_series(const void *left, const void *right) {
    const Member *a = left, *b = right;
    return a->series != b->series ? COMPARE(a->series, b->series)
           : a->depth != b->depth ? COMPARE(a->depth, b->depth)
                                  : COMPARE(a->local.unknown, b->local.unknown);
}

/* The reals that have parents, each after its own. */
static size_t list_members(const Target *target, const Local *candidates, Member *members) {
    size_t count = 0;
    for (size_t i = 0; i < target->unknowns.count; i++) {
        const Unknown *unknown = &target->unknowns.items[i];
        if (unknown->coordinate != COORDINATE_REAL || !has_parents(target, i))
            continue;
        size_t depth = 0;
        for (size_t k = 0; k < count; k++)
            if (members[k].depth >= depth && set_has(unknown->parents, members[k].local.unknown))
                depth = members[k].depth + 1;
        members[count++] = (Member){candidates[i], 0, depth};
    }
    return count;
}

/* Takes a band in place of the groups, if that leaves half as many at the top. */
static bool choose_band(Job *scratch, Target *target) {
    size_t at_top = target->unknowns.count;
    for (size_t i = 0; i < target->locals.count; i++)
        at_top -= target->locals.items[i].partner == NO_INDEX ? 1 : 2;
    if (at_top <= FEW_AT_TOP)
        return true;
    const Local *candidates = all_candidates(scratch, target);
    Member *members = NEW(scratch, Member, target->unknowns.count);
    if (job_failed(scratch))
        return false;
    size_t count = list_members(target, candidates, members);
    link_members(scratch, target, members, count);
    qsort(members, count, sizeof *members, by_series);
    size_t band = link_members(scratch, target, members, count);
    if (band == 0 || band > MOST_BAND || 2 * (target->unknowns.count - count) > at_top)
        return !job_failed(scratch);
    target->band = band;
    target->locals.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!PUSH(target->builder.job, &target->locals, members[i].local))
            return false;
    return true;
}

/* The rest of the unknowns, and the program for their prior. */
static bool gather_top(Target *target) {
    const Builder *b = &target->builder;
    Set above = set_new(target);
    Node prior = number(b, 0);
    for (size_t i = 0; i < 2 * target->locals.count; i++) {
        const Local *group = &target->locals.items[i / 2];
        if (i % 2 && group->partner == NO_INDEX)
            continue;
        Unknown *local = &target->unknowns.items[i % 2 ? group->partner : group->unknown];
        local->is_local = true;
        target->has_pairs |= i % 2;
        set_join(target, above, local->parents);
    }
    target->top.kind = MOVE_FITTED;
    for (size_t i = 0; above && i < target->unknowns.count; i++) {
        Unknown *unknown = &target->unknowns.items[i];
        if (unknown->is_local)
            continue;
        unknown->may_be_spread = unknown->is_positive || set_has(above, i);
        prior = plus(b, prior, unknown->prior);
        if (!PUSH(b->job, &target->top.moved, i))
            return false;
    }
    target->top_prior = target_add_program(target, &prior, 1);
    return !job_failed(b->job);
}

/* Whether the local labels are all that is discrete, and the rest a small model of its own. */
static bool is_mixture(Target *target) {
    size_t count = target->unknowns.count, reals = 0;
    Set labels = set_new(target);
    bool is_one = labels && target->locals.count >= FEWEST_LABELS && target->stage_count == 2;
    for (size_t i = 0; is_one && i < target->locals.count; i++)
        set_add(labels, target->locals.items[i].unknown);
    for (const Unknown *unknown = target->unknowns.items;
         is_one && unknown < target->unknowns.items + count; unknown++) {
        reals += unknown->coordinate == COORDINATE_REAL;
        is_one =
            unknown->state_count <= MOST_STATES && !sets_meet(target, unknown->parents, labels);
    }
    for (size_t i = 0; i < target->terms.count; i++)
        is_one &= target->terms.items[i].role != ROLE_VIOLATION;
    return is_one && reals > 0 && reals <= MOST_TOGETHER && reals + target->locals.count == count;
}

/* With its labels fixed, a component cannot move to other rows, and without a component near it a
 * row cannot change its label. So only the top moves, on the density with the labels summed out. */
static bool sum_labels_out(Target *target) {
    Job *job = target->builder.job;
    Score *whole = target->whole = NEW(job, Score, 1);
    if (!whole || !(whole->costs = NEW(job, double, target->stage_count)))
        return false;
    whole->sums_labels = true;
    size_t states = target->unknowns.items[target->locals.items[0].unknown].state_count, kept = 0;
    whole->costs[0] = (double)target->top.moved.count;
    whole->costs[1] = (double)(1 + 2 * states) * target->joint->costs[1];
    for (size_t i = 0; i < target->moves.count; i++) {
        Move move = target->moves.items[i];
        Unknown *unknown = &target->unknowns.items[move.moved.items[0]];
        unknown->scale = unknown->frame;
        move.score = whole;
        if (!unknown->is_local)
            target->moves.items[kept++] = move;
    }
    target->moves.count = kept;
    return true;
}

static bool find_locals(Job *scratch, Target *target, bool is_flat) {
    if (is_flat && target_is_regression(target, false))
        return true;
    if (!choose_locals(scratch, target, COORDINATE_STATE))
        return false;
    if ((target->has_labels = is_mixture(target)))
        return true;
    target->locals.count = 0;
    if (!choose_locals(scratch, target, COORDINATE_REAL))
        return false;
    if (target->locals.count < FEWEST_GROUPS)
        target->locals.count = 0;
    return choose_band(scratch, target);
}

static bool is_plain(const Target *target, size_t unknown) {
    return target->unknowns.items[unknown].coordinate == COORDINATE_REAL &&
           !has_parents(target, unknown);
}

bool target_find_top(Target *target) {
    size_t count = target->unknowns.count;
    bool is_flat = count <= MOST_TOGETHER;
    for (size_t i = 0; i < count; i++)
        is_flat &= is_plain(target, i);
    Job scratch = job_fork(target->builder.job);
    if (!job_end(&scratch, find_locals(&scratch, target, is_flat)) || !gather_top(target) ||
        (target->has_labels && !sum_labels_out(target)))
        return false;
    const Indices *top = &target->top.moved;
    target->can_be_climbed = target->can_be_fitted = top->count > 0 && top->count <= MOST_AT_TOP;
    for (size_t i = 0; i < top->count; i++)
        target->can_be_climbed &= is_plain(target, top->items[i]);
    target->is_regression = target->can_be_climbed && target_is_regression(target, false);
    target->is_linear_series =
        target->can_be_climbed && target->band && target_is_regression(target, true);
    return true;
}
