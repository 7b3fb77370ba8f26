#include "exact/diagram/flow.h"

/* The reverse of a search from the root that leaves each step's latest input, the trunk, till last.
 */
static bool find_order(Job *job, const Buckets *buckets, Indices *order) {
    Indices pending = {0};
    bool ok = PUSH(job, &pending, buckets->root->result.source);
    while (ok && pending.count > 0) {
        const Contraction *step = buckets->schedule.steps.items[pending.items[--pending.count]];
        size_t first = pending.count;
        ok = PUSH(job, order, step->result.source);
        for (size_t i = 0; ok && i < step->count; i++) {
            size_t source = step->inputs[i]->source;
            if (source == NO_INDEX || !step->inputs[i]->pays || !(ok = PUSH(job, &pending, source)))
                continue;
            if (source > pending.items[first]) {
                pending.items[pending.count - 1] = pending.items[first];
                pending.items[first] = source;
            }
        }
    }
    for (size_t i = 0, k = order->count; ok && i + 1 < k--; i++) {
        size_t later = order->items[i];
        order->items[i] = order->items[k];
        order->items[k] = later;
    }
    return ok;
}

/* Goes on from the current stretch to the next that may hold a move above `floor`, and weighs it.
 */
static bool find_live(const Passage *passage, Stretch *stretch, double floor) {
    size_t output = passage->step->count;
    while ((stretch->traces[output].is_fixed &&
            passage->chances[stretch->outer.base[output]] <= floor) ||
           !stretch_weigh(stretch))
        if (!walk_next(&stretch->outer))
            return false;
    return true;
}

/* A cell's weight before its step was rescaled; infinite for none, so that its chances are 0. */
static double cell_weight(const Contraction *step, int exponent, size_t cell) {
    double weight = step->weights[cell];
    return weight == 0 ? INFINITY : exponent ? ldexp(weight, exponent) : weight;
}

/* Turns the stretch's weights into chances given their cells. */
static void condition(const Contraction *step, Stretch *stretch) {
    int exponent = (int)lround(step->log_scale / M_LN2);
    if (stretch->traces[step->count].is_fixed) {
        double all = cell_weight(step, exponent, stretch_cell(stretch, step->count, 0));
        stretch->kernels->divide(stretch->weights, stretch->length, all);
        return;
    }
    for (size_t k = 0; k < stretch->length; k++)
        stretch->weights[k] /= cell_weight(step, exponent, stretch_cell(stretch, step->count, k));
}

bool flow_visit(Job *job, const Passage *passage, double floor, MoveVisitor *visit, void *context) {
    const Contraction *step = passage->step;
    Job scratch = job_fork(job);
    Stretch *s = contraction_stretch(&scratch, step);
    bool ok = s;
    for (bool more = ok; more && find_live(passage, s, floor); more = ok && walk_next(&s->outer)) {
        condition(step, s);
        stretch_pay(s, true);
        for (size_t k = 0; ok && k < s->length; k++) {
            size_t cell = stretch_cell(s, step->count, k);
            if (s->weights[k] * passage->chances[cell] > floor)
                ok = visit(context, passage,
                           &(Move){.cell = cell,
                                   .chance = s->weights[k],
                                   .payoff = s->utilities[k],
                                   .stretch = s,
                                   .at = k});
        }
    }
    return job_end(&scratch, ok);
}

/* By the law of total variance, a step adds that of its moves' means about their cell's. */
static void pass_on(const Flow *flow, Passage *passage, Stretch *stretch) {
    const Contraction *step = passage->step;
    condition(step, stretch);
    stretch_pay(stretch, false);
    double *chances = stretch->weights, variance = 0;
    size_t moves = 0;
    for (size_t k = 0; k < stretch->length; k++) {
        size_t cell = stretch_cell(stretch, step->count, k);
        chances[k] *= passage->chances[cell];
        double gap = step->utilities ? stretch->utilities[k] - step->utilities[cell] : 0;
        variance += chances[k] > 0 ? chances[k] * gap * gap : 0;
        moves += chances[k] > 0;
    }
    passage->variance += variance;
    passage->moves += (double)moves;
    for (size_t i = 0; i < passage->carried.count; i++) {
        size_t input = passage->carried.items[i];
        double *into = flow->passages[step->inputs[input]->source].chances;
        for (size_t k = 0; k < stretch->length; k++)
            into[stretch_cell(stretch, input, k)] += chances[k];
    }
}

static bool open_passage(Job *job, const Buckets *buckets, size_t at, Passage *passage) {
    const Contraction *step = passage->step = buckets->schedule.steps.items[at];
    for (size_t i = 0; i < step->count; i++)
        if (step->inputs[i]->pays && step->inputs[i]->source != NO_INDEX &&
            !PUSH(job, &passage->carried, i))
            return false;
    passage->chances = NEW(job, double, step->size);
    return passage->chances;
}

static bool follow(Job *job, const Flow *flow, Passage *passage) {
    Job scratch = job_fork(job);
    Stretch *s = contraction_stretch(&scratch, passage->step);
    for (bool more = s; more && find_live(passage, s, 0); more = walk_next(&s->outer))
        pass_on(flow, passage, s);
    return job_end(&scratch, s);
}

bool flow_find(Job *job, const Buckets *buckets, Flow *flow) {
    size_t root = buckets->root->result.source;
    *flow = (Flow){NEW(job, Passage, root + 1), root + 1};
    const Indices *order = &flow->order;
    bool ok = flow->passages && find_order(job, buckets, &flow->order);
    for (size_t i = 0; ok && i < order->count; i++)
        ok = open_passage(job, buckets, order->items[i], &flow->passages[order->items[i]]);
    if (!ok)
        return false;
    flow->passages[root].chances[0] = 1;
    flow->mean = buckets->root->utilities ? buckets->root->utilities[0] : 0;
    for (size_t i = order->count; ok && i-- > 0;)
        ok = follow(job, flow, &flow->passages[order->items[i]]);
    for (size_t i = 0; i < order->count; i++) {
        const Passage *passage = &flow->passages[order->items[i]];
        flow->moves += passage->moves;
        flow->variance += passage->variance;
        if (order->items[i] != root)
            flow->passages[passage->step->result.taker].carried_variance +=
                passage->variance + passage->carried_variance;
    }
    return ok;
}
