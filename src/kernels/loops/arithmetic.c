#include "kernels/arithmetic.h"

#include "kernels/elementwise.h"

/* Sums and products are limited by their loads. So each has a loop for the usual patterns of
 * uniform arguments, bit k of `fixed`, in which those stay in registers. */
/* clang-format off */
#define READ(k) ((k) >= arity ? vsplat(0) : fixed >> (k) & 1 ? held[k] : vload(from[k] + i))
#define STREAMING(name, argument_count, expression)                                                \
    ELEMENTWISE(name##_generally, argument_count, expression)                                      \
    static inline __attribute__((always_inline))                                                   \
    void name##_loop(const Operand *arguments, double *out, size_t count, unsigned fixed) {        \
        const unsigned arity = argument_count;                                                     \
        const double *from[5];                                                                     \
        vreal held[5];                                                                             \
        _Pragma("GCC unroll 5")                                                                    \
        for (unsigned k = 0; k < arity; k++)                                                       \
            held[k] = vload(from[k] = arguments[k].values);                                        \
        _Pragma("GCC unroll 4")                                                                    \
        for (size_t i = 0; i < count; i += WIDTH) {                                                \
            vreal a = READ(0), b = READ(1), c = READ(2), d = READ(3), e = READ(4);                 \
            (void)c, (void)d, (void)e;                                                             \
            vstore(out + i, expression);                                                           \
        }                                                                                          \
    }                                                                                              \
    static void name(const Operand *arguments, double *out, size_t count) {                        \
        switch (uniform_pattern(arguments, argument_count)) {                                      \
        case 0: name##_loop(arguments, out, count, 0); break;                                      \
        case 2: name##_loop(arguments, out, count, 2); break;                                      \
        case 8: name##_loop(arguments, out, count, 8); break;                                      \
        case 10: name##_loop(arguments, out, count, 10); break;                                    \
        case 16: name##_loop(arguments, out, count, 16); break;                                    \
        case 18: name##_loop(arguments, out, count, 18); break;                                    \
        default: name##_generally(arguments, out, count);                                          \
        }                                                                                          \
    }
/* clang-format on */

static inline unsigned uniform_pattern(const Operand *arguments, unsigned count) {
    unsigned bits = 0;
    for (unsigned k = 0; k < count; k++)
        bits |= (unsigned)!arguments[k].mask << k;
    return bits;
}

static inline vreal unless_nan(vreal a, vreal b, vreal result) {
    return vonly(~(vis_nan(a) | vis_nan(b)), result);
}

static inline vreal branch(vreal condition, vreal then, vreal otherwise) {
    return vselect(condition == 0, otherwise, vselect(vis_nan(condition), condition, then));
}

/* exp(b log a) loses as many digits as the result's exponent has, which no simulation can see. */
static inline vreal quick_power(vreal a, vreal b) {
    vmask unusual = ~(vis_positive(a) & vis_finite(b));
    vreal quick = vexp(b * vlog(a));
    return vmask_bits(unusual) ? vselect(unusual, unless_nan(a, b, vpow(a, b)), quick) : quick;
}

/* clang-format off */
ELEMENTWISE(copy, 1, a)
ELEMENTWISE(negate, 1, -a)
ELEMENTWISE(opposite, 1, 1 - a)
ELEMENTWISE(absolute, 1, vabs(a))
ELEMENTWISE(square_root, 1, vsqrt(a))
ELEMENTWISE(exponential, 1, vexp(a))
ELEMENTWISE(logarithm, 1, vlog(a))
ELEMENTWISE(log_one_plus, 1, vlog1p(a))
ELEMENTWISE(exp_minus_one, 1, vexpm1(a))
ELEMENTWISE(round_down, 1, vfloor(a))
ELEMENTWISE(round_up, 1, -vfloor(-a))
ELEMENTWISE(round_to_even, 1, vround(a))
ELEMENTWISE(logit, 1, vlog(a / (1 - a)))
ELEMENTWISE(inverse_logit, 1, 1 / (1 + vexp(-a)))
STREAMING(add, 2, a + b)
STREAMING(subtract, 2, a - b)
STREAMING(multiply, 2, a * b)
ELEMENTWISE(divide, 2, a / b)
ELEMENTWISE(power, 2, quick_power(a, b))
ELEMENTWISE(least, 2, vselect(vis_nan(a), a, vmin(a, b)))
ELEMENTWISE(greatest, 2, vselect(vis_nan(a), a, vmax(a, b)))
ELEMENTWISE(equal, 2, unless_nan(a, b, vindicator(a == b)))
ELEMENTWISE(unequal, 2, unless_nan(a, b, vindicator(a != b)))
ELEMENTWISE(less, 2, unless_nan(a, b, vindicator(a < b)))
ELEMENTWISE(at_most, 2, unless_nan(a, b, vindicator(a <= b)))
ELEMENTWISE(both, 2, branch(a, b, a))
ELEMENTWISE(either, 2, branch(a, a, b))
ELEMENTWISE(choose, 3, branch(a, b, c))
STREAMING(product_plus, 3, a * b + c)
STREAMING(product_minus, 3, a * b - c)
STREAMING(minus_product, 3, c - a * b)
STREAMING(product_times, 3, a * b * c)
STREAMING(sum_plus, 3, a + b + c)
STREAMING(sum_minus, 3, a + b - c)
STREAMING(sum_times, 3, (a + b) * c)
STREAMING(difference_times, 3, (a - b) * c)
STREAMING(two_products, 4, a * b + c * d)
STREAMING(two_products_plus, 5, a * b + c * d + e)
STREAMING(two_products_minus, 5, a * b + c * d - e)
STREAMING(two_products_times, 5, (a * b + c * d) * e)
STREAMING(product_plus_times, 4, (a * b + c) * d)

