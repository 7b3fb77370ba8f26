/* The text of a model as a tree, before any name is looked up. docs/language.md is the reference.
 */
#ifndef WALD_FORMATS_LANGUAGE_SYNTAX_H
#define WALD_FORMATS_LANGUAGE_SYNTAX_H

#include "model/expression.h"

/* These bound the recursion over a tree: brackets within brackets, and a chain such as a + b + c.
 */
enum { DEEPEST_NESTING = 200, DEEPEST_NODE = 2000 };

typedef enum NodeKind {
    NODE_NUMBER,
    NODE_TRUTH,     /* true or false, in `number`. */
    NODE_LABEL,     /* `text` */
    NODE_NAME,      /* `text`, with any subscripts as its items. */
    NODE_OPERATION, /* `op` on its items, which may be OP_IF. */
    NODE_CASE,      /* The subject, then arms with keys; that of `else` is NULL. */
    NODE_BRACES,    /* Entries with keys, or else options with guards. */
    NODE_WEIGHTS,   /* Entries with keys. */
    NODE_CALL,      /* `text` on its items, whose keys are their names; perhaps with `loops`. */
    NODE_LIST,
    NODE_RANGE /* From and to. */
} NodeKind;

typedef struct Node Node;

typedef struct Item {
    const Node *value;
    const Node *key;
    const Node *guard;
} Item;

typedef LIST(Item) Items;

struct Node {
    NodeKind kind;
    Op op;
    Place place;
    const char *text;
    double number;
    Items items;
    Items loops; /* The indices after `for`. */
    size_t depth;
    bool is_bare; /* A label written without quotes. */
};

typedef enum StatementKind {
    STATEMENT_FORMULA,
    STATEMENT_DRAW,
    STATEMENT_DECIDE,
    STATEMENT_INDEX,
    STATEMENT_OBSERVE,
    STATEMENT_DATA,
    STATEMENT_CORRELATE,
    STATEMENT_MAXIMIZE,
    STATEMENT_MINIMIZE,
    STATEMENT_RISK_TOLERANCE
} StatementKind;

typedef struct Statement {
    StatementKind kind;
    Place place;
    Items targets; /* The names on the left. */
    const Node *value;
    const Node *guard;
    Items known; /* After `knowing`. */
} Statement;

typedef LIST(Statement) Statements;

bool parse_model(Job *job, const SourceText *source, Statements *statements);

/* One expression, from a place to the end of its text. */
const Node *parse_lone_expression(Job *job, Place start);

static inline const Node *node_item(const Node *node, size_t index) {
    return node->items.items[index].value;
}

static inline bool node_is_plain_name(const Node *node) {
    return node->kind == NODE_NAME && node->items.count == 0;
}

#endif
