/* The Bayesian Interchange Format, as bnlearn, pgmpy, pyAgrum and JavaBayes write it.
 *
 * A first pass reads the variables and only finds the `probability` blocks. Those, which are nearly
 * all of a large file, are then read side by side. */
#include <string.h>

#include "base/parallel.h"
#include "formats/networks/scanner.h"

/* A smaller file is read before a thread would have started. */
enum { SMALLEST_SHARED_FILE = 100000 };

typedef LIST(Word) Words;

typedef struct Block {
    Scanner scanner;
    size_t length;
    NetNode *node;
} Block;

typedef struct Reader {
    Net *network;
    LIST(Block) blocks;
} Reader;

/* With `spaced`, only a comma separates two states, as pgmpy needs for "very low, low". */
static bool read_words(Job *job, Scanner *scanner, char close, bool spaced, Words *words) {
    words->count = 0;
    for (bool continues = false; !scan_accept(scanner, close);) {
        bool is_bare = *scanner->at != '"';
        Word word;
        if (!scan_word(job, scanner, close == ')' ? "a state or ')'" : "a state or '}'", &word))
            return false;
        if (continues && is_bare) {
            Word *last = &words->items[words->count - 1];
            last->length = (size_t)(word.bytes + word.length - last->bytes);
        } else if (!PUSH(job, words, word)) {
            return false;
        }
        continues = !scan_accept(scanner, ',') && spaced && is_bare;
    }
    return true;
}

static bool read_states(Job *job, Scanner *scanner, char close, size_t wanted, Words *words) {
    Scanner again = *scanner;
    if (!read_words(job, scanner, close, false, words))
        return false;
    size_t listed = words->count;
    if (listed <= wanted)
        return true;
    Scanner spaced = again;
    return read_words(job, &spaced, close, true, words) &&
           (words->count == wanted || read_words(job, &again, close, false, words));
}

static bool read_type(Job *job, Scanner *scanner, NetNode *node, Words *states) {
    Word type, size;
    if (!scan_word(job, scanner, "'discrete'", &type))
        return false;
    if (!word_is(type, "discrete"))
        return fail_at(job, type.place, "'%s' is of type '%.*s', but only discrete ones are read",
                       node->name, SHOWN(type));
    double declared;
    if (!scan_expect(job, scanner, '[') ||
        !scan_word(job, scanner, "the number of states", &size) ||
        !word_number(job, node, size, &declared) || !scan_expect(job, scanner, ']') ||
        !scan_expect(job, scanner, '{') ||
        !read_states(job, scanner, '}', declared > 0 && declared < 1e9 ? (size_t)declared : 0,
                     states))
        return false;
    if ((double)states->count != declared)
        return fail_at(job, size.place, "'%s' declares %.*s states, but lists %zu", node->name,
                       SHOWN(size), states->count);
    for (size_t i = 0; i < states->count; i++)
        if (!node_add_state(job, node, states->items[i]))
            return false;
    scan_accept(scanner, ';');
    return true;
}

static bool read_variable(Job *job, Scanner *scanner, Net *network, Words *states) {
    Word name;
    if (!scan_word(job, scanner, "the variable's name", &name))
        return false;
    NetNode *node = net_add(job, network, name, NODE_CHANCE);
    bool read = node && scan_expect(job, scanner, '{');
    while (read && !scan_accept(scanner, '}'))
        read = scan_keyword(scanner, "type") ? read_type(job, scanner, node, states)
               : scan_keyword(scanner, "property")
                   ? scan_skip_statement(job, scanner)
                   : scan_refuse(job, scanner, "'type', 'property' or '}'");
    return read;
}

static bool skip_heading_and_block(Job *job, Scanner *scanner) {
    while (!scan_accept(scanner, '{'))
        if (!scan_skip(job, scanner, "'{'"))
            return false;
    return scan_skip_block(job, scanner);
}

static bool find_block(Job *job, Scanner *scanner, Reader *reader) {
    Scanner start = *scanner;
    return skip_heading_and_block(job, scanner) &&
           PUSH(job, &reader->blocks, (Block){start, (size_t)(scanner->at - start.at)});
}

