/* wald voi: its options, for a model or for a table of draws. */
#include "commands/decisions/voi.h"

#include <string.h>

#include "base/map.h"
#include "commands/decisions/charts.h"

static bool read_groups(Job *job, const Call *call, wald_information_request *request) {
    wald_strings typed = arg_strings(call, "about");
    wald_strings *groups = NEW(job, wald_strings, typed.count);
    const char **names = NEW(job, const char *, typed.count);
    Map seen = {0};
    for (size_t i = 0; !job_failed(job) && i < typed.count; i++) {
        if (map_get_name(&seen, typed.items[i]) != NO_INDEX ||
            !map_put_name(job, &seen, typed.items[i], i))
            continue;
        names[request->group_count] = typed.items[i];
        groups[request->group_count++] = split_names(job, typed.items[i]);
    }
    request->groups = groups;
    request->group_names = names;
    return !job_failed(job);
}

static bool read_grid(Job *job, const char *over, wald_information_request *request) {
    const char *values;
    if (!split_assignment(job, over, strrchr(over, '='), "--over n=10:200:10", &request->over,
                          &values))
        return false;
    NumberList grid = parse_numbers(job, "over", values);
    request->grid_count = grid.count;
    request->grid = grid.items;
    return !job_failed(job);
}

static bool read_request(Job *job, const Call *call, wald_information_request *request) {
    *request = (wald_information_request){.cost = arg_text(call, "cost"),
                                          .population = arg_number(call, "population")};
    if (request->population <= 0)
        return fail(job, WALD_BAD_USAGE, "--population must be above 0");
    return read_groups(job, call, request) &&
           (!arg_given(call, "over") || read_grid(job, arg_text(call, "over"), request));
}

static wald_information *from_samples(Job *job, const Call *call,
                                      const wald_information_request *request,
                                      wald_samples *samples) {
    static const char *const model_only[] = {"model",          "given", "likelihood", "do",
                                             "limited-memory", "draws", "precision",  "method"};
    for (size_t i = 0; i < COUNT_OF(model_only); i++)
        if (!arg_excludes(job, call, "samples", model_only[i]))
            return NULL;
    NumberList prices = arg_numbers(call, "price");
    *samples = (wald_samples){arg_table(job, call, "samples"),
                              arg_strings(call, "options"),
                              arg_given(call, "minimize"),
                              arg_strings(call, "costs"),
                              arg_strings(call, "effects"),
                              prices.count,
                              prices.items,
                              arg_text(call, "study"),
                              arg_strings(call, "set")};
    return samples->table ? wald_voi_samples(samples, request, &job->settings, job->error) : NULL;
}

static wald_information *from_model(Job *job, const Call *call,
                                    const wald_information_request *request) {
    static const char *const sample_only[] = {"options", "costs", "effects",
                                              "price",   "study", "minimize"};
    for (size_t i = 0; i < COUNT_OF(sample_only); i++)
        if (!arg_needs(job, call, sample_only[i], "samples"))
            return NULL;
    const wald_model *model = arg_model(job, call);
    return model ? wald_voi(model, request, &job->settings, job->error) : NULL;
}

static bool run(Job *job, const Call *call, Document *doc) {
    wald_information_request request;
    if (!read_request(job, call, &request))
        return false;
    wald_samples samples = {0};
    VoiReport report = {
        doc,
        keep(job, arg_given(call, "samples") ? from_samples(job, call, &request, &samples)
                                             : from_model(job, call, &request)),
        request.over, request.cost != NULL, request.cost || arg_given(call, "population")};
    if (!report.result)
        return false;
    report.is_over_prices = !report.over && report.result->point_count > 0;
    if (report.is_over_prices)
        report.over = "price";
    voi_report(&report);
    add_sample_plane(doc, &samples);
    return true;
}

const Operation voi_operation = {
    {"voi", "Find what more information is worth, and the best size for a study",
     "The value of information is the gain from knowing something before deciding. Ask about an "
     "input (EVPPI), or about a study's result that the model declares (EVSI). With no --about, "
     "each uncertain quantity is valued alone.\n"
     "--over repeats the question for each value of a constant. With --about and --cost it finds "
     "the best sample size; alone, it gives the chance that each option is best.\n"
     "--samples takes the place of a model: a table of draws made elsewhere, one a row.",
     "wald voi examples/trial-size.wald --about trial_mean --over n=20:400:20 --cost '50000 + "
     "2000*n' --population 10000\n"
     "wald voi --samples examples/treatment-draws.csv --options standard,new --about efficacy "
     "--about p_side_effect"},
    PARAMETERS(
        {"about", WALD_TEXT, "A[,B]", "What would be learned; commas join what is learned together",
         .repeatable = true},
        {"cost", WALD_TEXT, "EXPR", "What the information costs; it may use the model's constants"},
        {"population", WALD_NUMBER, "N", "How many times the decision is made", "1"},
        {"over", WALD_TEXT, "NAME=GRID", "Repeat for each value of a constant: n=10:200:10"},
        {"samples", WALD_TABLE_FILE, "FILE", "A table of draws, in place of a model"},
        {"options", WALD_NAMES, "A,B", "The options' columns of net benefit, or their names"},
        {"minimize", WALD_FLAG, NULL, "The columns of --options are losses"},
        {"costs", WALD_NAMES, "A,B", "The options' columns of costs"},
        {"effects", WALD_NAMES, "A,B", "The options' columns of effects"},
        {"price", WALD_NUMBERS, "GRID", "What one unit of effect is worth"},
        {"study", WALD_TEXT, "TEXT", "A study over the columns: 'y ~ binomial(n, p)'"}),
    .takes = TAKES_MODEL | TAKES_SIMULATION | TAKES_TABLES,
    .run = run};
