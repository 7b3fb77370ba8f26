/* The tokens of the formats that are written with braces: BIF, Hugin and Netica. */
#ifndef WALD_FORMATS_NETWORKS_SCANNER_H
#define WALD_FORMATS_NETWORKS_SCANNER_H

#include "formats/networks/net.h"

typedef enum Dialect { DIALECT_BIF, DIALECT_HUGIN, DIALECT_NETICA } Dialect;

/* A copy is a bookmark. */
typedef struct Scanner {
    const SourceText *source;
    const char *at;
    Dialect dialect;
} Scanner;

Scanner scan_start(const SourceText *source, Dialect dialect);

/* Passes white space and comments, and gives the byte that follows: NUL at the end. */
char scan_peek(Scanner *scanner);

/* The place of the next token. */
Place scan_place(Scanner *scanner);

bool scan_is_done(Scanner *scanner);

/* These pass the sign or the bare word, if it comes next. */
bool scan_accept(Scanner *scanner, char sign);
bool scan_keyword(Scanner *scanner, const char *keyword);

/* Refuses the next token, or the end of the file, since `wanted` should stand there. */
bool scan_refuse(Job *job, Scanner *scanner, const char *wanted);

bool scan_expect(Job *job, Scanner *scanner, char sign);

/* A bare word, or a quoted one with its escapes undone. `wanted` describes it for a refusal. */
bool scan_word(Job *job, Scanner *scanner, const char *wanted, Word *word);

/* Passes one token of any kind. */
bool scan_skip(Job *job, Scanner *scanner, const char *wanted);

/* Passes all up to and including the "}" that closes a "{" already passed. */
bool scan_skip_block(Job *job, Scanner *scanner);

/* Passes all up to and including the next ";" outside braces, or up to a closing "}". */
bool scan_skip_statement(Job *job, Scanner *scanner);

/* Passes the brackets and commas of a list, which need not balance. False at the list's end. */
bool scan_next_item(Scanner *scanner);

/* Passes one bound in a list, and names the interval from it to the next: "100 to 110". */
bool scan_interval(Job *job, Scanner *scanner, Word *name);

/* Reads up to `room` numbers, with or without commas, stopping at anything else. */
size_t scan_numbers(Scanner *scanner, double *numbers, size_t room);

#endif
