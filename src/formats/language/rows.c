/* Expressions that stand for all the rows of a plate at once. What varies with the row alone is
 * worked out here, into a column, so that the engines loop over plain arrays. */

#include "formats/language/expander.h"
#include "model/graph.h"

ExprId refuse_plate(Expander *expander) {
    job_record(expander->job, WALD_UNSUPPORTED, "these rows cannot be handled together");
    return 0;
}

ExprId rows_expr(Expander *expander, const double *cells) {
    size_t same = 1;
    if (!cells)
        return 0;
    while (same < expander->rows.count && cells[same] == cells[0])
        same++;
    if (same == expander->rows.count)
        return number_expr(expander, cells[0]);
    return expr_make(expander->job, expander->model, (Expr){.op = OP_COLUMN, .cells = cells});
}

const double *row_values(Expander *expander, ExprId id) {
    const Expr *expr = model_expr(expander->model, id);
    if (expr->op == OP_COLUMN)
        return expr->cells;
    if (id && !expression_is_data(expander->model, id))
        id = refuse_plate(expander);
    double *cells = id ? NEW(expander->job, double, expander->rows.count) : NULL;
    for (size_t row = 0; cells && row < expander->rows.count; row++)
        cells[row] = model_evaluate(expander->model, id, (Outcome){.row = row});
    return cells;
}

ExprId precompute_rows(Expander *expander, ExprId id) {
    const Expr *expr = model_expr(expander->model, id);
    if (!expr->uses_row || expr->op == OP_COLUMN || !expression_is_data(expander->model, id))
        return id;
    return rows_expr(expander, row_values(expander, id));
}

Term expand_index_rows(Expander *expander, const Symbol *index) {
    double *cells = NEW(expander->job, double, expander->rows.count);
    for (size_t i = 0; cells && i < expander->rows.count; i++)
        cells[i] = index_value(index, expander->rows.items[i]);
    return (Term){rows_expr(expander, cells), cells && is_label(*cells) ? TYPE_LABEL : TYPE_NUMBER};
}

const Symbol *lone_index(const Expander *expander, const Node *reference) {
    if (reference->kind != NODE_NAME || reference->items.count != 1 ||
        !node_is_plain_name(node_item(reference, 0)))
        return NULL;
    const Symbol *index = find_symbol(expander, node_item(reference, 0)->text);
    return index && index->is_index ? index : NULL;
}

const Statement *statement_for_every(const Expander *expander, const Symbol *symbol,
                                     const Symbol *index) {
    const Statement *statement = symbol->definitions.items[0].statement;
    bool is_plain = symbol->definitions.count == 1 && !symbol->in_scenario && index &&
                    lone_index(expander, statement->targets.items[0].value) == index &&
                    statement->value->kind != NODE_LIST && !is_whole_column(statement->value) &&
                    !is_dirichlet(statement->value);
    return is_plain ? statement : NULL;
}

/* `mean[i] = a + b * column(i, "x")` is worked into the plate, and needs no element for each row.
 */
static Term inline_formula(Expander *expander, Symbol *symbol, const Binding *rows,
                           const Node *value) {
    if (symbol->inlined_for == expander->rows.items)
        return symbol->inlined;
    if (symbol->is_inlining || expander->depth > DEEPEST_NODE)
        return (Term){refuse_plate(expander)};
    const Binding *scope = expander->scope;
    expander->scope = &(Binding){rows->index, EVERY_ROW};
    symbol->is_inlining = true;
    symbol->inlined = expand_term(expander, value);
    symbol->is_inlining = false;
    expander->scope = scope;
    symbol->inlined_for = symbol->inlined.id ? expander->rows.items : NULL;
    symbol->is_in_plate = true;
    return symbol->inlined;
}

typedef struct Gathering {
    ExprIds arguments;
    Map position_of; /* From an element's subscripts. */
    ValueType type;
} Gathering;

static size_t gather(Expander *expander, Gathering *gathering, Symbol *symbol,
                     const double *subscripts, Place place) {
    size_t length = symbol->arity * sizeof(double);
    size_t position = map_get(&gathering->position_of, subscripts, length);
    if (position != NO_INDEX)
        return position;
    /* One that is not defined may stand in a branch that its row does not take. */
    if (list_elements(expander, symbol) &&
        map_get(&symbol->element_at, subscripts, length) == NO_INDEX)
        refuse_plate(expander);
    Element *element =
        job_failed(expander->job) ? NULL : element_at(expander, symbol, subscripts, place);
    if (!element || !require_element(expander, element, place))
        return NO_INDEX;
    Term term = term_of_quantity(expander, element->quantity);
    position = gathering->arguments.count;
    if (position && (term.type == TYPE_LABEL) != (gathering->type == TYPE_LABEL))
        term.id = refuse_plate(expander);
    gathering->type = !position || term.type == gathering->type ? term.type : TYPE_NUMBER;
    bool added =
        term.id && PUSH(expander->job, &gathering->arguments, term.id) &&
        map_put(expander->job, &gathering->position_of, element->subscripts, length, position);
    return added ? position : NO_INDEX;
}

static Term gather_elements(Expander *expander, const Node *reference, Symbol *symbol) {
    Job *job = expander->job;
    const double **columns = NEW(job, const double *, symbol->arity);
    double *subscripts = NEW(job, double, symbol->arity);
    double *positions = NEW(job, double, expander->rows.count);
    for (size_t i = 0; columns && i < symbol->arity; i++)
        columns[i] = row_values(expander, expand_term(expander, node_item(reference, i)).id);
    if (!columns || !subscripts || !positions || job_failed(job))
        return NO_TERM;
    Gathering gathering = {0};
    for (size_t row = 0; row < expander->rows.count; row++) {
        for (size_t i = 0; i < symbol->arity; i++)
            subscripts[i] = columns[i][row] + 0.0;
        size_t position = gather(expander, &gathering, symbol, subscripts, reference->place);
        if (position == NO_INDEX)
            return NO_TERM;
        positions[row] = (double)position;
    }
    if (gathering.arguments.count == 1)
        return (Term){gathering.arguments.items[0], gathering.type};
    Expr shape = {.op = OP_GATHER, .cells = positions, .arguments = gathering.arguments.items};
    shape.count = (uint32_t)gathering.arguments.count;
    return (Term){precompute_rows(expander, expr_make(job, expander->model, shape)),
                  gathering.type};
}

Term expand_reference_rows(Expander *expander, const Node *reference, Symbol *symbol) {
    const Symbol *index = lone_index(expander, reference);
    const Binding *binding = find_binding(expander, index);
    const Statement *statement = statement_for_every(expander, symbol, index);
    if (statement && statement->kind == STATEMENT_FORMULA && binding &&
        binding->position == EVERY_ROW)
        return inline_formula(expander, symbol, binding, statement->value);
    return gather_elements(expander, reference, symbol);
}
