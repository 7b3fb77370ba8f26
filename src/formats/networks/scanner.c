#include "formats/networks/scanner.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

enum {
    IN_BIF = 1 << DIALECT_BIF,
    IN_HUGIN = 1 << DIALECT_HUGIN,
    IN_NETICA = 1 << DIALECT_NETICA,
    IN_ALL = IN_BIF | IN_HUGIN | IN_NETICA,
    SPACE = 8,
};

/* In which dialects each byte ends a bare word. BIF has states such as ">=7.5" and "10%". */
static const unsigned char BREAKS[256] = {
    ['\0'] = IN_ALL,         [' '] = IN_ALL | SPACE,  ['\t'] = IN_ALL | SPACE,
    ['\n'] = IN_ALL | SPACE, ['\r'] = IN_ALL | SPACE, ['\f'] = IN_ALL | SPACE,
    ['\v'] = IN_ALL | SPACE, ['{'] = IN_ALL,          ['}'] = IN_ALL,
    ['('] = IN_ALL,          [')'] = IN_ALL,          ['['] = IN_ALL,
    [']'] = IN_ALL,          [';'] = IN_ALL,          [','] = IN_ALL,
    ['|'] = IN_ALL,          ['"'] = IN_ALL,          ['='] = IN_HUGIN | IN_NETICA,
    ['%'] = IN_HUGIN,
};

static const char *source_end(const Scanner *scanner) {
    return scanner->source->bytes + scanner->source->length;
}

static bool starts_comment(Dialect dialect, const char *at) {
    return dialect == DIALECT_HUGIN ? *at == '%' : *at == '/' && (at[1] == '/' || at[1] == '*');
}

/* Text copied from a web page has these. */
static bool is_no_break_space(const char *at) {
    return at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1];
}

static bool ends_word(Dialect dialect, const char *at) {
    return BREAKS[(unsigned char)*at] & 1 << dialect || starts_comment(dialect, at) ||
           is_no_break_space(at);
}

static const char *after_word(Dialect dialect, const char *at) {
    while (!ends_word(dialect, at))
        at++;
    return at;
}

/* NULL for a comment that is never closed. */
static const char *after_comment(const char *at, const char *end) {
    if (at[0] == '/' && at[1] == '*') {
        const char *close = memmem(at + 2, (size_t)(end - at - 2), "*/", 2);
        return close ? close + 2 : NULL;
    }
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    return at;
}

Scanner scan_start(const SourceText *source, Dialect dialect) {
    return (Scanner){source, source->bytes, dialect};
}

char scan_peek(Scanner *scanner) {
    for (const char *at = scanner->at; at; at = after_comment(at, source_end(scanner))) {
        while (BREAKS[(unsigned char)*at] & SPACE || is_no_break_space(at))
            at += 1 + is_no_break_space(at);
        scanner->at = at;
        if (!starts_comment(scanner->dialect, at))
            return *at;
    }
    return '\0';
}

Place scan_place(Scanner *scanner) {
    scan_peek(scanner);
    return (Place){scanner->source, (size_t)(scanner->at - scanner->source->bytes)};
}

bool scan_is_done(Scanner *scanner) {
    return !scan_peek(scanner) && scanner->at == source_end(scanner);
}

bool scan_accept(Scanner *scanner, char sign) {
    bool found = scan_peek(scanner) == sign;
    scanner->at += found;
    return found;
}

static Word peek_bare_word(Scanner *scanner) {
    Place place = scan_place(scanner);
    const char *end = after_word(scanner->dialect, scanner->at);
    return (Word){scanner->at, (size_t)(end - scanner->at), place};
}

bool scan_keyword(Scanner *scanner, const char *keyword) {
    Word word = peek_bare_word(scanner);
    bool found = word_is(word, keyword);
    scanner->at += found ? word.length : 0;
    return found;
}

bool scan_refuse(Job *job, Scanner *scanner, const char *wanted) {
    Word found = peek_bare_word(scanner);
    if (scan_is_done(scanner))
        return fail_at(job, found.place, "the file ends where %s should follow; is it cut short?",
                       wanted);
    if (starts_comment(scanner->dialect, scanner->at))
        return fail_at(job, found.place, "this comment is never closed; is the file cut short?");
    found.length += !found.length;
    if (!*found.bytes || utf8_valid_length(found.bytes, found.length) < found.length)
        return fail_at(job, found.place,
                       "expected %s, but found bytes that are not UTF-8 text; save the file as "
                       "UTF-8, or name its --encoding",
                       wanted);
    return fail_at(job, found.place, "expected %s, but found '%.*s'", wanted, SHOWN(found));
}

