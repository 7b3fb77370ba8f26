#include "program/laws.h"

#include <gsl/gsl_sort_double.h>
#include <string.h>

#include "program/copula.h"
#include "program/inverse.h"
#include "program/sampler.h"

/* Hidden quantities can share a name, and are then told apart by their order. */
static bool name_streams(Compiler *compiler) {
    const Model *model = compiler->model;
    Map latest = {0};
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        if (quantity->kind != QUANTITY_CHANCE && !quantity->is_drawn)
            continue;
        size_t namesake = map_get_name(&latest, quantity->name);
        compiler->streams[i] = namesake == NO_INDEX
                                   ? hash_bytes(quantity->name, strlen(quantity->name))
                                   : random_mix(compiler->streams[namesake], 0);
        if (!map_put_name(compiler->job, &latest, quantity->name, i))
            return false;
    }
    return true;
}

bool laws_prepare(Compiler *compiler) {
    compiler->streams = NEW(compiler->job, uint64_t, compiler->model->quantities.count);
    return compiler->streams && name_streams(compiler) &&
           model_copula(compiler->job, compiler->model, &compiler->copula);
}

static bool all_constant(const Compiler *compiler, const Node *nodes, size_t count,
                         double *values) {
    for (size_t i = 0; i < count; i++)
        if (!node_constant(compiler, nodes[i], &values[i]))
            return false;
    return true;
}

static Node look_up(Compiler *compiler, BlockFunction *invert, const void *table, Node source,
                    unsigned traits) {
    Action action = {NODE_FUNCTION, .function = invert, .context = table};
    return table ? node_make(compiler, action, traits, &source, 1) : 0;
}

static Node sampled(Compiler *compiler, uint64_t key, Sampler sampler, unsigned traits,
                    const Node *arguments, size_t count) {
    const Sampler *kept = COPY(compiler->job, Sampler, &sampler, 1);
    Action action = {NODE_DRAW, .key = key, .draw = sampler_draw, .context = kept};
    return kept ? node_make(compiler, action, traits, arguments, count) : 0;
}

static unsigned kind_traits(const Family *family) {
    return family->is_discrete ? TRAIT_COUNTABLE : TRAIT_SMOOTH;
}

static unsigned fixed_traits(const Distribution *d) {
    Profile profile = d->family->profile(d->parameters);
    bool is_bounded = isfinite(d->low) && isfinite(d->high);
    unsigned traits = kind_traits(d->family);
    if (profile.tail_index == 0 || is_bounded)
        traits |= TRAIT_FINITE | TRAIT_LIGHT;
    /* These have every moment, but can put them beyond the reach of any number of draws. */
    bool is_stretched = d->family->id == FAMILY_LOGNORMAL || d->family->id == FAMILY_WEIBULL;
    if (is_stretched && !is_bounded && !(profile.sd < 2 * profile.mean))
        traits &= ~(unsigned)TRAIT_LIGHT;
    /* A gamma of smaller shape can underflow to zero. */
    if (d->family->id == FAMILY_GAMMA ? d->parameters[0] >= 0.1 : fmax(profile.least, d->low) > 0)
        traits |= traits & TRAIT_FINITE ? TRAIT_POSITIVE : 0;
    return traits;
}

/* Its sampler rejects, so draws for different parameters would not stay in step. */
static bool is_sampled_by_rejection(FamilyId id) {
    return id == FAMILY_GAMMA || id == FAMILY_BETA || id == FAMILY_PERT || id == FAMILY_STUDENT_T;
}

static Node normal_from_score(Compiler *compiler, const Distribution *d, Node score) {
    Node spread =
        node_binary(compiler, OP_MULTIPLY, score, node_number(compiler, d->parameters[1]));
    return node_binary(compiler, OP_ADD, spread, node_number(compiler, d->parameters[0]));
}

/* Sets *node where a table serves better than the family's sampler, or the sampler will not do. */
static bool tabulate_family(Compiler *compiler, size_t quantity, uint64_t key,
                            const Distribution *d, bool coupled, Node *node) {
    Job *job = compiler->job;
    bool is_correlated = indices_hold(&compiler->copula.members, quantity);
    bool is_truncated = distribution_is_truncated(d);
    if (d->family->is_discrete) {
        bool is_needed =
            coupled || is_correlated || is_truncated || d->family->id == FAMILY_HYPERGEOMETRIC;
        const StepTable *steps;
        if (!step_table_of_count(job, d, is_needed ? 1 << 20 : 1 << 13, &steps))
            return false;
        if (steps)
            *node = look_up(compiler, step_table_invert, steps,
                            copula_uniform(compiler, quantity, key), fixed_traits(d));
        if (steps || !is_correlated)
            return true;
    }
    if (d->family->id == FAMILY_NORMAL && !is_truncated)
        *node = normal_from_score(compiler, d, copula_score(compiler, quantity, key));
    else if (is_correlated || is_truncated || (coupled && is_sampled_by_rejection(d->family->id)))
        *node = look_up(compiler, score_table_invert, score_table_new(job, d),
                        copula_score(compiler, quantity, key), fixed_traits(d));
    return true;
}

