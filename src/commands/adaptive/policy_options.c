#include "commands/adaptive/policy_options.h"

#include "adaptive/policies/rule.h"
#include "formats/source.h"

bool read_beta_prior(Job *job, const Call *call, double *a, double *b) {
    const char *text = arg_text(call, "prior");
    Distribution prior;
    if (!source_distribution(job, "--prior", text, &prior))
        return false;
    if (prior.family->id == FAMILY_UNIFORM && !distribution_is_truncated(&prior) &&
        prior.parameters[0] == 0 && prior.parameters[1] == 1)
        prior = distribution_of(FAMILY_BETA, (double[]){1, 1});
    if (prior.family->id != FAMILY_BETA || distribution_is_truncated(&prior))
        return fail(job, WALD_BAD_INPUT,
                    "--prior is %s, but it must be a beta distribution, such as 'beta(1, 19)'",
                    text);
    *a = prior.parameters[0];
    *b = prior.parameters[1];
    return true;
}

/* In a policy these are 0 when they are absent, so a typed 0 must not pass for that. */
static bool read_positive(Job *job, const Call *call, const char *name, double *value) {
    if (!arg_given(call, name))
        return true;
    *value = arg_number(call, name);
    return *value > 0 || fail(job, WALD_BAD_INPUT, "--%s must be above 0, but it is %s", name,
                              arg_text(call, name));
}

bool read_policy(Job *job, const Call *call, const char *name, wald_policy *policy) {
    wald_policy_kind kind;
    if (!policy_kind_named(job, name, &kind))
        return false;
    *policy = wald_policy_default(kind);
    policy->reward = arg_given(call, "sd") ? WALD_NORMAL_REWARD : WALD_BINARY_REWARD;
    policy->epsilon = arg_number(call, "epsilon");
    policy->exploration = arg_number(call, "exploration");
    policy->ridge = arg_number(call, "ridge");
    return arg_excludes(job, call, "prior", "sd") &&
           read_beta_prior(job, call, &policy->prior_a, &policy->prior_b) &&
           read_positive(job, call, "sd", &policy->sd) &&
           read_positive(job, call, "discount-factor", &policy->discount_factor) &&
           read_positive(job, call, "half-life", &policy->half_life);
}

bool read_runs(Job *job, const Call *call) {
    if (!arg_given(call, "runs"))
        return true;
    job->settings.draws = arg_count(call, "runs");
    return arg_excludes(job, call, "runs", "draws") &&
           (job->settings.draws > 0 || fail(job, WALD_BAD_INPUT, "--runs must be above 0"));
}
