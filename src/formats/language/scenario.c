/* What a command adds to a model: --set, --given, --likelihood, --do, and its questions. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "formats/language/expander.h"
#include "formats/language/lexer.h"

/* An option's text, cut at its first '='. */
typedef struct Setting {
    const SourceText *source;
    const char *name;
    const char *value;
    Place value_place;
} Setting;

/* As the model spells it: `share[3, "sick"]` is share[3,sick], and backquotes are dropped. */
static const char *plain_name(Job *job, const char *text, size_t length) {
    char *name = text_trimmed(job, text, length);
    size_t kept = 0;
    bool in_brackets = false;
    for (const char *at = name; name && *at; at++) {
        bool is_padding =
            *at == ' ' && (strchr(" ,]", at[1]) || (kept && strchr(",[", name[kept - 1])));
        if (*at != '`' && !(in_brackets && (*at == '"' || is_padding)))
            name[kept++] = *at;
        in_brackets = *at == '[' || (in_brackets && *at != ']');
    }
    if (name)
        name[kept] = '\0';
    return name;
}

/* Where the first '=' outside backquotes stands, or else the end. */
static size_t find_equals(const char *text) {
    size_t at = 0;
    for (bool is_quoted = false; text[at] && (is_quoted || text[at] != '='); at++)
        is_quoted ^= text[at] == '`';
    return at;
}

static bool split(Expander *expander, const char *option, const char *text, Setting *setting) {
    Job *job = expander->job;
    const SourceText *source = source_from_string(job, option, text);
    if (!source)
        return false;
    const char *equals = source->bytes + find_equals(source->bytes);
    if (!*equals) {
        job_record(job, WALD_BAD_USAGE, "%s takes NAME=VALUE, but this has no =", option);
        job_locate(job, (Place){source, 0});
        return false;
    }
    size_t at = (size_t)(equals - source->bytes);
    *setting = (Setting){source,
                         plain_name(job, source->bytes, at),
                         text_trimmed(job, equals + 1, strlen(equals + 1)),
                         {source, at + 1}};
    return setting->name && setting->value;
}

static void note_mention(Expander *expander, const char *name) {
    Symbol *symbol = name ? find_symbol(expander, name) : NULL;
    if (symbol)
        symbol->in_scenario = true;
}

/* A family that a scenario names must have its elements, so it cannot be folded into a plate.
 * NAME=STATE need not be in the language, so the first name is also taken as it stands. */
static bool note_mentions(Expander *expander, wald_strings texts) {
    Job *job = expander->job;
    for (size_t i = 0; i < texts.count && expander->symbols.count; i++) {
        note_mention(expander, plain_name(job, texts.items[i], strcspn(texts.items[i], "[=")));
        const SourceText *source = source_from_string(job, "", texts.items[i]);
        const Token *token = source ? lex(job, (Place){source, 0}) : NULL;
        for (; token && token->kind != TOKEN_END; token++)
            note_mention(expander, token->kind == TOKEN_NAME ? token->text : NULL);
        if (job_failed(job) && !job_recover(job, WALD_BAD_INPUT))
            return false;
    }
    return true;
}

static bool read_overrides(Expander *expander, wald_strings texts, bool are_interventions) {
    for (size_t i = 0; i < texts.count; i++) {
        Setting setting;
        if (!split(expander, are_interventions ? "--do" : "--set", texts.items[i], &setting) ||
            !PUSH(expander->job, &expander->overrides,
                  (Override){setting.name, setting.value, setting.value_place, are_interventions}))
            return false;
    }
    return true;
}

bool read_scenario(Expander *expander, const wald_scenario *scenario, wald_strings questions) {
    const wald_strings lists[] = {scenario->set, scenario->given, scenario->likelihood,
                                  scenario->fix, questions};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!note_mentions(expander, lists[i]))
            return false;
    return read_overrides(expander, scenario->set, false) &&
           read_overrides(expander, scenario->fix, true);
}

/* The expression after the '=' of an option. */
static const Node *parse_value(Expander *expander, Place start) {
    const Node *node = parse_lone_expression(expander->job, start);
    return node && resolve_names(expander, node) ? node : NULL;
}

