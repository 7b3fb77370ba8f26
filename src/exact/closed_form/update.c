/* Working evidence into the priors.
 *
 * Bayes' rule holds at any value of a parameter: evidence = likelihood * prior / posterior. So one
 * formula gives the evidence for every pair, taken at the posterior mean, where no term is extreme.
 */
#include "exact/closed_form.h"
#include "exact/closed_form/pairs.h"
#include "model/build.h"

/* The discrete engine takes evidence on a count with no more values than this. */
#define FEW_VALUES 10000

typedef struct Learner {
    bool is_known, has_learnt, is_cut; /* Its prior is known; it has had draws; or a range. */
    Distribution prior, posterior;
    double draws, mean;
} Learner;

typedef struct Update {
    Analysis analysis;
    Learner *learners; /* For each quantity. */
    bool *observation_absorbed, *plate_absorbed;
    bool has_absorbed;
    double log_evidence;
} Update;

/* One observed draw. It has a known distribution, or else is one of a pair. */
typedef struct Datum {
    double low, high;
    bool is_paired;
    Pair pair;
    double other;
    Distribution law;
} Datum;

static bool read_pair(Update *update, ExprId law, size_t row, Datum *datum) {
    Pair *pair = &datum->pair;
    if (!pair_in(&update->analysis, law, row, pair))
        return false;
    const Learner *learner = &update->learners[pair->parent];
    if (!learner->is_known || as_conjugate_prior(learner->prior).family->id != pair->prior)
        return false;
    datum->law = (Distribution){pair->law->family, {0}, -INFINITY, INFINITY};
    datum->law.parameters[pair->position] = 0.5;
    if (pair->other) {
        Dependence other = dependence_of(&update->analysis, pair->other, row);
        if (other.kind != DEPENDS_ON_NOTHING)
            return false;
        datum->law.parameters[1 - pair->position] = datum->other = other.intercept;
    }
    bool is_censored = pair->law->family->id == FAMILY_EXPONENTIAL && datum->high == INFINITY;
    return (datum->low == datum->high || is_censored) && !distribution_fault(&datum->law);
}

static bool read_datum(Update *update, const Plate *plate, size_t row, Datum *datum) {
    *datum = (Datum){plate->values ? plate->values[row] : plate->low[row],
                     plate->values ? plate->values[row] : plate->high[row]};
    datum->is_paired = read_pair(update, plate->law, row, datum);
    return datum->is_paired || known_distribution(&update->analysis, plate->law, row, &datum->law);
}

static void learn_from(Learner *learner, const Datum *datum) {
    if (!learner->has_learnt)
        learner->prior = learner->posterior = as_conjugate_prior(learner->prior);
    learner->has_learnt = true;
    learner->draws++;
    bool is_censored = datum->low != datum->high;
    pair_update(&datum->pair, datum->other, is_censored ? fmax(datum->low, 0) : datum->low,
                is_censored, learner->posterior.parameters);
}

/* Takes all the rows, or none. */
static bool absorb_rows(Update *update, const Plate *plate) {
    Datum datum;
    for (size_t row = 0; row < plate->rows; row++)
        if (!read_datum(update, plate, row, &datum))
            return false;
    for (size_t row = 0; row < plate->rows; row++)
        if (read_datum(update, plate, row, &datum) && datum.is_paired)
            learn_from(&update->learners[datum.pair.parent], &datum);
    return update->has_absorbed = true;
}

static void add_likelihood(Update *update, const Plate *plate) {
    Datum datum;
    for (size_t row = 0; row < plate->rows && read_datum(update, plate, row, &datum); row++) {
        const Pair *pair = &datum.pair;
        if (datum.is_paired)
            datum.law.parameters[pair->position] =
                pair->slope * update->learners[pair->parent].mean + pair->intercept;
        update->log_evidence += datum.low == datum.high
                                    ? distribution_log_density(&datum.law, datum.low)
                                    : distribution_log_between(&datum.law, datum.low, datum.high);
    }
}

