#include "kernels/policies.h"
#include "kernels/vector_random.h"

/* Less weight than this, left by a half-life, is no reward at all. */
#define LEAST_COUNT 1e-100

typedef struct Seen {
    vreal count, sum, pending;
} Seen;

typedef struct Belief {
    vreal mean, width;
} Belief;

static inline Seen seen_at(const Cells *cells, size_t i) {
    const double *state = cells->state + i;
    return (Seen){vload(state + ARM_COUNT * cells->stride), vload(state + ARM_SUM * cells->stride),
                  vload(state + ARM_PENDING * cells->stride)};
}

static inline Belief belief_at(const Cells *cells, size_t i) {
    return (Belief){vload(cells->terms + TERM_MEAN * cells->stride + i),
                    vload(cells->terms + TERM_WIDTH * cells->stride + i)};
}

static inline bool is_binary(const PolicyRule *rule) {
    return rule->policy.reward == WALD_BINARY_REWARD;
}

static inline vreal posterior_mean(const wald_policy *policy, vreal successes, vreal trials) {
    return (policy->prior_a + successes) / (policy->prior_a + policy->prior_b + trials);
}

/* A normal arm has a flat prior, so it comes first until it has a reward. */
static inline Belief flat_prior_belief(Seen seen, vreal width) {
    vmask is_known = seen.count > LEAST_COUNT;
    return (Belief){vselect(is_known, seen.sum / seen.count, vsplat(UNTRIED)),
                    vselect(is_known, width, vsplat(0))};
}

/* ---- Upper confidence bounds ---- */

/* An arm with only pending choices has its prior mean or, lacking one, ranks by those choices. */
static inline Belief ucb_belief(const PolicyRule *rule, Seen seen) {
    vreal tries = seen.count + seen.pending;
    Belief belief = {seen.sum / seen.count, vsqrt(1 / tries)};
    vmask is_new = seen.count <= LEAST_COUNT, is_untried = tries <= LEAST_COUNT;
    if (!vmask_bits(is_new))
        return belief;
    vreal guess = is_binary(rule) ? posterior_mean(&rule->policy, vsplat(0), vsplat(0))
                                  : UNTRIED / (1 + seen.pending);
    belief.mean = vselect(is_untried, vsplat(UNTRIED), vselect(is_new, guess, belief.mean));
    belief.width = vselect(is_untried, vsplat(0), belief.width);
    return belief;
}

/* The rate q above p at which the Kullback-Leibler divergence reaches `room`, as y = -log(1 - q):
 * that ranks arms alike, and makes the divergence convex and nearly straight for Newton's method.
 */
static vreal divergence_bound(vreal p, vreal room) {
    enum { MOST_STEPS = 30 };
    vreal at_mean = -vlog(1 - p);
    vreal entropy = (1 - p) * at_mean - vselect(p > 0, p * vlog(p), vsplat(0));
    vreal y = at_mean + vsqrt(2 * room * p / (1 - p)) + room;
    vmask is_moving = (p > 0) & (p < 1) & (room > 1e-14);
    for (int i = 0; i < MOST_STEPS && vmask_bits(is_moving); i++) {
        vreal q = 1 - vexp(-y);
        vreal step = ((1 - p) * y - p * vlog(q) - entropy - room) * q / (q - p);
        y = vselect(is_moving, y - step, y);
        is_moving &= vabs(step) > 1e-4 * (y - at_mean);
    }
    return vselect(p < 1, y, vmax(p, vsplat(UNTRIED / 2)));
}

static void score_divergences(const Cells *cells, double exploration, double *scores) {
    for (size_t i = 0; i < cells->stride; i += WIDTH) {
        Belief belief = belief_at(cells, i);
        vstore(scores + i,
               divergence_bound(belief.mean, exploration * belief.width * belief.width));
    }
}

/* ---- Thompson sampling ---- */

static inline bool has_shapes_from_one(const wald_policy *policy) {
    return policy->prior_a >= 1 && policy->prior_b >= 1;
}

