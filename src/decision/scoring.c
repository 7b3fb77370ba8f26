#include "decision/scoring.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "base/text.h"
#include "decision/query.h"
#include "exact/outcomes.h"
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

static bool add_question(Job *job, Model *model, Question question, Scorer *scorer) {
    Values values = {0};
    if (!model_quantity_values(job, model, question.quantity, MOST_STATES, &values))
        return false;
    scorer->variables[scorer->variable_count++] =
        scored_variable(job, model, question, values.items, values.count);
    return !job_failed(job) && PUSH(job, &model->questions, question);
}

static bool ask_named(Job *job, Model *model, const Model *asked, Scorer *scorer) {
    Map texts = {0};
    scorer->variables = NEW(job, wald_variable, asked->questions.count);
    for (size_t i = 0; i < asked->questions.count && !job_failed(job); i++) {
        Question question = asked->questions.items[i];
        if (map_get_name(&texts, question.text) == NO_INDEX &&
            map_put_name(job, &texts, question.text, i))
            add_question(job, model, question, scorer);
    }
    return !job_failed(job);
}

/* A number with too many values to list would make every case a slow and rough query of its own, so
 * those are left out if any other quantity is more than a column of findings. */
static bool ask_all(Job *job, Model *model, Scorer *scorer) {
    Indices all = {0};
    bool *is_column = NEW(job, bool, model->quantities.count);
    if (!is_column || !model_varying(job, model, &all))
        return false;
    for (size_t i = 0; i < scorer->columns.count; i++)
        is_column[scorer->columns.items[i].quantity] = true;
    scorer->variables = NEW(job, wald_variable, all.count);
    bool lists_enough = false;
    for (size_t i = 0; i < all.count; i++) {
        Question question = {model_quantity(model, all.items[i])->name, all.items[i]};
        if (!scorer->variables || !add_question(job, model, question, scorer))
            return false;
        lists_enough |= scorer->variables[i].state_count && !is_column[question.quantity];
    }
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++)
        if (scorer->variables[i].state_count || !lists_enough) {
            scorer->variables[kept] = scorer->variables[i];
            model->questions.items[kept++] = model->questions.items[i];
        }
    scorer->variable_count = model->questions.count = kept;
    return !job_failed(job);
}

static bool choose_questions(Job *job, const wald_model *handle, wald_strings expressions,
                             wald_cases cases, Scorer *scorer) {
    const Model *asked = source_vary(job, handle, &(Variation){.questions = expressions});
    Model *model = asked ? model_copy(job, asked) : NULL;
    if (!model || !case_columns_match(job, model, cases, &scorer->columns))
        return false;
    model->questions.count = 0;
    return expressions.count ? ask_named(job, model, asked, scorer) : ask_all(job, model, scorer);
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

static int by_value(const void *a, const void *b) {
    double first = ((const RankedState *)a)->value, second = ((const RankedState *)b)->value;
    return COMPARE(first, second);
}

/* Makes room for the summary of the variable whose probabilities end `slots`. */
static bool add_number(Job *job, Scorer *scorer, const wald_variable *variable, Indices *slots) {
    size_t count = variable->state_count;
    ScoredNumber number = {count, slots->count, NEW(job, RankedState, count)};
    if (!number.states)
        return false;
    for (size_t i = 0; i < count; i++)
        number.states[i] = (RankedState){variable->states[i].number, slots->count - count + i};
    qsort(number.states, count, sizeof *number.states, by_value);
    for (size_t i = 0; i < SUMMARY_FIGURES; i++)
        if (!PUSH(job, slots, 0))
            return false;
    scorer->most_states = MAX(count, scorer->most_states);
    return PUSH(job, &scorer->numbers, number);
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
        if (job_failed(job) || (scorer->variables[i].is_number &&
                                !add_number(job, scorer, &scorer->variables[i], &slots)))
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
    if (!scorer->one_by_one || !job_recover_from_method(job))
        return false;
    scorer->junction = NULL;
    scorer->block_rows = 1;
    scorer->row_length = 3;
    for (size_t i = 0; i < scorer->variable_count; i++)
        scorer->row_length += 2 * figure_count(&scorer->variables[i]);
    return true;
}

const Scorer *scorer_new(Job *job, const wald_model *model, wald_strings expressions,
                         wald_cases cases, size_t expected_cases) {
    Scorer *scorer = NEW(job, Scorer, 1);
    if (!scorer || !choose_questions(job, model, expressions, cases, scorer))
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
        blocks[i].outcomes = NEW(job, wald_outcome, scorer->most_states);
        blocks[i].run = runs ? runs[i] : NULL;
    }
    return job_failed(job) ? NULL : blocks;
}