bool scan_expect(Job *job, Scanner *scanner, char sign) {
    return scan_accept(scanner, sign) ||
           scan_refuse(job, scanner, (const char[]){'\'', sign, '\'', '\0'});
}

/* Tools that know no escapes can end a caption in a backslash, and so can a Shift JIS character. */
static bool starts_escape(const char *at) {
    return at[0] == '\\' && at[1] &&
           !(at[1] == '"' && at[2] == ';' && (at[3] == '\n' || at[3] == '\r'));
}

/* Gives what stands between the quotes, as it is written. */
static bool pass_string(Job *job, Scanner *scanner, Word *word) {
    Place place = scan_place(scanner);
    const char *start = scanner->at + 1, *at = start, *end = source_end(scanner);
    while (at < end && *at != '"')
        at += starts_escape(at) ? 2 : 1;
    if (at == end)
        return fail_at(job, place, "this quote is never closed; is the file cut short?");
    *word = (Word){start, (size_t)(at - start), place};
    scanner->at = at + 1;
    return true;
}

static bool undo_escapes(Job *job, Word *word) {
    if (!memchr(word->bytes, '\\', word->length))
        return true;
    char *plain = NEW(job, char, word->length + 1);
    if (!plain)
        return false;
    size_t length = 0;
    for (const char *at = word->bytes; at < word->bytes + word->length; at++) {
        at += *at == '\\' && (at[1] == '"' || at[1] == '\\');
        plain[length++] = *at;
    }
    *word = (Word){plain, length, word->place};
    return true;
}

bool scan_word(Job *job, Scanner *scanner, const char *wanted, Word *word) {
    *word = peek_bare_word(scanner);
    if (*scanner->at == '"')
        return pass_string(job, scanner, word) && undo_escapes(job, word);
    scanner->at += word->length;
    return word->length || scan_refuse(job, scanner, wanted);
}

bool scan_skip(Job *job, Scanner *scanner, const char *wanted) {
    Word word = peek_bare_word(scanner);
    char next = scan_peek(scanner);
    if (next == '"')
        return pass_string(job, scanner, &word);
    if (!next)
        return scan_refuse(job, scanner, wanted);
    scanner->at += word.length ? word.length : 1;
    return true;
}

bool scan_skip_block(Job *job, Scanner *scanner) {
    const char *stops = scanner->dialect == DIALECT_HUGIN ? "{}\"%" : "{}\"/";
    for (size_t depth = 1; depth;) {
        scanner->at += strcspn(scanner->at, stops);
        char next = scan_peek(scanner);
        depth += (size_t)(next == '{') - (size_t)(next == '}');
        if (!scan_skip(job, scanner, "'}'"))
            return false;
    }
    return true;
}

bool scan_skip_statement(Job *job, Scanner *scanner) {
    while (!scan_accept(scanner, ';') && scan_peek(scanner) != '}')
        if (!(scan_accept(scanner, '{') ? scan_skip_block(job, scanner)
                                        : scan_skip(job, scanner, "';'")))
            return false;
    return true;
}

bool scan_next_item(Scanner *scanner) {
    char next = scan_peek(scanner);
    for (; next == '(' || next == ')' || next == ','; next = scan_peek(scanner))
        scanner->at++;
    return next != ';' && next != '}';
}

bool scan_interval(Job *job, Scanner *scanner, Word *name) {
    Word low, high;
    scan_next_item(scanner);
    if (!scan_word(job, scanner, "an interval's bound", &low))
        return false;
    Scanner ahead = *scanner;
    scan_next_item(&ahead);
    if (!scan_word(job, &ahead, "an interval's bound", &high))
        return false;
    const char *text = text_format(job, "%.*s to %.*s", SHOWN(low), SHOWN(high));
    if (text)
        *name = word_of(text, low.place);
    return text != NULL;
}

size_t scan_numbers(Scanner *scanner, double *numbers, size_t room) {
    const char *end = source_end(scanner);
    size_t count = 0;
    for (; count < room; count++) {
        if (scanner->at[0] == ',' && scanner->at[1] == ' ' && scanner->at[2] >= '0')
            scanner->at += 2; /* As nearly every file has it. */
        else if (scan_accept(scanner, ','))
            scan_peek(scanner);
        const char *after = number_scan(scanner->at, end, 0, &numbers[count]);
        if (!after || !ends_word(scanner->dialect, after) || !isfinite(numbers[count]))
            break;
        scanner->at = after;
    }
    return count;
}