/* Terms 0 and 1 are the posterior's shapes, and 2 and 3 the spreads of their gamma proposals. */
static void prepare_betas(const wald_policy *policy, const Cells *cells, size_t first, size_t end) {
    for (size_t i = first; i < end; i += WIDTH) {
        Seen seen = seen_at(cells, i);
        vreal shapes[2] = {policy->prior_a + seen.sum,
                           policy->prior_b + vmax(seen.count - seen.sum, vsplat(0))};
        for (size_t k = 0; k < 2; k++) {
            vstore(cells->terms + k * cells->stride + i, shapes[k]);
            vstore(cells->terms + (2 + k) * cells->stride + i, vsqrt(1 / (9 * shapes[k] - 3)));
        }
    }
}

/* Marsaglia and Tsang's proposals for the two gammas behind a beta draw. One uniform accepts or
 * rejects them together. */
typedef struct GammaPair {
    vreal d[2], t[2];
} GammaPair;

static inline GammaPair propose_pair(const double *terms, size_t stride, vreal first,
                                     vreal second) {
    return (GammaPair){{vload(terms) - 1.0 / 3, vload(terms + stride) - 1.0 / 3},
                       {first * vload(terms + 2 * stride), second * vload(terms + 3 * stride)}};
}

static inline vmask is_doubtful(GammaPair pair, vreal u) {
    vreal least = vmin(vmin(pair.t[0], pair.t[1]), vsplat(0));
    return u * (1 + least) <=
           vgamma_doubt(pair.d[0], pair.t[0]) + vgamma_doubt(pair.d[1], pair.t[1]);
}

static inline vreal pair_odds(GammaPair pair) {
    vreal wins = 1 + pair.t[0], losses = 1 + pair.t[1];
    return pair.d[0] * wins * (wins * wins) / (pair.d[1] * losses * (losses * losses));
}

/* Gives doubtful proposals the full test, and replaces those that fail it. Only their lanes
 * advance. */
static __attribute__((noinline)) vreal settle_odds(const double *terms, size_t stride,
                                                   RandomStream *stream, size_t lane, vreal first,
                                                   vreal second, vreal u) {
    GammaPair pair = propose_pair(terms, stride, first, second);
    vreal odds = pair_odds(pair);
    vmask is_open = is_doubtful(pair, u);
    do {
        VectorStream before = vstream_load(stream, lane), after = before;
        vnormals(&after, &first, &second);
        is_open &= ~(vlog(1 - u) < vgamma_log_chance(pair.d[0], pair.t[0]) +
                                       vgamma_log_chance(pair.d[1], pair.t[1]));
        u = vuniform(&after);
        vstream_store(stream, lane, vstream_select(is_open, after, before));
        pair = propose_pair(terms, stride, first, second);
        odds = vselect(is_open, pair_odds(pair), odds);
        is_open &= is_doubtful(pair, u);
    } while (vmask_bits(is_open));
    return odds;
}

/* The odds of a beta draw, which rank arms as the draw does, are a ratio of gammas. Here the shapes
 * seldom change and are mostly large, which the general sampler cannot count on. */
static void draw_odds(const double *terms, size_t stride, RandomStream *stream, double *odds,
                      size_t count) {
    _Alignas(64) double z[BLOCK], u[BLOCK / 2];
    OWN_KERNELS(RandomKernels)->normal(stream, z, 2 * count);
    OWN_KERNELS(RandomKernels)->uniform(stream, u, count);
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal first = vload(z + i), second = vload(z + count + i);
        GammaPair pair = propose_pair(terms + i, stride, first, second);
        vstore(odds + i,
               vmask_bits(is_doubtful(pair, vload(u + i)))
                   ? settle_odds(terms + i, stride, stream, i % LANES, first, second, vload(u + i))
                   : pair_odds(pair));
    }
}

static void score_betas(const wald_policy *policy, const Cells *cells, RandomStream *stream,
                        double *scores) {
    enum { PIECE = BLOCK / 2 };
    for (size_t i = 0; i < cells->stride; i += PIECE) {
        size_t count = cells->stride - i < PIECE ? cells->stride - i : PIECE;
        const double *a = cells->terms + i, *b = a + cells->stride;
        if (has_shapes_from_one(policy))
            draw_odds(a, cells->stride, stream, scores + i, count);
        else
            OWN_KERNELS(RandomKernels)
                ->beta(stream, operand_varying(a), operand_varying(b), scores + i, count);
    }
}

