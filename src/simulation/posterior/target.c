#include "simulation/posterior/target.h"

Set set_new(Target *target) {
    return NEW(target->builder.job, uint64_t, target->words);
}

void set_join(const Target *target, Set to, const uint64_t *from) {
    for (size_t i = 0; to && from && i < target->words; i++)
        to[i] |= from[i];
}

bool sets_meet(const Target *target, const uint64_t *first, const uint64_t *second) {
    for (size_t i = 0; i < target->words; i++)
        if (first[i] & second[i])
            return true;
    return false;
}

static void join_uses(const Target *target, ExprId id, Set set) {
    const Expr *expr = model_expr(target->builder.model, id);
    if (expr->op == OP_QUANTITY)
        set_join(target, set, target->depends[expr->quantity]);
    for (size_t i = 0; i < expr->count; i++)
        join_uses(target, expr->arguments[i], set);
}

Set set_of_expression(Target *target, ExprId id) {
    Set set = set_new(target);
    join_uses(target, id, set);
    return set;
}

bool target_add_term(Target *target, Role role, Node node, Set on) {
    return on && PUSH(target->builder.job, &target->terms, (Term){role, node, on});
}

size_t target_add_program_given(Target *target, const NodeSet *given, const Node *outputs,
                                size_t count) {
    Job *job = target->builder.job;
    const Program *program = program_new_given(job, target->builder.compiler, outputs, count, given,
                                               target->unknowns.count);
    return program && PUSH(job, &target->programs, program) ? target->programs.count - 1 : NO_INDEX;
}

Target *target_new(Job *job, const Model *model) {
    Target *target = NEW(job, Target, 1);
    Compiler *compiler = compiler_new(job, model);
    World *world = compiler ? world_new(compiler) : NULL;
    if (!target || !world)
        return NULL;
    target->builder = (Builder){job,
                                model,
                                compiler,
                                world,
                                KERNELS(job->isa, ParticleKernels),
                                NEW(job, Node, model->quantities.count)};
    bool built = target->builder.logs && target_add_unknowns(target) &&
                 target_add_evidence(target) && target_add_moves(target) && target_find_top(target);
    return built && !job_failed(job) ? target : NULL;
}
