/* Giving each chance quantity that the evidence bears on a coordinate and a prior. */
#include <float.h>

#include "model/correlations.h"
#include "model/evaluate.h"
#include "model/graph.h"
#include "probability/numeric.h"
#include "program/inverse.h"
#include "simulation/posterior/target.h"

/* A value is kept this far inside its limits, where a vague prior would underflow. */
#define SMALLEST_GAP 1e-300

/* Up to this many, a vector comparison for each state is quicker than looking each value up. */
enum { FEW_STATES = 4 };

/* An unknown being made. */
typedef struct Draft {
    Unknown unknown;
    Node coordinate, value, prior;
    Node start[2], frame[2];
    bool follows_parents; /* Its value depends on them, and not only on its coordinate. */
} Draft;

/* The correlated quantities, those observed by a continuous value first. Their scores are the
 * factor times independent ones. */
typedef struct Correlated {
    Copula joint;
    size_t observed_count;
    Node *independent;
} Correlated;

static const Expr *law_of(const Builder *b, size_t quantity) {
    return model_expr(b->model, model_quantity(b->model, quantity)->definition);
}

static bool is_fixed_or_absent(const Builder *b, Node limit) {
    double value;
    return !limit || node_constant(b->compiler, limit, &value);
}

/* Until it is bound, a quantity is a draw given its parents. */
static Node prior_draw(const Builder *b, const Draft *draft) {
    return world_quantity(b->world, draft->unknown.quantity);
}

static void look_up_state(const void *states, const Operand *arguments, double *out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double position = *operand_at(arguments[0], i);
        out[i] = isnan(position) ? position : ((const double *)states)[(size_t)position];
    }
}

static Node state_at(const Builder *b, const double *states, size_t count, Node position) {
    size_t in_step = 0;
    while (in_step < count && states[in_step] == states[0] + (double)in_step)
        in_step++;
    if (in_step == count)
        return states[0] == 0 ? position : plus(b, position, number(b, states[0]));
    if (count > FEW_STATES)
        return node_function(b->compiler, look_up_state, states, &position, 1);
    Node value = number(b, NAN);
    for (size_t i = 0; i < count; i++)
        value = node_if(b->compiler, binary(b, OP_EQUAL, position, number(b, (double)i)),
                        number(b, states[i]), value);
    return value;
}

/* The position of the state in which a uniform falls. */
static Node position_at(const Builder *b, const Expr *law, const Values *states, Node uniform) {
    Node below = number(b, 0), position = below;
    for (size_t i = 0; i + 1 < states->count; i++) {
        below = plus(
            b, below,
            choice_probability(b, law, number(b, states->items[i]), number(b, states->items[i])));
        position = plus(b, position, binary(b, OP_LESS, below, uniform));
    }
    return position;
}

static Node value_at_score(const Builder *b, ExprId id, Node z) {
    const Expr *law = model_expr(b->model, id);
    if (!law->is_law)
        return world_expression(b->world, id);
    if (law->op == OP_IF)
        return node_if(b->compiler, argument_of(b, law, 0), value_at_score(b, law->arguments[1], z),
                       value_at_score(b, law->arguments[2], z));
    if (law->op != OP_CHOICE)
        return family_at_score(b, id, z);
    Values states = {0};
    if (!model_values(b->job, b->model, id, SIZE_MAX, &states))
        return 0;
    Node position =
        position_at(b, law, &states, node_function(b->compiler, score_to_uniform, NULL, &z, 1));
    return state_at(b, states.items, states.count, position);
}

/* Any law can be a function of a standard normal, also one that mixes densities with certainties.
 */
static void draft_by_score(const Builder *b, Draft *draft, Node z) {
    size_t quantity = draft->unknown.quantity;
    draft->value = value_at_score(b, model_quantity(b->model, quantity)->definition, z);
    Node one_if_valid = binary(b, OP_EQUAL, draft->value, draft->value);
    draft->prior = times(b, standard_normal_log_density(b, draft->coordinate), one_if_valid);
    draft->unknown.how = START_NORMAL;
    draft->start[0] = number(b, 0);
    draft->start[1] = number(b, 1);
    draft->follows_parents = true;
}

static void draft_by_state(const Builder *b, Draft *draft) {
    size_t index = draft->unknown.quantity;
    const Quantity *quantity = model_quantity(b->model, index);
    draft->unknown.coordinate = COORDINATE_STATE;
    draft->unknown.state_count = quantity->state_count;
    draft->value = state_at(b, quantity->states, quantity->state_count, draft->coordinate);
    draft->prior = log_density(b, index, quantity->definition, &(Sample){draft->value});
    Node draw = prior_draw(b, draft), position = number(b, 0);
    for (size_t i = 1; i < quantity->state_count; i++)
        position = node_if(b->compiler, binary(b, OP_EQUAL, draw, number(b, quantity->states[i])),
                           number(b, (double)i), position);
    draft->start[0] = position;
}

