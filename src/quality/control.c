/* wald_chart: control charts for counts, with the false-alarm rate that their limits really have.
 */
#include "wald/control.h"

#include "base/digits.h"
#include "base/parallel.h"
#include "probability/numeric.h"
#include "quality/fixed.h"

enum { ROWS_PER_TASK = 1 << 15, SIZE_BITS = 13 };

/* The mean range of two standard normal draws, to the digits that Laney's chart is defined with. */
#define MEAN_RANGE 1.128

/* All that depends on a row's size. */
typedef struct SizeLimits {
    double size;
    double lower, upper;
    double least, greatest; /* The counts in control. */
    double false_alarm;
} SizeLimits;

typedef LIST(uint64_t) Rows;

typedef struct Findings {
    Rows outside;
    LIST(wald_chart_run) runs;
    double false_alarms;
} Findings;

typedef struct Charting {
    const wald_chart_request *request;
    wald_control_chart *chart;
    const bool *is_baseline; /* NULL if every row is. */
    Population population;
    SizeLimits **remembered; /* For each thread. */
    Findings *findings;      /* For each task. */
} Charting;

static inline double size_of(const wald_chart_request *request, size_t row) {
    return request->kind == WALD_CHART_C ? 1 : request->sizes ? request->sizes[row] : request->size;
}

static inline bool plots_counts(wald_chart_kind kind) {
    return kind == WALD_CHART_NP || kind == WALD_CHART_C;
}

static bool counts_defects(wald_chart_kind kind) {
    return kind == WALD_CHART_C || kind == WALD_CHART_U;
}

static inline bool is_count(double x) {
    return x >= 0 && x <= LARGEST_SAMPLE && x == (double)(int64_t)x;
}

static inline bool check_row(Job *job, const wald_chart_request *request, size_t row) {
    double count = request->counts[row], size = size_of(request, row);
    bool is_sample = !counts_defects(request->kind);
    if (!is_count(count))
        return fail_in(
            job, "", row + 1, 0,
            "sample %zu has a count of %s, but a count must be a whole number, 0 or more", row + 1,
            digits_of(count).text);
    if (!(size > 0 && (is_sample ? is_count(size) : size <= LARGEST_SAMPLE)))
        return fail_in(job, "", row + 1, 0,
                       "sample %zu has a size of %s, but a size must be %sabove 0", row + 1,
                       digits_of(size).text, is_sample ? "a whole number " : "");
    if (is_sample && count > size)
        return fail_in(
            job, "", row + 1, 0,
            "sample %zu has a count of %s, which is above its size of %s; if an item can "
            "have several defects, use a u chart",
            row + 1, digits_of(count).text, digits_of(size).text);
    return !plots_counts(request->kind) || !request->sizes ||
           request->sizes[row] == request->sizes[0] ||
           fail_in(job, "", row + 1, 0,
                   "sample %zu has a size of %s and the first has %s, but %s chart needs one "
                   "size; use a %s chart",
                   row + 1, digits_of(request->sizes[row]).text, digits_of(request->sizes[0]).text,
                   is_sample ? "an np" : "a c", is_sample ? "p" : "u");
}

static bool mark_rows(Job *job, const char *name, const size_t *rows, size_t count, size_t limit,
                      bool *marks, bool mark) {
    for (size_t i = 0; i < count; i++) {
        if (rows[i] < 1 || rows[i] > limit)
            return fail(job, WALD_BAD_INPUT, "%s names row %zu, but the rows run from 1 to %zu",
                        name, rows[i], limit);
        marks[rows[i] - 1] = mark;
    }
    return true;
}

static bool choose_baseline(Job *job, Charting *charting) {
    const wald_chart_request *request = charting->request;
    if (request->baseline_count == 0 && request->exclude_count == 0)
        return true;
    bool *marks = NEW(job, bool, request->rows);
    for (size_t row = 0; marks && row < request->rows; row++)
        marks[row] = request->baseline_count == 0;
    charting->is_baseline = marks;
    return marks &&
           mark_rows(job, "--baseline", request->baseline, request->baseline_count, request->rows,
                     marks, true) &&
           mark_rows(job, "--exclude", request->exclude, request->exclude_count, request->rows,
                     marks, false);
}