static void score_normals(const Cells *cells, double spread, RandomStream *stream, double *scores) {
    for (size_t i = 0; i < cells->stride; i += BLOCK) {
        size_t count = cells->stride - i < BLOCK ? cells->stride - i : BLOCK;
        OWN_KERNELS(RandomKernels)->normal(stream, scores + i, count);
    }
    for (size_t i = 0; i < cells->stride; i += WIDTH) {
        Belief belief = belief_at(cells, i);
        vstore(scores + i, belief.mean + spread * belief.width * vload(scores + i));
    }
}

/* ---- Epsilon-greedy ---- */

/* The cells repeat their copies, or the lanes of a single bandit, at this interval. */
static inline size_t period_of(const Cells *cells) {
    return whole_lanes(cells->copies);
}

/* A copy explores by making all its arms tie. */
static void score_greedily(const Cells *cells, double epsilon, RandomStream *stream,
                           double *scores) {
    _Alignas(64) double coins[MOST_COPIES];
    OWN_KERNELS(RandomKernels)->uniform(stream, coins, period_of(cells));
    Operand coin =
        cells->copies == 1 ? operand_uniform(coins, coins[0]) : (Operand){coins, cells->copies - 1};
    for (size_t i = 0; i < cells->stride; i += WIDTH)
        vstore(scores + i, vselect(vread(coin, i) < epsilon, vsplat(0), belief_at(cells, i).mean));
}

/* ---- The knowledge gradient ---- */

typedef struct Leaders {
    vreal best, second;
} Leaders;

static inline Leaders leaders_with(Leaders so_far, vreal mean) {
    return (Leaders){vmax(so_far.best, mean), vmax(so_far.second, vmin(so_far.best, mean))};
}

/* The two highest means among the cells from `first`, taken `step` apart. */
static Leaders find_leaders(const Cells *cells, const double *open, size_t first, size_t step) {
    const Leaders none = {vsplat(-UNTRIED), vsplat(-UNTRIED)};
    Leaders found = none, all = none;
    for (size_t i = first; i < cells->stride; i += step) {
        vreal mean = belief_at(cells, i).mean;
        found = leaders_with(found, open ? vselect(vload(open + i) > 0, mean, none.best) : mean);
    }
    if (cells->copies > 1)
        return found;
    for (size_t k = 0; k < WIDTH; k++)
        all = leaders_with(leaders_with(all, vsplat(found.best[k])), vsplat(found.second[k]));
    return all;
}

/* How much one more reward is expected to raise the highest mean. A binary reward moves the mean
 * the share `width` of the way to 0 or 1; after a normal one its move has sd noise * width. */
static vreal knowledge_gradient(const PolicyRule *rule, Belief own, vreal rival, double noise) {
    vreal gap = vabs(own.mean - rival);
    if (is_binary(rule)) {
        vreal chance = vselect(own.mean > rival, 1 - own.mean, own.mean);
        return chance * vmax((1 - chance) * own.width - gap, vsplat(0));
    }
    vreal sd = noise * own.width, z = gap / sd;
    vreal density = vexp(-0.5 * z * z) * (0.5 * M_2_SQRTPI * M_SQRT1_2);
    vreal tail = vnormal_tail(z);
    return vselect(z < 30, sd * (density - z * tail), vsplat(0));
}

/* The online form of Ryzhov, Powell and Frazier. */
static void score_gradients(const PolicyRule *rule, const Cells *cells, const Round *round,
                            double *scores) {
    size_t step = cells->copies == 1 ? WIDTH : cells->copies;
    for (size_t first = 0; first < step; first += WIDTH) {
        Leaders leaders = find_leaders(cells, round->open, first, step);
        for (size_t i = first; i < cells->stride; i += step) {
            Belief own = belief_at(cells, i);
            vreal rival = vselect(own.mean == leaders.best, leaders.second, leaders.best);
            vreal gradient = knowledge_gradient(rule, own, rival, round->noise);
            vstore(scores + i, own.mean + round->lookahead * gradient);
        }
    }
}

static Belief gradient_belief(const PolicyRule *rule, Seen seen) {
    const wald_policy *policy = &rule->policy;
    if (!is_binary(rule))
        return flat_prior_belief(seen, vsqrt(1 / (seen.count * (seen.count + 1))));
    return (Belief){posterior_mean(policy, seen.sum, seen.count),
                    1 / (policy->prior_a + policy->prior_b + seen.count + 1)};
}

