/* Each family's log density as a vector formula, and the statistics of the data that it needs. */
#include "probability/numeric.h"
#include "probability/special.h"
#include "simulation/posterior/density.h"

static Node log_gamma_of(const Builder *b, Node x) {
    double known;
    if (!node_constant(b->compiler, x, &known))
        return KERNEL(b, log_gamma, x);
    return number(b, known > 0 ? log_gamma(known) : NAN);
}

static Node one_minus(const Builder *b, Node x) {
    return minus(b, number(b, 1), x);
}

static double density_at(const Distribution *d, double x, double unused) {
    (void)unused;
    return distribution_log_density(d, x);
}

/* Statistics of the sample */

/* `other` is a value from the same row. */
typedef double Statistic(double x, double other);

static double itself(double x, double other) {
    (void)other;
    return x;
}

static double log_of_distance(double x, double from) {
    return log(fabs(x - from));
}

static double squared_deviation(double x, double mean) {
    return (x - mean) * (x - mean);
}

static double squared_log_deviation(double x, double mean) {
    return squared_deviation(log(x), mean);
}

static double log_factorial(double x, double other) {
    (void)other;
    return log_gamma(x + 1);
}

static double log_ways(double x, double n) {
    return is_whole(n) ? log_choose(n, x) : NAN;
}

/* Each leader's mean. `others` is a column, or if NULL then `other` stands for it. */
static double *group_means(const Builder *b, const Sample *s, Statistic *statistic,
                           const double *others, double other) {
    double *means = NEW(b->job, double, s->rows);
    for (size_t row = 0; means && row < s->rows; row++) {
        size_t leader = s->leaders ? s->leaders[row] : row;
        if (leader != NO_INDEX)
            means[leader] += statistic(s->values[row], others ? others[leader] : other);
    }
    for (size_t row = 0; means && s->leaders && row < s->rows; row++)
        means[row] /= fmax(s->sizes[row], 1);
    return means;
}

static Node data_node(const Builder *b, const Sample *s, const double *cells) {
    return !cells ? 0 : s->leaders ? node_column(b->compiler, cells) : number(b, cells[0]);
}

static Node mean_of(const Builder *b, const Sample *s, Statistic *statistic, double other) {
    return data_node(b, s, group_means(b, s, statistic, NULL, other));
}

Sample sample_of_data(const Builder *b, const double *values, size_t rows, const size_t *leaders,
                      const double *sizes) {
    Sample sample = {.values = values, .rows = rows, .leaders = leaders, .sizes = sizes};
    sample.x = mean_of(b, &sample, itself, 0);
    return sample;
}

static Node log_x(const Builder *b, const Sample *s) {
    return s->values ? mean_of(b, s, log_of_distance, 0) : s->log_x ? s->log_x : log_of(b, s->x);
}

static Node log_rest(const Builder *b, const Sample *s) {
    return s->values     ? mean_of(b, s, log_of_distance, 1)
           : s->log_rest ? s->log_rest
                         : log_of(b, one_minus(b, s->x));
}

/* The vector formulas */

static const Expr *formula_of(const Builder *b, const Expr *law, size_t position) {
    const Expr *expr = model_expr(b->model, law->arguments[position]);
    while (expr->op == OP_QUANTITY &&
           model_quantity(b->model, expr->quantity)->kind == QUANTITY_FORMULA)
        expr = model_expr(b->model, model_quantity(b->model, expr->quantity)->definition);
    return expr;
}

/* If a parameter is the operation applied to something, that thing; otherwise 0. */
static Node linked(const Builder *b, const Expr *law, size_t position, Op link) {
    const Expr *expr = formula_of(b, law, position);
    return expr->op == link ? argument_of(b, expr, 0) : 0;
}

bool is_probit(const Builder *b, const Expr *expr) {
    bool is_one = expr->op == OP_CALL && expr->function == function_named("pnorm");
    for (size_t i = 1; is_one && i < expr->count; i++) {
        const Expr *argument = model_expr(b->model, expr->arguments[i]);
        is_one = argument->op == OP_NUMBER && argument->number == expr->function->defaults[i];
    }
    return is_one;
}

static Node log_argument(const Builder *b, const Expr *law, size_t position) {
    const Expr *argument = model_expr(b->model, law->arguments[position]);
    if (argument->op == OP_QUANTITY && b->logs[argument->quantity])
        return b->logs[argument->quantity];
    Node exponent = linked(b, law, position, OP_EXP);
    return exponent ? exponent : log_of(b, argument_of(b, law, position));
}

/* (power - 1) * log, which is 0 for a power of 1 even at the end of the support. */
static Node log_power(const Builder *b, Node power, Node log) {
    double known;
    if (node_constant(b->compiler, power, &known) && known == 1)
        return number(b, 0);
    return times(b, minus(b, power, number(b, 1)), log);
}

