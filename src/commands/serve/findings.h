/* What a request may say about the model: that a constant is a number, or that a quantity is
 * observed or fixed at one of its states or at a number.
 *
 * It comes as a form of pairs: `given=forecast&is=rain&set=p&is=0.5&do=test&is=yes`. An option's
 * text is model text, and could name a file. So none of the form's is passed on: names and states
 * are looked up, numbers are parsed, and the options are written from what was found. */
#ifndef WALD_COMMANDS_SERVE_FINDINGS_H
#define WALD_COMMANDS_SERVE_FINDINGS_H

#include "commands/serve/live_model.h"

/* The model under the form's constants and, if wanted, under its evidence and interventions. */
const wald_model *findings_apply(Job *job, LiveModel *live, const char *form, bool with_evidence);

#endif
