#include "quality/plans/prior.h"

#include "base/digits.h"
#include "base/sort.h"
#include "formats/source.h"
#include "probability/special.h"
#include "quality/sums.h"

enum { REMEMBERED = 1 << 18, TAIL_PANELS = 10 };

typedef struct Posterior {
    int64_t key; /* 0 while empty. */
    AtomPosterior found;
} Posterior;

/* Fractions of 0 and 1 are moved in a little, so that every result has a posterior. */
static bool add_atom(Job *job, FractionPrior *prior, double fraction, double weight) {
    if (!(fraction >= 0 && fraction <= 1 && weight >= 0 && isfinite(weight)))
        return fail(
            job, WALD_BAD_INPUT,
            "the prior gives %s a probability of %s, but it must be on fractions defective, "
            "from 0 to 1",
            is_label(fraction) ? "a label" : digits_of(fraction).text, digits_of(weight).text);
    if (weight == 0)
        return true;
    size_t lane = prior->atom_count++ % LANES;
    if (lane == 0 && !PUSH(job, &prior->atoms, (Atoms){0}))
        return false;
    Atoms *atoms = &prior->atoms.items[prior->atoms.count - 1];
    atoms->fraction.at[lane] = fraction;
    atoms->log_defective.at[lane] = log(fmax(fraction, 1e-300));
    atoms->log_good.at[lane] = fraction < 1 ? log1p(-fraction) : log(1e-300);
    for (size_t k = lane; k < LANES; k++)
        atoms->log_weight.at[k] = k == lane ? log(weight) : -INFINITY;
    return true;
}

/* Gauss-Legendre panels on the scale of probability. Their edges close in on both tails, and are
 * even in arcsin(sqrt(fraction)), where a posterior's width depends only on the sample's size. */
static bool add_quadrature(Job *job, FractionPrior *prior, const Distribution *d, double lot) {
    static const double nodes[] = {0.046910077030668, 0.2307653449471585, 0.5, 0.7692346550528415,
                                   0.953089922969332};
    static const double weights[] = {0.1184634425280945, 0.2393143352496832, 0.2844444444444444,
                                     0.2393143352496832, 0.1184634425280945};
    size_t even = 16 + (size_t)(1.5 * sqrt(lot)), count = 0;
    double *edges = NEW(job, double, even + 2 * (size_t)TAIL_PANELS + 20);
    if (!edges)
        return false;
    for (size_t i = 1; i < even; i++)
        edges[count++] =
            distribution_tail(d, pow(sin(M_PI_2 * (double)i / (double)even), 2), LOWER_TAIL);
    for (int i = 0; i <= 16; i++)
        edges[count++] = i / 16.0;
    for (int i = 0; i < TAIL_PANELS; i++) {
        edges[count++] = pow(0.25, i + 3);
        edges[count++] = 1 - pow(0.25, i + 3);
    }
    sort_numbers(edges, count);
    for (size_t i = 0; i + 1 < count; i++) {
        double width = edges[i + 1] - edges[i];
        for (size_t k = 0; k < COUNT_OF(nodes) && width > 1e-14; k++)
            if (!add_atom(job, prior,
                          distribution_quantile(d, edges[i] + width * nodes[k], LOWER_TAIL),
                          width * weights[k]))
                return false;
    }
    return true;
}

static bool read_family(Job *job, FractionPrior *prior, const Distribution *d, const char *text,
                        double lot) {
    double least, greatest;
    distribution_support(d, &least, &greatest);
    if (least < 0 || greatest > 1)
        return fail(job, WALD_BAD_INPUT,
                    "the prior %s can fall outside 0 to 1, but it is for a fraction defective; use "
                    "beta(a, b), or truncate(%s, 0, 1)",
                    text, text);
    if (d->family->is_discrete)
        return add_atom(job, prior, 0, distribution_tail(d, 0, LOWER_TAIL)) &&
               add_atom(job, prior, 1, distribution_tail(d, 0, UPPER_TAIL));
    if (d->family->id != FAMILY_BETA || distribution_is_truncated(d))
        return add_quadrature(job, prior, d, lot);
    prior->a = d->parameters[0];
    prior->b = d->parameters[1];
    return true;
}

