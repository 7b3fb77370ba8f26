#include "formats/source.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/language/expand.h"
#include "formats/networks/networks.h"

/* In bytes, after decompression. Parsed text takes far more memory than a network's numbers do. */
enum { LARGEST_NETWORK_FILE = 1000000000, LARGEST_MODEL_FILE = 100000000 };

struct wald_model {
    ModelText text;
    wald_scenario scenario;
    const Model *expansion; /* Before evidence, interventions and questions. */
    const Model *model;
};

const Model *source_model(const wald_model *handle) {
    return handle->model;
}

const Model *source_expansion(const wald_model *handle) {
    return handle->expansion;
}

static bool append_strings(Job *job, wald_strings *list, wald_strings more) {
    const char **items = NEW(job, const char *, list->count + more.count);
    for (size_t i = 0; items && i < list->count + more.count; i++)
        items[i] =
            i < list->count ? list->items[i] : text_duplicate(job, more.items[i - list->count]);
    *list = (wald_strings){list->count + more.count, items};
    return !job_failed(job);
}

bool scenario_is_empty(const wald_scenario *scenario) {
    return !scenario->set.count && !scenario->given.count && !scenario->likelihood.count &&
           !scenario->fix.count && !scenario->limited_memory;
}

/* From the handle's expansion where that will do, and otherwise from its statements. */
static const Model *build_model(Job *job, wald_model *handle, wald_strings questions) {
    if (handle->expansion) {
        const Model *extended =
            extend_model(job, &handle->text, handle->expansion, &handle->scenario, questions);
        if (extended || !job_recover(job, WALD_BAD_INPUT))
            return extended;
    }
    return expand_model(job, &handle->text, &handle->scenario, questions, &handle->expansion);
}

/* Builds the handle's model under its own scenario and `more`, which may be NULL. */
static wald_model *build(Job *job, wald_model *handle, const wald_scenario *more,
                         wald_strings questions) {
    wald_scenario *scenario = &handle->scenario;
    ModelText *text = &handle->text;
    if (more && !(append_strings(job, &scenario->set, more->set) &&
                  append_strings(job, &scenario->given, more->given) &&
                  append_strings(job, &scenario->likelihood, more->likelihood) &&
                  append_strings(job, &scenario->fix, more->fix)))
        return NULL;
    scenario->limited_memory |= more && more->limited_memory;
    if (more && (more->set.count || more->limited_memory))
        handle->expansion = NULL;
    Files *files = &text->files; /* Another handle may share the list. */
    *files = (Files){COPY(job, wald_file, files->items, files->count), files->count, files->count};
    if (!files->items)
        return NULL;
    if (text->base && !text->statements.count && scenario_is_empty(scenario) && !questions.count)
        handle->model = handle->expansion = text->base;
    else
        handle->model = build_model(job, handle, questions);
    return handle->model ? handle : NULL;
}

const Model *source_vary(Job *job, const wald_model *handle, const Variation *variation) {
    if (scenario_is_empty(&variation->scenario) && !variation->questions.count)
        return handle->model;
    wald_model varied = *handle;
    return build(job, &varied, &variation->scenario, variation->questions) ? varied.model : NULL;
}

const Model *source_loosen(Job *job, const wald_model *handle, Loosening loose) {
    wald_model varied = *handle;
    if (varied.text.base) {
        job_record(job, WALD_BAD_INPUT, "the model has no text of its own");
        return NULL;
    }
    varied.expansion = NULL;
    varied.text.mover_pairs = loose.at_once;
    for (size_t i = 0; i < loose.names.count; i++)
        if (loose.names.items[i] && !map_put_name(job, &varied.text.loose, loose.names.items[i], i))
            return NULL;
    return build(job, &varied, NULL, (wald_strings){0}) ? varied.model : NULL;
}

static wald_model *open_text(Job *job, ModelText text, const wald_reading *reading) {
    wald_model *handle = NEW_RESULT(job, wald_model);
    if (reading && reading->encoding)
        text.encoding = text_duplicate(job, reading->encoding);
    if (!handle || job_failed(job))
        return NULL;
    handle->text = text;
    return build(job, handle, reading ? &reading->scenario : NULL, (wald_strings){0});
}

static wald_model *open_source(Job *job, const SourceText *source, ModelText text,
                               const wald_reading *reading) {
    if (!source || !parse_model(job, source, &text.statements))
        return NULL;
    if (!text.statements.count) {
        job_record_in(job, source->name, 0, 0, "the model is empty");
        return NULL;
    }
    text.name = source->name;
    text.whole = source->bytes;
    return open_text(job, text, reading);
}

