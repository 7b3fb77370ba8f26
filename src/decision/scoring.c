#include "decision/scoring.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "base/text.h"
#include "decision/query.h"
#include "formats/source.h"
#include "model/build.h"
#include "model/evaluate.h"

/* A block stays in the cache, and is short enough for threads to finish together. */
#define BLOCK_CELLS 16384.0
#define BLOCK_CYCLES 4e6
enum { MOST_STATES = 10000 };

static const char IMPOSSIBLE_CASE[] = "the evidence is impossible";

/* ---- Setting up ---- */

static wald_variable scored_variable(Job *job, const Model *model, Question question,
                                     const double *values, size_t count) {
    if (model_quantity(model, question.quantity)->type == TYPE_CONDITION)
        return export_variable(job, model, question.quantity, question.text, &(double){1}, 1);
    return export_variable(job, model, question.quantity, question.text, values, count);
}

/* Unless the user named them, quantities without finitely many values are passed over. */
static bool add_question(Job *job, Model *model, Question question, bool was_named,
                         Scorer *scorer) {
    Values values = {0};
    if (!model_quantity_values(job, model, question.quantity, MOST_STATES, &values))
        return false;
    if (values.count == 0)
        return !was_named ||
               fail(
                   job, WALD_UNSUPPORTED,
                   "--cases gives the probability of each state, and '%s' has too many values; ask "
                   "about a condition, such as '%s > 0'",
                   question.text, question.text);
    for (size_t i = 0; was_named && i < model->questions.count; i++)
        if (strcmp(model->questions.items[i].text, question.text) == 0)
            return true;
    scorer->variables[scorer->variable_count++] =
        scored_variable(job, model, question, values.items, values.count);
    return !job_failed(job) && PUSH(job, &model->questions, question);
}

static const Model *choose_questions(Job *job, const wald_model *handle, wald_strings expressions,
                                     Scorer *scorer) {
    const Model *asked = expressions.count
                             ? source_vary(job, handle, &(Variation){.questions = expressions})
                             : source_model(handle);
    Model *model = asked ? model_copy(job, asked) : NULL;
    Indices all = {0};
    if (!model || (expressions.count == 0 && !model_varying(job, model, &all)))
        return NULL;
    model->questions.count = 0;
    scorer->variables = NEW(job, wald_variable, asked->questions.count + all.count);
    for (size_t i = 0; i < asked->questions.count && !job_failed(job); i++)
        add_question(job, model, asked->questions.items[i], true, scorer);
    for (size_t i = 0; i < all.count && !job_failed(job); i++)
        add_question(job, model,
                     (Question){model_quantity(model, all.items[i])->name, all.items[i]}, false,
                     scorer);
    return job_failed(job) ? NULL : model;
}

static const Network *tabulate_for_cases(Job *job, const CaseColumns *columns) {
    const Model *model = columns->model;
    size_t questions = model->questions.count;
    size_t *wanted = NEW(job, size_t, questions + columns->count);
    for (size_t i = 0; wanted && i < questions + columns->count; i++)
        wanted[i] = i < questions ? model->questions.items[i].quantity
                                  : columns->items[i - questions].quantity;
    const Network *network =
        wanted ? tabulate(job, model, &(Tabulation){questions + columns->count, wanted}) : NULL;
    if (network && network->is_cut)
        job_record(job, WALD_UNSUPPORTED, "a count has no upper bound");
    if (network && network->has_floor)
        job_record(job, WALD_UNSUPPORTED,
                   "the model's own evidence is too strong for one set of tables");
    return job_failed(job) ? NULL : network;
}

