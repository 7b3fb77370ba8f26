/* The variables of chance quantities, decisions and formulas. */
#include "base/sort.h"
#include "exact/tabulation/tabulator.h"

/* A bounded count with no more values than this keeps them all, however unlikely. */
enum { LONGEST_UNCUT = 1024 };

bool law_leaves(Job *job, const Model *model, ExprId law, size_t row, ExprIds *leaves) {
    const Expr *expr = model_expr(model, law);
    if (expr->op == OP_GATHER)
        return law_leaves(job, model, expr->arguments[(size_t)expr->cells[row]], row, leaves);
    if (!expr->is_law && !expr->uses_row)
        return expr->op == OP_NUMBER || PUSH(job, leaves, law);
    for (size_t i = 0; i < expr->count; i++)
        if (!law_leaves(job, model, expr->arguments[i], row, leaves))
            return false;
    return true;
}

/* A chance quantity's table in the making. */
typedef struct Draw {
    Tabulator *t;
    size_t quantity;
    ExprId law;
    Bounds seen; /* What observations say of a count. */
    Join join;
    Bounds *ranges; /* For each row that is a count's, the values that it keeps. */
    Coder states;
    bool is_cut, is_invalid;
} Draw;

/* The last count towards `end` whose log probability is `floor` or more. Every family of counts has
 * one peak, so this doubles its stride and then halves it. */
static double reach(const Distribution *d, double start, double end, double floor) {
    double direction = end < start ? -1 : 1;
    double inside = start;
    double stride = 1;
    for (bool is_growing = true; stride >= 1 && stride < 0x1p53; stride *= is_growing ? 2 : 0.5) {
        double next = inside + direction * stride;
        if (direction * (end - next) >= 0 && distribution_log_density(d, next) >= floor)
            inside = next;
        else
            is_growing = false;
    }
    return inside;
}

/* Empty, with low above high, if the observations rule every value out. */
static Bounds count_range(Draw *draw, const Distribution *d) {
    Bounds range;
    distribution_support(d, &range.low, &range.high);
    bool is_short = range.high - range.low <= LONGEST_UNCUT;
    if (is_short)
        return range;
    range = (Bounds){fmax(range.low, draw->seen.low), fmin(range.high, draw->seen.high)};
    if (range.high - range.low <= LONGEST_UNCUT)
        return range;
    double start = fmin(fmax(distribution_quantile(d, 0.5, LOWER_TAIL), range.low), range.high);
    double floor = distribution_log_density(d, start) - draw->t->depth;
    draw->is_cut = true;
    return (Bounds){reach(d, start, range.low, floor), reach(d, start, range.high, floor)};
}

static bool add_state(Draw *draw, double value) {
    return coder_add(draw->t->job, &draw->states, value) != NO_INDEX;
}

/* Adds the values that one row can take, other than counts, which widen `hull`. */
static bool survey_row(Draw *draw, const Law *law, Bounds *hull) {
    draw->is_invalid |= law->kind == LAW_INVALID;
    if (law->kind == LAW_CERTAIN)
        return add_state(draw, law->value);
    for (size_t i = 0; law->kind == LAW_CHOICE && i < law->choice->count; i += 2)
        if (!add_state(draw, model_expr(draw->t->model, law->choice->arguments[i])->number))
            return false;
    if (law->kind != LAW_FAMILY)
        return true;
    Bounds range = draw->ranges[join_cell(&draw->join)] = count_range(draw, &law->distribution);
    if (range.low <= range.high)
        *hull = (Bounds){fmin(hull->low, range.low), fmax(hull->high, range.high)};
    return true;
}

static bool sort_states(Draw *draw) {
    Values values = draw->states.values;
    sort_numbers(values.items, values.count);
    draw->states = (Coder){0};
    for (size_t i = 0; i < values.count; i++)
        if (!add_state(draw, values.items[i]))
            return false;
    return true;
}

static bool find_states(Draw *draw) {
    Tabulator *t = draw->t;
    const Quantity *quantity = model_quantity(t->model, draw->quantity);
    for (size_t i = 0; i < quantity->state_count; i++)
        if (!add_state(draw, quantity->states[i]))
            return false;
    Bounds hull = {INFINITY, -INFINITY};
    do {
        Law law = model_law(&t->shadow, draw->law, join_outcome(t, &draw->join));
        if (!survey_row(draw, &law, &hull))
            return false;
    } while (walk_next(&draw->join.walk));
    double counts = fmax(0, hull.high - hull.low + 1);
    double cells = (double)draw->join.size * (counts + (double)draw->states.values.count + 1);
    if (hull.high > 0x1p52)
        return fail(t->job, WALD_TOO_LARGE, "'%s' is too large to count", quantity->name);
    if (!tabulator_afford(t, fmax(cells, 8 * counts), cells))
        return false;
    for (size_t k = 0; k < (size_t)counts; k++)
        if (!add_state(draw, hull.low + (double)k))
            return false;
    if (quantity->state_count == 0 && !sort_states(draw))
        return false;
    return (!draw->is_invalid && draw->states.values.count > 0) || add_state(draw, NAN);
}

