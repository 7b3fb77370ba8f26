/* `if`, `case` and equality, and the check that a label is one that can occur. */
#include <math.h>
#include <string.h>

#include "formats/language/expander.h"
#include "formats/language/lexer.h"
#include "model/graph.h"

enum { MOST_CASE_VALUES = 1 << 16, MOST_VALUES_SHOWN = 8, DEEPEST_LABEL_SEARCH = 4 };
enum { LONGEST_CHAIN = 500 };

/* What is compared with labels or keys. */
typedef struct Subject {
    const Node *node;
    Term term;
    bool is_constant;
    Values values; /* Empty if they are unknown. */
} Subject;

/* Of a case. Its arms count from 1, as they do among its items. */
typedef struct Keys {
    const Node *node;
    double *values;
    Map arm_at;
    size_t otherwise; /* The arm `else`, or 0. */
} Keys;

const char *values_hint(Expander *expander, const char *typed, const double *values, size_t count) {
    Suggestion search = {.typed = typed};
    Text hint = {0};
    for (size_t i = 0; i < count; i++)
        if (is_label(values[i]))
            suggestion_offer(&search, show(expander, values[i]));
    const char *disguise = disguise_hint(expander->job, typed);
    for (size_t i = 0; !disguise && i < count; i++) {
        const char *value = show(expander, values[i]);
        if (is_label(values[i]) &&
            (search.nearest ? !strcmp(value, search.nearest) : i < MOST_VALUES_SHOWN))
            disguise = disguise_hint(expander->job, value);
    }
    text_print(expander->job, &hint, "%s", suggestion_hint(&search));
    for (size_t i = 0; !search.nearest && i < count && i <= MOST_VALUES_SHOWN; i++)
        text_print(expander->job, &hint, "%s%s", i ? ", " : "; its values are ",
                   i < MOST_VALUES_SHOWN ? show(expander, values[i]) : "...");
    text_print(expander->job, &hint, "%s", disguise ? disguise : "");
    return text_string(&hint);
}

static bool holds(const Values *values, double value) {
    return position_among(values->items, values->count, value) != NO_INDEX;
}

static bool list_distinct(Expander *expander, const double *cells, size_t count, Values *values) {
    Map seen = {0};
    for (size_t i = 0; i < count; i++)
        if (!isnan(cells[i]) && map_get(&seen, &cells[i], sizeof *cells) == NO_INDEX &&
            !(map_put(expander->job, &seen, &cells[i], sizeof *cells, i) &&
              PUSH(expander->job, values, cells[i])))
            return false;
    return true;
}

static Values borrow(const double *values, size_t count) {
    return (Values){(double *)values, values ? count : 0, 0};
}

/* An index has all its values, although it is a constant in each statement that it stands for. */
static bool study_subject(Expander *expander, const Node *node, Term term, Subject *subject) {
    const Expr *expr = term_expr(expander, term);
    const Symbol *symbol = node->kind == NODE_NAME ? find_symbol(expander, node->text) : NULL;
    const Quantity *named =
        expr->op == OP_QUANTITY ? model_quantity(expander->model, expr->quantity) : NULL;
    *subject = (Subject){node, term, expr->op == OP_NUMBER};
    if (symbol && symbol->is_index && symbol->values)
        subject->values = borrow(symbol->values, symbol->count);
    else if (named && named->state_count)
        subject->values = borrow(named->states, named->state_count);
    else if (expr->op == OP_COLUMN)
        return list_distinct(expander, expr->cells, expander->rows.count, &subject->values);
    else if (!subject->is_constant)
        return model_values_again(expander->job, expander->model, term.id, MOST_CASE_VALUES,
                                  &expander->case_values, &subject->values);
    return true;
}

/* Whether the text could give this label under other constants, or for another element. */
static bool may_give(const Expander *expander, const Node *node, const char *label, int depth) {
    if (node->kind == NODE_LABEL)
        return strcmp(node->text, label) == 0;
    if (node->kind == NODE_NAME) {
        const Symbol *symbol = find_symbol(expander, node->text);
        for (size_t i = 0; symbol && depth > 0 && i < symbol->definitions.count; i++) {
            const Statement *statement = symbol->definitions.items[i].statement;
            if ((statement->guard && strcmp(label, "none") == 0) ||
                may_give(expander, statement->value, label, depth - 1))
                return true;
        }
        return false;
    }
    bool is_choice = has_branches(node);
    if (!is_choice && (node->kind == NODE_OPERATION || node->kind == NODE_CALL))
        return false;
    for (size_t i = is_choice; i < node->items.count; i++) {
        const Item *item = &node->items.items[i];
        if (may_give(expander, item->key && !is_choice ? item->key : item->value, label, depth))
            return true;
    }
    return false;
}

