/* The model behind the page: read again when one of its files is saved, and shared by the threads
 * that answer requests. Each of those passes a job of its own. */
#ifndef WALD_COMMANDS_SERVE_LIVE_MODEL_H
#define WALD_COMMANDS_SERVE_LIVE_MODEL_H

#include "base/job.h"
#include "wald/model.h"

typedef struct LiveModel LiveModel;

/* Both last as long as the job's memory. The first load must succeed. */
LiveModel *live_watch(Job *job, const char *path, wald_reading reading);
LiveModel *live_hold(Job *job, const wald_model *model); /* It has no file, and never changes. */

typedef struct LiveStatus {
    uint64_t revision;     /* How many times the model has been read. */
    uint64_t compilations; /* How many times its text has been expanded. */
    wald_error fault;      /* Why the files as they now stand could not be read; or WALD_OK. */
} LiveStatus;

/* Reads the model again if a file has changed. After a fault the last good model stays. */
LiveStatus live_refresh(LiveModel *live);

/* The model with these constants, which lasts as long as the job's memory. It is compiled only if
 * they differ from those of the last call. */
const wald_model *live_model(Job *job, LiveModel *live, wald_strings set);

/* One from live_model, with evidence and interventions. */
const wald_model *live_vary(Job *job, LiveModel *live, const wald_model *model,
                            const wald_scenario *scenario);

#endif
