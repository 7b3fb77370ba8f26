/* Reading an argument's text by its type. Text of the wrong form is bad usage, and a number out of
 * its range is bad input. */
#include <math.h>
#include <string.h>

#include "base/digits.h"
#include "base/number.h"
#include "commands/call.h"
#include "formats/source.h"

#define LONGEST_LIST 10000000

static wald_strings split_at(Job *job, const char *text, char separator) {
    LIST(const char *) parts = {0};
    int depth = 0;
    bool is_quoted = false;
    for (const char *start = text, *at = text;; at++) {
        is_quoted ^= *at == '"';
        if (*at && !is_quoted)
            depth += (strchr("([{", *at) != NULL) - (depth > 0 && strchr(")]}", *at));
        if (*at && (*at != separator || depth > 0 || is_quoted))
            continue;
        const char *part = text_trimmed(job, start, (size_t)(at - start));
        if (!part || !PUSH(job, &parts, part))
            return (wald_strings){0};
        if (!*at)
            return (wald_strings){parts.count, parts.items};
        start = at + 1;
    }
}

wald_strings split_names(Job *job, const char *text) {
    return split_at(job, text, ',');
}

static bool refuse(Job *job, const Argument *argument, wald_status status, const char *wanted,
                   const char *text) {
    const wald_parameter *parameter = argument->parameter;
    if (parameter->positional && parameter->type == WALD_CHOICE)
        return fail(job, status, "the %s comes first, and must be %s, not '%s'", parameter->name,
                    wanted, text);
    return fail(job, status, "%s must be %s, not '%s'", parameter_label(job, parameter), wanted,
                text);
}

static bool is_plain_number(const char *text, double *value) {
    size_t length = strlen(text);
    bool is_percent = length && text[length - 1] == '%';
    const char *end = text + length - is_percent;
    return number_scan(text, end, is_percent ? -2 : 0, value) == end;
}

static bool read_number(Job *job, const Argument *argument, const char *text, double *value) {
    bool is_read = is_plain_number(text, value);
    if (!is_read) { /* It may be arithmetic, such as 1/3. */
        wald_error ignored;
        Job attempt = job_begin(&job->settings, &ignored);
        is_read = job_end(&attempt, source_number(&attempt, "", text, value));
    }
    bool has_affix = strpbrk(text, ",$") || strstr(text, "€") || strstr(text, "£");
    return (is_read && isfinite(*value)) ||
           refuse(job, argument, WALD_BAD_USAGE,
                  has_affix ? "a number without commas or a currency, such as 2500.5" : "a number",
                  text);
}

static bool read_scalar(Job *job, Argument *argument, const char *text) {
    double value;
    if (!read_number(job, argument, text, &value))
        return false;
    wald_parameter_type type = argument->parameter->type;
    if (type == WALD_PROBABILITY && (value < 0 || value > 1))
        return refuse(job, argument, WALD_BAD_INPUT,
                      "a probability between 0 and 1, such as 0.05 or 5%", text);
    if (type == WALD_COUNT && (value < 0 || value != floor(value) || value > 0x1p53))
        return refuse(job, argument, WALD_BAD_INPUT, "a whole number from 0 to 2^53", text);
    return PUSH(job, &argument->numbers, value);
}

static bool check_length(Job *job, const Argument *argument, double length) {
    return length <= LONGEST_LIST ||
           fail(job, WALD_TOO_LARGE, "%s has more than the limit of 10,000,000 values",
                parameter_label(job, argument->parameter));
}

static int decimal_places(double number) {
    return number == 0 ? 0 : -decimal_shortest(fabs(number)).exponent;
}

/* Steps are taken in whole units of the last decimal place, so that 0:1:0.1 holds 0.3 itself. */
static bool add_grid(Job *job, Argument *argument, double from, double to, double step) {
    double count = floor((to - from) / step + 1e-9) + 1;
    if (!check_length(job, argument, (double)argument->numbers.count + count) ||
        !RESERVE(job, &argument->numbers, argument->numbers.count + (size_t)count))
        return false;
    double scale = pow(10, fmax(0, fmax(decimal_places(from), decimal_places(step))));
    if (scale <= 1e22 && fmax(fabs(from), fabs(to)) * scale < 1e15) {
        from = round(from * scale);
        step = round(step * scale);
    } else {
        scale = 1;
    }
    for (size_t i = 0; i < (size_t)count; i++) {
        double value = (from + (double)i * step) / scale;
        argument->numbers.items[argument->numbers.count++] =
            step > 0 ? fmin(value, to) : fmax(value, to);
    }
    return true;
}

static bool read_numbers(Job *job, Argument *argument, const char *text) {
    wald_strings parts = split_at(job, text, ':');
    if ((parts.count != 1 && parts.count != 3) || strstr(text, ".."))
        return refuse(job, argument, WALD_BAD_USAGE, "a list 1,2,3 or a grid FROM:TO:STEP", text);
    double values[3];
    for (size_t i = 0; i < parts.count; i++)
        if (!read_number(job, argument, parts.items[i], &values[i]))
            return false;
    if (parts.count == 1)
        return PUSH(job, &argument->numbers, values[0]);
    if (values[2] == 0 || (values[1] - values[0]) / values[2] < 0)
        return refuse(job, argument, WALD_BAD_INPUT, "a grid whose STEP leads from FROM to TO",
                      text);
    return add_grid(job, argument, values[0], values[1], values[2]);
}

