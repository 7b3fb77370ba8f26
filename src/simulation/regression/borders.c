#include "simulation/regression/borders.h"

#include <math.h>
#include <string.h>

#include "model/expression.h"
#include "probability/cholesky.h"

enum { NEWTON_STEPS = 24 };

static const double SETTLED = 20; /* Log odds beyond which a row no longer bears on a border. */

static size_t features_of(const Slant *slant, const double *const *inputs, size_t row,
                          double *features) {
    size_t count = 0;
    features[count++] = 1;
    for (size_t i = 0; i < slant->input_count; i++) {
        double x = inputs[i][row];
        features[count++] = x > LABEL_ORIGIN ? (x - slant->centres[i]) * slant->scales[i] : 0;
    }
    for (size_t i = 1; slant->input_count <= MOST_CURVED_INPUTS && i <= slant->input_count; i++)
        for (size_t j = 1; j <= i; j++)
            features[count++] = features[i] * features[j];
    return count;
}

static double weigh(const Slant *slant, const double *features, size_t count) {
    double key = 0;
    for (size_t i = 0; i < count; i++)
        key += slant->weights[i] * features[i];
    return key;
}

double border_key(const Border *border, const double *const *inputs, size_t row) {
    double features[MOST_FEATURES];
    if (!border->slant)
        return inputs[border->input][row];
    return weigh(border->slant, features, features_of(border->slant, inputs, row, features));
}

void border_sides(const Border *border, const double *const *inputs, size_t first, size_t count,
                  double *sides) {
    for (size_t i = 0; i < count; i++)
        sides[i] = border_key(border, inputs, first + i) > border->cut;
}

typedef struct Equations {
    size_t size;
    double products[MOST_FEATURES * MOST_FEATURES], targets[MOST_FEATURES];
} Equations;

static void add_row(Equations *equations, const double *features, double weight, double target) {
    for (size_t i = 0; i < equations->size; i++) {
        equations->targets[i] += target * features[i];
        for (size_t j = 0; j <= i; j++)
            equations->products[i * equations->size + j] += weight * features[i] * features[j];
    }
}

static void add_solution(Equations *equations, Slant *slant) {
    factor_products(equations->products, equations->size);
    solve_factored(equations->products, equations->size, equations->targets);
    for (size_t i = 0; i < equations->size; i++)
        slant->weights[i] += equations->targets[i];
}

bool border_along_trend(Job *job, const Regression *regression, const RegressionData *data,
                        const double *response, size_t rows, Border *border) {
    Slant *slant = NEW(job, Slant, 1);
    if (!slant)
        return false;
    slant->input_count = data->input_count;
    for (size_t i = 0; i < data->input_count; i++) {
        const Basis *basis = &regression->inputs[i].basis;
        slant->centres[i] = basis->typical;
        if (basis->count > 0 && basis->curves[0].kind == CURVE_LINE)
            slant->scales[i] = basis->curves[0].b;
    }
    Equations equations = {0};
    double features[MOST_FEATURES];
    for (size_t row = 0; row < rows; row++) {
        equations.size = features_of(slant, data->inputs, row, features);
        add_row(&equations, features, 1, response[row]);
    }
    add_solution(&equations, slant);
    *border = (Border){slant};
    return isfinite(weigh(slant, features, equations.size));
}

/* Gives the logistic loss of a slant, and the equations for Newton's next step. */
static double measure(const Slant *slant, const RegressionData *data, const double *pulls,
                      size_t rows, Equations *equations) {
    double features[MOST_FEATURES], loss = 0;
    for (size_t row = 0; row < rows; row++) {
        equations->size = features_of(slant, data->inputs, row, features);
        double side = copysign(1, pulls[row]), weight = sqrt(fabs(pulls[row]));
        double odds = side * weigh(slant, features, equations->size);
        if (odds > SETTLED)
            continue;
        double miss = 1 / (1 + exp(odds));
        loss += weight * (odds < -SETTLED ? -odds : -log1p(-miss));
        add_row(equations, features, weight * miss * (1 - miss), weight * side * miss);
    }
    return loss;
}

/* Weighted logistic regression by Newton's method, halving a step that overshoots. Where the sides
 * can be parted cleanly its weights grow without end, and the border settles all the same. */
bool border_turn(Job *job, const RegressionData *data, const double *pulls, size_t rows,
                 Border *border) {
    Slant *best = COPY(job, Slant, border->slant, 1);
    if (!best)
        return false;
    memset(best->weights, 0, sizeof best->weights);
    Slant tried = *best;
    double least = INFINITY;
    for (size_t step = 0; step < NEWTON_STEPS; step++) {
        Equations equations = {0};
        double loss = measure(&tried, data, pulls, rows, &equations);
        if (loss < least) {
            least = loss;
            *best = tried;
            add_solution(&equations, &tried);
        } else {
            for (size_t i = 0; i < MOST_FEATURES; i++)
                tried.weights[i] = tried.weights[i] / 2 + best->weights[i] / 2;
        }
    }
    *border = (Border){best};
    return true;
}
