/* Questions about one quantity whose distribution is known. */
#include "base/text.h"
#include "exact/closed_form.h"
#include "exact/closed_form/pairs.h"
#include "exact/outcomes.h"
#include "model/build.h"
#include "model/graph.h"

/* A count's probabilities are listed if it has at most this many values. */
#define MOST_LISTED 100001

/* The distribution of a quantity with a conjugate parent, whose own is known. */
static bool find_predictive(Analysis *analysis, Model **workspace, Distribution *marginals,
                            size_t index) {
    Job *job = analysis->job;
    Pair pair;
    if (!pair_in(analysis, model_quantity(analysis->model, index)->definition, 0, &pair) ||
        !marginals[pair.parent].family)
        return true;
    Distribution prior = as_conjugate_prior(marginals[pair.parent]);
    Dependence other = dependence_of(analysis, pair.other, 0);
    if (prior.family->id != pair.prior || distribution_is_truncated(&prior) ||
        other.kind != DEPENDS_ON_NOTHING)
        return true;
    if (!*workspace && !(*workspace = model_new(job, "")))
        return false;
    if (pair.other)
        pair.other = expr_number(job, *workspace, other.intercept);
    ExprId parameters[] = {expr_number(job, *workspace, prior.parameters[0]),
                           expr_number(job, *workspace, prior.parameters[1])};
    ExprId predictive = pair_predictive(job, *workspace, &pair, parameters);
    if (!predictive)
        return false;
    Law law = model_law(*workspace, predictive, (Outcome){0});
    if (law.kind == LAW_FAMILY)
        marginals[index] = law.distribution;
    return true;
}

/* For each quantity; the family is NULL where it is not known, or evidence still bears on it. */
static Distribution *find_marginals(Analysis *analysis) {
    const Model *model = analysis->model;
    Job *job = analysis->job;
    Distribution *marginals = NEW(job, Distribution, model->quantities.count);
    bool *informed = NEW(job, bool, model->quantities.count);
    if (job_failed(job) || !model_mark_observed(job, model, informed) ||
        !model_mark_ancestors(job, model, informed))
        return NULL;
    Model *workspace = NULL;
    for (size_t i = 0; i < model->quantities.count; i++) {
        Distribution known;
        if (informed[i])
            continue;
        if (known_distribution(analysis, model_quantity(model, i)->definition, 0, &known))
            marginals[i] = known;
        else if (!find_predictive(analysis, &workspace, marginals, i))
            return NULL;
    }
    return marginals;
}

static wald_estimate exactly(double value) {
    return (wald_estimate){isfinite(value) ? value + 0.0 : NAN, 0};
}

/* A falling function turns a count's tails round, and with them which side a tie falls on. */
static double affine_quantile(const Distribution *d, Dependence on, double p) {
    double x = distribution_quantile(d, p, on.slope > 0 ? LOWER_TAIL : UPPER_TAIL);
    if (on.slope < 0 && d->family->is_discrete &&
        distribution_tail(d, x, UPPER_TAIL) >= p * (1 - 1e-14))
        x++;
    return on.slope * x + on.intercept;
}

/* The distribution of an affine function, where that stays in the family; else its family is NULL.
 */
static Distribution affine_image(Distribution d, Dependence on) {
    double *v = d.parameters, low = on.slope * d.low + on.intercept,
           high = on.slope * d.high + on.intercept;
    FamilyId id = d.family->id;
    if (on.slope == 1 && on.intercept == 0)
        return d;
    if (id == FAMILY_NORMAL || id == FAMILY_STUDENT_T) {
        v += id == FAMILY_STUDENT_T;
        v[0] = on.slope * v[0] + on.intercept;
        v[1] *= fabs(on.slope);
    } else if (id == FAMILY_UNIFORM) {
        double first = on.slope * v[0] + on.intercept, second = on.slope * v[1] + on.intercept;
        v[0] = fmin(first, second);
        v[1] = fmax(first, second);
    } else {
        d.family = NULL;
    }
    d.low = fmin(low, high);
    d.high = fmax(low, high);
    return d;
}

static void describe(const Distribution *d, wald_closed_form *form) {
    if (!d->family)
        return;
    const FamilyForm *own = &d->family->forms[0];
    if (d->family->id == FAMILY_UNIFORM && distribution_is_truncated(d)) {
        double ends[2];
        distribution_support(d, &ends[0], &ends[1]);
        Distribution narrower = distribution_of(FAMILY_UNIFORM, ends);
        describe(&narrower, form);
        return;
    }
    *form = (wald_closed_form){d->family->name, own->count,
                               .is_truncated = distribution_is_truncated(d), d->low, d->high};
    for (size_t i = 0; i < own->count; i++) {
        form->names[i] = own->names[i];
        form->parameters[i] = d->parameters[i];
    }
}