static bool any_nan(const double *values, size_t count) {
    /* clang-format on */
    unsigned found = 0;
    for (size_t i = 0; i < count; i += WIDTH)
        found |= vmask_bits(vis_nan(vload(values + i)));
    return found;
}

static bool any_not_finite(const double *values, size_t count) {
    unsigned found = 0;
    for (size_t i = 0; i < count; i += WIDTH)
        found |= vmask_bits(~vis_finite(vload(values + i)));
    return found;
}

static void step_function(const double *cumulative, const double *values, size_t steps,
                          const double *u, double *out, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH) {
        vreal x = vload(u + i), found = vsplat(values[0]);
        for (size_t j = 1; j < steps; j++)
            found = vselect(x > cumulative[j - 1], vsplat(values[j]), found);
        vstore(out + i, found);
    }
}

DEFINE_KERNELS(ArithmeticKernels) = {.apply = {[VECTOR_COPY] = copy,
                                               [VECTOR_NEGATE] = negate,
                                               [VECTOR_NOT] = opposite,
                                               [VECTOR_ABS] = absolute,
                                               [VECTOR_SQRT] = square_root,
                                               [VECTOR_EXP] = exponential,
                                               [VECTOR_LOG] = logarithm,
                                               [VECTOR_LOG1P] = log_one_plus,
                                               [VECTOR_EXPM1] = exp_minus_one,
                                               [VECTOR_FLOOR] = round_down,
                                               [VECTOR_CEIL] = round_up,
                                               [VECTOR_ROUND] = round_to_even,
                                               [VECTOR_LOGIT] = logit,
                                               [VECTOR_INV_LOGIT] = inverse_logit,
                                               [VECTOR_ADD] = add,
                                               [VECTOR_SUBTRACT] = subtract,
                                               [VECTOR_MULTIPLY] = multiply,
                                               [VECTOR_DIVIDE] = divide,
                                               [VECTOR_POWER] = power,
                                               [VECTOR_MIN] = least,
                                               [VECTOR_MAX] = greatest,
                                               [VECTOR_EQUAL] = equal,
                                               [VECTOR_UNEQUAL] = unequal,
                                               [VECTOR_LESS] = less,
                                               [VECTOR_AT_MOST] = at_most,
                                               [VECTOR_AND] = both,
                                               [VECTOR_OR] = either,
                                               [VECTOR_IF] = choose,
                                               [VECTOR_PRODUCT_PLUS] = product_plus,
                                               [VECTOR_PRODUCT_MINUS] = product_minus,
                                               [VECTOR_MINUS_PRODUCT] = minus_product,
                                               [VECTOR_PRODUCT_TIMES] = product_times,
                                               [VECTOR_SUM_PLUS] = sum_plus,
                                               [VECTOR_SUM_MINUS] = sum_minus,
                                               [VECTOR_SUM_TIMES] = sum_times,
                                               [VECTOR_DIFFERENCE_TIMES] = difference_times,
                                               [VECTOR_TWO_PRODUCTS] = two_products,
                                               [VECTOR_TWO_PRODUCTS_PLUS] = two_products_plus,
                                               [VECTOR_TWO_PRODUCTS_MINUS] = two_products_minus,
                                               [VECTOR_TWO_PRODUCTS_TIMES] = two_products_times,
                                               [VECTOR_PRODUCT_PLUS_TIMES] = product_plus_times},
                                     .any_nan = any_nan,
                                     .any_not_finite = any_not_finite,
                                     .step_function = step_function};
