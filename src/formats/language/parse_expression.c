/* Expressions, by recursive descent: a function for each level of precedence. */
#include <stdio.h>

#include "formats/language/parser.h"

enum { LONGEST_QUOTED = 40 };

typedef const Node *Level(Parser *parser);

bool parser_takes(Parser *parser, const char *sign) {
    bool is_next = token_is(parser->next, sign);
    parser->next += is_next;
    return is_next;
}

static bool on_same_line(const Parser *parser) {
    return parser->ignores_lines || !parser->next->starts_line;
}

bool parser_continues(Parser *parser, const char *sign) {
    return on_same_line(parser) && parser_takes(parser, sign);
}

bool parser_refuses(Parser *parser, const char *wanted) {
    const Token *found = parser->next;
    Place place = parser_place(parser);
    if (found->kind == TOKEN_END) {
        place.offset = found[-1].offset + found[-1].length;
        return fail_at(parser->job, place, "expected %s, but the text ends here", wanted);
    }
    bool is_long = found->length > LONGEST_QUOTED;
    const char *hint = token_is(found, "=") ? "; to compare, write ==" : "";
    return fail_at(parser->job, place, "expected %s, but found '%.*s'%s", wanted,
                   is_long ? 3 : (int)found->length,
                   is_long ? "..." : parser->source->bytes + found->offset, hint);
}

bool parser_expects(Parser *parser, const char *sign) {
    char quoted[16];
    snprintf(quoted, sizeof quoted, "'%s'", sign);
    return parser_takes(parser, sign) || parser_refuses(parser, quoted);
}

static Node *new_node(Parser *parser, NodeKind kind, Place place) {
    Node *node = NEW(parser->job, Node, 1);
    if (node)
        *node = (Node){kind, .place = place};
    return node;
}

static bool adopt(Parser *parser, Node *node, Item item) {
    if (!node || !item.value || job_failed(parser->job))
        return false;
    if (item.value->depth >= node->depth)
        node->depth = item.value->depth + 1;
    if (node->depth > DEEPEST_NODE)
        return fail_at(parser->job, node->place,
                       "this chain has more than %d operations; give names to some of its parts",
                       DEEPEST_NODE);
    return PUSH(parser->job, &node->items, item);
}

static const Node *operation(Parser *parser, Op op, Place place, const Node *a, const Node *b) {
    Node *node = new_node(parser, NODE_OPERATION, place);
    if (!adopt(parser, node, (Item){a}) || (op >= OP_ADD && !adopt(parser, node, (Item){b})))
        return NULL;
    node->op = op;
    return node;
}

static const Node *descend(Parser *parser, Level *level) {
    if (parser->nesting >= DEEPEST_NESTING) {
        job_record_at(parser->job, parser_place(parser),
                      "this is nested more than %d deep; give names to some of its parts",
                      DEEPEST_NESTING);
        return NULL;
    }
    parser->nesting++;
    const Node *node = level(parser);
    parser->nesting--;
    return node;
}

typedef bool ItemParser(Parser *parser, Node *node);

static bool refuse_unclosed(Parser *parser, Place opening, const char *closing) {
    if (parser->next->kind == TOKEN_END)
        return fail_at(parser->job, opening, "this bracket is never closed with '%s'", closing);
    return parser_refuses(parser, *closing == ')'   ? "',' or ')'"
                                  : *closing == ']' ? "',' or ']'"
                                                    : "',' or '}'");
}

/* The items up to a closing bracket, the opening one having been passed. */
static const Node *parse_items(Parser *parser, Node *node, const char *closing,
                               ItemParser *parse_item) {
    Parser outside = *parser;
    Place opening = {parser->source, parser->next[-1].offset};
    parser->ignores_lines = *closing != '}';
    parser->awaits_arms = false;
    bool parsed = node;
    while (parsed && !parser_takes(parser, closing)) {
        parsed = parser->next->kind == TOKEN_END ? refuse_unclosed(parser, opening, closing)
                                                 : parse_item(parser, node);
        if (parsed && !parser_takes(parser, ",") && !token_is(parser->next, closing) &&
            on_same_line(parser))
            parsed = refuse_unclosed(parser, opening, closing);
    }
    parser->ignores_lines = outside.ignores_lines;
    parser->awaits_arms = outside.awaits_arms;
    return parsed ? node : NULL;
}

