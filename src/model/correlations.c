#include "model/correlations.h"

#include "probability/cholesky.h"

/* Their matrix is dense, and factoring it takes cubic time. */
enum { MOST_CORRELATED = 2000 };

size_t copula_position(const Copula *copula, size_t quantity) {
    for (size_t i = 0; i < copula->members.count; i++)
        if (copula->members.items[i] == quantity)
            return i;
    return NO_INDEX;
}

static bool list_members(Job *job, const Model *model, Indices *members) {
    for (size_t i = 0; i < 2 * model->correlations.count; i++) {
        const Correlation *pair = &model->correlations.items[i / 2];
        size_t quantity = i % 2 ? pair->second : pair->first;
        if (!indices_hold(members, quantity) && !PUSH(job, members, quantity))
            return false;
        if (members->count > MOST_CORRELATED) {
            job_record(job, WALD_TOO_LARGE,
                       "this correlates more than the limit of %d quantities; let each depend on a "
                       "shared quantity, or on the one before it",
                       MOST_CORRELATED);
            job_locate(job, pair->place);
            return false;
        }
    }
    return true;
}

bool copula_factor(Job *job, const Model *model, Copula *copula) {
    size_t size = copula->members.count;
    if (!(copula->factor = NEW(job, double, size *size)))
        return false;
    for (size_t i = 0; i < size; i++)
        copula->factor[i * size + i] = 1;
    for (size_t i = 0; i < model->correlations.count; i++) {
        const Correlation *pair = &model->correlations.items[i];
        size_t a = copula_position(copula, pair->first), b = copula_position(copula, pair->second);
        if (a != NO_INDEX)
            copula->factor[a > b ? a * size + b : b * size + a] = pair->rho;
    }
    size_t faulty = factor_products(copula->factor, size);
    if (faulty == NO_INDEX)
        return true;
    const Quantity *quantity = model_quantity(model, copula->members.items[faulty]);
    return fail_at(
        job, quantity->place,
        "the correlations of '%s' and the others cannot all hold at once (a pair that is "
        "not stated counts as 0); weaken them, or state the missing pairs",
        quantity->name);
}

bool model_copula(Job *job, const Model *model, Copula *copula) {
    return list_members(job, model, &copula->members) && copula_factor(job, model, copula);
}
