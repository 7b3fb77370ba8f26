/* What a Program holds; for the files of program/ only. */
#ifndef WALD_PROGRAM_INSTRUCTION_H
#define WALD_PROGRAM_INSTRUCTION_H

#include "kernels/arithmetic.h"
#include "program/nodes.h"

/* Where a block, or a uniform node's LANES values, lie in a machine's memory. */
typedef struct Location {
    size_t offset;
    bool is_uniform;
    bool is_input; /* Then it is read where it is, and `offset` is its index in Run.inputs. */
} Location;

typedef struct Instruction {
    VectorFunction *kernel; /* If NULL, `action` says what to do. */
    Location result;
    size_t first_argument; /* In Program.arguments. */
    Action action;
} Instruction;

struct Program {
    const RandomKernels *random;
    VectorFunction *copy;
    /* Constants, run once; then what each block runs; then what each row runs. */
    LIST(Instruction) instructions;
    size_t block_start, row_start;
    LIST(Location) arguments;
    Indices input_arguments; /* Which of those are inputs. */
    size_t *outputs;         /* Offsets. */
    size_t memory;           /* In doubles. */
};

#endif
