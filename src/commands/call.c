/* Running an operation, and what it can ask about its arguments. */
#include "commands/call.h"

#include <math.h>
#include <string.h>

const Argument *call_argument(const Call *call, const char *name) {
    static const Argument none = {0};
    for (size_t i = 0; i < call->arguments.count; i++)
        if (strcmp(call->arguments.items[i].parameter->name, name) == 0)
            return &call->arguments.items[i];
    return &none;
}

bool arg_given(const Call *call, const char *name) {
    bool has_text = call->operation->takes & TAKES_MODEL && call_argument(call, "text")->is_given;
    return call_argument(call, name)->is_given || (has_text && strcmp(name, "model") == 0);
}

const char *arg_text(const Call *call, const char *name) {
    return call_argument(call, name)->text;
}

double arg_number(const Call *call, const char *name) {
    NumberList numbers = arg_numbers(call, name);
    return numbers.count ? numbers.items[0] : NAN;
}

uint64_t arg_count(const Call *call, const char *name) {
    double number = arg_number(call, name);
    return number > 0 ? (uint64_t)number : 0;
}

size_t arg_choice(const Call *call, const char *name) {
    return arg_numbers(call, name).count ? arg_count(call, name) : NO_INDEX;
}

wald_strings arg_strings(const Call *call, const char *name) {
    const Argument *argument = call_argument(call, name);
    return (wald_strings){argument->strings.count, argument->strings.items};
}

NumberList arg_numbers(const Call *call, const char *name) {
    const Argument *argument = call_argument(call, name);
    return (NumberList){argument->numbers.count, argument->numbers.items};
}

RowList arg_rows(const Call *call, const char *name) {
    const Argument *argument = call_argument(call, name);
    return (RowList){argument->rows.count, argument->rows.items};
}

wald_reading arg_reading(const Call *call) {
    return (wald_reading){{arg_strings(call, "set"), arg_strings(call, "given"),
                           arg_strings(call, "likelihood"), arg_strings(call, "do"),
                           arg_given(call, "limited-memory")},
                          arg_given(call, "normalize"),
                          arg_text(call, "encoding"),
                          .graph_only = call->operation->takes & TAKES_GRAPH_ONLY};
}

wald_format call_format(const Call *call) {
    return call->format;
}

static const char *label_of(Job *job, const Call *call, const char *name) {
    const wald_parameter *parameter = call_argument(call, name)->parameter;
    return parameter ? parameter_label(job, parameter) : name;
}

bool arg_needs(Job *job, const Call *call, const char *name, const char *needed) {
    return !arg_given(call, name) || arg_given(call, needed) ||
           fail(job, WALD_BAD_USAGE, "%s needs %s", label_of(job, call, name),
                label_of(job, call, needed));
}

bool arg_excludes(Job *job, const Call *call, const char *name, const char *other) {
    return !arg_given(call, name) || !arg_given(call, other) ||
           fail(job, WALD_BAD_USAGE, "%s and %s do not go together; give one of them",
                label_of(job, call, name), label_of(job, call, other));
}

void *keep(Job *job, void *result) {
    if (!result || !job_defer(job, wald_free, result))
        return NULL;
    job->settings.memory_in_use += result_bytes(result);
    return result;
}

static bool add_value(Job *job, Argument *argument, const wald_argument *value) {
    const wald_parameter *parameter = argument->parameter;
    if (argument->is_given && !parameter->repeatable && parameter->type != WALD_FLAG)
        return fail(job, WALD_BAD_USAGE, "%s is given twice; give it once",
                    parameter_label(job, parameter));
    argument->is_given = true;
    if (parameter->type == WALD_FLAG)
        return !value->text || fail(job, WALD_BAD_USAGE, "--%s takes no value", parameter->name);
    argument->model = parameter->type == WALD_MODEL_FILE ? value->model : NULL;
    argument->table = parameter->type == WALD_TABLE_FILE ? value->table : NULL;
    if (argument->model || argument->table)
        return argument_read(job, argument, value->text ? value->text : parameter->name);
    if (!value->text)
        return fail(job, WALD_BAD_USAGE, "%s needs a value: %s", parameter_label(job, parameter),
                    parameter->placeholder);
    return argument_read(job, argument, value->text) && PUSH(job, &argument->typed, argument->text);
}

static bool add_default(Job *job, const Call *call, Argument *argument) {
    const wald_parameter *parameter = argument->parameter;
    if (parameter->required)
        return fail(job, WALD_BAD_USAGE, "%s needs %s%s%s; see `wald %s --help`",
                    call->operation->about.name, parameter_label(job, parameter),
                    parameter->positional ? "" : " ",
                    parameter->positional ? "" : parameter->placeholder,
                    call->operation->about.name);
    return !parameter->fallback || argument_read(job, argument, parameter->fallback);
}

static bool read_arguments(Job *job, Call *call, const wald_request *request) {
    const wald_parameter *parameter;
    for (size_t i = 0; (parameter = wald_parameter_at(request->operation, i)); i++)
        if (!PUSH(job, &call->arguments, (Argument){parameter}))
            return false;
    for (size_t i = 0; i < request->argument_count; i++) {
        const wald_argument *value = &request->arguments[i];
        Argument *argument = (Argument *)call_argument(call, value->name);
        if (!argument->parameter)
            return parameter_named(job, request->operation, value->name) != NULL;
        if (!add_value(job, argument, value))
            return false;
    }
    for (size_t i = 0; i < call->arguments.count; i++)
        if (!call->arguments.items[i].is_given &&
            !add_default(job, call, &call->arguments.items[i]))
            return false;
    return true;
}

static Document *run_request(Job *job, const wald_request *request) {
    Call *call = NEW(job, Call, 1);
    Document *doc = document_new(job);
    if (!call || !doc)
        return NULL;
    *call = (Call){(const Operation *)request->operation, request->format};
    if (!read_arguments(job, call, request) || !call_apply_settings(job, call) ||
        !call_check_reports(job, call))
        return NULL;
    doc->command = call_command_line(job, call);
    if (job_failed(job) || !call->operation->run(job, call, doc))
        return NULL;
    if (doc->is_incomplete) /* A later public call may have cleared the error. */
        job_record(job, WALD_NO_MEMORY, "out of memory");
    doc->job = NULL;
    doc->settings = job->settings;
    doc->settings.memory_in_use += job->memory.bytes;
    return job_failed(job) || !call_write_reports(job, call, doc) ? NULL : doc;
}

wald_document *wald_run(const wald_request *request, const wald_settings *settings,
                        wald_error *error) {
    Job job = job_begin(settings, error);
    return job_finish(&job, run_request(&job, request));
}
