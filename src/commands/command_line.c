/* From a call back to a command line, which a report quotes. */
#include <string.h>

#include "base/digits.h"
#include "commands/call.h"
#include "formats/source.h"
#include "table/table.h"

typedef struct CommandLine {
    Job *job;
    Text words, remarks;
} CommandLine;

static void add_quoted(CommandLine *line, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/%@";
    if (*word && !word[strspn(word, plain)]) {
        text_print(line->job, &line->words, "%s", word);
        return;
    }
    text_print(line->job, &line->words, "'");
    for (size_t length; *word; word += length + (word[length] != '\0')) {
        length = strcspn(word, "'");
        text_append(line->job, &line->words, word, length);
        text_print(line->job, &line->words, "%s", word[length] ? "'\\''" : "");
    }
    text_print(line->job, &line->words, "'");
}

/* With no name it is positional, and with no value a flag. */
static void add_word(CommandLine *line, const char *name, const char *value) {
    if (name)
        text_print(line->job, &line->words, " --%s", name);
    if (!value)
        return;
    text_print(line->job, &line->words, name && strncmp(value, "--", 2) == 0 ? "=" : " ");
    add_quoted(line, value);
}

static void add_each(CommandLine *line, const char *name, wald_strings values) {
    for (size_t i = 0; i < values.count; i++)
        add_word(line, name, values.items[i]);
}

/* Its rows are not copied into the page, whose readers may not be meant to see them. */
static void remark_on_table(CommandLine *line, const char *file, const wald_table *table) {
    text_print(line->job, &line->remarks,
               "\n# %.*s stands for a table of %zu rows and %zu columns that was given in memory.",
               (int)strcspn(file, "\r\n"), file, table->row_count, table->column_count);
}

static void add_table_word(CommandLine *line, const char *name, const Argument *argument) {
    const wald_table *table = argument->table;
    const char *file =
        table->given ? text_format(line->job, "%s.csv", argument->parameter->name) : table->name;
    add_word(line, name, file);
    if (file && table->given)
        remark_on_table(line, file, table);
}

static void add_model_words(CommandLine *line, const wald_model *model) {
    Origin origin = source_origin(model);
    const wald_scenario *scenario = &origin.reading.scenario;
    add_word(line, origin.path ? NULL : "text", origin.path ? origin.path : origin.text);
    add_each(line, "set", scenario->set);
    add_each(line, "given", scenario->given);
    add_each(line, "likelihood", scenario->likelihood);
    add_each(line, "do", scenario->fix);
    add_word(line, scenario->limited_memory ? "limited-memory" : NULL, NULL);
    add_word(line, origin.reading.normalize ? "normalize" : NULL, NULL);
    add_word(line, origin.reading.encoding ? "encoding" : NULL, origin.reading.encoding);
    const wald_file *file;
    for (size_t i = 0; (file = wald_model_file(model, i)); i++)
        if (file->table)
            remark_on_table(line, file->name, file->table);
}

static void add_argument(CommandLine *line, const Argument *argument) {
    const wald_parameter *parameter = argument->parameter;
    const char *name = parameter->positional ? NULL : parameter->name;
    if (!argument->is_given || strcmp(parameter->name, "html") == 0 ||
        strcmp(parameter->name, "svg") == 0)
        return;
    if (argument->model)
        add_model_words(line, argument->model);
    else if (argument->table)
        add_table_word(line, name, argument);
    else if (parameter->type == WALD_FLAG)
        add_word(line, name, NULL);
    else
        add_each(line, name, (wald_strings){argument->typed.count, argument->typed.items});
}

/* One that came from the caller's wald_settings. */
static void add_setting(CommandLine *line, const Call *call, const char *name, const char *value) {
    const Argument *argument = call_argument(call, name);
    if (value && argument->parameter && !argument->is_given)
        add_word(line, name, value);
}

const char *call_command_line(Job *job, const Call *call) {
    CommandLine line = {job};
    const wald_parameter *positional;
    const wald_settings *settings = &job->settings;
    text_print(job, &line.words, "wald %s", call->operation->about.name);
    for (size_t i = 0; (positional = positional_at(&call->operation->about, i)); i++)
        add_argument(&line, call_argument(call, positional->name));
    for (size_t i = 0; i < call->arguments.count; i++)
        if (!call->arguments.items[i].parameter->positional)
            add_argument(&line, &call->arguments.items[i]);
    if (settings->method == WALD_EXACT || settings->method == WALD_SIMULATION)
        add_setting(&line, call, "method", method_names[settings->method]);
    if (settings->draws)
        add_setting(&line, call, "draws", text_format(job, "%ju", (uintmax_t)settings->draws));
    if (settings->precision > 0)
        add_setting(&line, call, "precision", digits_of(settings->precision).text);
    if (settings->seed)
        add_setting(&line, call, "seed", text_format(job, "%ju", (uintmax_t)settings->seed));
    text_print(job, &line.words, "%s", text_string(&line.remarks));
    return text_string(&line.words);
}
