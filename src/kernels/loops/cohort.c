#include "kernels/cohort.h"

#include "kernels/vector_random.h"

/* One choice in each run. */
typedef struct Choices {
    _Alignas(64) double means[MOST_COPIES];
    double rewards[MOST_COPIES];
    size_t cells[MOST_COPIES];
} Choices;

static void prepare_all(const Cohort *cohort, const Cells *cells) {
    OWN_KERNELS(PolicyKernels)->prepare(cohort->rule, cells, 0, cells->stride);
}

static size_t state_bytes(const Cohort *cohort, const Cells *cells) {
    return rule_state_length(cohort->rule) * cells->stride * sizeof(double);
}

static void begin(Cohort *cohort, uint64_t seed, uint64_t number) {
    OWN_KERNELS(RandomKernels)->seed(&cohort->stream, seed, 0, number);
    cohort->tie_seed = random_mix(seed, number);
    memset(cohort->regret, 0, sizeof cohort->regret);
    memset(cohort->best_choices, 0, sizeof cohort->best_choices);
    memset(cohort->seen.state, 0, state_bytes(cohort, &cohort->seen));
    memset(cohort->learnt.state, 0, state_bytes(cohort, &cohort->learnt));
    cohort->played = 0;
    cohort->round.tries = cohort->rewards_learnt = 0;
    cohort->discount = 1;
    prepare_all(cohort, &cohort->seen);
}

/* ---- Choosing ---- */

static inline vreal highest_score(const double *scores, size_t count, size_t step) {
    vreal even = vload(scores + count - step), odd = even;
    for (size_t i = step; i < count; i += 2 * step) {
        even = vmax(vload(scores + i - step), even);
        odd = vmax(vload(scores + i), odd);
    }
    return vmax(even, odd);
}

static inline vbits mark_if_equal(vbits marks, vbits bit, vreal a, vreal b) {
#if WIDTH == 8
    __mmask8 is_equal = _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ);
    return (vbits)_mm512_mask_or_epi64((__m512i)marks, is_equal, (__m512i)marks, (__m512i)bit);
#else
    return marks | (bit & (vbits)(a == b));
#endif
}

static void mark_ties(const Cohort *cohort) {
    size_t copies = cohort->seen.copies, count = cohort->seen.stride;
    for (size_t run = 0; run < copies; run += WIDTH) {
        const double *scores = cohort->scores + run;
        vreal highest = highest_score(scores, count, copies);
        uint64_t *word = cohort->ties + run;
        for (size_t first = 0; first < count; first += TIE_WORD * copies, word += copies) {
            size_t end = count - first < TIE_WORD * copies ? count : first + TIE_WORD * copies;
            vbits ties = {0}, bit = ties + 1;
#pragma GCC unroll 2
            for (size_t i = first; i < end; i += copies, bit += bit)
                ties = mark_if_equal(ties, bit, vload(scores + i), highest);
            memcpy(word, &ties, sizeof ties);
        }
    }
}

/* The position of the set bit that has `n` set bits below it. */
static inline size_t nth_bit(uint64_t word, size_t n) {
#ifdef __BMI2__
    word = _pdep_u64(UINT64_C(1) << n, word);
#else
    for (; n > 0; n--)
        word &= word - 1;
#endif
    return (size_t)__builtin_ctzll(word);
}

static inline bool has_one_bit(uint64_t word) {
    return (word ^ (word - 1)) > word - 1;
}

/* One of the arms that a run has marked, at random. */
static size_t any_marked(Cohort *cohort, size_t run) {
    size_t copies = cohort->seen.copies, words = (cohort->seen.arms - 1) / TIE_WORD + 1, count = 0;
    const uint64_t *ties = cohort->ties + run;
    for (size_t w = 0; w < words; w++)
        count += (size_t)__builtin_popcountll(ties[w * copies]);
    if (count == 0) {
        cohort->has_overflowed = true;
        return 0;
    }
    uint64_t bits = random_mix(cohort->tie_seed, cohort->played * MOST_COPIES + run);
    size_t skipped = (size_t)((unsigned __int128)bits * count >> 64), passed = 0;
    uint64_t word = ties[0];
    for (size_t w = 1; w < words; w++) { /* No branch, since it could not be predicted. */
        size_t here = (size_t)__builtin_popcountll(word), moves = -(size_t)(skipped >= here);
        skipped -= here & moves;
        passed -= moves;
        word ^= (word ^ ties[w * copies]) & moves;
    }
    return passed * TIE_WORD + nth_bit(word, skipped);
}

static void choose(Cohort *cohort, const double *means, Choices *choices) {
    size_t copies = cohort->seen.copies;
    OWN_KERNELS(PolicyKernels)
        ->score(cohort->rule, &cohort->seen, &cohort->round, &cohort->stream, cohort->scores);
    mark_ties(cohort);
    bool is_one_word = cohort->seen.arms <= TIE_WORD;
    const uint64_t *marks = cohort->ties;
    for (size_t run = 0; run < copies; run++) {
        uint64_t ties = marks[run];
        size_t arm = is_one_word && has_one_bit(ties) ? (size_t)__builtin_ctzll(ties)
                                                      : any_marked(cohort, run);
        choices->means[run] = means[arm];
        choices->cells[run] = arm * copies + run;
    }
}

/* ---- Rewards ---- */

