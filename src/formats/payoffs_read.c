/* Payoff and likelihood tables, as spreadsheets hold them. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "model/model.h"
#include "table/table.h"
#include "wald/payoffs.h"

typedef LIST(const char *) Strings;

/* Numbers with a name for each row and column. */
typedef struct Grid {
    const Sheet *sheet;
    wald_strings rows, columns;
    const double **numbers; /* For each column of the sheet that counts. */
    bool is_turned;         /* Its rows are the sheet's columns. */
} Grid;

static double grid_at(const Grid *grid, size_t row, size_t column) {
    return grid->is_turned ? grid->numbers[row][column] : grid->numbers[column][row];
}

static void turn(Grid *grid) {
    *grid = (Grid){grid->sheet, grid->columns, grid->rows, grid->numbers, !grid->is_turned};
}

static size_t grid_line(const Grid *grid, size_t row) {
    return grid->is_turned ? grid->sheet->header_line : sheet_line(grid->sheet, row);
}

static bool names_prior(const char *name) {
    static const char *const names[] = {"probability", "probabilities",     "prior",
                                        "priors",      "prior probability", "prior probabilities"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names_alike(name, names[i]))
            return true;
    return false;
}

static size_t count_numbers(const Sheet *sheet, size_t column) {
    size_t count = 0;
    for (size_t row = 0; row < sheet->row_count; row++)
        count += sheet_is_number(sheet, row, column);
    return count;
}

/* The column that names a prior; or else the first, unless it is numbers and the last is text. */
static size_t find_label_column(Job *job, const Sheet *sheet) {
    for (size_t column = 0; column < sheet->column_count; column++) {
        for (size_t row = 0; row < sheet->row_count; row++) {
            const char *text =
                sheet_is_number(sheet, row, column) ? NULL : sheet_text(job, sheet, row, column);
            if (text && names_prior(text))
                return column;
        }
    }
    size_t last = sheet->column_count - 1;
    return count_numbers(sheet, 0) == sheet->row_count && count_numbers(sheet, last) == 0 ? last
                                                                                          : 0;
}

static bool check_names(Job *job, const Grid *grid) {
    Map seen = {0};
    for (size_t row = 0; row < grid->rows.count; row++) {
        const char *name = grid->rows.items[row], *what = grid->is_turned ? "column" : "row";
        if (!*name)
            return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                           "a %s of numbers has no name; give it one", what);
        if (map_get_name(&seen, name) != NO_INDEX)
            return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                           "two %ss are named '%s'; rename one", what, name);
        if (!map_put_name(job, &seen, name, row))
            return false;
    }
    return true;
}

static bool ends_in_totals(const Grid *grid) {
    size_t last = grid->columns.count - 1;
    if (last < 2 || !(names_alike(grid->columns.items[last], "total") ||
                      names_alike(grid->columns.items[last], "sum")))
        return false;
    for (size_t row = 0; row < grid->rows.count; row++) {
        double sum = 0;
        for (size_t column = 0; column < last; column++)
            sum += grid_at(grid, row, column);
        if (fabs(sum - grid_at(grid, row, last)) > 1e-6 * fabs(sum))
            return false;
    }
    return true;
}

static bool note(Job *job, Strings *notes, const Sheet *sheet, const char *column,
                 const char *reason) {
    const char *sentence =
        text_format(job, "The column '%s' of %s is left out: %s.", column, sheet->name, reason);
    return sentence && PUSH(job, notes, sentence);
}

static bool read_grid(Job *job, const Sheet *sheet, Grid *grid, Strings *notes) {
    size_t labels = find_label_column(job, sheet);
    Strings names = {0};
    Indices columns = {0};
    for (size_t column = 0; column < sheet->column_count && sheet_require_rows(job, sheet);
         column++) {
        const char *name = text_duplicate(job, sheet->names[column]);
        if (!name || column == labels)
            continue;
        if (count_numbers(sheet, column) == 0)
            note(job, notes, sheet, name, "it holds no numbers");
        else if (!PUSH(job, &names, name) || !PUSH(job, &columns, column))
            return false;
    }
    if (columns.count == 0)
        return fail_in(job, sheet->name, sheet->header_line, 0,
                       "the table needs a column of names and then columns of numbers");
    *grid = (Grid){sheet,
                   {sheet->row_count, sheet_texts(job, sheet, labels)},
                   {names.count, names.items},
                   NEW(job, const double *, columns.count)};
    if (job_failed(job) ||
        !sheet_number_columns(job, sheet, columns.count, columns.items, grid->numbers))
        return false;
    if (ends_in_totals(grid))
        note(job, notes, sheet, names.items[--grid->columns.count], "it is the sum of the others");
    Grid turned = *grid;
    turn(&turned);
    return check_names(job, grid) && check_names(job, &turned);
}

static double row_total(const Grid *grid, size_t row) {
    double total = 0;
    for (size_t column = 0; column < grid->columns.count; column++)
        total += grid_at(grid, row, column);
    return total;
}

/* Probabilities or percentages. */
static bool row_is_complete(const Grid *grid, size_t row) {
    double total = row_total(grid, row);
    return choice_sums_to_one(total) || choice_sums_to_one(total / 100);
}

static bool read_probabilities(Job *job, const Grid *grid, size_t row, double *probabilities) {
    const char *file = grid->sheet->name, *name = grid->rows.items[row];
    double total = row_total(grid, row);
    bool are_counts = total > 0 && isfinite(total);
    for (size_t column = 0; column < grid->columns.count; column++) {
        double cell = grid_at(grid, row, column);
        if (cell < 0)
            return fail_in(job, file, grid_line(grid, row), 0,
                           "'%s' has %g for '%s', but a probability cannot be negative", name, cell,
                           grid->columns.items[column]);
        are_counts &= cell == floor(cell);
        probabilities[column] = fabs(total - 1) < 1e-15 ? cell : cell / total;
    }
    return are_counts || row_is_complete(grid, row) ||
           fail_in(job, file, grid_line(grid, row), 0,
                   "the numbers for '%s' sum to %.10g; they must be probabilities that sum to 1 (a "
                   "third can be written 1/3), or whole counts",
                   name, total);
}

