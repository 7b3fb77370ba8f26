/* Tables of values, and the choice between looking through a formula and making it a variable. */
#include "base/text.h"
#include "exact/elimination/schedule.h"
#include "exact/tabulation/tabulator.h"

/* A sum whose terms share no unit has as many values as outcomes. These limits stop it within about
 * a second; --method exact lifts that on cells. */
enum { MOST_STATES = 1 << 20, MOST_CELLS = 1 << 23 };

/* Tabulating a cell costs about as much as this many steps of an elimination. */
enum { STEPS_A_CELL = 4 };

size_t coder_add(Job *job, Coder *coder, double value) {
    double key = isnan(value) ? NAN : value == 0 ? 0 : value;
    size_t position = map_get(&coder->positions, &key, sizeof key);
    if (position != NO_INDEX)
        return position;
    const double *kept = COPY(job, double, &key, 1);
    position = coder->values.count;
    return kept && PUSH(job, &coder->values, key) &&
                   map_put(job, &coder->positions, kept, sizeof key, position)
               ? position
               : NO_INDEX;
}

bool tabulator_afford(Tabulator *t, double cells, double steps) {
    t->work += STEPS_A_CELL * steps;
    if (cells > MOST_CELLS && t->job->settings.method != WALD_EXACT)
        return fail(t->job, WALD_TOO_LARGE, "one exact table would need %.3g cells", cells);
    return exact_affordable(t->job, cells * sizeof(double), t->work) &&
           (steps < 1e4 || job_progress(t->job, "making tables", NAN));
}

size_t tabulator_add(Tabulator *t, Variable draft) {
    Network *network = t->network;
    bool has_states =
        draft.quantity != NO_INDEX && model_quantity(t->model, draft.quantity)->state_count > 0;
    network->is_cut |= draft.is_cut;
    draft.rows = (size_t)network_size(network, draft.parents, draft.parent_count);
    draft.observed = NO_INDEX;
    for (size_t i = 0; !has_states && i < draft.parent_count; i++)
        draft.is_cut |= network_variable(network, draft.parents[i])->is_cut;
    if (!PUSH(t->job, &network->variables, draft))
        return NO_INDEX;
    if (draft.quantity != NO_INDEX)
        t->variable_of[draft.quantity] = network->variables.count - 1;
    return network->variables.count - 1;
}

static const Factor *value_of(Tabulator *t, size_t index) {
    const Variable *variable = network_variable(t->network, index);
    Factor value = {1, COPY(t->job, size_t, &index, 1), variable->count, variable->values};
    if (!value.scope)
        return NULL;
    if (variable->observed != NO_INDEX)
        value = (Factor){.size = 1, .cells = variable->values + variable->observed};
    else if (variable->count == 1 && !variable->is_cut)
        value.count = 0;
    return COPY(t->job, Factor, &value, 1);
}

bool form_become(Tabulator *t, Form *form, size_t variable) {
    const Factor *value = value_of(t, variable);
    if (value)
        *form = (Form){*value, .is_done = true, .is_pinned = true, .latest = form->latest};
    return value;
}

/* Numbers the cells' values after those that the coder has. Stops once there are too many. */
static bool number_cells(Job *scratch, Coder *coder, const Factor *factor, uint32_t *function) {
    for (size_t cell = 0; cell < factor->size && coder->values.count <= MOST_STATES; cell++) {
        size_t position = coder_add(scratch, coder, factor->cells[cell]);
        if (position == NO_INDEX)
            return false;
        function[cell] = (uint32_t)position;
    }
    return true;
}

/* Sorts the values after the first `fixed`, and renumbers the cells to match. */
static bool renumber(Job *scratch, Coder *coder, size_t fixed, uint32_t *function, size_t size) {
    Values *values = &coder->values;
    uint32_t *ranks = NEW(scratch, uint32_t, values->count);
    if (!ranks)
        return false;
    sort_values(&(Values){values->items + fixed, values->count - fixed});
    for (size_t rank = 0; rank < values->count; rank++)
        ranks[coder_add(scratch, coder, values->items[rank])] = (uint32_t)rank;
    for (size_t cell = 0; cell < size; cell++)
        function[cell] = ranks[function[cell]];
    return true;
}

/* Leaves `states` empty if there are too many. */
static bool encode(Tabulator *t, const Factor *factor, const Values *first, Values *states,
                   const uint32_t **function) {
    uint32_t *codes = NEW(t->job, uint32_t, factor->size);
    Job scratch = job_fork(t->job);
    Coder coder = {0};
    bool ok = codes;
    for (size_t i = 0; ok && i < first->count; i++)
        ok = coder_add(&scratch, &coder, first->items[i]) != NO_INDEX;
    ok = ok && number_cells(&scratch, &coder, factor, codes);
    size_t count = coder.values.count;
    if (!ok || count > MOST_STATES)
        return job_end(&scratch, ok);
    ok = renumber(&scratch, &coder, first->count, codes, factor->size);
    *states = (Values){COPY(t->job, double, coder.values.items, count), count, count};
    *function = codes;
    return job_end(&scratch, ok && states->items);
}

