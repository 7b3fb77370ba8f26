/* --help, from the table of operations. */
#include <string.h>

#include "commands/call.h"

enum { PAGE_WIDTH = 96, HELP_COLUMN = 28, SUMMARY_COLUMN = 20 };

static void add_wrapped(Job *job, Text *page, const char *text, int indent) {
    while (*text) {
        size_t length = line_length(text, (size_t)(PAGE_WIDTH - indent));
        text_print(job, page, "%.*s\n", (int)length, text);
        text += length + (text[length] != '\0');
        text_print(job, page, "%*s", *text ? indent : 0, "");
    }
}

static void add_entry(Job *job, Text *page, const char *term, const char *meaning, int column) {
    if (strlen(term) + 4 > (size_t)column)
        text_print(job, page, "  %s\n%*s", term, column, "");
    else
        text_print(job, page, "  %-*s", column - 2, term);
    add_wrapped(job, page, *meaning ? meaning : " ", column);
}

static void add_parameter(Job *job, Text *page, const wald_parameter *parameter) {
    Text term = {0};
    Text meaning = {0};
    text_print(job, &term, "%s%s", strcmp(parameter->name, "text") == 0 ? "-e, " : "",
               parameter_label(job, parameter));
    if (!parameter->positional && parameter->placeholder)
        text_print(job, &term, " %s", parameter->placeholder);
    text_print(job, &meaning, "%s", parameter->help);
    if (parameter->fallback)
        text_print(job, &meaning, " (default: %s)", parameter->fallback);
    if (parameter->repeatable && !parameter->positional)
        text_print(job, &meaning, " (repeatable)");
    add_entry(job, page, text_string(&term), text_string(&meaning), HELP_COLUMN);
}

static void add_usage(Job *job, Text *page, const wald_operation *operation) {
    const wald_parameter *parameter;
    text_print(job, page, "Usage: wald %s", operation->name);
    for (size_t i = 0; (parameter = positional_at(operation, i)); i++) {
        bool is_optional = !parameter->required && parameter->type != WALD_MODEL_FILE;
        text_print(job, page, is_optional ? " [%s%s]" : " %s%s", parameter_label(job, parameter),
                   parameter->repeatable ? "..." : "");
    }
    for (size_t i = 0; (parameter = wald_parameter_at(operation, i)); i++)
        if (parameter->required && !parameter->positional)
            text_print(job, page, " --%s %s", parameter->name, parameter->placeholder);
    text_print(job, page, " [OPTIONS]\n");
}

static void add_examples(Job *job, Text *page, const char *lines) {
    text_print(job, page, "\nExample%s:\n", strchr(lines, '\n') ? "s" : "");
    while (*lines) {
        size_t length = line_length(lines, 0);
        text_print(job, page, "  %.*s\n", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
}

const char *help_on(Job *job, const wald_operation *operation) {
    Text page = {0};
    const wald_parameter *parameter;
    text_print(job, &page, "%s.\n\n", operation->summary);
    add_usage(job, &page, operation);
    if (operation->description) {
        text_print(job, &page, "\n");
        add_wrapped(job, &page, operation->description, 0);
    }
    add_examples(job, &page, operation->example);
    text_print(job, &page, "\nArguments and options:\n");
    for (size_t i = 0; (parameter = positional_at(operation, i)); i++)
        add_parameter(job, &page, parameter);
    for (size_t i = 0; (parameter = wald_parameter_at(operation, i)); i++)
        if (!parameter->positional)
            add_parameter(job, &page, parameter);
    add_entry(job, &page, "--json", "Print one JSON object, at full precision", HELP_COLUMN);
    add_entry(job, &page, "--csv", "Print the main table, at full precision", HELP_COLUMN);
    return job_failed(job) ? NULL : page.items;
}

const char *help_listing(Job *job, const char *group) {
    Text page = {0};
    if (!group)
        text_print(job, &page,
                   "Wald works out what to do under uncertainty, and whether to find "
                   "out more first.\n\n");
    text_print(job, &page, "Usage: wald %s%sCOMMAND [ARGUMENTS] [OPTIONS]\n", group ? group : "",
               group ? " " : "");
    const char *topic = "";
    const wald_operation *operation;
    for (size_t i = 0; (operation = wald_operation_at(i)); i++) {
        if (group && !operation_is_in(operation, group))
            continue;
        if (strcmp(topic, operation_topic(operation)) != 0) {
            topic = operation_topic(operation);
            text_print(job, &page, "\n%s:\n", topic);
        }
        add_entry(job, &page, operation->name, operation->summary, SUMMARY_COLUMN);
    }
    text_print(job, &page, "\n`wald COMMAND --help` gives a command's options and an example.\n");
    return job_failed(job) ? NULL : page.items;
}