/* The tabulation knows which values can really occur, so it has the last word on the states. */
static bool find_slots(Job *job, const Network *network, Scorer *scorer) {
    Indices slots = {0};
    for (size_t i = 0; i < scorer->variable_count; i++) {
        Question question = network->model->questions.items[i];
        size_t index = network->variable_of[question.quantity];
        const Variable *variable = network_variable(network, index);
        scorer->variables[i] =
            scored_variable(job, network->model, question, variable->values, variable->count);
        size_t first_slot = scorer->junction->first_slot[index] + scorer->variables[i].is_condition;
        for (size_t state = 0; state < scorer->variables[i].state_count; state++)
            if (!PUSH(job, &slots, first_slot + state))
                return false;
    }
    scorer->slots = slots.items;
    scorer->row_length = slots.count + 1;
    double lanes = (double)scorer->junction->lanes;
    double batches = fmin(BLOCK_CELLS / lanes / (double)scorer->row_length,
                          BLOCK_CYCLES / (1 + scorer->junction->cycles));
    scorer->block_rows = (size_t)(ceil(batches) * lanes);
    return !job_failed(job);
}

static bool compile(Job *job, Scorer *scorer, size_t cases) {
    const Model *model = scorer->columns.model;
    if (job->settings.method == WALD_SIMULATION)
        return fail(job, WALD_UNSUPPORTED, "simulation was asked for");
    const Network *network = tabulate_for_cases(job, &scorer->columns);
    if (!network || !case_columns_bind(job, &scorer->columns, network))
        return false;
    bool *wanted = NEW(job, bool, network->variables.count);
    bool *observable = NEW(job, bool, network->variables.count);
    if (!wanted || !observable)
        return false;
    for (size_t i = 0; i < model->questions.count; i++)
        wanted[network->variable_of[model->questions.items[i].quantity]] = true;
    for (size_t i = 0; i < scorer->columns.count; i++)
        observable[scorer->columns.items[i].variable] = true;
    scorer->junction = junction_compile(
        job, network, &(JunctionRequest){wanted, observable, (double)cases, .in_lanes = cases > 2});
    return scorer->junction && find_slots(job, network, scorer);
}

static bool go_one_by_one(Job *job, Scorer *scorer) {
    const char *cause = job->error->message;
    scorer->one_by_one = text_format(job, "Each case is answered on its own: %.*s.",
                                     (int)strcspn(cause, ";"), cause);
    if (!scorer->one_by_one ||
        !(job_recover(job, WALD_UNSUPPORTED) || job_recover(job, WALD_TOO_LARGE)))
        return false;
    scorer->junction = NULL;
    scorer->block_rows = 1;
    scorer->row_length = 3;
    for (size_t i = 0; i < scorer->variable_count; i++)
        scorer->row_length += 2 * scorer->variables[i].state_count;
    return true;
}

const Scorer *scorer_new(Job *job, const wald_model *model, wald_strings expressions,
                         wald_cases cases, size_t expected_cases) {
    Scorer *scorer = NEW(job, Scorer, 1);
    const Model *asked = scorer ? choose_questions(job, model, expressions, scorer) : NULL;
    if (!asked || !case_columns_match(job, asked, cases, &scorer->columns))
        return NULL;
    Job attempt = job_fork(job);
    wald_variable *variables = scorer->variables;
    scorer->variables = COPY(&attempt, wald_variable, variables, scorer->variable_count);
    if (scorer->variables && compile(&attempt, scorer, expected_cases)) {
        job_merge(&attempt);
        return scorer;
    }
    job_end(&attempt, false);
    scorer->variables = variables;
    return go_one_by_one(job, scorer) ? scorer : NULL;
}

ScoreBlock *score_blocks_new(Job *job, const Scorer *scorer) {
    Propagation **runs =
        scorer->junction ? propagations_new(job, scorer->junction, SIZE_MAX) : NULL;
    ScoreBlock *blocks = NEW(job, ScoreBlock, job->settings.threads);
    for (size_t i = 0; i < job->settings.threads && !job_failed(job); i++) {
        blocks[i].rows = NEW(job, double, scorer->block_rows * scorer->row_length);
        blocks[i].errors = NEW(job, const char *, scorer->block_rows);
        blocks[i].run = runs ? runs[i] : NULL;
    }
    return job_failed(job) ? NULL : blocks;
}

/* ---- On the junction tree ---- */