static bool find_center(Job *job, Charting *charting) {
    const wald_chart_request *request = charting->request;
    double counts = 0, sizes = 0;
    size_t rows = 0;
    for (size_t row = 0; row < request->rows; row++) {
        if (!check_row(job, request, row))
            return false;
        if (charting->is_baseline && !charting->is_baseline[row])
            continue;
        counts += request->counts[row];
        sizes += size_of(request, row);
        rows++;
    }
    if (rows < (request->kind == WALD_CHART_LANEY ? 2 : 1))
        return fail(job, WALD_BAD_INPUT, "the limits need at least %s in the baseline",
                    request->kind == WALD_CHART_LANEY ? "two rows" : "one row");
    charting->population =
        (Population){counts_defects(request->kind) ? WALD_POISSON : WALD_BERNOULLI, counts / sizes};
    charting->chart->center = counts / (plots_counts(request->kind) ? (double)rows : sizes);
    return true;
}

static double laney_sigma(const Charting *charting) {
    const wald_chart_request *request = charting->request;
    double sd = population_sd(&charting->population), before = NAN, ranges = 0, count = 0;
    for (size_t row = 0; row < request->rows && sd > 0; row++) {
        if (charting->is_baseline && !charting->is_baseline[row])
            continue;
        double size = size_of(request, row);
        double z = (request->counts[row] / size - charting->population.mean) * sqrt(size) / sd;
        if (!isnan(before)) {
            ranges += fabs(z - before);
            count++;
        }
        before = z;
    }
    return sd > 0 ? ranges / count / MEAN_RANGE : 1;
}

static bool check_limits(Job *job, const Charting *charting) {
    const wald_chart_request *request = charting->request;
    if (request->limits == WALD_LIMITS_SIGMA)
        return true;
    if (request->kind == WALD_CHART_LANEY)
        return fail(job, WALD_BAD_USAGE,
                    "Laney's chart has no distribution to give exact or least-cost limits; use a p "
                    "chart");
    if (request->limits == WALD_LIMITS_EXACT)
        return check_rate(job, "alpha", request->alpha);
    const Population *population = &charting->population;
    double most = population->family == WALD_BERNOULLI ? 1 : INFINITY;
    if (!(request->shifted > 0 && request->shifted < most) || request->shifted == population->mean)
        return fail(job, WALD_BAD_INPUT,
                    "--shifted is %s, but it must be a %s that differs from the baseline's %s",
                    digits_of(request->shifted).text,
                    isinf(most) ? "rate above 0" : "fraction between 0 and 1",
                    digits_of(population->mean).text);
    if (population_sd(population) == 0)
        return fail(job, WALD_NO_ANSWER,
                    "the baseline does not vary, so it gives no limit by cost; lengthen it");
    return check_error_costs(job, &request->costs);
}

/* A count that is on a limit but for rounding is in control. */
static void sigma_limits(const Charting *charting, SizeLimits *limits) {
    double size = limits->size, center = charting->chart->center;
    bool in_counts = plots_counts(charting->request->kind);
    double reach =
        3 * population_sd(&charting->population) * (in_counts ? sqrt(size) : 1 / sqrt(size));
    if (charting->request->kind == WALD_CHART_LANEY)
        reach *= charting->chart->laney_sigma;
    limits->lower = fmax(center - reach, 0);
    limits->upper = center + reach;
    double scale = in_counts ? 1 : size, slack = 1e-13 * limits->upper;
    limits->least = ceil((limits->lower - slack) * scale);
    limits->greatest = floor((limits->upper + slack) * scale);
}

