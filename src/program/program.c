/* From nodes to instructions: which kernel computes each, and where its result is kept. */
#include <string.h>

#include "program/excerpt.h"
#include "program/instruction.h"
#include "program/order.h"

_Static_assert(VECTOR_IF - VECTOR_NEGATE == OP_IF - OP_NEGATE, "the kernels follow Op's order");

/* A little more than a block, so that blocks do not all compete for the same cache sets. */
enum { BLOCK_STRIDE = BLOCK + LANES };

typedef struct Assembly {
    Job *job; /* For scratch. */
    const Compiler *compiler;
    const NodeSet *given;
    size_t first_input;
    Step *steps;
    bool *needs_all_digits;
    Location *locations;
    Indices free_blocks;
} Assembly;

static bool is_comparison(Op op) {
    return op >= OP_EQUAL && op <= OP_AT_MOST;
}

/* Whether the last digit of an argument can change the result by much, as in log(n) >= log(10). */
static bool passes_on_digits(const Assembly *assembly, Node node) {
    const NodeData *data = node_data(assembly->compiler, node);
    Op op = data->action.op;
    if (is_comparison(op))
        return !node_is(assembly->compiler, data->arguments[0], TRAIT_SMOOTH) &&
               !node_is(assembly->compiler, data->arguments[1], TRAIT_SMOOTH);
    return assembly->needs_all_digits[node] || op == OP_FLOOR || op == OP_CEIL || op == OP_ROUND;
}

/* The vector kernels for these can differ from the C library in the last digits. */
static bool is_approximate(Op op) {
    return (op >= OP_EXP && op <= OP_EXPM1) || op == OP_LOGIT || op == OP_INV_LOGIT ||
           op == OP_POWER;
}

static void choose_step(Assembly *assembly, Node node) {
    const Compiler *compiler = assembly->compiler;
    const NodeData *data = node_data(compiler, node);
    Step *step = &assembly->steps[node];
    *step = (Step){VECTOR_OP_COUNT, data->count, data->arguments, data->traits & TRAIT_UNIFORM,
                   step->uses};
    if (assembly->locations[node].is_input) {
        step->count = 0;
        return;
    }
    if (data->action.kind == NODE_OPERATION &&
        !(is_approximate(data->action.op) && assembly->needs_all_digits[node]))
        step->kernel = (VectorOp)(VECTOR_NEGATE + (data->action.op - OP_NEGATE));
    bool passes = passes_on_digits(assembly, node), is_opaque = data->action.kind >= NODE_FUNCTION;
    for (size_t i = 0; i < data->count; i++) {
        Node argument = data->arguments[i];
        assembly->steps[argument].uses++;
        if ((passes && !node_is(compiler, argument, TRAIT_SMOOTH)) ||
            (is_opaque && node_is(compiler, argument, TRAIT_COUNTABLE)))
            assembly->needs_all_digits[argument] = true;
    }
}

/* The kernel for `outer` with its argument `side` computed by `inner` in the same pass. */
static VectorOp fused_kernel(VectorOp outer, VectorOp inner, size_t side) {
    if (inner == VECTOR_TWO_PRODUCTS && outer != VECTOR_SUBTRACT)
        return outer == VECTOR_ADD ? VECTOR_TWO_PRODUCTS_PLUS : VECTOR_TWO_PRODUCTS_TIMES;
    if (inner == VECTOR_TWO_PRODUCTS && !side)
        return VECTOR_TWO_PRODUCTS_MINUS;
    if (inner == VECTOR_PRODUCT_PLUS && outer == VECTOR_MULTIPLY)
        return VECTOR_PRODUCT_PLUS_TIMES;
    if (inner == VECTOR_MULTIPLY && outer == VECTOR_SUBTRACT)
        return side ? VECTOR_MINUS_PRODUCT : VECTOR_PRODUCT_MINUS;
    if (inner == VECTOR_ADD && outer == VECTOR_SUBTRACT && !side)
        return VECTOR_SUM_MINUS;
    if (outer == VECTOR_ADD && (inner == VECTOR_MULTIPLY || inner == VECTOR_ADD))
        return inner == VECTOR_ADD ? VECTOR_SUM_PLUS : VECTOR_PRODUCT_PLUS;
    if (outer == VECTOR_MULTIPLY && (inner == VECTOR_MULTIPLY || inner == VECTOR_ADD))
        return inner == VECTOR_ADD ? VECTOR_SUM_TIMES : VECTOR_PRODUCT_TIMES;
    return outer == VECTOR_MULTIPLY && inner == VECTOR_SUBTRACT ? VECTOR_DIFFERENCE_TIMES
                                                                : VECTOR_OP_COUNT;
}

