/* Tables of values, and the variables that are made from them. */
#include "base/sort.h"
#include "exact/elimination/schedule.h"
#include "exact/tabulation/tabulator.h"

/* A sum whose terms share no unit has as many values as outcomes. These limits stop it within about
 * a second; --method exact lifts that on cells. */
enum { MOST_STATES = 1 << 20, MOST_CELLS = 1 << 23 };

/* Tabulating a cell costs about as much as this many steps of an elimination. */
enum { STEPS_A_CELL = 12 };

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

bool tabulator_foresee(Tabulator *t, double cells) {
    return exact_affordable(t->job, 0, t->work + STEPS_A_CELL * cells);
}

size_t tabulator_add(Tabulator *t, Variable draft) {
    Network *network = t->network;
    bool has_states =
        draft.quantity != NO_INDEX && model_quantity(t->model, draft.quantity)->state_count > 0;
    network->is_cut |= draft.is_cut;
    t->outcomes *= draft.function ? 1 : (double)draft.count;
    draft.rows = (size_t)network_size(network, draft.parents, draft.parent_count);
    draft.observed = NO_INDEX;
    for (size_t i = 0; !has_states && i < draft.parent_count; i++)
        draft.is_cut |= network_variable(network, draft.parents[i])->is_cut;
    if (!note_prior(t, &draft) || !PUSH(t->job, &network->variables, draft))
        return NO_INDEX;
    size_t index = network->variables.count - 1;
    if (draft.quantity != NO_INDEX)
        t->variable_of[draft.quantity] = index;
    Potential *function = draft.function ? potential_of(t->job, network, index) : NULL;
    return !job_failed(t->job) && PUSH(t->job, &t->functions, function) ? index : NO_INDEX;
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
    t->functions.items[variable] = NULL;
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
    sort_numbers(values->items + fixed, values->count - fixed);
    for (size_t rank = 0; rank < values->count; rank++)
        ranks[coder_add(scratch, coder, values->items[rank])] = (uint32_t)rank;
    for (size_t cell = 0; cell < size; cell++)
        function[cell] = ranks[function[cell]];
    return true;
}

/* Whole numbers in a short range, as sums of counts are, need no hashing. Gives NULL for others. */
static uint32_t *mark_whole(Job *scratch, const Factor *factor, double *least, size_t *range) {
    double greatest = *least = factor->cells[0];
    for (size_t cell = 0; cell < factor->size; cell++) {
        double value = factor->cells[cell];
        if (!(fabs(value) < 0x1p52) || value != (double)(int64_t)value)
            return NULL;
        *least = MIN(value, *least);
        greatest = MAX(value, greatest);
    }
    if (greatest - *least >= fmin((double)factor->size, MOST_STATES))
        return NULL;
    *range = (size_t)(greatest - *least) + 1;
    uint32_t *marks = NEW(scratch, uint32_t, *range);
    for (size_t cell = 0; marks && cell < factor->size; cell++)
        marks[(int64_t)(factor->cells[cell] - *least)] = 1;
    return marks;
}

static bool encode_whole(Job *job, Job *scratch, const Factor *factor, Values *states,
                         uint32_t *codes) {
    double least = 0;
    size_t range = 0;
    uint32_t *ranks = mark_whole(scratch, factor, &least, &range);
    if (!ranks || !RESERVE(job, states, range))
        return false;
    for (size_t offset = 0; offset < range; offset++) {
        if (!ranks[offset])
            continue;
        ranks[offset] = (uint32_t)states->count;
        states->items[states->count++] = least + (double)offset;
    }
    for (size_t cell = 0; cell < factor->size; cell++)
        codes[cell] = ranks[(int64_t)(factor->cells[cell] - least)];
    return true;
}

/* Leaves `states` empty if there are too many. */
static bool encode(Tabulator *t, const Factor *factor, const Values *first, Values *states,
                   const uint32_t **function) {
    uint32_t *codes = NEW(t->job, uint32_t, factor->size);
    Job scratch = job_fork(t->job);
    *function = codes;
    if (codes && first->count == 0 && encode_whole(t->job, &scratch, factor, states, codes))
        return job_end(&scratch, true);
    Coder coder = {0};
    bool ok = codes && !job_failed(t->job);
    for (size_t i = 0; ok && i < first->count; i++)
        ok = coder_add(&scratch, &coder, first->items[i]) != NO_INDEX;
    ok = ok && number_cells(&scratch, &coder, factor, codes);
    size_t count = coder.values.count;
    if (!ok || count > MOST_STATES)
        return job_end(&scratch, ok);
    ok = renumber(&scratch, &coder, first->count, codes, factor->size);
    *states = (Values){COPY(t->job, double, coder.values.items, count), count, count};
    return job_end(&scratch, ok && states->items);
}