static void counted_limits(const Charting *charting, SizeLimits *limits) {
    const wald_chart_request *request = charting->request;
    const Population *population = &charting->population;
    double size = limits->size, scale = plots_counts(request->kind) ? 1 : size;
    if (request->limits == WALD_LIMITS_EXACT) {
        limits->least = sum_threshold(population, size, WALD_AT_MOST, request->alpha / 2) + 1;
        limits->greatest = sum_threshold(population, size, WALD_AT_LEAST, request->alpha / 2) - 1;
    } else {
        wald_hypotheses shift = {population->family, population->mean, request->shifted};
        double threshold = least_cost_threshold(&shift, &request->costs, size);
        limits->least = is_rising(&shift) ? -INFINITY : threshold + 1;
        limits->greatest = is_rising(&shift) ? threshold - 1 : INFINITY;
    }
    limits->lower = isinf(limits->least) ? NAN : limits->least / scale;
    limits->upper = isinf(limits->greatest) ? NAN : limits->greatest / scale;
}

static inline const SizeLimits *limits_for(const Charting *charting, SizeLimits *remembered,
                                           double size) {
    SizeLimits *limits = &remembered[(uint64_t)(int64_t)(size * 1021) % (1U << SIZE_BITS)];
    if (limits->size == size)
        return limits;
    limits->size = size;
    (charting->request->limits == WALD_LIMITS_SIGMA ? sigma_limits : counted_limits)(charting,
                                                                                     limits);
    limits->false_alarm = charting->request->kind == WALD_CHART_LANEY
                              ? NAN
                              : sum_at_most(&charting->population, size, limits->least - 1) +
                                    sum_at_least(&charting->population, size, limits->greatest + 1);
    return limits;
}

static inline double value_of(const wald_chart_request *request, size_t row) {
    return request->counts[row] / (plots_counts(request->kind) ? 1 : size_of(request, row));
}

static inline int sign_of(double x) {
    return (x > 0) - (x < 0);
}

/* Each of Nelson's rules is a stretch of rows with one mark that is not 0: the side of the centre;
 * the direction from the row before; and that direction reversed on every other row. */
enum { RULES = 3, FIRST_RULE = 2, LONGEST_RULE = 14 };

typedef struct Marks {
    int of[RULES];
} Marks;

static inline Marks marks_of(double value, double before, double center, size_t row) {
    int direction = row > 0 ? sign_of(value - before) : 0;
    return (Marks){{sign_of(value - center), direction, row % 2 ? direction : -direction}};
}

static int mark_at(const Charting *charting, size_t rule, size_t row) {
    const wald_chart_request *request = charting->request;
    return marks_of(value_of(request, row), value_of(request, row - (row > 0)),
                    charting->chart->center, row)
        .of[rule];
}

/* The stretch of `length` marks that reaches `row` has just become a run: follow it to its end. */
static bool add_run(Job *job, const Charting *charting, size_t rule, size_t row, size_t length,
                    Findings *findings) {
    size_t last = row;
    int mark = mark_at(charting, rule, row);
    while (last + 1 < charting->request->rows && mark_at(charting, rule, last + 1) == mark)
        last++;
    return PUSH(job, &findings->runs,
                (wald_chart_run){FIRST_RULE + rule, row + 2 - length - (rule > 0), last + 1});
}

/* A task looks back far enough to know how long each stretch already is. */
static bool find_runs(Job *job, const Charting *charting, size_t first, size_t end,
                      Findings *findings) {
    static const size_t needed[RULES] = {9, 6 - 1, LONGEST_RULE - 1};
    size_t lengths[RULES] = {0}, from = first < LONGEST_RULE ? 0 : first - LONGEST_RULE;
    Marks earlier = {{0}};
    double before = value_of(charting->request, from - (from > 0));
    for (size_t row = from; row < end; row++) {
        double value =
            row < first ? value_of(charting->request, row) : charting->chart->points[row].value;
        Marks marks = marks_of(value, before, charting->chart->center, row);
#pragma GCC unroll 3
        for (size_t rule = 0; rule < RULES; rule++) {
            lengths[rule] = (lengths[rule] & -(size_t)(marks.of[rule] == earlier.of[rule])) +
                            (marks.of[rule] != 0);
            if (lengths[rule] == needed[rule] && row >= first &&
                !add_run(job, charting, rule, row, needed[rule], findings))
                return false;
        }
        earlier = marks;
        before = value;
    }
    return true;
}

