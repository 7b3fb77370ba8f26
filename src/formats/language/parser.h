/* What the parsers of expressions and of statements share. */
#ifndef WALD_FORMATS_LANGUAGE_PARSER_H
#define WALD_FORMATS_LANGUAGE_PARSER_H

#include <string.h>

#include "formats/language/lexer.h"
#include "formats/language/syntax.h"

typedef struct Parser {
    Job *job;
    const SourceText *source;
    const Token *next;
    size_t nesting;
    bool ignores_lines; /* Inside ( ) or [ ]. */
    bool awaits_arms;   /* In the subject of a case, where a brace begins the arms. */
} Parser;

static inline bool token_is(const Token *token, const char *sign) {
    return token->kind == TOKEN_SIGN && strcmp(token->text, sign) == 0;
}

/* A word that is special in some places only. */
static inline bool token_is_word(const Token *token, const char *word) {
    return token->kind == TOKEN_NAME && !token->is_backquoted && strcmp(token->text, word) == 0;
}

static inline Place parser_place(const Parser *parser) {
    return (Place){parser->source, parser->next->offset};
}

/* Passes the sign if it is next. */
bool parser_takes(Parser *parser, const char *sign);

/* The same, unless a line's end has already closed what came before. */
bool parser_continues(Parser *parser, const char *sign);

bool parser_expects(Parser *parser, const char *sign);

/* Fails with "expected `wanted`, but found ...". */
bool parser_refuses(Parser *parser, const char *wanted);

const Node *parse_expression(Parser *parser);

/* A name, with any subscripts. */
const Node *parse_reference(Parser *parser);

/* `{a, b when c}`, `0..5`, or an expression such as `between(0, 1)` or `rows("x.csv")`. */
const Node *parse_set(Parser *parser);

#endif
