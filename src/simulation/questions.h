/* A model's questions as columns of draws. */
#ifndef WALD_SIMULATION_QUESTIONS_H
#define WALD_SIMULATION_QUESTIONS_H

#include "simulation/stream.h"

typedef struct Asking {
    Draws draws;
    Compiler *compiler;
    StreamColumn *columns; /* One for each question. */
} Asking;

/* Decisions that bear on the questions follow the best strategy, which is found from at least the
 * default number of draws however few are wanted. */
bool ask_questions(Job *job, const Model *model, uint64_t draws, Asking *asking);

#endif
