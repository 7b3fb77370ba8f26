#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { WIDEST_TEXT = 100, LARGE_WRITE = 1 << 16, LARGE_PIPE = 1 << 20, GRACE_SECONDS = 2 };

static volatile sig_atomic_t is_interrupted;

void terminal_pass_on_interrupt(void) {
    if (!is_interrupted)
        return;
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
}

void terminal_await_interrupt(void) {
    if (signal(SIGINT, SIG_DFL) == SIG_IGN)
        signal(SIGINT, SIG_IGN);
    terminal_pass_on_interrupt();
    for (;;)
        pause();
}

static void on_alarm(int number) {
    (void)number;
    terminal_pass_on_interrupt();
}

/* Work stops at its next report of progress. Where none comes, as while input is awaited, a second
 * Ctrl-C or the alarm ends the process. */
static void on_interrupt(int number) {
    (void)number;
    is_interrupted = 1;
    alarm(GRACE_SECONDS);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool is_capable(int descriptor) {
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

Terminal terminal_open(void) {
    struct sigaction inherited;
    if (sigaction(SIGINT, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
        sigaction(SIGINT,
                  &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND},
                  NULL);
    }
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then reported, as a full disk is. */
    return (Terminal){.started = seconds(), .shows_progress = is_capable(STDERR_FILENO)};
}

void terminal_clear(Terminal *terminal) {
    if (atomic_exchange(&terminal->is_drawn, false))
        fputs("\r\033[K", stderr);
}

bool terminal_progress(void *context, const char *activity, double done) {
    Terminal *terminal = context;
    double now = terminal->shows_progress ? seconds() : 0;
    if (now > terminal->started + 1 && now > terminal->last_drawn + 0.1) {
        terminal->last_drawn = now;
        terminal->is_drawn = true;
        if (isnan(done))
            fprintf(stderr, "\r%s: %.0f s\033[K", activity, now - terminal->started);
        else
            fprintf(stderr, "\r%s: %.0f%%\033[K", activity, floor(100 * done));
    }
    return !is_interrupted;
}

static int write_out(void *context, const char *bytes, size_t length) {
    Terminal *terminal = context;
    if (terminal->shares_screen) {
        terminal->shows_progress = false;
        terminal_clear(terminal);
    }
    if (length >= LARGE_WRITE && !terminal->has_widened_pipe) {
        terminal->has_widened_pipe = true;
        fcntl(STDOUT_FILENO, F_SETPIPE_SZ, LARGE_PIPE); /* Fails harmlessly if it is no pipe. */
    }
    while (length) {
        ssize_t written = write(STDOUT_FILENO, bytes, length);
        if (written < 0 && (errno != EINTR || is_interrupted))
            return errno;
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
        }
    }
    return 0;
}

wald_sink terminal_sink(Terminal *terminal) {
    wald_sink sink = {write_out, terminal, is_capable(STDOUT_FILENO), .width = WIDEST_TEXT};
    const char *no_color = getenv("NO_COLOR");
    sink.has_color = sink.is_terminal && !(no_color && *no_color);
    terminal->shares_screen = sink.is_terminal;
    struct winsize size;
    if (!sink.is_terminal)
        sink.width = 0;
    else if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col &&
             size.ws_col < sink.width)
        sink.width = size.ws_col;
    return sink;
}