static Node reciprocal(const Builder *b, Node x) {
    return binary(b, OP_DIVIDE, number(b, 1), x);
}

Node standard_normal_log_density(const Builder *b, Node z) {
    return KERNEL(b, gaussian, z, number(b, 0), number(b, 1), number(b, -0.5 * log(2 * M_PI)));
}

static Node normal_density(const Builder *b, const Expr *law, const Sample *s) {
    bool is_log = law->family->id == FAMILY_LOGNORMAL;
    Node x = is_log ? log_x(b, s) : s->x, precision = reciprocal(b, argument_of(b, law, 1));
    Node peak = minus(b, number(b, -0.5 * log(2 * M_PI)), log_argument(b, law, 1));
    if (s->values && s->leaders) {
        const double *centres = group_means(b, s, is_log ? log_of_distance : itself, NULL, 0);
        Statistic *deviation = is_log ? squared_log_deviation : squared_deviation;
        Node variance = centres ? data_node(b, s, group_means(b, s, deviation, centres, 0)) : 0;
        peak = minus(b, peak,
                     times(b, variance, times(b, number(b, 0.5), times(b, precision, precision))));
    }
    Node density = KERNEL(b, gaussian, x, argument_of(b, law, 0), precision, peak);
    return is_log ? minus(b, density, x) : density;
}

/* The standard t's log density at 0. The formula loses digits to a huge df. */
static Node student_peak(const Builder *b, Node df) {
    double known;
    if (node_constant(b->compiler, df, &known) && known > 0) {
        Distribution t = distribution_of(FAMILY_STUDENT_T, (double[]){known, 0, 1});
        return number(b, distribution_log_density(&t, 0));
    }
    Node half = times(b, df, number(b, 0.5));
    return minus(b, minus(b, log_gamma_of(b, plus(b, half, number(b, 0.5))), log_gamma_of(b, half)),
                 times(b, number(b, 0.5), log_of(b, times(b, df, number(b, M_PI)))));
}

/* The log is quicker than log1p, and as good unless the power is huge. */
static Node student_density(const Builder *b, const Expr *law, const Sample *s) {
    Node df = argument_of(b, law, 0), power = times(b, plus(b, df, number(b, 1)), number(b, 0.5));
    Node width = times(b, unary(b, OP_SQRT, df), argument_of(b, law, 2));
    Node z = times(b, minus(b, s->x, argument_of(b, law, 1)), reciprocal(b, width));
    double known;
    Node fall = node_constant(b->compiler, df, &known) && known < 1000
                    ? log_of(b, plus(b, times(b, z, z), number(b, 1)))
                    : unary(b, OP_LOG1P, times(b, z, z));
    return minus(b, minus(b, student_peak(b, df), log_argument(b, law, 2)), times(b, power, fall));
}

static Node beta_density(const Builder *b, const Expr *law, const Sample *s) {
    Node first = argument_of(b, law, 0), second = argument_of(b, law, 1);
    Node scale = minus(b, log_gamma_of(b, plus(b, first, second)),
                       plus(b, log_gamma_of(b, first), log_gamma_of(b, second)));
    return plus(b, scale,
                plus(b, log_power(b, first, log_x(b, s)), log_power(b, second, log_rest(b, s))));
}

static Node gamma_density(const Builder *b, const Expr *law, const Sample *s) {
    Node shape = argument_of(b, law, 0);
    Node scale = minus(b, times(b, shape, log_argument(b, law, 1)), log_gamma_of(b, shape));
    return minus(b, plus(b, scale, log_power(b, shape, log_x(b, s))),
                 times(b, argument_of(b, law, 1), s->x));
}

Node weibull_hazard(const Builder *b, const Expr *law, Node log_time) {
    return unary(b, OP_EXP,
                 times(b, minus(b, log_time, log_argument(b, law, 1)), argument_of(b, law, 0)));
}

static Node weibull_density(const Builder *b, const Expr *law, const Sample *s) {
    Node shape = argument_of(b, law, 0), log_time = log_x(b, s);
    Node scale = minus(b, log_argument(b, law, 0), times(b, shape, log_argument(b, law, 1)));
    return minus(b, plus(b, log_power(b, shape, log_time), scale),
                 weibull_hazard(b, law, log_time));
}

static Node poisson_density(const Builder *b, const Expr *law, const Sample *s) {
    Node rate = argument_of(b, law, 0), log_rate = linked(b, law, 0, OP_EXP);
    Node orders =
        s->values ? mean_of(b, s, log_factorial, 0) : log_gamma_of(b, plus(b, s->x, number(b, 1)));
    Node power = log_rate ? times(b, s->x, log_rate) : KERNEL(b, times_log, s->x, rate);
    return minus(b, minus(b, power, rate), orders);
}

