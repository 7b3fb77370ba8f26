/* Cholesky's method, for columns that may depend on each other: shares that sum to 1, or a
 * combination of levels that never occurs. GSL's refuses those. */
#include <math.h>

#include "simulation/regression/terms.h"

static const double SPANNED =
    1e-10; /* The share of a column's square below which it adds nothing. */

static double dot(const double *a, const double *b, size_t count) {
    double even = 0, odd = 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        even += a[i] * b[i];
        odd += a[i + 1] * b[i + 1];
    }
    return even + odd + (count % 2 ? a[count - 1] * b[count - 1] : 0);
}

static void solve_forward(const double *factor, size_t size, size_t count, double *vector) {
    for (size_t i = 0; i < count; i++) {
        const double *row = factor + i * size;
        vector[i] = row[i] > 0 ? (vector[i] - dot(row, vector, i)) / row[i] : 0;
    }
}

void factor_products(double *matrix, size_t size) {
    for (size_t i = 0; i < size; i++) {
        double *row = matrix + i * size;
        solve_forward(matrix, size, i, row);
        double left = row[i] - dot(row, row, i);
        row[i] = left > SPANNED * row[i] && left > SPANNED * SPANNED * matrix[0] ? sqrt(left) : 0;
    }
}

void solve_factored(const double *factor, size_t size, double *vector) {
    solve_forward(factor, size, size, vector);
    for (size_t i = size; i-- > 0;) {
        const double *row = factor + i * size;
        vector[i] = row[i] > 0 ? vector[i] / row[i] : 0;
        for (size_t j = 0; j < i; j++)
            vector[j] -= row[j] * vector[i];
    }
}
