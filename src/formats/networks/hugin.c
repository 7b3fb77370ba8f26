/* Hugin's NET language, which SamIam, UnBBayes and bnlearn also write. */
#include <string.h>

#include "formats/networks/scanner.h"

/* Bookmarks of the attributes that matter; `at` is NULL for one that is absent. */
typedef struct Attributes {
    Scanner states, state_values, subtype, data, model_data, kept_name;
    Word kept_key;
} Attributes;

static Scanner *bookmark_for(Attributes *found, Word key) {
    if (key.length > strlen(KEPT_NAME) && memcmp(key.bytes, KEPT_NAME, strlen(KEPT_NAME)) == 0) {
        found->kept_key = key;
        return &found->kept_name;
    }
    return word_is(key, "states")         ? &found->states
           : word_is(key, "state_values") ? &found->state_values
           : word_is(key, "subtype")      ? &found->subtype
           : word_is(key, "data")         ? &found->data
           : word_is(key, "model_data")   ? &found->model_data
                                          : NULL;
}

static bool read_attribute(Job *job, Scanner *scanner, const char *wanted, Attributes *found) {
    Word key;
    if (!scan_word(job, scanner, wanted, &key) || !scan_expect(job, scanner, '='))
        return false;
    Scanner *bookmark = bookmark_for(found, key);
    if (bookmark && bookmark->at)
        return fail_at(job, key.place, "'%.*s' is given twice", SHOWN(key));
    if (bookmark)
        *bookmark = *scanner;
    return scan_skip_statement(job, scanner);
}

static bool read_attributes(Job *job, Scanner *scanner, Attributes *found) {
    *found = (Attributes){0};
    bool read = scan_expect(job, scanner, '{');
    while (read && !scan_accept(scanner, '}'))
        read = read_attribute(job, scanner, "an attribute or '}'", found);
    return read;
}

/* Numbered, interval and Boolean nodes may leave their labels empty. */
static bool name_by_value(Job *job, Attributes *found, const NetNode *node, Word *state) {
    Scanner subtype = found->subtype, *values = &found->state_values;
    if (subtype.at && scan_keyword(&subtype, "boolean"))
        *state = word_of(node->states.count ? "true" : "false", state->place);
    else if (values->at && scan_next_item(values))
        return subtype.at && scan_keyword(&subtype, "interval")
                   ? scan_interval(job, values, state)
                   : scan_word(job, values, "a state's value", state);
    return true;
}

static bool read_states(Job *job, Attributes *found, NetNode *node) {
    bool by_value = false;
    while (found->states.at && scan_next_item(&found->states)) {
        Word state;
        if (!scan_word(job, &found->states, "a state", &state))
            return false;
        by_value |= !node->states.count && !state.length;
        if ((by_value && !name_by_value(job, found, node, &state)) ||
            !node_add_state(job, node, state))
            return false;
    }
    return true;
}

/* Potentials name a node by its identifier, which stays in the network's map. */
static bool read_node(Job *job, Scanner *scanner, Net *network, NodeKind kind) {
    Word name;
    Attributes found;
    if (!scan_word(job, scanner, "the node's name", &name) ||
        !read_attributes(job, scanner, &found))
        return false;
    NetNode *node = net_add(job, network, name, kind);
    if (!node || (node_has_states(node) && !read_states(job, &found, node)))
        return false;
    return !found.kept_name.at || (scan_word(job, &found.kept_name, "a name", &name) &&
                                   node_restore(job, network, node, found.kept_key, name));
}

static bool read_data(Job *job, Net *network, NetNode *node, Attributes *found) {
    if (node->kind == NODE_DECISION)
        return !found->data.at ||
               net_note(job, network,
                        text_format(job, "The policy saved for %s is left out.", node->name));
    if (!found->data.at && found->model_data.at)
        return fail_at(job, node->table_place,
                       "'%s' has expressions (model_data) but no table; save the network from "
                       "Hugin with its tables",
                       node->name);
    while (found->data.at && scan_next_item(&found->data)) {
        Word number;
        if (!scan_word(job, &found->data, "a number", &number) || !node_add_cell(job, node, number))
            return false;
    }
    return true;
}

static bool read_potential(Job *job, Scanner *scanner, Net *network) {
    Word name;
    if (!scan_expect(job, scanner, '(') || !scan_word(job, scanner, "a node's name", &name))
        return false;
    NetNode *node = net_start_table(job, network, name);
    if (!node)
        return false;
    if (!scan_accept(scanner, '|') && scan_peek(scanner) != ')')
        return scan_refuse(job, scanner, "'|' or ')', since a potential is for one node");
    while (!scan_accept(scanner, ')'))
        if (!scan_word(job, scanner, "a parent or ')'", &name) ||
            !node_add_parent(job, network, node, name))
            return false;
    Attributes found;
    return read_attributes(job, scanner, &found) && read_data(job, network, node, &found);
}

static bool refuse_unsupported(Job *job, Scanner *scanner) {
    static const char *const KINDS[] = {"continuous", "function", "instance", "temporal"};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (!scan_keyword(scanner, KINDS[i]))
            continue;
        Word name;
        scan_keyword(scanner, "node");
        return scan_word(job, scanner, "the node's name", &name) &&
               fail_at(job, name.place,
                       "'%.*s' is one of Hugin's %s nodes, which are not supported; only discrete "
                       "chance, decision and utility nodes are",
                       SHOWN(name), KINDS[i]);
    }
    return true;
}

static bool read_element(Job *job, Scanner *scanner, Net *network, bool in_class) {
    Attributes ignored = {0};
    scan_keyword(scanner, "discrete");
    if (!refuse_unsupported(job, scanner))
        return false;
    if (scan_keyword(scanner, "node"))
        return read_node(job, scanner, network, NODE_CHANCE);
    if (scan_keyword(scanner, "decision"))
        return read_node(job, scanner, network, NODE_DECISION);
    if (scan_keyword(scanner, "utility"))
        return read_node(job, scanner, network, NODE_UTILITY);
    if (scan_keyword(scanner, "potential"))
        return read_potential(job, scanner, network);
    if (scan_keyword(scanner, "net"))
        return read_attributes(job, scanner, &ignored);
    const char *wanted = "Hugin's 'net', 'node', 'decision', 'utility' or 'potential'";
    return in_class ? read_attribute(job, scanner, wanted, &ignored)
                    : scan_refuse(job, scanner, wanted);
}

/* One class without instances is an ordinary network. */
bool hugin_read(Job *job, Net *network) {
    Scanner scanner = scan_start(network->source, DIALECT_HUGIN);
    bool in_class = scan_keyword(&scanner, "class");
    bool read = !in_class ||
                (scan_skip(job, &scanner, "the class's name") && scan_expect(job, &scanner, '{'));
    while (read && !(in_class ? scan_accept(&scanner, '}') : scan_is_done(&scanner)))
        read = read_element(job, &scanner, network, in_class);
    return read &&
           (scan_is_done(&scanner) ||
            scan_refuse(job, &scanner, "the end of the file, since only one class is read"));
}