static bool read_rows(Job *job, Argument *argument, const char *text) {
    const char *dots = strstr(text, "..");
    const char *last = dots ? dots + 2 : text;
    double from, to;
    if (!number_parse(text, dots ? (size_t)(dots - text) : strlen(text), &from) ||
        !number_parse(last, strlen(last), &to) || from != floor(from) || to != floor(to))
        return refuse(job, argument, WALD_BAD_USAGE, "rows such as 1..30 or 15,23", text);
    if (from < 1 || to < from || to > 0x1p53)
        return refuse(job, argument, WALD_BAD_INPUT, "rising rows, which count from 1", text);
    if (!check_length(job, argument, (double)argument->rows.count + to - from + 1))
        return false;
    for (size_t row = (size_t)from; row <= (size_t)to; row++)
        if (!PUSH(job, &argument->rows, row))
            return false;
    return true;
}

/* Passes NULL on. */
static const char *unquoted_name(Job *job, const char *name) {
    const char *closing = name && name[0] == '"' ? strchr(name + 1, '"') : NULL;
    return closing && !closing[1] ? text_copy(job, name + 1, (size_t)(closing - name - 1)) : name;
}

bool split_assignment(Job *job, const char *text, const char *sign, const char *example,
                      const char **name, const char **value) {
    if (!sign || sign == text)
        return fail(job, WALD_BAD_USAGE, "'%s' should look like %s", text, example);
    *name = unquoted_name(job, text_trimmed(job, text, (size_t)(sign - text)));
    *value = text_trimmed(job, sign + 1, strlen(sign + 1));
    return *name && *value;
}

static bool read_name(Job *job, Argument *argument, const char *text) {
    const char *name = unquoted_name(job, text);
    if (name && !*name)
        return refuse(job, argument, WALD_BAD_USAGE, "names with commas between", argument->text);
    return name && PUSH(job, &argument->strings, name);
}

static bool read_each(Job *job, Argument *argument, const char *text,
                      bool (*read)(Job *, Argument *, const char *)) {
    wald_strings parts = split_names(job, text);
    for (size_t i = 0; i < parts.count; i++)
        if (!read(job, argument, parts.items[i]))
            return false;
    return parts.count > 0;
}

static bool read_choice(Job *job, Argument *argument, const char *text) {
    wald_strings choices = split_at(job, argument->parameter->placeholder, '|');
    for (size_t i = 0; i < choices.count; i++) {
        if (strcasecmp(choices.items[i], text) == 0) {
            argument->text = choices.items[i];
            return PUSH(job, &argument->numbers, (double)i);
        }
    }
    return refuse(job, argument, WALD_BAD_USAGE, text_join(job, choices, " or "), text);
}

bool argument_read(Job *job, Argument *argument, const char *text) {
    if (!(argument->text = text = text_duplicate(job, text)))
        return false;
    if (argument->parameter->type == WALD_NAMES)
        return !*text || read_each(job, argument, text, read_name);
    if (!PUSH(job, &argument->strings, text))
        return false;
    switch (argument->parameter->type) {
    case WALD_CHOICE: return read_choice(job, argument, text);
    case WALD_NUMBER:
    case WALD_PROBABILITY:
    case WALD_COUNT: return read_scalar(job, argument, text);
    case WALD_NUMBERS: return read_each(job, argument, text, read_numbers);
    case WALD_ROWS: return read_each(job, argument, text, read_rows);
    default: return true;
    }
}

NumberList parse_numbers(Job *job, const char *name, const char *text) {
    Argument argument = {&(wald_parameter){name, WALD_NUMBERS}};
    if (!argument_read(job, &argument, text))
        return (NumberList){0};
    return (NumberList){argument.numbers.count, argument.numbers.items};
}

static bool read_memory(Job *job, const Argument *argument) {
    static const char *const units[] = {"K", "M", "G", "T", "KB", "MB", "GB", "TB"};
    const char *text = argument->text;
    double size;
    const char *unit = number_scan(text, text + strlen(text), 0, &size);
    for (size_t i = 0; unit && size > 0 && i < COUNT_OF(units); i++) {
        if (strcasecmp(unit + (*unit == ' '), units[i]) != 0)
            continue;
        job->settings.memory = (size_t)fmin(ceil(size * pow(1000, (double)(i % 4 + 1))), 0x1p62);
        return true;
    }
    return refuse(job, argument, WALD_BAD_USAGE, "a size such as 500MB or 4GB", text);
}

bool call_apply_settings(Job *job, const Call *call) {
    static const char *const positive[] = {"draws", "precision", "threads"};
    for (size_t i = 0; i < COUNT_OF(positive); i++)
        if (arg_number(call, positive[i]) <= 0)
            return refuse(job, call_argument(call, positive[i]), WALD_BAD_INPUT, "above 0",
                          arg_text(call, positive[i]));
    wald_settings settings = job->settings;
    if (arg_given(call, "method"))
        settings.method = (wald_method)(WALD_EXACT + arg_choice(call, "method"));
    if (arg_given(call, "draws"))
        settings.draws = arg_count(call, "draws");
    if (arg_given(call, "precision"))
        settings.precision = arg_number(call, "precision");
    if (arg_given(call, "seed"))
        settings.seed = arg_count(call, "seed");
    if (arg_given(call, "threads"))
        settings.threads = arg_count(call, "threads");
    job->settings = job_begin(&settings, job->error).settings;
    return !arg_given(call, "memory") || read_memory(job, call_argument(call, "memory"));
}
