/* Splitting a total into terms of small scope.
 *
 * A weight passes from each sum to its operands, as in reverse-mode differentiation, so a part that
 * many others share is visited once. Products and `if` pass it on too, multiplied or masked, where
 * what they hold is a long sum. */
#include "exact/tabulation/tabulator.h"

/* The weight where a branch is not taken. Unlike 0, it hides a NaN. */
#define NOT_TAKEN LABEL_NONE

/* Each variable has at least two states, so this many fill a SMALL_TABLE. */
enum { SMALL_SCOPE = 6, LARGEST_SHARED_WEIGHT = 4096 };

/* The variables that an expression depends on, while they are few. */
typedef struct Support {
    bool is_large;
    bool is_long_sum; /* Large, and a sum or a multiple of one. */
    size_t count, variables[SMALL_SCOPE];
} Support;

typedef struct Splitter {
    Tabulator *t;
    Support *supports;
    Form **weights;
    Sums terms;
} Splitter;

static void support_extend(const Network *network, Support *support, const size_t *variables,
                           size_t count) {
    for (size_t i = 0; !support->is_large && i < count; i++) {
        if (scope_find(support->variables, support->count, variables[i]) != NO_INDEX)
            continue;
        support->is_large = support->count == SMALL_SCOPE;
        if (!support->is_large)
            support->variables[support->count++] = variables[i];
    }
    support->is_large |= network_size(network, support->variables, support->count) > SMALL_TABLE;
}

static bool holds_long_sum(const Splitter *s, const Expr *expr) {
    switch (expr->op) {
    case OP_ADD:
    case OP_SUBTRACT: return true;
    case OP_NEGATE:
    case OP_DIVIDE: return s->supports[expr->arguments[0]].is_long_sum;
    case OP_MULTIPLY:
    case OP_IF:
        return s->supports[expr->arguments[expr->count - 2]].is_long_sum ||
               s->supports[expr->arguments[expr->count - 1]].is_long_sum;
    default: return false;
    }
}

static void find_supports(Splitter *s, ExprId root) {
    const Tabulator *t = s->t;
    for (ExprId id = 1; id <= root; id++) {
        const Expr *expr = model_expr(t->model, id);
        Support *support = &s->supports[id];
        if (expr->op == OP_QUANTITY && tabulator_resolve(t, id) != id) {
            *support = s->supports[model_quantity(t->model, expr->quantity)->definition];
        } else if (expr->op == OP_QUANTITY) {
            const Factor *value = &tabulator_form(t, id)->direct;
            support_extend(t->network, support, value->scope, value->count);
        } else {
            for (size_t i = 0; i < expr->count; i++) {
                const Support *part = &s->supports[expr->arguments[i]];
                support->is_large |= part->is_large;
                support_extend(t->network, support, part->variables, part->count);
            }
            support->is_long_sum = support->is_large && holds_long_sum(s, expr);
        }
    }
}

/* OP_AND keeps a weight where a condition holds, OP_OR where it does not, and OP_IF makes a term.
 */
static double weigh(Op op, double weight, double other) {
    if (op == OP_ADD && (weight == NOT_TAKEN || other == NOT_TAKEN))
        return weight == NOT_TAKEN ? other : weight;
    if (weight == NOT_TAKEN)
        return op == OP_IF ? 0 : NOT_TAKEN;
    if (op == OP_AND || op == OP_OR)
        return isnan(other) ? NAN : (other != 0) == (op == OP_AND) ? weight : NOT_TAKEN;
    return op_apply(op == OP_IF ? OP_MULTIPLY : op, weight, other);
}

static Form *constant(Tabulator *t, double value) {
    Form form = {{.size = 1, .cells = COPY(t->job, double, &value, 1)}, .is_done = true};
    return form.direct.cells ? COPY(t->job, Form, &form, 1) : NULL;
}

static bool add_term(Splitter *s, ExprId id, Form *weight) {
    const Form *term = form_apply(s->t, weigh, OP_IF, weight, tabulate_expression(s->t, id));
    return term && sums_add(s->t, &s->terms, &term->direct);
}

/* Weights that meet are added, so that a long sum is split only once. For anything else, such as a
 * constant that every period uses, that would only tie their variables together. */
static bool can_share(const Splitter *s, ExprId id, Form *earlier, Form *weight) {
    double apart = fmax((double)earlier->direct.size, (double)weight->direct.size);
    return forms_size(s->t, (Form *[]){earlier, weight}, 2) <=
           (s->supports[id].is_long_sum ? LARGEST_SHARED_WEIGHT : apart);
}

