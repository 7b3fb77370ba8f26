#include "simulation/regression/classifier.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "kernels/block.h"
#include "kernels/perceptron.h"
#include "simulation/regression/borders.h"
#include "simulation/regression/ranks.h"

enum {
    MOST_CLASSIFIER_FEATURES = 32,
    BATCH = 32,
    EPOCHS = 120,
    FEW_ROWS = 2048,
    MOST_RANKED = 1 << 14,
    BRIEF_FOLDS = 2,
    MOST_LESSONS = 400000 /* Rows that are learned from, over all epochs. */
};

static const double FIRST_RATE = 0.04, LAST_LENIENCY = 0.3;
static const double PRIOR_ROWS = 3; /* The weight decay, as so many rows against the rest. */
/* Wide first weights put the units' folds all over the data, and narrow last ones keep them alive.
 */
static const double FIRST_SPREAD = 8, LAST_SPREAD = 0.2;
static const double CLEAR_STEP = 7;
static const double FAR = 3; /* Standard deviations, beyond which a feature is drawn in. */

/* An input's labels or levels, or else its line, held within bounds if its tails are heavy. */
static size_t first_feature(const Input *input) {
    return input->basis.count > 1 && input->basis.curves[1].kind == CURVE_HELD_LINE;
}

static size_t features_of(const Input *input) {
    const Basis *basis = &input->basis;
    return basis->count == 0 || basis->curves[0].kind == CURVE_LEVEL ? basis->count : 1;
}

static size_t count_features(const Regression *regression) {
    size_t count = 1;
    for (size_t i = 0; i < regression->input_count - regression->border_count; i++)
        count += features_of(&regression->inputs[i]);
    return count;
}

/* More rows show more bends in a smooth response too. */
bool classifier_may_help(const Regression *regression, const RegressionData *data) {
    size_t bent = 0, bends = 0, continuous = 0, rows = regression_effective_rows(data);
    for (const Input *input = regression->inputs; input < regression->inputs + data->input_count;
         input++) {
        size_t lines = first_feature(input) + features_of(input);
        continuous += !input->is_grouped;
        bent += input->used > lines;
        bends += input->used > lines ? input->used - lines : 0;
    }
    bool is_rough = rows <= FEW_ROWS ? continuous > 1 && (rows <= FEW_ROWS / 4 ||
                                                          bent + regression->border_count > 0)
                                     : bent > 1 && (double)bends >= 2 * log10((double)rows) - 3;
    for (size_t i = 0; i < regression->border_count; i++)
        is_rough |= regression->borders[i].slant != NULL;
    return is_rough && count_features(regression) <= MOST_CLASSIFIER_FEATURES &&
           data->response_count <= MOST_SCORED_RIVALS;
}

static double draw_in(double z) {
    return fabs(z) < FAR ? z : copysign(FAR + log1p(fabs(z) - FAR), z);
}

/* How much more of a response's variance the best step in an input explains than a line does, as a
 * chi-squared statistic. */
static double find_step(const Ranked *order, const double *y, size_t rows, double *cut) {
    double n = (double)rows, mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0, sum = 0, best = 0;
    for (size_t i = 0; i < rows; i++) {
        mean_x += order[i].key / n;
        mean_y += y[i] / n;
    }
    for (size_t i = 0; i < rows; i++) {
        double dx = order[i].key - mean_x, dy = y[order[i].row] - mean_y, before = (double)i;
        if (i >= BATCH && i + BATCH <= rows && order[i - 1].key < order[i].key &&
            sum * sum * n > best * before * (n - before)) {
            best = sum * sum * n / (before * (n - before));
            *cut = order[i].key;
        }
        sum += dy;
        xx += dx * dx;
        xy += dx * dy;
        yy += dy * dy;
    }
    return n * (best - xy * xy / xx) / yy;
}

/* Where many inputs each have a step, as in a vote, neither the splines nor a network can find them
 * all. So each input that looks more like a step than a line gets its side as a feature. */