static const char *unquoted(Job *job, const char *text) {
    size_t length = strlen(text);
    bool is_quoted = length >= 2 && (*text == '"' || *text == '\'') && text[length - 1] == *text;
    return is_quoted ? text_copy(job, text + 1, length - 2) : text;
}

static Term expand_override(Expander *expander, const Element *element, const Override *override,
                            Term own) {
    if (own.type == TYPE_LABEL && override->value[0] != '[') {
        const char *label = unquoted(expander->job, override->value);
        return label ? expand_term(expander, &(Node){NODE_LABEL, .text = label}) : NO_TERM;
    }
    const Node *value = parse_value(expander, override->place);
    const Node *target = element->definition->statement->targets.items[0].value;
    Term term = value ? expand_formula(expander, target, value) : NO_TERM;
    if (own.type != TYPE_LABEL)
        term = as_number(expander, term, override->place);
    if (term.id && !model_constant(expander->model, term.id, NULL))
        return refuse_term(expander, override->place, "the new value of '%s' must be a constant",
                           override->name);
    return term;
}

bool add_movers(Expander *expander) {
    for (size_t i = 0; i < 2 * expander->text->mover_pairs; i++) {
        ExprId ends[] = {number_expr(expander, 0), number_expr(expander, 1)};
        Expr law = {OP_FAMILY, .count = 2, .arguments = ends, .family = family_named("normal")};
        Quantity mover = {"mover", .kind = QUANTITY_CHANCE, .is_hidden = true,
                          .definition = expr_make(expander->job, expander->model, law)};
        if (model_add(expander->job, expander->model, mover) == NO_INDEX)
            return false;
    }
    return true;
}

static Term loosened(Expander *expander, const char *name, Term term) {
    size_t position = map_get_name(&expander->text->loose, name);
    for (size_t i = 0; position != NO_INDEX && i < expander->text->mover_pairs; i++) {
        ExprId which = expr_quantity(expander->job, expander->model, 2 * i);
        ExprId value = expr_quantity(expander->job, expander->model, 2 * i + 1);
        ExprId moves =
            binary_expr(expander, OP_EQUAL, which, number_expr(expander, (double)position));
        term = (Term){if_expr(expander, moves, value, term.id), TYPE_NUMBER};
    }
    return term;
}

/* The last override counts. One from --do is for constants only: the rest are fixed afterwards. */
Term apply_override(Expander *expander, const Element *element, const char *name, Term own) {
    const Override *last = NULL;
    bool is_constant = model_constant(expander->model, own.id, NULL);
    for (size_t i = 0;
         (is_constant || expander->text->mover_pairs) && i < expander->overrides.count; i++) {
        Override *override = &expander->overrides.items[i];
        bool names_family = !override->is_intervention && element->symbol->arity &&
                            strcmp(override->name, element->symbol->name) == 0;
        if (names_family || strcmp(override->name, name) == 0) {
            override->is_used |= is_constant;
            last = override;
        }
    }
    if (last && !is_constant && !last->is_intervention) /* Only loosening can have made it so. */
        return refuse_term(expander, last->place, "'%s' follows a loose constant", name);
    return loosened(expander, name,
                    last && is_constant ? expand_override(expander, element, last, own) : own);
}

static size_t require_named(Expander *expander, const char *name, Place place) {
    size_t quantity = model_require(expander->job, expander->model, name);
    if (quantity == NO_INDEX)
        job_locate(expander->job, (Place){place.source, 0});
    return quantity;
}

static bool refuse_state(Expander *expander, const Quantity *quantity, const char *text,
                         Place place) {
    return fail_at(expander->job, place, "'%s' is never %s, so that is impossible%s",
                   quantity->name, text,
                   values_hint(expander, text, quantity->states, quantity->state_count));
}