static bool pass(Splitter *s, ExprId id, Form *weight) {
    if (!weight)
        return false;
    id = tabulator_resolve(s->t, id);
    Form *earlier = s->weights[id];
    if (earlier && !can_share(s, id, earlier, weight))
        return add_term(s, id, weight);
    s->weights[id] = earlier ? form_apply(s->t, weigh, OP_ADD, earlier, weight) : weight;
    return s->weights[id];
}

static bool pass_through(Splitter *s, ExprId id, Form *weight, Op op, ExprId by) {
    return pass(s, id, form_apply(s->t, weigh, op, weight, tabulate_expression(s->t, by)));
}

/* Whether to multiply out a long sum. A factor that comes after the sum in time is taken in only
 * once: a chain of those would make each term depend on all its future, where the sum's own value
 * would have summed up the past. */
static bool distributes(const Splitter *s, const Form *weight, ExprId factor, ExprId sum) {
    size_t latest = tabulator_form(s->t, factor)->latest;
    return s->supports[sum].is_long_sum && !s->supports[factor].is_long_sum &&
           (latest < tabulator_form(s->t, sum)->latest || weight->direct.count == 0);
}

static bool split(Splitter *s, ExprId id, Form *weight) {
    const Expr *expr = model_expr(s->t->model, id);
    const ExprId *a = expr->arguments;
    bool is_open = s->supports[id].is_large || weight->direct.count == 0;
    if (is_open && (expr->op == OP_ADD || expr->op == OP_SUBTRACT || expr->op == OP_NEGATE)) {
        Form *last = expr->op == OP_ADD
                         ? weight
                         : form_apply(s->t, weigh, OP_MULTIPLY, weight, constant(s->t, -1));
        return (expr->op == OP_NEGATE || pass(s, a[0], weight)) &&
               pass(s, a[expr->count - 1], last);
    }
    if ((expr->op == OP_MULTIPLY || expr->op == OP_DIVIDE) && distributes(s, weight, a[1], a[0]))
        return pass_through(s, a[0], weight, expr->op, a[1]);
    if (expr->op == OP_MULTIPLY && distributes(s, weight, a[0], a[1]))
        return pass_through(s, a[1], weight, expr->op, a[0]);
    if (expr->op == OP_IF &&
        (distributes(s, weight, a[0], a[1]) || distributes(s, weight, a[0], a[2])))
        return pass_through(s, a[1], weight, OP_AND, a[0]) &&
               pass_through(s, a[2], weight, OP_OR, a[0]);
    return add_term(s, id, weight);
}

/* Infinite if some cell is NaN. */
static double greatest_size(const Factor *term) {
    double size = 0;
    for (size_t cell = 0; cell < term->size; cell++)
        if (!(fabs(term->cells[cell]) <= size))
            size = isnan(term->cells[cell]) ? INFINITY : fabs(term->cells[cell]);
    return size;
}

bool tabulate_terms(Tabulator *t, size_t quantity, double sign, Factors *terms) {
    const Quantity *total = model_quantity(t->model, quantity);
    Form *own = &t->forms[t->model->expressions.count + quantity];
    ExprId root = own->is_done ? 0 : total->definition;
    Splitter s = {t, NEW(t->job, Support, root + 1), NEW(t->job, Form *, root + 1)};
    if (!s.supports || !s.weights)
        return false;
    find_supports(&s, root);
    const Form *whole = root ? NULL : form_apply(t, weigh, OP_IF, constant(t, sign), own);
    if (root ? !pass(&s, root, constant(t, sign))
             : !whole || !sums_add(t, &s.terms, &whole->direct))
        return false;
    for (ExprId id = root; id > 0; id--)
        if (s.weights[id] && !split(&s, id, s.weights[id]))
            return false;
    *terms = s.terms.factors;
    for (Factor *term = terms->items; term < terms->items + terms->count; term++) {
        double *size = table_result(t, MEASURED, term, NULL, sizeof *size);
        if (!size)
            return false;
        *size = *size == 0 ? greatest_size(term) : *size;
        if (!isfinite(*size) && !note_faults(t, term, true, (Fault){FAULTY_QUANTITY, quantity}))
            return false;
        t->network->terms_size += *size;
    }
    return true;
}