static bool has_few_values(const Distribution *d) {
    double least, greatest;
    distribution_support(d, &least, &greatest);
    return d->family->is_discrete && greatest - least <= FEW_VALUES;
}

static Plate as_plate(const Model *model, const Observation *seen) {
    return (Plate){.rows = 1,
                   .law = model_quantity(model, seen->quantity)->definition,
                   .values = &seen->value};
}

static bool absorb_value(Update *update, const Observation *seen) {
    Plate single = as_plate(update->analysis.model, seen);
    const Learner *own = &update->learners[seen->quantity];
    if (update->analysis.is_correlated[seen->quantity] ||
        (own->is_known && has_few_values(&own->prior)))
        return false;
    return absorb_rows(update, &single);
}

/* A condition that holds on one range of a quantity truncates it. */
static bool absorb_range(Update *update, const Observation *seen) {
    Dependence on = dependence_of(&update->analysis, seen->condition, 0);
    if (on.kind == DEPENDS_ON_NOTHING && on.intercept == 1)
        return update->has_absorbed = true;
    if (on.kind != DEPENDS_STEPWISE)
        return false;
    Learner *learner = &update->learners[on.quantity];
    Steps steps = {0};
    if (!learner->is_known || has_few_values(&learner->prior) ||
        !steps_of(&update->analysis, seen->condition, on.quantity, &learner->posterior, &steps))
        return false;
    const Step *kept = NULL;
    for (size_t i = 0; i < steps.count; i++) {
        if (steps.items[i].value == 0)
            continue;
        if (kept || isnan(steps.items[i].value))
            return false;
        kept = &steps.items[i];
    }
    if (!kept) {
        job_record(update->analysis.job, WALD_IMPOSSIBLE,
                   "the evidence is impossible: no value that '%s' can take makes this true",
                   model_quantity(update->analysis.model, on.quantity)->name);
        job_locate(update->analysis.job, seen->place);
        return false;
    }
    if (kept != steps.items)
        learner->posterior.low = kept->low;
    if (kept != steps.items + steps.count - 1)
        learner->posterior.high = kept->high;
    return update->has_absorbed = learner->is_cut = true;
}

static Distribution untruncated(const Distribution *d) {
    return distribution_of(d->family->id, d->parameters);
}

static void add_prior_over_posterior(Update *update, Learner *learner) {
    Distribution prior = untruncated(&learner->prior), posterior = untruncated(&learner->posterior);
    update->log_evidence +=
        distribution_log_between(&posterior, learner->posterior.low, learner->posterior.high) -
        distribution_log_between(&prior, learner->prior.low, learner->prior.high);
    if (!learner->has_learnt)
        return;
    learner->mean = distribution_mean(&posterior);
    update->log_evidence += distribution_log_density(&prior, learner->mean) -
                            distribution_log_density(&posterior, learner->mean);
}

static void absorb(Update *update) {
    const Model *model = update->analysis.model;
    const Observation *seen = model->observations.items;
    for (size_t i = 0; i < model->plates.count; i++)
        update->plate_absorbed[i] = absorb_rows(update, &model->plates.items[i]);
    for (size_t i = 0; i < model->observations.count; i++)
        if (seen[i].kind == OBSERVED_VALUE)
            update->observation_absorbed[i] = absorb_value(update, &seen[i]);
    for (size_t i = 0; i < model->observations.count; i++)
        if (seen[i].kind == OBSERVED_CONDITION)
            update->observation_absorbed[i] = absorb_range(update, &seen[i]);
}

static void weigh_evidence(Update *update) {
    const Model *model = update->analysis.model;
    for (size_t i = 0; i < model->quantities.count; i++)
        if (update->learners[i].has_learnt || update->learners[i].is_cut)
            add_prior_over_posterior(update, &update->learners[i]);
    for (size_t i = 0; i < model->plates.count; i++)
        if (update->plate_absorbed[i])
            add_likelihood(update, &model->plates.items[i]);
    for (size_t i = 0; i < model->observations.count; i++) {
        const Observation *seen = &model->observations.items[i];
        if (!update->observation_absorbed[i] || seen->kind != OBSERVED_VALUE)
            continue;
        Plate single = as_plate(model, seen);
        add_likelihood(update, &single);
    }
}