static const char *subject_name(Expander *expander, const Subject *subject) {
    const Expr *expr = term_expr(expander, subject->term);
    const char *name = expr->op == OP_QUANTITY
                           ? model_quantity(expander->model, expr->quantity)->name
                       : subject->node->kind == NODE_NAME ? subject->node->text
                                                          : NULL;
    const char *quoted = name ? text_format(expander->job, "'%s'", name) : NULL;
    return quoted ? quoted : "this";
}

/* A file may well lack a label that the model allows for, so only a near miss is refused. */
static bool check_column_label(Expander *expander, const Column *column, double label,
                               Place place) {
    size_t rows = column->sheet->row_count;
    Values labels = borrow(column->cells, rows);
    if (holds(&labels, label))
        return true;
    Suggestion search = {.typed = show(expander, label)};
    for (size_t i = 0; i < rows && !search.nearest; i++) {
        if (is_label(column->cells[i]))
            suggestion_offer(&search, show(expander, column->cells[i]));
        if (search.distance > strlen(search.typed) / 5)
            search.nearest = NULL;
    }
    return !search.nearest ||
           fail_at(expander->job, place, "no row of the column '%s' is \"%s\"%s",
                   column->sheet->names[column->column], search.typed, suggestion_hint(&search));
}

/* `--set plan=hgih`, where the text has only "high", would silently take the other branch. */
static bool check_spelling(Expander *expander, const Subject *subject, const char *label,
                           Place place) {
    const char *own = show(expander, term_expr(expander, subject->term)->number);
    const char *text = expander->text->whole;
    Suggestion search = {.typed = own};
    suggestion_offer(&search, label);
    return !search.nearest || !text || strstr(text, own) ||
           fail_at(expander->job, place, "%s is set to \"%s\"; did you mean '%s'?",
                   subject_name(expander, subject), own, label);
}

static bool check_label(Expander *expander, const Subject *subject, double label, Place place) {
    if (subject->term.column) {
        Column *column = (Column *)subject->term.column;
        bool is_checked = holds(&column->checked, label);
        return is_checked || (check_column_label(expander, column, label, place) &&
                              PUSH(expander->job, &column->checked, label));
    }
    const Values *values = &subject->values;
    const char *typed = show(expander, label);
    if (subject->is_constant && node_is_plain_name(subject->node) && expander->overrides.count &&
        !check_spelling(expander, subject, typed, place))
        return false;
    if (!values->count || holds(values, label) || term_expr(expander, subject->term)->uses_row ||
        may_give(expander, subject->node, typed, DEEPEST_LABEL_SEARCH))
        return true;
    return fail_at(expander->job, place, "%s is never \"%s\"%s", subject_name(expander, subject),
                   typed, values_hint(expander, typed, values->items, values->count));
}

/* Whether the subject can be compared with a label (if `value` is one) or a number. */
static bool check_comparable(Expander *expander, const Subject *subject, Term other, Place place) {
    double value = 0;
    bool is_constant = model_constant(expander->model, other.id, &value);
    bool is_none = is_constant && value == LABEL_NONE;
    if ((subject->term.type == TYPE_LABEL) == (other.type == TYPE_LABEL))
        return !is_constant || !is_label(value) || check_label(expander, subject, value, place);
    if (is_none && (holds(&subject->values, value) ||
                    may_give(expander, subject->node, "none", DEEPEST_LABEL_SEARCH)))
        return true;
    const Column *column = other.type == TYPE_LABEL ? other.column : subject->term.column;
    if (column && column->first_text != NO_INDEX)
        return refuse_text_column(expander, column);
    return fail_at(expander->job, place, "%s is a %s, and cannot be compared with a %s",
                   subject_name(expander, subject), other.type == TYPE_LABEL ? "number" : "label",
                   other.type == TYPE_LABEL ? "label; leave out the quotes"
                                            : "number; a label goes in quotes");
}