static size_t list_steps(Job *job, const Regression *regression, const RegressionData *data,
                         Border *steps, size_t most) {
    size_t rows = MIN(data->rows, MOST_RANKED), count = 0;
    for (size_t i = 0; i < data->input_count && count < most; i++) {
        const Ranked *order =
            regression->inputs[i].is_grouped ? NULL : rank_keys(job, data->inputs[i], rows);
        double best = CLEAR_STEP * (1 + data->redundancy), cut = 0;
        bool is_found = false;
        for (size_t r = 0; order && r < data->response_count; r++) {
            double score = find_step(order, data->responses[r], rows, &cut);
            if (score > best) {
                best = score;
                is_found = true;
                steps[count] = (Border){.input = i, .cut = cut};
            }
        }
        count += is_found;
    }
    return count;
}

/* Row by row, each starting with 1 and ending with the sides of the steps. */
static double *list_features(Job *job, const Regression *regression, const RegressionData *data,
                             const Border *steps, size_t width) {
    size_t rows = whole_lanes(data->rows), place = 1;
    double *features = NEW(job, double, rows *width), *x = NEW(job, double, rows);
    for (size_t i = 0; i < data->input_count && !job_failed(job); i++) {
        const Input *input = &regression->inputs[i];
        size_t first = first_feature(input), count = features_of(input);
        memcpy(x, data->inputs[i], data->rows * sizeof *x);
        for (size_t row = 0; row < rows; row += LANES) {
            double functions[MOST_CLASSIFIER_FEATURES * LANES];
            regression->kernels->functions(&input->basis, first + count, x + row, LANES, functions);
            for (size_t at = 0; at < count * LANES; at++)
                features[(row + at % LANES) * width + place + at / LANES] =
                    draw_in(functions[first * LANES + at]);
        }
        place += count;
    }
    for (size_t row = 0; features && row < data->rows; row++) {
        features[row * width] = 1;
        for (size_t i = 0; place + i < width; i++)
            features[row * width + place + i] =
                data->inputs[steps[i].input][row] < steps[i].cut ? -1 : 1;
    }
    return features;
}

/* Row by row, each starting with the option that gains 0. Their mean is 1. */
static double *list_regrets(Job *job, const RegressionData *data) {
    size_t width = data->response_count + 1;
    double *regrets = NEW(job, double, data->rows *width), mean = 0;
    for (size_t row = 0; regrets && row < data->rows; row++) {
        double *own = regrets + row * width;
        for (size_t i = 1; i < width; i++)
            own[0] = fmax(own[0], data->responses[i - 1][row]);
        for (size_t i = 0; i < width; i++) {
            own[i] = own[0] - (i ? data->responses[i - 1][row] : 0);
            mean += own[i] / (double)(data->rows * width);
        }
    }
    for (size_t i = 0; regrets && mean > 0 && i < data->rows * width; i++)
        regrets[i] /= mean;
    return regrets;
}

/* All lanes start alike, so that they differ by their rows alone. */
static Perceptron network_new(Job *job, size_t features, size_t rivals) {
    Perceptron network = {features, rivals};
    size_t size = perceptron_size(&network);
    network = (Perceptron){features,
                           rivals,
                           NEW(job, Lanes, size),
                           NEW(job, Lanes, size),
                           NEW(job, Lanes, size),
                           NEW(job, Lanes, size)};
    for (size_t i = 0; network.weights && i < size; i++) {
        double uniform = (double)(hash_bytes(&i, sizeof i) >> 11) * 0x1p-52 - 1,
               spread = i % (features + rivals) < features ? FIRST_SPREAD : LAST_SPREAD;
        for (size_t lane = 0; lane < LANES; lane++)
            network.weights[i].at[lane] = spread * uniform / sqrt((double)features);
    }
    return network;
}

/* Steps of the golden ratio take the rows evenly, and the rate falls in a straight line. A strict
 * loss finds the border, and a lenient one then places it by the rows that are near it. */