static void draft_by_count(const Builder *b, Draft *draft) {
    size_t quantity = draft->unknown.quantity;
    draft->unknown.coordinate = COORDINATE_COUNT;
    draft->value = draft->coordinate;
    draft->prior = log_density(b, quantity, model_quantity(b->model, quantity)->definition,
                               &(Sample){draft->value});
    draft->start[0] = prior_draw(b, draft);
}

/* The next two set the value and the start from a draw, and give the log of the Jacobian. */
static Node beyond_one_limit(const Builder *b, Draft *draft, Node limit, Op side, Node draw) {
    Node gap = binary(b, OP_MAX, unary(b, OP_EXP, draft->coordinate), number(b, SMALLEST_GAP));
    draft->value = binary(b, side, limit, gap);
    if (side == OP_ADD && limit == number(b, 0))
        b->logs[draft->unknown.quantity] =
            binary(b, OP_MAX, draft->coordinate, number(b, log(SMALLEST_GAP)));
    Node drawn_gap = unary(b, OP_ABS, minus(b, draw, limit));
    draft->start[0] = unary(b, OP_LOG, binary(b, OP_MAX, drawn_gap, number(b, SMALLEST_GAP)));
    return draft->coordinate;
}

static Node inside_unit_interval(const Builder *b, Node share) {
    return binary(b, OP_MIN, binary(b, OP_MAX, share, number(b, SMALLEST_GAP)),
                  number(b, 1 - DBL_EPSILON / 2));
}

static Node log_share(const Builder *b, Node log_odds) {
    return unary(b, OP_NEGATE, softplus(b, unary(b, OP_NEGATE, log_odds)));
}

static Node between_limits(const Builder *b, Draft *draft, Node least, Node greatest, Node draw) {
    Node y = draft->coordinate, width = minus(b, greatest, least), share = log_share(b, y);
    draft->value =
        plus(b, least, times(b, width, inside_unit_interval(b, unary(b, OP_INV_LOGIT, y))));
    draft->start[0] = unary(
        b, OP_LOGIT, inside_unit_interval(b, binary(b, OP_DIVIDE, minus(b, draw, least), width)));
    return plus(b, unary(b, OP_LOG, width), plus(b, share, minus(b, share, y)));
}

/* What is particular to families that are not truncated: exact logs, samplers and frames. */
static void specialize(const Builder *b, Draft *draft, const Expr *law, Sample *sample) {
    FamilyId id = law->family->id;
    if (id == FAMILY_LOGNORMAL || id == FAMILY_GAMMA || id == FAMILY_WEIBULL)
        sample->log_x = draft->coordinate;
    if (id == FAMILY_BETA) {
        sample->log_x = log_share(b, draft->coordinate);
        sample->log_rest = minus(b, sample->log_x, draft->coordinate);
    }
    bool is_normal = id == FAMILY_NORMAL || id == FAMILY_LOGNORMAL;
    for (size_t i = 0; i < 2 && (is_normal || id == FAMILY_STUDENT_T); i++)
        draft->frame[i] = argument_of(b, law, law->count - 2 + i);
    if (!is_normal && id != FAMILY_GAMMA && id != FAMILY_BETA)
        return;
    draft->unknown.how = is_normal ? START_NORMAL : id == FAMILY_GAMMA ? START_GAMMA : START_BETA;
    draft->start[0] = argument_of(b, law, 0);
    draft->start[1] =
        id == FAMILY_GAMMA ? unary(b, OP_LOG, argument_of(b, law, 1)) : argument_of(b, law, 1);
}

static void draft_by_density(const Builder *b, Draft *draft, const Expr *law) {
    Node least, greatest, jacobian = number(b, 0), draw = prior_draw(b, draft);
    support_of(b, law, &least, &greatest);
    draft->value = draft->coordinate;
    draft->start[0] = draw;
    if (least && greatest)
        jacobian = between_limits(b, draft, least, greatest, draw);
    else if (least || greatest)
        jacobian = beyond_one_limit(b, draft, least ? least : greatest,
                                    least ? OP_ADD : OP_SUBTRACT, draw);
    draft->follows_parents = !is_fixed_or_absent(b, least) || !is_fixed_or_absent(b, greatest);
    double lowest;
    draft->unknown.is_positive = least && node_constant(b->compiler, least, &lowest) && lowest >= 0;
    Sample sample = {draft->value};
    if (law->op == OP_FAMILY)
        specialize(b, draft, law, &sample);
    size_t quantity = draft->unknown.quantity;
    draft->prior =
        plus(b, log_density(b, quantity, model_quantity(b->model, quantity)->definition, &sample),
             jacobian);
}

