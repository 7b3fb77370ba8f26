/* In a hierarchical model most moves change one group's unknown, and would each work out again the
 * same functions of the few unknowns above the groups. Those are computed once, as further inputs.
 * Nor need such a move work out every group's effect, only for its rows to pick one.
 */
#include <string.h>

#include "simulation/posterior/target.h"

enum { MOST_SHARED = 64, FEWEST_LOCAL = 8 };

/* The gathers that have the most to pick from, if that is more than a few. */
static size_t widest_gathers(const Batch *batch, const Gather **widest) {
    size_t most = FEWEST_LOCAL, count = 0;
    for (size_t i = 0; i < batch->gathers.count; i++)
        most = batch->gathers.items[i].count > most ? batch->gathers.items[i].count : most;
    for (size_t i = 0; i < batch->gathers.count && count < MOST_PICKS; i++)
        if (batch->gathers.items[i].count == most)
            widest[count++] = &batch->gathers.items[i];
    return count;
}

static bool localize_batch(Target *target, Batch *batch) {
    batch->local_program = target_add_program_given(target, &target->shared, &batch->node, 1);
    const Gather *widest[MOST_PICKS];
    size_t shared = target->shared.count;
    NodeSet given = {0};
    batch->pick_count = widest_gathers(batch, widest);
    for (size_t i = 0; i < shared + batch->pick_count; i++)
        if (!PUSH(target->builder.job, &given,
                  i < shared ? target->shared.items[i]
                             : world_expression(target->builder.world, widest[i - shared]->id)))
            return false;
    batch->picked_program = target_add_program_given(target, &given, &batch->node, 1);
    return true;
}

/* Whether all these rows pick the same argument of each widest gather, and if so which. */
static bool find_picks(const Builder *b, const Batch *batch, const Groups *groups, Node *picks) {
    const Gather *widest[MOST_PICKS];
    size_t count = groups->count ? widest_gathers(batch, widest) : 0;
    for (size_t k = 0; k < count; k++) {
        double cell = widest[k]->cells[groups->items[0].row];
        for (size_t i = 1; i < groups->count; i++)
            if (widest[k]->cells[groups->items[i].row] != cell)
                return false;
        ExprId pick = model_expr(b->model, widest[k]->id)->arguments[(size_t)cell];
        if (model_expr(b->model, pick)->uses_row)
            return false;
        picks[k] = world_expression(b->world, pick);
    }
    return count > 0;
}

bool score_localize(Target *target, Score *score) {
    Node *outputs = NEW(target->builder.job, Node, ROLE_COUNT + MOST_PICKS * target->batches.count);
    if (!outputs)
        return false;
    size_t count = ROLE_COUNT;
    memcpy(outputs, score->sums, sizeof score->sums);
    for (size_t i = 0; i < target->batches.count; i++)
        if (find_picks(&target->builder, &target->batches.items[i], &score->groups[i],
                       outputs + count)) {
            score->picks[i] = count;
            count += target->batches.items[i].pick_count;
        }
    score->is_local = true;
    return (score->program = target_add_program_given(target, &target->shared, outputs, count)) !=
           NO_INDEX;
}

static bool localize(Target *target, const Move *move) {
    Unknown *unknown = &target->unknowns.items[move->moved.items[0]];
    if (unknown->frame != NO_INDEX)
        unknown->scale = target_add_program_given(target, &target->shared, unknown->frame_nodes, 2);
    return score_localize(target, move->score);
}

bool target_share(Target *target, const bool *is_central) {
    Job *job = target->builder.job;
    size_t locals = 0;
    for (size_t i = 0; i < target->unknowns.count; i++)
        locals += !is_central[i];
    if (locals < FEWEST_LOCAL)
        return true;
    if (!compiler_frontier(job, target->builder.compiler, is_central, &target->shared))
        return false;
    if (target->shared.count > MOST_SHARED)
        target->shared.count = 0;
    if (target->shared.count)
        target->shared_program =
            target_add_program(target, target->shared.items, target->shared.count);
    for (size_t i = 0; i < target->batches.count; i++)
        if (!localize_batch(target, &target->batches.items[i]))
            return false;
    for (size_t i = 0; i < target->moves.count; i++) {
        const Move *move = &target->moves.items[i];
        if (move->kind == MOVE_SINGLE && !is_central[move->moved.items[0]] &&
            !localize(target, move))
            return false;
    }
    return !job_failed(job);
}
