#include "simulation/strategy/utility.h"

#include <math.h>

Node utility_node(Compiler *compiler, const Model *model, Node objective, double anchor) {
    double sign = objective_sign(model), tolerance = model->risk_tolerance;
    if (!tolerance)
        return node_binary(compiler, OP_MULTIPLY, objective, node_number(compiler, sign));
    Node gain = node_binary(compiler, OP_SUBTRACT, objective, node_number(compiler, anchor));
    Node exponent =
        node_binary(compiler, OP_MULTIPLY, gain, node_number(compiler, -sign / tolerance));
    return node_unary(compiler, OP_NEGATE, node_unary(compiler, OP_EXP, exponent));
}

double worst_outcome(const Model *model, const double *objectives, size_t count) {
    double worst = objectives[0];
    for (size_t i = 1; i < count; i++)
        if (isnan(worst) || (model->minimizing ? objectives[i] > worst : objectives[i] < worst))
            worst = objectives[i];
    return worst;
}

wald_estimate certain_equivalent(const Model *model, wald_estimate utility, double anchor) {
    double sign = objective_sign(model), tolerance = model->risk_tolerance;
    if (!tolerance)
        return (wald_estimate){sign * utility.value + 0.0, utility.se};
    return (wald_estimate){anchor - sign * tolerance * log(-utility.value),
                           tolerance * utility.se / -utility.value};
}
