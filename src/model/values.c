/* The values that an expression can take, where they are few. */
#include <math.h>

#include "base/sort.h"
#include "model/evaluate.h"
#include "model/graph.h"

/* Beyond these the values count as unknown, which keeps the search quick and its stack small. */
enum { MOST_OUTCOMES = 1 << 12, MOST_PAIRS = 1 << 20, DEEPEST_SEARCH = 2 * DEEPEST_EXPRESSION };

/* Each function appends to `found`, and is false where the values are unknown or the job failed. */
typedef struct Search {
    Job *job, *memo_owner;
    const Model *model;
    size_t limit;
    ValueMemo *memo;
    size_t depth;
} Search;

typedef struct KnownValues {
    const double *items; /* NULL if the quantity has not been looked at. */
    size_t count;
} KnownValues;

static bool find(Search *search, ExprId id, Values *found);

static bool add(Search *search, Values *found, double value) {
    for (size_t i = 0; is_label(value) && i < found->count; i++)
        if (found->items[i] == value)
            return true;
    return isnan(value) || PUSH(search->job, found, value);
}

static bool add_all(Search *search, Values *found, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!add(search, found, values[i]))
            return false;
    return true;
}

/* Numbers rise, and "none" comes after them. */
static bool tidy(const Search *search, Values *values) {
    size_t numbers = 0;
    for (size_t i = 0; i < values->count; i++) {
        double value = values->items[i];
        if (!is_label(value)) {
            values->items[i] = values->items[numbers];
            values->items[numbers++] = value;
        }
    }
    sort_numbers(values->items, numbers);
    size_t kept = 0;
    for (size_t i = 0; i < values->count; i++)
        if (!kept || values->items[i] != values->items[kept - 1])
            values->items[kept++] = values->items[i];
    values->count = kept;
    return kept && kept <= search->limit;
}

static bool find_tidy(Search *search, ExprId id, Values *found) {
    return find(search, id, found) && tidy(search, found);
}

static bool make_room(Search *search) {
    ValueMemo *memo = search->memo;
    size_t count = search->model->quantities.count, capacity = count + memo->capacity;
    if (count <= memo->capacity)
        return true;
    KnownValues *known = NEW(search->memo_owner, KnownValues, capacity);
    for (size_t i = 0; known && i < memo->capacity; i++)
        known[i] = memo->of_quantity[i];
    *memo = (ValueMemo){known, NEW(search->memo_owner, double, capacity), capacity};
    return !job_failed(search->job);
}

static bool find_for_quantity(Search *search, size_t index, Values *found) {
    const Quantity *quantity = model_quantity(search->model, index);
    if (quantity->state_count && !found->count) { /* They are distinct already. */
        size_t count = quantity->state_count;
        *found = (Values){COPY(search->job, double, quantity->states, count), count, count};
        return found->items;
    }
    if (quantity->state_count)
        return add_all(search, found, quantity->states, quantity->state_count);
    if (!quantity->definition || !quantity->is_discrete)
        return false;
    if (!make_room(search))
        return false;
    KnownValues *known = &search->memo->of_quantity[index];
    if (!known->items) {
        Values own = {0};
        size_t count = find_tidy(search, quantity->definition, &own) ? own.count : 0;
        const double *items = COPY(search->memo_owner, double, own.items, count);
        *known = (KnownValues){items, items ? count : 0};
    }
    return known->count && add_all(search, found, known->items, known->count);
}

static double greatest(Search *search, ExprId id) {
    Values values = {0};
    return find_tidy(search, id, &values) && values.items ? values.items[values.count - 1]
                                                          : INFINITY;
}

static bool find_counts(Search *search, const Expr *law, Values *found) {
    const Model *model = search->model;
    const Expr *family = law->op == OP_TRUNCATE ? model_expr(model, law->arguments[0]) : law;
    FamilyId id = family->family->id;
    double low = 0;
    double high = id == FAMILY_BERNOULLI        ? 1
                  : id == FAMILY_BINOMIAL       ? greatest(search, family->arguments[0])
                  : id == FAMILY_HYPERGEOMETRIC ? fmin(greatest(search, family->arguments[0]),
                                                       greatest(search, family->arguments[2]))
                                                : INFINITY;
    if (law->op == OP_TRUNCATE) {
        model_constant(model, law->arguments[1], &low);
        low = fmax(ceil(low), 0);
        high = fmin(high, floor(greatest(search, law->arguments[2])));
    }
    if (!law->is_discrete || !(high - low < fmin((double)search->limit, MOST_PAIRS)))
        return false;
    for (size_t i = 0; (double)i <= high - low; i++)
        if (!add(search, found, low + (double)i))
            return false;
    return true;
}