/* In the order of a row. */
static wald_estimate *summary_figure(wald_summary *summary, size_t index) {
    if (index < 2)
        return index ? &summary->sd : &summary->mean;
    size_t rank = index - 2;
    return &summary->quantiles[rank == 0 ? WALD_MEDIAN : rank - (rank <= WALD_MEDIAN)];
}

/* ---- On the junction tree ---- */

static void summarize_number(const ScoredNumber *number, wald_outcome *outcomes, double *row) {
    for (size_t i = 0; i < number->count; i++)
        outcomes[i] =
            (wald_outcome){{.number = number->states[i].value}, {row[number->states[i].at]}};
    wald_summary summary = summarize_outcomes(outcomes, number->count);
    for (size_t i = 0; i < SUMMARY_FIGURES; i++)
        row[number->summary_at + i] = summary_figure(&summary, i)->value;
}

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
    size_t figures = scorer->row_length - 1;
    for (size_t done = 0; done < block->count; done += lanes) {
        size_t used = MIN(block->count - done, lanes);
        propagation_clear(run);
        for (size_t lane = 0; lane < used; lane++)
            if (!enter_case(job, scorer, sheet, first + done + lane, run, lane,
                            &block->errors[done + lane]))
                return false;
        propagate(run);
        for (size_t lane = 0; lane < used; lane++) {
            double *row = block->rows + (done + lane) * scorer->row_length;
            for (size_t i = 0; i < figures; i++)
                row[i] = run->posteriors[scorer->slots[i] * lanes + lane];
            for (size_t i = 0; i < scorer->numbers.count; i++)
                summarize_number(&scorer->numbers.items[i], block->outcomes, row);
            row[figures] = run->log_evidence[lane];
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
        if (values_equal(state, value))
            return belief->outcomes[i].probability;
    }
    return (wald_estimate){belief->outcome_count ? 0 : NAN};
}

static void copy_beliefs(const Scorer *scorer, const wald_beliefs *beliefs, double *row) {
    for (size_t i = 0; i < scorer->variable_count; i++) {
        const wald_variable *variable = &scorer->variables[i];
        wald_belief belief = beliefs->beliefs[i];
        size_t states = variable->state_count, count = figure_count(variable);
        for (size_t k = 0; k < count; k++) {
            wald_estimate figure = k < states         ? probability_of(&belief, variable->states[k])
                                   : belief.is_number ? *summary_figure(&belief.summary, k - states)
                                                      : (wald_estimate){NAN};
            row[k] = figure.value;
            row[count + k] = figure.se;
        }
        row += 2 * count;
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
    block->count = MIN(sheet->row_count - first, scorer->block_rows);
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

/* Figure `index` of a run of `count` in a row. */
static wald_estimate estimate_at(const Scorer *scorer, const double *run, size_t count,
                                 size_t index, bool failed) {
    return failed ? (wald_estimate){NAN, NAN}
                  : (wald_estimate){run[index], scorer->one_by_one ? run[count + index] : 0};
}

/* Takes one variable's run of a row, and gives the next. */
static const double *take_figures(const Scorer *scorer, const double *run, bool failed,
                                  const wald_scored_variable *to, size_t at) {
    size_t states = to->variable.state_count, count = figure_count(&to->variable);
    for (size_t i = 0; i < count; i++)
        *(i < states ? &to->probabilities[at * states + i]
                     : summary_figure(&to->summaries[at], i - states)) =
            estimate_at(scorer, run, count, i, failed);
    return run + (scorer->one_by_one ? 2 * count : count);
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
        for (size_t j = 0; j < scorer->variable_count; j++)
            row = take_figures(scorer, row, error, &scores->variables[j], at);
        scores->log_evidence[at] = estimate_at(scorer, row, 1, 0, error);
    }
    return !job_failed(worker);
}

static bool gather(Job *job, const Scorer *scorer, const Sheet *sheet, wald_scores *scores) {
    size_t cases = sheet->row_count;
    *scores = (wald_scores){.case_count = cases,
                            .variable_count = scorer->variable_count,
                            .variables = NEW(job, wald_scored_variable, scorer->variable_count),
                            .log_evidence = NEW(job, wald_estimate, cases),
                            .errors = NEW(job, const char *, cases),
                            .notes = {scorer->one_by_one != NULL, &scorer->one_by_one}};
    for (size_t i = 0; scores->variables && i < scorer->variable_count; i++)
        scores->variables[i] = (wald_scored_variable){
            scorer->variables[i], NEW(job, wald_estimate, cases * scorer->variables[i].state_count),
            scorer->variables[i].is_number ? NEW(job, wald_summary, cases) : NULL};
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
