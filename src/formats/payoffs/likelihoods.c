#include "formats/payoffs/likelihoods.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "formats/payoffs/probabilities.h"

typedef struct States {
    wald_strings names;
    Map positions;
} States;

static size_t find_state(const States *states, const char *name) {
    size_t found = map_get_name(&states->positions, name);
    for (size_t i = states->names.count; found == NO_INDEX && i-- > 0;)
        if (names_alike(states->names.items[i], name))
            found = i;
    return found;
}

static size_t count_states(const Grid *grid, const States *states) {
    size_t named = 0;
    for (size_t row = 0; row < grid->rows.count; row++)
        named += find_state(states, grid->rows.names[row]) != NO_INDEX;
    return named;
}

/* `spare` has room for a row. */
static bool rows_are_complete(Job *job, const Grid *grid, double *spare) {
    for (size_t row = 0; row < grid->rows.count; row++)
        if (!grid_row(job, grid, row, false, spare) ||
            !is_complete(total_of(spare, grid->columns.count)))
            return false;
    return true;
}

/* Signals are often named after the states. Then a mistyped state must not turn the table round, so
 * where any row has a state's name, it takes the columns' sums to show that states run across. */
static bool states_run_across(Job *job, const Grid *grid, const States *states, double *spare) {
    Grid turned = grid_turned(grid);
    size_t down = count_states(grid, states), across = count_states(&turned, states);
    if (down == 0 || across == 0)
        return across > 0;
    bool columns_are_complete = rows_are_complete(job, &turned, spare);
    if (rows_are_complete(job, grid, spare) != columns_are_complete)
        return columns_are_complete && (across >= down || down < grid->rows.count);
    return grid->rows.count != states->names.count && turned.rows.count == states->names.count;
}

/* With the states down. */
static bool read_test_grid(Job *job, const Sheet *sheet, const States *states, wald_strings *notes,
                           Grid *grid) {
    double *spare = NEW(job, double, sheet->row_count + sheet->column_count);
    if (!spare || !grid_read(job, sheet, notes, grid) || !grid_check_names(job, grid))
        return false;
    if (states_run_across(job, grid, states, spare))
        *grid = grid_turned(grid);
    Grid turned = grid_turned(grid);
    if (count_states(&turned, states) == 0 && rows_are_complete(job, &turned, spare) &&
        spare[0] != floor(spare[0]) && !rows_are_complete(job, grid, spare))
        return fail_in(job, sheet->name, 0, 0,
                       "the numbers sum to 1 for each result, not for each state; give how likely "
                       "each result is in each state, and Wald will apply Bayes' rule");
    return !job_failed(job);
}

static bool refuse_state(Job *job, const Grid *grid, size_t row, wald_strings states) {
    Suggestion search = {.typed = grid->rows.names[row]};
    for (size_t i = 0; i < states.count; i++)
        suggestion_offer(&search, states.items[i]);
    return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                   "'%s' is not a state in the payoff table%s", search.typed,
                   suggestion_hint(&search));
}

static bool read_rows(Job *job, const Grid *grid, const States *known, wald_payoffs *table) {
    wald_strings states = table->states;
    double *likelihoods = NEW(job, double, states.count * grid->columns.count);
    bool *seen = NEW(job, bool, states.count);
    if (!likelihoods || !seen)
        return false;
    for (size_t row = 0; row < grid->rows.count; row++) {
        size_t state = find_state(known, grid->rows.names[row]);
        if (state == NO_INDEX)
            return refuse_state(job, grid, row, states);
        if (seen[state])
            return fail_in(job, grid->sheet->name, grid_line(grid, row), 0,
                           "the state '%s' is there twice", states.items[state]);
        seen[state] = true;
        double *numbers = likelihoods + state * grid->columns.count;
        if (!grid_row(job, grid, row, false, numbers) ||
            !normalize(job, grid, grid_line(grid, row), grid->rows.names[row], numbers))
            return false;
    }
    for (size_t state = 0; state < states.count; state++)
        if (!seen[state])
            return fail_in(job, grid->sheet->name, 0, 0,
                           "the state '%s' is missing; add how likely each signal is in it",
                           states.items[state]);
    table->signals = axis_names(&grid->columns);
    table->likelihoods = likelihoods;
    return true;
}

bool likelihoods_read(Job *job, const Sheet *sheet, wald_payoffs *table) {
    Grid grid;
    States states = {table->states};
    for (size_t i = 0; i < states.names.count; i++)
        if (!map_put_name(job, &states.positions, states.names.items[i], i))
            return false;
    return read_test_grid(job, sheet, &states, &table->notes, &grid) &&
           read_rows(job, &grid, &states, table);
}