/* Tries every combination of the quantities named, so that `die + die` is known to be even. */
static bool enumerate(Search *search, ExprId id, Values *found) {
    Job *job = search->job;
    Indices used = {0};
    const Expr *expr = model_expr(search->model, id);
    if (expr->uses_row || expr->size > MOST_OUTCOMES ||
        !expression_uses(job, search->model, id, &used))
        return false;
    Values *values = NEW(job, Values, used.count);
    size_t outcomes = 1;
    for (size_t i = 0; i < used.count; i++)
        if (!values || !find_for_quantity(search, used.items[i], &values[i]) ||
            (outcomes *= values[i].count) > MOST_OUTCOMES)
            return false;
    if (!make_room(search))
        return false;
    double *outcome = search->memo->outcome;
    for (size_t n = 0; n < outcomes; n++) {
        for (size_t i = 0, rest = n; i < used.count; rest /= values[i++].count)
            outcome[used.items[i]] = values[i].items[rest % values[i].count];
        if (!add(search, found, model_evaluate(search->model, id, (Outcome){outcome})))
            return false;
    }
    return true;
}

static bool combine(Search *search, const Expr *expr, Values *found) {
    Values first = {0};
    Values second = {0};
    if (expr->op > OP_OR || !find_tidy(search, expr->arguments[0], &first) ||
        !(expr->count == 1 ? add(search, &second, 0)
                           : find_tidy(search, expr->arguments[1], &second)) ||
        first.count * second.count > MOST_PAIRS)
        return false;
    for (size_t i = 0; i < first.count; i++)
        for (size_t j = 0; j < second.count; j++)
            if (!add(search, found, op_apply(expr->op, first.items[i], second.items[j])))
                return false;
    return true;
}

static bool find_among(Search *search, const Expr *expr, size_t first, size_t step, Values *found) {
    for (size_t i = first; i < expr->count; i += step)
        if (!find(search, expr->arguments[i], found))
            return false;
    return true;
}

static bool find_by_operation(Search *search, ExprId id, Values *found) {
    const Expr *expr = model_expr(search->model, id);
    switch (expr->op) {
    case OP_NUMBER: return add(search, found, expr->number);
    case OP_QUANTITY: return find_for_quantity(search, expr->quantity, found);
    case OP_GATHER: return find_among(search, expr, 0, 1, found);
    case OP_CHOICE: return find_among(search, expr, 0, 2, found);
    case OP_FAMILY:
    case OP_TRUNCATE: return find_counts(search, expr, found);
    case OP_COLUMN: return false;
    case OP_TABLE:
        return !expr->is_law && add_all(search, found, expr->table->cells, expr->table->rows);
    default: break;
    }
    if (expr->type == TYPE_CONDITION)
        return add(search, found, 0) && add(search, found, 1);
    if (expr->type == TYPE_NUMBER && !expr->is_law && enumerate(search, id, found))
        return true;
    return expr->op == OP_IF ? find_among(search, expr, 1, 1, found) : combine(search, expr, found);
}

static bool find(Search *search, ExprId id, Values *found) {
    if (search->depth >= DEEPEST_SEARCH || job_failed(search->job))
        return false;
    search->depth++;
    bool known = find_by_operation(search, id, found);
    search->depth--;
    return known;
}

static bool hand_over(Job *job, const double *found, size_t count, Values *values) {
    *values = (Values){COPY(job, double, found, count), count, count};
    return !job_failed(job);
}

bool model_values(Job *job, const Model *model, ExprId id, size_t limit, Values *values) {
    return model_values_again(job, model, id, limit, NULL, values);
}

bool model_values_again(Job *job, const Model *model, ExprId id, size_t limit, ValueMemo *memo,
                        Values *values) {
    Job scratch = job_fork(job);
    ValueMemo fresh = {0};
    Search search = {&scratch, memo ? job : &scratch, model, limit, memo ? memo : &fresh};
    Values found = {0};
    bool known = model_expr(model, id)->is_discrete && find_tidy(&search, id, &found);
    return job_end(&scratch, hand_over(job, found.items, known ? found.count : 0, values));
}

void model_assume_values(Model *model, const ValueMemo *memo) {
    for (size_t i = 0; i < memo->capacity; i++)
        if (memo->of_quantity[i].count)
            model->quantities.items[i].has_assumed_values = true;
}

bool model_quantity_values(Job *job, const Model *model, size_t quantity, size_t limit,
                           Values *values) {
    const Quantity *owner = model_quantity(model, quantity);
    if (!owner->state_count)
        return model_values(job, model, owner->definition, limit, values);
    return hand_over(job, owner->states, owner->state_count <= limit ? owner->state_count : 0,
                     values);
}
