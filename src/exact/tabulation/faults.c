/* An invalid cell is an error only if it can happen. One elimination, with the invalid cells as its
 * terms, settles that for all of them and finds an outcome to show. */
#include "base/text.h"
#include "exact/elimination/buckets.h"
#include "exact/tabulation/tabulator.h"
#include "model/build.h"

bool note_faults(Tabulator *t, Factor *factor, bool finite, Fault fault) {
    double *cells = (double *)factor->cells, *mask = NULL;
    for (size_t cell = 0; cell < factor->size; cell++) {
        if (!isnan(cells[cell]) && !(finite && isinf(cells[cell])))
            continue;
        if (!mask) {
            mask = NEW(t->job, double, factor->size);
            factor->cells = cells = COPY(t->job, double, cells, factor->size);
        }
        if (!mask || !cells)
            return false;
        mask[cell] = 1;
        cells[cell] = 0;
    }
    fault.mask = (Factor){factor->count, factor->scope, factor->size, mask};
    return !mask || PUSH(t->job, &t->faults, fault);
}

bool note_faulty_state(Tabulator *t, size_t index) {
    const Variable *variable = network_variable(t->network, index);
    if (!isnan(variable->values[variable->count - 1]))
        return true;
    Factor values = {1, COPY(t->job, size_t, &index, 1), variable->count, variable->values};
    return values.scope &&
           note_faults(t, &values, false, (Fault){FAULTY_QUANTITY, variable->quantity});
}

static bool refuse_no_option(Tabulator *t, const Fault *fault, const size_t *states) {
    Text situation = {0};
    for (size_t i = 0; i < fault->mask.count; i++) {
        const Variable *known = network_variable(t->network, fault->mask.scope[i]);
        text_print(t->job, &situation, "%s%s = %s",
                   i ? list_separator(i, fault->mask.count, " and ") : " when ", known->name,
                   model_show(t->job, t->model, known->values[states[fault->mask.scope[i]]]));
    }
    const Quantity *decision = model_quantity(t->model, fault->quantity);
    return fail_at(t->job, decision->place,
                   "'%s' has no option left%s; add one, or guard the whole decision with `when`",
                   decision->name, text_string(&situation));
}

static bool refuse_condition(Tabulator *t, const Fault *fault) {
    Model *copy = model_copy(t->job, t->model);
    size_t named =
        copy ? model_add_hidden(t->job, copy, "observe", fault->place, fault->condition) : NO_INDEX;
    return named != NO_INDEX && model_blame(t->job, copy, named, t->values);
}

static bool refuse(Tabulator *t, const Fault *fault, const size_t *states, double mark) {
    for (size_t i = 0; i < t->network->variables.count; i++) {
        const Variable *variable = network_variable(t->network, i);
        if (variable->quantity != NO_INDEX)
            t->values[variable->quantity] = t->seen[variable->quantity]
                                                ? *t->seen[variable->quantity]
                                                : variable->values[states[i]];
    }
    switch (fault->kind) {
    case FAULTY_QUANTITY: return model_blame(t->job, t->model, fault->quantity, t->values);
    case FAULTY_CONDITION: return refuse_condition(t, fault);
    case FAULTY_ROW:
        return model_blame_plate(t->job, t->model, fault->plate, (size_t)mark - 1, t->values);
    default: return refuse_no_option(t, fault, states);
    }
}

bool check_faults(Tabulator *t) {
    if (t->faults.count == 0)
        return true;
    Job scratch = job_fork(t->job);
    Factors masks = {0};
    for (size_t i = 0; i < t->faults.count; i++)
        if (!PUSH(&scratch, &masks, t->faults.items[i].mask))
            return job_end(&scratch, false);
    Buckets buckets = {t->network, .terms = &masks};
    const size_t *states =
        buckets_collect(&scratch, &buckets) ? buckets_witness(&scratch, &buckets) : NULL;
    for (size_t i = 0; states && i < masks.count; i++) {
        const Factor *mask = &masks.items[i];
        double mark = mask->cells[scope_cell(t->network, mask->scope, mask->count, states)];
        if (mark > 0)
            return job_end(&scratch, refuse(t, &t->faults.items[i], states, mark));
    }
    return job_end(&scratch, states);
}
