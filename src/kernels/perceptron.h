/* Neural networks with one hidden layer of rectified units, which choose among options. Each lane
 * is a network of its own. */
#ifndef WALD_KERNELS_PERCEPTRON_H
#define WALD_KERNELS_PERCEPTRON_H

#include "kernels/least_squares.h"

enum { HIDDEN_UNITS = 32, MOST_SCORED_RIVALS = 8 };

/* Each unit has a weight for each feature, and then for each rival. The first option scores 0. */
typedef struct Perceptron {
    size_t features, rivals;
    Lanes *weights;
    Lanes *slopes;            /* Of the loss, since the last step. */
    Lanes *momenta, *squares; /* Running means of those, and of their squares. */
    double leniency;          /* Bounds the loss of a row, which is then nearer to its regret. */
} Perceptron;

static inline size_t perceptron_size(const Perceptron *network) {
    return HIDDEN_UNITS * (network->features + network->rivals);
}

typedef struct PerceptronKernels {
    /* Sets each rival's score for one row. */
    void (*score)(const Perceptron *network, const double *features, Lanes *scores);

    /* Adds one row's slopes, in the lanes where `taught` is 1, not 0. `regrets` has one for each
     * option. */
    void (*learn)(const Perceptron *network, const double *features, const double *regrets,
                  const Lanes *taught);

    /* A step of Adam, which first shrinks each weight by the share `decay`. */
    void (*step)(const Perceptron *network, double rate, double decay);
} PerceptronKernels;

DECLARE_KERNELS(PerceptronKernels);

#endif
