// The matrix product of a CPU. A tile of c stays in vector registers while it gathers rank-one
// updates: each row of b is loaded once, and each element of a is broadcast once.
#ifndef MATMUL_REGISTER_TILES_H
#define MATMUL_REGISTER_TILES_H

#include "matmul/product.h"
#include "simd/simd.h"

// The registers hold a tile, a row of b and an element of a.
#if defined(__OPENCL_VERSION__)
#define MOST_VECTORS (PREFERRED_F32_WIDTH >= 16 ? 4 : 1)
#else
#define MOST_VECTORS (VECTOR_REGISTERS / 8)
#endif
#define TILE_ROWS(vectors) ((vectors) == MOST_VECTORS ? 6 : 8)

enum {
    MOST_ROWS = 8,
    FEW_ROWS = 4,
    PANEL_WIDTH = MOST_VECTORS * LANES,
    PANEL_DEPTH = PANEL_BYTES / REAL_BYTES / PANEL_WIDTH,
    // A group's share of a large product. Its rows of a stay in the second-level cache.
    BLOCK_ROWS = 384,
    BLOCK_COLUMNS = 256,
    RUN_ELEMENTS = 2048, // in a run of small matrices that share one call
};

#define TILE_SCRATCH(name) LOCAL real *name = 0

#ifdef __OPENCL_VERSION__
#ifdef HAS_F64
typedef JOIN(double, LANES) totalv;
#define widen JOIN(convert_double, LANES)
#else
typedef realv totalv;
#define widen(v) (v)
#endif
#else
typedef total totalv __attribute__((vector_size(LANES * sizeof(total))));
#define widen(v) __builtin_convertvector(v, totalv)
#endif

// These touch only the first `count` lanes' memory. The other lanes load as zero.
#if defined(__AVX512F__) && !defined(__OPENCL_VERSION__)
#define MASKS_ARE_FREE true
#if REAL_BYTES == 8
#define MASKED(name) _mm512_##name##_pd
#else
#define MASKED(name) _mm512_##name##_ps
#endif
INLINE realv load_first(const real *address, i64 count) {
    if (__builtin_constant_p(count) && count == LANES) return load(address);
    return MASKED(maskz_loadu)((maskv)((1U << count) - 1), address);
}

INLINE void store_first(real *address, realv v, i64 count) {
    MASKED(mask_storeu)(address, (maskv)((1U << count) - 1), v);
}
#else
#define MASKS_ARE_FREE false
INLINE realv load_first(GLOBAL const real *address, i64 count) {
    if (count == LANES) return load(address);
    real lanes[LANES];
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane < count ? address[lane] : 0;
    return load(lanes);
}

INLINE void store_first(GLOBAL real *address, realv v, i64 count) {
    if (count == LANES) {
        store(address, v);
        return;
    }
    real lanes[LANES];
    store(lanes, v);
    for (int lane = 0; lane < LANES; lane++)
        if (lane < count) address[lane] = lanes[lane];
}
#endif

#ifdef __OPENCL_VERSION__
#define FETCH_AHEAD(address) (void)(address)
#else
#define FETCH_AHEAD __builtin_prefetch
#endif

