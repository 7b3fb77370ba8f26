/* One island's particles, and what can be done to them. */
#ifndef WALD_SIMULATION_POSTERIOR_POPULATION_H
#define WALD_SIMULATION_POSTERIOR_POPULATION_H

#include "kernels/random.h"
#include "simulation/posterior/target.h"

/* A violation times this is as good as forbidden, and none times it is still 0. */
#define FORBIDDING 1e308

/* A distribution on the way from prior to posterior. Its log density is that of the prior and of
 * the earlier stages, plus `power` times that of this stage. */
typedef struct Level {
    size_t stage;
    double power;
} Level;

static inline double full_power(size_t stage) {
    return stage == 0 ? FORBIDDING : 1;
}

/* The shape of the pilot's population in the unknowns that move together. */
typedef struct Fit {
    const double *mean;
    const double *factor, *inverse; /* The covariance's Cholesky factor and its inverse, by rows. */
    const double *const *samples;   /* For each unknown, 2 * BLOCK of the pilot's particles. */
} Fit;

/* Overwrites the covariance. Leaves the factor NULL if there is no spread in some direction. */
bool fit_moments(Job *job, const double *mean, double *covariance, size_t count, Fit *fit);

/* Of a local unknown, given the rest. */
typedef struct Mode {
    double place, sd;
} Mode;

enum { MOST_PEAKS = 32 }; /* Each has two fits, and each fit some lanes of a block. */

/* For importance sampling: a mixture of fits to the unknowns at the top. */
typedef struct Proposal {
    size_t count;
    Fit fits[2 * MOST_PEAKS];
    size_t draws[2 * MOST_PEAKS]; /* From each, in a block. They are multiples of LANES. */
    size_t nodes;                 /* For each local unknown; see locals.h. */
    const Mode *modes;            /* As Population.modes, at the highest peak. */
} Proposal;

typedef struct Site Site;

/* What to do at one level. */
typedef struct Step {
    Level level;
    Fit fit;
    double *sizes; /* Of each move's proposals; 0 leaves the move out. */
    size_t sweeps;
} Step;

/* A score's value for each particle, in the two parts that Level describes. */
typedef struct Scores {
    double *settled, *entering;
} Scores;

/* Room for one thread to work on a population of `size` particles, a multiple of BLOCK. Each
 * column has one more block after them, for population_renew. */
typedef struct Population {
    Job *job;
    const Target *target;
    size_t size;
    double **coordinates; /* For each unknown, and then the values of Target.shared. */
    bool has_shared;      /* Those values are up to date. */
    Scores scores;
    const Score *scored; /* What `scores` are of, at `scored_stage`; or NULL. */
    size_t scored_stage;
    double log_evidence;
    double share_kept; /* The effective share of the particles at the latest resampling. */
    uint64_t seed;
    RandomStream stream;

    const ParticleKernels *kernels;
    const RandomKernels *random;
    const ArithmeticKernels *arithmetic;
    Machine **machines; /* For each program. */
    const double **inputs;
    double **proposals; /* A block for each unknown. */
    double *spare;      /* As large as a coordinate. */
    size_t *ancestors;
    double prior_weight;  /* The prior's power, which is 1 except in scouting. */
    size_t width;         /* How much of a block is worked on: all of it, except in scouting. */
    Mode *modes;          /* For each unknown, if it is local, the latest. */
    const size_t *labels; /* If not NULL, each label's state, and they are not summed out. */
    Site *sites;          /* For each local, if they form a band. */
} Population;

Population *population_new(Job *job, const Target *target, size_t size);

/* Starts again from the prior. */
void population_draw(Population *population, uint64_t seed);

/* Points `inputs` at the block that starts with this particle. */
void population_select(Population *population, size_t first);

/* Points the top's `inputs` at particles that all lie at this place. */
void population_gather(Population *population, const double *place);

/* Runs a program on `inputs`. */
const Machine *population_run(Population *population, size_t program, size_t first);

/* Brings the values of Target.shared up to date. */
void population_share(Population *population);

/* Scores the block at `inputs`. */
void population_score_block(Population *population, const Score *score, size_t stage, Scores out);

/* The same with all the evidence, in one part. Not for a score that sums labels. */
void population_height(Population *population, const Score *score, double *out);

/* Brings Population.scores up to date. */
void population_score(Population *population, const Score *score, size_t stage);

/* Scores the whole target, and refuses a model that is invalid in an outcome that can happen. */
bool population_enter(Population *population, size_t stage);

/* Sets `spare` to each particle's weight for a rise in power, relative to the largest, and gives
 * the log of that. Minus infinity if no particle is possible. */
double population_weigh(Population *population, double rise);

/* The same from log weights in `spare`. */
double population_exponentiate(Population *population);

/* By the weights in `spare`, the largest of which had this log. False if none is possible. */
bool population_resample(Population *population, double largest);

/* Weighs and resamples. False if no particle is possible. */
bool population_raise(Population *population, double rise);

/* Goes straight to the posterior, by importance sampling. False if no particle is possible. */
bool population_restart(Population *population, const Proposal *proposal);

/* The sums of bridge sampling, over particles and over as many draws from a proposal. The evidence
 * is the guess times `offered / held`, even if the proposal misses part of the posterior. */
typedef struct Bridge {
    double log_guess, held, offered;
} Bridge;

enum { OFFERS = 3 };

/* For a band, at the posterior: offers each particle tops from the proposal, by
 * Metropolis-Hastings. The locals follow, and keep their standard scores until the last offer. So a
 * particle can enter a funnel, where a small sd ties the states to each other or to the rows, in
 * one step. */
void population_renew(Population *population, const Proposal *proposal, Bridge *bridge);

/* One Metropolis-Hastings step for every particle. Gives the share that moved. */
double population_move(Population *population, const Step *step, size_t move);

/* Each move of the step, once. */
void population_sweep(Population *population, const Step *step);

/* And as often as the step says. */
void population_sweep_repeatedly(Population *population, const Step *step);

/* Of columns as large as a coordinate. */
double population_mean(const Population *population, const double *values);
double population_covariance(const Population *population, const double *a, double a_mean,
                             const double *b, double b_mean);
void population_moments(const Population *population, const Indices *unknowns, double *mean,
                        double *covariance);

/* A vector operation on blocks. */
void block_apply(const Population *population, VectorOp op, double *out, const double *a,
                 const double *b, const double *c);

/* The weighted sum of two columns, over the population's width. */
static inline void block_mix(const Population *population, double *out, double a_weight,
                             const double *a, double b_weight, const double *b) {
    population->kernels->combine(0, (double[]){a_weight, b_weight}, (const double *[]){a, b}, 2,
                                 out, population->width);
}

#endif
