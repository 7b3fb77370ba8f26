#include "kernels/mixture.h"

#include "kernels/vector_math.h"

static bool counts_on(const uint32_t *states, size_t count) {
    enum { AT_ONCE = 32 };
    uint32_t slips = states[count - 1] - states[0] - (uint32_t)(count - 1);
    size_t k = 1;
    for (; !slips && k + AT_ONCE <= count; k += AT_ONCE)
        for (size_t i = 0; i < AT_ONCE; i++)
            slips |= states[k + i] - states[k + i - 1] - 1;
    for (; !slips && k < count; k++)
        slips = states[k] - states[k - 1] - 1;
    return !slips;
}

SPECIALISED void take_in(vreal value, size_t k, double *results, double *magnitudes) {
    vstore(results + k, magnitudes ? vload(results + k) + value : vload(results + k) * value);
    if (magnitudes)
        vstore(magnitudes + k, vload(magnitudes + k) + vabs(value));
}

/* Adds each strand to the results or, with no magnitudes, multiplies them by it. */
SPECIALISED void combine(const Strand *strands, size_t count, size_t length, double *results,
                         double *magnitudes) {
    for (size_t i = 0; i < count; i++) {
        Strand strand = strands[i];
        size_t k = 0;
        for (; strand.is_constant && k < length; k += WIDTH)
            take_in(vsplat(*strand.from), k, results, magnitudes);
        for (; strand.is_consecutive && k + WIDTH <= length; k += WIDTH)
            take_in(vload(strand.from + k), k, results, magnitudes);
        for (; k < length; k += WIDTH) {
            vreal gathered;
            UNROLLED
            for (size_t lane = 0; lane < WIDTH; lane++)
                gathered[lane] = strand.from[strand.cells[k + lane]];
            take_in(gathered, k, results, magnitudes);
        }
    }
}

static bool multiply(const Strand *strands, size_t count, size_t length, double *products) {
    static const double places[LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    size_t k = 0;
    for (; k + WIDTH < length; k += WIDTH)
        vstore(products + k, vsplat(1));
    vstore(products + k, vindicator(vload(places) < (double)(int64_t)(length - k)));
    combine(strands, count, length, products, NULL);
    for (k = 0; k < length; k += WIDTH)
        if (vmask_bits(vload(products + k) != 0))
            return true;
    return false;
}

static void add(const Strand *strands, size_t count, size_t length, double *sums) {
    double *magnitudes = sums + whole_lanes(length);
    memset(sums, 0, 2 * whole_lanes(length) * sizeof *sums);
    combine(strands, count, length, sums, magnitudes);
    for (size_t k = 0; k < length; k += WIDTH) {
        vreal sum = vload(sums + k);
        vstore(sums + k, vselect(vabs(sum) < CANCELLATION * vload(magnitudes + k), vsplat(0), sum));
    }
}

static void exclude(const double *weights, size_t length, double *utilities) {
    for (size_t k = 0; k < length; k += WIDTH)
        vstore(utilities + k,
               vselect(vload(weights + k) != 0, vload(utilities + k), vsplat(-INFINITY)));
}

static Totals total(const double *weights, const double *utilities, size_t length) {
    Totals totals = {.least = INFINITY, .greatest = -INFINITY};
    for (size_t part = 0; part < LANES; part += WIDTH) {
        vreal all = {0}, sum = {0}, magnitude = {0};
        vreal least = vsplat(INFINITY), greatest = -least;
        for (size_t k = part; k < length; k += LANES) {
            vreal weight = vload(weights + k), utility = vload(utilities + k);
            vreal product = vselect(weight != 0, weight * utility, vsplat(0));
            all += weight;
            sum += product;
            magnitude += vabs(product);
            least = vmin(vonly(weight != 0, utility), least);
            greatest = vmax(vonly(weight != 0, utility), greatest);
        }
        for (size_t i = 0; i < WIDTH; i++)
            totals = (Totals){totals.weight + all[i], totals.sum + sum[i],
                              totals.magnitude + magnitude[i], MIN(least[i], totals.least),
                              MAX(greatest[i], totals.greatest)};
    }
    return totals;
}

static void total_averse(const double *weights, const double *utilities, size_t length,
                         double least, double tolerance, double *exponential, double *excess) {
    for (size_t part = 0; part < LANES; part += WIDTH) {
        vreal exponentials = {0}, excesses = {0};
        for (size_t k = part; k < length; k += LANES) {
            vreal weight = vload(weights + k);
            vreal x = vselect(weight != 0, (least - vload(utilities + k)) / tolerance, vsplat(0));
            exponentials += weight * vexp(x);
            excesses += weight * vexpm1(x);
        }
        for (size_t i = 0; i < WIDTH; i++) {
            *exponential += exponentials[i];
            *excess += excesses[i];
        }
    }
}

DEFINE_KERNELS(MixtureKernels) = {add_scaled, counts_on, multiply,    add,
                                  exclude,    total,     total_averse};