/* The values that the law allows before any evidence, so that those ruled out are listed as 0. */
static bool list_counts(Job *job, const Distribution *d, Dependence on, wald_belief *belief) {
    FamilyId id = d->family->id;
    Profile profile = d->family->profile(d->parameters);
    double least = id == FAMILY_HYPERGEOMETRIC ? profile.least : 0;
    double greatest = id == FAMILY_BERNOULLI  ? 1
                      : id == FAMILY_BINOMIAL ? d->parameters[0]
                                              : profile.greatest;
    if (distribution_is_truncated(d))
        distribution_support(d, &least, &greatest);
    if (!d->family->is_discrete || greatest - least >= MOST_LISTED)
        return true;
    size_t count = belief->outcome_count = (size_t)(greatest - least) + 1;
    if (!(belief->outcomes = NEW(job, wald_outcome, count)))
        return false;
    for (size_t i = 0; i < count; i++) {
        double x = on.slope > 0 ? least + (double)i : greatest - (double)i;
        belief->outcomes[i] = (wald_outcome){{.number = on.slope * x + on.intercept},
                                             {exp(distribution_log_density(d, x))}};
    }
    return true;
}

static bool answer_affine(Job *job, const Model *model, const Distribution *d, Dependence on,
                          wald_belief *belief) {
    static const double levels[] = WALD_QUANTILE_LEVELS;
    belief->is_number = true;
    belief->summary.mean = exactly(on.slope * distribution_mean(d) + on.intercept);
    belief->summary.sd = exactly(fabs(on.slope) * distribution_sd(d));
    for (size_t i = 0; i < WALD_QUANTILE_COUNT; i++)
        belief->summary.quantiles[i] = exactly(affine_quantile(d, on, levels[i]));
    Distribution image = affine_image(*d, on);
    describe(&image, &belief->distribution);
    belief->distribution.prior_sample_size = model_quantity(model, on.quantity)->prior_sample_size;
    return list_counts(job, d, on, belief);
}

/* Leaves `answered` false if some step is not a number, for another engine to trace. */
static bool answer_steps(Job *job, Analysis *analysis, size_t asked, const Distribution *d,
                         wald_belief *belief, bool *answered) {
    const Model *model = analysis->model;
    const Quantity *quantity = model_quantity(model, asked);
    Steps steps = {0};
    Values values = {0};
    if (!steps_of(analysis, quantity->definition, analysis->dependence[asked].quantity, d,
                  &steps) ||
        !model_quantity_values(analysis->job, model, asked, MOST_LISTED, &values))
        return false;
    wald_outcome *outcomes = NEW(job, wald_outcome, values.count);
    if (!outcomes)
        return false;
    for (size_t i = 0; i < values.count; i++)
        outcomes[i].value = model_export(job, model, values.items[i]);
    for (const Step *step = steps.items; step < steps.items + steps.count; step++) {
        size_t state = 0;
        while (state < values.count && values.items[state] != step->value)
            state++;
        if (state == values.count)
            return true;
        outcomes[state].probability.value +=
            exp(distribution_log_between(d, step->low, step->high));
    }
    belief->outcomes = outcomes;
    belief->outcome_count = values.count;
    belief->is_condition = quantity->type == TYPE_CONDITION;
    belief->is_number = quantity->type == TYPE_NUMBER;
    *answered = true;
    if (belief->is_number)
        belief->summary = summarize_outcomes(outcomes, values.count);
    return true;
}

static bool answer_all(Job *job, Analysis *analysis, wald_belief *beliefs, bool *answered) {
    const Model *model = analysis->model;
    const Distribution *marginals = find_marginals(analysis);
    for (size_t i = 0; marginals && i < model->questions.count; i++) {
        const Question *question = &model->questions.items[i];
        Dependence on = analysis->dependence[question->quantity];
        if (answered[i] || on.quantity == NO_INDEX || !marginals[on.quantity].family)
            continue;
        const Distribution *d = &marginals[on.quantity];
        answered[i] = on.kind == DEPENDS_AFFINELY;
        if (answered[i]
                ? !answer_affine(job, model, d, on, &beliefs[i])
                : !answer_steps(job, analysis, question->quantity, d, &beliefs[i], &answered[i]))
            return false;
        if (answered[i])
            beliefs[i].name = text_duplicate(job, question->text);
    }
    return !job_failed(job);
}

bool closed_form_answer(Job *job, const Model *model, wald_belief *beliefs, bool *answered) {
    Job scratch = job_fork(job);
    Analysis analysis;
    return job_end(&scratch, analysis_begin(&scratch, model, &analysis) &&
                                 answer_all(job, &analysis, beliefs, answered));
}
