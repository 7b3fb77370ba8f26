/* One input's curve, and the points on it where the best option changes.
 *
 * The range is scanned on a grid. An exact switch is then bracketed, and an interval is also split
 * wherever an option's shortfall bends enough to have touched 0 unseen. A simulated switch is where
 * the difference of the two options, on shared draws, crosses 0. */
#include <math.h>

#include "base/text.h"
#include "decision/sensitivity/formula.h"
#include "probability/numeric.h"

enum { EXACT_STEPS = 16, SIMULATED_STEPS = 8, SIMULATED_HALVINGS = 3, SUSPICIOUS_HALVINGS = 16 };

enum { FEWEST_TO_SHARE = 4, FEWEST_TO_REHEARSE = 6, INTERPOLATIONS = 12 };

/* An exact switch is bracketed to this share of its size, or near 0 to the square of it. */
#define BRACKET 1e-10

/* Options that cross slowly tie over a wider stretch. A bracket that only just spans it will do, if
 * it is within this share. */
#define TIED_BRACKET 2.5e-7

/* Of the range: what narrowing a switch leaves behind is searched only if it is wider. */
#define WORTH_SEARCHING (1.0 / 256)

typedef struct Sweep {
    Job *job;
    const wald_model *model;
    const Input *input;
    Probe ends[2];
    LIST(wald_switch) switches;
    bool is_simulated, shares_tables;
    Values *wanted; /* In a rehearsal, the points that are not answered yet; otherwise NULL. */
} Sweep;

static bool is_stepped(const Input *input) {
    return input->is_whole || input->listed.count > 0;
}

/* A situation may be impossible at just the end of a range, as rain is where its chance is 0. */
static bool probe_at(Sweep *s, double x, Probe *probe) {
    const Input *input = s->input;
    if (s->wanted && !find_answer(input->answered, x)) {
        *probe = (Probe){x, WALD_EXACT, .is_void = true};
        return PUSH(s->job, s->wanted, x);
    }
    double inward = input_nearest(input, x + BRACKET * (input->low + input->high - 2 * x));
    bool ok = probe_model(s->job, s->model, input, x, NULL, 0, probe);
    if (!ok && input->situation && job_recover(s->job, WALD_IMPOSSIBLE))
        ok = probe_model(s->job, s->model, input, inward, NULL, 0, probe);
    if (!ok && input->situation && job_recover(s->job, WALD_IMPOSSIBLE)) {
        *probe = (Probe){x, WALD_EXACT, .is_void = true};
        return true;
    }
    s->is_simulated |= ok && probe->method != WALD_EXACT;
    return ok;
}

/* NaN if the option is not open there. */
static wald_estimate shortfall_of(const Probe *probe, wald_value option) {
    for (size_t i = 0; i < probe->option_count; i++)
        if (values_equal(probe->options[i].option, option))
            return (wald_estimate){fabs(probe->options[i].shortfall.value),
                                   probe->options[i].shortfall.se};
    return (wald_estimate){NAN, NAN};
}

/* How much one best option gains on the other from `a` to `b`. NaN if either is closed. */
static double change_between(const Probe *a, const Probe *b) {
    return shortfall_of(a, b->best).value + shortfall_of(b, a->best).value;
}

static double tie_at(const Probe *probe) {
    return TIE * fabs(probe->value.value);
}

static wald_estimate crossing(const Probe *a, const Probe *b) {
    wald_estimate before = shortfall_of(a, b->best);
    wald_estimate after = shortfall_of(b, a->best);
    double width = b->at - a->at;
    double change = before.value + after.value;
    if (!(change > 0))
        return (wald_estimate){a->at + width / 2, width / 2};
    return (wald_estimate){a->at + width * before.value / change,
                           width * (before.se + after.se) / 2 / change};
}

static double exact_switch(const Probe *a, const Probe *b) {
    double width = b->at - a->at, least = BRACKET / 2 * fabs(a->at),
           reach = clamp(width, least, 2 * least);
    if (width <= 2 * least ||
        !(shortfall_of(a, b->best).value * shortfall_of(b, a->best).value > 0))
        return simplest_between(a->at - reach, b->at + reach);
    double x = crossing(a, b).value, doubt = fmax(width / 256, least);
    return simplest_between(x - doubt, x + doubt);
}

static bool add_switch(Sweep *s, const Probe *a, const Probe *b) {
    const Input *input = s->input;
    wald_estimate at = is_stepped(input) ? (wald_estimate){b->at}
                       : s->is_simulated ? crossing(a, b)
                                         : (wald_estimate){exact_switch(a, b)};
    /* A tie at the very end of the range is no switch. */
    double margin = 1e3 * BRACKET * (input->high - input->low);
    bool is_end_tie = !is_stepped(input) && !s->is_simulated &&
                      ((a->at - input->low < margin && values_equal(a->best, s->ends[0].best) &&
                        shortfall_of(&s->ends[0], b->best).value == 0) ||
                       (input->high - b->at < margin && values_equal(b->best, s->ends[1].best) &&
                        shortfall_of(&s->ends[1], a->best).value == 0));
    return is_end_tie || PUSH(s->job, &s->switches, (wald_switch){at, a->best, b->best});
}

