/* The models and tables that arguments name. */
#include "commands/call.h"
#include "wald/table.h"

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