static bool enter_case(Job *job, const Scorer *scorer, const Sheet *sheet, size_t row,
                       Propagation *run, size_t lane, const char **error) {
    *error = NULL;
    for (size_t i = 0; i < scorer->columns.count; i++) {
        const CaseColumn *column = &scorer->columns.items[i];
        uint32_t state;
        if (!case_state(job, scorer->columns.model, column, sheet, row, &state))
            return false;
        if (state == STATE_IMPOSSIBLE)
            *error = IMPOSSIBLE_CASE;
        else if (state != STATE_UNKNOWN)
            propagation_observe(run, lane, column->variable, state);
    }
    return true;
}

static bool score_together(Job *job, const Scorer *scorer, const Sheet *sheet, size_t first,
                           ScoreBlock *block) {
    Propagation *run = block->run;
    size_t lanes = scorer->junction->lanes;
    size_t probabilities = scorer->row_length - 1;
    for (size_t done = 0; done < block->count; done += lanes) {
        size_t used = block->count - done < lanes ? block->count - done : lanes;
        propagation_clear(run);
        for (size_t lane = 0; lane < used; lane++)
            if (!enter_case(job, scorer, sheet, first + done + lane, run, lane,
                            &block->errors[done + lane]))
                return false;
        propagate(run);
        for (size_t lane = 0; lane < used; lane++) {
            double *row = block->rows + (done + lane) * scorer->row_length;
            for (size_t i = 0; i < probabilities; i++)
                row[i] = run->posteriors[scorer->slots[i] * lanes + lane];
            row[probabilities] = run->log_evidence[lane];
            if (run->log_evidence[lane] == -INFINITY)
                block->errors[done + lane] = IMPOSSIBLE_CASE;
        }
    }
    return true;
}

/* ---- One by one ---- */

static const Model *observe_case(Job *job, const Scorer *scorer, const Sheet *sheet, size_t row) {
    Model *model = model_copy(job, scorer->columns.model);
    for (size_t i = 0; model && i < scorer->columns.count; i++) {
        const CaseColumn *column = &scorer->columns.items[i];
        double value;
        if (!case_value(job, model, column, sheet, row, &value))
            return NULL;
        if (isnan(value))
            continue;
        ExprId seen = expr_binary(job, model, OP_EQUAL, expr_quantity(job, model, column->quantity),
                                  expr_number(job, model, value));
        if (job_failed(job) || !model_observe(job, model, seen, (Place){0}))
            return NULL;
    }
    return model;
}

static wald_estimate probability_of(const wald_belief *belief, wald_value state) {
    for (size_t i = 0; i < belief->outcome_count; i++) {
        wald_value value = belief->outcomes[i].value;
        if (state.label ? value.label && strcmp(value.label, state.label) == 0
                        : !value.label && value.number == state.number)
            return belief->outcomes[i].probability;
    }
    return (wald_estimate){belief->outcome_count ? 0 : NAN};
}

static void copy_beliefs(const Scorer *scorer, const wald_beliefs *beliefs, double *row) {
    for (size_t i = 0; i < scorer->variable_count; i++) {
        const wald_variable *variable = &scorer->variables[i];
        for (size_t state = 0; state < variable->state_count; state++) {
            wald_estimate probability =
                probability_of(&beliefs->beliefs[i], variable->states[state]);
            row[state] = probability.value;
            row[variable->state_count + state] = probability.se;
        }
        row += 2 * variable->state_count;
    }
    row[0] = beliefs->log_evidence.value;
    row[1] = beliefs->log_evidence.se;
    row[2] = beliefs->method;
}

/* What is wrong with this case alone does not stop the others. */
static bool score_alone(Job *job, const Scorer *scorer, const Sheet *sheet, size_t row,
                        ScoreBlock *block) {
    Job scratch = job_fork(job);
    const Model *model = observe_case(&scratch, scorer, sheet, row);
    wald_beliefs beliefs = {0};
    block->errors[0] = NULL;
    if (model && query_model(&scratch, model, &beliefs)) {
        copy_beliefs(scorer, &beliefs, block->rows);
        return job_end(&scratch, true);
    }
    block->failure = *job->error;
    block->errors[0] =
        block->failure.status == WALD_IMPOSSIBLE ? IMPOSSIBLE_CASE : block->failure.message;
    return job_end(&scratch, job_recover(job, WALD_IMPOSSIBLE) || job_recover(job, WALD_NO_ANSWER));
}