static Node copula_score(const Builder *b, const Correlated *copula, size_t place, size_t terms) {
    Node score = number(b, 0);
    for (size_t i = 0; i < terms; i++) {
        double weight = copula->joint.factor[place * copula->joint.members.count + i];
        if (weight != 0)
            score = plus(b, score, times(b, number(b, weight), copula->independent[i]));
    }
    return score;
}

static void draft_unknown(const Builder *b, Draft *draft, const Correlated *copula) {
    size_t place = copula_position(&copula->joint, draft->unknown.quantity);
    const Expr *law = law_of(b, draft->unknown.quantity);
    if (place != NO_INDEX) {
        copula->independent[place] = draft->coordinate;
        draft_by_score(b, draft, copula_score(b, copula, place, place + 1));
    } else if (law->op == OP_IF || (law->op == OP_TRUNCATE && !law->is_discrete &&
                                    !(is_fixed_or_absent(b, argument_of(b, law, 1)) &&
                                      is_fixed_or_absent(b, argument_of(b, law, 2))))) {
        draft_by_score(b, draft, draft->coordinate);
    } else if (law->op == OP_CHOICE || law->op == OP_TABLE ||
               (law->op == OP_FAMILY && law->family->id == FAMILY_BERNOULLI)) {
        draft_by_state(b, draft);
    } else if (law->is_discrete) {
        draft_by_count(b, draft);
    } else {
        draft_by_density(b, draft, law);
    }
}

static bool add_unknown(Target *target, size_t quantity, const Correlated *copula) {
    const Builder *b = &target->builder;
    size_t index = target->unknowns.count, place = copula_position(&copula->joint, quantity);
    Set parents = set_of_expression(target, model_quantity(b->model, quantity)->definition);
    for (size_t i = 0; place != NO_INDEX && i < place; i++)
        set_join(target, parents, target->depends[copula->joint.members.items[i]]);
    Draft draft = {{quantity, .parents = parents}, node_input(b->compiler, index)};
    draft_unknown(b, &draft, copula);
    world_bind(b->world, quantity, draft.value);
    draft.unknown.start =
        target_add_program(target, draft.start, draft.unknown.how == START_DRAWN ? 1 : 2);
    draft.unknown.frame = !draft.frame[0] ? NO_INDEX
                          : draft.unknown.how == START_NORMAL
                              ? draft.unknown.start
                              : target_add_program(target, draft.frame, 2);
    draft.unknown.prior = draft.prior;
    draft.unknown.scale = draft.unknown.frame;
    draft.unknown.frame_nodes[0] = draft.frame[0];
    draft.unknown.frame_nodes[1] = draft.frame[1];
    Set own = set_new(target), family = set_new(target);
    set_add(own, index);
    set_add(family, index);
    set_join(target, family, parents);
    target->depends[quantity] = draft.follows_parents ? family : own;
    return target_add_term(target, ROLE_PRIOR, draft.prior, family) &&
           PUSH(b->job, &target->unknowns, draft.unknown);
}

/* An observed member's score is known. Its own density is an ordinary term, and the copula adds the
 * ratio of its score's density given the earlier members to that without them. */
static bool observe_in_copula(Target *target, Correlated *copula, size_t place, double value) {
    const Builder *b = &target->builder;
    Law law = model_law(b->model,
                        model_quantity(b->model, copula->joint.members.items[place])->definition,
                        (Outcome){0});
    double score = NAN, sd = copula->joint.factor[place * copula->joint.members.count + place];
    if (law.kind == LAW_FAMILY) {
        Tail tail =
            distribution_tail(&law.distribution, value, LOWER_TAIL) < 0.5 ? LOWER_TAIL : UPPER_TAIL;
        Distribution normal = distribution_of(FAMILY_NORMAL, (double[]){0, 1});
        score = distribution_log_quantile(
            &normal, distribution_log_tail(&law.distribution, value, tail), tail);
    }
    Node z = times(b, minus(b, number(b, score), copula_score(b, copula, place, place)),
                   number(b, 1 / sd));
    copula->independent[place] = z;
    Node ratio =
        minus(b, number(b, score * score / 2 - log(sd)), times(b, number(b, 0.5), times(b, z, z)));
    return target_add_term(target, ROLE_LIKELIHOOD, ratio, set_new(target));
}

