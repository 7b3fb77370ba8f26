#include "commands/serve/findings.h"

#include <civetweb.h>
#include <string.h>

#include "base/digits.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/source.h"

typedef struct Finding {
    const char *kind, *name, *value;
} Finding;

typedef LIST(Finding) Findings;

static bool refuse_form(Job *job) {
    return fail(job, WALD_BAD_USAGE,
                "a request is made of pairs such as given=NAME&is=STATE, with given, do or set");
}

/* The decoded value of the field at *at, which must have this key; moves past it. Or NULL. */
static const char *take_field(Job *job, const char **at, const char *key) {
    size_t skipped = strlen(key) + 1;
    if (strncmp(*at, key, skipped - 1) != 0 || (*at)[skipped - 1] != '=')
        return NULL;
    const char *encoded = *at + skipped;
    size_t length = strcspn(encoded, "&");
    *at = encoded + length + (encoded[length] == '&');
    char *value = NEW(job, char, length + 1);
    int decoded = value ? mg_url_decode(encoded, (int)length, value, (int)length + 1, true) : -1;
    return decoded >= 0 && strlen(value) == (size_t)decoded ? value : NULL;
}

static bool read_form(Job *job, const char *form, Findings *findings) {
    static const char *const kinds[] = {"given", "do", "set"};
    while (*form) {
        Finding finding = {0};
        for (size_t i = 0; !finding.name && i < COUNT_OF(kinds); i++)
            finding = (Finding){kinds[i], take_field(job, &form, kinds[i])};
        finding.value = finding.name ? take_field(job, &form, "is") : NULL;
        if (!finding.value)
            return refuse_form(job);
        if (!PUSH(job, findings, finding))
            return false;
    }
    return true;
}

static const char *write_option(Job *job, const Model *model, const Finding *finding) {
    size_t index = model_require(job, model, finding->name);
    if (index == NO_INDEX)
        return NULL;
    const Quantity *quantity = model_quantity(model, index);
    size_t state = model_state_named(model, index, finding->value);
    double value = state == NO_INDEX ? 0 : quantity->states[state];
    if (state == NO_INDEX && (quantity->type == TYPE_LABEL ||
                              !number_parse(finding->value, strlen(finding->value), &value))) {
        job_record(job, WALD_BAD_INPUT, "'%s' takes %s", quantity->name,
                   quantity->type == TYPE_LABEL ? "one of its states" : "a number");
        return NULL;
    }
    return is_label(value)
               ? text_format(job, "`%s`=\"%s\"", quantity->name, model_show(job, model, value))
               : text_format(job, "`%s`=%s", quantity->name, digits_of(value).text);
}

static bool write_options(Job *job, const wald_model *model, const Findings *findings,
                          const char *kind, wald_strings *options) {
    const char **items = NEW(job, const char *, findings->count);
    *options = (wald_strings){0, items};
    for (size_t i = 0; !job_failed(job) && i < findings->count; i++)
        if (strcmp(findings->items[i].kind, kind) == 0)
            items[options->count++] = write_option(job, source_model(model), &findings->items[i]);
    return !job_failed(job);
}

const wald_model *findings_apply(Job *job, LiveModel *live, const char *form, bool with_evidence) {
    Findings findings = {0};
    wald_strings set = {0};
    const wald_model *model = read_form(job, form, &findings) ? live_model(job, live, set) : NULL;
    if (!model || !write_options(job, model, &findings, "set", &set) ||
        !(model = live_model(job, live, set)))
        return NULL;
    wald_scenario evidence = {0};
    if (with_evidence && !(write_options(job, model, &findings, "given", &evidence.given) &&
                           write_options(job, model, &findings, "do", &evidence.fix)))
        return NULL;
    return live_vary(job, live, model, &evidence);
}
