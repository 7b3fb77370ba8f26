#include "decision/information/draws/rules.h"

#include "base/parallel.h"
#include "decision/information/draws/misfit.h"
#include "decision/information/draws/peak.h"
#include "decision/information/gains.h"
#include "simulation/regression/ranks.h"

enum {
    FEWEST_TO_FIT = 1 << 16,
    FEWEST_IN_LONG_LIST = 1 << 14,
    MOST_TO_FIT = 1 << 18,
    MOST_VALUES_TO_FIT = 1 << 24,  /* Over all plans. */
    MOST_INPUTS_AT_ONCE = 1 << 23, /* Values held while fitting, unless one rule needs more. */
    /* Draws on which a regression is checked by nested simulation. Groups are harder to fit. */
    CHECKED_FOR_ONE = 1 << 13,
    CHECKED_FOR_GROUP = 1 << 15,
    DRAWS_A_CHECK = 20,
    SHORT_LIST = 1 + 8, /* With perfect information. */
    ROWS_FOR_CUTS = 1 << 12,
    MOST_LEADS = 12,
    EDGE_DRAWS = 1 << 17,
    MOST_NESTED_RIVALS = 8 /* More would add too many inputs. */
};

/* One of many inputs that are ranked, each of which must be quick. */
static bool is_in_long_list(const Valuation *work, const Rule *rule) {
    return rule->inquiry->is_single && !work->rivalry->search &&
           work->rivalry->appraisal->count > SHORT_LIST;
}

/* Some of the rules, and the draws that they are fitted to. */
typedef struct Fitting {
    Valuation *work;
    Rule *rules;
    size_t rule_count, rows;
    double **advantages;
    const double **frontier, **known; /* The first is for a search; the rules share the second. */
    const Draws *draws;
    uint64_t valued;  /* The draws that the rules will be valued on. */
    const Rule *rule; /* While its nested means are drawn. */
    const double **inputs;
} Fitting;

static RegressionData data_for(const Fitting *fitting, const Rule *rule) {
    return (RegressionData){fitting->rows, rule->inquiry->known.count, fitting->work->rivals,
                            fitting->known + (rule->column - fitting->rules->column),
                            (const double *const *)fitting->advantages};
}

static bool nest_block(Job *worker, void *context, size_t block) {
    const Fitting *fitting = context;
    const Workspace *space = &fitting->work->spaces[worker->worker];
    size_t known = fitting->rule->inquiry->known.count, first = block * BLOCK;
    for (size_t i = 0; i < known + fitting->work->rivals; i++)
        space->inputs[i] = fitting->inputs[i] + first;
    /* Numbered from the top, so that the draws to be valued meet other inner draws. */
    inner_means(fitting->rule->nested, worker->worker, space->inputs, (UINT64_MAX >> 8) - first,
                BLOCK, (double *const *)space->inputs + known);
    return true;
}

/* Fills in the inputs that follow the known quantities. */
static bool nest(Job *job, Valuation *work, const Rule *rule, const double **inputs, size_t rows) {
    Fitting nesting = {work, .rule = rule, .inputs = inputs};
    return parallel_for(job, "nested simulation", rows / BLOCK, nest_block, &nesting);
}

static Inner *open_nested(Job *job, const Fitting *fitting, const Rule *rule) {
    const Rivalry *rivalry = fitting->work->rivalry;
    const Model *model = rivalry->appraisal->model;
    const Indices *known = &rule->inquiry->known;
    Job scratch = job_fork(job);
    Indices held = {0};
    Stream *stream = inner_list_held(&scratch, model, known, &held)
                         ? rivalry_stream(&scratch, rivalry, fitting->draws, &held)
                         : NULL;
    double **columns = stream ? stream_collect(&scratch, stream, 0, 1) : NULL;
    size_t size = draws_range_size(fitting->draws);
    Inner *inner = columns ? inner_for_means(job, model, known, &rivalry->plans, rivalry->best,
                                             &(Held){held, columns + rivalry->plans.count,
                                                     MIN(size, fitting->rows)})
                           : NULL;
    job_end(&scratch, true);
    return inner;
}

