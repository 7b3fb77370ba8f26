/* Compiled programs against the model's own evaluator, on random expressions. */
#include "model/build.h"
#include "model/evaluate.h"
#include "program/program.h"
#include "support/check.h"

enum { INPUTS = 3, OUTPUTS = 12 };

static const double numbers[] = {0, 1, -1, 2, 0.5, 3, 10, 49, 0.1, -2.5};

static ExprId random_number(Model *model, uint64_t *state, int depth);

static ExprId random_condition(Model *model, uint64_t *state, int depth) {
    Job *job = test_job();
    if (depth > 1 && test_below(state, 3) == 0) {
        ExprId a = random_condition(model, state, depth - 1);
        ExprId b = expr_unary(job, model, OP_NOT, random_condition(model, state, depth - 1));
        return expr_binary(job, model, test_below(state, 2) ? OP_AND : OP_OR, a, b);
    }
    ExprId a = random_number(model, state, depth - 1), b = random_number(model, state, depth - 1);
    return expr_binary(job, model, (Op)(OP_EQUAL + test_below(state, 4)), a, b);
}

static ExprId random_number(Model *model, uint64_t *state, int depth) {
    Job *job = test_job();
    size_t kind = depth <= 0 ? test_below(state, 3) : 2 + test_below(state, 9);
    if (kind < 3)
        return kind ? expr_quantity(job, model, test_below(state, INPUTS))
                    : expr_number(job, model, numbers[test_below(state, COUNT_OF(numbers))]);
    ExprId a = random_number(model, state, depth - 1);
    if (kind < 5)
        return expr_unary(job, model, kind == 3 ? OP_NEGATE : (Op)(OP_ABS + test_below(state, 11)),
                          a);
    ExprId b = random_number(model, state, depth - 1);
    if (kind == 5)
        return expr_if(job, model, random_condition(model, state, depth - 1), a, b);
    return expr_binary(job, model, (Op)(OP_ADD + test_below(state, kind < 8 ? 7 : 3)), a, b);
}

static Model *model_of_counts(void) {
    Job *job = test_job();
    Model *model = model_new(job, "test");
    for (size_t i = 0; i < INPUTS; i++) {
        ExprId rate = expr_number(job, model, 3);
        Expr law = {OP_FAMILY, .count = 1, .arguments = &rate, .family = families[FAMILY_POISSON]};
        Quantity input = {.name = (const char *[]){"a", "b", "c"}[i],
                          .kind = QUANTITY_CHANCE,
                          .definition = expr_make(job, model, law)};
        cr_assert(model_add(job, model, input) == i);
    }
    return model;
}

/* What has countably many values is computed to the last digit, as the exact engine does, and NaN
 * and infinities pass alike. */
Test(program, agrees_with_the_evaluator_on_counts) {
    uint64_t state = 5;
    Job *job = test_job();
    double inputs[INPUTS][BLOCK];
    for (size_t i = 0; i < (size_t)INPUTS * BLOCK; i++)
        inputs[i / BLOCK][i % BLOCK] =
            (double[]){0, 1, 2, 3, 10, 49, -1, NAN}[test_below(&state, 8)];
    for (int round = 0; round < 200; round++) {
        job->isa = round % 2 ? ISA_BASELINE : job_begin(NULL, job->error).isa;
        Model *model = model_of_counts();
        ExprId expressions[OUTPUTS];
        for (size_t k = 0; k < OUTPUTS; k++)
            expressions[k] = random_number(model, &state, 4);
        Compiler *compiler = compiler_new(job, model);
        World *world = world_new(compiler);
        for (size_t q = 0; q < INPUTS; q++)
            world_bind(world, q, node_input(compiler, q));
        Node nodes[OUTPUTS];
        for (size_t k = 0; k < OUTPUTS; k++)
            nodes[k] = world_expression(world, expressions[k]);
        Machine *machine = machine_new(job, program_new(job, compiler, nodes, OUTPUTS));
        assert_succeeds(job, machine);
        machine_run(machine,
                    (Run){BLOCK, .inputs = (const double *[]){inputs[0], inputs[1], inputs[2]}});
        for (size_t n = 0; n < (size_t)OUTPUTS * BLOCK; n++) {
            size_t k = n / BLOCK, i = n % BLOCK;
            Outcome outcome = {(double[]){inputs[0][i], inputs[1][i], inputs[2][i]}};
            double wanted = model_evaluate(model, expressions[k], outcome);
            double got = machine_output(machine, k)[i];
            if (got != wanted && !(isnan(got) && isnan(wanted)))
                cr_assert_fail("round %d, output %zu: %.17g, not %.17g", round, k, got, wanted);
        }
    }
}
