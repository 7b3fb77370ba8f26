/* A payoff table as spreadsheets hold it: its prior, its options, and the workings around them. */
#include <math.h>
#include <string.h>

#include "formats/payoffs/grid.h"
#include "formats/payoffs/likelihoods.h"
#include "formats/payoffs/names.h"
#include "formats/payoffs/probabilities.h"
#include "model/model.h"
#include "table/cell.h"
#include "wald/payoffs.h"

typedef struct Prior {
    double *numbers; /* For each column; NaN where there is none. */
    size_t row;      /* NO_INDEX if they stand in the header. */
    double *spare;   /* Room for a row. */
} Prior;

/* The columns before one whose "probability" is the sum of theirs, 1 or 100; or else all. */
static size_t count_before_sum(const double *numbers, size_t count) {
    double before = 0;
    for (size_t column = 0; column < count; column++) {
        if (column >= 2 && is_complete(before) && fabs(numbers[column] - before) <= 1e-6 * before)
            return column;
        before += total_of(numbers + column, 1);
    }
    return count;
}

static bool holds_prior(const Grid *grid, const double *numbers) {
    return is_complete(total_of(numbers, count_before_sum(numbers, grid->columns.count)));
}

static bool find_named_prior(Job *job, const Grid *grid, Prior *prior) {
    for (size_t row = 0; row < grid->rows.count; row++) {
        if (!names_prior(grid->rows.names[row]))
            continue;
        if (prior->row != NO_INDEX)
            return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                           "'%s' and '%s' both give the probabilities; keep one",
                           grid->rows.names[prior->row], grid->rows.names[row]);
        prior->row = row;
    }
    return prior->row != NO_INDEX && grid_row(job, grid, prior->row, true, prior->numbers);
}

static bool find_likely_prior(Job *job, const Grid *grid, Prior *prior) {
    for (size_t row = 0; row < grid->rows.count; row++) {
        if (!may_name_prior(grid->rows.names[row]) ||
            !grid_row(job, grid, row, true, prior->numbers) || !holds_prior(grid, prior->numbers))
            continue;
        prior->row = row;
        return add_note(
            job, grid->notes,
            text_format(job, "'%s' is read as the states' probabilities.", grid->rows.names[row]));
    }
    return false;
}

static double number_in(const char *text, size_t length) {
    double value;
    return cell_read(cell_trim((Cell){text, length}), DECIMAL_UNKNOWN, &value) == SPELT_AS_TEXT
               ? NAN
               : value;
}

/* As Wald's own report has them, "high (30%)", or as "high (p = 0.3)". */
static bool find_prior_in_names(Job *job, const Grid *grid, Prior *prior) {
    for (size_t column = 0; column < grid->columns.count; column++) {
        const char *open = strrchr(grid->columns.names[column], '(');
        const char *start = open && strchr(open, '=') ? strchr(open, '=') : open;
        prior->numbers[column] = open ? number_in(start + 1, strcspn(start + 1, ")")) : NAN;
    }
    if (!choice_sums_to_one(total_of(prior->numbers, grid->columns.count)))
        return false;
    for (size_t column = 0; column < grid->columns.count; column++) {
        const char **name = &grid->columns.names[column];
        if (isnan(prior->numbers[column]))
            continue;
        Cell bare = cell_trim((Cell){*name, (size_t)(strrchr(*name, '(') - *name)});
        *name = text_copy(job, bare.text, bare.length);
    }
    return !job_failed(job);
}

/* Probabilities above the states' names pass for the sheet's header. */
static bool find_prior_above_names(Job *job, Grid *grid, Prior *prior) {
    for (size_t column = 0; column < grid->columns.count; column++) {
        const char *name = grid->columns.names[column];
        prior->numbers[column] = number_in(name, strlen(name));
        if (sheet_is_number(grid->sheet, 0, grid->columns.places[column]))
            return false;
    }
    if (!(total_of(prior->numbers, grid->columns.count) > 0))
        return false;
    for (size_t column = 0; column < grid->columns.count; column++)
        grid->columns.names[column] = sheet_text(job, grid->sheet, 0, grid->columns.places[column]);
    axis_remove(&grid->rows, 0);
    return !job_failed(job);
}

