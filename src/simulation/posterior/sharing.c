/* In a hierarchical model most moves change one group's unknown, and would each work out again the
 * same functions of the few unknowns above the groups. Those are computed once, as further inputs.
 */
#include "simulation/posterior/target.h"

enum { MOST_SHARED = 64, FEWEST_LOCAL = 8 };

static size_t add_local_program(Target *target, const Node *outputs, size_t count) {
    Job *job = target->builder.job;
    const Program *program = program_new_given(job, target->builder.compiler, outputs, count,
                                               &target->shared, target->unknowns.count);
    return program && PUSH(job, &target->programs, program) ? target->programs.count - 1 : NO_INDEX;
}

static void localize(Target *target, const Move *move) {
    Unknown *unknown = &target->unknowns.items[move->moved.items[0]];
    move->score->is_local = true;
    move->score->program = add_local_program(target, move->score->sums, ROLE_COUNT);
    if (unknown->frame != NO_INDEX)
        unknown->scale = add_local_program(target, unknown->frame_nodes, 2);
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
    if (!target->shared.count || target->shared.count > MOST_SHARED) {
        target->shared.count = 0;
        return true;
    }
    target->shared_program = target_add_program(target, target->shared.items, target->shared.count);
    for (size_t i = 0; i < target->batches.count; i++)
        target->batches.items[i].local_program =
            add_local_program(target, &target->batches.items[i].node, 1);
    for (size_t i = 0; i < target->moves.count; i++) {
        const Move *move = &target->moves.items[i];
        if (move->kind == MOVE_SINGLE && !is_central[move->moved.items[0]])
            localize(target, move);
    }
    return !job_failed(job);
}