static size_t add_function(Tabulator *t, const Factor *from, const char *name, size_t quantity,
                           const Values *states, const uint32_t *function) {
    return tabulator_add(t, (Variable){name, quantity, states->count, states->items,
                                       .parent_count = from->count, .parents = from->scope,
                                       .function = function});
}

size_t form_variable(Tabulator *t, Form *form, size_t quantity, const double *states,
                     size_t count) {
    const Factor *from = form->own ? form->own : &form->direct;
    const char *name = model_quantity(t->model, quantity)->name;
    Values found = {0};
    const uint32_t *function = NULL;
    if (!encode(t, from, &(Values){(double *)states, count}, &found, &function))
        return NO_INDEX;
    if (found.count == 0) {
        job_record(t->job, WALD_TOO_LARGE, "'%s' has over a million values", name);
        return NO_INDEX;
    }
    size_t variable = add_function(t, from, name, quantity, &found, function);
    if (variable != NO_INDEX && !form->own && !(form->own = value_of(t, variable)))
        return NO_INDEX;
    return variable;
}

static bool give_own_variable(Tabulator *t, Form *form) {
    const char *name = form->name;
    if (!name)
        name = text_format(t->job, "subtotal after %s",
                           model_quantity(t->model, form->latest - 1)->name);
    size_t variable = add_function(t, &form->direct, name, NO_INDEX, &form->states, form->function);
    return name && variable != NO_INDEX && (form->own = value_of(t, variable));
}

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
    if (!form->own && !form->is_coded &&
        !encode(t, &form->direct, &(Values){0}, &form->states, &form->function))
        return false;
    form->is_coded = true;
    size_t states = form->own ? form->own->size : form->states.count;
    if (states == 0 || 8 * states > 7 * brought)
        return true;
    if (!form->own && !give_own_variable(t, form))
        return false;
    for (size_t i = 0; i < count; i++)
        factors[i] = factors[i] == &form->direct ? form->own : factors[i];
    return true;
}

static bool unite(Job *job, const Factor *const *factors, size_t count, Indices *scope) {
    scope->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!scope_extend(job, scope, factors[i]->scope, factors[i]->count, NO_INDEX))
            return false;
    for (size_t i = 1; i < scope->count; i++)
        for (size_t k = i; k > 0 && scope->items[k - 1] > scope->items[k]; k--) {
            size_t later = scope->items[k - 1];
            scope->items[k - 1] = scope->items[k];
            scope->items[k] = later;
        }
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

bool join_forms(Tabulator *t, Form *const *forms, size_t count, Join *join) {
    Job *job = t->job;
    const Factor **factors = NEW(job, const Factor *, count);
    Potential **inputs = NEW(job, Potential *, count);
    *join = (Join){count, NEW(job, const double *, count)};
    if (!factors || !inputs || !join->cells)
        return false;
    for (size_t i = 0; i < count; i++)
        factors[i] = &forms[i]->direct;
    bool is_large = forms_size(t, forms, count) > SMALL_TABLE;
    for (size_t i = 0; is_large && i < count; i++)
        if (factors[i] == &forms[i]->direct && !shrink(t, forms[i], factors, count, i))
            return false;
    if (!unite(job, factors, count, &join->scope))
        return false;
    double size = network_size(t->network, join->scope.items, join->scope.count);
    if (!tabulator_afford(t, size, size))
        return false;
    join->size = (size_t)size;
    for (size_t i = 0; i < count; i++) {
        join->cells[i] = factors[i]->cells;
        if (!(inputs[i] = potential_of_utility(job, factors[i])))
            return false;
    }
    return walk_plan(job, t->network, inputs, count, &join->scope, &join->walk);
}

double *join_factor(Tabulator *t, const Join *join, Factor *factor) {
    double *cells = NEW(t->job, double, join->size);
    *factor = (Factor){join->scope.count, join->scope.items, join->size, cells};
    return cells;
}

Form *form_apply(Tabulator *t, Operator *apply, Op op, Form *a, Form *b) {
    Form *result = NEW(t->job, Form, 1);
    Join join;
    if (!result || !a || !b || !join_forms(t, (Form *[]){a, b}, 2, &join))
        return NULL;
    double *cells = join_factor(t, &join, &result->direct);
    if (!cells)
        return NULL;
    const size_t *at = join.walk.at;
    do
        cells[at[2]] = apply(op, join.cells[0][at[0]], join.cells[1][at[1]]);
    while (walk_next(&join.walk));
    result->is_done = true;
    result->latest = a->latest > b->latest ? a->latest : b->latest;
    return result;
}

bool sums_add(Job *job, Sums *sums, const Factor *factor) {
    const void *key = factor->count ? (const void *)factor->scope : "";
    size_t length = factor->count * sizeof *factor->scope;
    size_t position = map_get(&sums->scopes, key, length);
    if (position == NO_INDEX)
        return map_put(job, &sums->scopes, key, length, sums->factors.count) &&
               PUSH(job, &sums->factors, *factor);
    double *cells = (double *)sums->factors.items[position].cells;
    for (size_t cell = 0; cell < factor->size; cell++)
        cells[cell] += factor->cells[cell];
    return true;
}
