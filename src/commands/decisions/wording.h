/* Options in sentences. */
#ifndef WALD_COMMANDS_DECISIONS_WORDING_H
#define WALD_COMMANDS_DECISIONS_WORDING_H

#include "commands/operation.h"

/* "launch the product" for an option that starts with a common verb, or else "choose bonds". */
const char *show_action(Document *doc, wald_value option);

const char *capitalized(Document *doc, const char *words);

#endif