static bool parse_plain_item(Parser *parser, Node *node) {
    return adopt(parser, node, (Item){parse_expression(parser)});
}

static Node *parse_name(Parser *parser, NodeKind kind, const char *wanted) {
    if (parser->next->kind != TOKEN_NAME) {
        parser_refuses(parser, wanted);
        return NULL;
    }
    Node *node = new_node(parser, kind, parser_place(parser));
    if (node)
        node->text = parser->next++->text;
    return node;
}

static bool parse_loops(Parser *parser, Node *call) {
    do {
        const Node *index = parse_name(parser, NODE_NAME, "the name of an index");
        if (!index || !PUSH(parser->job, &call->loops, (Item){index}))
            return false;
    } while (parser_takes(parser, ","));
    return token_is(parser->next, ")") || parser_refuses(parser, "')'");
}

static bool parse_argument(Parser *parser, Node *call) {
    Item argument = {0};
    if (parser->next->kind == TOKEN_NAME && token_is(parser->next + 1, "=")) {
        argument.key = parse_name(parser, NODE_NAME, "a name");
        parser_takes(parser, "=");
    }
    argument.value = parse_expression(parser);
    return adopt(parser, call, argument) &&
           (!parser_takes(parser, "for") || parse_loops(parser, call));
}

static const Node *parse_literal(Parser *parser) {
    const Token *token = parser->next;
    bool is_true = token_is(token, "true") || token_is(token, "TRUE");
    bool is_truth = is_true || token_is(token, "false") || token_is(token, "FALSE");
    if (token->kind != TOKEN_NUMBER && token->kind != TOKEN_STRING && !is_truth &&
        !token_is(token, "inf")) {
        parser_refuses(parser, "a value");
        return NULL;
    }
    NodeKind kind = token->kind == TOKEN_STRING ? NODE_LABEL : is_truth ? NODE_TRUTH : NODE_NUMBER;
    Node *node = new_node(parser, kind, parser_place(parser));
    if (!node)
        return NULL;
    node->text = token->text;
    node->number = token->kind == TOKEN_NUMBER ? token->number
                   : is_true                   ? 1.0
                   : is_truth                  ? 0.0
                                               : HUGE_VAL;
    parser->next++;
    return node;
}

static const Node *parse_bare_label(Parser *parser) {
    Node *label = parse_name(parser, NODE_LABEL, "a label");
    if (label)
        label->is_bare = true;
    return label;
}

static const Node *parse_key(Parser *parser) {
    const Token *token = parser->next;
    if (token->kind == TOKEN_NAME)
        return parse_bare_label(parser);
    if (token->kind == TOKEN_SIGN && token[0].text[0] >= 'a' && token[0].text[0] <= 'z' &&
        !token_is(token, "true") && !token_is(token, "false") && !token_is(token, "inf")) {
        job_record_at(parser->job, parser_place(parser),
                      "'%s' is a reserved word; as a label it needs quotes", token->text);
        return NULL;
    }
    bool is_negative = token_is(token, "-") && token[1].kind == TOKEN_NUMBER;
    parser->next += is_negative;
    Node *key = (Node *)parse_literal(parser);
    if (key && is_negative)
        key->number = -key->number;
    return key;
}

static bool parse_entry(Parser *parser, Node *node) {
    Item entry = {0};
    if (node->kind != NODE_CASE || !parser_takes(parser, "else"))
        entry.key = parse_key(parser);
    if (job_failed(parser->job) || !parser_expects(parser, ":"))
        return false;
    entry.value = parse_expression(parser);
    return adopt(parser, node, entry);
}

static bool parse_option(Parser *parser, Node *node) {
    const Token *after = parser->next + 1;
    bool is_bare = parser->next->kind == TOKEN_NAME &&
                   (after->starts_line || after->kind != TOKEN_SIGN || token_is(after, ",") ||
                    token_is(after, "}") || token_is(after, "when"));
    Item option = {is_bare ? parse_bare_label(parser) : parse_expression(parser)};
    if (option.value && parser_takes(parser, "when"))
        option.guard = parse_expression(parser);
    return adopt(parser, node, option);
}

