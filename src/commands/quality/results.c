#include "commands/quality/results.h"

#include <math.h>

#include "base/text.h"

void put_exact(Document *doc) {
    put_exactness(doc, true);
}

void put_exactness(Document *doc, bool is_exact) {
    put_string(doc->root, "method", is_exact ? "exact" : "approximation");
}

void put_verdict(Document *doc, wald_verdict verdict) {
    static const char *const words[] = {"continue", "accept", "reject"};
    put_string(doc->root, "decision", words[verdict]);
}

const char *put_stop(Document *doc, const wald_sprt_run *run) {
    static const char *const verdicts[] = {"No decision after", "Accept the null at",
                                           "Reject the null at"};
    put_verdict(doc, run->decision);
    put_number(doc->root, "stopped_at", run->decision == WALD_CONTINUE ? NAN : (double)run->rows);
    return phrase(doc, "%s row %s", verdicts[run->decision], show_count(doc, run->rows));
}

const char *sum_name(wald_observation family) {
    static const char *const names[] = {"the number of defectives (1s)", "the total count",
                                        "the sum", "the total time"};
    return names[family];
}

const Node *put_rows(Document *doc, const char *key, const uint64_t *rows, size_t count) {
    return PUT_RECORDS(doc->root, key, rows, count, FIELDS({NULL, 0, FIELD_COUNT}));
}

const char *show_rows(Document *doc, const uint64_t *rows, size_t count,
                      const char *const *labels) {
    enum { MOST = 12 };
    const char *text = phrase(doc, "row%s ", plural(count));
    for (size_t i = 0; i < count && i < MOST; i++)
        text = phrase(doc, "%s%s%zu%s", text, list_separator(i, count, " and "), (size_t)rows[i],
                      labels ? phrase(doc, " (%s)", labels[rows[i] - 1]) : "");
    return count > MOST ? phrase(doc, "%s and %s more", text, show_count(doc, count - MOST)) : text;
}

static bool same_limit(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

#define BOUNDARY_FIELDS                                                                            \
    FIELDS(FIELD(wald_boundary, n), FIELD(wald_boundary, accept), FIELD(wald_boundary, reject))

const Node *put_boundary(Job *job, Document *doc, const wald_boundary *rows, size_t count,
                         bool accepts_low, bool shows) {
    const Node *all = PUT_RECORDS(doc->root, "boundary", rows, count, BOUNDARY_FIELDS);
    if (!shows)
        return all;
    set_csv_table(doc, all, COLUMNS({"n"}, {"accept"}, {"reject"}));
    wald_boundary *changes = NEW(job, wald_boundary, count);
    size_t kept = 0;
    for (size_t i = 0; changes && i < count; i++)
        if (i == 0 || !same_limit(rows[i].accept, rows[i - 1].accept) ||
            !same_limit(rows[i].reject, rows[i - 1].reject))
            changes[kept++] = rows[i];
    add_table(doc, PUT_RECORDS(aside_object(doc), "changes", changes, kept, BOUNDARY_FIELDS),
              COLUMNS({"n", kept < count ? "From n" : "n"},
                      {"accept", accepts_low ? "Accept at most" : "Accept at least"},
                      {"reject", accepts_low ? "Reject at least" : "Reject at most"}));
    return all;
}
