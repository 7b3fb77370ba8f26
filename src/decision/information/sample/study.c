/* A sample's columns as the quantities of a model, on top of which a study is written. */
#include <string.h>

#include "base/text.h"
#include "decision/information/sample/sample.h"
#include "model/build.h"
#include "model/evaluate.h"
#include "program/program.h"
#include "simulation/regression/regression.h"

static bool in_name(char c) {
    return !is_ascii(c) || c == '_' || is_digit(c) || is_ascii_letter(c);
}

/* A name in the text of a study. */
typedef struct Mention {
    const char *name;
    bool is_defined; /* A statement starts with it. */
} Mention;

typedef LIST(Mention) Mentions;

static bool list_mentions(Job *job, const char *text, Mentions *mentions) {
    bool starts_statement = true;
    for (const char *at = text; *at;) {
        bool quoted = *at == '`';
        const char *start = at + quoted, *end = quoted ? strchrnul(start, '`') : start;
        while (!quoted && (in_name(*end) || (*end == '.' && end > start && in_name(end[1]))))
            end++;
        const char *after = end > at ? end + (quoted && *end) : at + 1;
        char next = after[strspn(after, " \t")];
        bool defines = starts_statement && (next == '=' || next == '~' || next == '[');
        if (end > start &&
            !PUSH(job, mentions, (Mention){text_copy(job, start, (size_t)(end - start)), defines}))
            return false;
        if (*at != ' ' && *at != '\t')
            starts_statement = *at == ';' || *at == '\n';
        at = after;
    }
    return !job_failed(job);
}

static bool is_defined(const Mentions *mentions, const char *name) {
    for (size_t i = 0; i < mentions->count; i++)
        if (mentions->items[i].is_defined && strcmp(mentions->items[i].name, name) == 0)
            return true;
    return false;
}

/* The law only gives the quantity its type: its values come from the column. */
static ExprId stand_in_law(Job *job, Model *model, const double *values, size_t rows) {
    ExprId arguments[2 * MOST_LABELS] = {expr_number(job, model, 0), expr_number(job, model, 1)};
    if (!is_label(values[0]))
        return expr_make(job, model,
                         (Expr){OP_FAMILY, .count = 2, .arguments = arguments,
                                .family = families[FAMILY_NORMAL]});
    uint32_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        ExprId label = expr_number(job, model, values[row]);
        uint32_t at = 0;
        while (at < count && arguments[at] != label)
            at += 2;
        arguments[at] = label;
        count += at == count ? 2 : 0;
    }
    for (uint32_t at = 1; at < count; at += 2)
        arguments[at] = expr_number(job, model, 2.0 / count);
    return expr_make(job, model, (Expr){OP_CHOICE, .count = count, .arguments = arguments});
}

static bool add_named_columns(Job *job, Sample *sample, const Mentions *mentions) {
    for (const Mention *mention = mentions->items;
         mention && mention < mentions->items + mentions->count; mention++) {
        size_t column = sheet_find(sample->sheet, mention->name);
        if (column == NO_INDEX || is_defined(mentions, mention->name) ||
            model_find(sample->base, mention->name) != NO_INDEX)
            continue;
        if (!sample_read(job, sample, &(Indices){&column, 1}) || !PUSH(job, &sample->named, column))
            return false;
        ExprId law =
            stand_in_law(job, sample->base, sample->columns[column], sample->sheet->row_count);
        if (model_add(job, sample->base,
                      (Quantity){mention->name, .kind = QUANTITY_CHANCE, .definition = law,
                                 .is_drawn = true}) == NO_INDEX)
            return false;
    }
    return true;
}

/* A constant that the study only uses is defined by its setting. */
static bool define_setting(Job *job, const char *setting, Mentions *mentions, Text *text) {
    bool quoted = *setting == '`';
    const char *name =
        text_trimmed(job, setting + quoted, strcspn(setting + quoted, quoted ? "`" : "="));
    return name && (is_defined(mentions, name) || (text_print(job, text, "\n`%s` = 0", name) &&
                                                   PUSH(job, mentions, (Mention){name, true})));
}

