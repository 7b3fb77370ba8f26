#include "exact/closed_form/pairs.h"

#include "model/build.h"

static const struct {
    FamilyId law, prior;
    size_t position;
} pairs[] = {
    {FAMILY_BERNOULLI, FAMILY_BETA, 0}, {FAMILY_BINOMIAL, FAMILY_BETA, 1},
    {FAMILY_GEOMETRIC, FAMILY_BETA, 0}, {FAMILY_NEGATIVE_BINOMIAL, FAMILY_BETA, 1},
    {FAMILY_POISSON, FAMILY_GAMMA, 0},  {FAMILY_EXPONENTIAL, FAMILY_GAMMA, 0},
    {FAMILY_NORMAL, FAMILY_NORMAL, 0},  {FAMILY_LOGNORMAL, FAMILY_NORMAL, 0},
};

/* A chance is p or 1 - p, a rate any positive multiple, and a mean any affine function. */
static bool keeps_conjugacy(FamilyId prior, double slope, double intercept) {
    if (prior == FAMILY_BETA)
        return (slope == 1 && intercept == 0) || (slope == -1 && intercept == 1);
    return prior == FAMILY_NORMAL || (slope > 0 && intercept == 0);
}

bool pair_in(Analysis *analysis, ExprId law, size_t row, Pair *pair) {
    const Expr *expr = model_expr(analysis->model, law);
    for (size_t i = 0; expr->op == OP_FAMILY && i < COUNT_OF(pairs); i++) {
        if (pairs[i].law != expr->family->id)
            continue;
        size_t position = pairs[i].position;
        Dependence on = dependence_of(analysis, expr->arguments[position], row);
        ExprId other = expr->count == 2 ? expr->arguments[1 - position] : 0;
        *pair = (Pair){.law = expr,
                       .parent = on.quantity,
                       .prior = pairs[i].prior,
                       .position = position,
                       .slope = on.slope,
                       .intercept = on.intercept,
                       .other = other};
        return on.kind == DEPENDS_AFFINELY && keeps_conjugacy(pair->prior, on.slope, on.intercept);
    }
    return false;
}

Distribution as_conjugate_prior(Distribution d) {
    const double *v = d.parameters;
    if (d.family->id == FAMILY_EXPONENTIAL)
        return (Distribution){families[FAMILY_GAMMA], {1, v[0]}, d.low, d.high};
    if (d.family->id != FAMILY_UNIFORM || v[0] < 0 || v[1] > 1)
        return d;
    return (Distribution){families[FAMILY_BETA],
                          {1, 1},
                          v[0] > 0 ? fmax(d.low, v[0]) : d.low,
                          v[1] < 1 ? fmin(d.high, v[1]) : d.high};
}

static void update_normal_mean(const Pair *pair, double sd, double x, double *prior) {
    double spread = hypot(pair->slope * prior[1], sd), share = pair->slope * prior[1] / spread;
    prior[0] += share * (prior[1] / spread) * (x - pair->intercept - pair->slope * prior[0]);
    prior[1] *= sd / spread;
}

void pair_update(const Pair *pair, double other, double x, bool is_censored, double *prior) {
    double size = pair->other ? other : 1;
    double *first = &prior[pair->slope < 0], *second = &prior[pair->slope > 0];
    switch (pair->law->family->id) {
    case FAMILY_BERNOULLI:
    case FAMILY_BINOMIAL: *first += x, *second += size - x; break;
    case FAMILY_GEOMETRIC:
    case FAMILY_NEGATIVE_BINOMIAL: *first += size, *second += x; break;
    case FAMILY_POISSON: *first += x, *second += pair->slope; break;
    case FAMILY_EXPONENTIAL: *first += !is_censored, *second += pair->slope * x; break;
    case FAMILY_LOGNORMAL: update_normal_mean(pair, other, log(x), prior); break;
    default: update_normal_mean(pair, other, x, prior);
    }
}

