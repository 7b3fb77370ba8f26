/* What can be varied, how far, and the model's answer when it is. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/digits.h"
#include "base/sort.h"
#include "base/text.h"
#include "decision/sensitivity/formula.h"
#include "decision/solve.h"
#include "formats/source.h"

#define USUAL_SHARE 0.2
#define USUAL_TAIL 0.1

/* The edge of validity is found to this share of the constant, which is wider than the tolerance
 * on a sum of probabilities, and then rounded. */
#define EDGE 1e-4

static const char *assignment(Job *job, const Input *input, double value) {
    return text_format(job, "%s=%s", input->name, digits_of(value).text);
}

bool keep_answer(Job *job, const wald_solution *solution, Probe *probe) {
    *probe = (Probe){probe->at,
                     solution->method,
                     solution->value,
                     value_copy(job, solution->best),
                     solution->option_count,
                     NEW(job, Shortfall, solution->option_count)};
    for (size_t i = 0; probe->options && i < probe->option_count; i++)
        probe->options[i] = (Shortfall){value_copy(job, solution->options[i].option),
                                        solution->options[i].shortfall};
    return !job_failed(job);
}

static bool say_where(Job *job, const char *first, const char *second) {
    wald_error *error = job->error;
    wald_error cause = *error;
    if (error->status == WALD_CANCELLED || error->status == WALD_NO_MEMORY ||
        !job_recover(job, cause.status))
        return false;
    job_record(job, cause.status, "at %s%s%s, %s", first, second ? " and " : "",
               second ? second : "", cause.message);
    memcpy(cause.message, error->message, sizeof cause.message);
    *error = cause;
    return false;
}

static bool solve_again(Job *job, const wald_model *model, const Input *first, double x,
                        const Input *second, double y, Probe *probe) {
    Job scratch = job_fork(job);
    const Input *inputs[] = {first, second};
    const char *moves[] = {assignment(&scratch, first, x),
                           second ? assignment(&scratch, second, y) : NULL};
    if (job_failed(job))
        return job_end(&scratch, false);
    const char *set[2];
    const char *fix[2];
    Variation variation = {{.set = {0, set}, .fix = {0, fix}}};
    for (size_t i = 0; i < 2 && inputs[i]; i++) {
        if (inputs[i]->is_uncertain)
            fix[variation.scenario.fix.count++] = moves[i];
        else
            set[variation.scenario.set.count++] = moves[i];
    }
    if (first->situation)
        variation.scenario.given = (wald_strings){first->situation->count, first->situation->given};
    const Model *varied = source_vary(&scratch, model, &variation);
    if (varied && first->situation)
        varied = settle_situation(&scratch, varied, first->situation);
    wald_solution solution = {0};
    probe->at = x;
    bool ok = varied && solve_options(&scratch, varied, &solution) &&
              (solution.method == WALD_EXACT || !*first->is_crowded ||
               fail(job, WALD_TOO_LARGE, "the threads left no room"));
    return job_end(&scratch,
                   ok ? keep_answer(job, &solution, probe) : say_where(job, moves[0], moves[1]));
}

bool solve_side_by_side(Job *job, const char *activity, size_t count, ParallelStep *step,
                        void *context, bool *is_crowded) {
    if (job->settings.threads > 1) {
        *is_crowded = true;
        bool ok = parallel_for(job, activity, count, step, context);
        *is_crowded = false;
        if (ok || !job_recover(job, WALD_TOO_LARGE))
            return ok;
    }
    for (size_t i = 0; i < count; i++)
        if ((activity && !job_progress(job, activity, (double)i / (double)count)) ||
            !step(job, context, i))
            return false;
    return true;
}

const Probe *find_answer(const Probes *answered, double x) {
    for (size_t i = 0; i < answered->count; i++)
        if (answered->items[i].at == x)
            return &answered->items[i];
    return NULL;
}

bool probe_model(Job *job, const wald_model *model, const Input *first, double x,
                 const Input *second, double y, Probe *probe) {
    Probes *answered = first->answered ? first->answered : &(Probes){0};
    if (!find_answer(answered, x) &&
        !formula_probe(job, first, &(Values){&x, 1}, second, y, answered))
        return false;
    const Probe *found = find_answer(answered, x);
    if (!found)
        return solve_again(job, model, first, x, second, y, probe) && PUSH(job, answered, *probe);
    *probe = *found;
    return true;
}