static bool find_copula(Target *target, const bool *informed, const double *observed,
                        Correlated *copula) {
    Job *job = target->builder.job;
    const Model *model = target->builder.model;
    const Correlation *pairs = model->correlations.items;
    bool *is_member = NEW(job, bool, model->quantities.count);
    if (!is_member)
        return false;
    for (size_t i = 0; i < model->correlations.count; i++)
        is_member[pairs[i].first] = is_member[pairs[i].second] = informed[pairs[i].first];
    for (int is_unknown = 0; is_unknown < 2; is_unknown++) {
        copula->observed_count = copula->joint.members.count;
        for (size_t i = 0; i < model->quantities.count; i++)
            if (is_member[i] && (isnan(observed[i]) != 0) == is_unknown &&
                !PUSH(job, &copula->joint.members, i))
                return false;
    }
    copula->independent = NEW(job, Node, copula->joint.members.count);
    return copula->independent && copula_factor(job, model, &copula->joint);
}

static bool is_correlated(const Model *model, size_t quantity) {
    for (size_t i = 0; i < model->correlations.count; i++)
        if (model->correlations.items[i].first == quantity ||
            model->correlations.items[i].second == quantity)
            return true;
    return false;
}

/* The value of each chance quantity that counts by its density, and NaN for the rest. A correlated
 * count stays an unknown, and its value is a condition. */
static double *observed_values(Job *job, const Model *model) {
    double *values = NEW(job, double, model->quantities.count);
    for (size_t i = 0; values && i < model->quantities.count; i++)
        values[i] = NAN;
    for (size_t i = 0; values && i < model->observations.count; i++) {
        const Observation *seen = &model->observations.items[i];
        if (seen->kind != OBSERVED_VALUE)
            continue;
        const Quantity *quantity = model_quantity(model, seen->quantity);
        if (quantity->kind == QUANTITY_CHANCE &&
            !(quantity->is_discrete && is_correlated(model, seen->quantity)))
            values[seen->quantity] = seen->value;
    }
    return values;
}

static bool make_room(Target *target, const bool *informed, const double *observed) {
    const Model *model = target->builder.model;
    size_t count = 0;
    for (size_t i = 0; i < model->quantities.count; i++)
        count +=
            informed[i] && isnan(observed[i]) && model_quantity(model, i)->kind == QUANTITY_CHANCE;
    if (count > MOST_UNKNOWNS)
        return fail(target->builder.job, WALD_TOO_LARGE,
                    "the evidence bears on %zu unknown quantities, and a posterior can be sampled "
                    "for at most %d",
                    count, MOST_UNKNOWNS);
    target->words = count / 64 + 1;
    return (target->depends = NEW(target->builder.job, Set, model->quantities.count)) != NULL;
}

static bool add_values_program(Target *target) {
    Node *values = NEW(target->builder.job, Node, target->unknowns.count);
    if (!values)
        return false;
    for (size_t i = 0; i < target->unknowns.count; i++)
        values[i] = world_quantity(target->builder.world, target->unknowns.items[i].quantity);
    return (target->values = target_add_program(target, values, target->unknowns.count)) !=
           NO_INDEX;
}

bool target_add_unknowns(Target *target) {
    const Builder *b = &target->builder;
    const Model *model = b->model;
    bool *informed = NEW(b->job, bool, model->quantities.count);
    const double *observed = observed_values(b->job, model);
    Correlated copula = {0};
    if (!informed || !observed || !model_mark_observed(b->job, model, informed) ||
        !model_mark_ancestors(b->job, model, informed) || !make_room(target, informed, observed) ||
        !find_copula(target, informed, observed, &copula))
        return false;
    for (size_t i = 0; i < copula.observed_count; i++)
        if (!observe_in_copula(target, &copula, i, observed[copula.joint.members.items[i]]))
            return false;
    for (size_t i = 0; i < model->quantities.count && !job_failed(b->job); i++) {
        const Quantity *quantity = model_quantity(model, i);
        if (!isnan(observed[i]))
            world_bind(b->world, i, number(b, observed[i]));
        else if (informed[i] && quantity->kind == QUANTITY_CHANCE)
            add_unknown(target, i, &copula);
        else if (informed[i])
            target->depends[i] = set_of_expression(target, quantity->definition);
    }
    return !job_failed(b->job) && add_values_program(target);
}
