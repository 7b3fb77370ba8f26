/* Netica's text format, DNET-1. */
#include <math.h>

#include "base/number.h"
#include "formats/networks/scanner.h"

typedef enum Field {
    KIND,
    DISCRETE,
    STATES,
    STATE_TITLES,
    STATE_COUNT,
    LEVELS,
    PARENTS,
    PROBABILITIES,
    FUNCTION,
    EQUATION,
    EVIDENCE,
    LIKELIHOOD,
    VALUE,
    DELAYS,
    FIELD_COUNT
} Field;

static const char *const FIELD_NAMES[FIELD_COUNT] = {
    "kind",  "discrete",  "states",   "statetitles", "numstates",  "levels", "parents",
    "probs", "functable", "equation", "evidence",    "likelihood", "value",  "delays"};

/* A node's text: a bookmark of each field's value, whose `at` is NULL if it is absent. */
typedef struct Entry {
    Scanner fields[FIELD_COUNT];
    Values levels;
    bool has_intervals; /* The levels are the bounds of the states, not their values. */
} Entry;

typedef struct Reader {
    Net *network;
    LIST(Entry) entries; /* One for each node. */
    Map constants;
    NameList constant_names, findings;
} Reader;

static bool field_is(const Entry *entry, Field field, const char *keyword) {
    Scanner value = entry->fields[field];
    return value.at && scan_keyword(&value, keyword);
}

/* After its first word, a statement is `= VALUE;` or `NAME { ... };`. */
static bool skip_rest(Job *job, Scanner *scanner) {
    if (scan_peek(scanner) == '=')
        return scan_skip_statement(job, scanner);
    while (!scan_accept(scanner, '{'))
        if (scan_peek(scanner) == ';' || scan_peek(scanner) == '}')
            return scan_refuse(job, scanner, "'=' or '{'");
        else if (!scan_skip(job, scanner, "'=' or '{'"))
            return false;
    return scan_skip_block(job, scanner);
}

static bool find_fields(Job *job, Scanner *scanner, Entry *entry) {
    while (!scan_accept(scanner, '}')) {
        Word key;
        if (scan_accept(scanner, ';'))
            continue;
        if (!scan_word(job, scanner, "a field or '}'", &key))
            return false;
        Scanner value = *scanner;
        for (size_t i = 0; i < FIELD_COUNT; i++) {
            if (!word_is(key, FIELD_NAMES[i]) || !scan_accept(&value, '='))
                continue;
            if (entry->fields[i].at)
                return fail_at(job, key.place, "'%s' is given twice", FIELD_NAMES[i]);
            entry->fields[i] = value;
        }
        if (!skip_rest(job, scanner))
            return false;
    }
    return true;
}

static bool read_levels(Job *job, Entry *entry, const NetNode *node) {
    for (Scanner list = entry->fields[LEVELS]; list.at && scan_next_item(&list);) {
        Word word;
        if (!scan_word(job, &list, "a level", &word))
            return false;
        double level = word.bytes[0] == '-' ? -INFINITY : INFINITY;
        bool is_infinite = word_is(word, "INFINITY") || word_is(word, "-INFINITY");
        if ((!is_infinite && !word_number(job, node, word, &level)) ||
            !PUSH(job, &entry->levels, level))
            return false;
    }
    entry->has_intervals = field_is(entry, DISCRETE, "FALSE");
    return true;
}

/* States without names are known by their numbers, as Netica writes them: #0, #1... */
static bool add_unnamed_state(Job *job, NetNode *node, Place place) {
    const char *name = text_format(job, "#%zu", node->states.count);
    return name && node_add_state(job, node, word_of(name, place));
}

/* A state without a title leaves a gap in the list: (, "Summer", "Autumn"). */
static bool read_titles(Job *job, Scanner list, NetNode *node) {
    if (!scan_expect(job, &list, '('))
        return false;
    do {
        Word title = {.place = scan_place(&list)};
        bool is_gap = scan_peek(&list) == ',' || scan_peek(&list) == ')';
        if (!is_gap && !scan_word(job, &list, "a state's title", &title))
            return false;
        if (!(title.length ? node_add_state(job, node, title)
                           : add_unnamed_state(job, node, title.place)))
            return false;
    } while (scan_accept(&list, ','));
    return scan_expect(job, &list, ')');
}

static bool read_listed_states(Job *job, Scanner list, NetNode *node) {
    for (Word state; scan_next_item(&list);)
        if (!scan_word(job, &list, "a state", &state) || !node_add_state(job, node, state))
            return false;
    return true;
}