/* Whether options need help to share this draw. Where only a scale depends on a decision they do
 * not, since the same standard draw is scaled. */
static bool needs_coupling(const Compiler *compiler, size_t quantity, const Expr *family) {
    FamilyId id = family->family->id;
    double shape;
    if ((id == FAMILY_GAMMA || id == FAMILY_STUDENT_T) &&
        model_constant(compiler->model, family->arguments[0], &shape))
        return false;
    return compiler->affected[quantity];
}

static unsigned varying_traits(const Compiler *compiler, const Family *family,
                               const Node *arguments) {
    FamilyId id = family->id;
    bool is_light = id == FAMILY_NORMAL || id == FAMILY_UNIFORM || id == FAMILY_TRIANGULAR ||
                    id == FAMILY_PERT || id == FAMILY_POISSON || id == FAMILY_BINOMIAL;
    for (size_t i = 0; i < family->forms[0].count; i++)
        is_light = is_light && node_is(compiler, arguments[i], TRAIT_LIGHT);
    is_light = is_light || id == FAMILY_BETA || id == FAMILY_BERNOULLI;
    return kind_traits(family) | (is_light ? TRAIT_LIGHT : 0);
}

static Node family_draw(Compiler *compiler, size_t quantity, uint64_t key, const Expr *law,
                        const Node *arguments, size_t count) {
    bool is_truncated = law->op == OP_TRUNCATE;
    const Expr *family = is_truncated ? model_expr(compiler->model, law->arguments[0]) : law;
    bool coupled = needs_coupling(compiler, quantity, family);
    Sampler sampler = sampler_of(compiler->job->isa, family->family, is_truncated, coupled);
    double values[MOST_PARAMETERS + 2] = {0};
    if (!all_constant(compiler, arguments, count, values))
        return sampled(compiler, key, sampler, varying_traits(compiler, family->family, arguments),
                       arguments, count);
    Distribution d = distribution_of(family->family->id, values);
    if (is_truncated) {
        d.low = values[count - 2];
        d.high = values[count - 1];
    }
    if (distribution_fault(&d))
        return node_number(compiler, NAN);
    Node node = 0;
    if (!tabulate_family(compiler, quantity, key, &d, coupled, &node) || job_failed(compiler->job))
        return 0;
    return node ? node : sampled(compiler, key, sampler, fixed_traits(&d), arguments, count);
}

/* `pairs` holds value, probability, value, probability... */
static Node fixed_choice(Compiler *compiler, size_t quantity, uint64_t key, double *pairs,
                         size_t count) {
    double *values = NEW(compiler->job, double, 2 * count), total = 0;
    if (!values)
        return 0;
    double *weights = values + count;
    for (size_t i = 0; i < count; i++) {
        values[i] = pairs[2 * i];
        weights[i] = pairs[2 * i + 1];
        total += weights[i] >= 0 ? weights[i] : NAN;
    }
    if (!choice_sums_to_one(total))
        return node_number(compiler, NAN);
    if (indices_hold(&compiler->copula.members, quantity) && !is_label(values[0]))
        gsl_sort2(values, 1, weights, 1, count);
    return look_up(compiler, step_table_invert,
                   step_table_new(compiler->job, values, weights, count),
                   copula_uniform(compiler, quantity, key), TRAIT_COUNTABLE | TRAIT_LIGHT);
}

static Node varying_choice(Compiler *compiler, uint64_t key, const Node *pairs, size_t count) {
    Node *sums = NEW(compiler->job, Node, count), least = pairs[1];
    if (!sums)
        return 0;
    for (size_t i = 0; i < count; i++) {
        sums[i] = i ? node_binary(compiler, OP_ADD, sums[i - 1], pairs[2 * i + 1]) : pairs[1];
        least = i ? node_binary(compiler, OP_MIN, least, pairs[2 * i + 1]) : least;
    }
    Node point = node_binary(compiler, OP_MULTIPLY, node_uniform(compiler, key), sums[count - 1]);
    Node drawn = pairs[0];
    for (size_t i = 1; i < count; i++)
        drawn = node_if(compiler, node_binary(compiler, OP_LESS, sums[i - 1], point), pairs[2 * i],
                        drawn);
    Node gap =
        node_unary(compiler, OP_ABS,
                   node_binary(compiler, OP_SUBTRACT, sums[count - 1], node_number(compiler, 1)));
    Node valid = node_binary(
        compiler, OP_AND, node_binary(compiler, OP_AT_MOST, node_number(compiler, 0), least),
        node_binary(compiler, OP_AT_MOST, gap, node_number(compiler, CHOICE_TOLERANCE)));
    return node_if(compiler, valid, drawn, node_number(compiler, NAN));
}

