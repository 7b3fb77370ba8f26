#include "program/copula.h"

#include "program/inverse.h"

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
    size_t row = copula_position(copula, quantity);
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

Node copula_uniform(Compiler *compiler, size_t quantity, uint64_t key) {
    if (copula_position(&compiler->copula, quantity) == NO_INDEX)
        return node_uniform(compiler, key);
    Node score = copula_score(compiler, quantity, key);
    return node_function(compiler, score_to_uniform, NULL, &score, 1);
}
