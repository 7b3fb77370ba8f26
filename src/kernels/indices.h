/* Backward induction over the posteriors of Bernoulli arms. */
#ifndef WALD_KERNELS_INDICES_H
#define WALD_KERNELS_INDICES_H

#include "kernels/dispatch.h"

/* One arm against LANES sure arms, each paying its `charge` for ever. Values are rewards a trial.
 */
typedef struct Retirement {
    double option[LANES]; /* What the right to retire to the sure arm adds to the arm's mean. */
    double slope[LANES];  /* Its derivative by the charge: the expected discount at retiring. */
} Retirement;

/* The posteriors after `trials` trials, by their wins. Only a band of them is held: with fewer wins
 * than `low` it is best to retire, and from `high` up the option is negligible. */
typedef struct Calibration {
    double charge[LANES];
    double a, b, discount_factor;
    double negligible;
    size_t trials, low, high;
    Retirement *by_wins; /* Room for the first `trials` + 3. */
} Calibration;

/* The designs for two arms in which the first has had `trials` trials and the second `others`, as a
 * row for each count of the first's wins, and a column for the second's. */
typedef struct DesignBlock {
    double *values;
    size_t stride; /* Leaves a spare vector after each row. */
} DesignBlock;

typedef struct IndexKernels {
    /* Starts at `trials`, as if nothing more could be learnt there. */
    void (*begin)(Calibration *sweep);
    /* Moves back to fewer trials. */
    void (*retreat)(Calibration *sweep, size_t trials);
    /* From a sweep one trial further on, a posterior's values if it must be played once more. */
    void (*play_on)(const Calibration *sweep, size_t wins, Retirement *playing);
    /* Replaces `block`, the values after one more trial of the second arm, with those before it.
     * `after_first` holds the values after one more of the first. `chances` is scratch. */
    void (*design)(DesignBlock block, DesignBlock after_first, size_t trials, size_t others,
                   double a, double b, double *chances);
} IndexKernels;

DECLARE_KERNELS(IndexKernels);

#endif