static bool judge_rows(Job *worker, void *context, size_t task) {
    const Charting *charting = context;
    const wald_chart_request *request = charting->request;
    SizeLimits **remembered = &charting->remembered[worker->worker];
    if (!*remembered && !(*remembered = NEW(worker, SizeLimits, 1U << SIZE_BITS)))
        return false;
    Findings findings = {{0}};
    size_t first = task * ROWS_PER_TASK;
    size_t end = request->rows - first < ROWS_PER_TASK ? request->rows : first + ROWS_PER_TASK;
    for (size_t row = first; row < end; row++) {
        const SizeLimits *limits = limits_for(charting, *remembered, size_of(request, row));
        double count = request->counts[row];
        charting->chart->points[row] =
            (wald_chart_point){value_of(request, row), limits->lower, limits->upper};
        findings.false_alarms += limits->false_alarm;
        if ((count < limits->least || count > limits->greatest) &&
            !PUSH(worker, &findings.outside, row + 1))
            return false;
    }
    bool found = find_runs(worker, charting, first, end, &findings);
    charting->findings[task] = findings;
    return found;
}

/* Runs are found nearly in order of their first rows, so each has only a little way to move. */
static void insert_run(wald_control_chart *chart, wald_chart_run run) {
    size_t at = chart->run_count++;
    for (;
         at > 0 && (chart->runs[at - 1].from > run.from ||
                    (chart->runs[at - 1].from == run.from && chart->runs[at - 1].rule > run.rule));
         at--)
        chart->runs[at] = chart->runs[at - 1];
    chart->runs[at] = run;
}

static bool gather(Job *job, const Findings *findings, size_t tasks, wald_control_chart *chart) {
    size_t outside = 0, runs = 0;
    for (size_t task = 0; task < tasks; task++) {
        outside += findings[task].outside.count;
        runs += findings[task].runs.count;
        chart->false_alarm_rate += findings[task].false_alarms / (double)chart->count;
    }
    chart->out_of_control = NEW(job, uint64_t, outside);
    chart->runs = NEW(job, wald_chart_run, runs);
    if (!chart->out_of_control || !chart->runs)
        return false;
    for (const Findings *found = findings; found < findings + tasks; found++) {
        for (size_t i = 0; i < found->outside.count; i++)
            chart->out_of_control[chart->out_of_control_count++] = found->outside.items[i];
        for (size_t i = 0; i < found->runs.count; i++)
            insert_run(chart, found->runs.items[i]);
    }
    return true;
}

static bool make_chart(Job *job, Job *scratch, const wald_chart_request *request,
                       wald_control_chart *chart) {
    if (request->rows == 0)
        return fail(job, WALD_BAD_INPUT, "there are no samples to chart");
    if (request->kind != WALD_CHART_C && !request->sizes && request->size == 0)
        return fail(job, WALD_BAD_USAGE, "this chart needs the size of each sample, above 0");
    size_t tasks = (request->rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK;
    Charting charting = {request, chart,
                         .remembered = NEW(scratch, SizeLimits *, job->settings.threads),
                         .findings = NEW(scratch, Findings, tasks)};
    chart->count = request->rows;
    chart->points = NEW(job, wald_chart_point, request->rows);
    if (job_failed(job) || !choose_baseline(scratch, &charting) || !find_center(job, &charting) ||
        !check_limits(job, &charting))
        return false;
    chart->laney_sigma = request->kind == WALD_CHART_LANEY ? laney_sigma(&charting) : NAN;
    return parallel_for(scratch, "Charting", tasks, judge_rows, &charting) &&
           gather(job, charting.findings, tasks, chart);
}

wald_control_chart *wald_chart(const wald_chart_request *request, const wald_settings *settings,
                               wald_error *error) {
    Job job = job_begin(settings, error), scratch = job_fork(&job);
    wald_control_chart *chart = NEW_RESULT(&job, wald_control_chart);
    bool done = job_end(&scratch, chart && make_chart(&job, &scratch, request, chart));
    return job_finish(&job, done ? chart : NULL);
}
