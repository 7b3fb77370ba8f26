/* Elementary functions of vectors, for kernels/loops/. They come from SLEEF's `cinz` variants,
 * which give the same bits on every instruction set. */
#ifndef WALD_KERNELS_VECTOR_MATH_H
#define WALD_KERNELS_VECTOR_MATH_H

#include <sleef.h>

#include "kernels/vector.h"

#if WIDTH == 8
#define SLEEF(name, accuracy) Sleef_cinz_##name##d8_##accuracy##avx512fnofma
#elif WIDTH == 4
#define SLEEF(name, accuracy) Sleef_cinz_##name##d4_##accuracy##avx
#elif defined(__x86_64__)
#define SLEEF(name, accuracy) Sleef_cinz_##name##d2_##accuracy##sse2
#else
#define SLEEF(name, accuracy) Sleef_cinz_##name##d2_##accuracy##advsimdnofma
#endif

static inline vreal vexp(vreal x) {
    return SLEEF(exp, u10)(x);
}

static inline vreal vlog(vreal x) {
    return SLEEF(log, u35)(x);
}

static inline vreal vexpm1(vreal x) {
    return SLEEF(expm1, u10)(x);
}

/* The second term makes up for the rounding of 1 + x. */
static inline vreal vlog1p(vreal x) {
    vreal sum = 1 + x;
    vreal lost = (x - (sum - 1)) / sum;
    return vlog(sum) + vselect(vis_nan(lost), vsplat(0), lost);
}

/* P(Z > z) */
static inline vreal vnormal_tail(vreal z) {
    return 0.5 * SLEEF(erfc, u15)(z * M_SQRT1_2);
}

/* Within one unit in the last place, and several times slower than vexp(y * vlog(x)). */
static inline vreal vpow(vreal x, vreal y) {
    return SLEEF(pow, u10)(x, y);
}

#endif
