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

enum { FEWEST_TO_SHARE = 4, INTERPOLATIONS = 12 };

/* An exact switch is bracketed to this share of its size, or near 0 to the square of it. */
#define BRACKET 1e-10

typedef struct Sweep {
    Job *job;
    const wald_model *model;
    const Input *input;
    Probe ends[2];
    LIST(wald_switch) switches;
    bool is_simulated;
} Sweep;

/* A situation may be impossible at just the end of a range, as rain is where its chance is 0. */
static bool probe_at(Sweep *s, double x, Probe *probe) {
    const Input *input = s->input;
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

static bool add_switch(Sweep *s, const Probe *a, const Probe *b) {
    const Input *input = s->input;
    bool is_stepped = input->is_whole || input->listed.count > 0;
    double width = fmax(b->at - a->at, BRACKET / 2 * fabs(a->at));
    wald_estimate at = is_stepped ? (wald_estimate){b->at}
                       : s->is_simulated
                           ? crossing(a, b)
                           : (wald_estimate){simplest_between(a->at - width, b->at + width)};
    /* A tie at the very end of the range is no switch. */
    double margin = 1e3 * BRACKET * (input->high - input->low);
    bool is_end_tie = !is_stepped && !s->is_simulated &&
                      ((a->at - input->low < margin && values_equal(a->best, s->ends[0].best) &&
                        shortfall_of(&s->ends[0], b->best).value == 0) ||
                       (input->high - b->at < margin && values_equal(b->best, s->ends[1].best) &&
                        shortfall_of(&s->ends[1], a->best).value == 0));
    return is_end_tie || PUSH(s->job, &s->switches, (wald_switch){at, a->best, b->best});
}

/* Whether some option may have been best between three points at which it is not. A shortfall
 * also jumps, either way, where a guard opens or closes an option. */
static bool may_hide_switch(const Probe *a, const Probe *middle, const Probe *b) {
    if (a->option_count != middle->option_count || b->option_count != middle->option_count)
        return true;
    for (size_t i = 0; i < middle->option_count; i++) {
        double left = a->options[i].shortfall.value;
        double centre = middle->options[i].shortfall.value;
        double right = b->options[i].shortfall.value;
        double least = fmin(centre, fmin(left, right));
        if (least > 0 && least < fabs(left - 2 * centre + right))
            return true;
    }
    return false;
}

static bool is_narrow(const Sweep *s, const Probe *a, const Probe *b, size_t halvings) {
    if (s->is_simulated && !s->input->is_whole && s->input->listed.count == 0)
        return halvings >= SIMULATED_HALVINGS;
    double size = fmax(fmax(fabs(a->at), fabs(b->at)), BRACKET * (s->input->high - s->input->low));
    return b->at - a->at <= BRACKET * size;
}

/* Regula falsi, aimed just past the crossing so that both ends close in. Where an end is tied, the
 * switch is at the edge of that tie, which is usually very near. A jump or a long tie is bisected.
 */
static double split_at(const Sweep *s, const Probe *a, const Probe *b, size_t halvings) {
    double middle = a->at / 2 + b->at / 2;
    if (s->is_simulated || s->input->is_whole || s->input->listed.count ||
        halvings >= INTERPOLATIONS || values_equal(a->best, b->best))
        return input_nearest(s->input, middle);
    double x = crossing(a, b).value, step = BRACKET / 4 * fabs(x);
    if (x <= a->at || x >= b->at)
        step = sqrt(step * (b->at - a->at));
    x += copysign(fmin(step, fabs(middle - x)), middle - x);
    return x > a->at && x < b->at ? x : middle;
}

static bool search(Sweep *s, const Probe *a, const Probe *b, size_t halvings) {
    if (a->is_void || b->is_void)
        return true;
    bool differ = !values_equal(a->best, b->best);
    if (!differ && (s->is_simulated || halvings >= SUSPICIOUS_HALVINGS))
        return true;
    double x = split_at(s, a, b, halvings);
    if (x <= a->at || x >= b->at || is_narrow(s, a, b, halvings))
        return !differ || add_switch(s, a, b);
    Probe middle;
    if (!probe_at(s, x, &middle))
        return false;
    if (!differ && values_equal(a->best, middle.best) && !may_hide_switch(a, &middle, b))
        return true;
    return search(s, a, &middle, halvings + 1) && search(s, &middle, b, halvings + 1);
}

static bool trace_curve(Sweep *s, const Values *grid, bool seeks_switches,
                        wald_input_effect *effect) {
    Probe previous = s->ends[0];
    wald_estimate least = previous.value;
    wald_estimate greatest = previous.value;
    for (size_t i = 0; i < grid->count; i++) {
        Probe probe = s->ends[i > 0];
        if ((i > 0 && i + 1 < grid->count && !probe_at(s, grid->items[i], &probe)) ||
            (i > 0 && seeks_switches && !search(s, &previous, &probe, 0)))
            return false;
        effect->curve[i] = (wald_sensitivity_point){probe.at, probe.value, probe.best};
        least = probe.value.value < least.value ? probe.value : least;
        greatest = probe.value.value > greatest.value ? probe.value : greatest;
        previous = probe;
    }
    if (!values_tie(greatest.value, least.value, 0))
        effect->swing = (wald_estimate){greatest.value - least.value, hypot(greatest.se, least.se)};
    return true;
}

/* Answers at once, if that can be done, all that the scan is sure to ask. */
static bool foresee(Sweep *s, const Values *grid, bool seeks_switches) {
    if (s->is_simulated)
        return !s->input->answered || grid->count < FEWEST_TO_SHARE ||
               share_run(s->job, s->model, s->input, grid, s->ends);
    Values xs = {0};
    for (size_t i = 1; i < grid->count; i++) {
        double middle = input_nearest(s->input, grid->items[i - 1] / 2 + grid->items[i] / 2);
        if ((seeks_switches && !PUSH(s->job, &xs, middle)) ||
            (i + 1 < grid->count && !PUSH(s->job, &xs, grid->items[i])))
            return false;
    }
    return !xs.count || formula_probe(s->job, s->input, &xs, NULL, 0, s->input->answered);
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