/* The last chance variable of a scope that has parents, all of them there too; or NO_INDEX. */
static size_t find_dependent(const Network *network, const Factor *factor) {
    for (size_t i = factor->count; i-- > 0;) {
        const Variable *variable = network_variable(network, factor->scope[i]);
        bool is_within = variable->table && !variable->is_decision && variable->parent_count > 0;
        for (size_t k = 0; is_within && k < variable->parent_count; k++)
            is_within = scope_find(factor->scope, factor->count, variable->parents[k]) != NO_INDEX;
        if (is_within)
            return factor->scope[i];
    }
    return NO_INDEX;
}

/* Cells that the variable's table rules out take a value that can arise. Otherwise a stock less the
 * part of it that is sold could be negative, and would have more states in each period. */
static bool encode_possible(Tabulator *t, const Factor *factor, size_t dependent, Form *coded) {
    Job scratch = job_fork(t->job);
    Potential *table = potential_of(&scratch, t->network, dependent);
    double *cells = NEW(&scratch, double, factor->size), possible = NAN;
    Indices scope = {(size_t *)factor->scope, factor->count};
    Walk walk;
    if (!table || !cells || !walk_plan(&scratch, t->network, &table, 1, &scope, &walk))
        return job_end(&scratch, false);
    for (int pass = 0; pass < 2; pass++) /* The first finds a value for the second to start with. */
        do {
            possible = table->weights[walk.at[0]] > 0 ? factor->cells[walk.at[1]] : possible;
            cells[walk.at[1]] = possible;
        } while (walk_next(&walk));
    return job_end(&scratch, encode(t, &(Factor){.size = factor->size, .cells = cells},
                                    &(Values){0}, &coded->states, &coded->function));
}

/* What is ruled out goes by the variable's table, and by where it and its parents stand. */
static Form *dependent_result(Tabulator *t, const Factor *factor, size_t dependent) {
    const Variable *variable = network_variable(t->network, dependent);
    if (!is_shared(factor->count, factor->size))
        return NEW(t->job, Form, 1);
    recipe_start(t, RULED_OUT, NULL, 0);
    recipe_add(t, (const void *[]){factor->cells, variable->table}, 2 * sizeof(void *));
    for (size_t k = 0; k <= variable->parent_count; k++) {
        size_t member = k < variable->parent_count ? variable->parents[k] : dependent;
        size_t position = scope_find(factor->scope, factor->count, member);
        recipe_add(t, &position, sizeof position);
    }
    return recipe_result(t, sizeof(Form));
}

static bool encode_once(Tabulator *t, const Factor *factor, const Values *first, Values *states,
                        const uint32_t **function) {
    size_t dependent =
        t->has_fixed_tables && !first->count ? find_dependent(t->network, factor) : NO_INDEX;
    Form *coded = dependent == NO_INDEX
                      ? table_result(t, ENCODED, factor, first->items, sizeof(Form))
                      : dependent_result(t, factor, dependent);
    if (!coded ||
        (!coded->function &&
         !(dependent == NO_INDEX ? encode(t, factor, first, &coded->states, &coded->function)
                                 : encode_possible(t, factor, dependent, coded))))
        return false;
    *states = coded->states;
    *function = coded->function;
    return true;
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
    if (!encode_once(t, from, &(Values){(double *)states, count}, &found, &function))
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

size_t form_states(Tabulator *t, Form *form) {
    if (!form->own && !form->is_coded &&
        !encode_once(t, &form->direct, &(Values){0}, &form->states, &form->function))
        return 0;
    form->is_coded = true;
    return form->own ? form->own->size : form->states.count;
}

bool form_give_variable(Tabulator *t, Form *form) {
    if (form->own)
        return true;
    const char *name = form_name(t, form);
    size_t variable = add_function(t, &form->direct, name, NO_INDEX, &form->states, form->function);
    return name && variable != NO_INDEX && (form->own = value_of(t, variable));
}

bool sums_add(Tabulator *t, Sums *sums, const Factor *factor) {
    Job *job = t->job;
    const void *key = factor->count ? (const void *)factor->scope : "";
    size_t length = factor->count * sizeof *factor->scope;
    size_t position = map_get(&sums->scopes, key, length);
    if (position == NO_INDEX)
        return map_put(job, &sums->scopes, key, length, sums->factors.count) &&
               PUSH(job, &sums->factors, *factor);
    Factor *sum = &sums->factors.items[position];
    double *cells = (double *)sum->cells;
    if (sums != &t->log_likelihoods && is_shared(sum->count, sum->size)) {
        double **made = table_result(t, SUMMED, sum, factor->cells, sizeof *made);
        bool is_repeat = made && *made;
        if (!made || (!is_repeat && !(*made = COPY(job, double, cells, sum->size))))
            return false;
        sum->cells = cells = *made;
        if (is_repeat)
            return true;
    }
    for (size_t cell = 0; cell < factor->size; cell++)
        cells[cell] += factor->cells[cell];
    return true;
}