Term expand_equality(Expander *expander, const Node *node) {
    Term sides[2] = {expand_term(expander, node_item(node, 0))};
    sides[1] = sides[0].id ? expand_term(expander, node_item(node, 1)) : NO_TERM;
    if (!sides[1].id)
        return NO_TERM;
    if (sides[0].type == TYPE_LABEL || sides[1].type == TYPE_LABEL) {
        size_t at = node_item(node, 0)->kind == NODE_LABEL;
        const Node *other = node_item(node, 1 - at);
        Subject subject;
        if (!study_subject(expander, node_item(node, at), sides[at], &subject))
            return NO_TERM;
        if (other->kind != NODE_LABEL && !sides[1 - at].column)
            subject.values.count = 0; /* An index or a constant need not be one of its values. */
        if (!check_comparable(expander, &subject, sides[1 - at], other->place))
            return NO_TERM;
    }
    Expr shape = {.op = node->op, .count = 2, .arguments = (ExprId[]){sides[0].id, sides[1].id}};
    return (Term){apply(expander, shape, node->place), TYPE_CONDITION};
}

static Term expand_branch(Expander *expander, const Node *node, bool allows_law) {
    Term term = allows_law ? expand_law(expander, node) : expand_term(expander, node);
    return term.type == TYPE_NUMBER ? as_number(expander, term, node->place) : term;
}

static Term join(Expander *expander, ExprId condition, Term then, Term otherwise, Place place) {
    if (!condition || !then.id || !otherwise.id)
        return NO_TERM;
    if ((then.type == TYPE_LABEL) != (otherwise.type == TYPE_LABEL))
        return refuse_term(expander, place,
                           "one branch here gives a label and another a number; make them agree");
    return (Term){precompute_rows(expander, if_expr(expander, condition, then.id, otherwise.id)),
                  then.type == otherwise.type ? then.type : TYPE_NUMBER};
}

Term expand_if(Expander *expander, const Node *node, bool allows_law) {
    ExprId condition = expand_condition(expander, node_item(node, 0));
    double truth;
    if (!condition)
        return NO_TERM;
    if (model_constant(expander->model, condition, &truth) && !isnan(truth))
        return expand_branch(expander, node_item(node, truth != 0 ? 1 : 2), allows_law);
    Term then = expand_branch(expander, node_item(node, 1), allows_law);
    Term otherwise = then.id ? expand_branch(expander, node_item(node, 2), allows_law) : NO_TERM;
    return join(expander, condition, then, otherwise, node->place);
}

double key_value(Expander *expander, const Node *key) {
    return key->kind == NODE_LABEL ? model_label(expander->job, expander->model, key->text)
                                   : key->number + 0.0;
}

static bool add_key(Expander *expander, const Subject *subject, Keys *keys, size_t arm) {
    const Node *key = keys->node->items.items[arm].key;
    if (!key && keys->otherwise)
        return fail_at(expander->job, node_item(keys->node, arm)->place,
                       "this case has two arms for else");
    if (!key) {
        keys->otherwise = arm;
        return true;
    }
    double *value = &keys->values[arm];
    *value = key_value(expander, key);
    if (map_get(&keys->arm_at, value, sizeof *value) != NO_INDEX)
        return fail_at(expander->job, key->place, "this case has two arms for %s",
                       show(expander, *value));
    Term term = {number_expr(expander, *value), is_label(*value) ? TYPE_LABEL : TYPE_NUMBER};
    return !job_failed(expander->job) && check_comparable(expander, subject, term, key->place) &&
           map_put(expander->job, &keys->arm_at, value, sizeof *value, arm);
}

/* A case on an index is met again for each of its values, so its keys are listed only once. */
static const Keys *expand_keys(Expander *expander, const Node *node, const Subject *subject) {
    Job *job = expander->job;
    size_t known = map_get(&expander->keys_at, &node, sizeof(const Node *));
    if (known != NO_INDEX && subject->is_constant)
        return expander->keys.items[known];
    Keys *keys = COPY(job, Keys, (&(Keys){node, NEW(job, double, node->items.count)}), 1);
    for (size_t arm = 1; arm < node->items.count; arm++)
        if (job_failed(job) || !add_key(expander, subject, keys, arm))
            return NULL;
    if (keys && subject->is_constant && PUSH(job, &expander->keys, keys))
        map_put(job, &expander->keys_at, &keys->node, sizeof(const Node *),
                expander->keys.count - 1);
    return job_failed(job) ? NULL : keys;
}

/* The arm for a value, or 0. */
static size_t arm_for(const Keys *keys, double value) {
    size_t arm = map_get(&keys->arm_at, &(double){value + 0.0}, sizeof value);
    return arm == NO_INDEX ? keys->otherwise : arm;
}

