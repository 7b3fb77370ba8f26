#include "exact/elimination/stretch.h"

#include "base/parallel.h"

enum { FEWEST_STEPS = 4, ENOUGH_STEPS = 48, MANY_STEPS = 1024, STEPS_A_THREAD = 1 << 16 };

/* To start a stretch costs as much as this many steps. */
enum { STEPS_A_STRETCH = 64 };

/* Each step's cell in a table, as far as the stretch's own variables go. */
static size_t *list_offsets(Job *job, const Walk *walk, const Stretch *stretch, size_t table) {
    size_t *offsets = NEW(job, size_t, whole_lanes(stretch->length));
    for (size_t k = walk->free_count, done = 1; offsets && k-- > stretch->outer.free_count;
         done *= walk->extents[k])
        for (size_t i = done; i < done * walk->extents[k]; i++)
            offsets[i] = offsets[i - done] + walk->strides[k * walk->width + table];
    return offsets;
}

static Trace plan_trace(Job *job, const Walk *walk, const Stretch *stretch, size_t table) {
    bool is_free = false, is_derived = false, is_rising = true;
    for (size_t k = walk->free_count, done = 1; k-- > stretch->outer.free_count;
         done *= walk->extents[k]) {
        is_free |= walk->strides[k * walk->width + table] > 0;
        is_rising &= walk->strides[k * walk->width + table] == done;
    }
    for (size_t d = 0; d < walk->derived_count; d++)
        is_derived |= stretch->derived_strides[d * walk->width + table] > 0;
    bool is_function = table + 1 < walk->width && walk->inputs[table]->function;
    size_t padded = whole_lanes(stretch->length);
    return (Trace){.offsets = !is_free    ? stretch->zeros
                              : is_rising ? stretch->rising
                                          : list_offsets(job, walk, stretch, table),
                   .room = is_derived ? NEW(job, size_t, padded) : NULL,
                   .states = is_function ? NEW(job, size_t, padded) : NULL,
                   .is_fixed = !is_free && !is_derived};
}

static bool should_lengthen(size_t length, size_t longer, double longest) {
    return (double)longer <= longest &&
           (length < FEWEST_STEPS || (length < ENOUGH_STEPS && longer <= MANY_STEPS));
}

Stretch *stretch_new(Job *job, const Walk *walk, double longest) {
    Stretch s = {.length = 1,
                 .outer = *walk,
                 .traces = NEW(job, Trace, walk->width),
                 .kernels = KERNELS(job->isa, MixtureKernels),
                 .derived_count = walk->derived_count,
                 .derived_strides = walk->strides + walk->free_count * walk->width,
                 .strands = NEW(job, Strand, walk->width)};
    size_t *slow = &s.outer.free_count;
    while (*slow > 0 && (*slow == walk->free_count ||
                         should_lengthen(s.length, s.length * walk->extents[*slow - 1], longest)))
        s.length *= walk->extents[--*slow];
    s.outer.derived_count = 0;
    s.outer.base = NEW(job, size_t, walk->width);
    s.outer.states = NEW(job, size_t, *slow);
    s.zeros = NEW(job, size_t, whole_lanes(s.length));
    s.weights = NEW(job, double, whole_lanes(s.length));
    s.utilities = NEW(job, double, whole_lanes(s.length));
    s.rising = NEW(job, size_t, whole_lanes(s.length));
    s.falling = NEW(job, size_t, whole_lanes(s.length));
    for (size_t k = 0; s.rising && s.falling && k < s.length; k++)
        s.rising[k] = s.falling[s.length - 1 - k] = k;
    for (size_t table = 0; !job_failed(job) && table < walk->width; table++)
        s.traces[table] = plan_trace(job, walk, &s, table);
    return job_failed(job) ? NULL : COPY(job, Stretch, &s, 1);
}

void stretch_seek(Stretch *stretch, size_t number) {
    Walk *outer = &stretch->outer;
    for (size_t k = outer->free_count; k-- > 0; number /= outer->extents[k]) {
        size_t state = number % outer->extents[k];
        for (size_t i = 0; i < outer->width; i++)
            outer->base[i] += (state - outer->states[k]) * outer->strides[k * outer->width + i];
        outer->states[k] = state;
    }
}

typedef struct Sharing {
    const Walk *walk;
    double longest;
    size_t together, parts;
    StretchTask *task;
    void *context;
} Sharing;

