#include "simulation/strategy/learn.h"

#include "base/text.h"
#include "simulation/strategy/strategy.h"
#include "simulation/strategy/thresholds.h"
#include "simulation/strategy/utility.h"

/* Numbers with more values than this are regressed on. So is all that is known, if grouping would
 * leave too few rows to each situation on average. */
enum { MOST_GROUPED_VALUES = 64, FEWEST_ROWS_A_SITUATION = 20, FEWEST_ROWS_TO_REGRESS = 200 };

typedef struct Training {
    Job *job, *scratch;
    const Model *model;
    const Experience *experience;
    Policy *policy;
    size_t *rows, *starts; /* The rows, a situation after another, and where each starts. */
    size_t most_rows;      /* In any situation so far. */
} Training;

static bool has_many_numbers(const double *values, size_t rows) {
    double seen[MOST_GROUPED_VALUES];
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        size_t at = 0;
        while (at < count && seen[at] != values[i])
            at++;
        if (at < count || is_label(values[i]))
            continue;
        if (count == MOST_GROUPED_VALUES)
            return true;
        seen[count++] = values[i];
    }
    return false;
}

static bool add_situation(Job *job, Policy *policy, const double *key) {
    Situation situation = {COPY(job, double, key, policy_key_size(policy))};
    for (size_t k = 0; k < policy->known->count; k++)
        if (isnan(key[k]) && !PUSH(job, &situation.inputs, k))
            return false;
    return situation.key &&
           map_put(job, &policy->keys, situation.key, policy_key_size(policy) * sizeof *key,
                   policy->situations.count) &&
           PUSH(job, &policy->situations, situation);
}

/* Gives each row's situation, but stops when there are more than `most`. */
static bool find_situations(Training *training, size_t most, size_t *situations) {
    Policy *policy = training->policy;
    size_t size = policy_key_size(policy);
    Operand *arguments = NEW(training->scratch, Operand, size);
    double *key = NEW(training->scratch, double, size);
    if (!arguments || !key)
        return false;
    for (size_t k = 0; k < size; k++)
        arguments[k] = operand_varying(training->experience->arguments[k]);
    for (size_t i = 0; i < training->experience->rows && policy->situations.count <= most; i++) {
        policy_key(policy, arguments, i, key);
        situations[i] = map_get(&policy->keys, key, size * sizeof *key);
        if (situations[i] != NO_INDEX)
            continue;
        situations[i] = policy->situations.count;
        if (!add_situation(training->job, policy, key))
            return false;
    }
    return true;
}

static bool group_rows(Training *training) {
    Policy *policy = training->policy;
    size_t rows = training->experience->rows, most = rows / FEWEST_ROWS_A_SITUATION + 1;
    size_t *situations = NEW(training->scratch, size_t, rows);
    for (size_t k = 0; k < policy->known->count; k++)
        policy->is_regressed[k] = has_many_numbers(training->experience->arguments[k], rows);
    if (!situations || !find_situations(training, most, situations))
        return false;
    if (policy->situations.count > most) {
        policy->regresses_all = true;
        policy->keys = (Map){0};
        policy->situations.count = 0;
        if (!find_situations(training, rows, situations))
            return false;
    }
    size_t *starts = training->starts =
        NEW(training->scratch, size_t, policy->situations.count + 2);
    if (!starts || !(training->rows = NEW(training->scratch, size_t, rows)))
        return false;
    for (size_t i = 0; i < rows; i++)
        starts[situations[i] + 2]++;
    for (size_t s = 2; s < policy->situations.count + 2; s++)
        starts[s] += starts[s - 1];
    for (size_t i = 0; i < rows; i++)
        training->rows[starts[situations[i] + 1]++] = i;
    return true;
}

/* One situation's rows, and the utility of each option that is allowed there. */
typedef struct Case {
    size_t index, count;
    const size_t *rows;
    Indices options;
    double **utilities, *means;
    size_t best;
    const Situation *tried; /* In the policy whose options were tried, or NULL. */
} Case;

static double *pick_rows(Job *job, const double *column, const Case *at) {
    double *picked = NEW(job, double, at->count);
    for (size_t i = 0; picked && i < at->count; i++)
        picked[i] = column[at->rows[i]];
    return picked;
}

static bool refuse_situation(Job *job, const Training *training, const Case *at) {
    const Indices *known = training->policy->known;
    Text situation = {0};
    for (size_t k = 0; k < known->count; k++)
        text_print(
            job, &situation, "%s%s = %s", list_separator(k, known->count, " and "),
            model_quantity(training->model, known->items[k])->name,
            model_show(job, training->model, training->experience->arguments[k][at->rows[0]]));
    return refuse_no_option(job, training->policy->decision, text_string(&situation));
}

