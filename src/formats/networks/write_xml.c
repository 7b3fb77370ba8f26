/* XMLBIF 0.3 and GeNIe's .xdsl. */
#include "formats/networks/writers.h"

#define DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"

static void emit_element(Output *out, const char *open, const char *text, const char *close) {
    emit(out, open);
    for (const char *at = text; *at; at++) {
        const char *entity = *at == '<'   ? "&lt;"
                             : *at == '>' ? "&gt;"
                             : *at == '&' ? "&amp;"
                                          : NULL;
        if (entity)
            emit(out, entity);
        else
            text_append(out->job, &out->text, at, 1);
    }
    emit(out, close);
}

static void write_variable(Output *out, const NetNode *node) {
    static const char *const TYPES[] = {
        [NODE_CHANCE] = "nature", [NODE_DECISION] = "decision", [NODE_UTILITY] = "utility"};
    text_print(out->job, &out->text, "<VARIABLE TYPE=\"%s\">\n", TYPES[node->kind]);
    emit_element(out, "\t<NAME>", node->name, "</NAME>\n");
    for (size_t i = 0; i < node_width(node); i++)
        emit_element(out, "\t<OUTCOME>", node_has_states(node) ? node->states.items[i] : "0",
                     "</OUTCOME>\n");
    emit(out, "</VARIABLE>\n");
}

static void write_definition(Output *out, const NetNode *node) {
    emit_element(out, "<DEFINITION>\n\t<FOR>", node->name, "</FOR>\n");
    for (size_t i = 0; i < node->parents.count; i++)
        emit_element(out, "\t<GIVEN>", node_parent(out->network, node, i)->name, "</GIVEN>\n");
    if (node->kind != NODE_DECISION) {
        emit(out, "\t<TABLE>");
        emit_numbers(out, node->cells.items, node->cells.count, " ");
        emit(out, "</TABLE>\n");
    }
    emit(out, "</DEFINITION>\n");
}

bool xmlbif_write(Output *out) {
    emit(out, DECLARATION "<BIF VERSION=\"0.3\">\n<NETWORK>\n<NAME>unknown</NAME>\n");
    for (size_t i = 0; i < out->network->nodes.count; i++)
        write_variable(out, &out->network->nodes.items[i]);
    for (size_t i = 0; i < out->network->nodes.count; i++)
        write_definition(out, &out->network->nodes.items[i]);
    emit(out, "</NETWORK>\n</BIF>\n");
    return !job_failed(out->job);
}

static const char *const NONE_RESERVED[] = {NULL};

static void keep_name(Output *out, const char *prefix, const char *identifier, const char *name) {
    if (identifier == name)
        return;
    text_print(out->job, &out->text, "\t\t\t<property id=\"%s%s\"", prefix, identifier);
    emit_element(out, ">", name, "</property>\n");
}

static void write_genie_table(Output *out, const NetNode *node, const char **identifiers) {
    for (size_t i = 0; i < node->parents.count; i++) {
        emit(out, i ? " " : "\t\t\t<parents>");
        emit(out, identifiers[node->parents.items[i]]);
    }
    emit(out, node->parents.count ? "</parents>\n" : "");
    if (node->kind == NODE_DECISION)
        return;
    emit(out, node->kind == NODE_CHANCE ? "\t\t\t<probabilities>" : "\t\t\t<utilities>");
    emit_numbers(out, node->cells.items, node->cells.count, " ");
    emit(out, node->kind == NODE_CHANCE ? "</probabilities>\n" : "</utilities>\n");
}

static void write_genie_node(Output *out, size_t index, const char **identifiers,
                             NameList *restated) {
    static const char *const TAGS[] = {
        [NODE_CHANCE] = "cpt", [NODE_DECISION] = "decision", [NODE_UTILITY] = "utility"};
    const NetNode *node = &out->network->nodes.items[index];
    const char **states =
        identifiers_for(out->job, node->states.items, node->states.count, NONE_RESERVED);
    if (!states)
        return;
    text_print(out->job, &out->text, "\t\t<%s id=\"%s\">\n", TAGS[node->kind], identifiers[index]);
    for (size_t i = 0; i < node->states.count; i++)
        text_print(out->job, &out->text, "\t\t\t<state id=\"%s\" />\n", states[i]);
    write_genie_table(out, node, identifiers);
    keep_name(out, KEPT_NAME, identifiers[index], node->name);
    size_t length = out->text.count;
    for (size_t i = 0; i < node->states.count; i++)
        keep_name(out, KEPT_STATE, states[i], node->states.items[i]);
    if (out->text.count > length)
        name_list_add(out->job, restated, node->name);
    text_print(out->job, &out->text, "\t\t</%s>\n", TAGS[node->kind]);
}

static void write_genie_caption(Output *out, const char *identifier, const char *name,
                                Position at) {
    text_print(out->job, &out->text, "\t\t\t<node id=\"%s\">\n", identifier);
    emit_element(out, "\t\t\t\t<name>", name, "</name>\n");
    text_print(out->job, &out->text,
               "\t\t\t\t<interior color=\"e5f6f7\" />\n\t\t\t\t<outline color=\"000080\" />\n"
               "\t\t\t\t<font color=\"000000\" name=\"Arial\" size=\"8\" />\n"
               "\t\t\t\t<position>%zu %zu %zu %zu</position>\n\t\t\t</node>\n",
               at.x, at.y, at.x + NODE_WIDTH, at.y + NODE_HEIGHT);
}

bool genie_write(Output *out) {
    const char **identifiers = node_identifiers(out, NONE_RESERVED);
    const Position *positions = node_positions(out);
    if (!identifiers || !positions)
        return false;
    NameList restated = {0};
    emit(out,
         DECLARATION "<smile version=\"1.0\" id=\"Network1\" numsamples=\"10000\">\n\t<nodes>\n");
    for (size_t i = 0; i < out->network->nodes.count; i++)
        write_genie_node(out, i, identifiers, &restated);
    emit(out, "\t</nodes>\n\t<extensions>\n"
              "\t\t<genie version=\"1.0\" app=\"Wald\" name=\"Network1\">\n");
    for (size_t i = 0; i < out->network->nodes.count; i++)
        write_genie_caption(out, identifiers[i], out->network->nodes.items[i].name, positions[i]);
    emit(out, "\t\t</genie>\n\t</extensions>\n</smile>\n");
    return net_note_names(out->job, out->network,
                          "GeNIe needs identifiers for states, so other tools will see some "
                          "changed, while Wald reads them back as they were, in",
                          &restated);
}