static bool take_part(Job *job, void *context, size_t part) {
    const Sharing *s = context;
    Job scratch = job_fork(job);
    Stretch *stretch = stretch_new(&scratch, s->walk, s->longest);
    if (!stretch)
        return job_end(&scratch, false);
    size_t block = MAX(s->together, stretch->length), blocks = (size_t)s->walk->steps / block;
    size_t start = blocks * part / s->parts * block, end = blocks * (part + 1) / s->parts * block;
    stretch_seek(stretch, start / stretch->length);
    if (end > start)
        s->task(s->context, stretch, start, (end - start) / stretch->length);
    return job_end(&scratch, true);
}

bool stretch_share(Job *job, const Walk *walk, double longest, size_t together, StretchTask *task,
                   void *context) {
    size_t blocks = (size_t)walk->steps / together;
    size_t work = (size_t)(walk->steps + walk->steps / longest * STEPS_A_STRETCH);
    size_t parts = MIN(job->settings.threads, MIN(blocks, work / STEPS_A_THREAD));
    Sharing s = {walk, longest, together, MAX(parts, 1), .task = task, .context = context};
    return parts > 1 ? parallel_for(job, NULL, parts, take_part, &s) : take_part(job, &s, 0);
}

/* The states of a derived variable, less `first`. Those of a sum or a difference only count up or
 * down. */
static const size_t *look_up_states(const Stretch *stretch, size_t input, size_t *first) {
    const Trace *rows = &stretch->traces[input];
    const uint32_t *function = stretch->outer.inputs[input]->function + rows->first;
    const size_t *cells = rows->cells, length = stretch->length;
    *first = *function;
    if (cells == stretch->zeros)
        return cells;
    if (cells == stretch->rising || cells == stretch->falling) {
        bool rises = function[0] < function[length - 1];
        *first = MIN(function[0], function[length - 1]);
        if (stretch->kernels->counts_by(function, length, rises ? 1 : -1))
            return rises == (cells == stretch->rising) ? stretch->rising : stretch->falling;
    }
    size_t *found = rows->states;
#pragma GCC unroll 4
    for (size_t k = 0; k < length; k++)
        found[k] = function[cells[k]];
    *first = 0;
    return found;
}

/* Moves each table that has a derived variable. */
static void derive(Stretch *stretch, size_t input, const size_t *strides) {
    size_t first;
    const size_t *states = look_up_states(stretch, input, &first), length = stretch->length;
    for (size_t table = 0; table < stretch->outer.width; table++) {
        Trace *trace = &stretch->traces[table];
        size_t stride = strides[table];
        trace->first += first * stride;
        if (states == stretch->zeros || stride == 0)
            continue;
        bool is_same = trace->cells == stretch->zeros && stride == 1;
        for (size_t k = 0; !is_same && k < length; k++)
            trace->room[k] = trace->cells[k] + states[k] * stride;
        trace->cells = is_same ? states : trace->room;
    }
}

static Strand strand_of(const Stretch *stretch, size_t input, const double *table) {
    const Trace *trace = &stretch->traces[input];
    return (Strand){table + trace->first, trace->cells,
                    trace->cells == stretch->rising    ? RISING_CELLS
                    : trace->cells == stretch->falling ? FALLING_CELLS
                    : trace->cells == stretch->zeros   ? CONSTANT_CELLS
                                                       : SCATTERED_CELLS};
}

bool stretch_weigh(Stretch *stretch) {
    const Walk *outer = &stretch->outer;
    size_t count = 0;
    for (size_t i = 0; i < outer->width; i++) {
        Trace *trace = &stretch->traces[i];
        trace->first = outer->base[i];
        trace->cells = trace->offsets;
        if (trace->is_fixed && i + 1 < outer->width && outer->inputs[i]->weighs &&
            outer->inputs[i]->weights[trace->first] == 0)
            return false;
    }
    for (size_t d = 0; d < stretch->derived_count; d++)
        derive(stretch, outer->derived[d], stretch->derived_strides + d * outer->width);
    for (size_t i = 0; i + 1 < outer->width; i++)
        if (outer->inputs[i]->weighs)
            stretch->strands[count++] = strand_of(stretch, i, outer->inputs[i]->weights);
    return stretch->kernels->multiply(stretch->strands, count, stretch->length, stretch->weights);
}

void stretch_pay(Stretch *stretch, bool only_terms) {
    size_t count = 0;
    for (size_t i = 0; i + 1 < stretch->outer.width; i++) {
        const Potential *input = stretch->outer.inputs[i];
        if (input->pays && !(only_terms && input->source != NO_INDEX))
            stretch->strands[count++] = strand_of(stretch, i, input->utilities);
    }
    stretch->kernels->add(stretch->strands, count, stretch->length, stretch->utilities);
}
