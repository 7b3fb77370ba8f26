/* wald_voi_samples: the options' columns, the groups asked about, and curves. */
#include "decision/information/sample.h"

#include <string.h>

#include "base/parallel.h"
#include "base/text.h"
#include "decision/information/gains.h"

enum { FEWEST_ROWS = 32, STUDY_DRAWS = 1 << 18, MOST_REPEATS = 32 };

typedef struct Work {
    Job *job; /* The result's. */
    const wald_samples *samples;
    Sample sample;
    size_t option_count;
    const char **names;
    Indices outcomes;       /* The options' columns; or their costs, and then their effects. */
    const double **numbers; /* Of those columns. */
    wald_strings notes;
} Work;

/* One price and one setting of the study's constants. */
typedef struct Point {
    const Work *work;
    const wald_information_request *request;
    const Model *study; /* Or NULL. */
    const double **advantages;
    wald_appraisal *appraisal;
} Point;

static bool check_options(Job *job, const wald_samples *samples,
                          const wald_information_request *request) {
    size_t costs = samples->costs.count, named = samples->options.count;
    if (costs != samples->effects.count || (costs > 0) != (samples->price_count > 0) ||
        (costs > 0 && named > 0 && named != costs))
        return fail(job, WALD_BAD_USAGE,
                    "--costs, --effects and --price go together, with one cost and one effect for "
                    "each option");
    if ((costs ? costs : named) < 2)
        return fail(job, WALD_BAD_USAGE,
                    "name the columns of at least two options, with --options or with --costs and "
                    "--effects");
    if (costs > 0 && samples->minimizing)
        return fail(job, WALD_BAD_USAGE, "--minimize does not go with --costs and --effects");
    if (request->over && (samples->price_count > 1 || !samples->study))
        return fail(job, WALD_BAD_USAGE,
                    "for a sample, --over varies a constant of --study, at one price");
    if (samples->study && request->group_count == 0)
        return fail(job, WALD_BAD_USAGE, "--study needs --about, to say what it would report");
    return samples->table->row_count >= FEWEST_ROWS ||
           fail_in(job, samples->table->name, 0, 0,
                   "a sample needs at least %d rows of draws, and this has %zu", FEWEST_ROWS,
                   samples->table->row_count);
}

static bool find_columns(Job *job, const Sheet *sheet, wald_strings names, Indices *columns) {
    for (size_t i = 0; i < names.count; i++) {
        size_t column = sheet_column(job, sheet, names.items[i]);
        if (column == NO_INDEX || !PUSH(job, columns, column))
            return false;
    }
    return true;
}

static bool read_options(Job *job, Work *work) {
    const wald_samples *samples = work->samples;
    const Sheet *sheet = samples->table;
    wald_strings names = samples->options.count ? samples->options : samples->costs;
    work->option_count = names.count;
    work->names = NEW(work->job, const char *, names.count);
    work->numbers = NEW(job, const double *, 2 * names.count);
    for (size_t i = 0; !job_failed(job) && i < names.count; i++) {
        work->names[i] = text_duplicate(work->job, names.items[i]);
        for (size_t j = 0; j < i; j++)
            if (strcmp(names.items[i], names.items[j]) == 0)
                return fail(job, WALD_BAD_USAGE, "the option '%s' is named twice", names.items[i]);
    }
    return !job_failed(job) &&
           find_columns(job, sheet, samples->costs.count ? samples->costs : names,
                        &work->outcomes) &&
           find_columns(job, sheet, samples->effects, &work->outcomes) &&
           sheet_number_columns(job, sheet, work->outcomes.count, work->outcomes.items,
                                work->numbers);
}

/* Deviations from the first row keep the squares small. */
static wald_estimate column_mean(const double *values, size_t rows) {
    GainSums sums = {0};
    for (size_t first = 0; first < rows; first += BLOCK) {
        double deviations[BLOCK];
        size_t count = rows - first < BLOCK ? rows - first : BLOCK;
        for (size_t i = 0; i < count; i++)
            deviations[i] = values[first + i] - values[0];
        gain_sums_add(&sums, deviations, NULL, count);
    }
    wald_estimate mean = gain_estimate(&sums, 0);
    return (wald_estimate){values[0] + mean.value, mean.se};
}

/* Sets each option's value, and gives the best; `benefits` has a column for each. */
static size_t value_options(const Work *work, double price, double *benefits,
                            wald_appraisal *appraisal) {
    size_t rows = work->sample.sheet->row_count, best = 0;
    double sign = work->samples->minimizing ? -1 : 1;
    for (size_t option = 0; option < work->option_count; option++, benefits += rows) {
        const double *first = work->numbers[option],
                     *effects = work->numbers[work->option_count + option];
        for (size_t row = 0; row < rows; row++)
            benefits[row] = effects ? price * effects[row] - first[row] : first[row];
        appraisal->options[option] =
            (wald_prospect){{work->names[option]}, column_mean(benefits, rows)};
        double lead = appraisal->options[best].value.value;
        if (sign * (appraisal->options[option].value.value - lead) > 1e-12 * fabs(lead))
            best = option;
    }
    return best;
}

