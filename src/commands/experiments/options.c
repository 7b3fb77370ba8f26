#include "commands/experiments/options.h"

#include "adaptive/log.h"
#include "table/table.h"

wald_experiment *open_experiment(Job *job, const Call *call) {
    return keep(job, wald_experiment_open(arg_text(call, "file"), &job->settings, job->error));
}

/* A column that goes by another name is the usual case, so the refusal names the option. */
static bool check_column(Job *job, const Call *call, const Sheet *sheet, const char *option,
                         const char *usual) {
    return !arg_text(call, option) || arg_given(call, option) ||
           sheet_column(job, sheet, usual) != NO_INDEX ||
           fail_further(job, " (--%s names another)", option);
}

/* An export leaves the cell empty for a visitor who bought nothing, or whose reward is not yet in.
 */
static void advise_on_missing(Job *job, const Call *call, const Sheet *sheet) {
    const char *name = arg_text(call, "reward-column");
    size_t column = name ? sheet_find(sheet, name) : NO_INDEX;
    if (column == NO_INDEX || sheet_field(sheet, column) != job->error->column)
        return;
    for (size_t row = 0; row < sheet->row_count; row++)
        if (sheet_line(sheet, row) == job->error->line && log_lacks_reward(sheet, row, column))
            job_record_further(job, "; add --missing-as-zero if that means no reward, or delete "
                                    "the rows whose reward is unknown");
}

const wald_log *read_log(Job *job, const Call *call, const char *name, bool is_whole_log) {
    const wald_table *table = arg_table(job, call, name);
    if (!table || !check_column(job, call, table, "arm-column", "arm") ||
        !check_column(job, call, table, "reward-column", "reward"))
        return NULL;
    bool is_usual =
        is_whole_log && !arg_given(call, "arm-column") && !arg_given(call, "reward-column");
    const wald_log *log =
        keep(job, wald_log_read(table, is_usual ? NULL : arg_text(call, "arm-column"),
                                is_usual ? NULL : arg_text(call, "reward-column"),
                                arg_given(call, "missing-as-zero"), &job->settings, job->error));
    if (!log && !arg_given(call, "missing-as-zero"))
        advise_on_missing(job, call, table);
    return log;
}

bool read_level(Job *job, const Call *call, double *level) {
    *level = arg_number(call, "level");
    return *level > 0 || fail(job, WALD_BAD_INPUT, "--level must be above 0, such as 95%%");
}

bool read_reward_kind(Job *job, const Call *call, wald_reward *reward) {
    if (arg_given(call, "reward"))
        *reward = (wald_reward)arg_choice(call, "reward");
    return *reward == WALD_BINARY_REWARD || !arg_given(call, "prior") ||
           fail(job, WALD_BAD_USAGE,
                "--prior is for binary rewards; normal ones have a flat prior");
}
