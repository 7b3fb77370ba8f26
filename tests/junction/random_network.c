#include "junction/random_network.h"

void add_variable(Job *job, Network *network, size_t states, const size_t *parents, size_t count,
                  const double *table) {
    Variable variable = {.name = "x",
                         .count = states,
                         .observed = NO_INDEX,
                         .parent_count = count,
                         .parents = COPY(job, size_t, parents, count),
                         .rows = (size_t)network_size(network, parents, count),
                         .table = table};
    cr_assert(PUSH(job, &network->variables, variable));
}

static double *random_rows(Job *job, uint64_t *random, size_t rows, size_t width, double zeros) {
    double *cells = NEW(job, double, rows *width);
    for (double *row = cells; row < cells + rows * width; row += width) {
        size_t sure = test_below(random, width);
        double total = 0;
        for (size_t i = 0; i < width; i++)
            total += row[i] = i != sure && test_uniform(random) < zeros ? 0 : test_uniform(random);
        for (size_t i = 0; i < width; i++)
            row[i] /= total;
    }
    return cells;
}

/* Up to `most` distinct variables, in any order. */
static size_t random_scope(const Network *network, uint64_t *random, size_t most, size_t *scope) {
    size_t count = 0;
    for (size_t tries = test_below(random, most + 1); tries > 0 && network->variables.count;
         tries--) {
        scope[count] = test_below(random, network->variables.count);
        bool is_new = true;
        for (size_t i = 0; i < count; i++)
            is_new &= scope[i] != scope[count];
        count += is_new;
    }
    return count;
}

static void make_function(Job *job, uint64_t *random, Variable *variable) {
    uint32_t *function = NEW(job, uint32_t, variable->rows);
    for (size_t row = 0; row < variable->rows; row++)
        function[row] = (uint32_t)test_below(random, variable->count);
    variable->function = function;
    variable->table = NULL;
}

static void add_likelihood(Job *job, uint64_t *random, Network *network) {
    size_t *scope = NEW(job, size_t, 2);
    size_t count = random_scope(network, random, 2, scope);
    size_t size = (size_t)network_size(network, scope, count);
    Factor factor = {count, scope, size, random_rows(job, random, 1, size, test_uniform(random))};
    cr_assert(PUSH(job, &network->likelihoods, factor));
    network->log_scale += test_uniform(random);
}

Network *random_network(Job *job, uint64_t *random, bool with_evidence) {
    Network *network = NEW(job, Network, 1);
    double zeros = test_below(random, 2) ? 0 : 0.6;
    size_t wanted = 1 + test_below(random, MOST_VARIABLES);
    for (size_t outcomes = 1; network->variables.count < wanted;) {
        size_t states = 1 + test_below(random, test_below(random, 6) ? 3 : MOST_STATES);
        if ((outcomes *= states) > MOST_OUTCOMES)
            break;
        size_t parents[4];
        size_t count = random_scope(network, random, COUNT_OF(parents), parents);
        size_t rows = (size_t)network_size(network, parents, count);
        add_variable(job, network, states, parents, count,
                     random_rows(job, random, rows, states, zeros));
        if (with_evidence && test_below(random, 8) == 0)
            make_function(job, random, &network->variables.items[network->variables.count - 1]);
    }
    for (size_t i = with_evidence ? test_below(random, 4) : 0; i > 0; i--)
        add_likelihood(job, random, network);
    return network;
}

Findings no_findings(void) {
    Findings findings;
    for (size_t i = 0; i < MOST_VARIABLES; i++)
        for (size_t j = 0; j < MOST_STATES; j++)
            findings.weights[i][j] = 1;
    return findings;
}

size_t index_of(const Network *network, const size_t *scope, size_t count, const size_t *states) {
    size_t index = 0;
    for (size_t i = 0; i < count; i++)
        index = index * network_variable(network, scope[i])->count + states[scope[i]];
    return index;
}

double joint_weight(const Network *network, const Findings *findings, const size_t *states) {
    double weight = exp(network->log_scale);
    for (size_t i = 0; i < network->variables.count; i++) {
        const Variable *variable = network_variable(network, i);
        size_t row = index_of(network, variable->parents, variable->parent_count, states);
        weight *= variable->table ? variable->table[row * variable->count + states[i]]
                                  : variable->function[row] == states[i];
        weight *= findings->weights[i][states[i]];
    }
    for (size_t i = 0; i < network->likelihoods.count; i++) {
        const Factor *factor = &network->likelihoods.items[i];
        weight *= factor->cells[index_of(network, factor->scope, factor->count, states)];
    }
    return weight;
}

bool next_outcome(const Network *network, size_t *states) {
    for (size_t i = 0; i < network->variables.count; states[i++] = 0)
        if (++states[i] < network_variable(network, i)->count)
            return true;
    return false;
}

Enumeration enumerate(const Network *network, const Findings *findings) {
    Enumeration found = {0};
    size_t states[MOST_VARIABLES] = {0};
    do {
        double weight = joint_weight(network, findings, states);
        found.total += weight;
        found.largest = fmax(found.largest, weight);
        for (size_t i = 0; i < network->variables.count; i++)
            found.joint[i][states[i]] += weight;
    } while (next_outcome(network, states));
    return found;
}