/* The state or number that the text after the '=' names. */
static bool read_value(Expander *expander, size_t index, const char *text, Place place,
                       double *value) {
    Quantity quantity = *model_quantity(expander->model, index);
    const char *bare = unquoted(expander->job, text);
    size_t state = model_state_named(expander->model, index, text);
    if (state == NO_INDEX && bare)
        state = model_state_named(expander->model, index, bare);
    if (state != NO_INDEX) {
        *value = quantity.states[state];
        return true;
    }
    if (quantity.type == TYPE_LABEL)
        return refuse_state(expander, &quantity, text, place);
    const Node *node = parse_value(expander, place);
    if (!node || !expand_numeric(expander, node) ||
        !expand_constant(expander, node, "this value", value))
        return false;
    if (quantity.kind == QUANTITY_DECISION && !quantity.state_count &&
        !(*value >= quantity.decision.low && *value <= quantity.decision.high))
        return fail_at(expander->job, place, "'%s' lies between %s and %s", quantity.name,
                       show(expander, quantity.decision.low),
                       show(expander, quantity.decision.high));
    return !quantity.state_count || model_state(expander->model, index, *value) != NO_INDEX ||
           refuse_state(expander, &quantity, text, place);
}

static const Node *parse_question(Expander *expander, const char *option, const char *text) {
    const SourceText *source = source_from_string(expander->job, option, text);
    return source ? parse_value(expander, (Place){source, 0}) : NULL;
}

/* NAME=STATE, as against a condition such as x==1, x>=5 or f(a = 1) > 0. */
static bool names_a_state(Expander *expander, const char *text) {
    size_t at = find_equals(text);
    if (!text[at] || text[at + 1] == '=')
        return false;
    const char *name = plain_name(expander->job, text, at);
    return name && (model_find(expander->model, name) != NO_INDEX || !strpbrk(name, "<>!(\""));
}

static bool apply_given(Expander *expander, const char *text) {
    if (!names_a_state(expander, text)) {
        const Node *node = parse_question(expander, "--given", text);
        return node &&
               model_observe(expander->job, expander->model, expand_condition(expander, node),
                             (Place){node->place.source, 0});
    }
    Setting setting;
    double value = 0;
    if (!split(expander, "--given", text, &setting))
        return false;
    size_t quantity = require_named(expander, setting.name, setting.value_place);
    if (quantity == NO_INDEX ||
        !read_value(expander, quantity, setting.value, setting.value_place, &value))
        return false;
    Place place = {setting.source, 0};
    if (model_quantity(expander->model, quantity)->type == TYPE_LABEL)
        return model_observe_value(expander->job, expander->model, quantity, value, place);
    return model_observe(expander->job, expander->model,
                         binary_expr(expander, OP_EQUAL, term_of_quantity(expander, quantity).id,
                                     number_expr(expander, value)),
                         place);
}

static bool read_weights(Expander *expander, const Setting *setting, Values *weights) {
    const char *bracketed = text_format(expander->job, "[%s]", setting->value);
    const Node *list = bracketed ? parse_question(expander, "--likelihood", bracketed) : NULL;
    if (list && list->kind != NODE_LIST)
        return fail_at(expander->job, setting->value_place, "expected weights, such as 0.8,0.1");
    for (size_t i = 0; list && i < list->items.count; i++) {
        double weight;
        if (!expand_constant(expander, node_item(list, i), "a likelihood", &weight))
            return false;
        if (!(weight >= 0 && weight < INFINITY))
            return fail_at(expander->job, node_item(list, i)->place,
                           "a likelihood is a finite number, 0 or more");
        if (!PUSH(expander->job, weights, weight))
            return false;
    }
    return list;
}

static bool apply_likelihood(Expander *expander, const char *text) {
    Setting setting;
    Values weights = {0};
    Values states = {0};
    if (!split(expander, "--likelihood", text, &setting))
        return false;
    size_t index = require_named(expander, setting.name, setting.value_place);
    if (index == NO_INDEX || !read_weights(expander, &setting, &weights) ||
        !model_quantity_values(expander->job, expander->model, index, MOST_OPTIONS, &states))
        return false;
    if (!states.count)
        return fail_at(
            expander->job, setting.value_place,
            "'%s' has no list of states to weigh; give the evidence a ~ line of its own, "
            "and observe that",
            setting.name);
    if (weights.count != states.count)
        return fail_at(expander->job, setting.value_place,
                       "'%s' has %zu states, but there are %zu likelihoods", setting.name,
                       states.count, weights.count);
    expander->model->quantities.items[index].states = states.items;
    expander->model->quantities.items[index].state_count = states.count;
    Observation soft = {OBSERVED_LIKELIHOOD, {setting.source, 0}, index, .weights = weights.items};
    return PUSH(expander->job, &expander->model->observations, soft);
}