/* Turns the grid, if need be, so that the states run across. */
static bool find_prior(Job *job, Grid *grid, Prior *prior) {
    bool (*const ways[])(Job *, const Grid *, Prior *) = {find_named_prior, find_likely_prior,
                                                          find_prior_in_names};
    size_t room = grid->rows.count + grid->columns.count;
    *prior = (Prior){NEW(job, double, room), NO_INDEX, NEW(job, double, room)};
    for (size_t i = 0; i < 2 * COUNT_OF(ways) && !job_failed(job); i++) {
        if (ways[i / 2](job, grid, prior))
            return true;
        *grid = grid_turned(grid);
    }
    return !job_failed(job) &&
           (find_prior_above_names(job, grid, prior) ||
            fail_in(job, grid->sheet->name, 0, 0,
                    "there is no row named 'probability' or 'prior'; add one that says how likely "
                    "each state is"));
}

enum { EXPECTED, SUM, MEAN, LEAST, GREATEST, FIGURES };

/* Of an option's payoffs in the first `states` columns that have a probability. */
static void work_out(const double *payoffs, const double *prior, size_t states,
                     double figures[FIGURES]) {
    double weighted = 0, sum = 0, count = 0, least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0; i < states; i++) {
        if (isnan(prior[i]))
            continue;
        weighted += prior[i] * payoffs[i];
        sum += payoffs[i];
        count++;
        least = fmin(least, payoffs[i]);
        greatest = fmax(greatest, payoffs[i]);
    }
    memcpy(figures,
           (double[]){weighted / total_of(prior, states), sum, sum / count, least, greatest},
           FIGURES * sizeof *figures);
}

/* Whether a column holds one of the first `kinds` of figure for every option, perhaps rounded. */
static bool holds_figures(Job *job, const Grid *grid, const Prior *prior, size_t states,
                          size_t column, int kinds) {
    double *numbers = prior->spare, figures[FIGURES];
    unsigned possible = (1u << kinds) - 1;
    for (size_t row = 0; row < grid->rows.count && possible; row++) {
        if (!grid_row(job, grid, row, true, numbers))
            return false;
        work_out(numbers, prior->numbers, states, figures);
        double slack = 0.01 * fmax(fabs(figures[LEAST]), fabs(figures[GREATEST]));
        for (int kind = 0; kind < kinds && row != prior->row && !isnan(figures[SUM]); kind++)
            if (fabs(numbers[column] - figures[kind]) > slack)
                possible &= ~(1u << kind);
    }
    return possible;
}

/* Whether an empty column parts this one from the table, and it has no name. */
static bool is_beside_table(const Grid *grid, size_t column) {
    size_t place = grid->columns.places[column];
    return !grid->is_turned && !*grid->columns.names[column] &&
           sheet_field(grid->sheet, place) - sheet_field(grid->sheet, 0) > place;
}

/* A column whose probability is missing, or is the sum of the others. It may yet be a price to be
 * paid or, among counts, a state named "expected", so its name or its numbers must tell. */
static bool is_working(Job *job, const Grid *grid, const Prior *prior, size_t states,
                       size_t column) {
    const char *name = grid->columns.names[column];
    if (!isnan(prior->numbers[column]))
        return names_working(name) || holds_figures(job, grid, prior, states, column, SUM + 1);
    return is_beside_table(grid, column) || names_working(name) || may_name_figure(name) ||
           holds_figures(job, grid, prior, states, column, FIGURES) ||
           fail_in(job, grid->sheet->name, grid->sheet->header_line, 0,
                   "'%s' has no probability; give it one if it is a state, take it off each payoff "
                   "if it is a price to pay, and otherwise delete it",
                   name);
}

static bool leave_out_workings(Job *job, Grid *grid, Prior *prior, wald_payoffs *table) {
    if (!holds_prior(grid, prior->numbers))
        return true;
    size_t states = count_before_sum(prior->numbers, grid->columns.count);
    for (size_t column = grid->columns.count; column-- > 0 && !job_failed(job);) {
        const char *name = grid->columns.names[column];
        if ((column != states && !isnan(prior->numbers[column])) ||
            !is_working(job, grid, prior, states, column))
            continue;
        if (names_costs(name))
            table->cost_heading = name;
        grid_leave_out_column(job, grid, column, "it is not a state with a probability of its own");
        memmove(prior->numbers + column, prior->numbers + column + 1,
                (grid->columns.count - column) * sizeof(double));
        states -= column < states;
    }
    return !job_failed(job);
}

