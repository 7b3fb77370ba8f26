#include "program/copula.h"

#include "probability/numeric.h"
#include "probability/special.h"
#include "program/inverse.h"

static size_t member_position(const Copula *copula, size_t quantity) {
    for (size_t i = 0; i < copula->members.count; i++)
        if (copula->members.items[i] == quantity)
            return i;
    return NO_INDEX;
}

static bool list_members(Compiler *compiler) {
    const Model *model = compiler->model;
    Indices *members = &compiler->copula.members;
    for (size_t i = 0; i < 2 * model->correlations.count; i++) {
        const Correlation *pair = &model->correlations.items[i / 2];
        size_t quantity = i % 2 ? pair->second : pair->first;
        if (!indices_hold(members, quantity) && !PUSH(compiler->job, members, quantity))
            return false;
    }
    return true;
}

bool copula_prepare(Compiler *compiler) {
    const Model *model = compiler->model;
    Copula *copula = &compiler->copula;
    if (!list_members(compiler))
        return false;
    size_t size = copula->members.count;
    if (!(copula->factor = NEW(compiler->job, double, size *size)))
        return false;
    for (size_t i = 0; i < size; i++)
        copula->factor[i * size + i] = 1;
    for (size_t i = 0; i < model->correlations.count; i++) {
        const Correlation *pair = &model->correlations.items[i];
        size_t a = member_position(copula, pair->first), b = member_position(copula, pair->second);
        copula->factor[a > b ? a * size + b : b * size + a] = pair->rho;
    }
    size_t faulty = factor_semidefinite(copula->factor, size);
    if (faulty == NO_INDEX)
        return true;
    const Quantity *quantity = model_quantity(model, copula->members.items[faulty]);
    return fail_at(
        compiler->job, quantity->place,
        "the correlations of '%s' and the others cannot all hold at once (a pair that is "
        "not stated counts as 0); weaken them, or state the missing pairs",
        quantity->name);
}

static void draw_normal(const void *context, RandomStream *stream, const Operand *arguments,
                        double *out, size_t count) {
    (void)arguments;
    ((const RandomKernels *)context)->normal(stream, out, count);
}

static Node independent_score(Compiler *compiler, uint64_t key) {
    Action action = {NODE_DRAW, .key = key, .draw = draw_normal,
                     .context = KERNELS(compiler->job->isa, RandomKernels)};
    return node_make(compiler, action, TRAIT_FINITE | TRAIT_LIGHT | TRAIT_SMOOTH, NULL, 0);
}

Node copula_score(Compiler *compiler, size_t quantity, uint64_t key) {
    const Copula *copula = &compiler->copula;
    size_t row = member_position(copula, quantity);
    if (row == NO_INDEX)
        return independent_score(compiler, key);
    Node score = node_number(compiler, 0);
    for (size_t k = 0; k <= row; k++) {
        Node weight = node_number(compiler, copula->factor[row * copula->members.count + k]);
        Node part = independent_score(compiler, compiler->streams[copula->members.items[k]]);
        score =
            node_binary(compiler, OP_ADD, score, node_binary(compiler, OP_MULTIPLY, part, weight));
    }
    return score;
}

void score_to_uniform(const void *context, const Operand *arguments, double *out, size_t count) {
    (void)context;
    for (size_t i = 0; i < count; i++)
        out[i] = normal_tail(arguments[0].values[i], LOWER_TAIL, false);
}

Node copula_uniform(Compiler *compiler, size_t quantity, uint64_t key) {
    if (member_position(&compiler->copula, quantity) == NO_INDEX)
        return node_uniform(compiler, key);
    Node score = copula_score(compiler, quantity, key);
    return node_function(compiler, score_to_uniform, NULL, &score, 1);
}