static bool compare_options(Job *job, Point *point, double price) {
    const Work *work = point->work;
    wald_appraisal *appraisal = point->appraisal;
    size_t rows = work->sample.sheet->row_count,
           count = appraisal->option_count = work->option_count;
    double *benefits = NEW(job, double, count *rows), *wins = NEW(job, double, count);
    point->advantages = NEW(job, const double *, count);
    appraisal->options = NEW(work->job, wald_prospect, count);
    if (job_failed(job))
        return false;
    size_t best = value_options(work, price, benefits, appraisal);
    double *now = benefits + best * rows, sign = work->samples->minimizing ? -1 : 1;
    for (size_t rival = 0; rival + 1 < count; rival++) {
        double *values = benefits + (rival + (rival >= best)) * rows;
        for (size_t row = 0; row < rows; row++)
            values[row] = sign * (values[row] - now[row]);
        point->advantages[rival] = values;
    }
    count_wins(count - 1, best, point->advantages, rows, wins);
    for (size_t option = 0; option < count; option++) {
        GainSums hits = gain_sums_of_hits(wins[option], (double)rows);
        appraisal->options[option].probability_best = gain_estimate(&hits, 0);
    }
    gains_of_rule(count - 1, point->advantages, point->advantages, rows, now);
    appraisal->evpi = column_mean(now, rows);
    appraisal->has_best = true;
    appraisal->best = appraisal->options[best].option;
    appraisal->value = appraisal->options[best].value;
    return isfinite(appraisal->evpi.se + appraisal->value.se) ||
           fail(job, WALD_NO_ANSWER, "the options' values are too large to average; rescale them");
}

/* Parts a group's names into the study's quantities and the sample's columns. */
static bool resolve(Job *job, const Work *work, const Model *study, wald_strings names,
                    Indices *studied, Indices *columns) {
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (study && model_find(work->sample.base, name) == NO_INDEX &&
            model_select(job, study, name, studied))
            continue;
        if (study && sheet_find(work->sample.sheet, name) != NO_INDEX)
            job_recover(job, WALD_BAD_INPUT);
        if (job_failed(job) ||
            !find_columns(job, work->sample.sheet, (wald_strings){1, &name}, columns))
            return false;
    }
    return true;
}

static bool value_group(Job *job, const Point *point, size_t group) {
    const Sample *sample = &point->work->sample;
    Indices studied = {0}, columns = {0};
    if (!resolve(job, point->work, point->study, point->request->groups[group], &studied, &columns))
        return false;
    size_t rows = sample->sheet->row_count, rivals = point->work->option_count - 1,
           count = studied.count + columns.count;
    size_t repeats = studied.count == 0 || rows >= STUDY_DRAWS ? 1 : STUDY_DRAWS / rows;
    Layout layout = {rows, repeats < MOST_REPEATS ? repeats : MOST_REPEATS};
    const double **data = NEW(job, const double *, count + rivals);
    double **results =
        studied.count ? sample_run_study(job, sample, point->study, layout, &studied) : NULL;
    for (size_t i = 0; !job_failed(job) && i < count + rivals; i++) {
        data[i] = i < studied.count ? results[i]
                  : i < count       ? sample->columns[columns.items[i - studied.count]]
                                    : point->advantages[i - count];
        if (i >= studied.count && layout.repeats > 1)
            data[i] = layout_spread(job, layout, data[i]);
    }
    wald_worth *worth = &point->appraisal->worths[group];
    if (job_failed(job) ||
        !sample_gain(job, layout, count, data, rivals, data + count, &worth->value))
        return false;
    worth->value.value = fmin(worth->value.value, point->appraisal->evpi.value);
    worth->method = WALD_REGRESSION;
    return true;
}

static bool value_group_step(Job *worker, void *point, size_t group) {
    Job scratch = job_fork(worker);
    return job_end(&scratch, value_group(&scratch, point, group));
}

/* A few groups each take all threads, which keeps those busy when the groups differ in size. */
static bool value_groups(Job *job, Point *point) {
    size_t count = point->request->group_count;
    if (count >= 4 * job->settings.threads)
        return parallel_for(job, "valuing inputs", count, value_group_step, point);
    for (size_t group = 0; group < count; group++)
        if (!value_group_step(job, point, group))
            return false;
    return true;
}