static bool read_outline(Job *job, Reader *reader) {
    Scanner scanner = scan_start(reader->network->source, DIALECT_BIF);
    Words states = {0};
    bool read = true;
    while (read && !scan_is_done(&scanner))
        read = scan_keyword(&scanner, "variable")
                   ? read_variable(job, &scanner, reader->network, &states)
               : scan_keyword(&scanner, "probability") ? find_block(job, &scanner, reader)
               : scan_keyword(&scanner, "network")
                   ? skip_heading_and_block(job, &scanner)
                   : scan_accept(&scanner, ';') ||
                         scan_refuse(job, &scanner, "BIF's 'network', 'variable' or 'probability'");
    return read;
}

static bool read_heading(Job *job, Net *network, Block *block) {
    Scanner *scanner = &block->scanner;
    Word name;
    if (!scan_expect(job, scanner, '(') || !scan_word(job, scanner, "a variable's name", &name))
        return false;
    NetNode *node = block->node = net_start_table(job, network, name);
    if (!node)
        return false;
    scan_accept(scanner, '|');
    for (; !scan_accept(scanner, ')'); scan_accept(scanner, ','))
        if (!scan_word(job, scanner, "a parent or ')'", &name) ||
            !node_add_parent(job, network, node, name))
            return false;
    return scan_expect(job, scanner, '{') && node_check_shape(job, network, node) &&
           (node_cell_count(network, node) <= block->length || net_imply(job, network, node));
}

/* One block being read. A row whose offset is 0 has not been met. */
typedef struct Filling {
    const Net *network;
    Scanner scanner;
    NetNode *node;
    size_t rows, width;
    size_t *offsets;
    double *default_row;
    size_t default_offset;
    size_t *states; /* Of the parents, in the last row read. */
    Words words;
} Filling;

static bool read_numbers(Job *job, Filling *table, Place place, double *numbers, size_t wanted) {
    Scanner *scanner = &table->scanner;
    size_t count = scan_numbers(scanner, numbers, wanted);
    if (count == wanted && scan_accept(scanner, ';'))
        return true;
    for (double extra; scan_numbers(scanner, &extra, 1);)
        count++;
    if (!scan_accept(scanner, ';') && scan_peek(scanner) != '}')
        return scan_refuse(job, scanner, "a probability or ';'");
    return count == wanted || fail_at(job, place, "'%s' needs %zu probabilities here, but has %zu",
                                      table->node->name, wanted, count);
}

static bool claim_row(Job *job, Filling *table, size_t row, Place place) {
    if (table->offsets[row])
        return fail_at(job, place, "the probabilities of '%s'%s are given twice", table->node->name,
                       node_show_row(job, table->network, table->node, row));
    table->offsets[row] = place.offset;
    return true;
}

/* Past the state and the sign that follows it, or NULL. */
static const char *after_state(const char *at, const char *state, char sign) {
    while (*state && *at == *state)
        at++, state++;
    return !*state && *at == sign ? at + 1 : NULL;
}

/* In the files that programs write, each parent's state is that of the row before or the next one.
 * Trying those two takes a third off the time of reading. */
static bool guess_states(Filling *table) {
    const char *at = table->scanner.at;
    size_t count = table->node->parents.count;
    for (size_t i = 0; at && i < count; i++) {
        const NetNode *parent = node_parent(table->network, table->node, i);
        size_t *state = &table->states[i];
        const char *start = at + (*at == ' ');
        char sign = i + 1 < count ? ',' : ')';
        at = after_state(start, parent->states.items[*state], sign);
        if (at)
            continue;
        *state = *state + 1 < parent->states.count ? *state + 1 : 0;
        at = after_state(start, parent->states.items[*state], sign);
    }
    if (at)
        table->scanner.at = at;
    return at && count;
}

static bool look_up_states(Job *job, Filling *table, Place place) {
    const NetNode *node = table->node;
    if (!read_states(job, &table->scanner, ')', node->parents.count, &table->words))
        return false;
    if (table->words.count != node->parents.count)
        return fail_at(job, place, "this row names %zu states, but '%s' has %zu parents",
                       table->words.count, node->name, node->parents.count);
    for (size_t i = 0; i < node->parents.count; i++) {
        table->states[i] =
            node_require_state(job, node_parent(table->network, node, i), table->words.items[i]);
        if (table->states[i] == NO_INDEX)
            return false;
    }
    return true;
}

