#include "quality/hypotheses.h"

#include "base/digits.h"
#include "formats/source.h"
#include "probability/numeric.h"

LogRatio log_ratio_between(const wald_hypotheses *hypotheses, double over, double under) {
    double gap = over - under,
           log_quotient = fabs(gap) < under / 2 ? log1p(gap / under) : log(over / under);
    switch (hypotheses->family) {
    case WALD_BERNOULLI: {
        double per_item = log1p(-gap / (1 - under));
        return (LogRatio){log_quotient - per_item, per_item};
    }
    case WALD_POISSON: return (LogRatio){log_quotient, -gap};
    case WALD_NORMAL: {
        double per_sum = gap / hypotheses->sd / hypotheses->sd;
        return (LogRatio){per_sum, -per_sum * (over + under) / 2};
    }
    default: return (LogRatio){gap / over / under, -log_quotient};
    }
}

double break_even_ratio(const wald_error_costs *costs) {
    return log((1 - costs->prior) * costs->false_alarm / (costs->prior * costs->miss));
}

bool check_rate(Job *job, const char *name, double rate) {
    return (rate > 0 && rate < 1) ||
           fail(job, WALD_BAD_INPUT, "%s must be above 0 and below 1 (100%%), but it is %s", name,
                digits_of(rate).text);
}

bool check_cost(Job *job, const char *name, double cost) {
    return (cost >= 0 && isfinite(cost)) ||
           fail(job, WALD_BAD_INPUT, "the %s cost must be 0 or more, but it is %s", name,
                digits_of(cost).text);
}

bool check_rates(Job *job, double alpha, double beta) {
    if (!check_rate(job, "alpha", alpha) || !check_rate(job, "beta", beta))
        return false;
    return alpha + beta < 1 ||
           fail(job, WALD_BAD_INPUT,
                "alpha (%s) and beta (%s) add up to 1 or more, which a coin flip would meet; they "
                "are the chances of the two errors, such as 5%% and 10%%",
                digits_of(alpha).text, digits_of(beta).text);
}

bool check_error_costs(Job *job, const wald_error_costs *costs) {
    if (!check_rate(job, "the prior", costs->prior) || !check_cost(job, "miss", costs->miss) ||
        !check_cost(job, "false-alarm", costs->false_alarm) ||
        !check_cost(job, "sample", costs->sample))
        return false;
    return (costs->false_alarm > 0 && costs->miss > 0) ||
           fail(job, WALD_BAD_INPUT,
                "the %s cost is 0, so there is nothing to test: always %s; give both errors a cost",
                costs->miss > 0 ? "false-alarm" : "miss", costs->miss > 0 ? "reject" : "accept");
}

static bool check_mean(Job *job, const char *name, wald_observation family, double mean) {
    const char *rule = !isfinite(mean) ? "must have a finite mean"
                       : family == WALD_BERNOULLI && !(mean > 0 && mean < 1)
                           ? "must have a probability above 0 and below 1"
                       : family != WALD_NORMAL && !(mean > 0) ? "must have a mean above 0"
                                                              : NULL;
    return !rule ||
           fail(job, WALD_BAD_INPUT, "the %s %s, but it has %s", name, rule, digits_of(mean).text);
}

bool check_null(Job *job, const wald_hypotheses *hypotheses) {
    if ((unsigned)hypotheses->family > WALD_EXPONENTIAL)
        return fail(job, WALD_BAD_USAGE, "the family is not one of wald_observation");
    if (hypotheses->family == WALD_NORMAL && !(hypotheses->sd > 0 && isfinite(hypotheses->sd)))
        return fail(job, WALD_BAD_INPUT, "a normal observation needs an sd above 0");
    return check_mean(job, "null", hypotheses->family, hypotheses->null);
}

bool check_hypotheses(Job *job, const wald_hypotheses *hypotheses) {
    if (!check_null(job, hypotheses) ||
        !check_mean(job, "alternative", hypotheses->family, hypotheses->alternative))
        return false;
    if (hypotheses->null == hypotheses->alternative)
        return fail(job, WALD_BAD_INPUT,
                    "the null and the alternative are equal, so no test can tell them apart; make "
                    "the alternative the smallest change that matters");
    LogRatio ratio = log_ratio_of(hypotheses);
    return (isnormal(ratio.per_sum) && isfinite(ratio.per_item)) ||
           fail(job, WALD_BAD_INPUT,
                "the null and the alternative are too extreme to compare; change their units");
}

const char *observation_fault(wald_observation family, double value) {
    switch (family) {
    case WALD_BERNOULLI: return value == 0 || value == 1 ? NULL : "0 or 1";
    case WALD_POISSON: return value >= 0 && is_whole(value) ? NULL : "a whole number, 0 or more";
    case WALD_NORMAL: return isfinite(value) ? NULL : "a finite number";
    default: return value >= 0 && isfinite(value) ? NULL : "a time, 0 or more";
    }
}

bool check_observation(Job *job, wald_observation family, double value, size_t row) {
    const char *allowed = observation_fault(family, value);
    return !allowed || fail_in(job, "", row, 0, "observation %zu is %s, but it must be %s", row,
                               digits_of(value).text, allowed);
}

static bool read_hypothesis(Job *job, const char *name, const char *text, Population *population) {
    static const FamilyId ids[] = {FAMILY_BERNOULLI, FAMILY_POISSON, FAMILY_NORMAL,
                                   FAMILY_EXPONENTIAL};
    Distribution d;
    if (!source_distribution(job, name, text, &d))
        return false;
    for (size_t family = 0; family < COUNT_OF(ids); family++)
        if (d.family->id == ids[family] && !distribution_is_truncated(&d)) {
            *population = (Population){(wald_observation)family, distribution_mean(&d),
                                       family == WALD_NORMAL ? distribution_sd(&d) : 0};
            return true;
        }
    return fail(job, WALD_BAD_INPUT,
                "%s is %s, but a hypothesis is the distribution of one observation: bernoulli(p), "
                "poisson(rate), normal(mean, sd) or exponential(mean = m)",
                name, text);
}

static bool read_hypotheses(Job *job, const char *null, const char *alternative,
                            wald_hypotheses *hypotheses) {
    Population first, second;
    if (!read_hypothesis(job, "--null", null, &first))
        return false;
    *hypotheses = (wald_hypotheses){first.family, first.mean, NAN, first.sd};
    if (!alternative)
        return check_null(job, hypotheses);
    if (!read_hypothesis(job, "--alternative", alternative, &second))
        return false;
    if (first.family != second.family || first.sd != second.sd)
        return fail(job, WALD_BAD_INPUT,
                    "the null is %s and the alternative is %s; they must have the same %s", null,
                    alternative, first.family != second.family ? "family" : "sd");
    hypotheses->alternative = second.mean;
    return check_hypotheses(job, hypotheses);
}

bool wald_hypotheses_parse(const char *null, const char *alternative, wald_hypotheses *hypotheses,
                           wald_error *error) {
    Job job = job_begin(NULL, error);
    return job_end(&job, read_hypotheses(&job, null, alternative, hypotheses));
}