ExprId law_expression(Job *job, Model *model, const Distribution *d) {
    ExprId arguments[MOST_PARAMETERS];
    uint32_t count = (uint32_t)d->family->forms[0].count;
    for (size_t i = 0; i < count; i++)
        arguments[i] = expr_number(job, model, d->parameters[i]);
    ExprId law = expr_make(
        job, model,
        (Expr){.op = OP_FAMILY, .family = d->family, .count = count, .arguments = arguments});
    if (!distribution_is_truncated(d))
        return law;
    ExprId limited[] = {law, expr_number(job, model, d->low), expr_number(job, model, d->high)};
    return expr_make(job, model, (Expr){.op = OP_TRUNCATE, .count = 3, .arguments = limited});
}

static void install_posterior(Job *job, Model *model, size_t index, const Learner *learner) {
    Quantity *quantity = &model->quantities.items[index];
    quantity->definition = law_expression(job, model, &learner->posterior);
    if (!learner->has_learnt || learner->prior.family->id != FAMILY_NORMAL)
        return;
    double narrowing = learner->prior.parameters[1] / learner->posterior.parameters[1];
    quantity->prior_sample_size = learner->draws / (narrowing * narrowing - 1);
}

static const Model *updated_model(Job *job, const Update *update) {
    const Model *old = update->analysis.model;
    Model *model = model_copy(job, old);
    Intervention *fixed = NEW(job, Intervention, old->observations.count);
    if (!model || !fixed)
        return NULL;
    for (size_t i = 0; i < old->quantities.count; i++)
        if (update->learners[i].has_learnt || update->learners[i].is_cut)
            install_posterior(job, model, i, &update->learners[i]);
    size_t fixed_count = model->plates.count = model->observations.count = 0;
    for (size_t i = 0; i < old->plates.count; i++)
        if (!update->plate_absorbed[i])
            model->plates.items[model->plates.count++] = old->plates.items[i];
    for (size_t i = 0; i < old->observations.count; i++) {
        const Observation *seen = &old->observations.items[i];
        if (!update->observation_absorbed[i])
            model->observations.items[model->observations.count++] = *seen;
        else if (seen->kind == OBSERVED_VALUE)
            fixed[fixed_count++] = (Intervention){seen->quantity, seen->value};
    }
    model->has_absorbed_evidence = true;
    model->absorbed_log_evidence += update->log_evidence;
    if (job_failed(job))
        return NULL;
    return fixed_count ? model_fix(job, model, fixed, fixed_count) : model;
}

static bool begin(Job *job, const Model *model, Update *update) {
    update->learners = NEW(job, Learner, model->quantities.count);
    update->observation_absorbed = NEW(job, bool, model->observations.count);
    update->plate_absorbed = NEW(job, bool, model->plates.count);
    if (job_failed(job) || !analysis_begin(job, model, &update->analysis))
        return false;
    for (size_t i = 0; i < model->quantities.count; i++) {
        Learner *learner = &update->learners[i];
        learner->is_known =
            !update->analysis.is_correlated[i] &&
            known_distribution(&update->analysis, model_quantity(model, i)->definition, 0,
                               &learner->prior);
        learner->posterior = learner->prior;
    }
    return true;
}

const Model *conjugate_update(Job *job, const Model *model) {
    if (!model->observations.count && !model->plates.count)
        return model;
    Job scratch = job_fork(job);
    Update update = {0};
    const Model *updated = NULL;
    if (begin(&scratch, model, &update)) {
        absorb(&update);
        weigh_evidence(&update);
        if (!isfinite(update.log_evidence))
            job_record(job, WALD_IMPOSSIBLE,
                       "the evidence is impossible: it has no chance under the priors");
        if (!job_failed(job))
            updated = update.has_absorbed ? updated_model(job, &update) : model;
    }
    job_end(&scratch, true);
    return updated;
}