// Rows past the last repeat it, and are dropped at the end.
INLINE void multiply_tile(const product *p, i64 first_row, const int rows, const int vectors,
                          bool adds, totalv *sum) {
    i64 live_rows = LESSER(rows, p->m - first_row), last_lanes = p->n - (vectors - 1) * LANES;
    GLOBAL const real *a[MOST_ROWS];
    realv c[MOST_ROWS][MOST_VECTORS];
    UNROLL
    for (int r = 0; r < rows; r++) {
        a[r] =
            r == 0 ? p->a + first_row * p->a_stride : a[r - 1] + (r < live_rows ? p->a_stride : 0);
        UNROLL
        for (int v = 0; v < vectors; v++) c[r][v] = splat(0);
    }
    GLOBAL const real *b = p->b;
    i64 k = 0, depth = p->k, b_stride = p->b_stride;
    // The loop has load slots to spare, in which it fetches the a of a later tile and a column of
    // the next product's b. Asked for all at once, most would be dropped.
    GLOBAL const real *later_a = a[0] + 2 * rows * p->a_stride;
    i64 later_b = p->b_step + first_row / rows % vectors * LANES;
    do {
        if (vectors > 1) {
            FETCH_AHEAD(later_a);
            FETCH_AHEAD(b + later_b);
            later_a += rows;
        }
        realv b_row[MOST_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            b_row[v] =
                load_first(b + v * LANES, MASKS_ARE_FREE && v == vectors - 1 ? last_lanes : LANES);
        UNROLL
        for (int r = 0; r < rows; r++) {
            realv a_element = splat(a[r][k]);
            UNROLL
            for (int v = 0; v < vectors; v++) c[r][v] = fused(a_element, b_row[v], c[r][v]);
        }
        b += b_stride;
    } while (++k < depth);

    GLOBAL real *out = p->c;
    if (!out) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            realv column_sums = c[0][v];
            UNROLL
            for (int r = 1; r < rows; r++)
                if (r < live_rows) column_sums += c[r][v];
            *sum += widen(column_sums);
        }
        return;
    }
    out += first_row * p->c_stride;
    UNROLL
    for (int r = 0; r < rows; r++, out += p->c_stride) {
        if (r >= live_rows) break;
        UNROLL
        for (int v = 0; v < vectors; v++) {
            i64 lanes = v == vectors - 1 ? last_lanes : LANES;
            if (adds) c[r][v] += load_first(out + v * LANES, lanes);
            store_first(out + v * LANES, c[r][v], lanes);
        }
    }
}

// Packing pads the last vector, and keeps long rows from crowding a few sets of the cache.
INLINE void multiply_panel(product p, const int vectors, GLOBAL real *panel, bool adds,
                           totalv *sum) {
    if ((p.n % LANES != 0 && !MASKS_ARE_FREE) || p.b_stride > 2 * PANEL_WIDTH) {
        for (i64 k = 0; k < p.k; k++) {
            UNROLL
            for (int v = 0; v < vectors; v++) {
                i64 lanes = v == vectors - 1 ? p.n - v * LANES : LANES;
                store(panel + (k * vectors + v) * LANES,
                      load_first(p.b + k * p.b_stride + v * LANES, lanes));
            }
        }
        p.b = panel;
        p.b_step = 0;
        p.b_stride = (i64)vectors * LANES;
    }
    i64 row = 0;
    for (; row + FEW_ROWS < p.m; row += TILE_ROWS(vectors))
        multiply_tile(&p, row, TILE_ROWS(vectors), vectors, adds, sum);
    if (row < p.m) multiply_tile(&p, row, FEW_ROWS, vectors, adds, sum);
}

// Returns the sum of the product if it has no c. It is compiled once, for all its callers, and
// knows nothing of what they put in the matrices.
static __attribute__((noinline)) total multiply(const product *whole_product, GLOBAL real *panel,
                                                __attribute__((unused)) LOCAL real *tiles) {
    totalv sum = widen(splat(0));
    for (i64 k = 0; k < whole_product->k; k += PANEL_DEPTH) {
        for (i64 column = 0; column < whole_product->n; column += PANEL_WIDTH) {
            product p = *whole_product;
            p.a += k;
            p.b += k * p.b_stride + column;
            if (p.c) p.c += column;
            p.k = LESSER(PANEL_DEPTH, p.k - k);
            p.n = LESSER(PANEL_WIDTH, p.n - column);
            UNROLL
            for (int vectors = 1; vectors <= MOST_VECTORS; vectors++)
                if ((p.n + LANES - 1) / LANES == vectors)
                    for (i64 matrix = 0; matrix < p.count; matrix++)
                        multiply_panel(product_at(p, matrix), vectors, panel, k > 0, &sum);
        }
    }
    if (whole_product->c) return 0;
    union {
        totalv vector;
        total lanes[LANES];
    } parts = {sum};
    UNROLL
    for (int reach = LANES / 2; reach > 0; reach /= 2)
        for (int lane = 0; lane < reach; lane++) parts.lanes[lane] += parts.lanes[lane + reach];
    return parts.lanes[0];
}

#endif