static bool copy_files(Job *job, const wald_reading *reading, Files *files) {
    for (size_t i = 0; reading && i < reading->file_count; i++) {
        wald_file file = reading->files[i];
        if (!file.name || (!file.bytes && !file.table))
            return fail(job, WALD_BAD_USAGE, "a file in memory needs a name, and bytes or a table");
        file.name = text_duplicate(job, file.name);
        file.bytes = file.bytes ? text_copy(job, file.bytes, file.length) : NULL;
        if (job_failed(job) || !PUSH(job, files, file))
            return false;
    }
    return true;
}

static const SourceText *open_model_file(Job *job, Files *files, const char *path, size_t limit) {
    const wald_file *file = files_open(job, files, path, limit);
    if (file && !file->bytes)
        job_record(job, WALD_BAD_USAGE, "'%s' is a table, not a model", path);
    if (!file || !file->bytes)
        return NULL;
    SourceText source = {strcmp(path, "-") == 0 ? "standard input" : file->name, file->bytes,
                         file->length};
    return COPY(job, SourceText, &source, 1);
}

static wald_model *load(Job *job, const char *path, const wald_reading *reading) {
    const char *slash = strrchr(path, '/');
    ModelText text = {.folder = text_copy(job, path, slash ? (size_t)(slash + 1 - path) : 0)};
    text.path = text_duplicate(job, path);
    text.normalize = reading && reading->normalize;
    bool is_network = network_recognises(path);
    if (!text.folder || !copy_files(job, reading, &text.files))
        return NULL;
    const SourceText *source = open_model_file(
        job, &text.files, path, is_network ? LARGEST_NETWORK_FILE : LARGEST_MODEL_FILE);
    if (!source || !is_network)
        return open_source(job, source, text, reading);
    text.base = network_read(job, source, reading);
    return text.base ? open_text(job, text, reading) : NULL;
}

const wald_model *source_load(Job *job, const char *path, const wald_reading *reading) {
    return load(job, path, reading);
}

const wald_model *source_extend(Job *job, const Model *base, const char *name, const char *text,
                                const wald_reading *reading) {
    ModelText extension = {.base = base, .folder = ""};
    return copy_files(job, reading, &extension.files)
               ? open_source(job, source_from_string(job, name, text), extension, reading)
               : NULL;
}

const wald_model *source_parse(Job *job, const char *name, const char *text,
                               const wald_reading *reading) {
    return source_extend(job, NULL, name, text, reading);
}

Origin source_origin(const wald_model *handle) {
    const ModelText *text = &handle->text;
    return (Origin){text->path, text->whole, {handle->scenario, text->normalize, text->encoding}};
}

const char *source_text(const wald_model *handle) {
    return handle->text.base || !scenario_is_empty(&handle->scenario) ? NULL : handle->text.whole;
}

const wald_model *source_wrap(Job *job, const Model *model) {
    return open_text(job, (ModelText){.base = model}, NULL);
}

bool source_distribution(Job *job, const char *name, const char *text, Distribution *distribution) {
    Job scratch = job_fork(job);
    return job_end(&scratch, expand_distribution(&scratch, source_from_string(&scratch, name, text),
                                                 distribution, NULL));
}

bool source_distribution_or_table(Job *job, const char *name, const char *text,
                                  Distribution *distribution, Masses *table) {
    return expand_distribution(job, source_from_string(job, name, text), distribution, table);
}

bool source_number(Job *job, const char *name, const char *text, double *value) {
    Job scratch = job_fork(job);
    return job_end(&scratch,
                   expand_number(&scratch, source_from_string(&scratch, name, text), value));
}

wald_model *wald_model_load(const char *path, const wald_reading *reading,
                            const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    return job_finish(&job, load(&job, path, reading));
}

wald_model *wald_model_parse(const char *text, const wald_reading *reading,
                             const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    return job_finish(&job, (wald_model *)source_parse(&job, "the model", text, reading));
}

wald_model *wald_model_with(const wald_model *model, const wald_scenario *scenario,
                            const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    wald_model *handle = NEW_RESULT(&job, wald_model);
    if (handle)
        *handle = *model;
    return job_finish(&job, handle ? build(&job, handle, scenario, (wald_strings){0}) : NULL);
}

const wald_file *wald_model_file(const wald_model *model, size_t index) {
    return index < model->text.files.count ? &model->text.files.items[index] : NULL;
}

bool wald_calculate(const char *expression, double *value, wald_error *error) {
    Job job = job_begin(NULL, error);
    return job_end(&job, source_number(&job, "the expression", expression, value));
}
