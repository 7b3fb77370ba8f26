#include "program/excerpt.h"

/* For 64 nodes in a row. */
typedef struct Marks {
    uint64_t needed, given;
    Node first; /* The new number of the first that is needed. */
} Marks;

static uint64_t bit_of(Node node) {
    return UINT64_C(1) << (node % 64);
}

static uint32_t arguments_needed(const Compiler *compiler, const Marks *marks, Node node) {
    return marks[node / 64].given & bit_of(node) ? 0 : node_data(compiler, node)->count;
}

static Node renumbered(const Marks *marks, Node node) {
    const Marks *own = &marks[node / 64];
    Node earlier = (Node)__builtin_popcountll(own->needed & (bit_of(node) - 1));
    return own->needed & bit_of(node) ? own->first + earlier : 0;
}

/* Arguments are earlier than their node, so one pass backwards finds all. Lists them latest first.
 */
static bool mark_arguments(Job *job, const Compiler *compiler, Marks *marks, size_t words,
                           NodeSet *needed) {
    for (size_t word = words; word-- > 0;)
        for (uint64_t left = marks[word].needed; left;) {
            Node node = (Node)(64 * word + 63 - (size_t)__builtin_clzll(left));
            for (size_t i = 0; i < arguments_needed(compiler, marks, node); i++) {
                Node argument = node_data(compiler, node)->arguments[i];
                marks[argument / 64].needed |= bit_of(argument);
            }
            if (!PUSH(job, needed, node))
                return false;
            left = marks[word].needed & (bit_of(node) - 1);
        }
    for (size_t word = 1; word < words; word++)
        marks[word].first =
            marks[word - 1].first + (Node)__builtin_popcountll(marks[word - 1].needed);
    return true;
}

static Node *renumber(Job *job, const Marks *marks, const Node *nodes, size_t count) {
    Node *copy = NEW(job, Node, count);
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = renumbered(marks, nodes[i]);
    return copy;
}

bool excerpt_new(Job *job, const Compiler *compiler, const Node *outputs, size_t count,
                 const NodeSet *given, Excerpt *excerpt) {
    size_t words = compiler->nodes.count / 64 + 1;
    Marks *marks = NEW(job, Marks, words);
    NodeSet needed = {0};
    if (!marks)
        return false;
    marks[0].needed = 1; /* Node 0 stays no node. */
    for (size_t i = 0; i < count; i++)
        marks[outputs[i] / 64].needed |= bit_of(outputs[i]);
    for (size_t i = 0; i < given->count; i++)
        marks[given->items[i] / 64].given |= bit_of(given->items[i]);
    *excerpt = (Excerpt){0};
    if (!mark_arguments(job, compiler, marks, words, &needed) ||
        !RESERVE(job, &excerpt->compiler.nodes, needed.count))
        return false;
    for (size_t i = needed.count; i-- > 0 && !job_failed(job);) {
        NodeData data = *node_data(compiler, needed.items[i]);
        data.count = arguments_needed(compiler, marks, needed.items[i]);
        data.arguments = renumber(job, marks, data.arguments, data.count);
        excerpt->compiler.nodes.items[excerpt->compiler.nodes.count++] = data;
    }
    excerpt->outputs = renumber(job, marks, outputs, count);
    excerpt->given.items = renumber(job, marks, given->items, given->count);
    excerpt->given.count = given->count;
    return !job_failed(job);
}
