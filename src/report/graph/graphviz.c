/* A layout from Graphviz. `dot` is told only sizes and numbers, never a user's text. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/digits.h"
#include "base/number.h"
#include "base/text.h"
#include "report/graph/layout.h"

/* Its time grows steeply with the size of the graph. */
enum { MOST_BOXES = 500, MOST_ARROWS = 1000, PATIENCE_MS = 10000, POLL_MS = 100, INCH = 72 };

static Digits inches(double pixels) {
    return digits_of(ceil(pixels / INCH * 1000) / 1000);
}

/* An arrow's colour carries its number, since `dot` lists the arrows in an order of its own. */
static bool describe(Job *job, const GraphLayout *graph, Text *to) {
    text_print(job, to,
               "digraph {rankdir=%s; nodesep=%s; ranksep=%s; nslimit=8;\n"
               "node [label=\"\", fixedsize=true]; edge [arrowhead=none];\n",
               graph->runs_down ? "TB" : "LR", inches(GAP_IN_LAYER).text,
               inches(GAP_BETWEEN_LAYERS).text);
    for (size_t i = 0; i < graph->box_count; i++) {
        const GraphBox *box = &graph->boxes[i];
        text_print(job, to, "%zu [shape=%s, width=%s, height=%s];\n", i,
                   box->is_round ? "ellipse" : "box", inches(box->width).text,
                   inches(box->height).text);
    }
    for (size_t i = 0; i < graph->arrow_count; i++)
        text_print(job, to, "%zu -> %zu [color=\"#%06zu\"];\n", graph->arrows[i].from,
                   graph->arrows[i].to, i);
    return text_print(job, to, "}\n") && !job_failed(job);
}

static bool start_dot(int input, int output, pid_t *child) {
    char name[] = "dot", format[] = "-Tplain";
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return false;
    bool started =
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawnp(child, name, &actions, NULL, (char *[]){name, format, NULL}, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

static bool read_to_end(Job *job, int descriptor, Text *answer) {
    for (int waited = 0; waited < PATIENCE_MS;) {
        if (poll(&(struct pollfd){descriptor, POLLIN}, 1, POLL_MS) <= 0) {
            waited += POLL_MS;
            if (!job_progress(job, "Laying out the graph", (double)waited / PATIENCE_MS))
                return false;
            continue;
        }
        char bytes[4096];
        ssize_t count = read(descriptor, bytes, sizeof bytes);
        if (count <= 0 || !text_append(job, answer, bytes, (size_t)count))
            return count == 0;
    }
    return false;
}

static bool run_dot(Job *job, int input, Text *answer) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child;
    bool started = start_dot(input, ends[1], &child);
    close(ends[1]);
    bool finished = started && read_to_end(job, ends[0], answer);
    close(ends[0]);
    if (started && !finished)
        kill(child, SIGKILL);
    while (started && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return finished;
}

/* The question goes in a file, so that neither program can wait for the other. */
static bool ask_dot(Job *job, const Text *question, Text *answer) {
    int input = memfd_create("graph", MFD_CLOEXEC);
    if (input < 0)
        return false;
    bool ok = pwrite(input, question->items, question->count, 0) == (ssize_t)question->count &&
              run_dot(job, input, answer);
    close(input);
    return ok;
}

/* The next word of a line as a number, or NaN. */
static double next_number(const char **at) {
    *at += strcspn(*at, " \n");
    *at += strspn(*at, " #");
    double number;
    return number_parse(*at, strcspn(*at, " \n"), &number) ? number : NAN;
}

static Spot next_spot(const GraphLayout *graph, const char **at) {
    double x = next_number(at) * INCH;
    return (Spot){x, graph->height - next_number(at) * INCH};
}

/* "node NAME X Y ..." */
static bool read_box(GraphLayout *graph, const char *at) {
    double index = next_number(&at);
    if (!(index >= 0 && index < (double)graph->box_count))
        return false;
    graph->boxes[(size_t)index].center = next_spot(graph, &at);
    return true;
}

/* "edge FROM TO COUNT X Y ... STYLE COLOUR" */
static bool read_arrow(Job *job, GraphLayout *graph, const char *at) {
    GraphArrow drawn = {0};
    next_number(&at);
    next_number(&at);
    double count = next_number(&at);
    while ((double)drawn.path.count < count && *at)
        if (!PUSH(job, &drawn.path, next_spot(graph, &at)))
            return false;
    next_number(&at);
    double index = next_number(&at);
    if (!(index >= 0 && index < (double)graph->arrow_count) || count < 4)
        return false;
    graph->arrows[(size_t)index].path = drawn.path;
    return true;
}

static bool read_layout(Job *job, GraphLayout *graph, const char *answer) {
    if (strncmp(answer, "graph ", 6) != 0)
        return false;
    next_number(&answer);
    graph->width = next_number(&answer) * INCH;
    graph->height = next_number(&answer) * INCH;
    size_t placed = 0;
    while ((answer = strchr(answer, '\n'))) {
        answer++;
        placed += strncmp(answer, "node ", 5) == 0 && read_box(graph, answer);
        placed += strncmp(answer, "edge ", 5) == 0 && read_arrow(job, graph, answer);
    }
    return placed == graph->box_count + graph->arrow_count;
}

bool layout_by_graphviz(Job *job, GraphLayout *graph) {
    Text question = {0}, answer = {0};
    return graph->box_count <= MOST_BOXES && graph->arrow_count <= MOST_ARROWS &&
           describe(job, graph, &question) && ask_dot(job, &question, &answer) &&
           read_layout(job, graph, text_string(&answer));
}

bool graph_layout(Job *job, GraphLayout *graph) {
    return layout_by_graphviz(job, graph) || (!job_failed(job) && layout_in_layers(job, graph));
}
