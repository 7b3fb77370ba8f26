#include "simulation/strategy/induction.h"

#include "simulation/strategy/learn.h"

/* The draws of one fit are held in memory: at most this many values. */
enum { MOST_VALUES_HELD = 1 << 22, FEWEST_ROWS = 1 << 12, ZOOMS = 2, MANY_OPENINGS = 5 };

/* Draws in which the decision at `position` takes one of the options of `tried`. */
typedef struct Trial {
    const Draws *draws;
    const Strategy *strategy;
    size_t position;
    const Policy *tried;
    Compiler *compiler;
    Node *earlier; /* The decisions before it, which every option shares. */
} Trial;

/* In half the draws each decision is made afresh. In the rest they all share one uniform, so that a
 * long run of one option, such as waiting, is tried often. */
static Node exploring_uniform(Compiler *compiler, size_t position) {
    Node is_steady =
        node_binary(compiler, OP_LESS, node_uniform(compiler, 0), node_number(compiler, 0.5));
    return node_if(compiler, is_steady, node_uniform(compiler, 1),
                   node_uniform(compiler, 2 + position));
}

/* An earlier decision follows its policy if it has one already, and otherwise explores. */
static World *make_earlier_decisions(Job *job, Trial *trial) {
    const Strategy *strategy = trial->strategy;
    const Outline *outline = strategy->outline;
    World *world = draws_world(trial->draws, trial->compiler);
    if (!world || !(trial->earlier = NEW(job, Node, trial->position)))
        return NULL;
    for (size_t at = 0; at < trial->position; at++) {
        size_t decision = outline->decisions.items[at];
        if (at < outline->opening ? !strategy->explores : strategy->policies[at] != NULL) {
            strategy_bind(job, strategy, trial->compiler, world, at, at + 1, NULL);
        } else {
            const Policy *blank = policy_new(job, outline, at);
            if (!blank)
                return NULL;
            world_bind(world, decision,
                       policy_explore(job, blank, trial->compiler, world,
                                      exploring_uniform(trial->compiler, at)));
        }
        trial->earlier[at] = world_quantity(world, decision);
    }
    return world;
}

/* Where the option is not allowed, what it would lead to does not count, even if that is NaN. */
static StreamColumn try_option(Job *job, const Trial *trial, const Node *guards, size_t option) {
    const Outline *outline = trial->strategy->outline;
    Compiler *compiler = trial->compiler;
    World *world = draws_world(trial->draws, compiler);
    for (size_t at = 0; at < trial->position; at++)
        world_bind(world, outline->decisions.items[at], trial->earlier[at]);
    world_bind(world, outline->decisions.items[trial->position],
               policy_try(job, trial->tried, compiler, world, option));
    strategy_bind(job, trial->strategy, compiler, world, trial->position + 1,
                  outline->decisions.count, NULL);
    StreamColumn column = stream_column(world, outline->model->objective);
    if (trial->tried->guard_count)
        column.node = node_if(compiler, guards[option], column.node, node_number(compiler, 0));
    return column;
}

static bool gain_experience(Job *job, Trial *trial, Experience *experience) {
    const Policy *tried = trial->tried;
    size_t size = policy_key_size(tried), count = size + tried->option_count;
    trial->compiler = compiler_new(job, trial->draws->model);
    World *world = make_earlier_decisions(job, trial);
    const Node *arguments = world ? policy_arguments(job, tried, world) : NULL;
    StreamColumn *columns = NEW(job, StreamColumn, count);
    if (!arguments || !columns)
        return false;
    for (size_t k = 0; k < size; k++)
        columns[k] = (StreamColumn){arguments[k], world,
                                    k < tried->known->count ? tried->known->items[k] : NO_INDEX};
    for (size_t k = 0, left = 0; k < tried->option_count; k++) {
        if (!job_foresee(job, k, tried->option_count, &left))
            return false;
        columns[size + k] = try_option(job, trial, arguments + tried->known->count, k);
    }
    Draws held = draws_prefix(trial->draws, MOST_VALUES_HELD / (count + 1) + FEWEST_ROWS);
    double **values = stream_collect(job, stream_new(job, &held, trial->compiler, columns, count),
                                     0, draws_range_count(&held));
    *experience = (Experience){held.count, values, values ? values + size : NULL, tried};
    return values;
}

