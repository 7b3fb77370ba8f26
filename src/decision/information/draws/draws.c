/* The value of information from draws of a model. A rule for each inquiry is fitted on one set of
 * draws, as Strong, Oakley and Brennan proposed, and valued on a stream of others. */
#include <string.h>

#include "base/ranges.h"
#include "decision/information/draws/peak.h"
#include "decision/information/draws/rules.h"
#include "decision/information/gains.h"
#include "kernels/least_squares.h"

enum {
    USUAL_EFFORT = 100, /* More runs of the model for each draw lower the default count. */
    FEWEST_BY_DEFAULT = 10000
};

static const double *const *predict(const Valuation *work, const Rule *rule, size_t worker,
                                    const DrawBlock *block) {
    const Workspace *space = &work->spaces[worker];
    if (!rule->regression)
        return (const double *const *)space->advantages;
    size_t known = rule->inquiry->known.count;
    for (size_t i = 0; i < known; i++)
        space->inputs[i] = block->columns[work->rivalry->plans.count + rule->column + i];
    for (size_t i = 0; i < work->rivals; i++)
        space->inputs[known + i] = space->means[i];
    if (rule->nested)
        inner_means(rule->nested, worker, space->inputs, block->first, block->count, space->means);
    regression_predict(rule->regression, space->inputs, block->count, space->predictions);
    return (const double *const *)space->predictions;
}

static void gains_by_leads(const Job *worker, const Valuation *work, const Rule *rule,
                           const DrawBlock *block) {
    const Workspace *space = &work->spaces[worker->worker];
    const double *input = block->columns[work->rivalry->plans.count + rule->column];
    memset(space->gains, 0, block->count * sizeof *space->gains);
    for (size_t i = 0; i < rule->leads.count; i++) {
        const Lead *lead = &rule->leads.items[i];
        if (lead->response > 0)
            KERNELS(worker->isa, LeastSquaresKernels)
                ->take_between(input, lead->from.value, lead->to.value,
                               space->advantages[lead->response - 1], whole_lanes(block->count),
                               space->gains);
    }
}

/* Perfect information searches for the best choices. */
static void gains_by_search(const Valuation *work, size_t worker, const DrawBlock *block) {
    const Rivalry *rivalry = work->rivalry;
    const Workspace *space = &work->spaces[worker];
    const double *found =
        inner_search(rivalry->search, worker, block->columns + rivalry->plans.count, block->count);
    double *advantage = space->means[0], sign = objective_sign(rivalry->appraisal->model);
    for (size_t i = 0; i < block->count; i++)
        advantage[i] = sign * found[i];
    advantages_over(rivalry->appraisal, advantage, block->columns[rivalry->best], block->count,
                    advantage);
    for (size_t i = 0; i < block->count; i++)
        space->gains[i] = fmax(space->gains[i], advantage[i]);
}

/* A regression interpolates them. The best plan is run again, to meet the same inner draws. */
static void gains_off_grid(const Valuation *work, const Rule *rule, size_t worker,
                           const DrawBlock *block) {
    const Rivalry *rivalry = work->rivalry;
    const Workspace *space = &work->spaces[worker];
    const double *const *frontier = block->columns + rivalry->plans.count,
                        *const *choices = (const double *const *)space->choices;
    size_t width = rivalry->plans.decisions.count;
    for (size_t level = 0; level < width; level++)
        for (size_t i = 0; i < block->count; i++)
            space->choices[level][i] = rivalry->plans.choices[rivalry->best * width + level];
    inner_try(rivalry->search, worker, frontier, choices, block->first, block->count, space->now);
    for (size_t i = 0; i < block->count; i++)
        choose_peak(rivalry, (const double *const *)space->predictions, i, space->choices);
    if (rule->edges)
        edges_follow(rule->edges, worker,
                     &(Choosing){block->count, space->inputs, frontier, space->choices});
    inner_try(rivalry->search, worker, frontier, choices, block->first, block->count, space->gains);
    advantages_over(rivalry->appraisal, space->gains, space->now, block->count, space->gains);
}

