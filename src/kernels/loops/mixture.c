#include "kernels/mixture.h"

#include "kernels/vector_math.h"

/* The vectors that are taken from a strand for each look at its pattern. */
enum { AT_ONCE = 4, STEP_AT_ONCE = AT_ONCE * WIDTH };

static bool counts_by(const uint32_t *states, size_t count, int step) {
    enum { RUN = 16 };
    uint32_t by = (uint32_t)step, slips[RUN] = {0};
    uint32_t slip = states[count - 1] - states[0] - by * (uint32_t)(count - 1);
    for (size_t k = 1; !slip && count <= RUN && k < count; k++)
        slip = states[k] - states[k - 1] - by;
    if (slip || count <= RUN)
        return !slip;
    for (size_t k = 1; k < count; k += RUN) {
        const uint32_t *run = states + MIN(k, count - RUN);
        for (ptrdiff_t i = 0; i < RUN; i++)
            slips[i] |= run[i] - run[i - 1] - by;
    }
    for (size_t i = 0; i < RUN; i++)
        slip |= slips[i];
    return !slip;
}

static inline vreal vreverse(vreal x) {
    vreal reversed;
    UNROLLED
    for (size_t lane = 0; lane < WIDTH; lane++)
        reversed[lane] = x[WIDTH - 1 - lane];
    return reversed;
}

static inline vreal gather(const double *from, const size_t *cells) {
    vreal gathered;
    UNROLLED
    for (size_t lane = 0; lane < WIDTH; lane++)
        gathered[lane] = from[cells[lane]];
    return gathered;
}

/* Reads some vectors from place k, which lie within the strand unless there is only one. */
SPECIALISED void read_strand(const Strand *strand, size_t k, size_t length, size_t vectors,
                             vreal *values) {
    bool is_within = vectors > 1 || k + WIDTH <= length;
    if (strand->pattern == RISING_CELLS && is_within) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            values[v] = vload(strand->from + k + v * WIDTH);
    } else if (strand->pattern == FALLING_CELLS && is_within) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            values[v] = vreverse(vload(strand->from + (length - k - (v + 1) * WIDTH)));
    } else if (strand->pattern == CONSTANT_CELLS) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            values[v] = vsplat(*strand->from);
    } else {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            values[v] = gather(strand->from, strand->cells + k + v * WIDTH);
    }
}

/* Gives the sum of the products. */
SPECIALISED vreal multiply_at(const Strand *strands, size_t count, size_t k, size_t length,
                              size_t vectors, double *products) {
    static const double places[LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    vreal product[AT_ONCE], values[AT_ONCE], sum = {0};
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        product[v] =
            vectors > 1 ? vsplat(1) : vindicator(vload(places) < (double)(int64_t)(length - k));
    for (size_t i = 0; i < count; i++) {
        read_strand(&strands[i], k, length, vectors, values);
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            product[v] *= values[v];
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        vstore(products + k + v * WIDTH, product[v]);
        sum += product[v];
    }
    return sum;
}

static bool multiply(const Strand *strands, size_t count, size_t length, double *products) {
    vreal sum = {0};
    size_t k = 0;
    for (; k + STEP_AT_ONCE <= length; k += STEP_AT_ONCE)
        sum += multiply_at(strands, count, k, length, AT_ONCE, products);
    for (; k < length; k += WIDTH)
        sum += multiply_at(strands, count, k, length, 1, products);
    return vmask_bits(sum != 0);
}

SPECIALISED void add_at(const Strand *strands, size_t count, size_t k, size_t length,
                        size_t vectors, double *sums) {
    vreal sum[AT_ONCE] = {0}, magnitude[AT_ONCE] = {0}, values[AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        read_strand(&strands[i], k, length, vectors, values);
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            sum[v] += values[v];
            magnitude[v] += vabs(values[v]);
        }
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        vstore(sums + k + v * WIDTH,
               vselect(vabs(sum[v]) < CANCELLATION * magnitude[v], vsplat(0), sum[v]));
}

static void add(const Strand *strands, size_t count, size_t length, double *sums) {
    size_t k = 0;
    for (; k + STEP_AT_ONCE <= length; k += STEP_AT_ONCE)
        add_at(strands, count, k, length, AT_ONCE, sums);
    for (; k < length; k += WIDTH)
        add_at(strands, count, k, length, 1, sums);
}

static void divide(double *weights, size_t length, double by) {
    for (size_t k = 0; k < length; k += WIDTH)
        vstore(weights + k, vload(weights + k) / by);
}

static void exclude(const double *weights, size_t length, double *utilities) {
    for (size_t k = 0; k < length; k += WIDTH)
        vstore(utilities + k,
               vselect(vload(weights + k) != 0, vload(utilities + k), vsplat(-INFINITY)));
}

static double greatest(const double *values, size_t count) {
    vreal lanes = vsplat(-INFINITY);
    double most = -INFINITY;
    size_t k = 0;
    for (; k + WIDTH <= count; k += WIDTH)
        lanes = vmax(vload(values + k), lanes);
    for (; k < count; k++)
        most = MAX(values[k], most);
    for (size_t i = 0; i < WIDTH; i++)
        most = MAX(lanes[i], most);
    return most;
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

SPECIALISED double sum_averse(const double *weights, const double *utilities, size_t length,
                              double least, double tolerance, bool less_one) {
    double sum = 0;
    for (size_t part = 0; part < LANES; part += WIDTH) {
        vreal sums = {0};
        for (size_t k = part; k < length; k += LANES) {
            vreal weight = vload(weights + k);
            vreal x = vselect(weight != 0, (least - vload(utilities + k)) / tolerance, vsplat(0));
            sums += weight * (less_one ? vexpm1(x) : vexp(x));
        }
        for (size_t i = 0; i < WIDTH; i++)
            sum += sums[i];
    }
    return sum;
}

/* The slower expm1 is needed only where taking the weight away would lose over five bits. */
static void total_averse(const double *weights, const double *utilities, size_t length,
                         double weight, double least, double tolerance, double *exponential,
                         double *excess) {
    double sum = sum_averse(weights, utilities, length, least, tolerance, false);
    *exponential += sum;
    *excess += weight - sum > weight / 32
                   ? sum - weight
                   : sum_averse(weights, utilities, length, least, tolerance, true);
}

DEFINE_KERNELS(MixtureKernels) = {add_scaled, counts_by, multiply, add,         divide,
                                  exclude,    greatest,  total,    total_averse};
