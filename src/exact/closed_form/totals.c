/* Totals of independent counts, whose distribution needs no table of partial sums. */
#include <float.h>

#include "exact/closed_form.h"
#include "exact/closed_form/pairs.h"
#include "model/build.h"
#include "model/graph.h"

/* How often each expression is used. A use other than as an argument counts as several. */
static size_t *count_uses(Job *job, const Model *model) {
    size_t *uses = NEW(job, size_t, model->expressions.count);
    if (!uses)
        return NULL;
    for (ExprId id = 1; id < model->expressions.count; id++)
        for (size_t i = 0; i < model_expr(model, id)->count; i++)
            uses[model_expr(model, id)->arguments[i]]++;
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Quantity *quantity = model_quantity(model, i);
        uses[quantity->definition] += 2;
        for (size_t k = 0; quantity->decision.allowed && k < quantity->state_count; k++)
            uses[quantity->decision.allowed[k]] += 2;
    }
    for (size_t i = 0; i < model->plates.count; i++)
        uses[model->plates.items[i].law] += 2;
    return uses;
}

/* For each expression, the largest sum through which all its uses go; or 0. */
static ExprId *find_totals(Job *job, const Model *model) {
    const size_t *uses = count_uses(job, model);
    ExprId *totals = uses ? NEW(job, ExprId, model->expressions.count) : NULL;
    for (ExprId id = (ExprId)model->expressions.count; totals && id-- > 1;) {
        const Expr *expr = model_expr(model, id);
        for (size_t i = 0; expr->op == OP_ADD && i < expr->count; i++)
            if (uses[expr->arguments[i]] == 1)
                totals[expr->arguments[i]] = totals[id] ? totals[id] : id;
    }
    return totals;
}

/* The quantities whose own values matter: asked about, observed, known or correlated. */
static bool *mark_singled_out(Job *job, const Model *model) {
    bool *marked = NEW(job, bool, model->quantities.count);
    if (!marked || !model_mark_observed(job, model, marked))
        return NULL;
    for (size_t i = 0; i < model->questions.count; i++)
        marked[model->questions.items[i].quantity] = true;
    for (size_t i = 0; i < model->correlations.count; i++)
        marked[model->correlations.items[i].first] = marked[model->correlations.items[i].second] =
            true;
    for (size_t i = 0; i < model->quantities.count; i++) {
        const Decision *decision = &model_quantity(model, i)->decision;
        for (size_t k = 0; k < decision->known_count; k++)
            marked[decision->known[k]] = true;
    }
    return marked;
}

/* A Poisson, binomial or Bernoulli count with valid constant parameters. The first parameter of *d
 * is the one that adds up. */
static bool is_additive(const Model *model, size_t quantity, Distribution *d) {
    ExprId definition = model_quantity(model, quantity)->definition;
    const Expr *law = model_expr(model, definition);
    if (!definition || law->op != OP_FAMILY)
        return false;
    *d = (Distribution){law->family, .low = -INFINITY, .high = INFINITY};
    for (size_t i = 0; i < law->count; i++)
        if (!model_constant(model, law->arguments[i], &d->parameters[i]))
            return false;
    if (d->family->id == FAMILY_BERNOULLI)
        *d = distribution_of(FAMILY_BINOMIAL, (double[]){1, d->parameters[0]});
    return (d->family->id == FAMILY_POISSON || d->family->id == FAMILY_BINOMIAL) &&
           !distribution_fault(d);
}

/* The count that stands for itself and the others of its kind in one total. */
typedef struct Pool {
    size_t quantity;
    Distribution sum;
    bool has_others, are_unlike;
    LIST(double) chances; /* Of each term. Only single trials may be unlike. */
} Pool;

/* The successes in unlike trials, as a choice. Each trial updates only the counts that have not
 * underflowed. */
