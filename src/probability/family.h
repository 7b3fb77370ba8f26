/* One descriptor for each family of distributions, and a distribution as a value. */
#ifndef WALD_PROBABILITY_FAMILY_H
#define WALD_PROBABILITY_FAMILY_H

#include <math.h>

#include "base/job.h"

enum { MOST_PARAMETERS = 4 };

/* The comments give each family's own parameters, in order. */
typedef enum FamilyId {
    FAMILY_NORMAL,            /* mean, sd */
    FAMILY_LOGNORMAL,         /* meanlog, sdlog */
    FAMILY_BETA,              /* a, b */
    FAMILY_GAMMA,             /* shape, rate */
    FAMILY_WEIBULL,           /* shape, scale */
    FAMILY_EXPONENTIAL,       /* rate */
    FAMILY_UNIFORM,           /* min, max */
    FAMILY_TRIANGULAR,        /* min, mode, max */
    FAMILY_PERT,              /* min, mode, max */
    FAMILY_STUDENT_T,         /* df, location, scale */
    FAMILY_BERNOULLI,         /* p */
    FAMILY_BINOMIAL,          /* n, p */
    FAMILY_POISSON,           /* rate */
    FAMILY_GEOMETRIC,         /* p */
    FAMILY_NEGATIVE_BINOMIAL, /* size, p */
    FAMILY_HYPERGEOMETRIC,    /* marked, unmarked, drawn */
    /* The predictives of conjugate pairs. */
    FAMILY_BETA_BINOMIAL,          /* n, a, b */
    FAMILY_BETA_NEGATIVE_BINOMIAL, /* size, a, b */
    FAMILY_LOMAX,                  /* shape, scale */
    FAMILY_COUNT
} FamilyId;

typedef enum Tail { LOWER_TAIL /* P(X <= x) */, UPPER_TAIL /* P(X > x) */ } Tail;

static inline Tail other_tail(Tail tail) {
    return tail == LOWER_TAIL ? UPPER_TAIL : LOWER_TAIL;
}

/* What a member of a family is like, before any truncation. */
typedef struct Profile {
    double least, greatest;
    double mean, sd;
    double tail_index; /* If not 0, moments of this order and above do not exist. */
} Profile;

/* One way of writing a family's parameters, such as gamma(mean = , sd = ). */
typedef struct FamilyForm {
    size_t count;
    const char *names[MOST_PARAMETERS];
    /* Fills in the family's own parameters, with NaN if no member fits. NULL in the first form,
     * which lists those very parameters. */
    void (*convert)(const double *given, double *parameters);
    /* The form (p10 = 5, p90 = 9), which has no names: `given` is {0.1, 5, 0.9, 9}. */
    bool is_quantiles;
} FamilyForm;

typedef struct Family {
    FamilyId id;
    const char *name;
    bool is_discrete; /* Its values are whole numbers. */
    bool needs_names; /* Tools disagree about what its numbers mean. */
    size_t form_count;
    const FamilyForm *forms;
    /* NULL if the parameters are valid, or else the rule that they break: "sd must be positive". */
    const char *(*fault)(const double *parameters);

    /* The rest serve the distribution_ functions, which see to truncation and to the edges: x lies
     * in the support and is whole for a count, and 0 < p <= 0.5. */
    Profile (*profile)(const double *parameters);
    double (*log_density)(const double *parameters, double x);
    double (*tail)(const double *parameters, double x, Tail tail, bool as_log);
    double (*quantile)(const double *parameters, double p, Tail tail); /* NULL for a count. */
    bool quantile_is_guess; /* It comes from an iteration, so it is checked against `tail`. */
} Family;

extern const Family *const families[FAMILY_COUNT];

/* NULL if there is none of that name. */
const Family *family_named(const char *name);

/* A member of a family, limited to low <= x <= high; these are infinite unless it is truncated. */
typedef struct Distribution {
    const Family *family;
    double parameters[MOST_PARAMETERS];
    double low, high;
} Distribution;

/* Not truncated. `parameters` holds as many as the family has. */
Distribution distribution_of(FamilyId family, const double *parameters);

static inline bool distribution_is_truncated(const Distribution *d) {
    return d->low != -INFINITY || d->high != INFINITY;
}

/* As Family.fault, and also refuses a truncation that leaves nothing. The functions after this one
 * need a distribution that has no fault. */
const char *distribution_fault(const Distribution *d);

/* The density, or for a discrete family the probability. */
double distribution_log_density(const Distribution *d, double x);

double distribution_tail(const Distribution *d, double x, Tail tail);
double distribution_log_tail(const Distribution *d, double x, Tail tail);

/* log P(low <= X <= high), accurate far into either tail. */
double distribution_log_between(const Distribution *d, double low, double high);

/* The inverse of distribution_tail, as R defines it for counts. */
double distribution_quantile(const Distribution *d, double p, Tail tail);

/* The same from the log of p, which may lie far below the log of the least double. */
double distribution_log_quantile(const Distribution *d, double log_p, Tail tail);

/* The value that is as far into the distribution as z is into the standard normal. */
double distribution_at_score(const Distribution *d, double z);

/* Infinite or NaN where they do not exist. */
double distribution_mean(const Distribution *d);
double distribution_sd(const Distribution *d);

/* The least and greatest values that it can take, which may be infinite. */
void distribution_support(const Distribution *d, double *least, double *greatest);

#endif
