/* BIF as bnlearn writes it, with a labelled row for each combination of the parents' states. */
#include <string.h>

#include "formats/networks/writers.h"

static void emit_word(Output *out, const char *word) {
    if (strpbrk(word, " {}()[];,|\"") || strstr(word, "//") || strstr(word, "/*") ||
        strstr(word, NO_BREAK_SPACE))
        emit_quoted(out, word);
    else
        emit(out, word);
}

static void write_variable(Output *out, const NetNode *node) {
    emit(out, "variable ");
    emit_word(out, node->name);
    text_print(out->job, &out->text, " {\n  type discrete [ %zu ] { ", node->states.count);
    for (size_t i = 0; i < node->states.count; i++) {
        emit(out, i ? ", " : "");
        emit_word(out, node->states.items[i]);
    }
    emit(out, " };\n}\n");
}

static void write_probability(Output *out, const NetNode *node) {
    emit(out, "probability ( ");
    emit_word(out, node->name);
    for (size_t i = 0; i < node->parents.count; i++) {
        emit(out, i ? ", " : " | ");
        emit_word(out, node_parent(out->network, node, i)->name);
    }
    emit(out, " ) {\n");
    size_t *states = NEW(out->job, size_t, node->parents.count);
    for (size_t at = 0; states && at < node->cells.count; at += node_width(node)) {
        for (size_t i = 0; i < node->parents.count; i++) {
            emit(out, i ? ", " : "  (");
            emit_word(out, node_parent(out->network, node, i)->states.items[states[i]]);
        }
        emit(out, node->parents.count ? ") " : "  table ");
        emit_numbers(out, node->cells.items + at, node_width(node), ", ");
        emit(out, ";\n");
        node_next_row(out->network, node, states);
    }
    emit(out, "}\n");
}

bool bif_write(Output *out) {
    const NetNode *nodes = out->network->nodes.items;
    size_t count = out->network->nodes.count;
    for (size_t i = 0; i < count; i++)
        if (nodes[i].kind != NODE_CHANCE)
            return fail_at(out->job, nodes[i].place,
                           "cannot write the %s '%s' as BIF, which has only chance nodes; use "
                           ".bifxml, .net or .xdsl",
                           nodes[i].kind == NODE_DECISION ? "decision" : "utility", nodes[i].name);
    emit(out, "network unknown {\n}\n");
    for (size_t i = 0; i < count; i++)
        write_variable(out, &nodes[i]);
    for (size_t i = 0; i < count; i++)
        write_probability(out, &nodes[i]);
    return !job_failed(out->job);
}