static size_t state_of(Draw *draw, double value) {
    return coder_add(draw->t->job, &draw->states, value);
}

/* Fills in a count's probabilities given its range, and returns the log probability of that. */
static double fill_count(Draw *draw, const Distribution *d, double *row) {
    Bounds range = draw->ranges[join_cell(&draw->join)];
    if (range.low > range.high) {
        row[0] = 1;
        return -INFINITY;
    }
    if (d->family->id == FAMILY_BERNOULLI && range.low < range.high) {
        row[state_of(draw, 0)] = 1 - d->parameters[0];
        row[state_of(draw, 1)] = d->parameters[0];
        return 0;
    }
    double least, greatest;
    distribution_support(d, &least, &greatest);
    bool is_narrowed =
        greatest - least > LONGEST_UNCUT && (draw->seen.low > least || draw->seen.high < greatest);
    double log_mass =
        is_narrowed ? distribution_log_between(d, draw->seen.low, draw->seen.high) : 0;
    for (size_t k = 0; k <= (size_t)(range.high - range.low); k++) {
        double value = range.low + (double)k;
        row[state_of(draw, value)] = exp(distribution_log_density(d, value) - log_mass);
    }
    return log_mass;
}

static double fill_row(Draw *draw, Outcome outcome, double *row) {
    const Model *shadow = &draw->t->shadow;
    Law law = model_law(shadow, draw->law, outcome);
    if (law.kind == LAW_FAMILY)
        return fill_count(draw, &law.distribution, row);
    if (law.kind == LAW_INVALID || law.kind == LAW_CERTAIN)
        row[state_of(draw, law.kind == LAW_INVALID ? NAN : law.value)] = 1;
    for (size_t i = 0; law.kind == LAW_CHOICE && i < law.choice->count; i += 2)
        row[state_of(draw, model_expr(shadow, law.choice->arguments[i])->number)] =
            model_evaluate(shadow, law.choice->arguments[i + 1], outcome) / law.total;
    size_t width = model_quantity(shadow, draw->quantity)->state_count;
    for (size_t state = 0; law.kind == LAW_TABLE_ROW && state < width; state++)
        row[state] = law.row[state];
    return 0;
}

/* Where observations confine a count to a far tail, its table is conditioned on that, and the
 * tail's probability becomes a likelihood, which can be as small as it likes. */
static bool fill_table(Draw *draw, Variable *variable, bool *is_narrowed) {
    Tabulator *t = draw->t;
    Join *join = &draw->join;
    if (!(draw->ranges = NEW(t->job, Bounds, join->size)) || !find_states(draw))
        return false;
    size_t count = draw->states.values.count;
    Factor masses;
    double *table = NEW(t->job, double, join->size *count);
    double *logs = table ? join_factor(t, join, &masses) : NULL;
    if (!logs)
        return false;
    do {
        size_t cell = join_cell(join);
        logs[cell] = fill_row(draw, join_outcome(t, join), table + cell * count);
        *is_narrowed |= logs[cell] != 0;
    } while (walk_next(&join->walk));
    *variable = (Variable){.count = count,
                           .values = draw->states.values.items,
                           .is_cut = draw->is_cut,
                           .table = table};
    return !*is_narrowed || sums_add(t, &t->log_likelihoods, &masses);
}

static size_t add_drawn(Draw *draw) {
    Tabulator *t = draw->t;
    const Quantity *quantity = model_quantity(t->model, draw->quantity);
    recipe_start(t, DRAWN, &draw->join, draw->law);
    recipe_add(t, &draw->seen, sizeof draw->seen);
    recipe_add(t, quantity->states, quantity->state_count * sizeof *quantity->states);
    Variable *made = recipe_result(t, sizeof *made);
    bool is_narrowed = false;
    if (!made || (!made->table && !fill_table(draw, made, &is_narrowed)))
        return NO_INDEX;
    Variable variable = *made;
    if (is_narrowed) /* The next needs a likelihood of its own. */
        made->table = NULL;
    variable.name = quantity->name;
    variable.quantity = draw->quantity;
    variable.parent_count = draw->join.scope.count;
    variable.parents = draw->join.scope.items;
    return tabulator_add(t, variable);
}

