/* What the page needs in order to draw a model, before any question is asked of it. */
#ifndef WALD_COMMANDS_SERVE_OUTLINE_H
#define WALD_COMMANDS_SERVE_OUTLINE_H

#include "report/document.h"

/* Refuses a model with more nodes than a page can show. */
bool outline_fits(Job *job, const wald_model *handle);

/* The quantities on the cards, also those that an intervention has made constant. */
wald_strings outline_names(Job *job, const wald_model *handle);

/* Its nodes with their states, and its constants. The keys are listed in web/types.js. */
bool put_outline(Job *job, const wald_model *handle, Node *root);

/* Where the nodes' cards and the arrows between them go. */
bool put_layout(Job *job, const wald_model *handle, Node *root);

#endif
