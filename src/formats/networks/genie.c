/* GeNIe's .xdsl files. Only <nodes> is the model: <extensions> holds captions and layout. */
#include <math.h>
#include <string.h>

#include "formats/networks/xml.h"

typedef bool TableReader(Job *job, Net *network, NetNode *node, const Element *table);

static bool read_numbers(Job *job, Net *network, NetNode *node, const Element *table) {
    (void)network;
    return xml_read_cells(job, table, node);
}

static bool read_function(Job *job, Net *network, NetNode *node, const Element *table) {
    Indices chosen = {0};
    for (Word rest = xml_text(table), name; word_split(&rest, &name);) {
        size_t state = node_require_state(job, node, name);
        if (state == NO_INDEX || !PUSH(job, &chosen, state))
            return false;
    }
    return node_set_function(job, network, node, &chosen);
}

/* Sets causes[k] to the parameter row of the k-th of all the parents' states, taken in order. */
static bool read_strengths(Job *job, const Net *network, const NetNode *node, Word rest,
                           const double *parameters, const double **causes) {
    Word word;
    bool valid = true;
    for (size_t i = 0; valid && i < node->parents.count; i++) {
        size_t count = node_parent(network, node, i)->states.count;
        for (size_t j = 0; valid && j < count; j++, parameters += node_width(node)) {
            double state;
            valid = word_split(&rest, &word) && word_number(job, node, word, &state) &&
                    state >= 0 && state < (double)count && state == floor(state) &&
                    !causes[(size_t)state];
            if (valid)
                causes[(size_t)state] = parameters;
        }
        causes += count;
    }
    return (valid && !word_split(&rest, &word)) ||
           fail_at(job, node->table_place,
                   "the <strengths> of '%s' must list each state of each parent once, by number",
                   node->name);
}

/* Turns each row into the chances of an effect no stronger than each state. */
static bool accumulate_rows(Job *job, const NetNode *node, Values *parameters) {
    size_t width = node_width(node);
    for (size_t at = parameters->count; at-- > 0;) {
        if (parameters->items[at] < 0)
            return fail_at(job, node->table_place, "a probability of '%s' is negative", node->name);
        if ((at + 1) % width)
            parameters->items[at] += parameters->items[at + 1];
    }
    return true;
}

/* The effect is the strongest of those that the parents and the leak each cause on their own, so
 * the cumulative chances multiply. A parameter row that does not sum to 1 shows in the row sums. */
static void fill_noisy_max(const Net *network, NetNode *node, const double **causes,
                           const double *leak, size_t *states) {
    size_t width = node_width(node);
    double *row = node->cells.items;
    do {
        for (size_t j = 0; j < width; j++)
            row[j] = leak[j];
        const double **first = causes;
        for (size_t i = 0; i < node->parents.count; i++) {
            for (size_t j = 0; j < width; j++)
                row[j] *= first[states[i]][j];
            first += node_parent(network, node, i)->states.count;
        }
        for (size_t j = 0; j + 1 < width; j++)
            row[j] -= row[j + 1];
        row += width;
    } while (node_next_row(network, node, states) != NO_INDEX);
}

static bool read_noisy_max(Job *job, Net *network, NetNode *node, const Element *table) {
    if (!node_check_shape(job, network, node) || !xml_read_cells(job, table, node))
        return false;
    if (!node->cells.items)
        return fail_at(job, node->table_place, "'%s' has no parameters", node->name);
    Values parameters = node->cells;
    size_t cause_count = 0, width = node_width(node);
    for (size_t i = 0; i < node->parents.count; i++)
        cause_count += node_parent(network, node, i)->states.count;
    if (parameters.count != (cause_count + 1) * width)
        return fail_at(job, node->table_place,
                       "'%s' has %zu parameters, but its parents and the leak call for %zu",
                       node->name, parameters.count, (cause_count + 1) * width);
    const double **causes = NEW(job, const double *, cause_count);
    size_t *states = NEW(job, size_t, node->parents.count);
    Word strengths = xml_text(xml_child(table->parent, "strengths"));
    if (!causes || !states || !accumulate_rows(job, node, &parameters) ||
        !read_strengths(job, network, node, strengths, parameters.items, causes) ||
        !net_imply(job, network, node))
        return false;
    size_t count = node_cell_count(network, node);
    node->cells = (Values){NEW(job, double, count), count, count};
    if (!node->cells.items)
        return false;
    fill_noisy_max(network, node, causes, parameters.items + cause_count * width, states);
    return true;
}

