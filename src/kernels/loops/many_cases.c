/* Exact inference on LANES cases at once. A lane's sums are taken in the order of the terms and
 * columns, so their bits depend neither on the tiling nor on the other lanes. */
#include "kernels/contraction.h"
#include "kernels/vector.h"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

enum {
    TILE_ENTRIES = 256,
    WIDEST_STRIP = WIDTH == 8 ? 8 : 4, /* Columns held in registers. */
    COLUMNS_WORTH_A_TEST = 4           /* With fewer, multiplying by 0 is quicker than skipping. */
};

typedef enum LeftKind { LEFT_SHARED, LEFT_SPARSE, LEFT_DENSE } LeftKind;

/* One row of `left`, and the batch of `right` and the part of the product that go with it. */
typedef struct Row {
    size_t count;
    const uint32_t *terms;
    const double *left, *right;
    double *product, *left_slopes, *right_slopes;
} Row;

static inline bool any_lane(const double *entry) {
#ifdef __AVX512F__
    __m512i bits = _mm512_loadu_si512(entry);
    return _mm512_test_epi64_mask(bits, bits) != 0;
#else
    uint64_t bits[LANES];
    memcpy(bits, entry, sizeof bits);
    return ((bits[0] | bits[1]) | (bits[2] | bits[3]) | (bits[4] | bits[5]) | (bits[6] | bits[7]));
#endif
}

static inline void clear(double *entries, size_t count) {
    for (size_t i = 0; i < count * LANES; i += WIDTH) {
        vstore(entries + i, vsplat(0));
        __asm__(""); /* Keeps a short loop from becoming a call to memset. */
    }
}

SPECIALISED void find_terms(const Contraction *shape, const Operands *operands, size_t index,
                            LeftKind kind, Row *row) {
    if (kind == LEFT_SHARED) {
        size_t start = shape->row_start[index];
        row->count = shape->row_start[index + 1] - start;
        row->terms = shape->term_of + start;
        row->left = shape->weights + start;
        return;
    }
    row->left = operands->left + index * shape->terms * LANES;
    row->terms = operands->terms;
    row->count = kind == LEFT_DENSE ? shape->terms : 0;
    for (size_t k = 0; kind == LEFT_SPARSE && k < shape->terms; k++) {
        operands->terms[row->count] = (uint32_t)k;
        row->count += any_lane(row->left + k * LANES);
    }
}

SPECIALISED void forward_strip(const Contraction *shape, const Row *row, size_t column,
                               size_t width, LeftKind kind) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal sums[WIDEST_STRIP];
        UNROLLED for (size_t j = 0; j < width; j++) sums[j] = vsplat(0);
        for (size_t t = 0; t < row->count; t++) {
            size_t k = kind == LEFT_DENSE ? t : row->terms[t];
            vreal left =
                kind == LEFT_SHARED ? vsplat(row->left[t]) : vload(row->left + k * LANES + lane);
            const double *right = row->right + (k * shape->columns + column) * LANES + lane;
            UNROLLED for (size_t j = 0; j < width; j++) sums[j] += left * vload(right + j * LANES);
        }
        UNROLLED for (size_t j = 0; j < width; j++)
            vstore(row->product + (size_t)shape->column_at[column + j] * LANES + lane, sums[j]);
    }
}

SPECIALISED void backward_strip(const Contraction *shape, const Row *row, size_t column,
                                size_t width, LeftKind kind) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal slopes[WIDEST_STRIP];
        UNROLLED for (size_t j = 0; j < width; j++) slopes[j] =
            vload(row->product + (size_t)shape->column_at[column + j] * LANES + lane);
        for (size_t t = 0; t < row->count; t++) {
            size_t k = kind == LEFT_DENSE ? t : row->terms[t];
            size_t at_left = k * LANES + lane;
            size_t at = (k * shape->columns + column) * LANES + lane;
            vreal left = kind == LEFT_SHARED ? vsplat(row->left[t]) : vload(row->left + at_left);
            double *to = row->right_slopes + at;
            UNROLLED for (size_t j = 0; j < width; j++)
                vstore(to + j * LANES, vload(to + j * LANES) + left * slopes[j]);
            if (kind == LEFT_SHARED)
                continue;
            vreal sum =
                kind == LEFT_DENSE && column == 0 ? vsplat(0) : vload(row->left_slopes + at_left);
            UNROLLED for (size_t j = 0; j < width; j++) sum +=
                slopes[j] * vload(row->right + at + j * LANES);
            vstore(row->left_slopes + at_left, sum);
        }
    }
}

/* Works through as many strips of this width as fit, and gives the first column left over. */
SPECIALISED size_t strips(const Contraction *shape, const Row *row, size_t column, size_t end,
                          size_t width, LeftKind kind, bool is_backward) {
    for (; column + width <= end; column += width)
        if (is_backward)
            backward_strip(shape, row, column, width, kind);
        else
            forward_strip(shape, row, column, width, kind);
    return column;
}

