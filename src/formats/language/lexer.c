#include "formats/language/lexer.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

enum { LONGEST_NUMBER = 800 };

typedef struct Lexer {
    Job *job;
    const SourceText *source;
    const char *at;
} Lexer;

/* Longer signs stand before those that they begin with. */
static const char *const signs[] = {"==", "!=", "<=", ">=", "..", ",", ":", "{", "}", "(", ")", "[",
                                    "]",  "+",  "-",  "*",  "/",  "^", "<", ">", "=", "~", ";"};

static const char *const reserved[] = {"if",    "then", "else", "case", "and",     "or",
                                       "not",   "in",   "for",  "when", "knowing", "true",
                                       "false", "inf",  "TRUE", "FALSE"};

/* What a word processor or another language puts where the model language wants something else. */
static const struct {
    uint32_t from, to;
    const char *name, *fix;
} lookalikes[] = {
    {0xA0, 0xA0, "a non-breaking space", "an ordinary space"},
    {0x202F, 0x202F, "a narrow non-breaking space", "an ordinary space"},
    {0x2000, 0x200A, "a typographic space", "an ordinary space"},
    {0x200B, 0x200F, "an invisible zero-width character", "nothing"},
    {0xFEFF, 0xFEFF, "an invisible byte-order mark", "nothing"},
    {0x2018, 0x201F, "a curly quote", "a straight quote, \","},
    {0x2010, 0x2015, "a typographic dash", "a plain minus, -,"},
    {0x2212, 0x2212, "a Unicode minus", "a plain minus, -,"},
    {0xD7, 0xD7, "a multiplication sign", "*"},
    {0xF7, 0xF7, "a division sign", "/"},
    {0x2264, 0x2264, "the sign \xE2\x89\xA4", "<="},
    {0x2265, 0x2265, "the sign \xE2\x89\xA5", ">="},
    {0x2260, 0x2260, "the sign \xE2\x89\xA0", "!="},
    {0x2026, 0x2026, "an ellipsis", "two points, ..,"},
    {0xB2, 0xB3, "a raised digit", "a power, as in x^2,"},
    {'&', '&', "'&'", "the word and"},
    {'|', '|', "'|'", "the word or"},
    {'!', '!', "'!'", "the word not"},
    {'$', '$', "a currency sign", "the plain number"},
    {0xA3, 0xA5, "a currency sign", "the plain number"},
    {0x20A0, 0x20CF, "a currency sign", "the plain number"},
};

static Place place_of(const Lexer *lexer, const char *at) {
    return (Place){lexer->source, (size_t)(at - lexer->source->bytes)};
}

/* The character at `at`, and its length in bytes, which is 0 if it is not UTF-8. */
static size_t decode(const char *at, uint32_t *character) {
    *character = (unsigned char)*at;
    return is_ascii(*at) ? 1 : utf8_decode(at, strnlen(at, 4), character);
}

/* The first of the lookalikes, which look like a plain space, a straight quote or nothing. */
enum { DISGUISED = 6 };

const char *disguise_hint(Job *job, const char *text) {
    for (const char *at = text; *at; at++) {
        uint32_t character;
        for (size_t i = 0; i < DISGUISED && decode(at, &character) > 1; i++)
            if (character >= lookalikes[i].from && character <= lookalikes[i].to)
                return text_format(job, "; '%s' holds %s (U+%04X)", text, lookalikes[i].name,
                                   (unsigned)character);
    }
    return NULL;
}

/* Beyond ASCII, everything is a letter but Unicode's blocks of spaces, punctuation and symbols. */
static bool is_letter(uint32_t c) {
    if (c < 0x80)
        return c == '_' || is_ascii_letter((char)c);
    if (c < 0xC0)
        return c == 0xAA || c == 0xB5 || c == 0xBA;
    bool is_subscript_or_letterlike = (c >= 0x2080 && c <= 0x209C) || (c >= 0x2100 && c <= 0x214F);
    return c != 0xD7 && c != 0xF7 && c != 0xFEFF && !(c >= 0x3000 && c <= 0x3004) &&
           !(c >= 0xFF00 && c <= 0xFF20) &&
           (c < 0x2000 || c > 0x2BFF || is_subscript_or_letterlike);
}

static size_t letter_at(const char *at) {
    uint32_t character;
    size_t length = decode(at, &character);
    return is_letter(character) ? length : 0;
}

static bool refuse_character(const Lexer *lexer, const char *at) {
    Place place = place_of(lexer, at);
    uint32_t c;
    size_t length = decode(at, &c);
    if (!length || !c)
        return fail_at(lexer->job, place, "this is not UTF-8 text; save the file as UTF-8");
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (c >= lookalikes[i].from && c <= lookalikes[i].to)
            return fail_at(lexer->job, place, "this is %s (U+%04X); write %s in its place",
                           lookalikes[i].name, c, lookalikes[i].fix);
    if (c < ' ' || (c >= 0x7F && c < 0xA0))
        return fail_at(lexer->job, place, "unexpected control character U+%04X", c);
    return fail_at(lexer->job, place,
                   "unexpected character '%.*s' (U+%04X); a name with signs in it goes in "
                   "backquotes",
                   (int)length, at, c);
}

