/* Bringing operands into one table: the choice between looking through a formula and making it a
 * variable. */
#include <string.h>

#include "exact/tabulation/tabulator.h"

/* A formula that has a name is likely to be the model's state, so it becomes a variable sooner. One
 * that has none could not be named in a rule, and is looked through while the whole model is small.
 */
enum { SMALL_NAMED_TABLE = 16, SMALL_MODEL = 1 << 15 };

/* The layout of a table matters once it is larger than this. */
enum { LARGE_TABLE = 512 };

static bool is_in_other(const Factor *const *factors, size_t count, size_t which, size_t variable) {
    for (size_t i = 0; i < count; i++)
        if (factors[i] != factors[which] &&
            scope_find(factors[i]->scope, factors[i]->count, variable) != NO_INDEX)
            return true;
    return false;
}

/* Puts an operand's own variable in place of those that only it brings, if it has fewer states. */
static bool shrink(Tabulator *t, Form *form, const Factor **factors, size_t count, size_t which) {
    size_t brought = 1;
    for (size_t k = 0; k < form->direct.count; k++)
        if (!is_in_other(factors, count, which, form->direct.scope[k]))
            brought *= network_variable(t->network, form->direct.scope[k])->count;
    if (brought <= 2 || form->is_pinned)
        return true;
    size_t states = form_states(t, form);
    if (states == 0 || 8 * states > 7 * brought)
        return !job_failed(t->job);
    if (!form_give_variable(t, form))
        return false;
    for (size_t i = 0; i < count; i++)
        factors[i] = factors[i] == &form->direct ? form->own : factors[i];
    return true;
}

double forms_size(Tabulator *t, Form *const *forms, size_t count) {
    size_t seen[64];
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < forms[i]->direct.count; k++) {
            if (scope_find(seen, distinct, forms[i]->direct.scope[k]) != NO_INDEX)
                continue;
            if (distinct == COUNT_OF(seen))
                return INFINITY;
            seen[distinct++] = forms[i]->direct.scope[k];
        }
    return network_size(t->network, seen, distinct);
}

static const Factor **choose_factors(Tabulator *t, Form *const *forms, size_t count) {
    const Factor **factors = NEW(t->job, const Factor *, count);
    for (size_t i = 0; factors && i < count; i++)
        factors[i] = &forms[i]->direct;
    double size = forms_size(t, forms, count);
    /* A constant makes no table larger, and finding a formula's states means sorting its cells. */
    if (count == 2 && !forms[0]->direct.count && !forms[1]->name)
        return factors;
    bool is_small = t->outcomes <= SMALL_MODEL;
    double small_named = is_small ? SMALL_NAMED_TABLE : 4;
    double small_unnamed = is_small ? SMALL_MODEL : SMALL_TABLE;
    for (size_t i = 0; factors && i < count; i++)
        if (size > (forms[i]->name ? small_named : small_unnamed) &&
            factors[i] == &forms[i]->direct && !shrink(t, forms[i], factors, count, i))
            return NULL;
    return factors;
}

/* Chance that no decision knows is summed out first, so it is best as the fastest variable. */
static void put_unknown_last(const Tabulator *t, Indices *scope) {
    for (size_t i = scope->count; i-- > 0;) {
        size_t index = scope->items[i];
        const Variable *variable = network_variable(t->network, index);
        if (variable->table && !variable->is_decision && !t->is_pinned[variable->quantity]) {
            memmove(scope->items + i, scope->items + i + 1, (scope->count - 1 - i) * sizeof index);
            scope->items[scope->count - 1] = index;
            return;
        }
    }
}

bool join_forms(Tabulator *t, Form *const *forms, size_t count, Join *join) {
    Job *job = t->job;
    const Factor **factors = choose_factors(t, forms, count);
    Potentials inputs = {NEW(job, Potential *, count), count, count};
    *join = (Join){count, NEW(job, const double *, count)};
    if (!factors || !inputs.items || !join->cells)
        return false;
    for (size_t i = 0; i < count; i++) {
        join->cells[i] = factors[i]->cells;
        if (!(inputs.items[i] = potential_of_utility(job, factors[i])) ||
            !scope_extend(job, &join->scope, factors[i]->scope, factors[i]->count, NO_INDEX))
            return false;
    }
    if (!look_through(job, t->network, t->functions.items, &join->scope, &inputs))
        return false;
    double size = network_size(t->network, join->scope.items, join->scope.count);
    if (t->has_fixed_tables && size > LARGE_TABLE)
        put_unknown_last(t, &join->scope);
    if (!tabulator_afford(t, size, 0) || !tabulator_foresee(t, size) ||
        !walk_plan(job, t->network, inputs.items, inputs.count, &join->scope, &join->walk))
        return false;
    join->size = (size_t)size;
    walk_start(&join->walk);
    return true;
}

double *join_factor(Tabulator *t, const Join *join, Factor *factor) {
    double size = (double)join->size;
    double *cells = tabulator_afford(t, size, size) ? NEW(t->job, double, join->size) : NULL;
    *factor = (Factor){join->scope.count, join->scope.items, join->size, cells};
    return cells;
}

double *join_unless_repeated(Tabulator *t, const Join *join, ExprId id, const size_t operation[2],
                             Factor *result) {
    if (!is_shared(join->scope.count, join->size))
        return join_factor(t, join, result);
    recipe_start(t, id ? EVALUATED : APPLIED, join, id);
    recipe_add(t, operation, id ? 0 : 2 * sizeof *operation);
    double **cells = recipe_result(t, sizeof *cells);
    if (!cells || !*cells)
        return cells ? *cells = join_factor(t, join, result) : NULL;
    *result = (Factor){join->scope.count, join->scope.items, join->size, *cells};
    return NULL;
}

/* Unless a formula is looked up, the fastest variable is taken out of the walk. */
static void apply_in_rows(Join *join, Operator *apply, Op op, double *cells) {
    Walk *walk = &join->walk;
    bool has_rows = walk->free_count > 0 && walk->derived_count == 0;
    walk->free_count -= has_rows;
    size_t length = has_rows ? walk->extents[walk->free_count] : 1;
    const size_t *strides = walk->strides + walk->free_count * walk->width;
    size_t left = has_rows ? strides[0] : 0, right = has_rows ? strides[1] : 0;
    do {
        const double *a = join->cells[0] + walk->at[0], *b = join->cells[1] + walk->at[1];
        double *row = cells + join_cell(join);
        for (size_t k = 0; k < length; k++)
            row[k] = apply(op, a[k * left], b[k * right]);
    } while (walk_next(walk));
}

Form *form_apply(Tabulator *t, Operator *apply, Op op, Form *a, Form *b) {
    Form *result = NEW(t->job, Form, 1);
    Join join;
    if (!result || !a || !b || !join_forms(t, (Form *[]){a, b}, 2, &join))
        return NULL;
    double *cells =
        join_unless_repeated(t, &join, 0, (size_t[]){(size_t)apply, op}, &result->direct);
    if (cells)
        apply_in_rows(&join, apply, op, cells);
    result->is_done = true;
    result->latest = MAX(a->latest, b->latest);
    return job_failed(t->job) ? NULL : result;
}