/* A count's update is affine in the count, so pair_update gives its coefficients. */
void pair_update_expressions(Job *job, Model *model, const Pair *pair, ExprId x, ExprId *prior) {
    double base[2] = {0}, by_size[2] = {0}, by_count[2] = {0};
    pair_update(pair, 0, 0, false, base);
    pair_update(pair, 1, 0, false, by_size);
    pair_update(pair, 0, 1, false, by_count);
    for (size_t i = 0; i < 2; i++) {
        ExprId sum = expr_binary(job, model, OP_ADD, prior[i], expr_number(job, model, base[i]));
        if (by_size[i] != base[i])
            sum = expr_binary(job, model, OP_ADD, sum, pair->other);
        Op sign = by_count[i] > base[i] ? OP_ADD : OP_SUBTRACT;
        prior[i] = by_count[i] != base[i] ? expr_binary(job, model, sign, sum, x) : sum;
    }
}

bool pair_has_predictive(const Model *model, const Pair *pair) {
    FamilyId law = pair->law->family->id;
    double size;
    if (pair->prior != FAMILY_BETA || !pair->other)
        return true;
    if (!model_constant(model, pair->other, &size))
        return law == FAMILY_BINOMIAL;
    FamilyId mixture =
        law == FAMILY_BINOMIAL ? FAMILY_BETA_BINOMIAL : FAMILY_BETA_NEGATIVE_BINOMIAL;
    return !families[mixture]->fault((double[]){size, 1, 1});
}

static ExprId law_of(Job *job, Model *model, FamilyId id, const ExprId *arguments) {
    const Family *family = families[id];
    return expr_make(job, model,
                     (Expr){.op = OP_FAMILY,
                            .family = family,
                            .arguments = arguments,
                            .count = (uint32_t)family->forms[0].count});
}

static ExprId share_of(Job *job, Model *model, ExprId part, ExprId rest) {
    return expr_binary(job, model, OP_DIVIDE, part, expr_binary(job, model, OP_ADD, part, rest));
}

/* NaN for an sd that is not positive, so that the predictive hides no fault. */
static double widened_sd(const double *sds) {
    return sds[1] > 0 ? hypot(sds[0], sds[1]) : NAN;
}

static const Function widening = {.name = "sd",
                                  .count = 2,
                                  .required = 2,
                                  .argument_names = (const char *const[]){"prior", "sd"},
                                  .defaults = (const double[]){0, 0},
                                  .call = widened_sd};

static ExprId normal_predictive(Job *job, Model *model, const Pair *pair, const ExprId *prior) {
    ExprId slope = expr_number(job, model, pair->slope);
    ExprId mean =
        expr_binary(job, model, OP_ADD, expr_binary(job, model, OP_MULTIPLY, slope, prior[0]),
                    expr_number(job, model, pair->intercept));
    ExprId sds[] = {expr_binary(job, model, OP_MULTIPLY, slope, prior[1]), pair->other};
    ExprId sd = expr_make(
        job, model, (Expr){.op = OP_CALL, .function = &widening, .count = 2, .arguments = sds});
    return law_of(job, model, pair->law->family->id, (ExprId[]){mean, sd});
}

ExprId pair_predictive(Job *job, Model *model, const Pair *pair, const ExprId *prior) {
    ExprId a = prior[pair->slope < 0], b = prior[pair->slope > 0];
    ExprId size = pair->other ? pair->other : expr_number(job, model, 1);
    ExprId slope = expr_number(job, model, pair->slope);
    switch (pair->law->family->id) {
    case FAMILY_BERNOULLI:
        return law_of(job, model, FAMILY_BERNOULLI, (ExprId[]){share_of(job, model, a, b)});
    case FAMILY_BINOMIAL: return law_of(job, model, FAMILY_BETA_BINOMIAL, (ExprId[]){size, a, b});
    case FAMILY_GEOMETRIC:
    case FAMILY_NEGATIVE_BINOMIAL:
        return law_of(job, model, FAMILY_BETA_NEGATIVE_BINOMIAL, (ExprId[]){size, a, b});
    case FAMILY_POISSON:
        return law_of(job, model, FAMILY_NEGATIVE_BINOMIAL,
                      (ExprId[]){a, share_of(job, model, b, slope)});
    case FAMILY_EXPONENTIAL:
        return law_of(job, model, FAMILY_LOMAX,
                      (ExprId[]){a, expr_binary(job, model, OP_DIVIDE, b, slope)});
    default: return normal_predictive(job, model, pair, prior);
    }
}
