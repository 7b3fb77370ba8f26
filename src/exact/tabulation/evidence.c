/* Observations and plates as likelihoods. They are gathered in logs, so none underflows. */
#include "exact/tabulation/tabulator.h"

/* A likelihood further than this below the greatest in its table is raised to it. */
#define LOG_FLOOR (-690.0)

size_t bounded_quantity(const Model *model, const Observation *observation) {
    if (observation->kind != OBSERVED_CONDITION)
        return NO_INDEX;
    const Expr *test = model_expr(model, observation->condition);
    if (test->op != OP_LESS && test->op != OP_AT_MOST)
        return NO_INDEX;
    const Expr *left = model_expr(model, test->arguments[0]);
    const Expr *right = model_expr(model, test->arguments[1]);
    const Expr *named = left->op == OP_NUMBER ? right : left;
    if (named->op != OP_QUANTITY || (left->op != OP_NUMBER && right->op != OP_NUMBER))
        return NO_INDEX;
    const Quantity *quantity = model_quantity(model, named->quantity);
    Op law = model_expr(model, quantity->definition)->op;
    return quantity->kind == QUANTITY_CHANCE && (law == OP_FAMILY || law == OP_TRUNCATE)
               ? named->quantity
               : NO_INDEX;
}

static void narrow(const Model *model, const Expr *test, bool is_count, Bounds *bounds) {
    bool is_strict = test->op == OP_LESS;
    double limit;
    if (model_constant(model, test->arguments[0], &limit))
        bounds->low = fmax(bounds->low, !is_count   ? limit
                                        : is_strict ? floor(limit) + 1
                                                    : ceil(limit));
    else if (model_constant(model, test->arguments[1], &limit))
        bounds->high = fmin(bounds->high, !is_count   ? limit
                                          : is_strict ? ceil(limit) - 1
                                                      : floor(limit));
}

bool find_observed(Tabulator *t) {
    const Model *model = t->model;
    t->seen = NEW(t->job, const double *, model->quantities.count);
    t->bounds = NEW(t->job, Bounds, model->quantities.count);
    if (!t->seen || !t->bounds)
        return false;
    for (size_t i = 0; i < model->quantities.count; i++)
        t->bounds[i] = (Bounds){-INFINITY, INFINITY};
    for (size_t i = 0; i < model->observations.count; i++) {
        const Observation *observation = &model->observations.items[i];
        size_t bounded = bounded_quantity(model, observation);
        if (observation->kind == OBSERVED_VALUE)
            t->seen[observation->quantity] = &observation->value;
        if (bounded != NO_INDEX)
            narrow(model, model_expr(model, observation->condition),
                   model_quantity(model, bounded)->is_discrete, &t->bounds[bounded]);
    }
    return true;
}

bool add_log_likelihood(Tabulator *t, Factor *logs, Fault fault) {
    return note_faults(t, logs, false, fault) && sums_add(t, &t->log_likelihoods, logs);
}

static double log_between(const Model *model, const Law *law, Outcome outcome, Bounds range) {
    if (law->kind == LAW_FAMILY)
        return range.low > range.high
                   ? -INFINITY
                   : distribution_log_between(&law->distribution, range.low, range.high);
    if (law->kind == LAW_CERTAIN)
        return law->value >= range.low && law->value <= range.high ? 0 : -INFINITY;
    if (law->kind != LAW_CHOICE)
        return NAN;
    double sum = 0;
    for (size_t i = 0; i < law->choice->count; i += 2) {
        double value = model_expr(model, law->choice->arguments[i])->number;
        if (value >= range.low && value <= range.high)
            sum += model_evaluate(model, law->choice->arguments[i + 1], outcome);
    }
    return log(sum / law->total);
}

/* The rows of a plate that name the same expressions. */
typedef struct RowGroup {
    ExprIds leaves;
    Indices rows;
} RowGroup;

typedef LIST(RowGroup) RowGroups;

static bool group_rows(Tabulator *t, const Plate *plate, RowGroups *groups) {
    Map positions = {0};
    ExprIds leaves = {0};
    if (!job_grow(t->job, &leaves.items, &leaves.capacity, 1, sizeof(ExprId)) ||
        !job_grow(t->job, &groups->items, &groups->capacity, 1, sizeof(RowGroup)))
        return false;
    for (size_t row = 0; row < plate->rows; row++) {
        bool is_like_first = row > 0 && !model_expr(t->model, plate->law)->uses_row;
        leaves.count = 0;
        if (!is_like_first && !law_leaves(t->job, t->model, plate->law, row, &leaves))
            return false;
        size_t length = leaves.count * sizeof *leaves.items;
        size_t position = is_like_first ? 0 : map_get(&positions, leaves.items, length);
        if (position == NO_INDEX) {
            RowGroup group = {{COPY(t->job, ExprId, leaves.items, leaves.count), leaves.count}};
            position = groups->count;
            if (!group.leaves.items || !PUSH(t->job, groups, group) ||
                !map_put(t->job, &positions, group.leaves.items, length, position))
                return false;
        }
        if (!PUSH(t->job, &groups->items[position].rows, row))
            return false;
    }
    return true;
}

