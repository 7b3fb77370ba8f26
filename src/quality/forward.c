#include "quality/forward.h"

#include "quality/sums.h"

/* What a stage costs beside its cells, in the units of Forward.work. */
enum { STAGE_WORK = 40, CHECK_EVERY = 32 };

/* Half the nodes of the polynomial by which a density is integrated up to a limit. */
enum { REACH = 4, NODES = 2 * REACH };

bool forward_replace(Forward *forward, int64_t first, size_t count) {
    size_t side = forward->side ^= 1;
    if (!RESERVE(forward->job, &forward->buffers[side], count + 1))
        return false;
    forward->band = (Band){first, count, forward->buffers[side].items};
    return true;
}

bool forward_spread(Forward *forward, const Band *step) {
    Band from = forward->band;
    if (!forward_replace(forward, from.first + step->first, from.count + step->count - 1))
        return false;
    forward->kernels->spread(forward->band.cells, from.cells, from.count, step->cells, step->count);
    forward->work += (double)(from.count * step->count);
    return true;
}

/* Stops the cells up to `low` and from `high`, which are whole or infinite. */
static void trim(Forward *forward, const StageEnd *end, double low, double high) {
    Band *band = &forward->band;
    double first = (double)band->first, count = (double)band->count;
    size_t below = (size_t)(int64_t)clamp(low - first + 1, 0, count);
    size_t kept_end = (size_t)(int64_t)clamp(high - first, (double)below, count);
    if (below > 0)
        forward->kernels->tally(band->cells, below, end->low_n, &forward->low,
                                &forward->expected_n);
    if (kept_end < band->count)
        forward->kernels->tally(band->cells + kept_end, band->count - kept_end, end->high_n,
                                &forward->high, &forward->expected_n);
    *band = (Band){band->first + (int64_t)below, kept_end - below, band->cells + below};
}

/* The integral from 0 to t of the Lagrange polynomial of each of the nodes 1 - REACH to REACH, by
 * Gauss-Legendre's four points, which is exact. */
static void integrate_nodes(double t, double *integrals) {
    static const double points[] = {0.06943184420297371, 0.33000947820757187, 0.6699905217924281,
                                    0.9305681557970262};
    static const double weights[] = {0.17392742256872692, 0.3260725774312731, 0.3260725774312731,
                                     0.17392742256872692};
    static const double scales[NODES] = {-5040, 720, -240, 144, -144, 240, -720, 5040};
    for (int node = 0; node < NODES; node++) {
        integrals[node] = 0;
        for (size_t i = 0; i < COUNT_OF(points); i++) {
            double term = t * weights[i];
            for (int other = 0; other < NODES; other++)
                term *= other == node ? 1 : t * points[i] - (other + 1 - REACH);
            integrals[node] += term;
        }
        integrals[node] /= scales[node];
    }
}

/* The weights of the NODES cells about a limit in the integral up to it. Those before them count
 * in full. */
typedef struct Edge {
    double first;
    double below[NODES];
} Edge;

static Edge edge_at(double limit) {
    /* The same for a limit on a node: sums of integrate_nodes(1) over the nodes after each. */
    static const double to_node[NODES] = {
        121151.0 / 120960, 119272.0 / 120960, 128803.0 / 120960, 0.5,
        -7843.0 / 120960,  1688.0 / 120960,   -191.0 / 120960,   0};
    Edge edge = {floor(limit) + 1 - REACH};
    integrate_nodes(limit - floor(limit), edge.below);
    for (int node = 0; node < NODES; node++)
        edge.below[node] += to_node[node];
    return edge;
}

static double share_below(const Edge *edge, double sum) {
    double node = sum - edge->first;
    return node < 0 ? 1 : node >= NODES ? 0 : edge->below[(int)node];
}

/* Stops the part of each cell near a limit that lies beyond it, and then the cells further out. */
static void trim_density(Forward *forward, const StageEnd *end) {
    Edge low = edge_at(end->limits.low), high = edge_at(end->limits.high);
    Band *band = &forward->band;
    for (size_t k = 0; k < band->count; k++) {
        double sum = (double)(band->first + (int64_t)k);
        if (sum < low.first || sum >= high.first + NODES ||
            (sum >= low.first + NODES && sum < high.first))
            continue;
        double below = share_below(&low, sum), above = 1 - share_below(&high, sum);
        for (size_t lane = 0; lane < LANES; lane++) {
            double *cell = &band->cells[k].at[lane];
            forward->low.at[lane] += *cell * below;
            forward->high.at[lane] += *cell * above;
            forward->expected_n.at[lane] += *cell * (below * end->low_n + above * end->high_n);
            *cell *= 1 - below - above;
        }
    }
    trim(forward, end, low.first - 1, high.first + NODES);
}

static bool is_settled(const Forward *forward) {
    Lanes left = {{0}}, unused = {{0}};
    forward->kernels->tally(forward->band.cells, forward->band.count, 0, &left, &unused);
    double accuracy = forward->is_density ? 1e-9 : 1e-12;
    for (size_t lane = 0; lane < LANES; lane++) {
        double rarer = fmin(forward->low.at[lane], forward->high.at[lane]);
        if (fabs(left.at[lane]) > accuracy * fmax(rarer, forward->least_rate))
            return false;
    }
    return true;
}

static bool may_go_on(Forward *forward) {
    if (forward->budget > 0 && forward->work > forward->budget)
        return fail(forward->job, WALD_TOO_LARGE, "the exact risks would take too long to find");
    return job_progress(forward->job, "Finding the risks", NAN);
}

size_t forward_run(Forward *forward, size_t stages, Advance *advance, void *context) {
    forward->kernels = KERNELS(forward->job->isa, BandKernels);
    forward->low = forward->high = forward->expected_n = (Lanes){{0}};
    if (!forward_replace(forward, 0, 1))
        return 0;
    for (size_t lane = 0; lane < LANES; lane++)
        forward->band.cells->at[lane] = 1;
    size_t stage = 0;
    double next_report = forward->work + 1e7;
    while (stage < stages && forward->band.count > 0) {
        StageEnd end;
        if (!advance(context, forward, stage++, &end))
            return 0;
        if (forward->is_density)
            trim_density(forward, &end);
        else
            trim(forward, &end, end.limits.low, end.limits.high);
        forward->work += STAGE_WORK;
        if (stage % CHECK_EVERY == 0 && is_settled(forward))
            break;
        if (forward->work < next_report)
            continue;
        next_report = forward->work + 1e7;
        if (!may_go_on(forward))
            return 0;
    }
    return stage;
}