static bool fit_edges(Job *job, Job *scratch, const Fitting *fitting, Rule *rule) {
    const RegressionData all = data_for(fitting, rule), *data = &all;
    const Rivalry *rivalry = fitting->work->rivalry;
    size_t rows = MIN(data->rows, EDGE_DRAWS);
    double **predicted = new_columns(scratch, data->response_count, rows),
           **choices = new_columns(scratch, rivalry->plans.decisions.count, rows),
           *gains = NEW(scratch, double, rows);
    if (job_failed(job))
        return false;
    regression_predict(rule->regression, data->inputs, rows, predicted);
    for (size_t row = 0; row < rows; row++)
        choose_peak(rivalry, (const double *const *)predicted, row, choices);
    RatioSums sums = {0};
    gains_of_rule(data->response_count, (const double *const *)predicted, data->responses, rows,
                  gains);
    gain_sums_add(&sums, gains, NULL, rows);
    double se = ratio_estimate(&sums).se * sqrt((double)rows / (double)fitting->valued);
    Choosing draws = {rows, data->inputs, fitting->frontier, choices};
    rule->edges = edges_fit(job, rivalry, &rule->inquiry->known, &draws, NOTICEABLE * se);
    return !job_failed(job);
}

/* One input's residuals show all but the finest misfit. Nested simulation looks for that only in a
 * short list of inputs, as its cost grows with the square of the model's size in a full one. */
static size_t rows_to_check(Job *job, const Fitting *fitting, const Rule *rule) {
    RegressionData data = data_for(fitting, rule);
    if (!rule->inquiry->is_single)
        return CHECKED_FOR_GROUP;
    if (misfit_shows(job, rule->regression, &data))
        return CHECKED_FOR_ONE;
    if (is_in_long_list(fitting->work, rule))
        return 0;
    return (size_t)fmin(CHECKED_FOR_ONE,
                        BLOCK * ceil((double)fitting->valued / (DRAWS_A_CHECK * BLOCK)));
}

static bool fit_regression(Job *worker, void *context, size_t index) {
    const Fitting *fitting = context;
    Rule *rule = &fitting->rules[index];
    if (!needs_regression(fitting->work, rule))
        return true;
    RegressionData data = data_for(fitting, rule);
    rule->regression = regression_fit(worker, &data);
    if (rule->regression && !fitting->work->rivalry->search && data.response_count > 0 &&
        data.response_count <= MOST_NESTED_RIVALS &&
        data.input_count + data.response_count <= MOST_REGRESSION_INPUTS)
        rule->checked_rows = rows_to_check(worker, fitting, rule);
    return !job_failed(worker);
}

/* A rule on one input mostly comes to a few thresholds, which its own rows show. It then needs no
 * nested simulation to be valued. */
static bool read_cuts(Job *job, Job *scratch, const RegressionData *data, Rule *rule) {
    double **predicted = new_columns(scratch, data->response_count, data->rows);
    const Ranked *order = rank_keys(scratch, data->inputs[0], data->rows);
    if (!predicted || !order)
        return false;
    regression_predict(rule->regression, data->inputs, data->rows, predicted);
    Leads *leads = &rule->leads;
    for (size_t i = 0; i < data->rows; i++) {
        size_t response =
            leading_option(data->response_count, 0, (const double *const *)predicted, order[i].row);
        Lead *last = i > 0 ? &leads->items[leads->count - 1] : NULL;
        if (last && last->response == response)
            continue;
        if (last && (leads->count == MOST_LEADS || order[i].key == order[i - 1].key)) {
            leads->count = 0;
            break;
        }
        if (last)
            last->to.value = order[i].key;
        if (!PUSH(job, leads, (Lead){response, {last ? order[i].key : -INFINITY}, {INFINITY}}))
            return false;
    }
    return true;
}

/* Nested simulation costs many runs a draw, so a rule keeps it only where splines fall short. */
static bool check_by_nesting(Job *job, Job *scratch, const Fitting *fitting, Rule *rule) {
    Valuation *work = fitting->work;
    RegressionData data = data_for(fitting, rule);
    size_t known = data.input_count, rivals = work->rivals;
    const double **inputs = NEW(scratch, const double *, known + rivals);
    for (size_t i = 0; inputs && i < known + rivals; i++)
        inputs[i] = i < known ? data.inputs[i] : NEW(scratch, double, data.rows);
    data.inputs = inputs;
    RegressionData checked = data;
    checked.rows = MIN(rule->checked_rows, data.rows);
    rule->nested = job_failed(job) ? NULL : open_nested(job, fitting, rule);
    if (job_failed(job) || !nest(job, work, rule, inputs, checked.rows) ||
        !misfit_matters(job, rule->regression, &checked, inputs + known, fitting->valued)) {
        rule->nested = NULL;
        return !job_failed(job);
    }
    data.input_count += rivals;
    rule->regression = nest(job, work, rule, inputs, data.rows) ? regression_fit(job, &data) : NULL;
    return rule->regression && (known > 1 || read_cuts(job, scratch, &data, rule));
}