/* ---- Gittins indices ---- */

/* How far the index of a normal arm with noise 1 lies above its mean, after n rewards: Chick and
 * Gans's fit to the boundary in continuous time, less Chernoff's correction for whole steps. Two
 * terms are fitted to backward induction: 14.6, which also joins the last two pieces, and 0.1. */
static vreal normal_bonus(double discount_factor, vreal n) {
    vreal rate = -vlog(vsplat(discount_factor)), s = 1 / (n * rate), log_s = vlog(s);
    vreal middle = vexp(log_s * (0.89106 - 0.02645 * log_s) - 0.4873);
    vreal early = vsqrt(s * (2 * log_s - vlog(16 * M_PI * log_s) + 14.6 / (log_s * log_s)));
    vreal boundary =
        vsqrt(rate) * vselect(s <= 1.0 / 7, s * M_SQRT1_2, vselect(s <= 100, middle, early));
    return vmax(boundary - 0.5826 / (n + 0.1), 0.1 * boundary);
}

static inline double tabled_bonus(const wald_gittins_entry *table, size_t wins, size_t losses) {
    const wald_gittins_entry *entry = table + (wins + losses) * (wins + losses + 1) / 2 + wins;
    return entry->index - entry->a / (entry->a + entry->b);
}

static double interpolated_bonus(const wald_gittins_entry *table, double wins, double losses) {
    size_t i = (size_t)wins, j = (size_t)losses;
    double x = wins - (double)i, y = losses - (double)j;
    if (x == 0 && y == 0)
        return tabled_bonus(table, i, j);
    return (1 - x) * ((1 - y) * tabled_bonus(table, i, j) + y * tabled_bonus(table, i, j + 1)) +
           x * ((1 - y) * tabled_bonus(table, i + 1, j) + y * tabled_bonus(table, i + 1, j + 1));
}

static vreal approximate_bonus(const wald_policy *policy, vreal successes, vreal trials) {
    vreal mean = posterior_mean(policy, successes, trials);
    return vsqrt(vmax(mean * (1 - mean), vsplat(LEAST_COUNT))) *
           normal_bonus(policy->discount_factor, policy->prior_a + policy->prior_b + trials);
}

/* Past the table's edge, the bonus there for the same success rate shrinks as a normal arm's does.
 */
static Belief gittins_belief(const PolicyRule *rule, Seen seen) {
    const wald_policy *policy = &rule->policy;
    if (!is_binary(rule))
        return flat_prior_belief(seen, normal_bonus(policy->discount_factor, seen.count));
    vmask is_beyond = seen.count > TABLED_TRIALS;
    vreal share = vselect(is_beyond, TABLED_TRIALS / seen.count, vsplat(1));
    vreal wins = share * seen.sum, trials = share * seen.count;
    vreal losses = vmax(trials - wins, vsplat(0)), bonus = {0};
    for (size_t k = 0; k < WIDTH; k++)
        bonus[k] = interpolated_bonus(rule->indices, wins[k], losses[k]);
    if (vmask_bits(is_beyond))
        bonus *= approximate_bonus(policy, seen.sum, seen.count) /
                 approximate_bonus(policy, wins, trials);
    return (Belief){posterior_mean(policy, seen.sum, seen.count) + bonus};
}

/* ---- All policies ---- */

static Belief plain_belief(const PolicyRule *rule, Seen seen) {
    return is_binary(rule) ? (Belief){posterior_mean(&rule->policy, seen.sum, seen.count)}
                           : flat_prior_belief(seen, vsqrt(1 / seen.count));
}

static inline __attribute__((always_inline)) void
prepare_with(Belief (*believe)(const PolicyRule *, Seen), const PolicyRule *rule, Cells cells,
             size_t first, size_t end) {
    for (size_t i = first; i < end; i += WIDTH) {
        Belief belief = believe(rule, seen_at(&cells, i));
        vstore(cells.terms + TERM_MEAN * cells.stride + i, belief.mean);
        vstore(cells.terms + TERM_WIDTH * cells.stride + i, belief.width);
    }
}

