#include "probability/cholesky.h"

#include <math.h>

/* The share of a column's square below which it adds nothing. */
#define SPANNED 1e-10

static double dot(const double *a, const double *b, size_t count) {
    double even = 0, odd = 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        even += a[i] * b[i];
        odd += a[i + 1] * b[i + 1];
    }
    return even + odd + (count % 2 ? a[count - 1] * b[count - 1] : 0);
}

/* Gives the greatest square that is left over where the diagonal is 0. */
static double solve_forward(const double *factor, size_t size, size_t count, double *vector) {
    double unsolved = 0;
    for (size_t i = 0; i < count; i++) {
        const double *row = factor + i * size;
        double left = vector[i] - dot(row, vector, i);
        vector[i] = row[i] > 0 ? left / row[i] : 0;
        unsolved = row[i] > 0 ? unsolved : fmax(unsolved, left * left);
    }
    return unsolved;
}

size_t factor_products(double *matrix, size_t size) {
    size_t fault = NO_INDEX;
    for (size_t i = 0; i < size; i++) {
        double *row = matrix + i * size, rounding = SPANNED * row[i];
        double unsolved = solve_forward(matrix, size, i, row), left = row[i] - dot(row, row, i);
        if (fault == NO_INDEX && (left < -rounding || unsolved > rounding))
            fault = i;
        row[i] = left > rounding && left > SPANNED * SPANNED * matrix[0] ? sqrt(left) : 0;
    }
    return fault;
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