static bool read_row(Job *job, Filling *table, Place place) {
    const NetNode *node = table->node;
    if (!guess_states(table) && !look_up_states(job, table, place))
        return false;
    size_t row = 0;
    for (size_t i = 0; i < node->parents.count; i++)
        row = row * node_parent(table->network, node, i)->states.count + table->states[i];
    return claim_row(job, table, row, place) &&
           read_numbers(job, table, place, node->cells.items + row * table->width, table->width);
}

/* Here, unlike in every other format, the node's own states run slowest. */
static bool read_whole_table(Job *job, Filling *table, Place place) {
    double *listed = NEW(job, double, table->node->cells.count);
    if (!listed || !read_numbers(job, table, place, listed, table->node->cells.count))
        return false;
    for (size_t row = 0; row < table->rows; row++) {
        if (!claim_row(job, table, row, place))
            return false;
        for (size_t i = 0; i < table->width; i++)
            table->node->cells.items[row * table->width + i] = listed[i * table->rows + row];
    }
    return true;
}

static bool read_default(Job *job, Filling *table, Place place) {
    if (table->default_row)
        return fail_at(job, place, "'%s' has two default rows", table->node->name);
    table->default_row = NEW(job, double, table->width);
    table->default_offset = place.offset;
    return table->default_row && read_numbers(job, table, place, table->default_row, table->width);
}

static bool read_entry(Job *job, Filling *table) {
    Scanner *scanner = &table->scanner;
    Place place = scan_place(scanner);
    if (scan_accept(scanner, '('))
        return read_row(job, table, place);
    if (scan_keyword(scanner, "table"))
        return read_whole_table(job, table, place);
    if (scan_keyword(scanner, "default"))
        return read_default(job, table, place);
    if (scan_keyword(scanner, "property"))
        return scan_skip_statement(job, scanner);
    return scan_refuse(job, scanner, "a row such as '(yes) 0.2, 0.8;', 'table' or 'default'");
}

static bool fill_missing_rows(Job *job, Filling *table) {
    NetNode *node = table->node;
    for (size_t row = 0; row < table->rows; row++) {
        if (table->offsets[row] || table->network->graph_only)
            continue;
        if (!table->default_row)
            return fail_at(job, node->table_place,
                           "the table of '%s' has no row%s; add it, or a 'default' row", node->name,
                           node_show_row(job, table->network, node, row));
        memcpy(node->cells.items + row * table->width, table->default_row,
               table->width * sizeof(double));
        table->offsets[row] = table->default_offset;
    }
    return true;
}

static bool read_block(Job *job, void *context, size_t item) {
    const Reader *reader = context;
    const Block *block = &reader->blocks.items[item];
    NetNode *node = block->node;
    Filling table = {reader->network, block->scanner, node, node_rows(reader->network, node),
                     node_width(node)};
    node->row_offsets = table.offsets = NEW(job, size_t, table.rows);
    node->cells.count = table.rows * table.width;
    table.states = NEW(job, size_t, node->parents.count);
    bool read = table.offsets && table.states && RESERVE(job, &node->cells, node->cells.count);
    Job scratch = job_fork(job);
    while (read && !scan_accept(&table.scanner, '}'))
        read = read_entry(&scratch, &table);
    return job_end(&scratch, read && fill_missing_rows(&scratch, &table));
}

bool bif_read(Job *job, Net *network) {
    Reader reader = {network};
    bool read = read_outline(job, &reader);
    for (size_t i = 0; read && i < reader.blocks.count; i++)
        read = read_heading(job, network, &reader.blocks.items[i]);
    if (network->source->length >= SMALLEST_SHARED_FILE)
        return read && parallel_for(job, NULL, reader.blocks.count, read_block, &reader);
    for (size_t i = 0; read && i < reader.blocks.count; i++)
        read = read_block(job, &reader, i);
    return read;
}