static void prepare(const PolicyRule *rule, const Cells *cells, size_t first, size_t end) {
    if (policy_draws_betas(&rule->policy)) {
        prepare_betas(&rule->policy, cells, first, end);
        return;
    }
    switch (rule->policy.kind) {
    case WALD_THOMPSON:
    case WALD_EPSILON_GREEDY: prepare_with(plain_belief, rule, *cells, first, end); break;
    case WALD_UCB1:
    case WALD_KL_UCB: prepare_with(ucb_belief, rule, *cells, first, end); break;
    case WALD_GITTINS: prepare_with(gittins_belief, rule, *cells, first, end); break;
    case WALD_KNOWLEDGE_GRADIENT: prepare_with(gradient_belief, rule, *cells, first, end); break;
    default: break; /* Uniform has no terms, and a linear policy's depend on the context. */
    }
}

/* The multiple of an arm's width that is added to its mean; NaN for policies that score otherwise.
 * Bonuses are in units of the noise, which is at most 0.5 for a reward between 0 and 1. */
static double bonus_multiple(const PolicyRule *rule, const Round *round) {
    double spread = rule_spread(rule, round);
    switch (rule->policy.kind) {
    case WALD_UCB1: return 2 * spread * round->urgency;
    case WALD_KL_UCB: return is_binary(rule) ? NAN : spread * round->urgency;
    case WALD_LINUCB: return 2 * spread;
    case WALD_GITTINS: return round->noise;
    default: return NAN;
    }
}

static void score_otherwise(const PolicyRule *rule, const Cells *cells, const Round *round,
                            RandomStream *stream, double *scores) {
    const wald_policy *policy = &rule->policy;
    if (policy_draws_betas(policy))
        score_betas(policy, cells, stream, scores);
    else if (policy->kind == WALD_THOMPSON || policy->kind == WALD_LINEAR_THOMPSON)
        score_normals(cells, rule_spread(rule, round), stream, scores);
    else if (policy->kind == WALD_KL_UCB)
        score_divergences(cells, pow(policy->exploration * round->urgency, 2) / 2, scores);
    else if (policy->kind == WALD_EPSILON_GREEDY)
        score_greedily(cells, round->epsilon, stream, scores);
    else if (policy->kind == WALD_KNOWLEDGE_GRADIENT)
        score_gradients(rule, cells, round, scores);
    else
        memset(scores, 0, cells->stride * sizeof *scores);
}

/* Bounds are so cheap that they are scored in the pass that finds the highest. */
static inline __attribute__((always_inline)) void
find_highest(Cells cells, bool scores_bounds, double multiple, double *scores, double *highest) {
    size_t period = period_of(&cells);
    for (size_t first = 0; first < period; first += WIDTH) {
        vreal so_far = vsplat(-INFINITY), other = so_far; /* They take turns, so neither waits. */
#pragma GCC unroll 2
        for (size_t i = first; i < cells.stride; i += period) {
            Belief belief = belief_at(&cells, i);
            vreal own = scores_bounds ? belief.mean + multiple * belief.width : vload(scores + i);
            if (scores_bounds)
                vstore(scores + i, own);
            own = vmax(own, other);
            other = so_far;
            so_far = own;
        }
        vstore(highest + first, vmax(so_far, other));
    }
}

static void score(const PolicyRule *rule, const Cells *cells, const Round *round,
                  RandomStream *stream, double *scores, double *highest) {
    if (policy_is_linear(rule->policy.kind))
        OWN_KERNELS(RidgeKernels)->predict(rule, cells, round->context);
    double multiple = bonus_multiple(rule, round);
    if (!isnan(multiple)) {
        find_highest(*cells, true, multiple, scores, highest);
        return;
    }
    score_otherwise(rule, cells, round, stream, scores);
    find_highest(*cells, false, 0, scores, highest);
}

/* What has all but vanished becomes 0, since subnormal numbers are slow. */
static void forget(const PolicyRule *rule, const Cells *cells) {
    for (size_t column = 0; column < rule_state_length(rule); column++) {
        double kept = column < ARM_FACTOR ? rule->retention : sqrt(rule->retention);
        double *state = cells->state + column * cells->stride;
        for (size_t i = 0; column != ARM_PENDING && i < cells->stride; i += WIDTH) {
            vreal aged = kept * vload(state + i);
            vstore(state + i, vselect(vabs(aged) < 1e-150, vsplat(0), aged));
        }
    }
}

DEFINE_KERNELS(PolicyKernels) = {.prepare = prepare, .score = score, .forget = forget};
