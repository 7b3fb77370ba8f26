#include "formats/networks/net.h"

#include <string.h>

#include "base/number.h"

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

Word word_of(const char *string, Place place) {
    return (Word){string, strlen(string), place};
}

/* The length of a space or a no-break space that starts or ends the word, or 0. */
static size_t padding(Word word, bool at_end) {
    if (word.length && is_space(word.bytes[at_end ? word.length - 1 : 0]))
        return 1;
    return word.length >= 2 &&
                   memcmp(word.bytes + (at_end ? word.length - 2 : 0), NO_BREAK_SPACE, 2) == 0
               ? 2
               : 0;
}

Word word_trimmed(Word word) {
    for (size_t skipped; (skipped = padding(word, false)); word.length -= skipped)
        word.bytes += skipped;
    for (size_t skipped; (skipped = padding(word, true));)
        word.length -= skipped;
    return word;
}

bool word_is(Word word, const char *string) {
    return word.length == strlen(string) && memcmp(word.bytes, string, word.length) == 0;
}

bool word_split(Word *rest, Word *first) {
    *rest = word_trimmed(*rest);
    *first = (Word){rest->bytes, 0, rest->place};
    while (first->length < rest->length && !is_space(rest->bytes[first->length]))
        first->length++;
    rest->bytes += first->length;
    rest->length -= first->length;
    return first->length > 0;
}

static bool check_name(Job *job, Word word) {
    if (!word.length)
        return fail_at(job, word.place, "a name or a state is empty");
    bool is_text = utf8_valid_length(word.bytes, word.length) == word.length;
    for (size_t i = 0; i < word.length; i++)
        is_text &= (unsigned char)word.bytes[i] >= ' ' && word.bytes[i] != '\x7F';
    return is_text || fail_at(job, word.place,
                              "a name or a state holds a control character or is not UTF-8; "
                              "save the file as UTF-8, or name its --encoding");
}

const char *word_name(Job *job, Word word) {
    word = word_trimmed(word);
    return check_name(job, word) ? text_copy(job, word.bytes, word.length) : NULL;
}

bool word_number(Job *job, const NetNode *node, Word word, double *value) {
    return number_parse(word.bytes, word.length, value) ||
           fail_at(job, word.place, "'%.*s' in the table of '%s' is not a number", SHOWN(word),
                   node->name);
}

NetNode *net_add(Job *job, Net *network, Word name, NodeKind kind) {
    NetNode node = {word_name(job, name), kind, name.place, name.place};
    if (!node.name)
        return NULL;
    if (map_get_name(&network->names, node.name) != NO_INDEX) {
        job_record_at(job, name.place, "'%s' is declared twice", node.name);
        return NULL;
    }
    size_t index = network->nodes.count;
    if (!map_put_name(job, &network->names, node.name, index) || !PUSH(job, &network->nodes, node))
        return NULL;
    return &network->nodes.items[index];
}

NetNode *net_require(Job *job, const Net *network, Word name) {
    name = word_trimmed(name);
    size_t index = map_get(&network->names, name.bytes, name.length);
    if (index != NO_INDEX)
        return &network->nodes.items[index];
    Suggestion search = {.typed = word_name(job, name)};
    if (!search.typed)
        return NULL;
    for (size_t i = 0; i < network->nodes.count; i++)
        suggestion_offer(&search, network->nodes.items[i].name);
    job_record_at(job, name.place, "'%s' is not declared%s", search.typed,
                  suggestion_hint(&search));
    return NULL;
}

NetNode *net_start_table(Job *job, const Net *network, Word name) {
    NetNode *node = net_require(job, network, name);
    if (!node)
        return NULL;
    if (node->is_defined) {
        job_record_at(job, name.place, "'%s' has two tables", node->name);
        return NULL;
    }
    node->is_defined = true;
    node->table_place = name.place;
    return node;
}

bool net_note(Job *job, Net *network, const char *sentence) {
    return sentence && PUSH(job, &network->notes, sentence);
}

enum { MOST_NAMES_SHOWN = 8 };

void name_list_add(Job *job, NameList *names, const char *name) {
    if (names->count++ < MOST_NAMES_SHOWN)
        text_print(job, &names->shown, "%s%s", names->count > 1 ? ", " : "", name);
}

bool net_note_names(Job *job, Net *network, const char *lead, const NameList *names) {
    if (job_failed(job) || !names->count)
        return !job_failed(job);
    return net_note(job, network,
                    names->count > MOST_NAMES_SHOWN
                        ? text_format(job, "%s: %s and %zu more.", lead, names->shown.items,
                                      names->count - MOST_NAMES_SHOWN)
                        : text_format(job, "%s: %s.", lead, names->shown.items));
}

bool net_imply(Job *job, Net *network, const NetNode *node) {
    size_t cells = node_cell_count(network, node);
    if (cells <= MOST_IMPLIED_CELLS - network->implied_cells) {
        network->implied_cells += cells;
        return true;
    }
    job_record(job, WALD_TOO_LARGE,
               "the table of '%s', on %zu parents, is too large: tables that are not listed "
               "in full may have %d entries in all",
               node->name, node->parents.count, MOST_IMPLIED_CELLS);
    job_locate(job, node->table_place);
    return false;
}