/* The step of an argument that only this node uses, and that runs as often; otherwise NULL. */
static const Step *private_step(const Assembly *assembly, Node node, size_t side) {
    Node argument = assembly->steps[node].arguments[side];
    unsigned differences = node_data(assembly->compiler, node)->traits ^
                           node_data(assembly->compiler, argument)->traits;
    const Step *step = &assembly->steps[argument];
    return step->uses == 1 && !(differences & (TRAIT_UNIFORM | TRAIT_ROW)) ? step : NULL;
}

static bool replace_step(Assembly *assembly, Step *step, VectorOp kernel, const Node *arguments,
                         uint32_t count) {
    step->kernel = kernel;
    step->count = count;
    step->arguments = COPY(assembly->job, Node, arguments, count);
    return step->arguments;
}

static bool fuse(Assembly *assembly, Node node) {
    Step *step = &assembly->steps[node];
    if (step->kernel < VECTOR_ADD || step->kernel > VECTOR_MULTIPLY)
        return true;
    const Step *sides[2] = {private_step(assembly, node, 0), private_step(assembly, node, 1)};
    if (step->kernel == VECTOR_ADD && sides[0] && sides[0]->kernel == VECTOR_MULTIPLY && sides[1] &&
        sides[1]->kernel == VECTOR_MULTIPLY) {
        const Node *a = sides[0]->arguments, *b = sides[1]->arguments;
        return replace_step(assembly, step, VECTOR_TWO_PRODUCTS, (Node[]){a[0], a[1], b[0], b[1]},
                            4);
    }
    for (size_t side = 0; side < 2; side++) {
        const Step *inner = sides[side];
        VectorOp kernel = inner ? fused_kernel(step->kernel, inner->kernel, side) : VECTOR_OP_COUNT;
        if (kernel != VECTOR_OP_COUNT) {
            Node arguments[5];
            memcpy(arguments, inner->arguments, inner->count * sizeof *arguments);
            arguments[inner->count] = step->arguments[!side];
            return replace_step(assembly, step, kernel, arguments, inner->count + 1);
        }
    }
    return true;
}

static bool choose_steps(Assembly *assembly, const Node *outputs, size_t count) {
    const Compiler *compiler = assembly->compiler;
    for (size_t i = 0; i < assembly->given->count; i++)
        assembly->locations[assembly->given->items[i]] =
            (Location){assembly->first_input + i, .is_input = true};
    for (size_t i = 0; i < count; i++) {
        assembly->steps[outputs[i]].uses++;
        assembly->needs_all_digits[outputs[i]] = node_is(compiler, outputs[i], TRAIT_COUNTABLE);
    }
    for (Node node = (Node)compiler->nodes.count; --node > 0;)
        if (assembly->steps[node].uses)
            choose_step(assembly, node);
    for (Node node = 1; node < compiler->nodes.count; node++)
        if (assembly->steps[node].uses && !fuse(assembly, node))
            return false;
    return true;
}

static Location take_room(Assembly *assembly, Program *program, bool is_uniform) {
    Indices *free_blocks = &assembly->free_blocks;
    if (!is_uniform && free_blocks->count)
        return (Location){free_blocks->items[--free_blocks->count]};
    Location location = {program->memory, is_uniform};
    program->memory += is_uniform ? LANES : BLOCK_STRIDE;
    return location;
}

/* A block that a row reads but does not compute must last through all the rows. */
static bool release_arguments(Assembly *assembly, Node node) {
    const Step *step = &assembly->steps[node];
    bool is_row = node_is(assembly->compiler, node, TRAIT_ROW);
    for (size_t i = 0; i < step->count; i++) {
        Node argument = step->arguments[i];
        Step *used = &assembly->steps[argument];
        if (is_row == node_is(assembly->compiler, argument, TRAIT_ROW) && --used->uses == 0 &&
            !used->is_uniform && !assembly->locations[argument].is_input &&
            !PUSH(assembly->job, &assembly->free_blocks, assembly->locations[argument].offset))
            return false;
    }
    return true;
}

static bool add_argument(Job *job, Program *program, Location location) {
    return (!location.is_input || PUSH(job, &program->input_arguments, program->arguments.count)) &&
           PUSH(job, &program->arguments, location);
}

/* A kernel may write over its argument; other actions may not. */
static bool emit(Job *job, Assembly *assembly, Program *program, Node node) {
    const Step *step = &assembly->steps[node];
    Instruction instruction = {.first_argument = program->arguments.count,
                               .action = node_data(assembly->compiler, node)->action};
    if (instruction.action.kind == NODE_INPUT)
        assembly->locations[node] = (Location){instruction.action.index, .is_input = true};
    if (assembly->locations[node].is_input)
        return true;
    for (size_t i = 0; i < step->count; i++)
        if (!add_argument(job, program, assembly->locations[step->arguments[i]]))
            return false;
    if (step->kernel != VECTOR_OP_COUNT)
        instruction.kernel = KERNELS(job->isa, ArithmeticKernels)->apply[step->kernel];
    if (instruction.kernel && !release_arguments(assembly, node))
        return false;
    instruction.result = assembly->locations[node] = take_room(assembly, program, step->is_uniform);
    return (instruction.kernel || release_arguments(assembly, node)) &&
           PUSH(job, &program->instructions, instruction);
}