/* The product is scattered, so the processor cannot foresee which of its lines come next. */
static inline void fetch_row(const Contraction *shape, const Operands *operands, size_t batch,
                             size_t row, size_t start, size_t end) {
    const double *product =
        operands->product + ((size_t)shape->batch_at[batch] + shape->row_at[row]) * LANES;
    for (size_t j = start; j < end; j++)
        __builtin_prefetch(product + (size_t)shape->column_at[j] * LANES);
}

SPECIALISED void run_tile(const Contraction *shape, const Operands *operands, size_t batch,
                          size_t start, size_t end, LeftKind kind, bool is_backward) {
    size_t at = batch * shape->terms * shape->columns * LANES;
    Row row = {.right = operands->right + at};
    if (is_backward) {
        row.right_slopes = operands->right_slopes + at;
        for (size_t k = 0; k < shape->terms; k++)
            clear(row.right_slopes + (k * shape->columns + start) * LANES, end - start);
    }
    for (size_t i = 0; i < shape->rows; i++) {
        size_t index = batch * shape->rows + i;
        if (kind == LEFT_SPARSE && i + 1 < shape->rows)
            fetch_row(shape, operands, batch, i + 1, start, end);
        find_terms(shape, operands, index, kind, &row);
        row.product =
            operands->product + ((size_t)shape->batch_at[batch] + shape->row_at[i]) * LANES;
        if (is_backward && kind != LEFT_SHARED)
            row.left_slopes = operands->left_slopes + index * shape->terms * LANES;
        if (is_backward && kind == LEFT_SPARSE && start == 0)
            clear(row.left_slopes, shape->terms);
        size_t column = start;
        if (kind != LEFT_DENSE && end - start >= 4) {
            column = strips(shape, &row, column, end, WIDEST_STRIP, kind, is_backward);
            column = strips(shape, &row, column, end, 4, kind, is_backward);
        }
        column = strips(shape, &row, column, end, 2, kind, is_backward);
        strips(shape, &row, column, end, 1, kind, is_backward);
    }
}

SPECIALISED void run_tiles(const Contraction *shape, const Operands *operands, LeftKind kind,
                           bool is_backward) {
    if (kind != LEFT_SPARSE && shape->columns == 1) { /* The commonest shape, with no inner loop. */
        for (size_t batch = 0; batch < shape->batches; batch++)
            run_tile(shape, operands, batch, 0, 1, kind, is_backward);
        return;
    }
    size_t columns = shape->columns;
    size_t tile = columns > LANES ? contraction_tile(shape, TILE_ENTRIES) : columns;
    for (size_t batch = 0; batch < shape->batches; batch++)
        for (size_t start = 0; start < columns; start += tile)
            run_tile(shape, operands, batch, start, start + tile < columns ? start + tile : columns,
                     kind, is_backward);
}

/* The copies tell the compiler that no store changes the shape. */
SPECIALISED void run(Contraction shape, Operands operands, bool is_backward) {
    if (shape.row_start)
        run_tiles(&shape, &operands, LEFT_SHARED, is_backward);
    else if (shape.columns < COLUMNS_WORTH_A_TEST)
        run_tiles(&shape, &operands, LEFT_DENSE, is_backward);
    else
        run_tiles(&shape, &operands, LEFT_SPARSE, is_backward);
}

static void forward(const Contraction *shape, const Operands *operands) {
    run(*shape, *operands, false);
}

static void backward(const Contraction *shape, const Operands *operands) {
    run(*shape, *operands, true);
}

static void weigh(const Axis *shape, const double *weights, double *entries) {
    Axis axis = *shape;
    for (size_t outer = 0; outer < axis.before; outer++)
        for (size_t state = 0; state < axis.states; state++, entries += axis.after * LANES)
            for (size_t lane = 0; lane < LANES; lane += WIDTH) {
                vreal weight = vload(weights + (size_t)axis.slots[state] * LANES + lane);
                for (size_t i = lane; i < axis.after * LANES; i += LANES)
                    vstore(entries + i, vload(entries + i) * weight);
            }
}

static void collect(const Axis *shape, const double *entries, const double *slopes, double *sums) {
    Axis axis = *shape;
    for (size_t outer = 0, at = 0; outer < axis.before; outer++)
        for (size_t state = 0; state < axis.states; state++, at += axis.after * LANES)
            for (size_t lane = 0; lane < LANES; lane += WIDTH) {
                double *to = sums + (size_t)axis.slots[state] * LANES + lane;
                vreal sum = outer ? vload(to) : vsplat(0);
                for (size_t i = at + lane; i < at + axis.after * LANES; i += LANES)
                    sum += vload(entries + i) * vload(slopes + i);
                vstore(to, sum);
            }
}

static void largest(const double *entries, size_t count, double *found) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        vreal most = vsplat(0);
        for (size_t i = 0; i < count; i++) {
            vreal entry = vload(entries + i * LANES + lane);
            most = vselect(entry > most, entry, most);
        }
        vstore(found + lane, most);
    }
}

static void spread(const double *cells, size_t count, double *entries) {
    for (size_t i = 0; i < count; i++)
        for (size_t lane = 0; lane < LANES; lane += WIDTH)
            vstore(entries + i * LANES + lane, vsplat(cells[i]));
}

DEFINE_KERNELS(ManyCasesKernels) = {forward, backward, weigh, collect, largest, spread};