/* Whether some option may have been best between three points at which it is not. A shortfall
 * also jumps, either way, where a guard opens or closes an option. The option that is best `past` a
 * nearby switch starts from 0, so it would have to bend by a good part of its rise. */
static bool may_hide_switch(const Probe *a, const Probe *middle, const Probe *b,
                            const Probe *past) {
    if (a->option_count != middle->option_count || b->option_count != middle->option_count)
        return true;
    for (size_t i = 0; i < middle->option_count; i++) {
        double left = a->options[i].shortfall.value;
        double centre = middle->options[i].shortfall.value;
        double right = b->options[i].shortfall.value;
        double least = fmin(centre, fmin(left, right));
        bool is_rival = past && values_equal(middle->options[i].option, past->best);
        if (least > 0 &&
            (is_rival ? (least + centre) / 2 : least) < fabs(left - 2 * centre + right))
            return true;
    }
    return false;
}

static bool is_narrow(const Sweep *s, const Probe *a, const Probe *b, size_t halvings) {
    if (s->is_simulated && !is_stepped(s->input))
        return halvings >= SIMULATED_HALVINGS;
    double size = fmax(fmax(fabs(a->at), fabs(b->at)), BRACKET * (s->input->high - s->input->low));
    double change = change_between(a, b);
    bool spans_tie = change > 0 && change <= 8 * tie_at(a) && !is_stepped(s->input);
    return b->at - a->at <= (spans_tie ? TIED_BRACKET : BRACKET) * size;
}

/* Inverse quadratic interpolation, with the point that the bracket last left behind if that helps.
 */
static double curved_crossing(const Probe *a, const Probe *b, const Probe *past) {
    double x = crossing(a, b).value, gaps[3], curved = a->at;
    const Probe *points[] = {a, b, past};
    for (size_t i = 0; past && i < 3; i++)
        gaps[i] = shortfall_of(points[i], b->best).value - shortfall_of(points[i], a->best).value;
    for (size_t i = 1; past && i < 3; i++)
        curved += (points[i]->at - a->at) * gaps[0] / (gaps[0] - gaps[i]) * gaps[3 - i] /
                  (gaps[3 - i] - gaps[i]);
    return curved > a->at && curved < b->at ? curved : x;
}

/* Aims just past the crossing and its tie, so that both ends close in. Where an end is tied, the
 * switch is at the edge of that tie, which is usually very near. A jump or a long tie is bisected.
 */
static double split_at(const Sweep *s, const Probe *a, const Probe *b, const Probe *past,
                       size_t halvings) {
    double middle = a->at / 2 + b->at / 2;
    if (s->is_simulated || is_stepped(s->input) || halvings >= INTERPOLATIONS ||
        values_equal(a->best, b->best))
        return input_nearest(s->input, middle);
    double x = curved_crossing(a, b, past), step = BRACKET / 4 * fabs(x);
    if (x <= a->at || x >= b->at)
        step = sqrt(step * (b->at - a->at));
    step = fmax(step, 2 * tie_at(a) / change_between(a, b) * (b->at - a->at));
    x += copysign(fmin(step, fabs(middle - x)), middle - x);
    return x > a->at && x < b->at ? x : middle;
}

static bool is_worth_searching(const Input *input, const Probe *a, const Probe *b) {
    return !values_equal(a->best, b->best) || a->option_count != b->option_count ||
           b->at - a->at > WORTH_SEARCHING * (input->high - input->low);
}

static bool search(Sweep *s, const Probe *a, const Probe *b, const Probe *past, size_t halvings) {
    if (a->is_void || b->is_void)
        return true;
    bool differ = !values_equal(a->best, b->best);
    if (!differ && (s->is_simulated || halvings >= SUSPICIOUS_HALVINGS))
        return true;
    double x = split_at(s, a, b, past, halvings);
    if (x <= a->at || x >= b->at || is_narrow(s, a, b, halvings))
        return !differ || add_switch(s, a, b);
    Probe middle;
    if (!probe_at(s, x, &middle))
        return false;
    if (!differ && values_equal(a->best, middle.best) && !may_hide_switch(a, &middle, b, past))
        return true;
    return ((differ && !is_worth_searching(s->input, a, &middle)) ||
            search(s, a, &middle, differ ? b : past, halvings + 1)) &&
           ((differ && !is_worth_searching(s->input, &middle, b)) ||
            search(s, &middle, b, differ ? a : past, halvings + 1));
}

/* A sweep's grid, with a sweep of its own for each point and the interval that ends there. */
typedef struct Scan {
    const Sweep *whole;
    const Values *grid;
    Probe *probes;
    Sweep *parts;
    bool is_searching;
} Scan;