/* True if it passed the end of a line. */
static bool skip_space(Lexer *lexer) {
    const char *end = lexer->source->bytes + lexer->source->length;
    bool passed_line = false;
    for (bool in_comment = false; lexer->at < end; lexer->at++) {
        char byte = *lexer->at;
        if (byte == '\n' || byte == '\r') {
            passed_line = true;
            in_comment = false;
        } else if (byte == '#') {
            in_comment = true;
        } else if (!in_comment && byte != ' ' && byte != '\t' && byte != '\f') {
            break;
        }
    }
    return passed_line;
}

static const char *skip_digits(const char *at) {
    while (is_digit(*at) || (*at == '_' && is_digit(at[-1]) && is_digit(at[1])))
        at++;
    return at;
}

static const char *end_of_number(const char *at) {
    at = skip_digits(at);
    if (*at == '.' && is_digit(at[1]))
        at = skip_digits(at + 1);
    if ((*at | 0x20) != 'e')
        return at;
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return is_digit(*exponent) ? skip_digits(exponent) : at;
}

static bool lex_number(Lexer *lexer, Token *token) {
    Place place = place_of(lexer, lexer->at);
    const char *end = end_of_number(lexer->at);
    char digits[LONGEST_NUMBER];
    size_t length = 0;
    if (end - lexer->at > LONGEST_NUMBER)
        return fail_at(lexer->job, place, "this number has too many digits");
    if (strncmp(end, ",000", 4) == 0) /* min(x, 1,000) would be 0. */
        return fail_at(lexer->job, place_of(lexer, end),
                       "a number has no comma in it; write 60_000");
    for (; lexer->at < end; lexer->at++)
        if (*lexer->at != '_')
            digits[length++] = *lexer->at;
    bool is_percent = *end == '%';
    lexer->at += is_percent;
    token->kind = TOKEN_NUMBER;
    number_scan(digits, digits + length, is_percent ? -2 : 0, &token->number);
    if (isinf(token->number))
        return fail_at(lexer->job, place, "this number is too large; for infinity write inf");
    if (*lexer->at == '.' && lexer->at[1] != '.')
        return fail_at(lexer->job, place_of(lexer, lexer->at),
                       "a number has at most one point, with a digit after it");
    if (letter_at(lexer->at) || is_digit(*lexer->at))
        return fail_at(lexer->job, place_of(lexer, lexer->at),
                       "this runs on from a number; write * to multiply, or put a label in quotes");
    return true;
}

/* A backslash escapes a quote or itself, and is otherwise kept, as in a Windows path. */
static bool lex_quoted(Lexer *lexer, Token *token) {
    const char *opening = lexer->at++;
    Text content = {0};
    while (*lexer->at != *opening) {
        uint32_t character;
        size_t length = decode(lexer->at, &character);
        if (*lexer->at == '\n' || *lexer->at == '\r' || *lexer->at == '\0') {
            const char *hint = disguise_hint(lexer->job, text_string(&content));
            return fail_at(lexer->job, place_of(lexer, opening),
                           "this %c is not closed on its line%s", *opening, hint ? hint : "");
        }
        if (!length)
            return refuse_character(lexer, lexer->at);
        lexer->at += *lexer->at == '\\' && (lexer->at[1] == *opening || lexer->at[1] == '\\');
        if (!text_append(lexer->job, &content, lexer->at, length))
            return false;
        lexer->at += length;
    }
    lexer->at++;
    token->is_backquoted = *opening == '`';
    token->kind = token->is_backquoted ? TOKEN_NAME : TOKEN_STRING;
    token->text = text_string(&content);
    return true;
}

/* A point may stand inside a name, as in lower.tail and p2.5. */
static bool lex_name(Lexer *lexer, Token *token) {
    const char *start = lexer->at;
    for (size_t step = 1; step; lexer->at += step) {
        const char *at = lexer->at;
        bool is_inner_point = *at == '.' && (is_digit(at[1]) || letter_at(at + 1));
        step = is_digit(*at) || is_inner_point ? 1 : letter_at(at);
    }
    token->text = text_copy(lexer->job, start, (size_t)(lexer->at - start));
    token->kind = TOKEN_NAME;
    for (size_t i = 0; token->text && i < COUNT_OF(reserved); i++)
        if (strcmp(token->text, reserved[i]) == 0)
            token->kind = TOKEN_SIGN;
    return token->text;
}

static bool lex_token(Lexer *lexer, Token *token) {
    const char *at = lexer->at;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return lex_number(lexer, token);
    if (*at == '"' || *at == '\'' || *at == '`')
        return lex_quoted(lexer, token);
    if (letter_at(at))
        return lex_name(lexer, token);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (at[0] == signs[i][0] && (!signs[i][1] || at[1] == signs[i][1])) {
            token->kind = TOKEN_SIGN;
            token->text = signs[i];
            lexer->at += strlen(signs[i]);
            return true;
        }
    }
    return refuse_character(lexer, at);
}

const Token *lex(Job *job, Place start) {
    const SourceText *source = start.source;
    Lexer lexer = {job, source, source->bytes + start.offset};
    LIST(Token) tokens = {0};
    if (!PUSH(job, &tokens, (Token){.offset = start.offset}))
        return NULL;
    for (;;) {
        Token token = {.starts_line = skip_space(&lexer)};
        token.offset = (size_t)(lexer.at - source->bytes);
        bool at_end = token.offset >= source->length;
        if (!at_end && !lex_token(&lexer, &token))
            return NULL;
        token.length = (size_t)(lexer.at - source->bytes) - token.offset;
        if (!PUSH(job, &tokens, token))
            return NULL;
        if (at_end)
            return tokens.items + 1;
    }
}
