/* wald fit */
#include "commands/operation.h"
#include "wald/network.h"

static void put_headline(Document *doc, const wald_fitted *fitted, const char *path) {
    headline(doc, "Fitted %s table%s to %s case%s, and wrote %s.",
             show_count(doc, fitted->table_count), plural(fitted->table_count),
             show_count(doc, fitted->case_count), plural(fitted->case_count), path);
    if (fitted->incomplete_count > 0)
        headline(doc, "EM filled the gaps in %s of the cases, and settled after %s iteration%s.",
                 show_count(doc, fitted->incomplete_count), show_count(doc, fitted->iterations),
                 plural(fitted->iterations));
}

static void put_tables(Document *doc, const wald_fitted *fitted) {
    Node *tables = put_object(doc->root, "tables");
    size_t unseen = 0;
    for (size_t i = 0; i < fitted->table_count; i++) {
        const wald_fitted_table *table = &fitted->tables[i];
        Node *row = put_object(tables, table->variable.name);
        put_strings(row, "parents", table->parents);
        put_count(row, "states", table->variable.state_count);
        put_count(row, "rows", table->rows);
        put_count(row, "unseen_rows", table->unseen_rows);
        put_numbers(row, "cells", table->cells, table->rows * table->variable.state_count);
        unseen += table->unseen_rows;
    }
    add_table(doc, tables,
              COLUMNS({"name", "Quantity", AS_KEY}, {"states", "States"}, {"rows", "Rows"},
                      {"unseen_rows", "Rows with no case"}));
    say(doc, "The log likelihood of the cases is %s.%s", show_number(doc, fitted->log_likelihood),
        unseen ? " In a row with no case, all states are equally likely." : "");
}

static bool run(Job *job, const Call *call, Document *doc) {
    const wald_model *model = arg_model(job, call);
    const wald_table *cases = model ? arg_table(job, call, "cases") : NULL;
    const char *path = arg_text(call, "out");
    const wald_fitted *fitted =
        cases
            ? keep(job, wald_fit(model, (wald_cases){cases, arg_strings(call, "ignore")},
                                 arg_number(call, "prior-count"), path, &job->settings, job->error))
            : NULL;
    if (!fitted)
        return false;
    put_headline(doc, fitted, path);
    put_string(doc->root, "file", path);
    put_count(doc->root, "cases", fitted->case_count);
    put_count(doc->root, "incomplete_cases", fitted->incomplete_count);
    put_count(doc->root, "iterations", fitted->iterations);
    put_number(doc->root, "log_likelihood", fitted->log_likelihood);
    put_tables(doc, fitted);
    say_each(doc, fitted->notes);
    return true;
}

const Operation fit_operation = {
    {"fit", "Learn a network's tables from cases",
     "The model gives the graph and the states; its own probabilities are ignored. Each cell "
     "becomes its count plus the prior count, over the row's total.\n"
     "Where a case has empty cells, or a quantity has no column, EM works with expected counts "
     "until no cell moves by 1e-8.",
     "wald fit examples/clinic.bif --cases examples/patients.csv --out fitted.bif"},
    PARAMETERS(
        {"cases", WALD_TABLE_FILE, "FILE",
         "A table with a row for each case and a column for each quantity", .required = true},
        {"out", WALD_FILE, "OUT", "The network to write, in any format of convert",
         .required = true},
        {"ignore", WALD_NAMES, "A,B", "Columns of the cases that are not findings, such as an id"},
        {"prior-count", WALD_NUMBER, "X", "Added to the count of every cell", "1"}),
    .takes = TAKES_NO_REPORT | TAKES_MODEL | TAKES_GRAPH_ONLY | TAKES_TABLES | TAKES_THREADS |
             TAKES_SEED,
    .run = run};