/* The quantities that a question names outright: one, or a family. */
static bool find_asked(Expander *expander, const char *text, Indices *asked) {
    const char *name = model_find(expander->model, text) != NO_INDEX
                           ? text
                           : plain_name(expander->job, text, strlen(text));
    const Symbol *symbol = name ? find_symbol(expander, name) : NULL;
    if (!name || (!(symbol && symbol->arity) && model_find(expander->model, name) == NO_INDEX))
        return name;
    return model_select(expander->job, expander->model, name, asked);
}

static size_t expand_question(Expander *expander, const char *text) {
    const Node *node = parse_question(expander, "the question", text);
    Term term = node ? expand_term(expander, node) : NO_TERM;
    if (node && term.type == TYPE_NUMBER)
        term = as_number(expander, term, node->place);
    if (!node || !term.id || !check_fault(expander, term.id, NULL))
        return NO_INDEX;
    Quantity draft = {.name = text, .place = {node->place.source, 0}, .definition = term.id};
    draft.type = term.type;
    draft.is_hidden = true;
    return model_add(expander->job, expander->model, draft);
}

static bool ask(Expander *expander, const char *typed) {
    Model *model = expander->model;
    const char *text = text_duplicate(expander->job, typed);
    Indices asked = {0};
    if (!text || !find_asked(expander, text, &asked))
        return false;
    if (!asked.count) {
        size_t formula = expand_question(expander, text);
        return formula != NO_INDEX &&
               PUSH(expander->job, &model->questions, (Question){text, formula});
    }
    for (size_t i = 0; i < asked.count; i++) {
        const Quantity *quantity = model_quantity(model, asked.items[i]);
        bool is_family = quantity->family && !strchr(text, '[');
        if (!PUSH(expander->job, &model->questions,
                  (Question){is_family ? quantity->name : text, asked.items[i]}))
            return false;
    }
    return true;
}

void note_assumed_values(Expander *expander) {
    model_assume_values(expander->model, &expander->case_values);
    model_assume_values(expander->model, &expander->condition_values);
}

/* A case keeps only the arms that can be taken, so any other value would get one of those. */
static bool check_assumed_values(Expander *expander, Intervention fixed, Place place) {
    const Quantity *quantity = model_quantity(expander->model, fixed.quantity);
    Values values = {0};
    if (!quantity->has_assumed_values)
        return true;
    return model_quantity_values(expander->job, expander->model, fixed.quantity, MOST_OPTIONS,
                                 &values) &&
           (position_among(values.items, values.count, fixed.value) != NO_INDEX ||
            fail_at(expander->job, place,
                    "'%s' is never %s, and a case or a condition counts on that; to give it this "
                    "value, make it a constant",
                    quantity->name, show(expander, fixed.value)));
}

static Model *intervene(Expander *expander) {
    LIST(Intervention) fixed = {0};
    note_assumed_values(expander);
    for (size_t i = 0; i < expander->overrides.count; i++) {
        const Override *override = &expander->overrides.items[i];
        if (override->is_used)
            continue;
        Intervention one = {require_named(expander, override->name, override->place)};
        if (one.quantity == NO_INDEX)
            return NULL;
        if (!override->is_intervention) {
            job_record_at(expander->job, (Place){override->place.source, 0},
                          "'%s' is not a constant; to fix it from outside use --do, and to observe "
                          "it --given",
                          override->name);
            return NULL;
        }
        if (!read_value(expander, one.quantity, override->value, override->place, &one.value) ||
            !check_assumed_values(expander, one, override->place) ||
            !PUSH(expander->job, &fixed, one))
            return NULL;
    }
    return fixed.count ? model_fix(expander->job, expander->model, fixed.items, fixed.count)
                       : expander->model;
}

Model *apply_scenario(Expander *expander, const wald_scenario *scenario, wald_strings questions) {
    expander->takes_bare_labels = true;
    for (size_t i = 0; i < scenario->given.count; i++)
        if (!apply_given(expander, scenario->given.items[i]))
            return NULL;
    for (size_t i = 0; i < scenario->likelihood.count; i++)
        if (!apply_likelihood(expander, scenario->likelihood.items[i]))
            return NULL;
    for (size_t i = 0; i < questions.count; i++)
        if (!ask(expander, questions.items[i]))
            return NULL;
    return intervene(expander);
}
