/* The tornado and the two-way map. Unless a formula answers it, every point is a whole solution
 * of the model, with one seed, so simulated points share their draws. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "decision/sensitivity/formula.h"
#include "decision/solve.h"
#include "exact/closed_form.h"
#include "formats/source.h"
#include "simulation/stream.h"

/* There are hundreds of points, so each gets fewer draws than one solution would. */
enum { USUAL_DRAWS = 100000, USUAL_POINTS = 100, EXACT_MAP_STEPS = 20, SIMULATED_MAP_STEPS = 10 };

typedef struct Item {
    wald_input_range range;
    Input input;
    wald_input_effect effect; /* With no points if the input cannot move. */
    bool is_simulated;
} Item;

typedef struct Analysis {
    const wald_model *model;
    const Model *updated;
    LIST(Item) items;
    Situations situations; /* Of a first decision that knows something. */
    wald_solution base;
    bool are_named, is_crowded;
    const Input *across, *down;
    Values xs, ys;
    wald_sensitivity *result;
} Analysis;

static Item *find_item(const Analysis *a, const char *name) {
    for (size_t i = 0; i < a->items.count; i++)
        if (strcmp(a->items.items[i].range.name, name) == 0)
            return &a->items.items[i];
    return NULL;
}

static bool list_items(Job *job, Analysis *a, const wald_sensitivity_request *request) {
    for (size_t i = 0; i < request->range_count; i++) {
        if (find_item(a, request->ranges[i].name))
            return fail(job, WALD_BAD_USAGE, "'%s' is varied twice", request->ranges[i].name);
        if (!PUSH(job, &a->items, (Item){request->ranges[i]}))
            return false;
    }
    const char *axes[] = {request->across, request->down};
    if (!axes[0] != !axes[1] || (axes[0] && axes[1] && strcmp(axes[0], axes[1]) == 0))
        return fail(job, WALD_BAD_USAGE, "a two-way map needs two different inputs");
    for (size_t i = 0; i < 2 && axes[i]; i++)
        if (!find_item(a, axes[i]) && !PUSH(job, &a->items, (Item){{axes[i]}}))
            return false;
    a->are_named = a->items.count > 0;
    Indices listed = {0};
    if (!a->are_named && !model_listed(job, a->updated, &listed))
        return false;
    for (size_t i = 0; i < listed.count; i++)
        if (is_usual_input(a->updated, listed.items[i]) &&
            !PUSH(job, &a->items, (Item){{model_quantity(a->updated, listed.items[i])->name}}))
            return false;
    return a->items.count > 0 || fail(job, WALD_BAD_INPUT,
                                      "the model has no named constant or uncertain number to "
                                      "vary; give the figure a name, as in `cost = 2500`");
}

static bool name_inputs(Job *job, Analysis *a, size_t at_once) {
    const char **constants = NEW(job, const char *, a->items.count);
    for (size_t i = 0; constants && i < a->items.count; i++) {
        Item *item = &a->items.items[i];
        size_t index = model_require(job, a->updated, item->range.name);
        if (index == NO_INDEX)
            return false;
        item->input = (Input){text_duplicate(job, model_quantity(a->updated, index)->name),
                              .number = i, .is_crowded = &a->is_crowded};
        constants[i] = is_constant_input(a->updated, index) ? item->input.name : NULL;
    }
    const Formula *formula = NULL;
    if (!job_failed(job) && a->result->method == WALD_EXACT)
        formula = formula_new(job, a->model, (wald_strings){a->items.count, constants}, at_once,
                              &a->base, 1 + a->situations.count);
    for (size_t i = 0; i < a->items.count; i++)
        a->items.items[i].input.formula = formula;
    return !job_failed(job);
}

static bool find_effect(Job *job, const Analysis *a, Item *item) {
    if (!input_open(job, a->model, a->updated, &item->range, &item->input))
        return false;
    if (item->input.low < item->input.high)
        return sweep_input(job, a->model, &item->input,
                           a->result->has_switches && a->result->has_best, &item->effect,
                           &item->is_simulated) &&
               sweep_situations(job, a->model, &item->input, &a->situations, &item->effect);
    return !a->are_named ||
           fail(job, WALD_BAD_INPUT, "'%s' has no usual range; give one, with --vary %s=LOW:HIGH",
                item->range.name, item->range.name);
}

static bool keep_item(Job *job, Item *item) {
    Values *listed = &item->input.listed;
    wald_input_effect *effect = &item->effect;
    *listed = (Values){COPY(job, double, listed->items, listed->count), listed->count};
    effect->curve = COPY(job, wald_sensitivity_point, effect->curve, effect->point_count);
    effect->switches = COPY(job, wald_switch, effect->switches, effect->switch_count);
    for (size_t i = 0; effect->curve && i < effect->point_count; i++)
        effect->curve[i].best = value_copy(job, effect->curve[i].best);
    for (size_t i = 0; effect->switches && i < effect->switch_count; i++) {
        effect->switches[i].from = value_copy(job, effect->switches[i].from);
        effect->switches[i].to = value_copy(job, effect->switches[i].to);
    }
    return !job_failed(job);
}

/* Each probe lists every option, so they go as soon as their input is done. */
static bool sweep_item(Job *job, void *context, size_t index) {
    const Analysis *a = context;
    Item *item = &a->items.items[index];
    Job scratch = job_fork(job);
    item->input.answered = &(Probes){0};
    item->input.listed = (Values){0};
    bool ok = find_effect(&scratch, a, item) && keep_item(job, item);
    item->input.answered = NULL;
    return job_end(&scratch, ok);
}

