#include "kernels/perceptron.h"

#include "kernels/vector_math.h"

static const double SURE = 30; /* The greatest score that counts, so that odds stay finite. */

static inline void forward(const Perceptron *network, const double *features, size_t lane,
                           vreal *units, vreal *scores) {
    size_t count = network->features, stride = count + network->rivals;
    for (size_t first = 0; first < HIDDEN_UNITS; first += 8) {
        vreal sums[8] = {0};
        for (size_t i = 0; i < count; i++) {
            UNROLLED for (size_t j = 0; j < 8; j++) {
                sums[j] +=
                    features[i] * vload(network->weights[(first + j) * stride + i].at + lane);
            }
        }
        UNROLLED for (size_t j = 0; j < 8; j++) {
            units[first + j] = vmax(sums[j], vsplat(0));
        }
    }
    for (size_t rival = 0; rival < network->rivals; rival++) {
        vreal sum = {0};
        for (size_t unit = 0; unit < HIDDEN_UNITS; unit++)
            sum += units[unit] * vload(network->weights[unit * stride + count + rival].at + lane);
        scores[rival] = sum;
    }
}

static void score(const Perceptron *network, const double *features, Lanes *scores) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal units[HIDDEN_UNITS], found[MOST_SCORED_RIVALS];
        forward(network, features, lane, units, found);
        for (size_t rival = 0; rival < network->rivals; rival++)
            vstore(scores[rival].at + lane, found[rival]);
    }
}

/* Turns scores into slopes of the loss: the sum of -regret * log(1 - p + leniency) over the
 * options, where p is the softmax of the scores. It is least when the option of least expected
 * regret leads. */
static inline void differentiate(const Perceptron *network, const double *regrets, vreal *scores) {
    size_t rivals = network->rivals;
    vreal odds[MOST_SCORED_RIVALS + 1] = {vsplat(1)}, pulls[MOST_SCORED_RIVALS + 1];
    vreal total = odds[0], pull = {0};
    for (size_t i = 0; i < rivals; i++)
        total += odds[i + 1] = vexp(vmin(vmax(scores[i], vsplat(-SURE)), vsplat(SURE)));
    for (size_t i = 0; i <= rivals; i++)
        pull += pulls[i] = regrets[i] * odds[i] / (total * (1 + network->leniency) - odds[i]);
    for (size_t i = 0; i < rivals; i++)
        scores[i] = pulls[i + 1] - pull * odds[i + 1] / total;
}

static inline void add_to(double *sums, vreal added) {
    vstore(sums, vload(sums) + added);
}

static void learn(const Perceptron *network, const double *features, const double *regrets,
                  const Lanes *taught) {
    size_t count = network->features, rivals = network->rivals;
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal units[HIDDEN_UNITS], errors[MOST_SCORED_RIVALS];
        forward(network, features, lane, units, errors);
        differentiate(network, regrets, errors);
        for (size_t rival = 0; rival < rivals; rival++)
            errors[rival] *= vload(taught->at + lane);
        const Lanes *weights = network->weights;
        Lanes *slopes = network->slopes;
        for (size_t unit = 0; unit < HIDDEN_UNITS; unit++) {
            vreal error = {0};
            for (size_t rival = 0; rival < rivals; rival++) {
                error += errors[rival] * vload(weights[count + rival].at + lane);
                add_to(slopes[count + rival].at + lane, errors[rival] * units[unit]);
            }
            error = vselect(units[unit] > 0, error, vsplat(0));
            for (size_t i = 0; i < count; i++)
                add_to(slopes[i].at + lane, error * features[i]);
            weights += count + rivals;
            slopes += count + rivals;
        }
    }
}

/* The small constants keep the means of a unit that never fires from becoming subnormal. */
static void step(const Perceptron *network, double rate, double decay) {
    for (size_t i = 0; i < perceptron_size(network); i++)
        for (size_t lane = 0; lane < LANES; lane += WIDTH) {
            vreal slope = vload(network->slopes[i].at + lane) + 1e-30,
                  momentum = 0.9 * vload(network->momenta[i].at + lane) + 0.1 * slope,
                  square = 0.99 * vload(network->squares[i].at + lane) + 0.01 * slope * slope;
            vstore(network->slopes[i].at + lane, vsplat(0));
            vstore(network->momenta[i].at + lane, momentum);
            vstore(network->squares[i].at + lane, square);
            double *weight = network->weights[i].at + lane;
            vstore(weight, (1 - decay) * vload(weight) - rate * momentum / vsqrt(square + 1e-12));
        }
}

DEFINE_KERNELS(PerceptronKernels) = {score, learn, step};
