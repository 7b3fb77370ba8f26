/* Cutting the tails of a sum of counts. The counts' own cuts would leave it with the sum of their
 * ranges, nearly all of which is as unlikely as every count being at its extreme at once.
 *
 * That needs the sum's distribution, which is easy where its operands have no ancestor in common.
 * Variables are made in order, so disjoint spans of ancestors show this cheaply. */
#include "exact/tabulation/tabulator.h"

/* The parents' joint span. Sets `is_known` if their priors are known and independent. */
static Prior joint_span(const Tabulator *t, const size_t *parents, size_t count, bool *is_known) {
    Prior span = {NULL, NO_INDEX, 0};
    *is_known = true;
    for (size_t i = 0; i < count; i++) {
        const Prior *prior = &t->priors.items[parents[i]];
        *is_known &= prior->probabilities != NULL;
        for (size_t k = 0; k < i; k++)
            *is_known &= prior->first > t->priors.items[parents[k]].last ||
                         prior->last < t->priors.items[parents[k]].first;
        span.first = MIN(prior->first, span.first);
        span.last = MAX(prior->last, span.last);
    }
    return span;
}

/* The last parent runs fastest, and the weight of the others is worked out once for each run. */
static double *function_prior(Tabulator *t, const Variable *variable) {
    double *probabilities = NEW(t->job, double, variable->count);
    size_t last = variable->parents[variable->parent_count - 1];
    size_t run = network_variable(t->network, last)->count;
    for (size_t start = 0; probabilities && start < variable->rows; start += run) {
        double weight = 1;
        for (size_t i = variable->parent_count - 1, rest = start / run; i-- > 0;) {
            size_t states = network_variable(t->network, variable->parents[i])->count;
            weight *= t->priors.items[variable->parents[i]].probabilities[rest % states];
            rest /= states;
        }
        for (size_t k = 0; k < run; k++)
            probabilities[variable->function[start + k]] +=
                weight * t->priors.items[last].probabilities[k];
    }
    return probabilities;
}

/* All that lies beyond a cut goes to one state, which a likelihood then rules out. */
static const double *trim(Tabulator *t, Variable *variable, const double *probabilities) {
    double floor = 0;
    for (size_t state = 0; state < variable->count; state++)
        floor = fmax(floor, probabilities[state]);
    floor *= exp(-t->depth);
    uint32_t low = 0;
    uint32_t high = (uint32_t)variable->count - 1;
    while (low + 1 < high && fmax(probabilities[low], probabilities[low + 1]) < floor)
        low++;
    while (high > low + 1 && fmax(probabilities[high], probabilities[high - 1]) < floor)
        high--;
    size_t count = high - low + 1;
    if (count == variable->count)
        return probabilities;
    double *kept = NEW(t->job, double, count);
    const size_t *scope = COPY(t->job, size_t, &t->priors.count, 1);
    uint32_t *function = COPY(t->job, uint32_t, variable->function, variable->rows);
    if (!kept || !scope || !function ||
        !PUSH(t->job, &t->network->likelihoods, (Factor){1, scope, count, kept}))
        return NULL;
    for (size_t state = low > 0; state < count - (high + 1 < variable->count); state++)
        kept[state] = 1;
    for (size_t row = 0; row < variable->rows; row++)
        function[row] = function[row] < low    ? 0
                        : function[row] > high ? high - low
                                               : function[row] - low;
    variable->function = function;
    variable->values += low;
    variable->count = count;
    return probabilities + low;
}

bool note_prior(Tabulator *t, Variable *variable) {
    size_t index = t->priors.count;
    if (variable->parent_count == 0)
        return PUSH(t->job, &t->priors,
                    (Prior){variable->is_decision ? NULL : variable->table, index, index});
    bool is_known;
    Prior prior = joint_span(t, variable->parents, variable->parent_count, &is_known);
    if (is_known && variable->function && t->network->is_cut) {
        double *probabilities = function_prior(t, variable);
        bool can_trim = variable->is_cut && variable->quantity == NO_INDEX &&
                        !isnan(variable->values[variable->count - 1]);
        prior.probabilities =
            probabilities && can_trim ? trim(t, variable, probabilities) : probabilities;
        if (!prior.probabilities)
            return false;
    }
    return PUSH(t->job, &t->priors, prior);
}