/* An observed quantity that has no states is a constant, and a likelihood for its parents. */
static size_t add_observed(Draw *draw) {
    static const double certain = 1;
    Tabulator *t = draw->t;
    const double *value = t->seen[draw->quantity];
    Factor likelihood;
    double *logs = join_factor(t, &draw->join, &likelihood);
    if (!logs)
        return NO_INDEX;
    do {
        Outcome outcome = join_outcome(t, &draw->join);
        Law law = model_law(&t->shadow, draw->law, outcome);
        logs[join_cell(&draw->join)] =
            law_log_density(&t->shadow, draw->quantity, &law, outcome, *value);
    } while (walk_next(&draw->join.walk));
    if (!add_log_likelihood(t, &likelihood, (Fault){FAULTY_QUANTITY, draw->quantity}))
        return NO_INDEX;
    return tabulator_add(t, (Variable){model_quantity(t->model, draw->quantity)->name,
                                       draw->quantity, 1, value, .table = &certain});
}

/* The variables of a table's arguments, or NULL unless each has one with just its own states. */
static const size_t *table_parents(Tabulator *t, const Expr *law) {
    size_t *parents = law->op == OP_TABLE ? NEW(t->job, size_t, law->count) : NULL;
    for (size_t i = 0; parents && i < law->count; i++) {
        size_t parent = model_expr(t->model, law->arguments[i])->quantity;
        parents[i] = t->variable_of[parent];
        if (parents[i] == NO_INDEX || model_is_constant(t->model, parent) ||
            network_variable(t->network, parents[i])->count !=
                model_quantity(t->model, parent)->state_count)
            return NULL;
    }
    return parents;
}

bool tabulate_chance(Tabulator *t, size_t index) {
    const Quantity *quantity = model_quantity(t->model, index);
    const Expr *law = model_expr(t->model, quantity->definition);
    const size_t *parents = table_parents(t, law);
    if (parents)
        return tabulator_add(t, (Variable){quantity->name, index, quantity->state_count,
                                           quantity->states, .parent_count = law->count,
                                           .parents = parents, .table = law->table->cells}) !=
               NO_INDEX;
    Draw draw = {t, index, quantity->definition, t->bounds[index]};
    ExprIds leaves = {0};
    if (job_failed(t->job) || !law_leaves(t->job, t->model, draw.law, 0, &leaves) ||
        !join_expressions(t, &leaves, &draw.join))
        return false;
    bool is_constant = t->seen[index] && quantity->state_count == 0;
    return (is_constant ? add_observed(&draw) : add_drawn(&draw)) != NO_INDEX;
}

bool tabulate_formula(Tabulator *t, size_t index) {
    const Quantity *quantity = model_quantity(t->model, index);
    Form *form = tabulate_expression(t, quantity->definition);
    return form &&
           form_variable(t, form, index, quantity->states, quantity->state_count) != NO_INDEX;
}

/* Fills in what the guards allow. Where one is not a number it allows nothing. */
static bool fill_allowed(Tabulator *t, size_t index, Join *join, double *table) {
    const Quantity *quantity = model_quantity(t->model, index);
    Factor options;
    double *cells = join_factor(t, join, &options);
    if (!cells)
        return false;
    do {
        size_t row = join_cell(join);
        for (size_t state = 0; state < quantity->state_count; state++) {
            double holds = join->count ? join->cells[state][join->walk.at[state]] : 1;
            table[row * quantity->state_count + state] = holds == 1;
            cells[row] += holds;
        }
        cells[row] = cells[row] > 0 ? 0 : NAN;
    } while (walk_next(&join->walk));
    return note_faults(t, &options, false, (Fault){NO_OPTION, index});
}

bool tabulate_decision(Tabulator *t, size_t index) {
    const Quantity *quantity = model_quantity(t->model, index);
    const Decision *decision = &quantity->decision;
    ExprIds guards = {(ExprId *)decision->allowed, decision->allowed ? quantity->state_count : 0};
    Indices known = {0};
    for (size_t i = 0; i < decision->known_count; i++) {
        size_t variable = t->variable_of[decision->known[i]];
        bool is_given =
            t->seen[decision->known[i]] || model_is_constant(t->model, decision->known[i]);
        if (!is_given && (!note_faulty_state(t, variable) || !PUSH(t->job, &known, variable)))
            return false;
    }
    Join join;
    if (!join_expressions(t, &guards, &join))
        return false;
    double cells = (double)join.size * (double)quantity->state_count;
    double *table = tabulator_afford(t, cells, cells) ? NEW(t->job, double, (size_t)cells) : NULL;
    return table && fill_allowed(t, index, &join, table) &&
           tabulator_add(t,
                         (Variable){quantity->name, index, quantity->state_count, quantity->states,
                                    .parent_count = join.scope.count, .parents = join.scope.items,
                                    .table = table, .is_decision = true, .known_count = known.count,
                                    .known = known.items}) != NO_INDEX;
}