static bool read_intervals(Job *job, const Entry *entry, NetNode *node) {
    Scanner list = entry->fields[LEVELS];
    for (size_t i = 1; i < entry->levels.count; i++) {
        Word state;
        if (!scan_interval(job, &list, &state) || !node_add_state(job, node, state))
            return false;
    }
    return true;
}

static bool number_states(Job *job, Scanner value, NetNode *node) {
    enum { MOST_UNNAMED_STATES = 1000 };
    Word word;
    double count;
    if (!scan_word(job, &value, "the number of states", &word) ||
        !word_number(job, node, word, &count))
        return false;
    if (count > MOST_UNNAMED_STATES)
        return fail_at(job, word.place, "'%s' has more than the limit of %d states without names",
                       node->name, MOST_UNNAMED_STATES);
    for (int i = 0; i < count; i++)
        if (!add_unnamed_state(job, node, word.place))
            return false;
    return true;
}

static bool read_states(Job *job, Entry *entry, NetNode *node) {
    const Scanner *fields = entry->fields;
    if (!read_levels(job, entry, node))
        return false;
    if (entry->has_intervals && entry->levels.count < 2)
        return fail_at(job, node->place,
                       "'%s' is continuous and has no levels; discretize it in Netica", node->name);
    if (fields[STATES].at)
        return read_listed_states(job, fields[STATES], node);
    if (entry->has_intervals)
        return read_intervals(job, entry, node);
    if (fields[LEVELS].at)
        return read_listed_states(job, fields[LEVELS], node);
    if (fields[STATE_TITLES].at)
        return read_titles(job, fields[STATE_TITLES], node);
    return !fields[STATE_COUNT].at || number_states(job, fields[STATE_COUNT], node);
}

static bool list_name(Job *job, NameList *names, Word name) {
    const char *checked = word_name(job, name);
    if (checked)
        name_list_add(job, names, checked);
    return !job_failed(job);
}

static bool declare(Job *job, Reader *reader, Word name, Entry *entry) {
    if (field_is(entry, KIND, "CONSTANT") || field_is(entry, KIND, "ASSUME"))
        return map_put(job, &reader->constants, name.bytes, name.length, 0) &&
               list_name(job, &reader->constant_names, name);
    NodeKind kind = field_is(entry, KIND, "DECISION")  ? NODE_DECISION
                    : field_is(entry, KIND, "UTILITY") ? NODE_UTILITY
                                                       : NODE_CHANCE;
    if (kind == NODE_CHANCE && entry->fields[KIND].at && !field_is(entry, KIND, "NATURE"))
        return scan_refuse(job, &entry->fields[KIND], "NATURE, DECISION, UTILITY or CONSTANT");
    if (entry->fields[DELAYS].at)
        return fail_at(job, scan_place(&entry->fields[DELAYS]),
                       "'%.*s' has time delays, and dynamic networks are not supported; expand it "
                       "in Netica and save that",
                       SHOWN(name));
    bool has_finding =
        entry->fields[EVIDENCE].at || entry->fields[LIKELIHOOD].at || entry->fields[VALUE].at;
    NetNode *node = net_add(job, reader->network, name, kind);
    return node && (kind == NODE_UTILITY || read_states(job, entry, node)) &&
           (!has_finding || list_name(job, &reader->findings, name)) &&
           PUSH(job, &reader->entries, *entry);
}

static bool read_statement(Job *job, Scanner *scanner, Reader *reader) {
    Word word;
    if (scan_accept(scanner, ';'))
        return true;
    if (!scan_keyword(scanner, "node"))
        return scan_word(job, scanner, "a node, a field or '}'", &word) && skip_rest(job, scanner);
    if (!scan_word(job, scanner, "the node's name", &word))
        return false;
    if (scan_peek(scanner) == '(')
        return fail_at(job, word.place, "'%.*s' inherits from a class, which is not supported",
                       SHOWN(word));
    Entry entry = {0};
    return scan_expect(job, scanner, '{') && find_fields(job, scanner, &entry) &&
           declare(job, reader, word, &entry);
}

static bool read_parents(Job *job, const Reader *reader, Scanner list, NetNode *node) {
    for (Word name; list.at && scan_next_item(&list);) {
        if (!scan_word(job, &list, "a parent", &name))
            return false;
        if (map_get(&reader->constants, name.bytes, name.length) != NO_INDEX)
            return fail_at(job, name.place, "the constant '%.*s' cannot be a parent of '%s'",
                           SHOWN(name), node->name);
        if (!node_add_parent(job, reader->network, node, name))
            return false;
    }
    return true;
}