/* Equal swings keep the order in which they were listed. */
static int by_swing(const void *a, const void *b) {
    const Item *first = *(Item *const *)a;
    const Item *second = *(Item *const *)b;
    if (first->effect.swing.value != second->effect.swing.value)
        return first->effect.swing.value > second->effect.swing.value ? -1 : 1;
    return first < second ? -1 : 1;
}

static bool rank_items(Job *job, const Analysis *a) {
    wald_sensitivity *result = a->result;
    Item **ranked = NEW(job, Item *, a->items.count);
    if (!ranked || !(result->inputs = NEW(job, wald_input_effect, a->items.count)))
        return false;
    Text unmoved = {0};
    for (size_t i = 0; i < a->items.count; i++) {
        Item *item = &a->items.items[i];
        if (item->effect.point_count > 0)
            ranked[result->input_count++] = item;
        else
            text_print(job, &unmoved, "%s%s", unmoved.count ? ", " : "", item->range.name);
        if (item->is_simulated && result->method == WALD_EXACT)
            result->method = WALD_SIMULATION;
    }
    qsort(ranked, result->input_count, sizeof *ranked, by_swing);
    for (size_t i = 0; i < result->input_count; i++)
        result->inputs[i] = ranked[i]->effect;
    return unmoved.count == 0 ||
           add_note(
               job, &result->notes,
               text_format(job,
                           "Not varied, being 0, nearly certain, or unable to change alone: %s. "
                           "Give a range with --vary.",
                           unmoved.items));
}

static bool fill_cell(Job *job, void *context, size_t index) {
    const Analysis *a = context;
    wald_map_cell *cell = &a->result->map.cells[index];
    double x = a->xs.items[index % a->xs.count];
    double y = a->ys.items[index / a->xs.count];
    Probe probe;
    if (!probe_model(job, a->model, a->across, x, a->down, y, &probe))
        return false;
    *cell = (wald_map_cell){x, y, probe.value, probe.best};
    return true;
}

static bool share_out(Job *job, Analysis *a, const char *activity, size_t count,
                      ParallelStep *step) {
    return a->result->method == WALD_EXACT
               ? solve_side_by_side(job, activity, count, step, a, &a->is_crowded)
               : parallel_for(job, activity, count, step, a);
}

static bool draw_map(Job *job, Analysis *a, const Item *across, const Item *down) {
    size_t steps =
        across->is_simulated && down->is_simulated ? SIMULATED_MAP_STEPS : EXACT_MAP_STEPS;
    a->across = &across->input;
    a->down = &down->input;
    if (!input_grid(job, a->across, steps, &a->xs) || !input_grid(job, a->down, steps, &a->ys))
        return false;
    size_t count = a->xs.count * a->ys.count;
    a->result->map = (wald_two_way_map){a->across->name, a->down->name, a->xs.count, a->ys.count,
                                        NEW(job, wald_map_cell, count)};
    return a->result->map.cells && share_out(job, a, "mapping", count, fill_cell);
}

static bool solve_base(Job *job, Analysis *a) {
    const Model *model = source_model(a->model);
    Situations *situations = &a->situations;
    wald_sensitivity *result = a->result;
    if (!solve_options(job, model, &a->base))
        return false;
    const wald_solution base = a->base;
    *result = (wald_sensitivity){base.method,   base.draws,
                                 base.value,    base.first_decision,
                                 base.has_best, base.has_best && base.option_count > 0,
                                 base.best,     .notes = base.notes};
    /* A precision fixes the draws once, or the points would not share them. */
    if (base.draws > 0 && job->settings.precision > 0) {
        job->settings.draws = base.draws;
        job->settings.precision = 0;
    }
    if (!base.has_best && base.method == WALD_EXACT && !list_situations(job, model, situations))
        return false;
    result->has_switches |= situations->count > 0;
    return add_model_notes(job, model, &result->notes) &&
           (!base.first_decision || base.has_best || result->has_switches ||
            add_note(job, &result->notes,
                     text_format(job,
                                 "'%s' depends on what it knows, so no one option is best. To see "
                                 "where it switches, say what is seen with --given.",
                                 base.first_decision)));
}

static bool analyse(Job *job, const wald_model *model, const wald_sensitivity_request *request,
                    wald_sensitivity *result) {
    if (job->settings.draws == 0 && job->settings.precision == 0)
        job->settings.draws = USUAL_DRAWS;
    double draws = job->settings.precision > 0 ? 0 : USUAL_POINTS * (double)job->settings.draws;
    if (!draws_are_feasible(job, source_model(model), draws))
        return false;
    Analysis a = {model, conjugate_update(job, source_model(model)), .result = result};
    if (!a.updated || !solve_base(job, &a) || !list_items(job, &a, request) ||
        !name_inputs(job, &a, request->across ? 2 : 1))
        return false;
    if (request->across && !result->has_best)
        return fail(
            job, WALD_BAD_INPUT,
            "a two-way map needs a first decision that knows nothing; say what it sees with "
            "--given");
    bool are_few = 2 * a.items.count <= job->settings.threads; /* Each then takes all threads. */
    bool ok = are_few || share_out(job, &a, "varying inputs", a.items.count, sweep_item);
    for (size_t i = 0; ok && are_few && i < a.items.count; i++)
        ok = sweep_item(job, &a, i);
    if (!ok || !rank_items(job, &a))
        return false;
    const Item *across = request->across ? find_item(&a, request->across) : NULL;
    const Item *down = request->down ? find_item(&a, request->down) : NULL;
    return !across || !down || draw_map(job, &a, across, down);
}

wald_sensitivity *wald_find_sensitivity(const wald_model *model,
                                        const wald_sensitivity_request *request,
                                        const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    wald_sensitivity *result = NEW_RESULT(&job, wald_sensitivity);
    const wald_sensitivity_request usual = {0};
    return job_finish(
        &job, result && analyse(&job, model, request ? request : &usual, result) ? result : NULL);
}
