#include "commands/decisions/wording.h"

#include <string.h>

static bool starts_with_verb(const char *name) {
    static const char *const verbs[] = {
        "abandon", "accept",  "adopt",  "build",     "buy",    "cancel", "do",
        "drill",   "drop",    "expand", "introduce", "invest", "keep",   "launch",
        "reject",  "replace", "sell",   "settle",    "shelve", "treat",  "wait"};
    size_t length = strcspn(name, " ");
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strlen(verbs[i]) == length && strncasecmp(name, verbs[i], length) == 0)
            return true;
    return false;
}

const char *show_action(Document *doc, wald_value option) {
    const char *name = show_value(doc, option);
    return starts_with_verb(name) ? phrase(doc, "%c%s", name[0] | 0x20, name + 1)
                                  : phrase(doc, "choose %s", name);
}

const char *capitalized(Document *doc, const char *words) {
    return words[0] >= 'a' && words[0] <= 'z' ? phrase(doc, "%c%s", words[0] - 'a' + 'A', words + 1)
                                              : words;
}