double simplest_between(double low, double high) {
    if (low <= 0 && high >= 0)
        return 0;
    double middle = low / 2 + high / 2;
    for (int digits = 0; digits < 15; digits++) {
        int places = digits - (int)floor(log10(fabs(middle)));
        double scale = pow(10, abs(places));
        double rounded =
            places >= 0 ? round(middle * scale) / scale : round(middle / scale) * scale;
        if (rounded >= low && rounded <= high)
            return rounded;
    }
    return middle;
}

double input_nearest(const Input *input, double x) {
    double nearest = input->listed.count ? input->listed.items[0] : input->is_whole ? round(x) : x;
    for (size_t i = 1; i < input->listed.count; i++)
        if (fabs(input->listed.items[i] - x) < fabs(nearest - x))
            nearest = input->listed.items[i];
    return nearest;
}

bool input_grid(Job *job, const Input *input, size_t steps, Values *grid) {
    double width = input->high - input->low;
    for (size_t i = 0; i <= steps; i++) {
        double x = input->low + width * (double)i / (double)steps;
        x = input_nearest(input, simplest_between(x - width * 1e-13, x + width * 1e-13));
        x = i == 0 ? input->low : i == steps ? input->high : x;
        bool is_new = i == 0 || (x > grid->items[grid->count - 1] && x <= input->high);
        if (is_new && !PUSH(job, grid, x))
            return false;
    }
    return true;
}

/* LAW_INVALID unless it is uncertain and has no parents. */
static Law root_law(const Model *model, const Quantity *quantity) {
    const Expr *law = model_expr(model, quantity->definition);
    if (quantity->kind != QUANTITY_CHANCE || law->op == OP_IF || law->op == OP_TABLE)
        return (Law){LAW_INVALID};
    for (size_t i = 0; i < law->count; i++) {
        const Expr *argument = model_expr(model, law->arguments[i]);
        for (size_t k = 0; argument->op == OP_FAMILY && k < argument->count; k++)
            if (!model_constant(model, argument->arguments[k], NULL))
                return (Law){LAW_INVALID};
        if (argument->op != OP_FAMILY && argument->op != OP_NUMBER)
            return (Law){LAW_INVALID};
    }
    return model_law(model, quantity->definition, (Outcome){0});
}

bool is_constant_input(const Model *updated, size_t index) {
    const Quantity *quantity = model_quantity(updated, index);
    return quantity->type == TYPE_NUMBER && model_is_constant(updated, index) &&
           !quantity->is_fixed && !quantity->is_drawn;
}

bool is_usual_input(const Model *updated, size_t index) {
    const Quantity *quantity = model_quantity(updated, index);
    if (quantity->type != TYPE_NUMBER || quantity->is_fixed || model_is_observed(updated, index))
        return false;
    return model_is_constant(updated, index) ? !quantity->family && !quantity->is_drawn
                                             : root_law(updated, quantity).kind != LAW_INVALID;
}

static double root_quantile(const Model *model, const Law *law, const Values *listed,
                            double level) {
    if (law->kind == LAW_FAMILY)
        return distribution_quantile(&law->distribution, level, LOWER_TAIL);
    double below = 0;
    for (size_t i = 0; i < listed->count; i++) {
        below += exp(law_log_density(model, NO_INDEX, law, (Outcome){0}, listed->items[i]));
        if (below >= level * (1 - 1e-12))
            return listed->items[i];
    }
    return NAN;
}

static bool open_uncertain(Job *job, const Model *model, const Quantity *quantity, Input *input) {
    input->is_uncertain = true;
    input->is_whole = quantity->is_discrete && quantity->state_count == 0;
    for (size_t i = 0; i < quantity->state_count; i++)
        if (!PUSH(job, &input->listed, quantity->states[i]))
            return false;
    sort_numbers(input->listed.items, input->listed.count);
    Law law = root_law(model, quantity);
    input->base = root_quantile(model, &law, law.choice ? &input->listed : &(Values){0}, 0.5);
    if (!isnan(input->base)) {
        input->low = root_quantile(model, &law, &input->listed, USUAL_TAIL);
        input->high = root_quantile(model, &law, &input->listed, 1 - USUAL_TAIL);
    }
    return true;
}