static bool value_block(Job *worker, void *context, const DrawBlock *block) {
    const Valuation *work = context;
    const Rivalry *rivalry = work->rivalry;
    const Workspace *space = &work->spaces[worker->worker];
    RatioSums *sums =
        (RatioSums *)(work->tallies + (block->range - work->first_range) * work->tally_size);
    const double *now = block->columns[rivalry->best],
                 *weights = utility_weights(rivalry->appraisal, now, block->count, space->weights);
    for (size_t rival = 0; rival < work->rivals; rival++)
        advantages_over(rivalry->appraisal, block->columns[rival_plan(rivalry, rival)], now,
                        block->count, space->advantages[rival]);
    for (size_t i = 0; i < work->rule_count; i++) {
        const Rule *rule = &work->rules[i];
        if (rule->leads.count > 0 && !(i == 0 && work->counts_wins)) {
            gains_by_leads(worker, work, rule, block);
            gain_sums_add(&sums[2 * i], space->gains, weights, block->count);
            continue;
        }
        const double *const *predicted = predict(work, rule, worker->worker, block);
        gains_of_rule(work->rivals, predicted, (const double *const *)space->advantages,
                      block->count, space->gains);
        gain_sums_add(&sums[2 * i], space->gains, weights, block->count);
        if (rivalry->search) {
            if (rule->regression)
                gains_off_grid(work, rule, worker->worker, block);
            else
                gains_by_search(work, worker->worker, block);
            gain_sums_add(&sums[2 * i + 1], space->gains, weights, block->count);
        }
        double *wins = (double *)(sums + 2 * work->rule_count);
        for (size_t row = 0; i == 0 && work->counts_wins && row < block->count; row++)
            wins[leading_option(work->rivals, rivalry->best, predicted, row)]++;
    }
    return true;
}

static bool value_ranges(Job *job, void *context, size_t first, size_t end, double *tallies) {
    Valuation *work = context;
    work->first_range = first;
    work->tallies = tallies;
    return stream_visit(job, work->stream, first, end, value_block, work);
}

/* Reads a figure's sums from a tally. */
typedef RatioSums SumsReader(Job *job, const Valuation *work, const double *tally, size_t index);

static RatioSums sums_of_rule(Job *job, const Valuation *work, const double *tally, size_t rule) {
    (void)job, (void)work;
    return ((const RatioSums *)tally)[rule];
}

static RatioSums sums_of_option(Job *job, const Valuation *work, const double *tally,
                                size_t option) {
    const RatioSums *sums = (const RatioSums *)tally;
    const double *wins = (const double *)(sums + 2 * work->rule_count);
    double hits = 0;
    for (size_t plan = 0; plan < work->rivalry->plans.count; plan++)
        if (option_of_plan(job, work->rivalry->appraisal, &work->rivalry->plans, plan) == option)
            hits += wins[plan];
    return gain_sums_of_hits(hits, sums->count);
}

/* Draws from a posterior are independent only between islands, whose tallies follow the total. */
static RatioSums independent_sums(Job *job, const Valuation *work, const Draws *draws,
                                  SumsReader *read, size_t index) {
    if (!draws->particles)
        return read(job, work, work->tallies, index);
    RatioSums islands = {0};
    for (size_t island = 1; island <= draws_range_count(draws); island++) {
        RatioSums own = read(job, work, work->tallies + island * work->tally_size, index);
        ratio_add(&islands, own.term, own.weight);
    }
    return islands;
}

/* Values the rules on `count` draws, and gives the greatest standard error; NaN on failure. */
static double value_rules(Job *job, Valuation *work, Appraisal *appraisal, uint64_t count) {
    Draws draws;
    if (!draws_open(job, appraisal->model, DRAWS_TO_REPORT, count, &draws))
        return NAN;
    work->counts_wins = appraisal->wants_chances && work->rules[0].inquiry == appraisal->inquiries;
    work->tally_size =
        2 * work->rule_count * (sizeof(RatioSums) / sizeof(double)) + work->rivalry->plans.count;
    work->stream = rivalry_stream(job, work->rivalry, &draws, &work->quantities);
    Ranges ranges = {draws_range_count(&draws), work->tally_size, value_ranges, work,
                     draws.particles};
    work->tallies = work->stream ? ranges_sum(job, &ranges) : NULL;
    if (!work->tallies)
        return NAN;
    for (size_t option = 0; work->counts_wins && option < appraisal->solution.option_count;
         option++) {
        RatioSums sums = independent_sums(job, work, &draws, sums_of_option, option);
        appraisal->chances[option] = ratio_estimate(&sums);
    }
    double greatest = 0;
    for (size_t i = 0; i < work->rule_count; i++) {
        /* Interpolating does harm only at a cliff, where the grid then stands. */
        const RatioSums *both = (const RatioSums *)work->tallies + 2 * i;
        bool is_off_grid = work->rivalry->search && both[1].term > both[0].term;
        RatioSums sums = independent_sums(job, work, &draws, sums_of_rule, 2 * i + is_off_grid);
        wald_estimate gain = gain_estimate(&sums, appraisal->model->risk_tolerance);
        if (!isfinite(gain.value + gain.se))
            job_record(job, WALD_NO_ANSWER,
                       "the draws give no finite value of information; use more draws, or rescale "
                       "the objective");
        work->rules[i].inquiry->gain = (wald_estimate){fmax(gain.value, 0), gain.se};
        work->rules[i].inquiry->method =
            work->rules[i].regression ? WALD_REGRESSION : WALD_SIMULATION;
        greatest = fmax(greatest, gain.se);
    }
    appraisal->draws = draws.count;
    if (draws.particles)
        appraisal->effective_draws = draws.particles->effective_draws;
    return job_failed(job) ? NAN : greatest;
}