static Node choice_draw(Compiler *compiler, size_t quantity, uint64_t key, const Node *pairs,
                        size_t count) {
    double *values = NEW(compiler->job, double, count);
    if (!values)
        return 0;
    if (all_constant(compiler, pairs, count, values))
        return fixed_choice(compiler, quantity, key, values, count / 2);
    return varying_choice(compiler, key, pairs, count / 2);
}

/* A network node's table, with the states of its parents and, unless it is a utility, its own. */
typedef struct TableLookup {
    const Model *model;
    const Expr *expr;
    const double *states;
} TableLookup;

static size_t find_row(const TableLookup *lookup, const Operand *parents, size_t i) {
    size_t row = 0;
    for (size_t k = 0; k < lookup->expr->count; k++) {
        size_t parent = model_expr(lookup->model, lookup->expr->arguments[k])->quantity;
        size_t state = model_state(lookup->model, parent, *operand_at(parents[k], i));
        if (state == NO_INDEX)
            return NO_INDEX;
        row = row * model_quantity(lookup->model, parent)->state_count + state;
    }
    return row;
}

static size_t pick_state(const double *row, size_t width, double u) {
    size_t state = 0;
    double sum = 0;
    for (size_t k = 0; k < width; k++) {
        state = row[k] > 0 && u > sum ? k : state;
        sum += row[k];
    }
    return state;
}

/* The arguments are the parents and then, for a draw, a uniform. */
static void read_table(const void *context, const Operand *arguments, double *out, size_t count) {
    const TableLookup *lookup = context;
    const Table *table = lookup->expr->table;
    for (size_t i = 0; i < count; i++) {
        size_t row = find_row(lookup, arguments, i);
        if (row == NO_INDEX || table->is_utility) {
            out[i] = row == NO_INDEX ? NAN : table->cells[row];
            continue;
        }
        double u = arguments[lookup->expr->count].values[i];
        out[i] = lookup->states[pick_state(table->cells + row * table->width, table->width, u)];
    }
}

static Node table_draw(Compiler *compiler, size_t quantity, uint64_t key, const Expr *table,
                       const Node *parents) {
    TableLookup *lookup = NEW(compiler->job, TableLookup, 1);
    Node *arguments = NEW(compiler->job, Node, table->count + 1);
    if (!lookup || !arguments)
        return 0;
    size_t count = table->count;
    *lookup = (TableLookup){compiler->model, table};
    for (size_t i = 0; i < count; i++)
        arguments[i] = parents[i];
    if (table->is_law) {
        lookup->states = model_quantity(compiler->model, quantity)->states;
        arguments[count++] = node_uniform(compiler, key);
    }
    Action action = {NODE_FUNCTION, .function = read_table, .context = lookup};
    return node_make(compiler, action, TRAIT_COUNTABLE | TRAIT_LIGHT, arguments, count);
}

/* Tables and samplers are made afresh, so their nodes are shared here and not by node_make. */
Node law_draw(Compiler *compiler, size_t quantity, uint64_t key, ExprId law, const Node *arguments,
              size_t count) {
    uint64_t head[] = {quantity, key, law};
    const char *spelt = compiler_spell(compiler, head, sizeof head, arguments, count);
    if (!spelt || job_failed(compiler->job))
        return 0;
    size_t known = map_get(&compiler->shared_laws, spelt, compiler->key.count);
    if (known != NO_INDEX)
        return (Node)known;
    const Expr *expr = model_expr(compiler->model, law);
    Node node = expr->op == OP_TABLE ? table_draw(compiler, quantity, key, expr, arguments)
                : expr->op == OP_CHOICE
                    ? choice_draw(compiler, quantity, key, arguments, count)
                    : family_draw(compiler, quantity, key, expr, arguments, count);
    bool kept = node && compiler_spell(compiler, head, sizeof head, arguments, count) &&
                compiler_remember(compiler, &compiler->shared_laws, node);
    return kept ? node : 0;
}
