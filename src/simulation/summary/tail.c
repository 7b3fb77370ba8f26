#include "simulation/summary/tail.h"

#include <math.h>

#include "kernels/tally.h"

/* The test looks at this many of the farthest draws, or at a sixteenth of all if that is fewer. */
enum { FARTHEST = 1024 };

double tail_scale(const double *sorted, size_t count, double centre, uint64_t draws) {
    double share = fmin(0.25, 2.0 * FARTHEST / (double)draws + 16.0 / (double)count);
    size_t low = 0, high = count - 1;
    double threshold = 0;
    for (size_t taken = 0; taken <= (size_t)(share * (double)count) && low < high; taken++) {
        bool is_lower = centre - sorted[low] > sorted[high] - centre;
        threshold = is_lower ? centre - sorted[low++] : sorted[high--] - centre;
    }
    return isnormal(threshold) ? 1 / threshold : 0x1p30;
}

static double log_edge(size_t bin) {
    size_t octave = bin / TAIL_BINS_PER_OCTAVE;
    return (double)octave * M_LN2 + (bin % TAIL_BINS_PER_OCTAVE ? log(1.5) : 0);
}

/* The log of the distance that `rank` draws pass. NaN if too few were counted. */
static double log_distance(const double *counts, double rank) {
    double beyond = counts[TAIL_BINS - 1];
    if (beyond >= rank)
        return INFINITY;
    for (size_t bin = TAIL_BINS - 1; bin-- > 0;) {
        double from_here = beyond + counts[bin];
        if (from_here >= rank) {
            double share = log(from_here / rank) / log(from_here / fmax(beyond, 0.5));
            return log_edge(bin) + share * (log_edge(bin + 1) - log_edge(bin));
        }
        beyond = from_here;
    }
    return NAN;
}

/* Under a tail like x^-order, a quarter as many draws lie log(4) / order farther out in logs. Three
 * such steps must be that long, each and together, within their error: one long step is only a
 * rare, large outcome. With few draws the error is not allowed to excuse much. */
bool tail_denies_moment(const double *counts, double total, double order) {
    double rank = fmin(FARTHEST, total / 16), expected = log(4);
    if (rank < 32)
        return false;
    double start = log_distance(counts, rank), at = start;
    for (int step = 0; step < 3 && at < INFINITY; step++) {
        double error = sqrt(3 / rank), next = log_distance(counts, rank /= 4);
        double least = fmax(expected - 3.5 * error, step ? 0.2 : 1.0);
        if (!((next - at) * order >= least))
            return false;
        at = next;
    }
    return at == INFINITY || (at - start) * order >= 3 * expected - 3.3 / sqrt(rank);
}
