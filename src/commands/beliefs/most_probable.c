/* query --most-probable */
#include <math.h>

#include "commands/beliefs/query.h"
#include "wald/network.h"

enum { MOST_IN_HEADLINE = 8 };

static void put_headline(Document *doc, const wald_explanation *found) {
    size_t open = 0;
    for (size_t i = 0; i < found->count; i++)
        open += !found->assignments[i].is_observed;
    if (open == 0) {
        headline(doc, "Nothing is left to explain.");
        return;
    }
    if (open > MOST_IN_HEADLINE) {
        headline(doc, "The table gives the most probable joint state of all %s quantities.",
                 show_count(doc, found->count));
        return;
    }
    const char *states = "";
    for (size_t i = 0, listed = 0; i < found->count; i++)
        if (!found->assignments[i].is_observed)
            states =
                phrase(doc, "%s%s%s = %s", states, list_separator(listed++, open, " and "),
                       found->assignments[i].name, show_value(doc, found->assignments[i].value));
    headline(doc, "The most probable explanation is %s.", states);
}

bool query_most_probable(Job *job, const Call *call, Document *doc) {
    if (arg_given(call, "expression"))
        return fail(job, WALD_BAD_USAGE,
                    "--most-probable explains every quantity at once; leave out the names");
    const wald_model *model = arg_model(job, call);
    const wald_explanation *found =
        model ? keep(job, wald_most_probable(model, &job->settings, job->error)) : NULL;
    if (!found)
        return false;
    put_method(doc, WALD_EXACT, 0);
    put_headline(doc, found);
    Node *assignment = put_object(doc->root, "assignment");
    Node *rows = aside_object(doc);
    for (size_t i = 0; i < found->count; i++) {
        const wald_assignment *each = &found->assignments[i];
        put_value(assignment, each->name, each->value);
        Node *row = put_object(rows, each->name);
        put_value(row, "state", each->value);
        put_string(row, "source", each->is_observed ? "observed" : "inferred");
    }
    put_number(doc->root, "log_probability", found->log_probability);
    put_number(doc->root, "log_evidence", found->log_evidence);
    add_table(doc, rows,
              COLUMNS({"name", "Quantity", AS_KEY}, {"state", "State"}, {"source", "Source"}));
    double posterior = exp(fmin(found->log_probability - found->log_evidence, 0));
    say(doc,
        "Given the evidence, its probability is %s. The log of its probability jointly with the "
        "evidence is %s.",
        posterior > 1e-300 ? show_percent(doc, posterior) : "too small to show",
        show_number(doc, found->log_probability));
    return true;
}
