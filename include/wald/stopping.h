/* Optimal stopping: when to take what is on offer, with no going back. */
#ifndef WALD_STOPPING_H
#define WALD_STOPPING_H

#include "wald/core.h"

/* Let `skip` chances pass, and then stop at the first that qualifies. */
typedef struct wald_stopping_rule {
    uint64_t skip;
    double success;
} wald_stopping_rule;

/* To pick the best of up to 1e9 candidates seen in random order. One qualifies by being the best so
 * far. */
WALD_API bool wald_stop_secretary(uint64_t candidates, wald_stopping_rule *rule, wald_error *error);

/* To stop on the last success among independent trials with these probabilities. */
WALD_API bool wald_stop_odds(const double *probabilities, size_t count, wald_stopping_rule *rule,
                             wald_error *error);

/* Independent offers, of which the last must be taken. */
typedef struct wald_offers {
    const char *offer;      /* As in a model: "normal(100, 20)" or "{280: 0.3, 300: 0.7}". */
    uint64_t looks;         /* Up to 1e7. 0: without end. */
    double cost;            /* Of every look. */
    double discount_factor; /* From one look to the next. 0: none. */
} wald_offers;

typedef struct wald_offer_rule {
    double value; /* Expected, after costs and discounts. */
    /* The least offer to take at each look but the last. Looks without end share one. */
    size_t count;
    const double *thresholds;
    double highest_offer; /* May be infinite. */
} wald_offer_rule;

/* `settings` may be NULL. Free the result with wald_free. */
WALD_API wald_offer_rule *wald_stop_offers(const wald_offers *offers, const wald_settings *settings,
                                           wald_error *error);

#endif