/* To compare a draw with a few thresholds is many times faster than to predict it. */
static void find_cuts(Job *job, const Fitting *fitting, Rule *rule) {
    RegressionData data = data_for(fitting, rule);
    data.rows = MIN(data.rows, ROWS_FOR_CUTS);
    if (rule->regression && regression_is_one_curve(rule->regression) &&
        find_rival_leads(job, rule->regression, &data, &rule->leads) &&
        rule->leads.count > MOST_LEADS)
        rule->leads.count = 0;
}

/* The stream's quantities are those of a search, if there is one, and then each rule's in turn. */
static bool draw_to_fit(Job *job, Fitting *fitting, size_t end) {
    const Valuation *work = fitting->work;
    const Rivalry *rivalry = work->rivalry;
    Indices quantities = {0};
    for (size_t i = 0; i < end; i++)
        if ((i < work->rules->column || i >= fitting->rules->column) &&
            !PUSH(job, &quantities, work->quantities.items[i]))
            return false;
    double **columns =
        stream_collect(job, rivalry_stream(job, rivalry, fitting->draws, &quantities), 0,
                       draws_range_count(fitting->draws));
    fitting->advantages = NEW(job, double *, work->rivals);
    if (!columns || !fitting->advantages)
        return false;
    fitting->frontier = (const double **)columns + rivalry->plans.count;
    fitting->known = fitting->frontier + work->rules->column;
    for (size_t rival = 0; rival < work->rivals; rival++) {
        double *values = fitting->advantages[rival] = columns[rival_plan(rivalry, rival)];
        advantages_over(rivalry->appraisal, values, columns[rivalry->best], fitting->rows, values);
    }
    return true;
}

/* Fits as many rules, from the fitting's first on, as there is room for the draws of. */
static bool fit_some(Job *job, Job *scratch, Fitting *fitting) {
    const Valuation *work = fitting->work;
    const Rule *end = work->rules + work->rule_count, *next = fitting->rules + 1;
    while (next < end &&
           (next->column + next->inquiry->known.count - fitting->rules->column) * fitting->rows <=
               MOST_INPUTS_AT_ONCE)
        next++;
    fitting->rule_count = (size_t)(next - fitting->rules);
    if (!draw_to_fit(scratch, fitting, next < end ? next->column : work->quantities.count) ||
        !parallel_for_large(job, "fitting regressions", fitting->rule_count, fit_regression,
                            fitting))
        return false;
    for (Rule *rule = fitting->rules; rule < next && !job_failed(job); rule++) {
        Job own = job_fork(job);
        if (rule->checked_rows > 0)
            check_by_nesting(job, &own, fitting, rule);
        else if (rule->regression && work->rivalry->search)
            fit_edges(job, &own, fitting, rule);
        if (!work->rivalry->search && !job_failed(job))
            find_cuts(job, fitting, rule);
        job_end(&own, true);
    }
    return !job_failed(job);
}

/* 0 if no rule needs any. */
static uint64_t draws_to_fit(const Valuation *work, uint64_t valued) {
    uint64_t count = 0;
    for (const Rule *rule = work->rules; rule < work->rules + work->rule_count; rule++) {
        uint64_t fewest = is_in_long_list(work, rule) ? FEWEST_IN_LONG_LIST : FEWEST_TO_FIT;
        if (needs_regression(work, rule) && count < fewest)
            count = valued < fewest ? fewest : valued > MOST_TO_FIT ? MOST_TO_FIT : valued;
    }
    size_t plans = work->rivalry->plans.count;
    return count * plans > MOST_VALUES_TO_FIT ? MOST_VALUES_TO_FIT / plans : count;
}

bool rules_fit(Job *job, Valuation *work, uint64_t valued) {
    uint64_t count = draws_to_fit(work, valued);
    Job drawing = job_fork(job);
    Draws draws;
    if (count == 0 ||
        !draws_open(&drawing, work->rivalry->appraisal->model, DRAWS_TO_FIT, count, &draws))
        return job_end(&drawing, count == 0);
    for (size_t done = 0; done < work->rule_count && !job_failed(job);) {
        Job scratch = job_fork(job);
        Fitting fitting = {work, work->rules + done, .rows = draws.count / BLOCK * BLOCK,
                           .draws = &draws, .valued = valued};
        job_end(&scratch, fit_some(job, &scratch, &fitting));
        done += fitting.rule_count;
    }
    return job_end(&drawing, !job_failed(job));
}
