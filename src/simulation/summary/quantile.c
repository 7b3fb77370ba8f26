#include "simulation/summary/quantile.h"

#include <math.h>

enum { KNOTS = WINDOW_EDGES / 2 };

static void add_knot(QuantileWindow *window, double value, bool is_atom) {
    if (window->edge_count && value < window->edges[window->edge_count - 1])
        return;
    window->edges[window->edge_count++] = value;
    if (is_atom)
        window->edges[window->edge_count++] = nextafter(value, INFINITY);
    window->is_whole = window->is_whole && value == floor(value);
}

void window_fit(const double *sorted, size_t count, double level, bool is_discrete,
                QuantileWindow *window) {
    double n = (double)count, reach = 6 * sqrt(n * level * (1 - level)) + 2;
    double low = fmax(0, n * level - reach), high = fmin(n - 1, n * level + reach);
    *window = (QuantileWindow){.level = level, .is_whole = is_discrete};
    for (size_t knot = 0; knot < KNOTS; knot++) {
        size_t at = (size_t)round(low + (high - low) * (double)knot / (KNOTS - 1));
        bool repeats = (at > 0 && sorted[at - 1] == sorted[at]) ||
                       (at + 1 < count && sorted[at + 1] == sorted[at]);
        add_knot(window, sorted[at], is_discrete || repeats);
    }
    for (; window->edge_count & (window->edge_count - 1); window->edge_count++)
        window->edges[window->edge_count] = window->edges[window->edge_count - 1];
}

static bool is_atom_bin(double from, double to) {
    return to == nextafter(from, INFINITY);
}

/* The least value with at least `rank` draws at or below it. */
static double value_at_rank(const QuantileWindow *window, const double *counts, double rank) {
    const double *edges = window->edges;
    double below = counts[0], highest = edges[0];
    for (size_t i = 1; below < rank && i < window->edge_count; i++) {
        double from = edges[i - 1], to = edges[i], share = (rank - below) / counts[i];
        if (to > from)
            highest = is_atom_bin(from, to) ? from : to;
        below += counts[i];
        if (below < rank)
            continue;
        if (is_atom_bin(from, to) || !isfinite(to - from))
            return from;
        if (window->is_whole)
            return ceil(floor(from) + share * (to - 1 - floor(from)));
        return from + share * (to - from);
    }
    return highest;
}

/* The ranks two standard errors either way bracket the truth 95% of the time, whatever the
 * distribution. The larger side counts, since a count's quantile moves in steps. */
wald_estimate window_quantile(const QuantileWindow *window, const double *counts, double total) {
    double rank = total * window->level, reach = 2 * sqrt(rank * (1 - window->level));
    double value = value_at_rank(window, counts, rank);
    double down = value - value_at_rank(window, counts, rank - reach);
    double up = value_at_rank(window, counts, rank + reach) - value;
    return (wald_estimate){value, isfinite(value) ? fmax(down, up) / 2 : 0};
}