static ExprId successes_law(Job *job, Model *model, const double *chances, size_t trials) {
    double *masses = NEW(job, double, trials + 1);
    ExprId *arguments = NEW(job, ExprId, 2 * (trials + 1));
    if (!masses || !arguments)
        return 0;
    masses[0] = 1;
    for (size_t i = 0, low = 0, high = 1; i < trials; i++, high++) {
        for (size_t k = high; k > low; k--)
            masses[k] = masses[k] * (1 - chances[i]) + masses[k - 1] * chances[i];
        masses[low] *= 1 - chances[i];
        while (masses[low] < DBL_MIN)
            masses[low++] = 0;
        while (masses[high] < DBL_MIN)
            masses[high--] = 0;
    }
    for (size_t k = 0; k <= trials; k++) {
        arguments[2 * k] = expr_number(job, model, (double)k);
        arguments[2 * k + 1] = expr_number(job, model, masses[k]);
    }
    uint32_t count = 2 * ((uint32_t)trials + 1);
    return expr_make(job, model, (Expr){.op = OP_CHOICE, .count = count, .arguments = arguments});
}

static void join_pool(Job *job, Pool *pool, const Distribution *d) {
    pool->sum.parameters[0] += d->parameters[0];
    pool->has_others = true;
    pool->are_unlike |= d->parameters[1] != pool->sum.parameters[1];
    PUSH(job, &pool->chances, d->parameters[1]);
}

static const Model *pooled_model(Job *job, const Model *old, const Pool *pools, size_t pool_count,
                                 const Intervention *emptied, size_t emptied_count) {
    Model *model = model_copy(job, old);
    for (size_t i = 0; model && i < pool_count; i++) {
        Quantity *count = &model->quantities.items[pools[i].quantity];
        if (!pools[i].has_others)
            continue;
        count->definition = pools[i].are_unlike ? successes_law(job, model, pools[i].chances.items,
                                                                pools[i].chances.count)
                                                : law_expression(job, model, &pools[i].sum);
        count->type = TYPE_NUMBER;
        count->states = NULL;
        count->state_count = 0;
    }
    return job_failed(job) ? NULL : model_fix(job, model, emptied, emptied_count);
}

const Model *pool_totals(Job *job, const Model *model) {
    Job scratch = job_fork(job);
    const ExprId *totals = find_totals(&scratch, model);
    const bool *singled_out = totals ? mark_singled_out(&scratch, model) : NULL;
    LIST(Pool) pools = {0};
    LIST(Intervention) emptied = {0};
    Map kinds = {0};
    for (ExprId id = 1; singled_out && id < model->expressions.count && !job_failed(job); id++) {
        const Expr *term = model_expr(model, id);
        Distribution d;
        if (!totals[id] || term->op != OP_QUANTITY || singled_out[term->quantity] ||
            !is_additive(model, term->quantity, &d))
            continue;
        /* Evidence could lie in the far tails, which successes_law lets underflow. */
        bool takes_unlike = d.parameters[0] == 1 && !model_has_evidence(model);
        double kind[] = {totals[id], d.family->id,
                         takes_unlike && d.family->id == FAMILY_BINOMIAL ? -1 : d.parameters[1]};
        size_t at = map_get(&kinds, kind, sizeof kind);
        if (at < pools.count) {
            join_pool(&scratch, &pools.items[at], &d);
            PUSH(&scratch, &emptied, (Intervention){term->quantity, 0});
            continue;
        }
        const double *key = COPY(&scratch, double, kind, COUNT_OF(kind));
        Pool pool = {term->quantity, d};
        if (key && map_put(&scratch, &kinds, key, sizeof kind, pools.count) &&
            PUSH(&scratch, &pool.chances, d.parameters[1]))
            PUSH(&scratch, &pools, pool);
    }
    if (emptied.count && !job_failed(job))
        model = pooled_model(job, model, pools.items, pools.count, emptied.items, emptied.count);
    return job_end(&scratch, !job_failed(job)) ? model : NULL;
}