const Node *parse_set(Parser *parser) {
    Place place = parser_place(parser);
    if (parser_takes(parser, "{"))
        return parse_items(parser, new_node(parser, NODE_BRACES, place), "}", parse_option);
    const Node *first = parse_expression(parser);
    if (!first || !parser_continues(parser, ".."))
        return first;
    Node *range = new_node(parser, NODE_RANGE, place);
    return adopt(parser, range, (Item){first}) && parse_plain_item(parser, range) ? range : NULL;
}

const Node *parse_reference(Parser *parser) {
    Node *name = parse_name(parser, NODE_NAME, "a name");
    if (!name || !parser_continues(parser, "["))
        return name;
    if (token_is(parser->next, "]")) {
        parser_refuses(parser, "a subscript");
        return NULL;
    }
    return parse_items(parser, name, "]", parse_plain_item);
}

static const Node *parse_case(Parser *parser, Place place) {
    Node *node = new_node(parser, NODE_CASE, place);
    bool awaited = parser->awaits_arms;
    parser->awaits_arms = true;
    bool has_subject = parse_plain_item(parser, node);
    parser->awaits_arms = awaited;
    if (!has_subject || !parser_expects(parser, "{"))
        return NULL;
    return parse_items(parser, node, "}", parse_entry);
}

static bool refuse_costly_else(Parser *parser) {
    const Token *first = parser->next;
    if (first->kind != TOKEN_NUMBER || first->number != 0 ||
        !(token_is(first + 1, "+") || token_is(first + 1, "-")) ||
        (first[1].starts_line && !parser->ignores_lines))
        return false;
    job_record_at(parser->job, parser_place(parser),
                  "what follows this 0 counts only in the else branch; put brackets round the "
                  "whole if, or round the branch");
    return true;
}

/* A chain of `else if` is read in a loop, so that its length is not nesting. */
static const Node *parse_if(Parser *parser, Place place) {
    LIST(Node *) chain = {0};
    do {
        Node *node = new_node(parser, NODE_OPERATION, place);
        if (!parse_plain_item(parser, node) || !parser_expects(parser, "then") ||
            !parse_plain_item(parser, node) || !PUSH(parser->job, &chain, node))
            return NULL;
        node->op = OP_IF;
        bool is_key = token_is(parser->next, "else") && token_is(parser->next + 1, ":");
        if (is_key || !parser_takes(parser, "else")) {
            job_record_at(parser->job, place, "this if has no else; every if needs one");
            return NULL;
        }
        place = parser_place(parser);
    } while (parser_takes(parser, "if"));
    const Node *rest = refuse_costly_else(parser) ? NULL : parse_expression(parser);
    while (chain.count) {
        Node *node = chain.items[--chain.count];
        rest = adopt(parser, node, (Item){rest}) ? node : NULL;
    }
    return rest;
}

static const Node *parse_bracketed(Parser *parser, Place place) {
    const Node *group =
        parse_items(parser, new_node(parser, NODE_LIST, place), ")", parse_plain_item);
    if (group && group->items.count != 1)
        job_record_at(parser->job, place,
                      "round brackets hold one value; a list goes in [ ], and a large number is "
                      "written 60_000");
    return group && group->items.count == 1 ? node_item(group, 0) : NULL;
}

static const Node *parse_named(Parser *parser, Place place) {
    const Token *after = parser->next + 1;
    bool continues = parser->ignores_lines || !after->starts_line;
    if (continues && token_is(after, "(")) {
        Node *call = parse_name(parser, NODE_CALL, "a name");
        parser_takes(parser, "(");
        return parse_items(parser, call, ")", parse_argument);
    }
    if (token_is_word(parser->next, "weights") && token_is(after, "{") && !parser->awaits_arms) {
        parser->next += 2;
        return parse_items(parser, new_node(parser, NODE_WEIGHTS, place), "}", parse_entry);
    }
    return parse_reference(parser);
}

static const Node *parse_operand(Parser *parser) {
    Place place = parser_place(parser);
    if (parser->next->kind == TOKEN_NAME)
        return parse_named(parser, place);
    if (parser->next->kind != TOKEN_SIGN)
        return parse_literal(parser);
    if (parser_takes(parser, "("))
        return parse_bracketed(parser, place);
    if (parser_takes(parser, "["))
        return parse_items(parser, new_node(parser, NODE_LIST, place), "]", parse_plain_item);
    if (!parser->awaits_arms && parser_takes(parser, "{"))
        return parse_items(parser, new_node(parser, NODE_BRACES, place), "}", parse_entry);
    if (parser_takes(parser, "case"))
        return parse_case(parser, place);
    return parser_takes(parser, "if") ? parse_if(parser, place) : parse_literal(parser);
}

