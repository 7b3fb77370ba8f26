#include "model/lookup.h"

#include "model/build.h"
#include "model/graph.h"

/* A table much larger than its text would hide a structure that the engines can use. */
enum { FEWEST_ROWS = 16, CELLS_A_TERM = 64, MOST_CELLS = 1 << 25 };

/* 0 unless each parent is a label that is drawn or decided. */
static double count_rows(const Model *model, const Indices *parents) {
    double rows = 1;
    for (size_t i = 0; i < parents->count && rows <= MOST_CELLS; i++) {
        const Quantity *parent = model_quantity(model, parents->items[i]);
        if (parent->type != TYPE_LABEL || parent->kind == QUANTITY_FORMULA)
            return 0;
        rows *= (double)parent->state_count;
    }
    return rows;
}

/* False if the law is invalid there, which is left for the engines to explain. */
static bool fill_row(const Model *model, size_t index, Outcome outcome, double *row) {
    Law law = model_law(model, model_quantity(model, index)->definition, outcome);
    if (law.kind != LAW_CHOICE)
        return false;
    double total = sums_to_one(law.total, law.choice->count / 2) ? 1 : law.total;
    for (size_t i = 0; i < law.choice->count; i += 2) {
        size_t state =
            model_state(model, index, model_expr(model, law.choice->arguments[i])->number);
        if (state == NO_INDEX)
            return false;
        row[state] = model_evaluate(model, law.choice->arguments[i + 1], outcome) / total;
    }
    return true;
}

static bool fill_table(const Model *model, size_t index, const Indices *parents, double *values,
                       const Table *table) {
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t i = parents->count, rest = row; i-- > 0;) {
            const Quantity *parent = model_quantity(model, parents->items[i]);
            values[parents->items[i]] = parent->states[rest % parent->state_count];
            rest /= parent->state_count;
        }
        if (!fill_row(model, index, (Outcome){values}, (double *)table->cells + row * table->width))
            return false;
    }
    return true;
}

bool model_make_lookup(Job *job, Model *model, size_t index, Values *outcome) {
    Quantity *quantity = &model->quantities.items[index];
    Indices parents = {0};
    if (quantity->kind != QUANTITY_CHANCE || quantity->type != TYPE_LABEL ||
        model_expr(model, quantity->definition)->op != OP_CHOICE)
        return true;
    if (!model_parents(job, model, index, &parents) ||
        !model_add_named(job, model, index, &parents))
        return false;
    double rows = count_rows(model, &parents), cells = rows * (double)quantity->state_count;
    if (rows < FEWEST_ROWS || cells > MOST_CELLS ||
        cells > CELLS_A_TERM * (double)model_expr(model, quantity->definition)->size)
        return true;
    Table draft = {(size_t)rows, quantity->state_count, NEW(job, double, (size_t)cells)};
    const Table *table = COPY(job, Table, &draft, 1);
    while (outcome->count < index && PUSH(job, outcome, 0))
        continue;
    if (job_failed(job) || !fill_table(model, index, &parents, outcome->items, table))
        return !job_failed(job);
    ExprId law = expr_table(job, model, table, parents.items, parents.count);
    quantity->definition = law;
    return law;
}
