/* A network in the model language, with a nested `case` for each table. */
#include "base/digits.h"
#include "formats/networks/writers.h"

/* Reserved words, and those that are special at the start of a statement or in a distribution. */
static const char *const SPECIAL[] = {
    "if",      "then",    "else",           "case",     "and",      "or",   "not",   "in",
    "for",     "when",    "knowing",        "true",     "false",    "TRUE", "FALSE", "inf",
    "decide",  "observe", "correlate",      "maximize", "minimize", "data", "index", "weights",
    "between", "rest",    "risk_tolerance", NULL};

static bool is_plain(const char *word) {
    return is_identifier(word) && !is_among(word, SPECIAL);
}

static void emit_name(Output *out, const NetNode *node) {
    emit_between(out, is_plain(node->name) ? "" : "`", node->name);
}

static void emit_state(Output *out, const NetNode *node, size_t state) {
    const char *text = node->states.items[state];
    if (node->has_numbers ||
        (is_plain(text) && map_get_name(&out->network->names, text) == NO_INDEX))
        emit(out, text);
    else
        emit_quoted(out, text);
}

static void write_row(Output *out, const NetNode *node, const double *row) {
    if (node->kind == NODE_UTILITY) {
        emit_numbers(out, row, 1, "");
        return;
    }
    for (size_t i = 0; i < node->states.count; i++) {
        emit(out, i ? ", " : "{");
        emit_state(out, node, i);
        emit(out, ": ");
        emit_numbers(out, row + i, 1, "");
    }
    emit(out, "}");
}

static void start_line(Output *out, size_t depth) {
    emit(out, "\n");
    emit_repeated(out, "  ", depth);
}

static void write_table(Output *out, const NetNode *node) {
    size_t count = node->parents.count, *states = NEW(out->job, size_t, count);
    emit_name(out, node);
    emit(out, node->kind == NODE_UTILITY ? " = " : " ~ ");
    size_t open = 0;
    for (size_t at = 0; states && at < node->cells.count; at += node_width(node)) {
        for (size_t i = open ? open - 1 : 0; i < count; i++) {
            const NetNode *parent = node_parent(out->network, node, i);
            if (i >= open) {
                emit(out, "case ");
                emit_name(out, parent);
                emit(out, " {");
            }
            start_line(out, i + 1);
            emit_state(out, parent, states[i]);
            emit(out, ": ");
        }
        write_row(out, node, node->cells.items + at);
        size_t changed = node_next_row(out->network, node, states);
        open = changed == NO_INDEX ? 0 : changed + 1;
        for (size_t i = count; i-- > open;) {
            start_line(out, i);
            emit(out, "}");
        }
    }
}

static void write_decision(Output *out, const NetNode *node) {
    emit(out, "decide ");
    emit_name(out, node);
    for (size_t i = 0; i < node->states.count; i++) {
        emit(out, i ? ", " : " in {");
        emit_state(out, node, i);
    }
    emit(out, "}");
    for (size_t i = 0; i < node->parents.count; i++) {
        emit(out, i ? ", " : " knowing ");
        emit_name(out, node_parent(out->network, node, i));
    }
}

static void write_finding(Output *out, const NetNode *node) {
    emit(out, "observe ");
    emit_name(out, node);
    emit(out, " == ");
    (node->has_numbers ? emit : emit_quoted)(out, node->finding);
    emit(out, "\n");
}

static void write_objective(Output *out) {
    const Net *network = out->network;
    const char *before = network->minimizing ? "\nminimize " : "\nmaximize ";
    size_t length = out->text.count;
    for (size_t i = 0; i < network->nodes.count; i++)
        if (network->nodes.items[i].kind == NODE_UTILITY) {
            emit(out, out->text.count > length ? " + " : before);
            emit_name(out, &network->nodes.items[i]);
        }
    emit(out, out->text.count > length ? "\n" : "");
    if (network->risk_tolerance)
        text_print(out->job, &out->text, "risk_tolerance %s\n",
                   digits_of(network->risk_tolerance).text);
}

bool language_write(Output *out) {
    for (size_t i = 0; i < out->network->nodes.count; i++) {
        const NetNode *node = &out->network->nodes.items[i];
        emit(out, i ? "\n" : "");
        (node->kind == NODE_DECISION ? write_decision : write_table)(out, node);
        emit(out, "\n");
        if (node->finding)
            write_finding(out, node);
    }
    write_objective(out);
    return !job_failed(out->job);
}