/* `-2^2` is -4, and `2^-1` is a half. */
static const Node *parse_signed(Parser *parser) {
    Place place = parser_place(parser);
    if (parser_takes(parser, "-"))
        return operation(parser, OP_NEGATE, place, descend(parser, parse_signed), NULL);
    if (parser_takes(parser, "+"))
        return descend(parser, parse_signed);
    const Node *base = parse_operand(parser);
    place = parser_place(parser);
    if (!base || !parser_continues(parser, "^"))
        return base;
    return operation(parser, OP_POWER, place, base, descend(parser, parse_signed));
}

/* One level of operators that go from left to right. */
static const Node *parse_chain(Parser *parser, Level *operand, Op one, Op other) {
    const Node *left = operand(parser);
    while (left && parser->next->kind == TOKEN_SIGN) {
        Place place = parser_place(parser);
        bool is_one = parser_continues(parser, op_name(one));
        if (!is_one && !parser_continues(parser, op_name(other)))
            break;
        left = operation(parser, is_one ? one : other, place, left, operand(parser));
    }
    return left;
}

static const Node *parse_product(Parser *parser) {
    return parse_chain(parser, parse_signed, OP_MULTIPLY, OP_DIVIDE);
}

static const Node *parse_sum(Parser *parser) {
    return parse_chain(parser, parse_product, OP_ADD, OP_SUBTRACT);
}

typedef struct Comparison {
    const char *sign;
    Op op;
    int direction; /* Rising, falling, or 0 for one that cannot be chained. */
} Comparison;

static const Comparison *take_comparison(Parser *parser) {
    static const Comparison comparisons[] = {{"==", OP_EQUAL, 0}, {"!=", OP_UNEQUAL, 0},
                                             {"<", OP_LESS, 1},   {"<=", OP_AT_MOST, 1},
                                             {">", OP_LESS, -1},  {">=", OP_AT_MOST, -1}};
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (parser_continues(parser, comparisons[i].sign))
            return &comparisons[i];
    return NULL;
}

static const Node *parse_comparison(Parser *parser) {
    const Node *left = parse_sum(parser);
    const Node *whole = left;
    for (const Comparison *previous = NULL; whole;) {
        Place place = parser_place(parser);
        const Comparison *sign = take_comparison(parser);
        if (!sign)
            break;
        if (previous && (!sign->direction || sign->direction != previous->direction)) {
            job_record_at(parser->job, place,
                          "a chain of comparisons must go one way, as in 6 < t < 7; join these "
                          "with and");
            return NULL;
        }
        if (previous) /* Both links hold it, so chains within chains would double the work. */
            ((Node *)left)->depth *= 2;
        const Node *right = parse_sum(parser);
        const Node *link = sign->direction < 0 ? operation(parser, sign->op, place, right, left)
                                               : operation(parser, sign->op, place, left, right);
        whole = previous ? operation(parser, OP_AND, place, whole, link) : link;
        left = right;
        previous = sign;
    }
    return whole;
}

static const Node *parse_negation(Parser *parser) {
    Place place = parser_place(parser);
    if (parser_takes(parser, "not"))
        return operation(parser, OP_NOT, place, descend(parser, parse_negation), NULL);
    return parse_comparison(parser);
}

static const Node *parse_conjunction(Parser *parser) {
    return parse_chain(parser, parse_negation, OP_AND, OP_AND);
}

static const Node *parse_disjunction(Parser *parser) {
    return parse_chain(parser, parse_conjunction, OP_OR, OP_OR);
}

const Node *parse_expression(Parser *parser) {
    return job_failed(parser->job) ? NULL : descend(parser, parse_disjunction);
}

const Node *parse_lone_expression(Job *job, Place start) {
    Parser parser = {job, start.source, lex(job, start), .ignores_lines = true};
    const Node *node = parser.next ? parse_expression(&parser) : NULL;
    if (node && parser.next->kind != TOKEN_END) {
        parser_refuses(&parser, "an operator");
        return NULL;
    }
    return node;
}
