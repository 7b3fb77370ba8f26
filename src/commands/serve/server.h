/* The page's web server: who may ask, how much, and for what. */
#ifndef WALD_COMMANDS_SERVE_SERVER_H
#define WALD_COMMANDS_SERVE_SERVER_H

#include "commands/serve/live_model.h"

/* Listens on 127.0.0.1, on any free port for 0, for as long as the job's memory lasts. Answers use
 * the job's settings. Gives the port, or 0 on failure. */
unsigned server_start(Job *job, LiveModel *live, unsigned port);

#endif
