#include "formats/payoffs/names.h"

#include <string.h>
#include <strings.h>

#include "table/table.h"

static bool is_letter(char c) {
    return is_ascii_letter(c) || !is_ascii(c);
}

/* Each of `words` starts with a small ASCII letter. */
static bool is_word_at(const char *name, const char *at, const char *const *words) {
    for (; *words && (at == name || !is_letter(at[-1])); words++)
        if ((*at | ('a' - 'A')) == **words && strncasecmp(at, *words, strlen(*words)) == 0 &&
            !is_letter(at[strlen(*words)]))
            return true;
    return false;
}

static bool has_word(const char *name, const char *const *words) {
    for (const char *at = name; *at; at++)
        if (is_word_at(name, at, words))
            return true;
    return false;
}

/* Also within a word, as German and the Romance languages need. */
static bool has_stem(const char *name, const char *const *stems) {
    while (*stems && !strcasestr(name, *stems))
        stems++;
    return *stems;
}

static bool is_one_of(const char *name, const char *const *words) {
    while (*words && !names_alike(name, *words))
        words++;
    return *words;
}

bool names_prior(const char *name) {
    return is_one_of(name, WORDS("probability", "probabilities", "prior", "priors",
                                 "prior probability", "prior probabilities"));
}

bool may_name_prior(const char *name) {
    return has_stem(name, WORDS("probabili", "wahrscheinlichkeit")) ||
           is_one_of(name, WORDS("p", "pr", "weight", "weights")) ||
           strncasecmp(name, "p(", 2) == 0 || strncasecmp(name, "pr(", 3) == 0 ||
           is_word_at(name, name,
                      WORDS("prior", "prob", "proba", "chance", "chances", "likelihood"));
}

bool names_working(const char *name) {
    return has_word(name, WORDS("expected value", "emv", "eol", "evpi", "evwpi", "eppi", "maximin",
                                "maximax", "minimax", "hurwicz", "laplace", "perfect information",
                                "best payoff", "worst payoff", "max payoff", "maximum payoff",
                                "column max", "column maximum", "best decision", "best option",
                                "best choice")) ||
           names_alike(name, "ev"); /* "Buy an EV" is an option. */
}

bool may_name_extreme(const char *name) {
    return has_word(name, WORDS("best", "worst", "max", "min", "highest", "lowest")) ||
           has_stem(name, WORDS("maxim", "minim", "perfect"));
}

bool may_name_total(const char *name) {
    return is_one_of(name, WORDS("total", "sum", "summe", "gesamt", "somme"));
}

bool may_name_figure(const char *name) {
    return has_word(name, WORDS("expected", "ev", "regret", "rank", "sd", "variance", "deviation"));
}

bool names_costs(const char *heading) {
    return (has_word(heading, WORDS("cost", "costs", "loss", "losses", "coût", "coûts", "coste",
                                    "costes", "costo", "costos")) ||
            has_stem(heading, WORDS("kosten"))) &&
           !has_stem(heading, WORDS("profit", "saving", "benefit", "gain", "revenue", "income",
                                    "return", "margin", "payoff", "gewinn", "bénéfice")) &&
           !has_word(heading, WORDS("net", "after", "less", "npv", "survey", "test", "study"));
}