static bool scan_part(Job *job, void *context, size_t i) {
    const Scan *scan = context;
    Input input = *scan->whole->input;
    Probes answered = {input.answered->items, input.answered->count, input.answered->count};
    input.answered = &answered;
    Sweep part = *scan->whole;
    part.job = job;
    part.input = &input;
    bool ok = scan->is_searching
                  ? i == 0 || search(&part, &scan->probes[i - 1], &scan->probes[i], NULL, 0)
                  : probe_at(&part, scan->grid->items[i], &scan->probes[i]);
    scan->parts[i] = part;
    return ok;
}

/* A simulation has threads of its own, and a formula needs none. */
static bool scan_parts(Sweep *s, Scan *scan) {
    size_t count = scan->grid->count;
    bool is_serial = s->is_simulated || formula_serves(s->input);
    bool ok =
        is_serial || solve_side_by_side(s->job, NULL, count, scan_part, scan, s->input->is_crowded);
    for (size_t i = 0; ok && i < count; i++) {
        const Sweep *part = &scan->parts[i];
        ok = !is_serial || scan_part(s->job, scan, i);
        s->is_simulated |= part->is_simulated;
    }
    return ok;
}

/* Goes through the search without solving, to learn which points it will ask for next, and answers
 * those together while they are many. */
static bool rehearse(const Sweep *s, const Scan *scan) {
    for (size_t answered = 0; s->shares_tables && answered < s->input->answered->count;) {
        answered = s->input->answered->count;
        Values wanted = {0};
        Sweep rehearsal = *s;
        rehearsal.wanted = &wanted;
        bool ok = PUSH(s->job, &wanted, s->input->low);
        for (size_t i = 1; ok && i < scan->grid->count; i++)
            ok = search(&rehearsal, &scan->probes[i - 1], &scan->probes[i], NULL, 0);
        if (!ok || wanted.count <= FEWEST_TO_REHEARSE)
            return ok;
        if (!PUSH(s->job, &wanted, s->input->high) ||
            !share_tables(s->job, s->model, s->input, &wanted, s->ends))
            return false;
    }
    return true;
}

static bool trace_curve(Sweep *s, const Values *grid, bool seeks_switches,
                        wald_input_effect *effect) {
    Scan scan = {s, grid, NEW(s->job, Probe, grid->count), NEW(s->job, Sweep, grid->count)};
    if (job_failed(s->job) || !scan_parts(s, &scan) ||
        ((scan.is_searching = seeks_switches) && !(rehearse(s, &scan) && scan_parts(s, &scan))))
        return false;
    wald_estimate least = scan.probes[0].value, greatest = least;
    for (size_t i = 0; i < grid->count; i++) {
        const Probe *probe = &scan.probes[i];
        effect->curve[i] = (wald_sensitivity_point){probe->at, probe->value, probe->best};
        least = probe->value.value < least.value ? probe->value : least;
        greatest = probe->value.value > greatest.value ? probe->value : greatest;
        for (size_t k = 0; k < scan.parts[i].switches.count; k++)
            if (!PUSH(s->job, &s->switches, scan.parts[i].switches.items[k]))
                return false;
    }
    if (!values_tie(greatest.value, least.value, 0))
        effect->swing = (wald_estimate){greatest.value - least.value, hypot(greatest.se, least.se)};
    return true;
}

/* Answers at once, if that can be done, all that the scan is sure to ask. */
static bool foresee(Sweep *s, const Values *grid, bool seeks_switches) {
    if (grid->count < FEWEST_TO_SHARE)
        return true;
    if (s->is_simulated)
        return share_run(s->job, s->model, s->input, grid, s->ends);
    Values xs = {0};
    for (size_t i = 0; i < grid->count; i++) {
        double x = grid->items[i], before = grid->items[i - (i > 0)];
        double middle = input_nearest(s->input, before / 2 + x / 2);
        if ((seeks_switches && before < middle && middle < x && !PUSH(s->job, &xs, middle)) ||
            !PUSH(s->job, &xs, x))
            return false;
    }
    Probes *answered = s->input->answered;
    if (formula_serves(s->input))
        return formula_probe(s->job, s->input, &(Values){xs.items + 1, xs.count - 2}, NULL, 0,
                             answered);
    size_t before = answered->count;
    bool ok = share_tables(s->job, s->model, s->input, &xs, s->ends);
    s->shares_tables = answered->count > before;
    return ok;
}

bool sweep_input(Job *job, const wald_model *model, const Input *input, bool seeks_switches,
                 wald_input_effect *effect, bool *is_simulated) {
    Sweep s = {job, model, input};
    Values grid = {0};
    if (!probe_at(&s, input->low, &s.ends[0]) || !probe_at(&s, input->high, &s.ends[1]) ||
        !input_grid(job, input, s.is_simulated ? SIMULATED_STEPS : EXACT_STEPS, &grid) ||
        !foresee(&s, &grid, seeks_switches))
        return false;
    *effect = (wald_input_effect){input->name, input->base, input->is_uncertain,
                                  .point_count = grid.count,
                                  .curve = NEW(job, wald_sensitivity_point, grid.count)};
    if (!effect->curve || !trace_curve(&s, &grid, seeks_switches, effect))
        return false;
    effect->switch_count = s.switches.count;
    effect->switches = s.switches.items;
    *is_simulated = s.is_simulated;
    return true;
}
