/* Making the quantity of one element. */
#include "formats/language/expander.h"
#include "model/graph.h"
#include "model/lookup.h"

bool refuse_too_many_quantities(Expander *expander, Place place) {
    job_record(expander->job, WALD_TOO_LARGE, "the model has more than the limit of %d quantities",
               MOST_QUANTITIES);
    job_locate(expander->job, place);
    return false;
}

bool add_element(Expander *expander, Element *element, Quantity draft) {
    const Statement *statement = element->definition->statement;
    size_t written = (size_t)(statement - expander->text->statements.items);
    if (expander->model->quantities.count >= MOST_QUANTITIES)
        return refuse_too_many_quantities(expander, statement->place);
    draft.family = element->symbol->arity ? element->symbol->name : NULL;
    draft.place = statement->targets.items[0].value->place;
    draft.rank = (written + 1) * MOST_QUANTITIES + element->ordinal;
    if (model_find(expander->model, draft.name) != NO_INDEX)
        return fail_at(expander->job, draft.place, "two quantities are both called '%s'",
                       draft.name);
    element->quantity = model_add(expander->job, expander->model, draft);
    return element->quantity != NO_INDEX;
}

static bool check_length(Expander *expander, const Node *list, size_t length, const Symbol *index) {
    return length == index->count ||
           fail_at(expander->job, list->place,
                   "this has %zu values, but the index '%s' has %zu; give one for each", length,
                   index->name, index->count);
}

const Node *pick_from_list(Expander *expander, const Node *target, const Node *value) {
    Symbols indices = {0};
    if (value->kind == NODE_LIST && !collect_indices(expander, target, &indices))
        return NULL;
    for (size_t i = 0; i < indices.count && (i == 0 || value->kind == NODE_LIST); i++) {
        if (!check_length(expander, value, value->items.count, indices.items[i]))
            return NULL;
        const Node *item = node_item(value, find_binding(expander, indices.items[i])->position);
        if (i + 1 < indices.count && item->kind != NODE_LIST) {
            job_record_at(expander->job, item->place,
                          "expected a list here, with a value for each '%s'",
                          indices.items[i + 1]->name);
            return NULL;
        }
        value = item;
    }
    return value;
}

static Term pick_from_column(Expander *expander, const Node *target, const Node *call) {
    Symbols indices = {0};
    const Column *column = expand_whole_column(expander, call);
    if (!column || !collect_indices(expander, target, &indices))
        return NO_TERM;
    if (indices.count != 1)
        return refuse_term(expander, call->place,
                           "a whole column gives a value for each value of one index, as in "
                           "x[i] = column(...); for past draws, write data before the name");
    if (!check_length(expander, call, column->sheet->row_count, indices.items[0]))
        return NO_TERM;
    return term_of_cell(expander, column, find_binding(expander, indices.items[0])->position);
}

Term expand_formula(Expander *expander, const Node *target, const Node *value) {
    if (is_whole_column(value))
        return pick_from_column(expander, target, value);
    value = pick_from_list(expander, target, value);
    Term term = value ? expand_term(expander, value) : NO_TERM;
    return value && term.type == TYPE_NUMBER ? as_number(expander, term, value->place) : term;
}

static Term expand_draw(Expander *expander, Element *element, const Node *target,
                        const Node *value) {
    if (is_dirichlet(value))
        return (Term){expand_share(expander, element, value)};
    value = pick_from_list(expander, target, value);
    return value ? expand_law(expander, value) : NO_TERM;
}

static bool define_quantity(Expander *expander, Element *element, Indices *named) {
    const Statement *statement = element->definition->statement;
    const Node *target = statement->targets.items[0].value;
    bool is_drawn = statement->kind == STATEMENT_DRAW;
    Term term = is_drawn ? expand_draw(expander, element, target, statement->value)
                         : expand_formula(expander, target, statement->value);
    const char *name = element_name(expander, element->symbol, element->subscripts);
    if (term.id)
        term = apply_override(expander, element, name, term);
    if (!term.id || !check_fault(expander, term.id, name))
        return false;
    indices_sort_unique(named);
    Quantity draft = {.name = name,
                      .named_count = named->count,
                      .named = named->items,
                      .kind = is_drawn ? QUANTITY_CHANCE : QUANTITY_FORMULA,
                      .definition = term.id,
                      .type = term.type,
                      .is_drawn = is_drawn};
    return add_element(expander, element, draft) &&
           model_make_lookup(expander->job, expander->model, element->quantity, &expander->outcome);
}

bool define_element(Expander *expander, Element *element) {
    StatementKind kind = element->definition->statement->kind;
    Indices *outer = expander->named;
    Indices named = {0};
    expander->named = kind == STATEMENT_DECIDE ? NULL : &named;
    bool defined = kind == STATEMENT_DECIDE ? define_decision(expander, element)
                                            : define_quantity(expander, element, &named);
    expander->named = outer;
    return defined;
}