/* False also on a failure that is not the model's own; check job_failed. */
static bool is_valid_at(Job *job, const wald_model *model, const Input *input, double x) {
    Probe probe;
    if (job_failed(job) || probe_model(job, model, input, x, NULL, 0, &probe))
        return !job_failed(job);
    if (!job_recover(job, WALD_BAD_INPUT) && !job_recover(job, WALD_IMPOSSIBLE))
        job_recover(job, WALD_NO_ANSWER);
    return false;
}

/* The farthest value towards `goal` at which the model is valid. */
static double valid_end(Job *job, const wald_model *model, const Input *input, double goal) {
    double good = input->base;
    double bad = input_nearest(
        input, simplest_between(goal - fabs(goal) * 1e-14, goal + fabs(goal) * 1e-14));
    if (bad == good || is_valid_at(job, model, input, bad))
        return bad;
    while (fabs(bad - good) > EDGE * fabs(input->base)) {
        double middle = input_nearest(input, good / 2 + bad / 2);
        if (middle == good || middle == bad)
            return good;
        *(is_valid_at(job, model, input, middle) ? &good : &bad) = middle;
    }
    double edge = simplest_between(fmin(good, bad), fmax(good, bad));
    return is_valid_at(job, model, input, edge) ? edge : good;
}

/* A whole number that cannot move a little either way is taken to be a count. */
static bool open_constant(Job *job, const wald_model *model, bool needs_range, Input *input) {
    double base = input->base;
    input->is_whole = base == round(base) && !is_valid_at(job, model, input, base + 0.0625) &&
                      !is_valid_at(job, model, input, base - 0.0625);
    double reach = USUAL_SHARE * fabs(base);
    if (needs_range && isfinite(base)) {
        reach = input->is_whole ? fmax(reach, 1) : reach;
        input->low = valid_end(job, model, input, base - reach);
        input->high = valid_end(job, model, input, base + reach);
    }
    return !job_failed(job);
}

/* Evidence may rule out part of an uncertain number's usual range. */
static bool keep_possible(Job *job, const wald_model *model, Input *input) {
    if (!(input->low < input->high) ||
        (is_valid_at(job, model, input, input->low) && is_valid_at(job, model, input, input->high)))
        return true;
    bool can_move = is_valid_at(job, model, input, input->base);
    input->low = can_move ? valid_end(job, model, input, input->low) : input->base;
    input->high = can_move ? valid_end(job, model, input, input->high) : input->base;
    return !job_failed(job);
}

static bool take_range(Job *job, const wald_input_range *range, Input *input) {
    if (!(range->low < range->high) || !isfinite(range->high - range->low))
        return fail(job, WALD_BAD_USAGE,
                    "the range of '%s' must be finite and rise, as in %s=0.1:0.9", range->name,
                    range->name);
    input->low = input->is_whole ? ceil(range->low) : range->low;
    input->high = input->is_whole ? floor(range->high) : range->high;
    for (size_t i = input->listed.count; i-- > 0 && input->listed.items[i] >= range->low;)
        input->low = input->listed.items[i];
    for (size_t i = 0; i < input->listed.count && input->listed.items[i] <= range->high; i++)
        input->high = input->listed.items[i];
    return input->low < input->high ||
           fail(job, WALD_BAD_INPUT, "'%s' has fewer than two values in that range; widen it",
                range->name);
}

bool input_open(Job *job, const wald_model *model, const Model *updated,
                const wald_input_range *range, Input *input) {
    size_t index = model_find(updated, input->name);
    const Quantity *quantity = model_quantity(updated, index);
    bool is_given = range->low != range->high;
    bool is_constant = is_constant_input(updated, index);
    model_constant(updated, quantity->definition, &input->base);
    if (!is_constant && (quantity->type != TYPE_NUMBER || quantity->kind != QUANTITY_CHANCE))
        return fail(job, WALD_BAD_INPUT,
                    "'%s' cannot be varied; name a numeric constant or an uncertain number",
                    range->name);
    return (is_constant ? open_constant(job, model, !is_given, input)
                        : open_uncertain(job, updated, quantity, input)) &&
           (is_given
                ? take_range(job, range, input)
                : is_constant || !model_has_evidence(updated) || keep_possible(job, model, input));
}