/* Lists the arms that can be taken, rising, and refuses a value that has none. */
static bool find_arms(Expander *expander, const Subject *subject, const Keys *keys,
                      Indices *taken) {
    const Node *node = keys->node;
    double constant = term_expr(expander, subject->term)->number;
    Values values = subject->is_constant ? borrow(&constant, 1) : subject->values;
    if (!values.count && !keys->otherwise)
        return fail_at(
            expander->job, node->place,
            "%s has too many values to list; add an arm else:", subject_name(expander, subject));
    for (size_t arm = 1; !values.count && arm < node->items.count; arm++)
        if (!PUSH(expander->job, taken, arm))
            return false;
    for (size_t i = 0; i < values.count; i++) {
        size_t arm = arm_for(keys, values.items[i]);
        if (!arm)
            return fail_at(expander->job, node->place,
                           "this case has no arm for %s, which %s can be; add one, or an arm else:",
                           show(expander, values.items[i]), subject_name(expander, subject));
        if (!PUSH(expander->job, taken, arm))
            return false;
    }
    indices_sort_unique(taken);
    return true;
}

typedef struct Arm {
    double key;
    Term term;
} Arm;

static ExprId matches_any(Expander *expander, ExprId subject, const Arm *arms, size_t count) {
    if (count == 1)
        return binary_expr(expander, OP_EQUAL, subject, number_expr(expander, arms->key));
    ExprId early = matches_any(expander, subject, arms, count / 2);
    return binary_expr(expander, OP_OR, early,
                       matches_any(expander, subject, arms + count / 2, count - count / 2));
}

/* The last arm needs no test. Many arms are halved, since a chain is as deep as it is long. */
static Term join_arms(Expander *expander, ExprId subject, const Arm *arms, size_t count,
                      Place place) {
    if (count == 1)
        return arms->term;
    size_t first = count > LONGEST_CHAIN ? count / 2 : 1;
    Term rest = join_arms(expander, subject, arms + first, count - first, place);
    ExprId matches = precompute_rows(expander, matches_any(expander, subject, arms, first));
    return join(expander, matches, join_arms(expander, subject, arms, first, place), rest, place);
}

/* Many numbers by the states of one quantity become a table, or else this is 0. Tests of the keys
 * would each be worked out for every state. */
static ExprId tabulate_arms(Expander *expander, const Subject *subject, const Keys *keys,
                            const Term *terms) {
    Job *job = expander->job;
    const Expr *expr = term_expr(expander, subject->term);
    const Quantity *named =
        expr->op == OP_QUANTITY ? model_quantity(expander->model, expr->quantity) : NULL;
    if (!named || named->kind == QUANTITY_FORMULA || !named->state_count)
        return 0;
    double *cells = NEW(job, double, named->state_count);
    for (size_t i = 0; cells && i < named->state_count; i++) {
        Term term = terms[arm_for(keys, named->states[i])];
        if (term.type != TYPE_NUMBER || !model_constant(expander->model, term.id, &cells[i]) ||
            !isfinite(cells[i]))
            return 0;
    }
    const Table *table = COPY(job, Table, (&(Table){named->state_count, 1, cells, true}), 1);
    return cells && table ? expr_table(job, expander->model, table, &(size_t){expr->quantity}, 1)
                          : 0;
}

Term expand_case(Expander *expander, const Node *node, bool allows_law) {
    Term term = expand_term(expander, node_item(node, 0));
    Subject subject;
    if (!term.id || !study_subject(expander, node_item(node, 0), term, &subject))
        return NO_TERM;
    const Keys *keys = expand_keys(expander, node, &subject);
    Indices taken = {0};
    if (!keys || !find_arms(expander, &subject, keys, &taken))
        return NO_TERM;
    if (subject.is_constant && term_expr(expander, term)->is_finite)
        return expand_branch(expander, node_item(node, taken.items[0]), allows_law);
    Term *terms = NEW(expander->job, Term, node->items.count);
    Arm *arms = NEW(expander->job, Arm, taken.count);
    for (size_t i = 0, keyed = 0; i < taken.count; i++) {
        size_t at = taken.items[i];
        Term arm = expand_branch(expander, node_item(node, at), allows_law);
        if (!terms || !arms || !arm.id)
            return NO_TERM;
        terms[at] = arm;
        arms[at == keys->otherwise ? taken.count - 1 : keyed++] = (Arm){keys->values[at], arm};
    }
    ExprId table = taken.count > LONGEST_CHAIN ? tabulate_arms(expander, &subject, keys, terms) : 0;
    if (table || job_failed(expander->job))
        return (Term){table, TYPE_NUMBER};
    Term whole = join_arms(expander, term.id, arms, taken.count, node->place);
    if (whole.id && !term_expr(expander, term)->is_finite) /* No arm hides a NaN. */
        whole.id = if_expr(expander, binary_expr(expander, OP_EQUAL, term.id, term.id), whole.id,
                           whole.id);
    return whole;
}