/* An interval holds its lower bound, and the highest one both. Levels may rise or fall. */
static size_t state_holding(const Entry *entry, double value) {
    const double *levels = entry->levels.items;
    size_t at_bound = NO_INDEX;
    for (size_t i = 0; i + entry->has_intervals < entry->levels.count; i++) {
        double other = levels[i + entry->has_intervals];
        if (value >= fmin(levels[i], other) && value < fmax(levels[i], other))
            return i;
        if (value == fmax(levels[i], other))
            at_bound = i;
    }
    return at_bound;
}

/* A function's result is a state's name, its number after "#", or a value among the levels. */
static size_t resulting_state(Job *job, const Entry *entry, const NetNode *node, Word word) {
    bool is_position = word.length && word.bytes[0] == '#';
    double value;
    size_t state = NO_INDEX;
    if (number_parse(word.bytes + is_position, word.length - is_position, &value))
        state = !is_position                                       ? state_holding(entry, value)
                : value >= 0 && value < (double)node->states.count ? (size_t)value
                                                                   : NO_INDEX;
    return state < node->states.count ? state : node_require_state(job, node, word);
}

/* A row for parents that cannot occur together is marked @imposs, and counts as zeros. A state in
 * place of a row is certain. */
static bool read_probability(Job *job, const Entry *entry, Word word, NetNode *node) {
    if (word_is(word, "@imposs"))
        return PUSH(job, &node->cells, 0);
    double value;
    if (number_parse(word.bytes, word.length, &value))
        return PUSH(job, &node->cells, value);
    bool is_state =
        word.bytes[0] == '#' || map_get(&node->state_names, word.bytes, word.length) != NO_INDEX;
    if (!is_state || !node->states.count || node->cells.count % node->states.count)
        return node_add_cell(job, node, word);
    size_t certain = resulting_state(job, entry, node, word);
    for (size_t i = 0; certain != NO_INDEX && i < node->states.count; i++)
        if (!PUSH(job, &node->cells, (double)(i == certain)))
            return false;
    return certain != NO_INDEX;
}

static bool read_cells(Job *job, const Entry *entry, Scanner list, NetNode *node) {
    for (Word word; scan_next_item(&list);)
        if (!scan_word(job, &list, "a number", &word) ||
            !(node->kind == NODE_CHANCE ? read_probability(job, entry, word, node)
                                        : node_add_cell(job, node, word)))
            return false;
    return true;
}

static bool read_function(Job *job, Net *network, const Entry *entry, NetNode *node) {
    Indices chosen = {0};
    for (Scanner list = entry->fields[FUNCTION]; scan_next_item(&list);) {
        Word word;
        if (!scan_word(job, &list, "a state", &word))
            return false;
        size_t state = resulting_state(job, entry, node, word);
        if (state == NO_INDEX || !PUSH(job, &chosen, state))
            return false;
    }
    return node_set_function(job, network, node, &chosen);
}

/* A decision's table is a saved policy, which binds nothing. */
static bool define(Job *job, const Reader *reader, Entry *entry, NetNode *node) {
    Scanner *fields = entry->fields;
    if (!read_parents(job, reader, fields[PARENTS], node))
        return false;
    if (node->kind == NODE_DECISION)
        return true;
    Field table = node->kind == NODE_CHANCE && fields[PROBABILITIES].at ? PROBABILITIES : FUNCTION;
    if (!fields[table].at)
        return !fields[EQUATION].at ||
               fail_at(job, node->place,
                       "'%s' has an equation but no table; use Equation to Table in Netica",
                       node->name);
    node->table_place = scan_place(&fields[table]);
    return node->kind == NODE_CHANCE && table == FUNCTION
               ? read_function(job, reader->network, entry, node)
               : read_cells(job, entry, fields[table], node);
}

bool netica_read(Job *job, Net *network) {
    Reader reader = {network};
    Scanner scanner = scan_start(network->source, DIALECT_NETICA);
    bool read = (scan_keyword(&scanner, "bnet") || scan_refuse(job, &scanner, "Netica's 'bnet'")) &&
                scan_skip(job, &scanner, "the network's name") && scan_expect(job, &scanner, '{');
    while (read && !scan_accept(&scanner, '}'))
        read = read_statement(job, &scanner, &reader);
    scan_accept(&scanner, ';');
    if (read && !scan_is_done(&scanner))
        return scan_refuse(job, &scanner, "the end of the file, since only one network is read");
    for (size_t i = 0; read && i < reader.entries.count; i++)
        read = define(job, &reader, &reader.entries.items[i], &network->nodes.items[i]);
    return read &&
           net_note_names(job, network, "Constant nodes are left out", &reader.constant_names) &&
           net_note_names(job, network, "The findings saved in the file are left out",
                          &reader.findings);
}