static void reward(Cohort *cohort, double best, Choices *choices) {
    const RandomKernels *random = OWN_KERNELS(RandomKernels);
    size_t copies = cohort->seen.copies;
    double sd = cohort->problem->sd, discount = cohort->discount;
    (sd ? random->normal : random->uniform)(&cohort->stream, choices->rewards, copies);
    for (size_t run = 0; run < copies; run += WIDTH) {
        vreal mean = vload(choices->means + run), draw = vload(choices->rewards + run);
        vstore(choices->rewards + run, sd ? mean + sd * draw : vindicator(draw < mean));
        vstore(cohort->regret + run, vload(cohort->regret + run) + discount * (best - mean));
        vstore(cohort->best_choices + run,
               vload(cohort->best_choices + run) + vindicator(mean == best));
    }
    cohort->discount = discount < 1e-150 ? 0 : discount * cohort->problem->discount_factor;
}

/* ---- Learning ---- */

/* Copies columns of the chosen cells to or from their places side by side. */
static inline void gather(const Choices *choices, const double *from, size_t stride, double *packed,
                          size_t copies, size_t columns) {
    for (size_t column = 0; column < columns; column++, from += stride, packed += copies)
        for (size_t run = 0; run < copies; run++)
            packed[run] = from[choices->cells[run]];
}

static inline void scatter(const Choices *choices, double *to, size_t stride, const double *packed,
                           size_t copies, size_t columns) {
    for (size_t column = 0; column < columns; column += 2, to += 2 * stride, packed += 2 * copies)
#pragma GCC unroll 4
        for (size_t run = 0; run < copies; run++) {
            size_t cell = choices->cells[run];
            to[cell] = packed[run];
            if (column + 1 < columns)
                to[stride + cell] = packed[copies + run];
        }
}

static void regress(const Cohort *cohort, const Choices *choices) {
    static const double all[LANES] = {1, 1, 1, 1, 1, 1, 1, 1};
    const Cells *cells = &cohort->learnt, *chosen = &cohort->chosen;
    size_t copies = cells->copies, columns = rule_state_length(cohort->rule) - ARM_FACTOR;
    double *factors = cells->state + ARM_FACTOR * cells->stride;
    double *packed = chosen->state + ARM_FACTOR * copies;
    gather(choices, factors, cells->stride, packed, copies, columns);
    for (size_t run = 0; run < copies; run += LANES)
        OWN_KERNELS(RidgeKernels)
            ->observe(cohort->rule, chosen, run, cohort->round.context, all,
                      choices->rewards + run);
    scatter(choices, factors, cells->stride, packed, copies, columns);
}

/* Leaves the chosen cells' counts and sums in `chosen` too. */
static void learn(Cohort *cohort, const Choices *choices) {
    const Cells cells = cohort->learnt;
    double *counts = cells.state + ARM_COUNT * cells.stride;
    double *sums = cells.state + ARM_SUM * cells.stride, *packed = cohort->chosen.state;
    if (cohort->rule->retention < 1)
        OWN_KERNELS(PolicyKernels)->forget(cohort->rule, &cohort->learnt);
    cohort->rewards_learnt = cohort->rewards_learnt * cohort->rule->retention + 1;
#pragma GCC unroll 4
    for (size_t run = 0; run < cells.copies; run++) {
        size_t cell = choices->cells[run];
        packed[ARM_COUNT * cells.copies + run] = counts[cell] += 1;
        packed[ARM_SUM * cells.copies + run] = sums[cell] += choices->rewards[run];
    }
    if (cohort->rule->policy.features)
        regress(cohort, choices);
}

static void prepare_chosen(const Cohort *cohort, const Choices *choices) {
    const Cells *seen = &cohort->seen, *chosen = &cohort->chosen;
    prepare_all(cohort, chosen);
    scatter(choices, seen->terms, seen->stride, chosen->terms, seen->copies, 2);
    if (policy_draws_betas(&cohort->rule->policy))
        scatter(choices, seen->terms + 2 * seen->stride, seen->stride,
                chosen->terms + 2 * seen->copies, seen->copies, 2);
}

static void add_pending(const Cohort *cohort, const Choices *choices) {
    const Cells *seen = &cohort->seen;
    for (size_t run = 0; run < seen->copies; run++)
        seen->state[ARM_PENDING * seen->stride + choices->cells[run]] += 1;
    gather(choices, seen->state, seen->stride, cohort->chosen.state, seen->copies, ARM_PENDING + 1);
    prepare_chosen(cohort, choices);
}

/* Shows the policy as much as it may know after this choice. */
static void reveal(Cohort *cohort, const Choices *choices) {
    uint64_t batch = cohort->problem->batch;
    if (batch > 1 && cohort->played % batch != 0) {
        cohort->round.tries += 1;
        if (policy_counts_pending(cohort->rule->policy.kind))
            add_pending(cohort, choices);
        return;
    }
    cohort->round.tries = cohort->rewards_learnt;
    if (batch > 1)
        memcpy(cohort->seen.state, cohort->learnt.state, state_bytes(cohort, &cohort->seen));
    if (batch > 1 || cohort->rule->retention < 1)
        prepare_all(cohort, &cohort->seen);
    else
        prepare_chosen(cohort, choices);
}

static void play(Cohort *cohort, uint64_t until) {
    const wald_bandit_problem *problem = cohort->problem;
    const double *means = problem->means;
    double best = best_mean(means, problem->arms);
    Choices choices = {0};
    while (cohort->played < until) {
        if (problem->means_vary) {
            means = problem->means + cohort->played * problem->arms;
            best = best_mean(means, problem->arms);
        }
        if (problem->features)
            cohort->round.context = problem->contexts + cohort->played * problem->features;
        if (cohort->looks_to_horizon)
            cohort->round.lookahead = (double)(problem->horizon - cohort->played - 1);
        choose(cohort, means, &choices);
        reward(cohort, best, &choices);
        learn(cohort, &choices);
        cohort->played++;
        reveal(cohort, &choices);
    }
}

DEFINE_KERNELS(CohortKernels) = {.begin = begin, .play = play};
