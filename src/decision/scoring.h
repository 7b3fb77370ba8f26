/* The posteriors for each row of a table of cases. One junction tree serves them all if it can.
 * Otherwise each case is a query of its own, which its findings may make small enough to answer
 * exactly, and which is simulated if not. */
#ifndef WALD_DECISION_SCORING_H
#define WALD_DECISION_SCORING_H

#include "exact/junction/cases.h"
#include "exact/junction/junction.h"

/* The mean, the sd, the median, and then the other quantiles, rising. */
enum { SUMMARY_FIGURES = 2 + WALD_QUANTILE_COUNT };

/* Its probabilities, and for a number its summary. */
static inline size_t figure_count(const wald_variable *variable) {
    return variable->state_count + (variable->is_number ? SUMMARY_FIGURES : 0);
}

/* A number's state, and the place of its probability in a row. */
typedef struct RankedState {
    double value;
    size_t at;
} RankedState;

typedef struct ScoredNumber {
    size_t count, summary_at;
    RankedState *states; /* Rising. */
} ScoredNumber;

/* A row of scores holds the figures of each variable in turn, and then the log evidence. If
 * cases go one by one, each of those runs is followed by its standard errors, and last comes the
 * wald_method. */
typedef struct Scorer {
    size_t variable_count;
    wald_variable *variables;
    const char *one_by_one; /* Why, as a sentence; NULL if there is a junction tree. */
    size_t row_length;
    size_t block_rows; /* The most to score in one call. */

    CaseColumns columns;
    const Junction *junction;
    size_t *slots; /* For each figure of a row; a summary's are overwritten. */
    LIST(ScoredNumber) numbers;
    size_t most_states; /* Of any of the numbers. */
} Scorer;

const Scorer *scorer_new(Job *job, const wald_model *model, wald_strings expressions,
                         wald_cases cases, size_t expected_cases);

/* One thread's memory. */
typedef struct ScoreBlock {
    size_t count;
    double *rows;
    const char **errors; /* For each row: NULL, or why it has no scores. */
    Propagation *run;
    wald_outcome *outcomes; /* Room for one number's. */
    wald_error failure;
} ScoreBlock;

/* One for each of the job's threads, whose number is lowered if memory is short. */
ScoreBlock *score_blocks_new(Job *job, const Scorer *scorer);

static inline size_t score_block_count(const Scorer *scorer, const Sheet *sheet) {
    return (sheet->row_count + scorer->block_rows - 1) / scorer->block_rows;
}

/* Scores the sheet's rows from index * block_rows on. */
bool score_block(Job *job, const Scorer *scorer, const Sheet *sheet, size_t index,
                 ScoreBlock *block);

#endif
