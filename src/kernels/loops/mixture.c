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

static inline vreal strand_at(const Strand *strand, size_t k, size_t length) {
    if (strand->is_consecutive && k + WIDTH <= length)
        return vload(strand->from + k);
    if (strand->is_constant)
        return vsplat(*strand->from);
    vreal gathered;
    UNROLLED
    for (size_t lane = 0; lane < WIDTH; lane++)
        gathered[lane] = strand->from[strand->cells[k + lane]];
    return gathered;
}

static bool multiply(const Strand *strands, size_t count, size_t length, double *products) {
    static const double places[LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    vreal sum = {0};
    for (size_t k = 0; k < length; k += WIDTH) {
        vreal product = k + WIDTH <= length
                            ? vsplat(1)
                            : vindicator(vload(places) < (double)(int64_t)(length - k));
        for (size_t i = 0; i < count; i++)
            product *= strand_at(&strands[i], k, length);
        vstore(products + k, product);
        sum += product;
    }
    return vmask_bits(sum != 0);
}

static void add(const Strand *strands, size_t count, size_t length, double *sums) {
    for (size_t k = 0; k < length; k += WIDTH) {
        vreal sum = {0}, magnitude = {0};
        for (size_t i = 0; i < count; i++) {
            vreal value = strand_at(&strands[i], k, length);
            sum += value;
            magnitude += vabs(value);
        }
        vstore(sums + k, vselect(vabs(sum) < CANCELLATION * magnitude, vsplat(0), sum));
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

DEFINE_KERNELS(MixtureKernels) = {add_scaled, counts_on, multiply,    add,
                                  exclude,    total,     total_averse};
