/* XMLBIF 0.3, with decision and utility variables, as pyAgrum and Weka write it. */
#include <string.h>
#include <strings.h>

#include "formats/networks/xml.h"

static bool read_kind(Job *job, const Element *variable, NodeKind *kind) {
    const char *type = xml_attribute(variable, "TYPE");
    if (!type || strcasecmp(type, "nature") == 0 || strcasecmp(type, "chance") == 0)
        *kind = NODE_CHANCE;
    else if (strcasecmp(type, "decision") == 0)
        *kind = NODE_DECISION;
    else if (strcasecmp(type, "utility") == 0)
        *kind = NODE_UTILITY;
    else
        return fail_at(job, variable->place,
                       "a variable of type '%s' is not supported; XMLBIF 0.3 has nature, decision "
                       "and utility",
                       type);
    return true;
}

static bool required_text(Job *job, const Element *element, const char *tag, Word *text) {
    const Element *child;
    if (!xml_only_child(job, element, tag, &child))
        return false;
    *text = xml_text(child);
    return child || fail_at(job, element->place, "this <%s> has no <%s>", element->tag, tag);
}

static bool read_variable(Job *job, Net *network, const Element *variable) {
    NodeKind kind;
    Word name;
    if (!read_kind(job, variable, &kind) || !required_text(job, variable, "NAME", &name))
        return false;
    NetNode *node = net_add(job, network, name, kind);
    if (!node)
        return false;
    const Element *outcome = kind == NODE_UTILITY ? NULL : xml_child(variable, "OUTCOME");
    for (; outcome; outcome = xml_next(outcome, "OUTCOME"))
        if (!node_add_state(job, node, xml_text(outcome)))
            return false;
    return true;
}

static bool same_definition(const NetNode *a, const NetNode *b) {
    bool same = a->parents.count == b->parents.count && a->cells.count == b->cells.count;
    for (size_t i = 0; same && i < a->parents.count; i++)
        same = a->parents.items[i] == b->parents.items[i];
    for (size_t i = 0; same && i < a->cells.count; i++)
        same = a->cells.items[i] == b->cells.items[i];
    return same;
}

static bool read_definition(Job *job, Net *network, const Element *definition) {
    Word name;
    const Element *table;
    if (!required_text(job, definition, "FOR", &name) ||
        !xml_only_child(job, definition, "TABLE", &table))
        return false;
    NetNode *node = net_require(job, network, name);
    if (!node)
        return false;
    NetNode repeat = {.name = node->name}, *into = node->is_defined ? &repeat : node;
    into->is_defined = true;
    into->table_place = table ? table->place : definition->place;
    for (const Element *given = xml_child(definition, "GIVEN"); given;
         given = xml_next(given, "GIVEN"))
        if (!node_add_parent(job, network, into, xml_text(given)))
            return false;
    if (node->kind != NODE_DECISION && !xml_read_cells(job, table, into))
        return false;
    return into == node || same_definition(node, &repeat) ||
           fail_at(job, definition->place, "'%s' is defined twice, in different ways", node->name);
}

static bool refuse_dialect(Job *job, const Element *element) {
    return fail_at(job, element->place,
                   "<%s> is not part of XMLBIF 0.3, the only dialect that is read; %s",
                   element->tag,
                   xml_is(element, "smile") ? "name a GeNIe file .xdsl"
                                            : "save the network as .net, .bif or .xdsl");
}

static bool read_network(Job *job, Net *network, const Element *root) {
    const Element *body;
    if (!xml_only_child(job, root, "NETWORK", &body))
        return false;
    if (!xml_is(root, "BIF") || !body)
        return refuse_dialect(job, root);
    for (const Element *at = xml_child(body, "VARIABLE"); at; at = xml_next(at, "VARIABLE"))
        if (!read_variable(job, network, at))
            return false;
    bool read = true;
    for (const Element *at = body->first_child; read && at; at = at->next)
        if (xml_is(at, "DEFINITION") || xml_is(at, "PROBABILITY"))
            read = read_definition(job, network, at);
        else if (!xml_is(at, "VARIABLE") && !xml_is(at, "NAME") && !xml_is(at, "PROPERTY"))
            read = refuse_dialect(job, at);
    return read;
}

bool xmlbif_read(Job *job, Net *network) {
    return xml_read(job, network, read_network);
}
