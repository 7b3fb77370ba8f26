/* A revealing formula is "not seen" exactly where its guard fails, and otherwise agrees with its
 * source. As one function it would tie the guard's variables to all that the source tells of, so
 * that a run of optional tests needs a table over every result and every choice to test. Stated
 * apart, the two facts need one over the results alone. */
#include "exact/diagram/reveals.h"

/* The second table grows with the square of the states. */
enum { LARGEST_SPLIT = 1 << 16 };

typedef struct Reveal {
    const Network *network;
    const Variable *variable;
    size_t unseen;         /* Its state. */
    Indices known, hidden; /* Its parents, each list followed by itself. */
    size_t *states;
} Reveal;

static size_t cell_in(const Reveal *r, const Indices *scope, size_t row) {
    for (size_t i = r->variable->parent_count; i-- > 0;) {
        size_t count = network_variable(r->network, r->variable->parents[i])->count;
        r->states[r->variable->parents[i]] = row % count;
        row /= count;
    }
    return scope_cell(r->network, scope->items, scope->count - 1, r->states) * r->variable->count;
}

static void fill_parts(const Reveal *r, double *is_due, double *agrees) {
    for (size_t row = 0; row < r->variable->rows; row++) {
        size_t shown = r->variable->function[row];
        double *due = is_due + cell_in(r, &r->known, row);
        double *agreeing = agrees + cell_in(r, &r->hidden, row);
        for (size_t state = 0; state < r->variable->count; state++)
            due[state] = (state == r->unseen) == (shown == r->unseen);
        agreeing[shown] = agreeing[r->unseen] = 1;
    }
}

/* It is not so where the source is also a formula of something known. */
static bool is_product(const Reveal *r, const double *is_due, const double *agrees) {
    for (size_t row = 0; row < r->variable->rows; row++) {
        const double *due = is_due + cell_in(r, &r->known, row);
        const double *agreeing = agrees + cell_in(r, &r->hidden, row);
        for (size_t state = 0; state < r->variable->count; state++)
            if (due[state] * agreeing[state] != (state == r->variable->function[row]))
                return false;
    }
    return true;
}

static bool make_parts(Job *job, Reveal *r, Potentials *parts) {
    const Network *network = r->network;
    double *is_due =
        NEW(job, double, (size_t)network_size(network, r->known.items, r->known.count));
    double *agrees =
        NEW(job, double, (size_t)network_size(network, r->hidden.items, r->hidden.count));
    if (!is_due || !agrees || !(r->states = NEW(job, size_t, network->variables.count)))
        return false;
    fill_parts(r, is_due, agrees);
    if (!is_product(r, is_due, agrees))
        return true;
    Potential due = {r->known.count, r->known.items, .weighs = true, .weights = is_due, .heads = 1};
    Potential agreeing = {r->hidden.count, r->hidden.items, .weighs = true, .weights = agrees,
                          .has_evidence = true};
    return PUSH(job, parts, potential_new(job, due)) &&
           PUSH(job, parts, potential_new(job, agreeing)) && !job_failed(job);
}

bool split_reveal(Job *job, const Network *network, const size_t *stages, size_t variable,
                  Potentials *parts) {
    const Variable *shown = network_variable(network, variable);
    Reveal r = {network, shown, NO_INDEX};
    if (!shown->function || shown->quantity == NO_INDEX ||
        model_quantity(network->model, shown->quantity)->reveals == NO_INDEX ||
        (double)shown->rows * (double)shown->count > LARGEST_SPLIT)
        return true;
    for (size_t state = 0; state < shown->count; state++)
        r.unseen = shown->values[state] == LABEL_UNSEEN ? state : r.unseen;
    for (size_t i = 0; i < shown->parent_count; i++) {
        Indices *side = stages[shown->parents[i]] > stages[variable] ? &r.hidden : &r.known;
        if (!PUSH(job, side, shown->parents[i]))
            return false;
    }
    if (r.unseen == NO_INDEX || !r.known.count || !r.hidden.count)
        return true;
    return PUSH(job, &r.known, variable) && PUSH(job, &r.hidden, variable) &&
           make_parts(job, &r, parts);
}