static void train(const PerceptronKernels *kernels, Perceptron *network, const RegressionData *data,
                  const double *features, const double *regrets, const Lanes *taught,
                  double effort) {
    double effective = (double)regression_effective_rows(data), position = 0;
    size_t steps = (size_t)(effort * fmin(MOST_LESSONS, EPOCHS * effective)) / BATCH;
    for (size_t step = 0; step < steps; step++) {
        double done = (double)(step + 1) / (double)steps;
        network->leniency = LAST_LENIENCY * done;
        for (size_t i = 0; i < BATCH; i++) {
            position += 0.6180339887498949;
            position -= position >= 1;
            size_t row = (size_t)(position * (double)data->rows);
            kernels->learn(network, features + row * network->features,
                           regrets + row * (network->rivals + 1), taught + row % LANES);
        }
        double rate = FIRST_RATE * (1 - done);
        kernels->step(network, rate, rate * PRIOR_ROWS / effective);
    }
}

/* The rival that leads in a lane, or NO_INDEX if none scores above 0. */
static size_t choice_in_lane(const Lanes *scores, size_t rivals, size_t lane) {
    size_t choice = NO_INDEX;
    double lead = 0;
    for (size_t rival = 0; rival < rivals; rival++)
        if (scores[rival].at[lane] > lead) {
            lead = scores[rival].at[lane];
            choice = rival;
        }
    return choice;
}

static void score_row(const RegressionData *data, double *const *fitted, const Lanes *scores,
                      const Lanes *taught, size_t row, ClassifierGains gains) {
    double seen = 0, held_out = 0, foreseen = 0, folds = lanes_total(taught);
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t choice = choice_in_lane(scores, data->response_count, lane);
        if (choice == NO_INDEX)
            continue;
        seen += taught->at[lane] * data->responses[choice][row];
        held_out += (1 - taught->at[lane]) * data->responses[choice][row];
        foreseen += (1 - taught->at[lane]) * fitted[choice][row];
    }
    gains.seen[row] = seen / folds;
    gains.held_out[row] = held_out / (LANES - folds);
    gains.unforeseen[row] = (held_out - foreseen) / (LANES - folds);
}

bool classifier_gains(Job *job, const Regression *regression, const RegressionData *data,
                      bool is_brief, ClassifierGains gains) {
    const PerceptronKernels *kernels = KERNELS(job->isa, PerceptronKernels);
    Job scratch = job_fork(job);
    Border steps[MOST_CLASSIFIER_FEATURES] = {0};
    size_t width = count_features(regression);
    width += list_steps(&scratch, regression, data, steps, MOST_CLASSIFIER_FEATURES - width);
    Perceptron network = network_new(&scratch, width, data->response_count);
    const double *features = list_features(&scratch, regression, data, steps, width),
                 *regrets = list_regrets(&scratch, data);
    double *fitted[MOST_SCORED_RIVALS];
    for (size_t rival = 0; rival < data->response_count; rival++)
        fitted[rival] = NEW(&scratch, double, data->rows);
    if (job_failed(job))
        return job_end(&scratch, false);
    Lanes taught[LANES] = {0}; /* For each eighth of the rows, the networks that learn from it. */
    for (size_t fold = 0; fold < LANES; fold++)
        for (size_t i = 1; i <= (is_brief ? BRIEF_FOLDS : LANES - 1); i++)
            taught[fold].at[(fold + i) % LANES] = 1;
    train(kernels, &network, data, features, regrets, taught,
          is_brief ? (double)BRIEF_FOLDS / LANES : 1);
    regression_predict(regression, data->inputs, data->rows, fitted);
    for (size_t row = 0; row < data->rows; row++) {
        Lanes scores[MOST_SCORED_RIVALS];
        kernels->score(&network, features + row * network.features, scores);
        score_row(data, fitted, scores, taught + row % LANES, row, gains);
    }
    return job_end(&scratch, true);
}