static size_t find_prior(wald_strings names, size_t from) {
    for (size_t i = from; i < names.count; i++)
        if (names_prior(names.items[i]))
            return i;
    return NO_INDEX;
}

static bool read_payoffs(Job *job, Grid *grid, wald_payoffs *table) {
    if (find_prior(grid->rows, 0) == NO_INDEX)
        turn(grid);
    size_t prior_row = find_prior(grid->rows, 0), states = grid->columns.count, count = 0;
    if (prior_row == NO_INDEX)
        return fail_in(job, grid->sheet->name, 0, 0,
                       "there is no row named 'probability' or 'prior'; add one that says how "
                       "likely each state is");
    size_t another = find_prior(grid->rows, prior_row + 1);
    if (another != NO_INDEX)
        return fail_in(job, grid->sheet->name, grid_line(grid, another), 0,
                       "'%s' and '%s' both give the probabilities; keep one",
                       grid->rows.items[prior_row], grid->rows.items[another]);
    if (grid->rows.count == 1)
        return fail_in(job, grid->sheet->name, 0, 0,
                       "there are no options; add a row of payoffs for each");
    double *prior = NEW(job, double, states), *payoffs = NEW(job, double, grid->rows.count *states);
    const char **options = NEW(job, const char *, grid->rows.count);
    if (job_failed(job) || !read_probabilities(job, grid, prior_row, prior))
        return false;
    for (size_t row = 0; row < grid->rows.count; row++) {
        if (row == prior_row)
            continue;
        for (size_t state = 0; state < states; state++)
            payoffs[count * states + state] = grid_at(grid, row, state);
        options[count++] = grid->rows.items[row];
    }
    *table = (wald_payoffs){grid->columns, {count, options}, prior, payoffs};
    return true;
}

static size_t find_name(wald_strings names, const char *wanted) {
    size_t alike = NO_INDEX;
    for (size_t i = 0; i < names.count; i++) {
        if (strcmp(names.items[i], wanted) == 0)
            return i;
        if (names_alike(names.items[i], wanted))
            alike = i;
    }
    return alike;
}

static size_t count_states(const Grid *grid, wald_strings states) {
    size_t named = 0;
    for (size_t row = 0; row < grid->rows.count; row++)
        named += find_name(states, grid->rows.items[row]) != NO_INDEX;
    return named;
}

static bool rows_are_complete(const Grid *grid) {
    for (size_t row = 0; row < grid->rows.count; row++)
        if (!row_is_complete(grid, row))
            return false;
    return true;
}

/* Signals are often named after the states. Then a mistyped state must not turn the table round, so
 * where any row has a state's name, it takes the columns' sums to show that states run across. */
static bool states_run_across(const Grid *grid, const Grid *turned, wald_strings states) {
    size_t down = count_states(grid, states), across = count_states(turned, states);
    if (down == 0 || across == 0)
        return across > 0;
    if (rows_are_complete(grid) != rows_are_complete(turned))
        return rows_are_complete(turned) && (across >= down || down < grid->rows.count);
    return grid->rows.count != states.count && turned->rows.count == states.count;
}

static bool refuse_state(Job *job, const Grid *grid, size_t row, wald_strings states) {
    Suggestion search = {.typed = grid->rows.items[row]};
    for (size_t i = 0; i < states.count; i++)
        suggestion_offer(&search, states.items[i]);
    return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                   "'%s' is not a state in the payoff table%s", search.typed,
                   suggestion_hint(&search));
}

static bool read_test(Job *job, Grid *grid, wald_payoffs *table) {
    wald_strings states = table->states;
    Grid turned = *grid;
    turn(&turned);
    if (states_run_across(grid, &turned, states))
        *grid = turned;
    double *likelihoods = NEW(job, double, states.count * grid->columns.count);
    bool *seen = NEW(job, bool, states.count);
    if (!likelihoods || !seen)
        return false;
    for (size_t row = 0; row < grid->rows.count; row++) {
        size_t state = find_name(states, grid->rows.items[row]);
        if (state == NO_INDEX)
            return refuse_state(job, grid, row, states);
        if (seen[state])
            return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                           "the state '%s' is there twice", states.items[state]);
        seen[state] = true;
        if (!read_probabilities(job, grid, row, likelihoods + state * grid->columns.count))
            return false;
    }
    for (size_t state = 0; state < states.count; state++)
        if (!seen[state])
            return fail_in(job, grid->sheet->name, 0, 0,
                           "the state '%s' is missing; add how likely each signal is in it",
                           states.items[state]);
    table->signals = grid->columns;
    table->likelihoods = likelihoods;
    return true;
}

wald_payoffs *wald_payoffs_read(const wald_table *payoffs, const wald_table *test,
                                wald_error *error) {
    Job job = job_begin(NULL, error);
    wald_payoffs *table = NEW_RESULT(&job, wald_payoffs);
    Strings notes = {0};
    Grid grid;
    bool read = table && read_grid(&job, payoffs, &grid, &notes) &&
                read_payoffs(&job, &grid, table) &&
                (!test || (read_grid(&job, test, &grid, &notes) && read_test(&job, &grid, table)));
    if (read)
        table->notes = (wald_strings){notes.count, notes.items};
    return job_finish(&job, read && !job_failed(&job) ? table : NULL);
}