bool sample_add_study(Job *job, const wald_samples *samples, const char *over, Sample *sample) {
    Text text = {0};
    Mentions mentions = {0};
    if (samples->study && (!text_print(job, &text, "%s", samples->study) ||
                           !list_mentions(job, samples->study, &mentions)))
        return false;
    for (size_t i = 0; i < samples->set.count; i++)
        if (!define_setting(job, samples->set.items[i], &mentions, &text))
            return false;
    if ((over && !define_setting(job, over, &mentions, &text)) ||
        !add_named_columns(job, sample, &mentions))
        return false;
    sample->study = text.count == 0 ? source_wrap(job, sample->base)
                                    : source_extend(job, sample->base, "--study", text.items,
                                                    &(wald_reading){{samples->set}});
    const Model *model = sample->study ? source_model(sample->study) : NULL;
    Indices decisions = {0};
    return model && model_decisions(job, model, &decisions) &&
           ((!model_has_evidence(model) && decisions.count == 0 && model->objective == NO_INDEX) ||
            fail(job, WALD_BAD_INPUT,
                 "a study can only say what would be measured; leave out decide, observe, data and "
                 "the objective"));
}

typedef struct StudyRun {
    const Sample *sample;
    const Model *model;
    Layout layout;
    Indices
        outputs; /* The quantities wanted, and then every chance quantity, for tracing a fault. */
    Machine *machine;
} StudyRun;

static bool blame_row(Job *job, const StudyRun *run, size_t output, size_t first, size_t lane) {
    double *values = NEW(job, double, run->model->quantities.count);
    if (!values)
        return false;
    for (size_t i = 0; i < run->outputs.count; i++)
        values[run->outputs.items[i]] = machine_output(run->machine, i)[lane];
    model_blame(job, run->model, run->outputs.items[output], values);
    const char *cause = text_duplicate(job, job->error->message);
    size_t at = first + lane, repeated = layout_repeated(run->layout);
    size_t row = at < run->layout.repeats * repeated ? at % repeated
                                                     : at - (run->layout.repeats - 1) * repeated;
    if (run->sample->clusters.rows)
        row = run->sample->clusters.rows[row];
    job_recover(job, job->error->status);
    return fail_in_cell(job, run->sample->sheet, row, NO_INDEX, "%s",
                        cause && *cause ? cause : "the study's result is not a finite number");
}

static bool compile_run(Job *job, StudyRun *run) {
    const Model *model = run->model;
    for (size_t i = 0; i < model->quantities.count; i++)
        if (model_quantity(model, i)->kind == QUANTITY_CHANCE && !PUSH(job, &run->outputs, i))
            return false;
    Compiler *compiler = compiler_new(job, model);
    Node *nodes = NEW(job, Node, run->outputs.count);
    if (!compiler || !nodes)
        return false;
    World *world = world_new(compiler);
    for (size_t i = 0; i < run->sample->named.count; i++)
        world_bind(world, model_find(model, model_quantity(run->sample->base, i)->name),
                   node_input(compiler, i));
    for (size_t i = 0; i < run->outputs.count; i++)
        nodes[i] = world_quantity(world, run->outputs.items[i]);
    run->machine = machine_new(job, program_new(job, compiler, nodes, run->outputs.count));
    return run->machine;
}

static bool run_study(Job *job, StudyRun *run, size_t wanted, double **results) {
    size_t named = run->sample->named.count, size = layout_size(run->layout);
    const double **inputs = NEW(job, const double *, named);
    for (size_t i = 0; inputs && i < named; i++)
        inputs[i] =
            layout_spread(job, run->layout, run->sample->columns[run->sample->named.items[i]]);
    if (job_failed(job) || !compile_run(job, run))
        return false;
    for (size_t first = 0; first < size; first += BLOCK) {
        size_t count = MIN(size - first, BLOCK);
        machine_run(run->machine,
                    (Run){whole_lanes(count), job->settings.seed, first / BLOCK, inputs});
        for (size_t output = 0; output < wanted; output++) {
            const double *values =
                memcpy(results[output] + first, machine_output(run->machine, output),
                       count * sizeof(double));
            for (size_t lane = 0; lane < count; lane++)
                if (!isfinite(values[lane]))
                    return blame_row(job, run, output, first, lane);
        }
        for (size_t i = 0; i < named; i++)
            inputs[i] += count;
    }
    return true;
}

double **sample_run_study(Job *job, const Sample *sample, const Model *model, Layout layout,
                          const Indices *quantities) {
    double **results = NEW(job, double *, quantities->count);
    for (size_t i = 0; results && i < quantities->count; i++)
        results[i] = NEW(job, double, layout_size(layout));
    Job scratch = job_fork(job);
    size_t count = quantities->count;
    StudyRun run = {
        sample, model, layout, {COPY(&scratch, size_t, quantities->items, count), count, count}};
    return job_end(&scratch, !job_failed(job) && run_study(&scratch, &run, count, results))
               ? results
               : NULL;
}
