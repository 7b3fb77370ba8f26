/* The command's surroundings: standard output, the progress line and Ctrl-C. */
#ifndef WALD_CLI_TERMINAL_H
#define WALD_CLI_TERMINAL_H

#include <stdatomic.h>

#include "wald/commands.h"

typedef struct Terminal {
    double started, last_drawn; /* In seconds. */
    atomic_bool shows_progress;
    atomic_bool is_drawn; /* The progress line is on the screen. */
    bool shares_screen;   /* Standard output goes there too. */
    bool has_widened_pipe;
} Terminal;

/* Also takes over SIGINT and SIGPIPE. */
Terminal terminal_open(void);

wald_sink terminal_sink(Terminal *terminal);

/* A wald_progress, whose context is the terminal. */
bool terminal_progress(void *context, const char *activity, double done);

void terminal_clear(Terminal *terminal);

/* Ends the process by SIGINT if there was one, so that a shell's loop stops too. */
void terminal_pass_on_interrupt(void);

/* Sleeps until a signal ends the process. */
_Noreturn void terminal_await_interrupt(void);

#endif
