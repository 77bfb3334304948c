// Products with a vector, on a CPU. Each element of the matrix is used once, so they stream it in
// order, where tiles would leave most of their lanes idle.
#ifndef MATMUL_THIN_H
#define MATMUL_THIN_H

#include "matmul/register_tiles.h"

enum { STREAMS = 4 }; // rows that are read side by side

INLINE void dot_rows(const product *p, i64 first, const int rows) {
    GLOBAL const real *a = p->a + first * p->a_stride;
    realv sums[STREAMS];
    UNROLL
    for (int r = 0; r < rows; r++) sums[r] = splat(0);
    i64 k = 0;
    for (; k + LANES <= p->k; k += LANES) {
        UNROLL
        for (int r = 0; r < rows; r++)
            sums[r] = fused(load(a + r * p->a_stride + k), load(p->b + k), sums[r]);
    }
    UNROLL
    for (int r = 0; r < rows; r++) {
        real sum = k > 0 ? sum_lanes(sums[r]) : 0;
        for (i64 j = k; j < p->k; j++) sum = mul_add(a[r * p->a_stride + j], p->b[j], sum);
        p->c[(first + r) * p->c_stride] = sum;
    }
}

INLINE void dot_short_rows(const product *p, const int length) {
    INDEPENDENT for (i64 row = 0; row < p->m; row++) {
        real sum = 0;
        UNROLL
        for (int k = 0; k < length; k++) sum = mul_add(p->a[row * length + k], p->b[k], sum);
        p->c[row] = sum;
    }
}

INLINE void multiply_by_column(const product *p) {
    if (p->k == 3 && p->a_stride == 3 && p->c_stride == 1) {
        dot_short_rows(p, 3);
        return;
    }
    i64 row = 0;
    for (; row + STREAMS <= p->m; row += STREAMS) dot_rows(p, row, STREAMS);
    for (; row < p->m; row++) dot_rows(p, row, 1);
}

INLINE void add_rows(const product *p, i64 first, const int rows) {
    GLOBAL const real *b = p->b + first * p->b_stride;
    INDEPENDENT for (i64 j = 0; j < p->n; j++) {
        real sum = p->c[j];
        UNROLL
        for (int r = 0; r < rows; r++) sum = mul_add(p->a[first + r], b[r * p->b_stride + j], sum);
        p->c[j] = sum;
    }
}

INLINE void multiply_row(const product *p) {
    for (i64 j = 0; j < p->n; j++) p->c[j] = 0;
    i64 k = 0;
    for (; k + STREAMS <= p->k; k += STREAMS) add_rows(p, k, STREAMS);
    for (; k < p->k; k++) add_rows(p, k, 1);
}

// Groups share the rows or the columns of a single product. Returns whether it was thin.
INLINE bool multiply_thin(product p, i64 group, i64 groups) {
    bool by_column = p.n == 1 && p.b_stride == 1;
    if (!by_column && !(p.m == 1 && p.n > PANEL_WIDTH)) return false;
    i64 length = by_column ? p.m : p.n, first = share_start(length, group, groups);
    i64 count = share_start(length, group + 1, groups) - first;
    if (by_column) {
        p.a += first * p.a_stride, p.c += first * p.c_stride, p.m = count;
        multiply_by_column(&p);
    } else {
        p.b += first, p.c += first, p.n = count;
        multiply_row(&p);
    }
    return true;
}

#endif