/* A policy that chooses among the options of `tried`. */
static const Policy *fit_among(Job *job, const Draws *draws, const Strategy *strategy,
                               size_t position, const Policy *tried) {
    Policy *policy = tried ? policy_new(job, strategy->outline, position) : NULL;
    if (!policy)
        return NULL;
    policy->low = tried->low;
    policy->high = tried->high;
    Job scratch = job_fork(job);
    Trial trial = {draws, strategy, position, tried};
    Experience experience;
    bool learnt = gain_experience(&scratch, &trial, &experience) &&
                  policy_learn(job, draws->model, &experience, policy);
    return job_end(&scratch, learnt) ? policy : NULL;
}

/* Not if the choices range about as widely as those tried, as they soon do with a continuous
 * signal. Both policies have met the same situations, unless the earlier is blank. */
static bool can_close_in(const Policy *policy, const Policy *tried) {
    for (size_t i = 0; i < policy->situations.count; i++) {
        const Situation *now = &policy->situations.items[i];
        const Situation *before = i < tried->situations.count ? &tried->situations.items[i] : NULL;
        double span = before ? before->high - before->low : tried->high - tried->low;
        if (now->high - now->low < 0.75 * span)
            return true;
    }
    return false;
}

/* A `between` closes in on its choices, and stays inside its ends if the objective fails there. */
static bool fit_policy(Job *job, const Draws *draws, Strategy *strategy, size_t position) {
    Policy *blank = policy_new(job, strategy->outline, position);
    const Policy *policy = fit_among(job, draws, strategy, position, blank);
    if (blank && is_between(blank->decision)) {
        if (!policy && job_recover(job, WALD_BAD_INPUT)) {
            double margin = 1e-9 * (blank->high - blank->low);
            blank->low += margin;
            blank->high -= margin;
            policy = fit_among(job, draws, strategy, position, blank);
        }
        const Policy *tried = blank;
        for (int zoom = 0; policy && zoom < ZOOMS && can_close_in(policy, tried); zoom++) {
            tried = policy;
            policy = fit_among(job, draws, strategy, position, tried);
        }
    }
    strategy->policies[position] = policy;
    return policy;
}

/* A decision that forgets cannot tell that earlier ones were made at random, so with limited memory
 * further sweeps improve each policy given the others. */
bool fit_policies(Job *job, const Draws *draws, Strategy *strategy) {
    const Outline *outline = strategy->outline;
    for (size_t at = 0; at < outline->decisions.count; at++)
        strategy->policies[at] = strategy->common ? strategy->common->policies[at] : NULL;
    for (int sweep = 0; sweep < (draws->model->limited_memory ? 3 : 1); sweep++)
        for (size_t at = outline->decisions.count; at-- > outline->opening;)
            if (!(strategy->common && strategy->common->policies[at]) &&
                !fit_policy(job, draws, strategy, at))
                return false;
    return true;
}

static bool needs_opening(const Outline *outline, size_t position) {
    for (size_t at = 0; at < outline->opening; at++)
        if (indices_hold(&outline->requisite[position], outline->decisions.items[at]))
            return true;
    return false;
}

bool fit_common_policies(Job *job, const Draws *draws, const Outline *outline,
                         const Strategy **common) {
    double openings = 1;
    for (size_t at = 0; at < outline->opening; at++)
        openings *= is_between(outline_decision(outline, at))
                        ? MANY_OPENINGS
                        : (double)outline_decision(outline, at)->state_count;
    *common = NULL;
    if (openings < MANY_OPENINGS || draws->model->limited_memory)
        return true;
    Strategy *strategy = strategy_new(job, outline);
    if (!(*common = strategy))
        return false;
    strategy->explores = true;
    for (size_t at = outline->decisions.count;
         at-- > outline->opening && !needs_opening(outline, at);)
        if (!fit_policy(job, draws, strategy, at))
            return job_recover(job, WALD_TOO_LARGE);
    return true;
}