static bool read_text(Job *job, FractionPrior *prior, const char *text, double lot) {
    Distribution d;
    Masses table = {0};
    if (!source_distribution_or_table(job, "--prior", text, &d, &table))
        return false;
    if (table.count == 0)
        return read_family(job, prior, &d, text, lot);
    for (size_t i = 0; i < table.count; i++)
        if (!add_atom(job, prior, table.items[i].value, table.items[i].probability))
            return false;
    return true;
}

bool prior_read(Job *job, const wald_optimize_request *request, FractionPrior *prior) {
    *prior = (FractionPrior){.kernels = KERNELS(job->isa, BandKernels)};
    if (request->prior && !read_text(job, prior, request->prior, (double)request->lot))
        return false;
    for (size_t i = 0; !request->prior && i < request->fraction_count; i++)
        if (!add_atom(job, prior, request->fractions[i], request->weights[i]))
            return false;
    if (prior->a > 0)
        return true;
    if (prior->atoms.count == 0)
        return fail(job, WALD_BAD_USAGE, "a plan of least cost needs a prior");
    Atoms *atoms = prior->atoms.items;
    double log_total = prior->kernels->weigh_atoms(atoms, prior->atoms.count, 0, 0).log_sequence;
    for (size_t i = 0; i < prior->atom_count; i++)
        atoms[i / LANES].log_weight.at[i % LANES] -= log_total;
    return (prior->remembered = NEW(job, Posterior, REMEMBERED)) != NULL;
}

static Posterior *place_of(const FractionPrior *prior, int64_t n, int64_t defectives) {
    return &prior->remembered[(uint64_t)(n * 211 + defectives) % REMEMBERED];
}

static int64_t key_of(int64_t n, int64_t defectives) {
    return (n + 1) << 32 | defectives;
}

static const AtomPosterior *posterior_after(FractionPrior *prior, int64_t n, int64_t defectives) {
    Posterior *posterior = place_of(prior, n, defectives);
    if (posterior->key != key_of(n, defectives) || isnan(posterior->found.log_sequence)) {
        prior->work += (double)prior->atom_count + 10;
        *posterior =
            (Posterior){key_of(n, defectives),
                        prior->kernels->weigh_atoms(prior->atoms.items, prior->atoms.count,
                                                    (double)defectives, (double)(n - defectives))};
    }
    return &posterior->found;
}

/* A defective and a good item are as likely in either order. So in working back, the mean follows
 * from the two after one more item. */
double prior_atoms_mean(FractionPrior *prior, int64_t n, int64_t defectives) {
    Posterior *posterior = place_of(prior, n, defectives);
    if (posterior->key == key_of(n, defectives))
        return posterior->found.mean;
    const Posterior *good = place_of(prior, n + 1, defectives),
                    *bad = place_of(prior, n + 1, defectives + 1);
    if (good->key != key_of(n + 1, defectives) || bad->key != key_of(n + 1, defectives + 1) ||
        good->found.mean < 1e-100 || bad->found.mean > 0.99)
        return posterior_after(prior, n, defectives)->mean;
    double mean = good->found.mean / (good->found.mean + (1 - bad->found.mean));
    prior->work += 4;
    *posterior = (Posterior){key_of(n, defectives), {mean, NAN}};
    return mean;
}

double prior_predictive(FractionPrior *prior, double n, double defectives) {
    double a = prior->a, b = prior->b;
    return exp(log_choose(n, defectives) +
               (a > 0 ? log_beta(a + defectives, b + n - defectives) - log_beta(a, b)
                      : posterior_after(prior, (int64_t)n, (int64_t)defectives)->log_sequence));
}

double prior_capped_mean(const FractionPrior *prior, double cap) {
    double a = prior->a, b = prior->b, mean = 0;
    cap = fmin(cap, 1);
    if (a > 0)
        return a / (a + b) * beta_tail(cap, 1 - cap, a + 1, b, LOWER_TAIL, false) +
               cap * beta_tail(cap, 1 - cap, a, b, UPPER_TAIL, false);
    for (size_t i = 0; i < prior->atom_count; i++) {
        const Atoms *atoms = &prior->atoms.items[i / LANES];
        mean += exp(atoms->log_weight.at[i % LANES]) * fmin(atoms->fraction.at[i % LANES], cap);
    }
    return mean;
}