/* The log likelihood of a group in one outcome. Sets `*faulty` to one more than an invalid row. */
static double group_log_likelihood(const Model *shadow, const Plate *plate, const Indices *rows,
                                   Outcome outcome, double *faulty) {
    bool varies = model_expr(shadow, plate->law)->uses_row;
    double sum = 0;
    Law law = {0};
    for (size_t i = 0; i < rows->count; i++) {
        size_t row = outcome.row = rows->items[i];
        if (varies || i == 0)
            law = model_law(shadow, plate->law, outcome);
        double term =
            plate->values
                ? law_log_density(shadow, NO_INDEX, &law, outcome, plate->values[row])
                : log_between(shadow, &law, outcome, (Bounds){plate->low[row], plate->high[row]});
        if (isnan(term))
            *faulty = (double)row + 1;
        sum += isnan(term) ? 0 : term;
    }
    return sum;
}

static bool tabulate_group(Tabulator *t, const Plate *plate, const RowGroup *group) {
    Join join;
    Factor likelihood;
    Fault fault = {FAULTY_ROW, .plate = plate};
    if (!join_expressions(t, &group->leaves, &join) ||
        !tabulator_afford(t, 0, (double)join.size * (double)group->rows.count))
        return false;
    double *logs = join_factor(t, &join, &likelihood);
    double *faulty = join_factor(t, &join, &fault.mask);
    if (!logs || !faulty)
        return false;
    bool has_fault = false;
    do {
        size_t cell = join_cell(&join);
        logs[cell] = group_log_likelihood(&t->shadow, plate, &group->rows, join_outcome(t, &join),
                                          &faulty[cell]);
        has_fault |= faulty[cell] > 0;
    } while (walk_next(&join.walk));
    return (!has_fault || PUSH(t->job, &t->faults, fault)) &&
           sums_add(t, &t->log_likelihoods, &likelihood);
}

bool tabulate_plate(Tabulator *t, const Plate *plate) {
    RowGroups groups = {0};
    if (!group_rows(t, plate, &groups))
        return false;
    for (size_t i = 0; i < groups.count; i++)
        if (!tabulate_group(t, plate, &groups.items[i]))
            return false;
    return true;
}

static bool tabulate_condition(Tabulator *t, const Observation *observation) {
    const Form *form = tabulate_expression(t, observation->condition);
    double *logs = form ? NEW(t->job, double, form->direct.size) : NULL;
    if (!logs)
        return false;
    Factor likelihood = form->direct;
    for (size_t cell = 0; cell < likelihood.size; cell++)
        logs[cell] = log(likelihood.cells[cell]);
    likelihood.cells = logs;
    return add_log_likelihood(t, &likelihood,
                              (Fault){FAULTY_CONDITION, .condition = observation->condition,
                                      .place = observation->place});
}

bool tabulate_observation(Tabulator *t, const Observation *observation) {
    if (observation->kind == OBSERVED_CONDITION)
        return tabulate_condition(t, observation);
    const size_t *scope = &t->variable_of[observation->quantity];
    const Variable *variable = network_variable(t->network, *scope);
    size_t weighted = model_quantity(t->model, observation->quantity)->state_count;
    double *logs = NEW(t->job, double, variable->count);
    if (!logs)
        return false;
    for (size_t state = 0; state < variable->count; state++) {
        double weight = observation->kind == OBSERVED_VALUE
                            ? variable->values[state] == observation->value
                        : state < weighted ? observation->weights[state]
                                           : 0;
        logs[state] = isnan(variable->values[state]) ? NAN : log(weight);
    }
    return add_log_likelihood(t, &(Factor){1, scope, variable->count, logs},
                              (Fault){FAULTY_QUANTITY, observation->quantity});
}

static bool finish_likelihood(Tabulator *t, const Factor *logs) {
    double *cells = (double *)logs->cells;
    double greatest = -INFINITY;
    for (size_t cell = 0; cell < logs->size; cell++)
        greatest = fmax(greatest, cells[cell]);
    if (greatest == -INFINITY)
        return network_refuse_evidence(t->job);
    bool is_flat = true;
    for (size_t cell = 0; cell < logs->size; cell++) {
        double below = cells[cell] - greatest;
        bool is_raised = below < LOG_FLOOR && below > -INFINITY;
        t->network->has_floor |= is_raised;
        is_flat &= below == 0;
        cells[cell] = exp(is_raised ? LOG_FLOOR : below);
    }
    t->network->log_scale += greatest;
    return is_flat || PUSH(t->job, &t->network->likelihoods, *logs);
}

bool finish_evidence(Tabulator *t) {
    if (t->model->has_absorbed_evidence)
        t->network->log_scale += t->model->absorbed_log_evidence;
    for (size_t i = 0; i < t->log_likelihoods.factors.count; i++)
        if (!finish_likelihood(t, &t->log_likelihoods.factors.items[i]))
            return false;
    return true;
}

bool network_refuse_evidence(Job *job) {
    return fail(job, WALD_IMPOSSIBLE,
                "the evidence is impossible: no outcome of the model agrees with all of it");
}

bool network_check_floor(Job *job, const Network *network, double log_evidence) {
    return !network->has_floor || log_evidence - network->log_scale > LOG_FLOOR + 50 ||
           fail(job, WALD_UNSUPPORTED,
                "the observations conflict by more than double precision can hold");
}