static bool read_states(Job *job, Grid *grid, wald_payoffs *table) {
    Prior prior;
    if (!find_prior(job, grid, &prior) || !leave_out_workings(job, grid, &prior, table))
        return false;
    table->states = axis_names(&grid->columns);
    table->prior = prior.numbers;
    if (prior.row == NO_INDEX)
        return normalize(job, grid, grid->sheet->header_line, "probability", prior.numbers);
    bool is_read = grid_row(job, grid, prior.row, false, prior.numbers) &&
                   normalize(job, grid, grid_line(grid, prior.row), grid->rows.names[prior.row],
                             prior.numbers);
    axis_remove(&grid->rows, prior.row);
    return is_read;
}

/* Whether the row after these options holds the greatest of their payoffs in each state, or the
 * least. Taken for an option, it would win. */
static bool holds_extremes(const double *payoffs, size_t options, size_t states) {
    bool is_greatest = true, is_least = true;
    for (size_t state = 0; state < states; state++) {
        double greatest = -INFINITY, least = INFINITY;
        for (size_t option = 0; option < options; option++) {
            greatest = fmax(greatest, payoffs[option * states + state]);
            least = fmin(least, payoffs[option * states + state]);
        }
        is_greatest &= payoffs[options * states + state] == greatest;
        is_least &= payoffs[options * states + state] == least;
    }
    return is_greatest || is_least;
}

static bool is_lone_figure(const double *numbers, size_t count) {
    size_t filled = 0;
    for (size_t i = 0; i < count; i++)
        filled += isnan(numbers[i]) ? 0 : 1;
    return filled <= 1 && filled < count;
}

static bool read_options(Job *job, Grid *grid, wald_payoffs *table) {
    size_t states = grid->columns.count;
    double *payoffs = NEW(job, double, grid->rows.count *states);
    for (size_t row = 0; row < grid->rows.count && !job_failed(job);) {
        double *numbers = payoffs + row * states;
        const char *name = grid->rows.names[row];
        bool is_named = row > 1 && (names_working(name) || may_name_extreme(name)) &&
                        grid_row(job, grid, row, true, numbers);
        bool is_extreme = is_named && holds_extremes(payoffs, row, states);
        if (is_named && names_working(name) && (is_extreme || is_lone_figure(numbers, states)))
            grid_leave_out(job, grid, row, "it sums up the options, and is not one");
        else if (is_extreme)
            return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                           "'%s' holds the best or the worst of the other payoffs in each state; "
                           "delete it or, if it is an option, move it to the top",
                           name);
        else
            grid_row(job, grid, row++, false, numbers);
    }
    table->options = axis_names(&grid->rows);
    table->payoffs = payoffs;
    return !job_failed(job) &&
           (grid->rows.count > 0 || fail_in(job, grid->sheet->name, 0, 0,
                                            "there are no options; add a row of payoffs for each"));
}

static const char *find_cost_heading(Job *job, const Sheet *sheet) {
    for (size_t i = 0; i < sheet->column_count; i++) {
        bool is_merged = i + 1 < sheet->column_count && !*sheet->names[i + 1];
        if ((i == 0 || is_merged) && names_costs(sheet->names[i]))
            return text_duplicate(job, sheet->names[i]);
    }
    for (size_t i = 0; i < sheet->titles.count; i++)
        if (names_costs(sheet->titles.items[i]))
            return text_duplicate(job, sheet->titles.items[i]);
    return NULL;
}

static bool read_payoffs(Job *job, const Sheet *sheet, wald_payoffs *table) {
    Grid grid;
    table->cost_heading = find_cost_heading(job, sheet);
    return grid_read(job, sheet, &table->notes, &grid) && read_states(job, &grid, table) &&
           read_options(job, &grid, table) && grid_check_names(job, &grid);
}

wald_payoffs *wald_payoffs_read(const wald_table *payoffs, const wald_table *test,
                                wald_error *error) {
    Job job = job_begin(NULL, error);
    wald_payoffs *table = NEW_RESULT(&job, wald_payoffs);
    bool read = table && read_payoffs(&job, payoffs, table) &&
                (!test || likelihoods_read(&job, test, table));
    return job_finish(&job, read && !job_failed(&job) ? table : NULL);
}