static bool value_precisely(Job *job, Valuation *work, Appraisal *appraisal, uint64_t count) {
    while (count > 0) {
        Job scratch = job_fork(job);
        count = draws_for_precision(job, count, value_rules(&scratch, work, appraisal, count));
        job_end(&scratch, true);
    }
    return !job_failed(job);
}

static bool add_quantities(Job *job, Valuation *work, const Indices *known) {
    for (size_t i = 0; i < known->count; i++)
        if (!PUSH(job, &work->quantities, known->items[i]))
            return false;
    return true;
}

/* Takes the next inquiries that are open. A search over several decisions is so slow that it gets
 * fewer draws, and so goes alone. */
static bool gather_rules(Job *job, Valuation *work, Appraisal *appraisal) {
    const Rivalry *rivalry = work->rivalry;
    if (rivalry->search && !add_quantities(job, work, &appraisal->inquiries[0].known))
        return false;
    for (size_t i = 0; i < appraisal->count && work->rule_count < RULES_A_STREAM; i++) {
        if (!inquiry_is_open(appraisal, i) || (rivalry->continuous > 1 && appraisal->has_excluded))
            continue;
        Rule *rule = &work->rules[work->rule_count++];
        *rule = (Rule){&appraisal->inquiries[i], work->quantities.count};
        if (!needs_regression(work, rule) && rivalry->continuous > 1)
            break;
        if (needs_regression(work, rule) && !add_quantities(job, work, &rule->inquiry->known))
            return false;
        appraisal->is_lower_bound |= needs_regression(work, rule) && rivalry->search;
    }
    size_t rivals = work->rivals;
    work->spaces = NEW(job, Workspace, job->settings.threads);
    for (size_t i = 0; work->spaces && i < job->settings.threads; i++)
        work->spaces[i] = (Workspace){new_columns(job, rivals, BLOCK),
                                      new_columns(job, rivals, BLOCK),
                                      new_columns(job, rivals + 1, BLOCK),
                                      new_columns(job, rivalry->plans.decisions.count, BLOCK),
                                      NEW(job, const double *, work->quantities.count + rivals),
                                      NEW(job, double, BLOCK),
                                      NEW(job, double, BLOCK),
                                      NEW(job, double, BLOCK)};
    return !job_failed(job);
}

bool appraise_by_draws(Job *job, Appraisal *appraisal) {
    Rivalry rivalry;
    if (!rivalry_open(job, appraisal, &rivalry))
        return false;
    if (rivalry.plans.count == 0)
        return true;
    if (inquiry_is_open(appraisal, 0))
        appraisal->chances = NEW(job, wald_estimate, appraisal->solution.option_count);
    for (bool more = true; more && !job_failed(job);) {
        uint64_t count = draws_wanted(job, appraisal->model);
        double effort =
            (inquiry_is_open(appraisal, 0) ? rivalry.effort : 1) + (double)rivalry.plans.count;
        if (job->settings.draws == 0 && effort > USUAL_EFFORT)
            count = (uint64_t)fmax(FEWEST_BY_DEFAULT, (double)count * USUAL_EFFORT / effort);
        Job scratch = job_fork(job);
        Valuation work = {&rivalry, rivalry.plans.count - 1};
        more = gather_rules(&scratch, &work, appraisal) && work.rule_count > 0 &&
               rules_fit(&scratch, &work, count) &&
               value_precisely(&scratch, &work, appraisal, count);
        job_end(&scratch, true);
    }
    return !job_failed(job);
}