static bool appraise_point(Work *work, const wald_information_request *request, wald_strings set,
                           double price, wald_appraisal *appraisal) {
    Job scratch = job_fork(work->job);
    const wald_model *study = work->sample.study;
    Point point = {work, request,
                   work->samples->study ? source_vary(&scratch, study, &(Variation){{set}}) : NULL,
                   .appraisal = appraisal};
    return job_end(&scratch, !job_failed(&scratch) && worths_new(work->job, request, appraisal) &&
                                 cost_in(&scratch, study, set, request, &appraisal->cost) &&
                                 compare_options(&scratch, &point, price) &&
                                 value_groups(&scratch, &point));
}

static bool read_groups(Job *job, Work *work, const wald_information_request *request) {
    const Model *study = work->samples->study ? source_model(work->sample.study) : NULL;
    Indices studied = {0}, columns = {0};
    for (size_t i = 0; i < request->group_count; i++)
        if (!resolve(job, work, study, request->groups[i], &studied, &columns))
            return false;
    return sample_read(job, &work->sample, &columns);
}

/* A group for each named column that is not an outcome. One that cannot be read gets a note. */
static bool group_each_column(Job *job, Work *work, wald_information_request *request) {
    const Sheet *sheet = work->sample.sheet;
    wald_strings *groups = NEW(job, wald_strings, sheet->column_count);
    request->groups = groups;
    request->group_names = NULL;
    Indices inputs = {0};
    for (size_t column = 0; column < sheet->column_count; column++)
        if (*sheet->names[column] && !indices_hold(&work->outcomes, column) &&
            !PUSH(job, &inputs, column))
            return false;
    /* One pass over the text is faster, where every column is sound. */
    if (!groups || (!sample_read(job, &work->sample, &inputs) && !job_recover(job, WALD_BAD_INPUT)))
        return false;
    for (size_t i = 0; i < inputs.count; i++) {
        size_t column = inputs.items[i];
        if (sheet_column(job, sheet, sheet->names[column]) != NO_INDEX &&
            sample_read(job, &work->sample, &(Indices){&column, 1})) {
            groups[request->group_count++] = (wald_strings){1, &sheet->names[column]};
            continue;
        }
        const char *note = text_format(job, "The column '%s' is left out: %s.",
                                       sheet->names[column], job->error->message);
        if (!job_recover(job, WALD_BAD_INPUT) || !add_note(work->job, &work->notes, note))
            return false;
    }
    return true;
}

static bool trace_curve(Work *work, const wald_information_request *request,
                        wald_information *result) {
    const wald_samples *samples = work->samples;
    for (size_t i = 0; i < result->point_count; i++) {
        const char *setting = request->over ? setting_at(work->job, request, i) : NULL;
        double price = samples->price_count ? samples->prices[request->over ? 0 : i] : 0;
        result->curve[i].at = request->over ? request->grid[i] : price;
        if (job_failed(work->job) ||
            !job_progress(work->job, "tracing the curve",
                          (double)i / (double)result->point_count) ||
            !appraise_point(work, request, (wald_strings){setting != NULL, &setting}, price,
                            &result->curve[i]))
            return false;
    }
    return true;
}

static bool answer(Job *job, Work *work, wald_information_request request,
                   wald_information *result) {
    const wald_samples *samples = work->samples;
    bool ranks = request.group_count == 0 && result->point_count == 0;
    if (!sample_open(job, samples, request.over ? setting_at(job, &request, 0) : NULL, request.cost,
                     &work->sample) ||
        !read_options(job, work) ||
        !(ranks ? group_each_column(job, work, &request) : read_groups(job, work, &request)) ||
        !trace_curve(work, &request, result))
        return false;
    if (result->point_count > 0)
        request = (wald_information_request){0};
    if (samples->price_count > 1)
        result->present = NULL;
    else if (!appraise_point(work, &request, (wald_strings){0},
                             samples->price_count ? samples->prices[0] : 0, result->present))
        return false;
    if (ranks)
        worths_rank(result->present);
    result->method = WALD_SIMULATION;
    result->draws = samples->table->row_count;
    result->minimizing = samples->minimizing;
    result->notes = work->notes;
    information_finish(result);
    return true;
}

wald_information *wald_voi_samples(const wald_samples *samples,
                                   const wald_information_request *request,
                                   const wald_settings *settings, wald_error *error) {
    const wald_information_request asked = request ? *request : (wald_information_request){0};
    Job job = job_begin(settings, error), scratch = job_fork(&job);
    size_t points = asked.over                 ? asked.grid_count
                    : samples->price_count > 1 ? samples->price_count
                                               : 0;
    wald_information *result =
        check_options(&job, samples, &asked) ? information_new(&job, &asked, points) : NULL;
    Work work = {&job, samples};
    return job_finish(
        &job, job_end(&scratch, result && answer(&scratch, &work, asked, result)) ? result : NULL);
}
