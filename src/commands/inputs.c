/* The models and tables that arguments name. */
#include <string.h>

#include "base/file.h"
#include "commands/call.h"
#include "formats/source.h"
#include "wald/table.h"

bool names_table(const char *path) {
    return path_ends_with(path, strlen(path), ".xlsx") ||
           path_ends_with(path, strlen(path), ".csv") || path_ends_with(path, strlen(path), ".tsv");
}

const char *arg_model_path(const Call *call) {
    const Argument *file = call_argument(call, "model");
    return file->model || arg_text(call, "text") ? NULL : file->text;
}

const wald_model *arg_model(Job *job, const Call *call) {
    const Argument *file = call_argument(call, "model");
    const char *text = arg_text(call, "text");
    wald_reading reading = arg_reading(call);
    if (file->is_given == (text != NULL)) {
        const char *name = call->operation->about.name;
        job_record(job, WALD_BAD_USAGE,
                   "%s needs one model, as a file or as -e 'TEXT'; see `wald %s --help`", name,
                   name);
        return NULL;
    }
    if (arg_given(call, "sheet") && !arg_given(call, "cases")) {
        job_record(
            job, WALD_BAD_USAGE,
            "--sheet does not reach a model's data files; name the sheet in the model, as in "
            "rows(\"book.xlsx\", sheet = \"%s\")",
            arg_text(call, "sheet"));
        return NULL;
    }
    if (text) {
        Job own = job_begin(&job->settings, job->error);
        return keep(job, job_finish(&own, (wald_model *)source_parse(&own, "-e", text, &reading)));
    }
    if (!file->model && names_table(file->text)) {
        job_record(job, WALD_BAD_INPUT,
                   "'%s' is a table, not a model; `wald table` reads payoffs, and `wald voi "
                   "--samples` reads draws",
                   file->text);
        return NULL;
    }
    if (!file->model)
        return keep(job, wald_model_load(file->text, &reading, &job->settings, job->error));
    return scenario_is_empty(&reading.scenario)
               ? file->model
               : keep(job,
                      wald_model_with(file->model, &reading.scenario, &job->settings, job->error));
}

const wald_table *arg_table_as(Job *job, const Call *call, const char *name, bool keep_empty_rows) {
    const Argument *argument = call_argument(call, name);
    if (argument->table)
        return argument->table;
    if (!argument->text) {
        job_record(job, WALD_BAD_USAGE, "%s needs a table: %s", call->operation->about.name,
                   argument->parameter ? parameter_label(job, argument->parameter) : name);
        return NULL;
    }
    wald_table_format format = {arg_text(call, "encoding"), arg_text(call, "sheet"),
                                keep_empty_rows};
    return keep(job, wald_table_read(argument->text, &format, &job->settings, job->error));
}

const wald_table *arg_table(Job *job, const Call *call, const char *name) {
    return arg_table_as(job, call, name, false);
}