bool score_block(Job *job, const Scorer *scorer, const Sheet *sheet, size_t index,
                 ScoreBlock *block) {
    size_t first = index * scorer->block_rows;
    block->count = sheet->row_count - first < scorer->block_rows ? sheet->row_count - first
                                                                 : scorer->block_rows;
    return scorer->junction ? score_together(job, scorer, sheet, first, block)
                            : score_alone(job, scorer, sheet, first, block);
}

/* ---- All rows at once, for the public API ---- */

typedef struct Gathering {
    const Scorer *scorer;
    const Sheet *sheet;
    ScoreBlock *blocks;
    wald_scores *scores;
} Gathering;

/* Takes one run of a row, and gives the next. */
static const double *take_estimates(const Scorer *scorer, const double *row, size_t count,
                                    bool failed, wald_estimate *to) {
    for (size_t i = 0; i < count; i++)
        to[i] = failed ? (wald_estimate){NAN, NAN}
                       : (wald_estimate){row[i], scorer->one_by_one ? row[count + i] : 0};
    return row + (scorer->one_by_one ? 2 * count : count);
}

static bool gather_block(Job *worker, void *context, size_t index) {
    const Gathering *gathering = context;
    const Scorer *scorer = gathering->scorer;
    wald_scores *scores = gathering->scores;
    ScoreBlock *block = &gathering->blocks[worker->worker];
    if (!score_block(worker, scorer, gathering->sheet, index, block))
        return false;
    for (size_t i = 0, at = index * scorer->block_rows; i < block->count; i++, at++) {
        const double *row = block->rows + i * scorer->row_length;
        const char *error = block->errors[i];
        scores->errors[at] =
            error == block->failure.message ? text_duplicate(worker, error) : error;
        for (size_t j = 0; j < scorer->variable_count; j++) {
            size_t states = scorer->variables[j].state_count;
            row = take_estimates(scorer, row, states, error,
                                 scores->variables[j].probabilities + at * states);
        }
        take_estimates(scorer, row, 1, error, &scores->log_evidence[at]);
    }
    return !job_failed(worker);
}

static bool gather(Job *job, const Scorer *scorer, const Sheet *sheet, wald_scores *scores) {
    size_t cases = sheet->row_count;
    *scores = (wald_scores){cases,
                            scorer->variable_count,
                            NEW(job, wald_scored_variable, scorer->variable_count),
                            NEW(job, wald_estimate, cases),
                            NEW(job, const char *, cases),
                            {scorer->one_by_one != NULL, &scorer->one_by_one}};
    for (size_t i = 0; scores->variables && i < scorer->variable_count; i++)
        scores->variables[i] = (wald_scored_variable){
            scorer->variables[i],
            NEW(job, wald_estimate, cases * scorer->variables[i].state_count)};
    Job scratch = job_fork(job);
    Gathering gathering = {scorer, sheet, score_blocks_new(&scratch, scorer), scores};
    job->settings.threads = scratch.settings.threads;
    return job_end(&scratch, gathering.blocks && parallel_for(job, "scoring cases",
                                                              score_block_count(scorer, sheet),
                                                              gather_block, &gathering));
}

wald_scores *wald_score_cases(const wald_model *model, wald_strings expressions, wald_cases cases,
                              const wald_settings *settings, wald_error *error) {
    Job job = job_begin(settings, error);
    wald_scores *scores = NEW_RESULT(&job, wald_scores);
    const Scorer *scorer =
        scores ? scorer_new(&job, model, expressions, cases, cases.table->row_count) : NULL;
    return job_finish(&job, scorer && gather(&job, scorer, cases.table, scores) ? scores : NULL);
}