/* log(p^successes (1 - p)^(trials - successes)), where p is the law's last parameter. */
static Node log_sequence(const Builder *b, const Expr *law, Node successes, Node trials) {
    Node log_odds = linked(b, law, law->count - 1, OP_INV_LOGIT);
    if (log_odds)
        return KERNEL(b, logistic, successes, trials, log_odds);
    const Expr *formula = formula_of(b, law, law->count - 1);
    if (is_probit(b, formula))
        return KERNEL(b, probit, successes, trials, argument_of(b, formula, 0));
    Node p = argument_of(b, law, law->count - 1);
    return plus(b, KERNEL(b, times_log, successes, p),
                KERNEL(b, times_log, minus(b, trials, successes), one_minus(b, p)));
}

/* log choose(size - 1 + x, x) */
static Node log_arrangements(const Builder *b, Node size, Node x) {
    return minus(b, log_gamma_of(b, plus(b, size, x)),
                 plus(b, log_gamma_of(b, size), log_gamma_of(b, plus(b, x, number(b, 1)))));
}

static bool is_data(const Builder *b, ExprId id) {
    return model_expr(b->model, id)->op == OP_NUMBER || model_expr(b->model, id)->op == OP_COLUMN;
}

static Node binomial_density(const Builder *b, const Expr *law, const Sample *s) {
    const Expr *size = model_expr(b->model, law->arguments[0]);
    Node n = argument_of(b, law, 0), sequence = log_sequence(b, law, s->x, n);
    if (s->values && size->op == OP_NUMBER)
        return plus(b, sequence, mean_of(b, s, log_ways, size->number));
    if (s->values && size->op == OP_COLUMN)
        return plus(b, sequence, data_node(b, s, group_means(b, s, log_ways, size->cells, 0)));
    Node ways = log_arrangements(b, plus(b, minus(b, n, s->x), number(b, 1)), s->x);
    Node possible = where(b, binary(b, OP_AT_MOST, s->x, n), plus(b, sequence, ways), -INFINITY);
    return where(b, binary(b, OP_EQUAL, unary(b, OP_ABS, unary(b, OP_FLOOR, n)), n), possible, NAN);
}

static Node negative_binomial_density(const Builder *b, const Expr *law, const Sample *s) {
    Node size = argument_of(b, law, 0);
    return plus(b, log_sequence(b, law, size, plus(b, size, s->x)),
                log_arrangements(b, size, s->x));
}

static Node uniform_density(const Builder *b, const Expr *law, const Sample *s) {
    Node least = argument_of(b, law, 0), greatest = argument_of(b, law, 1);
    Node height = unary(b, OP_NEGATE, log_of(b, minus(b, greatest, least)));
    return s->values ? plus(b, height, density_within(b, least, s->x, greatest, number(b, 0)))
                     : height;
}

Node family_density(const Builder *b, const Expr *law, const Sample *s) {
    Node one = number(b, 1), first = argument_of(b, law, 0);
    double df;
    switch (law->family->id) {
    case FAMILY_NORMAL:
    case FAMILY_LOGNORMAL: return normal_density(b, law, s);
    case FAMILY_BETA: return beta_density(b, law, s);
    case FAMILY_GAMMA: return gamma_density(b, law, s);
    case FAMILY_WEIBULL: return weibull_density(b, law, s);
    case FAMILY_EXPONENTIAL: return minus(b, log_argument(b, law, 0), times(b, first, s->x));
    case FAMILY_UNIFORM: return uniform_density(b, law, s);
    case FAMILY_BERNOULLI:
        return s->values ? log_sequence(b, law, s->x, one)
                         : node_if(b->compiler, s->x, log_sequence(b, law, one, one),
                                   log_sequence(b, law, number(b, 0), one));
    case FAMILY_BINOMIAL: return binomial_density(b, law, s);
    case FAMILY_POISSON: return poisson_density(b, law, s);
    case FAMILY_GEOMETRIC: return log_sequence(b, law, one, plus(b, s->x, one));
    case FAMILY_NEGATIVE_BINOMIAL: return negative_binomial_density(b, law, s);
    case FAMILY_STUDENT_T:
        if (node_constant(b->compiler, first, &df) && isinf(df))
            break;
        return student_density(b, law, s);
    default: break;
    }
    return scalar_node(b, density_at, law, s->x, s->x);
}

bool law_pools_values(const Builder *b, ExprId law) {
    const Expr *expr = model_expr(b->model, law);
    switch (expr->op == OP_FAMILY ? expr->family->id : FAMILY_COUNT) {
    case FAMILY_NORMAL:
    case FAMILY_LOGNORMAL:
    case FAMILY_BETA:
    case FAMILY_GAMMA:
    case FAMILY_EXPONENTIAL:
    case FAMILY_BERNOULLI:
    case FAMILY_POISSON:
    case FAMILY_GEOMETRIC: return true;
    case FAMILY_BINOMIAL: return is_data(b, expr->arguments[0]);
    default: return false;
    }
}
