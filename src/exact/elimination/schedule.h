/* A list of contractions. All are planned before any is run, so that work which is too large is
 * refused before its tables are allocated. */
#ifndef WALD_EXACT_ELIMINATION_SCHEDULE_H
#define WALD_EXACT_ELIMINATION_SCHEDULE_H

#include "exact/elimination/contraction.h"

typedef struct Schedule {
    const Network *network;
    double risk_tolerance;
    Potential **functions; /* As look_through takes them. */
    Potential **policies;  /* As look_up_choices takes them, or NULL. */
    LIST(Contraction *) steps;
    size_t done;
    double cells_pending, work;
    Averages averages;
    bool fuses; /* A step may then eliminate several variables, and another have size 0. */
} Schedule;

/* Plans a step. The inputs are copied and the scope is not. NULL on failure. */
Contraction *schedule_add(Job *job, Schedule *schedule, Potential *const *inputs, size_t count,
                          const Indices *scope);

/* Sets `scope` to all the inputs' variables but one, which may be NO_INDEX, or to something smaller
 * that settles them. For that it may append to the inputs. */
bool schedule_scope(Job *job, const Schedule *schedule, Potentials *inputs, size_t except,
                    Indices *scope);

/* Plans the product of the inputs over that scope. */
Contraction *schedule_sum_out(Job *job, Schedule *schedule, Potential *const *inputs, size_t count,
                              size_t variable);

/* Plans products of the potentials until only a few are left. Each product is rescaled, which keeps
 * thousands of findings from underflowing. */
bool schedule_gather(Job *job, Schedule *schedule, Potentials *potentials);

/* The step will not be run, and gets no table. */
void schedule_leave_out(Schedule *schedule, Contraction *step);

/* Runs the steps before `end` that have not been run. */
bool schedule_run(Job *job, Schedule *schedule, size_t end);

/* Fails with WALD_TOO_LARGE if this many bytes more, or this many steps in all, are too many. */
bool exact_affordable(Job *job, double bytes, double steps);

#endif
