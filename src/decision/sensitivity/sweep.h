/* What the parts of a sensitivity analysis share. */
#ifndef WALD_DECISION_SENSITIVITY_SWEEP_H
#define WALD_DECISION_SENSITIVITY_SWEEP_H

#include "base/parallel.h"
#include "model/evaluate.h"
#include "wald/decisions.h"
#include "wald/sensitivity.h"

typedef struct Formula Formula;

typedef struct Shortfall {
    wald_value option;
    wald_estimate shortfall;
} Shortfall;

/* The model solved with one or two inputs moved. */
typedef struct Probe {
    double at;
    wald_method method;
    wald_estimate value;
    wald_value best;
    size_t option_count;
    Shortfall *options;
    bool is_void; /* The situation cannot arise there. */
} Probe;

typedef LIST(Probe) Probes;

typedef struct Input {
    const char *name;
    const Formula *formula; /* Of the whole analysis, or NULL; */
    size_t number;          /* and which of its inputs this is. */
    Probes *answered;       /* With only this input moved; NULL if they are not kept. */
    bool *is_crowded;       /* See solve_side_by_side. */
    bool is_uncertain;
    bool is_whole;
    Values listed; /* If it has only these values, rising. */
    double base, low, high;
    const struct Situation *situation; /* What is given while it moves, or NULL. */
} Input;

/* A state for each thing that the first decision knows. */
typedef struct Situation {
    size_t count;
    wald_known *known;
    const char **given; /* The same, as "NAME=STATE". */
} Situation;

typedef LIST(Situation) Situations;

const Probe *find_answer(const Probes *answered, double x); /* Or NULL. */

/* `second` may be NULL. A refusal says at which values it arose. */
bool probe_model(Job *job, const wald_model *model, const Input *first, double x,
                 const Input *second, double y, Probe *probe);

/* For steps that probe an exact model. Threads share the memory, so if a probe then has no room or
 * is simulated, all the steps are taken again in turn. `is_crowded` is that of their inputs. */
bool solve_side_by_side(Job *job, const char *activity, size_t count, ParallelStep *step,
                        void *context, bool *is_crowded);

/* Adds to `answered` those inner points of a simulated curve that one run can give. They list no
 * options. */
bool share_run(Job *job, const wald_model *model, const Input *input, const Values *grid,
               const Probe ends[2]);

/* The same for an exact curve, with options, where its tables are small. `xs` rise from one end to
 * the other. */
bool share_tables(Job *job, const wald_model *model, const Input *input, const Values *xs,
                  const Probe ends[2]);

/* Fills in a probe, but for `at`, in the job's memory. */
bool keep_answer(Job *job, const wald_solution *solution, Probe *probe);

/* Whether the quantity is varied when none is named. `updated` has had its conjugate updates. */
bool is_usual_input(const Model *updated, size_t quantity);

/* Whether the quantity is a number that `--set` can replace. */
bool is_constant_input(const Model *updated, size_t quantity);

/* Fills in an input from `is_uncertain` on, with the usual range unless one is given. That is
 * empty, with low == high, where the input cannot move. */
bool input_open(Job *job, const wald_model *model, const Model *updated,
                const wald_input_range *range, Input *input);

/* The value nearest to `x` that the input can take. */
double input_nearest(const Input *input, double x);

/* At most `steps` + 1 of its values, evenly spread and rising, with both ends. */
bool input_grid(Job *job, const Input *input, size_t steps, Values *grid);

/* The number of the fewest digits from low to high. */
double simplest_between(double low, double high);

/* The curve, and the switches if they are sought. `*is_simulated` is set if any point was. */
bool sweep_input(Job *job, const wald_model *model, const Input *input, bool seeks_switches,
                 wald_input_effect *effect, bool *is_simulated);

/* All that the first decision could see; none if it has no list of options, or they are too many.
 */
bool list_situations(Job *job, const Model *model, Situations *situations);

/* A model that has been given the situation, rewritten so that its first decision has options. */
const Model *settle_situation(Job *job, const Model *model, const Situation *situation);

/* Appends the switches of the first decision in each situation. */
bool sweep_situations(Job *job, const wald_model *model, const Input *input,
                      const Situations *situations, wald_input_effect *effect);

#endif
