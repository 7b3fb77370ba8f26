/* Questions that are asked once, of the network's own evidence. */
#include <math.h>

#include "exact/junction/reduction.h"
#include "exact/ordering.h"

/* The size is the answer here, so the search goes on as if for this many propagations. */
#define USES_FOR_TABLE_SIZE 2000.0

static const Propagation *propagate_once(Job *job, const Network *network, const bool *wanted,
                                         void (*method)(Propagation *)) {
    JunctionRequest request = {wanted, NEW(job, bool, network->variables.count), .cases = 1};
    const Junction *junction = request.observable ? junction_compile(job, network, &request) : NULL;
    Propagation *run = junction ? propagation_new(job, junction) : NULL;
    if (!run)
        return NULL;
    run->watcher = job;
    method(run);
    if (job_failed(job))
        return NULL;
    return run->log_evidence[0] > -INFINITY || network_refuse_evidence(job) ? run : NULL;
}

bool junction_marginals(Job *job, const Network *network, const size_t *variables, size_t count,
                        double **marginals, double *log_evidence) {
    Job scratch = job_fork(job);
    bool *wanted = NEW(&scratch, bool, network->variables.count);
    for (size_t i = 0; wanted && i < count; i++)
        wanted[variables[i]] = true;
    const Propagation *run = wanted ? propagate_once(&scratch, network, wanted, propagate) : NULL;
    if (!run)
        return job_end(&scratch, false);
    *log_evidence = run->log_evidence[0];
    for (size_t i = 0; i < count; i++)
        marginals[i] = COPY(job, double, run->posteriors + run->junction->first_slot[variables[i]],
                            network_variable(network, variables[i])->count);
    return job_end(&scratch, !job_failed(job));
}

bool junction_most_probable(Job *job, const Network *network, size_t *states,
                            double *log_probability) {
    Job scratch = job_fork(job);
    const Propagation *run = propagate_once(&scratch, network, NULL, propagate_most_probable);
    if (!run)
        return job_end(&scratch, false);
    *log_probability = run->log_evidence[0];
    for (size_t i = 0; i < network->variables.count; i++)
        for (size_t state = 0; state < network_variable(network, i)->count; state++)
            if (run->posteriors[run->junction->first_slot[i] + state] > 0)
                states[i] = state;
    return job_end(&scratch, true);
}

bool junction_table_size(Job *job, const Network *network, double *table_size) {
    Job scratch = job_fork(job);
    size_t count = network->variables.count;
    size_t *state_counts = NEW(&scratch, size_t, count);
    Scope *scopes = NEW(&scratch, Scope, count);
    for (size_t i = 0; i < count && !job_failed(job); i++) {
        const Variable *variable = network_variable(network, i);
        state_counts[i] = variable->count;
        scopes[i] = (Scope){variable->parent_count + 1, family_of(&scratch, network, i)};
    }
    OrderingProblem problem = {.variable_count = count,
                               .state_counts = state_counts,
                               .scope_count = count,
                               .scopes = scopes,
                               .uses = USES_FOR_TABLE_SIZE};
    Ordering ordering;
    if (job_failed(job) || !ordering_find(&scratch, &problem, &ordering))
        return job_end(&scratch, false);
    *table_size = ordering.table_size;
    return job_end(&scratch, true);
}