typedef enum Phase { PHASE_ONCE, PHASE_BLOCK, PHASE_ROW } Phase;

static Phase phase_of(const Compiler *compiler, Node node) {
    if (node_data(compiler, node)->action.kind == NODE_NUMBER)
        return PHASE_ONCE;
    return node_is(compiler, node, TRAIT_ROW) ? PHASE_ROW : PHASE_BLOCK;
}

/* An output is always a whole block of the machine's own, so any other is copied to one. */
static bool emit_output(Job *job, Assembly *assembly, Program *program, Node node, size_t *offset) {
    Location location = assembly->locations[node];
    *offset = location.offset;
    if (!location.is_uniform && !location.is_input)
        return true;
    *offset = program->memory;
    program->memory += BLOCK_STRIDE;
    Instruction spread = {program->copy, {*offset}, program->arguments.count};
    return add_argument(job, program, location) && PUSH(job, &program->instructions, spread);
}

static bool emit_phase(Job *job, Assembly *assembly, Program *program, Phase phase,
                       const Indices *order, const Node *outputs, size_t count) {
    for (size_t i = 0; i < order->count; i++)
        if (phase_of(assembly->compiler, (Node)order->items[i]) == phase &&
            !emit(job, assembly, program, (Node)order->items[i]))
            return false;
    for (size_t i = 0; i < count; i++)
        if (phase_of(assembly->compiler, outputs[i]) == phase &&
            !emit_output(job, assembly, program, outputs[i], &program->outputs[i]))
            return false;
    return true;
}

static bool assemble(Job *job, Assembly *assembly, Program *program, const Node *outputs,
                     size_t count) {
    size_t node_count = assembly->compiler->nodes.count;
    Indices order = {0};
    if (!RESERVE(job, &program->instructions, node_count + count) ||
        !(assembly->steps = NEW(assembly->job, Step, node_count)) ||
        !(assembly->needs_all_digits = NEW(assembly->job, bool, node_count)) ||
        !(assembly->locations = NEW(assembly->job, Location, node_count)) ||
        !choose_steps(assembly, outputs, count) ||
        !order_steps(assembly->job, assembly->steps, node_count, outputs, count, &order) ||
        !emit_phase(job, assembly, program, PHASE_ONCE, &order, outputs, count))
        return false;
    program->block_start = program->instructions.count;
    if (!emit_phase(job, assembly, program, PHASE_BLOCK, &order, outputs, count))
        return false;
    program->row_start = program->instructions.count;
    return emit_phase(job, assembly, program, PHASE_ROW, &order, outputs, count);
}

Program *program_new_given(Job *job, const Compiler *compiler, const Node *outputs, size_t count,
                           const NodeSet *given, size_t first_input) {
    if (!compiler || job_failed(job) || job_failed(compiler->job))
        return NULL;
    Program *program = NEW(job, Program, 1);
    if (!program || !(program->outputs = NEW(job, size_t, count)))
        return NULL;
    program->random = KERNELS(job->isa, RandomKernels);
    program->copy = KERNELS(job->isa, ArithmeticKernels)->apply[VECTOR_COPY];
    Job scratch = job_fork(job);
    Excerpt excerpt;
    Assembly assembly = {&scratch, &excerpt.compiler, &excerpt.given, first_input};
    bool is_made = excerpt_new(&scratch, compiler, outputs, count, given, &excerpt) &&
                   assemble(job, &assembly, program, excerpt.outputs, count);
    return job_end(&scratch, is_made) ? program : NULL;
}

Program *program_new(Job *job, const Compiler *compiler, const Node *outputs, size_t count) {
    return program_new_given(job, compiler, outputs, count, &(NodeSet){0}, 0);
}

bool compiler_frontier(Job *job, const Compiler *compiler, const bool *marked, NodeSet *frontier) {
    bool *follows = NEW(job, bool, compiler->nodes.count);
    bool *is_listed = NEW(job, bool, compiler->nodes.count);
    for (Node node = 1; node < compiler->nodes.count && !job_failed(job); node++) {
        const NodeData *data = node_data(compiler, node);
        NodeKind kind = data->action.kind;
        follows[node] = kind == NODE_INPUT ? marked[data->action.index]
                                           : kind == NODE_NUMBER || kind == NODE_OPERATION ||
                                                 kind == NODE_FUNCTION;
        for (size_t i = 0; i < data->count; i++)
            follows[node] &= follows[data->arguments[i]];
        for (size_t i = 0; i < data->count && !follows[node]; i++) {
            Node used = data->arguments[i];
            if (follows[used] && !is_listed[used] && node_data(compiler, used)->count &&
                !node_is(compiler, used, TRAIT_UNIFORM))
                is_listed[used] = PUSH(job, frontier, used);
        }
    }
    return !job_failed(job);
}