typedef struct NodeType {
    const char *tag, *table_tag;
    NodeKind kind;
    TableReader *read_table;
} NodeType;

static const NodeType TYPES[] = {
    {"cpt", "probabilities", NODE_CHANCE, read_numbers},
    {"deterministic", "resultingstates", NODE_CHANCE, read_function},
    {"noisymax", "parameters", NODE_CHANCE, read_noisy_max},
    {"decision", NULL, NODE_DECISION, NULL},
    {"utility", "utilities", NODE_UTILITY, read_numbers},
    {"mau", "weights", NODE_WEIGHTED_SUM, read_numbers},
};

static const NodeType *type_of(const Element *element) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (xml_is(element, TYPES[i].tag))
            return &TYPES[i];
    return NULL;
}

static Word identifier(const Element *element) {
    const char *id = xml_attribute(element, "id");
    return word_of(id ? id : "", element->place);
}

static bool declare(Job *job, Net *network, const Element *element) {
    const NodeType *type = type_of(element);
    Word id = identifier(element);
    const char *unsupported = xml_attribute(element, "dynamic")  ? "dynamic"
                              : !type                            ? element->tag
                              : xml_child(element, "expression") ? "mau expression"
                                                                 : NULL;
    if (unsupported || !type)
        return fail_at(job, element->place,
                       "'%s' is one of GeNIe's %s nodes, which are not supported; only cpt, "
                       "deterministic, noisymax, decision, utility and weighted mau nodes are",
                       id.bytes, unsupported);
    NetNode *node = net_add(job, network, id, type->kind);
    if (!node)
        return false;
    const Element *state = node_has_states(node) ? xml_child(element, "state") : NULL;
    for (; state; state = xml_next(state, "state"))
        if (!node_add_state(job, node, identifier(state)))
            return false;
    return true;
}

static bool define(Job *job, Net *network, NetNode *node, const Element *element) {
    const NodeType *type = type_of(element);
    const Element *parents, *table = NULL;
    if (!xml_only_child(job, element, "parents", &parents) ||
        (type->table_tag && !xml_only_child(job, element, type->table_tag, &table)))
        return false;
    for (Word rest = xml_text(parents), name; word_split(&rest, &name);)
        if (!node_add_parent(job, network, node, name))
            return false;
    if (!table)
        return true;
    node->table_place = table->place;
    return type->read_table(job, network, node, table);
}

static bool restore_names(Job *job, Net *network, NetNode *node, const Element *element) {
    for (const Element *at = xml_child(element, "property"); at; at = xml_next(at, "property"))
        if (!node_restore(job, network, node, identifier(at), xml_text(at)))
            return false;
    return true;
}

/* pyAgrum 2.3.2 reverses the parents both when it reads and when it writes, so its file is right if
 * the tables came from GeNIe and wrong if not. Nothing in the file tells which. */
static bool check_writer(Job *job, Net *network, const Element *root) {
    const Element *extensions = xml_child(root, "extensions");
    const Element *genie = extensions ? xml_child(extensions, "genie") : NULL;
    const char *writer = genie ? xml_attribute(genie, "app") : NULL;
    if (!writer || !strstr(writer, "aGrUM"))
        return true;
    for (size_t i = 0; i < network->nodes.count; i++)
        if (network->nodes.items[i].parents.count > 1)
            return fail_at(job, genie->place,
                           "pyAgrum wrote this file, and it can list a node's parents in the "
                           "reverse of its table's order; save the network from pyAgrum as "
                           ".bifxml, or use the file that GeNIe saved");
    return true;
}

static bool read_network(Job *job, Net *network, const Element *root) {
    const Element *nodes, *dynamic = xml_child(root, "dynamic");
    if (!xml_only_child(job, root, "nodes", &nodes))
        return false;
    if (!xml_is(root, "smile") || !nodes)
        return fail_at(job, root->place, "this is not a GeNIe file, which has <nodes> in <smile>");
    if (dynamic)
        return fail_at(job, dynamic->place,
                       "dynamic networks are not supported; unroll it in GeNIe and save that");
    bool read = true;
    for (const Element *at = nodes->first_child; read && at; at = at->next)
        read = declare(job, network, at);
    NetNode *node = network->nodes.items;
    for (const Element *at = nodes->first_child; read && at; at = at->next)
        read = define(job, network, node++, at);
    node = network->nodes.items;
    for (const Element *at = nodes->first_child; read && at; at = at->next)
        read = restore_names(job, network, node++, at);
    return read && check_writer(job, network, root);
}

bool genie_read(Job *job, Net *network) {
    return xml_read(job, network, read_network);
}