bool node_add_state(Job *job, NetNode *node, Word state) {
    const char *name = word_name(job, state);
    if (!name)
        return false;
    if (map_get_name(&node->state_names, name) != NO_INDEX)
        return fail_at(job, state.place, "'%s' has the state '%s' twice", node->name, name);
    return map_put_name(job, &node->state_names, name, node->states.count) &&
           PUSH(job, &node->states, name);
}

bool node_add_parent(Job *job, const Net *network, NetNode *node, Word parent) {
    const NetNode *found = net_require(job, network, parent);
    return found && PUSH(job, &node->parents, (size_t)(found - network->nodes.items));
}

bool node_add_cell(Job *job, NetNode *node, Word number) {
    double value;
    return word_number(job, node, number, &value) && PUSH(job, &node->cells, value);
}

/* What follows the prefix in a key, by its value in a map; or NO_INDEX. */
static size_t find_kept(const Map *names, Word key, const char *prefix) {
    size_t skipped = strlen(prefix);
    return key.length > skipped && memcmp(key.bytes, prefix, skipped) == 0
               ? map_get(names, key.bytes + skipped, key.length - skipped)
               : NO_INDEX;
}

static bool rename_entry(Job *job, Map *names, size_t index, Word original, const char **name) {
    const char *restored = word_name(job, original);
    if (!restored)
        return false;
    if (map_get_name(names, restored) != NO_INDEX)
        return true; /* An edit in another tool has taken the name, so the identifier stands. */
    *name = restored;
    return map_put_name(job, names, restored, index);
}

bool node_restore(Job *job, Net *network, NetNode *node, Word key, Word original) {
    size_t index = (size_t)(node - network->nodes.items);
    if (find_kept(&network->names, key, KEPT_NAME) == index)
        return rename_entry(job, &network->names, index, original, &node->name);
    size_t state = find_kept(&node->state_names, key, KEPT_STATE);
    return state == NO_INDEX ||
           rename_entry(job, &node->state_names, state, original, &node->states.items[state]);
}

size_t node_require_state(Job *job, const NetNode *node, Word state) {
    state = word_trimmed(state);
    size_t position = map_get(&node->state_names, state.bytes, state.length);
    if (position != NO_INDEX)
        return position;
    Suggestion search = {.typed = word_name(job, state)};
    if (!search.typed)
        return NO_INDEX;
    for (size_t i = 0; i < node->states.count; i++)
        suggestion_offer(&search, node->states.items[i]);
    job_record_at(job, state.place, "'%s' has no state '%s'%s", node->name, search.typed,
                  suggestion_hint(&search));
    return NO_INDEX;
}

static size_t saturated_product(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

size_t node_rows(const Net *network, const NetNode *node) {
    size_t rows = 1;
    for (size_t i = 0; i < node->parents.count; i++)
        rows = saturated_product(rows, node_parent(network, node, i)->states.count);
    return rows;
}

size_t node_cell_count(const Net *network, const NetNode *node) {
    return saturated_product(node_rows(network, node), node_width(node));
}

static bool check_states(Job *job, const NetNode *node) {
    return !node_has_states(node) || node->states.count ||
           fail_at(job, node->place, "'%s' has no states", node->name);
}

bool node_check_shape(Job *job, const Net *network, const NetNode *node) {
    for (size_t i = 0; i < node->parents.count; i++) {
        const NetNode *parent = node_parent(network, node, i);
        if (node->kind == NODE_WEIGHTED_SUM && node_has_states(parent))
            return fail_at(job, node->table_place,
                           "'%s' weights utilities, but its parent '%s' is not one", node->name,
                           parent->name);
        if (node->kind != NODE_WEIGHTED_SUM && !node_has_states(parent))
            return fail_at(job, node->table_place, "the utility '%s' cannot be a parent of '%s'",
                           parent->name, node->name);
        if (!check_states(job, parent))
            return false;
    }
    return check_states(job, node);
}

bool node_set_function(Job *job, Net *network, NetNode *node, const Indices *chosen) {
    if (!node_check_shape(job, network, node))
        return false;
    size_t rows = node_rows(network, node), width = node_width(node);
    if (chosen->count != rows)
        return fail_at(job, node->table_place,
                       "the table of '%s' lists %zu states, but its parents call for %zu",
                       node->name, chosen->count, rows);
    if (!net_imply(job, network, node) || !RESERVE(job, &node->cells, rows * width))
        return false;
    node->cells.count = rows * width;
    for (size_t row = 0; row < rows; row++)
        node->cells.items[row * width + chosen->items[row]] = 1;
    return true;
}

const char *node_show_row(Job *job, const Net *network, const NetNode *node, size_t row) {
    Text shown = {0};
    size_t stride = node_rows(network, node);
    for (size_t i = 0; i < node->parents.count; i++) {
        const NetNode *parent = node_parent(network, node, i);
        stride /= parent->states.count;
        text_print(job, &shown, "%s%s = %s", i ? ", " : " for ", parent->name,
                   parent->states.items[row / stride % parent->states.count]);
    }
    return text_string(&shown);
}

size_t node_next_row(const Net *network, const NetNode *node, size_t *states) {
    for (size_t i = node->parents.count; i-- > 0;) {
        if (++states[i] < node_parent(network, node, i)->states.count)
            return i;
        states[i] = 0;
    }
    return NO_INDEX;
}