static bool weigh_options(Job *job, const Training *training, Case *at) {
    const Policy *policy = training->policy;
    const double *guards = policy->situations.items[at->index].key + policy->known->count;
    for (size_t k = 0; k < policy->option_count; k++)
        if ((!policy->guard_count || guards[k] == 1) && !PUSH(job, &at->options, k))
            return false;
    size_t count = at->options.count;
    for (size_t k = 0; k < policy->guard_count + policy->may_be_skipped; k++)
        count = isnan(guards[k]) ? 0 : count; /* The guard reads something that was not seen. */
    if (!count) {
        refuse_situation(job, training, at);
        return false;
    }
    if (!(at->utilities = NEW(job, double *, count)) || !(at->means = NEW(job, double, count)))
        return false;
    for (size_t k = 0; k < count; k++) {
        at->utilities[k] =
            pick_rows(job, training->experience->objectives[at->options.items[k]], at);
        if (!at->utilities[k])
            return false;
        at->means[k] = -worst_outcome(training->model, at->utilities[k], at->count);
    }
    /* The best of the worst cases: no option that could win overflows or vanishes. */
    double anchor = -worst_outcome(training->model, at->means, count);
    for (size_t k = 0; k < count; k++) {
        double sum = 0;
        for (size_t i = 0; i < at->count; i++) {
            double utility = utility_of(training->model, at->utilities[k][i], anchor);
            sum += at->utilities[k][i] = MAX(utility, -0x1p400);
        }
        at->means[k] = sum / (double)at->count;
        at->best = at->means[k] > at->means[at->best] ? k : at->best;
    }
    return true;
}

static bool add_rule(Training *training, const Case *at, Lead lead) {
    Policy *policy = training->policy;
    Situation *situation = &policy->situations.items[at->index];
    const Policy *tried = training->experience->tried;
    size_t option = at->options.items[lead.response];
    if (is_between(policy->decision)) {
        size_t above = option + 1 < policy->option_count ? option + 1 : option;
        situation->low =
            fmin(situation->low, policy_option(tried, at->tried, option - (option > 0)));
        situation->high = fmax(situation->high, policy_option(tried, at->tried, above));
    }
    situation->rule_count++;
    PolicyRule rule = {at->index, policy_option(tried, at->tried, option), lead.from, lead.to};
    return PUSH(training->job, &policy->rules, rule);
}

static Lead everywhere(size_t response) {
    return (Lead){response, {-INFINITY}, {INFINITY}};
}

/* Each option's lead over the one that is best on average, which leaves out the noise they share.
 */
static bool gather_data(Job *job, const Training *training, Case *at, RegressionData *data) {
    const Indices *inputs = &training->policy->situations.items[at->index].inputs;
    const double **columns = NEW(job, const double *, inputs->count);
    const double *reference = COPY(job, double, at->utilities[at->best], at->count);
    if (!columns || !reference)
        return false;
    for (size_t k = 0; k < inputs->count; k++)
        if (!(columns[k] = pick_rows(job, training->experience->arguments[inputs->items[k]], at)))
            return false;
    for (size_t k = 0; k < at->options.count; k++)
        for (size_t i = 0; i < at->count; i++)
            at->utilities[k][i] -= reference[i];
    *data = (RegressionData){.rows = at->count,
                             .input_count = inputs->count,
                             .response_count = at->options.count,
                             .inputs = columns,
                             .responses = (const double *const *)at->utilities};
    return true;
}

static bool learn_by_regression(Job *job, Training *training, Case *at) {
    Situation *situation = &training->policy->situations.items[at->index];
    RegressionData data;
    if (!gather_data(job, training, at, &data))
        return false;
    training->policy->has_regression = true;
    bool is_single = data.input_count == 1 && !training->policy->regresses_all;
    const Regression *regression = regression_fit(is_single ? job : training->job, &data);
    Leads leads = {0};
    bool ok = regression && (!is_single || find_leads(job, regression, &data, &leads));
    situation->regression = is_single ? NULL : regression;
    for (size_t i = 0; ok && i < (is_single ? leads.count : at->options.count); i++)
        ok = add_rule(training, at, is_single ? leads.items[i] : everywhere(i));
    return ok;
}

static void find_extremes(const double *input, const Case *at, Situation *situation) {
    situation->least = situation->greatest = input[at->rows[0]];
    for (size_t i = 1; i < at->count; i++) {
        double x = input[at->rows[i]];
        situation->least = MIN(x, situation->least);
        situation->greatest = MAX(x, situation->greatest);
    }
}

static bool learn_situation(Job *job, Training *training, size_t index) {
    Policy *policy = training->policy;
    const Policy *tried = training->experience->tried;
    Situation *situation = &policy->situations.items[index];
    size_t earlier =
        map_get(&tried->keys, situation->key, policy_key_size(policy) * sizeof(double));
    Case at = {index, training->starts[index + 1] - training->starts[index],
               training->rows + training->starts[index],
               .tried = earlier == NO_INDEX ? NULL : &tried->situations.items[earlier]};
    situation->first_rule = policy->rules.count;
    situation->low = INFINITY;
    situation->high = -INFINITY;
    if (situation->inputs.count)
        find_extremes(training->experience->arguments[situation->inputs.items[0]], &at, situation);
    if (!weigh_options(job, training, &at))
        return false;
    if (at.count > training->most_rows) {
        training->most_rows = at.count;
        policy->usual_choice = policy_option(tried, at.tried, at.options.items[at.best]);
    }
    if (situation->inputs.count && at.options.count > 1 && at.count >= FEWEST_ROWS_TO_REGRESS)
        return learn_by_regression(job, training, &at);
    return add_rule(training, &at, everywhere(at.best));
}

bool policy_learn(Job *job, const Model *model, const Experience *experience, Policy *policy) {
    Job scratch = job_fork(job);
    Training training = {.job = job,
                         .scratch = &scratch,
                         .model = model,
                         .experience = experience,
                         .policy = policy};
    bool ok = group_rows(&training);
    for (size_t index = 0; ok && index < policy->situations.count; index++) {
        Job own = job_fork(job);
        ok = job_end(&own, learn_situation(&own, &training, index));
    }
    return job_end(&scratch, ok);
}
