#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum { LONGEST_COMPARED = 96 };

char *text_copy(Job *job, const char *bytes, size_t length) {
    char *copy = NEW(job, char, length + 1);
    if (copy && length)
        memcpy(copy, bytes, length);
    return copy;
}

char *text_trimmed(Job *job, const char *text, size_t length) {
    while (length && (*text == ' ' || *text == '\t')) {
        text++;
        length--;
    }
    while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    return text_copy(job, text, length);
}

char *text_duplicate(Job *job, const char *string) {
    return string ? text_copy(job, string, strlen(string)) : NULL;
}

wald_strings strings_copy(Job *job, wald_strings strings) {
    const char **items = NEW(job, const char *, strings.count);
    for (size_t i = 0; items && i < strings.count; i++)
        items[i] = text_duplicate(job, strings.items[i]);
    return (wald_strings){strings.count, items};
}

wald_value value_copy(Job *job, wald_value value) {
    return (wald_value){text_duplicate(job, value.label), value.number};
}

bool values_equal(wald_value a, wald_value b) {
    return a.label && b.label ? strcmp(a.label, b.label) == 0
                              : !a.label && !b.label && a.number == b.number;
}

bool text_append(Job *job, Text *to, const char *bytes, size_t length) {
    if (!RESERVE(job, to, to->count + length + 1) || !to->items)
        return false;
    if (length)
        memcpy(to->items + to->count, bytes, length);
    to->count += length;
    to->items[to->count] = '\0';
    return true;
}

bool text_print_list(Job *job, Text *to, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char brief[256]; /* Most texts fit here, and are then formatted only once. */
    size_t length = (size_t)vsnprintf(brief, sizeof brief, format, arguments);
    bool fits = length < sizeof brief ? text_append(job, to, brief, length)
                                      : RESERVE(job, to, to->count + length + 1);
    if (fits && length >= sizeof brief) {
        vsnprintf(to->items + to->count, length + 1, format, again);
        to->count += length;
    }
    va_end(again);
    return fits;
}

bool text_print(Job *job, Text *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bool printed = text_print_list(job, to, format, arguments);
    va_end(arguments);
    return printed;
}

char *text_format(Job *job, const char *format, ...) {
    Text built = {0};
    va_list arguments;
    va_start(arguments, format);
    bool printed = text_print_list(job, &built, format, arguments);
    va_end(arguments);
    return printed ? built.items : NULL;
}

const char *text_join(Job *job, wald_strings items, const char *last) {
    Text list = {0};
    for (size_t i = 0; i < items.count; i++)
        text_print(job, &list, "%s%s", list_separator(i, items.count, last), items.items[i]);
    return text_string(&list);
}

size_t utf8_length(const char *bytes, size_t length) {
    size_t characters = 0;
    for (size_t i = 0; i < length; i++)
        characters += !utf8_continues(bytes[i]);
    return characters;
}

size_t utf8_decode(const char *bytes, size_t length, uint32_t *character) {
    utf8proc_int32_t decoded;
    utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)length, &decoded);
    *character = size > 0 ? (uint32_t)decoded : 0;
    return size > 0 ? (size_t)size : 0;
}

/* A control character or a stray byte is shown as one mark. */
size_t utf8_width(const char *bytes, size_t length) {
    size_t width = 0;
    for (size_t at = 0; at < length;) {
        uint32_t character = 0;
        size_t size = is_ascii(bytes[at]) ? 1 : utf8_decode(bytes + at, length - at, &character);
        width += character < 0xA0 ? 1 : (size_t)utf8proc_charwidth((utf8proc_int32_t)character);
        at += size ? size : 1;
    }
    return width;
}

size_t utf8_valid_length(const char *bytes, size_t length) {
    size_t at = 0;
    for (size_t size = 1; at < length && size; at += size)
        size = is_ascii(bytes[at]) ? 1 : utf8_decode(bytes + at, length - at, &(uint32_t){0});
    return at;
}

static bool same_letter(char a, char b) {
    return a == b || (is_ascii_letter(a) && (a ^ b) == 0x20);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] =
                MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(Suggestion *search, const char *candidate) {
    size_t typed_length = strlen(search->typed);
    size_t length = strlen(candidate);
    if (typed_length > LONGEST_COMPARED || length > LONGEST_COMPARED)
        return;
    size_t distance = edit_distance(search->typed, typed_length, candidate, length);
    bool near = distance <= (typed_length + 2) / 3 && distance < typed_length;
    if (near && (!search->nearest || distance < search->distance)) {
        search->nearest = candidate;
        search->distance = distance;
    }
}

const char *suggestion_hint(Suggestion *search) {
    if (!search->nearest)
        return "";
    snprintf(search->hint, sizeof search->hint, "; did you mean '%s'?", search->nearest);
    return search->hint;
}

bool add_note(Job *job, wald_strings *notes, const char *sentence) {
    const char **items = sentence ? NEW(job, const char *, notes->count + 1) : NULL;
    if (!items)
        return false;
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i], sentence) == 0)
            return true;
        items[i] = notes->items[i];
    }
    if (!(items[notes->count] = text_duplicate(job, sentence)))
        return false;
    *notes = (wald_strings){notes->count + 1, items};
    return true;
}
